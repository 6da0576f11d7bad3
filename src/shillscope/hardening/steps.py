"""Mitigations: small steps on the training data, which work with any recommender."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, ClassVar

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from shillscope.attacks.timing import DAY
from shillscope.core.arrays import Bools, Floats, Longs
from shillscope.core.errors import InputError, suggest
from shillscope.core.seeds import scramble
from shillscope.core.settings import Component, Named, Share, parse_pairs
from shillscope.data.events import NO_TIME
from shillscope.data.ratings import Ratings
from shillscope.detectors.base import Context, Detector
from shillscope.detectors.detection import Detection
from shillscope.hardening.evasion import Patience
from shillscope.plugins.catalog import DETECTORS
from shillscope.report.words import count


class Step(Component):
    """Drops or softens ratings. Users and items keep their positions."""

    needs_times: ClassVar[bool] = False

    @abstractmethod
    def apply(self, ratings: Ratings) -> Ratings: ...

    @property
    @abstractmethod
    def action(self) -> str:
        """The step as an instruction to the owner, in lower case."""

    def patience(self, so_far: Patience) -> Patience:
        """What an attacker does to get round this step as well."""
        return so_far

    def check(self, ratings: Ratings) -> None:
        if self.needs_times and ratings.times is None:
            raise InputError(
                f"The step {self.label} needs the time of each rating, and these have none."
            )


class MinAge(Step):
    name = "min-age"
    needs_times = True
    days: PositiveFloat = 7

    def apply(self, ratings: Ratings) -> Ratings:
        joined, now = sign_ups(ratings)
        return ratings.without_users(joined > now - self.days * DAY)

    @property
    def action(self) -> str:
        return f"train only on accounts that are at least {self.days:g} days old"

    def patience(self, so_far: Patience) -> Patience:
        return so_far._replace(age=max(so_far.age, self.days))


class MinHistory(Step):
    name = "min-history"
    ratings: PositiveInt = 10

    def apply(self, ratings: Ratings) -> Ratings:
        return ratings.without_users(ratings.user_counts < self.ratings)

    @property
    def action(self) -> str:
        return f"train only on accounts with at least {count(self.ratings, 'rating')}"

    def patience(self, so_far: Patience) -> Patience:
        return so_far._replace(length=max(so_far.length, self.ratings))


class CapRatings(Step):
    """Keeps an account's latest ratings or, with no times, a fixed pseudo-random choice."""

    name = "cap-ratings"
    ratings: PositiveInt = 200

    def apply(self, ratings: Ratings) -> Ratings:
        rows = ratings.rows
        long = np.flatnonzero((ratings.user_counts > self.ratings).repeat(ratings.user_counts))
        owners = rows.owners()[long]
        times = np.zeros(len(long), np.int64) if ratings.times is None else ratings.times[long]
        order = long[np.lexsort((_draws(ratings)[long], times, owners))]
        kept = np.ones(len(ratings), bool)
        kept[order[rows.indptr[owners + 1] - long > self.ratings]] = False
        return ratings.keep(kept)

    @property
    def action(self) -> str:
        return f"train on at most {count(self.ratings, 'rating')} from each account"

    def patience(self, so_far: Patience) -> Patience:
        return so_far._replace(longest=min(so_far.longest or self.ratings, self.ratings))


class CapRepeats(Step):
    name = "cap-repeats"
    most: PositiveFloat = 10

    def check(self, ratings: Ratings) -> None:
        if not ratings.scale.is_counts:
            raise InputError(f"The step {self.label} needs counts, and this data has none.")

    def apply(self, ratings: Ratings) -> Ratings:
        return ratings.with_values(np.minimum(ratings.rows.values, self.most))

    @property
    def action(self) -> str:
        return f"count at most {self.most:g} of an account's events on one item"


class CapOffset(Step):
    """A top rating weighs most from an account that pans all else. This takes that lever away."""

    name = "cap-offset"
    points: PositiveFloat = 1.0

    def check(self, ratings: Ratings) -> None:
        if ratings.scale.is_clicks or ratings.scale.is_binary:
            raise InputError(f"The step {self.label} needs graded ratings, such as stars.")

    def apply(self, ratings: Ratings) -> Ratings:
        means = ratings.user_means.repeat(ratings.user_counts)
        return ratings.with_values(
            ratings.rows.values.clip(means - self.points, means + self.points)
        )

    @property
    def action(self) -> str:
        return f"clip each rating to within {self.points:g} of its account's own mean"


