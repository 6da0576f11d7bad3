"""`inject`: a labelled test set for detectors."""

from dataclasses import dataclass
from functools import reduce
from itertools import product
from pathlib import Path
from typing import Any

import polars as pl

from shillscope.attacks.base import account_count
from shillscope.attacks.planting import dressed, plant
from shillscope.auditing.defaults import resolve
from shillscope.auditing.experiment import Experiment
from shillscope.auditing.plan import Plan
from shillscope.auditing.scenario import Order
from shillscope.core.errors import InputError
from shillscope.data.events import Profiles
from shillscope.data.ratings import Ratings
from shillscope.io.folders import output_folder, write_run
from shillscope.io.tables import write_exact
from shillscope.io.write import write_ratings

FILES = ("ratings.csv", "labels.csv", "run.json")


@dataclass(frozen=True)
class Injection:
    """Real and fake users under new ids, in an order that gives nothing away."""

    ratings: Ratings
    labels: pl.DataFrame
    """`user` and `label`: 1 fake, 0 genuine."""
    campaigns: pl.DataFrame
    """`attack`, `intent`, `target` and `accounts` of each campaign planted."""
    plan: Plan
    source: Ratings

    def save(self, folder: str | Path) -> None:
        with output_folder(folder, inputs=self.source.files) as staging:
            write_ratings(self.ratings, staging / "ratings.csv")
            write_exact(self.labels, staging / "labels.csv")
            write_run(
                staging,
                "inject",
                plan=self.plan.spec(),
                seed=self.plan.seed,
                input_sha256=self.source.input_hash,
                campaigns=self.campaigns.to_dicts(),
            )


def inject(ratings: Ratings, **settings: Any) -> Injection:
    """Plant one campaign for each attack, size and target. `settings` are `Plan`'s.

    By default, an average attack (on clicks, a bandwagon) of size 3% pushes one sampled item.
    """
    attack_name = "bandwagon" if ratings.scale.is_clicks else "average"
    defaults = {"attacks": attack_name, "attack_sizes": 0.03, "targets": 1}
    plan = Plan(**defaults | settings | {"recommenders": ["popular"]})
    if len(plan.masks) > 1 or len(plan.disguises) > 1:
        raise InputError("One test set has one mask and one disguise. Run inject once for each.")
    plan, _ = resolve(plan, ratings)
    scenario = Experiment(ratings, plan).scenario(0)
    parts: list[Profiles] = []
    campaigns = []
    for attack, size in product(plan.attacks, plan.attack_sizes):
        count = account_count(size, ratings)
        for target in scenario.sample.targets(attack.goal).tolist():
            profiles = scenario.profiles(Order(attack, plan.tried_disguises[0], target, count))
            parts.append(
                dressed(
                    profiles, scenario.view.held, plan.timing, scenario.rng("times", len(parts))
                )
            )
            campaigns.append((attack.label, attack.goal, ratings.items[target], count))
    planted, labels = plant(
        scenario.view.held, reduce(Profiles.stack, parts), scenario.rng("plant")
    )
    return Injection(
        planted,
        pl.DataFrame({"user": planted.users.ids, "label": labels}),
        pl.DataFrame(campaigns, ["attack", "intent", "target", "accounts"], orient="row"),
        plan,
        ratings,
    )
