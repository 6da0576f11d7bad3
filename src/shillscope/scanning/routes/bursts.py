"""Rushes on one item in which nearly everyone casts the same vote.

Launches and good press bring crowds too, but such crowds disagree about as much as anyone. Rushes
are found by their volume alone, so the test of their votes is free of selection.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from shillscope.core.arrays import Array, Bools, Floats, Indices, Longs, kernel
from shillscope.core.threads import parallel_ranges
from shillscope.scanning.model.group import MOST_OTHERS, UNANIMOUS, SharedVote
from shillscope.scanning.model.null import PRIOR_RATINGS, NullModel, Vote
from shillscope.scanning.model.statistics import (
    FEWEST_ACCOUNTS,
    discoveries,
    predictive_excess,
    scale_odds,
)
from shillscope.scanning.model.timeline import DAY, HOUR, Timeline
from shillscope.scanning.routes.base import Doubt, Finding, ItemFinding, Search
from shillscope.scanning.wording import Words

WIDTHS = (HOUR // 4, HOUR, 6 * HOUR, DAY, 3 * DAY, 10 * DAY, 30 * DAY)
CROWDED = 3
"""A rush holds at least so many times the ratings that the site's activity then predicts."""
MOST_AGREEING = 0.75
"""A vote that more than this share of the item's other raters cast is no sign of anything."""
THROWAWAY_LIFE, THROWAWAY_LENGTH = 2 * DAY, 5
MARGIN = 1.5
"""Removing accounts takes so many times the evidence that sets their ratings aside."""
MADE_UP = 2.0
"""Nats. With this median ratio against their profiles, longer accounts count as throwaways."""


class Rush(NamedTuple):
    item: int
    places: Longs
    """In the timeline."""
    expected: float
    evidence: float


class BurstEvidence(NamedTuple):
    target: SharedVote
    throwaways: Array | None = None

    def sentence(self, words: Words, accounts: Array) -> str:
        period = words.period(accounts, self.target.item)
        text = f"{words.votes(accounts, self.target)} They came in a rush, {period}."
        if self.throwaways is not None and np.isin(accounts, self.throwaways).all():
            return f"{text} None was in use for more than two days."
        return text


def find(search: Search) -> Iterator[Finding | ItemFinding]:
    if (timeline := search.timeline) is None or not search.null.extremes:
        return
    brief = timeline.lifespans() <= THROWAWAY_LIFE
    for crowd in brief, np.ones_like(brief):
        tested = list(_tested(timeline, crowd & ~search.members()))
        evidence = np.array([target.evidence for _, target in tested])
        nulls = 2 * (1 + (evidence < np.log(2)).sum())  # Storey's estimate of the honest rushes.
        bar = discoveries(evidence, nulls, search.null.level / 2)  # Half for each crowd.
        taken = search.members()
        for rush, target in tested:
            voters = timeline.raters[rush.places[target.vote.cast(timeline.values[rush.places])]]
            voters = np.sort(voters[~taken[voters]]).astype(np.int64)
            if target.evidence >= bar and len(voters) >= FEWEST_ACCOUNTS:
                found = _remedy(search, timeline, rush, target, voters, brief, bar)
                taken[voters] = isinstance(found, Finding)
                yield found


def _remedy(
    search: Search,
    timeline: Timeline,
    rush: Rush,
    target: SharedVote,
    voters: Array,
    brief: Bools,
    bar: float,
) -> Finding | ItemFinding:
    """Throwaway accounts are removed. For any others, the evidence is about the item."""
    null, features = search.null, search.features
    strength = min(target.evidence / bar, rush.evidence / null.threshold(len(null.ratings)))
    others = null.ratings.item_counts[rush.item] - len(rush.places)
    is_launch = rush.places[0] == timeline.starts[rush.item] and others < 2
    is_plain = target.vote in null.extremes and not is_launch
    made_up = np.maximum(
        features.blind[voters], features.tasteless[voters] + features.impersonal[voters]
    )
    is_empty = np.median(features.lengths[voters]) <= THROWAWAY_LENGTH
    are_brief, window = brief[voters], slice(rush.places[0], rush.places[-1] + 1)
    regulars = target.vote.cast(timeline.values[window][~brief[timeline.raters[window]]])
    # Where regular customers say the same at the same time, newcomers may well mean it too.
    is_echoed = regulars.sum() >= max(MOST_AGREEING * len(regulars), FEWEST_ACCOUNTS)
    is_new = not is_echoed and are_brief.sum() >= max(UNANIMOUS * len(voters), FEWEST_ACCOUNTS)
    if is_new and is_plain and strength >= MARGIN and (is_empty or np.median(made_up) > MADE_UP):
        voters = voters[are_brief]
        odds = np.full(len(voters), np.log(len(voters) / (rush.expected + 0.1)))
        return Finding(voters, odds, [target], BurstEvidence(target, voters), strength)
    doubt = Doubt.RULED_OUT if is_plain and null.is_graded else Doubt.POSSIBLE
    return ItemFinding(voters, target, BurstEvidence(target), strength, doubt)


def _tested(timeline: Timeline, crowd: Bools) -> Iterator[tuple[Rush, SharedVote]]:
    """Each rush with the vote that it agrees on. One that leans to a vote is also tried wider."""
    leanings, end = _leanings(timeline.null, crowd), -1
    for rush in _rushes(timeline, crowd):
        if rush.places[0] <= end:
            continue
        target = _unanimity(timeline, rush, leanings)
        if target.evidence:
            wider = _fitted(timeline, crowd, rush)
            if (other := _unanimity(timeline, wider, leanings)).evidence > target.evidence:
                rush, target = wider, other
        end = rush.places[-1]
        yield rush, target


