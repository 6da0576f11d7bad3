"""`shillscope audit`"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shillscope.cli.options import From, Given
from shillscope.cli.reading import RatingsFile, Reading, load
from shillscope.cli.terminal import progress_bar, show, show_json, tell

if TYPE_CHECKING:
    from shillscope.auditing.result import AuditResult

GATE_FAILED, TRIALS_FAILED = 1, 3


def command(
    file: RatingsFile,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where to write.")] = Path("audit"),
    plan: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="Settings. Options override them.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
    *,
    settings: Annotated[Given, From("auditing.plan:Plan")],
    running: Annotated[Given, From("auditing.run:audit")],
    reading: Reading,
) -> None:
    """Measure how few fake accounts can bend each recommender.

    Repeat an option to try several values. After a kill, the same command resumes.

    Example: shillscope audit ratings.csv --recommender mf --attack-size 1% --out audit
    """
    from shillscope.auditing.execution.journal import discard_journals
    from shillscope.auditing.plan import Plan
    from shillscope.auditing.result import FILES
    from shillscope.auditing.run import audit
    from shillscope.io.folders import check_output
    from shillscope.io.read import read_titles

    titles = running.get("titles")
    journals = out / ".resume"
    with redirect_stdout(sys.stderr):  # Users' own code may print.
        wanted = (Plan.load(plan) if plan else Plan()).replace(**settings)
        check_output(out, FILES, [file, plan, titles])
        if titles:
            running["titles"] = read_titles(titles, reading.get("encoding"))
        ratings = load(file, reading)
        with progress_bar() as progress:
            result = audit(ratings, wanted, resume=journals, progress=progress, **running)
    report = result.save(out, inputs=[plan, titles])
    discard_journals(journals)
    if as_json:
        show_json(result.to_dict())
    else:
        show(f"{result}\n\nReport: {report}")
    raise typer.Exit(_status(result))


def _status(result: "AuditResult") -> int:
    for name, note, count in result.failures.rows():
        tell(f"Failed: {name}, {count:,} times: {note}")
    for reason in result.gate:
        tell(f"Gate: {reason}")
    return TRIALS_FAILED if len(result.failures) else GATE_FAILED if result.gate else 0
