"""From a path, a pattern, a URL or a frame to a table. A file's content tells its format."""

import atexit
import glob
import os
import re
import shutil
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from shillscope.core.errors import InputError
from shillscope.core.limits import require_memory
from shillscope.io.folders import MANIFEST
from shillscope.io.reading.databases import export, without_secrets
from shillscope.io.reading.delimited import Delimited
from shillscope.io.reading.frames import frame_table
from shillscope.io.reading.json_records import json_table
from shillscope.io.reading.options import Options
from shillscope.io.reading.research import (
    HEADING,
    ItemBlocks,
    ItemLists,
    SparseMatrix,
    looks_like_lists,
)
from shillscope.io.reading.several import Several
from shillscope.io.reading.sheets import Sheet
from shillscope.io.reading.table import SAMPLE_ROWS, SourceTable
from shillscope.io.reading.text import DAMAGE, TextFile, check_unpacked

_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_NOT_TABLES = {
    r"version https://git-lfs": "is a Git LFS pointer, not the data. Run git lfs pull.",
    r"(?i)<(!doctype|html|table|\?xml)\b": "is HTML or XML. Open it, and save the table as CSV.",
}


def open_table(source: Any, options: Options, usual: Sequence[str] = ()) -> SourceTable:
    """`usual` names the tables to prefer, in a database that has several."""
    given = list(source) if isinstance(source, list | tuple) else [source]
    if not given or not all(isinstance(one, str | os.PathLike) for one in given):
        return frame_table(source)
    texts = [as_path(one) for one in given]
    if len(texts) == 1 and re.match(r"(?i)postgres(ql)?(\+\w+)?:/", texts[0]):
        name = without_secrets(texts[0]).partition("?")[0]
        return _database("PostgreSQL", texts[0], name, options, usual)
    try:
        found = {path.resolve(): path for text in texts for path in _files(text)}
        first = Path(texts[0])
        if [*found.values()] == [first]:
            return _file(first, _printable(first.name), options, usual)
        parts = [_file(path, _printable(str(path)), options, usual) for path in found.values()]
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or texts[0]}: {error.strerror}.") from None
    name = _printable(first.resolve().name) + f" and {len(texts) - 1:,} more" * (len(texts) > 1)
    fixed = Path(re.sub(r"[^/\\]*[*?[].*", "", str(first))).resolve()
    return Several(parts, name, fixed if len(texts) == 1 else None)


def as_path(source: str | os.PathLike[str]) -> str:
    """Expand `~`, and take the path out of the URL of a database file."""
    text = os.path.expanduser(source)  # noqa: PTH111 (pathlib raises at a name like ~$a.xlsx)
    # `sqlite:///shop.db` is relative to SQLAlchemy, and absolute to many people.
    url = re.fullmatch(r"(?:sqlite|duckdb)(?:\+\w+)?:///?(.*)", text)
    return text if url is None else "/" * (not Path(url[1]).exists()) + url[1]


def _files(text: str) -> list[Path]:
    """What a path, a folder or a pattern names. A name that exists is never a pattern."""
    path = Path(text)
    if os.path.exists(path) and not path.is_dir():  # noqa: PTH110 (a URL may be too long a name)
        return [path]
    if scheme := re.match(r"([\w+:]{2,})://", text):
        raise InputError(
            f"Cannot read this {scheme[1].partition(':')[0]} address. Give files, or one SQLite, "
            "DuckDB or PostgreSQL database."
        )
    matches = [path] if os.path.isdir(path) else glob.glob(str(path), recursive=True)  # noqa: PTH112, PTH207
    files = [file for match in sorted(map(Path, matches)) for file in _walk(match)]
    if not files and matches:
        raise InputError(f"{path} holds no file to read. Check the path.")
    if not files:
        raise InputError(f"There is no file {without_secrets(text)}. Check the path.")
    return files


def _walk(path: Path) -> list[Path]:
    """Its files, less empty and hidden ones, Spark's markers, and folders of our own results."""
    if not path.is_dir():
        return [path] if path.is_file() and path.stat().st_size else []
    if (path / "_delta_log").exists():
        raise InputError(f"{path} is a Delta table, whose files hold deleted rows too. Export it.")
    inside = [p for p in sorted(path.iterdir()) if p.name[0] not in "._" or "=" in p.name]
    return [file for p in inside if not (p / MANIFEST).exists() for file in _walk(p)]


