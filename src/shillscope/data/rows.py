"""Compressed sparse rows in the form that kernels take.

SciPy's matrices cost more to construct than a whole trial, and drop a stored 0 in many
operations, where 0 is a real rating here.
"""

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from shillscope.core.arrays import Array, Floats, Indices, Longs, frozen


class Rows(NamedTuple):
    """Row r holds `indices[indptr[r]:indptr[r + 1]]`, ascending, and the matching `values`."""

    indptr: Longs
    indices: Indices
    values: Floats

    @classmethod
    def of(cls, indptr: Array, indices: Array, values: Array) -> "Rows":
        """Build with fixed dtypes, read-only, so that each kernel compiles once."""
        return cls(frozen(indptr, np.int64), frozen(indices, np.int32), frozen(values, np.float64))

    @classmethod
    def from_entries(
        cls, rows: Array, columns: Array, values: Array, shape: tuple[int, int]
    ) -> "Rows":
        """Build from distinct (row, column) pairs in any order."""
        return _by_key(columns, rows, values, shape[1]).transpose(shape[0])

    @classmethod
    def from_table(cls, columns: Array, values: Array) -> "Rows":
        """Build from rows of one length, each with distinct columns in any order."""
        height, width = columns.shape
        keys = columns.astype(np.int64) << 32
        keys |= np.arange(keys.size).reshape(keys.shape)
        keys.sort(axis=1)
        keys = keys.ravel()
        return cls.of(np.arange(height + 1) * width, keys >> 32, values.take(keys & 0xFFFFFFFF))

    @classmethod
    def stacked(cls, parts: Sequence["Rows"]) -> "Rows":
        indptrs, indices, values = zip(*parts, strict=True)
        lengths = [indptr[1:] - indptr[:-1] for indptr in indptrs]
        indptr = np.concatenate(([0], *lengths)).cumsum()
        return cls.of(indptr, np.concatenate(indices), np.concatenate(values))

    def split(self, parts: int) -> list["Rows"]:
        """Into so many, each with as many rows."""
        height = self.n_rows // parts
        indptrs = [self.indptr[n * height : (n + 1) * height + 1] for n in range(parts)]
        spans = [(frozen(at - at[0], np.int64), slice(at[0], at[-1])) for at in indptrs]
        return [Rows(indptr, self.indices[span], self.values[span]) for indptr, span in spans]

    @classmethod
    def empty(cls) -> "Rows":
        return cls.of(np.zeros(1), np.zeros(0), np.zeros(0))

    @property
    def n_rows(self) -> int:
        return len(self.indptr) - 1

    def lengths(self) -> Longs:
        return self.indptr[1:] - self.indptr[:-1]

    def owners(self) -> Indices:
        """The row of each entry."""
        return np.arange(self.n_rows, dtype=np.int32).repeat(self.lengths())

    def span(self, row: int) -> slice:
        """Where one row lies in `indices` and `values`."""
        return slice(self.indptr[row], self.indptr[row + 1])

    def sums(self, values: Array) -> Array:
        """Each row's total of `values`, which has one number for each entry."""
        filled = self.lengths() > 0
        totals = np.zeros(self.n_rows, np.int64 if values.dtype == bool else values.dtype)
        totals[filled] = np.add.reduceat(values, self.indptr[:-1][filled], dtype=totals.dtype)
        return totals

    def means(self, empty: float = 0.0) -> Floats:
        lengths = self.lengths()
        return np.where(lengths > 0, self.sums(self.values) / np.maximum(lengths, 1), empty)

    def hashes(self) -> Array:
        """A 64-bit digest of each row's content: the same whatever its id or position."""
        digests = np.zeros(self.n_rows, np.uint64)
        _kernels().digest_rows(self.indptr, self.indices, self.values.view(np.uint64), digests)
        return digests

    def with_values(self, values: Array) -> "Rows":
        return Rows(self.indptr, self.indices, frozen(values, np.float64))

    def centred(self) -> "Rows":
        """Each value less its row's mean."""
        return self.with_values(self.values - np.repeat(self.means(), self.lengths()))

    def entries(self, rows: Array) -> tuple[Longs, Longs]:
        """The `indptr` of the chosen rows, and where each of their entries lies."""
        starts, indptr = self._starts(rows)
        return indptr, (starts - indptr[:-1]).repeat(np.diff(indptr)) + np.arange(indptr[-1])

    def _starts(self, rows: Array) -> tuple[Longs, Longs]:
        """Of the chosen rows: here, and once they lie end to end."""
        starts, indptr = self.indptr[rows], np.zeros(len(rows) + 1, np.int64)
        (self.indptr[rows + 1] - starts).cumsum(out=indptr[1:])
        return starts, indptr

    def take(self, rows: Array) -> "Rows":
        starts, indptr = self._starts(rows)
        parts = np.empty(indptr[-1], np.int32), np.empty(indptr[-1])
        _kernels().take_rows(starts, self.indices, self.values, indptr, *parts)
        return Rows.of(indptr, *parts)

    def keep(self, kept: Array) -> "Rows":
        """The entries where `kept` is true. Every row stays, if only empty."""
        size = np.count_nonzero(kept)
        parts = (
            np.zeros(self.n_rows + 1, np.int64),
            np.empty(size + 1, np.int32),
            np.empty(size + 1),
        )
        _kernels().keep_entries(*self, frozen(kept, bool), *parts)
        return Rows.of(parts[0], parts[1][:size], parts[2][:size])

    def beside(self, right: "Rows", width: int) -> "Rows":
        """Each row, then that of `right`, whose columns follow these `width`."""
        size = len(self.values) + len(right.values)
        parts = np.empty(size, np.int32), np.empty(size)
        _kernels().join_rows(*self, *right, width, *parts)
        return Rows.of(self.indptr + right.indptr, *parts)

    def stack(self, below: "Rows") -> "Rows":
        return Rows.stacked((self, below))

    def transpose(self, n_columns: int) -> "Rows":
        return _by_key(self.indices, self.owners(), self.values, n_columns)


def group(keys: Array, n_keys: int) -> tuple[Longs, Indices]:
    """Where each key's run starts, and the stable order that sorts the keys."""
    return _by_key(keys, np.arange(len(keys), dtype=np.int32), np.empty(0), n_keys)[:2]


def _by_key(keys: Array, others: Array, values: Array, n_keys: int) -> Rows:
    """One row for each key, holding its `others` and `values` in the order they came."""
    parts = np.zeros(n_keys + 2, np.int64), np.empty(len(keys), np.int32), np.empty(len(values))
    given = frozen(keys, np.int32), frozen(others, np.int32), frozen(values, np.float64)
    _kernels().counting_sort(*given, *parts)
    return Rows.of(parts[0][:-1], *parts[1:])


@cache
def _kernels() -> Any:
    return import_module("shillscope.data.row_kernels")
