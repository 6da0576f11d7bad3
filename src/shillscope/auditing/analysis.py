"""What an audit found: its tables, its verdict and its gate."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import polars as pl

from shillscope.auditing import tables, verdict
from shillscope.auditing.advice import advice
from shillscope.auditing.cost import gate
from shillscope.auditing.cost.baseline import Baseline
from shillscope.auditing.cost.estimates import item_costs
from shillscope.auditing.cost.witnesses import witnesses
from shillscope.auditing.execution.runner import Measurements
from shillscope.auditing.experiment import Experiment
from shillscope.auditing.plan import Plan
from shillscope.core.errors import InputError
from shillscope.data.ratings import Ratings
from shillscope.privacy.mask import Mask


class Analysis:
    """Each table is made from the raw measurements when it is first asked for."""

    def __init__(
        self,
        ratings: Ratings,
        plan: Plan,
        notes: list[str],
        measured: Measurements,
        titles: Mapping[str, str],
        rerun: Callable[[Plan], "Analysis"],
        baseline: Baseline | None = None,
    ) -> None:
        self.ratings = ratings
        self.plan = plan
        self.notes = notes
        """What the plan chose or left out, and why."""
        order = ("mask", "recommender", "defence", "attack_number", "disguise", "attack_size")
        self.trials = tables.in_plan_order(measured.trials, *order, "audience").drop(
            "attack_number"
        )
        self._measured = measured
        self.titles = titles
        self._rerun, self._baseline = rerun, baseline

    @cached_property
    def summary(self) -> pl.DataFrame:
        """Means over targets, with 95% intervals."""
        return tables.summarise(self.trials)

    @cached_property
    def bands(self) -> pl.DataFrame:
        """The summary for each popularity band."""
        return tables.by_band(self.trials)

    @cached_property
    def strongest(self) -> pl.DataFrame:
        """The rows of `bands` with the most harmful attack at each size."""
        return tables.strongest(self.bands)

    @cached_property
    def targets(self) -> pl.DataFrame:
        """Each target's worst trial, most exposed first."""
        return tables.exposed_targets(self.trials, self.ratings, self.titles)

    def _costs(self, intent: str) -> pl.DataFrame:
        rows = self._measured.costs.filter(intent=intent).drop("witness")
        return tables.in_plan_order(rows, *tables.KEYS)

    @cached_property
    def costs(self) -> pl.DataFrame:
        """The cheapest push found on each target."""
        return self._costs("push")

    @cached_property
    def cost(self) -> pl.DataFrame:
        """Quartiles of `costs` for each popularity band. Null means none found."""
        return tables.cost_quartiles(self.costs)

    @cached_property
    def nuke_costs(self) -> pl.DataFrame:
        """The cheapest attack found that halves each target's reach."""
        return self._costs("nuke")

    @cached_property
    def nuke_cost(self) -> pl.DataFrame:
        return tables.cost_quartiles(self.nuke_costs)

    @cached_property
    def witnesses(self) -> pl.DataFrame:
        """The ratings that achieve each cost."""
        return witnesses(self._measured.costs, self.ratings)

    @cached_property
    def _estimates(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        measured = self._measured
        return item_costs(
            measured.standings, measured.costs, self.ratings, self.plan.reach, self.titles
        )

    @property
    def items(self) -> pl.DataFrame:
        """Every item's cost on each recommender: measured for targets, or else estimated."""
        return self._estimates[0]

    @property
    def estimate_checks(self) -> pl.DataFrame:
        """How well the estimates rank costs that were left out of their fit."""
        return self._estimates[1]

    @cached_property
    def changes(self) -> pl.DataFrame | None:
        """The costs beside the baseline's, if there is one."""
        return self._baseline and self._baseline.compared(self._measured.costs, self.plan)

    @cached_property
    def accuracy(self) -> pl.DataFrame:
        return tables.with_baseline(self._measured.accuracy)

    @cached_property
    def noise(self) -> pl.DataFrame:
        """The shift of items that nobody attacked."""
        checks = self._measured.diagnostics
        return checks.drop_nulls("attack_size").drop("approximation", "error", "note")

    @cached_property
    def approximations(self) -> pl.DataFrame:
        checks = self._measured.diagnostics.drop_nulls("error")
        return checks.select("recommender", "mask", "approximation", "error")

    @cached_property
    def failures(self) -> pl.DataFrame:
        return tables.failures(
            self.trials, self._measured.costs, self.accuracy, self._measured.diagnostics
        )

    @cached_property
    def verdict(self) -> list[str]:
        """A sentence for each recommender, on its cost or else on what the trials moved."""
        return verdict.on_costs(self.plan, self.cost, self.nuke_cost) or self.effects

    @cached_property
    def effects(self) -> list[str]:
        return verdict.on_trials(self.plan, self.strongest)

    @cached_property
    def advice(self) -> list[str]:
        return advice(self.plan, self.cost, self.accuracy, self.ratings.origin)

    @cached_property
    def gate(self) -> list[str]:
        """Why `min_cost` or the baseline is not met. Empty if they are, or if neither is set."""
        reasons, baseline = gate.objections(self.plan, self.cost), self._baseline
        if baseline and baseline.caveat:
            return reasons + [baseline.caveat] * (
                not baseline.is_unchanged(self.plan, self.ratings)
            )
        return reasons + ([] if self.changes is None else gate.falls(self.plan, self.changes))

    def cheaper_than(self, accounts: int) -> pl.DataFrame:
        """The rows of `cost` whose lower quartile is below `accounts`, after any defence.

        An empty answer is a pass, so the search goes on if it has not tried that many accounts,
        and `InputError` says so if nothing could be measured.
        """
        rows = gate.guarded(self.plan, self.cost).filter(pl.col("q1") < accounts)
        if len(rows) or accounts <= 1:
            return rows
        if accounts != self.plan.min_cost:
            plan = self.plan.replace(min_cost=accounts, accuracy=False)
            return self._rerun(plan).cheaper_than(accounts)
        if objections := gate.objections(self.plan, self.cost):
            raise InputError(" ".join(objections))
        return rows

    def reported(self, mask: Mask | str) -> Ratings:
        """The votes that the server held under one of the plan's masks."""
        experiment, label = Experiment(self.ratings, self.plan), Mask.parse(mask).label
        for number, setup in enumerate(experiment.setups):
            if setup.masking.label == label:
                return experiment.scenario(number).view.held
        raise InputError(f"The plan has no mask {label}.")

    def to_dict(self) -> dict[str, Any]:
        """The summary as plain values, as `audit --json` prints it."""
        names = ("cost", "nuke_cost", "accuracy", "summary", "approximations", "failures")
        text = {"verdict": self.verdict, "advice": self.advice, "notes": self.notes}
        text["gate"] = self.gate
        return text | {name: getattr(self, name).to_dicts() for name in names}
