"""Whether a group of suspects gives one item an extreme rating far too often for chance."""

from dataclasses import dataclass

import numpy as np
from scipy.special import rel_entr

from shillscope.core.arrays import Array, Bools, Longs
from shillscope.ratings.matrix import Ratings
from shillscope.ratings.rows import Rows

FALSE_ALARM = 0.001
"""The chance that a test finds evidence where users choose their items independently."""
LEAST_LIFT = 5.0
"""Real users do not: those of one taste reach a few times the expected count."""


@dataclass(frozen=True)
class Agreement:
    """The extreme votes that a group shares, strongest first."""

    votes: Longs
    strength: float
    """The first one's log-likelihood ratio."""
    evidence: str


class ExtremeVotes:
    """Top and bottom ratings. A vote is 2 × item for a top one, and 1 more for a bottom one."""

    def __init__(self, ratings: Ratings) -> None:
        scale, values = ratings.scale, ratings.rows.values
        margin = scale.span / 16
        kept = ratings.rows.keep((values >= scale.high - margin) | (values <= scale.low + margin))
        votes = 2 * kept.indices + ~scale.liked(kept.values)
        self.ratings, self.rows = ratings, Rows.of(kept.indptr, votes, kept.values)
        self.users = np.count_nonzero(ratings.user_counts)
        self.totals = np.bincount(votes, minlength=2 * ratings.n_items)

    def count(self, users: Array) -> Longs:
        """How many of the users cast each vote."""
        return np.bincount(self.rows.take(users).indices, minlength=len(self.totals))

    def casting(self, votes: Longs) -> Bools:
        """Which users cast any of the votes."""
        return self.rows.sums(np.isin(self.rows.indices, votes)) > 0

    def agreement(
        self, counts: Longs, size: int, groups_tried: int = 1, least_share: float = 1 / 3
    ) -> Agreement | None:
        """Test a group of `size` users, whose votes `counts` holds, against all the others.

        By chance, the group would spread its top votes over the items as the others do, and
        likewise its bottom ones, so being active or generous is no evidence. Nor is a vote that
        the others cast as often, such as one for an item that all must rate.
        """
        common = np.flatnonzero(counts >= max(3, least_share * size))
        if not len(common):
            return None
        inside, outside = counts.reshape(-1, 2), (self.totals - counts).reshape(-1, 2) + 1
        rates = (outside * (inside.sum(axis=0) / outside.sum(axis=0))).ravel()[common] / size
        elsewhere = (self.totals - counts)[common] / max(1, self.users - size)
        expected, observed = np.maximum(-np.expm1(-rates), elsewhere), counts[common] / size
        ratios = size * (rel_entr(observed, expected) + rel_entr(1 - observed, 1 - expected))
        needed = np.log(groups_tried * len(counts) / FALSE_ALARM)
        found = np.flatnonzero((ratios > needed) & (observed > LEAST_LIFT * expected))
        if not len(found):
            return None
        found = found[np.argsort(-ratios[found], kind="stable")]
        best, vote = found[0], common[found[0]]
        act = f"gave the {'bottom' if vote % 2 else 'top'} rating to"
        evidence = (
            f"{counts[vote]:,} of these {size:,} accounts "
            f"{'chose' if self.ratings.scale.is_clicks else act} item "
            f"{self.ratings.items[vote // 2]}, where chance would give {size * expected[best]:.1f}."
        )
        return Agreement(common[found], float(ratios[best]), evidence)
