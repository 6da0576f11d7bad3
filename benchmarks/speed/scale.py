"""Whole commands on generated data that hides a campaign: seconds and peak memory"""

import multiprocessing
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from harness import command, header, row

import shillscope as ss

SHAPES = [
    (1_000, 1_700, 100_000),
    (6_000, 4_000, 1_000_000),
    (70_000, 10_000, 10_000_000),
    (160_000, 60_000, 25_000_000),
    (2_000_000, 500_000, 6_000_000),
]


def generate(shape, folder):
    ratings = ss.sample_ratings(*shape, seed=7)
    size = min(0.03, 300 / ratings.n_users)
    ss.inject(ratings, attacks="average", attack_sizes=size, seed=7).save(folder)


def run():
    header("Ratings", "Users", "Items", "`inspect`", "`scan`", "Caught", "False flags", "`audit`")
    for shape in SHAPES:
        with TemporaryDirectory() as folder:
            # In its own process, or the commands would inherit its peak memory.
            maker = multiprocessing.get_context("spawn").Process(
                target=generate, args=(shape, folder)
            )
            maker.start()
            maker.join()
            file = Path(folder) / "ratings.csv"
            runs = [command("inspect", file)]
            runs += [command(name, file, "--out", f"{folder}/{name}") for name in ("scan", "audit")]
            labels = pl.read_csv(f"{folder}/labels.csv", schema_overrides={"user": pl.String})
            users = pl.read_parquet(f"{folder}/scan/users.parquet").join(labels, on="user")
        inspect, scan, audit = (f"{time:.1f} s, {memory:.1f} GB" for time, memory in runs)
        flagged = users.filter("flagged")["label"]
        caught = f"{flagged.sum()} of {users['label'].sum()}"
        sizes = (f"{size:,}" for size in (shape[2], *shape[:2]))
        row(*sizes, inspect, scan, caught, len(flagged) - flagged.sum(), audit)
