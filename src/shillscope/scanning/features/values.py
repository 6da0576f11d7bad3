"""Each account's rating values, against the means that the items' other raters gave."""

from typing import NamedTuple

import numpy as np

from shillscope.core.arrays import Floats
from shillscope.data.ratings import Ratings
from shillscope.data.rows import Rows
from shillscope.scanning.model.null import PRIOR_RATINGS
from shillscope.scanning.model.statistics import spread_ratio


class Style(NamedTuple):
    bias: Floats
    scatter: Floats
    slope: Floats
    """Of its ratings on the items' means. 1 is usual."""
    deviation: Floats
    """The mean squared difference from the items' means, in the file's standard deviations."""
    careless: Floats
    """The log-likelihood ratio of a slope of 0 against 1."""
    impersonal: Floats
    """The same for having no bias and no variance of one's own, like ratings drawn at random."""


class ValueModel:
    def __init__(self, ratings: Ratings) -> None:
        self.ratings, self._fitted = ratings, dict[str, float]()
        values = self._standardised(ratings.rows)
        self.totals = np.bincount(ratings.rows.indices, values, ratings.n_items)

    def judge(self, rows: Rows) -> Style:
        """The first call must be for all accounts: it learns the file's variances."""
        fitted, lengths = self._fitted.setdefault, np.maximum(rows.lengths(), 1)
        values = self._standardised(rows)
        expected = self.totals[rows.indices] - values
        expected /= (self.ratings.item_counts + (PRIOR_RATINGS - 1))[rows.indices]
        mean, mean_expected = rows.sums(values) / lengths, rows.sums(expected) / lengths
        along = rows.sums(values * expected) - lengths * mean * mean_expected
        room = np.maximum(rows.sums(expected**2) - lengths * mean_expected**2, 0)
        bias, deviation = mean - mean_expected, rows.sums((values - expected) ** 2) / lengths
        squares = lengths * np.maximum(deviation - bias**2, 0)
        noise = fitted("noise", max(float(squares.sum() / max((lengths - 1).sum(), 1)), 0.01))
        whole = fitted("whole", noise + float(np.average(bias**2, weights=lengths)))
        scatter = (squares + whole) / lengths / whole
        impersonal = self._no_trait("level", bias**2 * lengths / whole, lengths)
        impersonal += self._no_trait(
            "spread", np.log(scatter) ** 2 * (lengths - 1) / 2, lengths - 1
        )
        slope, careless = (along + 0.5) / (room + 0.5), (room / 2 - along) / noise
        return Style(bias, scatter, slope, deviation, careless, impersonal)

    def _standardised(self, rows: Rows) -> Floats:
        return (rows.values - self.ratings.mean) / (self.ratings.std or 1)

    def _no_trait(self, name: str, squares: Floats, sizes: Floats) -> Floats:
        """The ratio for squared z-scores whose variance, among real users, grows with `sizes`."""
        growth = max(float((squares - 1).sum() / max(sizes.sum(), 1)), 0)
        return spread_ratio(squares, 1 + self._fitted.setdefault(name, growth) * sizes)
