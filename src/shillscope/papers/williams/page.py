"""The report on the paper."""

import altair as alt
import polars as pl

from shillscope.papers.claims import claims_section, differences_section, mean_of
from shillscope.papers.movielens import CREDIT
from shillscope.papers.reproduction import Study
from shillscope.papers.williams.claims import Tables
from shillscope.papers.williams.runs import FEW, NEIGHBOUR_MODELS, SEGMENT_MODELS
from shillscope.report.blocks import Facts, Section, Stat
from shillscope.report.charts import BLUE, HALF, INK, RED, Axis, Chart, Charts, curves
from shillscope.report.page import Page, subject_of
from shillscope.report.table import Column, Table

CITATION = (
    "Chad Williams, Runa Bhaumik, JJ Sandvig, Bamshad Mobasher and Robin Burke, Evaluation of "
    "Profile Injection Attacks in Collaborative Recommender Systems, DePaul University."
)
TABLE_1 = {"authentic_kept": 942.3, "false_flags": 0.7, "missed": 0.0, "caught": 9.0}

_MODELS = (*NEIGHBOUR_MODELS, *SEGMENT_MODELS)
_SHIFT = Axis("prediction_shift", "Prediction shift (stars)", ".1f")
_OUTCOMES = {
    "authentic_kept": "Real users kept",
    "false_flags": "Real users flagged",
    "missed": "Fakes missed",
    "caught": "Fakes caught",
}
_CASE = (
    pl.when(pl.col("attack") != "segment")
    .then("attack")
    .when(pl.col("audience") == "all")
    .then(pl.lit("segment, all users"))
    .otherwise(pl.lit("in-segment"))
    .alias("case")
)
_NO_VALUES = "We lack the paper's plotted values, so the claims above compare with its text."


def williams_page(tables: Tables, study: Study) -> Page:
    claims, matrix = tables["claims"], tables["table-1"]
    in_segment = mean_of(
        tables["figure-3a"], "prediction_shift", recommender="item-knn", audience="segment"
    )
    return Page(
        "Reproduction of Williams et al.",
        f"{claims['holds'].sum()} of the paper's {len(claims)} claims hold in our runs.",
        [
            differences_section(claims),
            claims_section(claims),
            _figure_3a(tables["figure-3a"], tables["filler-sizes"]),
            _figure_3b(tables["figure-3b"], tables["accuracy"]),
            _table_1(matrix),
            Section("Sources", [Facts({"Paper": CITATION, "Data": CREDIT})]),
        ],
        lead=f"{study.targets} targets, 50 users, seed {study.seed}, and the best filler size for "
        "each attack and algorithm. Where the paper speaks only in words, each claim states the "
        "test that we put it to.",
        subject=subject_of(study.ratings),
        stats=[
            Stat(f"{in_segment:.2f}", "in-segment shift of item kNN; published 0.6"),
            Stat(f"{mean_of(matrix, 'caught'):.1f}", "fakes caught; published 9.0"),
            Stat(f"{mean_of(matrix, 'false_flags'):.1f}", "real users flagged; published 0.7"),
        ],
    )


def _figure_3a(figure: pl.DataFrame, sweep: pl.DataFrame) -> Section:
    figure, sweep = figure.with_columns(_CASE), sweep.with_columns(_CASE)
    drawn = figure.filter(
        pl.col("recommender").is_in(NEIGHBOUR_MODELS), pl.col("attack") != "bandwagon"
    )
    models = list(NEIGHBOUR_MODELS)
    base = alt.Chart(drawn, width=HALF).encode(
        alt.X("case:N", sort=None, title=None, axis=alt.Axis(labelAngle=0)),
        alt.XOffset("recommender:N", sort=models),
    )
    scale = alt.Scale(domain=models, range=[BLUE, RED])
    bars = base.mark_bar().encode(
        _SHIFT.encode(alt.Y), alt.Color("recommender:N", scale=scale, title=None)
    )
    ends = base.mark_rule(color=INK).encode(alt.Y("low:Q", title=_SHIFT.title), alt.Y2("high"))
    filler = Axis("filler_size", "Filler size", ".0%")
    order = sweep["case"].unique(maintain_order=True).to_list()
    sweeps = [
        Chart(curves(sweep.filter(recommender=model), filler, _SHIFT, "case", order=order), model)
        for model in _MODELS
    ]
    columns: dict[str, str | Column] = {
        "recommender": "Recommender",
        "case": "Attack",
        "filler_size": Column("Filler size", ".0%"),
        "prediction_shift": Column("Prediction shift", "+.2f", "stars", shade=1.5),
        "hit_ratio_gain": Column("Hit ratio gain", "+.0%", "top 10 by prediction"),
    }
    return Section(
        "Figure 3(a): attacks of size 1%",
        [
            Charts(
                [Chart(bars + ends, "Prediction shift", "Lines are 95% intervals over targets.")]
            ),
            Table(figure, columns, csv="figure-3a.csv"),
            Section("Choosing the filler sizes", [Charts(sweeps)], folded=True),
        ],
        intro=f"{_NO_VALUES} PLSA is shown at the filler sizes that are best on user kNN.",
    )


def _figure_3b(figure: pl.DataFrame, accuracy: pl.DataFrame) -> Section:
    size = Axis("attack_size", "Attack size", ".0%")
    known = Axis("shift_of_known_targets", _SHIFT.title, _SHIFT.format)
    every = curves(figure, size, _SHIFT, "recommender", interval=("low", "high"), width=HALF)
    return Section(
        "Figure 3(b): the Horror attack by size",
        [
            Charts(
                [
                    Chart(every, "In-segment shift", "Bars are 95% intervals over targets."),
                    Chart(
                        curves(figure, size, known, "recommender", width=HALF),
                        f"The same, on targets with over {FEW} ratings",
                    ),
                ]
            ),
            Table(
                accuracy,
                {"recommender": "Recommender", "mae": "MAE", "rmse": "RMSE"},
                title="Accuracy on held-out ratings",
                csv="accuracy.csv",
            ),
        ],
        intro=f"{_NO_VALUES} PLSA and k-means refit for every trial, so they meet three of the "
        "six triples.",
    )


def _table_1(table: pl.DataFrame) -> Section:
    matrix = pl.DataFrame(
        [(label, TABLE_1[name], mean_of(table, name)) for name, label in _OUTCOMES.items()],
        schema=["outcome", "published", "measured"],
        orient="row",
    )
    by_filler = {"filler_size": Column("Filler size", ".0%")}
    by_filler |= {name: Column(label, ".1f") for name, label in _OUTCOMES.items()}
    by_filler["shift_undefended"] = Column("Shift", "+.2f", "in-segment, user kNN")
    by_filler["shift_defended"] = Column("Shift", "+.2f", "after detection")
    both = {"published": Column("Published", ".1f"), "measured": Column("Ours", ".1f")}
    return Section(
        "Table 1: detection with C4.5",
        [
            Table(matrix, {"outcome": "Mean over the filler sizes", **both}),
            Table(table, by_filler, title="By filler size", csv="table-1.csv"),
        ],
        intro="Each half of the users is scored by a tree grown on the other half and on attacks "
        "through the Star Wars films. We add one check to the paper's: an account is flagged only "
        "if it shares a target with other suspects.",
    )
