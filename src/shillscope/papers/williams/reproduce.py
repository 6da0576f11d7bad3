"""The paper from end to end."""

from shillscope.papers.claims import claims_table
from shillscope.papers.reproduction import Reproduction, Study
from shillscope.papers.williams import runs
from shillscope.papers.williams.claims import williams_claims
from shillscope.papers.williams.page import williams_page

TABLES: tuple[str, ...] = (
    "filler-sizes",
    "figure-3a",
    "figure-3b",
    "accuracy",
    "table-1",
    "claims",
)


def reproduce(study: Study) -> Reproduction:
    sweep = runs.filler_sweep(study)
    best = runs.best_fillers(sweep)
    tables = {
        "filler-sizes": sweep.drop("hit_ratio_gain"),
        "figure-3a": runs.figure_3a(study, best),
        "figure-3b": runs.figure_3b(study, best),
        "accuracy": runs.accuracy(study),
        "table-1": runs.table_1(study),
    }
    tables["claims"] = claims_table(williams_claims(tables, study.ratings))
    page = williams_page(tables, study)
    return Reproduction(
        "williams", study, tables | {"claims": tables["claims"].drop("cause")}, page
    )
