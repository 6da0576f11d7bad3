"""Every rating and item with its fate, so that any id can be looked up after the scan."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from shillscope.core.arrays import Array, Bools
from shillscope.data.ratings import Ratings
from shillscope.scanning.tables import entries_frame, measured


def rating_records(ratings: Ratings, removed: Bools, entries: Array) -> pl.DataFrame:
    """Users and items are by position, which keeps a large file's table small."""
    rating = pl.when(ratings.scale.is_counts or not ratings.scale.is_clicks).then("rating")
    return entries_frame(ratings, entries).with_columns(
        pl.col("user", "item").cast(pl.UInt32), rating=rating, removed=removed[entries]
    )


def item_records(ratings: Ratings, removed: Bools, titles: Mapping[str, str]) -> pl.DataFrame:
    """For each item, how many ratings are `kept` and `removed`, and the kept ones' `mean`."""
    items, kept = ratings.rows.indices, ~removed
    counts = np.bincount(items[kept], minlength=ratings.n_items)
    totals = np.bincount(items, measured(ratings) * kept, ratings.n_items)
    has_mean = (pl.col("kept") > 0) & (not ratings.scale.is_clicks)
    table = pl.DataFrame({"item": ratings.items.ids, "kept": counts, "total": totals})
    return table.select(
        "item",
        "kept",
        title=pl.col("item").replace_strict(titles, default=None, return_dtype=pl.String),
        removed=ratings.item_counts - counts,
        mean=pl.when(has_mean).then(pl.col("total") / pl.col("kept")),
    )


def beside_others(given: pl.DataFrame, items: pl.DataFrame) -> pl.DataFrame:
    """Rating records with the other kept ratings of each item. `items` has their `position`."""
    own = (~pl.col("removed")).cast(int)
    others = pl.col("kept") - own
    mean = (pl.col("mean") * pl.col("kept") - own * pl.col("rating")) / others
    known = items.select("title", "kept", "mean", item="position", item_id="item")
    return (
        given.join(known, on="item")
        .with_columns(others=others, others_mean=pl.when(others > 0).then(mean))
        .sort("user", "time", "item")
    )
