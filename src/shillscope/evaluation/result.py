"""An evaluation's result, which saves and shows itself."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from shillscope.evaluation.datasets import Dataset
from shillscope.evaluation.latex import latex_tables
from shillscope.evaluation.settings import FOLDS, EvaluationPlan
from shillscope.evaluation.summary import CASE, HEADLINE, TIE, TITLES, rank, summarise
from shillscope.io.folders import output_folder, write_run
from shillscope.io.tables import table_files, write_table
from shillscope.report.words import count, listing, shorten

if TYPE_CHECKING:
    from shillscope.report.page import Page

_SAVED = ("scores", "summary", "failures")
FILES = (
    *("report.html", "table.tex", "run.json"),
    *table_files(*_SAVED),
)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Tables are Polars frames, where a figure that could not be measured is null."""

    scores: pl.DataFrame
    """One row for each data set, attack, seed and detector."""
    failures: pl.DataFrame
    """The runs that failed, each with a `note`."""
    notes: Sequence[str]
    plan: EvaluationPlan
    datasets: Sequence[Dataset]

    @cached_property
    def summary(self) -> pl.DataFrame:
        """Means over seeds, each with a 95% interval such as `auc_low` to `auc_high`."""
        return summarise(self.scores)

    @cached_property
    def ranking(self) -> pl.DataFrame:
        """One row for each detector, best first: `cases` run, those it `leads`, and its means."""
        return rank(self.summary)

    @property
    def verdict(self) -> str:
        first = self.ranking.row(0, named=True)
        if not first["cases"]:
            return "Every run failed."
        best = pl.col("average_precision") >= first["average_precision"] - TIE
        names = list(map(shorten, self.ranking.filter(best, cases=first["cases"])["detector"]))
        figure = f"a mean average precision of {first['average_precision']:.2f}"
        if len(self.ranking) == 1:
            return f"{names[0]} has {figure} over {count(first['cases'], 'case')}."
        if len(names) > 1:
            return f"{listing(names)} rank the fakes best, with {figure}."
        cases = self.summary.n_unique(CASE)
        leads = f" It leads in {first['leads']} of {cases} cases." if cases > 1 else ""
        return f"{names[0]} ranks the fakes best, with {figure}.{leads}"

    @property
    def protocol(self) -> str:
        """How the figures came about, for a caption."""
        seeds, share = len(self.plan.seeds), self.plan.train_share
        runs = f"Means over {seeds} seeds, with 95% intervals." if seeds > 1 else "One seed."
        if not share:
            return f"{runs} No detector saw any label."
        return (
            f"{runs} Detectors that learn saw {100 * share:g}% of the labels in each of {FOLDS} "
            "folds, and never that of an account they were scoring."
        )

    def to_latex(self) -> str:
        """A table for each data set, with the best of each attack in bold."""
        return latex_tables(self.summary, self.protocol)

    def page(self) -> "Page":
        from shillscope.evaluation.page import evaluation_page

        parts = self.summary, self.ranking, self.failures, self.datasets, self.notes
        return evaluation_page(self.verdict, self.protocol, *parts)

    def save(self, folder: str | Path, *, inputs: Iterable[Path | None] = ()) -> Path:
        """Write the report and the tables, whole or not at all. Returns the report's path."""
        with output_folder(folder, [*(data.files for data in self.datasets), *inputs]) as staging:
            for name in _SAVED:
                write_table(getattr(self, name), staging, name)
            (staging / "table.tex").write_text(self.to_latex(), encoding="utf-8")
            self.page().write(staging)
            digests = {data.name: data.ratings.input_hash for data in self.datasets}
            write_run(staging, "evaluate", plan=self.plan.spec(), input_sha256=digests)
        return Path(folder) / "report.html"

    def __repr__(self) -> str:
        shown = [metric for metric in HEADLINE if self.ranking[metric].count()]
        rows = [["Detector", *(TITLES[metric] for metric in shown)]]
        for name, *means in self.ranking.select("detector", *shown).rows():
            rows.append([shorten(name), *("-" if m is None else f"{m:.3f}" for m in means)])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([self.verdict, "", *lines])

    def _repr_html_(self) -> str:
        return self.page()._repr_html_()
