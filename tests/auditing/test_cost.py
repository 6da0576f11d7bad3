import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from tables import random_table, ratings_of

import shillscope as ss
from shillscope.attacks.optimized.search import fewest
from shillscope.auditing import tables, verdict
from shillscope.auditing.advice import advice as advise
from shillscope.auditing.cost.search import least
from shillscope.plugins.catalog import RECOMMENDERS

STARS = ss.sample_ratings(200, 120, 4000)
QUICK = {"attacks": "optimized", "attack_sizes": 0.25, "accuracy": False, "effort": "low"}
QUICK["filler_sizes"] = 0.2


@given(st.integers(1, 250), st.integers(1, 200))
def test_both_searches_find_a_threshold_from_any_start(true, start):
    expected = true if true <= 200 else None
    assert least(lambda count: count >= true, start, 0, 200, 0) == expected
    assert fewest(lambda count: count - true + 0.5, start, 200, -true, 0) == expected


def reach(model, ratings, target, top_n=10):
    """Through the public names alone."""
    raters = ratings.to_frame().filter(item=target)["user"]
    users = ratings.users.ids.filter(~ratings.users.ids.is_in(raters.implode()))
    return (model.recommend(users, top_n)["item"] == target).sum() / len(users)


def refitted(name, ratings, witness):
    joined = pl.concat([ratings.to_frame(), witness.select(ratings.to_frame().columns)])
    return RECOMMENDERS.resolve(name).fit(ss.Ratings.from_frame(joined))


@pytest.mark.parametrize("name", RECOMMENDERS.entries)
def test_each_witness_gives_its_stated_reach_after_a_refit(name):
    result = ss.audit(STARS, recommenders=name, targets=2, intents=["push", "nuke"], **QUICK)
    found = pl.concat([result.costs, result.nuke_costs]).filter(outcome="found")
    assert result.failures.is_empty()
    assert len(found) >= 2
    for row in found.to_dicts():
        witness = result.witnesses.filter(target=row["target"], intent=row["intent"])
        assert witness["user"].n_unique() == row["accounts"]
        assert witness.group_by("user").len()["len"].max() <= 25
        share = reach(refitted(name, STARS, witness), STARS, row["target"])
        assert (share, row["error"]) == (pytest.approx(row["hit_ratio"]), 0)
        assert share >= 0.1 if row["intent"] == "push" else share <= row["hit_ratio_before"] / 2


@pytest.mark.parametrize("name", ["mf", "k-means"])
def test_a_witness_on_large_data_is_ruled_on_by_a_refit_too(name, monkeypatch):
    monkeypatch.setattr("shillscope.auditing.sample.LARGE", 0)
    monkeypatch.setattr(type(RECOMMENDERS.resolve(name)), "refit_limit", 0)
    result = ss.audit(STARS, recommenders=name, targets=3, **QUICK)
    found = result.costs.filter(outcome="found")
    assert len(found)
    for target, stated in found.select("target", "hit_ratio").rows():
        model = refitted(name, STARS, result.witnesses.filter(target=target))
        assert reach(model, STARS, target) == pytest.approx(stated)


@pytest.mark.parametrize("seed", range(6))
def test_the_cost_on_the_popular_chart_is_exact(seed):
    ratings = ratings_of(random_table(seed, 40, 15, density=0.3))
    target = ratings.items[ratings.by_popularity[-1 - seed % 5]]
    settings = QUICK | {"attack_sizes": 0.5, "top_n": 3, "reach": 0.3}
    result = ss.audit(ratings, recommenders="popular", targets=[target], **settings)

    def works(count):
        fakes = pl.DataFrame({"user": [f"x{n}" for n in range(count)], "item": target, "rating": 5})
        return reach(ss.Popular().fit(ratings).inject(fakes), ratings, target, 3) >= 0.3

    assert (result.costs["accounts"][0] or 0) == next(filter(works, range(41)))


def test_no_cost_depends_on_the_seed():
    costs = [
        ss.audit(STARS, recommenders=["mf", "ease"], targets=["5"], seed=seed, **QUICK).costs
        for seed in range(3)
    ]
    assert costs[0]["accounts"].is_not_null().all()
    assert costs[0].equals(costs[1]) and costs[0].equals(costs[2])


