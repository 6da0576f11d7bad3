"""`mf` as the attacker sees it: the accounts and their items move, and real users stay put."""

from typing import NamedTuple

import numpy as np

from shillscope.attacks.optimized.surrogate import (
    Filler,
    Goal,
    Lists,
    Verdict,
    candidates,
    could_see,
    panel,
)
from shillscope.core.arrays import Array, Bools, Floats, Longs, as_indices
from shillscope.core.memo import Memo
from shillscope.data.ratings import Ratings
from shillscope.recommenders.factor.als import FactorModel
from shillscope.recommenders.factor.mf import MatrixFactorization, spread

_WIDTH = 0.15
_ROUNDS = 4


class _Balance(NamedTuple):
    """Where the accounts and the items that they rate come to rest. The target is the last item."""

    fake: Floats
    pull: Floats
    """The accounts' features in an item's least squares: their factors, then 1."""
    features: Floats
    """The items' features in the accounts' least squares."""
    slack: Floats
    """The inverse of the accounts' normal matrix."""
    force: Floats
    """The residual that the accounts together leave on each item."""
    ways: Floats
    """How each item's fit moves under a unit of that force."""


class FactorSurrogate:
    def __init__(
        self, ratings: Ratings, recommender: MatrixFactorization, model: FactorModel
    ) -> None:
        self._ratings, self._items, self._panel = ratings, candidates(ratings), panel(ratings)
        self._model, self._objective = model, recommender.objective(ratings)
        self._lists = Lists(ratings, self._panel, self._model.grid(self._panel, self._items).scores)
        fits = self._model.fold_in(model.profiles_of(self._panel))
        self._users = self._lines(fits)[:, :-1].copy()
        self._design = self._lines(self._model.items[self._items])
        self._give: Array = np.linalg.inv(self._model.stiffness(self._items))
        self._width = np.full(len(self._panel), _WIDTH * spread(ratings.scale))
        self._targets = Memo(8)

    def opening(self, goal: Goal, filler: Filler) -> Floats:
        """Pan the best items: beside those, a top rating for the target weighs the most."""
        firmness = 1 / (1 + goal.accounts * np.outer(goal.shares, self._give[:, -1, -1]))
        return -firmness * (goal.levels[:, None] + self._design[:, -1])

    def judge(self, goal: Goal, filler: Filler) -> Verdict:
        before, own_give, counted = self._targets.get(goal.target, lambda: self._look(goal.target))
        items = np.append(self._items[filler.places], goal.target)
        give = np.concatenate((self._give[filler.places], own_give))
        values = np.append(goal.levels[filler.levels], goal.rating)
        raters = goal.accounts * np.append(goal.shares[filler.levels], 1.0)
        rest = self._settle(items, values, give, raters)

        counts, doubt = self._ratings.item_counts[items], self._objective.doubt
        steps = rest.ways * rest.force[:, None]
        steps[:, -1] += doubt(counts) - doubt(counts + raters)
        moves = self._users @ steps.T
        column = np.full(len(self._items), -1)
        column[filler.places] = np.arange(len(filler.places))
        place = column[self._lists.rivals]
        rival_moves = np.take_along_axis(moves, place, axis=1) * (place >= 0)
        value, own_slope, rival_slope = self._lists.judge(
            before + moves[:, -1], rival_moves, self._width, counted, weight=1.0
        )
        by_item = self._lists.by_candidate(rival_slope, len(self._items)) @ self._users
        aims = np.vstack((by_item[filler.places], own_slope @ self._users))
        slope = _slope_in_fake(rest, aims, give, raters)
        return Verdict(value, self._worth(goal, rest, slope, by_item))

    def _lines(self, fits: Floats) -> Floats:
        """Each fit's features, then its offset."""
        design = self._objective.design(fits)
        return np.column_stack((design.features[:, : design.size], design.offsets))

    def _look(self, target: int) -> tuple[Floats, Floats, Bools]:
        item = as_indices([target])
        scores = self._model.grid(self._panel, item).scores[:, 0]
        give: Array = np.linalg.inv(self._model.stiffness(item))
        return scores, give, could_see(self._ratings, self._panel, target)

    def _settle(self, items: Longs, values: Floats, give: Floats, raters: Floats) -> _Balance:
        fits = self._model.items[items]
        start = lines = self._lines(fits)
        for _ in range(_ROUNDS):
            features = lines[:, :-1]
            weighted = features.T * (raters / raters[-1])
            slack: Array = np.linalg.inv(self._objective.ridge + weighted @ features)
            fake = slack @ (weighted @ (values + lines[:, -1]))
            pull = np.append(fake[:-1], 1.0)
            ways, errors = give @ pull, values + start[:, -1] - start[:, :-1] @ fake
            force = raters * errors / (1 + raters * (ways @ pull))
            lines = self._lines(fits + ways * force[:, None])
        return _Balance(fake, pull, lines[:, :-1], slack, force, ways)

    def _worth(self, goal: Goal, rest: _Balance, slope: Floats, by_item: Floats) -> Floats:
        """A rating acts twice: it moves the accounts' own fit, and it moves its item's."""
        offered = self._design[:, :-1]
        ways = (self._give.reshape(-1, len(rest.pull)) @ rest.pull).reshape(offered.shape)
        effect = offered @ (rest.slack @ slope)
        effect += goal.accounts * np.einsum("ni,ni->n", by_item, ways)
        errors = goal.levels[:, None] + (self._design[:, -1] - offered @ rest.fake)
        return errors * effect / (1 + goal.accounts * np.outer(goal.shares, ways @ rest.pull))


def _slope_in_fake(rest: _Balance, aims: Floats, give: Floats, raters: Floats) -> Floats:
    """From the value's slopes in the rated items' fits (`aims`), its slope in the accounts' own."""
    along = raters * (aims * rest.ways).sum(axis=1) / (1 + raters * (rest.ways @ rest.pull))
    turn = rest.force @ (np.einsum("nij,nj->ni", give, aims) - along[:, None] * rest.ways)
    return np.append(turn[:-1], 0.0) - along @ rest.features
