import threading
import time

import pytest

from shillscope.core.memo import Memo
from shillscope.core.threads import cores, parallel_map, single_threaded


def test_results_keep_their_order_and_pools_never_nest():
    def work(number):
        time.sleep(0.001 * (number % 3))
        return number, cores()

    assert list(parallel_map(work, range(40), 3)) == [(number, 1) for number in range(40)]
    with single_threaded():
        threads = set(parallel_map(lambda _: threading.get_ident(), range(9)))
    assert threads == {threading.get_ident()}


def test_an_error_stops_the_jobs_still_in_line():
    started = []

    def work(number):
        started.append(number)
        raise KeyError(number)

    with pytest.raises(KeyError):
        list(parallel_map(work, range(1000), 2))
    assert len(started) < 20


def test_a_memo_computes_once_across_threads_and_drops_the_oldest():
    memo, calls = Memo(2), []

    def get(key):
        return memo.get(key, lambda: time.sleep(0.01) or calls.append(key))

    list(parallel_map(get, "aaaa", 4))
    list(map(get, "bacab"))
    assert calls == ["a", "b", "c", "b"]
