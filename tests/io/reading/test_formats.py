import gzip
import io
import os
import threading
import zipfile
from datetime import UTC, datetime

import pandas as pd
import polars as pl
import pytest
from layouts import HEADER, entries, save, workbook

import shillscope as ss
from shillscope.core import limits

ROWS = [("7", "0042", 4.0, 1_600_000_000), ("8", "Zoë", 2.5, 1_600_086_400)]
TEXT = "user,item,rating\n" + "".join(f"u{n},x,1\n" for n in range(50))


def pandas_frame():
    frame = pd.DataFrame(ROWS, columns=HEADER).astype({"user": float})
    return frame.assign(time=pd.to_datetime(frame.time, unit="s", utc=True), extra=[{}, 1])


@pytest.mark.parametrize(
    "frame",
    [
        pandas_frame(),
        pandas_frame().astype({"user": "Int64", "item": "category", "rating": "float32"}),
        pandas_frame().set_index(["user", "item"]),
        pandas_frame().assign(time=lambda frame: frame.time.dt.tz_convert("Asia/Tokyo")),
        pd.DataFrame(ROWS),
        pl.DataFrame(ROWS, HEADER, orient="row").lazy(),
        pl.DataFrame(ROWS, orient="row"),
        pl.DataFrame(ROWS, HEADER, orient="row").with_columns(
            pl.from_epoch("time").dt.convert_time_zone("Asia/Tokyo"),
            pl.col("item").cast(pl.Categorical),
        ),
    ],
)
def test_frames_give_the_same_ratings(frame):
    assert entries(ss.Ratings.from_frame(frame)) == ROWS


def test_a_pivot_table_is_wide():
    pivot = pandas_frame().pivot(index="user", columns="item", values="rating")
    assert entries(ss.Ratings.from_frame(pivot)) == [row[:3] for row in ROWS]


def test_gaps_in_a_frame():
    frame = pd.DataFrame({"user": [1, 2, 3], "item": [1, 1, 1], "liked": [True, None, False]})
    ratings = ss.Ratings.from_frame(frame)
    assert (entries(ratings), ratings.origin.unrated) == ([("1", "1", 1), ("3", "1", 0)], 1)
    with pytest.raises(ss.InputError, match="row 2, column 'user'"):
        ss.Ratings.from_frame(frame.assign(user=[1, None, 3]))


@pytest.mark.parametrize("source", [None, [1], pd.DataFrame(), pl.DataFrame(schema=HEADER)])
def test_what_holds_no_table_is_refused(source):
    with pytest.raises(ss.InputError):
        ss.Ratings.from_frame(source)


def test_a_workbook_with_two_tables_needs_a_sheet(read, refusal):
    dated = [
        HEADER,
        *((*r[:3], datetime.fromtimestamp(r[3], UTC).replace(tzinfo=None)) for r in ROWS),
    ]
    book = workbook(Old=dated[:2], New=dated)
    assert "--sheet" in refusal(book)
    assert "Did you mean 'New'" in refusal(book, sheet="new")
    assert entries(read(book, sheet="New")) == ROWS


def test_a_bad_cell_in_a_sheet_gets_the_sheets_row_number(refusal):
    book = workbook(Data=[[], ["Title"], HEADER[:3], ["a", "x", 1], ["b", "x", "bad"]])
    assert "row 5, column 'rating': 'bad'" in refusal(book)


def test_json_takes_gaps_and_numbers_as_ids(read):
    text = '{"user": 1, "item": "007", "rating": 4}\n\n{"user": 2, "item": 8, "rating": NaN}\n'
    ratings = read(text + '{"item": 8, "user": 3}\n')
    assert (entries(ratings), ratings.origin.unrated) == ([("1", "007", 4)], 2)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"user": 1, "item": 1}\n{"user": 2, "item"\n', "line 2: this is not valid JSON"),
        ('[{"user": 1, "item": 1},\n{"user": 2', "line 2: this is not valid JSON"),
        ('{"user": {"0": 1}, "item": {"0": 1}}', "not a list of ratings"),
        ("[]", "not a list of ratings"),
        ('```json\n[{"user": 1, "item": 1}]\n```', "code fence"),
        (gzip.compress(TEXT.encode())[:-12], "cut short"),
        (b"PAR1 and no more", "damaged"),
        (TEXT.encode("utf-16-le"), "--encoding utf-16"),
    ],
)
def test_a_broken_file_is_explained(refusal, content, words):
    assert words in refusal(content)


def test_paths_that_name_no_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "two.zip", "w") as archive:
        archive.writestr("a.csv", TEXT)
        archive.writestr("b.csv", TEXT)
    for name, words in (("none.csv", "no file"), ("two.zip", "2 files")):
        with pytest.raises(ss.InputError, match=words):
            ss.read_ratings(tmp_path / name)


def test_a_tilde_is_a_home_folder_or_else_part_of_the_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    save(tmp_path, TEXT, "~$r.csv")
    assert len(ss.read_ratings("~/~$r.csv")) == 50
    if os.name == "posix":  # Windows makes up a home folder for any name.
        assert len(ss.read_ratings("~$r.csv")) == 50


def test_a_name_is_never_a_pattern(tmp_path):
    pl.DataFrame(ROWS, HEADER, orient="row").write_parquet(tmp_path / "r[1]*.parquet")
    assert entries(ss.read_ratings(tmp_path / "r[1]*.parquet")) == ROWS


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="this system has no named pipes")
def test_a_pipe_is_read(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=save, args=(tmp_path, TEXT, "pipe"), daemon=True).start()
    assert len(ss.read_ratings(tmp_path / "pipe")) == 50


@pytest.mark.parametrize(
    ("limit", "value", "words"),
    [
        ("MOST_ROWS", 49, "more than 49 ratings"),
        ("MOST_COLUMNS", 2, "limit of 2 columns"),
        ("LONGEST_ROW", 16, "line 1: this row is longer"),
        ("LARGEST_UNPACKED", 100, "unpacks to more than"),
        ("free_memory", lambda: 800, "more than 10 ratings, which is what fits"),
    ],
)
def test_input_past_a_limit_is_refused(refusal, monkeypatch, limit, value, words):
    monkeypatch.setattr(limits, limit, value)
    assert words in refusal(gzip.compress(TEXT.encode()))


def test_a_sheet_with_a_far_stray_cell_is_refused_before_it_is_loaded(refusal):
    book = workbook(Data=[HEADER, *ROWS])
    path = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"A1:D3", b"A1:XFD1048576"))
    assert "stray cells" in refusal(path.getvalue())
