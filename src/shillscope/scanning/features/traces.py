"""What the side columns say of each rating, and how many accounts share it."""

from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from shillscope.core.arrays import Array, Indices, Longs, kernel
from shillscope.data.events import NO_TIME
from shillscope.data.rows import Rows, group
from shillscope.scanning.features import texts
from shillscope.scanning.model.null import NullModel
from shillscope.scanning.model.statistics import FEWEST_ACCOUNTS

Kind = Literal["machine", "place", "text"]
"""A machine is one device or session. A place may hold many people: an address, or a model."""

_PLACEHOLDER = (
    r"(?i)^\W*(unknown|undefined|unset|not.?(set|available|provided)|n/?a|none|null|other|default|"
    r"anonymous|redacted|hidden|deleted|missing|localhost|(::ffff:)?127\.0\.0\.1|::1|-1|"
    r"255\.255\.255\.255|[0\W]*)\W*$"
)
_USER_AGENT = r"^[A-Za-z][\w .-]*/\d+\.\d"
_COMMON = 0.02
"""A value that over this share of the accounts hold says nothing about the rest of its column."""


class Trace:
    """One column. `codes` has each rating's value, or -1 if no other account is known to share it.

    The codes are in no set order, so nothing may be decided by them.
    """

    def __init__(self, null: NullModel, column: pl.Series, kind: Kind, codes: Indices) -> None:
        self.null, self.column, self.name, self.kind = null, column, column.name, kind
        self.sizes, self.events, self.example = np.zeros((3, codes.max() + 2), np.int64)
        """For each value its accounts, its ratings and one of those. The last stands for -1."""
        _count(codes, null.owners, self.sizes, self.events, self.example)
        is_shared = self.sizes > 1
        if kind != "text":
            values = column.gather(self.example[is_shared]).cast(pl.String)
            is_real = ~values.str.contains(_PLACEHOLDER).to_numpy()
            self.sizes[is_shared] *= is_real
            is_shared = self.sizes > 1
            if kind == "machine" and not self._names_machines(values):
                self.kind = "place"
            elif kind == "machine":
                self._drop_models(is_shared)
                is_shared = self.sizes > 1
        self.is_form = np.zeros(len(self.sizes), bool)
        """Whether the site itself may have supplied the value, as with a prefilled review."""
        self.codes = np.where(is_shared[codes], codes, np.int32(-1))

    def _names_machines(self, shared: pl.Series) -> bool:
        """Whether it holds ids, which are often one account's, and not models or user agents."""
        sizes = self.sizes[self.sizes <= max(_COMMON * self.sizes.sum(), 50)]
        private = sizes[sizes < 2 * FEWEST_ACCOUNTS].sum()
        is_private = private >= max(0.25 * sizes.sum(), 0.1 * self.sizes.sum())
        return bool(is_private and 2 * shared.str.contains(_USER_AGENT).sum() <= len(shared))

    def _drop_models(self, is_shared: Array) -> None:
        """An app that cannot read the id may log the model. That has spaces, and ids have none."""

        def has_space(chosen: Array) -> Array:
            values = self.column.gather(self.example[chosen]).cast(pl.String)
            return values.str.contains(r"\S\s+\S").to_numpy()

        is_model = has_space(is_shared)
        if is_model.any() and 2 * has_space(self.sizes == 1).sum() < (self.sizes == 1).sum():
            self.sizes[is_shared] *= ~is_model

    @cached_property
    def _by_value(self) -> Rows:
        entries = np.flatnonzero(self.codes >= 0).astype(np.int32)
        starts, order = group(self.codes[entries], len(self.sizes))
        return Rows(starts, entries[order], np.empty(0))

    def entries(self, values: Array) -> Indices:
        """The ratings that have these values, value by value."""
        return self._by_value.indices[self._by_value.entries(values)[1]]

    def holders(self, values: Array) -> Longs:
        return np.unique(self.null.owners[self.entries(values)]).astype(np.int64)

    def held(self, accounts: Array) -> tuple[Longs, Longs]:
        """The distinct pairs of a place in `accounts` and a shared value."""
        indptr, entries = self.null.ratings.rows.entries(accounts)
        places, codes = np.arange(len(accounts)).repeat(np.diff(indptr)), self.codes[entries]
        return np.divmod(np.unique((places * len(self.sizes) + codes)[codes >= 0]), len(self.sizes))


class Traces:
    """All the side columns that are evidence."""

    def __init__(self, null: NullModel, side: pl.DataFrame) -> None:
        self.null, self.side = null, side
        kinds: dict[str, Kind] = {"device": "machine", "session": "machine", "address": "place"}
        self.shared = [
            Trace(null, side[name], kind, _codes(side[name]))
            for name, kind in kinds.items()
            if name in side
        ]
        self.words = np.empty(0, np.float32)
        if "text" in side:
            # A copy made of stock sentences is near to everything, so exact copies count apart.
            same, alike, self.words = texts.compare(side["text"])
            for codes in alike, same:
                self.shared.append(trace := Trace(null, side["text"], "text", codes))
                trace.is_form = self.words[trace.example] == 0

    def of(self, *kinds: Kind) -> list[Trace]:
        return [trace for trace in self.shared if trace.kind in kinds]

    @cached_property
    def signups(self) -> Longs:
        """Each account's earliest, or `NO_TIME`. 1970-01-01 is a placeholder."""
        rows, never = self.null.ratings.rows, np.iinfo(np.int64).max
        signups, active = np.full(rows.n_rows, never), rows.lengths() > 0
        if "signup" in self.side:
            times = self.side["signup"].fill_null(0).to_numpy()
            times = np.where(times > 0, times, never)
            signups[active] = np.minimum.reduceat(times, rows.indptr[:-1][active])
        return np.where(signups == never, NO_TIME, signups)

    @cached_property
    def signups_in_order(self) -> Longs:
        return np.sort(self.signups[self.signups != NO_TIME])

    @cached_property
    def unverified(self) -> Array:
        """For each rating: 1 if it is known to be unverified, 0 if verified, and otherwise -1."""
        if "verified" not in self.side:
            return np.broadcast_to(np.int8(-1), len(self.side))
        return (~self.side["verified"].cast(pl.Boolean)).cast(pl.Int8).fill_null(-1).to_numpy()

    @cached_property
    def unverified_share(self) -> float:
        return float((self.unverified == 1).sum() / max((self.unverified >= 0).sum(), 1))


def _codes(column: pl.Series) -> Indices:
    is_coded = isinstance(column.dtype, pl.Categorical | pl.Enum)
    codes = column.to_physical() if is_coded else column.rank("dense")
    return codes.cast(pl.Int32).fill_null(-1).to_numpy()


@kernel
def _count(codes: Indices, owners: Indices, sizes: Longs, events: Longs, example: Longs) -> None:
    for entry, code in enumerate(codes):  # An account's ratings lie together.
        if code >= 0:
            sizes[code] += events[code] == 0 or owners[example[code]] != owners[entry]
            events[code] += 1
            example[code] = entry
