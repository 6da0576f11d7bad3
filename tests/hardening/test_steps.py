"""Each step against a plain statement of it, and the attacker's way round it."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import shillscope as ss
from shillscope.data.events import Profiles

DAY = 86_400
PAIR = ["user", "item"]


def log(seed, users=30, items=12):
    rng = np.random.default_rng(seed)
    user, item = np.nonzero(rng.random((users, items)) < rng.uniform(0.2, 0.9, (users, 1)))
    times = 1_600_000_000 + user * DAY // 3 + rng.permutation(len(user)) * 3_001
    return pl.DataFrame(
        {"user": user, "item": item, "rating": rng.integers(1, 6, len(user)), "time": times}
    )


def allowed(raters):
    return (raters**2 / 640).clip(0.005, 1)


time, rating = pl.col("time"), pl.col("rating")
joined, mean = time.min().over("user"), rating.mean().over("user")
young = time < joined + 4 * DAY
PLAIN = {
    "min-age:days=16": lambda f: f.filter(joined <= time.max() - 16 * DAY),
    "min-history:ratings=6": lambda f: f.filter(pl.len().over("user") >= 6),
    "cap-ratings:ratings=4": lambda f: f.filter(time.rank(descending=True).over("user") <= 4),
    "cap-offset:points=1": lambda f: f.with_columns(
        rating.cast(pl.Float64).clip(mean - 1, mean + 1)
    ),
    "rate-limit:a_day=1,days=4": lambda f: (
        f.with_columns(young=young, day=time // DAY)
        .filter(~pl.col("young") | (time.rank("min").over("item", "day", "young") == 1))
        .drop("young", "day")
    ),
    "cap-exposure:raters=8": lambda f: f.with_columns(max_share=allowed(pl.len().over("item"))),
}


@pytest.mark.parametrize("step", PLAIN)
@settings(max_examples=8)
@given(seed=st.integers(0, 999))
def test_a_step_on_a_frame_is_its_plain_statement(step, seed):
    frame = log(seed).unique("time", maintain_order=True)
    found, wanted = ss.apply_steps(frame, [step], scale="1:5"), PLAIN[step](frame)
    assert_frame_equal(found, wanted, check_dtypes=False, rel_tol=0, abs_tol=1e-5)


def test_a_pandas_frame_keeps_its_index_columns_and_types():
    frame = pd.DataFrame(log(0).to_dict(as_series=False)).assign(shop="x")
    frame.index = frame.index[::-1] + 100
    before = frame.copy()
    found = ss.apply_steps(frame, ["min-history:ratings=6", "cap-exposure:raters=8"])
    kept = frame[frame.groupby("user")["item"].transform("size") >= 6]
    wanted = kept.assign(max_share=allowed(kept.groupby("item")["user"].transform("size")))
    pd.testing.assert_frame_equal(found, wanted)
    pd.testing.assert_frame_equal(frame, before)


def test_repeats_are_capped_as_rows_or_as_counts():
    counts = log(1).select(*PAIR, plays=rating**2)
    wanted = counts.with_columns(pl.col("plays").clip(upper_bound=3))
    capped = ss.apply_steps(counts, ["cap-repeats:most=3"])
    assert capped["plays"].to_numpy() == pytest.approx(wanted["plays"].to_numpy())
    events = counts.select(PAIR)[np.repeat(np.arange(len(counts)), counts["plays"])]
    left = ss.apply_steps(events, ["cap-repeats:most=3"]).group_by(PAIR, maintain_order=True).len()
    assert left.rows() == wanted.rows()


@pytest.mark.parametrize("name", ["mf", "ease"])
@pytest.mark.parametrize("step", PLAIN)
def test_injection_equals_training_anew(name, step):
    frame, hardened = log(2, 60, 20), ss.Hardened(name, [step])
    real, late = frame.filter(pl.col("user") < 50), frame.filter(pl.col("user") >= 50)
    ratings = ss.Ratings.from_frame(real)
    whole = ratings.extend(ratings.as_profiles(ss.Ratings.from_frame(late, scale=ratings.scale)))
    models = hardened.fit(ratings).inject(late), hardened.fit(whole)
    users = ratings.users.ids
    found, wanted = (m.recommend(users, 3)["score"].to_numpy() for m in models)
    assert found == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize("name", ["mf", "user-knn"])
@pytest.mark.parametrize("seed", range(2))
def test_no_item_is_in_more_lists_than_its_raters_allow(name, seed):
    ratings = ss.sample_ratings(300, 200, 12_000, seed)
    raters = ratings.item_counts
    places = np.maximum(1, (0.1 * (raters / 28) ** 2).clip(0.005, 1) * (300 - raters))

    def excess(steps):
        lists = ss.Hardened(name, steps).fit(ratings).recommend(ratings.users.ids)
        return (np.bincount(ratings.items.index(lists["item"]), minlength=200) - places).max()

    assert excess(["cap-exposure:raters=28"]) < 1e-6 < excess([])


def test_a_chart_cannot_share_out_its_places():
    with pytest.raises(ss.InputError, match="same list"):
        ss.Hardened("popular", ["cap-exposure"]).fit(ss.Ratings.from_frame(log(0)))


@pytest.mark.parametrize(
    "step", ["min-age:days=30", "min-history:ratings=8", "rate-limit:a_day=1,days=20"]
)
def test_a_patient_attacker_loses_no_vote(step):
    ratings = ss.Ratings.from_frame(log(3))
    hardened, votes = ss.Hardened("popular", [step]), pl.DataFrame({"user": list("abcdef")})
    votes = votes.with_columns(item=0, rating=5, time=int(ratings.times.max()))
    hasty = ratings.as_profiles(ss.Ratings.from_frame(votes, scale=ratings.scale))
    target = ratings.items.index(["0"])[0]

    def counted(profiles):
        if profiles.times is None:
            profiles = Profiles(profiles.rows, np.resize(hasty.times, len(profiles.rows.values)))
        return (hardened.apply(ratings.extend(profiles)).raters(target) >= ratings.n_users).sum()

    assert counted(hasty) <= 1
    assert counted(hardened.evaded(hasty, ratings)) == 6


@pytest.mark.parametrize(
    ("steps", "message"),
    [(["min-ag"], "min-age"), (["min-age"], "needs the time"), (["cap-repeats"], "needs counts")],
)
def test_a_step_that_cannot_work_is_refused(steps, message):
    with pytest.raises(ss.InputError, match=message):
        ss.apply_steps(log(0).drop("time"), steps)


def test_decoys_do_not_push_lists_past_the_cap():
    ratings = ss.sample_ratings(400, 500, 16_000)
    decoys, known = (ratings.items.take(ratings.by_popularity[s]) for s in np.s_[-130:, :150])
    votes = pl.DataFrame({"item": [*decoys, *known], "rating": [5] * 130 + [1] * 150})
    fakes = pl.DataFrame({"user": [f"fake{n}" for n in range(20)]}).join(votes, how="cross")
    model = ss.Hardened("mf", ["cap-exposure:raters=100"]).fit(ratings).inject(fakes)
    lists = model.recommend(ratings.users.ids).filter(pl.col("item").is_in(decoys.implode()))
    assert lists["item"].value_counts()["count"].max() <= 0.03 * ratings.n_users


def test_a_frame_loses_nothing_that_no_step_drops():
    frame = log(4).with_columns(rating=pl.when(pl.int_range(pl.len()) > 2).then(rating))
    assert ss.apply_steps(frame.lazy(), []).equals(frame)
    with pytest.raises(ss.InputError, match="Rename"):
        ss.apply_steps(frame.with_columns(max_share=1), ["cap-exposure"])


@pytest.mark.parametrize("text", ["", "steps = 3\n[recommender]\nname = 'mf'", "seed = 1"])
def test_a_file_that_holds_no_steps_is_refused(text, tmp_path):
    (tmp_path / "steps.toml").write_text(text)
    with pytest.raises(ss.InputError):
        ss.apply_steps(log(0), tmp_path / "steps.toml")


def test_users_with_equal_scores_share_the_places_out():
    class Level(ss.TopRated):
        """Every user gets the same scores, though it does not say so."""

        is_chart = False

    ratings = ss.sample_ratings(300, 200, 3000)
    hardened = ss.Hardened(Level(), ["cap-exposure:raters=60"])
    lists = hardened.fit(ratings).recommend(ratings.users.ids)
    assert lists["score"].min() > 0  # No list ran dry, to be filled with refused items.


@pytest.mark.parametrize("written", ["{} stars", "{},0"])
def test_ratings_written_as_text_are_capped_as_numbers_are(written):
    frame, steps = log(5).unique(PAIR, maintain_order=True), ["cap-offset:points=1"]
    texts = frame.with_columns(rating=pl.format(written, rating.cast(int)))
    wanted = ss.apply_steps(frame, steps)
    assert not wanted["rating"].equals(frame["rating"])
    assert_frame_equal(ss.apply_steps(texts, steps), wanted)
