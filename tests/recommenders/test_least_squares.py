import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from tables import random_table, rows_of

from shillscope.recommenders.factor.least_squares import (
    Design,
    moments,
    normal_matrices,
    solve,
    solve_rows,
)


@given(
    seed=st.integers(0, 999),
    size=st.sampled_from([1, 2, 9, 11, 16, 17, 40]),
    shape=st.sampled_from([(3, 5), (70, 12), (4, 400)]),
    limit=st.sampled_from([np.inf, 0.5]),
)
def test_equals_weighted_ridge_regression(seed, size, shape, limit):
    rng = np.random.default_rng(seed)
    table = random_table(seed, *shape, density=0.8, levels=(-1, 0, 2))
    table[0] = np.nan
    others, fits = rng.normal(size=(shape[1], size)), rng.normal(size=(shape[0], size))
    root = rng.normal(size=(size, size))
    penalty = root @ root.T + np.eye(size)
    rows, chosen = rows_of(table), rng.permutation(shape[0])
    design = Design.of(others, 0.7, biased=True, limit=limit, weighted=False)
    summed = moments(rows, chosen, design, fits)
    solved = solve(summed, penalty)
    assert np.array_equal(solved, solve_rows(rows, chosen, design, penalty, fits))
    for row, solution, matrix in zip(chosen, solved, normal_matrices(summed, penalty), strict=True):
        rated = ~np.isnan(table[row])
        x = np.column_stack((others[rated, :-1], np.ones(rated.sum())))
        y = table[row, rated] + 0.7 - others[rated, -1]
        weighted = x.T * np.minimum(1, limit / np.abs(y - x @ fits[row]))
        expected = weighted @ x + penalty
        np.testing.assert_allclose(matrix, expected, atol=1e-5 * expected.max())
        np.testing.assert_allclose(solution, np.linalg.solve(expected, weighted @ y), atol=2e-4)


def test_many_rows_get_the_same_fits_as_a_few():
    rows, every = rows_of(random_table(0, 20_000, 8)), np.arange(20_000)
    design = Design.of(np.random.default_rng(0).normal(size=(8, 3)), 0.0, False, np.inf, False)
    whole = solve_rows(rows, every, design, np.eye(3))
    assert np.array_equal(whole[::999], solve_rows(rows, every[::999], design, np.eye(3)))
    assert np.array_equal(whole, solve(moments(rows, every, design), np.eye(3)))
