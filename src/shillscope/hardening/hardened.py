"""`Hardened`: a recommender that trains on what some steps leave of the ratings."""

from copy import copy
from functools import reduce
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import tomli_w
from pydantic import BeforeValidator, PlainSerializer

from shillscope.core.arrays import Array, Indices
from shillscope.core.errors import InputError
from shillscope.core.memo import Memo
from shillscope.core.settings import Named, from_toml
from shillscope.core.threads import single_threaded
from shillscope.data.events import Profiles
from shillscope.data.ratings import Ratings
from shillscope.data.scale import Scale
from shillscope.detectors.base import Detector
from shillscope.hardening.evasion import Patience
from shillscope.hardening.exposure import Admission, sampled_users, spare
from shillscope.hardening.steps import CapExposure, Screen, Step, parse_step
from shillscope.io.folders import FORMAT_VERSION
from shillscope.plugins.catalog import RECOMMENDERS
from shillscope.recommenders.base import Grid, Model, Recommender

_REFUSED = 1e9
"""A refused item scores its number of raters less this. It is listed only if no other is left."""
_SAMPLED = 0.85
"""Where a sample of users sets the limits, an item may get by with this share of the raters."""


def _steps(given: Any) -> tuple[Step, ...]:
    return tuple(map(parse_step, given if isinstance(given, list | tuple) else [given]))


class Hardened(Recommender):
    """A recommender whose training data first goes through steps that limit an attacker."""

    name = "hardened"

    recommender: Annotated[Recommender, Named(RECOMMENDERS)]
    steps: Annotated[
        tuple[Step, ...],
        BeforeValidator(_steps),
        PlainSerializer(lambda steps: [step.spec() for step in steps], return_type=list[Any]),
    ]

    def __init__(self, recommender: Any = "mf", steps: Any = (), **others: Any) -> None:
        """`steps` may be a file that `harden` wrote. Its new settings for this model apply too."""
        if isinstance(steps, PathLike) or (isinstance(steps, str) and steps.endswith(".toml")):
            table = from_toml(Path(steps), _checked)
            is_same = RECOMMENDERS.resolve(recommender).label == table.get("hardens")
            recommender, steps = table["recommender"] if is_same else recommender, table["steps"]
        super().__init__(**others | {"recommender": recommender, "steps": steps})

    @classmethod
    def load(cls, path: str | Path) -> "Hardened":
        return from_toml(path, lambda table: cls(_checked(table)["recommender"], table["steps"]))

    def toml(self, hardens: str) -> str:
        """`hardens` is the label of the recommender before any change to its settings."""
        table = {"format_version": FORMAT_VERSION, "hardens": hardens} | self.model_dump(
            mode="json"
        )
        return tomli_w.dumps(_without_nulls(table))

    @property
    def label(self) -> str:
        steps = [step.label for step in self.steps] or ["no steps"]
        return " + ".join([self.recommender.label, *steps])

    @property
    def _detectors(self) -> list[Detector]:
        return [step.detector for step in self.steps if isinstance(step, Screen)]

    def fingerprint(self) -> str | None:
        parts = [part.fingerprint() for part in (self.recommender, *self._detectors)]
        return None if None in parts else f"{self.spec()!r} {parts}"

    def check(self, ratings: Ratings) -> None:
        self.recommender.check(ratings)
        if self.cap and self.recommender.is_chart:
            raise InputError(
                f"{self.recommender.label} gives every user the same list, so {self.cap.name} "
                "cannot share its places out. Leave that step out."
            )
        for step in self.steps:
            step.check(ratings)

    def apply(self, ratings: Ratings, screening: bool = True) -> Ratings:
        """What the recommender trains on."""
        steps = [step for step in self.steps if screening or not isinstance(step, Screen)]
        return reduce(lambda left, step: step.apply(left), steps, ratings)

    @property
    def cap(self) -> CapExposure | None:
        caps = [step for step in self.steps if isinstance(step, CapExposure)]
        return max(caps, key=lambda cap: cap.raters, default=None)

    def fewest_raters(self, ratings: Ratings, top_n: int, reach: float) -> int:
        inner = self.recommender.fewest_raters(ratings, top_n, reach)
        if self.cap is None or top_n > self.cap.top_n:
            return inner
        reach -= spare(ratings, self.cap.shares(ratings), self.cap.top_n)
        if reach <= self.cap.least:
            return inner
        is_exact = sampled_users(ratings.n_users, len(ratings)) == ratings.n_users
        return max(inner, int(self.cap.raters_for(reach) * (1 if is_exact else _SAMPLED)))

    def fit(self, ratings: Ratings) -> "HardenedModel":
        self.check(ratings)
        if not len(left := self.apply(ratings)):
            raise InputError(f"{self.label} leaves no rating to train on. Make its steps milder.")
        return HardenedModel(self, ratings, self.recommender.fit(left))

    @property
    def patience(self) -> Patience:
        return reduce(lambda so_far, step: step.patience(so_far), self.steps, Patience())

    def evaded(self, profiles: Profiles, ratings: Ratings) -> Profiles:
        return self.patience.applied(profiles, ratings)

    @property
    def longest_profile(self) -> int | None:
        return self.patience.longest

    @property
    def limits_accounts(self) -> bool:
        return True  # With no steps too, so that all of harden's options face the same attacks.

    @property
    def screens_accounts(self) -> bool:
        return bool(self._detectors)

    @property
    def reads_times(self) -> bool:  # type: ignore[override]
        return (
            self.recommender.reads_times
            or self.screens_accounts
            or any(step.needs_times for step in self.steps)
        )

    @property
    def is_sequential(self) -> bool:  # type: ignore[override]
        return self.recommender.is_sequential

    @property
    def scores_slowly(self) -> bool:  # type: ignore[override]
        return self.recommender.scores_slowly

    @property
    def thread_safe(self) -> bool:  # type: ignore[override]
        return all(part.thread_safe for part in (self.recommender, *self._detectors))

    @property
    def refit_limit(self) -> float:  # type: ignore[override]
        return self.recommender.refit_limit

    @property
    def approximation(self) -> str:  # type: ignore[override]
        return self.recommender.approximation

    @property
    def is_random(self) -> bool:
        return self.recommender.is_random

    def prediction_scale(self, ratings: Ratings) -> Scale | None:
        return self.recommender.prediction_scale(ratings)

    def remarks(self, ratings: Ratings) -> list[str]:
        return self.recommender.remarks(ratings)


