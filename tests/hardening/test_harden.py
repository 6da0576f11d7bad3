"""`harden` on a chart, where every cost can be worked out by hand."""

import json

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import shillscope as ss
from shillscope.cli.main import application
from shillscope.hardening import bench, changes, steps
from shillscope.hardening.page import harden_page

SETTINGS = {"targets": 6, "effort": "low", "max_loss": 0.3}
LOOSE = "top-rated:damping=1"


@pytest.fixture(scope="module", autouse=True)
def no_scans():
    """They take most of the time, and `test_a_scan_is_a_step` covers them."""
    every = changes._steps
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            changes,
            "_steps",
            lambda *a: (s for s in every(*a) if not any(isinstance(x, steps.Screen) for x in s)),
        )
        yield


@pytest.fixture(scope="module")
def ratings():
    return ss.sample_ratings(300, 120, 6000)


@pytest.fixture(scope="module")
def result(ratings):
    return ss.harden(ratings, LOOSE, **SETTINGS)


def test_the_choice_is_dearer_and_affordable_on_the_half_that_did_not_choose(result):
    before, after = result.before, result.after
    assert before["option"] == "none" != after["option"]
    assert (after["confirmed_cost"] or after["limit"]) > before["confirmed_cost"]
    assert after["confirmed_ndcg"] >= 0.7 * before["confirmed_ndcg"]
    assert result.verdict.startswith("Do this: ")
    assert f"in place of {before['confirmed_cost']}," in result.verdict
    halves = (set(result.costs.filter(confirming=flag)["target"]) for flag in (False, True))
    assert not set.intersection(*halves)


def test_the_page_lists_the_chosen_option_under_the_model_as_it_is(result):
    assert result.options["chosen"].arg_true()[0] > 1
    table = harden_page(result).sections[1].blocks[0].frame
    assert table["option"][:2].to_list() == ["none", result.after["option"]]
    assert sorted(table["option"]) == sorted(result.options["option"])


def test_waiting_and_padding_buy_no_accounts(result):
    patient = result.options.filter(pl.col("option").str.contains("^(min-age|rate-limit)[^+]*$"))
    assert len(patient) == 2 and patient["days_to_evade"].null_count() == 0
    assert patient["cost"].max() <= 1.2 * result.before["cost"] + 1
    assert any("waits" in line for line in result.evasions)


def test_an_audit_of_the_saved_steps_agrees(result, ratings, tmp_path):
    result.save(tmp_path)
    file = str(tmp_path / "steps.toml")
    assert ss.Hardened.load(file) == ss.Hardened(LOOSE, file) == result.recommender
    measured = result.costs.filter(option=result.after["option"], confirming=True)
    plan = {"attacks": "optimized", "attack_sizes": 0.25, "accuracy": False, "effort": "low"}
    audit = ss.audit(ratings, recommenders=[file], targets=measured["target"], **plan)
    found, wanted = (t["accounts"].fill_null(150).to_numpy() for t in (audit.costs, measured))
    assert np.median(found) == pytest.approx(np.median(wanted), rel=0.3)


def test_a_cap_on_exposure_costs_the_raters_that_the_target_lacks(ratings):
    target = int(np.argmin(ratings.item_counts))
    plan = {"attacks": "optimized", "attack_sizes": 0.25, "accuracy": False}
    models = ["mf", ss.Hardened("mf", ["cap-exposure:raters=40"])]
    audit = ss.audit(ratings, recommenders=models, targets=[ratings.items[target]], **plan)
    free, capped = audit.costs["accounts"]
    lacking = 40 - ratings.item_counts[target]
    assert free < lacking <= capped <= 1.25 * lacking


def test_a_second_run_resumes(ratings, tmp_path, monkeypatch):
    monkeypatch.setattr(changes, "_steps", lambda *_: [[steps.CapOffset()]])
    result = ss.harden(ratings, LOOSE, resume=tmp_path, **SETTINGS)
    monkeypatch.setattr(bench.Experiment, "run", lambda *_: pytest.fail("a job ran again"))
    assert ss.harden(ratings, LOOSE, resume=tmp_path, **SETTINGS).options.equals(result.options)


def test_dask_gives_the_same_options(ratings, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(changes, "_steps", lambda *_: [[steps.CapOffset()]])
    local = {"processes": False, "host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with distributed.Client(n_workers=1, set_as_default=False, **local) as client:
        found = ss.harden(ratings, LOOSE, client=client, **SETTINGS)
    assert found.options.equals(ss.harden(ratings, LOOSE, **SETTINGS).options)


def test_it_says_when_nothing_helps(ratings, monkeypatch):
    monkeypatch.setattr(changes, "_steps", lambda *_: [[steps.MinAge(days=1)]])
    result = ss.harden(ratings, "popular", **SETTINGS)
    assert result.verdict.startswith("Nothing helps")
    assert result.options["chosen"].to_list() == [True, False]


def test_a_scan_is_a_step(ratings):
    attacked = ss.inject(ratings, attacks="random", attack_sizes=0.1, filler_sizes=0.3).ratings
    cleaned = ss.scan(attacked).cleaned
    assert len(ss.Hardened("mf", ["scan"]).apply(attacked)) == len(cleaned) < len(attacked)


def test_the_command_that_an_audit_advises_runs(ratings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(changes, "_steps", lambda *_: [])
    ratings.to_frame().write_csv("r.csv")
    audit = ss.audit(ss.read_ratings("r.csv"), recommenders=LOOSE, targets=3, accuracy=False)
    words = audit.advice[0].partition("shillscope ")[2].split()
    run = CliRunner().invoke(application(), [*words, "--targets", "4", "--json"])
    assert json.loads(run.stdout)["options"][0]["option"] == "none"
    assert "Cost against accuracy" in (tmp_path / "hardened" / "report.html").read_text()
