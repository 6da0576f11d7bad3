"""The pictures of a scan's evidence."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import altair as alt
import polars as pl

from shillscope.data.scale import Scale
from shillscope.report.charts import BLUE, GREY, HALF, INK, RED, Chart
from shillscope.report.words import item_name, shorten

THESE, OTHERS = "These accounts", "Everyone else"
_WHO = alt.Color(
    "who:N", scale=alt.Scale(domain=[THESE, OTHERS], range=[RED, "#8794A3"]), title=None
)
_WHOLE = alt.Axis(format=",d", tickCount=3, labelExpr="datum.value % 1 ? '' : datum.label")
ROW_HEIGHT, NAME_WIDTH = 11, 70


@dataclass(frozen=True)
class HeatMap:
    items: pl.DataFrame
    """For each `column`, the item's `id` and whether it is a `target`."""
    accounts: pl.DataFrame
    """A `rating` by `row` and `column`, with the row's `account`."""
    others: pl.DataFrame


@dataclass(frozen=True)
class History:
    item: str
    levels: pl.DataFrame
    """How many `ratings` there are of each `rating`, from `inside` the group and not."""
    periods: pl.DataFrame | None
    """From `start` to `end`, the ratings from `inside` and `outside`, and the means so far."""


def heat_map_chart(heat_map: HeatMap, scale: Scale, titles: Mapping[str, str]) -> Chart:
    names = [
        ("● " if is_target else "") + shorten(titles.get(item, item), 18)
        for item, is_target in heat_map.items["id", "target"].rows()
    ]
    width = min(HALF - NAME_WIDTH, 200 + 13 * len(names))
    x = alt.X("column:O", scale=alt.Scale(domain=list(range(len(names)))), axis=None)

    def grid(cells: pl.DataFrame, title: str) -> Any:
        axis = alt.Axis(labels=False, ticks=False, domain=False, orient="right")
        y = alt.Y("row:O", axis=axis, title=title)
        height = max(ROW_HEIGHT * cells["row"].n_unique(), 70)
        marks = alt.Chart(cells.drop("account")).mark_rect(
            stroke="white", strokeWidth=0.6, aria=False
        )
        rows = cells["row", "account"].unique(maintain_order=True)
        rows = rows.with_columns(account=pl.Series([shorten(name, 14) for name in rows["account"]]))
        text = alt.Chart(rows).mark_text(align="right", dx=-4, fontSize=9, color=INK, aria=False)
        return alt.layer(
            marks.encode(x, y, _rating_colour(scale)),
            text.encode(y, x=alt.value(0), text="account:N"),
            width=width,
            height=height,
            view=alt.ViewBackground(fill="#F4F6F9"),
        )

    labels = (
        alt.Chart(
            heat_map.items.select("column", "target", name=pl.Series(names)), width=width, height=1
        )
        .mark_text(angle=270, align="right", baseline="middle", fontSize=10, aria=False)
        .encode(
            x,
            text="name:N",
            color=alt.when("datum.target").then(alt.value(RED)).otherwise(alt.value(INK)),
        )
    )
    groups = {"Campaign": heat_map.accounts, "Others": heat_map.others}
    grids = [grid(cells, title) for title, cells in groups.items() if len(cells)]
    outside = " and outside it" if len(heat_map.others) else ". No account that was kept rated any"
    return Chart(
        alt.vconcat(*grids, labels, spacing=8),
        "Who rated what",
        "Columns: targets (●) and the other items that the campaign shares most. Rows: the "
        f"accounts that rated most of them, inside the campaign{outside}.",
    )


def _rating_colour(scale: Scale) -> Any:
    if scale.is_clicks:
        return alt.ColorValue(BLUE)
    if scale.is_binary:
        legend = alt.Legend(title=None, labelExpr="datum.value ? 'Like' : 'Dislike'")
        return alt.Color(
            "rating:O", scale=alt.Scale(domain=[1, 0], range=[BLUE, RED]), legend=legend
        )
    ends = [scale.low, scale.midpoint, scale.high]
    ramp = alt.Scale(domain=ends, range=[RED, GREY, BLUE], interpolate="rgb")
    legend = alt.Legend(titleOrient="left", gradientLength=140, gradientThickness=10, values=ends)
    return alt.Color("rating:Q", scale=ramp, legend=legend, title="Rating")


