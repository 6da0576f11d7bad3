"""Each user's k best keys among the items they rated, for eight items side by side.

A network of comparisons finds the kth best key with no sorting and no branch. It suits item kNN,
where one user's ratings are few beside the peers of an item.
"""

from typing import Any

import numpy as np

from shillscope.core.arrays import Array, Longs, kernel
from shillscope.core.simd import (
    DOUBLES,
    at_most,
    doubles,
    high_half,
    load,
    maximum,
    minimum,
    splat,
    store,
    transpose,
)
from shillscope.data.rows import Rows
from shillscope.recommenders.knn.neighbours import ONE, Votes

_PLACES = 10
"""The best keys that one pass takes out."""


@kernel
def vote_nearest(keys: Longs, held: Rows, k: int, votes: Votes, first: int) -> None:
    """Fill the votes for the items from `first` on. `keys` is items × peers, in whole vectors.

    `held` has each user's values, by peer.
    """
    indptr, peers, values = held
    strip = doubles(keys.shape[1], DOUBLES).view(np.int64)
    rest = doubles(np.diff(indptr).max(), DOUBLES).view(np.int64)
    for item in range(0, len(keys), DOUBLES):
        eight = keys[item:]
        for peer in range(0, keys.shape[1], DOUBLES):
            transpose(eight, 0, peer, strip)
        for user in range(len(indptr) - 1):
            start, count = np.uint64(indptr[user]), np.uint64(indptr[user + 1] - indptr[user])
            for place in range(count):
                store(rest, place, 0, load(strip, np.uint32(peers[start + place]), 0))
            bar = _kth_best(rest, np.int64(count), k) if count > k else splat(0)
            total = weight = splat(0.0)
            for place in range(count):
                key = load(strip, np.uint32(peers[start + place]), 0)
                level = high_half(0 - at_most(key, bar))
                total, weight = total + level * values[start + place], weight + level
            store(votes.total, user, first + item, total * (1 / ONE))
            store(votes.weight, user, first + item, weight * (1 / ONE))


@kernel
def _kth_best(rest: Array, count: Any, k: int) -> Any:
    """Each pass is an insertion sort in registers, and leaves what falls off its end in `rest`."""
    while True:
        a = b = c = d = e = f = g = h = i = j = splat(0)
        for place in range(count):
            key = load(rest, place, 0)
            a, key = minimum(a, key), maximum(a, key)
            b, key = minimum(b, key), maximum(b, key)
            c, key = minimum(c, key), maximum(c, key)
            d, key = minimum(d, key), maximum(d, key)
            e, key = minimum(e, key), maximum(e, key)
            f, key = minimum(f, key), maximum(f, key)
            g, key = minimum(g, key), maximum(g, key)
            h, key = minimum(h, key), maximum(h, key)
            i, key = minimum(i, key), maximum(i, key)
            j, key = minimum(j, key), maximum(j, key)
            store(rest, max(place - _PLACES, 0), 0, key)
        if k <= _PLACES:
            return (a, b, c, d, e, f, g, h, i, j)[k - 1]
        count, k = count - _PLACES, k - _PLACES
