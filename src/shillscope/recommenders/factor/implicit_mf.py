"""Weighted matrix factorization for clicks and purchases (Hu, Koren and Volinsky, 2008)."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field, PositiveFloat

from shillscope.core.arrays import Floats, Longs
from shillscope.data.ratings import Ratings
from shillscope.data.rows import Rows
from shillscope.recommenders.base import Grid
from shillscope.recommenders.factor.als import Factorization
from shillscope.recommenders.factor.least_squares import Design
from shillscope.recommenders.factor.likes import LearnsFromLikes, likes_in

_SMALL_ATTACK = 0.02
_QUICK_REFIT = 300_000


class ImplicitMF(LearnsFromLikes, Factorization):
    """Fits 1 to each like with weight 1 + `alpha`, and 0 to every other pair with weight 1.

    On counts, a like has the weight 1 + `alpha` × its confidence.
    """

    name = "implicit-mf"
    approximation = (
        f"{Factorization.approximation}; on up to {_QUICK_REFIT:,} ratings, attacks larger than "
        f"{_SMALL_ATTACK:.0%} get a refit"
    )

    factors: int = Field(16, ge=1, le=256)
    regularization: PositiveFloat = 20.0
    alpha: PositiveFloat = 2.0

    def needs_refit(self, ratings: Ratings, accounts: int) -> bool:
        # A large attack takes over a whole factor, which real users then adapt to.
        return accounts > _SMALL_ATTACK * ratings.n_users and len(ratings) <= _QUICK_REFIT

    def objective(self, ratings: Ratings) -> "LikeError":
        ridge = np.eye(self.factors) * self.regularization / self.alpha
        return LikeError(
            self.least_like(ratings.scale), self.alpha, ridge, weighted=ratings.scale.is_counts
        )


@dataclass(frozen=True)
class LikeError:
    """The `Objective` on likes, divided by alpha so that each like has weight 1."""

    least_like: float
    alpha: float
    ridge: Floats
    weighted: bool
    """Whether likes have confidences."""

    def signal(self, rows: Rows) -> Rows:
        return likes_in(rows, self.least_like, self.weighted)

    def start(self, noise: Floats) -> Floats:
        return 0.1 * noise

    def design(self, fits: Floats) -> Design:
        return Design.of(fits, 1 / self.alpha, biased=False, limit=np.inf, weighted=self.weighted)

    def unrated(self, fits: Floats) -> Floats:
        return fits.T @ fits / self.alpha

    def including(self, added: Rows) -> "LikeError":
        return self

    def grid(self, users: Floats, items: Floats, item_counts: Longs) -> Grid:
        scores = users @ items.T
        return Grid(scores, scores, item_counts > 0)
