"""Text files, packed or not: their lines in pieces, and new files like them."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from charset_normalizer import from_bytes

from shillscope.core import limits
from shillscope.core.errors import InputError
from shillscope.io.reading.table import Blocks, SourceTable

PIECE = 4 * 10**6
BOM = "\ufeff"
DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]


@contextmanager
def _zip(path: Path, mode: Any) -> Iterator[Any]:
    with zipfile.ZipFile(path, mode[0], zipfile.ZIP_DEFLATED) as archive:
        members = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if mode == "rb" and len(members) != 1:
            raise InputError(f"{path.name} holds {len(members)} files. Unpack it, and name one.")
        with archive.open([*members, path.stem][0], mode[0], force_zip64=True) as file:
            yield file


_OPENERS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": lambda path, mode: gzip.GzipFile(path, mode, compresslevel=4, mtime=0),
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"PK\x03\x04": _zip,
    rb"": open,
}


class TextFile:
    def __init__(self, path: Path, name: str, encoding: str | None, start: bytes) -> None:
        """`start` holds the file's first bytes."""
        self.path, self.name = path, name
        self._magic = next(magic for magic in _OPENERS if re.match(magic, start))
        with self._open() as file:
            head = file.read(PIECE)
            if head.startswith(b"ustar", 257) and b"\0" in head[:257]:
                raise InputError(f"{name} is a tar archive. Unpack it, and name the folder.")
            self.encoding = encoding or _encoding_of(self._sample(head, file))
            text = head.decode(self.encoding, "ignore")
        self.ending = "\r" if text.count("\r") > 4 * text.count("\n") else "\n"

    def pieces(self) -> Iterator[tuple[int, str]]:
        """The text in whole lines, with their endings as they are, and each piece's first line."""
        np.empty(PIECE)  # Freeing this raises glibc's mmap threshold, so pieces reuse memory.
        with self._open() as file:
            # Invalid bytes become lone surrogates, so that the error can name their line.
            text, line = io.TextIOWrapper(file, self.encoding, "surrogateescape", self.ending), 1
            size = min(PIECE, limits.LONGEST_ROW)
            while piece := text.read(size) + text.readline(limits.LONGEST_ROW + 1):
                check_unpacked(self.path, self.name, file.tell())
                if bad := not piece.isascii() and re.search("[\udc80-\udcff]", piece):
                    raise self._not_text(line + piece.count(self.ending, 0, bad.start()))
                if line == 1 and "\0" in piece.partition("\n")[0]:
                    raise self._not_text(1)
                yield line, piece
                line += piece.count(self.ending)

    def after(self, skip: int) -> Iterator[tuple[int, str]]:
        """The pieces below line `skip`, for formats whose lines are rows."""
        for line, piece in self.pieces():
            if len(piece) - piece.rfind(self.ending, 0, -1) - 1 > limits.LONGEST_ROW:
                raise InputError(
                    f"{self.name}, line {line + piece.count(self.ending, 0, -1)}: this row is "
                    f"longer than the limit of {limits.LONGEST_ROW:,} characters. "
                    "Check that each line has one rating."
                )
            if (above := skip + 1 - line) >= 0:
                piece = "".join(piece.removeprefix(BOM).split(self.ending, above)[above:])
            if piece:
                yield max(line, skip + 1), piece

    def lines(self, skip: int = 0) -> Blocks:
        """Blocks of `line` and `text`."""
        return (numbered_lines(*piece, self.ending) for piece in self.after(skip))

    def write(self, path: Path, texts: Iterable[str]) -> None:
        """Write a file with this one's packing, encoding and byte-order mark."""
        mark = BOM * next(self.pieces())[1].startswith(BOM)
        with _OPENERS[self._magic](path, "wb") as file:
            for data in codecs.iterencode(chain([mark], texts), self.encoding):
                file.write(data)

    def _sample(self, piece: bytes, file: Any) -> bytes:
        """The first piece that is not all ASCII, up to a line break, in whole 2-byte units."""
        while piece and piece.isascii():
            check_unpacked(self.path, self.name, file.tell())
            piece = file.read(PIECE)
        piece += file.readline(limits.LONGEST_ROW)
        return piece + bytes(len(piece) % 2)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        try:
            with _OPENERS[self._magic](self.path, "rb") as file:
                yield file
        except UnicodeError:
            raise self._not_text(1) from None
        except DAMAGE as error:
            raise InputError(f"{self.name} is damaged or cut short: {error}.") from None

    def _not_text(self, line: int) -> InputError:
        return InputError(
            f"{self.name}, line {line}: this is not {self.encoding} text. Save it as CSV in "
            "UTF-8, or name its encoding, such as --encoding cp1252 or --encoding utf-16-le."
        )


def _encoding_of(sample: bytes) -> str:
    # With no chunks to judge as prose, which ids are not, it takes the first encoding that fits.
    fits = from_bytes(
        sample, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    return fits[0].encoding.replace("_", "-")


def numbered_lines(first: int, text: str, ending: str) -> pl.DataFrame:
    lines = pl.Series("text", [text]).str.split(ending, inclusive=True).explode()
    return lines.to_frame().with_row_index("line", first)


def check_unpacked(path: Path, name: str, size: int) -> None:
    room = min(limits.LARGEST_UNPACKED, max(10**8, limits.MOST_PACKING * path.stat().st_size))
    if size > room:
        raise InputError(
            f"{name} unpacks to more than {limits.size_text(room)}, the limit for a file of its "
            "size. If it does hold ratings, save a part of them as plain CSV."
        )


class TextTable(SourceTable):
    """A table in a text file, whose whole blocks hold each row's own `text`."""

    unit = "line"
    skip = 0
    """The lines above the first row."""

    def __init__(self, file: TextFile, kind: str) -> None:
        self.file, self.name = file, file.name
        self.kind = kind if file.encoding == "utf-8" else f"{kind} in {file.encoding}"
        suffixes = re.search(r"(?i)(\.[^.]+)?\.(gz|bz2|xz|zip)$|\.[^.]+$", Path(file.name).name)
        self.suffix = suffixes[0] if suffixes else ".txt"

    def write(self, path: Path, blocks: Iterable[pl.DataFrame]) -> None:
        above = takewhile(lambda block: block["line"][0] <= self.skip, self.file.lines())
        top = (block.filter(pl.col("line") <= self.skip)["text"] for block in above)
        rows = chain(top, map(self.own_text, blocks))
        self.file.write(path, (texts.str.join("").item() for texts in rows))

    def own_text(self, block: pl.DataFrame) -> pl.Series:
        """Each row as it is written."""
        return block["text"]
