"""Keeps each item within its allowed share of users' lists, by deferred acceptance."""

from heapq import heappop, heappush

import numpy as np

from shillscope.auditing.sampling import MOST_RIVALS, fewer_as_data_grows
from shillscope.core.arrays import Bools, Floats, Indices, Longs, as_indices, kernel
from shillscope.core.seeds import scramble
from shillscope.data.ratings import Ratings
from shillscope.recommenders.base import Model

_USERS = 500, 2000
_DEPTH, _DEEPEST, _MOST_DRY = 10, 6000, 0.01
"""Candidates for each place in a list; the most for one user; the share of lists left short."""
_SUPPLY = 1.6
"""The places that items may take, for each place in a list."""
_ROUNDING, _JITTER = 1e-11, 1e-6
"""A floating-point tolerance, and the relative noise that breaks ties between users."""
_NUDGE = 1e-14
"""Times an item's position, it gives a tie to the earlier item."""


def sampled_users(n_users: int, n_ratings: int) -> int:
    return min(n_users, fewer_as_data_grows(n_ratings, *_USERS))


def spare(ratings: Ratings, shares: Floats, top_n: int) -> float:
    """The share that every item gets on top, where lists could hardly be filled without it."""
    unrated = 1 - ratings.item_counts / ratings.n_users
    return max(0, float((_SUPPLY * top_n - shares @ unrated) / max(unrated.sum(), 1)))


class Admission:
    """An item keeps the users for whom it leads most: its score less their last listed one's."""

    def __init__(self, model: Model, shares: Floats, top_n: int) -> None:
        ratings, self._model, self._top_n = model.ratings, model.for_new_queries(), top_n
        size = sampled_users(ratings.n_users, len(ratings))
        users = as_indices(np.arange(size) * ratings.n_users // size)
        unrated = size - np.bincount(ratings.rows.take(users).indices, minlength=ratings.n_items)
        shares = shares + spare(ratings, shares, top_n)
        places = np.maximum(shares * unrated + _ROUNDING, 1).astype(np.int64)
        self._bars = np.full(ratings.n_users, np.nan)
        self._least_leads = np.full(ratings.n_items, -np.inf)
        depth = _DEPTH * top_n if ratings.n_items > MOST_RIVALS else ratings.n_items
        # Caps count only candidates, which decoy items could use up. So take more if lists run out.
        while _admit(*self._leads(users, depth), places, top_n, self._least_leads) > _MOST_DRY:
            if depth >= min(ratings.n_items, _DEEPEST):
                break
            depth *= 4

    def refuses(self, users: Indices, items: Indices, scores: Floats) -> Bools:
        """The arguments broadcast."""
        if len(unknown := np.unique(users[np.isnan(self._bars[users])])):
            self._leads(as_indices(unknown), self._top_n)
        return scores - self._bars[users] < self._least_leads[items]

    def _leads(self, users: Indices, depth: int) -> tuple[Indices, Floats]:
        is_whole = depth == self._model.base.n_items
        items, scores = (
            _whole_lists(self._model, users) if is_whole else self._model.top(users, depth)
        )
        last = np.maximum((items[:, : self._top_n] >= 0).sum(axis=1) - 1, 0)
        bars = np.where(items[:, 0] >= 0, scores[np.arange(len(users)), last], 0)
        # Users with equal leads would all be refused together, and leave their places empty.
        self._bars[users] = bars + _JITTER * (1 + np.abs(bars)) * (scramble(users) / 2.0**64)
        return items, scores - self._bars[users, None]


def _whole_lists(model: Model, users: Indices) -> tuple[Indices, Floats]:
    """As `Model.top` with no limit, which one sort gives far sooner than its heaps."""
    every, rated = np.arange(model.base.n_items, dtype=np.int32), model.profiles_of(users)
    scores = model.grid(users, every).scores
    keys = every * _NUDGE - scores
    keys[rated.owners(), rated.indices] = np.inf
    items = keys.argsort(axis=1)
    is_rated = every >= (len(every) - rated.lengths())[:, None]
    return as_indices(np.where(is_rated, -1, items)), np.take_along_axis(scores, items, axis=1)


@kernel
def _admit(items: Indices, leads: Floats, places: Longs, top_n: int, least: Floats) -> float:
    """Raises the `least` lead that crowded items ask. Returns the share of lists left short."""
    held = [[(0.0, 0)][:0] for _ in range(len(places))]
    tried, short = np.zeros(len(items), np.int64), np.zeros(len(items), np.bool_)
    vacancies = [user for user in range(len(items)) for _ in range(top_n)]
    while vacancies:
        user = vacancies.pop()
        place = tried[user]
        while place < items.shape[1] and leads[user, place] < least[max(items[user, place], 0)]:
            place += 1
        tried[user] = place + 1
        if place >= items.shape[1] or items[user, place] < 0:
            short[user] = True
            continue
        item = items[user, place]
        heap = held[item]
        heappush(heap, (leads[user, place], user))
        if len(heap) > places[item]:
            least[item] = heap[0][0] + _ROUNDING * (1 + abs(heap[0][0]))
            while heap and heap[0][0] < least[item]:
                vacancies.append(heappop(heap)[1])
    return short.mean()
