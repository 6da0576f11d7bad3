"""What every detector offers."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from shillscope.attacks.base import Intent
from shillscope.core.arrays import Array, Bools, Floats, Indices
from shillscope.core.progress import Progress, silent
from shillscope.core.settings import Component
from shillscope.ratings.matrix import Ratings

if TYPE_CHECKING:
    from shillscope.privacy.mask import Mask


@dataclass(frozen=True)
class Context:
    """What the owner knows besides the ratings."""

    mask: "Mask | None" = None
    """The mask that the ratings already carry."""
    labels: Array | None = None
    """For each user: 1 fake, 0 genuine, -1 unknown."""
    seed: int = 0
    progress: Progress = silent


@dataclass(frozen=True)
class Campaign:
    """Accounts that act together on some targets. All are given by position."""

    accounts: Indices
    targets: Indices
    intents: tuple[Intent, ...]
    """One for each target."""
    evidence: str


@dataclass(frozen=True)
class Alert:
    """Established accounts that joined in on one item. They are kept."""

    item: int
    intent: Intent
    accounts: Indices
    evidence: str


@dataclass(frozen=True)
class Detection:
    scores: Floats
    """One for each user. Higher is more suspicious."""
    flagged: Bools
    campaigns: tuple[Campaign, ...] = ()
    alerts: tuple[Alert, ...] = ()
    reasons: Mapping[int, str] = field(default_factory=dict)
    """Plain words with numbers, by user position, for flagged users and those worth a review."""
    explanation: str = ""
    """How the detector decided, such as a tree's rules."""


class Detector(Component):
    """Frozen settings that turn ratings into one score for each user."""

    @abstractmethod
    def score(self, ratings: Ratings, context: Context) -> Floats: ...

    def detect(self, ratings: Ratings, context: Context) -> Detection:
        """Score, then flag in a separate, calibrated step that flags nobody without evidence."""
        from shillscope.detectors.calibration import flag_outliers

        return flag_outliers(self, ratings, self.score(ratings, context))

    def check(self, ratings: Ratings) -> None:
        """Raise `InputError` if these ratings do not suit, before any work starts."""
