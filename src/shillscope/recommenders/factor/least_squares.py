"""Many small least-squares problems at once: one half-step of alternating least squares.

A row's *moments* are Σ zzᵀ and Σ z·y over its ratings, where z holds the features of the user or
item on the fixed side and y is the value to fit. They are single precision, in *tiles* of ten
vectors: z times each of nine rotations of z, then z times y. Nine rotations of a vector of 16
hold every pair of its features, and two tiles hold every pair from two vectors.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from shillscope.core.arrays import Array, Floats, Indices, frozen, kernel, vector_kernel
from shillscope.core.simd import (
    SINGLES,
    load,
    maximum,
    prefetch,
    rotated,
    singles,
    splat,
    sqrt,
    store,
    transpose,
)
from shillscope.core.threads import parallel_ranges
from shillscope.data.rows import Rows

_CHUNK = 256
"""Ratings summed at a time: few enough to stay in the cache, and to round little."""
_TILE, _HALF = 10 * SINGLES, SINGLES // 2
_LANES = 2 * SINGLES
"""Systems solved side by side, in two vectors."""
_JITTER = 2.0**-20
"""Of the diagonal, for each vector. With next to no penalty, rounding could make a pivot < 0."""
_WORTH_THREADS = 300_000
_NO_FITS, _NO_MOMENTS = np.empty((0, 0)), np.empty((0, 0), np.float32)


class Design(NamedTuple):
    """The fixed side of a half-step, and how each rating counts."""

    features: Array
    offsets: Floats
    """Added to a rating, to give the value to fit."""
    size: int
    """How many features there are. Zeros pad them to whole vectors."""
    limit: float
    """Residuals past it get Huber's weights, unless ratings are `weighted`."""
    weighted: bool
    """Whether a rating c is a confidence: its weight is c, and its value to fit is over c."""

    @classmethod
    def of(
        cls, fits: Floats, offset: float, biased: bool, limit: float, weighted: bool
    ) -> "Design":
        """If `biased`, a fit ends in a bias: that joins the offset, and its feature is 1."""
        return cls(*_lines(fits, offset, biased), fits.shape[1], limit, weighted)


def moments(rows: Rows, chosen: Indices, design: Design, fits: Floats | None = None) -> Array:
    """Of the chosen rows. Huber's weights come from the residuals of `fits`, one for each row."""
    found = singles(len(chosen), _width(design.size))
    fits, chosen = _NO_FITS if fits is None else fits, frozen(chosen, np.int32)

    def work(first: int, stop: int) -> None:
        _accumulate(rows, chosen[first:stop], design, fits, _NO_MOMENTS, found[first:stop])

    _spread(work, rows, chosen, design)
    return found


def solve(summed: Array, penalty: Floats, right: Floats = _NO_FITS) -> Floats:
    """For each row's moments, the w that minimises the squared error plus wᵀ·penalty·w.

    `right` takes the place of Σ z·y.
    """
    fits = np.empty((len(summed), len(penalty)))
    _solve_moments(summed, right, _places(len(penalty)), penalty, fits)
    return fits


def solve_rows(
    rows: Rows,
    chosen: Indices,
    design: Design,
    penalty: Floats,
    fits: Floats | None = None,
    earlier: Array = _NO_MOMENTS,
) -> Floats:
    """`solve` of `moments` that never leave the cache, on top of each row's `earlier` ones."""
    solved, places = np.empty((len(chosen), design.size)), _places(design.size)
    fits, chosen = _NO_FITS if fits is None else fits, frozen(chosen, np.int32)

    def work(first: int, stop: int) -> None:
        part = slice(first, stop)
        _solve_rows(rows, chosen[part], design, fits, earlier, places, penalty, solved[part])

    _spread(work, rows, chosen, design)
    return solved


def normal_matrices(summed: Array, penalty: Floats) -> Floats:
    """The matrices that `solve` factors, written out in full."""
    return summed[:, _places(len(penalty))[:-1]] + penalty


