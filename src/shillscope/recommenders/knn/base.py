"""What the neighbourhood models share: predictions, and a ranking that discounts thin evidence."""

from typing import Literal

import numpy as np

from shillscope.core.arrays import Floats, Indices, Longs, kernel
from shillscope.core.errors import InputError
from shillscope.data.ratings import Ratings
from shillscope.recommenders.base import Grid, Recommender
from shillscope.recommenders.incremental import IncrementalModel
from shillscope.recommenders.knn.neighbours import Votes

_DOUBT = 0.1
"""Imagined bottom ratings for each item, as a share of the count that a typical rating joins."""
_LEAST_DOUBT = 5.0


def doubt(item_counts: Longs) -> Floats:
    """For each line of counts."""
    squares = np.einsum("...i,...i", item_counts, item_counts)
    return np.maximum(_LEAST_DOUBT, _DOUBT * squares / np.maximum(item_counts.sum(axis=-1), 1))


class NeighbourhoodRecommender(Recommender):
    ranking: Literal["evidence", "prediction"] = "evidence"
    """`prediction` ranks by predicted rating alone, which fills lists with barely rated items."""

    def check(self, ratings: Ratings) -> None:
        if ratings.scale.is_clicks:
            raise InputError(f"{self.name} needs ratings, not clicks or counts.")


class NeighbourhoodModel(IncrementalModel):
    recommender: NeighbourhoodRecommender

    def trust(self, item_counts: Longs) -> Floats:
        """For each line of counts, the share of a prediction that each item's score keeps."""
        if self.recommender.ranking == "prediction":
            return np.ones(item_counts.shape)
        return item_counts / (item_counts + doubt(item_counts)[..., None])

    def answer(
        self, baseline: Floats, votes: Votes, items: Indices, trust: Floats | None = None
    ) -> Grid:
        """The baseline, a column for users or a row for items, plus the neighbours' offset."""
        if trust is None:
            trust = self.memo.get("trust", lambda: self.trust(self.item_counts))[items]
        scale, shape = self.base.scale, (len(votes.total), len(items))
        predictions, scores = np.empty(shape), np.empty(shape)
        lines = np.zeros(len(scores)), np.zeros(len(items))
        lines[baseline.ndim == 1][:] = baseline.ravel()
        fill_answers(
            *votes, *lines, trust, float(scale.low), float(scale.high), predictions, scores
        )
        return Grid(predictions, scores, votes.weight[:, : len(items)] > 0)


@kernel
def fill_answers(
    totals: Floats,
    weights: Floats,
    by_user: Floats,
    by_item: Floats,
    trust: Floats,
    low: float,
    high: float,
    predictions: Floats,
    scores: Floats,
) -> None:
    """With no neighbour, the weighted mean is 0."""
    for user in range(len(scores)):
        for item in range(len(trust)):
            value = totals[user, item] / max(weights[user, item], 1e-300) + (
                by_user[user] + by_item[item]
            )
            predictions[user, item] = min(max(value, low), high)
            scores[user, item] = (value - low) * trust[item] + low
