"""Accounts that share devices, addresses, sign-up times or text, and use them for the same votes.

Sharing alone is no evidence, and neither is sharing with a common taste: see `vetting`.
"""

from collections.abc import Iterator

import numpy as np

from shillscope.core.arrays import Bools, Floats, Longs
from shillscope.scanning.features.activity import FEW
from shillscope.scanning.features.traces import Traces
from shillscope.scanning.model.statistics import FEWEST_ACCOUNTS
from shillscope.scanning.routes.base import Doubt, Finding, ItemFinding, Search, Suspicion
from shillscope.scanning.routes.traces.bystanders import bystanders
from shillscope.scanning.routes.traces.circle import Circle
from shillscope.scanning.routes.traces.evidence import TraceEvidence
from shillscope.scanning.routes.traces.households import spare_customers, spare_households
from shillscope.scanning.routes.traces.leads import (
    CROWD,
    NO_FAMILY,
    behind_one_address,
    copied_on_one_machine,
    leads,
)
from shillscope.scanning.routes.traces.members import members, with_other_half
from shillscope.scanning.routes.traces.vetting import ENOUGH, FAIR, WEAK, weight
from shillscope.scanning.routes.traces.webs import webs

WORTH_A_LOOK = FAIR + WEAK


def find(search: Search) -> Iterator[Finding | Suspicion]:
    null = search.null
    if null.side is None:
        return
    if (traces := Traces(null, null.side)).shared:
        yield from _sharing(search, traces)
    spare_households(search, traces)
    spare_customers(search, traces)


def _sharing(search: Search, traces: Traces) -> Iterator[Finding | Suspicion]:
    found = [*leads(traces, traces.of("machine", "text"))]
    crowds = [(trace.sizes >= NO_FAMILY).sum() for trace in traces.of("machine")]
    tests = max([len(found), *crowds])
    found += behind_one_address(traces)
    found += leads(traces, traces.of("place"))
    found += copied_on_one_machine(traces)
    found += webs(traces)
    taken, seen = np.zeros((2, search.null.ratings.n_users), bool)
    odds = np.full(len(taken), -np.inf)
    for circle in _circles(traces, found, taken):
        accounts = circle.accounts
        total = weight(circle, search.timeline, tests)
        if total >= ENOUGH - FAIR and (whole := with_other_half(circle)) is not circle:
            # Counted as other raters, that half would make the first one's votes look usual.
            total = max(total, weight(whole, search.timeline, tests))
            circle = whole if total >= ENOUGH else circle
        if total >= ENOUGH:
            joined = members(circle)
            if joined and (finding := _campaign(search, *joined, taken, total / ENOUGH)):
                taken[finding.accounts] = True
                yield finding
        elif total >= WORTH_A_LOOK and not seen[accounts].all() and _are_throwaways(circle):
            seen[accounts], odds[accounts] = True, total - ENOUGH
            search.unproven += _alerts(circle)
    yield Suspicion(odds)


def unproven(search: Search) -> Iterator[ItemFinding]:
    """What fell short is for review, on items about which nothing else was found."""
    known = {finding.target.item for finding in search.item_findings}
    yield from (finding for finding in search.unproven if finding.target.item not in known)


def _circles(traces: Traces, found: list[Longs], taken: Bools) -> Iterator[Circle]:
    """Bystanders are judged apart, since they may be a campaign of their own."""
    for accounts in found:
        if len(accounts := accounts[~taken[accounts]]) >= CROWD:
            circle = Circle(traces, accounts)
            if (apart := bystanders(circle)).any() and not apart.all():
                yield from _circles(traces, [accounts[~apart], accounts[apart]], taken)
            else:
                yield circle


def _are_throwaways(circle: Circle) -> bool:
    return circle.is_focused and bool(np.median(circle.group.rows.lengths()) <= FEW)


def _campaign(
    search: Search, circle: Circle, odds: Floats, taken: Bools, strength: float
) -> Finding | None:
    """It takes over the earlier findings that are mostly part of it, since it has more to show."""
    every, targets = np.zeros(len(taken)), {target.item: target for target in circle.targets}
    every[circle.accounts] = odds
    kept, inside = [], every > 0
    for earlier in search.findings:
        if inside[earlier.accounts].mean() > 0.5 and not taken[earlier.accounts].any():
            every[earlier.accounts] = np.maximum(every[earlier.accounts], earlier.odds).clip(1e-9)
            targets = {target.item: target for target in earlier.targets} | targets
            strength = max(strength, earlier.strength)
        else:
            every[earlier.accounts] = 0
            kept.append(earlier)
    accounts = np.flatnonzero(every)
    if len(accounts) < FEWEST_ACCOUNTS and len(kept) == len(search.findings):
        return None
    search.findings[:] = kept
    aims = [*targets.values()]
    return Finding(accounts, every[accounts], aims, TraceEvidence.of(circle, aims[0]), strength)


def _alerts(circle: Circle) -> Iterator[ItemFinding]:
    for target in circle.targets:
        voters = np.intersect1d(circle.null.voters(target.item, target.vote), circle.accounts)
        if len(voters) >= FEWEST_ACCOUNTS:
            yield ItemFinding(voters, target, TraceEvidence.of(circle, target), 1.0, Doubt.LIKELY)
