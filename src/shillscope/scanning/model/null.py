"""The null model: how likely an honest account is to rate an item, and to love or hate it."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shillscope.attacks.base import Intent
from shillscope.core.arrays import Array, Bools, Floats, Indices
from shillscope.core.seeds import scramble
from shillscope.data.ratings import Ratings
from shillscope.data.rows import Rows
from shillscope.scanning.arrays import blocks
from shillscope.scanning.model.statistics import FALSE_ALARMS, scale_odds

PRIOR_RATINGS = 4.0
"""An account's or item's share of some vote is shrunk as if by so many ordinary ratings."""
IMPOSED = 0.7
"""An item that more than this share of the accounts rated is taken to be shown to all."""


class Vote(NamedTuple):
    """The ratings from `low` to `high`, which would serve `intent`. None stands for any rating."""

    intent: Intent | None
    low: float
    high: float

    def cast(self, values: Floats) -> Bools:
        return (values >= self.low) & (values <= self.high)


def votes_of(ratings: Ratings, masked: bool) -> list[Vote]:
    """The votes that a campaign might share. For each intent the narrowest comes first."""
    scale = ratings.scale
    low, high = scale.low, scale.high
    if scale.is_clicks or masked:  # A mask hides what was voted, but not on what.
        return [Vote(None, low, high)]
    reaches = [0.0 if scale.step and scale.span / scale.step < 20 else 0.05 * scale.span]
    if (scale.step or 0) <= 0.3 * scale.span:
        reaches.append(0.3 * scale.span)
    return [Vote("push", high - reach, high) for reach in reaches] + [
        Vote("nuke", low, low + reach) for reach in reaches
    ]


class NullModel:
    """Each account's length, liking for popular or obscure items, and use of the scale's ends."""

    def __init__(self, ratings: Ratings, masked: bool, level: float = FALSE_ALARMS) -> None:
        self.side = ratings.events.side
        """The side columns, held apart so that selecting ratings does not copy them."""
        if self.side is not None:
            ratings = replace(ratings, events=replace(ratings.events, side=None))
        self.repeats = ratings.rows.values if ratings.scale.is_counts else None
        """The counts, if the data has them. They are not opinions, so `ratings` has clicks."""
        ratings = ratings if self.repeats is None else ratings.as_clicks()
        self.ratings, self.masked, self.level = ratings, masked, level
        self.votes = votes_of(ratings, masked)
        self.extremes = [
            vote for vote in self.votes if vote.intent and vote == self.narrowest(vote)
        ]
        self.owners = ratings.rows.owners()
        self.bands = band_of(ratings.item_counts)
        self.band_sizes = np.bincount(self.bands)
        self.band_totals = np.bincount(self.bands, ratings.item_counts)
        self.cast = {vote: vote.cast(ratings.rows.values) for vote in self.votes}
        self.user_votes = {vote: ratings.rows.sums(cast) for vote, cast in self.cast.items()}
        self.item_votes = {
            vote: np.bincount(ratings.rows.indices[cast], minlength=ratings.n_items)
            for vote, cast in self.cast.items()
        }
        self.overall = {
            vote: (cast.sum() + 0.5) / (len(cast) + 1) for vote, cast in self.cast.items()
        }
        self.length_classes = band_of(ratings.user_counts) // 2
        self._lengths = np.unique(ratings.user_counts, return_counts=True)

    @cached_property
    def band_counts(self) -> Array:
        return self.count_bands(self.ratings.rows)

    def count_bands(self, rows: Rows) -> Array:
        """Bands × rows: how many items of each popularity band each account rated."""
        counts = np.zeros((len(self.band_sizes), rows.n_rows), np.float32)
        np.add.at(counts, (self.bands[rows.indices], rows.owners()), np.float32(1))
        return counts

    @cached_property
    def hashes(self) -> Array:
        """A random 64-bit number for each account, from its content and never from any id."""
        rows = self.ratings.rows
        # Bands, not counts, so that one more rating of an item leaves its raters' hashes alone.
        bands, mixed = scramble(self.bands), np.empty(len(rows.values), np.uint64)
        for part in blocks(len(mixed)):
            bits = (rows.values[part] + 0.0).view(np.uint64)  # Adding 0 turns -0.0 into 0.0.
            mixed[part] = scramble(bands[rows.indices[part]] ^ bits)
        return scramble(rows.sums(mixed))

    @property
    def is_graded(self) -> bool:
        """Whether the scale has mild votes, so that unanimity at its end is a choice."""
        return len(self.votes) > len(self.extremes) > 0

    def threshold(self, tests: float) -> float:
        """The evidence that one of so many tests must reach (Bonferroni)."""
        return float(np.log(max(tests, 1) / self.level))

    def without(self, users: Bools) -> "NullModel":
        return self._refitted(np.repeat(~users, self.ratings.user_counts))

    def chosen_freely(self) -> "NullModel":
        """Without the few items that nearly everyone rates, such as a list shown at sign-up."""
        ratings = self.ratings
        imposed = ratings.item_counts > IMPOSED * np.count_nonzero(ratings.user_counts)
        if not 0 < 2 * imposed.sum() < np.count_nonzero(ratings.item_counts):
            return self
        return self._refitted(~imposed[ratings.rows.indices])

    def _refitted(self, kept: Bools) -> "NullModel":
        """On some of the ratings. Times are not copied: the whole file's timeline serves all."""
        return NullModel(self.ratings.with_times(None).keep(kept), self.masked, self.level)

    def sample(self, rate: float) -> Bools:
        """About this share of the accounts."""
        return (self.hashes >> np.uint64(40)) < rate * 2**24

    def narrowest(self, vote: Vote) -> Vote:
        return next(other for other in self.votes if other.intent == vote.intent)

    def widest(self, vote: Vote) -> Vote:
        return next(other for other in reversed(self.votes) if other.intent == vote.intent)

    def column(self, item: int) -> tuple[Indices, Floats]:
        """Who rated the item, and how."""
        columns = self.ratings.columns
        return columns.indices[columns.span(item)], columns.values[columns.span(item)]

    def voters(self, item: int, vote: Vote) -> Indices:
        raters, values = self.column(item)
        return raters[vote.cast(values)]

    def mask(self, users: Array) -> Bools:
        chosen = np.zeros(self.ratings.n_users, bool)
        chosen[users] = True
        return chosen

    def chance_to_rate(self, item: int, users: Array, count: float) -> Floats:
        """For an item with `count` honest raters, judging by each account's other ratings."""
        lengths = self.ratings.user_counts[users]
        by_length = -np.expm1(-self._pull(count) * lengths)
        band = min(int(band_of(np.array(count))), len(self.band_sizes) - 1)
        seen, peers = self.band_counts[band, users], self.band_totals[band]
        if band == self.bands[item]:
            seen = seen - self.mask(self.column(item)[0])[users]
            peers -= self.ratings.item_counts[item]
        liking = (seen + 1) / (by_length * peers / count + 1)
        return np.clip(by_length * np.maximum(liking, by_length), 1e-12, 0.999)

    def item_share(self, item: int, vote: Vote, left_out: Bools) -> float:
        """The share of this vote among the item's ratings, without those of some accounts."""
        raters, values = self.column(item)
        cast = vote.cast(values[~left_out[raters]])
        return (cast.sum() + PRIOR_RATINGS * self.overall[vote]) / (len(cast) + PRIOR_RATINGS)

    def chance_to_vote(self, item: int, vote: Vote, users: Array, share: float) -> Floats:
        """If each account rated an item where `share` of the ratings are this vote."""
        if vote.intent is None:
            return np.ones(len(users))
        overall, lengths = self.overall[vote], self.ratings.user_counts[users]
        cast = self.user_votes[vote][users] - self.mask(self.voters(item, vote))[users]
        others = lengths - self.mask(self.column(item)[0])[users]
        own = (cast + PRIOR_RATINGS * overall) / (others + PRIOR_RATINGS)
        return self.blend(vote, own, share)

    def blend(self, vote: Vote, own: Array, share: Array | float) -> Floats:
        """A vote's chance from the rater's and the item's shares of it: their log-odds add up."""
        overall = self.overall[vote]
        return scale_odds(own, share / (1 - share) * (1 - overall) / overall)

    def _pull(self, count: float) -> float:
        """The Poisson rate, for each rating of an account, that gives an item `count` raters."""
        lengths, accounts = self._lengths
        count = min(count, 0.999 * accounts[lengths > 0].sum())
        pull = count / len(self.ratings)
        for _ in range(20):  # Newton's method, which on this concave curve climbs from below.
            missed = accounts * np.exp(-pull * lengths)
            short = count - (self.ratings.n_users - missed.sum())
            if short < 0.01 * count:
                break
            pull += short / (missed @ lengths)
        return pull


def band_of(counts: Array) -> Array:
    """Items whose numbers of ratings lie within a factor of √2 share a band. 0 is for unrated."""
    return np.floor(2 * np.log2(np.maximum(counts, 0.75)) + 1).astype(np.int8)
