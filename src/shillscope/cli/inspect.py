"""`shillscope inspect`."""

from typing import Annotated

import typer

from shillscope.cli.reading import RatingsFile, Reading, load
from shillscope.cli.terminal import show, show_json


def command(
    file: RatingsFile,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    *,
    reading: Reading,
) -> None:
    """Show how a file is read and what it holds.

    Example: shillscope inspect ratings.csv
    """
    from shillscope.io.overview import overview, overview_lines

    ratings = load(file, reading)
    if as_json:
        show_json(overview(ratings))
        return
    lines = overview_lines(ratings)
    width = max(map(len, lines))
    show("\n".join(f"{label:<{width}}  {text}" for label, text in lines.items()))
