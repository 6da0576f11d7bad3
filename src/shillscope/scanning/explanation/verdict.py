"""A scan's findings in words, for the terminal and the page alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

import polars as pl

from shillscope.data.ratings import Ratings
from shillscope.io.reading.table import quoted
from shillscope.report.words import count, item_name, listing, percent, window
from shillscope.scanning.changes import Changes
from shillscope.scanning.explanation.news import change_words, news_line
from shillscope.scanning.tables import json_rows

CAUTION = "A flag is evidence for review, not proof."
CAMPAIGNS_TOLD, NEAR_MISSES_TOLD = 5, 10
VERBS = {"push": "pushed", "nuke": "ran down"}


@dataclass(frozen=True)
class ScanSummary:
    ratings: Ratings
    flagged: pl.DataFrame
    """Rows of the users table, with a count of `ratings`, most suspicious first."""
    review: pl.DataFrame
    campaigns: pl.DataFrame
    alerts: pl.DataFrame
    alert_ratings: pl.DataFrame
    removed_ratings: int
    labels: Mapping[str, int]
    """How many accounts are labelled `fake`, and how many `genuine`."""
    has_labels: bool
    unmatched: int
    """How many labels name no account."""
    near_misses: Sequence[tuple[str, str]]
    """Ids among those, each with the account that it may mean."""
    overruled: pl.DataFrame
    """Suspects kept because they are labelled genuine."""
    since: datetime | None
    earlier: int
    detector: str
    explanation: str
    caveat: str
    mask: str
    seed: int
    titles: Mapping[str, str]
    changes: Changes
    has_previous: bool

    @cached_property
    def order(self) -> list[int]:
        """The campaigns' numbers as they are told: new ones, then changed ones, each by size."""
        return self.changes.table["campaign"].drop_nulls().to_list()

    @property
    def news(self) -> str:
        return news_line(self.changes) if self.has_previous else ""

    def name(self, campaign: int) -> str:
        """Such as `Campaign 2`, or after an earlier scan `Campaign 2 (id 7, new)`."""
        if not self.has_previous:
            return f"Campaign {campaign}"
        row = self.changes.table.row(by_predicate=pl.col("campaign") == campaign, named=True)
        return f"Campaign {campaign} (id {row['campaign_id']}, {change_words(row)})"

    @cached_property
    def n_campaigns(self) -> int:
        return self.campaigns["campaign"].n_unique()

    @property
    def headline(self) -> str:
        flagged, period = len(self.flagged), f" since {self.since:%Y-%m-%d}" if self.since else ""
        if not flagged:
            alerts = f", but {count(len(self.alerts), 'item alert')} to check"
            return f"No fake accounts found{period}{alerts if len(self.alerts) else ''}."
        found = f"{flagged:,} of {count(self.ratings.n_users, 'account')}"
        found += f" {'looks' if flagged == 1 else 'look'} fake"
        if not self.n_campaigns:
            return f"{found}."
        alone = self.flagged["campaign"].null_count()
        members = f"{flagged - alone:,} of them " if alone else ""
        active = f" active{period}" if period else ""
        return f"{found}, {members}in {count(self.n_campaigns, 'campaign')}{active}."

    @property
    def lead(self) -> str:
        if not self.removed_ratings:
            return (
                f"The scan checked {count(self.ratings.n_users, 'account')} and removed nothing. "
                "A small or well-disguised attack can still go unseen."
            )
        share = percent(self.removed_ratings / len(self.ratings))
        return (
            f"The cleaned data leaves out {count(self.removed_ratings, 'rating')}, "
            f"{share} of the total. {CAUTION}"
        )

    def targets(self, campaign: int) -> pl.DataFrame:
        return self.campaigns.filter(campaign=campaign)

    def deed(self, campaign: int) -> str:
        """Such as `12 accounts pushed item 7`."""
        targets, deeds = self.targets(campaign), []
        size = targets["accounts"][0]
        for intent, verb in VERBS.items():
            aimed = targets.filter(intent=intent)
            # A target is named with the number who rated it, unless all of them did.
            names = [
                item_name(item, title) + (f" ({rated:,} of them)" if rated < size else "")
                for item, title, rated in aimed["target", "title", "ratings"].rows()
            ]
            if len(names) >= 3:
                between = " between them" if (aimed["ratings"] < size).any() else ""
                deeds.append(f"{verb} {count(len(names), 'item')}{between}")
            elif names:
                deeds.append(f"{verb} {listing(names)}")
        return f"{count(size, 'account')} {', and '.join(deeds) or 'acted together'}"

    def period(self, campaign: int) -> str:
        targets = self.targets(campaign)
        return window(*targets.select(pl.min("start"), pl.max("end")).row(0))

    def _effect(self, row: Mapping[str, Any], name: str) -> str:
        """What one campaign did to one item, as a sentence."""
        if not row["other_ratings"]:
            return f"No other rating of {name} remains."
        if self.ratings.scale.is_clicks:
            noun = "user" if self.ratings.scale.is_counts else "click"
            return f"Without them, {name} has {count(row['other_ratings'], noun)}."
        binary = self.ratings.scale.is_binary
        measure, spec = ("share of likes", ".0%") if binary else ("mean rating", ".2f")
        measure = f"its {measure}" if name == "it" else f"the {measure} of {name}"
        before, after = (format(row[key], spec) for key in ("mean_without", "mean_with"))
        if before == after:
            return f"They left {measure} at {after}."
        return f"They moved {measure} from {before} to {after}."

    def findings(self) -> list[str]:
        """A line for each of the first campaigns, then one for each other kind of finding."""
        told = self.order[:CAMPAIGNS_TOLD]
        lines = [self._campaign_line(campaign) for campaign in told]
        if rest := self.n_campaigns - len(told):
            noun = "other campaign" if self.has_previous else "smaller campaign"
            lines.append(f"The report also lists {count(rest, noun)}.")
        if gone := self.changes.table.filter(change="gone").to_dicts():
            names = [
                f"id {row['campaign_id']}" + f" ({change_words(row)})" * bool(row["merged_into"])
                for row in gone
            ]
            lines.append(f"Gone: {count(len(gone), 'campaign')}, {listing(names)}.")
        lines += self._alert_lines()
        if len(self.review):
            lines.append(f"Kept, but worth a look: {count(len(self.review), 'unusual account')}.")
        if self.labels["fake"]:
            lines.append(f"Removed as labelled fake: {count(self.labels['fake'], 'account')}.")
        if len(self.overruled):
            names = [quoted(user) for user in self.overruled["user"]]
            lines.append(
                f"Kept as labelled genuine: {count(len(names), 'suspect')} ({listing(names)})."
            )
        if self.has_labels and not any(self.labels.values()):
            lines.append("The labels are all empty or unknown, so none was used.")
        if self.unmatched:
            near = [f"{quoted(user)} for {quoted(given)}" for given, user in self.near_misses]
            hint = f" Did you mean {listing(near, NEAR_MISSES_TOLD)}?" if near else ""
            lines.append(f"{count(self.unmatched, 'label')} matched no account.{hint}")
        if self.earlier:
            lines.append(
                f"Kept as active only before {self.since:%Y-%m-%d}: "
                f"{count(self.earlier, 'suspect')}. Scan without a date to remove them."
            )
        return [*lines, self.caveat] if self.caveat else lines

    def _alert_lines(self) -> list[str]:
        lines = []
        for set_aside in True, False:
            alerts = self.alerts.filter(set_aside=set_aside)
            names = dict.fromkeys(item_name(*row) for row in alerts["item", "title"].rows())
            given = (
                f"{count(int(alerts['accounts'].sum()), 'unusual rating')} of {listing([*names])}"
            )
            fate = "Set aside, while their accounts stay" if set_aside else "Kept, but worth a look"
            lines += [f"{fate}: {given}."] if names else []
        return lines

    def text(self) -> str:
        findings = (f"  {line}" for line in self.findings())
        return "\n".join(filter(None, (self.news, self.headline, *findings, self.lead)))

    def to_dict(self) -> dict[str, Any]:
        return {
            "verdict": self.text(),
            "accounts": self.ratings.n_users,
            "ratings": len(self.ratings),
            "flagged": len(self.flagged),
            "for_review": len(self.review),
            "removed_ratings": self.removed_ratings,
            "new": self.changes.news,
            "changes": json_rows(self.changes.table),
            "campaigns": json_rows(self.campaigns),
            "alerts": json_rows(
                self.alerts.with_columns(new=pl.Series(self.changes.new_alerts, dtype=pl.Boolean))
            ),
        }

    def _campaign_line(self, campaign: int) -> str:
        targets, period = self.targets(campaign), self.period(campaign)
        line = f"{self.name(campaign)}: {self.deed(campaign)}{f', {period}' if period else ''}."
        chief = targets.row(0, named=True)
        if chief["target"] is None:
            return line
        name = "it" if len(targets) == 1 else item_name(chief["target"], chief["title"])
        return f"{line} {self._effect(chief, name)}"
