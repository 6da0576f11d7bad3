"""What a set of accounts has in common, beyond what the null model predicts."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from shillscope.core.arrays import Array, Bools, Floats, Longs
from shillscope.scanning.model.null import PRIOR_RATINGS, NullModel, Vote
from shillscope.scanning.model.statistics import (
    MODEL_SLACK,
    excess,
    predictive_excess,
    scale_odds,
)

UNANIMOUS = 0.9
MOST_OTHERS = 30
"""A cap on the weight of an item's other raters, which allows for overdispersion."""
LARGEST_CLUB = 15
"""A club of fans shares at most so many niche items."""
COMMON_TASTE = 1.25
"""Accounts that meet on other items this many times more often than by chance have a taste."""
NICHE = 0.12
"""An item that up to this share of all accounts rated may have an audience of its own."""
OWN_CATALOGUE = 3.0
"""A community rates its own items so many times as often as the rest."""
KNOWN = 10
"""An item needs so many other ratings for their mean to count."""
COMMON_OPINION = 0.1
"""Accounts whose deviations from everyone else correlate this much are an opinion group."""


class SharedVote(NamedTuple):
    """A vote on an item that a group shares."""

    item: int
    vote: Vote
    evidence: float = 0.0


class Group:
    """Arrays run over `items`, which are those that any of the accounts rated."""

    def __init__(self, null: NullModel, accounts: Longs) -> None:
        self.null, self.accounts = null, accounts
        self.rows = null.ratings.rows.take(accounts)
        self.items, self.places, self.rated = np.unique(
            self.rows.indices, return_inverse=True, return_counts=True
        )
        self.counts = null.ratings.item_counts[self.items]

    def hits(self, vote: Vote) -> Longs:
        return np.bincount(self.places[vote.cast(self.rows.values)], minlength=len(self.items))

    @cached_property
    def to_rate(self) -> Floats:
        """An account's chance to rate each item, from the group's other ratings in its band."""
        null = self.null
        bands = null.bands[self.items]
        peers = np.bincount(bands, self.rated)[bands] - self.rated
        peers = peers + len(self.places) / len(null.ratings) * self.counts
        return np.minimum(peers * self.counts / null.band_totals[bands] / len(self.accounts), 1)

    @cached_property
    def significant(self) -> list[SharedVote]:
        """The shared votes that chance would not bring about on any one item."""
        bar = np.log(self.null.ratings.n_items) + 1
        return [shared for shared in self.shared if shared.evidence > bar]

    @property
    def significant_extremes(self) -> list[SharedVote]:
        return [
            shared for shared in self.significant if shared.vote == self.null.narrowest(shared.vote)
        ]

    @cached_property
    def shared(self) -> list[SharedVote]:
        """Votes on which the accounts agree, least probable first, and one at most for an item."""
        null, size = self.null, len(self.accounts)
        to_rate = self.to_rate
        shared_votes = []
        for vote in null.votes:
            hits, chance = self.hits(vote), to_rate
            if vote.intent:
                own = hits.sum() - hits + PRIOR_RATINGS * null.overall[vote]
                own /= len(self.places) - self.rated + PRIOR_RATINGS
                chance = to_rate * null.blend(vote, own, self.share_among_others(vote))
            evidence = excess(hits, size, size * scale_odds(chance, MODEL_SLACK))
            agreed = hits >= np.maximum(UNANIMOUS * self.rated - 1, max(3, size / 8))
            chosen = np.flatnonzero(agreed & (evidence > 2))
            shared_votes += [SharedVote(int(self.items[n]), vote, evidence[n]) for n in chosen]
        best: dict[int, SharedVote] = {}
        for shared in sorted(shared_votes, key=lambda shared: -shared.evidence):
            best.setdefault(shared.item, shared)
        return list(best.values())

    def share_among_others(self, vote: Vote) -> Floats:
        others = self.null.item_votes[vote][self.items] - self.hits(vote)
        prior = PRIOR_RATINGS * self.null.overall[vote]
        return (others + prior) / (self.counts - self.rated + PRIOR_RATINGS)

    def unanimity(self, item: int, vote: Vote) -> float:
        """Evidence that those who rated the item agree more than its other raters would have."""
        place = np.searchsorted(self.items, item)
        hits, rated = int(self.hits(vote)[place]), int(self.rated[place])
        if vote.intent is None or hits < UNANIMOUS * rated:
            return 0.0
        weight = min(self.counts[place] - rated, MOST_OTHERS) + PRIOR_RATINGS
        return predictive_excess(hits, rated, self.share_among_others(vote)[place], weight)

    def has_common_taste(self, targets: Array | list[int]) -> bool:
        """Whether the accounts keep meeting on other items, as a community does and filler not.

        A few items that all of them rate are an attack's selected items, and are left out.
        """
        everywhere = self.rated >= 0.8 * len(self.accounts)
        aside = everywhere if self.rated[everywhere].sum() < len(self.places) / 2 else False
        kept = ~np.isin(self.items, targets) & ~np.asarray(aside)
        null, counts = self.null, self.null.ratings.item_counts
        free = counts.astype(float)
        free[self.items[~kept]] = 0
        totals = np.bincount(null.bands, free)
        collision = np.bincount(null.bands, free**2) / np.maximum(totals, 1) ** 2
        entries = kept[self.places]
        bands = null.bands[self.rows.indices[entries]]
        cells = self.rows.owners()[entries].astype(np.int64) * len(totals) + bands
        own = np.bincount(cells, minlength=len(self.accounts) * len(totals))
        own = own.reshape(-1, len(totals))
        expected = (own.sum(axis=0) ** 2 - (own**2).sum(axis=0)) @ collision / 2
        met = float(self.rated[kept] @ (self.rated[kept] - 1)) / 2
        return met > COMMON_TASTE * expected + 2 * np.sqrt(expected) + 1

    def has_own_catalogue(self, target: int, shared: Array) -> bool:
        """Whether many of the accounts mostly rate items whose main audience is their own circle.

        The circle is the raters of their `shared` items, unless those are mainstream. A large
        attack also outnumbers the raters of obscure items, but rates other items as often.
        """
        null, ratings, circle = self.null, self.null.ratings, self.accounts
        for item in shared[np.argsort(ratings.item_counts[shared], kind="stable")][:LARGEST_CLUB]:
            wider = np.union1d(circle, null.column(item)[0])
            if len(wider) > max(NICHE * ratings.n_users, 1.5 * len(self.accounts)):
                break
            circle = wider
        among = np.bincount(ratings.rows.indices[ratings.rows.entries(circle)[1]])[self.items]
        own, other = 2 * among > self.counts, self.items != target
        inside, outside = (self.rows.sums((part & other)[self.places]) for part in (own, ~own))
        n_own = (own & other).sum()
        n_rest = np.count_nonzero(ratings.item_counts) - n_own
        is_partial = inside.sum() * n_rest > OWN_CATALOGUE * outside.sum() * n_own
        return bool(is_partial and (inside > outside).mean() > 1 / 3)

    def favoured(self, share: float) -> Bools:
        """The items that this share of the accounts rated, far more than popularity explains."""
        size = len(self.accounts)
        surprise = excess(self.rated, size, size * np.maximum(self.to_rate, self._reach()))
        return (self.rated >= share * size) & (surprise > 5)

    def has_pool(self) -> bool:
        """Whether most of the accounts share more niche items than any club of fans would."""
        return bool((self.favoured(0.6) & (self._reach() < 0.25)).sum() > LARGEST_CLUB)

    def _reach(self) -> Floats:
        """The share of all other accounts that rated each item."""
        return (self.counts - self.rated) / max(self.null.ratings.n_users - len(self.accounts), 1)

    def has_common_opinion(self, left_out: Array | list[int]) -> bool:
        """Whether the accounts agree with each other beyond agreeing with everyone, as a camp does.

        This is the intraclass correlation, by item, of what others' means leave unexplained.
        """
        ratings = self.null.ratings
        own = np.bincount(self.places, self.rows.values - ratings.mean)
        total = (ratings.item_means[self.items] - ratings.mean) * self.counts
        others = (total - own) / (self.counts - self.rated + 1)
        is_known = self.counts - self.rated >= KNOWN
        kept = (is_known & ~np.isin(self.items, left_out))[self.places]
        rows, places = self.rows.keep(kept), self.places[kept]
        given, expected = rows.centred().values, rows.with_values(others[places]).centred().values
        errors = given - expected * max(float(given @ expected / (expected @ expected + 1e-9)), 0)
        sizes, squares = np.bincount(places), float(errors @ errors)
        pairs = float(sizes @ (sizes - 1))
        if not pairs or squares < 1e-9:
            return False
        correlation = ((np.bincount(places, errors) ** 2).sum() / squares - 1) * len(errors) / pairs
        return bool(correlation > max(COMMON_OPINION, 3 * np.sqrt(2 / pairs)))
