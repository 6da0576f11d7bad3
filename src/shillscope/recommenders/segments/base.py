"""Recommenders that group users into segments, and use the segments as neighbours."""

from abc import abstractmethod

import numpy as np
from pydantic import Field, PositiveInt

from shillscope.core.arrays import Array, Bools, Floats, Indices, kernel
from shillscope.core.memo import Memo
from shillscope.core.seeds import scramble
from shillscope.data.events import Profiles
from shillscope.data.ratings import Ratings
from shillscope.data.rows import Rows
from shillscope.recommenders.base import Grid, Model
from shillscope.recommenders.knn.base import NeighbourhoodModel, NeighbourhoodRecommender
from shillscope.recommenders.segments.profiles import Segments

_BLOCK = 4096


class SegmentRecommender(NeighbourhoodRecommender):
    refit_limit = 150_000
    approximation = (
        "warm start: real users keep their segments, and only the fake accounts are fitted"
    )

    k: PositiveInt = 10
    floor: float = Field(0.1, ge=0, le=1)
    seed: int = Field(0, ge=0, lt=2**32)

    @abstractmethod
    def segment(self, rows: Rows, base: Ratings, earlier: Array | None) -> tuple[Bools, Array]:
        """Each row's segments, and the items × segments totals that describe them.

        Given the `earlier` totals of `base`, the rows are newcomers who are fitted on top.
        """

    def fit(self, ratings: Ratings) -> "SegmentModel":
        self.check(ratings)
        return SegmentModel(self, ratings)

    def start(self, rows: Rows, width: int) -> Array:
        """Uniform draws for each user from the profile alone, so an attack leaves them alone."""
        salts = scramble(np.arange(width) + (self.seed << 20))
        digests, draws = rows.hashes(), np.empty((rows.n_rows, width), np.float32)
        for first in range(0, rows.n_rows, _BLOCK):
            part = slice(first, first + _BLOCK)
            draws[part] = ((scramble(digests[part, None] ^ salts) >> 41) + 0.5) / 2**23
        return draws


class SegmentModel(NeighbourhoodModel):
    recommender: SegmentRecommender

    def __init__(self, recommender: SegmentRecommender, base: Ratings) -> None:
        super().__init__(recommender, base)
        members, self._totals = recommender.segment(base.rows, base, None)
        self._pooled = pool(base.rows, members, np.zeros((2, base.n_items, members.shape[1])))
        self._queries = Memo(2)

    def _inject(self, profiles: Profiles) -> Model:
        return self.recommender.fit(self.ratings.extend(profiles, timed=False))

    def warm_start(self, profiles: Profiles) -> Model:
        model = self._copy_with(profiles)
        members, model._totals = self.recommender.segment(profiles.rows, self.base, self._totals)
        model._pooled = pool(profiles.rows, members, self._pooled.copy())
        return model

    def grid(self, users: Indices, items: Indices) -> Grid:
        key, recommender = self.cache_key(users), self.recommender
        queries = self._queries.get(key, lambda: self.profiles_of(users))
        segments = self.memo.get("segments", lambda: Segments(*self._pooled))
        keys = self.memo.get(key, lambda: segments.rank(queries, recommender.floor))
        votes = segments.vote(keys, items, recommender.k)
        return self.answer(queries.means(self.base.mean)[:, None], votes, items)


@kernel
def pool(rows: Rows, members: Bools, pooled: Floats) -> Floats:
    """Add members' ratings to `pooled`, by item and segment: sums, then counts if it has room."""
    for user in range(len(members)):
        for segment in range(members.shape[1]):
            if members[user, segment]:
                for entry in range(np.uint64(rows.indptr[user]), np.uint64(rows.indptr[user + 1])):
                    item = np.uint32(rows.indices[entry])
                    pooled[0, item, segment] += rows.values[entry]
                    if len(pooled) > 1:
                        pooled[1, item, segment] += 1
    return pooled