def _file(given: Path, name: str, options: Options, usual: Sequence[str]) -> SourceTable:
    path = given.resolve() if given.is_file() else _spooled(given)
    with path.open("rb") as file:
        start = file.read(16)
    table: SourceTable
    if engine := "SQLite" * (start == b"SQLite format 3\0") or "DuckDB" * (start[8:12] == b"DUCK"):
        table = _database(engine, str(path), name, options, usual)
    elif options.table or options.query:
        raise InputError(f"{name} is not a database, so leave out --table and --query.")
    elif start.startswith((b"PAR1", b"ARROW1")):
        table = _columnar(path, name, "Parquet" if start.startswith(b"PAR1") else "Arrow")
    elif kind := _archive(path, name, start):
        table = kind(path, name, options)
    else:
        text = TextFile(path, name, options.encoding, start)
        table = json_table(text) or _text_table(text, options)
    if options.layout == "lists" and not isinstance(table, ItemLists):
        raise InputError(f"--layout lists is for plain text, and {name} is {table.kind}.")
    table.paths = (path,)
    return table


def _text_table(file: TextFile, options: Options) -> SourceTable:
    skip = options.skip_rows or 0
    for block in file.lines(skip):
        if len(filled := block["text"].str.contains(r"\S").arg_true()):
            head = block.slice(filled[0], SAMPLE_ROWS)
            break
    else:
        raise InputError(f"{file.name} is empty{f' after line {skip}' if skip else ''}.")
    for start_of, problem in _NOT_TABLES.items():
        if options.skip_rows is None and re.match(start_of, head["text"][0]):
            raise InputError(f"{file.name} {problem}")
    if re.match(HEADING, head["text"][0]) and options.layout is None:
        return ItemBlocks(file, head)
    guessing = options.layout is None and options.columns is None
    lists = options.layout == "lists" or (guessing and looks_like_lists(head["text"]))
    return (ItemLists if lists else Delimited)(file, head, options)


def _archive(path: Path, name: str, start: bytes) -> type[Sheet | SparseMatrix] | None:
    """The formats that are archives, and are held in memory. One that is too large is refused."""
    if not start.startswith(b"PK\x03\x04"):
        return Sheet if start.startswith(b"\xd0\xcf\x11\xe0") else None
    try:
        with zipfile.ZipFile(path) as archive:
            parts = {part.filename: part.file_size for part in archive.infolist()}
            sheets = (part for part in parts if part.startswith("xl/worksheets/"))
            cells = max((_cells_spanned(archive, part) for part in sheets), default=0)
    except (*DAMAGE, ValueError) as error:
        raise InputError(f"{name} is damaged or cut short: {error}.") from None
    is_matrix = any(part.endswith(".npy") for part in parts)
    if not is_matrix and not _WORKBOOK_PARTS & parts.keys():
        return None
    check_unpacked(path, name, sum(parts.values()))
    remedy = "Delete any stray cells far from the table, or save it as CSV."
    require_memory(4 * sum(parts.values()) + 64 * cells, f"Reading {name}", remedy)
    return SparseMatrix if is_matrix else Sheet


def _cells_spanned(archive: zipfile.ZipFile, part: str) -> int:
    """How many cells a sheet spans. The library allocates all of them, empty or not."""
    with archive.open(part) as sheet:
        corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"', sheet.read(4096))
    letters, rows = corner.groups() if corner else (b"", 0)
    return int(rows) * sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))


def _database(
    engine: str, address: str, name: str, options: Options, usual: Sequence[str]
) -> SourceTable:
    copy = _scratch()
    kind = export(engine, address, options, usual, copy)
    table = _columnar(copy, name, "Parquet")
    table.kind, table.copy = kind, copy
    return table


def _columnar(path: Path, name: str, kind: str) -> SourceTable:
    from shillscope.io.reading.columnar import Columnar  # PyArrow is slow to load.

    return Columnar(path, name, kind)


def _spooled(pipe: Path) -> Path:
    """A copy of what can be read only once, such as `/dev/stdin`."""
    if pipe.is_char_device():
        raise InputError(f"{pipe} is a device. Name a file, or pipe one in.")
    with pipe.open("rb") as source, (copy := _scratch()).open("wb") as target:
        shutil.copyfileobj(source, target)
    return copy


def _scratch() -> Path:
    """A file that only this user can read, and that goes when the program ends."""
    folder = tempfile.mkdtemp(prefix="shillscope-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder, "rows")


def _printable(name: str) -> str:
    return name.encode(errors="backslashreplace").decode()
