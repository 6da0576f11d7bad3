"""What a model says about a batch of targets, and how that changes under attack."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from shillscope.attacks.base import Intent
from shillscope.auditing.sample import Panel
from shillscope.auditing.scenario import Scenario
from shillscope.core.arrays import Array, Bools, Floats, Indices, as_indices
from shillscope.recommenders.base import Attacked, Grid, Model, Recommender
from shillscope.recommenders.ranking import target_ranks

_BLOCK_CELLS = 1 << 18

Metrics = dict[str, float | None]


class Standings(NamedTuple):
    """How some targets (rows) stand with a panel's users. Parts that do not apply are None."""

    predictions: Floats | None
    ranks: Floats | None
    like_shares: Floats | None


class Batch(NamedTuple):
    """A model for each target."""

    targets: Indices
    model: Callable[[int], Model]
    """By the target's place."""
    together: Attacked | None = None
    """All of them at once, where the model has such a way."""
    name: object = None
    """Name a model that serves many batches, and its rivals are scored only once."""
    is_one: bool = False
    """Whether all the targets have the same model."""

    @classmethod
    def of(cls, model: Model, targets: Sequence[int], name: object = None) -> "Batch":
        return cls(as_indices(targets), lambda _: model, name=name, is_one=True)

    def predictions(self, users: Indices) -> Floats:
        if self.together:
            return self.together.predictions(users)
        if self.is_one:
            return checked_grid(self.model(0), users, self.targets).predictions.T
        items = enumerate(self.targets[:, None])
        return np.array([checked_grid(self.model(n), users, i).predictions[:, 0] for n, i in items])


def checked_grid(model: Model, users: Indices, items: Indices) -> Grid:
    grid = model.grid(users, items)
    if not np.isfinite(grid.scores.sum()):
        raise ValueError("the model gave NaN or an infinite score")
    return grid


def standings(
    scenario: Scenario, recommender: Recommender, batch: Batch, panels: list[Panel]
) -> list[Standings]:
    sample, scale = scenario.sample, recommender.prediction_scale(scenario.ratings)
    votes = batch.predictions(sample.voters) if scale and scale.is_binary else None
    found = []
    for panel in panels:
        predictions = ranks = like_shares = None
        if len(panel.users) and votes is not None and scale:
            members = sample.voters if panel.members is None else panel.members
            likes = votes[:, np.isin(sample.voters, members, kind="table")] > scale.midpoint
            like_shares = likes.mean(axis=1) if likes.size else None
            if len(sample.voters) == scenario.ratings.n_users:
                predictions = votes[:, panel.users]
        if len(panel.users) and scale and predictions is None:
            predictions = batch.predictions(panel.users)
        if len(panel.users) and scenario.plan.top_n:
            ranks = _ranks(scenario, batch, panel.users)
        found.append(Standings(predictions, ranks, like_shares))
    return found


def _ranks(scenario: Scenario, batch: Batch, users: Indices) -> Floats:
    rivals, rated = scenario.sample.rivals, scenario.sample.rated_rivals
    height = max(1, _BLOCK_CELLS // len(rivals.items))
    parts = [users[first : first + height] for first in range(0, len(users), height)]
    if batch.together:
        return np.hstack([batch.together.ranks(part, *rivals, rated(part)) for part in parts])

    def rank(place: int, part: Indices) -> Floats:
        model, target = batch.model(place), int(batch.targets[place])
        score, key = partial(rival_scores, scenario, model, part), (batch.name, part.tobytes())
        scores = scenario.models.rival_scores.get(key, score) if batch.name else score()
        if len(rivals.items) < scenario.ratings.n_items:
            own = checked_grid(model, part, as_indices([target])).scores[:, 0]
        else:
            own = scores[:, target]
        return target_ranks(target, own, rivals.items, scores, rivals.weights, rated(part))

    places = range(len(batch.targets))
    return np.hstack([[rank(place, part) for place in places] for part in parts])


def rival_scores(scenario: Scenario, model: Model, users: Indices) -> Floats:
    return checked_grid(model, users, scenario.sample.rivals.items).scores


def compare(
    before: Standings, after: Standings, asked: Bools, intent: Intent, top_n: int
) -> list[Metrics]:
    """For each target, the means over the users who are `asked` about it."""
    counts, columns = asked.sum(axis=1), {}

    def means(values: Array) -> list[float | None]:
        sums = np.ascontiguousarray(values * asked).sum(axis=1).tolist()
        return [total / n if n else None for total, n in zip(sums, counts.tolist(), strict=True)]

    if before.predictions is not None and after.predictions is not None:
        columns["prediction_shift"] = means(after.predictions - before.predictions)
    for moment, standing in (("before", before), ("after", after)):
        if standing.ranks is not None:
            columns[f"hit_ratio_{moment}"] = means(standing.ranks <= top_n)
            columns[f"rank_{moment}"] = means(standing.ranks)
    if before.like_shares is not None and after.like_shares is not None:
        gains = 100 * (after.like_shares - before.like_shares)
        columns["ratio_shift"] = (gains if intent == "push" else 0.0 - gains).tolist()
    return [{name: values[n] for name, values in columns.items()} for n in range(len(asked))]
