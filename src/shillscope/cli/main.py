"""The `shillscope` command."""

import sys
from importlib import import_module
from typing import Annotated

import typer

from shillscope.core.errors import InputError

COMMANDS = ("demo", "inspect", "audit", "scan", "inject", "mask", "reproduce")

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("shillscope"))
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Audit a recommender against fake profiles, find the fake accounts, and clean the file.

    Example: shillscope audit ratings.csv --out audit
    """


for _name in COMMANDS:
    app.command(_name)(import_module(f"shillscope.cli.{_name}").command)


def main() -> None:
    """Run a command. Bad input ends in a message and exit status 2, never a traceback."""
    try:
        app()
    except (InputError, OSError, MemoryError) as error:
        from shillscope.cli.terminal import tell

        tell(f"Error: {error}")
        sys.exit(2)
