"""A kiosk or a family may rate a campaign's target too. Its machine then stands out."""

import numpy as np

from shillscope.core.arrays import Array, Bools
from shillscope.scanning.routes.traces.circle import Circle
from shillscope.scanning.routes.traces.leads import CROWD
from shillscope.scanning.routes.traces.vetting import MANY

APART = 7.0
"""Nats of evidence that a machine's accounts differ from those of the others."""


def bystanders(circle: Circle) -> Bools:
    """The accounts at machines that vote more mildly, or lack the text or sign-ups of the rest."""
    homes, found = circle.homes, np.zeros(circle.size, bool)
    if len(np.unique(homes[homes >= 0])) < 2:
        return found
    texts, places = circle.own_values("text"), circle.own_values("place")
    links = [_spans_machines(own, homes) for own in (*texts, circle.batch_of(circle.accounts))]
    if np.any(links, axis=0).mean() >= MANY:  # Addresses count only beside another link.
        links.append(np.any([*links, *(_spans_machines(own, homes) for own in places)], axis=0))
    sizes = np.bincount(homes + 1)[homes + 1]
    for has in links:
        lacks = (homes >= 0) & (np.bincount(homes + 1, has)[homes + 1] == 0)
        if has.sum() >= CROWD:
            hiding = ((~has & ~lacks).sum() + 1) / ((~lacks).sum() + 2)
            found |= lacks & (sizes * -np.log(hiding) > APART / 2)
    return found | _milder(circle, homes)


def _spans_machines(shared: Array, homes: Array) -> Bools:
    pairs = np.unique(np.column_stack((shared, homes))[(shared >= 0) & (homes >= 0)], axis=0)
    values, machines = np.unique(pairs[:, 0], return_counts=True)
    return np.isin(shared, values[machines > 1])


def _milder(circle: Circle, homes: Array) -> Bools:
    group, null = circle.group, circle.null
    is_extreme = sum((null.cast[vote][circle.entries] for vote in null.extremes), 0) > 0
    is_mild = group.rows.sums(circle.aimed[group.places] & ~np.asarray(is_extreme)) > 0
    sizes, mild = np.bincount(homes + 1), np.bincount(homes + 1, is_mild)
    pure = sizes[1:][mild[1:] == 0].sum()
    # The chance that all the mild votes would fall to one machine, and none to the pure ones.
    is_apart = mild * np.log1p(pure / np.maximum(sizes, 1)) > APART
    return (homes >= 0) & is_apart[homes + 1] & (pure >= 2 * CROWD)
