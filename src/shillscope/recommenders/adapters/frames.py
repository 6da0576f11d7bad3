"""The user's own model: `fit(frame)`, then `predict(users, items)` on text ids."""

from typing import Any

from shillscope.core.arrays import Indices
from shillscope.core.errors import InputError
from shillscope.recommenders.adapters.base import Adapter, Answers


class FrameAdapter(Adapter):
    def train(self, model: Any) -> None:
        returned = self.source.bound(model)(self.ratings.to_frame())
        self._model = returned if hasattr(returned, "predict") else model
        if not hasattr(self._model, "predict"):
            raise InputError(
                f"{self.source.label} needs a predict(users, items) method, on itself or on what "
                "its fit returns. See docs/your-own-model.md."
            )

    def answer(self, users: Indices, items: Indices) -> Answers:
        ids = self.ratings.users.take(users).to_list(), self.ratings.items.take(items).to_list()
        scores = self.source.numbers(self._model.predict(*ids), len(users), "predictions")
        return Answers(scores, scores)
