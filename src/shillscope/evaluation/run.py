"""`evaluate`: score detectors over data sets, attacks and seeds."""

import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from shillscope.auditing.guard import attempt
from shillscope.core.errors import InputError
from shillscope.core.logs import stage
from shillscope.core.progress import Progress, silent
from shillscope.detectors.base import Detector
from shillscope.evaluation.cases import Case, Cases
from shillscope.evaluation.datasets import Dataset, read_datasets
from shillscope.evaluation.result import Evaluation
from shillscope.evaluation.scoring import judge, quality
from shillscope.evaluation.settings import EvaluationPlan
from shillscope.evaluation.summary import KEYS, SCORES
from shillscope.plugins.catalog import DETECTORS

_FOR_ATTACKS = (
    *("attacks", "intents", "attack_sizes", "filler_sizes"),
    *("mask", "disguise", "recommender"),
)


def evaluate(
    data: Any = None,
    plan: EvaluationPlan | str | Path | None = None,
    *,
    progress: Progress = silent,
    **settings: Any,
) -> Evaluation:
    """Score each detector on each data set, attack and seed. One that fails stops no other.

    Args:
        data: A path, a frame or `Ratings`; a list of them; or a mapping from their names.
        plan: An `EvaluationPlan` or a TOML file. `settings` are the plan's, and override it.
        progress: Called with a stage's name, the runs done in it, and its total.
    """
    if not isinstance(plan, EvaluationPlan):
        plan = EvaluationPlan() if plan is None else EvaluationPlan.load(plan)
    plan = plan.replace(**settings, **{} if data is None else {"data": data})
    return run_plan(read_datasets(plan.data, plan.labels, {}), plan, progress)


def run_plan(datasets: list[Dataset], plan: EvaluationPlan, progress: Progress) -> Evaluation:
    unused = [key for key in _FOR_ATTACKS if getattr(plan, key)]
    unused += ["timing"] * (plan.timing == "burst")
    if unused and all(dataset.labels is not None for dataset in datasets):
        raise InputError(
            f"With labels for all the data no attack is planted, so {unused[0]} would have no "
            "effect. Leave out one or the other."
        )
    every = [Cases(dataset, plan) for dataset in datasets]
    chosen = [plan.detectors or _suitable(cases) for cases in every]
    total = sum(len(cases) * len(detectors) for cases, detectors in zip(every, chosen, strict=True))
    rows: list[dict[str, Any]] = []
    for cases, detectors in zip(every, chosen, strict=True):
        for attack, seed, build in cases:
            case = attempt(build)
            for detector in detectors:
                progress("Scoring detectors", len(rows), total)
                keys = cases.dataset.name, attack, seed, detector.label
                with stage(", ".join(map(str, keys))):
                    row = _run(detector, case, plan.train_share, seed)
                rows.append(dict(zip(KEYS, keys, strict=True), **row))
    progress("Scoring detectors", total, total)
    runs = pl.DataFrame(rows, SCORES | {"note": pl.String()})
    notes = [f"{cases.dataset.name}: {note}" for cases in every for note in cases.notes]
    return Evaluation(
        runs.drop("note"), runs.select(*KEYS, "note").drop_nulls(), tuple(notes), plan, datasets
    )


def _suitable(cases: Cases) -> list[Detector]:
    """The built-in detectors that take this data. The others leave a note."""
    detectors = []
    for detector in map(DETECTORS.resolve, DETECTORS.entries):
        if refusal := attempt(partial(detector.check, cases.ratings)):
            cases.notes.append(f"Left out: {refusal}")
        else:
            detectors.append(detector)
    return detectors


def _run(
    detector: Detector, case: Case | Exception, train_share: float, seed: int
) -> Mapping[str, Any]:
    """As much of one row as could be measured, with a `note` on what could not."""
    if isinstance(case, Exception):
        return {"note": f"The attack failed: {case}"}
    row: dict[str, Any] = {}

    def measure() -> None:
        start = time.perf_counter()
        verdicts = judge(detector, case, train_share, seed)
        seconds = time.perf_counter() - start
        row.update(quality(verdicts, case.truth), seconds=seconds)
        if case.harm:
            row["harm_left"] = case.harm.left(verdicts.flagged, verdicts.set_aside)

    if error := attempt(measure):
        row["note"] = f"The harm left is unknown: {error}" if row else str(error)
    return row