class RateLimit(Step):
    """Of the ratings that young accounts give one item in one day, the first few count."""

    name = "rate-limit"
    needs_times = True
    a_day: PositiveInt = 2
    days: PositiveFloat = 30

    def apply(self, ratings: Ratings) -> Ratings:
        assert ratings.times is not None
        times, joined = ratings.times, sign_ups(ratings)[0].repeat(ratings.user_counts)
        young = np.flatnonzero((times != NO_TIME) & (times < joined + self.days * DAY))
        cells = (
            ratings.rows.indices[young].astype(np.int64) << 32 | (times[young] // DAY) & 0xFFFFFFFF
        )
        order = np.lexsort((_draws(ratings)[young], times[young], cells))
        cells, kept = cells[order], np.ones(len(ratings), bool)
        kept[young[order[self.a_day :][cells[self.a_day :] == cells[: -self.a_day]]]] = False
        return ratings.keep(kept)

    @property
    def action(self) -> str:
        return (
            f"count at most {count(self.a_day, 'rating')} a day on each item from accounts under "
            f"{self.days:g} days old"
        )

    def patience(self, so_far: Patience) -> Patience:
        return so_far._replace(age=max(so_far.age, self.days))


class CapExposure(Step):
    """An item's share of lists may grow only with the square of its raters.

    However cleverly profiles are made, each account is one rater, so this puts a floor under the
    cost of any attack. It acts on the lists, and leaves the ratings as they are.
    """

    name = "cap-exposure"
    raters: PositiveInt = 100
    """An item needs this many to be in a tenth of the lists."""
    least: Share = 0.005
    """The share that any item may have, so that new ones are found."""
    top_n: PositiveInt = 10

    def apply(self, ratings: Ratings) -> Ratings:
        return ratings

    def shares(self, ratings: Ratings) -> Floats:
        return (0.1 * (ratings.item_counts / self.raters) ** 2).clip(self.least, 1)

    def raters_for(self, share: float) -> float:
        return self.raters * (share / 0.1) ** 0.5

    @property
    def action(self) -> str:
        return (
            "cap each item's share of lists by how many have rated it, so that it takes "
            f"{count(self.raters, 'rater')} to reach 10% of users"
        )


class Screen(Step):
    """Removes what a scan would."""

    name = "scan"
    detector: Annotated[Detector, Named(DETECTORS)] = DETECTORS.resolve("scan")

    def check(self, ratings: Ratings) -> None:
        self.detector.check(ratings)

    def apply(self, ratings: Ratings) -> Ratings:
        found = self.detector.detect(ratings, Context())
        kept = self._spared(ratings, found)
        for alert in found.alerts:
            entries = ratings.rows.entries(alert.accounts)[1]
            kept[entries[ratings.rows.indices[entries] == alert.item]] &= not alert.set_aside
        return ratings.keep(kept)

    def _spared(self, ratings: Ratings, found: Detection) -> Bools:
        return ~found.flagged.repeat(ratings.user_counts)

    @property
    def action(self) -> str:
        return "train on the cleaned file of a scan"


class WeighByScore(Screen):
    """As `scan`, and each other account keeps a rating with chance one less its score."""

    name = "weigh-by-score"

    def _spared(self, ratings: Ratings, found: Detection) -> Bools:
        trusted = _draws(ratings) >= found.scores.repeat(ratings.user_counts)
        return super()._spared(ratings, found) & trusted

    @property
    def action(self) -> str:
        return "scan, and thin each account's ratings by its score"


STEPS: dict[str, type[Step]] = {
    step.name: step
    for step in (
        MinAge,
        MinHistory,
        CapRatings,
        CapRepeats,
        CapOffset,
        RateLimit,
        CapExposure,
        Screen,
        WeighByScore,
    )
}


def parse_step(spec: object) -> Step:
    """From `name:key=value`, or a table with `name`."""
    if isinstance(spec, Step):
        return spec
    if isinstance(spec, Mapping):
        settings = dict(spec)
        name = str(settings.pop("name", ""))
    else:
        name, _, rest = str(spec).strip().partition(":")
        settings = parse_pairs(rest)
    if name not in STEPS:
        raise InputError(f"There is no step {name!r}. {suggest(name, STEPS)}")
    return STEPS[name](**settings)


def sign_ups(ratings: Ratings) -> tuple[Longs, int]:
    """Each account's first time, and the data's last. An untimed rating counts as old."""
    assert ratings.times is not None
    joined, active = np.full(ratings.n_users, NO_TIME), ratings.user_counts > 0
    joined[active] = np.minimum.reduceat(ratings.times, ratings.rows.indptr[:-1][active])
    return joined, int(ratings.times.max(initial=0))


def _draws(ratings: Ratings) -> Floats:
    """A uniform number for each rating, from its account's content, so that reruns agree."""
    salts = ratings.rows.hashes().repeat(ratings.user_counts)
    return scramble(salts + ratings.rows.indices.astype(np.uint64)) / 2.0**64
