"""Whether what a circle shares is more than a kiosk, a family, a campus or an advert explains.

Each of those leaves some traces, so no one trace is enough. Their weights add up, and 3 removes.
"""

import numpy as np

from shillscope.core.arrays import Array, Bools
from shillscope.data.events import NO_TIME
from shillscope.scanning.features.texts import SHORTEST
from shillscope.scanning.model.group import UNANIMOUS
from shillscope.scanning.model.statistics import FEWEST_ACCOUNTS, MODEL_SLACK, excess
from shillscope.scanning.model.timeline import DAY, HOUR, Timeline
from shillscope.scanning.routes.traces.circle import MOSTLY, WIDTHS, Circle, Marks
from shillscope.scanning.routes.traces.leads import CROWD, SMALLEST_TIE

WEAK, FAIR, STRONG = 0.5, 1.0, 2.0
ENOUGH = 3.0
MANY = 0.4
"""A trace counts if this share of the accounts leave it."""
CLAN = 2 * CROWD
"""Fewer accounts may be two related households, who use each other's devices and addresses."""
LONG_TEXT = 12
"""Words."""


def weight(circle: Circle, timeline: Timeline | None, tests: int) -> float:
    """The sum over the circle's traces. `tests` counts the file's leads and crowded machines."""
    machines, homes = circle.machines, circle.homes
    places = circle.own_values("place")
    are_families = _are_families(homes, places)
    narrow, agrees = _agreement(circle, machines, tests, are_families)
    device = 0.0
    if machines is not None and (homes >= 0).mean() >= MANY:
        signs = _signs_of_customers(circle, timeline)
        is_farm = not are_families and _is_farm(circle, machines, places, narrow, signs)
        device = STRONG if is_farm else FAIR
    elif places:
        homes = places[-1]
    text = _text(circle, homes)
    address = WEAK * (not device and (homes >= 0).mean() >= MANY)
    total = device + address + text + _signup(circle, timeline, homes, are_families)
    total += FAIR * agrees + WEAK * circle.is_unverified
    # Without a device or a copied text, a campus at the start of term could explain the rest.
    return total if device or text >= FAIR else min(total, ENOUGH - WEAK)


def are_customers(circle: Circle, timeline: Timeline | None) -> bool:
    """Whether the side columns show buyers, visitors to a kiosk, or families."""
    if _are_buyers(circle):
        return True
    if (circle.homes >= 0).mean() < MANY:
        return False
    places = circle.own_values("place")
    return bool(_signs_of_customers(circle, timeline)) or _are_families(circle.homes, places)


def _are_buyers(circle: Circle) -> bool:
    return bool((circle.traces.unverified[circle.entries] == 0).mean() >= UNANIMOUS)


def _are_families(homes: Array, places: list[Array]) -> bool:
    """Whether most machines serve a few accounts each, at an address that no other machine has."""
    is_small = (homes >= 0) & (np.bincount(homes + 1)[homes + 1] < CROWD)
    at_home = (is_small & (at >= 0) & ~_beyond_households(at, homes) for at in places)
    return any(2 * found.sum() > (homes >= 0).sum() for found in at_home)


def _agreement(
    circle: Circle, machines: Marks | None, tests: int, are_families: bool
) -> tuple[bool, bool]:
    """Whether all who used their machines agree at the end of the scale, and whether at all."""
    bar = circle.null.threshold(tests)
    if machines is not None:
        everyone = np.union1d(circle.accounts, machines.trace.holders(machines.values))
        for marks in circle.marks_of("place"):
            # The lead may have picked the happiest of a shop's kiosks.
            near = marks.trace.holders(
                marks.values[4 * marks.counts > marks.trace.sizes[marks.values]]
            )
            everyone = np.union1d(everyone, near[machines.trace.held(near)[0]])
        if are_families:  # Relatives' votes are correlated, so each says less.
            bar *= np.sqrt(machines.counts.mean())
            everyone = np.union1d(everyone, _other_families(circle, machines))
        circle = circle if len(everyone) == circle.size else Circle(circle.traces, everyone)
    if not circle.null.extremes:
        return (circle.is_focused and len(circle.entries) <= 2 * circle.size,) * 2
    narrow = circle.unanimity(narrow=True) > bar
    return narrow, narrow or circle.unanimity(narrow=False) > bar


def _other_families(circle: Circle, machines: Marks) -> Array:
    """The main target's raters on small shared machines. The lead left out those who disagreed."""
    raters = circle.null.column(circle.targets[0].item)[0]
    places, values = machines.trace.held(raters)
    _, at, counts = np.unique(values, return_inverse=True, return_counts=True)
    return raters[places[(counts[at] > 1) & (machines.trace.sizes[values] < CROWD)]]


