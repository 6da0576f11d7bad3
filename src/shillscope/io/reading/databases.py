"""SQLite, DuckDB and PostgreSQL. The rows stream into a Parquet file, which is then the source.

So the cleaned rows are those that were read, and nothing keeps a connection or a password.
"""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from importlib import import_module
from itertools import chain, islice
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import polars as pl

from shillscope.core.errors import InputError, missing_extra, suggest
from shillscope.io.reading.frames import gather
from shillscope.io.reading.options import Options

_BATCH = 100_000
_PASSWORD = r"(?i)([?&]\w*password=)([^&]*)"
_TABLES = (
    "SELECT table_schema, table_name, table_type LIKE 'BASE%' FROM information_schema.tables "
    "WHERE table_schema NOT IN ('pg_catalog', 'information_schema')"
)
_SQLITE_TABLES = (
    "SELECT 'main', name, type = 'table' FROM sqlite_master "
    "WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
)


def without_secrets(source: str) -> str:
    """An address with no user, password or settings, also if it was mistyped."""
    source = re.sub(r"(?is)(^|[?& ;])\w*(password|pwd) *=.*", "", source)
    return re.sub(r"(?s)(:/*).*@", r"\1", source)


def export(engine: str, address: str, options: Options, usual: Sequence[str], target: Path) -> str:
    """Write the chosen rows to `target`, and say in words what they are."""
    name = without_secrets(address) if engine == "PostgreSQL" else Path(address).name
    try:
        with closing(_connect(engine, address)) as link, closing(link.cursor()) as cursor:
            if engine == "PostgreSQL":
                cursor.execute("SET TRANSACTION READ ONLY")
            query, what = options.query, "a query"
            if query is None:
                cursor.execute(_SQLITE_TABLES if engine == "SQLite" else _TABLES)
                schema, table = _choose(cursor.fetchall(), options.table, usual, name)
                query = f"SELECT * FROM {_quoted(schema)}.{_quoted(table)}"
                what = f"the table {table!r}"
            # As a subquery, it can only be one statement that selects.
            rows = f"(\n{query.strip().rstrip(';')}\n) AS chosen"
            (_copy_rows if engine == "SQLite" else _copy_batches)(cursor, rows, target)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each driver has its own.
        cause = " ".join(str(error).split("\n")[0].split())
        for secret in _secrets(address) if engine == "PostgreSQL" else ():
            cause = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", cause)
        remedy = "Check the address, your access, and any --table or --query."
        raise InputError(f"Cannot read {name}: {cause.rstrip('.')}. {remedy}") from None
    return f"{what} in {engine}"


def _connect(engine: str, address: str) -> Any:
    if engine == "SQLite":
        return sqlite3.connect(f"{Path(address).as_uri()}?mode=ro", uri=True)
    try:
        driver = import_module("duckdb" if engine == "DuckDB" else "adbc_driver_postgresql.dbapi")
    except ImportError:
        raise missing_extra(engine.lower(), f"Reading {engine}") from None
    if engine == "DuckDB":
        return driver.connect(address, read_only=True, config={"enable_external_access": False})
    # People type a password's @ and / as they are, and a part of it would then pass for the host.
    rest = re.sub(_PASSWORD, _escaped, re.sub(r"^[^:]*:/+", "", address))
    if not re.fullmatch(r"[^@/]*/[^@]*\?\w+=[^/]*", rest):
        rest = re.sub(r"(?s)^([^:/]*:)(.*)(?=@)", _escaped, rest)
    return driver.connect(f"postgresql://{rest}")


def _escaped(match: re.Match[str]) -> str:
    return match[1] + quote(unquote(match[2]), safe="")


def _secrets(address: str) -> list[str]:
    """Each spelling and each part of a password that a driver might repeat, longest first."""
    whole = re.findall(r"(?s):/+[^:/]*:(.*)@", address)
    whole += [password for _, password in re.findall(_PASSWORD, address)]
    whole += [*map(unquote, whole), *(quote(unquote(text), safe="") for text in whole)]
    parts = [part for text in whole for part in re.findall(r"[^@/:?&=#]{3,}", text)]
    return sorted(filter(None, whole + parts), key=len, reverse=True)


def _choose(
    tables: list[tuple[str, str, bool]], wanted: str | None, usual: Sequence[str], name: str
) -> tuple[str, str]:
    known = {f"{schema}.{table}": (schema, table) for schema, table, _ in tables}
    short = [table for _, table in known.values()]
    listed = [t if short.count(t) == 1 else full for full, (_, t) in known.items()]
    if wanted is None:
        found = [(s, t) for s, t, _ in tables if t.lower() in usual]
        found = found or [(s, t) for s, t, is_stored in tables if is_stored] or [*known.values()]
    else:
        found = [pair for full, pair in known.items() if wanted in (full, pair[1])]
        if not found and known:
            raise InputError(f"{name} has no table {wanted!r}. {suggest(wanted, listed)}")
    if len(found) != 1:
        held = f"the tables {', '.join(sorted(listed)[:30])}" if known else "no table you may read"
        raise InputError(f"{name} has {held}. Choose with --table or --query.")
    return found[0]


def _copy_rows(cursor: Any, rows: str, target: Path) -> None:
    """SQLite types values, not columns. A column of mixed values gets the type that holds all."""
    names = [column[0] for column in cursor.execute(f"SELECT * FROM {rows}").description]

    def frames() -> Iterator[pl.DataFrame]:
        yield pl.DataFrame(schema=names)
        # A flat list, since a list of row tuples keeps the garbage collector busy.
        while cells := list(chain.from_iterable(islice(cursor, _BATCH))):
            yield pl.DataFrame({n: _column(cells[p :: len(names)]) for p, n in enumerate(names)})

    gather(target, frames())


def _column(values: list[Any]) -> pl.Series:
    try:
        return pl.Series(values)
    except TypeError:  # Mixed types. Read as rows, 4 and 4.0 become the same text.
        rows = [(value,) for value in values]
        return pl.DataFrame(rows, orient="row", infer_schema_length=None, strict=False).to_series()


def _copy_batches(cursor: Any, rows: str, target: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def batches(query: str) -> Any:
        if hasattr(cursor, "sql"):  # DuckDB.
            return pa.RecordBatchReader.from_stream(cursor.sql(query))
        cursor.execute(query)
        return cursor.fetch_record_batch()

    def column(field: Any) -> str:
        """Types that Arrow lacks, such as uuid and inet, would come as their raw bytes."""
        name, kind = _quoted(field.name), field.type
        own = (field.metadata or {}).get(b"ADBC:postgresql:typname")
        text = f"abbrev({name})" if own == b"inet" else f"CAST({name} AS TEXT)"  # A cast adds /32.
        foreign = own or isinstance(kind, pa.BaseExtensionType) or pa.types.is_interval(kind)
        return f"{text} AS {name}" if foreign else name

    schema = batches(f"SELECT * FROM {rows} LIMIT 0").read_all().schema
    reader = batches(f"SELECT {', '.join(map(column, schema))} FROM {rows}")
    with pq.ParquetWriter(target, reader.schema) as writer:
        for batch in reader:
            writer.write_batch(batch)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
