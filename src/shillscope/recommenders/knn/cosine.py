"""Adjusted cosines between items, as keys. New raters add to the sums that are known."""

import math
from typing import NamedTuple

import numpy as np

from shillscope.core.arrays import Floats, Indices, Longs, as_indices, kernel
from shillscope.core.simd import DOUBLES, doubles, load_half, store
from shillscope.data.rows import Rows
from shillscope.recommenders.knn.neighbours import key_of


class Pairs(NamedTuple):
    """For items and peers: the co-raters' number, Σx², Σy² and Σxy, and the key that they give."""

    sums: Floats
    """Four numbers for each peer."""
    keys: Longs
    lines: Indices
    """Where each item that is asked about lies in those tables."""
    columns: Indices
    """Where each peer does."""


UNKNOWN = Pairs(np.zeros((0, 0)), np.zeros((0, 0), np.int64), as_indices([]), as_indices([]))


class Raters(NamedTuple):
    """Users whose ratings are to be added, for some items and peers."""

    columns: Rows
    means: Floats
    offsets: Rows
    """Each one's ratings of the peers, less their mean. Columns are places among the peers."""
    peers: Indices
    flat: float
    """A smaller sum of squares is rounding error."""
    significance: int

    def nobody(self) -> "Raters":
        return self._replace(columns=Rows.of(0 * self.columns.indptr, np.empty(0), np.empty(0)))

    def keys(self, items: Indices, known: Pairs, record: Floats = UNKNOWN.sums) -> Longs:
        """Items × peers in whole vectors, once these raters join what is `known`."""
        return _add_raters(items, self, known, record)


def centred_peers(rows: Rows, columns: Rows, means: Floats, items: Indices, peers: Indices) -> Rows:
    """The `offsets` of those who rated the items. Each is walked many times, so thinning pays."""
    size = len(rows.values) + 1
    indptr, places, offsets = (
        np.zeros(rows.n_rows + 1, np.int64),
        np.empty(size, np.int32),
        np.empty(size),
    )
    _thin(rows, columns, means, items, peers, indptr, places, offsets)
    return Rows.of(indptr, places[: indptr[-1]], offsets[: indptr[-1]])


@kernel
def _thin(
    rows: Rows,
    columns: Rows,
    means: Floats,
    items: Indices,
    peers: Indices,
    indptr: Longs,
    places: Indices,
    offsets: Floats,
) -> None:
    place_of, is_rater = np.full(len(columns.indptr), -1, np.int32), np.zeros(len(means), np.bool_)
    for place, peer in enumerate(peers):
        place_of[peer] = place
    for item in items:
        for entry in range(columns.indptr[item], columns.indptr[item + 1]):
            is_rater[np.uint32(columns.indices[entry])] = True
    kept = np.uint64(0)
    for user in range(len(means)):
        if is_rater[user]:
            for entry in range(np.uint64(rows.indptr[user]), np.uint64(rows.indptr[user + 1])):
                places[kept] = place = place_of[np.uint32(rows.indices[entry])]
                offsets[kept] = rows.values[entry] - means[user]
                kept += np.uint64(place >= 0)
        indptr[user + 1] = kept


@kernel
def _add_raters(items: Indices, raters: Raters, known: Pairs, record: Floats) -> Longs:
    columns, means, (indptr, places, offsets), peers, flat, significance = raters
    sums, known_keys, lines, known_places = known
    keys = doubles(len(items) + -len(items) % DOUBLES, len(peers)).view(np.int64)
    added, touched = doubles(1, 4 * len(peers)), np.empty(len(peers) + 1, np.int32)
    unit = np.eye(4)
    for row, item in enumerate(items):
        met = np.uint64(0)
        # Few raters touch few peers, and then it pays to list those on the way.
        is_few = 50 * (columns.indptr[item + 1] - columns.indptr[item]) < len(peers)
        for own in range(np.uint64(columns.indptr[item]), np.uint64(columns.indptr[item + 1])):
            user = np.uint32(columns.indices[own])
            x = columns.values[own] - means[user]
            fixed = load_half(unit, 0, 0) + x * x * load_half(unit, 1, 0)
            square, linear = load_half(unit, 2, 0), x * load_half(unit, 3, 0)
            for entry in range(np.uint64(indptr[user]), np.uint64(indptr[user + np.uint32(1)])):
                cell, y = 4 * np.int64(np.uint32(places[entry])), offsets[entry]
                if is_few:
                    touched[met] = places[entry]
                    met += np.uint64(added[0, cell] == 0)
                store(
                    added, 0, cell, load_half(added, 0, cell) + (fixed + y * (linear + y * square))
                )
        for other in range(0 if is_few else len(peers)):
            touched[met] = other
            met += np.uint64(added[0, 4 * other] > 0)
        if sums.size:
            line = np.uint32(lines[row])
            for column in range(np.uint64(len(peers))):
                keys[row, column] = known_keys[line, np.uint32(known_places[column])]
            for place in range(met):  # On its own, so that cache misses overlap.
                peer = np.uint32(touched[place])
                before = load_half(sums, line, 4 * np.int64(np.uint32(known_places[peer])))
                store(added, 0, 4 * peer, load_half(added, 0, 4 * peer) + before)
        for place in range(met):
            peer = np.uint32(touched[place])
            cell = 4 * np.int64(peer)
            if record.size:
                store(record, row, cell, load_half(added, 0, cell))
            n, xx, yy = added[0, cell], added[0, cell + 1], added[0, cell + 2]
            usable = (n >= 2) & (xx > flat) & (yy > flat)  # No branch: it would be a coin toss.
            cosine = usable * added[0, cell + 3] / math.sqrt(xx * yy + 1e-300)
            shrunk = cosine * min(n * (1 / significance), 1.0)
            keys[row, peer] = key_of(shrunk, n, peers[peer])
            store(added, 0, cell, 0 * load_half(unit, 0, 0))
    return keys
