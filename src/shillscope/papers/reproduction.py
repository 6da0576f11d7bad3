"""What reproducing a paper gives: tables, the plans behind them, and a page."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from shillscope.auditing.plan import Plan
from shillscope.auditing.result import AuditResult
from shillscope.auditing.run import audit
from shillscope.core.errors import InputError
from shillscope.core.progress import Progress, silent
from shillscope.data.ratings import Ratings
from shillscope.io.folders import output_folder, write_run
from shillscope.io.tables import table_files, write_table

if TYPE_CHECKING:
    from shillscope.report.page import Page


@dataclass
class Study:
    """Runs a paper's plans on one data set, and keeps them for `run.json`."""

    ratings: Ratings
    seed: int = 0
    targets: int = 50
    progress: Progress = silent
    plans: list[dict[str, Any]] = field(default_factory=list)

    def audit(self, stage: str, **settings: Any) -> AuditResult:
        plan = Plan(
            targets=self.targets, users=50, top_n=0, reach=0, accuracy=False, seed=self.seed
        )
        result = audit(
            self.ratings,
            plan,
            progress=lambda _, done, total: self.progress(stage, done, total),
            **settings,
        )
        if len(result.failures):  # An average over the rest would not be the paper's.
            raise InputError(f"{stage}: some trials failed. {result.failures['note'][0]}")
        self.plans.append(result.plan.spec())
        return result


@dataclass(frozen=True, eq=False)
class Reproduction:
    paper: str
    study: Study
    tables: Mapping[str, pl.DataFrame]
    page: "Page"

    def save(self, folder: Path) -> None:
        with output_folder(folder, self.study.ratings.files) as staging:
            for name, table in self.tables.items():
                write_table(table, staging, name)
            self.page.write(staging)
            write_run(
                staging,
                "reproduce",
                paper=self.paper,
                seed=self.study.seed,
                input_sha256=self.study.ratings.input_hash,
                plans=self.study.plans,
            )


def file_names(tables: Iterable[str]) -> list[str]:
    """What `Reproduction.save` writes for these tables."""
    return [*table_files(*tables), "report.html", "run.json"]
