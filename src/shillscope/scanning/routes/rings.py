"""Rings: crowds of paid accounts that work through many targets and need no filler.

Such accounts can be too many to be outliers. They give themselves away as a part of the co-rating
graph in which nobody dissents, and at whose core accounts cast the same votes again and again.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from shillscope.core.arrays import Array, Bools, Floats, Longs
from shillscope.scanning.arrays import components
from shillscope.scanning.model.coraters import corater_mean
from shillscope.scanning.model.group import Group, SharedVote
from shillscope.scanning.model.null import NullModel, Vote
from shillscope.scanning.routes.base import Finding, Search, Suspicion
from shillscope.scanning.wording import Words

QUIET = 1 / 2
"""The co-raters of a ring's accounts dissent at most this much, relative to everyone."""
SILENT = 1 / 5
"""The same for the ring's own ratings, taken together."""
LOCKSTEP = 3
"""An account of the core shares so many extreme votes with each of so many others."""
FEWEST_IN_CORE = 10
FEWEST_TARGETS = 20
"""The fans of a series are in lockstep too, but on a handful of items."""
MOST_DISSENT = 0.02
CATALOGUE = 0.35
"""Each fan rates more than this share of the items that fans share, and each paid account fewer.
A ring that could be fans counts only in a file that also holds one that could not."""
MOST_PAIRS = 3e8
PAIRS_AT_ONCE = 1e7


class RingEvidence(NamedTuple):
    vote: Vote

    def sentence(self, words: Words, accounts: Array) -> str:
        rows = words.ratings.rows.take(accounts)
        everywhere = words.null.cast[self.vote].mean()
        return (
            f"These accounts work through the same items: {self.vote.cast(rows.values).sum():,} of "
            f"their {len(rows.values):,} ratings are {words.span(self.vote)}, against "
            f"{everywhere:.0%} in the whole file, and they hardly meet anyone who disagrees."
        )


def find(search: Search) -> Iterator[Finding | Suspicion]:
    null = search.null
    for vote in null.extremes if null.is_graded else ():  # Many people never click "dislike".
        findings, odds = _rings(null, vote, search.members())
        yield from findings
        yield Suspicion(odds)


def _rings(null: NullModel, vote: Vote, taken: Bools) -> tuple[list[Finding], Floats]:
    """The rings that cast this extreme vote, and everyone's log-odds of belonging to one."""
    ratings, agreeing = null.ratings, null.widest(vote)
    dissents = ratings.user_counts - null.user_votes[agreeing]
    own = dissents / np.maximum(ratings.user_counts, 1)
    usual = own[ratings.user_counts > 0].mean()
    nothing: tuple[list[Finding], Floats] = [], np.full(ratings.n_users, -np.inf)
    if usual < 0.02:
        return nothing
    near = corater_mean(null, own)[0]
    if (near < QUIET * usual).sum() < FEWEST_IN_CORE:
        return nothing
    around = (near + corater_mean(null, near)[0]) / 2
    blended = (10 * around + dissents) / (10 + ratings.user_counts)
    odds = 3 * np.log(QUIET * usual / (np.maximum(around, blended) + 1e-9))
    quiet = np.flatnonzero((odds > 0) & ~taken)
    partners = _partners(_votes(null, quiet, vote))
    findings, is_paid = [], False
    for part in _parts(_votes(null, quiet, agreeing), partners >= LOCKSTEP):
        accounts, core = quiet[part], quiet[part][partners[part] >= LOCKSTEP]
        share = dissents[accounts].sum() / ratings.user_counts[accounts].sum()
        inner = Group(null, core)
        served = inner.hits(vote) >= LOCKSTEP
        if share > min(SILENT * usual, MOST_DISSENT) or served.sum() < FEWEST_TARGETS:
            continue
        # One vote on a ring's target is what any of its honest customers would leave.
        accounts = accounts[ratings.user_counts[accounts] > 1]
        is_paid |= inner.rated[served].mean() < CATALOGUE * len(core)
        evidence, strength = RingEvidence(agreeing), np.sqrt(len(core) / FEWEST_IN_CORE)
        targets = crowded_targets(Group(null, accounts), agreeing)
        findings.append(Finding(accounts, odds[accounts], targets, evidence, strength))
    return (findings, odds) if is_paid else nothing


def crowded_targets(group: Group, vote: Vote) -> list[SharedVote]:
    """The items on which the group's votes are half of all ratings, most votes first."""
    hits = group.hits(vote)
    order = np.lexsort((-hits, 2 * hits < group.counts))
    chosen = max(1, int(((2 * hits >= group.counts) & (hits >= LOCKSTEP)).sum()))
    return [SharedVote(int(item), vote) for item in group.items[order[:chosen]]]


def _votes(null: NullModel, accounts: Longs, vote: Vote) -> csr_array:
    rows = null.ratings.rows.take(accounts)
    rows = rows.keep(vote.cast(rows.values))
    parts = np.ones(len(rows.indices), np.int32), rows.indices, rows.indptr
    return csr_array(parts, shape=(len(accounts), null.ratings.n_items), copy=True)


def _partners(votes: csr_array) -> Array:
    """For each row, how many others share `LOCKSTEP` of its votes. Huge items are left out."""
    counts = np.bincount(votes.indices, minlength=votes.shape[1]).astype(float)
    ascending = np.sort(counts)
    largest = ascending[np.cumsum(ascending**2) <= MOST_PAIRS].max(initial=0)
    votes = votes[:, counts <= largest]
    voters = votes.T.tocsr()
    batches = np.cumsum(votes @ counts[counts <= largest]) // PAIRS_AT_ONCE
    partners = np.zeros(votes.shape[0], np.int64)
    for batch in np.unique(batches):
        rows = np.flatnonzero(batches == batch)
        partners[rows] = (votes[rows] @ voters >= LOCKSTEP).sum(axis=1) - 1
    return partners


def _parts(votes: csr_array, is_core: Bools) -> list[Longs]:
    """The rows of each connected part that has a core, largest core first."""
    n_rows, (rows, items) = votes.shape[0], votes.nonzero()
    labels = components(rows, items + n_rows, sum(votes.shape))[:n_rows]
    cores = np.bincount(labels, is_core)
    ranked = np.argsort(-cores, kind="stable")
    return [np.flatnonzero(labels == part) for part in ranked[cores[ranked] >= FEWEST_IN_CORE]]