def _signs_of_customers(circle: Circle, timeline: Timeline | None) -> int:
    """From 0 to 2: nearly all had bought what they rated, and most signed up on the spot."""
    bought = _are_buyers(circle)
    if timeline is None:
        return int(bought)
    signups, left = circle.traces.signups[circle.accounts], timeline.left[circle.accounts]
    # Either time may be a bare date.
    is_dated = (signups % DAY == 0) | (left % DAY == 0)
    at_once = np.where(is_dated, left // DAY == signups // DAY, left < signups + HOUR)
    at_once &= (signups != NO_TIME) & (left != NO_TIME)
    return int(bought) + int(at_once.mean() >= MOSTLY)


def _is_farm(
    circle: Circle, machines: Marks, places: list[Array], narrow: bool, signs: int
) -> bool:
    """Whether the machines are neither shops' kiosks nor those of separate households."""
    if signs == 2:
        return False
    homes = circle.homes
    crowded = machines.counts[machines.counts >= FEWEST_ACCOUNTS]
    are_crowded = 2 * crowded.sum() >= machines.counts.sum()
    if are_crowded and all(target.vote.intent == "nuke" for target in circle.targets):
        return True
    # The address need not be theirs alone: the lead may hold only some of the shop's kiosks.
    shops = (m.of(circle.accounts[homes >= 0]) for m in circle.marks_of("place"))
    most = (np.bincount(at + 1, minlength=2)[1:].max() for at in shops)
    is_one_shop = max(most, default=0) > UNANIMOUS * (homes >= 0).sum()
    # Staff may hand the tablet only to happy customers, so even unanimity has an honest cause.
    if is_one_shop and (signs or not narrow):
        return False
    if are_crowded:
        return len(crowded) > 1
    are_linked = any(_beyond_households(at, homes).mean() >= MANY for at in places)
    return are_linked and len(machines.values) >= SMALLEST_TIE and (homes >= 0).sum() >= CLAN


def _beyond_households(shared: Array, homes: Array) -> Bools:
    """Who shares a value with a crowd, or outside a household. In both arrays, -1 is for none."""
    is_home = (homes >= 0) & (np.bincount(homes + 1)[homes + 1] < CROWD)
    homes = np.where(is_home, homes, -1 - np.arange(len(homes)))
    sizes = np.bincount(shared + 1)
    spread = np.bincount(np.unique(np.column_stack((shared + 1, homes)), axis=0)[:, 0])
    return (shared >= 0) & ((sizes >= CROWD) | (spread > 1))[shared + 1]


def _text(circle: Circle, homes: Array) -> float:
    found = 0.0
    for marks in circle.marks_of("text"):
        # Near duplicates differ in length, as when a site offers phrases to string together.
        uses = (marks.trace.entries(value) for value in marks.values[:, None])
        words = np.array([np.quantile(circle.traces.words[entries], 0.25) for entries in uses])
        for least, worth in (LONG_TEXT, STRONG), (SHORTEST, FAIR):
            copied = marks.only(marks.own & (words >= least)).of(circle.accounts)
            if _beyond_households(copied, homes).mean() >= MANY:
                found = max(found, worth)
        if marks.counts.max(initial=0) >= MOSTLY * circle.size:
            found = max(found, WEAK)
    return found


def _signup(circle: Circle, timeline: Timeline | None, homes: Array, are_families: bool) -> float:
    """Visitors to an event sign up and rate at once. A batch made in advance waits."""
    batches = circle.batch_of(circle.accounts)
    if are_families and circle.machines is not None:  # Each signs up together, and counts once.
        trace = circle.machines.trace
        families = len(np.unique(trace.held(_other_families(circle, circle.machines))[1]))
        for n, batch in enumerate(circle.batches):
            met = len(np.unique(homes[(batches == n) & (homes >= 0)]))
            trials = max(families, met, 1)
            surprise = excess(met, trials, MODEL_SLACK * trials * batch.chance)
            if surprise <= circle.null.threshold(trials * len(WIDTHS)):
                batches[batches == n] = -1
    batched = circle.accounts[_beyond_households(batches, homes)]
    if len(batched) < MANY * circle.size:
        return 0.0
    if timeline is None:
        return FAIR
    waited = timeline.left[batched] > circle.traces.signups[batched] + 2 * DAY
    return FAIR if waited.mean() > 0.5 else WEAK
