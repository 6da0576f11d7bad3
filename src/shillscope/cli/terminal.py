"""What commands print. Results go to standard output, and all else to standard error."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from shillscope.core.progress import Progress, silent


def printable(text: str) -> str:
    """Spell out control characters, so that an id cannot steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def show(text: str) -> None:
    print(printable(text))


def show_json(summary: dict[str, Any]) -> None:
    print(json.dumps(summary, indent=2, allow_nan=False))


def tell(text: str) -> None:
    print(printable(text), file=sys.stderr)


class _Teller(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


@contextmanager
def log_to_terminal(verbose: bool) -> Iterator[None]:
    log, handler = logging.getLogger("shillscope"), _Teller()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO if verbose else logging.WARNING)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar with the time left for each stage. It is quiet in a pipe."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        stages: dict[str, progress.TaskID] = {}

        def advance(stage: str, done: int, total: int) -> None:
            if stage not in stages:
                stages[stage] = bar.add_task(printable(stage), total=total, completed=done)
            bar.update(stages[stage], completed=done, total=total)

        yield advance
