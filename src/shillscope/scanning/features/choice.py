"""Whether an account's items follow popularity, as a person's do, or were drawn uniformly."""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from shillscope.core.arrays import Array, Floats
from shillscope.scanning.model.null import NullModel

STRAY = 0.02
"""The share of a profile drawn from the charts that lies outside them, such as its targets."""
HITS = 20
"""Blind choice is also judged without about so many top items, which a bandwagon adds."""
SWEEP = 0.9
"""A profile that holds this share of all items has no choice left to judge."""


class Choice(NamedTuple):
    blind: Floats
    """The log-likelihood ratio of a uniform draw from all items against one by popularity."""
    charts: Floats
    """The same for a uniform draw from the most rated items, however many of them fit best."""
    log_count: Floats
    """The mean log of the items' numbers of ratings."""
    popularity_spread: Floats


def choice(null: NullModel, counts: Array) -> Choice:
    """Judge profiles given as bands × accounts: how many items each holds of each band."""
    sizes, lengths = null.band_sizes, np.maximum(counts.sum(axis=0, dtype=float), 1)
    popularity = np.maximum(null.band_totals, 1) / np.maximum(sizes, 1)
    log_popularity = np.log(popularity).astype(np.float32)
    log_count = log_popularity @ counts / lengths
    spread = np.sqrt(np.maximum(log_popularity**2 @ counts / lengths - log_count**2, 0))
    above = np.cumsum(sizes[::-1])[::-1]
    honest = _by_popularity(counts, sizes, popularity)
    blind = _uniform(lengths, above[1]) - honest
    charts, outside = blind.copy(), np.zeros(len(lengths))
    for band in range(2, len(sizes)):
        outside += counts[band - 1]
        stray = outside * np.log(STRAY * lengths / above[1]) - STRAY * lengths
        np.maximum(charts, _uniform(lengths - outside, above[band]) + stray - honest, out=charts)
    tail = int((above >= HITS).sum()) - 1
    if tail > 1 and above[1] - above[tail] > 5 * HITS:
        rest = counts[:tail], sizes[:tail], popularity[:tail]
        in_tail = _uniform(counts[:tail].sum(axis=0, dtype=float), above[1] - above[tail])
        blind = np.maximum(blind, in_tail - _by_popularity(*rest))
    # A profile of nearly all items is scored as draws with replacement.
    with_repeats = lengths * (np.log(len(null.ratings) / above[1]) - log_count)
    return Choice(
        np.where(lengths >= SWEEP * above[1], with_repeats, blind), charts, log_count, spread
    )


def _uniform(chosen: Floats, pool: int) -> Floats:
    share = np.minimum(chosen / pool, 1)
    return pool * (xlogy(share, share) + xlogy(1 - share, 1 - share))


def _by_popularity(counts: Array, sizes: Array, popularity: Floats) -> Floats:
    """The log-likelihood if each item is rated with chance 1 − exp(−activity × popularity)."""
    lengths, kinds = np.unique(counts.sum(axis=0, dtype=float), return_inverse=True)
    sizes = np.append(0, sizes[1:])
    wanted = np.clip(lengths, 1e-3, 0.999 * sizes.sum())
    activity = wanted / (sizes @ popularity)
    for _ in range(30):  # Newton's method, until the chances add up to the length.
        missed = np.exp(-np.outer(activity, popularity))
        short = wanted - (1 - missed) @ sizes
        activity += short / (missed @ (sizes * popularity))
        if short.max() < 1e-3:
            break
    chance = np.minimum(-np.expm1(-np.outer(activity, popularity)), 0.999)
    total = (np.log1p(-chance) @ sizes)[kinds]
    for band, odds in enumerate(np.log(chance / (1 - chance)).T):
        total += counts[band] * odds[kinds]
    return total
