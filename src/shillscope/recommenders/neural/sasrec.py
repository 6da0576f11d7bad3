"""SASRec (Kang and McAuley, 2018): self-attention over a user's latest likes."""

from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from shillscope.core.arrays import Array, Longs
from shillscope.core.limits import require_memory
from shillscope.core.seeds import scramble, stream
from shillscope.data.ratings import Ratings
from shillscope.recommenders.neural.base import Neural, Tensor, Weights
from shillscope.recommenders.sequential.order import liked_sequences, require_times

_BATCHES = 8
_MOST_NEGATIVES = 256


class SASRec(Neural):
    """Causal attention blocks, with one head, learn to predict each like from those before it.

    The loss is a sampled softmax in place of the paper's one negative for each like, and weight
    decay stands in for its dropout. Both suit a training of a few epochs.
    """

    name = "sasrec"
    reads_times = is_sequential = True

    length: Annotated[int, Field(ge=1, le=500)] = 20
    """How many of a user's latest likes it attends to."""
    history: PositiveInt = 40
    """How many of a user's latest likes it learns to predict, rounded up to whole `length`s."""
    blocks: Annotated[int, Field(ge=1, le=8)] = 1
    factors: PositiveInt = 24
    epochs: PositiveInt = 8
    learning_rate: PositiveFloat = 0.03
    regularization: NonNegativeFloat = 2.0

    def check(self, ratings: Ratings) -> None:
        require_times(ratings, self.name)
        super().check(ratings)
        each = 4 * (3 * _MOST_NEGATIVES + self.blocks * (16 * self.factors + 4 * self.length))
        needed = each * (len(ratings) + self.length * ratings.n_users) / _BATCHES
        require_memory(needed, f"sasrec on {len(ratings):,} ratings", "Use co-visit.")

    def network(self, ratings: Ratings) -> "Attention":
        return Attention(self, ratings)


class Attention:
    def __init__(self, settings: SASRec, ratings: Ratings) -> None:
        self._settings, self.steps = settings, settings.epochs * _BATCHES
        self._blank = ratings.n_items
        likes = liked_sequences(ratings.events, settings.least_like(ratings.scale))
        owners, ages = likes.owners().astype(np.int64), likes.values.astype(np.int64)

        def windows(lasts: Longs, firsts: Longs, width: int) -> Longs:
            places = lasts[:, None] + np.arange(1 - width, 1)
            items = likes.indices[places.clip(0)].astype(np.int64)
            return np.where(places >= firsts[:, None], items, self._blank)

        firsts = likes.indptr[owners]
        is_learnt = (ages < settings.history) & (np.arange(len(ages)) > firsts)
        lasts = np.flatnonzero(is_learnt & (ages % settings.length == 0))
        self._windows = windows(lasts, firsts[lasts], settings.length + 1)
        self._latest = windows(likes.indptr[1:] - 1, likes.indptr[:-1], settings.length)
        # A window's batch is a hash of its user and age, so new accounts move no other window.
        self._names = scramble(owners[lasts] << 32 | ages[lasts])

    def start(self) -> dict[str, Array]:
        size, normal = self._settings.factors, stream(self._settings.seed, "sasrec").normal
        weights = {
            "items": normal(0, 0.02, (self._blank + 1, size)),
            "places": normal(0, 0.02, (self._settings.length, size)),
        }
        for block in range(self._settings.blocks):
            weights[f"attend {block}"] = normal(0, size**-0.5, (size, 3 * size))
            weights[f"in {block}"] = normal(0, size**-0.5, (size, size))
            weights[f"out {block}"] = normal(0, 0.1 * size**-0.5, (size, size))
        return weights

    def states(self, weights: Weights, windows: Longs) -> Tensor:
        """Windows × places × factors. Each place sees only the likes up to it."""
        import torch
        from torch.nn.functional import embedding, layer_norm

        size, length = self._settings.factors, self._settings.length
        seen = np.tri(length, dtype=bool) & (windows != self._blank)[:, None]
        mask = torch.from_numpy(~(seen | np.eye(length, dtype=bool)) * np.float32(-1e9))
        state = embedding(torch.tensor(windows), weights["items"]) + weights["places"]
        for block in range(self._settings.blocks):
            state = layer_norm(state, [size])
            query, key, value = (state @ weights[f"attend {block}"]).chunk(3, dim=-1)
            state = state + mask.baddbmm(query, key.mT, alpha=size**-0.5).softmax(-1) @ value
            hidden = (layer_norm(state, [size]) @ weights[f"in {block}"]).relu()
            state = state + hidden @ weights[f"out {block}"]
        return layer_norm(state, [size])

    def vectors(self, weights: Weights) -> tuple[Tensor, Tensor]:
        import torch

        parts = np.array_split(self._latest, _BATCHES)
        users = torch.cat([self.states(weights, part)[:, -1].clone() for part in parts])
        return users, weights["items"][:-1]

    def loss(self, weights: Weights, step: int) -> Tensor:
        import torch
        from torch.nn.functional import embedding, softplus

        epoch, batch = divmod(step, _BATCHES)
        rng, items = stream(self._settings.seed, "epoch", epoch), weights["items"]
        batches = scramble(self._names + rng.integers(1 << 62, dtype=np.uint64)) % _BATCHES
        windows = self._windows[batches == batch]
        # The batches of an epoch share out the items as their negatives.
        negatives = rng.permutation(self._blank)[batch % self._blank :: _BATCHES][:_MOST_NEGATIVES]
        asked = np.flatnonzero(windows[:, :-1] != self._blank)
        states = embedding(torch.tensor(asked), self.states(weights, windows[:, :-1]).flatten(0, 1))
        liked = (states * embedding(torch.tensor(windows[:, 1:].ravel()[asked]), items)).sum(-1)
        others = (states @ items[negatives].T).logsumexp(-1) + np.log(self._blank / len(negatives))
        decay = self._settings.regularization / _BATCHES * items.square().sum()
        return softplus(others - liked).sum() + decay
