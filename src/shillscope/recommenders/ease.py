"""EASE (Steck, 2019): each item's likes predicted from all the others by ridge regression."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pydantic import PositiveFloat
from scipy.linalg import cholesky, lapack, solve_triangular
from scipy.sparse import csr_array

from shillscope.core.arrays import Floats, Indices
from shillscope.core.errors import InputError
from shillscope.core.limits import require_memory
from shillscope.core.memo import Memo
from shillscope.ratings.matrix import Profiles, Ratings
from shillscope.ratings.rows import Rows
from shillscope.recommenders.base import Grid, Model
from shillscope.recommenders.likes import LearnsFromLikes, like_matrix

MOST_ITEMS = 15_000
"""The model is a dense items × items matrix: 1.8 GB at this size."""
_BLOCK = 512
_FEW_ITEMS = 16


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
        require_memory(
            8 * ratings.n_items**2, f"ease on {ratings.n_items:,} items", "Use implicit-mf."
        )
        super().check(ratings)

    def fit(self, ratings: Ratings) -> "EASEModel":
        self.check(ratings)
        likes = like_matrix(ratings.rows, self.least_like(ratings.scale), ratings.n_items)
        return EASEModel(self, ratings, precision(likes, self.regularization), Memo(24))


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

    recommender: EASE

    def __init__(
        self,
        recommender: EASE,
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
        likes = self._remember("likes", users, lambda: self._likes(self.profiles_of(users)))
        if len(items) <= _FEW_ITEMS:
            product = likes @ self._inverse[items].T
        else:
            product = self._remember("xP", users, lambda: likes @ self._inverse).take(items, axis=1)
        product -= (likes @ self._update.T) @ self._update[:, items]
        product /= self._diagonal[items]
        scores = np.subtract(likes[:, items].toarray(), product, out=product)
        return Grid(scores, scores, np.diff(likes.indptr)[:, None] > 0)

    def _remember(self, what: str, users: Indices, compute: Callable[[], Any]) -> Any:
        """Injected models share the memo, but each has its own users past the base's."""
        if users.max(initial=0) >= self.base.n_users:
            return compute()
        return self._products.get((what, users.tobytes()), compute)

    def _likes(self, rows: Rows) -> csr_array:
        return like_matrix(rows, self.recommender.least_like(self.base.scale), self.base.n_items)
