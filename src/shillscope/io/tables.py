"""Result tables: a CSV that is safe in a spreadsheet, and a Parquet twin with every id exact."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

# A formula starts with one of these signs. Spreadsheets in many countries split a .csv at
# semicolons or tabs whatever its quotes say, so a cell can also start after one of those.
_FORMULA = r"""(^|[;\t\r\n])((?:[^\S\t\r\n]|")*[=+\-@])"""


def table_files(*names: str) -> list[str]:
    """What `write_table` makes of these."""
    return [f"{name}.{kind}" for name in names for kind in ("csv", "parquet")]


def write_table(frame: pl.DataFrame, folder: Path, name: str) -> None:
    """Write `name.csv` and `name.parquet`. In the CSV, a would-be formula gets an apostrophe."""
    lists = [column for column, dtype in frame.schema.items() if dtype == pl.List]
    flat = frame.lazy().with_columns(
        pl.col(lists).cast(pl.List(pl.String)).list.join(", "),
        pl.col(pl.Categorical, pl.Enum).cast(pl.String),
        pl.col(pl.Float32, pl.Float64).fill_nan(None),
    )
    text = pl.col(pl.String)
    guarded = text.str.replace_all(_FORMULA, "${1}'${2}").str.replace(r"^[\t\r]", "'${0}")
    with writing():
        flat.with_columns(guarded).sink_csv(folder / f"{name}.csv")
        frame.write_parquet(folder / f"{name}.parquet")


def write_exact(frame: pl.DataFrame, path: Path) -> None:
    """A CSV for programs to read: every text as it is, in quotes if it needs them."""
    text = frame.select(pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String))
    padded = any(column.str.contains(r"^\s|\s$").any() for column in text)
    with writing():
        frame.write_csv(path, quote_style="non_numeric" if padded else "necessary")


@contextmanager
def writing() -> Iterator[None]:
    """Polars reports a full disk in its own way. Make that the `OSError` it is."""
    try:
        yield
    except pl.exceptions.ComputeError as error:
        raise OSError(f"Could not write the output: {error}") from error
