"""What one model says about one target, and how that changes under attack."""

from functools import partial
from typing import NamedTuple

import numpy as np

from shillscope.attacks.base import Intent
from shillscope.core.arrays import Array, Bools, Floats, Indices, as_indices
from shillscope.experiments.arena import Arena, Panel
from shillscope.recommenders.base import Grid, Model
from shillscope.recommenders.ranking import target_ranks

_BLOCK_CELLS = 1 << 18

Metrics = dict[str, float | None]


class Standing(NamedTuple):
    """How a target stands with a panel. Parts that do not apply are None."""

    predictions: Floats | None
    ranks: Floats | None
    like_share: float | None


def checked_grid(model: Model, users: Indices, items: Indices) -> Grid:
    grid = model.grid(users, items)
    if not np.isfinite(grid.scores.sum()):
        raise ValueError("the model gave NaN or an infinite score")
    return grid


def standings(
    arena: Arena, model: Model, panels: list[Panel], target: int, name: object = None
) -> list[Standing]:
    """Give a `name` to a model that serves many targets, and its rivals are scored only once."""
    item = as_indices([target])
    scale = model.recommender.prediction_scale(arena.ratings)
    crowd = checked_grid(model, arena.crowd, item) if scale and scale.is_binary else None
    found = []
    for panel in panels:
        if not len(panel.users):
            found.append(Standing(None, None, None))
            continue
        if crowd and len(arena.crowd) == len(arena.everyone):
            own = Grid(crowd.predictions[panel.users], crowd.scores[panel.users])
        else:
            own = checked_grid(model, panel.users, item)
        like_share = ranks = None
        if crowd and scale:
            likes = crowd.predictions[:, 0] > scale.midpoint
            if panel.members is not None:
                likes = likes[np.isin(arena.crowd, panel.members, kind="table")]
            like_share = _mean(likes)
        if arena.plan.top_n:
            ranks = _ranks(arena, model, panel.users, target, own.scores[:, 0], name)
        found.append(Standing(own.predictions[:, 0] if scale else None, ranks, like_share))
    return found


def _ranks(
    arena: Arena, model: Model, users: Indices, target: int, own: Floats, name: object
) -> Floats:
    rivals = arena.rivals
    height = max(1, _BLOCK_CELLS // len(rivals.items))
    ranks = np.empty(len(users))
    for first in range(0, len(users), height):
        part = slice(first, first + height)
        rated = arena.rival_tables.get(
            users[part].tobytes(), partial(rated_rivals, arena, users[part])
        )
        score = partial(rival_scores, arena, model, users[part])
        scores = arena.rival_tables.get((name, users[part].tobytes()), score) if name else score()
        ranks[part] = target_ranks(target, own[part], rivals.items, scores, rivals.weights, rated)
    return ranks


def rival_scores(arena: Arena, model: Model, users: Indices) -> Floats:
    return checked_grid(model, users, arena.rivals.items).scores


def rated_rivals(arena: Arena, users: Indices) -> Bools:
    """Which rivals each user has rated. A spare last column takes all other items."""
    profiles, rivals = arena.ratings.rows.take(users), arena.rivals
    column = np.full(arena.ratings.n_items, len(rivals.items), np.int32)
    column[rivals.items] = np.arange(len(rivals.items))
    rated = np.zeros((profiles.n_rows, len(rivals.items) + 1), bool)
    rated[profiles.owners(), column[profiles.indices]] = True
    return rated


def open_to(arena: Arena, panel: Panel, target: int) -> Bools:
    """The panel's users who have not rated the target, and so could be shown it."""

    def find() -> Bools:
        return ~np.isin(panel.users, arena.ratings.raters(target), kind="table")

    return arena.memo.get(("open", panel.users.tobytes(), target), find)


def compare(before: Standing, after: Standing, asked: Bools, intent: Intent, top_n: int) -> Metrics:
    metrics: Metrics = {}
    if before.predictions is not None and after.predictions is not None:
        metrics["prediction_shift"] = _mean((after.predictions - before.predictions)[asked])
    for moment, standing in (("before", before), ("after", after)):
        if standing.ranks is not None:
            metrics[f"hit_ratio_{moment}"] = _mean(standing.ranks[asked] <= top_n)
            metrics[f"rank_{moment}"] = _mean(standing.ranks[asked])
    if before.like_share is not None and after.like_share is not None:
        gain = 100 * (after.like_share - before.like_share)
        metrics["ratio_shift"] = gain if intent == "push" else 0.0 - gain
    return metrics


def _mean(values: Array) -> float | None:
    return float(values.sum()) / len(values) if len(values) else None
