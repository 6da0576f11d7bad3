import hashlib
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pooch
import pytest

from shillscope import InputError
from shillscope.papers import movielens as source

ROWS = b"1\t1\t5\t880000000\n1\t2\t3\t880000100\n2\t1\t4\t880000200\n"


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A local stand-in for GroupLens, serving the folder `served`, and an empty cache."""
    (tmp_path / "served").mkdir()
    local = HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    )
    threading.Thread(target=local.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(source, "URL", f"http://127.0.0.1:{local.server_port}/ml-100k.zip")
    monkeypatch.setattr(source, "SHA256", hashlib.sha256(ROWS).hexdigest())
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    yield local
    local.shutdown()
    local.server_close()


def publish(tmp_path, rows):
    with zipfile.ZipFile(tmp_path / "served" / "ml-100k.zip", "w") as archive:
        archive.writestr("ml-100k/u.data", rows)
        archive.writestr("ml-100k/README", "Terms")


def test_it_downloads_once_and_shows_the_terms_each_time(server, tmp_path):
    publish(tmp_path, ROWS)
    said = []
    folder = source.fetch_movielens(said.append)
    (tmp_path / "served" / "ml-100k.zip").unlink()
    assert source.fetch_movielens(said.append) == folder
    assert (folder / "u.data").read_bytes() == ROWS
    assert ["redistribute" in line for line in said] == [False, True, True]


def test_a_damaged_cache_is_fetched_again(server, tmp_path):
    publish(tmp_path, ROWS)
    (source.fetch_movielens(print) / "u.data").write_bytes(ROWS[:9])
    assert (source.fetch_movielens(print) / "u.data").read_bytes() == ROWS


def test_a_wrong_download_leaves_nothing_in_the_cache(server, tmp_path):
    publish(tmp_path, ROWS + b"3\t1\t1\t880000300\n")
    with pytest.raises(InputError, match="wrong hash"):
        source.fetch_movielens(print)
    (tmp_path / "served" / "ml-100k.zip").write_text("<html>Please sign in</html>")
    with pytest.raises(InputError, match="could not be downloaded"):
        source.fetch_movielens(print)
    assert not list((tmp_path / "cache" / "ml-100k").iterdir())


def test_offline_it_says_where_to_get_the_data(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError, match=r"grouplens\.org/datasets/movielens/100k.*--data"):
        source.fetch_movielens(print)


def test_other_data_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"no u\.data"):
        source.read_movielens(tmp_path)
    (tmp_path / "u.data").write_bytes(ROWS)
    with pytest.raises(InputError, match="not MovieLens 100K: it holds 3 ratings"):
        source.read_movielens(tmp_path)


def test_the_hash_is_that_of_the_real_file(data):
    assert hashlib.sha256((data / "ml-100k" / "u.data").read_bytes()).hexdigest() == source.SHA256
    assert len(source.read_movielens(data / "ml-100k")) == 100_000
