"""Campaigns of accounts made from one template, found through their shared targets."""

import numpy as np

from shillscope.core.arrays import Bools
from shillscope.detectors.scan import wording
from shillscope.detectors.scan.findings import Finding, targets_of
from shillscope.detectors.scan.group import Group, Mark
from shillscope.detectors.scan.membership import membership
from shillscope.detectors.scan.profiles import Profiles
from shillscope.detectors.scan.search import Lead, find_leads, leads_bar
from shillscope.detectors.scan.statistics import FEWEST_ACCOUNTS, needed
from shillscope.detectors.scan.timeline import Timeline

MOST_ROUNDS = 12
WEAK_LEADS = 6
"""In each round, so many leads below the bar are tried for lockstep on further targets."""


def find_templates(profiles: Profiles, timeline: Timeline | None) -> list[Finding]:
    """Search, set aside the campaigns found, and search again until nothing is left."""
    habits = profiles.habits
    taken = np.zeros(habits.ratings.n_users, bool)
    findings: list[Finding] = []
    bar = leads_bar(profiles)
    for _ in range(MOST_ROUNDS):
        before, weak = len(findings), 0
        for lead in find_leads(profiles, taken):
            if taken[lead.accounts].mean() > 0.2:
                continue
            weak += lead.evidence < bar
            if weak > WEAK_LEADS:
                break
            if finding := _follow(profiles, timeline, lead, taken, bar):
                findings.append(finding)
                taken[finding.accounts] = True
        if len(findings) == before:
            break
    return findings


def _follow(
    profiles: Profiles, timeline: Timeline | None, lead: Lead, taken: Bools, bar: float
) -> Finding | None:
    habits = profiles.habits
    group = Group(habits, lead.accounts)
    is_proof = lead.evidence >= bar and (
        not group.has_common_taste(lead.item)
        or group.same_length() > bar
        or lead.unanimity > needed(habits.ratings.n_items)
    )
    if not is_proof and len(_extreme(group)) < 2:
        return None
    mark = Mark(lead.item, lead.vote)
    odds = membership(profiles, timeline, lead.accounts, mark, taken)
    accounts = np.flatnonzero(odds > 0)
    if len(accounts) < FEWEST_ACCOUNTS:
        return None
    group = Group(habits, accounts)
    evidence = (
        f"Of the {lead.suspects:,} accounts that most clearly {wording.LOOKS[lead.signal]}, "
        f"{len(lead.accounts):,} {wording.cast(habits, lead.vote, lead.item)}, where their "
        f"other ratings predict {wording.about(lead.expected)}."
    )
    if not is_proof:
        if len(_extreme(group)) < 3 or not _made_up(profiles, group, bar):
            return None
        evidence += f" They vote in lockstep on {len(_extreme(group))} items."
    return Finding(accounts, odds[accounts], targets_of(group, mark), evidence)


def _extreme(group: Group) -> list[Mark]:
    return [mark for mark in group.marks if mark.vote == group.habits.narrowest(mark.vote)]


def _made_up(profiles: Profiles, group: Group, bar: float) -> bool:
    """Fans vote in lockstep too, but the rest of their profiles is a person's."""
    ratios = profiles.tasteless[group.accounts]
    return bool(ratios.sum() > bar and ratios.mean() > 0.5)
