"""Whether an account's items belong together, as those of a person with a taste do."""

import numpy as np
from scipy.sparse import csr_array

from shillscope.core.arrays import Array, Floats
from shillscope.core.seeds import scramble
from shillscope.detectors.scan.habits import Habits
from shillscope.detectors.scan.statistics import spread_ratio

FACTORS = 12
FOLDS = 4
MOST_TRAINING_RATINGS = 5_000_000
STRONGEST_FACTOR = 4.0
"""Nats. A campaign's shared items can make one factor, and that alone must not clear it."""


def taste(habits: Habits) -> tuple[Floats, Floats]:
    """Each account's log-likelihood ratio of no taste against taste, and its coherence.

    Item factors are centred within popularity bands. So however an attacker weighs popularity,
    filler drawn at random sums to noise of known variance, a coherence of 1. No account is
    judged by factors that were learnt from it.
    """
    ratings = habits.ratings
    chosen = ratings.sparse(np.ones(len(ratings), np.float32))
    folds = habits.draws % np.uint64(FOLDS)
    sampled = (habits.draws >> np.uint64(40)) / 2**24 * len(ratings) < MOST_TRAINING_RATINGS
    squares = np.ones((ratings.n_users, FACTORS), np.float32)
    ratio = np.zeros(ratings.n_users)
    for fold in range(FOLDS):
        training = np.flatnonzero((folds != fold) & sampled & (ratings.user_counts > 1))
        judged = np.flatnonzero(folds == fold)
        if min(len(training), ratings.n_items) <= FACTORS or not len(judged):
            continue
        training = training[np.argsort(habits.draws[training])]
        factors = _factors(habits, chosen[training], habits.draws[training])
        squares[judged], sizes = _standardise(habits, chosen[judged], judged, factors)
        growth = (np.minimum(squares[judged], 50) - 1).sum(axis=0) / max(sizes.sum(), 1)
        ratios = spread_ratio(squares[judged], 1 + np.outer(sizes, np.maximum(growth, 0)))
        ratio[judged] = np.maximum(ratios, -STRONGEST_FACTOR).sum(axis=1)
    return ratio, squares.mean(axis=1, dtype=float)


def _factors(habits: Habits, chosen: csr_array, draws: Array) -> Array:
    """Items × factors, by power iteration on the matrix scaled as in correspondence analysis."""
    bands, counts = habits.bands, habits.ratings.item_counts
    in_band = _band_matrix(habits)
    sizes = np.maximum(habits.band_sizes, 1).astype(np.float32)[:, None]
    damping = (1 / np.sqrt(counts + 10, dtype=np.float32))[:, None]
    weights = (1 / (np.diff(chosen.indptr) + 10)).astype(np.float32)[:, None]
    bits = scramble(draws)[:, None] >> np.arange(FACTORS, dtype=np.uint64)
    users = (bits & np.uint64(1)).astype(np.float32) - 0.5
    for _ in range(5):
        items = (chosen.T @ (users * weights)) * damping
        items -= (in_band @ items / sizes)[bands]
        strengths, axes = np.linalg.eigh((items.T @ items).astype(float))
        axes /= np.sqrt(np.maximum(strengths, 1e-6 * strengths[-1] + 1e-12))
        items = items @ axes.astype(np.float32) * damping
        items -= (in_band @ items / sizes)[bands]
        users = chosen @ items
    return items


def _standardise(
    habits: Habits, chosen: csr_array, users: Array, factors: Array
) -> tuple[Array, Array]:
    """Squared sums of factors over their variance under random choice, and the free choices."""
    counts, sizes = habits.band_counts[:, users].T, habits.band_sizes
    free = counts * (sizes - counts) / np.maximum(sizes - 1, 1)  # Draws without replacement.
    variance = free @ (_band_matrix(habits) @ factors**2 / np.maximum(sizes, 1)[:, None])
    squares = np.where(variance > 1e-12, (chosen @ factors) ** 2 / np.maximum(variance, 1e-12), 1)
    return squares, np.maximum(free.sum(axis=1) - 1, 0)


def _band_matrix(habits: Habits) -> csr_array:
    items = np.arange(len(habits.bands))
    return csr_array((np.ones(len(items), np.float32), (habits.bands, items)))
