"""The model under attack, and a quick measure of how near a target is to its users' lists."""

import math
from collections.abc import Callable
from copy import copy
from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array

from shillscope.core.arrays import Bools, Floats, Indices, as_indices, frozen, kernel
from shillscope.core.memo import Memo
from shillscope.core.simd import DOUBLES, doubles, load, maximum, minimum, store
from shillscope.data.events import Profiles
from shillscope.data.ratings import Ratings
from shillscope.data.rows import Rows
from shillscope.recommenders.base import Model

Intent = Literal["push", "nuke"]

SPARE_RIVALS = 14
"""Each user's list is followed this far past its end, as an attack may sink the items in it."""
RESCORED = 96
"""The most listed items, which are scored again after each attack."""
_TIE = 1e-9
_FAR, _OUT = 1e6, 1e300


class Goal(NamedTuple):
    """What the attacker wants, and may spend."""

    top_n: int = 10
    reach: float = 0.1
    """The share of users whose lists a pushed item must enter. A nuke must halve its share."""
    limit: int = 200
    """The most accounts."""
    effort: float = 1.0
    """A multiple of the usual length of the search."""


class Victim:
    """`retrain` gives the model with some accounts added. It may be a warm start.

    In that case `refit` gives the true model, unless the data is too large for that.
    """

    def __init__(
        self,
        model: Model,
        ratings: Ratings,
        goal: Goal,
        users: Indices,
        items: Indices | None = None,
        retrain: Callable[[Profiles], Model] | None = None,
        refit: Callable[[Profiles], Model] | None = None,
    ) -> None:
        self.model, self.ratings, self.goal = model, ratings, goal
        self._items = items
        self.retrain = retrain or model.inject
        self.refit = refit
        self._adopt(users, *model.top(users, goal.top_n + SPARE_RIVALS, items))

    def _adopt(self, users: Indices, lists: Indices, scores: Floats) -> None:
        self.users, self.lists, self.list_scores = users, lists, scores
        self.memo = Memo(512)
        """For what attacks have worked out about this model."""
        self.listings = np.bincount(lists[lists >= 0], minlength=self.ratings.n_items)
        self.rescored = as_indices(np.sort(np.argsort(-self.listings, kind="stable")[:RESCORED]))
        self.rated = rated_by(self.model, users)
        self._seen = self.rated[:, self.rescored].toarray(order="C")
        self._unmoved = np.where(np.isin(lists, self.rescored), -np.inf, scores)

    def halves(self) -> tuple["Victim", "Victim"]:
        """The same model as two separate sets of users see it."""
        first, second = copy(self), copy(self)
        for half, part in ((first, slice(0, None, 2)), (second, slice(1, None, 2))):
            half._adopt(self.users[part].copy(), self.lists[part], self.list_scores[part])
        return first, second

    def shares(self) -> Floats:
        """For each item, the share of the users yet to rate it whose list holds it."""
        listed = self.lists[:, : self.goal.top_n]
        hits = np.bincount(listed[listed >= 0], minlength=self.ratings.n_items)
        return hits / np.maximum(len(self.users) - np.diff(self.rated.indptr), 1)

    def with_model(self, model: Model) -> "Victim":
        """The same goal, against another model of the same ratings."""
        return Victim(model, self.ratings, self.goal, self.users, self._items, model.warm_start)

    def aiming_beyond(self, target: int) -> "Victim":
        """For a target that reaches enough users already: a brief try for a share of the rest."""
        before = self.before(target)
        share = (before > 0).sum() / max(np.isfinite(before).sum(), 1)
        further = copy(self)
        further.goal = self.goal._replace(
            reach=share + self.goal.reach * (1 - share), effort=self.goal.effort / 5
        )
        return further

    def open_to(self, target: int) -> Bools:
        """The users who have not rated the target."""
        is_open = np.ones(len(self.users), bool)
        is_open[self.rated.indices[self.rated.indptr[target] : self.rated.indptr[target + 1]]] = 0
        return is_open

    def margins(self, model: Model, target: int, filler: Indices | None = None) -> Floats:
        """For each user, the target's lead over the last item of their list. Above 0 is a hit.

        The most listed rivals are scored again, and any `filler`. The rest keep their old scores.
        """
        rivals, seen, unmoved = self.rescored, self._seen, self._unmoved
        own = model.grid(self.users, as_indices([target])).scores[:, 0]
        scores = (
            self._rival_scores if model is self.model else model.grid(self.users, rivals).scores
        )
        # Apart from the rivals, for which a model keeps its work from one attack to the next.
        if filler is not None and len(filler := as_indices(np.setdiff1d(filler, rivals))):
            rivals = np.append(rivals, filler)
            scores = np.hstack((scores, model.grid(self.users, filler).scores))
            seen = np.hstack((seen, self.rated[:, filler].toarray()))
            unmoved = np.where(np.isin(self.lists, filler, kind="table"), -np.inf, unmoved)
        if not np.isfinite(own.sum() + scores.sum()):
            raise ValueError("the model gave NaN or an infinite score")
        rest = self.lists, unmoved
        margins = margins_over(own, scores, rivals, seen, target, self.goal.top_n, rest)
        return np.where(self.open_to(target), margins, -np.inf)

    @property
    def _rival_scores(self) -> Floats:
        return self.memo.get("rivals", lambda: self.model.grid(self.users, self.rescored).scores)

    def liked_filler(self, rows: Rows) -> Indices:
        """What most of these accounts like. It may rise past the target."""
        likes = np.bincount(rows.indices[self.ratings.scale.liked(rows.values)])
        return as_indices(np.argsort(-likes, kind="stable")[: min(RESCORED, (likes > 0).sum())])

    def listed(self, model: Model, chosen: Bools) -> Indices:
        """The items in another model's lists for some of the users."""
        lists, _ = model.top(self.users[chosen], self.goal.top_n, self._items)
        return as_indices(np.unique(lists[lists >= 0]))

    def bars(self, rivals: Floats) -> Floats:
        """The score that gets an item into each list."""
        return _nth_best(rivals, self.goal.top_n)

    def before(self, target: int) -> Floats:
        return self.memo.get(("before", target), lambda: self.margins(self.model, target))

    def decisive(self, target: int, intent: Intent) -> int:
        """The place, from the largest margin down, of the user who decides the attack."""
        before = self.before(target)
        if intent == "nuke":
            return int((before > 0).sum()) // 2
        return max(math.ceil(self.goal.reach * np.isfinite(before).sum() - 1e-9) - 1, 0)

    def lead(self, margins: Floats, target: int, intent: Intent) -> float:
        """The deciding user's margin, signed so that the attack succeeds above 0."""
        margin = np.clip(np.sort(margins)[::-1][self.decisive(target, intent)], -_FAR, _FAR)
        return float(margin if intent == "push" else -margin)


