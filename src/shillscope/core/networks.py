"""Batcher's odd-even merge on vectors of integers: each lane is sorted apart, with no branch."""

from itertools import chain
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from shillscope.core.simd import address

KEPT, BLOCK = 20, 8
"""The vectors that are kept, and those that join at a time. Together they fit the registers."""


def _merged(builder: Any, left: list[Any], right: list[Any]) -> list[Any]:
    def ordered(a: Any, b: Any) -> list[Any]:
        return [builder.select(builder.icmp_signed(test, a, b), a, b) for test in "<>"]

    if not left or not right:
        return left + right
    if len(left) == len(right) == 1:
        return ordered(*left, *right)
    (first, *even), odd = (_merged(builder, left[n::2], right[n::2]) for n in (0, 1))
    return [first, *chain(*map(ordered, odd, even)), *odd[len(even) :], *even[len(odd) :]]


def _sorted(builder: Any, vectors: list[Any]) -> list[Any]:
    if not (half := len(vectors) // 2):
        return vectors
    return _merged(builder, _sorted(builder, vectors[:half]), _sorted(builder, vectors[half:]))


def _copies(_: Any, kind: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_tuple(builder, signature.return_type, values * KEPT)

    return types.UniTuple(kind, KEPT)(kind), emit


def _least_with(_: Any, kept: Any, table: Any, row: Any) -> Any:
    """The least of some sorted vectors and of a block of a table's rows, in order."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        best, cells, first = values
        places = ((cells, builder.add(first, first.type(n)), first.type(0)) for n in range(BLOCK))
        found = (address(context, builder, (table, row, row), at, kept.dtype) for at in places)
        coming = _sorted(builder, [builder.load(cell, align=1) for cell in found])
        merged = _merged(builder, cgutils.unpack_tuple(builder, best), coming)
        return context.make_tuple(builder, kept, merged[:KEPT])

    return kept(kept, table, row), emit


copies: Any = intrinsic(_copies)
least_with: Any = intrinsic(_least_with)
