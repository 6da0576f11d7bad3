"""Trials: inject profiles into a model, and measure what happens to their target."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import chain, product
from typing import Any

import numpy as np

from shillscope.attacks.base import Intent, account_count
from shillscope.auditing.defence import Screening
from shillscope.auditing.guard import attempt, exclusive
from shillscope.auditing.metrics import Batch, Metrics, Standings, compare, standings
from shillscope.auditing.sample import Panel
from shillscope.auditing.sampling import BANDS
from shillscope.auditing.scenario import Order, Scenario
from shillscope.core.arrays import Bools, as_indices
from shillscope.core.memo import Memo
from shillscope.data.events import Profiles
from shillscope.privacy.mask import Disguise
from shillscope.recommenders.base import Recommender

Row = dict[str, Any]


def run_trials(
    scenario: Scenario, attack_number: int, disguise: Disguise | None, targets: tuple[int, ...]
) -> list[Row]:
    """One attack on some targets, at every size and against every recommender.

    The targets share their audience, and none is changed by the others.
    """
    plan, exposed = scenario.plan, scenario.view.exposed
    attack = plan.attacks[attack_number]
    panels = scenario.sample.panels(attack.audience(exposed, targets[0]))
    shared: Row = {"attack": attack.label, "attack_number": attack_number, "intent": attack.goal}
    shared |= {"filler_size": attack.filler_share(exposed), "disguise": disguise}
    shared |= {"mask": scenario.view.masking.label}
    cells = [shared | describe_target(scenario, target) for target in targets]
    defences = [None, plan.defence.label] if plan.defence else [None]
    rows: list[list[Row]] = [[] for _ in targets]
    for size in plan.attack_sizes:
        order = Order(attack, disguise, targets[0], account_count(size, scenario.ratings))
        built = Memo(4 * len(scenario.recommenders))
        for defence, recommender in product(defences, scenario.recommenders):
            trial: Row = {"recommender": recommender.label, "defence": defence}
            trial |= {"attack_size": size, "accounts": order.accounts}
            found = _outcomes(scenario, recommender, order, targets, bool(defence), panels, built)
            for own, cell, outcomes in zip(rows, cells, found, strict=True):
                for panel, outcome in zip(panels, outcomes, strict=True):
                    own.append({**cell, **trial, "audience": panel.audience, **outcome})
    return list(chain(*rows))


def _outcomes(
    scenario: Scenario,
    recommender: Recommender,
    order: Order,
    targets: tuple[int, ...],
    defended: bool,
    panels: list[Panel],
    built: Memo,
) -> list[list[Row]]:
    """For each target and panel."""
    measured = fakes = attempt(
        partial(scenario.fakes_each, order, targets, recommender, defended, built)
    )
    if not isinstance(fakes, Exception):
        aim = targets, order.attack.goal, panels
        measured = attempt(partial(_measure, scenario, recommender, fakes, *aim))
    if isinstance(measured, Exception) and len(targets) > 1:  # Only those at fault may fail.
        rest = defended, panels, Memo(2)
        return [_outcomes(scenario, recommender, order, (one,), *rest)[0] for one in targets]
    if isinstance(measured, Exception):
        found = [[failure(measured)] * len(panels)]
    else:
        found = [list(map(_result, own)) for own in zip(*measured, strict=True)]
    if not defended or isinstance(fakes, Exception):
        return found
    return [[row | sent.metrics for row in own] for own, sent in zip(found, fakes, strict=True)]


def _measure(
    scenario: Scenario,
    recommender: Recommender,
    attacks: Sequence[Profiles | Screening],
    targets: tuple[int, ...],
    intent: Intent,
    panels: list[Panel],
) -> list[list[Metrics]]:
    """For each panel and target. A `Screening` is an attack as it came through the defence."""
    models, items = scenario.models, as_indices(targets)
    each = cache(lambda place: models.after(recommender, attacks[place]))
    with exclusive(recommender):
        before = _before(scenario, recommender, isinstance(attacks[0], Screening), panels, targets)
        attacked = Batch(items, each, models.under_each(recommender, attacks, items))
        after = standings(scenario, recommender, attacked, panels)
    asked = [_asked(scenario, attacks, targets, panel) for panel in panels]
    return [
        compare(*parts, intent, scenario.plan.top_n)
        for parts in zip(before, after, asked, strict=True)
    ]


def _asked(
    scenario: Scenario,
    attacks: Sequence[Profiles | Screening],
    targets: tuple[int, ...],
    panel: Panel,
) -> Bools:
    """Targets × users: who has not rated it, and was neither removed nor paid to."""
    asked = scenario.sample.open_to(panel, targets).copy()
    for own, sent in zip(asked, attacks, strict=True):
        if isinstance(sent, Screening):
            assert scenario.defence
            own &= ~(sent.removed | scenario.defence.dropped_unattacked.users)[panel.users]
            sent = sent.sent
        if sent.users is not None:
            own &= ~np.isin(panel.users, sent.users)
    return asked


def _before(
    scenario: Scenario,
    recommender: Recommender,
    defended: bool,
    panels: list[Panel],
    targets: tuple[int, ...],
) -> list[Standings]:
    removed = scenario.defence.dropped_unattacked if scenario.defence and defended else None
    name = (recommender.label, bool(removed and removed.key))

    def look(panel: Panel) -> Standings:
        batch = Batch.of(scenario.models.get(recommender, removed), targets, name)
        return standings(scenario, recommender, batch, [panel])[0]

    return [
        scenario.models.standings.get((name, targets, panel.key), partial(look, panel))
        for panel in panels
    ]


def describe_target(scenario: Scenario, target: int) -> Row:
    return {"target": scenario.ratings.items[target], "band": BANDS[scenario.sample.bands[target]]}


def failure(error: Exception) -> Row:
    return {"status": "failed", "note": str(error)}


def _result(metrics: Metrics) -> Row:
    if all(value is None for value in metrics.values()):
        return {"status": "skipped", "note": "no test user, or no metric, applies"}
    return {"status": "ok", **metrics}
