"""Item-based collaborative filtering with adjusted cosine similarity."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from pydantic import PositiveInt

from shillscope.core.arrays import Bools, Floats, Indices, as_indices
from shillscope.core.errors import InputError
from shillscope.core.memo import Memo
from shillscope.core.threads import cores
from shillscope.data.events import Profiles
from shillscope.data.ratings import Ratings
from shillscope.data.rows import Rows
from shillscope.recommenders.base import TILE_CELLS, Attacked, Grid, Model
from shillscope.recommenders.knn.base import NeighbourhoodModel, NeighbourhoodRecommender
from shillscope.recommenders.knn.cosine import UNKNOWN, Pairs, Raters, centred_peers
from shillscope.recommenders.knn.nearest import Ballot, count_votes
from shillscope.recommenders.knn.neighbours import TIE_MASK, Votes
from shillscope.recommenders.ranking import target_ranks

_FEW_USERS, _FEW_ITEMS, _MOST_KEPT_SUMS = 64, 128, 1 << 24
_EVERY_PAIR_UP_TO = 2500
"""Items. One table of 250 MB at most then serves every audience and injection."""
_DAMPING = 5
"""Imagined ratings at the global mean, in each item's baseline."""


class ItemKNN(NeighbourhoodRecommender):
    """The weighted mean of the user's own ratings of the `k` most similar items."""

    name = "item-knn"
    scores_slowly = True

    k: PositiveInt = 20
    significance: PositiveInt = 1
    """A similarity from fewer co-raters than this shrinks in proportion."""
    baseline: Literal["user", "item"] = "user"
    """`item` averages the ratings' offsets from their items' damped means."""

    def check(self, ratings: Ratings) -> None:
        super().check(ratings)
        if ratings.n_items > TIE_MASK:
            raise InputError(f"item-knn takes at most {TIE_MASK:,} items. Leave out the rarest.")

    def fit(self, ratings: Ratings) -> "ItemKNNModel":
        self.check(ratings)
        return ItemKNNModel(self, ratings)


class _Audience(NamedTuple):
    """Some users' ratings. Only the items among them can be neighbours: those are the peers."""

    means: Floats
    peers: Indices
    ratings: Rows
    """Columns are places among the peers."""


