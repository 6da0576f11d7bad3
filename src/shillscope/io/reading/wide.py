"""Wide tables: a row for each user and a column for each item, or the reverse."""

import re
from dataclasses import dataclass

from shillscope.core.errors import InputError
from shillscope.io.reading import names
from shillscope.io.reading.cells import are_times, is_missing, is_rating, mostly, sizes
from shillscope.io.reading.roles import MAIN, Roles
from shillscope.io.reading.table import Column, SourceTable

TOTALS = r"(?i)^(grand )?(totals?|sum|summe|gesamt|average|avg|mean)\W*$"
"""How a spreadsheet's summary row or column is named."""
_COLUMNS_TRIED = 200


@dataclass(frozen=True)
class Wide:
    rows: str
    """`user` or `item`."""
    key: int | None
    """The column of ids. With none, a user's id is the number of the row."""
    values: tuple[int, ...]

    @property
    def across(self) -> str:
        return "item" if self.rows == "user" else "user"

    @property
    def positions(self) -> list[int]:
        return [*self.values] if self.key is None else [self.key, *self.values]


def looks_wide(table: SourceTable) -> bool:
    """Whether each id has one row, and most other columns have unknown names and hold ratings."""
    if table.names is None:
        return _is_matrix(table)
    if not table.can_be_wide or not (key := key_column(table)):
        return False
    others = [column for column in table.columns if column is not key and column.name]
    others = [column for column in others[:_COLUMNS_TRIED] if not _is_summary(table, column)]
    rated = [column for column in others if not _is_extra(table, column) and column.size <= 100]
    usual = [column for column in others if names.roles_of(column.name).intersection(MAIN[:3])]
    # Among many items, one may well be called "Stars" or "Game".
    if len(rated) < max(2, 0.7 * len(others)) or 8 * len(usual) > len(others):
        return False
    if names.rank(others[0].name, "item") == 0 or names.is_id(others[0].name):
        return False
    sparse = any(is_missing(cell) for column in rated for cell in column.cells)
    if not sparse and table.names in (["", "0", "1", "2"], ["", "0", "1", "2", "3"]):
        return False  # pandas wrote a long table whose columns have no names.
    ids = [cell for cell in key.cells if cell]
    keyed = _names_ids(key) or names.is_index(key.name) or key.name.lower() == "name"
    return len(set(ids)) > 0.9 * len(ids) and (sparse or keyed or len(rated) > 3)


def wide_layout(table: SourceTable, given: Roles) -> Wide:
    if not table.can_be_wide:
        raise InputError(f"--layout wide does not fit {table.kind}. Give each rating an object.")
    rows = "user" if "user" in given else "item"
    if not (key := given.get(rows)):
        key = key_column(table)
        rows = "item" if key and names.roles_of(key.name) - {"title"} == {"item"} else "user"
    values = tuple(
        column.position
        for column in table.columns[_counts_ratings(table) :]
        if column is not key
        and not (key and column.position < key.position and names.is_index(column.name))
        and not _is_extra(table, column)
    )
    if not values:
        raise InputError(f"{table.name} has no column of ratings, so --layout wide does not fit.")
    return Wide(rows, key.position if key else None, values)


def key_column(table: SourceTable) -> Column | None:
    """The column of ids: the one with a user's name, near either end, or else the first."""
    first = table.columns[0]
    if table.names:
        ends = (*table.columns[:3], table.columns[-1])
        named = [column for column in ends if names.rank(column.name, "user") in (0, 0.5, 1)]
        if _names_ids(first) or named or names.is_index(first.name):
            return first if _names_ids(first) or not named else named[0]
    numeric = all(is_missing(cell) or is_rating(cell) for cell in first.cells)
    like_ids = first.distinct > 0.9 * len(first.cells) and "-" not in "".join(first.cells)
    return None if _counts_ratings(table) or (numeric and not like_ids) else first


def _names_ids(column: Column) -> bool:
    return bool(names.roles_of(column.name) & {"user", "item"})


def _is_matrix(table: SourceTable) -> bool:
    """With no header: many columns of ratings, the first two included unless one holds ids."""
    first, rest = table.columns[:2], table.columns[2:_COLUMNS_TRIED]
    if len(rest) < 8 or any(_is_extra(table, column) or column.size > 100 for column in rest):
        return False
    top = max(sizes({cell for column in rest for cell in column.cells}), default=0)
    return not any(
        _is_extra(table, column) or max(sizes(column.cells), default=0) > 1.1 * top
        for column in first[bool(key_column(table) or _counts_ratings(table)) :]
    )


def _counts_ratings(table: SourceTable) -> bool:
    """Whether the first column says how many ratings each row has, as in Jester's files."""
    unrated, rows = re.compile(r"99([.,]0+)?").fullmatch, table.sample[:50]
    if table.names or not all(row[0].isdecimal() and len(row[0]) < 6 for row in rows):
        return False
    # In a cleaned file, a row may have fewer ratings than its count.
    lost = [int(row[0]) - sum(not (is_missing(c) or unrated(c)) for c in row[1:]) for row in rows]
    return min(lost) == 0 and any(unrated(cell) for row in rows for cell in row[1:])


def _is_summary(table: SourceTable, column: Column) -> bool:
    """Totals, and among many items also facts about the row, such as `n-votes` or `group-id`."""
    fact = re.compile(r"(?i)(n|num|count|total|avg|mean)[-_]\w|.*\w[-_](id|count|total)$").match
    last = (table.names or [])[-12:]
    is_fact = len(last) == 12 and fact(column.name) and not mostly(fact, last)
    return bool(is_fact or re.match(TOTALS, column.name))


def _is_extra(table: SourceTable, column: Column) -> bool:
    """Whether a column holds totals, times or text. A few bad cells are errors instead."""
    cells = [cell for cell in column.cells[:50] if not is_missing(cell)]
    unrated = len(cells) > 2 and (not mostly(is_rating, cells) or are_times(cells))
    return unrated or _is_summary(table, column)
