"""`explain`: what a scan made of one account or item."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

import polars as pl

from shillscope.core.errors import InputError
from shillscope.io.reading.table import quoted
from shillscope.report.words import count, listing
from shillscope.scanning.explanation.verdict import VERBS
from shillscope.scanning.records import beside_others
from shillscope.scanning.saved import SavedScan
from shillscope.scanning.tables import json_rows

_OLD = "This scan was saved by 0.1.0, without its ratings. Scan again to see them."


class Source(Protocol):
    """A scan's tables, in memory or in its folder."""

    @property
    def is_tracked(self) -> bool: ...

    def table(
        self, name: str, *, where: pl.Expr | bool = True, numbered: bool = False
    ) -> pl.DataFrame: ...


@dataclass(frozen=True, repr=False)
class Explanation:
    """The result of `explain`."""

    kind: Literal["account", "item"]
    id: str
    status: Literal["flagged", "not flagged", "not in the file"]
    """An item is flagged if it is a campaign's target or has an alert."""
    reasons: list[str] = field(default_factory=list)
    ratings: pl.DataFrame = field(default_factory=pl.DataFrame)
    """By or of it, oldest first."""
    title: str | None = None

    @property
    def verdict(self) -> str:
        title = f" ({self.title})" if self.title else ""
        headline = f"{self.kind.capitalize()} {quoted(self.id)}{title} is {self.status}."
        return "\n  ".join((headline, *self.reasons))

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"ratings": json_rows(self.ratings)}

    def __repr__(self) -> str:
        return self.verdict


def explain(folder: str | Path, *, user: object = None, item: object = None) -> Explanation:
    """Say whether a saved scan flagged an account or an item, and why, with its ratings.

    Args:
        folder: Where the scan was saved.
        user: An account's exact id.
        item: An item's exact id, or else its whole title in any letter case.
    """
    return look_up(SavedScan.open(folder), user, item)


def look_up(scan: Source, user: object, item: object) -> Explanation:
    if (user is None) == (item is None):
        raise InputError("Name one account with --user, or one item with --item.")
    return _account(scan, str(user)) if item is None else _item(scan, str(item))


def item_reasons(campaigns: pl.DataFrame, alerts: pl.DataFrame) -> dict[str, list[str]]:
    """Why each item is flagged."""
    reasons: dict[str, list[str]] = {}
    for row in campaigns.drop_nulls("target").iter_rows(named=True):
        deed = f"{count(row['ratings'], 'account')} {VERBS[row['intent']]} this item"
        line = f"Campaign {row['campaign']}: {deed}. What gave it away: {row['evidence']}"
        reasons.setdefault(row["target"], []).append(line)
    for row in alerts.iter_rows(named=True):
        fate = {True: ", set aside", False: ", kept", None: ""}[row.get("set_aside")]
        line = f"Alert: {count(row['accounts'], 'unusual rating')}{fate}. {row['evidence']}"
        reasons.setdefault(row["item"], []).append(line)
    return reasons


def _account(scan: Source, user: str) -> Explanation:
    found = scan.table("users", where=pl.col("user") == user, numbered=True)
    if found.is_empty():
        return Explanation("account", user, "not in the file")
    row = found.row(0, named=True)
    reasons = [row["reasons"]] if row["reasons"] else []
    if number := row["campaign"]:
        reasons.insert(0, f"It is in campaign {number} (id {row.get('campaign_id', number)}).")
    if alerted := len(scan.table("alert_ratings", where=pl.col("user") == user)):
        reasons.append(f"It has {count(alerted, 'rating')} behind an item alert.")
    status: Any = "flagged" if row["flagged"] else "not flagged"
    if not scan.is_tracked:
        return Explanation("account", user, status, [*reasons, _OLD])
    given = scan.table("rating_records", where=pl.col("user") == row["position"])
    rated = pl.col("position").is_in(given["item"].implode())
    ratings = beside_others(given, scan.table("item_records", where=rated, numbered=True)).select(
        pl.col("item_id").alias("item"),
        "title",
        "rating",
        "time",
        "others",
        "others_mean",
        "removed",
    )
    return Explanation("account", user, status, reasons, ratings)


def _item(scan: Source, item: str) -> Explanation:
    found = _find_item(scan, item) if scan.is_tracked else {"item": item}
    if not found:
        return Explanation("item", item, "not in the file")
    item = found["item"]
    reasons = item_reasons(
        scan.table("campaigns", where=pl.col("target") == item),
        scan.table("alerts", where=pl.col("item") == item),
    ).get(item, [])
    if not scan.is_tracked:
        if not reasons:
            raise InputError(f"No finding names the item {quoted(item)}. {_OLD}")
        return Explanation("item", item, "flagged", [*reasons, _OLD])
    given = scan.table("rating_records", where=pl.col("item") == found["position"])
    raters = pl.col("position").is_in(given["user"].implode())
    users = scan.table("users", where=raters, numbered=True)
    ratings = (
        users.join(given, left_on="position", right_on="user")
        .sort("time", "position")
        .select("user", "rating", "time", "flagged", "campaign", "removed")
    )
    status: Any = "flagged" if reasons else "not flagged"
    return Explanation("item", item, status, reasons, ratings, found["title"])


def _find_item(scan: Source, name: str) -> dict[str, Any]:
    titled = pl.col("title").str.to_lowercase() == name.lower()
    for match in pl.col("item") == name, titled:
        found = scan.table("item_records", where=match, numbered=True)
        if len(found) > 1:
            ids = listing([quoted(item) for item in found["item"]], 10)
            raise InputError(f"{quoted(name)} is the title of the items {ids}. Give one id.")
        if len(found):
            return found.row(0, named=True)
    return {}
