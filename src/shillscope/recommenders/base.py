"""What every recommender and fitted model offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

import numpy as np
import polars as pl

from shillscope.core.arrays import Bools, Floats, Indices, as_indices
from shillscope.core.errors import InputError
from shillscope.core.settings import Component
from shillscope.core.threads import cores, parallel_map
from shillscope.data.events import Profiles
from shillscope.data.ratings import Ratings
from shillscope.data.rows import Rows, group
from shillscope.data.scale import Scale
from shillscope.recommenders.ranking import TopN

if TYPE_CHECKING:
    from shillscope.privacy.mask import Mask

TILE_CELLS = 1 << 19
"""Users × items are scored in tiles of about this many cells, never all at once."""


class Grid(NamedTuple):
    """A model's answers for some users (rows) and items (columns). All are finite."""

    predictions: Floats
    """On the rating scale, or P(like). A model that only ranks repeats its scores here."""
    scores: Floats
    """What top-N lists are ordered by."""
    covered: Any = True
    """False where the prediction is a fallback."""


class Attacked(Protocol):
    """A model under several attacks, each alone on its own target. It gives targets × users."""

    def predictions(self, users: Indices) -> Floats: ...

    def ranks(self, users: Indices, rivals: Indices, weights: Floats, rated: Bools) -> Floats:
        """As `target_ranks`."""


class Recommender(Component):
    """Frozen settings. `fit` returns a new model and changes nothing."""

    refit_limit: ClassVar[float] = float("inf")
    """An audit of more ratings than this calls `Model.warm_start` in place of a refit."""
    approximation: ClassVar[str] = ""
    """What `Model.warm_start` does, in words for the report."""

    is_chart: ClassVar[bool] = False
    """Whether every user gets the same scores."""
    scores_slowly: ClassVar[bool] = False
    """Whether one user's list can touch all ratings. Large data then gets fewer judges."""
    reads_times: ClassVar[bool] = False
    """Only such a model gets the fake ratings' times, which cost more to draw than most trials."""
    is_sequential: ClassVar[bool] = False
    """Whether it predicts what comes next. It is then tested on each user's last events."""

    @abstractmethod
    def fit(self, ratings: Ratings) -> "Model": ...

    def fit_masked(self, reported: Ratings, mask: "Mask", truth: Ratings | None) -> "Model":
        """Fit on masked votes. `truth`, where known, is what users query the model with."""
        return self.fit(reported)

    def check(self, ratings: Ratings) -> None:
        """Raise `InputError` if these ratings do not suit, before any work starts."""

    def prediction_scale(self, ratings: Ratings) -> Scale | None:
        """The scale that predictions lie on, or None if the model only ranks."""
        return None if ratings.scale.is_clicks else ratings.scale

    def remarks(self, ratings: Ratings) -> list[str]:
        """What users should be told about how this model treats these ratings."""
        return []

    @property
    def limits_accounts(self) -> bool:
        """Whether it trusts some ratings less, so that an attacker may gain by looking ordinary."""
        return False

    @property
    def screens_accounts(self) -> bool:
        """Whether it runs a detector, so that more accounts may do less harm."""
        return False

    @property
    def longest_profile(self) -> int | None:
        """The most ratings that it takes from one account."""
        return None

    def fewest_raters(self, ratings: Ratings, top_n: int, reach: float) -> int:
        """The raters that its rules ask of an item in that share of lists."""
        return 0

    def evaded(self, profiles: Profiles, ratings: Ratings) -> Profiles:
        """The profiles once their maker has waited or padded them as its rules require."""
        return profiles

    @property
    def is_random(self) -> bool:
        """Whether two fits of the same data may differ."""
        return False


