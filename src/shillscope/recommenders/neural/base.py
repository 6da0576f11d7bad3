"""What the neural models share: the training loop, and scores as dot products.

They have no warm start. Training on from a fit misses most of what an attack does to a short
training from scratch, so they are made small enough to refit.
"""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any, Protocol

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from shillscope.core.arrays import Array, Floats, Indices
from shillscope.core.errors import InputError, missing_extra
from shillscope.data.ratings import Ratings
from shillscope.recommenders.base import Grid, Model
from shillscope.recommenders.factor.likes import LearnsFromLikes

Tensor = Any
Weights = dict[str, Tensor]

_BETAS = (0.8, 0.95)
"""Lower than Adam's defaults, since training takes only a few dozen steps."""


class Network(Protocol):
    """A model's formulas, on one set of ratings. Random draws use the seed, not PyTorch's RNG."""

    steps: int

    def start(self) -> dict[str, Array]:
        """Initial weights. New users change no other's, so a refit differs only by its data."""

    def loss(self, weights: Weights, step: int) -> Tensor: ...

    def vectors(self, weights: Weights) -> tuple[Tensor, Tensor]:
        """For each user and for each item. A score is their dot product."""


class Neural(LearnsFromLikes):
    factors: PositiveInt = 32
    """The length of each embedding."""
    epochs: PositiveInt
    """Passes over the likes."""
    learning_rate: PositiveFloat
    """Adam's, for the first half of the training. It then falls in a line to 0."""
    regularization: NonNegativeFloat
    """The weight of the embeddings' squared length, against the loss summed over all likes."""
    seed: NonNegativeInt = 0

    @abstractmethod
    def network(self, ratings: Ratings) -> Network: ...

    def check(self, ratings: Ratings) -> None:
        if find_spec("torch") is None:
            raise missing_extra("torch", self.name)
        super().check(ratings)

    def remarks(self, ratings: Ratings) -> list[str]:
        return [] if ratings.scale.is_counts else super().remarks(ratings)

    def fit(self, ratings: Ratings) -> "NeuralModel":
        self.check(ratings)
        with _own_settings():
            network = self.network(ratings)
            vectors = network.vectors(_trained(network, self.learning_rate))
        if not all(side.isfinite().all() for side in vectors):
            raise InputError(f"{self.label} diverged. Lower its learning_rate.")
        return NeuralModel(self, ratings, *(side.numpy().astype(np.float64) for side in vectors))


class NeuralModel(Model):
    def __init__(self, recommender: Neural, base: Ratings, users: Floats, items: Floats) -> None:
        super().__init__(recommender, base)
        self._users, self._items = users, items

    def grid(self, users: Indices, items: Indices) -> Grid:
        scores = self._users[users] @ self._items[items].T
        return Grid(scores, scores)


@contextmanager
def _own_settings() -> Iterator[None]:
    """Gradients on, and one thread: trials run in parallel, and results must not vary by cores."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(before)


def _trained(network: Network, rate: float) -> Weights:
    import torch

    weights = {
        name: torch.tensor(values, dtype=torch.float32, requires_grad=True)
        for name, values in network.start().items()
    }
    optimizer = torch.optim.Adam(weights.values(), betas=_BETAS, fused=True)
    for step in range(network.steps):
        optimizer.param_groups[0]["lr"] = rate * min(1, 2 * (1 - step / network.steps))
        optimizer.zero_grad()
        network.loss(weights, step).backward()
        optimizer.step()
    return {name: values.detach() for name, values in weights.items()}
