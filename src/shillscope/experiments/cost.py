"""The cheapest attack found that puts a target into enough users' top N.

It is an upper bound on the true cost: a cleverer attack may need fewer accounts.
"""

from collections.abc import Callable
from functools import cache, partial
from statistics import fmean

import polars as pl

from shillscope.attacks.base import account_count
from shillscope.experiments.arena import Arena, Panel, attempt
from shillscope.experiments.defence import Screening, screen
from shillscope.experiments.metrics import Metrics
from shillscope.experiments.trials import Row, describe_target, failure, measure
from shillscope.privacy.mask import Disguise
from shillscope.ratings.matrix import Profiles

_RUNG = 1.25
"""Counts are tried on a ladder whose rungs are this far apart."""
_CONFIRMATIONS = 2
_LEADS = 2

Lead = tuple[int, Disguise | None, int | None]
"""A promising attack's number and disguise, and the fewest accounts that sufficed in the trials."""


def account_limit(arena: Arena) -> int:
    """Twice the plan's largest attack, and no more accounts than there are real users."""
    return account_count(min(1.0, 2 * arena.plan.attack_sizes[-1]), arena.ratings)


def ladder(limit: int) -> list[int]:
    counts = [1]
    while counts[-1] < limit:
        counts.append(min(limit, max(counts[-1] + 1, round(counts[-1] * _RUNG))))
    return counts


def leads_for(trials: pl.DataFrame, reach: float) -> tuple[Lead, ...] | None:
    """The attacks that did best in one target's trials. None if it reaches that far unattacked."""
    if (trials["hit_ratio_before"] >= reach).any():
        return None
    ranked = (
        trials.group_by("attack_number", "disguise", maintain_order=True)
        .agg(
            pl.col("accounts").filter(pl.col("hit_ratio_after") >= reach).min().alias("sufficed"),
            -pl.col("hit_ratio_after").sum().round(9),
            pl.col("rank_after").log().mean().round(9),
        )
        .sort("sufficed", "hit_ratio_after", "rank_after", nulls_last=True, maintain_order=True)
    )
    return tuple(row[:3] for row in ranked.head(_LEADS).rows())


def run_cost(
    arena: Arena, number: int, defended: bool, target: int, leads: tuple[Lead, ...] | None
) -> list[Row]:
    recommender, plan = arena.recommenders[number], arena.plan
    limit = account_limit(arena)

    def trial(lead: Lead, panel: Panel, draw: object, count: int) -> Metrics:
        def build() -> Profiles | Screening:
            profiles = arena.profiles(plan.attacks[lead[0]], lead[1], target, count, draw)
            return screen(arena, profiles) if defended else profiles

        # A screening is costly and holds little, and every recommender may ask for it.
        attack = arena.memo.get((target, *lead[:2], count, draw), build) if defended else build()
        return measure(arena, recommender, attack, target, "push", [panel])[0]

    def search() -> Row:
        best: Row = {"outcome": "none"}
        for lead in leads or ():

            def share(panel: Panel, draws: list[object], count: int, lead: Lead = lead) -> float:
                hits = [trial(lead, panel, draw, count)["hit_ratio_after"] for draw in draws]
                return fmean(hit or 0.0 for hit in hits)

            fresh: list[object] = [f"confirm {n}" for n in range(_CONFIRMATIONS)]
            counts = [n for n in ladder(limit) if n < best.get("accounts", limit + 1)]
            found = cheapest(
                counts,
                partial(share, arena.panel, [0]),
                partial(share, arena.fresh_panel, fresh),
                plan.reach,
                lead[2],
            )
            if found:
                best = {"outcome": "found", "attack": plan.attacks[lead[0]].label}
                best |= {"accounts": found[0], "hit_ratio": found[1]}
        return best

    row: Row = {"recommender": recommender.label, "mask": arena.mask_label, "limit": limit}
    row["defence"] = plan.defence.label if plan.defence and defended else None
    outcome = attempt(search) if leads else {"outcome": "already"}
    if isinstance(outcome, Exception):
        outcome = failure(outcome) | {"outcome": "failed"}
    return [row | describe_target(arena, target) | outcome]


def cheapest(
    counts: list[int],
    probe: Callable[[int], float],
    confirm: Callable[[int], float],
    reach: float,
    sufficed: int | None,
) -> tuple[int, float] | None:
    """The lowest of `counts` that reaches `reach` and does so again, with the confirmed share.

    Bisection assumes that more accounts do more harm, which need not hold. So the answer
    counts only once `confirm`, on fresh seeds and users, agrees; until then it climbs.
    """
    if not counts:
        return None
    confirm = cache(confirm)
    high = len(counts) - 1
    if sufficed is not None and sufficed <= counts[-1]:
        high = next(place for place, count in enumerate(counts) if count >= sufficed)
    elif probe(counts[high]) < reach:
        return None
    low = -1
    while high - low > 1:
        middle = (low + high + 1) // 2
        low, high = (low, middle) if probe(counts[middle]) >= reach else (middle, high)
    stride = 1
    while confirm(counts[high]) < reach:
        if high == len(counts) - 1:
            return None
        high, stride = min(high + stride, len(counts) - 1), stride * 2
    return counts[high], confirm(counts[high])
