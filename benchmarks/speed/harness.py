"""Clocks, data and table rows for the speed benchmarks."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryFile

import shillscope as ss


def data_file(name="ml-100k/u.data"):
    if "SHILLSCOPE_DATA" not in os.environ:
        sys.exit("Set SHILLSCOPE_DATA to the folder that holds ml-100k and filmtrust.")
    return Path(os.environ["SHILLSCOPE_DATA"]) / name


def data_sets():
    yield "MovieLens 100K", ss.read_ratings(data_file())
    yield "FilmTrust", ss.read_ratings(data_file("filmtrust/ratings.txt"))


def seconds(work, repeats=1):
    """The best wall time of some calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def command(*arguments, **environment):
    """Run `shillscope` in a new process: its wall time in seconds and peak memory in GB."""
    line = [Path(sys.executable).with_name("shillscope"), *map(str, arguments)]
    log = TemporaryFile("w+")  # noqa: SIM115
    start = time.perf_counter()
    child = subprocess.Popen(
        line, stdout=subprocess.DEVNULL, stderr=log, env=os.environ | environment
    )
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        log.seek(0)
        sys.exit(f"{line} failed:\n{log.read()}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def header(*cells):
    row(*cells)
    row(*["---"] * len(cells))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
