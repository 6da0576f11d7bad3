"""Side columns can also clear the accounts that other routes suspect.

A family on one tablet votes alike within minutes, which looks like a rush. A shop's customers
leave one review each, which looks like a crowd of throwaways.
"""

import numpy as np

from shillscope.core.arrays import Array
from shillscope.scanning.features.traces import Traces
from shillscope.scanning.routes.base import Doubt, Evidence, ItemFinding, Search
from shillscope.scanning.routes.bursts import BurstEvidence
from shillscope.scanning.routes.lockstep import LockstepEvidence
from shillscope.scanning.routes.templates.route import TemplateEvidence
from shillscope.scanning.routes.traces.circle import Circle
from shillscope.scanning.routes.traces.leads import CROWD
from shillscope.scanning.routes.traces.vetting import are_customers
from shillscope.scanning.signals.length import ShortProfile


def spare_households(search: Search, traces: Traces) -> None:
    """What rests on timing alone, and lies within one household, is only for review."""

    def is_explained(accounts: Array, evidence: Evidence) -> bool:
        is_timing = isinstance(evidence, BurstEvidence | LockstepEvidence)
        return is_timing and len(accounts) < CROWD and _live_together(traces, accounts)

    search.item_findings[:] = [
        found._replace(doubt=Doubt.LIKELY)
        if is_explained(found.accounts, found.evidence)
        else found
        for found in search.item_findings
    ]
    findings, search.findings = search.findings, []
    for found in findings:
        if is_explained(found.accounts, found.evidence):
            said = found.accounts, found.targets[0], found.evidence
            search.unproven.append(ItemFinding(*said, found.strength, Doubt.LIKELY))
        else:
            search.findings.append(found)


def spare_customers(search: Search, traces: Traces) -> None:
    """A short profile is no evidence against a customer. The evidence about the item stands."""
    findings, search.findings = search.findings, []
    for found in findings:
        said, accounts = found.evidence, found.accounts
        is_brevity = isinstance(said, TemplateEvidence) and isinstance(said.signal, ShortProfile)
        if is_brevity and are_customers(Circle(traces, accounts), search.timeline):
            for target in found.targets:
                voters = np.intersect1d(search.null.voters(target.item, target.vote), accounts)
                evidence = TemplateEvidence(target, ShortProfile())
                search.item_findings.append(
                    ItemFinding(voters, target, evidence, found.strength, Doubt.RULED_OUT)
                )
        else:
            search.findings.append(found)


def _live_together(traces: Traces, accounts: Array) -> bool:
    """All but one, who may be a passer-by, share a device or address that no crowd has."""
    for trace in traces.of("machine", "place"):
        values, counts = np.unique(trace.held(accounts)[1], return_counts=True)
        if ((counts >= len(accounts) - 1) & (trace.sizes[values] < CROWD)).any():
            return True
    return False
