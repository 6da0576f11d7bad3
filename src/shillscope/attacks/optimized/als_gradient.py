"""The slope of weighted matrix factorization in the fake profiles, by implicit differentiation.

The factors minimise an energy E. For a loss L, the slope in a like x is −wᵀ ∂²E/∂θ∂x, where the
adjoint w solves Hw = ∂L/∂θ. Each call makes one sweep of the factors and one of the adjoint from
where the last call left them, so both keep up with the profiles as those change.
"""

import numpy as np
from scipy.sparse import csr_array

from shillscope.attacks.optimized.ascent import ListLoss
from shillscope.core.arrays import Array, Floats, vector_kernel
from shillscope.data.rows import Rows
from shillscope.recommenders.factor.als import FactorModel
from shillscope.recommenders.factor.implicit_mf import ImplicitMF
from shillscope.recommenders.factor.least_squares import moments, solve

_DECAY = 0.9
"""The adjoint fades, as the fit stops short of its minimum."""


class ALSGradient:
    def __init__(self, model: FactorModel, recommender: ImplicitMF) -> None:
        self._objective, self._alpha = model.objective, recommender.alpha
        self._real = model.objective.signal(model.base.rows)
        self._items, self._item_adjoint = model.items, np.zeros_like(model.items)

    def __call__(self, likes: Array, loss: ListLoss) -> Array:
        owners, places = np.nonzero(likes)
        shape = (len(likes), len(self._items))
        rows = self._real.stack(
            Rows.from_entries(owners, loss.items[places], likes[owners, places], shape)
        )
        columns = rows.transpose(len(self._items))
        by_user = self._system(rows, self._items)
        users = solve(*by_user)
        by_item = self._system(columns, users)
        self._items = items = solve(*by_item)

        shown = loss.items[np.column_stack((loss.rivals, np.full(len(loss.users), -1)))]
        scores = np.einsum("uk,urk->ur", users[loss.users], items[shown])
        own, rivals = loss.slopes(scores[:, -1], scores[:, :-1])
        where = loss.users.repeat(shown.shape[1]), shown.ravel()
        slopes = np.column_stack((rivals, own)).ravel()
        in_scores = csr_array((slopes, where), shape=(len(users), len(items)))

        earlier = _DECAY * self._item_adjoint
        adjoint = self._adjoint(by_user, rows, users, items, earlier, in_scores @ items)
        self._item_adjoint = self._adjoint(
            by_item, columns, items, users, adjoint, in_scores.T @ users
        )
        fakes, fake_adjoint = users[-len(likes) :], adjoint[-len(likes) :]
        offered, item_adjoint = items[loss.items], self._item_adjoint[loss.items]
        residuals = 1 / self._alpha + loss.confidence * (1 - fakes @ offered.T)
        return residuals * (fake_adjoint @ offered.T + fakes @ item_adjoint.T)

    def _system(self, rows: Rows, others: Floats) -> tuple[Floats, Floats]:
        every, objective = np.arange(rows.n_rows, dtype=np.int32), self._objective
        summed = moments(rows, every, objective.design(others))
        return summed, objective.ridge + objective.unrated(others)

    def _adjoint(
        self,
        system: tuple[Floats, Floats],
        rows: Rows,
        own: Floats,
        others: Floats,
        other_adjoint: Floats,
        slope: Floats,
    ) -> Floats:
        """One side's block of Hw = ∂L/∂θ. It has the matrices of that side's own least squares."""
        cross = others.T @ other_adjoint
        right = slope - own @ (cross + cross.T) / self._alpha
        _couple(rows, own, others, other_adjoint, 1 / self._alpha, right)
        return solve(*system, right)


@vector_kernel
def _couple(
    rows: Rows, own: Floats, others: Floats, adjoint: Floats, floor: float, right: Floats
) -> None:
    """Take from `right` what the other side's adjoint adds through each like."""
    for row in range(len(own)):
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            other = rows.indices[entry]
            score, moved = 0.0, 0.0
            for k in range(own.shape[1]):
                score += own[row, k] * others[other, k]
                moved += own[row, k] * adjoint[other, k]
            error, moved = rows.values[entry] * (score - 1) - floor, rows.values[entry] * moved
            for k in range(own.shape[1]):
                right[row, k] -= moved * others[other, k] + error * adjoint[other, k]
