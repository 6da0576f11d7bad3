"""The scan's report: the verdict, then the evidence for each finding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from shillscope.data.scale import Scale
from shillscope.report.blocks import Bullets, Code, Facts, Note, Opener, Section, Stat, Text, Tone
from shillscope.report.charts import Charts
from shillscope.report.page import Page, reading_section, subject_of
from shillscope.report.table import Column, Columns, Table
from shillscope.scanning.explanation.verdict import ScanSummary
from shillscope.scanning.page.charts import HeatMap, History, heat_map_chart, history_chart

CARDS, OPEN_CARDS, CARD_ROWS = 20, 3, 50

_ACCOUNT, _CAMPAIGN = Column("Account", opens="account"), Column("Campaign", opens="campaign")
_ITEM = Column("Item", opens="item")
_ACCOUNTS: Columns = {
    "user": _ACCOUNT,
    "score": Column("Score", ".2f"),
    "ratings": "Ratings",
    "reasons": "Why",
}
_MEMBERS: Columns = {"user": _ACCOUNT, "campaign": _CAMPAIGN, **_ACCOUNTS}


@dataclass(frozen=True)
class Figures:
    """What to draw, by the number of the campaign or alert."""

    heat_maps: Mapping[int, HeatMap]
    targets: Mapping[int, History]
    alerts: Mapping[int, History]


def scan_page(
    scan: ScanSummary, figures: Figures, review: Section, split: Sequence[str] | None
) -> Page:
    """`split` names the cleaned and the removed file, when they are saved beside the page."""
    doubts: Tone = "warning" if len(scan.alerts) or scan.earlier else "good"
    masked = (
        "The votes are masked. Shares of likes and pictures use an estimate of the votes before "
        "the mask; the cleaned file keeps them as reported."
    )
    counts = {
        "Account{s} removed": len(scan.flagged),
        "Campaign{s}: accounts acting together": scan.n_campaigns,
        "Item{s} they targeted": scan.campaigns["target"].drop_nulls().n_unique(),
        "Item alert{s}": len(scan.alerts),
    }
    return Page(
        "Scan report",
        scan.news or scan.headline,
        lead=f"{scan.headline} {scan.lead}" if scan.news else scan.lead,
        subject=subject_of(scan.ratings),
        tone="bad" if len(scan.flagged) else doubts,
        stats=[Stat(f"{n:,}", label.format(s="s" * (n != 1))) for label, n in counts.items()],
        opening=[Bullets(scan.findings()), Note(masked) if scan.mask else None],
        sections=[
            review,
            _changes(scan) if scan.has_previous else None,
            _campaigns(scan, figures),
            _alerts(scan, figures),
            _flagged(scan),
            _review(scan),
            _overruled(scan),
            _next_steps(scan, split),
            _method(scan),
            reading_section(scan.ratings),
        ],
    )


def _effect_columns(scale: Scale) -> dict[str, Column]:
    if scale.is_binary:
        name, spec = "Likes", ".0%"
        shift = Column("Moved", lambda share: f"{100 * share:+.0f}", "points", shade=1)
    else:
        name, spec = "Mean", ".2f"
        shift = Column("Moved", "+.2f", "rating points", shade=scale.span)
    return {
        "other_ratings": Column("Others", hint="ratings kept"),
        "mean_without": Column(name, spec, "without them"),
        "mean_with": Column(name, spec, "with them"),
        "shift": shift,
    }


def _target_columns(scale: Scale) -> Columns:
    return {
        "target": Column("Target", opens="item"),
        "title": "Title",
        "intent": Column("Aim", {"push": "push up", "nuke": "run down"}.__getitem__),
        "ratings": Column("Accounts", hint="who rated it"),
        **_effect_columns(scale),
        "start": Column("First", "%Y-%m-%d"),
        "end": Column("Last", "%Y-%m-%d"),
    }


def _changes(scan: ScanSummary) -> Section:
    columns: Columns = {
        "campaign_id": Column("Id", "d"),
        "campaign": _CAMPAIGN,
        "change": "Change",
        "accounts_before": Column("Accounts", hint="before"),
        "accounts": Column("Accounts", hint="now"),
        "new_accounts": "Newly flagged",
        "new_targets": "New targets",
        "split_from": Column("Split from", "d", "id"),
        "merged_into": Column("Merged into", "d", "id"),
    }
    alerts = scan.alerts.filter(pl.Series(scan.changes.new_alerts, dtype=pl.Boolean))
    alerted: Columns = {"item": _ITEM, "title": "Title", "evidence": "Evidence"}
    accounts = scan.flagged.filter("new")
    return Section(
        "What changed",
        [
            Table(scan.changes.table, columns, csv="changes.csv"),
            Table(accounts, _MEMBERS, "Newly flagged accounts", csv="users.csv"),
            Table(alerts, alerted, "New item alerts", csv="alerts.csv"),
        ],
        "A campaign keeps its id from scan to scan. Its number is its rank by size in this scan.",
    )


def _campaigns(scan: ScanSummary, figures: Figures) -> Section:
    columns: Columns = {"campaign": _CAMPAIGN, **_target_columns(scan.ratings.scale)}
    everything = Table(scan.campaigns, columns, "All campaigns and targets", csv="campaigns.csv")
    return Section(
        "Campaigns",
        [
            *(_campaign(scan, figures, n) for n in scan.order[:CARDS]),
            everything if scan.n_campaigns > OPEN_CARDS else None,
        ],
        "A campaign is a group of accounts that act together to push items up or run them down. "
        "Its accounts are removed from the cleaned file.",
    )


def _campaign(scan: ScanSummary, figures: Figures, number: int) -> Section:
    targets, scale, charts = scan.targets(number), scan.ratings.scale, []
    if number in figures.targets:
        charts.append(history_chart(figures.targets[number], scale, scan.titles))
    if number in figures.heat_maps:
        charts.append(heat_map_chart(figures.heat_maps[number], scale, scan.titles))
    confidence = targets["confidence"][0]
    facts = {
        "Evidence": targets["evidence"][0],
        "Confidence": "" if confidence is None else f"{confidence:.2f}, where 0.5 just suffices",
        "Active": scan.period(number),
    }
    aimed, accounts = targets.drop_nulls("target"), scan.flagged.filter(campaign=number)
    return Section(
        f"{scan.name(number)}: {scan.deed(number)}",
        [
            Facts({label: text for label, text in facts.items() if text}),
            Opener("Mark this campaign", "campaign", number),
            Charts(charts),
            Table(
                aimed, _target_columns(scale), "Its targets", csv="campaigns.csv", limit=CARD_ROWS
            ),
            Table(accounts, _ACCOUNTS, "Its accounts", csv="users.csv", limit=CARD_ROWS),
        ],
        folded=number not in scan.order[:OPEN_CARDS],
    )


def _alerts(scan: ScanSummary, figures: Figures) -> Section:
    columns: Columns = {
        "item": _ITEM,
        "title": "Title",
        "accounts": Column("Accounts", hint="who joined in"),
        **_effect_columns(scan.ratings.scale),
        "set_aside": Column("Their ratings", lambda aside: "set aside" if aside else "kept"),
        "evidence": "Evidence",
    }
    charts = [history_chart(h, scan.ratings.scale, scan.titles) for h in figures.alerts.values()]
    given: Columns = {
        "item": _ITEM,
        "user": _ACCOUNT,
        "rating": Column("Rating", "g"),
        "time": Column("Time", "%Y-%m-%d %H:%M", "UTC"),
    }
    ratings = Table(scan.alert_ratings, given, csv="alert_ratings.csv")
    return Section(
        "Item alerts",
        [
            Table(scan.alerts, columns, csv="alerts.csv"),
            Charts(charts),
            Section("The ratings behind the alerts", [ratings], folded=True),
        ],
        "These ratings are improbable, but nothing shows that the accounts are fake, so the "
        "accounts stay. --keep-alert-ratings keeps every one, and --drop-alert-ratings none.",
    )


def _flagged(scan: ScanSummary) -> Section:
    """Left out when the campaigns' own tables already show every flagged account."""
    sizes = scan.campaigns["accounts"]
    shown_above = (
        scan.n_campaigns <= CARDS
        and not scan.flagged["campaign"].has_nulls()
        and (sizes <= CARD_ROWS).all()
    )
    return Section(
        "Flagged accounts",
        [None if shown_above else Table(scan.flagged, _MEMBERS, csv="users.csv", limit=500)],
        "These are removed from the cleaned file. A higher score is more suspicious.",
    )


