"""Any model of the implicit library. Ratings are its confidences."""

import inspect
import warnings
from typing import Any

import numpy as np

from shillscope.core.arrays import Indices
from shillscope.recommenders.adapters.base import Adapter, Answers, by_user

_PADDING = -np.finfo(np.float32).max


class ImplicitAdapter(Adapter):
    @classmethod
    def predicts_ratings(cls, model: Any) -> bool:
        return False

    def train(self, model: Any) -> None:
        from scipy.sparse import csr_matrix

        self._matrix = csr_matrix(self.ratings.sparse())  # It refuses SciPy's newer arrays.
        self._matrix.eliminate_zeros()
        if hasattr(model, "item_factors"):  # A model that has factors would start from them.
            model.user_factors = model.item_factors = None
        quiet = "show_progress" in inspect.signature(model.fit).parameters
        with warnings.catch_warnings():
            # Its weighted neighbour models warn about a conversion of their own making.
            warnings.filterwarnings("ignore", "Method expects CSR input")
            model.fit(self._matrix.copy(), **({"show_progress": False} if quiet else {}))
        self._model = model

    def answer(self, users: Indices, items: Indices) -> Answers:
        scores = np.empty(len(users))
        line = np.empty(self.ratings.n_items)
        for user, places in by_user(users):
            wanted = np.unique(items[places])
            found, values = self._model.recommend(
                user,
                self._matrix[user],
                len(wanted),
                filter_already_liked_items=False,
                items=wanted,
            )
            line[wanted] = _PADDING
            line[found] = values
            scores[places] = line[items[places]]
        return Answers(scores, answered=~(scores <= _PADDING))
