import csv
import re
import subprocess
import sys

import polars as pl
import pytest

from shillscope.io.tables import write_table

IDS = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "a;=1", "a\n=1", "0042", "a-b"]


def test_no_cell_is_a_formula_and_the_twin_is_exact(tmp_path):
    frame = pl.DataFrame({"user": IDS, "items": [[text] for text in IDS], "shift": -1.5})
    write_table(frame, tmp_path, "users")
    assert pl.read_parquet(tmp_path / "users.parquet").equals(frame)
    with (tmp_path / "users.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    for text, row in zip(IDS, rows, strict=True):
        assert row["user"] == row["items"] and row["user"].replace("'", "") == text
        cells = re.split("[;\t\n]", row["user"])
        assert not any(cell.strip().startswith(tuple("=+-@")) for cell in cells)
        assert row["shift"] == "-1.5"
    assert [row["user"] for row in rows[-2:]] == IDS[-2:]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a file's size")
def test_a_real_write_failure_is_an_os_error_and_leaves_nothing(tmp_path):
    script = f"""
import resource, polars as pl
from shillscope.io.folders import output_folder
from shillscope.io.tables import write_table
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
for rows in (1, 10_000):  # The first fails in the Parquet file, and the second in the CSV.
    try:
        with output_folder({str(tmp_path / "out")!r}) as staging:
            write_table(pl.DataFrame({{"a": range(rows)}}), staging, "table")
    except OSError:
        print("refused")
"""
    assert subprocess.check_output([sys.executable, "-B", "-c", script]).split() == [b"refused"] * 2
    assert not list(tmp_path.iterdir())
