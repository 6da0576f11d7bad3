"""Alternating least squares, and the warm start that the factor models share."""

from abc import abstractmethod
from typing import Protocol

import numpy as np
from pydantic import Field, PositiveInt

from shillscope.core.arrays import Array, Floats, Indices, Longs, as_indices
from shillscope.core.errors import InputError
from shillscope.core.memo import Memo
from shillscope.core.seeds import stream
from shillscope.data.events import Profiles
from shillscope.data.ratings import Ratings
from shillscope.data.rows import Rows
from shillscope.recommenders.base import Grid, Model, Recommender
from shillscope.recommenders.factor.least_squares import (
    Design,
    moments,
    normal_matrices,
    solve,
    solve_rows,
)

MOST_MOMENTS = 1 << 29
"""A warm start keeps about factors²/2 numbers for each item: 2 GB of them at this limit."""
_LEAST_ROUNDS, _MOST_ROUNDS = 2, 4
_ROUND_BUDGET = 1_000_000
"""The fake ratings that a warm start may visit in rounds past the least."""
_REWEIGHTS = 10


class Objective(Protocol):
    """What a factor model minimises. A *fit* is the line of parameters of one user or item."""

    @property
    def ridge(self) -> Floats:
        """The penalty on a fit w is wᵀ·ridge·w."""

    def signal(self, rows: Rows) -> Rows:
        """The part of these ratings that is fitted."""

    def start(self, noise: Floats) -> Floats:
        """The items' first fits, from standard normal draws."""

    def design(self, fits: Floats) -> Design:
        """One side's fits as the design of the other side's least squares."""

    def unrated(self, fits: Floats) -> Floats | float:
        """What the unrated pairs with these fits add to the other side's penalty."""

    def including(self, added: Rows) -> "Objective":
        """The objective once new accounts have joined."""

    def grid(self, users: Floats, items: Floats, item_counts: Longs) -> Grid: ...


class Factorization(Recommender):
    """A recommender fitted by alternating least squares."""

    refit_limit = 5_000
    approximation = (
        "warm start: the fake accounts and the items are solved in turn with real users' factors "
        "held fixed, then the test users are solved again"
    )

    factors: int = Field(10, ge=1, le=256)
    sweeps: PositiveInt = 8
    seed: int = 0

    @abstractmethod
    def objective(self, ratings: Ratings) -> Objective: ...

    def needs_refit(self, ratings: Ratings, accounts: int) -> bool:
        """Whether a warm start with this many new accounts should give way to a refit."""
        return False

    def check(self, ratings: Ratings) -> None:
        most = int((2 * MOST_MOMENTS / ratings.n_items) ** 0.5) - 3
        if self.factors > most:
            raise InputError(
                f"{self.name} takes at most {most} factors on {ratings.n_items:,} items, "
                f"not {self.factors}. Write {self.name}:factors={most} or fewer."
            )

    def fit(self, ratings: Ratings) -> "FactorModel":
        self.check(ratings)
        objective = self.objective(ratings)
        rows, columns = objective.signal(ratings.rows), objective.signal(ratings.columns)
        # Only items get start values, so adding users changes none of them.
        noise = stream(self.seed, "factors").standard_normal((ratings.n_items, self.factors))
        users = _half_step(objective, rows, objective.start(noise), None)
        before = None
        items = _half_step(objective, columns, users, before)
        for _ in range(self.sweeps - 1):
            users, before = _half_step(objective, rows, items, users), items
            items = _half_step(objective, columns, users, before)
        training = _Training(objective, columns, users, before)
        return FactorModel(self, ratings, objective, items, training)


class _Training:
    """All that the real users contributed to the last half-step, which gave the items' fits."""

    def __init__(self, objective: Objective, columns: Rows, users: Floats, before: Floats | None):
        self.penalty = objective.ridge + objective.unrated(users)
        self._columns, self._design, self._before = columns, objective.design(users), before
        self._memo = Memo(1)

    def moments(self, items: Indices, fits: Floats | None) -> Array:
        return moments(self._columns, items, self._design, fits)

    def recorded(self) -> Array:
        """Every item's moments. They wait for the first warm start, since a fit needs none."""
        return self._memo.get(None, lambda: self.moments(_every(self._columns), self._before))