class ItemKNNModel(NeighbourhoodModel):
    recommender: ItemKNN

    def __init__(self, recommender: ItemKNN, base: Ratings, keeps: bool = True) -> None:
        super().__init__(recommender, base)
        self._keeps = keeps
        self._audiences, self._votes = Memo(8), Memo(6)
        self._whole, self._by_size = Memo(1), (Memo(8), Memo(5), Memo(2))
        self._is_small = base.n_items <= _EVERY_PAIR_UP_TO

    def for_new_queries(self) -> Model:
        return self if self._is_small else ItemKNNModel(self.recommender, self.ratings, False)

    def tile_shape(self, n_users: int, n_items: int) -> tuple[int, int]:
        # Similarities cost the most and serve every user, so tiles are tall.
        height = min(n_users, 1 << 14)
        depth = height if self.injected is None else max(height, self.base.n_items)
        return height, max(1, min(TILE_CELLS // depth, -(-n_items // (4 * cores()))))

    def grid(self, users: Indices, items: Indices) -> Grid:
        return next(_grids([self], users, items))

    def under_each(self, attacks: Iterable[Profiles], targets: Indices) -> Attacked | None:
        return _Batch([self._copy_with(attack) for attack in attacks], targets)

    def ballot(self, users: Indices, items: Indices) -> tuple[Ballot, Callable[[Votes], Grid]]:
        """The votes that are to be counted, and how they then become the grid."""
        audience = self._audiences.get(self.cache_key(users), lambda: self._audience(users))
        known = self._known(users, items, audience.peers)
        raters = self._raters(items, audience.peers, are_new=known is not UNKNOWN)
        baseline, held = self._offsets(audience, items)
        ballot = Ballot(held, items, raters, known, self.recommender.k)
        answer = partial(self.answer, baseline, items=items)
        moved = np.flatnonzero(raters.columns.lengths()[items])
        is_asked_again = len(users) <= _FEW_USERS or len(items) <= _FEW_ITEMS
        is_kept = known is not UNKNOWN and is_asked_again and self.recommender.baseline == "user"
        if len(moved) == len(items) or not is_kept:
            return ballot, answer
        # An item that no newcomer rated keeps its votes.
        key, nobody = (self.cache_key(users), items.tobytes()), raters.nobody()
        before = self._votes.get(key, lambda: count_votes([ballot._replace(raters=nobody)])[0])
        return ballot.on(moved), lambda votes: answer(before.updated(moved, votes))

    def _offsets(self, audience: _Audience, items: Indices) -> tuple[Floats, Rows]:
        means, peers, ratings = audience
        if self.recommender.baseline == "user":
            return means[:, None], ratings.with_values(
                ratings.values - means.repeat(ratings.lengths())
            )
        counts, sums = self.item_counts, self.item_sums
        means = (sums + _DAMPING * sums.sum() / counts.sum()) / (counts + _DAMPING)
        return means[items], ratings.with_values(ratings.values - means[peers][ratings.indices])

    def _audience(self, users: Indices) -> _Audience:
        queries = self.profiles_of(users)
        is_peer = np.bincount(queries.indices, minlength=self.base.n_items) > 0
        placed = Rows.of(queries.indptr, (is_peer.cumsum() - 1)[queries.indices], queries.values)
        return _Audience(queries.means(self.base.mean), as_indices(np.flatnonzero(is_peer)), placed)

    def _known(self, users: Indices, items: Indices, peers: Indices) -> Pairs:
        # A few test users are asked about again and again, so their sums are worth keeping.
        few = len(users) <= _FEW_USERS and len(items) * len(peers) <= _MOST_KEPT_SUMS
        if self.injected is None and not (few and self._keeps):
            return UNKNOWN
        if self._is_small:
            every = np.arange(self.base.n_items, dtype=np.int32)
            whole = self._whole.get(None, lambda: self._before(every, every))
            return whole._replace(lines=as_indices(items), columns=peers)
        # Quick ones must not push out those that took long.
        cache = self._by_size[(len(items) > 1) + (len(items) > _FEW_ITEMS)]
        key = self.cache_key(users), items.tobytes()
        return cache.get(key, lambda: self._before(items, peers))

    def _before(self, items: Indices, peers: Indices) -> Pairs:
        sums = np.zeros((len(items), 4 * len(peers)))
        keys = self._raters(items, peers, are_new=False).keys(items, UNKNOWN, sums)
        return Pairs(sums, keys, *(np.arange(len(axis), dtype=np.int32) for axis in (items, peers)))

    def _raters(self, items: Indices, peers: Indices, are_new: bool) -> Raters:
        base, flat = self.base, (1e-9 * self.base.scale.span) ** 2
        if are_new:
            rows, columns, means = self.newcomers, self.newcomers_by_item, self.newcomers.means()
        else:
            rows, columns, means = base.rows, base.columns, base.user_means
        offsets = centred_peers(rows, columns, means, items, peers)
        return Raters(columns, means, offsets, peers, flat, self.recommender.significance)


def _grids(models: Sequence[ItemKNNModel], users: Indices, items: Indices) -> Iterator[Grid]:
    ballots, answers = zip(*(model.ballot(users, items) for model in models), strict=True)
    return (answer(votes) for answer, votes in zip(answers, count_votes(ballots), strict=True))


class _Batch:
    """One model under several attacks."""

    def __init__(self, models: list[ItemKNNModel], targets: Indices) -> None:
        self._models, self._targets, self._memo = models, targets, Memo(1)

    def predictions(self, users: Indices) -> Floats:
        return np.array([grid.predictions[:, 0] for grid in self._on_targets(users)])

    def ranks(self, users: Indices, rivals: Indices, weights: Floats, rated: Bools) -> Floats:
        owns, others = self._on_targets(users), _grids(self._models, users, rivals)
        found = [
            target_ranks(target, own.scores[:, 0], rivals, rest.scores, weights, rated)
            for target, own, rest in zip(self._targets.tolist(), owns, others, strict=True)
        ]
        return np.array(found)

    def _on_targets(self, users: Indices) -> list[Grid]:
        def score() -> list[Grid]:
            pairs = zip(self._models, self._targets[:, None], strict=True)
            return [model.grid(users, target) for model, target in pairs]

        return self._memo.get(users.tobytes(), score)
