"""What every format offers: its rows in blocks, and a way to write them back."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from shillscope.core.arrays import Array, Bools
from shillscope.core.errors import InputError
from shillscope.io.reading.cells import are_times, is_rating, magnitude, mostly

SAMPLE_ROWS = 1000
"""How many rows the guesses about a table look at."""

Positions = Sequence[int] | None
Blocks = Iterator[pl.DataFrame]
Error = Callable[[int, str], InputError]
"""Makes the error for a row, given its index and the problem."""
Blame = Callable[[Bools, str], InputError]
"""The error for the first row whose text is marked. `{}` in the message stands for that text."""


@dataclass(frozen=True, eq=False)
class Column:
    """A column as the guesses see it: its name, which may be empty, and its first cells."""

    position: int
    name: str
    cells: Sequence[str]

    def __str__(self) -> str:
        return f"column {quoted(self.name) if self.name else self.position + 1}"

    @cached_property
    def holds_ratings(self) -> bool:
        return mostly(is_rating, self.cells)

    @cached_property
    def holds_times(self) -> bool:
        return are_times(self.cells)

    @property
    def holds_clocks(self) -> bool:
        """Times of day, or durations."""
        return self.mostly(r"(?i)-?(\d+ days?,? )?\d+:\d\d[\d:.]*\s*([ap]m)?")

    @cached_property
    def size(self) -> float:
        return magnitude(self.cells)

    @property
    def distinct(self) -> int:
        return len(set(self.cells))

    def pairs_with(self, other: "Column") -> int:
        return len(set(zip(self.cells, other.cells, strict=True)))

    def mostly(self, pattern: str) -> bool:
        return mostly(re.compile(pattern).fullmatch, self.cells)


class SourceTable(ABC):
    """A block holds rows' numbers as `line`, and their cells under each position, such as `"0"`."""

    name: str
    """The file's name, for messages."""
    kind: str
    """The format, in words."""
    suffix: str
    """How the name of a file in this format ends."""
    unit = "row"
    names: list[str] | None
    """The header."""
    sample: list[list[str]]
    """The first rows under the header that hold anything, all of the table's width."""
    titles = 0
    """How many rows above the table hold something."""
    can_be_wide = True
    paths: tuple[Path, ...] = ()
    copy: Path | None = None
    """Where a database's rows were saved."""

    @abstractmethod
    def blocks(self, positions: Positions = None, whole: bool = False) -> Blocks:
        """The rows under the header, with these columns or all. `whole` adds what `write` needs."""

    @abstractmethod
    def write(self, path: Path, blocks: Iterable[pl.DataFrame]) -> None:
        """Write whole blocks as a file like this one, less any positions listed in `emptied`."""

    @property
    def width(self) -> int:
        return len(self.names or self.sample[0])

    @cached_property
    def columns(self) -> list[Column]:
        header = self.names or [""] * self.width
        return [Column(p, name, [row[p] for row in self.sample]) for p, name in enumerate(header)]

    def texts(self, block: pl.DataFrame, columns: Mapping[str, int]) -> pl.DataFrame:
        """`line`, and these columns as text under new names. A cell that a line lacks is null."""
        cells = [as_text(block[str(position)]).alias(name) for name, position in columns.items()]
        frame = pl.DataFrame([block["line"], *cells])
        return frame if self.unit == "line" else frame.fill_null("")

    def read(self, columns: Mapping[str, int]) -> pl.DataFrame:
        """The `texts` of all the rows."""
        blocks = (self.texts(block, columns) for block in self.blocks([*columns.values()]))
        schema = {"line": pl.UInt32} | dict.fromkeys(columns, pl.String)
        return pl.concat([pl.DataFrame(schema=schema), *blocks])

    def place(self, line: int) -> str:
        return f"{self.name}, {self.unit} {line}"

    def error(self, line: int, position: int | None, problem: str) -> InputError:
        column = "" if position is None else f", {self.columns[position]}"
        return InputError(f"{self.place(line)}{column}: {problem}")


class Coded:
    """A categorical column as its distinct texts, and each row's place among them."""

    def __init__(self, column: pl.Series) -> None:
        column = column.fill_null("") if column.has_nulls() else column
        assert isinstance(column.dtype, pl.Categorical)
        self.texts = column.dtype.categories.to_series().fill_null("")
        self._codes = column.to_physical()
        self.counts = np.zeros(len(self.texts), np.int64)
        for chunk in self._codes.get_chunks():
            np.add.at(self.counts, chunk.to_numpy(), 1)

    def spread(self, values: Array) -> Array:
        """For each row, the value of its text. Chunk by chunk, so that the codes are not copied."""
        rows, end = np.empty(len(self._codes), values.dtype), 0
        for chunk in self._codes.get_chunks():
            values.take(chunk.to_numpy(), out=rows[end : (end := end + len(chunk))], mode="clip")
        return rows

    def blamer(self, error: Error) -> Blame:
        def blame(marked: Bools, message: str) -> InputError:
            row = int(self.spread(marked).argmax())
            return error(row, message.replace("{}", quoted(self.texts[self._codes[row]])))

        return blame


def quoted(value: str) -> str:
    """A cell as messages show it."""
    return repr(value if len(value) <= 60 else value[:57] + "...")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def as_text(column: pl.Series) -> pl.Series:
    """Any column as text. A whole number has no `.0`, which a gap among integer ids would add."""
    if isinstance(column.dtype, pl.BaseExtension):  # Such as Parquet's JSON.
        column = column.ext.storage()
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        values = column.to_list()
        texts = (v.decode(errors="backslashreplace") if type(v) is bytes else v for v in values)
        return pl.Series(column.name, [v if v is None else str(v) for v in texts], pl.String)
    return column.cast(pl.String)
