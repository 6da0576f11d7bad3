"""What `harden` found, which saves and shows itself."""

import textwrap
from collections.abc import Iterable
from pathlib import Path

from shillscope.hardening.outcome import Outcome
from shillscope.io.folders import output_folder, write_run
from shillscope.io.tables import table_files, write_table

STEPS_FILE = "steps.toml"
FILES = (
    *("report.html", "run.json", STEPS_FILE),
    *table_files("options", "costs"),
)


class HardenResult(Outcome):
    """Tables are Polars frames."""

    def save(self, folder: str | Path, *, inputs: Iterable[Path | None] = ()) -> Path:
        """Write the report, the tables and `steps.toml`. Returns the report's path."""
        from shillscope.hardening.page import harden_page

        with output_folder(folder, inputs=[*self.ratings.files, *inputs]) as staging:
            write_table(self.options, staging, "options")
            write_table(self.costs, staging, "costs")
            steps = self.recommender.toml(self.original.label)
            (staging / STEPS_FILE).write_text(steps, encoding="utf-8")
            harden_page(self).write(staging)
            run = {"max_loss": self.max_loss, "input_sha256": self.ratings.input_hash}
            write_run(staging, "harden", plan=self.plan.spec(), seed=self.plan.seed, **run)
        return Path(folder) / "report.html"

    def __repr__(self) -> str:
        return "\n\n".join(
            textwrap.fill(line, 100) for line in (f"{self.verdict} {self.basis}", *self.price)
        )

    def _repr_html_(self) -> str:
        from shillscope.hardening.page import harden_page

        return harden_page(self)._repr_html_()
