import json
from typing import Any

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shillscope as ss
from shillscope.detectors.base import Detector
from shillscope.detectors.detection import Campaign, Detection
from shillscope.report.page import Page

SITE = pl.DataFrame(
    [(str(user), item, 1 + (user + ord(item)) % 5) for user in range(40) for item in "abcd"],
    ["user", "item", "rating"],
    orient="row",
)


class Told(Detector):
    """Reports `groups`: pairs of targets and accounts."""

    name = "told"
    groups: Any = ()

    def score(self, ratings, context):
        return np.zeros(ratings.n_users)

    def detect(self, ratings, context):
        campaigns = tuple(
            Campaign(
                ratings.users.index(who), ratings.items.index([*aim]), ("push",) * len(aim), "So."
            )
            for aim, who in self.groups
        )
        members = [user for campaign in campaigns for user in campaign.accounts]
        flagged = np.isin(np.arange(ratings.n_users), members)
        return Detection(self.score(ratings, context), flagged, campaigns=campaigns)


@pytest.fixture(autouse=True, scope="module")
def no_pages():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ss.Findings, "_page", lambda *_, **__: Page("Kind", "Headline", []))
        yield


def night(folder, frame=SITE, labels=None, **groups):
    previous = folder if (folder / "run.json").exists() else None
    told = Told(groups=[(aim, list(who)) for aim, who in groups.items()])
    labels = labels and pl.DataFrame({"user": list(labels), "label": list(labels.values())})
    findings = ss.scan(frame, told, previous=previous, labels=labels)
    findings.save(folder)
    return findings


def changes(findings, *more):
    return findings.changes["campaign_id", "campaign", "change", *more].rows()


def test_ids_last_while_ranks_swap_and_are_never_reused(tmp_path):
    night(tmp_path, a=range(8), b=range(10, 15), c=range(20, 23))
    second = night(tmp_path, a=range(7), b=range(10, 19))
    assert changes(second, "new_accounts") == [
        (2, 1, "grown", 4),
        (1, 2, "shrunk", 0),
        (3, None, "gone", 0),
    ]
    assert second.users.filter(user="10")["campaign", "campaign_id"].row(0) == (1, 2)
    assert not night(tmp_path, a=range(7), b=range(10, 19)).has_news
    fourth = night(tmp_path, a=range(7), b=range(10, 19), d=range(30, 33))
    assert changes(fourth) == [(4, 3, "new"), (2, 1, "same"), (1, 2, "same")]
    news, _, first, *_ = fourth.verdict.splitlines()
    assert news == "New since the previous scan: 1 campaign and 3 flagged accounts."
    assert first.startswith("  Campaign 3 (id 4, new): 3 accounts pushed item d.")


def test_a_merge_and_a_split_keep_the_larger_parts_id(tmp_path):
    night(tmp_path, a=range(8), b=range(8, 12))
    merged = night(tmp_path, ab=range(12))
    assert changes(merged, "merged_into") == [(1, 1, "grown", None), (2, None, "gone", 1)]
    split = night(tmp_path, a=range(3), b=range(3, 12))
    assert changes(split, "split_from") == [(3, 2, "new", 1), (1, 1, "shrunk", None)]
    assert (merged.has_news, split.has_news) == (False, False)


def test_one_shared_account_links_nothing_and_a_new_target_is_news(tmp_path):
    night(tmp_path, a=range(8))
    assert changes(night(tmp_path, a=range(7, 15))) == [(2, 1, "new"), (1, None, "gone")]
    wider = night(tmp_path, ab=range(7, 15))
    assert changes(wider, "new_targets") == [(2, 1, "grown", 1)]
    assert wider.has_news


@given(st.dictionaries(st.sampled_from("abcd"), st.sets(st.integers(0, 7), min_size=1)))
def test_the_same_findings_are_the_same_however_they_overlap(tmp_path_factory, groups):
    folder = tmp_path_factory.mktemp("night")
    night(folder, **groups)
    again = night(folder, **groups)
    assert changes(again) == [(n, n, "same") for n in range(1, len(groups) + 1)]
    assert not again.has_news


def test_decisions_outlast_an_absence_and_yield_to_new_ones(tmp_path):
    night(tmp_path, labels={"0": 0, "1": 0, "39": 1}, a=range(4))
    night(tmp_path, SITE.filter(pl.col("user") != "39"), labels={"1": 1}, a=range(4))
    third = night(tmp_path, a=range(4))
    assert third.users.filter("flagged")["user"].to_list() == ["1", "2", "3", "39"]
    assert not third.has_news


def test_a_folder_of_the_first_release_is_continued(tmp_path):
    old = tmp_path / "old"
    night(old, labels={"0": 0, "39": 1}, a=range(6), b=range(10, 13))
    (old / "run.json").write_text(json.dumps({"format_version": 1, "kind": "scan"}))
    for name in "decisions", "changes":
        (old / f"{name}.parquet").unlink()
    for path in old / "users.parquet", old / "campaigns.parquet":
        added = "campaign_id", "kept_by_label", "confidence"
        pl.read_parquet(path.read_bytes()).drop(added, strict=False).write_parquet(path)
    now = ss.scan(SITE, Told(groups=[("a", range(6)), ("b", range(10, 19))]), previous=old)
    assert changes(now) == [(2, 1, "grown"), (1, 2, "same")]
    assert now.users.filter(pl.col("user").is_in(["0", "39"]))["flagged"].to_list() == [False, True]


def test_a_folder_that_is_no_whole_scan_is_refused(tmp_path):
    with pytest.raises(ss.InputError, match="holds no scan's run"):
        ss.scan(SITE, Told(), previous=tmp_path / "typo")
    night(tmp_path)
    (tmp_path / "users.parquet").write_text("cut short")
    with pytest.raises(ss.InputError, match=r"users\.parquet is missing or damaged"):
        night(tmp_path)


def test_a_plain_scan_does_not_erase_carried_labels(tmp_path):
    ratings, labels = ss.Ratings.from_frame(SITE), pl.DataFrame({"user": ["3"], "label": [1]})
    ss.scan(ratings, detector=Told(), labels=labels).save(tmp_path)
    ss.scan(ratings, detector=Told(), previous=tmp_path).save(tmp_path)
    with pytest.raises(ss.InputError, match="1 label from reviews"):
        ss.scan(ratings, detector=Told()).save(tmp_path)
    assert ss.scan(ratings, detector=Told(), previous=tmp_path).users["flagged"].sum() == 1
