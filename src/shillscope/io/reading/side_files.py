"""Tables that say one thing about each user or item: labels, titles and groups."""

from collections.abc import Collection
from typing import Any

import polars as pl

from shillscope.core.errors import InputError
from shillscope.io.reading import names
from shillscope.io.reading.columns import by_name
from shillscope.io.reading.options import Options
from shillscope.io.reading.sources import open_table
from shillscope.io.reading.table import Column, SourceTable, quoted


def read_titles(source: Any, encoding: str | None = None) -> dict[str, str]:
    """Each item's title, from a file or a frame whose first columns are the id and the title."""
    table = open_table(source, Options.of(encoding=encoding, layout="long"))
    pairs, _ = read_pairs(table, "item", "title")
    pairs = pairs.unique("key", keep="first", maintain_order=True)
    return dict(zip(pairs["key"], pairs["value"], strict=True))


def read_item_groups(source: Any) -> dict[str, str]:
    """Each item's group, from a file or a frame with `item` and `group`."""
    table = open_table(source, Options(layout="long"))
    pairs, _ = read_pairs(table, "item", "group")
    refuse_conflicts(table, pairs, "item", "value")
    return dict(zip(pairs["key"], pairs["value"], strict=True))


def read_pairs(
    table: SourceTable, key: str, value: str, ignored: Collection[Column] = ()
) -> tuple[pl.DataFrame, Column]:
    """The `line`, `key` and `value` of each row with a value, and that value's column."""
    remedy = f"Give it a header with the columns {key} and {value}"

    def named(role: str, free: list[Column]) -> Column | None:
        """The name that the remedy asks for wins over its synonyms."""
        return by_name(
            table, role, [c for c in free if names.words(c.name) == (role,)] or free, remedy
        )

    values = named(value, free := [c for c in table.columns if c not in ignored])
    keys = named(key, free := [c for c in free if c is not values])
    if not keys or names.rank(keys.name, key) != 0:
        keys = next((c for c in table.columns if c.name.lower() == "id"), keys)
    free = [c for c in free if c is not keys and (not table.names or c.name or len(free) < 3)]
    if len(free) < (not keys) + (not values):
        raise InputError(f"{table.name} has only one column. {remedy}.")
    if not (table.can_be_wide or keys or values):
        raise InputError(f"{table.name} needs an object for each {key}, with {key} and {value}.")
    keys = keys or free.pop(0)
    if not values and value == "label" and table.names and len(free) > 1:
        raise InputError(f"{table.name}: cannot tell which column is the label. {remedy}.")
    # A year may come before a title.
    values = values or min(free, key=lambda c: value == "title" and c.mostly(r"\d+"))
    pairs = table.read({"key": keys.position, "value": values.position}).filter(
        pl.col("value") != ""
    )
    for line in pairs.filter(pl.col("key").fill_null("") == "")["line"]:
        raise table.error(
            line, keys.position, f"the {key} is empty. Fill it in, or delete the row."
        )
    return pairs, values


def refuse_conflicts(table: SourceTable, pairs: pl.DataFrame, kind: str, column: str) -> None:
    first = pairs.with_columns(
        earlier=pl.col(column).first().over("key"), since=pl.col("line").first().over("key")
    )
    for row in first.filter(pl.col(column) != pl.col("earlier")).head(1).iter_rows(named=True):
        raise table.error(
            row["line"],
            None,
            f"{kind} {quoted(row['key'])} has {quoted(row['value'])} here, which contradicts "
            f"{table.unit} {row['since']}. Keep one of the two.",
        )
