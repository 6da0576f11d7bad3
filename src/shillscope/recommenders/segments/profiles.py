"""Segments as neighbours. They are few and have rated most items, so their tables are dense."""

import numpy as np

from shillscope.core import simd
from shillscope.core.arrays import Floats, Indices, Longs, kernel
from shillscope.core.simd import DOUBLES, doubles, load, minimum, splat, store
from shillscope.data.rows import Rows
from shillscope.recommenders.knn.neighbours import TIE_MASK, Votes, key_of, similarity_of
from shillscope.recommenders.knn.pearson import pearson


class Segments:
    """A segment's profile is each item's mean over the members who rated it."""

    def __init__(self, sums: Floats, counts: Floats) -> None:
        """Both are items × segments."""
        n_items, self._size = counts.shape
        self._rated, self._values = doubles(n_items, self._size), doubles(n_items, self._size)
        self._rated[:, : self._size] = counts > 0
        self._values[:, : self._size] = sums / np.maximum(counts, 1)
        # Its mean is that of the members' ratings. Over items, the obscure ones would skew it.
        self._means = sums.sum(axis=0) / counts.sum(axis=0).clip(1)

    def rank(self, users: Rows, floor: float) -> Longs:
        """Each user's keys for the segments, most similar first."""
        keys = np.empty((users.n_rows, self._size), np.int64)
        _correlate(users, self._rated, self._values, float(floor), doubles(6, self._size), keys)
        keys.sort(axis=1)
        return keys

    def vote(self, keys: Longs, items: Indices, k: int) -> Votes:
        """What each user's `k` nearest segments that rated an item say, less their means."""
        rated, offsets = doubles(self._size, len(items)), doubles(self._size, len(items))
        rated[:, : len(items)] = self._rated[items, : self._size].T
        offsets[:, : len(items)] = (self._values[items, : self._size] - self._means).T
        votes = Votes.none(len(keys), len(items))
        _vote(keys, rated, offsets, float(k), *votes)
        return votes


@kernel
def _correlate(
    users: Rows, rated: Floats, values: Floats, floor: float, sums: Floats, keys: Longs
) -> None:
    indptr, indices, ratings = users
    for user in range(len(keys)):
        for first in range(0, rated.shape[1], DOUBLES):
            n = sum_x = sum_y = xx = yy = xy = splat(0.0)
            for entry in range(np.uint64(indptr[user]), np.uint64(indptr[user + 1])):
                item, x = np.uint32(indices[entry]), ratings[entry]
                shared, y = load(rated, item, first), load(values, item, first)
                n, sum_x, sum_y = n + shared, sum_x + x * shared, sum_y + y
                xx, yy, xy = xx + x * x * shared, yy + y * y, xy + x * y
            for part, summed in enumerate((n, sum_x, sum_y, xx, yy, xy)):
                store(sums, part, first, summed)
        for z in range(keys.shape[1]):
            found = pearson(sums[0, z], sums[1, z], sums[2, z], sums[3, z], sums[4, z], sums[5, z])
            keys[user, z] = key_of(found, sums[0, z], z) * (found >= floor - 1e-12)


@kernel
def _vote(
    keys: Longs,
    rated: Floats,
    offsets: Floats,
    k: float,
    totals: Floats,
    weights: Floats,
) -> None:
    for user in range(len(keys)):
        for first in range(0, rated.shape[1], DOUBLES):
            total = weight = count = splat(0.0)
            for place in range(keys.shape[1]):
                key = keys[user, place]
                if key == 0 or (place >= k and simd.total(count) == k * DOUBLES):
                    break
                segment = -key & TIE_MASK
                seated = minimum(load(rated, segment, first), k - count)
                share = similarity_of(key) * seated
                total += share * load(offsets, segment, first)
                weight, count = weight + share, count + seated
            store(totals, user, first, total)
            store(weights, user, first, weight)
