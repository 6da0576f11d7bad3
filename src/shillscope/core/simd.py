"""Vectors of 64 bytes, for use inside kernels: 8 doubles, 8 long integers or 16 singles.

Numba vectorises a loop, but keeps its sums in memory. These stay in registers, and LLVM splits
them on a processor with narrower ones. A place in a table is not checked, as anywhere in a kernel.
"""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from shillscope.core.arrays import Array, kernel

BYTES, DOUBLES, SINGLES = 64, 8, 16
_FUSED = ("contract",)
_INT = ir.IntType(32)


@kernel
def doubles(rows: int, columns: int, multiple: int = 1) -> Array:
    """Zeros, with each row starting on a cache line and padded to a `multiple` of whole vectors."""
    width = columns + -columns % (DOUBLES * multiple)
    return _aligned(np.zeros(rows * width + DOUBLES), rows, width)


@kernel
def singles(rows: int, columns: int) -> Array:
    """As `doubles`, in single precision."""
    width = columns + -columns % SINGLES
    return _aligned(np.zeros(rows * width + SINGLES, np.float32), rows, width)


@kernel
def _aligned(spare: Array, rows: int, width: int) -> Array:
    first = -np.int64(spare.ctypes.data) % BYTES // spare.itemsize
    return spare[first : first + rows * width].reshape(rows, width)


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, size: int = BYTES) -> None:
        dtype = types.unliteral(dtype)
        self.dtype, self.lanes = dtype, 8 * size // dtype.bitwidth
        super().__init__(f"Vector({dtype}, {size})")


@register_model(Vector)
class _Register(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Vector) -> None:
        lane = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, kind.lanes))


def address(context: Any, builder: Any, kinds: Any, values: Any, kind: Vector) -> Any:
    """Of the vector at a table, row and column."""
    array = context.make_array(kinds[0])(context, builder, values[0])
    place = [context.cast(builder, values[n], kinds[n], types.intp) for n in (1, 2)]
    cell = cgutils.get_item_pointer(context, builder, kinds[0], array, place)
    return builder.bitcast(cell, context.get_value_type(kind).as_pointer())


def _spread(context: Any, builder: Any, value: Any, given: Any, kind: Vector) -> Any:
    """A number in every lane. A vector stays as it is."""
    if given == kind:
        return value
    blank = context.get_value_type(kind)(ir.Undefined)
    first = builder.insert_element(blank, context.cast(builder, value, given, kind.dtype), _INT(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(_INT, kind.lanes)(None))


def _loader(size: int) -> Any:
    def typed(_: Any, cells: Any, row: Any, column: Any) -> Any:
        kind = Vector(cells.dtype, size)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.load(address(context, builder, signature.args, values, kind), align=1)

        return kind(cells, row, column), emit

    return intrinsic(typed)


def _store(_: Any, cells: Any, row: Any, column: Any, kind: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], address(context, builder, signature.args, values, kind), align=1)

    return (types.none(cells, row, column, kind), emit) if kind.dtype == cells.dtype else None


def _prefetch(_: Any, cells: Any, row: Any, column: Any) -> Any:
    """Start to bring a place into the cache."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        place = address(context, builder, signature.args, values, Vector(cells.dtype))
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        call = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(call, [builder.bitcast(place, cgutils.voidptr_t), _INT(0), _INT(3), _INT(1)])

    return types.none(cells, row, column), emit


def _high_half(_: Any, kind: Any) -> Any:
    """The upper 32 bits of long integers, as doubles."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        upper = builder.ashr(values[0], values[0].type([32] * kind.lanes))
        return builder.sitofp(upper, context.get_value_type(signature.return_type))

    return Vector(types.float64)(kind), emit


