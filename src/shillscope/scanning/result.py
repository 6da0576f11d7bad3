"""`Findings`: what a scan found, and the ratings with and without it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from shillscope.core.arrays import Array, Bools
from shillscope.core.errors import InputError
from shillscope.data.ratings import Ratings
from shillscope.detectors.base import Detector
from shillscope.detectors.detection import Campaign
from shillscope.io.folders import check_output, output_folder, read_json, write_run
from shillscope.io.reading.labels import Labels
from shillscope.io.tables import table_files, write_table, writing
from shillscope.io.write import split_names, split_source
from shillscope.privacy.decode import decode
from shillscope.privacy.mask import Mask
from shillscope.report.words import count
from shillscope.scanning import tables as scan_tables
from shillscope.scanning.arrays import blocks
from shillscope.scanning.changes import Changes, Previous, compare
from shillscope.scanning.decision import Decision
from shillscope.scanning.explanation.lookup import Explanation, look_up
from shillscope.scanning.explanation.verdict import ScanSummary
from shillscope.scanning.records import item_records, rating_records

if TYPE_CHECKING:
    from shillscope.report.page import Page

TABLES = ("users", "campaigns", "alerts", "alert_ratings", "changes")
RECORDS = ("decisions", "rating_records", "item_records")
"""Tables for later commands to read, in Parquet alone."""
PICTURED_CAMPAIGNS, PICTURED_ALERTS = 6, 3


@dataclass(frozen=True)
class ScanRun:
    """What a scan was asked to do."""

    detector: Detector
    labels: Labels | None
    previous: Previous | None
    mask: Mask | None
    since: datetime | None
    titles: Mapping[str, str]
    drop_alert_ratings: bool | None
    seed: int


def check_scan_output(folder: Path, ratings: Ratings, inputs: Iterable[Path | None]) -> None:
    """Refuse now if the findings could not be saved in `folder`."""
    tables = table_files(*TABLES)
    records = (f"{name}.parquet" for name in RECORDS)
    names = ("report.html", "run.json", *tables, *records, *split_names(ratings))
    check_output(folder, names, (*ratings.files, *inputs))


def protect_reviews(folder: Path, has_previous: bool) -> None:
    """Labels that were carried from scan to scan may be in no other file."""
    if not has_previous and (held := read_json(folder / "run.json").get("carried_labels")):
        raise InputError(
            f"{folder} holds {count(held, 'label')} from reviews, which this scan would erase. "
            "Name it as --previous to keep them, or save to another folder."
        )


@dataclass(frozen=True)
class _InMemory:
    """The tables of `findings`, read as those of a saved scan are."""

    findings: "Findings"
    is_tracked: bool = True

    def table(
        self, name: str, *, where: pl.Expr | bool = True, numbered: bool = False
    ) -> pl.DataFrame:
        rows = getattr(self.findings, f"_{name}" if name in RECORDS else name)
        return (rows.with_row_index("position") if numbered else rows).filter(where)


class Findings:
    """The result of `scan`. A flag is evidence for review, not proof."""

    def __init__(self, ratings: Ratings, run: ScanRun, decision: Decision) -> None:
        self._ratings, self._run, self._decision = ratings, run, decision

    @cached_property
    def users(self) -> pl.DataFrame:
        """A row for each user, in the order of `ratings.users`."""
        return self._with_ids(scan_tables.users_table(self._ratings, self._decision))

    @cached_property
    def campaigns(self) -> pl.DataFrame:
        """A row for each campaign and target. Campaign 1 is the largest."""
        return self._with_ids(self._targets(self._decision.campaigns))

    @property
    def changes(self) -> pl.DataFrame:
        """A row for each campaign of this scan or the previous one, with its `change`."""
        return self._changes.table

    @property
    def has_news(self) -> bool:
        """Whether a campaign, flagged account, target or alert is new since the previous scan."""
        return any(self._changes.news.values())

    @cached_property
    def alerts(self) -> pl.DataFrame:
        """A row for each item with improbable ratings. The accounts behind them are kept."""
        table = self._targets(self._alerts).drop("ratings")
        fates = pl.Series([alert.set_aside for alert in self._decision.alerts], dtype=pl.Boolean)
        return table.rename({"campaign": "alert", "target": "item"}).with_columns(set_aside=fates)

    @cached_property
    def alert_ratings(self) -> pl.DataFrame:
        """The ratings behind each alert."""
        ratings = self._ratings
        entries, numbers = scan_tables.campaign_entries(ratings, self._alerts)
        given = scan_tables.entries_frame(ratings, entries)
        return given.select(
            alert=numbers,
            user=ratings.users.take(given["user"].to_numpy()),
            item=ratings.items.take(given["item"].to_numpy()),
            rating=ratings.rows.values[entries],
            time="time",
        )

    @cached_property
    def cleaned(self) -> Ratings:
        """The ratings that remain."""
        return self._part(~self._removed)

    @cached_property
    def removed(self) -> Ratings:
        """The ratings that `cleaned` lacks."""
        return self._part(self._removed)

    @property
    def verdict(self) -> str:
        """The findings in a few plain sentences."""
        return self._summary.text()

    def explain(self, *, user: object = None, item: object = None) -> Explanation:
        """Whether an account or an item is flagged, and why, with its ratings."""
        return look_up(_InMemory(self), user, item)

    def to_dict(self) -> dict[str, Any]:
        """The summary that `--json` prints."""
        return self._summary.to_dict()

    def save(self, folder: str | Path, *, inputs: Iterable[Path | None] = ()) -> Path:
        """Write the report, the tables, and the input split into `cleaned.*` and `removed.*`.

        Neither the ratings file nor any of `inputs` is ever replaced. Returns the report's path.
        """
        ratings, run = self._ratings, self._run
        protect_reviews(Path(folder), run.previous is not None)
        with output_folder(folder, (*ratings.files, *inputs)) as staging:
            split_source(ratings, self._removed, staging)
            for name in TABLES:
                write_table(getattr(self, name), staging, name)
            with writing():
                for name in RECORDS:
                    getattr(self, f"_{name}").write_parquet(staging / f"{name}.parquet")
            self._page(saved=True).write(staging)
            plan = {
                "detector": run.detector.spec(),
                "labels": self._summary.labels,
                "masked": run.mask and run.mask.label,
                "since": run.since and run.since.isoformat(),
                "drop_alert_ratings": run.drop_alert_ratings,
            }
            write_run(
                staging,
                "scan",
                plan=plan,
                seed=run.seed,
                input_sha256=ratings.input_hash,
                series=self._series,
                last_campaign_id=self._changes.last_id,
                carried_labels=len(self._decisions) if run.previous else 0,
            )
        return Path(folder) / "report.html"

    def __repr__(self) -> str:
        return self.verdict

    def _repr_html_(self) -> str:
        return self._page(saved=False)._repr_html_()

    def _targets(self, groups: Sequence[Campaign]) -> pl.DataFrame:
        return scan_tables.targets_table(self._votes, groups, ~self._removed, self._run.titles)

    def _with_ids(self, table: pl.DataFrame) -> pl.DataFrame:
        ids = pl.Series(self._changes.ids, dtype=pl.Int64)
        return table.with_columns(campaign_id=ids.gather(table["campaign"] - 1))

    @cached_property
    def _labels(self) -> Array:
        labels = self._run.labels
        return labels.values if labels else np.full(self._ratings.n_users, -1, np.int8)

    @cached_property
    def _changes(self) -> Changes:
        return compare(self._ratings, self._decision, self._labels == 1, self._run.previous)

    @cached_property
    def _series(self) -> str:
        before = self._run.previous
        return (before and before.series) or self._ratings.input_hash

    @cached_property
    def _decisions(self) -> pl.DataFrame:
        """Every label in force. An account that is missing from this file keeps its label."""
        now = pl.DataFrame({"user": self._ratings.users.ids, "label": self._labels.astype(np.int8)})
        now = now.filter(pl.col("label") >= 0)
        if before := self._run.previous:
            return pl.concat([now, before.decisions.join(now, on="user", how="anti")])
        return now

    @property
    def _rating_records(self) -> pl.DataFrame:
        return pl.concat(
            rating_records(self._ratings, self._removed, np.arange(part.start, part.stop))
            for part in blocks(len(self._ratings))
        )

    @cached_property
    def _item_records(self) -> pl.DataFrame:
        return item_records(self._ratings, self._removed, self._run.titles)

    def _part(self, kept: Bools) -> Ratings:
        # The origin describes the whole file, and no longer these ratings.
        return replace(self._ratings.keep(kept).compact(), origin=None)

    @cached_property
    def _votes(self) -> Ratings:
        """What the accounts meant: under a mask, the likeliest votes before the flips."""
        mask = self._run.mask
        return decode(self._ratings, mask).votes if mask else self._ratings

    @cached_property
    def _alerts(self) -> list[Campaign]:
        return [scan_tables.as_campaign(alert) for alert in self._decision.alerts]

    @cached_property
    def _removed(self) -> Bools:
        removed = np.repeat(self._decision.flagged, self._ratings.user_counts)
        aside = [scan_tables.as_campaign(a) for a in self._decision.alerts if a.set_aside]
        removed[scan_tables.campaign_entries(self._ratings, aside)[0]] = True
        return removed

    @cached_property
    def _summary(self) -> ScanSummary:
        run, decision = self._run, self._decision
        users = self.users.with_columns(
            ratings=self._ratings.user_counts,
            review=decision.to_review,
            new=self._changes.new_accounts,
        )
        suspects = users.filter(pl.any_horizontal("flagged", "review", "kept_by_label"))
        suspects = suspects.sort("score", descending=True, maintain_order=True)
        given = run.labels or Labels(np.zeros(0))
        labels = given.values
        return ScanSummary(
            ratings=self._ratings,
            flagged=suspects.filter("flagged"),
            review=suspects.filter("review"),
            campaigns=self.campaigns,
            alerts=self.alerts,
            alert_ratings=self.alert_ratings,
            removed_ratings=int(self._removed.sum()),
            labels={"fake": int((labels == 1).sum()), "genuine": int((labels == 0).sum())},
            has_labels=run.labels is not None,
            unmatched=given.unmatched,
            near_misses=given.near_misses,
            overruled=suspects.filter("kept_by_label"),
            since=run.since,
            earlier=int(decision.earlier.sum()),
            detector=run.detector.label,
            explanation=decision.explanation,
            caveat=decision.caveat,
            mask=run.mask.label if run.mask else "",
            seed=run.seed,
            titles=run.titles,
            changes=self._changes,
            has_previous=run.previous is not None,
        )

    def _page(self, saved: bool) -> "Page":
        from shillscope.scanning.page.chart_data import heat_map, history
        from shillscope.scanning.page.review import review_section
        from shillscope.scanning.page.sections import Figures, scan_page

        votes, decision = self._votes, self._decision
        pictured = {n: decision.campaigns[n - 1] for n in self._summary.order[:PICTURED_CAMPAIGNS]}
        chief = self.campaigns.unique("campaign", keep="first", maintain_order=True)["target"]
        figures = Figures(
            heat_maps={n: heat_map(votes, c, decision.flagged) for n, c in pictured.items()},
            targets={
                n: history(votes, votes.items.index([chief[n - 1]])[0], c.accounts, self._removed)
                for n, c in pictured.items()
                if len(c.targets)
            },
            alerts={
                n: history(votes, alert.item, alert.accounts, self._removed)
                for n, alert in enumerate(decision.alerts[:PICTURED_ALERTS], 1)
            },
        )
        review = review_section(
            self._summary,
            self.users,
            self._item_records,
            decision.campaigns,
            self._removed,
            self._decisions,
            self._series,
        )
        return scan_page(
            self._summary, figures, review, split_names(self._ratings) if saved else None
        )
