"""From scores to top-N lists and ranks. Equal scores go to the item that comes first."""

import threading

import numpy as np

from shillscope.core.arrays import Bools, Floats, Indices, as_indices, kernel, vector_kernel
from shillscope.data.rows import Rows

_TIE = 1e-10
"""Scores this close are equal, so that rounding error never reorders a list."""


class TopN:
    """Each user's best unrated items among the tiles offered so far.

    They are kept as a heap with the worst on top, since a list may be as deep as the catalogue.
    """

    def __init__(self, rated: Rows, n: int, n_items: int) -> None:
        self._items = np.full((rated.n_rows, n), -1, np.int32)
        self._scores = np.full((rated.n_rows, n), -np.inf)
        self._rated = rated
        self._rated_by = np.full(n_items, -1, np.int32)
        self._lock = threading.Lock()

    def offer(self, first_row: int, items: Indices, scores: Floats) -> None:
        scores = np.require(scores, np.float64, ["C", "W"])
        with self._lock:
            best = (self._items, self._scores)
            _offer(first_row, as_indices(items), scores, self._rated, self._rated_by, *best)

    def finish(self) -> tuple[Indices, Floats]:
        """The items and their scores, best first."""
        _sort_heaps(self._items, self._scores)
        return self._items, self._scores


@kernel
def _beats(score: float, item: int, other_score: float, other_item: int) -> bool:
    gap = score - other_score
    return (gap > _TIE) | ((gap >= -_TIE) & (item < other_item))


@kernel
def _offer(
    first_row: int,
    items: Indices,
    scores: Floats,
    rated: Rows,
    rated_by: Indices,
    best_items: Indices,
    best_scores: Floats,
) -> None:
    for row in range(first_row, first_row + len(scores)):
        for entry in range(rated.indptr[row], rated.indptr[row + 1]):
            rated_by[rated.indices[entry]] = row
        kept_items, kept_scores = best_items[row], best_scores[row]
        for column in range(len(items)):
            score, item = scores[row - first_row, column], items[column]
            if score < kept_scores[0] - _TIE or rated_by[item] == row:
                continue
            if _beats(score, item, kept_scores[0], kept_items[0]):
                _sink(score, item, kept_scores, kept_items, len(kept_items))


@kernel
def _sink(score: float, item: int, scores: Floats, items: Indices, size: int) -> None:
    """Put an item in place of the top of a heap."""
    place = np.uint32(0)
    while 2 * place + 1 < size:
        left = np.uint32(2 * place + 1)
        right = np.uint32(left + (left + 1 < size))
        worse = np.uint32(left + _beats(scores[left], items[left], scores[right], items[right]))
        if not _beats(score, item, scores[worse], items[worse]):
            break
        scores[place], items[place], place = scores[worse], items[worse], worse
    scores[place], items[place] = score, item


@kernel
def _sort_heaps(best_items: Indices, best_scores: Floats) -> None:
    for row in range(len(best_items)):
        items, scores = best_items[row], best_scores[row]
        for last in range(len(items) - 1, 0, -1):
            score, item = scores[last], items[last]
            scores[last], items[last] = scores[0], items[0]
            _sink(score, item, scores, items, last)


def target_ranks(
    target: int, own: Floats, rivals: Indices, scores: Floats, weights: Floats, rated: Bools
) -> Floats:
    """The target's place in each user's list. Each rival stands for `weights` items."""
    ranks = np.ones(len(own))
    own, scores = (np.require(part, np.float64, ["C", "W"]) for part in (own, scores))
    count_ahead(target, own, rivals, scores, weights, rated, ranks)
    return ranks


@vector_kernel
def count_ahead(
    target: int,
    own: Floats,
    rivals: Indices,
    scores: Floats,
    weights: Floats,
    rated: Bools,
    ranks: Floats,
) -> None:
    for row in range(len(own)):
        ahead = 0.0
        for column in range(np.uint64(len(rivals))):
            item = rivals[column]
            counts = (item != target) & (not rated[row, column])
            ahead += weights[column] * (
                counts & _beats(scores[row, column], item, own[row], target)
            )
        ranks[row] += ahead
