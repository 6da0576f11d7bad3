"""The small tables behind a scan report's pictures. Their size does not grow with the data."""

import numpy as np
import polars as pl

from shillscope.core.arrays import Array, Bools
from shillscope.data.ratings import Ratings
from shillscope.detectors.detection import Campaign
from shillscope.scanning.page.charts import HeatMap, History
from shillscope.scanning.tables import entries_frame

MAP_ACCOUNTS, MAP_OTHERS, MAP_ITEMS, MAP_TARGETS = 24, 12, 32, 16
PERIODS = 48
LEVELS = 11


def heat_map(ratings: Ratings, campaign: Campaign, flagged: Bools) -> HeatMap:
    """The items a campaign shares most, and who rated most of them, within it and outside."""
    shown = _shared_items(ratings, campaign)
    columns = pl.DataFrame(
        {"item": shown, "id": ratings.items.take(shown), "target": np.isin(shown, campaign.targets)}
    ).with_row_index("column")
    entries = np.flatnonzero(np.isin(ratings.rows.indices, shown, kind="table"))
    given = entries_frame(ratings, entries).join(columns, on="item")
    users = given["user"].to_numpy()

    def cells(eligible: Bools, most: int) -> pl.DataFrame:
        rows = given.filter(eligible).group_by("user").len().sort(-pl.col("len").cast(int), "user")
        chosen = given.join(rows.head(most).with_row_index("row"), on="user")
        names = ratings.users.take(chosen["user"].to_numpy())
        return chosen.select("row", "column", "rating", account=names).sort("row", "column")

    inside = cells(np.isin(users, campaign.accounts), MAP_ACCOUNTS)
    return HeatMap(columns, inside, cells(~flagged[users], MAP_OTHERS))


def _shared_items(ratings: Ratings, campaign: Campaign) -> Array:
    """Targets first. Some get a place even if few of the accounts rated them."""
    rated = ratings.rows.indices[ratings.rows.entries(campaign.accounts)[1]]
    items, counts = np.unique(rated, return_counts=True)
    items = items[np.argsort(-counts, kind="stable")]
    is_target = np.isin(items, campaign.targets)
    has_place = is_target & (np.cumsum(is_target) <= MAP_TARGETS)
    chosen = np.argsort(~has_place, kind="stable")[:MAP_ITEMS]
    return items[chosen[np.argsort(~is_target[chosen], kind="stable")]]


def history(ratings: Ratings, item: int, accounts: Array, removed: Bools) -> History:
    """How one item was rated by these accounts, and in the ratings that are kept."""
    entries = np.flatnonzero(ratings.rows.indices == item)
    given = entries_frame(ratings, entries)
    given = given.with_columns(inside=np.isin(given["user"].to_numpy(), accounts))
    given = given.filter(pl.col("inside") | pl.Series(~removed[entries]))
    rating, scale = pl.col("rating"), ratings.scale
    if given["rating"].n_unique() > LEVELS:
        step = scale.span / (LEVELS - 1)
        even = ((rating - scale.low) / step).round() * step + scale.low
        rating = rating.round_sig_figs(1) if scale.is_counts else even  # Counts have a long tail.
    levels = given.group_by("inside", rating.round(6)).len("ratings").sort("inside", "rating")
    timed = given.drop_nulls("time")
    return History(ratings.items[item], levels, _periods(timed) if timed["inside"].any() else None)


def _periods(given: pl.DataFrame) -> pl.DataFrame:
    """For equal stretches of time, the ratings given and the mean so far."""
    times = given["time"].dt.epoch("ms")
    first, last = times.sort()[[0, -1]]
    length = max((last - first) // PERIODS + 1, 1000)
    rating, outside = pl.col("rating"), ~pl.col("inside")
    return (
        given.group_by(start=first + (times - first) // length * length)
        .agg(
            inside=pl.col("inside").sum(),
            outside=outside.sum(),
            total=rating.sum(),
            others=rating.filter(outside).sum(),
        )
        .sort("start")
        .select(
            "start",
            "inside",
            "outside",
            end=pl.col("start") + length,
            mean_with=pl.col("total").cum_sum() / (pl.col("inside") + pl.col("outside")).cum_sum(),
            mean_without=(pl.col("others").cum_sum() / pl.col("outside").cum_sum()).fill_nan(None),
        )
    )
