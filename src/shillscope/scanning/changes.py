"""From one scan to the next: which campaign is which, and what is new."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from shillscope.core.arrays import Bools
from shillscope.data.ratings import Ratings
from shillscope.detectors.detection import Campaign
from shillscope.scanning.decision import Decision
from shillscope.scanning.saved import SavedScan

KINDS = ("new", "grown", "shrunk", "gone", "same")
_NUMBERS = ("accounts", "accounts_before", "new_accounts", "new_targets")
_SCHEMA = {"campaign_id": int, "campaign": int, "change": str} | dict.fromkeys(
    (*_NUMBERS, "split_from", "merged_into"), int
)

Aim = tuple[str, str]
"""An item, and whether it is pushed or nuked."""


@dataclass(frozen=True)
class Previous:
    """What the next scan needs of an earlier one. Once read, its folder may be reused."""

    flagged: pl.DataFrame
    """Each flagged `user`, with the `campaign_id` of the largest campaign that it was in."""
    sizes: dict[int, int]
    aims: dict[int, set[Aim]]
    alerts: set[Aim]
    decisions: pl.DataFrame
    last_id: int
    series: str
    """Shared by scans that follow one another."""

    @classmethod
    def read(cls, folder: str | Path) -> "Previous":
        saved = SavedScan.open(folder)
        campaigns = saved.campaigns()
        sizes = dict(campaigns["campaign_id", "accounts"].rows())
        aims: dict[int, set[Aim]] = {number: set() for number in sizes}
        for number, item, intent in campaigns["campaign_id", "target", "intent"].rows():
            if item is not None:
                aims[number].add((item, intent))
        flagged = saved.table("users", "user", "campaign", where=pl.col("flagged"))
        ids = campaigns["campaign", "campaign_id"].unique()
        return cls(
            flagged.join(ids, on="campaign", how="left"),
            sizes,
            aims,
            set(saved.table("alerts", "item", "intent").rows()),
            saved.decisions(),
            saved.run.get("last_campaign_id", max(sizes, default=0)),
            saved.run.get("series") or saved.run.get("input_sha256") or "",
        )


@dataclass(frozen=True)
class Changes:
    table: pl.DataFrame
    """A row for each campaign of either scan, news first."""
    ids: list[int]
    """Of this scan's campaigns, in their order."""
    last_id: int
    new_accounts: Bools
    """Flagged now and not before, other than by a label."""
    new_alerts: list[bool]

    @property
    def news(self) -> dict[str, int]:
        """How many of each kind are new. A campaign that only split off another is not."""
        new = self.table.filter(pl.col("split_from").is_null(), change="new")
        known = self.table.join(new, on="campaign_id", how="anti")
        return {
            "campaigns": len(new),
            "accounts": int(self.new_accounts.sum()),
            "targets": int(known["new_targets"].sum()),
            "alerts": sum(self.new_alerts),
        }


def compare(ratings: Ratings, decision: Decision, fake: Bools, before: Previous | None) -> Changes:
    """With no earlier scan everything is new, and a campaign's id is its rank."""
    sizes, old_aims, last_id = (
        (before.sizes, before.aims, before.last_id) if before else ({}, {}, 0)
    )
    was_in, fresh = np.zeros(ratings.n_users, np.int64), decision.flagged & ~fake
    if before:
        users = ratings.users.find(before.flagged["user"])
        here = users >= 0
        was_in[users[here]] = before.flagged["campaign_id"].fill_null(0).to_numpy()[here]
        fresh[users[here]] = False
    campaigns = decision.campaigns
    aims: list[set[Aim]] = [
        set(zip(ratings.items.take(c.targets), c.intents, strict=False)) for c in campaigns
    ]
    links = _links(campaigns, aims, was_in, before) if before else []
    heirs: dict[int, int] = {}
    taken: set[int] = set()
    unseen = [set(aim) for aim in aims]
    for place, old in links:
        unseen[place] -= old_aims[old]
        if place not in heirs and old not in taken:
            heirs[place] = old
            taken.add(old)
    parents = dict(reversed(links))
    ids, rows = [], []
    for place, campaign in enumerate(campaigns):
        size, joined = len(campaign.accounts), int(fresh[campaign.accounts].sum())
        added = len(unseen[place])
        if number := heirs.get(place):
            grown = size > sizes[number] or joined or added
            change = "shrunk" if size < sizes[number] else "grown" if grown else "same"
        else:
            last_id += 1
            number, change = last_id, "new"
        ids.append(number)
        parent = parents.get(place) if change == "new" else None
        counts = size, sizes.get(number, 0), joined, added
        rows.append((number, place + 1, change, *counts, parent, None))
    successors = {old: ids[place] for place, old in reversed(links)}
    gone = [
        (old, None, "gone", 0, size, 0, 0, None, successors.get(old))
        for old, size in sizes.items()
        if old not in taken
    ]
    table = pl.DataFrame([*rows, *gone], _SCHEMA, orient="row")
    alerted = before.alerts if before else set()
    return Changes(
        table.sort(pl.col("change").cast(pl.Enum(KINDS)), maintain_order=True),
        ids,
        last_id,
        fresh,
        [(ratings.items[alert.item], alert.intent) not in alerted for alert in decision.alerts],
    )


def _links(
    campaigns: Sequence[Campaign], aims: list[set[Aim]], was_in: np.ndarray, before: Previous
) -> list[tuple[int, int]]:
    """Pairs of a campaign's place and an earlier id, the best match first.

    They must share half of the smaller one's accounts, so that one stray account links nothing.
    """
    listed = Counter(before.flagged["campaign_id"].drop_nulls().to_list())
    # A campaign that lay wholly within larger ones has no account listed, only its targets.
    hidden = [old for old in before.sizes if not listed[old]]
    links = []
    for place, campaign in enumerate(campaigns):
        earlier = was_in[campaign.accounts]
        shared = Counter(earlier[earlier > 0].tolist())
        for old in (*shared, *hidden):
            same_aim = bool(aims[place] & before.aims[old])
            enough = 2 * shared[old] >= min(len(earlier), listed[old])
            if enough and (shared[old] or (same_aim and shared)):
                links.append((not same_aim, -shared[old], old, place))
    return [(place, old) for *_, old, place in sorted(links)]
