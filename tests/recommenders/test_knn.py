import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from tables import profiles_of, random_table, ratings_of

import shillscope as ss
from shillscope.core.arrays import as_indices
from shillscope.recommenders.knn.pearson import Peers
from shillscope.recommenders.ranking import target_ranks

_ = np.nan
# Figure 1 of Williams et al.: Alice, seven genuine users and three attack profiles.
FIGURE_1 = np.array(
    [
        [5, 2, 3, 3, _, _],
        [2, _, 4, _, 4, 1],
        [3, 1, 3, _, 1, 2],
        [4, 2, 3, 1, _, 1],
        [3, 3, 2, 1, 3, 1],
        [_, 3, _, 1, 2, _],
        [4, 3, _, 3, 3, 2],
        [_, 5, _, 1, 5, 1],
        [5, _, 3, _, 2, 5],
        [5, 1, 4, _, 2, 5],
        [5, 2, 2, 2, _, 5],
    ]
)
CORRELATIONS = [-1.00, 0.76, 0.72, 0.21, -1.00, 0.94, -1.00, 1.00, 0.89, 0.93]


def positive_similarities(table, query):
    ratings = ratings_of(table)
    peers = Peers(ratings.rows, ratings.columns, ratings.user_means)
    (block,) = peers.rank(ratings_of([query]).rows, floor=0.0)
    found = np.zeros(len(table))
    found[block.peers[0]] = (-block.keys[0] >> 32) / 2**30
    return found


def everything(model):
    users = np.arange(model.ratings.n_users)
    return model.grid(as_indices(users), as_indices(np.arange(model.base.n_items)))


def test_figure_1_correlations():
    # Only positive similarities are kept, so negative ones are read from Alice's mirror image.
    alice, others = FIGURE_1[0], FIGURE_1[1:]
    found = positive_similarities(others, alice) - positive_similarities(others, 6 - alice)
    assert found.round(2).tolist() == CORRELATIONS


def test_figure_1_nearest_neighbour_before_and_after():
    model = ss.UserKNN(k=1).fit(ratings_of(FIGURE_1[:8]))
    attacked = model.inject(profiles_of(FIGURE_1[8:]))
    alice, user6, attack1 = np.nanmean(FIGURE_1[[0, 6, 8]], axis=1)
    assert model.predict(["u0"], ["i5"]) == pytest.approx(alice + 2 - user6)
    assert attacked.predict(["u0"], ["i5"]) == pytest.approx(alice + 5 - attack1)


def test_user_knn_equals_surprise(movielens):
    surprise = pytest.importorskip("surprise")
    frame = movielens.to_frame().drop("time").to_pandas()
    train = surprise.Dataset.load_from_df(frame, surprise.Reader()).build_full_trainset()
    peer = surprise.KNNWithMeans(k=20, sim_options={"name": "pearson"}, verbose=False).fit(train)
    rng = np.random.default_rng(0)
    users = rng.choice(frame["user"].unique(), 4000).tolist()
    items = rng.choice(frame["item"].unique(), 4000).tolist()
    ours = ss.UserKNN(floor=0).fit(movielens).predict(users, items)
    compared = 0
    for user, item, prediction in zip(users, items, ours, strict=True):
        raters = [rater for rater, _ in train.ir[train.to_inner_iid(item)]]
        ranked = np.sort(peer.sim[train.to_inner_uid(user), raters])[::-1]
        tied = len(ranked) > 20 and ranked[19] > 0 and ranked[19] - ranked[20] < 1e-8
        if not tied:
            assert prediction == pytest.approx(peer.predict(user, item).est, abs=1e-6)
            compared += 1
    assert compared > 3500


def plain_item_knn(table, user, item, knn):
    centred = table - np.nanmean(table, axis=1, keepdims=True)
    neighbours = []
    for other in np.flatnonzero(~np.isnan(table[user])):
        both = ~np.isnan(centred[:, item] + centred[:, other])
        x, y = centred[both, item], centred[both, other]
        if both.sum() >= 2 and x @ y > 1e-12:
            cosine = x @ y / np.sqrt((x @ x) * (y @ y)) * min(1, both.sum() / knn.significance)
            neighbours.append((-round(cosine, 9), -both.sum(), other))
    nearest = sorted(neighbours)[: knn.k]
    damped = (np.nansum(table, 0) + 5 * np.nanmean(table)) / ((~np.isnan(table)).sum(0) + 5)
    means = damped if knn.baseline == "item" else np.full(len(damped), np.nanmean(table[user]))
    if not nearest:
        return means[item]
    offsets = [table[user, n[2]] - means[n[2]] for n in nearest]
    return np.clip(means[item] + np.average(offsets, weights=[-n[0] for n in nearest]), 1, 5)


@given(st.integers(0, 999), st.integers(1, 5), st.sampled_from([0.2, 0.6]), st.booleans())
def test_item_knn_equals_the_plain_formula(seed, k, density, tuned):
    table = random_table(seed, users=12, items=9, density=density)
    knn = ss.ItemKNN(k=k, significance=4, baseline="item") if tuned else ss.ItemKNN(k=k)
    expected = [[plain_item_knn(table, u, i, knn) for i in range(9)] for u in range(12)]
    found = everything(knn.fit(ratings_of(table))).predictions
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("k", [9, 10, 11, 20, 25, 200])
def test_item_knn_equals_the_plain_formula_with_many_neighbours(k):
    table, knn = random_table(k, users=14, items=90, density=0.8), ss.ItemKNN(k=k)
    found = everything(knn.fit(ratings_of(table))).predictions[:3, ::4]
    expected = [[plain_item_knn(table, u, i, knn) for i in range(0, 90, 4)] for u in range(3)]
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_correlations_with_very_many_peers_equal_scipy():
    table, query = random_table(0, users=20_000, items=8, density=1), np.arange(8) % 5 + 1.0
    table = table[table.std(axis=1) > 0]
    expected = stats.pearsonr(table, query[None], axis=1).statistic.clip(0)
    np.testing.assert_allclose(positive_similarities(table, query), expected, atol=1e-8)


