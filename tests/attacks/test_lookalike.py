import numpy as np
import pytest
from scipy.stats import ks_2samp
from tables import table_of

import shillscope as ss

RATINGS = ss.sample_ratings()
TARGET = int(RATINGS.by_popularity[-1])


def cover(attack, count=300):
    rows = attack.profiles(RATINGS, TARGET, count, np.random.default_rng(0)).rows
    return rows.keep(rows.indices != TARGET)


def test_average_popular_stays_among_the_most_rated():
    rows = cover(ss.AveragePopularAttack(popular=0.25, filler_size=0.05))
    assert set(rows.indices) == set(RATINGS.by_popularity[:200])
    assert (rows.lengths() == 40).all()


def test_popularity_matched_accounts_pass_for_real_ones():
    def traits(rows):
        fame = rows.with_values(np.log(RATINGS.item_counts[rows.indices]))
        return rows.lengths(), fame.means(), rows.means()

    fakes = traits(cover(ss.PopularityMatchedAttack()))
    for fake, real in zip(fakes, traits(RATINGS.rows), strict=True):
        assert ks_2samp(fake, real).statistic < 0.13


def sources(rows):
    """For each row, the shortest real profile that holds all its ratings."""
    real = table_of(RATINGS.rows, RATINGS.n_items)
    holders = [
        np.flatnonzero((real[:, rows.indices[span]] == rows.values[span]).all(axis=1))
        for span in map(rows.span, range(rows.n_rows))
    ]
    return np.array([users[RATINGS.user_counts[users].argmin()] for users in holders])


def test_copies_are_parts_of_different_profiles():
    rows = cover(ss.CopyAttack(), 40)
    copied = sources(rows)
    assert len(set(copied)) == 40
    assert len(rows.values) / RATINGS.user_counts[copied].sum() == pytest.approx(0.7, abs=0.04)


def test_power_users_copy_the_most_active():
    copied = sources(cover(ss.PowerUserAttack(), 20))
    assert RATINGS.user_counts[copied].min() >= np.sort(RATINGS.user_counts)[-50]


def test_throwaway_accounts_have_one_to_five_ratings():
    assert set(cover(ss.ThrowawayAttack()).lengths() + 1) == {1, 2, 3, 4, 5}
