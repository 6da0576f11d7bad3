"""The labelled data that detectors are scored on: real truth, or a planted attack."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from shillscope.attacks import CLASSIC
from shillscope.attacks.base import Attack, account_count
from shillscope.attacks.planting import shuffle_in
from shillscope.auditing.defaults import resolve
from shillscope.auditing.plan import Plan
from shillscope.auditing.sampling import BANDS
from shillscope.auditing.scenario import Order, Scenario
from shillscope.core.arrays import Array
from shillscope.core.errors import InputError
from shillscope.core.seeds import stream
from shillscope.data.events import Profiles
from shillscope.data.ratings import Ratings
from shillscope.data.rows import Rows
from shillscope.evaluation.datasets import Dataset
from shillscope.evaluation.harm import Harm
from shillscope.evaluation.settings import EvaluationPlan
from shillscope.privacy.mask import Mask
from shillscope.privacy.transform import Masking

REAL = "real"
"""Stands in the `attack` column where the labels are real."""
ATTACK_SIZE = 0.03


class Case(NamedTuple):
    """Users are in a random order under new ids, so neither tells who is fake."""

    ratings: Ratings
    truth: Array
    """For each user: 1 fake, 0 genuine, -1 unknown."""
    mask: Mask | None = None
    harm: Harm | None = None


class Cases:
    """Those of one data set. Whatever cannot work is refused here, before any is built."""

    def __init__(self, dataset: Dataset, plan: EvaluationPlan) -> None:
        self.dataset, self._plan = dataset, plan
        self.ratings = dataset.ratings
        """With the values that detectors will see."""
        self.notes: list[str] = []
        self.attacks: dict[str, tuple[Attack, float]] = {}
        if dataset.labels is not None:
            return
        wanted = Plan(
            attacks=plan.attacks or CLASSIC,
            intents=plan.intents,
            attack_sizes=plan.attack_sizes or ATTACK_SIZE,
            filler_sizes=plan.filler_sizes,
            timing=plan.timing,
            masks=plan.mask or (),
            disguises=plan.disguise or (),
            recommenders=plan.recommender or (),
            targets=min(len(BANDS), self.ratings.n_items),
        )
        try:
            audit, notes = resolve(_able(wanted) if not plan.attacks else wanted, self.ratings)
        except InputError as error:
            raise InputError(f"{dataset.name}: {error}") from None
        self._audit = audit.replace(recommenders=audit.recommenders[:1])
        self.attacks = _named(audit)
        # Of an audit's notes, only those on the attacks that it left out apply here.
        self.notes = [note for note in notes if note.startswith("Left out: The")]
        sizes = ", ".join(f"{account_count(s, self.ratings):,}" for s in audit.attack_sizes)
        victim = audit.recommenders[0].label
        self.notes.append(f"Fake accounts in a run: {sizes}. Harm is measured on {victim}.")
        if plan.mask and not self.ratings.scale.is_binary:
            self.ratings = self.ratings.binarize()

    def __len__(self) -> int:
        return max(1, len(self.attacks)) * len(self._plan.seeds)

    def __iter__(self) -> Iterator[tuple[str, int, Callable[[], Case]]]:
        """The attack's name, the seed, and how to build the case."""
        for seed in self._plan.seeds:
            if (labels := self.dataset.labels) is not None:
                yield REAL, seed, partial(_real, self.ratings, labels, seed)
                continue
            audit, masking = self._audit.replace(seed=seed), Masking(self._plan.mask)
            scenario = Scenario(
                self.ratings, audit, masking, list(audit.recommenders), self.dataset.ratings.scale
            )
            for name, (attack, size) in self.attacks.items():
                yield name, seed, partial(_planted, scenario, attack, size)


def _able(plan: Plan) -> Plan:
    """Without the attacks that serve none of the intents."""
    if not plan.intents:
        return plan
    return plan.replace(attacks=[a for a in plan.attacks if set(a.intents) & set(plan.intents)])


def _named(plan: Plan) -> dict[str, tuple[Attack, float]]:
    """Each attack at each size, under its label and whatever else is not the default."""
    named = {}
    for attack, size in product(plan.attacks, plan.attack_sizes):
        details: list[str] = [attack.goal] if attack.goal != attack.intents[0] else []
        if attack.filler_size is not None:
            details.append(f"filler {100 * attack.filler_size:g}%")
        details += [f"size {100 * size:g}%"] * (len(plan.attack_sizes) > 1)
        name = f"{attack.label} ({', '.join(details)})" if details else attack.label
        named[name] = attack, size
    return named


def _real(ratings: Ratings, labels: Array, seed: int) -> Case:
    shuffled, sources = shuffle_in(ratings, Profiles(Rows.empty()), stream(seed, "evaluate ids"))
    return Case(shuffled, labels[sources])


def _planted(scenario: Scenario, attack: Attack, size: float) -> Case:
    """Seeds take turns at an obscure, a mid-list and a popular target."""
    plan, held = scenario.plan, scenario.view.held
    targets = scenario.sample.targets(attack.goal)
    target = int(targets[plan.seed % len(targets)])
    order = Order(attack, plan.tried_disguises[0], target, account_count(size, held))
    sent = scenario.view.timed(scenario.profiles(order, plan.recommenders[0]))
    rng = scenario.rng("evaluate ids", int(sent.rows.hashes().sum()))
    planted, sources = shuffle_in(held, sent, rng)
    truth = np.isin(sources, sent.places(held.n_users)).astype(np.int8)
    return Case(planted, truth, scenario.view.masking.mask, Harm(scenario, order, sent, sources))
