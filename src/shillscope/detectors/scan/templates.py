"""Campaigns of accounts made from one template, found through their shared targets."""

import numpy as np

from shillscope.core.arrays import Bools, Longs
from shillscope.detectors.scan import wording
from shillscope.detectors.scan.findings import Finding, gather
from shillscope.detectors.scan.group import LARGEST_CLUB, Group, Mark
from shillscope.detectors.scan.habits import Habits
from shillscope.detectors.scan.profiles import ONE_RATING, Profiles
from shillscope.detectors.scan.search import Lead, find_leads, leads_bar
from shillscope.detectors.scan.statistics import needed
from shillscope.detectors.scan.timeline import Timeline

MOST_ROUNDS = 12
DISTORTING = 0.02
"""Once campaigns hold this share of the ratings, the null model is fitted again without them."""
WEAK_LEADS = 6
"""In each round, so many leads below the bar are tried for lockstep on further targets."""


def find_templates(profiles: Profiles, timeline: Timeline | None, cleared: Bools) -> list[Finding]:
    """Search, set aside the campaigns found, and search again until nothing is left."""
    habits = profiles.habits
    lengths = habits.ratings.user_counts
    taken, found = cleared.copy(), np.zeros_like(cleared)
    findings: list[Finding] = []
    bar = leads_bar(profiles)
    for _ in range(MOST_ROUNDS):
        before, weak = len(findings), 0
        leads = find_leads(profiles, taken)
        for lead in leads:
            if taken[lead.accounts].mean() > 0.2:
                continue
            weak += lead.evidence < bar
            if weak > WEAK_LEADS:
                break
            if finding := _follow(profiles, timeline, _allies(habits, lead, leads), taken, bar):
                findings.append(finding)
                taken[finding.accounts] = found[finding.accounts] = True
                if lengths[found].sum() > DISTORTING * lengths.sum():
                    habits = habits.without(found)
                    profiles, timeline = Profiles(habits), Timeline.of(habits)
                    lengths = habits.ratings.user_counts
                    break
        if len(findings) == before:
            break
    return findings


def _allies(habits: Habits, lead: Lead, leads: list[Lead]) -> list[Lead]:
    """The lead, then those on other items that are the same accounts' extreme votes."""
    allies = [lead]
    if lead.vote in habits.extremes:
        allies += [
            other
            for other in leads
            if (other.signal, other.vote) == (lead.signal, lead.vote)
            and other.item != lead.item
            and other.evidence > np.log(habits.ratings.n_items)
            and np.isin(other.accounts, lead.accounts).mean() > 0.25
        ]
    return allies


def _follow(
    profiles: Profiles, timeline: Timeline | None, leads: list[Lead], taken: Bools, bar: float
) -> Finding | None:
    habits, lead = profiles.habits, leads[0]
    group = Group(habits, lead.accounts)
    is_proof = lead.evidence >= bar and (
        not Group(habits, _one_of_each_pair(profiles, lead.accounts)).has_common_taste(lead.item)
        or lead.unanimity > needed(habits.ratings.n_items)
        or group.same_length(lead.signal == "blind") > bar
    )
    is_proof = is_proof and _odd_otherwise(profiles, group, lead)
    if not is_proof and len(leads) < 2 and len(_extreme(group)) < 2:
        return None
    marks = [Mark(each.item, each.vote) for each in leads]
    seed = np.unique(np.concatenate([each.accounts for each in leads]))
    evidence = (
        f"Of the {lead.suspects:,} accounts that most clearly {wording.LOOKS[lead.signal]}, "
        f"{len(lead.accounts):,} {wording.cast(habits, lead.vote, lead.item)}, where their "
        f"other ratings predict {wording.about(lead.expected)}."
    )
    finding = gather(profiles, timeline, seed, marks, taken, evidence)
    if is_proof or not finding:
        return finding
    group = Group(habits, finding.accounts)
    if len(_extreme(group)) < 3 or not _made_up(profiles, group, bar):
        return None
    return finding._replace(
        evidence=f"{evidence} They vote in lockstep on {len(_extreme(group))} items."
    )


def _one_of_each_pair(profiles: Profiles, accounts: Longs) -> Longs:
    """A copy meets its source on every item, which is no taste of the whole group."""
    source, draws = profiles.copies.source, profiles.habits.draws
    twins = source[accounts]
    is_pair = np.isin(twins, accounts) & (source[twins] == accounts)
    is_pair &= profiles.twinned[accounts] > ONE_RATING
    return accounts[~(is_pair & (draws[accounts] < draws[twins]))]


def _odd_otherwise(profiles: Profiles, group: Group, lead: Lead) -> bool:
    """A club's few niche items alone can make its fans look like twins, or blind to popularity."""
    if lead.signal not in ("blind", "charts", "copied", "echoed", "twinned"):
        return True
    niche = group.niche() | (group.items == lead.item)
    if max(niche.sum(), len(group.marks)) > LARGEST_CLUB:
        return True
    signal = profiles.signals[lead.signal]
    rest = signal[group.accounts] - group.rarity(niche)
    return bool(np.median(rest) > np.median(signal) + 2)


def _extreme(group: Group) -> list[Mark]:
    return [mark for mark in group.marks if mark.vote == group.habits.narrowest(mark.vote)]


def _made_up(profiles: Profiles, group: Group, bar: float) -> bool:
    """Fans vote in lockstep too, but the rest of their profiles is a person's."""
    ratios = profiles.tasteless_filler[group.accounts]
    return bool(ratios.sum() > bar and ratios.mean() > 0.5)
