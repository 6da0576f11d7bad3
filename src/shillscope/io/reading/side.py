"""Side columns, from the log or from a file of accounts."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from shillscope.core.errors import InputError
from shillscope.data.events import CODED, NO_TIME, SIDE
from shillscope.data.ratings import Ratings
from shillscope.io.reading import names
from shillscope.io.reading.cells import MISSING, VOTES
from shillscope.io.reading.options import Options
from shillscope.io.reading.roles import Roles, given_roles
from shillscope.io.reading.table import Coded, SourceTable, quoted
from shillscope.io.reading.times import SECOND, parse_times, tidy_times

_BLANKS = [spelt(text) for text in MISSING for spelt in (str.lower, str.upper, str.title)]
_FLAGS = (
    {text: bool(vote) for text, vote in VOTES.items()}
    | dict.fromkeys(("1", "verified", "verified purchase"), True)
    | dict.fromkeys(("0", "unverified", "not verified"), False)
)


def find_side(table: SourceTable, roles: Roles) -> None:
    """Give each side role that is still open to the free column with its surest name."""
    for role in (role for role in SIDE[1:] if role not in roles):
        free = (column for column in table.columns if column not in roles.values())
        ranks = {c: rank for c in free if (rank := names.side_rank(c.name, role)) is not None}
        # A column called review may hold its stars.
        if fitting := [c for c in ranks if not (role == "text" and c.holds_ratings)]:
            roles[role] = min(fitting, key=ranks.__getitem__)


def compact(column: pl.Series, kind: pl.DataType) -> pl.Series:
    """One block of a side column, null where blank. All but free text is held as codes."""
    if (blank := column.is_in(_BLANKS)).any():
        column = column.set(blank.fill_null(False), None)
    return column if column.name == "text" else column.cast(kind)


def typed_side(
    table: SourceTable, entries: pl.DataFrame, roles: dict[str, int], given: Roles, options: Options
) -> tuple[pl.DataFrame, dict[str, str]]:
    """The side columns, and remarks. One that was only guessed never stops the reading."""
    columns, remarks = [], {}
    for role in (role for role in SIDE if role in entries.columns):
        try:
            columns.append(_typed(table, entries, role, roles[role], options.time_format))
        except InputError as error:
            if role in given:
                raise
            remarks[role.title()] = f"no {role} is read, because of {str(error).partition('. ')[0]}"
    return pl.DataFrame(columns), remarks


def _typed(
    table: SourceTable, entries: pl.DataFrame, role: str, position: int, form: str | None
) -> pl.Series:
    if role in (*CODED, "text"):
        return entries[role]
    column = Coded(entries[role])

    def error(code: int, problem: str) -> InputError:
        row = column.spread(np.arange(len(column.texts)) == code).argmax()
        return table.error(entries["line"][int(row)], position, problem)

    texts = column.texts.set(pl.Series(column.counts == 0) | (column.texts == ""), None)
    if role == "signup":
        order = form if form in ("day-first", "month-first") else None
        micros = pl.Series(parse_times(tidy_times(texts), order, True, error)[0])
        values = micros.replace(NO_TIME, None) // SECOND
    else:
        values = texts.str.to_lowercase().replace_strict(_FLAGS, default=None)
        for code in (values.is_null() & texts.is_not_null()).arg_true():
            raise error(code, f"{quoted(texts[code])} is not true or false. Correct it.")
    return values.gather(entries[role].to_physical()).alias(role)


def with_accounts(
    ratings: Ratings, table: SourceTable, columns: Mapping[str, Any], options: Options
) -> tuple[Ratings, dict[str, str]]:
    """Fill the side columns' blanks from a table with a row for each account."""
    roles = given_roles(table, columns)
    ranks = {
        c: 1.5 if c.name.lower() == "id" else names.rank(c.name, "user") for c in table.columns
    }
    user = roles["user"] = min(ranks, key=lambda c: (ranks[c] is None, ranks[c] or 0))
    find_side(table, roles)
    for named in table.columns:  # In a table of accounts, `created_at` is the sign-up.
        if "created" in names.words(named.name) and named not in roles.values():
            roles.setdefault("signup", named)
    found = {role: c.position for role, c in roles.items() if c and role in SIDE[1:]}
    if not found:
        raise InputError(
            f"{table.name} has no column of addresses, devices or sign-up times. "
            "Name one with --columns device=NAME, address=NAME or signup=NAME."
        )
    side = pl.DataFrame() if ratings.events.side is None else ratings.events.side
    rows = table.read({"user": user.position} | found)
    owners = ratings.users.find(rows["user"])
    if (owners < 0).all():
        raise InputError(
            f"None of the users in {table.name}, {user}, has ratings. Ids must "
            f"match exactly, such as {quoted(ratings.users[0])}."
        )
    rows = rows.with_columns(compact(rows[role], new_categories()) for role in found)
    typed, remarks = typed_side(table, rows, found, roles, options)
    # The least of an account's several values, so that the order of the rows decides nothing.
    accounts = typed.with_columns(owner=owners).group_by("owner").min()
    every = pl.DataFrame({"owner": np.arange(ratings.n_users, dtype=np.int32)})
    accounts = every.join(accounts, "owner", "left", maintain_order="left").drop("owner")
    merged = {column.name: column for column in side}
    for column in accounts:
        own = merged.get(column.name)
        if own is not None and column.name in CODED:
            column = column.cast(pl.String).cast(own.dtype)
        column = column.gather(ratings.rows.owners())
        merged[column.name] = column if own is None else own.fill_null(column)
    matched = len(np.unique(owners[owners >= 0]))
    extra = np.count_nonzero(owners >= 0) - matched
    remarks["Accounts"] = (
        f"{', '.join(typed.columns)} of {matched:,} users from {table.name}"
        + f" ({extra:,} further rows of the same users are merged)" * bool(extra)
    )
    side = pl.DataFrame([merged[role] for role in SIDE if role in merged])
    events = replace(ratings.events, side=side if side.width else None)
    return replace(ratings, events=events), remarks


def new_categories() -> pl.DataType:
    return pl.Categorical(pl.Categories.random())
