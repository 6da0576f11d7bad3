import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import traceback
from contextlib import closing
from itertools import product
from pathlib import Path
from urllib.parse import quote

import numpy as np
import polars as pl
import pytest
from layouts import entries

import shillscope as ss
from shillscope.cli.main import main
from shillscope.io.reading import databases
from shillscope.io.write import split_source

PASSWORD = "hunter@two/words:here"
ROWS = [(f"0{n % 4}", f"i{n}", n % 5 + 1, 10**9 + n) for n in range(12)]
SETUP = [
    "CREATE TABLE ratings (user_id TEXT, item_id TEXT, rating INTEGER, time BIGINT)",
    f"INSERT INTO ratings VALUES {str(ROWS)[1:-1]}",
]


@pytest.fixture(scope="module")
def server():
    """A PostgreSQL of our own on loopback: its port, and a way to run SQL there."""
    driver = pytest.importorskip("adbc_driver_postgresql.dbapi")
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")))
    initdb = shutil.which("initdb", path=os.pathsep.join([*debian, os.environ["PATH"]]))
    if initdb is None:
        pytest.skip("PostgreSQL is not installed: there is no initdb")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    user = "nobody" if hasattr(os, "getuid") and os.getuid() == 0 else None  # It refuses root.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        def execute(*statements):
            address = f"postgresql://shop:{quote(PASSWORD, safe='')}@127.0.0.1:{port}/postgres"
            with driver.connect(address, autocommit=True) as link, link.cursor() as cursor:
                for statement in statements:
                    cursor.execute(statement)

        run("initdb", "-U", "shop", "-A", "scram-sha-256", "--pwfile", "password", "--no-sync")
        settings = f"-h 127.0.0.1 -p {port} -F -c unix_socket_directories=''"
        run("pg_ctl", "-o", settings, "-l", "log", "-w", "start")
        try:
            yield port, execute
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture(params=["sqlite", "duckdb", "postgresql"])
def database(request, tmp_path):
    """The address of a database with one table, and a way to run SQL there."""
    if request.param == "postgresql":
        port, execute = request.getfixturevalue("server")
        address = f"postgresql://shop:{PASSWORD}@127.0.0.1:{port}/postgres"
        execute("DROP SCHEMA public CASCADE", "CREATE SCHEMA public")
    else:
        address = str(tmp_path / "shop #1.db")
        driver = sqlite3 if request.param == "sqlite" else pytest.importorskip("duckdb")

        def execute(*statements):
            with closing(driver.connect(address)) as link:
                for statement in statements:
                    link.execute(statement)
                link.commit()

    execute(*SETUP)
    return address, execute


postgresql_only = pytest.mark.parametrize("database", ["postgresql"], indirect=True)


def test_one_table_needs_no_option_and_splits_into_parquet(database, tmp_path, monkeypatch):
    monkeypatch.setattr(databases, "_BATCH", 5)
    address, execute = database
    ratings = ss.read_ratings(address)
    assert entries(ratings) == sorted(ROWS)
    execute("DELETE FROM ratings")  # The rows written are those that were read.
    parts = split_source(ratings, ratings.rows.owners() == 1, tmp_path)
    assert [path.name for path in parts] == ["cleaned.parquet", "removed.parquet"]
    for path, gone in zip(parts, (False, True), strict=True):
        assert pl.read_parquet(path).rows() == [row for row in ROWS if (row[0] == "01") == gone]


def test_several_tables_need_a_table_or_a_query(database, tmp_path):
    address, execute = database
    execute(
        "CREATE TABLE users (id TEXT, device_id TEXT)",
        "INSERT INTO users VALUES ('01', 'd1')",
        'CREATE VIEW "Top ""5""" AS SELECT * FROM ratings WHERE rating = 5',
    )
    for options, words in [
        ({}, "has the tables .*ratings, users. Choose with --table"),
        ({"table": "rating"}, "Did you mean 'ratings'"),
        ({"query": "SELECT nothing_here FROM ratings"}, "nothing_here"),
        ({"query": "SELECT * FROM ratings WHERE rating = 9"}, "no ratings"),
    ]:
        with pytest.raises(ss.InputError, match=words):
            ss.read_ratings(address, **options)
    top = [row for row in sorted(ROWS) if row[2] == 5]
    assert entries(ss.read_ratings(address, table='Top "5"')) == top
    assert entries(ss.read_ratings(address, query="SELECT * FROM ratings WHERE rating = 5;")) == top
    ratings = ss.read_ratings(address, table="ratings", accounts=address)
    assert ratings.to_frame().drop_nulls()["user"].to_list() == ["01"] * 3
    cleaned, _ = split_source(ratings, np.zeros(12, bool), tmp_path)
    assert entries(ss.read_ratings(cleaned)) == sorted(ROWS)


