from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tables import profiles_of, random_table, ratings_of, rows_of, table_of

import shillscope as ss
from shillscope.data.vocabulary import Vocabulary

SEEDS = st.integers(0, 999)


@given(SEEDS)
def test_rows_equal_dense_operations_and_keep_zeros(seed):
    rng = np.random.default_rng(seed)
    table = random_table(seed, density=0.2, levels=(0, 1, 2))
    table[rng.integers(30)] = np.nan
    rows, chosen = rows_of(table), rng.integers(30, size=8)
    np.testing.assert_array_equal(table_of(rows.transpose(15), 30), table.T)
    np.testing.assert_array_equal(table_of(rows.take(chosen), 15), table[chosen])
    np.testing.assert_array_equal(rows.sums(rows.values), np.nansum(table, axis=1))
    kept = table_of(rows.keep(rows.values != 1), 15)
    np.testing.assert_array_equal(kept, np.where(table == 1, np.nan, table))
    np.testing.assert_array_equal(rows.take(chosen).hashes(), rows.hashes()[chosen])


@given(SEEDS)
def test_new_accounts_join_the_columns_and_the_counts(seed):
    table, base = random_table(seed, density=0.2), random_table(seed + 1, density=0.2)
    ratings, whole = ratings_of(base), np.vstack((base, table))
    joined = ratings.extend(profiles_of(table))
    np.testing.assert_array_equal(table_of(joined.columns, len(whole)), whole.T)
    np.testing.assert_array_equal(joined.item_counts, np.isfinite(whole).sum(axis=0))


@pytest.mark.parametrize(
    "ids", [["007", "7", "10", "100"], ["a2", "a10", "b1", "b1x", "é"], ["2", "10", "9" * 19]]
)
def test_ids_take_their_natural_order(ids):
    assert Vocabulary.of("item", pl.Series(ids[::-1] * 2)).ids.to_list() == ids


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        ([1, 2, 5], ss.Scale(1, 5, 1)),
        ([0.5, 2, 4], ss.Scale(0.5, 4, 0.5)),
        ([-0.3, 0.1, 0.2], ss.Scale(-0.3, 0.2, 0.1)),
        ([-9.95, 0.01, 9.9], ss.Scale(-9.95, 9.9)),
        ([-1, 1], ss.Scale(-1, 1, 2)),
    ],
)
def test_the_scale_comes_from_the_data_and_snaps_to_it(values, scale):
    values = np.array(values, float)
    assert ss.Scale.of(values) == scale
    nudged = np.append(values + 0.4 * (scale.step or 0), [-99, 99])
    assert scale.snap(nudged).tolist() == [*values, scale.low, scale.high]


def test_binarize_keeps_dislikes_apart_from_unrated():
    table = random_table(0)
    for like_from, least in ((None, 4), (3, 3)):
        found = table_of(ratings_of(table).binarize(like_from).rows, 15)
        np.testing.assert_array_equal(found, np.where(np.isnan(table), np.nan, table >= least))
    with pytest.raises(ss.InputError, match="one kind of vote"):
        ratings_of(table).binarize(1)


def test_ratings_cannot_be_changed():
    with pytest.raises(ValueError, match="read-only"):
        ratings_of(random_table(0)).rows.values[0] = 9


@given(st.integers(0, 999))
def test_every_column_stays_with_its_event(seed):
    rng, ratings = np.random.default_rng(seed), ratings_of(random_table(seed))
    names = ratings.to_frame().select(name=pl.concat_str("user", "item"))
    events = replace(ratings.events, times=np.arange(len(ratings)), side=names)
    ratings = replace(ratings, events=events)
    kept = rng.random(len(ratings)) < 0.6
    more = ratings_of(random_table(seed, items=30)).items
    moved = ratings.keep(kept).of_users(rng.permutation(ratings.n_users)).with_items(more).compact()
    assert moved.to_frame().sort("time").equals(ratings.to_frame().filter(kept))

    joined = ratings.extend(profiles_of(np.ones((2, ratings.n_items)))).to_frame()
    assert joined.drop_nulls("name").equals(ratings.to_frame())
    assert joined["time"].null_count() == 2 * ratings.n_items
