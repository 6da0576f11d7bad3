import re
import shlex
import subprocess
import sys

import polars as pl
import pytest

import shillscope as ss
from shillscope.auditing.page.sections import audit_page

STARS = ss.sample_ratings(users=80, items=60, ratings=1200)
SMALL = {
    "recommenders": ["top-rated", "popular"],
    "attacks": ["average"],
    "targets": 3,
    "users": 15,
}
COST, SIZES, COMPARED = "Cost of an attack", "By attack size", "Attacks compared"


class Broken:
    def fit(self, frame):
        raise RuntimeError("<b>no model</b>")

    def predict(self, users, items):
        return []


class BrokenDetector:
    def score(self, frame):
        raise RuntimeError("no scores")


def page_of(ratings=STARS, **settings):
    result = ss.audit(ratings, **SMALL | settings)
    page = audit_page(result)
    text = page.html()
    assert not {"NaN", "nan", "None", "undefined"} & set(re.findall("[A-Za-z]+", text))
    return result, page, text, [section.title for section in page.sections if section]


def test_the_cost_leads_and_the_reading_closes():
    titles = {item: f"Title of {item}" for item in STARS.items.ids}
    result, page, text, sections = page_of(titles=titles, attack_sizes=[0.1, 0.4])
    cheapest = result.cost.filter(band="all")["median"].min()
    assert page.headline.startswith(f"{cheapest} fake account")
    assert "upper bound" in page.lead
    assert re.search("<pre>shillscope harden FILE --recommender [a-z-]+</pre>", text)
    assert text.count("shillscope harden") == 1
    assert (sections[0], sections[-1]) == (COST, "How the data was read")
    assert text.index("names of recommenders and attacks") < text.index(f">{COST}</h2>")
    assert f"Title of {result.items.filter(pl.col('cost') > 0).sort('cost')['item'][0]}" in text
    assert ("Worse than the popular chart." in text) == result.accuracy["worse_than_popular"].any()


def test_no_attack_found_is_told_with_its_limit():
    obscure = [STARS.items[STARS.by_popularity[-1]]]
    _, page, text, _ = page_of(recommenders=["popular"], targets=obscure, attack_sizes=[0.01])
    assert page.headline.startswith("No attack tried, with up to 2 fake accounts")
    assert "over 2 (none of 1 fell)" in text


@pytest.mark.parametrize(
    ("settings", "present", "absent"),
    [
        ({"top_n": 0}, ["Prediction shift", SIZES], [COST, "Hit ratio", "nDCG"]),
        (
            {"attacks": ["love-hate"]},
            ["out of half its lists", "Running an item down"],
            ["Pushing"],
        ),
        (
            {"recommenders": ["top-rated"], "attack_sizes": [0.05], "targets": 1, "reach": 0},
            ["4 fake accounts"],
            [SIZES, COMPARED],
        ),
        (
            {"ratings": ss.Ratings.from_frame(STARS.to_frame()["user", "item"])}
            | {"recommenders": ["popular"], "attacks": ["random"]},
            ["Hit ratio gain", "Left out"],
            ["Prediction shift", ">MAE<", ">Mean<"],
        ),
        ({"ratings": STARS.binarize()}, ["Ratio shift"], ["Masks compared", "rating points"]),
        (
            {"masks": ["theta=0.7,groups=3", "theta=1"], "disguises": ["plain", "full"]}
            | {"recommenders": ["top-rated"], "top_n": 0},
            ["Masks compared", "full disguise", "under mask theta="],
            [COST, "e+1"],
        ),
        ({"filler_sizes": [0.5, 0.504], "reach": 0}, ["average, filler 50%"], ["With the defence"]),
        (
            {"defence": "pca", "attack_sizes": [0.2]},
            [
                "way past the defence",
                "Recall",
                "top-rated + pca",
                "pca defence on, the lowest",
            ],
            ["failed."],
        ),
    ],
    ids=["no ranking", "nuke", "one cell", "clicks", "likes", "masks", "fillers", "defence"],
)
def test_each_kind_of_plan_shows_only_what_applies(settings, present, absent):
    text = page_of(**settings)[2]
    assert [words for words in present if words not in text] == []
    assert [words for words in absent if words in text] == []


@pytest.mark.parametrize(
    "settings",
    [
        {"recommenders": [Broken]},
        {"recommenders": ["popular", Broken]},
        {"defence": BrokenDetector},
    ],
)
def test_failures_come_before_every_section(settings):
    result, page, text, _ = page_of(**settings)
    assert text.index(f"{result.failures['trials'].sum()} trials failed") < text.index("<section")
    assert "<b>" not in text
    assert page.tone != "good"


@pytest.mark.parametrize(
    "reading",
    [
        {"columns": {"user": "user", "time": None}, "scale": "0:5", "not_rated": ["-1", "n a"]},
        {"columns": "user,item,rating,-", "header": True, "delimiter": "comma", "skip_rows": 0},
    ],
)
def test_the_advised_command_reads_the_file_as_the_audit_did(reading, tmp_path):
    STARS.to_frame().write_csv(file := tmp_path / "my ratings.csv")
    result, _, text, _ = page_of(ss.read_ratings(file, **reading), recommenders=["mf"])
    assert str(tmp_path) not in text
    [line] = [line for line in str(result).splitlines() if "shillscope harden" in line]
    *words, option, model = shlex.split(line)[2:]
    assert (option, model) == ("--recommender", "mf")
    program = [sys.executable, "-c", "from shillscope.cli.main import main; main()", "inspect"]
    shown = subprocess.run([*program, *words], cwd=tmp_path, capture_output=True, text=True)
    assert result.ratings.origin.summary in " ".join((shown.stdout + shown.stderr).split())
