"""The three models fitted by alternating least squares."""

import pickle

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from tables import profiles_of, random_table, ratings_of

import shillscope as ss
from shillscope.core.seeds import stream
from shillscope.data.scale import CLICKS, Scale
from shillscope.plugins.catalog import RECOMMENDERS
from shillscope.recommenders.factor.mf import spread

MODELS = [ss.MatrixFactorization(), ss.RobustMF(), ss.ImplicitMF()]


def whole(model):
    base = model.base
    return model.grid(*(np.arange(n, dtype=np.int32) for n in (base.n_users, base.n_items)))


def rmse(recommender, ratings, held):
    test = ratings.keep(held)
    found = recommender.fit(ratings.keep(~held)).pairs(test.rows.owners(), test.rows.indices)
    return np.sqrt(np.mean((found.predictions - test.rows.values) ** 2))


def shift(model, after, target):
    before = whole(model).predictions[:, target]
    return (whole(after).predictions[: len(before), target] - before).mean()


@pytest.mark.parametrize("kind", [ss.MatrixFactorization, ss.RobustMF])
def test_the_fit_is_a_stationary_point_of_the_stated_loss(kind):
    table = random_table(0, 40, 25)
    recommender = kind(factors=3, regularization=2, sweeps=400)
    model = recommender.fit(ratings := ratings_of(table))
    users, items = model.fold_in(ratings.rows), model.items
    raw = np.nanmean(table) + users[:, [3]] + items[:, 3] + users[:, :3] @ items[:, :3].T
    assert np.allclose(whole(model).predictions, raw.clip(1, 5))
    limit = getattr(recommender, "threshold", np.inf) * 2**0.5
    pulls = np.nan_to_num(table - raw).clip(-limit, limit)
    ridge = np.array([2 * 2**0.5] * 3 + [5])
    assert np.abs(items[:, :3]).max() > 0.1
    for own, other, pull in ((users, items, pulls), (items, users, pulls.T)):
        features = np.column_stack((other[:, :3], np.ones(len(other))))
        assert np.allclose(pull @ features, ridge * own, atol=0.05 if limit < np.inf else 1e-4)


def test_implicit_mf_equals_the_implicit_library():
    als = pytest.importorskip("implicit.cpu.als")
    ratings = ratings_of(random_table(1, 50, 30, 0.3, levels=(1,)), CLICKS)
    recommender = ss.ImplicitMF(factors=4, regularization=1, alpha=3, sweeps=5)
    peer = als.AlternatingLeastSquares(4, 1, 4, np.float64, use_cg=False, iterations=5)
    peer.item_factors = 0.1 * stream(0, "factors").standard_normal((30, 4))
    peer.fit(matrix := csr_matrix(ratings.sparse()), show_progress=False)
    expected = peer.recalculate_user(np.arange(50), matrix) @ peer.item_factors.T
    assert np.allclose(whole(recommender.fit(ratings)).scores, expected, atol=1e-5)


def test_mf_recovers_planted_tastes():
    rng = np.random.default_rng(0)
    truth = 3 + np.outer(rng.choice([-1, 1], 200), rng.choice([-1, 1], 100))
    table = np.where(rng.random(truth.shape) < 0.6, truth, np.nan)
    found = whole(ss.MatrixFactorization().fit(ratings_of(table))).predictions
    assert np.abs(found - truth)[np.isnan(table)].mean() < 0.25


@pytest.mark.parametrize("recommender", MODELS[:2])
def test_another_scale_gives_the_same_model(recommender):
    table = random_table(2)
    stars = whole(recommender.fit(ratings_of(table)))
    wide = whole(recommender.fit(ratings_of(25 * table - 75, Scale(-50, 50, 25))))
    assert np.allclose(wide.scores, 25 * stars.scores - 75)


@pytest.mark.parametrize("recommender", MODELS)
def test_the_order_of_users_does_not_matter(recommender):
    table, order = random_table(3), np.random.default_rng(0).permutation(30)
    shuffled = whole(recommender.fit(ratings_of(table[order]))).scores
    assert np.allclose(shuffled, whole(recommender.fit(ratings_of(table))).scores[order])


@pytest.mark.parametrize("recommender", MODELS)
@pytest.mark.parametrize("table", [[[5, np.nan]], [[4, 4], [4, 4]], [[5], [1]]])
def test_tiny_and_constant_data(recommender, table):
    model = recommender.fit(ratings_of(table))
    for fitted in (model, model.warm_start(profiles_of([[1] * len(table[0])]))):
        assert np.isfinite(whole(fitted).scores).all()


