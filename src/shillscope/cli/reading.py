"""The reading options that every command shares."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shillscope.cli.terminal import tell

if TYPE_CHECKING:
    from shillscope.ratings.matrix import Ratings

RatingsFile = Annotated[
    Path, typer.Argument(metavar="FILE", help="Ratings: delimited text, JSON, Parquet or Excel.")
]
Reading = dict[str, Any]
"""The reading options that were given, as keywords for `read_ratings`."""


def _option(kind: Any, flag: str, metavar: str | None, text: str) -> Any:
    return Annotated[kind | None, typer.Option(flag, metavar=metavar, help=text)]


_OPTIONS = {
    "columns": _option(
        str,
        "--columns",
        "ROLES",
        "The columns in order (item,user,-,rating) or by name (rating=Stars,time=none).",
    ),
    "scale": _option(str, "--scale", "LOW:HIGH[:STEP]", "The rating scale. Default: the data's."),
    "not_rated": _option(list[str], "--not-rated", "VALUE", "A value that means no rating."),
    "time_format": _option(
        str, "--time-format", "FORMAT", "day-first, month-first, s, ms, or a pattern: %d.%m.%Y."
    ),
    "layout": _option(str, "--layout", "long|wide", "One row for each rating, or each user."),
    "delimiter": _option(str, "--delimiter", "TEXT", "What separates columns, or tab or space."),
    "header": _option(bool, "--header/--no-header", None, "Whether a row names the columns."),
    "skip_rows": _option(int, "--skip-rows", "N", "How many lines come before the table."),
    "sheet": _option(str, "--sheet", "NAME", "The sheet of a workbook."),
    "encoding": _option(str, "--encoding", "NAME", "Of the text files read, such as cp1251."),
}


def reads_ratings(command: Callable[..., None]) -> Callable[..., None]:
    """Put the reading options in place of the command's keyword-only `reading` parameter."""

    @functools.wraps(command)
    def run(**values: Any) -> None:
        reading = {name: value for name in _OPTIONS if (value := values.pop(name)) is not None}
        command(**values, reading=reading)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option)
        for name, option in _OPTIONS.items()
    ]
    run.__signature__ = inspect.Signature(own + shared)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + shared}
    return run


def load(file: Path, reading: Reading) -> "Ratings":
    """Read the ratings, and say in one line how."""
    from shillscope.ratings.read import read_ratings

    ratings = read_ratings(file, **reading)
    assert ratings.origin is not None
    tell(ratings.origin.summary)
    return ratings
