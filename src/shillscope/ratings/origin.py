"""Where ratings came from, and how they were read."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shillscope.ratings.reading.columns import Long
    from shillscope.ratings.reading.options import Options
    from shillscope.ratings.reading.table import Table
    from shillscope.ratings.reading.wide import Wide
    from shillscope.ratings.scale import Scale


@dataclass(frozen=True)
class Origin:
    path: Path | None
    """None for a frame."""
    summary: str
    """How the input was read, in one line."""
    facts: dict[str, str]
    """The same in full, as label and text, for reports."""
    sha256: str | None
    """Of the file's bytes. None for a frame."""
    repeats: int
    """How many rows another row of the same user and item superseded."""
    unrated: int
    """How many rows were left out because they hold no rating."""
    scale: "Scale"
    """That of the source's own rows, which `binarize` does not change."""
    options: "Options" = field(repr=False)
    table: "Table" = field(repr=False)
    layout: "Long | Wide" = field(repr=False)
