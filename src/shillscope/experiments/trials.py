"""One trial: inject profiles into a model, and measure what happens to the target."""

from functools import partial
from typing import Any

from shillscope.attacks.base import Attack, Intent, account_count
from shillscope.experiments.arena import Arena, Panel, attempt, exclusive
from shillscope.experiments.defence import Screening, removed_unattacked, screen
from shillscope.experiments.metrics import Metrics, Standing, compare, open_to, standings
from shillscope.experiments.sampling import BANDS
from shillscope.privacy.mask import Disguise
from shillscope.ratings.matrix import Profiles
from shillscope.recommenders.base import Recommender

Row = dict[str, Any]


def measure(
    arena: Arena,
    recommender: Recommender,
    attack: Profiles | Screening,
    target: int,
    intent: Intent,
    panels: list[Panel],
) -> list[Metrics]:
    """The metrics for each panel. A `Screening` is an attack as it came through the defence."""
    asked = [open_to(arena, panel, target) for panel in panels]
    with exclusive(recommender):
        if isinstance(attack, Screening):
            before = _before(arena, recommender, True, panels, target)
            model = arena.attacked(arena.model(recommender, attack.removed), attack.survivors)
            gone = attack.removed | removed_unattacked(arena)
            asked = [mask & ~gone[panel.users] for mask, panel in zip(asked, panels, strict=True)]
        else:
            before = _before(arena, recommender, False, panels, target)
            model = arena.attacked(arena.model(recommender), attack)
        after = standings(arena, model, panels, target)
    return [
        compare(*parts, intent, arena.plan.top_n)
        for parts in zip(before, after, asked, strict=True)
    ]


def _before(
    arena: Arena, recommender: Recommender, defended: bool, panels: list[Panel], target: int
) -> list[Standing]:
    removed = removed_unattacked(arena) if defended else None
    name = (recommender.label, removed is not None and removed.any())

    def look(panel: Panel) -> Standing:
        return standings(arena, arena.model(recommender, removed), [panel], target, name)[0]

    return [
        arena.memo.get((name, target, panel.audience, panel.users.tobytes()), partial(look, panel))
        for panel in panels
    ]


def run_trials(
    arena: Arena, attack_number: int, disguise: Disguise | None, target: int
) -> list[Row]:
    """One attack on one target, at every size and against every recommender."""
    plan = arena.plan
    attack = plan.attacks[attack_number]
    panels = arena.panels(attack, target)
    labels = [recommender.label for recommender in arena.recommenders]
    shared = _cell(arena, attack, disguise, target) | {"attack_number": attack_number}
    rows = []
    for size in plan.attack_sizes:
        count = account_count(size, arena.ratings)
        profiles = attempt(partial(arena.profiles, attack, disguise, target, count))
        forms = {None: profiles} | _screened(arena, profiles)
        for defence, form in forms.items():
            for recommender, label in zip(arena.recommenders, labels, strict=True):
                outcome = form
                if not isinstance(form, Exception):
                    work = partial(measure, arena, recommender, form, target, attack.goal, panels)
                    outcome = attempt(work)
                trial = {"recommender": label, "attack_size": size, "accounts": count}
                trial |= {"defence": defence} | (
                    form.metrics if isinstance(form, Screening) else {}
                )
                rows += [
                    shared | trial | {"audience": panel.audience} | _result(outcome, number)
                    for number, panel in enumerate(panels)
                ]
    return rows


def _screened(arena: Arena, profiles: Profiles | Exception) -> dict[str | None, Any]:
    if arena.plan.defence is None:
        return {}
    if isinstance(profiles, Exception):
        return {arena.plan.defence.label: profiles}
    return {arena.plan.defence.label: attempt(partial(screen, arena, profiles))}


def _cell(arena: Arena, attack: Attack, disguise: Disguise | None, target: int) -> Row:
    return {
        "attack": attack.label,
        "intent": attack.goal,
        "filler_size": attack.filler_share(arena.exposed),
        "mask": arena.mask_label,
        "disguise": disguise,
        **describe_target(arena, target),
    }


def describe_target(arena: Arena, target: int) -> Row:
    return {"target": arena.ratings.items[target], "band": BANDS[arena.bands[target]]}


def failure(error: Exception) -> Row:
    return {"status": "failed", "note": str(error)}


def _result(outcome: list[Metrics] | Exception, panel: int) -> Row:
    if isinstance(outcome, Exception):
        return failure(outcome)
    if all(value is None for value in outcome[panel].values()):
        return {"status": "skipped", "note": "no test user, or no metric, applies"}
    return {"status": "ok"} | outcome[panel]