@pytest.mark.parametrize("family", [ss.UserKNN, ss.ItemKNN])
@given(st.integers(0, 999), st.integers(1, 12), st.sampled_from(["evidence", "prediction"]))
def test_a_batch_of_attacks_equals_a_refit_for_each(family, seed, k, ranking):
    rng, ratings = np.random.default_rng(seed), ratings_of(random_table(seed, 40, 20))
    knn, users = family(k=k, ranking=ranking), as_indices(range(0, 40, 3))
    attacks = [profiles_of(random_table(seed + n, n, 20)) for n in (1, 9, 4)]
    targets, rivals = as_indices(rng.choice(20, 3, False)), as_indices(range(0, 20, 2))
    weights, rated = rng.random(10) + 1, rng.random((len(users), 10)) < 0.3
    batch = knn.fit(ratings).under_each(attacks, targets)
    found = zip(batch.predictions(users), batch.ranks(users, rivals, weights, rated), strict=True)
    for attack, target, (predictions, ranks) in zip(attacks, targets, found, strict=True):
        grid = knn.fit(ratings.extend(attack)).grid(users, as_indices(range(20)))
        own, others = grid.scores[:, target], grid.scores[:, rivals]
        np.testing.assert_allclose(predictions, grid.predictions[:, target])
        np.testing.assert_allclose(ranks, target_ranks(target, own, rivals, others, weights, rated))


def test_significance_weighting_prefers_the_larger_overlap():
    table = [[1, 2, 3, 4, _], [1, 2, _, _, 1], [1, 3, 2, 4, 5]]
    plain, weighted = (ss.UserKNN(k=1, significance=n).fit(ratings_of(table)) for n in (1, 4))
    assert plain.predict(["u0"], ["i4"]) == pytest.approx(2.5 + 1 - 4 / 3)
    assert weighted.predict(["u0"], ["i4"]) == pytest.approx(2.5 + 5 - 3)


RECOMMENDERS = [
    ss.UserKNN(k=3),
    ss.UserKNN(k=1, floor=0, significance=3),
    ss.ItemKNN(k=3),
    ss.ItemKNN(k=3, significance=5, baseline="item"),
    ss.PLSA(factors=3, iterations=5),
    ss.KMeans(clusters=3),
    ss.Popular(),
    ss.TopRated(damping=2),
]


@pytest.mark.parametrize("recommender", RECOMMENDERS, ids=lambda r: r.label)
@given(st.integers(0, 999), st.sampled_from([(0.15, 70), (0.5, 15), (1.0, 6)]))
def test_inject_equals_a_refit_even_twice(recommender, seed, shape):
    table = random_table(seed, users=90, items=shape[1], density=shape[0])
    model = recommender.fit(ratings_of(table[:70]))
    everything(model.inject(profiles_of(table[82:])))  # A stale cache would show below.
    injected = model.inject(profiles_of(table[70:80])).inject(profiles_of(table[80:]))
    refitted = recommender.fit(ratings_of(table))
    for ours, expected in zip(everything(injected), everything(refitted), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-9)


@pytest.mark.parametrize("recommender", RECOMMENDERS, ids=lambda r: r.label)
@given(st.integers(0, 999))
def test_injecting_nothing_changes_nothing(recommender, seed):
    model = recommender.fit(ratings_of(random_table(seed)))
    nobody = pl.DataFrame(schema={"user": pl.String, "item": pl.String, "rating": pl.Float64})
    np.testing.assert_array_equal(everything(model.inject(nobody)).scores, everything(model).scores)


@pytest.mark.parametrize("recommender", RECOMMENDERS[:3], ids=lambda r: r.label)
@given(st.integers(0, 999))
def test_ties_do_not_depend_on_who_comes_first(recommender, seed):
    table = random_table(seed, users=40, density=0.25, levels=(1, 5))
    order = np.random.default_rng(seed).permutation(len(table))
    plain, shuffled = (everything(recommender.fit(ratings_of(t))) for t in (table, table[order]))
    np.testing.assert_allclose(plain.scores[order], shuffled.scores, atol=1e-9)


@pytest.mark.parametrize("recommender", [ss.UserKNN(), ss.ItemKNN()], ids=lambda r: r.label)
def test_inject_with_ids_equals_refitting_the_joined_file(movielens, recommender):
    fakes = ss.AverageAttack().profiles(movielens, 700, 30, np.random.default_rng(1))
    joined = movielens.extend(fakes).to_frame().drop("time")
    joined = joined.with_columns(pl.col("user").str.replace("new-", "5x"))
    injected = recommender.fit(movielens).inject(joined[len(movielens) :])
    refitted = recommender.fit(ss.Ratings.from_frame(joined))
    users = ["1", "77", "5x3", "900"]
    ours, expected = injected.recommend(users), refitted.recommend(users)
    assert ours.drop("score").equals(expected.drop("score"))
    np.testing.assert_allclose(ours["score"], expected["score"], atol=1e-8)
