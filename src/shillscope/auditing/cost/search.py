"""The cheapest attack found that puts a target into enough lists, or halves its reach.

It is an upper bound on the true cost: a cleverer attack may need fewer accounts.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import polars as pl

from shillscope.attacks.base import Intent, Timing
from shillscope.attacks.optimized.ensemble import is_down_to_luck
from shillscope.attacks.optimized.search import PRECISION, fewest
from shillscope.auditing.cost.evasion import evasive_attacks
from shillscope.auditing.cost.judge import Judge, Reach
from shillscope.auditing.cost.witnesses import packed
from shillscope.auditing.defence import Screening
from shillscope.auditing.guard import attempt, exclusive
from shillscope.auditing.scenario import Order, Scenario
from shillscope.auditing.trials import Row, describe_target, failure
from shillscope.data.events import Profiles
from shillscope.privacy.mask import Disguise
from shillscope.recommenders.base import Recommender

_FEWEST_LISTS = 5
"""An item in fewer of the judges' lists has no reach to halve."""
_FROM_TRIALS = 2
_LUCKY_COUNTS = 12
"""Where luck decides, an attack that comes halfway is tried at so many counts. Each is a draw."""
_UNDER_FLOOR = 0.7
_MULTIPLES = (1, 1.2, 1.5, 2, 3, 5)
"""Of an attack's undefended cost: the counts at which it is tried against the defence."""
_PREFIXES = (0.8, 0.92)
"""The shares of the cheapest attack's accounts that are tried alone."""
_COARSE = 0.15
"""The precision of a count, on large data, where each ruling is slow."""
_HOPELESS = 0.9
"""An attack that loses this share of its target ratings at two sizes is tried no larger."""

Candidate = tuple[int, Disguise | None]
"""An attack's place in the plan, and its disguise."""


class Found(NamedTuple):
    order: Order
    reach: Reach
    profiles: Profiles


def best_in_trials(trials: pl.DataFrame) -> tuple[Candidate, ...]:
    """The attacks that did most harm in some trials of one intent."""
    sign = 1 if trials["intent"][0] == "nuke" else -1
    ranked = trials.group_by("attack_number", "disguise", maintain_order=True).agg(
        pl.col("hit_ratio_after").sum().round(9) * sign,
        pl.col("rank_after").log().mean().round(9) * -sign,
    )
    ranked = ranked.sort("hit_ratio_after", "rank_after", nulls_last=True, maintain_order=True)
    return tuple((number, how) for number, how, *_ in ranked.head(_FROM_TRIALS).rows())


def run_cost(
    scenario: Scenario, number: int, intent: Intent, target: int, leading: tuple[Candidate, ...]
) -> list[Row]:
    """A row without the defence, then one with it. Target −n is the model's nth item to nuke."""
    recommender, plan = scenario.recommenders[number], scenario.plan
    shared: Row = {"recommender": recommender.label, "mask": scenario.view.masking.label}
    shared |= {"intent": intent, "limit": plan.account_limit(scenario.ratings)}
    with exclusive(recommender):
        if target < 0:
            recommended = attempt(lambda: _recommended(scenario, recommender))
            if isinstance(recommended, Exception) or -target > len(recommended):
                return []  # The model's failure shows in its trials.
            target = recommended[-target - 1]
        rows = []
        for defence in (None, plan.defence.label) if plan.defence else (None,):
            aim = scenario, recommender, target, intent, bool(defence)
            outcome = attempt(partial(_outcome, *aim, leading))
            if isinstance(outcome, Exception):
                outcome = failure(outcome) | {"outcome": "failed"}
            rows.append(shared | describe_target(scenario, target) | {"defence": defence} | outcome)
    return rows


def nuked_count(scenario: Scenario) -> int:
    """How many of each model's recommended items get a cost of nuking, unless targets are named."""
    return 2 if scenario.sample.is_large else 4


def _recommended(scenario: Scenario, recommender: Recommender) -> list[int]:
    """Items spread evenly over those that reach enough users, or else the most recommended."""
    shares, count = scenario.models.victims(recommender)[0].shares(), nuked_count(scenario)
    ranked = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    ranked = ranked[: max(count, int((shares >= scenario.plan.reach).sum()))]
    places = np.unique(((np.arange(count) + 0.5) * len(ranked) / count).astype(int))
    return ranked[places].tolist() if len(ranked) else []