def history_chart(history: History, scale: Scale, titles: Mapping[str, str]) -> Chart:
    """A timeline where the ratings have times, and otherwise their spread."""
    name = item_name(history.item, titles.get(history.item))
    noun = "Users" if scale.is_counts else "Clicks" if scale.is_clicks else "Ratings"
    if history.periods is None:
        return Chart(_levels(history.levels, scale, noun), f"{noun} of {name}")
    parts, caption = [_counts(history.periods, noun)], ""
    if not scale.is_clicks:
        parts.insert(0, _means(history.periods, scale))
        caption = "Solid line: with these accounts. Dashed line: without them."
    chart = alt.vconcat(*parts, spacing=10).resolve_scale(x="shared")
    return Chart(chart, f"{noun} of {name} over time", caption)


def _means(periods: pl.DataFrame, scale: Scale) -> Any:
    title, spec, ends = "Mean rating so far", ",~f", [scale.low, scale.high]
    if scale.is_binary:
        title, spec, ends = "Share of likes so far", ".0%", [0, 1]
    steps = pl.concat([periods, periods.tail(1).with_columns(start="end")])
    base = alt.Chart(steps, width=HALF, height=130).encode(
        alt.X(
            "start:T",
            scale=alt.Scale(type="utc"),
            axis=alt.Axis(labels=False, title=None, tickCount=5),
        )
    )

    def line(field: str, **style: Any) -> Any:
        y = alt.Y(
            f"{field}:Q", title=title, scale=alt.Scale(domain=ends), axis=alt.Axis(format=spec)
        )
        return base.mark_line(interpolate="step-after", aria=False, **style).encode(y)

    return line("mean_without", color=INK, strokeDash=[4, 3]) + line("mean_with", color=RED)


def _counts(periods: pl.DataFrame, noun: str) -> Any:
    outside, total = pl.col("outside"), pl.col("outside") + pl.col("inside")
    bars = pl.concat(
        periods.select("start", "end", who=pl.lit(who), low=low, high=high)
        for who, low, high in ((OTHERS, 0 * outside, outside), (THESE, outside, total))
    )
    axis = alt.Axis(title="Time (UTC)", tickCount=5, format=_time_format(periods))
    return (
        alt.Chart(bars.filter(pl.col("high") > pl.col("low")), width=HALF, height=130)
        .mark_rect(aria=False)
        .encode(
            alt.X("start:T", scale=alt.Scale(type="utc"), axis=axis),
            alt.X2("end"),
            alt.Y("low:Q", title=f"New {noun.lower()}", axis=_WHOLE),
            alt.Y2("high"),
            _WHO,
        )
    )


def _time_format(periods: pl.DataFrame) -> str:
    days = (periods["end"][-1] - periods["start"][0]) / 86_400_000
    return "%b %Y" if days > 150 else "%Y-%m-%d" if days > 5 else "%d %b %H:%M"


def _levels(levels: pl.DataFrame, scale: Scale, noun: str) -> Any:
    who = pl.when("inside").then(pl.lit(THESE)).otherwise(pl.lit(OTHERS))
    axis = alt.Axis(labelAngle=0, format=",.3~r", title="Rating given")
    if scale.is_counts:
        axis = alt.Axis(labelAngle=0, format=",.3~r", title="Count")
    elif scale.is_binary or scale.is_clicks:
        liked = "Click" if scale.is_clicks else "Like"
        words = f"datum.value || {int(scale.is_clicks)} ? '{liked}' : 'Dislike'"
        axis = alt.Axis(labelAngle=0, labelExpr=words, title=None)
    return (
        alt.Chart(levels.with_columns(who=who), width=HALF, height=260)
        .mark_bar()
        .encode(
            alt.X("rating:O", axis=axis),
            alt.XOffset("who:N"),
            alt.Y("ratings:Q", title=f"Number of {noun.lower()}", axis=_WHOLE),
            _WHO,
        )
    )
