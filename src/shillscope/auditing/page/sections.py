"""The audit's report: what an attack costs and what to do, then the measurements behind that."""

import inspect
from collections.abc import Sequence

import polars as pl

from shillscope.auditing import verdict
from shillscope.auditing.advice import with_command
from shillscope.auditing.analysis import Analysis
from shillscope.auditing.page import effects
from shillscope.auditing.page.cost import (
    BAND_MEANING,
    cost_charts,
    cost_lead,
    cost_section,
    items_section,
)
from shillscope.auditing.page.views import (
    AIMS,
    KEYS,
    UNDEFENDED,
    harm,
    metrics,
    size_name,
    strongest,
    with_system,
    with_variants,
)
from shillscope.auditing.verdict import band_name, subject
from shillscope.core.settings import Component
from shillscope.report.blocks import Block, Bullets, Code, Facts, Note, Section, Text, Tone
from shillscope.report.charts import Axis, Chart, Charts, scatter
from shillscope.report.page import Page, reading_section, subject_of
from shillscope.report.table import Column, Columns, Table
from shillscope.report.words import count, listing, percent

_NDCG_MEANING = (
    "nDCG@10 scores recommendation lists from 0 to 1, by how well they find items that users "
    "liked but that were hidden from the recommender."
)


def audit_page(result: Analysis) -> Page:
    plan, summary = result.plan, with_variants(result.summary)
    binary = bool(result.ratings.scale.is_binary or plan.masks or plan.like_from is not None)
    views = {intent: found for intent in AIMS if (found := metrics(summary, plan, intent, binary))}
    headline, tone, lead, picture = _opening(result, summary, views)
    return Page(
        "Audit report",
        headline,
        lead=lead,
        subject=subject_of(result.ratings),
        tone=tone,
        opening=[
            *_failures(result.failures),
            picture,
            _advice(result.advice),
            Section(
                "What the names of recommenders and attacks mean",
                [_glossary(plan.recommenders), _glossary(plan.attacks)],
                "A fake account rates its target, and some other items as cover: the filler.",
                folded=True,
            ),
        ],
        sections=[
            cost_section(result),
            items_section(result.items, result.estimate_checks),
            effects.defence_section(summary, views),
            effects.overview_section(summary, views),
            effects.curves_section(summary, views),
            effects.masks_section(summary, views),
            _accuracy(result.accuracy, summary, views),
            None
            if len(result.costs)
            else _targets(result.targets, plan.top_n, result.ratings.scale.is_clicks),
            _all_results(summary, views, result.effects),
            _trust(result),
            reading_section(result.ratings),
        ],
    )


def _opening(
    result: Analysis, summary: pl.DataFrame, views: effects.Views
) -> tuple[str, Tone, str, Block | None]:
    """The headline with its tone, a paragraph that explains it, and a picture."""
    costs = result.cost, result.nuke_cost
    if headline := verdict.headline(result.plan, *costs):
        is_exposed = any(cost.filter(UNDEFENDED)["found"].sum() for cost in costs)
        tone: Tone = "bad" if is_exposed else "warning" if len(result.failures) else "good"
        return headline, tone, cost_lead(result.cost, result.plan), cost_charts(*costs, result.plan)
    if not views:
        return "No trial gave a result.", "bad", "The reasons are listed below.", None
    intent, (metric, *_) = next(iter(views.items()))
    rows = _smallest(summary.filter(UNDEFENDED, intent=intent).drop_nulls(metric.field))
    rows = strongest(rows, metric, intent).sort(harm(metric, intent), descending=True)
    worst = rows.row(0, named=True)
    size, liked = abs(worst[metric.field]), "like" if intent == "push" else "dislike"
    way = "raise" if worst[metric.field] >= 0 else "lower"
    change = {
        "hit_ratio_gain": f"the share of users with an item in their top {result.plan.top_n} by "
        f"{100 * size:.0f} points",
        "ratio_shift": f"the share of users predicted to {liked} an item by {size:.0f} points",
        "prediction_shift": f"an item's prediction by {size:.2f}",
    }[metric.field]
    columns: Columns = {
        "system": "Recommender",
        "attack": "Strongest attack",
        **{m.field: m.column() for m in views[intent]},
    }
    return (
        f"{count(worst['accounts'], 'fake account')} can {way} {change}.",
        "neutral",
        f"That is the {worst['attack']} attack on {subject(worst)}. The audit added fake accounts "
        f"to a copy of your ratings and measured {metric.meaning}.",
        Table(rows, columns, f"{AIMS[intent]} with {size_name(rows)}"),
    )


def _advice(sentences: Sequence[str]) -> Section:
    terms = Text(_NDCG_MEANING) if any("nDCG" in sentence for sentence in sentences) else None
    first, command = with_command("".join(sentences[:1]))
    if not command:
        return Section("What to do", [Bullets(sentences), terms])
    return Section("What to do", [Bullets([first]), Code(command), Bullets(sentences[1:]), terms])


def _effects(sentences: Sequence[str]) -> Section:
    """Each sentence names a recommender, then has a clause for each popularity band."""
    parts = (sentence.partition(": ") for sentence in sentences)
    facts = Facts({name: clauses.replace("; ", ";\n") for name, _, clauses in parts})
    intro = (
        "Means over the targets of each kind at fixed attack sizes, on the test users. They show "
        f"how far items move, and are no costs. {BAND_MEANING}"
    )
    return Section("The strongest attack in the trials", [facts], intro, folded=True)


