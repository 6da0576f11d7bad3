"""The optimized attack: filler chosen by local search against the attacker's own models."""

from typing import Literal, NamedTuple

import numpy as np

from shillscope.attacks.base import Attack
from shillscope.attacks.builder import draw_distinct
from shillscope.attacks.factor_surrogate import FactorSurrogate
from shillscope.attacks.linear_surrogate import LinearSurrogate
from shillscope.attacks.surrogate import Goal, Surrogate, Verdict, candidates
from shillscope.core.arrays import Bools, Floats, Longs
from shillscope.core.errors import InputError
from shillscope.ratings.matrix import Profiles, Ratings
from shillscope.ratings.rows import Rows
from shillscope.ratings.scale import Scale

_POOL = 1.2
"""The search chooses this many times the budget. Each account draws from that, so they differ."""
_GROWTH_STEPS, _SWAP_STEPS = 4, 6


class OptimizedAttack(Attack):
    """Knows all the ratings, but not the audited model: it fits `mf` and `ease` in its place."""

    name = "optimized"

    surrogate: Literal["both", "mf", "ease"] = "both"

    def check(self, ratings: Ratings) -> None:
        super().check(ratings)
        if self.surrogate == "mf" and ratings.scale.is_clicks:
            raise InputError(f"{self.label} needs rating values, and this data has only clicks.")
        if self.surrogate == "ease" and self.goal == "nuke":
            raise InputError(f"{self.label} can only push: EASE does not see a low rating.")

    def profiles(
        self, ratings: Ratings, target: int, count: int, rng: np.random.Generator
    ) -> Profiles:
        self.check(ratings)
        items = candidates(ratings)
        free = items != target
        length = self.filler_count(ratings, int(free.sum()))
        goal = Goal(target, self.target_rating(ratings), count, _levels(ratings.scale))
        search = _Search(self._surrogates(ratings), goal, 1 if self.goal == "push" else -1, free)
        pool = search.run(min(round(_POOL * length), int(free.sum())))
        drawn = draw_distinct(
            np.arange(len(pool.places), dtype=np.int32), np.full(count, length), rng
        )
        accounts = np.arange(count)
        rows = Rows.from_entries(
            np.concatenate((accounts.repeat(length), accounts)),
            np.concatenate((items[pool.places][drawn], np.full(count, target))),
            np.concatenate((goal.levels[pool.levels][drawn], np.full(count, goal.rating))),
            (count, ratings.n_items),
        )
        return Profiles(rows)

    def _surrogates(self, ratings: Ratings) -> list[Surrogate]:
        chosen: list[Surrogate] = []
        if self.surrogate != "ease" and not ratings.scale.is_clicks:
            chosen.append(ratings.memo.get("mf surrogate", lambda: FactorSurrogate(ratings)))
        if self.surrogate != "mf" and self.goal == "push":
            chosen.append(ratings.memo.get("ease surrogate", lambda: LinearSurrogate(ratings)))
        return chosen


def _levels(scale: Scale) -> Floats:
    """The ratings worth giving: both ends of the scale, and the faintest like."""
    faintest = scale.midpoint + 0.501 * (scale.step or scale.span / 50)
    return np.unique(scale.snap(np.array([scale.low, faintest, scale.high])))


class _Filler(NamedTuple):
    """Places among the candidates, and for each the number of its level."""

    places: Longs
    levels: Longs


class _Search(NamedTuple):
    surrogates: list[Surrogate]
    goal: Goal
    sign: int
    free: Bools

    def run(self, size: int) -> _Filler:
        """From the best opening, swap the least useful ratings for the most promising ones."""
        openings = [self._open(surrogate, size) for surrogate in self.surrogates]
        judged = [(self._judge(filler), filler) for filler in openings]
        verdict, filler = max(judged, key=lambda pair: pair[0].value)
        swapped = size // 2
        for _ in range(_SWAP_STEPS):
            order = np.argsort(verdict.worth[filler.levels, filler.places], kind="stable")
            kept = order[max(swapped, 1) :]
            tried = self._fill(
                _Filler(filler.places[kept], filler.levels[kept]), verdict.worth, size
            )
            if (outcome := self._judge(tried)).value > verdict.value:
                verdict, filler = outcome, tried
            else:
                swapped //= 2
        return filler

    def _open(self, surrogate: Surrogate, size: int) -> _Filler:
        filler = _Filler(np.empty(0, np.int64), np.empty(0, np.int64))
        for step in range(1, _GROWTH_STEPS + 1):
            worth = surrogate.opening(self.goal, filler.places, self.goal.levels[filler.levels])
            filler = self._fill(filler, self.sign * worth, size * step // _GROWTH_STEPS)
        return filler

    def _fill(self, filler: _Filler, worth: Floats, size: int) -> _Filler:
        best = np.where(self.free, worth.max(axis=0), -np.inf)
        best[filler.places] = -np.inf
        added = np.argsort(-best, kind="stable")[: size - len(filler.places)]
        levels = worth[:, added].argmax(axis=0)
        return _Filler(np.append(filler.places, added), np.append(filler.levels, levels))

    def _judge(self, filler: _Filler) -> Verdict:
        value, worth = 0.0, np.zeros((len(self.goal.levels), len(self.free)))
        for surrogate in self.surrogates:
            verdict = surrogate.judge(self.goal, filler.places, self.goal.levels[filler.levels])
            value += self.sign * surrogate.weight * verdict.value
            worth += self.sign * surrogate.weight * verdict.worth
        return Verdict(value, worth)
