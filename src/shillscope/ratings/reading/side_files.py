"""Tables that say one thing about each user or item: labels, titles and groups."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from shillscope.core.arrays import Array
from shillscope.core.errors import InputError
from shillscope.ratings.reading import names
from shillscope.ratings.reading.columns import by_name
from shillscope.ratings.reading.formats import open_table
from shillscope.ratings.reading.options import Options
from shillscope.ratings.reading.table import Table, quoted
from shillscope.ratings.reading.values import LABELS, MISSING, VERDICTS, mostly, numbers_of

if TYPE_CHECKING:
    from shillscope.ratings.matrix import Ratings


def read_labels(source: Any, ratings: "Ratings", encoding: str | None = None) -> Array:
    """For each user of `ratings`: 1 if labelled fake, 0 if genuine, and -1 with no label.

    `source` is a file or a frame with `user` and `label`. It may cover only some of the users,
    and may name users who have no ratings.
    """
    table, pairs, position = _read_pairs(source, "user", "label", encoding)
    text = pairs["value"].str.strip_chars().str.to_lowercase()
    worded = text.replace_strict(LABELS, default=None, return_dtype=pl.Float64)
    pairs = pairs.with_columns(label=worded.fill_null(pl.Series(numbers_of(text))))
    pairs = pairs.filter(~text.is_in([*MISSING, "unknown"]))
    for line, _, value, _ in pairs.filter(~pl.col("label").is_in([0.0, 1.0])).iter_rows():
        remedy = "Write 1 for fake, 0 for genuine, or leave it empty."
        raise table.error(line, position, f"{quoted(value)} is not a label. {remedy}")
    if table.names and names.says_genuine(table.names[position]):
        for line, _, value, _ in pairs.filter(
            ~pl.col("value").str.to_lowercase().is_in(list(VERDICTS))
        ).iter_rows():
            raise table.error(
                line,
                position,
                f"{quoted(value)} could mean fake or genuine under this name. "
                "Call the column label, and write 1 for fake and 0 for genuine.",
            )
    for form in ("NFC", "NFD"):  # The same accents, as different systems store them.
        key, respelt = pairs["key"], pairs["key"].str.normalize(form)
        only_so = (ratings.users.find(key) < 0) & (ratings.users.find(respelt) >= 0)
        pairs = pairs.with_columns(key=respelt.zip_with(pl.Series(only_so), key))
    _refuse_conflicts(table, pairs, "user", "label")
    users = ratings.users.find(pairs["key"])
    known = users >= 0
    labels = np.full(ratings.n_users, -1, np.int8)
    labels[users[known]] = pairs["label"].to_numpy()[known]
    if not known.all():
        _refuse_respelt(table, pairs.filter(~known), ratings.users.ids.filter(labels < 0))
    if len(users) and not known.any():
        raise InputError(
            f"None of the users in {table.name} has ratings. Ids must match exactly: it has "
            f"{quoted(pairs['key'][0])}, and the ratings have {quoted(ratings.users[0])}."
        )
    return labels


def read_titles(source: Any, encoding: str | None = None) -> dict[str, str]:
    """Each item's title, from a file or a frame whose first columns are the id and the title."""
    _, pairs, _ = _read_pairs(source, "item", "title", encoding)
    pairs = pairs.unique("key", keep="first", maintain_order=True)
    return dict(zip(pairs["key"], pairs["value"], strict=True))


def read_item_groups(source: Any, encoding: str | None = None) -> dict[str, str]:
    """Each item's group, from a file or a frame with `item` and `group`."""
    table, pairs, _ = _read_pairs(source, "item", "group", encoding)
    _refuse_conflicts(table, pairs, "item", "value")
    return dict(zip(pairs["key"], pairs["value"], strict=True))


def _read_pairs(
    source: Any, key: str, value: str, encoding: str | None
) -> tuple[Table, pl.DataFrame, int]:
    """The table, the `line`, `key` and `value` of each row with a value, and that column."""
    table, _ = open_table(source, Options.of(encoding=encoding))
    remedy = f"Give it a header with the columns {key} and {value}"
    free = list(range(table.width))
    value_at = by_name(table, value, free, remedy)
    free = [position for position in free if position != value_at]
    key_at = by_name(table, key, free, remedy)
    if table.names and "id" in (lower := [name.lower() for name in table.names]):
        sure = key_at is not None and names.rank(table.names[key_at], key) == 0
        key_at = key_at if sure else lower.index("id")
    free = [p for p in free if p != key_at and (not table.names or table.names[p] or len(free) < 3)]
    if len(free) < (key_at is None) + (value_at is None):
        raise InputError(f"{table.name} has only one column. {remedy}.")
    if not table.can_be_wide and key_at is None and value_at is None:
        raise InputError(f"{table.name} needs an object for each {key}, with {key} and {value}.")
    key_at = free.pop(0) if key_at is None else key_at
    if value_at is None and value == "label" and table.names and len(free) > 1:
        raise InputError(f"{table.name}: cannot tell which column is the label. {remedy}.")
    if value == "title":  # A year may come first.
        free.sort(key=lambda position: mostly(str.isdecimal, table.column(position)))
    value_at = free[0] if value_at is None else value_at
    positions = [key_at, value_at]
    blocks = [table.cells(block, positions) for block in table.blocks(positions)]
    schema = {"line": pl.UInt32, "key": pl.String, "value": pl.String}
    pairs = pl.concat(
        [
            pl.DataFrame(schema=schema),
            *(b.select("line", key=str(key_at), value=str(value_at)) for b in blocks),
        ]
    ).filter(pl.col("value") != "")
    for line in pairs.filter(pl.col("key").fill_null("") == "")["line"]:
        raise table.error(line, key_at, f"the {key} is empty. Fill it in, or delete the row.")
    return table, pairs, value_at


def _refuse_conflicts(table: Table, pairs: pl.DataFrame, kind: str, column: str) -> None:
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


def _refuse_respelt(table: Table, unknown: pl.DataFrame, unlabelled: pl.Series) -> None:
    """A spreadsheet turns the id 0042 into 42, and its label would then go unused."""

    def loosely(column: str) -> pl.Expr:
        text = pl.col(column).str.strip_chars().str.strip_prefix("'")
        return text.str.replace(r"^0*([0-9]+)(\.0)?$", "${1}").alias("loose")

    near = unknown.with_columns(loosely("key")).join(
        unlabelled.to_frame("user").with_columns(loosely("user")), on="loose"
    )
    for line, key, user in near.sort("line").select("line", "key", "user").iter_rows():
        raise table.error(
            line,
            None,
            f"there is no user {quoted(key)}, but there is {quoted(user)}. Write the id exactly "
            "as in the ratings. A spreadsheet keeps leading zeros only in a text column.",
        )
