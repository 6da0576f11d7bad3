"""Small statistical tools. Evidence is in nats: minus the natural log of a probability."""

import numpy as np
from scipy.special import betaln, expit, gammaln, log_ndtr, logsumexp, ndtri_exp, rel_entr

from shillscope.core.arrays import Array, Floats

FALSE_ALARMS = 0.01
"""The default of `Scan.false_alarms`."""
MODEL_SLACK = 2.0
"""The null model may understate the odds of any vote by this factor without a false alarm."""
FEWEST_ACCOUNTS = 5
"""Fewer accounts are no campaign."""


def discoveries(evidence: Floats, nulls: float, level: float) -> float:
    """The threshold that holds false discoveries to `level` (Benjamini-Hochberg).

    Where no finding is true, `level` is also the chance of any.
    """
    bars = np.log(np.maximum(nulls / level / np.arange(1, len(evidence) + 1), 4))
    return float(bars[np.sort(evidence)[::-1] >= bars].min(initial=np.log(nulls / level)))


def combined(first: float, second: float) -> float:
    """Two independent tests as one: by Fisher's method, or by Stouffer's where they are alike.

    The better of the two overstates the evidence by less than log 2.
    """
    stouffer = log_ndtr((ndtri_exp(-first) + ndtri_exp(-second)) / np.sqrt(2))
    return float(max(first + second - np.log1p(first + second), -stouffer))


def excess(hits: Array | float, trials: Array | float, expected: Array | float) -> Floats:
    """Evidence that `hits` of `trials` is more than `expected`: Chernoff's bound on the tail."""
    expected = np.clip(expected, 1e-12, np.asarray(trials) * (1 - 1e-12))
    bound = rel_entr(hits, expected) + rel_entr(trials - hits, trials - expected)
    return np.where(hits > expected, bound, 0.0)


def predictive_excess(hits: int, trials: int, share: float, weight: float) -> float:
    """The beta-binomial tail: the rate is known only as a `share` of `weight` earlier trials."""
    a, b = share * weight, (1 - share) * weight
    k = np.arange(hits, trials + 1)
    return float(-logsumexp(log_choose(trials, k) + betaln(k + a, trials - k + b) - betaln(a, b)))


def log_choose(n: int, k: Array | int) -> Floats:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def scale_odds(chance: Array, factor: Array | float) -> Floats:
    """The chance whose odds are `factor` times as high."""
    return chance * factor / (1 - chance + chance * factor)


def spread_ratio(squares: Array, variance: Array) -> Floats:
    """The log-likelihood ratio of N(0, 1) against N(0, `variance`), given squared draws."""
    return 0.5 * (np.log(variance) - squares * (1 - 1 / variance))


def logistic(features: Floats, outcome: Floats, weights: Floats, ridge: float) -> Floats:
    """Ridge logistic regression by Newton's method, for outcomes between 0 and 1.

    The first feature is the constant, which goes unpenalised.
    """
    penalty = np.append(1e-3, np.full(features.shape[1] - 1, ridge))
    coefficients = np.zeros(features.shape[1])
    for _ in range(25):
        fitted = expit(features @ coefficients)
        slope = features.T @ (weights * (outcome - fitted)) - penalty * coefficients
        curvature = (features.T * (weights * fitted * (1 - fitted))) @ features + np.diag(penalty)
        step = np.linalg.solve(curvature, slope)
        coefficients += step / max(1.0, np.abs(step).max() / 3)
        if np.abs(step).max() < 0.01:
            break
    return coefficients