class HardenedModel(Model):
    """Lists leave out all that a user rated, also what the steps kept from the inner model."""

    recommender: Hardened

    def __init__(
        self, recommender: Hardened, base: Ratings, inner: Model, screening: bool = True
    ) -> None:
        super().__init__(recommender, base)
        self._inner, self._screening, self._admission = inner, screening, Memo(1)

    @property
    def core(self) -> Model:
        return self._inner.core

    def unscreened(self) -> Model:
        inner = self._inner
        if self.recommender.screens_accounts:
            inner = self.recommender.recommender.fit(self.recommender.apply(self.ratings, False))
        return HardenedModel(self.recommender, self.ratings, inner, screening=False)

    def grid(self, users: Indices, items: Indices) -> Grid:
        return self._listed(self._inner.grid(users, items), users[:, None], items)

    def pairs(self, users: Indices, items: Indices) -> Grid:
        return self._listed(self._inner.pairs(users, items), users, items)

    def _listed(self, found: Grid, users: Indices, items: Indices) -> Grid:
        if not self._screening or (cap := self.recommender.cap) is None:
            return found

        def admit() -> Admission:
            free = HardenedModel(self.recommender, self.ratings, self._inner, screening=False)
            return Admission(free, cap.shares(self._inner.ratings), cap.top_n)

        with single_threaded():  # Its callers already run in parallel.
            refused = self._admission.get(None, admit).refuses(users, items, found.scores)
        # Refused items rank by popularity. By score, a pushed item would fill every short list.
        last_resort = self._inner.ratings.item_counts[items] - _REFUSED
        return found._replace(scores=np.where(refused, last_resort, found.scores))

    def tile_shape(self, n_users: int, n_items: int) -> tuple[int, int]:
        return self._inner.tile_shape(n_users, n_items)

    def for_new_queries(self) -> Model:
        model = copy(self)
        model._inner = self._inner.for_new_queries()
        return model

    def _inject(self, profiles: Profiles) -> Model:
        return self._joined(profiles, warm=False)

    def warm_start(self, profiles: Profiles) -> Model:
        return self._joined(profiles, warm=True)

    def _joined(self, profiles: Profiles, warm: bool) -> Model:
        """The inner model is trained anew only if the accounts change what is left of the rest."""
        joined, inner = self.ratings.extend(profiles), self._inner
        left = self.recommender.apply(joined, self._screening)
        before, size = inner.ratings.rows, len(inner.ratings)
        parts: list[tuple[Array, Array]] = [
            (before.indptr, left.rows.indptr[: before.n_rows + 1]),
            (before.indices, left.rows.indices[:size]),
            (before.values, left.rows.values[:size]),
        ]
        if all(np.array_equal(old, new) for old, new in parts):
            events = left.events.of_users(np.arange(before.n_rows, left.n_users))
            added = Profiles(events.rows, events.times, events.side)
            inner = (
                inner.warm_start(added) if warm and len(added.rows.values) else inner.inject(added)
            )
        else:
            inner = self.recommender.recommender.fit(left)
        return HardenedModel(self.recommender, joined, inner, screening=self._screening)


def _checked(table: dict[str, Any]) -> dict[str, Any]:
    if unknown := table.keys() - {"format_version", "hardens", "recommender", "steps"}:
        raise InputError(f"no file of steps has {min(unknown)!r}. Name one that harden wrote.")
    if not isinstance(table.get("recommender"), dict) or "steps" not in table:
        raise InputError("it needs steps and a [recommender] table, as harden writes them.")
    if table.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise InputError("it is from a later release of shillscope. Upgrade to read it.")
    return table


def _without_nulls(value: Any) -> Any:
    """TOML has none, and a setting that is left out is None by default."""
    if isinstance(value, dict):
        return {key: _without_nulls(part) for key, part in value.items() if part is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value
