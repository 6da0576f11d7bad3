import pytest

from shillscope import InputError
from shillscope.core import limits


def test_a_job_is_refused_only_when_it_cannot_fit():
    limits.require_memory(limits.free_memory() / 2, "Half", "")
    with pytest.raises(InputError, match=r"^All needs about 1,000,000\.0 GB .* Use less\.$"):
        limits.require_memory(1e15, "All", "Use less.")


def test_a_containers_limit_counts(tmp_path, monkeypatch):
    (tmp_path / "none").write_text("max\n")
    (tmp_path / "limit").write_text("1000\n")
    monkeypatch.setattr(limits, "_CONTAINER_LIMITS", [tmp_path / "none"])
    assert limits.free_memory() > 0
    monkeypatch.setattr(limits, "_CONTAINER_LIMITS", [tmp_path / "none", tmp_path / "limit"])
    assert limits.free_memory() == 0
