"""Honest explanations that a lead must survive: fans, a community of taste, an opinion group.

Agreeing with other people is not evidence. So accounts must still look made up once the items
that they share are left out, or else be clones.
"""

import numpy as np

from shillscope.core.arrays import Array
from shillscope.scanning.features.accounts import Features
from shillscope.scanning.model.group import UNANIMOUS, Group
from shillscope.scanning.model.statistics import FEWEST_ACCOUNTS
from shillscope.scanning.routes.templates.leads import LONGEST_LIST, Lead, same_length
from shillscope.scanning.signals.base import DENSE

SHARED = 0.25
"""An item is the group's own if this share of the accounts, far more than by chance, rated it."""
KEPT_SCORE = 0.5
"""Without those items, the median account must keep this share of the suspects' lowest score."""
CLONE = 10.0
"""Nats, for a twin's items and again for its values."""
ONE_VALUE = 0.7
"""Accounts that give one rating this often agree by habit, as fans do."""
FEWEST_TARGETS = 3


def shared_items(group: Group, lead: Lead) -> Array:
    """The lead's item, and those that the accounts favour.

    Unless the profiles are dense, also those that half of the accounts and fewer others rated.
    """
    shared, size = group.favoured(SHARED), len(group.accounts)
    if len(group.places) < DENSE * size * np.count_nonzero(group.null.ratings.item_counts):
        shared |= (2 * group.rated >= size) & (2 * group.rated > group.counts)
    return np.union1d(group.items[shared], [lead.item])


def is_made_up(features: Features, lead: Lead, shared: Array, bar: float) -> bool:
    if lead.evidence < bar:
        return False
    group = Group(features.null, lead.accounts)
    if _are_clones(features, lead, group, bar):
        return True
    is_habit = lead.vote.cast(group.rows.values).mean() > UNANIMOUS
    if lead.from_choice < bar and (is_habit or group.has_common_opinion(shared)):
        return False  # The vote follows from their other votes, as a camp's does.
    if group.has_own_catalogue(lead.item, shared):
        return False
    rest = features.without(lead.accounts, shared)
    scores = lead.signal.scores(rest)
    if scores is None or np.median(scores) <= KEPT_SCORE * lead.cut_off:
        return False
    return lead.signal.rules_out_a_community(rest, group, lead.item, shared)


def _are_clones(features: Features, lead: Lead, group: Group, bar: float) -> bool:
    """Fans share their items and camps their values, but only clones share both, or one length."""
    overlap = np.median(features.copies.overlap[lead.accounts])
    agreement = np.median(features.copies.agreement[lead.accounts])
    is_chosen = lead.from_choice > bar / 2  # In a poll, everyone is given the same items.
    usual = np.unique(group.rows.values, return_counts=True)[1].max() / len(group.places)
    agree = agreement > CLONE and usual < ONE_VALUE
    is_vast = np.median(group.rows.lengths()) > LONGEST_LIST
    if same_length(group) > bar and (is_chosen or is_vast or group.has_pool()):
        return True
    return bool(is_chosen and agree and overlap > CLONE)


def serves_many_targets(features: Features, lead: Lead, whole: Group) -> float:
    """For accounts that share several extreme votes, the evidence that the rest is filler."""
    if len(whole.significant_extremes) < FEWEST_TARGETS:
        return 0.0
    if len(whole.accounts) < 2 * FEWEST_ACCOUNTS:
        return 0.0
    shared = shared_items(whole, lead)
    if whole.has_common_taste(shared) or whole.has_own_catalogue(lead.item, shared):
        return 0.0
    ratios = features.without(whole.accounts, shared).tasteless_filler
    # Clicks show no unanimity, so there the filler must say three times as much.
    return (
        float(ratios.sum()) / (1 if features.null.extremes else 3) if ratios.mean() > 0.5 else 0.0
    )
