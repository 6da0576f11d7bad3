from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import FANS, NUKERS, PUSHERS, Scripted, flagged, scan, site

import shillscope as ss
from shillscope.attacks.planting import plant
from shillscope.core.catalog import DETECTORS

SUSPECTS = {*PUSHERS, *NUKERS, "loner"}
USERS = sorted(set(site()["user"]))
TARGET = "150"


def labelled(labels):
    return pl.DataFrame({"user": list(labels), "label": list(labels.values())})


@pytest.fixture(scope="module")
def attacked():
    ratings, rng = ss.sample_ratings(users=300, items=300, ratings=12_000), np.random.default_rng(0)
    target = int(ratings.items.index([TARGET])[0])
    return plant(ratings, ss.RandomAttack(filler_size=0.1).profiles(ratings, target, 20, rng), rng)


@given(st.dictionaries(st.sampled_from(USERS), st.sampled_from([0, 1]), min_size=1))
def test_labels_overrule_the_detector(labels):
    findings = scan(labels=labelled(labels), drop_alert_ratings=True)
    fake, genuine = ({user for user in labels if labels[user] == label} for label in (1, 0))
    assert flagged(findings) == (SUSPECTS - genuine) | fake
    assert not genuine & set(findings.removed.users.ids)
    assert not fake & set(findings.cleaned.users.ids)
    assert not findings.users.filter("flagged")["reasons"].has_nulls()
    assert len(findings.cleaned) + len(findings.removed) == len(site())


@pytest.mark.parametrize("detector", DETECTORS.entries)
def test_labels_overrule_every_built_in_detector(attacked, detector):
    ratings, truth = attacked
    if detector == "intervals":
        ratings = ratings.binarize()
    wrong = np.full(ratings.n_users, -1)
    wrong[np.flatnonzero(truth)[:2]], wrong[np.flatnonzero(truth == 0)[:2]] = 0, 1
    found = ss.scan(ratings, detector, labels=wrong).users["flagged"].to_numpy()
    assert found[wrong == 1].all()
    assert not found[wrong == 0].any()


def test_the_default_scan_finds_a_planted_campaign_and_none_after_cleaning(attacked):
    ratings, truth = attacked
    findings = ss.scan(ratings)
    assert (findings.users["flagged"].to_numpy() != truth).sum() <= 2
    assert findings.campaigns["target"][0] == TARGET
    assert not flagged(ss.scan(findings.cleaned))


def test_a_campaign_of_genuine_accounts_disappears():
    findings = scan(labels=labelled(dict.fromkeys(PUSHERS, 0)))
    assert findings.campaigns["campaign", "target"].rows() == [(1, "down")]
    assert "Kept as labelled genuine: 3 suspects." in findings.verdict


@pytest.mark.parametrize(
    ("since", "suspects", "alerts"),
    [
        ("2024-02-03", SUSPECTS, 1),
        ("2024-02-03T00:30+01:00", SUSPECTS, 1),
        ("2024-02-03 00:00:01", {*NUKERS, "loner"}, 1),
        (date(2024, 5, 1), set(NUKERS), 0),
        ("20240801", set(), 0),
    ],
)
def test_since_keeps_whole_campaigns_that_still_rated_their_targets(since, suspects, alerts):
    findings = scan(since=since)
    assert flagged(findings) == set(findings.removed.users.ids) == suspects
    assert len(findings.campaigns) == len(suspects & {"push0", "nuke0"})
    assert len(findings.alerts) == alerts


def test_since_says_whom_it_spares_and_never_spares_a_labelled_fake():
    findings = scan(since="2025-01-01", labels=labelled({"push0": 1}))
    assert flagged(findings) == {"push0"}
    assert "active only before 2025-01-01: 5 suspects" in findings.verdict


def test_since_cannot_spare_a_campaign_that_has_no_times():
    untimed = site().with_columns(time=pl.when(~pl.col("user").is_in(PUSHERS)).then("time"))
    assert flagged(scan(untimed, since="2025-01-01")) == set(PUSHERS)


def test_alert_ratings_go_only_when_asked_and_their_accounts_stay():
    assert "fad" not in scan().removed.items.ids
    findings = scan(drop_alert_ratings=True)
    assert set(findings.removed.to_frame().filter(item="fad")["user"]) == set(FANS)
    assert findings.cleaned.to_frame().filter(item="fad")["user"].to_list() == ["real5"]
    assert set(FANS) <= set(findings.cleaned.users.ids) - flagged(findings)


def test_masked_votes_are_measured_as_they_were_meant():
    likes = ss.Ratings.from_frame(site()).binarize()
    turned = replace(likes, rows=likes.rows.with_values(1 - likes.rows.values))
    findings = ss.scan(turned, Scripted(), masked="theta=0")
    assert findings.campaigns["mean_with"].to_list() == pytest.approx([3 / 15, 12 / 14])
    assert findings.removed.to_frame().filter(item="up")["rating"].to_list() == [0, 0, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"since": "03/04/2024"}, "Write it as 2024-03-31"),
        ({"since": "1704067200"}, "is not a date"),
        ({"frame": site().drop("time"), "since": "2024-01-01"}, "these have none"),
        ({"labels": np.zeros(3)}, "each of the 19 users"),
        ({"masked": "theta=0.7"}, "likes and dislikes"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(ss.InputError, match=message):
        scan(**options)
