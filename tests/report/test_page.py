import html
import re

import polars as pl
import pytest

from shillscope.report.blocks import Bullets, Facts, Note, Section, Text
from shillscope.report.charts import Charts
from shillscope.report.page import Page
from shillscope.report.table import Column, Table


def page(*blocks):
    return Page("Kind", "Headline", [Section("Only section", blocks)])


def test_a_section_of_empty_blocks_is_hidden():
    empty = Table(pl.DataFrame({"a": []}), {"a": "A"}, "Title")
    nothing = (
        None,
        Text(""),
        Note(""),
        Bullets([]),
        Facts({}),
        Charts([]),
        Section("Card", [empty]),
    )
    assert "Only section" not in page(*nothing).html()
    shown = page(*nothing, Text("Something")).html()
    assert "Only section" in shown
    assert "Card" not in shown


def test_a_million_rows_make_a_small_page_that_points_to_the_file():
    table = Table(pl.select(n=pl.int_range(1_000_000)), {"n": "N"}, csv="all.csv")
    text = page(table).html()
    assert len(text) < 50_000
    assert "first 200 of 1,000,000 rows" in text
    assert 'href="all.csv"' in text


def test_a_notebook_gets_the_page_without_links_to_files():
    frame = page(Table(pl.DataFrame({"n": ['"']}), {"n": "N"}, csv="all.csv"))._repr_html_()
    inner = html.unescape(re.fullmatch('<iframe [^<>]* srcdoc="([^"]*)"></iframe>', frame)[1])
    assert "<h1>Headline</h1>" in inner
    assert "all.csv" not in inner


def test_an_empty_column_is_left_out_unless_empty_has_a_meaning():
    frame = pl.DataFrame({"a": [1], "b": [None], "c": [None]})
    table = Table(frame, {"a": "A", "b": "B", "c": Column("C", missing="over 9")})
    assert [[cell.text for cell in row] for row in table.rows()] == [["1", "over 9"]]


@pytest.mark.parametrize(
    ("value", "spec", "text"),
    [
        (12345, "", "12,345"),
        (-0.256, "+.2f", "−0.26"),
        (-0.001, "+.0%", "0%"),
        (float("nan"), "", "–"),
        (True, "", "yes"),
        ("-007", "", "-007"),
    ],
)
def test_cells_read_as_people_write_them(value, spec, text):
    assert Column("Label", spec).text(value) == text
