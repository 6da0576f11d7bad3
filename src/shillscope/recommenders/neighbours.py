"""The k nearest neighbours that hold a rating, for every neighbourhood model.

A *source* (a user, or an item for item kNN) has *peers* in order of similarity. Each peer holds
values in some *slots* (items, or users for item kNN). A slot keeps the first k peers that reach it.

One integer *key* orders peers: similarity, then overlap, then a tie-breaker. Sorting plain
integers is several times faster than any comparison sort, and rounding the similarity into the
key keeps equal correlations equal.
"""

from typing import NamedTuple

import numpy as np

from shillscope.core.arrays import Floats, Indices, Longs, kernel
from shillscope.ratings.rows import Rows

TIE_BITS = 22
TIE_MASK = (1 << TIE_BITS) - 1
_MOST_OVERLAP = (1 << 10) - 1
_ONE = 1 << 30
NO_PEERS = np.empty((0, 0), np.int32)
"""Given in place of `peers` when each key's tie-breaker is the peer itself."""


class Votes(NamedTuple):
    """For each source and slot: the neighbours' weighted sum, total weight and number."""

    total: Floats
    weight: Floats
    count: Indices

    @classmethod
    def none(cls, sources: int, slots: int) -> "Votes":
        shape = (sources, slots)
        return cls(np.zeros(shape), np.zeros(shape), np.zeros(shape, np.int32))

    def copy(self) -> "Votes":
        return Votes(self.total.copy(), self.weight.copy(), self.count.copy())

    def mean(self) -> Floats:
        """The weighted mean, or 0 where there is no neighbour."""
        return self.total / np.maximum(self.weight, 1e-300)


class Seats(NamedTuple):
    """The key and value of each neighbour, best first, so that newcomers can displace them."""

    keys: Longs
    values: Floats

    @classmethod
    def empty(cls, sources: int, slots: int, k: int) -> "Seats":
        return cls(np.zeros((sources, slots, k), np.int64), np.zeros((sources, slots, k)))


NO_SEATS = Seats.empty(0, 0, 0)


@kernel
def key_of(similarity: float, overlap: float, tie: int) -> int:
    """Negative, so that an ascending sort puts the best first. 0 means "no neighbour"."""
    level = int(similarity * _ONE + 0.5)
    if level <= 0:
        return 0
    return -(level << 32 | min(int(overlap), _MOST_OVERLAP) << TIE_BITS | tie)


@kernel
def _similarity(key: int) -> float:
    return (-key >> 32) / _ONE


@kernel
def seat(
    first: int, keys: Longs, peers: Indices, held: Rows, k: int, votes: Votes, seats: Seats
) -> None:
    """Fill the votes of sources `first` onward from their sorted `keys`."""
    indptr, indices, values = held
    for row in range(len(keys)):
        source = first + row
        total, weight, count = votes.total[source], votes.weight[source], votes.count[source]
        vacant = len(count) * k
        for place in range(keys.shape[1]):
            key = keys[row, place]
            if key == 0 or vacant == 0:
                break
            peer = peers[row, place] if peers.size else -key & TIE_MASK
            similarity = _similarity(key)
            for entry in range(np.uint64(indptr[peer]), np.uint64(indptr[peer + 1])):
                slot = np.uint32(indices[entry])
                if count[slot] < k:
                    if seats.keys.size:
                        seats.keys[source, slot, count[slot]] = key
                        seats.values[source, slot, count[slot]] = values[entry]
                    total[slot] += similarity * values[entry]
                    weight[slot] += similarity
                    count[slot] += 1
                    vacant -= 1


@kernel
def displace(
    first: int, keys: Longs, peers: Indices, held: Rows, votes: Votes, seats: Seats, last: Indices
) -> None:
    """Let new peers take free seats, or those of weaker neighbours. `seats` is left as it was."""
    for row in range(len(keys)):
        source = first + row
        for slot in range(len(last)):
            last[slot] = seats.keys.shape[2] - 1
        for place in range(keys.shape[1]):
            key, peer = keys[row, place], peers[row, place]
            if key == 0:
                break
            similarity = _similarity(key)
            for entry in range(held.indptr[peer], held.indptr[peer + 1]):
                slot = held.indices[entry]
                if last[slot] < 0:
                    continue
                seated = seats.keys[source, slot, last[slot]]
                if seated <= key:
                    last[slot] = -1  # Later newcomers are weaker still.
                    continue
                lost = _similarity(seated)
                leaving = lost * seats.values[source, slot, last[slot]]
                votes.total[source, slot] += similarity * held.values[entry] - leaving
                votes.weight[source, slot] += similarity - lost
                votes.count[source, slot] += seated == 0
                last[slot] -= 1
