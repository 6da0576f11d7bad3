"""How much of the truth a mask gives away, as an aggregate only."""

import numpy as np

from shillscope.core.arrays import Longs
from shillscope.privacy.decode import decode
from shillscope.privacy.mask import Mask
from shillscope.ratings.matrix import Ratings


def recovered_share(truth: Ratings, reported: Ratings, mask: Mask) -> float:
    """The share of real votes that a server gets right: by decoding, or by trusting theta.

    Near theta 0.5 the decoding can come out mirrored as a whole. Knowing one popular item rights
    it, so it counts either way up.
    """
    real = np.searchsorted(_pairs(reported), _pairs(truth))
    decoded = decode(reported, mask).votes.rows.values[real] == truth.rows.values
    trusted = (reported.rows.values[real] == truth.rows.values) == (mask.theta >= 0.5)
    return float(max(decoded.mean(), 1 - decoded.mean(), trusted.mean()))


def _pairs(ratings: Ratings) -> Longs:
    return ratings.rows.owners().astype(np.int64) * ratings.n_items + ratings.rows.indices
