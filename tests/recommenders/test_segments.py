import numpy as np
import pytest
from tables import random_table, ratings_of

import shillscope as ss


def two_camps(seed):
    """Each camp mostly rates its own half of the items, and likes that half alone."""
    rng = np.random.default_rng(seed)
    camp = np.arange(120) % 2
    own = camp[:, None] == (np.arange(40) >= 20)
    table = np.where(own, rng.integers(4, 6, own.shape), rng.integers(1, 3, own.shape))
    return np.where(rng.random(own.shape) < np.where(own, 0.7, 0.15), table, np.nan), own


@pytest.mark.parametrize(
    "recommender", [ss.PLSA(factors=2), ss.KMeans(clusters=6)], ids=lambda r: r.name
)
@pytest.mark.parametrize("seed", range(3))
def test_planted_camps_are_found(recommender, seed):
    table, own = two_camps(seed)
    unrated = np.nonzero(np.isnan(table))
    ratings = ratings_of(table)
    members, _ = recommender.segment(ratings.rows, ratings, None)
    majorities = np.maximum(members[::2].sum(axis=0), members[1::2].sum(axis=0))
    assert majorities.sum() / members.sum() > 0.95
    found = recommender.fit(ratings).pairs(*unrated)
    assert np.mean((found.predictions > 3) == own[unrated]) > 0.85


def test_plsa_equals_plain_em():
    table = random_table(0)
    ratings, plsa = ratings_of(table), ss.PLSA(factors=4, iterations=6, threshold=1.5)
    weights = np.nan_to_num(table)[:, :, None]
    p_uz = plsa.start(ratings.rows, 32)[:, :4].astype(float) ** 4
    p_i_given_z = np.ones((15, 4))
    for _ in range(6):
        joint = p_uz[:, None, :] * p_i_given_z[None]
        expected = weights * joint / joint.sum(axis=2, keepdims=True)
        p_uz, p_i_given_z = expected.sum(axis=1), expected.sum(axis=0) / expected.sum(axis=(0, 1))
    p_u_given_z = p_uz / p_uz.sum(axis=0)
    members = (p_u_given_z > 1.5 / 30) | (p_u_given_z == p_u_given_z.max(axis=1, keepdims=True))
    found, by_item = plsa.segment(ratings.rows, ratings, None)
    np.testing.assert_array_equal(found, members)
    np.testing.assert_allclose(by_item[:, :4], expected.sum(axis=0), rtol=1e-3, atol=1e-5)


def test_a_scale_through_zero_gives_the_same_answers_shifted():
    table = random_table(1)
    pair = (["u0", "u5"], ["i3", "i9"])
    stars = ss.PLSA(factors=1).fit(ratings_of(table)).predict(*pair)
    signed = ss.PLSA(factors=1).fit(ratings_of(table - 3, ss.Scale(-2, 2, 1))).predict(*pair)
    np.testing.assert_allclose(signed + 3, stars)
