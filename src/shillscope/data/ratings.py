"""`Ratings`: events with their ids and scale, seen as an immutable sparse matrix."""

import hashlib
import weakref
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from shillscope.core.arrays import Array, Bools, Floats, Indices, Longs
from shillscope.core.errors import InputError
from shillscope.core.memo import Memo
from shillscope.data.events import NO_TIME, Events, Profiles
from shillscope.data.origin import Origin
from shillscope.data.rows import Rows
from shillscope.data.scale import CLICKS, LIKES, Scale
from shillscope.data.vocabulary import Vocabulary

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False, repr=False)
class Ratings:
    """At most one rating for each user and item. Ids are text."""

    users: Vocabulary
    items: Vocabulary
    events: Events
    scale: Scale
    origin: Origin | None = None
    """The file or frame that was read, and how."""
    memo: Memo = field(default_factory=lambda: Memo(256), init=False)

    @classmethod
    def from_frame(cls, frame: Any, **options: Any) -> "Ratings":
        """Read a pandas or Polars frame, with the options of `read_ratings`."""
        # The one call down the list of packages. By name, so that importing makes no circle.
        return resolve_name("shillscope.io.read:read_frame")(frame, **options)

    @property
    def rows(self) -> Rows:
        """The matrix: one row for each user."""
        return self.events.rows

    @property
    def times(self) -> Longs | None:
        """Seconds since 1970 for each entry of `rows`, or `NO_TIME`."""
        return self.events.times

    @property
    def side_columns(self) -> list[str]:
        """The names of the columns in `events.side`."""
        return [] if self.events.side is None else self.events.side.columns

    @property
    def n_users(self) -> int:
        return self.rows.n_rows

    @cached_property
    def n_items(self) -> int:
        return len(self.items)

    def __len__(self) -> int:
        return len(self.rows.values)

    def __repr__(self) -> str:
        return (
            f"Ratings({len(self):,} ratings by {self.n_users:,} users "
            f"on {self.n_items:,} items, {self.scale})"
        )

    @property
    def _extended(self) -> "Ratings | None":
        """The ratings that these only add accounts to, whose work every refit can build on."""
        return self.memo.get("extends", lambda: lambda: None)()

    @cached_property
    def columns(self) -> Rows:
        """One row for each item."""
        if base := self._extended:
            added = self.rows.take(np.arange(base.n_users, self.n_users)).transpose(self.n_items)
            return base.columns.beside(added, base.n_users)
        return self.rows.transpose(self.n_items)

    @cached_property
    def mean(self) -> float:
        return float(self.rows.values.mean()) if len(self) else self.scale.midpoint

    @cached_property
    def std(self) -> float:
        return float(self.rows.values.std()) if len(self) else 0.0

    @cached_property
    def user_counts(self) -> Longs:
        return self.rows.lengths()

    @cached_property
    def user_means(self) -> Floats:
        return self.rows.means(self.mean)

    @cached_property
    def item_counts(self) -> Longs:
        base = self._extended
        added = np.bincount(self.rows.indices[len(base) if base else 0 :], minlength=self.n_items)
        return base.item_counts + added if base else added

    @cached_property
    def item_means(self) -> Floats:
        return self.columns.means(self.mean)

    @cached_property
    def item_stds(self) -> Floats:
        squares = self.columns.sums(self.columns.centred().values ** 2)
        return np.sqrt(squares / np.maximum(self.item_counts, 1))

    @cached_property
    def item_liked(self) -> Bools:
        """Each item's mode: whether more than half of its ratings are likes."""
        return 2 * self.columns.sums(self.scale.liked(self.columns.values)) > self.item_counts

    @cached_property
    def by_popularity(self) -> Indices:
        """Items, most rated first."""
        return np.argsort(-self.item_counts, kind="stable").astype(np.int32)

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of the content, whatever file or row order it came from."""
        sha = hashlib.sha256(repr(self.scale).encode())
        for vocabulary in (self.users, self.items):
            sha.update(vocabulary.ids.str.join("\0").item().encode())
        for array in (*self.rows, *([] if self.times is None else [self.times])):
            sha.update(np.ascontiguousarray(array).data)
        if self.events.side is not None:
            for part in self.events.side.iter_slices(1_000_000):
                sha.update(part.write_csv().encode())
        return sha.hexdigest()

    @property
    def input_hash(self) -> str:
        """The SHA-256 of the file that was read, or `digest` where there was none."""
        return (self.origin and self.origin.sha256) or self.digest

    @property
    def files(self) -> tuple[Path, ...]:
        """The files that were read, which no output may replace."""
        return self.origin.paths if self.origin else ()

    def raters(self, item: int) -> Indices:
        return self.columns.indices[self.columns.span(item)]

    def sparse(self, values: Array | None = None) -> "csr_array":
        """A SciPy copy, users × items, holding `values` in place of the ratings if given."""
        from scipy.sparse import csr_array

        data = self.rows.values if values is None else values
        parts = (data, self.rows.indices, self.rows.indptr.astype(np.int32))
        return csr_array(parts, shape=(self.n_users, self.n_items), copy=True)

    def to_frame(self) -> pl.DataFrame:
        """Columns `user`, `item` and `rating`, then any `time` (seconds since 1970) and others.

        Counts are in `rating`, and again in `count`, which tells them from stars.
        """
        frame = pl.DataFrame(
            {
                "user": self.users.take(self.rows.owners()),
                "item": self.items.take(self.rows.indices),
                "rating": self.rows.values,
            }
        )
        if self.times is not None:
            frame = frame.with_columns(time=pl.Series(self.times).replace(NO_TIME, None))
        if self.scale.is_counts:
            frame = frame.with_columns(count="rating")
        if self.events.side is not None:  # As text, since codes would show which rows came last.
            frame = frame.hstack(self.events.side.cast({pl.Categorical: pl.String}))
        return frame

    def as_clicks(self) -> "Ratings":
        """Who chose what, whatever the values."""
        return self.with_values(np.ones(len(self)), CLICKS)

    def binarize(self, like_from: float | None = None) -> "Ratings":
        """Likes (1) and dislikes (0). A like is `like_from` or more: by default, above midpoint."""
        scale, values = self.scale, self.rows.values
        if scale.is_clicks:
            what = "counts" if scale.is_counts else "all the same"
            raise InputError(f"These ratings are {what}, so they hold no dislikes.")
        if like_from is not None and not scale.low < like_from <= scale.high:
            raise InputError(
                f"A like from {like_from:g} leaves only one kind of vote on the scale {scale}. "
                f"Choose a value above {scale.low:g} and at most {scale.high:g}."
            )
        likes = scale.liked(values) if like_from is None else values >= like_from
        return self.with_values(likes, LIKES)

    def with_values(self, values: Array, scale: Scale | None = None) -> "Ratings":
        return replace(self, events=self.events.with_values(values), scale=scale or self.scale)

    def with_times(self, times: Longs | None) -> "Ratings":
        return replace(self, events=replace(self.events, times=times))

    def keep(self, kept: Bools) -> "Ratings":
        """The ratings where `kept` is true. Users and items keep their positions, even if empty."""
        return replace(self, events=self.events.keep(kept))

    def of_users(self, users: Array) -> "Ratings":
        """Only these users, in this order. Items keep their positions."""
        ids = Vocabulary("user", self.users.take(users))
        return Ratings(ids, self.items, self.events.of_users(users), self.scale)

    def without_users(self, dropped: Bools) -> "Ratings":
        """Empty the rows of the `dropped` users. Positions stay."""
        return self.keep(np.repeat(~dropped, self.user_counts))

    def compact(self) -> "Ratings":
        """Forget the users and items that have no ratings."""
        users, items = np.flatnonzero(self.user_counts), np.flatnonzero(self.item_counts)
        position = np.cumsum(self.item_counts > 0) - 1
        indptr = np.append(self.rows.indptr[users], len(self))
        rows = Rows.of(indptr, position[self.rows.indices], self.rows.values)
        return replace(
            self,
            users=Vocabulary("user", self.users.take(users)),
            items=Vocabulary("item", self.items.take(items)),
            events=replace(self.events, rows=rows),
        )

    def extend(self, profiles: Profiles, timed: bool = True) -> "Ratings":
        """These ratings, then the new accounts as the last users. Times stay if `timed`."""
        real = self.events if timed else replace(self.events, times=None)
        places = profiles.places(self.n_users)
        is_new = places >= self.n_users
        ids = self.unused_ids(is_new.sum()) if profiles.ids is None else profiles.ids.filter(is_new)
        if real.times is None:  # A model must not tell new accounts by their having times.
            profiles = replace(profiles, times=None)
        if profiles.side is not None:  # Nor by a column that only they have.
            shared = [c for c in profiles.side if c.name in self.side_columns]
            profiles = replace(profiles, side=pl.DataFrame(shared) if shared else None)
        users = Vocabulary("user", pl.concat([self.users.ids, ids.alias(self.users.ids.name)]))
        events = real.stack(profiles)
        if not is_new.all():
            events = events.merged(np.append(np.arange(self.n_users), places))
        joined = Ratings(users, self.items, events, self.scale)
        if is_new.all():
            joined.memo.get("extends", lambda: weakref.ref(self))
        return joined

    def unused_ids(self, count: int) -> pl.Series:
        def prefixed(numbers: int) -> pl.Series:
            prefix = "new-"
            while self.users.ids.str.starts_with(prefix).any():
                prefix += "-"
            return (prefix + pl.int_range(numbers, eager=True).cast(str)).alias(self.users.ids.name)

        size = 1 << int(count).bit_length()  # Every refit asks, so a few lengths are kept.
        return self.memo.get(("unused ids", size), lambda: prefixed(size)).head(count)

    def with_items(self, more: Vocabulary) -> "Ratings":
        """These ratings on a catalogue that also holds `more`. Itself, if it does already."""
        if (self.items.find(more.ids) >= 0).all():
            return self
        items = Vocabulary.of("item", pl.concat([self.items.ids, more.ids]))
        return replace(self, items=items, events=self.events.on_items(items.find(self.items.ids)))

    def as_profiles(self, accounts: "Ratings") -> Profiles:
        """New accounts, moved onto this data's items."""
        taken = accounts.users.ids.filter(self.users.find(accounts.users.ids) >= 0)
        if len(taken):
            raise InputError(f"User {taken[0]!r} already exists. Give new profiles new ids.")
        values = accounts.rows.values
        if (self.scale.clip(values) != values).any():
            raise InputError(
                f"The new profiles have ratings outside the scale {self.scale}. "
                "If the scale is wider, give it when reading the data."
            )
        events = accounts.events.on_items(self.items.index(accounts.items.ids))
        return Profiles(events.rows, events.times, events.side, accounts.users.ids)
