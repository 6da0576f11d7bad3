"""A LensKit scorer, or a pipeline with a `scorer` node."""

from typing import Any

import numpy as np

from shillscope.core.arrays import Floats, Indices, as_indices
from shillscope.core.errors import InputError
from shillscope.core.plugins import Source
from shillscope.recommenders.adapters.base import Adapter, Answers, by_user

_PREDICTING = {
    "BiasScorer",
    "BiasedMFScorer",
    "BiasedSVDScorer",
    "FlexMFExplicitScorer",
    "FunkSVDScorer",
}
_PROBE = 20


class LensKitAdapter(Adapter):
    @classmethod
    def accept(cls, source: Source) -> None:
        if _pipeline(source.fresh()).node("scorer", missing="none") is None:
            raise InputError(f"The pipeline of {source.label} needs a node called 'scorer'.")

    @classmethod
    def predicts_ratings(cls, model: Any) -> bool:
        from lenskit.pipeline import Pipeline

        if isinstance(model, Pipeline):
            return model.node("rating-predictor", missing="none") is not None
        is_explicit = getattr(model.config, "feedback", None) == "explicit"
        return is_explicit or any(kind.__name__ in _PREDICTING for kind in type(model).__mro__)

    def train(self, model: Any) -> None:
        from lenskit.data import from_interactions_df

        ratings = self.ratings
        frame = ratings.to_frame().rename({"time": "timestamp"}, strict=False)
        self._pipeline = _pipeline(model)
        self._pipeline.train(from_interactions_df(frame.to_pandas()))
        # NaN is how LensKit says "no answer", so a broken model shows only by never having one.
        users = as_indices(np.argsort(-ratings.user_counts, kind="stable")[:_PROBE])
        items = ratings.by_popularity[:_PROBE]
        pairs = users.repeat(len(items)), np.tile(items, len(users))
        if np.isnan(self._run(*pairs)).all():
            raise InputError(f"{self.source.label} gave NaN for all the most rated items.")

    def answer(self, users: Indices, items: Indices) -> Answers:
        scores = self._run(users, items)
        return Answers(scores, answered=~np.isnan(scores))

    def _run(self, users: Indices, items: Indices) -> Floats:
        from lenskit.data import ItemList

        scores = np.empty(len(users))
        for user, places in by_user(users):
            wanted, back = np.unique(items[places], return_inverse=True)
            asked = ItemList(item_ids=self.ratings.items.take(wanted).to_numpy())
            scored = self._pipeline.run("scorer", query=self.ratings.users[user], items=asked)
            scores[places] = scored.scores()[back]
        return scores


def _pipeline(model: Any) -> Any:
    """A scorer alone does not know its users' histories: a pipeline looks them up."""
    from lenskit.pipeline import Pipeline, topn_pipeline

    return model if isinstance(model, Pipeline) else topn_pipeline(model)
