"""Counts as confidence, against the dense formulas."""

import numpy as np
import polars as pl
import pytest

import shillscope as ss
from shillscope.core.arrays import as_indices
from shillscope.core.seeds import stream
from shillscope.data.scale import Counts


@pytest.fixture(scope="module")
def plays():
    stars = ss.sample_ratings(120, 60)
    counts = np.random.default_rng(0).lognormal(1, 1.3, len(stars)).round() + 1
    return stars.with_values(counts, Counts.of(counts))


def scores(model, ratings):
    return model.grid(as_indices(range(ratings.n_users)), as_indices(range(ratings.n_items))).scores


def attacked(plays):
    profiles = ss.RepeatAttack(times=5000).profiles(plays, 7, 2, stream(0, "test"))
    return profiles, np.log2(1 + plays.extend(profiles).sparse().toarray())


def test_ease_injects_confidences_exactly(plays):
    profiles, held = attacked(plays)
    inverse = np.linalg.inv(held.T @ held + 250 * np.eye(60))
    expected = held @ (np.eye(60) - inverse / inverse.diagonal())
    found = scores(ss.EASE().fit(plays).inject(profiles), plays)
    np.testing.assert_allclose(found, expected[:120], atol=1e-9)


def test_implicit_mf_weighs_each_pair_by_its_confidence(plays):
    profiles, held = attacked(plays)

    def half_step(confidence, others):
        weights = 1 + 2.0 * confidence
        grams = np.einsum("ui,ik,il->ukl", weights, others, others) + 20 * np.eye(16)
        return np.linalg.solve(grams, ((weights * (confidence > 0)) @ others)[..., None])[..., 0]

    items = 0.1 * stream(0, "factors").standard_normal((60, 16))
    for _ in range(8):
        items = half_step(held.T, half_step(held, items))
    model = ss.ImplicitMF().fit(plays)
    expected = (half_step(held, items) @ items.T)[:120]
    np.testing.assert_allclose(scores(model.inject(profiles), plays), expected, atol=1e-5)
    before, warm = scores(model, plays)[:, 7], scores(model.warm_start(profiles), plays)[:, 7]
    assert np.abs(warm - expected[:, 7]).mean() < np.abs(before - expected[:, 7]).mean()


def test_a_default_audit_of_counts(plays):
    result = ss.audit(plays, attack_sizes=0.03, targets=2, reach=0)
    assert result.failures.is_empty()
    assert set(result.trials["recommender"]) == {"implicit-mf", "ease", "popular"}
    assert "repeat" in result.trials["attack"]


def test_a_plug_in_attack_may_repeat_an_event(plays, tmp_path):
    def loop(frame, target, count, rng):
        return pl.DataFrame({"user": [*range(count)] * 900, "item": target, "rating": 1})

    ss.inject(plays, attacks=loop).save(tmp_path)
    again = ss.read_ratings(tmp_path / "ratings.csv")
    assert again.scale.is_counts and (again.rows.values == 900).sum() == 4


def test_what_needs_opinions_refuses_counts(plays):
    with pytest.raises(ss.InputError, match="only counts"):
        ss.mask_study(plays, "theta=0.7")
    with pytest.raises(ss.InputError, match="needs counts"):
        ss.inject(ss.sample_ratings(40, 30), attacks="repeat")
