"""From some seed accounts to a finding: its members, and its targets."""

import numpy as np

from shillscope.attacks.base import Intent
from shillscope.core.arrays import Array, Bools
from shillscope.scanning.features.accounts import Features
from shillscope.scanning.model.group import Group, SharedVote
from shillscope.scanning.model.statistics import FEWEST_ACCOUNTS
from shillscope.scanning.model.timeline import Timeline
from shillscope.scanning.routes.base import Evidence, Finding
from shillscope.scanning.routes.membership import MOST_SHARED_VOTES, membership

PLAIN_MOVE = 0.1
"""A shared vote that moves its item by this share of the scale is a target, whatever others do."""


def gather(
    features: Features,
    timeline: Timeline | None,
    seed: Array,
    shared_votes: list[SharedVote],
    excluded: Bools,
    evidence: Evidence,
    strength: float,
) -> Finding | None:
    """The whole campaign around the `seed` accounts, unless too few of it remain."""
    odds = membership(features, timeline, seed, shared_votes, excluded)
    accounts = np.flatnonzero(odds > 0)
    if len(accounts) > 1.5 * len(seed):
        grown = Group(features.null, accounts)
        if grown.has_common_taste(
            [shared.item for shared in (*shared_votes, *grown.significant_extremes)]
        ):
            # It has spread into the target's real audience. Keep those as sure as the seed.
            accounts = accounts[np.isin(accounts, seed) | (odds[accounts] > np.median(odds[seed]))]
    if len(accounts) < FEWEST_ACCOUNTS:
        return None
    group = Group(features.null, accounts)
    if not (targets := _targets(group, shared_votes[0])):
        return None
    if len(others := _rivals(group, targets[0])):
        accounts = np.setdiff1d(accounts, others)
        targets = _targets(Group(features.null, accounts), targets[0])
    return Finding(accounts, odds[accounts], targets, evidence, strength)


def _rivals(group: Group, main: SharedVote) -> Array:
    """Accounts that share the group's selected items but serve a target all of their own.

    They are another campaign, and the next round finds them. A campaign that spreads over many
    targets shows partial overlaps, and stays whole.
    """
    null = group.null
    own = np.intersect1d(null.voters(main.item, main.vote), group.accounts)
    rivals = [own[:0]]
    for shared in group.significant[:MOST_SHARED_VOTES] if len(own) >= FEWEST_ACCOUNTS else []:
        voters = np.intersect1d(null.voters(shared.item, shared.vote), group.accounts)
        overlap = np.isin(voters, own).sum() / min(len(voters), len(own))
        if 0.15 < overlap < 0.85:
            return own[:0]
        if overlap <= 0.15 and len(voters) >= 2 * FEWEST_ACCOUNTS:
            rivals.append(np.setdiff1d(voters, own))
    return np.concatenate(rivals)


def merged(findings: list[Finding]) -> list[Finding]:
    """Findings with one main target and intent are parts of one campaign."""
    wholes: dict[tuple[int, Intent | None], Finding] = {}
    for part in findings:
        key = part.targets[0].item, part.targets[0].vote.intent
        if whole := wholes.get(key):
            accounts = np.append(whole.accounts, part.accounts)
            order, odds = np.argsort(accounts), np.append(whole.odds, part.odds)
            targets = {shared.item: shared for shared in (*whole.targets, *part.targets)}
            strength = max(whole.strength, part.strength)
            part = Finding(
                accounts[order], odds[order], [*targets.values()], whole.evidence, strength
            )
        wholes[key] = part
    return list(wholes.values())


def _targets(group: Group, lead: SharedVote) -> list[SharedVote]:
    """The shared votes that move their items most.

    Bandwagon and segment accounts also share votes on well-liked items, which barely move them.
    Items that only some of the accounts serve are no such cover, however little they move.
    """
    best = max((shared.evidence for shared in group.shared), default=0)
    likely = [shared for shared in group.shared if shared.evidence > best - 3]
    sure = [shared for shared in group.significant if shared.evidence > best / 4]
    shared_votes = {shared.item: shared for shared in (*sure, *likely)}
    if not shared_votes:
        return [lead] if lead.item in group.items else []
    ratings = group.null.ratings
    places = np.searchsorted(group.items, list(shared_votes))
    rated, counts = group.rated[places], group.counts[places]
    moves = rated / counts
    if lead.vote.intent:
        own = np.bincount(group.places, group.rows.values)[places]
        others = ratings.item_means[list(shared_votes)] * counts - own
        gap = own / rated - (others + 0.1 * ratings.mean) / (counts - rated + 0.1)
        moves *= gap * [
            1 if shared.vote.intent == "push" else -1 for shared in shared_votes.values()
        ]
    # Targets that the campaign divides among its accounts.
    shared_out = (rated < 0.75 * len(group.accounts)) & (moves > 0)
    shared_out &= [shared.vote in group.null.extremes for shared in shared_votes.values()]
    plain = PLAIN_MOVE * ratings.scale.span if lead.vote.intent else np.inf
    kept = shared_out | (moves >= min(moves.max() / 3, moves.max(), plain))
    listed = list(shared_votes.values())
    return [listed[n] for n in np.argsort(-moves, kind="stable") if kept[n]]
