"""Ratings from files, a database or a data frame. `docs/input-formats.md` gives the rules."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from shillscope.core.errors import InputError
from shillscope.core.logs import stage
from shillscope.data.events import NO_TIME
from shillscope.data.ratings import Ratings
from shillscope.io.origin import TableOrigin, content_hash
from shillscope.io.reading import names
from shillscope.io.reading.amounts import entry_values
from shillscope.io.reading.assemble import Parsed, assemble
from shillscope.io.reading.columns import Long, find_layout
from shillscope.io.reading.entries import read_entries
from shillscope.io.reading.labels import read_labels
from shillscope.io.reading.options import Options
from shillscope.io.reading.questions import check_ids, refuse_rounded, tried
from shillscope.io.reading.remembered import recall
from shillscope.io.reading.roles import for_accounts
from shillscope.io.reading.side import typed_side, with_accounts
from shillscope.io.reading.side_files import read_item_groups, read_titles
from shillscope.io.reading.sources import as_path, open_table
from shillscope.io.reading.summary import describe, left_out
from shillscope.io.reading.table import Coded, Error, SourceTable
from shillscope.io.reading.times import parse_times
from shillscope.io.reading.wide import Wide

__all__ = ["read_frame", "read_item_groups", "read_labels", "read_ratings", "read_titles"]

_ACCOUNT_TABLES = ("accounts", "users", "customers", "members")


def read_ratings(path: str | Path | Sequence[str | Path], **options: Any) -> Ratings:
    """Read a file, several, a pattern, a folder, or a database by its path or URL.

    The result's `origin.summary` says how it was read. Each option overrides one guess:
    see `docs/options.md`, or `shillscope inspect --help`.
    """
    given = Options.of(**options).given()
    only = path[0] if isinstance(path, list | tuple) and len(path) == 1 else path
    recalled = recall(Path(as_path(only))) if isinstance(only, str | Path) else {}
    return _read(path, Options.of(**recalled | given), sorted(recalled.keys() - given))


def read_frame(frame: Any, **options: Any) -> Ratings:
    """Read a pandas or Polars frame, with the options of `read_ratings`."""
    return _read(frame, Options.of(**options))


@stage("Reading")
def _read(source: Any, options: Options, recalled: Sequence[str] = ()) -> Ratings:
    table, accounts = open_table(source, options), None
    if options.accounts is not None:
        accounts = open_table(options.accounts, Options(encoding=options.encoding), _ACCOUNT_TABLES)
        columns, theirs = for_accounts(table, options.columns)
        options = replace(options, columns=columns)
    # These are saved to read cleaned.* back, so they must not hold a database's address.
    options = replace(options, accounts=None, table=None, query=None)

    def rehearse(other: Options) -> None:
        relisted = other.layout == "lists"
        _from_table(open_table(table.paths, other) if relisted else table, other, first_rows=True)

    try:
        layout, ratings, time_form, counts, said = _from_table(table, options)
    except InputError as error:
        raise tried(error, options, rehearse) from None
    remarks = left_out(table, layout, ratings, counts) | said
    if accounts is not None:
        ratings, said = with_accounts(ratings, accounts, theirs, options)
        remarks |= said
    if recalled:
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in recalled)
        remarks["Options"] = f"{flags} as in the run that wrote it"
    origin = TableOrigin(
        table.name,
        (*table.paths, *(accounts.paths if accounts else ())),
        *describe(table, layout, ratings, time_form, remarks),
        content_hash(table),
        counts["Repeats"],
        counts["Not rated"],
        ratings.scale,
        options,
        table,
        layout,
    )
    return replace(ratings, origin=origin)


def _from_table(
    table: SourceTable, options: Options, first_rows: bool = False
) -> tuple[Long | Wide, Ratings, str, dict[str, int], dict[str, str]]:
    """The layout, the ratings, how times were read, what was left out, and further remarks."""
    layout = find_layout(table, options)
    entries, notes = read_entries(table, layout, first_rows)
    values, scale, remarks = entry_values(table, layout, entries, options)
    unrated = np.isnan(values)
    if unrated.any():
        entries, values = entries.filter(~unrated), values[~unrated]
    parsed = Parsed(Coded(entries["user"]), Coded(entries["item"]), values, None, pl.DataFrame())
    time_form = ""
    counts = {"Not rated": int(unrated.sum()), "Titles": table.titles, "Notes": notes}
    if isinstance(layout, Long):
        time_form = _parse_roles(table, layout, entries, parsed, options.time_format)
        parsed.side, dropped = typed_side(table, entries, layout.roles, layout.given, options)
        remarks |= dropped
    size = len(values)
    del entries, values, unrated
    ratings = assemble(parsed, scale)
    if isinstance(layout, Long):
        check_ids(table, layout.roles, layout.given, ratings)
    counts["Repeats"] = size - len(ratings)
    counts["No time"] = 0 if ratings.times is None else int((ratings.times == NO_TIME).sum())
    return layout, ratings, "" if ratings.times is None else time_form, counts, remarks


def _parse_roles(
    table: SourceTable, layout: Long, entries: pl.DataFrame, parsed: Parsed, form: str | None
) -> str:
    """Check the ids, move the times to `parsed`, and say how those were read."""

    def error(role: str) -> Error:
        return lambda row, problem: table.error(entries["line"][row], layout.roles[role], problem)

    for role, ids in (("user", parsed.users), ("item", parsed.items)):
        if role not in layout.given:
            refuse_rounded(ids, error(role))
    if "time" not in layout.roles:
        return ""
    dated = {"date", "datum", "day"} & {*names.words(table.columns[layout.roles["time"]].name)}
    parsed.micros, how = parse_times(
        entries.drop_in_place("time"), form, bool(dated), error("time")
    )
    return how