@pytest.mark.parametrize("kind", [ss.MatrixFactorization, ss.RobustMF, ss.ImplicitMF])
@pytest.mark.parametrize("factors", [16, 100])
def test_more_factors_than_ratings_and_next_to_no_penalty(kind, factors):
    ratings = ratings_of(random_table(0, 40, 25))
    model = kind(factors=factors, regularization=1e-12).fit(ratings)
    found = model.pairs(ratings.rows.owners(), ratings.rows.indices).predictions
    wanted = ratings.rows.values > 3 if kind is ss.ImplicitMF else ratings.rows.values
    assert np.abs(found - wanted).mean() < 0.1 and np.isfinite(whole(model).scores).all()


@pytest.mark.parametrize("recommender", MODELS)
@pytest.mark.parametrize("attack", [ss.BandwagonAttack(), ss.SegmentAttack()])
def test_the_warm_start_tracks_a_refit(recommender, attack):
    ratings = ss.sample_ratings(600, 300)
    model, target = recommender.fit(ratings), int(ratings.by_popularity[100])
    profiles = attack.profiles(ratings, target, 12, stream(0))
    exact = shift(model, model.inject(profiles), target)
    tolerance = 0.3 if isinstance(recommender, ss.ImplicitMF) else 0.15
    assert shift(model, model.warm_start(profiles), target) == pytest.approx(exact, rel=tolerance)


def test_implicit_mf_refits_for_a_large_attack_on_small_data():
    model, profiles = (
        ss.ImplicitMF().fit(ratings_of(random_table(4))),
        profiles_of(random_table(5, 3)),
    )
    assert np.array_equal(
        whole(model.warm_start(profiles)).scores, whole(model.inject(profiles)).scores
    )


def test_warm_starts_stack_and_survive_pickling():
    model = ss.MatrixFactorization().fit(ratings_of(random_table(4)))
    first, second = (profiles_of(random_table(seed, 3)) for seed in (5, 6))
    warm = pickle.loads(pickle.dumps(model)).warm_start(first)
    assert np.array_equal(whole(warm).scores, whole(model.warm_start(first)).scores)
    assert warm.warm_start(second).ratings.n_users == 36


def test_robust_mf_yields_less_to_a_few_outliers():
    ratings = ss.sample_ratings(600, 300)
    known = ratings.by_popularity[:60]
    target = int(known[ratings.item_means[known].argmin()])
    profiles = ss.AverageAttack().profiles(ratings, target, 12, stream(0))
    plain, robust = (recommender.fit(ratings) for recommender in MODELS[:2])
    moved = [shift(model, model.inject(profiles), target) for model in (robust, plain)]
    assert 0 < moved[0] < 0.8 * moved[1]


def test_ranking_discounts_thin_evidence():
    model = ss.MatrixFactorization(caution=3).fit(ratings := ratings_of(random_table(7)))
    grid = whole(model)
    assert spread(ratings.scale) == pytest.approx(np.std([1, 2, 3, 4, 5]))
    assert np.allclose(grid.predictions - grid.scores, 3 * np.sqrt(2 / (ratings.item_counts + 5)))


def test_refusals_name_the_remedy():
    with pytest.raises(ss.InputError, match="implicit-mf"):
        ss.MatrixFactorization().fit(ratings_of([[1, 1]], CLICKS))
    with pytest.raises(ss.InputError, match="factors=228"):
        ss.RobustMF(factors=256).check(ratings_of(np.full((1, 20_000), 3.0)))


def test_play_counts_are_not_mistaken_for_ratings():
    table = random_table(8, levels=(1, 2, 3))
    table[0, 0] = 900
    counts = ratings_of(table, Scale(1, 900))
    with pytest.raises(ss.InputError, match="implicit-mf:like_from=1"):
        ss.ImplicitMF().fit(counts)
    clicks = counts.with_values(np.ones(len(counts)), CLICKS)
    found = whole(ss.ImplicitMF(like_from=1).fit(counts)).scores
    assert np.array_equal(found, whole(ss.ImplicitMF().fit(clicks)).scores)


def test_mf_is_as_accurate_as_surprise_on_movielens(movielens):
    svd = RECOMMENDERS.resolve(pytest.importorskip("surprise").SVD(random_state=0))
    held = stream(0).random(len(movielens)) < 0.2
    assert rmse(ss.MatrixFactorization(), movielens, held) < rmse(svd, movielens, held)


def test_many_factors_with_next_to_no_penalty_stay_finite():
    ratings = ss.sample_ratings(600, 500, 6000)
    model = ss.MatrixFactorization(factors=128, regularization=1e-9).fit(ratings)
    found = model.pairs(ratings.rows.owners(), ratings.rows.indices).predictions
    assert np.abs(found - ratings.rows.values).mean() < 0.05