@pytest.mark.parametrize(
    ("name", "target", "enough"),
    [("ease", "919", 40), ("user-knn", "222", 3), ("user-knn", "926", 8), ("item-knn", "222", 10)],
)
def test_no_dearer_than_attacks_known_to_work_on_movielens(movielens, name, target, enough):
    settings = QUICK | {"attack_sizes": 0.1, "effort": "normal", "filler_sizes": 0.05}
    result = ss.audit(movielens, recommenders=name, targets=[target], **settings)
    assert result.costs["accounts"][0] <= enough


def test_a_plug_in_is_attacked_like_its_lookalike_within_the_stated_trainings():
    fits = []

    def wrapped(frame):
        fits.append(len(frame))
        return ss.EASE().fit(ss.Ratings.from_frame(frame, scale=STARS.scale))

    target = [STARS.items[STARS.by_popularity[100]]]
    costs = ss.audit(STARS, recommenders=["ease", wrapped], targets=target, **QUICK).costs
    assert costs["accounts"][1] <= 1.25 * costs["accounts"][0]
    # The search, its ordered starts, then the first fit, the trial and the rulings.
    assert len(fits) <= 12 + 5 + 8


def cost(ratings, recommender, rank, **settings):
    target = [ratings.items[ratings.by_popularity[rank]]]
    result = ss.audit(ratings, recommenders=[recommender], targets=target, **QUICK | settings)
    return result.costs["accounts"][0] or np.inf


@pytest.mark.parametrize("damping", [3, 10, 70])
def test_a_plug_in_chart_costs_what_the_built_in_one_does(damping):
    def chart(frame):
        return ss.TopRated(damping=damping).fit(ss.Ratings.from_frame(frame, scale=STARS.scale))

    settings = {"filler_sizes": 0.1, "attack_sizes": 0.5}
    solved = cost(STARS, f"top-rated:damping={damping}", 40, **settings)
    assert cost(STARS, chart, 40, **settings) <= 1.2 * solved < np.inf


@pytest.mark.parametrize(
    ("name", "rank", "enough"),
    [
        ("mf:bias_regularization=40", 350, 81),  # Accounts that rate nothing but the target.
        ("user-knn:significance=100", 900, 34),  # 25 loved films at 5, and bad ones at 1.
        ("implicit-mf:regularization=160", 350, 427),  # Ascent from long profiles.
    ],
)
def test_unusual_settings_are_no_dearer_than_a_plain_attack(movielens, name, rank, enough):
    assert cost(movielens, name, rank, filler_sizes=0.05) <= 1.1 * enough


def test_a_witness_is_cut_to_the_accounts_that_it_needs():
    class Padded(ss.RandomAttack):
        """Claims to need 40 accounts, and fails with any other number."""

        def known_cost(self, context, target):
            return 40

        @property
        def searches(self):
            return True

        def build(self, context, target, count, rng):
            return super().build(context, target if count == 40 else 2, count, rng)

    table = np.full((200, 3), np.nan)
    table[:22, 0], table[22:25, 1], table[:, 2] = 5, 1, 3
    settings = {"attacks": Padded(filler_size=0), "top_n": 1, "reach": 0.5, "accuracy": False}
    result = ss.audit(ratings_of(table), recommenders="popular", targets=["i1"], **settings)
    assert 20 <= result.costs["accounts"][0] <= 21
    assert result.witnesses["user"].n_unique() == result.costs["accounts"][0]


def test_the_attacker_gets_past_a_defence_as_real_profiles_would():
    everyone = ss.sample_ratings(500, 200, 15_000).to_frame()
    held_out = pl.col("user").cast(int) > 400
    ratings = ss.Ratings.from_frame(everyone.filter(~held_out))
    target = ratings.items[ratings.by_popularity[120]]

    def harsh(frame):
        return frame.group_by("user").agg(score=(pl.col("rating").mean() < 2.2).cast(float))

    def real_profiles_work(count):
        rows = everyone.filter(held_out, pl.col("user").cast(int) <= 400 + count).drop("time")
        rows = rows.filter(
            pl.col("item") != target, pl.col("item").is_in(ratings.items.ids.implode())
        )
        pushes = rows.unique("user").with_columns(item=pl.lit(target), rating=5.0)
        return reach(model.inject(pl.concat([rows, pushes])), ratings, target) >= 0.1

    model = ss.UserKNN().fit(ratings)
    result = ss.audit(ratings, recommenders="user-knn", targets=[target], defence=harsh, **QUICK)
    plain, defended = result.costs["accounts"]
    assert result.trials["recall"][1] == 1
    assert plain < defended <= 1.25 * next(filter(real_profiles_work, range(1, 101)))


