"""An audit's result, which saves and shows itself."""

from collections.abc import Iterable
from pathlib import Path

from shillscope.auditing.analysis import Analysis
from shillscope.auditing.text import audit_text
from shillscope.io.folders import output_folder, write_run
from shillscope.io.tables import table_files, write_table

_SAVED: tuple[str, ...] = ("trials", "summary", "bands", "cost", "costs", "accuracy", "noise")
_SAVED += ("nuke_cost", "nuke_costs", "witnesses", "items")
FILES = (
    "report.html",
    "run.json",
    *table_files(*_SAVED, "changes"),
)


class AuditResult(Analysis):
    """Tables are Polars frames, where a metric that does not apply is null."""

    def save(self, folder: str | Path, *, inputs: Iterable[Path | None] = ()) -> Path:
        """Write the report and the tables, whole or not at all. Returns the report's path."""
        from shillscope.auditing.page.sections import audit_page

        with output_folder(folder, inputs=[*self.ratings.files, *inputs]) as staging:
            for name in _SAVED:
                write_table(getattr(self, name), staging, name)
            if self.changes is not None:
                write_table(self.changes, staging, "changes")
            audit_page(self).write(staging)
            digest = self.ratings.input_hash
            write_run(
                staging, "audit", plan=self.plan.spec(), seed=self.plan.seed, input_sha256=digest
            )
        return Path(folder) / "report.html"

    def __repr__(self) -> str:
        return audit_text(self)

    def _repr_html_(self) -> str:
        from shillscope.auditing.page.sections import audit_page

        return audit_page(self)._repr_html_()
