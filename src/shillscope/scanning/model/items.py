"""How far honest items differ from each other: in their share of a vote, and in their audience.

Both are random-effects models, fitted to the file's own items. Their tails are Student's, since
real items stray further than a normal curve allows.
"""

import numpy as np
from scipy.special import expit, logit, ndtr, stdtr

from shillscope.core.arrays import Array, Bools, Floats, Longs, kernel
from shillscope.data.rows import Rows
from shillscope.scanning.arrays import blocks
from shillscope.scanning.model.null import PRIOR_RATINGS, NullModel, Vote
from shillscope.scanning.model.statistics import FEWEST_ACCOUNTS

EFFECTS = np.arange(-8, 12.1, 0.25)
"""The grid of an item's effect on the log-odds of a vote."""
LEANINGS = np.arange(-5, 5.1, 0.5)
"""The grid of an account's."""
MOST_INFORMATION = 16.0
"""An item's ratings are weighed down to this, so that its likelihood is no finer than the grid."""
MOST_FITTED = 3000
OUTLIER = 3.5
"""Standard errors. Items further out take no part in a fit, so that targets cannot mask targets."""
MOST_DEGREES = 30


class VoteModel:
    """A vote's log-odds are the account's leaning plus the item's effect.

    The effect is predicted from the item's popularity and from its other ratings: a fine item has
    many ratings just short of the top, and a pushed one has not.
    """

    def __init__(self, null: NullModel, vote: Vote, items: Longs) -> None:
        ratings, self.items = null.ratings, items
        self.overall, self.votes, self.null = null.overall[vote], null.user_votes[vote], null
        self.hits, self.counts = null.item_votes[vote][items], ratings.item_counts[items]
        self.raters = self._raters_by_leaning(null.cast[vote])
        self.offsets = logit(self.overall) + LEANINGS
        rest, ones = self.counts - self.hits, np.ones(len(items))
        trend = np.column_stack((ones, np.log(self.counts) - np.log(self.counts).mean()))
        totals, known = self._rest_totals(~null.cast[vote]), rest / (rest + PRIOR_RATINGS)
        usual = trend @ _solve(trend, known, totals / (rest + PRIOR_RATINGS))
        level = (totals - rest * usual) / (rest + PRIOR_RATINGS)
        unknown = PRIOR_RATINGS / (self.counts + PRIOR_RATINGS)
        slopes = self._fit(np.column_stack((trend, level)), np.column_stack((ones, unknown)))
        # With few other ratings the level is unknown, and what it explains is variance again.
        explained = slopes[-1] ** 2 * (level**2).sum() / max(known.sum(), 1)
        self.variance += explained * (1 - known - unknown)

    def leaning(self, users: Array | slice, cast: int) -> Floats:
        """From each account's other ratings, if this one is the vote (1) or is not (0)."""
        votes = np.maximum(self.votes[users] - cast, 0)
        others = np.maximum(self.null.ratings.user_counts[users] - 1, votes)
        share = (votes + PRIOR_RATINGS * self.overall) / (others + PRIOR_RATINGS)
        return logit(share) - logit(self.overall)

    def evidence(self, rows: Longs) -> Floats:
        """Minus the log of the chance of so many votes, from the likelihood's signed root."""
        likelihood = self._likelihood(rows, self.hits[rows] - 0.5)
        root = np.sqrt(2 * (likelihood.max(axis=1, keepdims=True) - likelihood))
        root *= np.sign(EFFECTS - EFFECTS[likelihood.argmax(axis=1), None])
        edges = np.append(EFFECTS - 0.125, np.inf)
        z = (edges - self.mean[rows, None]) / np.sqrt(self.variance[rows, None])
        prior = -np.diff(stdtr(degrees(len(self.items)), -z), axis=1)
        return -np.log((prior * ndtr(root)).sum(axis=1) + 1e-300)

    def z_scores(self) -> Floats:
        """A quick, rough form of `evidence`."""
        expected = self.raters @ expit(self.offsets) / self.counts
        share = (self.hits + 0.5) / (self.counts + 1)
        noise = 1 / (self.counts * share * (1 - share))
        return (logit(share) - logit(expected) - self.mean) / np.sqrt(self.variance + noise / 4)

    def honest_votes(self, row: int) -> float:
        """How many votes go with the item's other ratings."""
        share = self.raters[row] @ expit(self.offsets + self.mean[row]) / self.counts[row]
        return float((self.counts[row] - self.hits[row]) * share / (1 - share))

    def _raters_by_leaning(self, cast: Bools) -> Floats:
        """Items × `LEANINGS`: a histogram of each item's raters."""
        ratings, size = self.null.ratings, len(LEANINGS)
        both = np.column_stack([self.leaning(slice(None), voted) for voted in (0, 1)])
        bins = np.rint((both - LEANINGS[0]) * 2).clip(0, size - 1).astype(np.int8)
        counts = np.zeros((ratings.n_items, size), np.int32)
        _count_raters(ratings.rows, cast, bins, counts)
        return counts[self.items].astype(float)

    def _rest_totals(self, rest: Bools) -> Floats:
        """Each item's total of its other ratings, less their raters' usual level."""
        ratings, rows = self.null.ratings, self.null.ratings.rows
        totals = np.zeros(ratings.n_items)
        _add_offsets(rows, rest, float(rows.values.mean(where=rest)), totals)
        return totals[self.items] / ratings.std

    def _likelihood(self, rows: Longs, hits: Array) -> Floats:
        """Rows × effects."""
        counts = self.counts[rows]
        weights = np.minimum(MOST_INFORMATION * counts / np.maximum(hits * (counts - hits), 1), 1)
        cumulants = np.logaddexp(0, self.offsets[:, None] + EFFECTS)
        return (np.outer(hits, EFFECTS) - self.raters[rows] @ cumulants) * weights[:, None]

    def _fit(self, design: Floats, spread_design: Floats) -> Floats:
        """Fisher scoring on the marginal likelihood, for the effects' mean and variance."""
        order = np.lexsort((design[:, -1].round(6), self.hits, self.counts))
        rows = order[:: len(order) // MOST_FITTED + 1]
        usual = np.abs(EFFECTS) <= 6
        likelihood, effects = self._likelihood(rows, self.hits[rows])[:, usual], EFFECTS[usual]
        likelihood = (likelihood - likelihood.max(axis=1, keepdims=True)).astype(np.float32)
        powers = np.vander(effects, 3, increasing=True).astype(np.float32)
        x, z = design[rows], spread_design[rows]
        slopes, spreads = np.zeros(x.shape[1]), np.array([0.7, 0.3])
        for _ in range(4):
            mean, variance = x @ slopes, z @ spreads
            prior = np.column_stack((mean / variance, -0.5 / variance)).astype(np.float32)
            posterior = likelihood + prior @ powers[:, 1:].T
            posterior = np.exp(np.maximum(posterior - posterior.max(axis=1, keepdims=True), -40))
            total, first, second = (posterior @ powers).T.astype(float)
            centre = first / total
            score = (centre - mean) / variance
            information = np.maximum(variance - second / total + centre**2, 1e-6) / variance**2
            kept = score**2 < OUTLIER**2 * information
            if kept.mean() < 0.8:  # So many are no outliers: the items really differ that much.
                kept[:] = True
            slopes += _solve(x[kept], information[kept], score[kept])
            spreads += _solve(z[kept], information[kept] ** 2, (score**2 - information)[kept])
            spreads = spreads.clip(0.05, 25)
        self.mean, self.variance = (design @ slopes).clip(-7, 7), spread_design @ spreads
        return slopes


class AudienceModel:
    """An obscure item's honest raters rate much else that is obscure. Paid accounts need not."""

    def __init__(self, null: NullModel, items: Longs) -> None:
        ratings, self.null = null.ratings, null
        self.obscurity = np.maximum(ratings.item_counts, 1) ** -0.5
        self.totals = ratings.rows.sums(self.obscurity[ratings.rows.indices])
        self.floor = float(self.obscurity @ ratings.item_counts / len(ratings))
        reach, rated = np.empty(len(ratings)), ratings.rows.indices
        for part in blocks(len(reach)):
            reach[part] = self.reach(null.owners[part], rated[part])
        counts = ratings.item_counts[items]
        means = np.bincount(rated, reach, ratings.n_items)[items] / counts
        self.noise, self.degrees = float(reach.var()), degrees(len(items))
        design, self.spread, kept = self._design(counts), self.noise / 10, np.ones(len(items), bool)
        for _ in range(3):
            weights = 1 / (self.spread + self.noise / counts + 1e-9)
            self.slopes = _solve(design[kept], weights[kept], (weights * means)[kept])
            squares = (means - design @ self.slopes) ** 2
            kept = squares * weights <= max(OUTLIER**2, np.quantile(squares * weights, 0.8))
            extra = np.average((squares - self.noise / counts)[kept], weights=weights[kept] ** 2)
            self.spread = max(float(extra), self.noise / 50)

    def reach(self, users: Array, items: Array | int) -> Floats:
        """The log of how much else each account rated, with obscure items weighing more."""
        return np.log(np.maximum(self.totals[users] - self.obscurity[items], 0) + self.floor)

    def evidence(self, item: int, voters: Array) -> float:
        """That the voters' `reach` is lower than is usual for items of this popularity (t test)."""
        usual = self._design(self.null.ratings.item_counts[[item]])[0] @ self.slopes
        error = np.sqrt(self.spread + self.noise / len(voters) + 1e-9)
        return float(
            -np.log(stdtr(self.degrees, (self.reach(voters, item).mean() - usual) / error) + 1e-300)
        )

    def _design(self, counts: Array) -> Floats:
        return np.vander(np.log(counts / FEWEST_ACCOUNTS), 3)


def degrees(items: int) -> float:
    """Student's degrees of freedom. Few items say little about the tail, so it is heavier."""
    return min(items / 5, MOST_DEGREES)


def _solve(design: Floats, weights: Floats, scores: Floats) -> Floats:
    """Weighted least squares with a small ridge. `scores` are already weighted."""
    curvature = (design.T * weights) @ design
    ridge = 0.01 * np.eye(len(curvature))
    return np.linalg.solve(curvature + ridge, design.T @ scores).astype(float)


@kernel
def _count_raters(rows: Rows, cast: Bools, bins: Array, counts: Array) -> None:
    """`bins` has each account's column of `counts` if its rating is not the vote, and if it is."""
    for user in range(len(bins)):
        for entry in range(rows.indptr[user], rows.indptr[user + 1]):
            counts[rows.indices[entry], bins[user, int(cast[entry])]] += 1


@kernel
def _add_offsets(rows: Rows, counted: Bools, mean: float, totals: Floats) -> None:
    """To each item, its counted ratings less their raters' damped means."""
    for user in range(len(rows.indptr) - 1):
        entries = range(rows.indptr[user], rows.indptr[user + 1])
        total, count = 0.0, 0
        for entry in entries:
            total += (rows.values[entry] - mean) * counted[entry]
            count += counted[entry]
        level = mean + total / (count + PRIOR_RATINGS)
        for entry in entries:
            totals[rows.indices[entry]] += (rows.values[entry] - level) * counted[entry]
