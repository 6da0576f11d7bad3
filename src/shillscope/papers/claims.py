"""A paper's claims beside what we measure."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import polars as pl

from shillscope.report.blocks import Bullets, Section
from shillscope.report.table import Table


class Claim(NamedTuple):
    claim: str
    """In our words, with its section. Where the paper gives no figure, it states the test."""
    published: str
    measured: str
    holds: bool
    cause: str = ""
    """The likeliest reason, should it not hold."""


def claims_table(claims: Iterable[Claim]) -> pl.DataFrame:
    rows = [claim._replace(holds=bool(claim.holds)) for claim in claims]
    return pl.DataFrame(rows, schema=Claim._fields, orient="row")


def claims_section(claims: pl.DataFrame) -> Section:
    columns = {"claim": "Claim", "published": "Published", "measured": "Ours", "holds": "Holds"}
    return Section(
        "The claims of the text",
        [Table(claims, columns, csv="claims.csv")],
        intro="Where a claim is made only in words, the threshold is ours, and was set after our "
        "figures were known.",
    )


def differences_section(claims: pl.DataFrame, others: Sequence[str] = ()) -> Section:
    columns = {"claim": "Claim", "published": "Published", "measured": "Ours", "cause": "Cause"}
    failed = Table(claims.filter(~pl.col("holds")), columns)
    return Section("Where we differ, and the likeliest cause", [failed, Bullets(others)])


def mean_of(frame: pl.DataFrame, column: str, **where: Any) -> float:
    """The mean of a column over the rows that match. With none it is NaN, which fails any test."""
    mean = frame.filter(pl.lit(True), **where).select(pl.col(column).mean()).item()
    return float("nan") if mean is None else mean
