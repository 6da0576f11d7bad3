"""`shillscope explain`."""

from pathlib import Path
from typing import Annotated

import typer

from shillscope.cli.terminal import show, show_json

ROWS = 50


def command(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="The --out folder of a scan.")],
    user: Annotated[str | None, typer.Option(metavar="ID", help="An account's exact id.")] = None,
    item: Annotated[
        str | None, typer.Option(metavar="ID", help="An item's exact id, or its title.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every rating.")] = False,
) -> None:
    """Say whether a scan flagged an account or an item, and why, with its ratings.

    Example: shillscope explain scan --user 143
    """
    from shillscope.report.table import Column, Columns, Table
    from shillscope.scanning.explanation.lookup import explain

    answer = explain(folder, user=user, item=item)
    if as_json:
        show_json(answer.to_dict())
        return
    show(answer.verdict)
    ratings = answer.ratings
    if ratings.is_empty():
        return
    columns: Columns = {name: name.replace("_", " ").capitalize() for name in ratings.columns}
    columns |= {"rating": Column("Rating", "g"), "time": Column("Time (UTC)", "%Y-%m-%d %H:%M:%S")}
    table = Table(ratings.tail(ROWS), columns)
    lines = [[column.label for column in table.shown.values()]]
    lines += [[" ".join(cell.text.splitlines()) for cell in row] for row in table.rows()]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    show("".join("\n" + "  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))
    if len(ratings) > ROWS:
        show(f"These are the last {ROWS} of {len(ratings):,} ratings. --json prints them all.")
