"""The fitted models of one audit, and what they say before any attack."""

from collections.abc import Sequence
from functools import partial
from typing import TypeVar

from shillscope.attacks.timing import Ordered, keeping_order
from shillscope.attacks.victim import Goal, Victim, rated_by
from shillscope.auditing.defence import Removal, Screening
from shillscope.auditing.guard import attempt
from shillscope.auditing.plan import Plan
from shillscope.auditing.sample import Sample
from shillscope.auditing.view import DataView
from shillscope.core.arrays import Bools, Indices
from shillscope.core.errors import InputError
from shillscope.core.memo import Memo
from shillscope.data.events import Profiles
from shillscope.data.ratings import Ratings
from shillscope.recommenders.base import Attacked, Model, Recommender

T = TypeVar("T")


class ModelCache:
    def __init__(self, view: DataView, sample: Sample, plan: Plan) -> None:
        self._view, self._sample, self._plan = view, sample, plan
        recommenders = plan.recommenders
        self._victims, self._rated = Memo(len(recommenders)), Memo(len(recommenders))
        self._whole, self._defended = Memo(len(recommenders)), Memo(len(recommenders))
        self.standings = Memo(4096)
        """Of each target before the attack."""
        self.rival_scores = Memo(64)
        """Before the attack. They serve every target."""

    def fit(self, recommender: Recommender, held: Ratings, truth: Ratings) -> Model:
        masking = self._view.masking
        if masking.mask is None:
            return recommender.fit(held)
        known = None if masking.declared else truth
        return recommender.fit_masked(masking.read(held), masking.mask.upright, known)

    def get(self, recommender: Recommender, dropped: Removal | None = None) -> Model:
        """Fitted on what the server holds, less what is `dropped`. A failed fit raises again."""
        view, key = self._view, dropped.key if dropped else b""

        def fit() -> Model:
            held = dropped.applied(view.held) if dropped and key else view.held
            return self.fit(recommender, held, view.truth)

        cache = self._defended if key else self._whole
        return _checked(cache.get((recommender.label, key), lambda: attempt(fit)))

    def victims(self, recommender: Recommender) -> tuple[Victim, Victim | None]:
        """The model as an attacker probes it. If full lists are too slow, as others see it too."""

        def build() -> tuple[Victim, Victim | None]:
            plan, view, sample = self._plan, self._view, self._sample
            model = self.get(recommender).unscreened()
            defaults, limit = Goal(), plan.account_limit(view.truth)
            goal = Goal(
                plan.top_n or defaults.top_n, plan.reach or defaults.reach, limit, plan.effort
            )

            def retrain(profiles: Profiles, refit: bool = False) -> Model:
                turned = view.masking.read_profiles(profiles, view.truth)  # As the attacker plans.
                return self.attacked(model, turned, refit)

            can_refit = self.is_approximate(recommender) and not sample.is_large
            refit = partial(retrain, refit=True) if can_refit else None
            is_halved = sample.is_large and recommender.scores_slowly
            users = sample.judges(True) if is_halved else sample.probed(recommender.thread_safe)
            victim = Victim(model, view.exposed, goal, users, sample.rivals.items, retrain, refit)
            return victim.halves() if is_halved else (victim, None)

        return _checked(self._victims.get(recommender.label, lambda: attempt(build)))

    def rated(self, recommender: Recommender, users: Indices, items: Indices) -> Bools:
        def find() -> Bools:
            return rated_by(self.get(recommender), users)[:, items].toarray()

        return self._rated.get((recommender.label, users.tobytes(), items.tobytes()), find)

    def after(
        self, recommender: Recommender, fakes: Profiles | Screening, refit: bool = False
    ) -> Model:
        """The model under an attack, which may have come through the defence."""
        if isinstance(fakes, Screening):
            return self.attacked(self.get(recommender, fakes.dropped), fakes.survivors, refit)
        return self.attacked(self.get(recommender), fakes, refit)

    def under_each(
        self, recommender: Recommender, attacks: Sequence[Profiles | Screening], targets: Indices
    ) -> Attacked | None:
        """The model's own `under_each`, if the attacks only add accounts."""
        added = [a for a in attacks if isinstance(a, Profiles) and a.users is None and len(a)]
        if len(added) < len(attacks):
            return None
        read = (self._view.masking.read_profiles(sent, self._view.truth) for sent in added)
        return self.get(recommender).under_each(read, targets)

    def is_approximate(self, recommender: Recommender) -> bool:
        return not self._plan.exact and len(self._view.truth) > recommender.refit_limit

    def delivered(self, recommender: Recommender, profiles: Profiles) -> Profiles:
        """As this recommender receives them from an attacker who knows its rules."""
        sent, profiles = profiles, recommender.evaded(profiles, self._view.held)
        if isinstance(sent, Ordered):
            profiles = keeping_order(sent, profiles, self._view.held)
        return self._view.timed(profiles) if recommender.reads_times else profiles

    def attacked(self, model: Model, profiles: Profiles, refit: bool = False) -> Model:
        """The model once these accounts have joined. `refit` forbids a warm start."""
        view = self._view
        profiles = self.delivered(model.recommender, profiles)
        if (
            profiles.users is not None
        ):  # Real users' own ratings change, which only a refit follows.
            held = view.masking.read(model.base).extend(profiles)
            return self.fit(model.recommender, held, view.truth)
        profiles = view.masking.read_profiles(profiles, view.truth)
        if len(profiles) and not refit and self.is_approximate(model.recommender):
            return model.warm_start(profiles)
        return model.inject(profiles)


def _checked(outcome: T | Exception) -> T:
    if isinstance(outcome, Exception):
        prefix = "while fitting, "
        raise InputError(prefix + str(outcome).removeprefix(prefix))
    return outcome
