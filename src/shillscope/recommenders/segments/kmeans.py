"""Segments from k-means clustering."""

import numpy as np
from pydantic import Field, PositiveInt

from shillscope.core.arrays import Array, Bools, Floats, kernel
from shillscope.core.simd import DOUBLES, doubles, load, splat, store
from shillscope.data.ratings import Ratings
from shillscope.data.rows import Rows
from shillscope.recommenders.segments.base import SegmentRecommender, pool


class KMeans(SegmentRecommender):
    """Puts each user in one taste group, and predicts from the groups most like the user.

    It runs spherical k-means on ratings less the user's mean. Each cluster makes one segment.
    """

    name = "k-means"

    clusters: int = Field(30, ge=1, le=1000)
    iterations: PositiveInt = 6

    def segment(self, rows: Rows, base: Ratings, earlier: Array | None) -> tuple[Bools, Array]:
        unit, varied = np.empty(len(rows.values)), np.empty(rows.n_rows, bool)
        _normalise(rows, 1e-9 * base.scale.span, unit, varied)
        directions = rows.with_values(unit)

        def totals_of(members: Bools) -> Array:
            start = doubles(base.n_items, self.clusters, 4)
            if earlier is not None:
                start += earlier
            return pool(directions, members, start[None])[0]

        draws = self.start(rows, self.clusters)
        members = np.zeros(draws.shape, bool)
        if earlier is None:
            # Each cluster grows from one user, drawn by activity in a race that newcomers
            # seldom win. So an attack leaves nearly every start as it was.
            activity = rows.lengths() * varied + 1e-9
            members[(np.log(draws) / activity[:, None]).argmax(axis=0), range(self.clusters)] = True
        totals = totals_of(members)
        products = doubles(rows.n_rows, self.clusters, 4)
        for _ in range(self.iterations):
            lengths = np.sqrt(np.einsum("iz,iz->z", totals, totals))
            _multiply(directions, totals, products)
            cosines = (products / np.maximum(lengths, 1e-30))[:, : self.clusters]
            cosines.round(9, out=cosines)
            cosines += 1e-10 * draws  # Users who fit no cluster spread over them all.
            earlier_members = members
            members = cosines.argmax(axis=1)[:, None] == np.arange(self.clusters)
            if np.array_equal(members, earlier_members):
                break
            totals = totals_of(members)
        return members, totals


@kernel
def _normalise(rows: Rows, flat: float, unit: Floats, varied: Bools) -> None:
    """Each row less its mean, at length 1. One that is shorter than `flat` becomes 0."""
    for row in range(len(varied)):
        first, stop = np.uint64(rows.indptr[row]), np.uint64(rows.indptr[row + 1])
        mean, squares = rows.values[first:stop].sum() / (stop - first), 0.0
        for entry in range(first, stop):
            squares += (rows.values[entry] - mean) ** 2
        varied[row] = squares > flat**2
        factor = 1 / np.sqrt(squares) if varied[row] else 0.0
        for entry in range(first, stop):
            unit[entry] = (rows.values[entry] - mean) * factor


@kernel
def _multiply(rows: Rows, dense: Floats, products: Floats) -> None:
    for row in range(len(products)):
        for first in range(0, dense.shape[1], 4 * DOUBLES):
            a = b = c = d = splat(0.0)
            for entry in range(np.uint64(rows.indptr[row]), np.uint64(rows.indptr[row + 1])):
                item, value = np.uint32(rows.indices[entry]), rows.values[entry]
                a += value * load(dense, item, first)
                b += value * load(dense, item, first + DOUBLES)
                c += value * load(dense, item, first + 2 * DOUBLES)
                d += value * load(dense, item, first + 3 * DOUBLES)
            for part, summed in enumerate((a, b, c, d)):
                store(products, row, first + part * DOUBLES, summed)
