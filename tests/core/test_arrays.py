from numba.core.caching import CacheImpl

from shillscope.core.arrays import kernel


def test_a_kernel_runs_with_nowhere_to_cache_it(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    assert kernel(lambda number: number + 1)(1) == 2