def _leanings(null: NullModel, crowd: Bools) -> dict[Vote, float]:
    """The odds ratio of each vote among such accounts. One-time reviewers favour the extremes."""
    total = null.ratings.user_counts[crowd].sum() + 1
    shares = {vote: (null.user_votes[vote][crowd].sum() + 0.5) / total for vote in null.votes}
    return {
        vote: max(np.exp(logit(shares[vote]) - logit(null.overall[vote])), 1) for vote in shares
    }


def _unanimity(timeline: Timeline, rush: Rush, leanings: dict[Vote, float]) -> SharedVote:
    """The narrowest vote that the rush agrees on, with the evidence that others would not have."""
    null, values = timeline.null, timeline.values[rush.places]
    others = null.ratings.item_counts[rush.item] - len(values)
    for vote in null.votes:
        hits = int(vote.cast(values).sum())
        if hits < UNANIMOUS * (len(values) - rush.expected):
            continue
        agreeing = null.item_votes[vote][rush.item] - hits + PRIOR_RATINGS * null.overall[vote]
        share = float(scale_odds(agreeing / (others + PRIOR_RATINGS), leanings[vote]))
        if share <= MOST_AGREEING:
            weight = min(others, MOST_OTHERS) + PRIOR_RATINGS
            return SharedVote(rush.item, vote, predictive_excess(hits, len(values), share, weight))
    return SharedVote(rush.item, null.votes[0])


def _rushes(timeline: Timeline, crowd: Bools) -> Iterator[Rush]:
    """The windows in which the `crowd` alone rates an item far more often than is expected."""
    period = timeline.last - timeline.first
    widths = np.array([width for width in WIDTHS if 5 * width <= period], np.int64)
    if not len(widths):
        return
    bar = timeline.null.threshold(len(timeline.times) * len(widths))
    given = timeline.starts, timeline.raters, timeline.times, crowd, widths
    rhythm = timeline.elapsed, timeline.first, timeline.tick
    n_items = len(timeline.starts) - 1
    parts = parallel_ranges(lambda a, b: _windows(a, b, *given, *rhythm, bar), n_items)
    for item, start, stop, expected, evidence in chain(*parts):
        yield Rush(
            item, start + np.flatnonzero(crowd[timeline.raters[start:stop]]), expected, evidence
        )


def _fitted(timeline: Timeline, crowd: Bools, rush: Rush) -> Rush:
    """Move each end of a rush to where its evidence is greatest, so that no fixed width cuts it."""
    item, start, stop = rush.item, rush.places[0], rush.places[-1] + 1
    span, size = timeline.span(item), stop - start
    near = np.arange(max(start - size, span.start), min(stop + size, span.stop))
    near = near[crowd[timeline.raters[near]]]
    times, rate = timeline.times[near], (span.stop - span.start) / len(timeline.times)

    def measure(first: Array | int, last: Array | int) -> tuple[Floats, Floats]:
        count = np.maximum(last - first + 1, 1)
        expected = rate * timeline.share(
            times[first], np.maximum(times[last], times[first] + WIDTHS[0])
        )
        valid = (count >= np.maximum(FEWEST_ACCOUNTS, CROWDED * expected)) & (
            times[last] - times[first] <= WIDTHS[-1]
        )
        return (count * np.log(count / expected) - count + expected) * valid, expected

    first, last = int(np.searchsorted(near, start)), int(np.searchsorted(near, stop)) - 1
    for _ in range(2):
        last = first + int(measure(first, np.arange(first, len(near)))[0].argmax())
        first = int(measure(np.arange(last + 1), last)[0].argmax())
    evidence, expected = measure(first, last)
    return Rush(item, near[first : last + 1], float(expected), float(evidence))


@kernel
def _windows(
    start: int,
    stop: int,
    starts: Longs,
    raters: Indices,
    times: Longs,
    crowd: Bools,
    widths: Longs,
    elapsed: Longs,
    first: int,
    tick: int,
    bar: float,
) -> list[tuple[int, int, int, float, float]]:
    """A Poisson scan statistic. Of windows that overlap, the strongest is kept."""
    found = [(0, 0, 0, 0.0, 0.0)]
    for item in range(start, stop):
        if starts[item + 1] - starts[item] < FEWEST_ACCOUNTS:
            continue
        places = starts[item] + np.flatnonzero(crowd[raters[starts[item] : starts[item + 1]]])
        size, ends = len(places), np.zeros(len(widths), np.int64)
        rate = (starts[item + 1] - starts[item]) / elapsed[-1]
        for n in range(size - FEWEST_ACCOUNTS + 1):
            opens = times[places[n]]
            shortest = times[places[n + FEWEST_ACCOUNTS - 1]] - opens
            if shortest > widths[-1]:
                continue
            before = elapsed[(opens - first) // tick]
            for w, width in enumerate(widths):
                if shortest > width:
                    continue
                while ends[w] < size and times[places[ends[w]]] <= opens + width:
                    ends[w] += 1
                count = ends[w] - n
                closes = min(int((opens + width - first) / tick) + 1, len(elapsed) - 1)
                expected = rate * (elapsed[closes] - before + 1)
                if count < CROWDED * expected:
                    continue
                evidence = count * np.log(count / expected) - count + expected
                window = item, places[n], places[ends[w] - 1] + 1, expected, evidence
                if evidence > bar and places[n] >= found[-1][2]:
                    found.append(window)
                elif evidence > max(bar, found[-1][4]):
                    found[-1] = window
    return found[1:]
