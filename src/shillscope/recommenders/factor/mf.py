"""Biased matrix factorization."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from shillscope.core.arrays import Floats, Longs
from shillscope.core.errors import InputError
from shillscope.data.ratings import Ratings
from shillscope.data.rows import Rows
from shillscope.data.scale import Scale
from shillscope.recommenders.base import Grid
from shillscope.recommenders.factor.als import Factorization
from shillscope.recommenders.factor.least_squares import Design


class MatrixFactorization(Factorization):
    """The mean rating, plus a user's and an item's bias, plus the product of their factors."""

    name = "mf"

    regularization: PositiveFloat = 10.0
    bias_regularization: PositiveFloat = 5.0
    caution: NonNegativeFloat = 4.0
    """Standard errors taken off an item's score in top-N lists. 0 ranks by predicted rating."""

    def check(self, ratings: Ratings) -> None:
        if ratings.scale.is_clicks:
            raise InputError(
                f"{self.name} needs ratings, not clicks or counts. Use implicit-mf or ease."
            )
        super().check(ratings)

    def objective(self, ratings: Ratings) -> "RatingError":
        unit = spread(ratings.scale)
        ridge = np.diag([self.regularization * unit] * self.factors + [self.bias_regularization])
        return RatingError(ratings.scale, ratings.mean, len(ratings), ridge, self.caution * unit)


def spread(scale: Scale) -> float:
    """The standard deviation of uniform ratings: a unit that no attack can change."""
    return float(np.sqrt(scale.span * (scale.span + 2 * (scale.step or 0.0)) / 12))


@dataclass(frozen=True)
class RatingError:
    """The `Objective` on rating values. A fit is the factors, then the bias."""

    scale: Scale
    mean: float
    n_ratings: int
    ridge: Floats
    discount: float
    limit: float = np.inf
    """Residuals past this count linearly, not squared."""

    def signal(self, rows: Rows) -> Rows:
        return rows

    def start(self, noise: Floats) -> Floats:
        return np.column_stack((0.3 * spread(self.scale) ** 0.5 * noise, np.zeros(len(noise))))

    def design(self, fits: Floats) -> Design:
        return Design.of(fits, -self.mean, biased=True, limit=self.limit, weighted=False)

    def unrated(self, fits: Floats) -> float:
        return 0.0

    def including(self, added: Rows) -> "RatingError":
        n_ratings = self.n_ratings + len(added.values)
        change = (added.values.sum() - self.mean * len(added.values)) / max(n_ratings, 1)
        return replace(self, mean=self.mean + change, n_ratings=n_ratings)

    def doubt(self, item_counts: Longs | Floats) -> Floats:
        """What an item's score loses for resting on few ratings."""
        return self.discount / np.sqrt(item_counts + self.ridge[-1, -1])

    def grid(self, users: Floats, items: Floats, item_counts: Longs) -> Grid:
        left = np.column_stack((users[:, :-1], np.ones(len(users)), users[:, -1] + self.mean))
        scores = left @ np.column_stack((items, np.ones(len(items)))).T
        predictions = scores.clip(self.scale.low, self.scale.high)
        scores -= self.doubt(item_counts)
        return Grid(predictions, scores, item_counts > 0)
