"""Vote rings: accounts that cast the same votes on the same items, within minutes of each other."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from shillscope.core.arrays import Array, Indices, Longs, kernel
from shillscope.core.threads import parallel_ranges
from shillscope.data.rows import group
from shillscope.scanning.arrays import components
from shillscope.scanning.model.group import Group, SharedVote
from shillscope.scanning.model.statistics import FEWEST_ACCOUNTS, log_choose
from shillscope.scanning.model.timeline import HOUR, Timeline
from shillscope.scanning.routes.base import Doubt, Finding, ItemFinding, Search
from shillscope.scanning.wording import Words

WINDOW = HOUR
NEIGHBOURS = 16
"""The ratings of an item, before and after one, among which partners are sought."""
FEWEST_ITEMS = 3
PARTNERS = 0.3
"""Partners meet on at least this share of the ratings that each made in a crowd."""
UNANIMOUS = 0.97
MOST_OF_ITEM = 0.7
"""With more of an item's raters than this, they may just be its audience, at a live event."""


class Meeting(NamedTuple):
    """Some of the accounts, on one item and within one window."""

    target: SharedVote
    voters: Array
    time: int
    share: float
    """Their share of all its raters."""


class LockstepEvidence(NamedTuple):
    meetings: list[Meeting]

    def sentence(self, words: Words, accounts: Array) -> str:
        met = [m for m in self.meetings if 2 * np.isin(accounts, m.voters).sum() >= len(accounts)]
        text = words.votes(accounts, self.meetings[0].target)
        if len(met) < 2:
            return f"{text} They did so within an hour, as they did on other items."
        return f"{text} On {len(met):,} items or more, half of them voted alike within an hour."


def find(search: Search) -> Iterator[Finding | ItemFinding]:
    if (timeline := search.timeline) is None:
        return
    null, taken = search.null, search.members()
    bar = null.threshold(null.ratings.n_users**2)
    for accounts in _teams(timeline):
        if len(accounts := accounts[~taken[accounts]]) < FEWEST_ACCOUNTS:
            continue
        team = Group(null, accounts)
        meetings = list(_meetings(timeline, team))
        evidence = sum(meeting.target.evidence for meeting in meetings)
        if len(meetings) < FEWEST_ITEMS or evidence < bar or not _is_unnatural(team, meetings):
            continue
        if 2 * sum(len(meeting.voters) for meeting in meetings) >= len(team.places):
            targets = [meeting.target for meeting in meetings]
            odds = np.full(len(accounts), evidence / len(accounts))
            yield Finding(accounts, odds, targets, LockstepEvidence(meetings), evidence / bar)
            continue
        for meeting in meetings:  # The accounts mostly rate other items, so only these votes go.
            doubt = Doubt.RULED_OUT if null.is_graded else Doubt.POSSIBLE
            facts = LockstepEvidence([meeting, *(m for m in meetings if m is not meeting)])
            yield ItemFinding(meeting.voters, meeting.target, facts, evidence / bar, doubt)


def _is_unnatural(team: Group, meetings: list[Meeting]) -> bool:
    """Friends and classes also meet, but they disagree, or meet once and vote as others do."""
    null, items = team.null, [meeting.target.item for meeting in meetings]
    met = np.isin(team.items, items)
    if _agreeing(team)[met].sum() < UNANIMOUS * team.rated[met].sum():
        return False
    if np.median([m.share for m in meetings]) > MOST_OF_ITEM or team.has_common_opinion(items):
        return False
    occasions = 1 + (np.diff(np.sort([m.time for m in meetings])) > WINDOW).sum()
    members = null.mask(team.accounts)
    agreeing = [null.item_share(m.target.item, m.target.vote, members) for m in meetings]
    return bool(occasions >= FEWEST_ITEMS or (null.is_graded and np.median(agreeing) < 0.5))


