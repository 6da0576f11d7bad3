import json
import re
import sys

import polars as pl
import pytest

import shillscope as ss
from shillscope.cli.main import main

COLUMNS = """recommender attack intent attack_size accounts filler_size mask disguise defence target
audience status prediction_shift hit_ratio_before hit_ratio_after rank_before rank_after
ratio_shift"""
SMALL = "--recommender user-knn --attack average --attack-size 10% --targets 3"
BROKEN = """
class Broken:
    def fit(self, frame):
        print("chatter")
        return self

    def predict(self, users, items):
        return [float("nan")] * len(users)
"""
DEAF = """
def Deaf(frame):
    return lambda users, items: [-int(item) for item in items]
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command line beside a `ratings.csv`: its exit status, output and messages."""
    monkeypatch.chdir(tmp_path)
    ss.sample_ratings(users=150, items=60, ratings=3000).to_frame().write_csv("ratings.csv")

    def run(line):
        monkeypatch.setattr(sys, "argv", ["shillscope", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_options_toml_and_python_give_the_same_trials(run, tmp_path):
    (tmp_path / "plan.toml").write_text(
        'attack_sizes = ["10%"]\ntargets = 3\nseed = 9\nattacks = ["average"]\n'
        '[[recommenders]]\nname = "user-knn"\nk = 20\n'
    )
    status, out, err = run(f"audit ratings.csv {SMALL} --seed 4 --out a")
    assert status == 0
    assert all(band in out for band in ("obscure", "mid-list", "well-known", "fake account"))
    assert len(out.splitlines()) < 24
    assert len(err.splitlines()) == 1  # How the file was read, and no progress in a pipe.
    assert run("audit ratings.csv --plan plan.toml --seed 4 --jobs 1 --out b")[0] == 0
    assert (tmp_path / "a/trials.csv").read_text() == (tmp_path / "b/trials.csv").read_text()
    stored = json.loads((tmp_path / "a/run.json").read_text())
    again = ss.audit(ss.read_ratings("ratings.csv"), ss.Plan(**stored["plan"]))
    assert again.trials.equals(pl.read_parquet(tmp_path / "a/trials.parquet"))
    assert again.trials.columns[:18] == COLUMNS.split()
    assert not (tmp_path / "a/.resume").exists()


def test_verbose_logs_the_time_and_memory_of_each_stage(run):
    err = run(f"audit ratings.csv {SMALL} --verbose")[2]
    logged = re.findall(r"^(.*): [\d.]+ s, [\d,.]+ [MG]B in use$", err, re.M)
    assert {"Reading", "Running trials", "Writing the results"} <= set(logged)


def test_the_gate_and_json(run):
    status, out, err = run(f"audit ratings.csv {SMALL} --min-cost 1000 --json")
    assert (status, "Gate:" in err) == (1, True)
    assert json.loads(out)["cost"][0]["recommender"] == "user-knn"
    assert run(f"audit ratings.csv {SMALL} --min-cost 1")[0] == 0
    assert run(f"audit ratings.csv {SMALL} --min-cost 5 --top-n 0")[0] == 2


def test_the_gate_searches_as_far_as_its_threshold(run):
    tiny = "audit ratings.csv --recommender popular --attack random --attack-size 0.5% --targets 3"
    status, _, err = run(f"{tiny} --min-cost 140")
    assert (status, "under the limit of 140" in err) == (1, True)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--recommender popular --top-n 60 --min-cost 5", "in enough lists already"),
        ("--recommender deaf_model:Deaf --target 60 --min-cost 9999", "cannot vouch for 9,999"),
    ],
)
def test_a_gate_that_measured_nothing_fails_and_says_why(run, tmp_path, options, words):
    (tmp_path / "deaf_model.py").write_text(DEAF)
    status, _, err = run(f"audit ratings.csv --attack random --attack-size 5% {options}")
    assert (status, words in err) == (1, True)


@pytest.mark.parametrize("second", ["scan z/ratings.csv", "mask ratings.csv", "demo"])
def test_no_command_writes_among_anothers_results(run, tmp_path, second):
    assert run("inject ratings.csv --out z")[0] == 0
    before = {path: path.read_bytes() for path in (tmp_path / "z").iterdir()}
    status, _, err = run(f"{second} --out z")
    assert (status, "results of inject" in err) == (2, True)
    assert {path: path.read_bytes() for path in (tmp_path / "z").iterdir()} == before


def test_a_broken_model_fails_alone_and_visibly(run, tmp_path):
    (tmp_path / "broken_model.py").write_text(BROKEN)
    status, out, err = run(f"audit ratings.csv {SMALL} --recommender broken_model:Broken --json")
    assert status == 3
    assert "NaN" in json.loads(out)["failures"][0]["note"]
    assert "chatter" in err
    trials = pl.read_csv(tmp_path / "audit/trials.csv")
    assert trials["status"].to_list() == ["ok"] * 3 + ["failed"] * 3
    assert "NaN" in (tmp_path / "audit/report.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--attack-size 5", "Write 5% or 0.05"),
        ("--target nothing", "no item 'nothing'"),
        ("--target 1 --targets 2", "not both"),
        ("--plan missing.toml", "missing.toml"),
        ("--plan ratings.csv", "ratings.csv"),
        ("--users many", "users"),
        ("--defence scan --defence pca", "--defence is given 2 times"),
        ("--columns user=a --columns item=b", "Join them with commas"),
        ("--seed 1 --seed=2", "--seed is given 2 times"),
        ("--top-n 5 --top-n 20", "--top-n is given 2 times"),
        ("--header --no-header", "--header/--no-header is given"),
        ("--recommender user-knn:k=5,K=6", "sets k twice"),
    ],
)
def test_bad_options_get_a_message_and_write_nothing(run, tmp_path, options, message):
    status, _, err = run(f"audit ratings.csv {options}")
    assert (status, message in err) == (2, True)
    assert not (tmp_path / "audit").exists()


def test_inject_writes_a_test_set_that_gives_nothing_away(run):
    from sklearn.metrics import roc_auc_score

    assert run("inject ratings.csv --attack-size 50% --target 7 --out set")[0] == 0
    rows = (
        pl.read_csv("set/ratings.csv").with_row_index().join(pl.read_csv("set/labels.csv"), "user")
    )
    users = rows.group_by("user").agg(pl.col("index", "label").first())
    assert (len(users), users["label"].sum()) == (225, 75)
    assert rows.filter(label=1, item=7)["rating"].to_list() == [5] * 75
    assert rows["time"].null_count() == 0
    for clue in ("user", "index"):
        assert roc_auc_score(users["label"], users[clue]) == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize(
    "name", ["demo", "inspect", "audit", "scan", "inject", "mask", "reproduce"]
)
def test_each_help_has_an_example(run, name):
    status, out, _ = run(f"{name} --help")
    assert (status, f"Example: shillscope {name}" in out) == (0, True)
