"""Array helpers that several parts of the scan use."""

from collections.abc import Iterator

BLOCK = 1 << 18


def blocks(length: int) -> Iterator[slice]:
    """Slices that cover `range(length)`. A formula applied to each has only small temporaries."""
    return (slice(start, min(start + BLOCK, length)) for start in range(0, length, BLOCK))
