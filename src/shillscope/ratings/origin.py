"""Where ratings came from, and how they were read."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Origin:
    path: Path | None
    summary: str
    """How the input was read, in one line."""
    facts: dict[str, str]
    """The same in full, as label and text, for reports."""
