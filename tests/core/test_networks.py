import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from shillscope.core.networks import BLOCK, KEPT, copies, least_with
from shillscope.core.simd import DOUBLES, splat, store


@njit
def least(table, found):
    kept = copies(splat(99))
    for row in range(0, len(table), BLOCK):
        kept = least_with(kept, table, row)
    for place in range(KEPT):
        store(found, place, 0, kept[place])


@given(blocks=st.integers(3, 12), spread=st.sampled_from([1, 5, 2**62]), seed=st.integers(0, 999))
def test_each_lane_keeps_what_a_sort_puts_first(blocks, spread, seed):
    table = np.random.default_rng(seed).integers(-spread, 1, (blocks * BLOCK, DOUBLES))
    least(table, found := np.empty((KEPT, DOUBLES), np.int64))
    np.testing.assert_array_equal(found, np.sort(table, axis=0)[:KEPT])
