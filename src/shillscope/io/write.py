"""Writing ratings: as a new file, or back in the format they came in."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from shillscope.core.arrays import Bools
from shillscope.core.errors import InputError
from shillscope.core.threads import parallel_map
from shillscope.data.ratings import Ratings
from shillscope.data.scale import CLICKS
from shillscope.io.origin import TableOrigin, content_hash
from shillscope.io.reading.columns import Long
from shillscope.io.reading.entries import block_entries
from shillscope.io.reading.options import Options
from shillscope.io.reading.remembered import remember
from shillscope.io.reading.research import ItemLists
from shillscope.io.reading.values import shows_scale
from shillscope.io.tables import write_exact, writing


def write_ratings(ratings: Ratings, path: Path) -> None:
    """Write a CSV, in a staging folder, that reads back with no options and each id exact."""
    frame, values = ratings.to_frame(), ratings.rows.values
    if (values % 1 == 0).all():
        frame = frame.with_columns(pl.col("^(rating|count)$").cast(pl.Int64))
    if ratings.scale == CLICKS and "event" in frame.columns:  # Or reading would weigh the events.
        frame = frame.rename({"rating": "count"})
    elif ratings.scale == CLICKS or ratings.scale.is_counts:
        frame = frame.drop("rating")
    write_exact(frame, path)
    if not ratings.scale.is_counts and not shows_scale(values, ratings.scale):
        remember(path, Options(scale=ratings.scale))


def split_names(ratings: Ratings) -> tuple[str, str]:
    """The names of the two files that `split_source` writes."""
    suffix = ratings.origin.table.suffix if isinstance(ratings.origin, TableOrigin) else ".csv"
    return f"cleaned{suffix}", f"removed{suffix}"


def split_source(ratings: Ratings, removed: Bools, folder: Path) -> tuple[Path, Path]:
    """Share out the source's own rows between `cleaned.*` and `removed.*`.

    `removed` marks entries of `ratings.rows`. Every row of a removed pair goes, superseded or
    not, and so does every row of a user who has no entry left.
    """
    cleaned_path, removed_path = (folder / name for name in split_names(ratings))
    origin = ratings.origin
    if not isinstance(origin, TableOrigin):
        write_ratings(ratings.keep(~removed), cleaned_path)
        write_ratings(ratings.keep(removed), removed_path)
        return cleaned_path, removed_path
    _require_unchanged(origin)
    table, layout, removal = origin.table, origin.layout, _Removal(ratings, removed)
    if isinstance(layout, Long):
        layout = Long({role: layout.roles[role] for role in ("user", "item")}, {})
    dropped = []

    def share_out(block: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        entries = block_entries(table, layout, block)
        gone = removal.covers(entries)
        if "column" in entries.columns:
            return _split_wide(block, entries.filter(~gone), entries.filter(gone))
        return block.filter(~gone), block.filter(gone)

    def kept() -> Iterator[pl.DataFrame]:
        for stays, goes in parallel_map(share_out, table.blocks(layout.positions, whole=True)):
            # Serialized, since a few rows of text would keep their whole block in memory.
            dropped.append(goes.write_ipc(None, compression="lz4").getvalue())
            yield stays

    with writing():
        table.write(cleaned_path, kept())
        table.write(removed_path, map(pl.read_ipc, dropped))
    for path, part in ((cleaned_path, ~removed), (removed_path, removed)):
        shown = ratings.scale != origin.scale or shows_scale(
            ratings.rows.values[part], origin.scale
        )
        options = origin.options
        if isinstance(table, ItemLists):  # A few short lists look like a table.
            options = replace(options, layout="lists")
        remember(path, options if shown else replace(options, scale=origin.scale))
    return cleaned_path, removed_path


class _Removal:
    """The removed users and pairs, by id. Finding rows so needs no map from entries to rows."""

    def __init__(self, ratings: Ratings, removed: Bools) -> None:
        counts = ratings.rows.sums(removed)
        whole = (counts > 0) & (counts == ratings.user_counts)
        self._users = ratings.users.ids.filter(whole)
        single = np.flatnonzero(removed & ~np.repeat(whole, ratings.user_counts))
        owners = np.searchsorted(ratings.rows.indptr, single, side="right") - 1
        items = ratings.items.take(ratings.rows.indices[single])
        self._pairs = pl.DataFrame({"user": ratings.users.take(owners), "item": items})

    def covers(self, entries: pl.DataFrame) -> Bools:
        gone = np.array(entries["user"].is_in(self._users.implode()).fill_null(False).to_numpy())
        if len(self._pairs):
            found = entries.with_row_index().join(self._pairs, on=("user", "item"), how="semi")
            gone[found["index"].to_numpy()] = True
        return gone


def _split_wide(
    block: pl.DataFrame, staying: pl.DataFrame, going: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A row that loses only some of its ratings is in both files, each with its share."""
    touched = pl.col("line").is_in(going["line"].implode())
    left = pl.col("line").is_in(staying["line"].implode())

    def without(rows: pl.DataFrame, cells: pl.DataFrame) -> pl.DataFrame:
        emptied = cells.filter(touched & left).group_by("line").agg(emptied="column")
        return rows.join(emptied, "line", "left", maintain_order="left")

    return without(block.filter(left | ~touched), going), without(block.filter(touched), staying)


def _require_unchanged(origin: TableOrigin) -> None:
    table = origin.table
    gone = not table.copy and not all(path.is_file() for path in table.paths)
    if gone or content_hash(table) != origin.sha256:
        raise InputError(
            f"{origin.name} has changed or gone since it was read, so its rows cannot be copied. "
            "Run again on the file as it is now."
        )
