"""Each user's k best keys among the items they rated, for eight items side by side.

A sorting network finds the kth best key with no branch. It suits item kNN, where one user's
ratings are few beside the peers of an item.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from shillscope.core.arrays import Array, Indices, Longs, kernel
from shillscope.core.networks import BLOCK, KEPT, copies, least_with
from shillscope.core.simd import (
    DOUBLES,
    above,
    at_most,
    doubles,
    high_half,
    load,
    splat,
    store,
    transpose,
)
from shillscope.data.rows import Rows
from shillscope.recommenders.knn.cosine import Pairs, Raters
from shillscope.recommenders.knn.neighbours import ONE, Votes

_CHUNK_CELLS = 1 << 16
"""Similarities are made and used in pieces that stay in the processor's cache."""


class Ballot(NamedTuple):
    """Some users' votes on some items, yet to be counted."""

    held: Rows
    """Each user's values, by peer."""
    items: Indices
    raters: Raters
    known: Pairs
    k: int

    def on(self, part: slice | Longs) -> "Ballot":
        held, items, raters, (sums, keys, lines, columns), k = self
        return Ballot(held, items[part], raters, Pairs(sums, keys, lines[part], columns), k)


def count_votes(ballots: Sequence[Ballot]) -> list[Votes]:
    """They go through the items side by side, so that known sums are fetched once for all."""
    found = [Votes.none(ballot.held.n_rows, len(ballot.items)) for ballot in ballots]
    turns = 1 + max(len(b.items) * len(b.raters.peers) for b in ballots) // _CHUNK_CELLS
    for turn in range(turns):
        for ballot, votes in zip(ballots, found, strict=True):
            strips = votes.total.shape[1] // DOUBLES
            first, stop = turn * strips // turns * DOUBLES, (turn + 1) * strips // turns * DOUBLES
            if stop > first:
                held, items, raters, known, k = ballot.on(slice(first, stop))
                _vote_nearest(raters.keys(items, known), held, k, votes, first)
    return found


@kernel
def _vote_nearest(keys: Longs, held: Rows, k: int, votes: Votes, first: int) -> None:
    """Fill the votes for the items from `first` on. `keys` is items × peers, in whole vectors."""
    indptr, peers, values = held
    strip = doubles(keys.shape[1], DOUBLES).view(np.int64)
    own = doubles(np.diff(indptr).max() + BLOCK, DOUBLES).view(np.int64)
    for item in range(0, len(keys), DOUBLES):
        eight = keys[item:]
        for peer in range(0, keys.shape[1], DOUBLES):
            transpose(eight, 0, peer, strip)
        for user in range(len(indptr) - 1):
            start, count = np.uint64(indptr[user]), np.uint64(indptr[user + 1] - indptr[user])
            bar = splat(0)
            if count > k:
                for place in range(count):
                    store(own, place, 0, load(strip, np.uint32(peers[start + place]), 0))
                bar = _kth_best(own, np.int64(count), k)
            total = weight = splat(0.0)
            for place in range(count):
                key = load(strip, np.uint32(peers[start + place]), 0)
                level = high_half(0 - at_most(key, bar))
                total, weight = total + level * values[start + place], weight + level
            store(votes.total, user, first + item, total * (1 / ONE))
            store(votes.weight, user, first + item, weight * (1 / ONE))


@kernel
def _kth_best(keys: Array, count: Any, k: int) -> Any:
    """Each pass takes out as many of the best as the registers hold."""
    for place in range(count, count + BLOCK):
        store(keys, place, 0, splat(0))
    while True:
        best = least_with(copies(splat(0)), keys, 0)
        for place in range(BLOCK, count, BLOCK):
            best = least_with(best, keys, place)
        if k == KEPT:  # A fixed place, so that the rest need not be stored.
            return best[KEPT - 1]
        if k < KEPT:
            return best[k - 1]
        for place in range(count):
            store(keys, place, 0, above(load(keys, place, 0), best[KEPT - 1]))
        k -= KEPT
