"""Segments from k-means clustering."""

import numpy as np
from pydantic import Field, PositiveInt
from scipy.sparse import csr_array

from shillscope.core.arrays import Array, Bools
from shillscope.ratings.matrix import Ratings
from shillscope.ratings.rows import Rows
from shillscope.recommenders.segments import SegmentRecommender, pool


class KMeans(SegmentRecommender):
    """Spherical k-means on ratings less the user's mean. Each cluster makes one segment."""

    name = "k-means"

    clusters: int = Field(30, ge=1, le=1000)
    iterations: PositiveInt = 6

    def segment(self, rows: Rows, base: Ratings, earlier: Array | None) -> tuple[Bools, Array]:
        centred = rows.centred()
        norms = np.sqrt(centred.sums(centred.values**2))
        varied = norms > 1e-9 * base.scale.span
        unit = centred.values * np.repeat(varied / np.maximum(norms, 1e-30), rows.lengths())
        directions = rows.with_values(unit)
        matrix = csr_array((unit, rows.indices, rows.indptr), shape=(rows.n_rows, base.n_items))
        known = 0.0 if earlier is None else earlier
        choice = self.start(rows, self.clusters)
        for _ in range(self.iterations):
            members = choice.argmax(axis=1)[:, None] == np.arange(self.clusters)
            totals = known + pool(directions, members, base.n_items)[0]
            # Leave each user out of their own centroid, or sparse profiles never move.
            own = members * varied[:, None]
            dots = matrix @ totals
            squares = np.einsum("iz,iz->z", totals, totals) - own * (2 * dots - 1)
            cosines = (dots - own) / np.sqrt(np.maximum(squares, 1e-9))
            choice = np.where(varied[:, None], cosines.round(9), choice)
        return members, totals