def _splat(_: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _spread(context, builder, values[0], number, signature.return_type)

    return Vector(number)(number), emit


def _total(_: Any, kind: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, half = values[0], kind.lanes
        while half := half // 2:
            parts = (_picked(builder, vector, vector, range(n, n + half)) for n in (0, half))
            vector = builder.fadd(*parts)
        return builder.extract_element(vector, _INT(0))

    return kind.dtype(kind), emit


def _rotated(_: Any, kind: Any) -> Any:
    """Each lane takes the number in the next."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _picked(builder, values[0], values[0], [*range(1, kind.lanes), 0])

    return kind(kind), emit


def _transpose(_: Any, source: Any, row: Any, column: Any, target: Any) -> Any:
    """Copy the square of vectors at a row and column to its mirrored place in another table."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind, kinds = Vector(source.dtype), signature.args
        lanes = kind.lanes
        top, left = (context.cast(builder, values[n], kinds[n], types.intp) for n in (1, 2))

        def at(table: int, line: Any, below: int, start: Any) -> Any:
            place = values[table], builder.add(line, line.type(below)), start
            return address(context, builder, (kinds[table], types.intp, types.intp), place, kind)

        square, half = (
            [builder.load(at(0, top, n, left), align=1) for n in range(lanes)],
            lanes // 2,
        )
        zips = [[first + n // 2 + n % 2 * lanes for n in range(lanes)] for first in (0, half)]
        for _ in range(half.bit_length()):  # So many perfect shuffles make a transpose.
            pairs = zip(square[:half], square[half:], strict=True)
            square = [_picked(builder, *pair, picks) for pair in pairs for picks in zips]
        for n, vector in enumerate(square):
            builder.store(vector, at(3, left, n, top), align=1)

    return types.none(source, row, column, target), emit


def _picked(builder: Any, first: Any, second: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, len(lanes))(list(lanes)))


def _sqrt(_: Any, kind: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        shape = ir.FunctionType(values[0].type, [values[0].type])
        name = f"llvm.sqrt.v{kind.lanes}f{kind.dtype.bitwidth}"
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), values)

    return kind(kind), emit


def _lane_by_lane(step: Any) -> Any:
    """An operation on two vectors, or on a vector and a number."""

    def typed(_: Any, left: Any, right: Any) -> Any:
        kind = left if isinstance(left, Vector) else right

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pairs = zip(values, signature.args, strict=True)
            return step(builder, *(_spread(context, builder, *pair, kind) for pair in pairs))

        return kind(left, right), emit

    return intrinsic(typed)


def _is_whole(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.IntType)


def _define(name: str) -> None:
    instruction = name.removeprefix("true")

    def emit(builder: Any, a: Any, b: Any) -> Any:
        if _is_whole(a):
            return getattr(builder, instruction)(a, b)
        return getattr(builder, f"f{instruction}")(a, b, flags=_FUSED)

    step = _lane_by_lane(emit)

    def choose(left, right):  # type: ignore[no-untyped-def]  # Numba compares the two signatures.
        if isinstance(left, Vector) or isinstance(right, Vector):
            return lambda left, right: step(left, right)
        return None

    for spelling in (name, f"i{name}"):
        overload(getattr(operator, spelling))(choose)


def _keeping(test: str, or_zero: bool = False) -> Any:
    """The first where the test holds, and else the second or 0."""

    def emit(builder: Any, a: Any, b: Any) -> Any:
        holds = (builder.icmp_signed if _is_whole(a) else builder.fcmp_ordered)(test, a, b)
        return builder.select(holds, a, a.type(None) if or_zero else b)

    return _lane_by_lane(emit)


for _name in ("add", "sub", "mul", "truediv"):
    _define(_name)

load, load_half = _loader(BYTES), _loader(BYTES // 2)
store: Any = intrinsic(_store)
prefetch: Any = intrinsic(_prefetch)
splat: Any = intrinsic(_splat)
total: Any = intrinsic(_total)
sqrt: Any = intrinsic(_sqrt)
high_half: Any = intrinsic(_high_half)
rotated: Any = intrinsic(_rotated)
transpose: Any = intrinsic(_transpose)
minimum, maximum = _keeping("<"), _keeping(">")
at_most, above = _keeping("<=", or_zero=True), _keeping(">", or_zero=True)
