"""Rank profiles by their Pearson correlation with users, over co-rated items."""

import math

import numpy as np

from shillscope.core.arrays import Floats, Indices, Longs, kernel
from shillscope.core.memo import Memo
from shillscope.core.simd import DOUBLES, doubles, load, splat, store
from shillscope.data.rows import Rows
from shillscope.recommenders.knn.neighbours import (
    TIE_MASK,
    Holdings,
    Ranked,
    Seats,
    Votes,
    key_of,
    seat,
)

_BLOCK_CELLS = 1 << 19
_SWEEP = 8192
"""Peers whose sums are made at a time, so that those stay in the cache."""


class Peers:
    """Profiles that can be a user's neighbours: real users, or fake ones."""

    def __init__(self, rows: Rows, columns: Rows, means: Floats) -> None:
        self._means = means
        self._rows = rows
        self._columns = columns
        self._holdings = Memo(3)
        # From content alone: ids, row order and being fake make no difference.
        self._ties = rows.hashes().view(np.int64) & TIE_MASK

    @classmethod
    def of(cls, rows: Rows, n_items: int) -> "Peers":
        return cls(rows, rows.transpose(n_items), rows.means())

    def rank(self, users: Rows, floor: float, significance: int = 1) -> list[Ranked]:
        n_peers = self._rows.n_rows
        height = max(1, _BLOCK_CELLS // n_peers)
        rule, blocks = (float(floor), significance, self._ties), []
        for first in range(0, users.n_rows, height):
            shape = (min(height, users.n_rows - first), n_peers)
            keys, peers = np.zeros(shape, np.int64), np.empty(shape, np.int32)
            width = _correlate(first, users, self._columns, *rule, keys, peers)
            order = keys[:, :width].argsort(axis=1)
            order += np.arange(0, keys.size, n_peers)[:, None]
            blocks.append(Ranked(first, keys.take(order), peers.take(order)))
        return blocks

    def vote(
        self, ranked: list[Ranked], items: Indices, k: int, seated: bool
    ) -> tuple[Votes, Seats]:
        """What each user's `k` nearest raters of each item say, as offsets from their means."""
        shape = ranked[-1].first + len(ranked[-1].keys), len(items)
        votes, seats = Votes.none(*shape), Seats.empty(*shape, k * seated)
        held = self._holdings.get(items.tobytes(), lambda: Holdings.of(self.offsets(items)))
        for block in ranked:
            seat(block, held, k, votes, seats)
        return votes, seats

    def offsets(self, items: Indices) -> Rows:
        """Each peer's ratings of `items`, less its mean. Columns are places in `items`."""
        if np.array_equal(items, np.arange(self._columns.n_rows)):
            return self._rows.with_values(
                self._rows.values - self._means.repeat(self._rows.lengths())
            )
        part = self._columns.take(items)
        centred = part.with_values(part.values - self._means.take(part.indices))
        return centred.transpose(self._rows.n_rows)


@kernel
def _correlate(
    first: int,
    users: Rows,
    columns: Rows,
    floor: float,
    significance: int,
    ties: Longs,
    keys: Longs,
    peers: Indices,
) -> int:
    """Pack each user's peers at the left of `keys` and `peers`. Returns the widest row."""
    indptr, raters, values = columns
    sums, unit = doubles(min(_SWEEP, len(ties)), DOUBLES), np.eye(DOUBLES)
    touched, widths = np.empty(len(sums) + 1, np.int32), np.zeros(len(keys), np.int64)
    skipped = users.indptr[first]
    starts = indptr[users.indices[skipped : users.indptr[first + len(keys)]]]
    for low in range(0, len(ties), _SWEEP):
        for row in range(len(keys)):
            met = np.uint64(0)
            for own in range(users.indptr[first + row], users.indptr[first + row + 1]):
                x, start, stop = (
                    users.values[own],
                    starts[own - skipped],
                    indptr[users.indices[own] + 1],
                )
                if low + _SWEEP < len(ties):
                    stop = start + np.searchsorted(
                        raters[start : min(stop, start + _SWEEP)], low + _SWEEP
                    )
                    starts[own - skipped] = stop
                # The lanes take 1, x, y, x², y² and xy.
                fixed = load(unit, 0, 0) + x * load(unit, 1, 0) + x * x * load(unit, 3, 0)
                linear, square = load(unit, 2, 0) + x * load(unit, 5, 0), load(unit, 4, 0)
                for entry in range(np.uint64(start), np.uint64(stop)):
                    peer, y = np.uint32(raters[entry] - low), values[entry]
                    touched[met] = peer
                    met += np.uint64(sums[peer, 0] == 0)
                    store(sums, peer, 0, load(sums, peer, 0) + (fixed + y * (linear + y * square)))
            width = np.uint64(widths[row])
            for place in range(met):
                peer = np.uint32(touched[place])
                n, other = sums[peer, 0], low + touched[place]
                similarity = pearson(
                    n, sums[peer, 1], sums[peer, 2], sums[peer, 3], sums[peer, 4], sums[peer, 5]
                )
                similarity *= min(n * (1 / significance), 1.0)
                store(sums, peer, 0, splat(0.0))
                keys[row, width], peers[row, width] = key_of(similarity, n, ties[other]), other
                width += np.uint64(similarity >= floor - 1e-12)
            widths[row] = width
            keys[row, widths[row] : widths[row] + 1] = 0
    return widths.max()


@kernel
def pearson(n: float, sum_x: float, sum_y: float, xx: float, yy: float, xy: float) -> float:
    """From sums over `n` pairs. 0 where a side has no variance, but for rounding."""
    spread_x, spread_y = n * xx - sum_x * sum_x, n * yy - sum_y * sum_y
    varies = (spread_x > 1e-12 * n * xx) & (spread_y > 1e-12 * n * yy)
    return varies * (n * xy - sum_x * sum_y) / math.sqrt(abs(spread_x * spread_y) + 1e-300)
