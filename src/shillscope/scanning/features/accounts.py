"""Evidence in each profile alone: the ways in which made-up ratings differ from a person's."""

from copy import copy
from functools import cached_property

import numpy as np

from shillscope.core.arrays import Array, Floats, Longs
from shillscope.data.rows import Rows
from shillscope.scanning.features.choice import choice
from shillscope.scanning.features.copies import SHORTEST, CopyModel
from shillscope.scanning.features.taste import TasteModel
from shillscope.scanning.features.values import ValueModel
from shillscope.scanning.model.null import NullModel

ONE_RATING = 6.0
"""Nats. Below this, a ratio might come from the target alone."""
CLOSE = 0.6
"""A near copy shares more than this part of its ratings with its source."""


class Features:
    """One number for each account in each attribute. Ratios are log-likelihoods, fake over real."""

    def __init__(self, null: NullModel) -> None:
        self.null, self.ratings = null, null.ratings
        self.free = free = null.chosen_freely()
        self._taste, self._copies = TasteModel(free), CopyModel(free)
        self._values = ValueModel(self.ratings)
        everyone = np.arange(self.ratings.n_users)
        self._measure(everyone, self.ratings.rows, free.ratings.rows, free.band_counts)

    def without(self, accounts: Longs, items: Array | list[int]) -> "Features":
        """These accounts alone, measured by the same models as if they had not rated the items."""
        whole = (view.ratings.rows.take(accounts) for view in (self.null, self.free))
        rows, chosen = (part.keep(~np.isin(part.indices, items)) for part in whole)
        part = copy(self)
        for name in "anomaly", "traits", "ratios":  # The cached properties.
            vars(part).pop(name, None)
        part._measure(accounts, rows, chosen, self.free.count_bands(chosen))
        return part

    def _measure(self, accounts: Longs, rows: Rows, chosen: Rows, band_counts: Array) -> None:
        """`chosen` is `rows` without the items that nearly everyone rates."""
        self.lengths, self.choices = np.maximum(rows.lengths(), 1), chosen.lengths()
        self.blind, self.charts, self.log_count, self.popularity_spread = choice(
            self.free, band_counts
        )
        self.tasteless, self.coherence = self._taste.judge(accounts, chosen, mild=False)
        self.tasteless_filler = self.tasteless
        if self.null.extremes and not self.ratings.scale.is_binary:
            self.tasteless_filler = self._taste.judge(accounts, chosen, mild=True).tasteless
        self.copies = self._copies.judge(accounts, chosen)
        self.source = self._copies.source[accounts]
        self.twinned = np.where(self.copies.shared > CLOSE * self.choices, self.copies.ratio, 0)
        # Of two twins, the clearly longer one is more likely the original.
        is_original = self.choices > 1.1 * self.free.ratings.user_counts[self.source] + 1
        self.copied = np.where(is_original, np.minimum(self.copies.ratio, 0), self.copies.ratio)
        self.style = self._values.judge(rows)
        self.careless, self.impersonal = self.style.careless, self.style.impersonal

    def above(self, ratio: Floats, floor: float) -> Floats:
        """The ratio where it passes `floor` in a profile long enough to judge, and otherwise 0."""
        return np.where((ratio > floor) & (self.choices >= SHORTEST), ratio, 0)

    @cached_property
    def anomaly(self) -> Floats:
        """The strongest of the ratios that speak against a profile on its own."""
        return np.maximum.reduce(
            [self.blind, self.tasteless + self.impersonal, self.careless, self.twinned / 4]
        )

    @cached_property
    def traits(self) -> Floats:
        """Users × traits, standardised. Accounts from one template lie close together."""
        traits = [
            np.log(self.lengths),
            self.log_count,
            self.popularity_spread,
            np.log(self.coherence + 0.1),
            self.copies.shared / self.lengths,
            self.style.bias,
            np.log(self.style.scatter + 0.05),
            self.style.slope,
        ]
        return _standardised(traits)

    @cached_property
    def ratios(self) -> Floats:
        """Users × ratios, compressed so that no one of them rules a linear model."""
        ratios = [
            self.blind,
            self.charts,
            self.tasteless,
            self.tasteless_filler,
            self.copies.agreement,
            self.copied,
            self.copies.ratio,
            self.impersonal,
            self.careless,
        ]
        return np.arcsinh(np.column_stack(ratios) / 2)


def _standardised(columns: list[Floats]) -> Floats:
    table = np.column_stack(columns)
    table -= table.mean(axis=0)
    return table / np.maximum(table.std(axis=0), 1e-6)
