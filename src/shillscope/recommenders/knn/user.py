"""User-based collaborative filtering with Pearson correlation."""

from collections.abc import Iterable, Sequence

import numpy as np
from pydantic import Field, PositiveInt

from shillscope.core.arrays import Bools, Floats, Indices, as_indices
from shillscope.core.memo import Memo
from shillscope.data.events import Profiles
from shillscope.data.ratings import Ratings
from shillscope.data.rows import Rows
from shillscope.recommenders.base import Attacked, Grid, Model
from shillscope.recommenders.knn.base import NeighbourhoodModel, NeighbourhoodRecommender
from shillscope.recommenders.knn.neighbours import Ranked, Seats, Votes, displace
from shillscope.recommenders.knn.pearson import Peers
from shillscope.recommenders.knn.user_batch import rank_each, raters_after


class UserKNN(NeighbourhoodRecommender):
    """The user's mean, plus the weighted offsets of the `k` most similar users who rated."""

    name = "user-knn"
    scores_slowly = True

    k: int = Field(20, ge=1, le=10_000)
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
        self._peers = Peers(base.rows, base.columns, base.user_means)
        self._known = Memo(4)
        self._seated = Memo(10)

    def for_new_queries(self) -> Model:
        return self.recommender.fit(self.ratings)

    def tile_shape(self, n_users: int, n_items: int) -> tuple[int, int]:
        height, width = super().tile_shape(n_users, n_items)
        depth = 1 if self.injected is None else self.recommender.k
        return max(1, min(height // depth, (1 << 22) // self.base.n_users)), width

    def grid(self, users: Indices, items: Indices) -> Grid:
        _, means, known = self.look_up(users)
        if self.injected is None:
            votes, _ = self._peers.vote(known, items, self.recommender.k, seated=False)
            return self.answer(means, votes, items)
        peers = self.memo.get("peers", lambda: Peers.of(self.newcomers, self.base.n_items))
        ranked = self.memo.get(self.cache_key(users), lambda: self.ranked(peers, users))
        return self.answer(means, self.joined(users, items, ranked, peers.offsets(items)), items)

    def under_each(self, attacks: Iterable[Profiles], targets: Indices) -> Attacked | None:
        return _Batch(self, list(attacks), targets) if self.injected is None else None

    def look_up(self, users: Indices) -> tuple[Rows, Floats, list[Ranked]]:
        """The users' ratings, means and peers among the base users. No injection changes them."""

        def find() -> tuple[Rows, Floats, list[Ranked]]:
            queries = self.profiles_of(users)
            return queries, queries.means(self.base.mean)[:, None], self._rank(self._peers, queries)

        return self._known.get(self.cache_key(users), find)

    def ranked(self, newcomers: Peers, users: Indices) -> list[Ranked]:
        return self._rank(newcomers, self.look_up(users)[0])

    def seated(self, users: Indices, items: Indices) -> tuple[Votes, Seats]:
        """Before any newcomer."""
        known, key = self.look_up(users)[2], (self.cache_key(users), items.tobytes())
        return self._seated.get(
            key, lambda: self._peers.vote(known, items, self.recommender.k, seated=True)
        )

    def joined(self, users: Indices, items: Indices, ranked: list[Ranked], held: Rows) -> Votes:
        """Once newcomers, who hold these offsets, have taken the seats that they win."""
        before, seats = self.seated(users, items)
        votes = Votes(*map(np.empty_like, before))
        for block in ranked:
            displace(block, held, before, seats, votes)
        return votes

    def _rank(self, peers: Peers, queries: Rows) -> list[Ranked]:
        return peers.rank(queries, self.recommender.floor, self.recommender.significance)


class _Batch:
    """Several attacks. All their accounts are ranked at once, and each votes only in its own."""

    def __init__(self, model: UserKNNModel, attacks: Sequence[Profiles], targets: Indices):
        self._model, self._targets = model, targets
        self._rows = Rows.stacked([attack.rows for attack in attacks])
        self._attack_of = as_indices(np.repeat(range(len(attacks)), [*map(len, attacks)]))
        self._peers = Peers.of(self._rows, model.base.n_items)
        self._memo = Memo(1)

    def predictions(self, users: Indices) -> Floats:
        _, votes = self._on_targets(users)
        return self._model.answer(self._model.look_up(users)[1], votes, self._targets).predictions.T

    def ranks(self, users: Indices, rivals: Indices, weights: Floats, rated: Bools) -> Floats:
        model, targets, scale = self._model, self._targets, self._model.base.scale
        trust = model.trust(raters_after(self._rows, self._attack_of, model.base.item_counts))
        (ranked, votes), means = self._on_targets(users), model.look_up(users)[1]
        own = model.answer(means, votes, targets, trust[range(len(targets)), targets]).scores
        seating = self._peers.offsets(rivals), *model.seated(users, rivals)
        scoring = means[:, 0].copy(), trust.take(rivals, 1), float(scale.low), float(scale.high)
        contest, ranks = (targets, own, rivals, weights, rated), np.ones((len(targets), len(users)))
        for block in ranked:
            rank_each(block, self._attack_of, *seating, scoring, contest, ranks)
        return ranks

    def _on_targets(self, users: Indices) -> tuple[list[Ranked], Votes]:
        def vote() -> tuple[list[Ranked], Votes]:
            ranked = self._model.ranked(self._peers, users)
            held = self._peers.offsets(self._targets)
            held = held.keep(held.indices == self._attack_of[held.owners()])
            return ranked, self._model.joined(users, self._targets, ranked, held)

        return self._memo.get(users.tobytes(), vote)
