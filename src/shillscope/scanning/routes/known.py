"""Campaigns around the improbable votes that accounts labelled fake share."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from shillscope.core.arrays import Array
from shillscope.scanning.model.group import Group, SharedVote
from shillscope.scanning.routes.assembly import gather
from shillscope.scanning.routes.base import Finding, Search
from shillscope.scanning.wording import Words

MOST_FOLLOWED = 10


class KnownEvidence(NamedTuple):
    target: SharedVote

    def sentence(self, words: Words, accounts: Array) -> str:
        return f"{words.votes(accounts, self.target)} Accounts labelled fake did so too."


def find(search: Search) -> Iterator[Finding]:
    null, labels, taken = search.null, search.labels, search.members() | (search.labels == 0)
    known = np.flatnonzero((labels == 1) & ~taken)
    for shared in Group(null, known).significant[:MOST_FOLLOWED] if len(known) else []:
        voters = null.voters(shared.item, shared.vote)
        voters = voters[~taken[voters]]
        evidence = KnownEvidence(shared)
        strength = shared.evidence / np.log(null.ratings.n_items + 2)
        finding = gather(
            search.features, search.timeline, voters, [shared], taken, evidence, strength
        )
        if finding and (labels[finding.accounts] == 1).sum() >= 2:
            yield finding
            taken[finding.accounts] = True
