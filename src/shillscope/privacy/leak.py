"""How much of the truth a mask gives away, as an aggregate only."""

import numpy as np

from shillscope.core.arrays import Array, Longs
from shillscope.data.ratings import Ratings
from shillscope.privacy.decode import decode
from shillscope.privacy.fill import auc_of_counts
from shillscope.privacy.mask import Mask


def recovered_share(truth: Ratings, reported: Ratings, mask: Mask) -> float:
    """The share of real votes that a server gets right: by decoding, or by trusting theta.

    Near theta 0.5 the whole decoding can come out inverted. One well-liked item would show a
    server that, so the better of the decoding and its inverse counts.
    """
    real = np.searchsorted(_pairs(reported), _pairs(truth))
    decoded = decode(reported, mask).votes.rows.values[real] == truth.rows.values
    trusted = (reported.rows.values[real] == truth.rows.values) == (mask.theta >= 0.5)
    return float(max(decoded.mean(), 1 - decoded.mean(), trusted.mean()))


def fill_leak(truth: Ratings, reported: Ratings, mask: Mask) -> dict[str, float | None]:
    """How much of what was sent is fill, and how well a server tells it from the real votes.

    An AUC is that of the best clue, either way up: 0.5 is a guess, and 1 is certainty.
    """
    if len(reported) == len(truth):
        return {"false_share": 0.0, "popularity_auc": None, "value_auc": None}
    real = np.zeros(len(reported), bool)
    real[np.searchsorted(_pairs(reported), _pairs(truth))] = True

    def auc(levels: Array) -> float:
        counts = (np.bincount(levels[part], minlength=levels.max() + 1) for part in (real, ~real))
        return 0.5 + abs(auc_of_counts(*counts) - 0.5)

    items = reported.rows.indices
    liked = reported.scale.liked(decode(reported, mask).votes.rows.values)
    # A vote is left out of its item's share of likes, which starts with 4 average votes.
    others = np.bincount(items, liked, reported.n_items)[items] - liked + 4 * liked.mean()
    share = others / (reported.item_counts[items] + 3)
    agreement = (1000 * np.where(liked, share, 1 - share)).astype(np.intp)
    return {
        "false_share": float(1 - real.mean()),
        # True popularity is often public, as a chart or a count of reviews.
        "popularity_auc": max(auc(reported.item_counts[items]), auc(truth.item_counts[items])),
        "value_auc": max(auc(liked.astype(np.intp)), auc(agreement)),
    }


def _pairs(ratings: Ratings) -> Longs:
    return ratings.rows.owners().astype(np.int64) * ratings.n_items + ratings.rows.indices
