"""What some accounts have in common, each thing against how common it is in the file."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import betaln

from shillscope.core.arrays import Array, Bools, Floats, Longs
from shillscope.data.events import NO_TIME
from shillscope.scanning.features.traces import Kind, Trace, Traces
from shillscope.scanning.model.group import MOST_OTHERS, UNANIMOUS, Group, SharedVote
from shillscope.scanning.model.null import PRIOR_RATINGS
from shillscope.scanning.model.statistics import MODEL_SLACK, excess, scale_odds
from shillscope.scanning.model.timeline import DAY, HOUR
from shillscope.scanning.routes.traces.leads import SMALLEST_TIE, meet, sides

LIFT = 5
"""What the accounts share must be so many times as common among them as in the file."""
WIDTHS = (HOUR, DAY, 3 * DAY, 7 * DAY, 14 * DAY)
WAVE = 0.05
"""A period in which this share of all accounts signed up is an advert or a migration."""
MOSTLY = 0.7
WHOLE_HEARTED = 0.96
"""Happy customers mostly give one of the top ratings, so agreeing on that much must be total."""


class Marks(NamedTuple):
    """The values of one column that the accounts share."""

    trace: Trace
    values: Longs
    """Ascending."""
    counts: Longs
    """How many of the accounts have each."""
    chances: Floats
    """That any other account has each."""

    @property
    def own(self) -> Bools:
        """The values that are mostly theirs."""
        return (2 * self.counts > self.trace.sizes[self.values]) & ~self.trace.is_form[self.values]

    def only(self, kept: Bools) -> "Marks":
        return Marks(self.trace, self.values[kept], self.counts[kept], self.chances[kept])

    def of(self, accounts: Array) -> Longs:
        """For each account the place of its most shared value, or -1."""
        found = np.full(len(accounts), -1)
        if len(self.values):
            places, values = self.trace.held(accounts)
            at = np.minimum(self.values.searchsorted(values), len(self.values) - 1)
            hits = np.flatnonzero(self.values[at] == values)
            ranks = self.trace.example[values[hits]], self.counts[at[hits]]
            hits = hits[np.lexsort(ranks)]
            found[places[hits]] = at[hits]
        return found


class Batch(NamedTuple):
    """A period in which many of the accounts signed up."""

    start: int
    end: int
    accounts: int
    chance: float

    def holds(self, signups: Longs) -> Bools:
        return (signups >= self.start) & (signups <= self.end)


class Circle:
    """The accounts of a lead, with the values, targets and sign-up times that they share."""

    def __init__(self, traces: Traces, accounts: Longs) -> None:
        self.traces, self.null, self.accounts = traces, traces.null, accounts
        self.group, self.size = Group(self.null, accounts), len(accounts)
        self.entries = self.null.ratings.rows.entries(accounts)[1]

    @cached_property
    def marks(self) -> list[Marks]:
        return [self._marks(trace) for trace in self.traces.shared]

    def marks_of(self, kind: Kind) -> list[Marks]:
        return [marks for marks in self.marks if marks.trace.kind == kind]

    def own_values(self, kind: Kind) -> list[Longs]:
        """For each such column, `Marks.of` these accounts among the values mostly theirs."""
        return [marks.only(marks.own).of(self.accounts) for marks in self.marks_of(kind)]

    def _marks(self, trace: Trace) -> Marks:
        ratings = self.null.ratings
        values, counts = np.unique(trace.held(self.accounts)[1], return_counts=True)
        chances = (trace.sizes[values] - counts + 1) / (ratings.n_users - self.size + 2)
        if trace.kind == "text":  # Whoever writes more has more chances to use a stock phrase.
            chances *= max(len(self.entries) / self.size * ratings.n_users / len(ratings), 1)
        expected = self.size * chances
        surprise = excess(counts, self.size, MODEL_SLACK * expected)
        kept = (counts >= np.maximum(LIFT * expected, 2)) & (surprise > np.log(self.size) + 3)
        kept |= (counts >= SMALLEST_TIE) & (counts >= UNANIMOUS * trace.sizes[values])
        return Marks(trace, values, counts, chances).only(kept)

    @cached_property
    def machines(self) -> Marks | None:
        """The devices, or else the sessions, that are mostly theirs."""
        own = (marks.only(marks.own) for marks in self.marks_of("machine"))
        return max(own, key=lambda marks: marks.counts.sum(), default=None)

    @cached_property
    def homes(self) -> Longs:
        """Each account's place among the `machines`, or -1."""
        return np.full(self.size, -1) if self.machines is None else self.machines.of(self.accounts)

    @cached_property
    def _sides(self) -> tuple[Array, Array]:
        """For each item, whether most of them push it, and how many take that side."""
        group, side = self.group, sides(self.null, self.group.rows.values)
        nukes, pushes = (np.bincount(group.places, side == n) for n in (0, 2))
        return pushes >= nukes, np.maximum(pushes, nukes)

    @cached_property
    def _common(self) -> Bools:
        """The items on which they meet and agree."""
        group, (pushed, hits) = self.group, self._sides
        met = meet(self.null, group.items, 2 * pushed, hits, self.size, len(self.entries))
        # Filler meets here and there too, but on no item as often as on the targets.
        met &= hits >= UNANIMOUS * group.rated - 0.5
        return met & (5 * hits > hits[met].max(initial=0)) & ((hits > 2) | self._is_throwaway)

    @property
    def _is_throwaway(self) -> bool:
        return len(self.entries) < 1.5 * self.size

    @cached_property
    def is_focused(self) -> bool:
        """Whether nearly every account rated one of the items on which they agree."""
        return bool((self.group.rows.sums(self._common[self.group.places]) > 0).mean() >= 0.8)

    @cached_property
    def aimed(self) -> Bools:
        """The items that they are judged on: those they agree on, or all if short or unfocused."""
        return self._common | (self._is_throwaway or not self.is_focused)

    @cached_property
    def targets(self) -> list[SharedVote]:
        """Most voted first, each with the narrowest vote that nearly all of them cast."""
        group, null, (pushed, hits) = self.group, self.null, self._sides
        chosen = self._common | (self._is_throwaway & (hits >= UNANIMOUS * group.rated))
        chosen[hits.argmax()] |= not chosen.any()
        cast, targets = {vote: group.hits(vote) for vote in null.votes}, []
        for n in np.flatnonzero(chosen)[np.argsort(-hits[chosen], kind="stable")]:
            vote = null.extremes[0 if pushed[n] else 1] if null.extremes else null.votes[0]
            vote = vote if cast[vote][n] >= UNANIMOUS * hits[n] else null.widest(vote)
            targets.append(SharedVote(int(group.items[n]), vote))
        return targets

    def unanimity(self, narrow: bool) -> float:
        """Evidence that they agree more than the items' other raters would have (beta-binomial)."""
        group, null, aimed = self.group, self.null, self.aimed
        push, nuke = (vote if narrow else null.widest(vote) for vote in null.extremes)
        pushed, rated = self._sides[0][aimed], group.rated[aimed]
        hits = np.where(pushed, group.hits(push)[aimed], group.hits(nuke)[aimed]).sum()
        if hits < (UNANIMOUS if narrow and null.is_graded else WHOLE_HEARTED) * rated.sum():
            return 0.0
        share = np.where(pushed, *(group.share_among_others(vote)[aimed] for vote in (push, nuke)))
        weight = np.minimum(group.counts[aimed] - rated, MOST_OTHERS) + PRIOR_RATINGS
        a, b = share * weight, (1 - share) * weight
        chance = np.exp((betaln(a + rated, b) - betaln(a, b)).sum() / rated.sum())
        freedom = np.log(2) * len(rated) * (0 < pushed.mean() < 1)  # Sides were picked post hoc.
        return float(excess(hits, rated.sum(), rated.sum() * chance) - freedom)

    @cached_property
    def batches(self) -> list[Batch]:
        """At the width that explains their sign-ups best."""
        own = np.sort(self.traces.signups[self.accounts])
        own = own[own != NO_TIME]
        if len(own) <= SMALLEST_TIE:
            return []

        def gain(batches: list[Batch]) -> float:
            return sum(b.accounts * np.log(b.accounts / len(own) / b.chance) for b in batches)

        best = max((self._batches(own, width) for width in WIDTHS), key=gain)
        return best if 4 * sum(batch.accounts for batch in best) >= len(own) else []

    def _batches(self, own: Longs, width: int) -> list[Batch]:
        counts, chances = self._signed_up(own, own, own + width)
        surprise = excess(counts, len(own), MODEL_SLACK * len(own) * chances)
        is_batch = (counts > SMALLEST_TIE) & (counts >= LIFT * len(own) * chances)
        is_batch &= (surprise > self.null.threshold(len(own) * len(WIDTHS))) & (chances < WAVE)
        starts = own[is_batch]
        ends = own[own.searchsorted(starts + width, "right") - 1]
        if not len(starts):
            return []
        opens = np.append(True, starts[1:] > ends[:-1])
        starts, ends = starts[opens], ends[np.roll(opens, -1)]
        # The batch's true ends lie a few gaps beyond the first and last that were seen.
        margins = 3 * (ends - starts) // self._signed_up(own, starts, ends)[0]
        spans = starts - margins, ends + margins
        columns = (*spans, *self._signed_up(own, *spans))
        return [Batch(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]

    def _signed_up(self, own: Longs, starts: Longs, ends: Longs) -> tuple[Longs, Floats]:
        """How many of them did in each period, and the share of others: in the file or nearby."""

        def within(times: Longs) -> Longs:
            return times.searchsorted(ends, "right") - times.searchsorted(starts)

        everyone, near, counts = self.traces.signups_in_order, self._neighbours, within(own)
        overall = (within(everyone) - counts + 1) / (len(everyone) - len(own) + 2)
        return counts, np.maximum(overall, (within(near) - 1) / (len(near) + MOST_OTHERS))

    @cached_property
    def _neighbours(self) -> Longs:
        """The sign-ups of the main target's raters who voted otherwise."""
        item, vote, _ = self.targets[0]
        raters, values = self.null.column(item)
        return np.sort(self.traces.signups[raters[~vote.cast(values)]])

    def batch_of(self, accounts: Array) -> Longs:
        found = np.full(len(accounts), -1)
        for n, batch in enumerate(self.batches):
            found[batch.holds(self.traces.signups[accounts])] = n
        return found

    @cached_property
    def is_unverified(self) -> bool:
        """Whether their votes mostly are, in a file where that is unusual."""
        flags = self.traces.unverified[self.entries[self.aimed[self.group.places]]]
        hits, known = int((flags == 1).sum()), int((flags >= 0).sum())
        if not hits or hits < MOSTLY * len(flags):
            return False
        chance = scale_odds(np.array(self.traces.unverified_share), MODEL_SLACK)
        return bool(excess(hits, known, known * chance) > self.null.threshold(1))
