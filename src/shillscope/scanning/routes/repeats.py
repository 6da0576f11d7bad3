"""Several accounts that repeat one item far more than they, or its other users, usually do.

A heavy listener has large counts on many items, and a devoted fan is alone on theirs. An item
that invites repeats has them in every size, with no gap below the largest.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from shillscope.core.arrays import Array, Floats
from shillscope.report.words import count
from shillscope.scanning.model.group import SharedVote
from shillscope.scanning.model.null import PRIOR_RATINGS, NullModel
from shillscope.scanning.model.statistics import FEWEST_ACCOUNTS, MODEL_SLACK, excess
from shillscope.scanning.routes.base import Doubt, Finding, ItemFinding, Search
from shillscope.scanning.wording import Words

LOUD = np.log(30)
"""A count is loud at 30 times the account's usual one."""
LEAST_GAP = np.log(3)
APART, FAR_APART = 3.0, 6.0
"""Nats of evidence for a gap below the group: for an alert, and to remove accounts."""
_NEIGHBOURS = 10
SINGLE_MINDED = 0.9
"""An account is removed only if loud counts are this share of all its events."""


class RepeatEvidence(NamedTuple):
    item: int

    def sentence(self, words: Words, accounts: Array) -> str:
        rows, counts = words.ratings.rows, words.null.repeats
        assert counts is not None
        entries = np.flatnonzero(rows.indices == self.item)
        is_own = np.isin(words.null.owners[entries], accounts)
        own, others = counts[entries[is_own]], counts[entries[~is_own]]
        usual = "Nobody else chose it."
        if len(others):
            usual = (
                f"The median of its {count(len(others), 'other user')} is {np.median(others):,g}."
            )
        return (
            f"{count(len(own), 'account')} reached counts of {own.min():,.0f} to {own.max():,.0f} "
            f"on {words.item(self.item)}, far beyond their own usual counts. {usual}"
        )


def find(search: Search) -> Iterator[Finding | ItemFinding]:
    null = search.null
    if (counts := null.repeats) is None:
        return
    rows, surprise = null.ratings.rows, _surprise(null, counts)
    loud = np.flatnonzero(surprise > LOUD)
    levels = np.sort(surprise[loud])
    shares = np.bincount(null.owners[loud], counts[loud], rows.n_rows)
    single_minded = shares >= SINGLE_MINDED * rows.sums(counts)
    tested = np.bincount(rows.indices[loud], minlength=null.ratings.n_items) > 1
    entries = np.flatnonzero(tested[rows.indices])
    entries = entries[np.lexsort((-surprise[entries], rows.indices[entries]))]
    bar, taken = null.threshold(2 * null.ratings.n_items), search.members()
    ends = np.cumsum(null.ratings.item_counts[tested])
    for item, own in zip(np.flatnonzero(tested).tolist(), np.split(entries, ends), strict=False):
        size, evidence, gap = _group(surprise[own], levels, len(counts))
        if evidence < bar or gap < APART:
            continue
        accounts = np.sort(null.owners[own[:size]]).astype(np.int64)
        accounts = accounts[~taken[accounts]]
        target, said = SharedVote(item, null.votes[0], evidence), RepeatEvidence(item)
        # An item that invites repeats has more loud users just below, and nobody is removed for it.
        others = np.count_nonzero(surprise[own[size:]] > LOUD)
        expected = len(own) * len(loud) / len(counts)
        is_sure = gap > FAR_APART and others <= size // 5 + MODEL_SLACK * expected
        if len(members := accounts[single_minded[accounts]]) >= FEWEST_ACCOUNTS and is_sure:
            taken[members] = True
            yield Finding(
                members, np.full(len(members), evidence / size), [target], said, evidence / bar
            )
        if len(rest := accounts[~taken[accounts]]) > 1:
            doubt = Doubt.POSSIBLE if is_sure else Doubt.LIKELY
            yield ItemFinding(rest, target, said, evidence / bar, doubt)


def _surprise(null: NullModel, counts: Floats) -> Floats:
    """Each log count less the mean of its account's others, shrunk towards the file's."""
    logs, ratings = np.log1p(counts), null.ratings
    totals = ratings.rows.sums(logs) + PRIOR_RATINGS * logs.mean()
    weights = ratings.user_counts - 1 + PRIOR_RATINGS
    return logs - (totals[null.owners] - logs) / weights[null.owners]


def _group(own: Floats, levels: Array, n_pairs: int) -> tuple[int, float, float]:
    """The item's most surprising users: how many, how rare in this file, and how far apart.

    The chance of each is the share of the other items' pairs that are as surprising.
    """
    sizes = np.arange(1, np.count_nonzero(own > LOUD) + 1)
    own = np.append(own, min(own[-1], 0.0))
    size = int((sizes * -np.diff(own)[: len(sizes)])[1:].argmax()) + 2
    elsewhere = max(len(levels) - int(np.searchsorted(levels, own[size - 1])) - size, 0)
    expected = MODEL_SLACK * len(own) * (elsewhere + 1) / (n_pairs - len(own) + 2)
    return size, float(excess(size, len(own) - 1, expected)), _gap(own, size)


def _gap(own: Floats, size: int) -> float:
    """In an exponential tail, each spacing times its rank has one mean (Rényi). An F test."""
    spacings = -np.diff(own[: size + 1 + _NEIGHBOURS])
    if spacings[size - 1] < LEAST_GAP:
        return 0.0
    scaled = spacings * np.arange(1, len(spacings) + 1)
    return float(len(scaled) * np.log1p(scaled[size - 1] / (np.delete(scaled, size - 1).sum() + 1)))
