"""Segments from probabilistic latent semantic analysis."""

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from shillscope.core.arrays import Array, Bools, vector_kernel
from shillscope.core.simd import SINGLES, load, singles, splat, store, total
from shillscope.data.ratings import Ratings
from shillscope.data.rows import Rows
from shillscope.recommenders.segments.base import SegmentRecommender

_TINY = np.float32(1e-12)
"""Keeps probabilities clear of subnormal numbers, which are a hundred times slower."""
_LEAST = np.float32(1e-35)
_LANES = 2 * SINGLES
"""Factors are padded with zeros to a multiple of this."""
_FOLD_IN_ITERATIONS = 6


class PLSA(SegmentRecommender):
    """Finds overlapping taste groups, and predicts from the groups most like the user.

    It runs rating-weighted EM on P(z), P(u|z) and P(i|z). Each factor z makes one segment.
    """

    name = "plsa"

    factors: int = Field(30, ge=1, le=1000)
    threshold: PositiveFloat = 5.0
    """A user joins each segment where P(u|z) exceeds this multiple of its average."""
    iterations: PositiveInt = 30

    def segment(self, rows: Rows, base: Ratings, earlier: Array | None) -> tuple[Bools, Array]:
        scale = base.scale
        shift = 0.0 if scale.low > 0 else (scale.step or scale.span / 4) - scale.low
        weights = rows.with_values(rows.values + shift) if shift else rows
        width = -(-self.factors // _LANES) * _LANES
        real = (np.arange(width) < self.factors).astype(np.float32)
        # Expected weights by user and by item. Normalised, they are P(u|z) P(z) and P(i|z).
        by_user = self.start(rows, width) ** 4 * real
        known = np.zeros((base.n_items, width), np.float32) if earlier is None else earlier
        by_item, spread = (singles(base.n_items, width) for _ in range(2))
        by_item += known + _TINY
        ratios = np.empty(rows.lengths().max(initial=0), np.float32)
        totals = by_item.sum(axis=0, dtype=np.float64)
        for _ in range(self.iterations if earlier is None else _FOLD_IN_ITERATIONS):
            scaling = (real / totals).astype(np.float32)
            _expect(weights, by_user, by_item, scaling[None], spread, ratios)
            _maximise(by_item, spread, known, totals)
        by_user /= totals
        user_given_z = by_user[:, : self.factors]
        n_users = rows.n_rows + (0 if earlier is None else base.n_users)
        members = user_given_z > self.threshold / n_users
        members[np.arange(rows.n_rows), user_given_z.argmax(axis=1)] = True
        return members, by_item


@vector_kernel
def _expect(
    weights: Rows, by_user: Array, by_item: Array, scaling: Array, spread: Array, ratios: Array
) -> None:
    """Share each rating among the factors. `by_item` times `spread` is the items' part."""
    (indptr, indices, values), last = weights, by_user.shape[1] - _LANES
    for user in range(len(by_user)):
        first, count = np.uint64(indptr[user]), np.uint64(indptr[user + 1] - indptr[user])
        for z in range(0, last, _LANES):
            y = z + SINGLES
            low = load(by_user, user, z) * load(scaling, 0, z)
            high = load(by_user, user, y) * load(scaling, 0, y)
            for place in range(count):
                item = np.uint32(indices[first + place])
                part = total(low * load(by_item, item, z) + high * load(by_item, item, y))
                ratios[place] = part + (ratios[place] if z else _LEAST)
        for z in range(last, -1, -_LANES):
            y = z + SINGLES
            low = load(by_user, user, z) * load(scaling, 0, z)
            high = load(by_user, user, y) * load(scaling, 0, y)
            own_low = own_high = splat(np.float32(0))
            for place in range(count):
                item, ratio = np.uint32(indices[first + place]), ratios[place]
                first_half, second_half = load(by_item, item, z), load(by_item, item, y)
                if z == last:  # These factors end the sum, so most fits need only this loop.
                    part = total(low * first_half + high * second_half)
                    ratio = np.float32(values[first + place]) / (part + (ratio if z else _LEAST))
                    ratios[place] = ratio
                own_low, own_high = own_low + ratio * first_half, own_high + ratio * second_half
                store(spread, item, z, load(spread, item, z) + ratio * low)
                store(spread, item, y, load(spread, item, y) + ratio * high)
            store(by_user, user, z, low * own_low + _TINY)
            store(by_user, user, y, high * own_high + _TINY)


@vector_kernel
def _maximise(by_item: Array, spread: Array, known: Array, totals: Array) -> None:
    for z in range(len(totals)):
        totals[z] = 0
    for item in range(len(by_item)):
        for z in range(len(totals)):
            by_item[item, z] = by_item[item, z] * spread[item, z] + known[item, z] + _TINY
            spread[item, z] = 0
            totals[z] += by_item[item, z]
