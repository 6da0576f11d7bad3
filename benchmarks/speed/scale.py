"""Whole commands on generated data that hides a campaign: seconds and peak memory"""

import multiprocessing
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from harness import command, header, row

import shillscope as ss

SHAPES = [
    (6_000, 4_000, 1_000_000),
    (160_000, 60_000, 25_000_000),
    (640_000, 100_000, 100_000_000),
]
NIGHTLY = MOST_AUDITED = 25_000_000


def generate(shape, folder):
    ratings = ss.sample_ratings(*shape, seed=7)
    size = min(0.03, 300 / ratings.n_users)
    ss.inject(ratings, attacks="average", attack_sizes=size, seed=7).save(folder)
    if shape[2] == NIGHTLY:
        add_traces(f"{folder}/ratings.csv", f"{folder}/traced.csv")


def add_traces(source, path):
    """Each account has two devices and four addresses, which a few others may share."""
    user, row = pl.col("user").hash(), pl.int_range(pl.len(), dtype=pl.UInt64)
    device, home = ((user + row % n).hash() for n in (2, 4))
    address = pl.format("10.{}.{}.{}", home % 16, home // 16 % 256, home // 4096 % 256)
    pl.scan_csv(source).with_columns(device=pl.format("d{}", device % 10**9), ip=address).sink_csv(
        path
    )


def run():
    header("Ratings", "Users", "Items", "Command", "Seconds", "GB", "Caught", "False flags")
    for shape in SHAPES:
        with TemporaryDirectory() as folder:
            # In its own process, or the commands would inherit its peak memory.
            maker = multiprocessing.get_context("spawn").Process(
                target=generate, args=(shape, folder)
            )
            maker.start()
            maker.join()
            if maker.exitcode:
                raise SystemExit("The data could not be generated.")
            for name, *figures in measure(Path(folder), shape[2]):
                row(*(f"{size:,}" for size in (shape[2], *shape[:2])), name, *figures)


def measure(folder, size):
    file, first = folder / "ratings.csv", folder / "scan"
    labels = pl.read_csv(folder / "labels.csv", schema_overrides={"user": pl.String})
    lines = {"`inspect`": ["inspect", file], "`scan`": ["scan", file, "--out", first]}
    if size == NIGHTLY:
        nightly = ["scan", folder / "traced.csv", "--previous", first, "--out", folder / "nightly"]
        lines["`scan --previous`, with devices and addresses"] = nightly
    if size <= MOST_AUDITED:
        lines["`audit`"] = ["audit", file, "--out", folder / "audit"]
    for name, line in lines.items():
        time, memory = command(*line)
        found = "", ""
        if line[0] == "scan":
            users = pl.read_parquet(line[-1] / "users.parquet").join(labels, on="user")
            flagged = users.filter("flagged")["label"]
            found = f"{flagged.sum()} of {users['label'].sum()}", len(flagged) - flagged.sum()
        yield name, f"{time:.1f}", f"{memory:.1f}", *found