def _review(scan: ScanSummary) -> Section:
    return Section(
        "For review",
        [Table(scan.review, _ACCOUNTS, csv="users.csv")],
        "These accounts are unusual, but nothing ties them to a campaign. They stay in the data.",
    )


def _overruled(scan: ScanSummary) -> Section:
    return Section(
        "Kept because of a label",
        [Table(scan.overruled, _ACCOUNTS, csv="users.csv", limit=500)],
        "The scan would have removed these accounts, but they are labelled genuine.",
    )


def _next_steps(scan: ScanSummary, split: Sequence[str] | None) -> Section:
    steps = []
    if len(scan.flagged) or len(scan.review):
        steps += [
            "Check the accounts against what only you know, such as sign-ups and purchases.",
            "Open an account or a campaign, and mark it fake or genuine. Then download the labels "
            "at the top of this page, and scan again with --labels labels.csv and this folder as "
            "--previous. A label always overrules the scan.",
        ]
    if split and scan.removed_ratings:
        steps.append(
            f"Train on {split[0]}. The rows taken out are in {split[1]}; the two together hold "
            "exactly the rows of your file."
        )
    return Section("What to do next", [Bullets(steps)])


def _method(scan: ScanSummary) -> Section:
    labels = f"{scan.labels['fake']:,} fake, {scan.labels['genuine']:,} genuine"
    facts = {
        "Detector": scan.detector,
        "Labels": labels if any(scan.labels.values()) else "",
        "Mask": scan.mask,
        "Since": f"{scan.since:%Y-%m-%d %H:%M} UTC" if scan.since else "",
        "Seed": str(scan.seed),
    }
    explanation = (Code if "\n" in scan.explanation else Text)(scan.explanation)
    return Section(
        "How the scan decided",
        [explanation, Facts({label: text for label, text in facts.items() if text})],
    )
