"""Held-out accuracy. It stands beside robustness, as a model that ignores its data is robust."""

from typing import NamedTuple

import numpy as np

from shillscope.core.arrays import Indices, as_indices
from shillscope.experiments.arena import Arena, attempt, exclusive
from shillscope.experiments.defence import removed_unattacked
from shillscope.experiments.metrics import Metrics
from shillscope.experiments.sampling import sample_users
from shillscope.experiments.trials import Row, failure
from shillscope.ratings.matrix import Ratings
from shillscope.recommenders.base import Model
from shillscope.recommenders.charts import Popular

HELD_OUT = 0.2
LIST_LENGTH = 10
_MOST_USERS, _LEAST_USERS = 2000, 200
_USERS_TIMES_RATINGS = 2e9
"""Scoring one user can touch all ratings, so large data gets fewer test users."""


class Split(NamedTuple):
    train: Ratings
    test: Ratings


def hold_out(ratings: Ratings, rng: np.random.Generator) -> Split:
    """Hide a fifth of the ratings of some users. Each keeps at least one."""
    size = int(np.clip(_USERS_TIMES_RATINGS / len(ratings), _LEAST_USERS, _MOST_USERS))
    users = sample_users(ratings, np.flatnonzero(ratings.user_counts > 1), size, rng)
    indptr, entries = ratings.rows.entries(users)
    lengths = np.diff(indptr)
    owners = np.repeat(np.arange(len(users)), lengths)
    shuffled = entries[np.lexsort((rng.random(len(entries)), owners))]
    quotas = np.maximum(1, np.rint(HELD_OUT * lengths))
    hidden = np.zeros(len(ratings), bool)
    hidden[shuffled[np.arange(len(entries)) - indptr[owners] < quotas[owners]]] = True
    return Split(ratings.keep(~hidden), ratings.keep(hidden))


def run_accuracy(arena: Arena, number: int, defended: bool) -> list[Row]:
    recommender, defence = arena.recommenders[number], arena.plan.defence
    row: Row = {"recommender": recommender.label, "mask": arena.mask_label}
    row["defence"] = defence.label if defence and defended else None

    def evaluate() -> Metrics:
        train, test, held = arena.scratch.get("split", lambda: _masked_split(arena))
        found: Metrics = {}
        if defended:
            removed = removed_unattacked(arena)
            held, found["removed_users"] = held.without_users(removed), int(removed.sum())
        items = arena.rivals.items
        with exclusive(recommender):
            model = arena.fit(recommender, held, train)
            found |= errors(model, test)
            if arena.plan.top_n:
                found["ndcg"] = ndcg(model, test, items)
                found["popular_ndcg"] = ndcg(Popular().fit(held), test, items)
        return found

    outcome = attempt(evaluate)
    return [row | (failure(outcome) if isinstance(outcome, Exception) else outcome)]


def _masked_split(arena: Arena) -> tuple[Ratings, Ratings, Ratings]:
    train, test = hold_out(arena.ratings, arena.rng("hold out"))
    return train, test, arena.as_held(train)


def errors(model: Model, test: Ratings) -> Metrics:
    """MAE and RMSE, and coverage: the share of predictions that are no fallback."""
    scale = model.recommender.prediction_scale(test)
    if scale is None or not len(test):
        return {}
    found = model.pairs(test.rows.owners(), test.rows.indices)
    error = found.predictions - test.rows.values
    return {
        "mae": float(np.abs(error).mean()),
        "rmse": float(np.sqrt(np.mean(error**2))),
        "coverage": float(np.mean(found.covered)),
    }


def ndcg(model: Model, test: Ratings, items: Indices | None = None) -> float | None:
    """nDCG@10, where a held-out like is a hit, over the users who have one."""
    likes = test.rows.keep(test.scale.liked(test.rows.values))
    users = as_indices(np.flatnonzero(likes.lengths()))
    if not len(users):
        return None
    listed, _ = model.top(users, LIST_LENGTH, items)
    width = np.int64(test.n_items)
    hits = np.isin(users[:, None] * width + listed, likes.owners() * width + likes.indices)
    gains = 1 / np.log2(np.arange(LIST_LENGTH) + 2)
    ideal = np.cumsum(gains)[np.minimum(likes.lengths()[users], LIST_LENGTH) - 1]
    return float(np.mean((hits & (listed >= 0)) @ gains[: listed.shape[1]] / ideal))