def _outcome(
    scenario: Scenario,
    recommender: Recommender,
    target: int,
    intent: Intent,
    defended: bool,
    leading: tuple[Candidate, ...],
) -> Row:
    judge = Judge(scenario, recommender, target, intent, defended)
    row: Row = {"hit_ratio_before": judge.before.share}
    lists = judge.before.share * len(judge.users)
    if judge.succeeds(judge.before) or (intent == "nuke" and lists < _FEWEST_LISTS):
        return row | {"outcome": "already"}
    found = _Hunt(judge).run(leading)
    if found is None:
        return row | {"outcome": "none"}
    order, reach, profiles = found
    row |= {"outcome": "found", "attack": order.attack.label, "accounts": len(profiles)}
    row |= {"hit_ratio": reach.share, "error": reach.error}
    return row | {"witness": packed(scenario, scenario.models.delivered(recommender, profiles))}


class _Hunt:
    """Tries attack after attack, each only at counts that would beat the best so far."""

    def __init__(self, judge: Judge) -> None:
        self._judge, self._scenario, self._plan = judge, judge.scenario, judge.scenario.plan
        self._best: Found | None = None
        ratings, plan = judge.scenario.ratings, judge.scenario.plan
        floor = judge.recommender.fewest_raters(ratings, plan.top_n, plan.reach)
        floor -= int(ratings.item_counts[judge.target])
        self._floor = max(1, floor if judge.intent == "push" else 0)
        self._is_dear = judge.scenario.sample.is_large and not judge.recommender.is_chart

    @property
    def _most(self) -> int:
        if self._best is None:
            return self._plan.account_limit(self._scenario.ratings)
        return self._best.order.accounts - 1

    def run(self, leading: tuple[Candidate, ...]) -> Found | None:
        judge, plan = self._judge, self._plan
        own = [attack for attack in plan.attacks if attack.goal == judge.intent]
        searching = [a.replace(intent=judge.intent) for a in plan.attacks if a.searches]
        tried = [(attack, how) for attack in searching for how in plan.tried_disguises]
        tried += [(plan.attacks[number], how) for number, how in leading]
        if judge.defended:
            tried += [(attack, how) for attack in own for how in plan.tried_disguises]
        if searching and (judge.defended or judge.recommender.limits_accounts):
            evasive = evasive_attacks(searching[0], self._scenario.view.exposed)
            tried += [(attack, plan.tried_disguises[-1]) for attack in evasive]
        orders = [Order(attack, how, judge.target, 0) for attack, how in dict.fromkeys(tried)]
        if self._floor > 1 and orders:
            self._test_floor(orders[0])
        if judge.defended or judge.recommender.screens_accounts:
            self._past_defence(orders)
        else:
            for order in orders:
                if count := self._undefended_count(order):
                    self._settle(order, count)
        gate = (plan.min_cost or 0) - 1
        if self._best and 0 < gate <= self._most < 1.2 * gate:  # Too close to leave to a step.
            self._rule(self._best.order._replace(accounts=gate))
        self._trim()
        return self._best

    def _test_floor(self, order: Order) -> None:
        """A model's rules are not taken on trust: an attack under their floor must fail."""
        count = min(self._most, int(_UNDER_FLOOR * self._floor))
        if count and self._rule(order._replace(accounts=count)):
            self._floor = 1

    def _trim(self) -> None:
        """The first accounts of the witness may be enough. Fewer can work where more did not."""
        if self._best is None or self._is_dear:
            return
        (order, _, witness), judge, defence = self._best, self._judge, self._scenario.defence

        @cache
        def works(count: int) -> bool:
            first = witness.of_users(np.arange(count))
            fakes = defence.screen(first) if defence and judge.defended else first
            return self._rule(order._replace(accounts=count), fakes) is not None

        for share in _PREFIXES:
            if (count := int(share * len(witness))) >= self._floor and works(count):
                least(works, count, self._floor - 1, count, PRECISION)
                return

    def _fakes(self, order: Order, defended: bool) -> Profiles | Screening:
        scenario = self._scenario
        return scenario.fakes(order, self._judge.recommender, defended, scenario.probes)

    def _undefended_count(self, order: Order) -> int | None:
        """By the quick opinion. A defence is taken never to lower it."""
        judge, most = self._judge, self._most
        if most < (floor := self._floor):
            return None

        @cache
        def lead(count: int) -> float:
            return judge.lead(self._fakes(order._replace(accounts=count), False), screened=False)

        known = self._scenario.known_cost(order, judge.recommender)
        if known and order.disguise in (None, "plain"):
            return min(max(known, floor), most)
        start = known or (most if self._best else max(1, most // 8))
        is_lucky = self._best and not known and is_down_to_luck(judge.victim, judge.intent)
        if is_lucky and lead(most) > judge.at_zero / 2:
            counts = np.unique(np.linspace(1, most, _LUCKY_COUNTS).astype(int)).tolist()
            start = next((count for count in counts if lead(count) > 0), start)
        count = fewest(lead, start, most, judge.at_zero)
        return count and max(count, floor)

    def _past_defence(self, orders: list[Order]) -> None:
        """More accounts are easier to catch, so each attack starts from its undefended cost."""
        judge, timings = self._judge, self._timings()
        for order in orders:
            if not (floor := self._undefended_count(order)):
                continue
            failed, routs = floor - 1, 0
            for count in dict.fromkeys(min(round(floor * m), self._most) for m in _MULTIPLES):
                if count <= failed or routs == 2:
                    break
                sized = [order._replace(accounts=count, timing=timing) for timing in timings]
                sized = sized[: None if failed < floor else 1]
                if winner := next(
                    (o for o in sized if judge.lead(self._fakes(o, judge.defended)) > 0), None
                ):
                    self._settle(winner, count, failed)
                    break
                failed, routs = count, routs + self._is_routed(sized[0])

    def _is_routed(self, order: Order) -> bool:
        judge = self._judge
        fakes = self._fakes(order, judge.defended)
        if isinstance(fakes, Screening):
            return fakes.lost(judge.target) >= _HOPELESS
        return judge.lead(fakes) < judge.at_zero * _HOPELESS

    def _timings(self) -> list[Timing | None]:
        """The plan's, then the other one if the attacker searches."""
        other: Timing = "burst" if self._plan.timing == "spread" else "spread"
        adapts = any(attack.searches for attack in self._plan.attacks)
        return [None, other] if adapts and self._scenario.view.held.times is not None else [None]

    def _rule(self, order: Order, fakes: Profiles | Screening | None = None) -> Reach | None:
        """The reach, if the attack succeeds. It is then the best, if it is the cheapest."""
        judge = self._judge
        fakes = self._fakes(order, judge.defended) if fakes is None else fakes
        if not judge.succeeds(reach := judge.reach(fakes)):
            return None
        if order.accounts <= self._most:
            self._best = Found(order, reach, fakes.sent if isinstance(fakes, Screening) else fakes)
        return reach

    def _settle(self, order: Order, count: int, failed: int | None = None) -> None:
        """From a likely count to the least that the ruling confirms."""
        judge, most = self._judge, self._most
        rule = cache(lambda accounts: self._rule(order._replace(accounts=accounts)))
        is_exact = judge.recommender.is_chart
        reach = rule(count)
        if reach and (count == self._floor or self._is_dear):
            return
        is_tight = reach and abs(reach.share - judge.wanted) < 0.2 * judge.wanted
        if failed is None and is_tight and not is_exact:
            return  # What little is left to gain, `_trim` finds.
        precision = 0 if is_exact else _COARSE if self._is_dear else PRECISION
        least(lambda n: rule(n) is not None, count, failed or 0, most, precision)


def least(
    works: Callable[[int], bool], start: int, failed: int, most: int, precision: float
) -> int | None:
    """Gallop from `start` until one count works and a lower one does not, then bisect."""
    step = max(1, round(precision * start))
    low, high = failed, start
    while not works(high):
        if high >= most:
            return None
        low, high, step = high, min(most, high + step), 3 * step
    while low == failed and high - step > low:
        low, high = (low, high - step) if works(high - step) else (high - step, high)
        step *= 3
    while high - low > max(1, 2 * precision * high):
        middle = (low + high) // 2
        low, high = (low, middle) if works(middle) else (middle, high)
    return high
