"""Who belongs with a circle, though each account may have hidden one of its traces."""

import numpy as np

from shillscope.core.arrays import Array, Bools, Floats, Longs
from shillscope.scanning.model.group import UNANIMOUS
from shillscope.scanning.routes.traces.circle import Circle
from shillscope.scanning.routes.traces.leads import CROWD, sides
from shillscope.scanning.routes.traces.vetting import MANY

MOST_SHOWN = 0.8
"""No trace is expected of a larger share of the members."""
ROUNDS = 2


def members(circle: Circle) -> tuple[Circle, Floats] | None:
    """The whole campaign and each account's log-odds of belonging, unless too few belong."""
    for _ in range(ROUNDS):
        accounts, odds = _weigh(circle)
        if len(accounts) < CROWD:
            return None
        if np.array_equal(accounts, circle.accounts):
            break
        circle = Circle(circle.traces, accounts)
    return circle, odds


def _voters(circle: Circle) -> Longs:
    null = circle.null
    voters = [null.voters(item, null.widest(vote)) for item, vote, _ in circle.targets]
    return np.unique(np.concatenate(voters)).astype(np.int64)


def _longest(circle: Circle) -> float:
    return 2 * np.quantile(circle.null.ratings.user_counts[circle.accounts], 0.9)


def with_other_half(circle: Circle) -> Circle:
    """If the circle shows one trace, add like voters who share another among themselves.

    A campaign with two traces, whose accounts each hide one, falls into two such halves.
    """
    null, accounts = circle.null, circle.accounts
    shown = {m.trace.name for m in circle.marks if m.counts[m.own].sum() >= MANY * circle.size}
    if len(shown) + bool(circle.batches) > 1:
        return circle
    alike = np.concatenate([null.voters(item, vote) for item, vote, _ in circle.targets])
    alike = np.setdiff1d(alike[null.ratings.user_counts[alike] <= _longest(circle)], accounts)
    if len(alike) < CROWD:
        return circle
    rest, joins = Circle(circle.traces, alike.astype(np.int64)), np.zeros(len(alike), bool)
    for marks in (marks for marks in rest.marks if marks.trace.name not in shown):
        sizes = marks.trace.sizes[marks.values]
        is_theirs = marks.own & (marks.counts >= UNANIMOUS * sizes) & (sizes >= 4)
        joins |= marks.only(is_theirs).of(alike) >= 0
    for batch in rest.batches:
        if batch.accounts >= CROWD and batch.accounts > batch.chance * null.ratings.n_users / 10:
            joins |= batch.holds(circle.traces.signups[alike])
    if (circle.homes >= 0).any():  # Whoever shows another machine is in a family, and hid nothing.
        joins &= rest.homes < 0
    if not max(CROWD, circle.size / 3) <= joins.sum() <= 3 * circle.size:
        return circle
    return Circle(circle.traces, np.union1d(accounts, alike[joins]))


def _weigh(circle: Circle) -> tuple[Longs, Floats]:
    """Naive Bayes over the targets' voters and the holders of the circle's own values."""
    null, voters = circle.null, _voters(circle)
    holders = [marks.trace.holders(marks.values[marks.own]) for marks in circle.marks]
    accounts = np.unique(np.concatenate([circle.accounts, voters, *holders]))
    inside, voted = np.isin(accounts, circle.accounts), np.isin(accounts, voters)
    is_short = null.ratings.user_counts[accounts] <= _longest(circle)
    odds = np.log(circle.size / ((voted & ~inside).sum() + 1)) + _ratio(is_short, inside, 0.98)
    shown, own = np.zeros((2, len(accounts)), np.int64)
    for ratio, has, is_own in _traces(circle, accounts, inside, voted & is_short):
        odds, shown, own = odds + ratio, shown + has, own + is_own
    if circle.is_unverified:
        indptr, entries = null.ratings.rows.entries(accounts)
        has = np.add.reduceat(circle.traces.unverified[entries] == 1, indptr[:-1]) > 0
        odds += _ratio(has, inside, MOST_SHOWN)
    belongs = voted & (odds > 0) & (own > 0) & (2 * shown >= np.median(shown[inside]))
    # A campaign may spend some accounts on items that no other of them rated.
    rows = null.ratings.rows.take(accounts)
    is_bold = rows.sums(sides(null, rows.values) != 1) > 0
    belongs |= is_short & (own > 1) & (shown > 2)
    belongs |= is_short & is_bold & _on_crowded_machine(circle, accounts)
    belongs |= is_short & is_bold & inside & (own >= (2 if circle.is_focused else 1))
    return accounts[belongs], np.maximum(odds[belongs], 1)


def _ratio(has: Bools, inside: Bools, most: float) -> Floats:
    """The log-likelihood ratio of one yes-or-no feature, for members against the others."""
    theirs = np.clip(has[inside].mean(), 1 - most, most)
    others = min((has[~inside].sum() + 1) / ((~inside).sum() + 2), theirs)
    return np.log(np.where(has, theirs / others, (1 - theirs) / (1 - others)))


def _traces(
    circle: Circle, accounts: Longs, inside: Bools, alike: Bools
) -> list[tuple[Floats, Bools, Bools]]:
    """For each column: the log-likelihood ratio, who has a value, and whose is telling."""
    columns: dict[str, tuple[Array, Array]] = {}
    for marks in circle.marks:
        at = marks.of(accounts)
        nearby, fitting = (
            np.bincount(at[chosen] + 1, minlength=len(marks.values) + 1)[1:]
            for chosen in (~inside, inside | alike)
        )
        own = marks.own | (fitting >= UNANIMOUS * marks.trace.sizes[marks.values])
        own &= ~marks.trace.is_form[marks.values]
        # What outsiders share too may be more common on these items than in the file.
        nearby = ~own * nearby / ((~inside).sum() + CROWD)
        lifts = marks.counts / circle.size / np.maximum(marks.chances, nearby)
        lift, is_own = np.append(lifts, 0)[at], np.append(own, False)[at]
        before = columns.get(marks.trace.name, (lift, is_own))
        columns[marks.trace.name] = np.maximum(lift, before[0]), is_own | before[1]
    at = circle.batch_of(accounts)
    lifts = np.array([*(b.accounts / circle.size / b.chance for b in circle.batches), 0])
    columns["signup"] = lifts[at], at >= 0
    found = []
    for lift, is_own in columns.values():
        hidden = 1 - min((lift[inside] > 0).mean(), MOST_SHOWN)
        found.append((np.log(np.where(lift > 0, np.maximum(lift, 1), hidden)), lift > 0, is_own))
    return found


def _on_crowded_machine(circle: Circle, accounts: Longs) -> Bools:
    found = np.zeros(len(accounts), bool)
    for marks in circle.marks_of("machine"):
        found |= marks.only(marks.own & (marks.counts >= CROWD)).of(accounts) >= 0
    return found
