"""The thesis's citation and figures."""

from importlib.resources import files

import polars as pl

CITATION = (
    "Zeynep Batmaz, Shilling Attack Design and Detection on Masked Binary Data, MSc thesis, "
    "Anadolu University, 2015."
)


def published(name: str) -> pl.DataFrame:
    """Every column is text, as printed: Table 5.10 is not Table 5.1."""
    source = (files(__package__) / f"{name}.csv").read_bytes()
    return pl.read_csv(source, comment_prefix="#", infer_schema=False)
