"""Delimited text to rows and cells.

Polars' CSV reader parses regular text. It gives no line numbers, takes a short row for empty cells
and stumbles over stray quotes, so text with any of those is cut up by patterns.
"""

import re
from collections.abc import Iterable, Sequence
from statistics import multimode

import polars as pl

from shillscope.core.errors import InputError
from shillscope.io.reading.text import BOM, numbered_lines

_QUOTED = '"(?:[^"]|"")*"'
_EDGES = f" \t\xa0\r\n{BOM}"
_WIDEST_PATTERN = 100
"""The most columns for a regex that counts cells. Wider tables seldom hold free text."""


class Dialect:
    def __init__(self, delimiter: str, ending: str, head: Iterable[str]) -> None:
        """A space stands for any run of spaces and tabs. `head` holds the first lines."""
        self.delimiter, self.ending, self.spaced = delimiter, ending, delimiter == " "
        self.mark = delimiter if len(delimiter.encode()) == 1 else "\x1f"
        """Polars takes a delimiter of one byte, so this stands for a longer one."""
        counts = [line.count("\t") for line in head]
        tabs = max(counts[0], *multimode(counts))
        self._tabs = tabs if delimiter == "\t" and tabs < _WIDEST_PATTERN else 0
        marks = " \t" if self.spaced else self.mark
        self._gap = gap = "".join(f"\\x{ord(mark):02x}" for mark in marks)
        pad = "".join(edge for edge in _EDGES if edge not in marks + ending)
        cell = f'[{pad}]*(?:{_QUOTED}[{pad}]*|[^"{gap}{pad}{ending}][^{gap}{ending}]*)?'
        self._row = f"(?:{cell}[{gap}])*{cell}(?:{ending}|$)"
        """A row as RFC 4180 has it, though cells may be padded and may have a quote inside."""
        closed = f'[{pad}]*"(?:[^"{ending}]|"")*"(?:[{pad}]*[^"{gap}{pad}{ending}]|[{pad}]+")'
        self._loose = f"(?:{cell}[{gap}])*{closed}[^{ending}]*{ending}?"
        """A line with a cell such as `"Heroes" live`. Its quotes are only characters."""

    def marked(self, text: str) -> str:
        return text if self.mark == self.delimiter else text.replace(self.delimiter, self.mark)

    def unmarked(self, texts: pl.Series) -> pl.Series:
        same = self.mark == self.delimiter
        return texts if same else texts.str.replace_all(self.mark, self.delimiter, literal=True)

    def regular(self, text: str, width: int, positions: Sequence[int]) -> pl.DataFrame | None:
        """The cells, if each line is a full row, with no stray quote and nothing to strip."""
        data = text.encode()
        if width < 2 or not (self._is_plain(data, width) or self._is_strict(text, width)):
            return None
        header = self.mark.join(f'"{position}"' for position in range(width))
        return pl.read_csv(
            f"{header}\n".encode() + data,
            columns=sorted({0, *positions}),
            separator=self.mark,
            infer_schema=False,
            empty_string_is_null=False,
        )

    def rows(self, first: int, text: str, last: bool) -> tuple[pl.DataFrame, str]:
        """The `line` and `text` of each whole row, and the rest, which has an open quote."""
        if '"' not in text:
            return numbered_lines(first, text, self.ending), ""
        whole = f"{self._row}|{self._loose}"
        cut = f"{self._full_lines(last)}{whole}|(?s:.+)"
        rows = pl.Series("text", [text]).str.extract_all(cut).explode()
        # With tabs, only the next piece shows whether the last row's final cell continues.
        closed = (last or not self._tabs) and _is_match(self._full_lines(True) + whole, rows[-1])
        rows, rest = (rows, "") if closed else (rows[:-1], rows[-1])
        breaks = rows.str.count_matches(self.ending, literal=True)
        return pl.DataFrame({"line": breaks.cum_sum() - breaks + first, "text": rows}), rest

    def split(self, rows: pl.Series) -> pl.Series:
        """Each row as a list of its cells, as they are written."""
        if self.spaced:
            rows = rows.str.strip_chars(_EDGES)
        plain = rows.str.extract_all("[^ \t]+") if self.spaced else rows.str.split(self.mark)
        if not rows.str.contains('"', literal=True).any():
            return plain
        strict = rows.str.contains(f"^{self._row}$")
        if self._tabs:
            strict &= plain.list.len() != self._tabs + 1
        if self.spaced:
            return rows.str.extract_all(f"{_QUOTED}|[^ \t]+").zip_with(strict, plain)
        # Each cell is found with the delimiter before it, since an empty match would be skipped.
        cell = f"[{self._gap}](?:[{_EDGES.replace(self.mark, '')}]*{_QUOTED})?[^{self._gap}]*"
        cells = (self.mark + rows).str.extract_all(cell).list.eval(pl.element().str.slice(1))
        return cells.zip_with(strict, plain)

    def cells(self, written: pl.Series) -> pl.Series:
        """Cells less the spaces around them, and the quotes that enclose them."""
        cells = written.str.strip_chars(_EDGES)
        if cells.str.starts_with('"').any():
            inner = cells.str.slice(1).str.head(-1).str.replace_all('""', '"', literal=True)
            cells = inner.zip_with(cells.str.contains(f"^{_QUOTED}$").fill_null(False), cells)
        return self.unmarked(cells)

    def refuse_swallowed(self, rows: pl.DataFrame, name: str) -> None:
        """Two stray quotes make valid CSV, with the rows between them as one cell."""
        number = re.compile(r'\s*("?)[-+]?\d[-+\d.,:/TZ ]*\1\s*').fullmatch  # Or a date.
        for line, text in rows.filter(pl.col("text").str.contains(f"{self.ending}(?s:.)")).rows():
            lines = text.removesuffix(self.ending).split(self.ending)
            cells = [one.split(None if self.spaced else self.mark) for one in lines if one.strip()]
            even = len({*map(len, cells)}) == 1 and len(cells[0]) > 2
            if even and any(all(map(number, column)) for column in zip(*cells, strict=True)):
                raise InputError(
                    f"{name}, lines {line} and {line + len(lines) - 1}: the text between "
                    'two quotes (") is itself rows of this table. Delete the quotes, or put each '
                    'of the two cells in quotes and write its own quote twice ("").'
                )

    def _is_plain(self, data: bytes, width: int) -> bool:
        """A quick test for most files: less its text, each line is just its delimiters."""
        marks = data.translate(None, bytes({*range(256)} - {*f'"{self.mark}{_EDGES}'.encode()}))
        row = self.mark.encode() * (width - 1) + (b"\r\n" if b"\r" in marks else b"\n")
        return not self.spaced and data[-1:] == b"\n" and marks == row * (len(marks) // len(row))

    def _is_strict(self, text: str, width: int) -> bool:
        """The same with quotes, and with spaces inside cells."""
        edge = f'[^"{self._gap}{_EDGES}{"#" * self.spaced}]'
        filled = f'{edge}(?:[^"{self._gap}\r\n]*{edge})?|"(?:[^"\r\n]|"")*"'
        cell = f"(?:{filled})" if self.spaced else f"(?:{filled})?"
        row = f"{cell}(?:\\x{ord(self.mark):02x}{cell}){{{width - 1}}}"
        return width < _WIDEST_PATTERN and _is_match(f"(?:{row}(?:\r?\n|$))*", text)

    def _full_lines(self, last: bool) -> str:
        """Tab-separated files often have no quoting, so a line with all its tabs is a row.

        Only its last cell may go on, in quotes, over lines that have fewer tabs.
        """
        if not self._tabs:
            return ""
        end = self.ending
        start, text = f"(?:[^\t{end}]*\t){{{self._tabs}}}", f'(?:[^"\t{end}]|"")*'
        more = f"(?:{end}{text}(?:\t{text}){{0,{self._tabs - 1}}})+"
        close = f'" *\r?(?:{end}|$)' + "|$" * (not last)
        return f'{start}(?: *"{text}{more}(?:{close})|[^\t{end}]*(?:{end}|$))|'


def _is_match(pattern: str, text: str) -> bool:
    """Polars' patterns take linear time, and are far quicker than Python's."""
    return pl.Series([text]).str.contains(f"^(?:{pattern})$").item()
