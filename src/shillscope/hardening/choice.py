"""Which option to recommend: single changes first, then combinations, then the confirmation."""

from bisect import bisect_left

import numpy as np
import polars as pl

from shillscope.auditing.cost.estimates import BEYOND_LIMIT
from shillscope.core.arrays import Floats
from shillscope.core.errors import InputError
from shillscope.hardening.bench import CHOOSING, CONFIRMING, Bench
from shillscope.hardening.changes import Change, Ladder, Option, ladders
from shillscope.hardening.steps import Screen, WeighByScore

NONE: Option = ()
WORTHWHILE = 1.15
"""A change must multiply the cost by this much to earn its place. Less may be noise."""
_MOST_ADDITIONS, _MOST_FINALISTS = 2, 3


class Choice:
    def __init__(self, bench: Bench, max_loss: float) -> None:
        self._bench, self._max_loss = bench, max_loss
        found = ladders(bench.plan.recommenders[0], bench.scenario.ratings, bench.plan.top_n)
        self._ladders = {ladder[0].kind: ladder for ladder in found}

    def make(self) -> Option:
        bench = self._bench
        self._start()
        if not bench.costs[NONE, CHOOSING]["accounts"].count():
            return NONE  # With no attack to make dearer, no change can show a gain.
        singles = [self._fitted(NONE, rungs) or (rungs[0],) for rungs in self._ladders.values()]
        singles = [option for option in singles if bench.price(option)["ndcg"] is not None]
        thinned = [option for option in singles if option[0].kind == WeighByScore.name]
        bench.attack([o for o in singles if o not in thinned], CHOOSING, "Attacking each change")
        helpful = [o for o in singles if o not in thinned and self._gain(o) >= WORTHWHILE]
        helpful.sort(key=lambda o: (not self._is_affordable(o), -self._merit(o)))
        # Scans are slow to attack, so weigh-by-score is tried only if `scan` is the best so far.
        if helpful and _scans(helpful[0]):
            bench.attack(filter(self._is_affordable, thinned), CHOOSING, "Attacking each change")
        if helpful and self._is_affordable(helpful[0]):
            self._combine(helpful[0], [o[0] for o in helpful[1:] if not _scans(o)])
        return self._confirmed()

    def _start(self) -> None:
        bench = self._bench
        price = bench.price(NONE)
        if price["note"]:
            raise InputError(f"{bench.plan.recommenders[0].label} failed: {price['note']}")
        if not (price["ndcg"] and price["confirmed_ndcg"]):
            raise InputError(
                "The model's lists hold too few held-out likes to weigh accuracy against cost. "
                "Use more data, or a recommender that ranks better."
            )
        for half in (CHOOSING, CONFIRMING):
            bench.attack([NONE], half, "Attacking the model as it is")
            costs = bench.costs[NONE, half]
            if notes := costs.filter(outcome="failed")["note"].to_list():
                raise InputError(f"The attack failed: {notes[0]}")
            is_open = costs["outcome"] != "already"
            bench.targets[half] = np.compress(is_open.to_numpy(), bench.targets[half]).tolist()
            bench.costs[NONE, half] = costs.filter(is_open)

    def _combine(self, best: Option, helpful: list[Change]) -> None:
        """Adds to the best so far, and keeps each addition that pays."""
        for change in helpful[:_MOST_ADDITIONS]:
            if not self._bench.costs[best, CHOOSING]["accounts"].count():
                return
            if option := self._joined(best, change):
                self._bench.attack([option], CHOOSING, "Attacking combinations")
                best = option if self._merit(option) > self._merit(best) else best

    def _joined(self, option: Option, change: Change) -> Option | None:
        """Both, with one of them made as strong as the accuracy then allows."""
        *others, last = sorted((*option, change), key=lambda part: len(self._ladders[part.kind]))
        return self._fitted(tuple(others), self._ladders[last.kind])

    def _fitted(self, option: Option, ladder: Ladder) -> Option | None:
        """With the strongest rung that is affordable, by bisection."""
        rungs = bisect_left(ladder, True, key=lambda rung: not self._is_affordable((*option, rung)))
        return (*option, ladder[rungs - 1]) if rungs else None

    def _confirmed(self) -> Option:
        """The best option that also holds on the other half. One too dear there is made milder."""
        bench, refused = self._bench, set[Option]()
        for _ in range(_MOST_FINALISTS):
            attacked = [o for o, half in bench.costs if half == CHOOSING and o not in refused]
            best = max(filter(self._is_affordable, attacked), key=self._merit)
            if best == NONE:
                break
            refused.add(best)
            if self._is_affordable(best, "confirmed_ndcg"):
                bench.attack([best], CONFIRMING, "Confirming")
                if self._gain(best, CONFIRMING) >= WORTHWHILE:
                    return best
            elif milder := self._milder(best):
                bench.attack([milder], CHOOSING, "Attacking combinations")
        return NONE

    def _milder(self, option: Option) -> Option | None:
        for place in reversed(range(len(option))):
            ladder = self._ladders[option[place].kind]
            for change in reversed(ladder[: ladder.index(option[place])]):
                milder = (*option[:place], change, *option[place + 1 :])
                if self._is_affordable(milder) and self._is_affordable(milder, "confirmed_ndcg"):
                    return milder
        return None

    def _is_affordable(self, option: Option, measure: str = "ndcg") -> bool:
        now, then = (self._bench.price(o)[measure] for o in (NONE, option))
        return then is not None and then >= now * (1 - self._max_loss)

    def _gain(self, option: Option, half: int = CHOOSING) -> float:
        """The geometric mean of the targets' gains, which is steadier than a median of so few."""
        now, then = (self._bench.costs[o, half] for o in (NONE, option))
        if then.is_empty() or (then["outcome"] == "failed").any():
            return 0  # A failed search proves nothing.
        gains = np.sort(_log_costs(then) - _log_costs(now))
        # The largest gain is winsorized, so that one unlucky search cannot decide.
        return float(np.exp(np.minimum(gains, gains[-2:][0]).mean()))

    def _merit(self, option: Option) -> float:
        return self._gain(option) / WORTHWHILE ** len(option)


def _scans(option: Option) -> bool:
    return any(isinstance(change.step, Screen) for change in option)


def _log_costs(costs: pl.DataFrame) -> Floats:
    unfound = pl.when(outcome="already").then(1).otherwise(pl.col("limit") * BEYOND_LIMIT)
    return costs.select(pl.col("accounts").fill_null(unfound).log()).to_series().to_numpy()
