"""The `shillscope` command."""

import atexit
import errno
import functools
import inspect
import io
import os
import sys
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import nullcontext
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from shillscope.cli.options import expanded, with_parameters
from shillscope.cli.terminal import log_to_terminal, tell
from shillscope.core.errors import InputError

COMMANDS = (
    "demo",
    "inspect",
    "audit",
    "harden",
    "scan",
    "explain",
    "evaluate",
    "inject",
    "mask",
    "reproduce",
)
_INTERRUPTED = 130


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("shillscope"))
        raise typer.Exit


def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Audit a recommender against fake profiles, find the fake accounts, and clean the file.

    Example: shillscope audit ratings.csv --out audit
    """


class _Command(TyperCommand):
    """Refuses a repeat of an option that takes one value, where Typer would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = Counter(self.make_parser(ctx).parse_args(args=list(args))[2])
        for option, times in given.items():
            if times > 1 and not option.multiple:
                remedy = "Run the command once for each, with its own --out folder."
                if option.name in ("columns", "weights"):
                    remedy = "Join them with commas: NAME=VALUE,NAME=VALUE."
                raise InputError(
                    f"{'/'.join(option.opts + option.secondary_opts)} is given {times} times, and "
                    f"takes one value. {remedy}"
                )
        return super().parse_args(ctx, args)


_VERBOSE = inspect.Parameter(
    "verbose",
    inspect.Parameter.KEYWORD_ONLY,
    default=False,
    annotation=Annotated[bool, typer.Option("--verbose", help="Log each stage's time and memory.")],
)


def _wrapped(name: str, command: Callable[..., None]) -> Callable[..., None]:
    """Add logging, and hold the output folder from the start so that a clash costs no work."""

    @functools.wraps(command)
    def run(verbose: bool, **values: Any) -> None:
        from shillscope.io.folders import claim

        out = values.get("out")
        with log_to_terminal(verbose), claim(out, name) if out else nullcontext():
            command(**values)

    return with_parameters(run, [*inspect.signature(command).parameters.values(), _VERBOSE])


def application(asked: Collection[str] = COMMANDS) -> typer.Typer:
    """Only the commands `asked` for get their options, which keeps the overview quick."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_overview)
    for name in COMMANDS:
        command = import_module(f"shillscope.cli.{name}").command
        run = _wrapped(name, expanded(command)) if name in asked else lambda: None
        app.command(name, cls=_Command, help=inspect.getdoc(command))(run)
    return app


def main() -> None:
    """Run a command. Bad input ends in a message and exit status 2, never a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Not every terminal can show every id.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        application([word for word in sys.argv[1:] if word in COMMANDS][:1])()
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:
            _leave_at_once()
        raise
    except (InputError, OSError, MemoryError) as error:
        tell(f"Error: {_explained(error)}")
        sys.exit(2)


def _leave_at_once() -> None:
    """Outputs are tidied by now. Python would go on to wait for every worker thread's job."""
    tell("Stopped.")
    sys.stdout.flush()
    atexit._run_exitfuncs()
    os._exit(_INTERRUPTED)


def _explained(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "The memory ran out. Close other programs, or use a part of the ratings."
    for cause in map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)):
        if isinstance(error, OSError) and cause in str(error):  # Polars sets no errno.
            return f"{cause}, so no results were written. Free some space, or choose another --out."
    return str(error)
