"""Threads for kernels that release the GIL."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_local = threading.local()


def cores() -> int:
    """How many threads work may use here: one inside a worker, so that pools never nest."""
    if getattr(_local, "is_worker", False):
        return 1
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _become_worker() -> None:
    """Mark this thread as one of a pool's."""
    _local.is_worker = True


@contextmanager
def single_threaded() -> Iterator[None]:
    """Keep all work inside the block on this thread."""
    was_worker, _local.is_worker = getattr(_local, "is_worker", False), True
    try:
        yield
    finally:
        _local.is_worker = was_worker


def parallel_map(
    work: Callable[[T], R], jobs: Iterable[T], threads: int = 0, ahead: int = 4
) -> Iterator[R]:
    """`map` on several threads, in order. Each may get `ahead` of a slow job by so many."""
    threads = threads or cores()
    if threads == 1:
        yield from map(work, jobs)
        return
    pool = ThreadPoolExecutor(threads, initializer=_become_worker)
    waiting: deque[Future[R]] = deque()
    try:
        for job in jobs:
            waiting.append(pool.submit(work, job))
            if len(waiting) >= ahead * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def parallel_ranges(work: Callable[[int, int], R], total: int) -> list[R]:
    """Call `work(start, stop)` on ranges that cover `range(total)`, on all cores."""
    parts = 1 if cores() == 1 else max(1, min(total, 4 * cores()))
    edges = [total * part // parts for part in range(parts + 1)]
    return list(parallel_map(lambda span: work(*span), pairwise(edges)))
