"""EASE (Steck, 2019): each item's likes predicted from all the others by ridge regression."""

import numpy as np
from pydantic import PositiveFloat
from scipy.linalg import cholesky, lapack, solve_triangular
from scipy.sparse import csr_array

from shillscope.core.arrays import Floats, Indices
from shillscope.core.errors import InputError
from shillscope.core.memo import Memo
from shillscope.ratings.matrix import Profiles, Ratings
from shillscope.ratings.rows import Rows
from shillscope.recommenders.base import Grid, Model, Recommender
from shillscope.recommenders.likes import LearnsFromLikes, like_matrix

MOST_ITEMS = 15_000
"""The model is a dense items × items matrix: 1.8 GB at this size."""
_BLOCK = 512


class EASE(LearnsFromLikes):
    """Item-to-item weights in closed form, with no item allowed to predict itself."""

    name = "ease"

    regularization: PositiveFloat = 250.0

    def check(self, ratings: Ratings) -> None:
        if ratings.n_items > MOST_ITEMS:
            raise InputError(
                f"ease keeps a weight for every pair of items, so it takes at most {MOST_ITEMS:,} "
                f"items, and this data has {ratings.n_items:,}. Use implicit-mf."
            )

    def fit(self, ratings: Ratings) -> "EASEModel":
        self.check(ratings)
        likes = like_matrix(ratings.rows, ratings.scale, ratings.n_items)
        return EASEModel(self, ratings, precision(likes, self.regularization), Memo(4))


def precision(likes: csr_array, regularization: float) -> Floats:
    """P = (XᵀX + λI)⁻¹, made in place so that only one items × items matrix ever exists."""
    size, by_item = likes.shape[1], likes.T.tocsr()
    matrix = np.empty((size, size))
    for start in range(0, size, _BLOCK):
        (by_item[start : start + _BLOCK] @ likes).toarray(out=matrix[start : start + _BLOCK])
    matrix.flat[:: size + 1] += regularization
    factor = cholesky(matrix.T, overwrite_a=True, check_finite=False)
    lower = lapack.dpotri(factor, overwrite_c=True)[0].T
    for start in range(0, size, _BLOCK):
        block = slice(start, start + _BLOCK)
        lower[block, start:] += np.tril(lower[start:, block], -1).T
    return lower


class EASEModel(Model):
    """A score is x − xP / diag(P). Injected accounts change P to P − WᵀW."""

    def __init__(
        self,
        recommender: Recommender,
        base: Ratings,
        inverse: Floats,
        products: Memo,
        injected: Profiles | None = None,
    ) -> None:
        super().__init__(recommender, base, injected)
        self._inverse, self._products = inverse, products
        self._update = np.empty((0, base.n_items))
        if injected is not None:
            # The Woodbury identity: W = L⁻¹FP, where LLᵀ = I + FPFᵀ.
            fakes = self._likes(injected.rows)
            spread = fakes @ inverse
            root = cholesky(np.eye(len(injected)) + fakes @ spread.T, lower=True)
            self._update = solve_triangular(root, spread, lower=True, check_finite=False)
        self._diagonal = inverse.diagonal() - np.einsum("ij,ij->j", self._update, self._update)

    def _inject(self, profiles: Profiles) -> Model:
        if self.injected is not None or 2 * len(profiles) > self.base.n_items:
            return super()._inject(profiles)  # With so many accounts, a refit costs less.
        return EASEModel(self.recommender, self.base, self._inverse, self._products, profiles)

    def tile_shape(self, n_users: int, n_items: int) -> tuple[int, int]:
        # Each user costs a whole line of xP, however few items are asked for.
        return super().tile_shape(n_users, self.base.n_items)[0], n_items

    def grid(self, users: Indices, items: Indices) -> Grid:
        def multiply() -> tuple[csr_array, Floats, Floats]:
            likes = self._likes(self.profiles_of(users))
            return likes, likes.toarray(), likes @ self._inverse

        # Injected models share the memo, and each has its own users past the base's.
        shared = users.max(initial=0) < self.base.n_users
        likes, dense, product = (
            self._products.get(users.tobytes(), multiply) if shared else multiply()
        )
        product = product[:, items] - (likes @ self._update.T) @ self._update[:, items]
        scores = dense[:, items] - product / self._diagonal[items]
        return Grid(scores, scores, dense.any(axis=1, keepdims=True))

    def _likes(self, rows: Rows) -> csr_array:
        return like_matrix(rows, self.base.scale, self.base.n_items)
