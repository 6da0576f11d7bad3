import numpy as np
import pytest
from numba import njit

from shillscope.core.simd import (
    at_most,
    doubles,
    high_half,
    load,
    load_half,
    maximum,
    minimum,
    rotated,
    singles,
    sqrt,
    store,
    total,
    transpose,
)


@pytest.mark.parametrize("table", [singles, doubles])
def test_vectors_compute_what_numpy_does(table):
    @njit
    def work(cells):
        a, b = load(cells, 0, 0), load(cells, 1, 0)
        a += 2 * b
        store(cells, 2, 0, minimum(a, b * 3) - sqrt(a) / maximum(b, 0.5))
        return total(b)

    cells = table(3, 1)
    assert cells.ctypes.data % 64 == 0 and cells.strides[0] == 64
    cells[:2] = np.random.default_rng(0).random(cells[:2].shape)
    a, b = cells[0] + 2 * cells[1], cells[1]
    assert work(cells) == pytest.approx(b.sum())
    expected = np.minimum(a, b * 3) - np.sqrt(a) / np.maximum(b, 0.5)
    np.testing.assert_allclose(cells[2], expected, atol=1e-5)


@pytest.mark.parametrize("table", [singles, doubles])
def test_lanes_move_as_numpy_moves_them(table):
    @njit
    def work(cells, turned, lanes):
        transpose(cells, lanes, 0, turned)
        store(cells, 0, 0, rotated(load(cells, 0, 0)))

    lanes = table(1, 1).size
    cells, turned = table(2 * lanes, lanes), table(lanes, 2 * lanes)
    cells[:] = given = np.arange(cells.size).reshape(cells.shape)
    work(cells, turned, lanes)
    assert np.array_equal(turned[:, lanes:], given[lanes:].T) and not turned[:, :lanes].any()
    assert np.array_equal(cells[0], np.roll(given[0], -1))


def test_whole_numbers_and_half_vectors_compute_what_numpy_does():
    @njit
    def work(keys, cells):
        store(cells, 0, 0, high_half(0 - at_most(load(keys, 0, 0), load(keys, 1, 0))))
        store(cells, 1, 0, 2 * load_half(cells, 0, 4))

    keys, cells = np.random.default_rng(0).integers(-(2**62), 0, (2, 8)), doubles(2, 8)
    work(keys, cells)
    assert np.array_equal(cells[0], -keys[0] * (keys[0] <= keys[1]) >> 32)
    assert np.array_equal(cells[1], [*2 * cells[0, 4:], 0, 0, 0, 0])
