"""The cost of an attack: how few fake accounts put an item into users' lists."""

import math
from typing import Any

import altair as alt
import polars as pl

from shillscope.experiments.plan import Plan
from shillscope.experiments.sampling import BANDS
from shillscope.report.audit_views import UNDEFENDED, with_system
from shillscope.report.blocks import Section
from shillscope.report.charts import BLUE, INK, RED, Chart, Charts
from shillscope.report.table import Column, Table
from shillscope.report.words import count, percent

BAND_MEANING = (
    "Popular items are the most rated ones, which hold half of all ratings. Mid-list items hold "
    "the next 40%, and obscure ones the rest."
)
MOST_SYSTEMS = 24
_SEARCHED = pl.col("targets") > pl.col("already")


def goal(plan: Plan) -> str:
    return f"into the top {plan.top_n} of {percent(plan.reach)} of users"


def cost_headline(cost: pl.DataFrame, plan: Plan) -> tuple[str, bool] | None:
    """The verdict, and whether any attack succeeded. None if no target was searched."""
    rows = with_system(cost).filter(_SEARCHED, UNDEFENDED, band="all")
    if rows.is_empty():
        return None
    weakest = rows.sort("median", "q1", -pl.col("found"), nulls_last=True).row(0, named=True)
    model = f"on {weakest['system']}"
    if weakest["median"] is not None:
        accounts = count(weakest["median"], "fake account")
        return f"{accounts} can put a typical item {goal(plan)} {model}.", True
    limit = count(weakest["limit"], "fake account")
    if weakest["found"]:
        return f"Up to {limit} can put some items, but not most, {goal(plan)} {model}.", True
    return f"No attack tried, with up to {limit}, put an item {goal(plan)}.", False


def cost_charts(cost: pl.DataFrame) -> Charts:
    rows = with_system(cost)
    systems = rows["system"].unique(maintain_order=True).head(MOST_SYSTEMS).to_list()
    rows = rows.filter(pl.col("system").is_in(systems))
    return Charts(
        [
            Chart(_quartiles(band_rows, systems), f"{band.capitalize()} items")
            for band in BANDS
            if len(band_rows := rows.filter(band=band))
        ]
    )


def _quartiles(rows: pl.DataFrame, systems: list[str]) -> Any:
    """A dot at the median on a bar between the quartiles. Open ends run to the limit."""
    limit, median = rows["limit"][0], pl.col("median")
    ticks = [10**power for power in range(int(math.log10(limit)) + 1)]
    unfound = pl.when(_SEARCHED).then(pl.lit(f"over {limit:,}")).otherwise(pl.lit("listed"))
    rows = rows.select(
        "system",
        "q1",
        "median",
        q3=pl.col("q3").fill_null(limit),
        label=median.ceil().cast(int).cast(str).fill_null(unfound),
        colour=pl.when(UNDEFENDED).then(pl.lit(RED)).otherwise(pl.lit(BLUE)),
    )
    scale = alt.Scale(type="log", domain=[0.8, max(limit, 2)], nice=False)
    axis = alt.Axis(values=ticks, format="~s", title="Fake accounts needed")
    names = alt.Axis(title=None, ticks=False, domain=False, labelPadding=8, labelLimit=210)
    base = alt.Chart(rows, width=190, height=25 * len(systems)).encode(
        alt.Y("system:N", scale=alt.Scale(domain=systems), axis=names)
    )
    coloured = base.encode(alt.Color("colour:N", scale=None))
    return alt.layer(
        coloured.mark_rule(strokeWidth=7, opacity=0.3, strokeCap="round", aria=False).encode(
            alt.X("q1:Q", scale=scale, axis=axis), alt.X2("q3")
        ),
        coloured.mark_circle(size=95, opacity=1, aria=False).encode(
            alt.X("median:Q", scale=scale, axis=axis)
        ),
        base.mark_text(x=200, align="left", fontSize=12, fontWeight=600, color=INK).encode(
            text="label:N"
        ),
    )


def cost_section(cost: pl.DataFrame, plan: Plan) -> Section:
    if cost.is_empty():
        return Section("Cost of an attack", [])
    over = f"over {cost['limit'].max():,}"  # type: ignore[str-bytes-safe]

    def table(rows: pl.DataFrame, **first: str) -> Table:
        columns = {
            "system": "Recommender",
            **first,
            "q1": Column("Easiest quarter", ",.0f", "accounts", over),
            "median": Column("Median", ",.0f", "accounts", over),
            "q3": Column("Three quarters", ",.0f", "accounts", over),
            "attack": Column("Cheapest attack", hint="most often"),
            "targets": Column("Targets", hint="tried"),
            "found": Column("Pushed in", hint="targets"),
            "already": Column("In already", hint="left out"),
        }
        return Table(rows, columns)

    rows, overall = with_system(cost).filter(_SEARCHED), pl.col("band") == "all"
    by_band = table(rows.filter(~overall), band="Popularity")
    return Section(
        "Cost of an attack",
        [table(rows.filter(overall)), Section("By popularity", [by_band], BAND_MEANING, True)],
        f"The fewest fake accounts found to put a target {goal(plan)}, confirmed on fresh draws "
        f"and users. It is an upper bound: a cleverer attack may need fewer. “{over.capitalize()}” "
        "means that none was found up to that many.",
    )
