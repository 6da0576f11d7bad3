"""`audit`: how easily can fake profiles bend these recommenders?"""

import gc
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from shillscope.auditing.cost.baseline import Baseline
from shillscope.auditing.defaults import resolve
from shillscope.auditing.execution.journal import Journal
from shillscope.auditing.execution.runner import run_plan
from shillscope.auditing.experiment import Experiment
from shillscope.auditing.plan import Plan
from shillscope.auditing.result import AuditResult
from shillscope.auditing.sample import LARGE
from shillscope.core.options import TITLES, Option
from shillscope.core.progress import Progress, silent
from shillscope.data.ratings import Ratings
from shillscope.io.read import read_titles

JOBS = Option("Threads. Default: 0, one for each core.", "N", kind=int)
CLIENT = Option("Run on this Dask scheduler. In Python, also a client.", "ADDRESS", "--scheduler")


def audit(
    ratings: Ratings,
    plan: Plan | str | Path | None = None,
    *,
    titles: Annotated[Mapping[str, str] | str | Path | None, TITLES] = None,
    jobs: Annotated[int, JOBS] = 0,
    client: Annotated[Any, CLIENT] = None,
    baseline: Annotated[
        str | Path | None,
        Option(
            "An earlier audit. The gate fails if a cost has clearly fallen.", "FOLDER", kind=Path
        ),
    ] = None,
    resume: str | Path | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> AuditResult:
    """Attack each recommender with fake profiles, and measure what moves.

    Args:
        ratings: The data. A pandas or Polars frame is read with no options.
        plan: A `Plan` or a TOML file. `settings` are `Plan`'s, and override it.
        resume: A folder that keeps finished trials, for the same call to pick up after a kill.
        progress: Called with a stage's name, the jobs done in it, and its total.
    """
    if not isinstance(ratings, Ratings):
        ratings = Ratings.from_frame(ratings)
    if not isinstance(plan, Plan):
        plan = Plan() if plan is None else Plan.load(plan)
    if isinstance(titles, str | Path):
        titles = read_titles(titles)
    plan = plan.replace(**settings)
    earlier = None if baseline is None else Baseline.read(baseline)
    nuked = earlier.nuked(plan, ratings) if earlier else None
    plan, notes = resolve(earlier.aligned(plan, ratings) if earlier else plan, ratings)
    if earlier:
        earlier.check(plan)
        notes += filter(None, [earlier.caveat])
    journal = Journal.open(resume, ratings, plan)
    measured = run_plan(Experiment(ratings, plan), journal, jobs, client, progress, nuked)
    if len(ratings) > LARGE:
        gc.collect()  # Searches and their models refer to each other, and hold gigabytes.
    return AuditResult(
        ratings, plan, notes, measured, titles or {}, partial(audit, ratings, jobs=jobs), earlier
    )
