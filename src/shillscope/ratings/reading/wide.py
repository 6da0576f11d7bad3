"""Wide tables: a row for each user and a column for each item, or the reverse."""

import re
from dataclasses import dataclass

from shillscope.core.errors import InputError
from shillscope.ratings.reading import names
from shillscope.ratings.reading.roles import ROLES, Roles
from shillscope.ratings.reading.table import Table
from shillscope.ratings.reading.times import looks_like_times
from shillscope.ratings.reading.values import is_missing, is_rating, magnitude, mostly

TOTALS = r"(?i)^(grand )?(totals?|sum|summe|gesamt|average|avg|mean)\W*$"
"""How a spreadsheet's summary row or column is named."""
_COLUMNS_TRIED = 200


@dataclass(frozen=True)
class Wide:
    rows: str
    """`user` or `item`."""
    key: int
    values: tuple[int, ...]

    @property
    def across(self) -> str:
        return "item" if self.rows == "user" else "user"

    @property
    def positions(self) -> list[int]:
        return [self.key, *self.values]


def looks_wide(table: Table) -> bool:
    """Whether each id has one row, and most other columns have unknown names and hold ratings."""
    if not (table.names and table.can_be_wide):
        return False
    header, key = table.names, _key(table)
    others = [p for p in range(table.width) if p != key and header[p]][:_COLUMNS_TRIED]
    others = [p for p in others if not re.match(TOTALS, header[p])]
    rated = [p for p in others if not _is_extra(table, p) and magnitude(table.column(p)) <= 100]
    usual = [p for p in others if names.roles_of(header[p]).intersection(ROLES[:3])]
    # Among many items, one may well be called "Stars" or "Game".
    if len(rated) < max(2, 0.7 * len(others)) or 8 * len(usual) > len(others):
        return False
    ids = [cell for cell in table.column(key) if cell]
    sparse = any(is_missing(cell) for position in rated for cell in table.column(position))
    keyed = bool(names.roles_of(header[key]) & {"user", "item"}) or names.is_index(header[key])
    keyed = keyed or header[key].lower() == "name"
    if names.rank(header[others[0]], "item") == 0 or names.words(header[others[0]])[-1:] == ("id",):
        return False
    if not sparse and header in (["", "0", "1", "2"], ["", "0", "1", "2", "3"]):
        return False  # pandas wrote a long table whose columns have no names.
    return len(set(ids)) > 0.9 * len(ids) and (sparse or keyed or len(rated) > 3)


def wide_layout(table: Table, given: Roles) -> Wide:
    if table.names is None or not table.can_be_wide:
        raise InputError(
            f"--layout wide needs a table whose header names the items, and {table.name} has none. "
            "Add --header if its first row does."
        )
    rows = next((role for role in ("user", "item") if role in given), None)
    key = given.get(rows or "")
    if rows is None or key is None:
        key = _key(table)
        rows = "item" if names.roles_of(table.names[key]) - {"title"} == {"item"} else "user"
    values = tuple(
        position
        for position, name in enumerate(table.names)
        if position != key
        and not (position < key and names.is_index(name))
        and not _is_extra(table, position)
    )
    if not values:
        raise InputError(f"{table.name} has no column of ratings, so --layout wide does not fit.")
    return Wide(rows, key, values)


def _key(table: Table) -> int:
    """The column of ids: the one with a user's name, near either end, or else the first."""
    header = table.names or []
    ends = [position for position in (0, 1, 2, table.width - 1) if position < table.width]
    if names.roles_of(header[0]) & {"user", "item"}:
        return 0
    return next((p for p in ends if names.rank(header[p], "user") in (0, 1)), 0)


def _is_extra(table: Table, position: int) -> bool:
    """Whether a column holds totals, times or text. A few bad cells are errors instead."""
    if table.names and re.match(TOTALS, table.names[position]):
        return True
    cells = [cell for row in table.sample[:50] if not is_missing(cell := row[position])]
    return len(cells) > 2 and (not mostly(is_rating, cells) or looks_like_times(cells))
