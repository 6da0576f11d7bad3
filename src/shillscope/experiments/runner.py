"""Turn a resolved plan into jobs, run them stage by stage, and collect their rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from shillscope.core.progress import Progress
from shillscope.experiments import tables
from shillscope.experiments.accuracy import run_accuracy
from shillscope.experiments.arena import Arena, attempt, exclusive
from shillscope.experiments.cost import leads_for, run_cost
from shillscope.experiments.diagnostics import run_diagnostics
from shillscope.experiments.engines import Engine, engine_for
from shillscope.experiments.journal import Journal
from shillscope.experiments.lab import Job, Lab
from shillscope.experiments.trials import Row, run_trials

_COSTED_IN_BAND = 10
"""The search for the cheapest attack takes at most this many sampled targets from each band."""


class Measurements(NamedTuple):
    trials: pl.DataFrame
    costs: pl.DataFrame
    accuracy: pl.DataFrame
    diagnostics: pl.DataFrame


@dataclass
class _Stages:
    engine: Engine
    journal: Journal
    progress: Progress

    def run(self, stage: str, jobs: list[Job], schema: dict[str, Any]) -> pl.DataFrame:
        """The jobs' rows in the jobs' order, whatever order they finish in."""
        saved = self.journal.saved
        done = {job.key: saved[job.key] for job in jobs if job.key in saved}
        if jobs:
            self.progress(stage, len(done), len(jobs))
        for job, rows in self.engine([job for job in jobs if job.key not in done]):
            done[job.key] = rows
            self.journal.add(job.key, rows)
            self.progress(stage, len(done), len(jobs))
        return pl.from_dicts([row for job in jobs for row in done[job.key]], schema)


def run_plan(
    lab: Lab, journal: Journal, threads: int, client: Any, progress: Progress
) -> Measurements:
    plan = lab.plan
    models = [(a, r) for a, setup in enumerate(lab.setups) for r in range(len(setup.recommenders))]
    checked = models if plan.accuracy else []
    defences = (False, True) if plan.defence else (False,)
    with engine_for(lab, threads, client) as engine:
        stages = _Stages(engine, journal, progress)
        jobs = [Job(run_accuracy, a, (r, defended)) for a, r in checked for defended in defences]
        accuracy = stages.run("Measuring accuracy", jobs, tables.ACCURACY)
        if client is None:
            stages.run("Fitting", [Job(_fit, a, (r,)) for a, r in models if a == 0], tables.COSTS)
        trials = stages.run("Running trials", list(_trial_jobs(lab)), tables.TRIALS)
        jobs = list(_cost_jobs(lab, trials)) if plan.seeks_cost else []
        costs = stages.run("Seeking the cheapest attacks", jobs, tables.COSTS)
        jobs = [Job(run_diagnostics, a, (r,)) for a, r in checked]
        diagnostics = stages.run("Measuring noise", jobs, tables.DIAGNOSTICS)
    return Measurements(trials, costs, accuracy, diagnostics)


def _fit(arena: Arena, number: int) -> list[Row]:
    """Trials fit on demand, but then every thread would wait for the same model."""
    arena.scratch.clear()
    with exclusive(arena.recommenders[number]):
        attempt(lambda: arena.model(arena.recommenders[number]))
    return []


def _trial_jobs(lab: Lab) -> Iterator[Job]:
    """Target by target, so that what models cache about one is used before it is dropped."""
    attacks = lab.plan.attacks
    for number in range(len(lab.setups)):
        for intent in dict.fromkeys(attack.goal for attack in attacks):
            for target in lab.arena(number).targets(intent).tolist():
                for place, attack in enumerate(attacks):
                    if attack.goal == intent:
                        for disguise in lab.plan.tried_disguises:
                            yield Job(run_trials, number, (place, disguise, target))


def _cost_jobs(lab: Lab, trials: pl.DataFrame) -> Iterator[Job]:
    pushes = trials.filter(pl.col("status") != "skipped", intent="push", audience="all")
    groups = pushes.partition_by("mask", "recommender", "target", as_dict=True)
    for number, setup in enumerate(lab.setups):
        arena = lab.arena(number)
        for target in _costed_targets(arena):
            for place, recommender in enumerate(setup.recommenders):
                key = (arena.mask_label, recommender.label, arena.ratings.items[target])
                if key in groups:
                    parts = groups[key].sort("defence", maintain_order=True).partition_by("defence")
                    leads = {part["defence"][0]: leads_for(part, lab.plan.reach) for part in parts}
                    yield Job(run_cost, number, (place, target, leads))


def _costed_targets(arena: Arena) -> list[int]:
    targets = arena.targets("push")
    if isinstance(arena.plan.targets, tuple):
        return targets.tolist()
    shuffled = arena.rng("costed").permutation(targets)
    bands = arena.bands[shuffled]
    kept = [shuffled[bands == band][:_COSTED_IN_BAND] for band in np.unique(bands)]
    return targets[np.isin(targets, np.concatenate(kept))].tolist()