def _meetings(timeline: Timeline, team: Group) -> Iterator[Meeting]:
    """The evidence is a rank test: that their ratings lie together among the item's others."""
    null, least = timeline.null, max(FEWEST_ACCOUNTS - 1, len(team.accounts) / 2)
    members = null.mask(team.accounts)
    common = team.rated >= least
    if 2 * _agreeing(team)[common].sum() < team.rated[common].sum():
        return
    for item in team.items[common].tolist():
        span = timeline.span(item)
        raters, times = timeline.raters[span], timeline.times[span]
        if len(places := np.flatnonzero(members[raters])) < least:
            continue
        rated, ends = len(places), np.searchsorted(times[places], times[places] + WINDOW, "right")
        start = int(np.argmax(ends - np.arange(rated)))
        if len(places := places[start : ends[start]]) < least:
            continue
        values = timeline.values[span][places]
        vote = max(null.extremes or null.votes, key=lambda vote: vote.cast(values).sum())
        first, last = times[places[[0, -1]]]
        within = np.searchsorted(times, last, "right") - np.searchsorted(times, first)
        ways = log_choose(rated, len(places)) + np.log(len(times) - within + 1)
        evidence = log_choose(len(times), len(places)) - log_choose(within, len(places)) - ways
        target = SharedVote(item, vote, max(float(evidence), 0))
        yield Meeting(target, raters[places[vote.cast(values)]], first, rated / len(times))


def _agreeing(team: Group) -> Longs:
    """For each of the team's items, how many cast its commonest extreme vote."""
    return np.max([team.hits(vote) for vote in team.null.extremes or team.null.votes], axis=0)


def _teams(timeline: Timeline) -> list[Longs]:
    """The connected parts of the graph of partners."""
    n_users = timeline.null.ratings.n_users
    reach = np.zeros((2, len(timeline.times)), np.int8)
    _neighbours(timeline.starts, timeline.times, reach)
    crowded = np.flatnonzero(reach[0] + reach[1] >= FEWEST_ACCOUNTS - 2)
    starts, order = group(timeline.raters[crowded], n_users)
    given = starts, crowded[order], reach, timeline.raters
    pairs = np.concatenate(parallel_ranges(lambda a, b: _partners(a, b, *given), n_users))
    starts, order = group(components(pairs[:, 0], pairs[:, 1], n_users), n_users)
    large = np.flatnonzero(np.diff(starts) >= FEWEST_ACCOUNTS)
    return [order[starts[part] : starts[part + 1]].astype(np.int64) for part in large]


@kernel
def _neighbours(starts: Longs, times: Longs, reach: Array) -> None:
    """How many of the item's ratings lie within half a window before each rating, and after it."""
    for item in range(len(starts) - 1):
        low = high = starts[item]
        for place in range(starts[item], starts[item + 1]):
            while times[low] < times[place] - WINDOW // 2:
                low += 1
            while high < starts[item + 1] and times[high] <= times[place] + WINDOW // 2:
                high += 1
            reach[0, place] = min(place - low, NEIGHBOURS)
            reach[1, place] = min(high - 1 - place, NEIGHBOURS)


@kernel
def _partners(
    start: int, stop: int, starts: Longs, places: Longs, reach: Array, raters: Indices
) -> list[tuple[int, int]]:
    """Pairs of accounts. `places` holds each account's crowded ratings."""
    pairs = [(0, 0)]  # A harmless edge, so that no list is empty and Numba knows the type.
    tally = np.zeros(len(starts) - 1, np.int32)
    for user in range(start, stop):
        own = places[starts[user] : starts[user + 1]]
        if len(own) < FEWEST_ITEMS:
            continue
        for place in own:
            for other in raters[place - reach[0, place] : place + reach[1, place] + 1]:
                tally[other] += 1
        for place in own:
            for other in raters[place - reach[0, place] : place + reach[1, place] + 1]:
                if other > user and tally[other] >= FEWEST_ITEMS:
                    most = max(len(own), starts[other + 1] - starts[other])
                    if tally[other] >= PARTNERS * most:
                        pairs.append((user, int(other)))
                tally[other] = 0
    return pairs
