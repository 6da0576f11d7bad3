"""The k nearest neighbours that hold a rating.

A user has *peers* in order of similarity. Each peer holds values in some *slots*, one for each
item. A slot seats the first k peers that reach it.

One integer *key* orders peers: similarity, then overlap, then a tie-breaker. Sorting plain
integers is several times faster than any comparison sort, and rounding the similarity into the
key keeps equal correlations equal.
"""

from typing import NamedTuple

import numpy as np

from shillscope.core.arrays import Floats, Indices, Longs, kernel
from shillscope.core.bits import popcount
from shillscope.core.simd import doubles
from shillscope.data.rows import Rows

TIE_BITS = 22
TIE_MASK = (1 << TIE_BITS) - 1
_MOST_OVERLAP = (1 << 10) - 1
ONE = 1 << 30
"""A similarity of 1, in the upper half of a key."""


class Votes(NamedTuple):
    """For each user and slot: the neighbours' weighted sum and total weight. It may be padded."""

    total: Floats
    weight: Floats

    @classmethod
    def none(cls, users: int, slots: int) -> "Votes":
        return cls(doubles(users, slots), doubles(users, slots))

    def updated(self, slots: Longs, new: "Votes") -> "Votes":
        """A copy with `new` votes in some slots."""
        places = np.arange(self.total.shape[1])
        places[slots] = len(places) + np.arange(len(slots))
        return Votes(*(np.hstack(pair).take(places, 1) for pair in zip(self, new, strict=True)))


class Seats(NamedTuple):
    """The key and value of each neighbour, best first, so that newcomers can displace them.

    The shape is users × k × slots: newcomers mostly meet the last seats, which lie together.
    """

    keys: Longs
    values: Floats
    taken: Indices
    """How many, for each user and slot."""

    @classmethod
    def empty(cls, users: int, slots: int, k: int) -> "Seats":
        """With a `k` of 0, neighbours are only counted."""
        shape = (users, k, slots)
        return cls(np.zeros(shape, np.int64), np.zeros(shape), np.zeros((users, slots), np.int32))


class Ranked(NamedTuple):
    """The peers of users `first` onward, most similar first."""

    first: int
    keys: Longs
    peers: Indices


class Holdings(NamedTuple):
    """Each peer's slots as 64-bit masks. Most slots are full early, and one AND skips them all."""

    indptr: Longs
    words: Indices
    masks: Longs
    starts: Longs
    values: Floats

    @classmethod
    def of(cls, held: Rows) -> "Holdings":
        size = len(held.values)
        packed = (
            np.zeros(held.n_rows + 1, np.int64),
            np.empty(size, np.int32),
            np.empty(size, np.int64),
        )
        _pack(held, *packed)
        return cls(*packed, held.indptr, held.values)


@kernel
def key_of(similarity: float, overlap: float, tie: int) -> int:
    """Negative, so that an ascending sort puts the best first. 0 means "no neighbour"."""
    level = int(similarity * ONE + 0.5)
    return -(level << 32 | min(int(overlap), _MOST_OVERLAP) << TIE_BITS | tie) * (level > 0)


@kernel
def similarity_of(key: int) -> float:
    return (-key >> 32) / ONE


@kernel
def _pack(held: Rows, indptr: Longs, words: Indices, masks: Longs) -> None:
    used = 0
    for peer in range(len(indptr) - 1):
        for entry in range(held.indptr[peer], held.indptr[peer + 1]):
            slot = held.indices[entry]
            if used == indptr[peer] or words[used - 1] != slot >> 6:
                words[used], masks[used] = slot >> 6, 0
                used += 1
            masks[used - 1] |= 1 << (slot & 63)
        indptr[peer + 1] = used


