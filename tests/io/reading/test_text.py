import pytest
from hypothesis import given
from hypothesis import strategies as st
from layouts import save

from shillscope.io.reading import text as module
from shillscope.io.reading.text import TextFile

PLAIN = "".join(f"u{n},x,1\n" for n in range(100))


@given(text=st.text(min_size=1) | st.text("Ã©Â€\x85\x9d¤§", min_size=1), piece=st.integers(1, 900))
def test_valid_utf8_is_always_read_as_utf8(tmp_path_factory, text, piece):
    path = save(tmp_path_factory.mktemp("text"), PLAIN + text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "PIECE", piece)
        assert "".join(part for _, part in TextFile(path, "", None, b"").pieces()) == PLAIN + text


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_usual_encoding_is_found_and_named(read, monkeypatch, encoding):
    monkeypatch.setattr(module, "PIECE", 64)
    ratings = read(f"{PLAIN}Zoë’s,x,2".encode(encoding))
    assert "Zoë’s" in ratings.users.ids
    assert f"text in {encoding}" in ratings.origin.summary


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("user", ["½", "Æon", "µ", "£5", "Š", "“x”"])
def test_an_id_need_not_look_like_prose(read, encoding, user):
    assert user in read(f"{user},x,2\n{PLAIN}".encode(encoding)).users.ids


def test_latin_1_is_read_where_windows_1252_does_not_fit(read):
    assert "a\x9dé" in read(f"{PLAIN}a\x9dé,x,2".encode("latin-1")).users.ids


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("user", ["മലയാളം", "ਪੰਜਾਬੀ"])
def test_utf16_letters_may_hold_the_bytes_of_line_breaks(read, monkeypatch, encoding, user):
    monkeypatch.setattr(module, "PIECE", 64)
    text = "\ufeff" + "".join(f"{user}{n},x,1\n" for n in range(20))
    assert set(read(text.encode(encoding)).users.ids) == {f"{user}{n}" for n in range(20)}


def test_a_given_encoding_is_obeyed(read, refusal):
    content = f"{PLAIN}Жук,x,2".encode("cp1251")
    assert "Жук" in read(content, encoding="cp1251").users.ids
    assert "line 101: this is not utf-8 text" in refusal(content, encoding="utf-8")
