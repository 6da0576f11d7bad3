import csv
import gzip
import json
from dataclasses import replace
from datetime import datetime

import numpy as np
import openpyxl
import polars as pl
import pytest
from layouts import LAYOUTS, entries, save, workbook

import shillscope as ss
from shillscope.ratings.write import split_names, split_source

ROWS = [(f"0{n % 4}", f"i{n}", n % 5 + 1, 10**9 + n) for n in range(12)]


def split(ratings, folder, users=(), pairs=()):
    rows = ratings.to_frame().rows()
    removed = np.array([row[0] in users or row[:2] in pairs for row in rows])
    paths = split_source(ratings, removed, folder)
    assert tuple(path.name for path in paths) == split_names(ratings)
    return paths


@pytest.mark.parametrize("name", LAYOUTS)
def test_both_parts_are_in_the_format_of_the_source(tmp_path, name):
    ratings = ss.read_ratings(save(tmp_path, LAYOUTS[name](ROWS), name))
    cleaned, removed = map(ss.read_ratings, split(ratings, tmp_path, ["01"], [("02", "i6")]))
    gone = [row for row in ROWS if row[0] == "01" or row[1] == "i6"]
    assert entries(removed) == sorted(gone)
    assert entries(cleaned) == sorted(set(ROWS) - set(gone))
    for part in (cleaned, removed):
        assert part.origin.path.name.endswith(name[name.index(".") :])
        assert part.origin.facts["Format"] == ratings.origin.facts["Format"]
        assert part.origin.table.names == ratings.origin.table.names


def test_rows_keep_every_byte_and_follow_their_user_or_pair(tmp_path):
    top = "\ufeffExport\r\nuser;item;rating;text\r\n"
    rows = [
        ('a;x;4,5;"two\r\nlines"\r\n', False),
        ("b;x;1;superseded\r\n", True),
        ("\r\n", False),
        ("b;z;;no rating\r\n", True),
        (' b ;"x";2;\r\n', True),
        ("a;y;;no rating\r\n", True),
        ("a;y;3;\r\n", True),
        ("c;y;;only this\r\n", False),
        ('a;z;1;12" single', False),
    ]
    text = top + "".join(row for row, _ in rows)
    ratings = ss.read_ratings(save(tmp_path, gzip.compress(text.encode()), "r.csv.gz"))
    for path, wanted in zip(
        split(ratings, tmp_path, ["b"], [("a", "y")]), (False, True), strict=True
    ):
        expected = top + "".join(row for row, gone in rows if gone == wanted)
        assert gzip.decompress(path.read_bytes()).decode() == expected


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_the_encoding_is_kept(tmp_path, encoding):
    path = save(tmp_path, "Zoë,x,1\nb,x,2\n".encode(encoding))
    _, removed = split(ss.read_ratings(path), tmp_path, ["Zoë"])
    assert removed.read_bytes() == "Zoë,x,1\n".encode(encoding)


def test_a_wide_row_is_shared_out_by_cell(tmp_path):
    ratings = ss.read_ratings(save(tmp_path, 'user,x,y,z\n"a",1,2,3\nb,4,,5\nc,,,\nd,,1,\n'))
    cleaned, removed = split(ratings, tmp_path, ["b"], [("a", "z")])
    assert cleaned.read_text() == 'user,x,y,z\n"a",1,2,\nc,,,\nd,,1,\n'
    assert removed.read_text() == 'user,x,y,z\n"a",,,3\nb,4,,5\n'


def test_a_user_leaves_a_sheet_that_has_items_as_rows(tmp_path):
    rows = [["movie", "a", "b"], ["x", 1, 2], ["y", None, 3], ["z", 4, None]]
    ratings = ss.read_ratings(save(tmp_path, workbook(Data=rows), "r.xlsx"))
    cleaned, removed = map(ss.read_ratings, split(ratings, tmp_path, ["b"]))
    assert entries(cleaned) == [("a", "x", 1), ("a", "z", 4)]
    assert entries(removed) == [("b", "x", 2), ("b", "y", 3)]


def test_a_sheet_keeps_its_types_and_runs_no_formula(tmp_path):
    rows = [
        ("user", "item", "rating", "date", "verified"),
        ("=1+1", "42", 1 / 3, datetime(2020, 1, 2, 3, 4, 5), True),
        ("b", 7, 4, datetime(2021, 1, 1), False),
    ]
    ratings = ss.read_ratings(save(tmp_path, workbook(Data=rows), "r.xlsx"))
    cleaned, removed = (openpyxl.load_workbook(p)["Data"] for p in split(ratings, tmp_path, ["b"]))
    assert (list(cleaned.values), list(removed.values)) == (rows[:2], rows[::2])
    assert cleaned["A2"].data_type == "s"


def test_parquet_keeps_every_column_and_type(tmp_path):
    frame = pl.DataFrame({"line": [[1], []], "user": [1, 2], "item": ["x", "y"], "rating": [1, 2]})
    frame.write_parquet(tmp_path / "r.parquet")
    parts = split(ss.read_ratings(tmp_path / "r.parquet"), tmp_path, ["2"])
    assert pl.concat(map(pl.read_parquet, parts)).equals(frame)


def test_an_empty_json_part_is_still_json(tmp_path):
    path = save(tmp_path, LAYOUTS["wrapped.json"](ROWS), "r.json")
    cleaned, removed = split(ss.read_ratings(path), tmp_path)
    assert cleaned.read_bytes() == path.read_bytes()
    assert json.loads(removed.read_text()) == {"v": 1, "reviews": [], "z": 0}


def test_frames_and_generated_ratings_become_csv(tmp_path):
    frame = pl.DataFrame({"user": ["a", "b"], "item": ["x", "y"], "rating": [1, 2], "note": "n"})
    ratings = ss.Ratings.from_frame(frame)
    for name, source, extra in (
        ("frame", ratings, ["n"]),
        ("made", replace(ratings, origin=None), []),
    ):
        (tmp_path / name).mkdir()
        _, removed = split(source, tmp_path / name, ["b"])
        assert list(csv.reader(removed.read_text().splitlines()))[1:] == [["b", "y", "2", *extra]]


def test_a_source_that_has_changed_is_refused(tmp_path):
    ratings = ss.read_ratings(save(tmp_path, "a,x,1\nb,x,2\n"))
    save(tmp_path, "a,x,1\nb,x,3\n")
    with pytest.raises(ss.InputError, match="has changed"):
        split(ratings, tmp_path, ["b"])
