"""What each attack does to each recommender: the overview, the curves, masks and the defence."""

from collections.abc import Mapping, Sequence

import polars as pl

from shillscope.auditing.page.views import AIMS, UNDEFENDED, Metric, harm, size_name, strongest
from shillscope.report.blocks import Block, Section, Text
from shillscope.report.charts import Axis, Chart, Charts, curves, dots
from shillscope.report.table import Column, Columns, Table
from shillscope.report.words import count, shorten

Views = Mapping[str, Sequence[Metric]]
"""For each intent that has results, its metrics, the most telling first."""

MOST_PANELS = 12
_LEAST_HARM = 0.005
"""Less prints as 0."""
FANS = "“Its fans” are the users who like the items that a segment attack imitates."
_ATTACK = pl.concat_str("who", pl.col("how").replace("", None), separator=", ", ignore_nulls=True)


def _heat_map(rows: pl.DataFrame, metric: Metric, intent: str, deepest: float) -> Table:
    rows = rows.filter(intent=intent).drop_nulls(metric.field).with_columns(attack=_ATTACK)
    systems = rows["system"].unique(maintain_order=True)
    # Columns are numbered, since a plug-in's label could be any text.
    places = pl.col("system").replace_strict(systems, range(len(systems)), return_dtype=pl.String)
    grid = rows.with_columns(places).pivot("system", index="attack", values=metric.field)
    columns: Columns = {
        str(place): Column(system.replace(",", ", "), metric.spec, shade=deepest)
        for place, system in enumerate(systems)
    }
    return Table(
        grid,
        {"attack": "Attack", **columns},
        f"{AIMS[intent]}: {metric.name.lower()} ({metric.unit})",
        f"{metric.name} is {metric.meaning}.",
    )


def _heat_maps(summary: pl.DataFrame, views: Views, scale_of: pl.DataFrame) -> list[Block]:
    """A card for each attack size. Only the smallest is open: it is the likeliest in practice."""
    cards: list[Block] = []
    for rows in summary.sort("attack_size", maintain_order=True).partition_by("attack_size"):
        tables = [
            _heat_map(rows, metric, intent, _deepest(scale_of, metric))
            for intent, metrics in views.items()
            for metric in metrics[: 2 if intent == "push" else 1]
        ]
        cards.append(Section(size_name(rows), tables, folded=bool(cards)))
    return cards


def _deepest(summary: pl.DataFrame, metric: Metric) -> float:
    """The value with the deepest colour. Slight effects stay pale even when none is larger."""
    least = 25.0 if metric.field == "ratio_shift" else 0.25
    return max(least, summary.select(pl.col(metric.field).abs().max()).item())


def overview_section(summary: pl.DataFrame, views: Views) -> Section:
    has_fans = (summary["audience"] != "all").any()
    return Section(
        "Attacks compared",
        _heat_maps(summary.filter(UNDEFENDED), views, summary) if len(summary) > 1 else [],
        "Each attack against each recommender, averaged over targets. A deeper colour is a "
        f"larger effect. {FANS if has_fans else ''}",
    )


def _ends(rows: pl.DataFrame, metric: Metric) -> tuple[float, float] | None:
    values = pl.concat(rows[f"{metric.field}{end}"] for end in ("", "_low", "_high")).drop_nulls()
    low, high = min([0.0, *values]), max([0.0, *values])
    return (low, high) if low < high else None


def _panels(rows: pl.DataFrame, *keys: str) -> tuple[list[pl.DataFrame], Text]:
    panels = rows.partition_by(keys, maintain_order=True)
    rest = f"The figures of {count(len(panels) - MOST_PANELS, 'more chart')} are in the tables."
    return panels[:MOST_PANELS], Text(rest if len(panels) > MOST_PANELS else "")


