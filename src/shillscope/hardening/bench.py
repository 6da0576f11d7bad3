"""Measures options with an audit's own jobs, so that they resume and run on Dask as those do."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from shillscope.auditing import sampling, tables
from shillscope.auditing.cost.search import run_cost
from shillscope.auditing.execution.engines import engine_for
from shillscope.auditing.execution.journal import Journal
from shillscope.auditing.execution.runner import Stages
from shillscope.auditing.experiment import Experiment, Job
from shillscope.auditing.plan import Plan
from shillscope.auditing.sample import LARGE
from shillscope.auditing.scenario import Scenario
from shillscope.auditing.trials import Row
from shillscope.core.progress import Progress
from shillscope.data.ratings import Ratings
from shillscope.hardening.changes import Option, changed
from shillscope.hardening.price import PRICES, run_price

CHOOSING, CONFIRMING = 0, 1


@dataclass
class Bench:
    """Each option is measured once. One half of the users and targets chooses, and one confirms."""

    ratings: Ratings
    plan: Plan
    """Resolved, with the model as it is."""
    threads: int
    client: Any
    resume: str | Path | None
    progress: Progress
    prices: dict[Option, Row] = field(default_factory=dict)
    costs: dict[tuple[Option, int], pl.DataFrame] = field(default_factory=dict)

    @cached_property
    def _shared(self) -> Ratings:
        """One object for every experiment, so that they share its caches."""
        return replace(self.ratings, origin=None)

    @cached_property
    def scenario(self) -> Scenario:
        return Experiment(self._shared, self.plan).scenario(0)

    @cached_property
    def targets(self) -> list[list[int]]:
        """For each half. Both span the range of popularity."""
        drawn = self.scenario.sample.targets("push")
        ranked = drawn[np.argsort(self.scenario.ratings.item_counts[drawn], kind="stable")]
        return [ranked[half::2].tolist() for half in (CHOOSING, CONFIRMING)]

    def price(self, option: Option) -> Row:
        if option not in self.prices:
            rows = self._run(
                [option], None, "Measuring accuracy", lambda n: [Job(run_price, 0, (n,))], PRICES
            )
            self.prices[option] = rows.row(0, named=True)
        return self.prices[option]

    def attack(self, options: Iterable[Option], half: int, stage: str) -> None:
        wanted = [option for option in dict.fromkeys(options) if (option, half) not in self.costs]
        fixed = tuple(
            (n, None) for n, attack in enumerate(self.plan.attacks) if not attack.searches
        )
        targets = self.targets[half]

        def jobs(number: int) -> list[Job]:
            return [Job(run_cost, 0, (number, "push", target, fixed)) for target in targets]

        for batch in self._batches(wanted):
            rows = self._run(batch, half, stage, jobs, tables.COSTS)
            for number, option in enumerate(batch):
                self.costs[option, half] = rows.slice(number * len(targets), len(targets))

    def _batches(self, options: list[Option]) -> Iterator[list[Option]]:
        """The models of a batch are all in memory at once."""
        is_small = len(self.ratings) <= LARGE and self.ratings.n_items <= sampling.MOST_RIVALS
        size = 8 if is_small else 1
        return (options[start : start + size] for start in range(0, len(options), size))

    def _run(
        self,
        options: Sequence[Option],
        half: int | None,
        stage: str,
        jobs: Callable[[int], list[Job]],
        schema: dict[str, Any],
    ) -> pl.DataFrame:
        plan = self.plan.replace(
            recommenders=[changed(self.plan.recommenders[0], o) for o in options]
        )
        journal = Journal.open(self.resume, self.ratings, plan)
        with engine_for(Experiment(self._shared, plan, half), self.threads, self.client) as engine:
            every = [job for number in range(len(options)) for job in jobs(number)]
            return Stages(engine, journal, self.progress).run(stage, every, schema)