def rated_by(model: Model, users: Indices) -> csc_array:
    """Users × items: what the model leaves out of their lists."""
    rows = model.profiles_of(users)
    parts = np.ones(len(rows.indices), bool), rows.indices, rows.indptr
    return csr_array(parts, shape=(len(users), model.base.n_items)).tocsc()


def margins_over(
    own: Floats,
    scores: Floats,
    rivals: Indices,
    seen: Bools,
    target: int,
    top_n: int,
    rest: tuple[Indices, Floats] | None = None,
) -> Floats:
    """The target's lead over the nth best of the unrated rivals, and of each user's `rest`."""
    items, more = rest or (np.empty((len(own), 0), np.int32), np.empty((len(own), 0)))
    scores, seen, bars = frozen(scores, float), frozen(seen, bool), np.empty(len(own))
    rest = frozen(items, np.int32), frozen(more, float)
    _find_bars(scores, frozen(rivals, np.int32), seen, *rest, target, doubles(top_n + 1, 32), bars)
    return np.clip(own - bars, -_FAR, _FAR)


@kernel
def _find_bars(
    scores: Floats,
    rivals: Indices,
    seen: Bools,
    items: Indices,
    more: Floats,
    target: int,
    best: Floats,
    bars: Floats,
) -> None:
    """An insertion sort of several users side by side. The last line of `best` is what comes in."""
    top_n, width = len(best) - 1, best.shape[1]
    for first in range(0, len(bars), width):
        best[:] = -np.inf
        lanes = np.uint64(min(width, len(bars) - first))
        for column in range(np.uint64(len(rivals) + items.shape[1])):
            for lane in range(lanes):
                user = np.uint64(first) + lane
                if column < len(rivals):
                    item, score, is_out = rivals[column], scores[user, column], seen[user, column]
                else:
                    place = column - np.uint64(len(rivals))
                    item, score, is_out = items[user, place], more[user, place], False
                score += _TIE if item < target else -_TIE  # A tie goes to the earlier item.
                best[top_n, lane] = score - _OUT * (is_out | (item == target))
            for part in range(0, width, DOUBLES):
                coming = load(best, top_n, part)
                for rank in range(top_n):
                    held = load(best, rank, part)
                    store(best, rank, part, maximum(held, coming))
                    coming = minimum(held, coming)
        for lane in range(lanes):
            bars[np.uint64(first) + lane] = best[top_n - 1, lane]


def _nth_best(scores: Floats, n: int) -> Floats:
    if scores.shape[1] < n:
        return np.full(len(scores), -np.inf)
    return np.partition(scores, -n, axis=1)[:, -n]
