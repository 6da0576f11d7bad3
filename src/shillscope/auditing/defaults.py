"""Fill in what a plan leaves open, and refuse what cannot work, before any work starts."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from shillscope.attacks import CLASSIC
from shillscope.attacks.base import Attack, account_count, default_filler
from shillscope.attacks.segment import SegmentAttack
from shillscope.auditing.plan import Plan
from shillscope.auditing.sample import LARGE
from shillscope.core.errors import InputError
from shillscope.core.limits import MOST_TRIALS, require_memory
from shillscope.data.ratings import Ratings
from shillscope.plugins.catalog import ATTACKS, RECOMMENDERS
from shillscope.recommenders.base import Recommender
from shillscope.recommenders.neural.base import Neural
from shillscope.report.words import count

C = TypeVar("C", bound=Attack | Recommender)

_BYTES_A_RATING = 140
"""Beyond the data itself, from the peaks in the scale benchmark."""
_MODEL_BYTES_A_RATING, _MODEL_BYTES_AN_ID = 8, 250
_BYTES_A_FAKE_RATING = 200
"""Building, sorting and injecting, on two threads."""

_STARS = ("user-knn", "item-knn", "plsa", "k-means", "mf", "implicit-mf", "popular", "top-rated")
_LIKES = ("naive-bayes", "user-knn", "item-knn", "mf", "popular", "top-rated")
_CLICKS = ("implicit-mf", "ease", "popular")
_EASE_JOINS_UP_TO = 4000
"""Items. EASE usually outranks the popular chart, which gives the advice a model to name."""
_ATTACKS = (*CLASSIC, "optimized")
_EVASIVE = (
    "average-popular",
    "popularity-matched",
    "copy",
    "throwaway",
    "multi-target",
    "lifelike",
    "bought",
)
"""Added when there is a defence to get past."""


class _Effort(NamedTuple):
    most_ratings: float
    targets: int
    users: int
    attack_sizes: tuple[float, ...]


_EFFORTS = (
    _Effort(150_000, 18, 50, (0.01, 0.03, 0.1)),
    _Effort(LARGE, 12, 50, (0.01, 0.03, 0.1)),
    _Effort(3_000_000, 9, 50, (0.01, 0.03, 0.1)),
    _Effort(float("inf"), 6, 30, (0.003, 0.01, 0.03)),
)
_FEW_TARGETS, _WIDE = 6, 1_000_000
"""A trial costs far more with a defence, or with this many users and items."""
_NEURAL_TARGETS = 9
"""Each of their trials is a training."""


def resolve(plan: Plan, ratings: Ratings) -> tuple[Plan, list[str]]:
    """The plan with nothing left open, and notes on what was chosen or left out."""
    if ratings.n_users < 2 or ratings.n_items < 2:
        raise InputError(
            f"An audit needs at least 2 users and 2 items, and the data has {ratings.n_users} "
            f"and {ratings.n_items}. Check that its columns were read as you meant."
        )
    if plan.min_cost and not plan.seeks_cost:
        raise InputError("--min-cost needs a push attack, and --top-n and --reach above 0.")
    notes: list[str] = []
    ratings = _check_masks(plan, ratings, notes)
    effort = next(effort for effort in _EFFORTS if len(ratings) <= effort.most_ratings)
    costly = plan.defence or ratings.n_users + ratings.n_items > _WIDE
    targets = _FEW_TARGETS if costly else effort.targets
    if any(isinstance(recommender, Neural) for recommender in plan.recommenders):
        targets = min(targets, _NEURAL_TARGETS)
    has_mask = bool(plan.masks or plan.masked)
    resolved = plan.replace(
        recommenders=_recommenders(plan, ratings, notes),
        attacks=_attacks(plan, ratings, notes),
        attack_sizes=plan.attack_sizes or effort.attack_sizes,
        targets=plan.targets or min(targets, ratings.n_items),
        users=plan.users or min(effort.users, ratings.n_users),
        disguises=tuple(dict.fromkeys(plan.disguises or (("plain",) if has_mask else ()))),
        masks=tuple(dict.fromkeys(plan.masks)),
    )
    _check_sizes(resolved, ratings)
    if resolved.defence:
        resolved.defence.check(ratings)
    return resolved, [_describe(resolved, ratings), *notes, *_caveats(resolved, ratings)]


def _check_masks(plan: Plan, ratings: Ratings, notes: list[str]) -> Ratings:
    """Returns the ratings as every recommender will get them."""
    if plan.masks and plan.masked:
        raise InputError("Give --mask to apply a mask or --masked to declare one, not both.")
    if plan.disguises and not (plan.masks or plan.masked):
        raise InputError("A disguise imitates a mask. Give --mask or --masked too.")
    if plan.masked:
        plan.masked.check_reported(ratings)
    if (plan.masks or plan.like_from is not None) and not ratings.scale.is_binary:
        like = f"above {ratings.scale.midpoint:g}"
        if plan.like_from is not None:
            like = f"{plan.like_from:g} or more"
        ratings = ratings.binarize(plan.like_from)
        notes.append(f"Ratings were binarized: {like} is a like, and any other a dislike.")
    for mask in (*plan.masks, *([plan.masked] if plan.masked else [])):
        mask.oriented(ratings)  # The attacker needs modes, which theta = 0.5 hides.
    return ratings


def _recommenders(plan: Plan, ratings: Ratings, notes: list[str]) -> list[Recommender]:
    if plan.recommenders:
        for recommender in plan.recommenders:
            recommender.check(ratings)
        chosen = _distinct(plan.recommenders)
    else:
        names: tuple[str, ...] = (
            _CLICKS if ratings.scale.is_clicks else _LIKES if ratings.scale.is_binary else _STARS
        )
        if not ratings.scale.is_clicks and ratings.n_items <= _EASE_JOINS_UP_TO:
            names += ("ease",)
        wanted = ("naive-bayes",) if plan.masks or plan.masked else names
        chosen = _suitable(list(map(RECOMMENDERS.resolve, wanted)), ratings, notes)
    notes.extend(remark for recommender in chosen for remark in recommender.remarks(ratings))
    return chosen


def _attacks(plan: Plan, ratings: Ratings, notes: list[str]) -> list[Attack]:
    """One attack for each intent and filler size."""
    names = _ATTACKS + (_EVASIVE if plan.defence else ()) + ("repeat",) * ratings.scale.is_counts
    names += ("co-visitation",) * any(model.is_sequential for model in plan.recommenders)
    attacks = []
    for attack in plan.attacks or map(ATTACKS.resolve, names):
        if isinstance(attack, SegmentAttack) and not attack.segment_items:
            attack = attack.replace(segment_items=plan.segment_items)
        wanted = plan.intents or attack.intents[:1]
        intents = [attack.intent] if attack.intent else [i for i in wanted if i in attack.intents]
        if plan.attacks and not intents:
            raise InputError(f"The {attack.label} attack can only {attack.goal}, not {wanted[0]}.")
        swept = attack.filler_size is None and attack.filler_share(ratings) is not None
        fillers = plan.filler_sizes if swept and plan.filler_sizes else (attack.filler_size,)
        attacks += [attack.replace(intent=i, filler_size=f) for i in intents for f in fillers]
    ratings.items.index(plan.segment_items)
    if plan.segment_items and not any(isinstance(attack, SegmentAttack) for attack in attacks):
        raise InputError("Segment items were given, but the plan has no segment attack.")
    if plan.attacks and not ratings.scale.is_clicks:
        for attack in attacks:
            attack.check(ratings)
    return _distinct(_suitable(attacks, ratings, notes))


def _suitable(components: list[C], ratings: Ratings, notes: list[str]) -> list[C]:
    kept: list[C] = []
    for place, component in enumerate(components, 1):
        try:
            component.check(ratings)
            kept.append(component)
        except InputError as reason:
            if not kept and place == len(components):
                raise
            notes.append(f"Left out: {reason}")
    return kept


def _distinct(components: Sequence[C]) -> list[C]:
    kept: dict[tuple[object, ...], C] = {}
    for component in components:
        key = (component.label, *(getattr(component, k) for k in sorted(component.unlabelled)))
        if kept.setdefault(key, component) != component:
            raise InputError(f"Two different plug-ins are both labelled {key[0]!r}. Rename one.")
    return list(kept.values())


def _check_sizes(plan: Plan, ratings: Ratings) -> None:
    assert plan.targets is not None
    if isinstance(plan.targets, tuple):
        ratings.items.index(plan.targets)
    elif plan.targets > ratings.n_items:
        raise InputError(f"{plan.targets} targets are more than the {ratings.n_items} items.")
    if isinstance(plan.users, int) and plan.users > ratings.n_users:
        raise InputError(f"{plan.users} test users are more than the {ratings.n_users} users.")
    if ratings.scale.is_clicks and not plan.top_n:
        raise InputError("Clicks can be audited only by ranking, so --top-n must be 1 or more.")
    each = len(plan.recommenders) * len(plan.attacks) * len(plan.attack_sizes)
    each *= max(1, len(plan.masks)) * len(plan.tried_disguises)
    if each * _target_count(plan) > MOST_TRIALS:
        raise InputError(
            f"The plan has {each * _target_count(plan):,} trials, and the limit is "
            f"{MOST_TRIALS:,}. Use at most {count(MOST_TRIALS // each, 'target')}, or fewer "
            "settings."
        )
    ids = ratings.n_users + ratings.n_items
    model = len(ratings) * _MODEL_BYTES_A_RATING + ids * _MODEL_BYTES_AN_ID
    require_memory(
        len(ratings) * _BYTES_A_RATING + len(plan.recommenders) * model,
        f"An audit of {len(ratings):,} ratings with {count(len(plan.recommenders), 'recommender')}",
        "Audit one --recommender at a time, or a part of the file such as the latest ratings.",
    )
    gate = min(plan.min_cost or 0, ratings.n_users)
    accounts = max(account_count(plan.attack_sizes[-1], ratings), gate)
    length = max(attack.filler_share(ratings) or 0 for attack in plan.attacks) * ratings.n_items
    require_memory(
        int(accounts * length * _BYTES_A_FAKE_RATING),
        f"An attack of {count(accounts, 'account')} with {count(length, 'rating')} each",
        f"Lower --attack-size or --filler-size: {default_filler(ratings):g} is a realistic filler.",
    )


def _target_count(plan: Plan) -> int:
    return len(plan.targets) if isinstance(plan.targets, tuple) else plan.targets or 0


def _describe(plan: Plan, ratings: Ratings) -> str:
    sizes = ", ".join(
        f"{account_count(size, ratings):,} ({size * 100:g}%)" for size in plan.attack_sizes
    )
    # On likes, only items whose mode the attack would overturn are drawn, and there may be fewer.
    most = "up to " if ratings.scale.is_binary and isinstance(plan.targets, int) else ""
    shares = {attack.filler_share(ratings) for attack in plan.attacks}
    fillers = ", ".join(
        f"{max(1, int(share * ratings.n_items + 0.5)):,} ({share * 100:g}%)"
        for share in sorted(filter(None, shares))
    )
    attacks, targets = count(len(plan.attacks), "attack"), count(_target_count(plan), "target")
    users = "all test users" if plan.users == "all" else count(plan.users or 0, "test user")
    said = f"Plan: {attacks} on {most}{targets}, with trials on {users}. Fake accounts: {sizes}."
    return said + (f" Filler items: {fillers}." if fillers else "")


def _caveats(plan: Plan, ratings: Ratings) -> list[str]:
    notes = []
    if ratings.scale.is_clicks:
        notes.append("Left out: prediction shift, MAE and RMSE, which need rating values.")
    if plan.top_n >= ratings.n_items:
        notes.append(
            f"With only {ratings.n_items} items, every item is in every top {plan.top_n} already. "
            "Lower --top-n for hit ratios that mean something."
        )
    return notes