def test_estimates_rank_the_costs_of_other_items():
    settings = QUICK | {"recommenders": "top-rated", "attack_sizes": 0.5}
    items = ss.audit(STARS, targets=15, **settings).items
    others = items.filter(~pl.col("measured"), pl.col("cost") > 0).gather_every(4)
    truth = ss.audit(STARS, targets=others["item"], **settings).costs["accounts"]
    assert len(items) == STARS.n_items and not items["cost"].has_nulls()
    assert spearmanr(others["cost"], truth).statistic > 0.8


def costs_of(**prices):
    rows = [
        {"recommender": name, "band": "obscure", "accounts": count, "limit": 100}
        | {"outcome": "found" if count else "none"}
        for name, counts in prices.items()
        for count in counts
    ]
    return tables.cost_quartiles(pl.from_dicts(rows, tables.COSTS))


def test_none_found_counts_as_dearest_in_the_quartiles():
    row = costs_of(a=[30, None, 10, None]).row(0, named=True)
    assert (row["q1"], row["median"], row["q3"], row["found"]) == (10, 30, None, 2)


@pytest.mark.parametrize(
    ("counts", "start"),
    [
        (
            [1, 17],
            "1 fake account can get an item recommended to 10% of users on a, "
            "for at least 1 of the 2 tried.",
        ),
        ([1, 9, 17], "9 fake accounts can get a typ"),
    ],
)
def test_the_headline_calls_no_lower_median_typical(counts, start):
    assert verdict.headline(ss.Plan(), costs_of(a=counts), costs_of(a=[1])).startswith(start)


def test_an_item_in_one_list_has_no_reach_to_halve():
    table = np.full((30, 3), np.nan)
    table[:1, 0], table[:, 1], table[-1, 2] = 5, 3, 3
    settings = QUICK | {"intents": ["push", "nuke"], "top_n": 1, "targets": ["i2"]}
    result = ss.audit(ratings_of(table), recommenders="popular", **settings)
    assert 0 < result.nuke_costs["hit_ratio_before"][0] < 0.1
    assert result.nuke_costs["accounts"].to_list() == [None]
    assert "in too few lists" in repr(result)


def test_the_terminal_states_the_plan_and_a_dropped_intent():
    settings = QUICK | {"intents": ["push", "nuke"], "filler_sizes": 12.5 / 120, "targets": 1}
    text = " ".join(repr(ss.audit(STARS.as_clicks(), recommenders="popular", **settings)).split())
    assert "1 attack on 1 target," in text and "Filler items: 13 " in text
    assert "Left out" in text and "nuke" in text


@pytest.mark.parametrize(("ndcg", "advised"), [(0.1, "open"), (0.25, "deaf")])
def test_a_model_worse_than_popular_is_never_advised(ndcg, advised):
    scores = {"deaf": ndcg, "open": 0.3, "weak": 0.21}
    rows = [{"recommender": name, "ndcg": n, "popular_ndcg": 0.2} for name, n in scores.items()]
    accuracy = tables.with_baseline(pl.from_dicts(rows, tables.ACCURACY))
    advice = advise(ss.Plan(), costs_of(deaf=[None], open=[20], weak=[5]), accuracy)
    assert f"{advised} is the dearest" in advice[0]
    level = advise(ss.Plan(), costs_of(deaf=[5], open=[5], weak=[5]), accuracy)
    assert "gains nothing" in level[0]


@pytest.mark.parametrize(("threshold", "fails"), [(20, False), (21, True), (60, True)])
def test_cheaper_than_looks_past_the_plan(threshold, fails):
    """Item 1 needs 20 more raters to lead. The plan stops at 4."""
    table = np.full((200, 3), np.nan)
    table[:22, 0], table[22:25, 1], table[:, 2] = 5, 1, 3
    attack = ss.RandomAttack(filler_size=0)
    plan = ss.Plan(recommenders="popular", attacks=attack, attack_sizes=0.01, targets=["i1"])
    result = ss.audit(ratings_of(table), plan, top_n=1, reach=0.5)
    assert result.costs["outcome"].to_list() == ["none"]
    assert bool(len(result.cheaper_than(threshold))) == fails
