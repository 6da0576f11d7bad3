"""Items with far more votes at one end than their raters and their other ratings predict.

It needs no times and no flaw in any profile, so it is what stops lifelike and bought accounts.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from shillscope.core.arrays import Array
from shillscope.scanning.model.group import Group, SharedVote
from shillscope.scanning.model.items import AudienceModel, VoteModel
from shillscope.scanning.model.null import NullModel, Vote
from shillscope.scanning.model.statistics import FEWEST_ACCOUNTS, combined, discoveries
from shillscope.scanning.routes.base import Doubt, ItemFinding, Search
from shillscope.scanning.wording import Words

FEWEST_ITEMS = 20
"""Fewer items cannot show what is usual."""
LEAST_Z = 2.0
LEAST_FROM_VOTES = 5.0
"""Nats. An unusual audience alone is no finding."""
FAINTEST, RECRUITED = 3.0, 0.7
"""So many nats suffice where this share of the voters also voted in a significant pile-up."""
STRANGERS = 4.0
"""Nats of evidence that the voters are not the item's natural audience."""
SWAMPED = 0.9
"""No honest crowd casts one extreme vote in this share of an item's ratings."""
MAJORITY, OBSCURE = 2 / 3, 30
"""The same share for unusual raters of an item that has at most so many other ratings."""
OPPOSED, FEWEST_OPPONENTS = 0.8, 15
"""An item divides people if this share of its other ratings, and so many, are at the other end."""
MOST_MILD = 0.05
"""Real enthusiasts give more than this share of ratings just short of the end of the scale."""


class Pile(NamedTuple):
    target: SharedVote
    row: int
    from_votes: float
    strangers: float


class PileupEvidence(NamedTuple):
    target: SharedVote

    def sentence(self, words: Words, accounts: Array) -> str:
        item, vote, _ = self.target
        voters, raters = len(words.null.voters(item, vote)), words.ratings.item_counts[item]
        return (
            f"{voters:,} of its {raters:,} raters {words.cast(vote, item)}: far more than their "
            f"habits and its other ratings explain. The alert holds the {len(accounts):,} least "
            "likely. They may be fans, bought accounts or well-made fakes."
        )


def find(search: Search) -> Iterator[ItemFinding]:
    null = search.null.without(search.members()) if search.findings else search.null
    items = np.flatnonzero(null.ratings.item_counts >= FEWEST_ACCOUNTS)
    if not null.extremes or len(items) < FEWEST_ITEMS or not null.ratings.std:
        return
    audience = AudienceModel(null, items)
    for vote in null.votes:
        if not 0 < null.cast[vote].sum() < len(null.ratings):
            continue
        model = VoteModel(null, vote, items)
        for (target, row, _, strangers), bar in _confirmed(
            null, model, list(_piles(model, audience, vote))
        ):
            if len(extra := _extra(model, audience, target, row)) >= FEWEST_ACCOUNTS:
                doubt = _doubt(null, target, extra, strangers)
                yield ItemFinding(
                    extra, target, PileupEvidence(target), target.evidence / bar, doubt
                )


def _confirmed(
    null: NullModel, model: VoteModel, piles: list[Pile]
) -> Iterator[tuple[Pile, float]]:
    """Piles that pass the threshold, then fainter ones that the same accounts built."""
    evidence = np.array([p.target.evidence * (p.from_votes >= LEAST_FROM_VOTES) for p in piles])
    bar = discoveries(evidence, len(model.items), null.level)
    voters = [null.voters(pile.target.item, pile.target.vote) for pile in piles]
    recruits = np.zeros(null.ratings.n_users, bool)
    for n in np.flatnonzero(evidence >= bar):
        recruits[voters[n]] = True
    for pile, own, passed in zip(piles, voters, evidence >= bar, strict=True):
        if passed or recruits[own].mean() >= RECRUITED:
            yield pile, bar


def _piles(model: VoteModel, audience: AudienceModel, vote: Vote) -> Iterator[Pile]:
    """Items with too many votes. The evidence in who cast them is added."""
    rows = np.flatnonzero((model.hits >= FEWEST_ACCOUNTS) & (model.z_scores() > LEAST_Z))
    for row, from_votes in zip(rows.tolist(), model.evidence(rows), strict=True):
        if from_votes >= FAINTEST:
            item = int(model.items[row])
            strangers = audience.evidence(item, model.null.voters(item, vote))
            yield Pile(
                SharedVote(item, vote, combined(from_votes, strangers)), row, from_votes, strangers
            )


def _extra(model: VoteModel, audience: AudienceModel, target: SharedVote, row: int) -> Array:
    """The least likely voters. As many stay as the item's other ratings account for, so that an
    attack cannot be used to strip an item of its honest votes."""
    voters = model.null.voters(target.item, target.vote)
    likely = model.leaning(voters, 1) + audience.reach(voters, target.item)
    ranked = voters[np.lexsort((model.null.hashes[voters], likely.round(6)))]
    return np.sort(ranked[: max(len(voters) - int(model.honest_votes(row)), 0)])


def _doubt(null: NullModel, target: SharedVote, voters: Array, strangers: float) -> Doubt:
    """Fans, a launch and an item that divides people all pile up votes too."""
    item, vote, _ = target
    count, hits = null.ratings.item_counts[item], null.item_votes[vote][item]
    if not null.is_graded:
        return Doubt.POSSIBLE
    ends = (null.widest(end) for end in null.extremes if end.intent != vote.intent)
    opposite = max(null.item_votes[end][item] for end in ends)
    agreeing = null.item_votes[null.widest(vote)][item]
    is_native = strangers < STRANGERS
    if is_native and opposite >= max(OPPOSED * (count - agreeing), FEWEST_OPPONENTS):
        return Doubt.LIKELY  # It is loved or hated.
    if vote not in null.extremes:
        # With its usual audience, a natural mix and hardly a dissent, it may just be that good.
        return Doubt.LIKELY if is_native and hits >= SWAMPED * count else Doubt.POSSIBLE
    has_enthusiasts = agreeing - hits > MOST_MILD * hits + 2 * (count - agreeing) + 2
    is_unknown = not is_native and count - hits <= OBSCURE
    if has_enthusiasts or hits < (MAJORITY if is_unknown else SWAMPED) * count:
        return Doubt.POSSIBLE
    club = Group(null, voters.astype(np.int64))
    shared = club.favoured(0.25) & (club.items != item)
    is_club = club.hits(vote)[shared].sum() < (1 - MOST_MILD) * club.rated[shared].sum()
    return Doubt.POSSIBLE if is_club else Doubt.RULED_OUT