class FactorModel(Model):
    """Holds the items' fits. A user's is solved from their ratings when it is asked for."""

    recommender: Factorization

    def __init__(
        self,
        recommender: Factorization,
        base: Ratings,
        objective: Objective,
        items: Floats,
        training: _Training,
        injected: Profiles | None = None,
    ) -> None:
        super().__init__(recommender, base, injected)
        self.objective, self.items, self._training = objective, items, training
        self._design = objective.design(items)
        self._penalty = objective.ridge + objective.unrated(items)
        self._counts = base.item_counts
        if injected is not None:
            self._counts = self._counts + np.bincount(injected.rows.indices, minlength=base.n_items)
        self._solved = Memo(2)

    def grid(self, users: Indices, items: Indices) -> Grid:
        fits = self._solved.get(users.tobytes(), lambda: self.fold_in(self.profiles_of(users)))
        return self.objective.grid(fits, self.items[items], self._counts[items])

    def fold_in(self, profiles: Rows) -> Floats:
        """The fits of users who have these ratings."""
        rows = self.objective.signal(profiles)
        problem = rows, _every(rows), self._design, self._penalty
        fits = solve_rows(*problem)
        for _ in range(_REWEIGHTS if self._design.limit < np.inf else 0):
            fits = solve_rows(*problem, fits)
        return fits

    def stiffness(self, items: Indices) -> Floats:
        """The matrix of each item's normal equations: how firmly real ratings hold its fit."""
        return normal_matrices(self._training.moments(items, None), self._training.penalty)

    def _inject(self, profiles: Profiles) -> Model:
        return self.recommender.fit(self.ratings.extend(profiles, timed=False))

    def warm_start(self, profiles: Profiles) -> Model:
        too_far = self.recommender.needs_refit(self.base, len(profiles))
        if too_far or not len(profiles) or self.injected is not None:
            return self.inject(profiles)
        objective = self.objective.including(profiles.rows)
        rows = objective.signal(profiles.rows)
        columns = rows.transpose(self.base.n_items)
        items, fakes = self.items.copy(), None
        moved = as_indices(np.flatnonzero(columns.lengths()))
        rounds = min(_MOST_ROUNDS, _LEAST_ROUNDS + _ROUND_BUDGET // max(1, len(rows.values)))
        for turn in range(rounds):
            fakes = _half_step(objective, rows, items, fakes)
            if turn == rounds - 1 and np.any(objective.unrated(fakes)):
                moved = np.arange(len(items), dtype=np.int32)  # Unrated items feel them too.
            items[moved] = self._move(moved, items, objective, columns, fakes)
        return FactorModel(self.recommender, self.base, objective, items, self._training, profiles)

    def _move(
        self, moved: Indices, items: Floats, objective: Objective, columns: Rows, fakes: Floats
    ) -> Floats:
        """New fits for the `moved` items, from the real users' moments and the fake accounts'."""
        design, training = objective.design(fakes), self._training
        penalty = training.penalty + objective.unrated(fakes)
        fits = solve_rows(columns, moved, design, penalty, items, training.recorded())
        if design.limit < np.inf:
            # An item that moves far makes outliers of other real ratings than before.
            added = columns.lengths()[moved]
            is_far = (4 * added > self._counts[moved]) | (added == len(fakes))
            far = moved[is_far]
            summed = moments(columns, far, design, items) + training.moments(far, items)
            fits[is_far] = solve(summed, penalty)
        return fits


def _half_step(objective: Objective, rows: Rows, others: Floats, fits: Floats | None) -> Floats:
    penalty = objective.ridge + objective.unrated(others)
    return solve_rows(rows, _every(rows), objective.design(others), penalty, fits)


def _every(rows: Rows) -> Indices:
    return np.arange(rows.n_rows, dtype=np.int32)
