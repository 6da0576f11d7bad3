"""Each user's k best keys among the items they rated, for eight items side by side.

A sorting network finds the kth best key with no branch. It suits item kNN, where one user's
ratings are few beside the peers of an item.
"""

from typing import Any

import numpy as np

from shillscope.core.arrays import Array, Longs, kernel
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
from shillscope.recommenders.knn.neighbours import ONE, Votes


@kernel
def vote_nearest(keys: Longs, held: Rows, k: int, votes: Votes, first: int) -> None:
    """Fill the votes for the items from `first` on. `keys` is items × peers, in whole vectors.

    `held` has each user's values, by peer.
    """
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
