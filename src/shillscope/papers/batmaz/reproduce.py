"""The thesis from end to end."""

from shillscope.papers.batmaz.claims import detection_claims, ratio_shift_claims
from shillscope.papers.batmaz.detection import detection_runs, detection_tables
from shillscope.papers.batmaz.page import batmaz_page
from shillscope.papers.batmaz.published import published
from shillscope.papers.batmaz.ratio_shift import by_target, ratio_shifts
from shillscope.papers.claims import claims_table
from shillscope.papers.reproduction import Reproduction, Study

TABLES: tuple[str, ...] = ("ratio-shift", "target-properties", "claims")
DETECTION_TABLES = ("detection", "detection-runs")


def reproduce(study: Study, detection: bool = False) -> Reproduction:
    shifts, targets = ratio_shifts(study, published("ratio-shift")), by_target(study)
    tables = {"ratio-shift": shifts, "target-properties": targets}
    claims = list(ratio_shift_claims(shifts, targets))
    if detection:
        runs = detection_runs(study)
        tables |= {"detection": detection_tables(runs), "detection-runs": runs}
        claims += detection_claims(tables["detection"], runs)
    tables["claims"] = claims_table(claims)
    page = batmaz_page(tables, study)
    return Reproduction("batmaz", study, tables | {"claims": tables["claims"].drop("cause")}, page)