def _spread(work: Callable[[int, int], None], rows: Rows, chosen: Indices, design: Design) -> None:
    ratings = len(rows.values) * len(chosen) / max(rows.n_rows, 1)
    if (ratings + 20 * len(chosen)) * _width(design.size) < _WORTH_THREADS * _TILE:
        work(0, len(chosen))
    else:
        parallel_ranges(work, len(chosen))


def _width(size: int) -> int:
    return _TILE * (-(-size // SINGLES)) ** 2


@cache
def _places(size: int) -> Indices:
    """Where each cell of Σ zzᵀ lies in the moments. The last line is that of Σ z·y."""
    vectors = -(-size // SINGLES)
    (a, lane), (b, other) = (divmod(axis, SINGLES) for axis in np.indices((size, size)))
    turn = (other - lane) % SINGLES
    is_held = np.where(a == b, turn <= _HALF, a > b)
    is_second = turn > _HALF
    tile = np.where(is_second, b * vectors + a, a * vectors + b)
    cells = tile * _TILE + (turn - is_second * _HALF) * SINGLES + lane
    last = (a[:, 0] * (vectors + 1) + 1) * _TILE - SINGLES + lane[:, 0]
    return frozen(np.vstack((np.where(is_held, cells, cells.T), last)), np.int32)


@kernel
def _lines(fits: Floats, offset: float, biased: bool) -> tuple[Array, Floats]:
    features, offsets = singles(*fits.shape), np.full(len(fits), offset)
    last = np.uint64(fits.shape[1] - 1)
    for row in range(len(fits)):
        for column in range(np.uint64(fits.shape[1])):
            features[row, column] = fits[row, column]
        if biased:
            features[row, last], offsets[row] = 1, offset - fits[row, last]
    return features, offsets


@kernel
def _solve_rows(
    rows: Rows,
    chosen: Indices,
    design: Design,
    fits: Floats,
    earlier: Array,
    places: Indices,
    penalty: Floats,
    solved: Floats,
) -> None:
    summed = singles(_LANES, _TILE * (design.features.shape[1] // SINGLES) ** 2)
    cells, work = singles(summed.shape[1], _LANES), singles(places.size, _LANES)
    for first in range(0, len(chosen), _LANES):
        _accumulate(rows, chosen[first : first + _LANES], design, fits, earlier, summed)
        _side_by_side(summed, cells)
        _cholesky_solve(cells, places, penalty, work, solved[first : first + _LANES])


@kernel
def _solve_moments(
    summed: Array, right: Floats, places: Indices, penalty: Floats, solved: Floats
) -> None:
    spare = singles(_LANES, summed.shape[1])
    cells, work = singles(summed.shape[1], _LANES), singles(places.size, _LANES)
    for first in range(0, len(summed), _LANES):
        for lane in range(min(_LANES, len(summed) - first)):
            for cell in range(0, summed.shape[1], SINGLES):
                store(spare, lane, cell, load(summed, first + lane, cell))
            for i in range(right.shape[1]):
                spare[lane, places[-1, i]] = right[first + lane, i]
        _side_by_side(spare, cells)
        _cholesky_solve(cells, places, penalty, work, solved[first : first + _LANES])


@kernel
def _side_by_side(summed: Array, cells: Array) -> None:
    for lane in range(0, _LANES, SINGLES):
        for cell in range(0, len(cells), SINGLES):
            transpose(summed, lane, cell, cells)


@vector_kernel
def _accumulate(
    rows: Rows, chosen: Indices, design: Design, fits: Floats, earlier: Array, found: Array
) -> None:
    indptr, indices, values = rows
    features, offsets, size, limit, weighted = design
    goals, weights = np.empty(_CHUNK, np.float32), np.ones(_CHUNK, np.float32)
    is_robust, vectors = fits.size > 0 and limit < np.inf, features.shape[1] // SINGLES
    for place in range(len(chosen)):
        row = np.uint32(chosen[place])
        first, stop = indptr[row], indptr[row + np.uint32(1)]
        for start in range(first, max(stop, first + 1), _CHUNK):
            count, at = np.uint64(min(_CHUNK, stop - start)), np.uint64(start)
            for line in range(count):
                other = np.uint32(indices[at + line])
                prefetch(features, other, 0)
                goals[line] = offsets[other] + values[at + line]
            if weighted:
                for line in range(count):
                    weights[line] = values[at + line]
            elif is_robust:
                for line in range(count):
                    other, residual = np.uint32(indices[at + line]), goals[line]
                    for column in range(np.uint64(size)):
                        residual -= features[other, column] * fits[row, column]
                    weights[line] = min(1.0, limit / abs(residual))
                    goals[line] *= weights[line]
            for left in range(vectors):
                for right in range(vectors):
                    one, two = SINGLES * max(left, right), SINGLES * min(left, right)
                    a = b = c = d = e = f = g = h = i = y = splat(np.float32(0))
                    for line in range(count):
                        other = np.uint32(indices[at + line])
                        z = load(features, other, one)
                        y += z * goals[line]
                        z, turn = z * weights[line], load(features, other, two)
                        if left < right:
                            for _ in range(_HALF):
                                turn = rotated(turn)
                        a, turn = a + z * turn, rotated(turn)
                        b, turn = b + z * turn, rotated(turn)
                        c, turn = c + z * turn, rotated(turn)
                        d, turn = d + z * turn, rotated(turn)
                        e, turn = e + z * turn, rotated(turn)
                        f, turn = f + z * turn, rotated(turn)
                        g, turn = g + z * turn, rotated(turn)
                        h, turn = h + z * turn, rotated(turn)
                        i += z * turn
                    cell = (left * vectors + right) * _TILE
                    for summed in (a, b, c, d, e, f, g, h, i, y):
                        if start > first:
                            summed += load(found, place, cell)
                        elif earlier.size:
                            summed += load(earlier, row, cell)
                        store(found, place, cell, summed)
                        cell += SINGLES


@vector_kernel
def _cholesky_solve(
    cells: Array, places: Indices, penalty: Floats, work: Array, fits: Floats
) -> None:
    """Factoring Σ z·y as one more line of the matrix is the forward substitution."""
    size = len(penalty)
    answer, jitter = size * (size + 1) // 2, np.float32(_JITTER * max(1, size / SINGLES) ** 1.5)
    for i in range(size + 1):
        line = i * (i + 1) // 2
        for j in range(min(i + 1, size)):
            above, added = j * (j + 1) // 2, penalty[i, j] if i < size else 0.0
            a, b = load(cells, places[i, j], 0) + added, load(cells, places[i, j], SINGLES) + added
            least_a, least_b = a * jitter, b * jitter
            for k in range(j):
                a -= load(work, line + k, 0) * load(work, above + k, 0)
                b -= load(work, line + k, SINGLES) * load(work, above + k, SINGLES)
            if i == j:  # The diagonal is kept inverted.
                a, b = 1 / sqrt(maximum(a, 0) + least_a), 1 / sqrt(maximum(b, 0) + least_b)
            else:
                a, b = a * load(work, above + j, 0), b * load(work, above + j, SINGLES)
            store(work, line + j, 0, a)
            store(work, line + j, SINGLES, b)
    for i in range(size - 1, -1, -1):
        line = i * (i + 1) // 2
        for half in (0, SINGLES):
            own = load(work, answer + i, half) * load(work, line + i, half)
            store(work, answer + i, half, own)
            for j in range(i):
                rest = load(work, answer + j, half) - own * load(work, line + j, half)
                store(work, answer + j, half, rest)
        for lane in range(len(fits)):
            fits[lane, i] = work[np.uint64(answer + i), lane]
