"""What the owner should do after an audit."""

import shlex
from math import inf

import polars as pl

from shillscope.auditing.plan import Plan
from shillscope.auditing.tables import KEYS
from shillscope.auditing.trials import Row
from shillscope.auditing.verdict import accounts, price, subject
from shillscope.data.origin import Origin
from shillscope.io.origin import TableOrigin
from shillscope.plugins.source import Plugin
from shillscope.recommenders.base import Recommender
from shillscope.report.words import listing


def with_command(sentence: str) -> tuple[str, str]:
    """A piece of advice, apart from any command at its end."""
    words, start, rest = sentence.partition(" shillscope harden ")
    return words, start.lstrip() + rest


def advice(
    plan: Plan, cost: pl.DataFrame, accuracy: pl.DataFrame, origin: Origin | None = None
) -> list[str]:
    costed = cost.filter(pl.col("targets") > 0, band="all")
    scored = accuracy.drop_nulls("ndcg")
    options = costed.join(scored, on=KEYS, nulls_equal=True, maintain_order="left").to_dicts()
    # No owner would give up a personal model for a chart, however dear it is to attack.
    charts = {recommender.label for recommender in plan.recommenders if recommender.is_chart}
    personal = [o for o in options if o["recommender"] not in charts and not o["defence"]]
    return [
        *_hardening(plan, personal or costed.to_dicts(), origin),
        *_model_advice(personal),
        *_defence_advice(plan, options),
        *_warnings(accuracy),
    ]


def _dearness(option: Row) -> tuple[float, float, float]:
    return option["median"] or inf, option["q1"] or inf, option["ndcg"]


def _price(option: Row) -> str:
    if option["median"] is None:
        return price(option)
    return accounts(option["median"])


def _hardening(plan: Plan, options: list[Row], origin: Origin | None) -> list[str]:
    """For the one model that was audited, or else the most accurate."""
    models = {r.label: r for r in plan.recommenders if not r.limits_accounts}
    options = [o for o in options if o["found"] and not o["mask"] and o["recommender"] in models]
    if not options:
        return []
    name = max(options, key=lambda option: option.get("ndcg", 0))["recommender"]
    which = f"the model that you run, such as {name}" if len(plan.recommenders) > 1 else name
    # A report is passed on, so it names no folder, query or password.
    file = origin.paths[0].name if origin and len(origin.paths) == 1 else "FILE"
    reading = origin.options.flags() if isinstance(origin, TableOrigin) else []
    words = ("shillscope", "harden", file, *reading, "--recommender", _named(models[name]))
    return [
        f"Harden {which}. This finds the change that makes it dearest to "
        f"attack, for at most 2% of its accuracy: {shlex.join(words)}"
    ]


def _named(recommender: Recommender) -> str:
    """As `--recommender` takes it."""
    if not isinstance(recommender, Plugin):
        return recommender.label
    pairs = ",".join(f"{key}={value}" for key, value in recommender.source.settings.items())
    return ":".join(filter(None, (recommender.source.address or "MODULE:FACTORY", pairs)))


def _model_advice(options: list[Row]) -> list[str]:
    """A model that ranks worse than `popular` is never advised, however robust."""
    fit = [option for option in options if not option["worse_than_popular"]]
    if not fit or len(options) < 2:
        return []
    dearest, best = max(fit, key=_dearness), max(fit, key=lambda option: option["ndcg"])
    lead = f"If you can change models, use {subject(dearest)}."
    if len(fit) == 1:
        return [
            f"{lead} No other personal model ranks as well as the popular chart. Its nDCG@10 is "
            f"{best['ndcg']:.3f}, and an attack needs {_price(best)}."
        ]
    if len({option["median"] for option in fit}) == 1 and best["median"]:
        return [
            "A change of model gains nothing: on each that ranks at least as well as the popular "
            f"chart, an attack needs {_price(best)}."
        ]
    lead += (
        f" Of those that rank at least as well as the popular chart, {subject(dearest)} is the "
        f"dearest to attack: it takes {_price(dearest)}."
    )
    if dearest["ndcg"] >= best["ndcg"]:
        return [f"{lead} It also ranks best (nDCG@10 {best['ndcg']:.3f})."]
    return [
        f"{lead} Its nDCG@10 is {dearest['ndcg']:.3f}, against {best['ndcg']:.3f} for the most "
        f"accurate, {subject(best)}, which takes {_price(best)}."
    ]


def _defence_advice(plan: Plan, options: list[Row]) -> list[str]:
    if plan.defence is None:
        return []
    plain = {(o["recommender"], o["mask"]): o for o in options if not o["defence"]}
    pairs = [(plain.get((o["recommender"], o["mask"])), o) for o in options if o["defence"]]
    raised = [(old, new) for old, new in pairs if old and _dearness(new)[0] > _dearness(old)[0]]
    sentences = []
    if raised:
        old, new = max(raised, key=lambda p: (_dearness(p[1])[0] / p[0]["median"], -p[0]["median"]))
        scope = f" for {len(raised)} of {len(pairs)} recommenders, most" if len(pairs) > 1 else ""
        loss = round(max(old["ndcg"] - new["ndcg"] for old, new in raised), 3)
        sentences.append(
            f"The {plan.defence.label} defence raises the median cost{scope} for {subject(old)} "
            f"(without it: {_price(old)}; with it: {_price(new)}). "
            + (f"nDCG@10 falls by at most {loss:.3f}." if loss > 0 else "nDCG@10 does not fall.")
        )
    elif pairs:
        sentences.append(f"The {plan.defence.label} defence raised no median cost of attack.")
    passing = [new for _, new in pairs if new["found"]]
    for row in sorted(passing, key=_dearness)[:1]:
        sentences.append(
            f"The cheapest way past the defence is the {row['attack']} attack on "
            f"{row['recommender']} (median: {_price(row)})."
        )
    return sentences


def _warnings(accuracy: pl.DataFrame) -> list[str]:
    worse = accuracy.filter(pl.col("defence").is_null(), "worse_than_popular")
    names = worse["recommender"].unique(maintain_order=True).to_list()
    if not names:
        return []
    return [
        f"{listing(names, len(names))} rank{'s' * (len(names) == 1)} worse than the popular "
        f"chart on held-out ratings (nDCG@10 at most {worse['ndcg'].to_numpy().max():.3f}, "
        f"against {worse['popular_ndcg'].to_numpy().max():.3f}), so robustness alone is no reason "
        f"to choose {'it' if len(names) == 1 else 'them'}."
    ]
