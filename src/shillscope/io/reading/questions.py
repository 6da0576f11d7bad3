"""What the reader asks where the columns' roles cannot be told, and the remedies that it offers."""

import re
import shlex
from collections.abc import Callable, Sequence
from typing import Any

from shillscope.core.errors import InputError
from shillscope.data.ratings import Ratings
from shillscope.io.reading import names
from shillscope.io.reading.cells import count_up
from shillscope.io.reading.options import Options
from shillscope.io.reading.roles import Roles
from shillscope.io.reading.table import Coded, Column, Error, SourceTable, quoted
from shillscope.io.reading.wide import key_column

_HINT = re.compile(
    r" If (?:(?!\. ).)*?, add --(columns|layout|scale|not-rated|time-format)"
    r"[= ]('[^']*'|\S+?)\.(?= |$)"
)
"""A suggested option, which every message writes as `If ..., add --option=value.`"""
_LISTS = " If each line lists a user's items, add --layout lists."


def tried(error: InputError, options: Options, read: Callable[[Options], object]) -> InputError:
    """Try each option that the error suggests, and drop those that fail with no further hint."""

    def checked(hint: re.Match[str]) -> str:
        name = hint[1].replace("-", "_")
        value: Any = hint[2].strip("'")
        if name == "not_rated":
            value = [*options.not_rated, value]
        if name == "columns" and "=" in value and "=" in str(options.columns):
            value = f"{options.columns},{value}"
        try:
            read(Options.of(**options.given() | {name: value}))
        except InputError as further:
            asks = any(found[1] != "layout" for found in _HINT.finditer(str(further)))
            return hint[0] if asks and str(further) != str(error) else ""
        return hint[0]

    message = _HINT.sub(checked, str(error))
    if "--" in str(error) and "--" not in message:
        message += " Check that the header and the ids are there, or give --columns or --layout."
    return InputError(message)


def ambiguous(
    table: SourceTable, role: str, some: Sequence[Column], remedy: str = ""
) -> InputError:
    problem = f"{table.name}: {' or '.join(map(str, some[:4]))} could be the {role}."
    if remedy:
        return InputError(f"{problem} {remedy}.")
    if table.names is None and count_up(table.columns[0].cells):
        problem += " If column 1 only numbers the rows, add --columns=-,user,item,rating."
    for column in some[:4]:
        name = column.name
        usable = re.fullmatch(r"[^\W\d][\w -]*", name) and (table.names or []).count(name) == 1
        choice = shlex.quote(f"{role}={name if usable else column.position + 1}")
        problem += f" If it is {column}, add --columns {choice}."
        if role == "rating" and len(some) == 1:
            problem += f" If it is a count, add --columns {choice.replace(role, 'count', 1)}."
    if role in ("rating", "count"):
        problem += " If the rows are clicks, add --columns rating=none."
        problem += _other_layouts(table, wide=len(some) > 1)
    return InputError(problem)


def not_found(table: SourceTable, role: str) -> InputError:
    seen = ", ".join(map(quoted, (table.names or table.sample[0])[:12]))
    return InputError(
        f"{table.name}: cannot tell which column is the {role} among {seen}. "
        f"Name it with --columns {role}=NAME. Commas join several: user=NAME,item=NAME."
        f"{_other_layouts(table)}"
    )


def _other_layouts(table: SourceTable, wide: bool = True) -> str:
    if (key := key_column(table)) and key.distinct <= 0.9 * len(key.cells):
        return ""
    items = [[cell for cell in row[1:] if cell] for row in table.sample]
    if not table.names and all(len(set(row)) == len(row) for row in items) and len(items) > 4:
        return _LISTS
    return " If each column is an item, add --layout wide." * wide


def check_order(table: SourceTable, user: Column, item: Column, free: list[Column]) -> None:
    """Ask where the values or a name speak against the usual order."""

    def option(*columns: Column) -> str:
        roles = zip(("user", "item", "rating"), columns, strict=False)
        return "add --columns=" + ",".join(f"{role}={c.position + 1}" for role, c in roles)

    if item.name.lower() in ("name", "login", "handle", "nick", "nickname", "who"):
        raise InputError(
            f"{table.name}: cannot tell the users from the items. If {item} holds the users, "
            f"{option(item, user)}. If {user} holds the users, {option(user, item)}."
        )
    if not free or not item.holds_ratings or item.size > 10 or item.distinct > 21:
        return
    third = free[0]
    many = third.distinct > max(10, 2 * item.distinct) and all(map(str.isalnum, third.cells))
    like_items = user.pairs_with(item) < 0.9 * user.pairs_with(third) or third.size > 100
    if many and like_items and not third.holds_times:
        raise InputError(
            f"{table.name}: {item} has the few small values of a rating, and {third} the many of "
            f"an item. If so, {option(user, third, item)}. If not, {option(user, item)}."
        )


def refuse_rounded(ids: Coded, error: Error) -> None:
    """A spreadsheet keeps 15 figures of a number and saves 6 in a CSV, which merges long ids."""
    rounded = ids.texts.str.contains(r"^\d[.,]\d+[Ee]\+[12]\d$").to_numpy()
    if rounded.any() and ids.counts[rounded].sum() > 1:
        raise ids.blamer(error)(
            rounded,
            "a spreadsheet seems to have rounded ids such as {}, so different ones may now be "
            "equal. Export them again as text. If they are right, name the column with --columns.",
        )


def check_ids(table: SourceTable, roles: dict[str, int], given: Roles, ratings: Ratings) -> None:
    """A weak name needs the values' support: items that several users share.

    They do not if `title` is each review's headline, or if `author` wrote the book.
    """
    items, size = table.columns[roles["item"]], len(ratings)
    listed = "item" not in given and items.mostly(r"\[.*\]|\d+([ ,;|]+\d+)+")
    if listed and ratings.n_users == size > 1:
        raise InputError(
            f"{table.name}: {items} seems to hold lists, such as {quoted(items.cells[0])}. "
            f"Give each item a row, or name the item with --columns.{_LISTS * (table.width == 2)}"
        )
    share = ratings.n_items / size
    lone = size >= 10 and (share > 0.9 or (share > 0.5 and ratings.n_users > 0.95 * size))
    for role in ("item", "user"):
        rank = names.rank(name := table.columns[roles[role]].name, role)
        if names.is_id(name):  # Such as the only other id, which may be each review's own.
            weak = rank is None and role == "item" and bool(name)
        else:
            weak = rank in (2, 3) and name.lower() != "email"
        if weak and lone and role not in given:
            raise InputError(
                f"{table.name}: no column surely names the {role}. It could be {quoted(name)}, but "
                f"then {size:,} ratings are on {ratings.n_items:,} different items. "
                f"Export it with a column of {role} ids, or name one with --columns {role}=NAME."
            )