@pytest.mark.parametrize("query", ["DELETE FROM ratings", "DELETE FROM ratings RETURNING *"])
def test_a_query_cannot_write(database, query):
    with pytest.raises(ss.InputError, match="Cannot read"):
        ss.read_ratings(database[0], query=query)
    assert len(ss.read_ratings(database[0])) == 12


@postgresql_only
def test_the_server_itself_refuses_writes(database):
    address, execute = database
    execute("CREATE SEQUENCE counter")
    with pytest.raises(ss.InputError, match="read-only"):
        ss.read_ratings(address, query="SELECT *, nextval('counter') AS n FROM ratings")


@postgresql_only
def test_the_types_of_postgresql(database):
    user = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    query = (
        f"SELECT '{user}'::uuid AS user_id, 7 AS item_id, 4.5::numeric AS rating, "
        "'2020-01-01 05:30+05:30'::timestamptz AS created_at, '192.0.2.7'::inet AS ip, "
        "true AS verified, '{}'::jsonb AS more, '1 day'::interval AS lasted, ARRAY[1] AS tags"
    )
    ratings = ss.read_ratings(database[0], query=query)
    assert ratings.to_frame().rows() == [(user, "7", 4.5, 1577836800, "192.0.2.7", True)]


@postgresql_only
def test_no_output_holds_the_password(database, tmp_path, monkeypatch, capfd):
    address, execute = database
    rows = ss.sample_ratings(60, 40).to_frame().cast({"rating": int}).rows()
    execute(f"INSERT INTO ratings VALUES {str(rows)[1:-1]}")
    arguments = ["scan", address, "--verbose", "--out", str(tmp_path / "scan")]
    monkeypatch.setattr(sys, "argv", ["shillscope", *arguments])
    with pytest.raises(SystemExit, match="0"):
        main()
    files = {path.name: path.read_bytes() for path in (tmp_path / "scan").iterdir()}
    assert b"127.0.0.1" in files["report.html"] and "cleaned.parquet" in files
    said = "".join(capfd.readouterr()).encode()
    assert b"Reading" in said and not any(b"hunter" in text for text in (said, *files.values()))


@pytest.mark.parametrize(
    ("form", "works"),
    [
        ("postgres://shop:{quoted}@127.0.0.1:{port}/postgres", True),
        ("postgresql+psycopg://shop:{plain}@127.0.0.1:{port}/postgres", True),
        ("postgresql:/shop:{quoted}@127.0.0.1:{port}/postgres", True),
        ("postgresql://127.0.0.1:{port}/postgres?user=shop&password={plain}", True),
        ("postgresql://shop:hunter%zz@127.0.0.1:{port}/postgres", False),
        ("postgresql://shop:{plain}@127.0.0.1:{port}/absent", False),
        ("postgresql://shop:{plain}@127.0.0.1:{port}/postgres?nonsense", False),
        ("mysql://shop:{plain}@127.0.0.1:{port}/postgres", False),
        ("shop:{plain}@127.0.0.1:{port}/postgres", False),
        ("host=127.0.0.1 port={port} password={plain}", False),
    ],
)
def test_no_message_holds_the_password(server, form, works):
    address = form.format(port=server[0], plain=PASSWORD, quoted=quote(PASSWORD, safe=""))
    try:
        said = repr(ss.read_ratings(address, query="SELECT 1 AS user_id, 2 AS item_id").origin)
    except ss.InputError:
        said = traceback.format_exc()
    assert said.startswith("TableOrigin") == works, said
    assert not any(part in said for part in ("hunter", "words", ":here"))


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_sqlite_may_mix_types_in_a_column(database, monkeypatch):
    monkeypatch.setattr(databases, "_BATCH", 2)
    address, execute = database
    rows = "(1, 'x', NULL), (2, 'x', NULL), (3, 'x', 4), ('b', 'x', 2.5)"
    execute("CREATE TABLE loose (user, item, rating)", f"INSERT INTO loose VALUES {rows}")
    ratings = ss.read_ratings(f"sqlite:///{address}", table="loose")
    assert entries(ratings) == [("3", "x", 4), ("b", "x", 2.5)]


def test_a_column_of_sqlite_is_typed_as_polars_types_its_rows():
    for values in product([1, 2**53 + 1, 4.0, 1 / 3, "a", "7", None], repeat=3):
        rows = [(value,) for value in values]
        wanted = pl.DataFrame(rows, orient="row", strict=False).to_series()
        found = databases._column(list(values))
        assert (found.dtype, found.to_list()) == (wanted.dtype, wanted.to_list()), values


def test_a_missing_driver_names_its_extra(monkeypatch, refusal):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    assert "shillscope[duckdb]" in refusal(b"\0" * 8 + b"DUCK" + b"\0" * 8)
    assert "not a database" in refusal("a,x,1\n", table="ratings")