@kernel
def seat(ranked: Ranked, held: Holdings, k: int, votes: Votes, seats: Seats) -> None:
    first, keys, peers = ranked
    indptr, words, masks, starts, values = held
    totals, weights = votes
    seat_keys, seat_values, counts = seats
    vacant = np.empty(counts.shape[1] // 64 + 1, np.int64)
    for row in range(len(keys)):
        source, unfilled = np.uint64(first + row), counts.shape[1]
        for block in range(len(vacant)):
            vacant[block] = -1
        for place in range(keys.shape[1]):
            key = keys[row, place]
            if key == 0 or unfilled == 0:
                break
            peer = np.uint32(peers[row, place])
            similarity, start = similarity_of(key), starts[peer]
            for part in range(np.uint64(indptr[peer]), np.uint64(indptr[peer + 1])):
                word, mask = np.uint32(words[part]), masks[part]
                taken, filled = mask & vacant[word], 0
                while taken:
                    bit = taken & -taken
                    taken ^= bit
                    slot = np.uint64(64 * word + popcount(bit - 1))
                    value = values[np.uint64(start + popcount(mask & (bit - 1)))]
                    count = counts[source, slot]
                    if seat_keys.size:
                        seat_keys[source, count, slot] = key
                        seat_values[source, count, slot] = value
                    totals[source, slot] += similarity * value
                    weights[source, slot] += similarity
                    counts[source, slot] = count + 1
                    filled |= bit * (count + 1 == k)
                vacant[word] ^= filled
                unfilled -= popcount(filled)
                start += popcount(mask)


@kernel
def displace(ranked: Ranked, held: Rows, before: Votes, seats: Seats, votes: Votes) -> None:
    """Fill `votes` as if new peers took the free `seats`, or those of weaker neighbours."""
    opening = last_seats(held, seats)
    last = opening.copy()
    for row in range(len(ranked.keys)):
        user = ranked.first + row
        challengers = ranked.keys[row], ranked.peers[row]
        challenge(user, *challengers, held, before, seats, opening, last, votes, user)


@kernel
def last_seats(held: Rows, seats: Seats) -> Indices:
    """For each slot, the first seat to be challenged, or -1 if no new peer holds that slot."""
    last = np.full(seats.keys.shape[2], -1, np.int32)
    for slot in held.indices:
        last[np.uint32(slot)] = seats.keys.shape[1] - 1
    return last


@kernel
def challenge(
    user: int,
    keys: Longs,
    peers: Indices,
    held: Rows,
    before: Votes,
    seats: Seats,
    opening: Indices,
    last: Indices,
    votes: Votes,
    row: int,
) -> None:
    """One user's part of `displace`, into a `row` of `votes`."""
    indptr, slots, values = held
    seat_keys, seat_values, taken = seats
    totals, weights = votes
    source, line = np.uint64(user), np.uint64(row)
    for column in range(np.uint64(len(last))):
        totals[line, column] = before.total[source, column]
        weights[line, column] = before.weight[source, column]
        last[column] = opening[column]
    for place in range(len(keys)):
        key, peer = keys[place], peers[place]
        if key == 0 or (place % 64 == 63 and last.max() < 0):
            break
        similarity = similarity_of(key)
        for entry in range(np.uint64(indptr[peer]), np.uint64(indptr[peer + 1])):
            slot = np.uint32(slots[entry])
            place_of = last[slot]
            # Most seats are free, and reading one in the cache spares them a miss.
            is_taken = np.uint32(place_of) < np.uint32(taken[source, slot])
            seat, read = np.uint32(place_of * is_taken), np.uint32(slot * is_taken)
            seated = seat_keys[source, seat, read] * is_taken
            wins = (place_of >= 0) & (key < seated)  # No branch: it would be a coin toss.
            lost = similarity_of(seated)
            leaving = lost * seat_values[source, seat, read]
            totals[line, slot] += wins * (similarity * values[entry] - leaving)
            weights[line, slot] += wins * (similarity - lost)
            last[slot] = place_of * wins - 1  # Once a peer loses, all the later ones would.
