"""User-based collaborative filtering with Pearson correlation."""

import numpy as np
from pydantic import Field, PositiveInt

from shillscope.core.arrays import Floats, Indices
from shillscope.core.memo import Memo
from shillscope.ratings.matrix import Ratings
from shillscope.ratings.rows import Rows
from shillscope.recommenders.base import Grid
from shillscope.recommenders.evidence import NeighbourhoodModel, NeighbourhoodRecommender
from shillscope.recommenders.neighbours import Seats, Votes, displace
from shillscope.recommenders.pearson import Peers, Ranked


class UserKNN(NeighbourhoodRecommender):
    """The user's mean, plus the weighted offsets of the `k` most similar users who rated."""

    name = "user-knn"

    k: PositiveInt = 20
    floor: float = Field(0.1, ge=0, le=1)
    """Less similar users are left out."""
    significance: PositiveInt = 1
    """A similarity from fewer co-rated items than this shrinks in proportion."""

    def fit(self, ratings: Ratings) -> "UserKNNModel":
        self.check(ratings)
        return UserKNNModel(self, ratings)


class UserKNNModel(NeighbourhoodModel):
    recommender: UserKNN

    def __init__(self, recommender: UserKNN, base: Ratings) -> None:
        super().__init__(recommender, base)
        self._peers = Peers(base.rows, base.columns)
        self._ranked = Memo(4)
        self._seated = Memo(10)

    def tile_shape(self, n_users: int, n_items: int) -> tuple[int, int]:
        height, width = super().tile_shape(n_users, n_items)
        depth = 1 if self.injected is None else self.recommender.k
        return max(1, min(height // depth, (1 << 22) // self.base.n_users)), width

    def grid(self, users: Indices, items: Indices) -> Grid:
        if self.injected is None:
            queries = self.profiles_of(users)
            votes = self._peers.vote(self._rank(self._peers, queries), items, self.recommender.k)
            return self.answer(queries.means(self.base.mean), votes, items)
        key = self.cache_key(users)
        queries, means, before, seats = self._seated.get(
            (key, items.tobytes()), lambda: self._before(key, users, items)
        )
        newcomers = self.memo.get("peers", lambda: Peers(self.newcomers, self.newcomers_by_item))
        ranked = self.memo.get(key, lambda: self._rank(newcomers, queries))
        votes, held, last = before.copy(), newcomers.offsets(items), np.empty_like(items)
        for block in ranked:
            displace(*block, held, votes, seats, last)
        return self.answer(means, votes, items)

    def _before(
        self, key: object, users: Indices, items: Indices
    ) -> tuple[Rows, Floats, Votes, Seats]:
        """The neighbourhoods among the base users, which every injection starts from."""
        queries = self.profiles_of(users)
        ranked = self._ranked.get(key, lambda: self._rank(self._peers, queries))
        seats = Seats.empty(len(users), len(items), self.recommender.k)
        votes = self._peers.vote(ranked, items, self.recommender.k, seats)
        return queries, queries.means(self.base.mean), votes, seats

    def _rank(self, peers: Peers, queries: Rows) -> list[Ranked]:
        return peers.rank(queries, self.recommender.floor, self.recommender.significance)