def _smallest(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.filter(pl.col("attack_size") == pl.min("attack_size"))


def _failures(failures: pl.DataFrame) -> list[Block]:
    if failures.is_empty():
        return []
    names = listing(failures["recommender"].unique(maintain_order=True).to_list())
    return [
        Note(
            f"The figures for {names} are incomplete, and a missing figure does not mean safe.",
            "bad",
            f"{count(sum(failures['trials']), 'trial')} failed.",
        ),
        Table(
            failures, {"recommender": "Recommender", "trials": "Trials", "note": "Cause"}, limit=20
        ),
    ]


def _accuracy(accuracy: pl.DataFrame, summary: pl.DataFrame, views: effects.Views) -> Section:
    rows = with_system(accuracy)
    columns: Columns = {
        "system": "Recommender",
        "ndcg": Column("nDCG@10", hint="lists; higher is better"),
        "worse_than_popular": "Worse than the popular chart",
        "mae": Column("MAE", hint="lower is better"),
        "rmse": Column("RMSE", hint="lower is better"),
        "coverage": Column("Coverage", ".0%", "real predictions"),
        "removed_users": Column("Real users removed", hint="by the defence"),
        "note": "Note",
    }
    worse, warning = rows.filter("worse_than_popular", UNDEFENDED), None
    if len(worse):
        warning = Note(
            f"Showing everyone the most popular items makes better lists than "
            f"{listing(worse['system'].to_list(), 8)}. Robustness counts for little there.",
            "warning",
            "Worse than the popular chart.",
        )
    return Section(
        "Accuracy",
        [warning, _trade_off(rows, summary, views), Table(rows, columns)],
        "A recommender that ignores its data is perfectly robust, so weigh robustness against "
        "accuracy. It is measured on ratings that were held out.",
    )


def _trade_off(accuracy: pl.DataFrame, summary: pl.DataFrame, views: effects.Views) -> Charts:
    if not views:
        return Charts([])
    intent, found = next(iter(views.items()))
    rows, charts = _smallest(summary), []
    axes = {
        "hit_ratio_gain": Axis("ndcg", "List quality (nDCG@10; higher is better)"),
        "prediction_shift": Axis("mae", "Prediction error (MAE; lower is better)", zero=False),
    }
    for metric in filter(lambda metric: metric.field in axes, found):
        x = axes[metric.field]
        harms = strongest(rows, metric, intent).select(*KEYS, metric.field)
        points = accuracy.join(harms, on=KEYS, nulls_equal=True, maintain_order="left")
        points = points.select("system", x.field, metric.field).drop_nulls()
        if len(points) > 1:
            order = accuracy["system"].to_list()
            charts.append(
                Chart(
                    scatter(points, x, metric.axis(), "system", order=order),
                    f"{x.title.partition(' (')[0]} against robustness",
                    f"The strongest attack with {size_name(rows)}. Robust is near 0.",
                )
            )
    return Charts(charts)


def _targets(targets: pl.DataFrame, top_n: int, clicks: bool) -> Section:
    columns: Columns = {
        "target": "Item",
        "title": "Title",
        "band": Column("Kind", band_name),
        "ratings": "Ratings",
        **({} if clicks else {"mean": Column("Mean", ".2f")}),
        "recommender": "Recommender",
        "attack": "Attack",
        "accounts": "Accounts",
        "hit_ratio_before": Column("Before", ".0%", f"in top {top_n}"),
        "hit_ratio_after": Column("After", ".0%", f"in top {top_n}", shade=1),
        "prediction_shift": Column("Shift", "+.2f", "prediction"),
        "ratio_shift": Column("Ratio shift", "+.1f", "points"),
    }
    return Section(
        "Most exposed items",
        [Table(targets.drop_nulls("attack"), columns, limit=100)],
        "The items attacked, each with what moved it most at the smallest attack size.",
    )


def _all_results(summary: pl.DataFrame, views: effects.Views, sentences: Sequence[str]) -> Section:
    columns: Columns = {
        "system": "Recommender",
        "defence": "Defence",
        "who": "Attack",
        "intent": "Aim",
        "accounts": "Accounts",
        "filler_size": Column("Filler", percent, "of items"),
        "disguise": "Disguise",
    }
    for metric in {m.field: m for found in views.values() for m in found}.values():
        columns[metric.field] = metric.column()
        for end, word in (("low", "from"), ("high", "to")):
            columns[f"{metric.field}_{end}"] = Column(word, metric.spec, "95%")
    table = Table(summary, columns, csv="summary.csv", limit=600)
    return Section(
        "All results",
        [_effects(sentences), Section("Means over targets", [table], folded=len(summary) > 12)],
    )


def _glossary(components: Sequence[Component]) -> Facts:
    summaries = {c.label: (inspect.getdoc(c) or "").partition("\n")[0] for c in components}
    return Facts({label: text.replace("`", "") for label, text in summaries.items()})


def _trust(result: Analysis) -> Section:
    noise: Columns = {
        "system": "Recommender",
        "attack_size": Column("Attack size", lambda size: percent(size) if size else "refit only"),
        "noise_floor": Column("Noise floor", hint="mean shift of other items"),
        "list_change": Column("Lists changed", ".1%", "places, besides the target"),
    }
    approximations = {
        "system": "Recommender",
        "approximation": "Shortcut",
        "error": "Measured error",
    }
    return Section(
        "Method and limits",
        [
            Bullets(result.notes),
            Table(with_system(result.approximations), approximations, "Approximations"),
            Table(
                with_system(result.noise),
                noise,
                "Noise floor",
                "How far items that nobody attacked move. A shift near this size means little.",
            ),
        ],
    )
