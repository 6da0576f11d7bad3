"""Recommenders that group users into segments, and use the segments as neighbours."""

from abc import abstractmethod

import numpy as np
from pydantic import Field, PositiveInt

from shillscope.core.arrays import Array, Bools, Floats, Indices, kernel
from shillscope.core.seeds import scramble
from shillscope.ratings.matrix import Profiles, Ratings
from shillscope.ratings.rows import Rows
from shillscope.recommenders.base import Grid, Model
from shillscope.recommenders.evidence import NeighbourhoodModel, NeighbourhoodRecommender
from shillscope.recommenders.pearson import Peers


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

    def start(self, rows: Rows, width: int) -> Floats:
        """Uniform draws for each user from the profile alone, so an attack leaves them alone."""
        salts = scramble(np.arange(width) + (self.seed << 20))
        return scramble(rows.hashes()[:, None] ^ salts) / 2.0**64


class SegmentModel(NeighbourhoodModel):
    recommender: SegmentRecommender

    def __init__(self, recommender: SegmentRecommender, base: Ratings) -> None:
        super().__init__(recommender, base)
        members, self._totals = recommender.segment(base.rows, base, None)
        self._pooled = pool(base.rows, members, base.n_items)

    def _inject(self, profiles: Profiles) -> Model:
        return self.recommender.fit(self.ratings.extend(profiles))

    def warm_start(self, profiles: Profiles) -> Model:
        model = self._copy_with(profiles)
        members, model._totals = self.recommender.segment(profiles.rows, self.base, self._totals)
        model._pooled = self._pooled + pool(profiles.rows, members, self.base.n_items)
        return model

    def grid(self, users: Indices, items: Indices) -> Grid:
        queries = self.profiles_of(users)
        segments = self.memo.get("segments", self._segments)
        ranked = self.memo.get(
            users.tobytes(), lambda: segments.rank(queries, self.recommender.floor)
        )
        votes = segments.vote(ranked, items, self.recommender.k)
        return self.answer(queries.means(self.base.mean), votes, items)

    def _segments(self) -> Peers:
        """A segment's profile is each item's mean over the members who rated it."""
        sums, counts = self._pooled
        rated = counts > 0
        indptr = np.concatenate(([0], rated.sum(axis=1).cumsum()))
        columns = Rows.of(indptr, np.nonzero(rated)[1], sums[rated] / counts[rated])
        # Its mean is that of the members' ratings. Over items, the obscure ones would skew it.
        means = sums.sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
        return Peers(columns.transpose(rated.shape[1]), columns, means)


def pool(rows: Rows, members: Bools, n_items: int) -> Floats:
    """The sum and the number of each segment's ratings of each item: 2 × items × segments."""
    pooled = np.zeros((2, n_items, members.shape[1]))
    _pool(rows, members, pooled)
    return pooled


@kernel
def _pool(rows: Rows, members: Bools, pooled: Floats) -> None:
    for user in range(len(members)):
        for segment in range(members.shape[1]):
            if members[user, segment]:
                for entry in range(rows.indptr[user], rows.indptr[user + 1]):
                    pooled[0, rows.indices[entry], segment] += rows.values[entry]
                    pooled[1, rows.indices[entry], segment] += 1
