"""The report of `harden`."""

import altair as alt
import polars as pl

from shillscope.hardening.choice import WORTHWHILE
from shillscope.hardening.outcome import Outcome
from shillscope.report.blocks import Bullets, Code, Section, Text
from shillscope.report.charts import GREY, Axis, Chart, Charts, scatter
from shillscope.report.page import Page, reading_section, subject_of
from shillscope.report.table import Column, Table
from shillscope.report.words import count, percent

_KINDS = ("as it is", "chosen", "other")
_USE = """\
shillscope audit FILE --recommender steps.toml --min-cost N

model = ss.Hardened.load("steps.toml").fit(ratings)
frame = ss.apply_steps(frame, "steps.toml")  # for a pipeline of your own"""


def harden_page(found: Outcome) -> Page:
    before, helps = found.before, not found.before["chosen"]
    # The chosen option comes second, where the tables show it without scrolling.
    options = found.options.sort(pl.col("option") != "none", ~pl.col("chosen"), maintain_order=True)
    table = options.with_row_index("number", 1).with_columns(
        change=pl.col("ndcg") / before["ndcg"] - 1,
        kind=pl.when(option="none")
        .then(pl.lit(_KINDS[0]))
        .when("chosen")
        .then(pl.lit(_KINDS[1]))
        .otherwise(pl.lit(_KINDS[2])),
    )
    return Page(
        "Hardening report",
        found.verdict,
        [
            Section("Who pays", [Bullets(found.price)]),
            Section("Every option", [_options(table, before["limit"]), Bullets(found.evasions)]),
            Section("New users and new items", [_newcomers(table, found)]),
            Section("How to use it", [Code(_USE)]) if helps else None,
            Section("How it was measured", [Text(_method(found))]),
            reading_section(found.ratings),
        ],
        lead=found.basis,
        subject=f"{found.original.label} · {subject_of(found.ratings)}",
        tone="good" if helps else "warning",
        opening=[_chart(table, found)],
    )


def _chart(table: pl.DataFrame, found: Outcome) -> Charts:
    points = table.filter(pl.col("note").is_null()).select(
        "number", "kind", "change", accounts=pl.col("cost").fill_null(pl.col("limit"))
    )
    x = Axis("change", "Change in accuracy (nDCG@10)", "+.2~%", zero=False)
    y = Axis("accounts", "Fake accounts needed (median)")
    dots = scatter(points.sort(pl.col("kind") != _KINDS[2]), x, y, "kind", order=_KINDS, width=560)
    # Those that change little lie on top of each other.
    moved = (pl.col("accounts") > WORTHWHILE * points["accounts"][0]) | (
        pl.col("change").abs() > found.max_loss
    )
    numbers = alt.Chart(points.filter(moved)).mark_text(dy=-11, fontSize=11)
    numbers = numbers.encode(x.encode(alt.X), y.encode(alt.Y), text="number:N")
    budget = alt.Chart(pl.DataFrame({"change": [-found.max_loss]}))
    rule = budget.mark_rule(color=GREY, strokeDash=[4, 4]).encode(x.encode(alt.X))
    caption = (
        "Higher and further right is better. The numbers are the table's, and the dashed line is "
        "the most accuracy that may be lost."
    )
    return Charts([Chart(alt.layer(rule, dots, numbers), "Cost against accuracy", caption)])


def _options(table: pl.DataFrame, limit: int) -> Table:
    columns: dict[str, str | Column] = {
        "number": "No.",
        "action": "Change",
        "cost": Column("Accounts needed", hint="median", missing=f"over {limit:,}"),
        "ndcg": "nDCG@10",
        "change": Column("Accuracy", "+.1%"),
        "chosen": Column("Chosen", lambda chosen: "yes" * chosen),
        "attack": "Cheapest attack",
        "note": "Failure",
    }
    return Table(table, columns, csv="options.csv")


def _newcomers(table: pl.DataFrame, found: Outcome) -> Table:
    columns: dict[str, str | Column] = {
        "number": "No.",
        "option": "Option",
        "new_user_ndcg": Column("New users", hint="nDCG@10"),
        "new_user_ratings_kept": Column("New users", ".0%", "ratings that count"),
        "new_item_ratings_kept": Column("New items", ".0%", "ratings that count"),
        "new_item_exposure": Column("New items", ".1%", "places in lists"),
        "items_listed": Column("Items", hint="in some list"),
    }
    rule = "with the fewest ratings, as the data has no times"
    if found.ratings.times is not None:
        rule = "whose first rating came last"
    return Table(table, columns, caption=f"New users and items are the fifth {rule}.")


def _method(found: Outcome) -> str:
    plan, plain = found.plan, found.costs.filter(option="none")["confirming"]
    held = "the latest" if found.ratings.times is not None else "a random"
    return (
        f"An attack succeeds when its target is in the top {plan.top_n} of {percent(plan.reach)} "
        "of users. The attacker knows each change, and waits, pads profiles, imitates real users "
        f"or pays them where that helps. Half the users and {count(sum(~plain), 'target')} "
        f"made the choice. The other half and {count(sum(plain), 'other target')} confirmed it. "
        f"Accuracy is nDCG@10 on {held} fifth of each user's "
        "ratings, held out. Each cost is that of the cheapest attack found, and a cleverer one "
        "may need fewer accounts."
    )