class Model(ABC):
    """A recommender fitted on `base` plus any `injected` accounts, which come last as users."""

    def __init__(self, recommender: Recommender, base: Ratings, injected: Profiles | None = None):
        self.recommender = recommender
        self.base = base
        self.injected = injected
        self._ratings = base if injected is None else None

    @abstractmethod
    def grid(self, users: Indices, items: Indices) -> Grid:
        """Score distinct users against distinct items, both given by position."""

    def _inject(self, profiles: Profiles) -> "Model":
        """Override where the exact result can be had without a refit."""
        return self.recommender.fit(self.ratings.extend(profiles))

    def warm_start(self, profiles: Profiles) -> "Model":
        """Close to `inject` and much cheaper, for models that set `refit_limit`."""
        return self._inject(profiles)

    def under_each(self, attacks: Iterable[Profiles], targets: Indices) -> Attacked | None:
        """None, unless there is a faster way than to `inject` one attack after another."""
        return None

    @property
    def core(self) -> "Model":
        """The model that scores, inside any wrapper."""
        return self

    def unscreened(self) -> "Model":
        """Without any detector or cap on lists: what an attacker sharpens profiles on."""
        return self

    def for_new_queries(self) -> "Model":
        """An equal model that keeps nothing for later, where that is the faster way to ask once."""
        return self

    def tile_shape(self, n_users: int, n_items: int) -> tuple[int, int]:
        """How many users and items to give `grid` at a time."""
        return max(1, min(TILE_CELLS // n_items, -(-n_users // cores()))), n_items

    @property
    def ratings(self) -> Ratings:
        """All the training data. Joining it costs more than a trial, so it waits until asked."""
        if self._ratings is None:
            assert self.injected is not None
            self._ratings = self.base.extend(self.injected)
        return self._ratings

    def profiles_of(self, users: Indices) -> Rows:
        """The ratings of some users, who may be injected ones."""
        known = self.base if users.max(initial=0) < self.base.n_users else self.ratings
        return known.rows.take(users)

    def inject(self, profiles: Any) -> "Model":
        """The model trained on its ratings plus new accounts, given as `Ratings` or a frame."""
        if not len(profiles):
            return self
        if isinstance(profiles, Profiles):
            if profiles.users is not None:
                return self.recommender.fit(self.ratings.extend(profiles))
            return self._inject(profiles)
        if not isinstance(profiles, Ratings):
            profiles = Ratings.from_frame(profiles, scale=self.ratings.scale)
        known = self.ratings.with_items(profiles.items)
        if known is self.ratings:
            return self._inject(known.as_profiles(profiles))
        return self.recommender.fit(known.extend(known.as_profiles(profiles)))

    def predict(self, users: Iterable[object], items: Iterable[object]) -> Floats:
        """One prediction for each (user, item) pair."""
        rows, columns = self.ratings.users.index(users), self.base.items.index(items)
        if len(rows) != len(columns):
            raise InputError(
                f"predict takes pairs, but got {len(rows)} users and {len(columns)} items."
            )
        return self.pairs(rows, columns).predictions

    def recommend(self, users: Iterable[object], n: int = 10) -> pl.DataFrame:
        """Each user's best `n` unrated items: `user`, `rank`, `item`, `score`."""
        if n < 1:
            raise InputError(f"n must be 1 or more, not {n}.")
        asked = self.ratings.users.index(users)
        distinct, back = np.unique(asked, return_inverse=True)
        items, scores = (part[back] for part in self.top(as_indices(distinct), n))
        row, place = np.nonzero(items >= 0)
        return pl.DataFrame(
            {
                "user": self.ratings.users.take(asked[row]),
                "rank": place + 1,
                "item": self.base.items.take(items[row, place]),
                "score": scores[row, place],
            }
        )

    def pairs(self, users: Indices, items: Indices) -> Grid:
        """As `grid`, but with one answer for each (user, item) pair."""
        found = Grid(np.empty(len(users)), np.empty(len(users)), np.empty(len(users), bool))
        if not len(users):
            return found
        rows, columns = (np.unique(axis, return_inverse=True)[1] for axis in (users, items))
        height, width = self.tile_shape(rows.max() + 1, columns.max() + 1)
        tiles = np.unique(rows // height * len(items) + columns // width, return_inverse=True)[1]
        starts, order = group(tiles, tiles.max() + 1)

        def fill(chosen: Indices) -> None:
            tile_users, row = np.unique(users[chosen], return_inverse=True)
            tile_items, column = np.unique(items[chosen], return_inverse=True)
            grid = self.grid(as_indices(tile_users), as_indices(tile_items))
            for whole, part in zip(found, grid, strict=True):
                whole[chosen] = np.broadcast_to(part, grid.scores.shape)[row, column]

        list(parallel_map(fill, np.split(order, starts[1:-1]), self._threads()))
        return found

    def top(self, users: Indices, n: int, items: Indices | None = None) -> tuple[Indices, Floats]:
        """Each user's best unrated items and their scores. Short lists are padded with item -1."""
        if items is None:
            items = np.arange(self.base.n_items, dtype=np.int32)
        best = TopN(self.profiles_of(users), min(n, len(items)), self.base.n_items)
        height, width = self.tile_shape(len(users), len(items))

        def offer(corner: tuple[int, int]) -> None:
            row, column = corner
            tile_items = items[column : column + width]
            best.offer(row, tile_items, self.grid(users[row : row + height], tile_items).scores)

        corners = [
            (row, column)
            for row in range(0, len(users), height)
            for column in range(0, len(items), width)
        ]
        list(parallel_map(offer, corners, self._threads()))
        return best.finish()

    def _threads(self) -> int:
        return cores() if self.recommender.thread_safe else 1
