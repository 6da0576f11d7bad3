"""Scan with your own detector.

Run this file, or from its folder: shillscope scan ratings.csv --detector my_detector:obscurity
"""

import polars as pl

import shillscope as ss


def obscurity(ratings):
    """Real users mostly rate well-known items. Filler drawn at random is mostly obscure."""
    rarity = -pl.len().over("item").log()
    return ratings.with_columns(score=rarity).group_by("user").agg(pl.col("score").mean())


if __name__ == "__main__":
    ratings = ss.sample_ratings(300, 200)
    findings = ss.scan(ratings, detector=obscurity)
    print(findings.verdict)
    print(findings.users.sort("score", descending=True).head())
