"""What the models for clicks and purchases share: they see only likes, and only rank."""

import numpy as np
from scipy.sparse import csr_array

from shillscope.ratings.matrix import Ratings
from shillscope.ratings.rows import Rows
from shillscope.ratings.scale import Scale
from shillscope.recommenders.base import Recommender


class LearnsFromLikes(Recommender):
    """Every click is a like, and so is a rating above the scale's midpoint."""

    def prediction_scale(self, ratings: Ratings) -> None:
        return None

    def remarks(self, ratings: Ratings) -> list[str]:
        if ratings.scale.is_clicks:
            return []
        return [
            f"{self.label} learns only from ratings above {ratings.scale.midpoint:g}, and ranks "
            "items without predicting ratings."
        ]


def likes_in(rows: Rows, scale: Scale) -> Rows:
    """The likes among these ratings, each with the value 1."""
    liked = rows if scale.is_clicks else rows.keep(scale.liked(rows.values))
    return liked.with_values(np.ones(len(liked.values)))


def like_matrix(rows: Rows, scale: Scale, n_columns: int) -> csr_array:
    """The same, for SciPy."""
    indptr, indices, ones = likes_in(rows, scale)
    return csr_array((ones, indices, indptr.astype(np.int32)), shape=(rows.n_rows, n_columns))
