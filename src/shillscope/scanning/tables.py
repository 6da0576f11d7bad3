"""A scan's decision as tables, in the user's own ids."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import polars as pl

from shillscope.core.arrays import Array, Bools, Floats, Longs
from shillscope.data.events import NO_TIME
from shillscope.data.ratings import Ratings
from shillscope.detectors.detection import Alert, Campaign
from shillscope.scanning.decision import Decision, entries_on


def users_table(ratings: Ratings, decision: Decision) -> pl.DataFrame:
    numbers = np.zeros(ratings.n_users, np.int64)
    for number, campaign in reversed(list(enumerate(decision.campaigns, 1))):
        numbers[campaign.accounts] = number
    places = np.full(ratings.n_users, len(decision.reasons))
    places[list(decision.reasons)] = np.arange(len(decision.reasons))
    return pl.DataFrame(
        {
            "user": ratings.users.ids,
            "score": pl.Series(decision.scores, dtype=pl.Float64),
            "flagged": decision.flagged,
            "campaign": pl.Series(numbers).replace(0, None),
            "reasons": pl.Series([*decision.reasons.values(), None], dtype=pl.String)[places],
            "kept_by_label": decision.overruled,
        }
    )


def as_campaign(alert: Alert) -> Campaign:
    """An alert is measured as a campaign on one target."""
    return Campaign(
        alert.accounts, np.array([alert.item]), (alert.intent,), alert.evidence, alert.confidence
    )


def targets_table(
    ratings: Ratings, campaigns: Sequence[Campaign], kept: Bools, titles: Mapping[str, str]
) -> pl.DataFrame:
    """A row for each campaign and target, first the targets that most accounts moved furthest.

    A campaign is measured against the `kept` ratings, so that no other campaign's fakes count.
    """
    aims = pl.DataFrame(
        [
            (number, target, intent, len(campaign.accounts), campaign.evidence, campaign.confidence)
            for number, campaign in enumerate(campaigns, 1)
            for target, intent in zip_longest(campaign.targets.tolist() or [None], campaign.intents)
        ],
        {
            "campaign": int,
            "item": pl.Int32,
            "intent": str,
            "accounts": int,
            "evidence": str,
            "confidence": float,
        },
        orient="row",
    )
    entries, numbers = campaign_entries(ratings, campaigns)
    given = (
        entries_frame(ratings, entries)
        .with_columns(campaign=numbers, kept=kept[entries])
        .group_by("campaign", "item")
        .agg(
            ratings=pl.len().cast(int),
            own=pl.col("rating").sum(),
            kept=pl.col("kept").sum().cast(int),
            own_kept=pl.col("rating").filter("kept").sum(),
            start=pl.col("time").min(),
            end=pl.col("time").max(),
        )
    )
    counts, totals = (
        pl.lit(pl.Series(np.bincount(ratings.rows.indices, column, ratings.n_items))).gather("item")
        for column in (kept, measured(ratings) * kept)
    )
    others, total = counts.cast(int) - pl.col("kept"), totals - pl.col("own_kept")
    count, has_means = others + pl.col("ratings"), not ratings.scale.is_clicks
    mean_with = pl.when(has_means & (count > 0)).then((total + pl.col("own")) / count)
    mean_without = pl.when(has_means & (others > 0)).then(total / others)
    shift = mean_with - mean_without
    success = pl.when(intent="push").then(shift).otherwise(-shift) * pl.col("ratings")
    target = pl.lit(ratings.items.ids).gather("item")
    return (
        aims.join(given, on=("campaign", "item"), how="left")
        .with_columns(pl.col("ratings", "own", "kept", "own_kept").fill_null(0), target=target)
        .sort("campaign", -success, -pl.col("ratings"), "item", nulls_last=True)
        .select(
            "campaign",
            "target",
            pl.col("target")
            .replace_strict(titles, default=None, return_dtype=pl.String)
            .alias("title"),
            "intent",
            "accounts",
            "ratings",
            others.alias("other_ratings"),
            "start",
            "end",
            mean_without.alias("mean_without"),
            mean_with.alias("mean_with"),
            shift.alias("shift"),
            "evidence",
            "confidence",
        )
    )


def campaign_entries(ratings: Ratings, campaigns: Sequence[Campaign]) -> tuple[Longs, Longs]:
    """Where each campaign's ratings of its targets lie, and the campaign's number for each."""
    parts = [entries_on(ratings, campaign.accounts, campaign.targets) for campaign in campaigns]
    numbers = np.repeat(np.arange(1, len(parts) + 1), np.array(list(map(len, parts)), int))
    return np.concatenate([np.zeros(0, np.int64), *parts]), numbers


def entries_frame(ratings: Ratings, entries: Array) -> pl.DataFrame:
    """Some ratings, with users and items by position."""
    times = np.full(len(entries), NO_TIME) if ratings.times is None else ratings.times[entries]
    return pl.DataFrame(
        {
            "user": np.searchsorted(ratings.rows.indptr, entries, side="right") - 1,
            "item": ratings.rows.indices[entries],
            "rating": measured(ratings, entries),
            "time": (pl.Series(times).replace(NO_TIME, None) * 1000).cast(pl.Datetime("ms")),
        }
    )


def measured(ratings: Ratings, entries: Array | slice = slice(None)) -> Floats:
    """Ratings as they are averaged. Likes count 1 and dislikes 0, so their mean is a share."""
    values = ratings.rows.values[entries]
    return ratings.scale.liked(values).astype(float) if ratings.scale.is_binary else values


def json_rows(table: pl.DataFrame) -> list[dict[str, Any]]:
    times = pl.col(pl.Datetime).dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    return table.with_columns(times, pl.col(pl.Float64).fill_nan(None)).to_dicts()