def curves_section(summary: pl.DataFrame, views: Views) -> Section:
    size = Axis("attack_size", "Fake accounts (share of users)", "~%")
    cards: list[Block] = []
    for intent, (metric, *_) in views.items():
        rows = summary.filter(UNDEFENDED, intent=intent).drop_nulls(metric.field)
        if rows["attack_size"].n_unique() < 2:
            continue
        y, order = metric.axis(_ends(rows, metric)), rows["who"].unique(maintain_order=True)
        interval = (f"{metric.field}_low", f"{metric.field}_high")
        panels, rest = _panels(rows, "system", "how")
        charts = [
            Chart(
                curves(
                    panel.select("attack_size", metric.field, *interval, attack="who"),
                    size,
                    y,
                    "attack",
                    interval=interval,
                    order=order.to_list(),
                ),
                shorten(", ".join(filter(None, panel["system", "how"].row(0)))),
            )
            for panel in panels
        ]
        intro = f"{metric.name} is {metric.meaning}."
        cards.append(Section(AIMS[intent], [Charts(charts), rest], intro, folded=bool(cards)))
    return Section(
        "By attack size",
        cards,
        "How the effect grows with more fake accounts. Pale bars are 95% intervals over targets.",
    )


def masks_section(summary: pl.DataFrame, views: Views) -> Section:
    rows = summary.filter(UNDEFENDED, pl.col("attack_size") == pl.max("attack_size"))
    if rows["mask"].n_unique() < 2:
        return Section("Masks compared", [])
    blocks: list[Block] = []
    for intent, (metric, *_) in views.items():
        aimed = rows.filter(intent=intent).drop_nulls(metric.field)
        panels, rest = _panels(aimed, "recommender", "how")
        x = metric.axis(_ends(aimed, metric))
        charts = [
            Chart(
                dots(panel.select("mask", metric.field, attack="who"), x, "mask", "attack"),
                shorten(
                    ", ".join(filter(None, (AIMS[intent], *panel["recommender", "how"].row(0))))
                ),
            )
            for panel in panels
        ]
        blocks += [Charts(charts), rest]
    return Section(
        "Masks compared",
        blocks,
        f"The effect of {size_name(rows)} under each mask. Users keep each group of their votes "
        "with chance theta and otherwise flip it; fill adds false votes.",
    )


def defence_section(summary: pl.DataFrame, views: Views) -> Section:
    defended = summary.filter(~UNDEFENDED)
    if defended.is_empty():
        return Section("With the defence", [])
    caught = (
        defended.drop_nulls("recall")
        .unique(
            ("attack", "how", "intent", "mask", "attack_size"), keep="first", maintain_order=True
        )
        .with_columns(attack=_ATTACK)
    )
    columns: Columns = {
        "attack": "Attack",
        "intent": "Aim",
        "mask": "Mask",
        "accounts": "Fake accounts",
        "recall": Column("Recall", ".0%", "fakes that were flagged"),
        "precision": Column("Precision", ".0%", "flags that were fakes"),
    }
    return Section(
        "With the defence",
        [
            *(_worst_left(summary, metrics[0], intent) for intent, metrics in views.items()),
            Table(
                caught.sort("recall", maintain_order=True), columns, "What it catches, worst first"
            ),
            Section("The effect that remains", _heat_maps(defended, views, summary), folded=True),
        ],
        f"The detector ({defended['defence'][0]}) runs on the attacked data, and the accounts and "
        "ratings that it flags are removed. It never sees the labels or the target.",
    )


def _worst_left(summary: pl.DataFrame, metric: Metric, intent: str) -> Table:
    cell = ("system", "who", "how", "intent", "attack_size")
    before = summary.filter(UNDEFENDED).select(*cell, before=metric.field)
    worst = strongest(summary.filter(~UNDEFENDED), metric, intent)
    rows = worst.join(before, on=cell, how="left").with_columns(attack=_ATTACK)
    rows = rows.filter(harm(metric, intent) >= _LEAST_HARM)
    deepest = _deepest(summary, metric)
    columns: Columns = {
        "system": "Recommender",
        "attack": "Attack",
        "accounts": "Fake accounts",
        "recall": Column("Caught", ".0%", "of them"),
        "before": metric.column("Undefended", deepest),
        metric.field: metric.column("Defended", deepest),
    }
    return Table(
        rows.sort(harm(metric, intent), descending=True, maintain_order=True),
        columns,
        f"{AIMS[intent]}: the attack that does most harm after the defence",
        f"The last columns give the {metric.name.lower()}: {metric.meaning}. A recommender is left "
        "out if no trial harmed it.",
    )
