"""`shillscope scan`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from shillscope.cli.options import From, Given
from shillscope.cli.reading import RatingsFile, Reading, load
from shillscope.cli.terminal import progress_bar, show, show_json, tell


def command(
    file: RatingsFile,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where to write.")] = Path("scan"),
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
    fail_on_new: Annotated[
        bool, typer.Option("--fail-on-new", help="Exit with status 1 if anything new is found.")
    ] = False,
    *,
    settings: Annotated[Given, From("scanning.run:scan")],
    reading: Reading,
) -> None:
    """Find fake accounts, show the evidence, and write the file without them.

    Example: shillscope scan ratings.csv --out scan
    """
    from shillscope.io.read import read_titles
    from shillscope.io.reading.labels import match_labels
    from shillscope.scanning.result import check_scan_output, protect_reviews
    from shillscope.scanning.run import scan

    protect_reviews(out, settings.get("previous") is not None)
    ratings = load(file, reading)
    labels, titles = settings.get("labels"), settings.get("titles")
    encoding = reading.get("encoding")
    check_scan_output(out, ratings, (labels, titles))
    if labels:
        settings["labels"] = match_labels(labels, ratings, encoding)
    if titles:
        settings["titles"] = read_titles(titles, encoding)
    with redirect_stdout(sys.stderr), progress_bar() as progress:  # Users' own code may print.
        findings = scan(ratings, progress=progress, **settings)
    report = findings.save(out, inputs=(labels, titles))
    if as_json:
        show_json(findings.to_dict())
    else:
        show(findings.verdict)
    tell(f"The evidence is in {report}, beside the cleaned file.")
    if fail_on_new and findings.has_news:
        raise typer.Exit(1)
