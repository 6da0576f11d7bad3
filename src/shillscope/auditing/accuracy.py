"""Held-out accuracy. It stands beside robustness, as a model that ignores its data is robust."""

import numpy as np

from shillscope.auditing.guard import attempt, exclusive
from shillscope.auditing.metrics import Metrics
from shillscope.auditing.sampling import hold_out
from shillscope.auditing.scenario import Scenario
from shillscope.auditing.trials import Row, failure
from shillscope.core.arrays import Floats, Indices, as_indices
from shillscope.data.ratings import Ratings
from shillscope.recommenders.base import Model
from shillscope.recommenders.popularity import Popular

LIST_LENGTH = 10


def run_accuracy(scenario: Scenario, number: int, defended: bool) -> list[Row]:
    recommender, defence = scenario.recommenders[number], scenario.plan.defence
    row: Row = {"recommender": recommender.label, "mask": scenario.view.masking.label}
    row["defence"] = defence.label if defence and defended else None

    def evaluate() -> Metrics:
        latest = recommender.is_sequential
        train, test, held = scenario.splits.get(latest, lambda: _masked_split(scenario, latest))
        found: Metrics = {}
        if defended and scenario.defence:
            removed = scenario.defence.dropped_unattacked
            held, found["removed_users"] = removed.applied(held), int(removed.users.sum())
        items = scenario.sample.rivals.items
        with exclusive(recommender):
            model = scenario.models.fit(recommender, held, train)
            found |= errors(model, test)
            if scenario.plan.top_n:
                found["ndcg"] = ndcg(model, test, items)
                found["popular_ndcg"] = ndcg(Popular().fit(held), test, items)
        return found

    outcome = attempt(evaluate)
    return [row | (failure(outcome) if isinstance(outcome, Exception) else outcome)]


def _masked_split(scenario: Scenario, latest: bool) -> tuple[Ratings, Ratings, Ratings]:
    """A model of what comes next must not see the future, so it is tested on the `latest`."""
    train, test = hold_out(scenario.ratings, scenario.rng("hold out"), latest)
    return train, test, scenario.view.as_held(train)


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
    _, _, each = ranked(model, test, items)
    return float(each.mean()) if len(each) else None


def ranked(model: Model, test: Ratings, items: Indices | None) -> tuple[Indices, Indices, Floats]:
    """The users with a held-out like, their lists, and the nDCG of each."""
    likes = test.rows.keep(test.scale.liked(test.rows.values))
    users = as_indices(np.flatnonzero(likes.lengths()))
    if not len(users):
        return users, users.reshape(0, LIST_LENGTH), np.empty(0)
    listed, _ = model.top(users, LIST_LENGTH, items)
    width = np.int64(test.n_items)
    hits = np.isin(users[:, None] * width + listed, likes.owners() * width + likes.indices)
    gains = 1 / np.log2(np.arange(LIST_LENGTH) + 2)
    ideal = np.cumsum(gains)[np.minimum(likes.lengths()[users], LIST_LENGTH) - 1]
    return users, listed, (hits & (listed >= 0)) @ gains[: listed.shape[1]] / ideal
