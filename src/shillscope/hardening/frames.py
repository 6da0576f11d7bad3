"""`apply_steps`: the steps on a frame, for a training pipeline that is not ours."""

from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from shillscope.core.arrays import Floats
from shillscope.core.errors import InputError
from shillscope.data.ratings import Ratings
from shillscope.hardening.hardened import Hardened
from shillscope.io.origin import TableOrigin
from shillscope.io.reading.cells import numbers_of
from shillscope.io.reading.columns import Long
from shillscope.io.reading.entries import block_entries


def apply_steps(frame: Any, steps: Any, **options: Any) -> Any:
    """A pandas or Polars frame's own rows and columns, as far as the steps let them count.

    `steps` is a file that `harden` wrote, a `Hardened`, or a list of steps. `options` are those of
    `read_ratings`. `cap-exposure` adds `max_share`: of all lists, the most for that item.
    """
    rules = steps if isinstance(steps, Hardened) else Hardened("popular", steps)
    frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
    ratings = Ratings.from_frame(frame, **options)
    origin = ratings.origin
    assert isinstance(origin, TableOrigin)
    if not isinstance(layout := origin.layout, Long):
        raise InputError("apply_steps takes a frame with one row for each rating, not a wide one.")
    for step in rules.steps:
        step.check(ratings)
    left, table, pair = rules.apply(ratings), origin.table, ["user", "item"]
    now = left.to_frame().select(*pair, new="rating")
    if rules.cap:
        now = now.with_columns(max_share=rules.cap.shares(left)[left.rows.indices])
    rows = (
        pl.concat(block_entries(table, layout, b).select("line", *pair) for b in table.blocks())
        .join(ratings.to_frame().select(*pair, old="rating"), pair, "left", maintain_order="left")
        .join(now, pair, "left", maintain_order="left")
        .filter(pl.col("old").is_null() | pl.col("new").is_not_null())
        .with_columns(
            is_changed=pl.col("new").ne_missing(pl.col("old")),
            share=(pl.col("new") / pl.col("old")).fill_null(1),
        )
    )
    amount = layout.roles.get("count", layout.roles.get("rating"))
    if amount is None:  # Each row is an event, so a smaller count is fewer rows.
        rows = rows.filter((pl.int_range(pl.len()) < pl.len() * pl.col("share") - 1e-9).over(pair))
    kept = nw.from_native(frame, eager_only=True)[rows["line"].to_numpy().astype(np.int64) - 1]
    if rules.cap and "max_share" in kept.columns:
        raise InputError("The frame has a column max_share, which this would replace. Rename it.")
    columns = {"max_share": rows["max_share"].to_numpy()} if rules.cap else {}
    if amount is not None and table.names and rows["is_changed"].any():
        name = next(name for name in kept.columns if str(name) == table.names[amount])
        given = _numbers(kept[name], rows["old"])
        new = given * rows["share"].to_numpy() if ratings.scale.is_counts else rows["new"]
        columns[name] = np.where(rows["is_changed"], new, given)
    series = (nw.new_series(n, v, backend=kept.implementation) for n, v in columns.items())
    return kept.with_columns(*series).to_native()


def _numbers(column: nw.Series[Any], read: pl.Series) -> Floats:
    """Text that is no plain number, such as `4 stars`, becomes what it was `read` as."""
    if column.dtype.is_numeric():
        return column.cast(nw.Float64).to_numpy()
    plain = numbers_of(pl.Series(list(map(str, column)), dtype=pl.String))
    return np.where(np.isnan(plain), read.to_numpy(), plain)
