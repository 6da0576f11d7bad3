"""Honest explanations that a lead must survive: a community of taste, or a club of fans."""

import numpy as np

from shillscope.core.arrays import Longs
from shillscope.detectors.scan.group import LARGEST_CLUB, Group
from shillscope.detectors.scan.profiles import ONE_RATING, Profiles
from shillscope.detectors.scan.search import Lead, same_length
from shillscope.detectors.scan.statistics import needed


def is_proof(profiles: Profiles, lead: Lead, bar: float) -> bool:
    """A community shares items too, so one with a common taste must also be too much alike."""
    if lead.evidence < bar:
        return False
    habits = profiles.habits
    return (
        lead.unanimity > needed(habits.ratings.n_items)
        or same_length(Group(habits, lead.accounts), lead.signal) > bar
        or not Group(habits, _one_of_each_pair(profiles, lead)).has_common_taste([lead.item])
    )


def is_odd_otherwise(profiles: Profiles, lead: Lead, whole: Group, bar: float) -> bool:
    """A club's few niche items alone can make its fans look like twins, or blind to popularity."""
    group = Group(profiles.habits, lead.accounts)
    if max(whole.niche(0.6).sum(), len(whole.marks)) > LARGEST_CLUB:
        return True
    if lead.signal == "echoed" and same_length(group, lead.signal) > bar:
        return True
    niche = group.niche(0.25) | np.isin(group.items, [lead.item, *whole.items[whole.niche(0.25)]])
    if lead.signal in ("blind", "charts"):
        everyone = getattr(profiles, lead.signal)
        rest = getattr(profiles.choice_without(lead.accounts, group.items[niche]), lead.signal)
    elif lead.signal in ("copied", "echoed", "twinned"):
        everyone = profiles.signals[lead.signal]
        rest = everyone[lead.accounts] - group.rarity(niche) - 2  # It was the best of many matches.
    else:
        return True
    return bool(np.median(rest) > max(np.quantile(everyone, 0.7), 0) + 2)


def is_lockstep(profiles: Profiles, whole: Group, bar: float) -> bool:
    """Several shared extreme votes, where the rest of the profiles is unlike any fan's."""
    ratios = profiles.tasteless_filler[whole.accounts]
    return bool(len(whole.extreme_marks) >= 3 and ratios.sum() > bar and ratios.mean() > 0.5)


def _one_of_each_pair(profiles: Profiles, lead: Lead) -> Longs:
    """A copy meets its source on every item, which is no taste of the whole group."""
    source, draws, accounts = profiles.copies.source, profiles.habits.draws, lead.accounts
    twins = source[accounts]
    is_pair = np.isin(twins, accounts) & (source[twins] == accounts)
    is_pair &= profiles.twinned[accounts] > ONE_RATING
    return accounts[~(is_pair & (draws[accounts] < draws[twins]))]
