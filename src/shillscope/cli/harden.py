"""`shillscope harden`"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from shillscope.cli.options import From, Given
from shillscope.cli.reading import RatingsFile, Reading, load
from shillscope.cli.terminal import progress_bar, show, show_json


def command(
    file: RatingsFile,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where to write.")] = Path("hardened"),
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
    *,
    settings: Annotated[Given, From("hardening.run:harden")],
    reading: Reading,
) -> None:
    """Find the change that makes a recommender dearest to attack, for little accuracy.

    After a kill, the same command resumes.

    Example: shillscope harden ratings.csv --recommender mf --out hardened
    """
    from shillscope.auditing.execution.journal import discard_journals
    from shillscope.hardening.result import FILES, STEPS_FILE
    from shillscope.hardening.run import harden
    from shillscope.io.folders import check_output

    journals, inputs = out / ".resume", [settings.get("recommender")]
    with redirect_stdout(sys.stderr):  # Users' own code may print.
        check_output(out, FILES, [file, *inputs])
        ratings = load(file, reading)
        with progress_bar() as progress:
            result = harden(ratings, resume=journals, progress=progress, **settings)
    report = result.save(out, inputs=inputs)
    discard_journals(journals)
    if as_json:
        show_json(result.to_dict())
    else:
        show(f"{result}\n\nReport: {report}\nSteps: {out / STEPS_FILE}")
