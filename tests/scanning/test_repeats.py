import numpy as np
import polars as pl
import pytest

import shillscope as ss
from shillscope.data.scale import Counts

USERS, TARGET = 600, 40


def listeners(seed):
    """Honest plays, with ten who play everything a lot and five who each loop one song."""
    base, rng = ss.sample_ratings(USERS, 400, 15_000, seed), np.random.default_rng(seed)
    counts = np.ceil(rng.lognormal(0.5, 0.9, len(base)) * np.where(base.rows.owners() < 10, 300, 1))
    counts[rng.choice(len(base), 5)] = rng.integers(2000, 9000, 5)
    return base.with_values(counts, Counts.of(counts))


def looped(plays, accounts):
    attack = ss.RepeatAttack(times=3000, filler_size=0.02)
    return plays.extend(attack.profiles(plays, TARGET, accounts, np.random.default_rng(0)))


@pytest.mark.parametrize("seed", range(3))
def test_heavy_listeners_and_lone_fans_are_spared(seed):
    findings = ss.scan(listeners(seed))
    assert not findings.users["flagged"].any() and findings.alerts.is_empty()


def test_too_few_accounts_for_a_campaign_raise_an_alert():
    findings = ss.scan(looped(listeners(0), 3))
    assert not findings.users["flagged"].any()
    assert findings.alerts["item"].to_list() == [str(TARGET + 1)]
    assert "3 accounts reached counts of 3,000 to 3,000" in str(findings.alerts.row(0))


def test_a_log_of_plays_loses_exactly_the_loopers_rows(tmp_path):
    frame = looped(listeners(1), 6).to_frame()
    log = frame.select(pl.col("user", "item").repeat_by(pl.col("count").cast(int)))
    log = log.explode("user", "item").sample(fraction=1, shuffle=True, seed=0)
    log.with_row_index("id").write_csv(tmp_path / "plays.csv")
    findings = ss.scan(ss.read_ratings(tmp_path / "plays.csv"))
    findings.save(tmp_path / "scan")
    assert "6 accounts reached counts" in str(findings.campaigns.row(0))
    header, *rows = (tmp_path / "plays.csv").read_text().splitlines()
    for name, fake in (("cleaned", False), ("removed", True)):
        written = (tmp_path / "scan" / f"{name}.csv").read_text().splitlines()
        assert written == [header, *(row for row in rows if ("new-" in row) == fake)]


def test_the_evidence_shows_counts_and_never_calls_a_user_a_click(tmp_path):
    plays = listeners(0).with_times(None)
    findings = ss.scan(looped(plays, 6))
    page = findings.save(tmp_path).read_text(encoding="utf-8")
    looper = findings.users.filter("flagged")["user"][0]
    for answer in findings.explain(user=looper), ss.explain(tmp_path, user=looper):
        assert answer.ratings.filter(item=str(TARGET + 1))["rating"].to_list() == [3000]
    assert f"Without them, it has {plays.item_counts[TARGET]} users." in findings.verdict
    assert "Number of users" in page and "Number of clicks" not in page
