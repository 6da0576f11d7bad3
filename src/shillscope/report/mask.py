"""The page of a mask study: what each mask leaks, costs and prevents."""

from collections.abc import Sequence

import polars as pl

from shillscope.report.blocks import Bullets, Facts, Note, Section, Stat
from shillscope.report.charts import Axis, Chart, Charts, curves
from shillscope.report.page import Page
from shillscope.report.table import Column, Table

_COLUMNS = {
    "theta": Column("θ", "g", "chance to keep"),
    "groups": Column("M", hint="groups"),
    "fill": Column("Fill", ".0%", "at most"),
    "nominal": Column("Nominal", ".0%", "share exposed"),
    "recovered": Column("Recovered", ".1%", "of true votes", shade=1.0),
    "accuracy_reported": Column("Accuracy", ".1%", "reported votes"),
    "accuracy_decoded": Column("Accuracy", ".1%", "decoded votes"),
    "ratio_shift_plain": Column("Damage", "+.1f", "plain attack"),
    "ratio_shift_disguised": Column("Damage", "+.1f", "disguised attack"),
}


def leak_verdict(table: pl.DataFrame) -> str:
    """One sentence on the first mask."""
    first = table.row(0, named=True)
    return (
        f"With {first['mask']}, a curious server recovers {first['recovered']:.0%} of the true "
        f"votes. The nominal figure is {first['nominal']:.0%}."
    )


def mask_page(
    table: pl.DataFrame, unmasked: pl.DataFrame, attack: str, notes: Sequence[str], subject: str
) -> Page:
    """`table` has a row for each mask, the one of interest first; `unmasked` has one row."""
    first, bare = table.row(0, named=True), unmasked.row(0, named=True)
    stats = [Stat(f"{first['recovered']:.0%}", "of true votes recovered")]
    if first["accuracy_reported"] is not None:
        stats += [
            Stat(
                f"{first['accuracy_reported']:.1%}",
                f"of likes and dislikes predicted; {bare['accuracy_reported']:.1%} with no mask",
            ),
            Stat(f"{first['accuracy_decoded']:.1%}", "predicted from decoded votes"),
        ]
    if first["ratio_shift_plain"] is not None:
        label = f"points of damage by an attack; {bare['ratio_shift_plain']:+.0f} with no mask"
        stats.append(Stat(f"{first['ratio_shift_plain']:+.0f}", label))
    everything = pl.concat([table, unmasked]).unique("mask", keep="first", maintain_order=True)
    return Page(
        "Mask study",
        leak_verdict(table),
        [
            Section(
                "Choosing a setting",
                [_charts(part) for part in table.partition_by("fill")],
                intro="More groups hide more, since each flip then shows in fewer votes.",
            ),
            Section(
                "Every mask",
                [
                    Table(
                        everything,
                        _COLUMNS,
                        caption="θ = 1 with no fill is no mask.",
                        csv="masks.csv",
                    )
                ],
            ),
            Section("How it was measured", [Facts(_method(attack)), Bullets(notes)]),
        ],
        lead="People mostly agree on which items are good, so a flipped group stands out.",
        subject=subject,
        tone="bad" if first["recovered"] > first["nominal"] + 0.05 else "neutral",
        stats=stats,
        opening=[
            Note(
                "A better decoder, or one known vote in a group, would recover more. Treat masked "
                "votes as personal data.",
                "warning",
                "The share recovered is a lower bound.",
            )
        ],
    )


def _charts(part: pl.DataFrame) -> Charts | None:
    """The masks of one fill size, over θ and M."""
    if len(part) < 2:
        return None
    part = part.sort("groups", "theta").with_columns(series=pl.format("M = {}", "groups"))
    order = part["series"].unique(maintain_order=True).to_list()
    fill = f"Fill up to {part['fill'][0]:.0%}." if part["fill"][0] else "No fill."
    theta = Axis("theta", "θ, the chance that a group is kept", ".2~f", zero=False)

    def axes(fields: Sequence[str], title: str, style: str) -> list[Axis]:
        values = pl.concat([part[field] for field in fields]).drop_nulls().to_list()
        ends = (min(values, default=0), max(values, default=1))
        return [Axis(field, title, style, ends, zero=False) for field in fields]

    panels = zip(
        [
            *axes(["accuracy_reported", "accuracy_decoded"], "Held-out votes predicted", ".0%"),
            *axes(["ratio_shift_plain", "ratio_shift_disguised"], "Ratio shift (points)", ".0f"),
        ],
        [
            "Accuracy from reported votes",
            "Accuracy from decoded votes",
            "Damage by a plain attack",
            "Damage by a disguised attack",
        ],
        strict=True,
    )
    leak = (Axis("recovered", "True votes recovered", ".0%", (0.5, 1), zero=False), "What leaks")
    return Charts(
        [
            Chart(curves(known, theta, y, "series", order=order), title, fill)
            for y, title in (leak, *panels)
            if len(known := part.drop_nulls(y.field))
        ]
    )


def _method(attack: str) -> dict[str, str]:
    return {
        "Recovered": "The share of real votes that a server gets right by estimating each flip "
        "with EM, from the masked votes and the mask's settings alone.",
        "Nominal": "The share it gets right by trusting θ: the larger of θ and 1 − θ.",
        "Accuracy": "The share of held-out true votes that naive Bayes predicts, counting the "
        "other users' votes as reported or as decoded.",
        "Damage": f"Ratio shift under {attack}: the rise, in points, in the share of users "
        "predicted to like the target. A disguised attack masks its profiles as users do.",
        "Draws": "The study draws masks of its own, apart from those of any masked file.",
    }
