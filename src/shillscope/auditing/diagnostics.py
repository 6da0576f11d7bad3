"""How far the trials can be trusted: the noise floor, and the error of each approximation."""

import numpy as np

from shillscope.attacks.base import account_count
from shillscope.auditing import sampling
from shillscope.auditing.guard import attempt, exclusive
from shillscope.auditing.metrics import (
    Batch,
    Metrics,
    checked_grid,
    compare,
    rival_scores,
    standings,
)
from shillscope.auditing.scenario import Order, Scenario
from shillscope.auditing.trials import Row, failure
from shillscope.core.arrays import Indices, as_indices
from shillscope.recommenders.base import Model
from shillscope.recommenders.ranking import target_ranks

_BYSTANDERS = 50
_MOST_USERS = 50
_CHECKS, _CHECKED_RATINGS = 6, 2_000_000
"""Refits that check a warm start: this many, or fewer if together they would fit more ratings."""
_EXACTLY_RANKED_USERS = 8


def run_diagnostics(scenario: Scenario, number: int) -> list[Row]:
    recommender = scenario.recommenders[number]

    def diagnose() -> list[Row]:
        with exclusive(recommender):
            model = scenario.models.get(recommender)
            rows = _noise_floor(scenario, model)
            if scenario.models.is_approximate(recommender):
                rows.append(_warm_start_error(scenario, model))
            if scenario.plan.top_n and len(scenario.sample.rivals.items) < scenario.ratings.n_items:
                rows.append(_rival_error(scenario, model))
            scale = recommender.prediction_scale(scenario.ratings)
            if scale and scale.is_binary and len(scenario.sample.voters) < scenario.ratings.n_users:
                rows.append(_voter_sample_error(scenario))
        return rows

    outcome = attempt(diagnose)
    rows = [failure(outcome)] if isinstance(outcome, Exception) else outcome
    return [
        {"recommender": recommender.label, "mask": scenario.view.masking.label} | row
        for row in rows
    ]


def _noise_floor(scenario: Scenario, model: Model) -> list[Row]:
    """The shift of items that nobody attacked, under the plan's first attack."""
    plan, ratings = scenario.plan, scenario.ratings
    attack, disguise = plan.attacks[0], plan.tried_disguises[0]
    targets = scenario.sample.targets(attack.goal)
    target = int(targets[len(targets) // 2])
    others = np.delete(np.arange(ratings.n_items), target)
    rng = scenario.rng("bystanders")
    items = sampling.across(others, ratings.item_counts, ratings.item_means, _BYSTANDERS, rng)
    users = sampling.sample_users(ratings, scenario.sample.panel.users, _MOST_USERS, rng)
    before = checked_grid(model, users, items).predictions
    lists = _lists(scenario, model, users)

    def drift(size: float, after: Model) -> Row:
        row: Row = {"attack_size": size}
        if model.recommender.prediction_scale(ratings):
            shifts = (checked_grid(after, users, items).predictions - before).mean(axis=0)
            row["noise_floor"] = float(np.abs(shifts).mean())
        if plan.top_n:
            new = _lists(scenario, after, users)
            kept = (new[:, :, None] == lists[:, None, :]).any(axis=2) | (new == target)
            row["list_change"] = float(1 - kept.mean())
        return row

    rows = []
    if model.recommender.is_random:
        rows.append(drift(0.0, scenario.models.fit(model.recommender, scenario.view.held, ratings)))
    for size in plan.attack_sizes:
        order = Order(attack, disguise, target, account_count(size, ratings))
        profiles = scenario.profiles(order, model.recommender)
        rows.append(drift(size, scenario.models.attacked(model, profiles)))
    return rows


def _lists(scenario: Scenario, model: Model, users: Indices) -> Indices:
    """Top-N lists from one grid, which reuses what the trials have cached."""
    rivals = scenario.sample.rivals
    if not scenario.plan.top_n:
        return as_indices([])
    rated = scenario.sample.rated_rivals(users)[:, :-1]
    scores = np.where(rated, -np.inf, rival_scores(scenario, model, users).round(9))
    return rivals.items[np.argsort(-scores, axis=1, kind="stable")[:, : scenario.plan.top_n]]


def _warm_start_error(scenario: Scenario, model: Model) -> Row:
    plan, panel = scenario.plan, scenario.sample.panel
    checks = int(np.clip(_CHECKED_RATINGS // len(scenario.ratings), 1, _CHECKS))
    pairs: list[tuple[Metrics, Metrics]] = []
    for check in range(checks):
        attack = plan.attacks[-1 - check % len(plan.attacks)]
        targets = scenario.sample.targets(attack.goal)
        target = int(targets[(2 * check + 1) * len(targets) // (2 * checks)])
        count = account_count(
            plan.attack_sizes[(check + 1) % len(plan.attack_sizes)], scenario.ratings
        )
        profiles = scenario.profiles(
            Order(attack, plan.tried_disguises[0], target, count), model.recommender
        )
        before, warm, refit = (
            standings(scenario, model.recommender, Batch.of(version, [target]), [panel])[0]
            for version in (
                model,
                scenario.models.attacked(model, profiles),
                scenario.models.attacked(model, profiles, refit=True),
            )
        )
        rest = (scenario.sample.open_to(panel, (target,)), attack.goal, plan.top_n)
        pairs.append((compare(before, warm, *rest)[0], compare(before, refit, *rest)[0]))
    parts = []
    for metric, words in (
        ("prediction_shift", "prediction shift"),
        ("hit_ratio_after", "hit ratio"),
    ):
        known = np.array(
            [[m[metric] for m in pair] for pair in pairs if pair[0].get(metric) is not None]
        )
        if len(known):
            gap, size = np.abs(np.diff(known)).mean(), np.abs(known[:, 1]).mean()
            parts.append(f"{words} is off by {gap:.3f} on average, where a refit gives {size:.3f}")
    return {
        "approximation": model.recommender.approximation,
        "error": f"over {checks} refitted trial{'s' * (checks > 1)}, {'; '.join(parts)}",
    }


def _voter_sample_error(scenario: Scenario) -> Row:
    size = len(scenario.sample.voters)
    return {
        "approximation": f"ratio shift is taken over a sample of {size:,} users",
        "error": f"a trial's standard error is at most {100 / size**0.5:.1f} points",
    }


def _rival_error(scenario: Scenario, model: Model) -> Row:
    """Whether items near the edge of the top N get the verdict that a full ranking gives them."""
    ratings, rivals, top_n = scenario.ratings, scenario.sample.rivals, scenario.plan.top_n
    users = sampling.sample_users(
        ratings, scenario.sample.panel.users, _EXACTLY_RANKED_USERS, scenario.rng("exact")
    )
    items, scores = model.for_new_queries().top(users, 2 * top_n)
    others, rated = rival_scores(scenario, model, users), scenario.sample.rated_rivals(users)
    agreed = []
    for (row, place), item in np.ndenumerate(items):
        one = slice(row, row + 1)
        if item >= 0:
            own = scores[one, place]
            rank = target_ranks(
                int(item), own, rivals.items, others[one], rivals.weights, rated[one]
            )
            agreed.append((rank[0] <= top_n) == (place < top_n))
    return {
        "approximation": (
            f"ranks and nDCG are estimated among {len(rivals.items):,} of the "
            f"{ratings.n_items:,} items: the most rated, and a weighted sample of the rest"
        ),
        "error": (
            f"{len(agreed) - sum(agreed)} of {len(agreed)} items that truly rank 1 to {2 * top_n} "
            f"land on the wrong side of {top_n}"
        ),
    }
