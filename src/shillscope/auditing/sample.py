"""The targets, test users and rivals of one audit."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from shillscope.attacks.base import Intent
from shillscope.auditing import sampling
from shillscope.auditing.plan import Plan
from shillscope.auditing.sampling import Rivals
from shillscope.core.arrays import Array, Bools, Indices, as_indices
from shillscope.core.memo import Memo
from shillscope.core.seeds import stream
from shillscope.data.ratings import Ratings

MOST_VOTERS = 2000
"""Ratio shift is taken over all users up to this many, and over a sample of them beyond."""
LARGE = 500_000
_JUDGES = 800, 6000
_PROBED, _PROBED_TIMES_RATINGS, _PROBED_SLOWLY = (1600, 6000), 3e8, 1000
"""A search that watches too few users learns to reach just those."""


class Panel(NamedTuple):
    """Test users, drawn from an audience."""

    audience: str
    users: Indices
    members: Indices | None = None
    """The whole audience, unless that is everyone. Only test users who are in it count."""

    @property
    def key(self) -> tuple[bytes, int]:
        return self.users.tobytes(), 0 if self.members is None else hash(self.members.tobytes())


class Sample:
    """Each part is a pure function of the data and the plan, drawn on first use."""

    def __init__(self, ratings: Ratings, plan: Plan, half: int | None = None) -> None:
        """Given a `half`, 0 or 1, only those users are ever asked."""
        self._ratings, self._plan, self._half = ratings, plan, half
        self._unrated, self._rated_rivals, self._judges = Memo(4096), Memo(32), Memo(2)

    def _rng(self, purpose: str) -> np.random.Generator:
        return stream(self._plan.seed, purpose)

    @cached_property
    def bands(self) -> Array:
        return sampling.item_bands(self._ratings)

    def targets(self, intent: Intent) -> Indices:
        wanted = self._plan.targets
        if isinstance(wanted, tuple):
            return self._ratings.items.index(wanted)
        return sampling.sample_targets(self._ratings, wanted or 0, intent, self._rng("targets"))

    @cached_property
    def rivals(self) -> Rivals:
        if self._plan.exact or self._ratings.n_items <= sampling.MOST_RIVALS:
            return Rivals.every(self._ratings)
        return Rivals.sample(self._ratings, self._rng("rivals"))

    @cached_property
    def everyone(self) -> Indices:
        users = np.arange(self._ratings.n_users, dtype=np.int32)
        return users if self._half is None else users[self.halves == self._half]

    @cached_property
    def halves(self) -> Array:
        """0 or 1 for each user. The halves are alike in activity."""
        shuffled = self._rng("halves").permutation(self._ratings.n_users)
        order = shuffled[np.argsort(self._ratings.user_counts[shuffled], kind="stable")]
        return np.argsort(order) % 2

    @cached_property
    def panel(self) -> Panel:
        return Panel("all", self._users(self.everyone, "users"))

    @property
    def is_large(self) -> bool:
        """Whether refits and full lists are so slow that a search must make do with few."""
        return len(self._ratings) > LARGE and not self._plan.exact

    def judges(self, is_slow: bool) -> Indices:
        """The users on whom a cost is judged: all of them, unless that takes too long."""
        size = sampling.fewer_as_data_grows(len(self._ratings), *_JUDGES) if is_slow else _JUDGES[1]
        size = len(self.everyone) if self._plan.exact else size
        return self._judges.get(size, lambda: self._spread(size, "judges"))

    def probed(self, is_fast: bool) -> Indices:
        """The users whose lists an attacker watches during its search."""
        size = int(np.clip(_PROBED_TIMES_RATINGS / len(self._ratings), *_PROBED))
        size = min(size if is_fast else _PROBED_SLOWLY, len(self.judges(is_slow=True)))
        return self._spread(size, "probed")

    def _spread(self, size: int, purpose: str) -> Indices:
        return sampling.sample_users(self._ratings, self.everyone, size, self._rng(purpose))

    @cached_property
    def voters(self) -> Indices:
        """The users that ratio shift counts."""
        return self._spread(len(self.everyone) if self._plan.exact else MOST_VOTERS, "crowd")

    def panels(self, segment: Indices | None) -> list[Panel]:
        """The usual test users, then any from the segment that an attack aims at."""
        if segment is None:
            return [self.panel]
        users = self.panel.users
        if not self.is_large:  # There, new test users cost kNN more than all its trials.
            users = self._users(segment, "segment users")
        return [self.panel, Panel("segment", users, segment)]

    def open_to(self, panel: Panel, targets: tuple[int, ...]) -> Bools:
        """Targets × the panel's users: who has not rated it, and so could be shown it."""

        def find() -> Bools:
            raters = self._ratings.columns.take(as_indices(targets))
            is_open = np.ones((len(targets), self._ratings.n_users), bool)
            is_open[raters.owners(), raters.indices] = False
            is_member = panel.members is None or np.isin(panel.users, panel.members)
            return is_open[:, panel.users] & is_member

        return self._unrated.get((panel.key, targets), find)

    def rated_rivals(self, users: Indices) -> Bools:
        """Which rivals each user has rated. A spare last column takes all other items."""

        def find() -> Bools:
            profiles, rivals = self._ratings.rows.take(users), self.rivals.items
            column = np.full(self._ratings.n_items, len(rivals), np.int32)
            column[rivals] = np.arange(len(rivals))
            rated = np.zeros((profiles.n_rows, len(rivals) + 1), bool)
            rated[profiles.owners(), column[profiles.indices]] = True
            return rated

        return self._rated_rivals.get(users.tobytes(), find)

    def _users(self, pool: Indices, purpose: str) -> Indices:
        size = self._plan.users if isinstance(self._plan.users, int) else len(pool)
        return as_indices(sampling.sample_users(self._ratings, pool, size, self._rng(purpose)))
