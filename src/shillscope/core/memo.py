"""Results remembered on the immutable object they derive from, and freed with it."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

R = TypeVar("R")


class Memo:
    """A thread-safe cache of the most recently used results. It pickles as empty."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._slots: OrderedDict[Hashable, tuple[threading.Lock, list[Any]]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], R]) -> R:
        with self._lock:
            if key not in self._slots:
                self._slots[key] = (threading.Lock(), [])
                if len(self._slots) > self._size:
                    self._slots.popitem(last=False)
            self._slots.move_to_end(key)
            lock, slot = self._slots[key]
        with lock:  # A second thread waits for the first, not repeats its work.
            if not slot:
                slot.append(compute())
        return slot[0]

    def clear(self) -> None:
        with self._lock:
            self._slots.clear()

    def __reduce__(self) -> tuple[type["Memo"], tuple[int]]:
        return Memo, (self._size,)
