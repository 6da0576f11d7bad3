"""Limits on size, set well above real use. Past one, a job is refused before it starts."""

from contextlib import suppress
from pathlib import Path

from shillscope.core.errors import InputError

MOST_ROWS = 500_000_000
MOST_COLUMNS = 100_000
LONGEST_ROW = 4_000_000
"""In characters, with any quoted line breaks."""
LARGEST_UNPACKED = 100 * 10**9
MOST_PACKING = 500
"""How many times its own size a file may unpack to. Ratings reach about 10."""
MOST_TRIALS = 5_000_000

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def free_memory() -> int:
    """The bytes that this process can still take, within its container's limit if it has one."""
    import psutil

    free = int(psutil.virtual_memory().available)
    for limit in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # No container, or "max".
            free = min(free, int(Path(limit).read_text()) - psutil.Process().memory_info().rss)
    return max(free, 0)


def require_memory(needed: float, what: str, remedy: str) -> None:
    """Refuse `what` unless `needed` more bytes are free. `remedy` says what would fit."""
    if needed > 2**24 and needed > (free := free_memory()):
        raise InputError(
            f"{what} needs about {size_text(needed)} of memory, and {size_text(free)} is free. "
            f"{remedy}"
        )


def size_text(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"
