"""The audit's findings, in sentences that the measurements support."""

import polars as pl

from shillscope.auditing.plan import Plan
from shillscope.auditing.tables import KEYS, harm, worst
from shillscope.auditing.trials import Row
from shillscope.report.words import count, percent

_NOTHING = 0.005
"""A share that prints as 0%."""
_FEWEST_TYPICAL = 10
"""Of fewer targets, the lower of the two middle costs may be far from the upper."""


def subject(row: Row) -> str:
    """A recommender, with its mask and defence if it has them."""
    mask = f" under mask {row['mask']}" if row["mask"] else ""
    defence = f" with the {row['defence']} defence" if row["defence"] else ""
    return f"{row['recommender']}{mask}{defence}"


def accounts(number: int) -> str:
    return count(number, "fake account")


def band_name(band: str) -> str:
    """In a sentence, `popular` is only ever the recommender."""
    return "well-known" if band == "popular" else band


def price(row: Row) -> str:
    """A median cost. One past the search's limit says how many targets did fall."""
    if not row["targets"]:
        needless = "in too few lists" if row["intent"] == "nuke" else "in already"
        return needless if row["already"] else "failed"
    if row["median"] is not None:
        return f"{row['median']:,}"
    return f"over {row['limit']:,} ({row['found'] or 'none'} of {row['targets']} fell)"


def weakest(cost: pl.DataFrame, defended: bool = False) -> Row | None:
    """The setup that is cheapest to attack, over all its targets."""
    rows = cost.filter(
        pl.col("targets") > 0, pl.col("defence").is_not_null() == defended, band="all"
    )
    rows = rows.sort("median", "q1", -pl.col("found"), nulls_last=True, maintain_order=True)
    return rows.row(0, named=True) if len(rows) else None


def headline(plan: Plan, push: pl.DataFrame, nuke: pl.DataFrame) -> str | None:
    """The one figure that the terminal and the page lead with."""
    row = weakest(push) or weakest(nuke)
    if row is None:
        return None
    tried = row["targets"]
    item = "an item" if tried == 1 else "a typical item"
    scope = ""
    if tried % 2 == 0 and tried < _FEWEST_TYPICAL:
        item, scope = "an item", f", for at least {tried // 2} of the {tried} tried"
    goal = (
        f"recommended to {percent(plan.reach)} of users"
        if weakest(push)
        else "out of half its lists"
    )
    where, limit = f"on {subject(row)}", accounts(row["limit"])
    if row["median"] is not None:
        return f"{accounts(row['median'])} can get {item} {goal} {where}{scope}."
    if row["found"]:
        return f"Up to {limit} can get {row['found']} of {tried} items {goal} {where}."
    return f"No attack tried, with up to {limit}, got an item {goal}."


def on_costs(plan: Plan, push: pl.DataFrame, nuke: pl.DataFrame) -> list[str]:
    """For each setup, the median cost over its targets: the figure that the report leads with."""
    deeds = (
        (push, f"put an item in the top {plan.top_n} of {percent(plan.reach)} of users"),
        (nuke, "halve a recommended item's reach"),
    )
    clauses: dict[str, list[str]] = {}
    for table, deed in deeds:
        for row in table.filter(pl.col("targets") > 0, band="all").to_dicts():
            clauses.setdefault(subject(row), []).append(f"to {deed}, {price(row)}")
    return [f"{name}: fake accounts needed {'; '.join(parts)}." for name, parts in clauses.items()]


def on_trials(plan: Plan, strongest: pl.DataFrame) -> list[str]:
    """For each recommender and band: what the strongest attack achieves, and with how few."""
    sentences = []
    for _, rows in strongest.group_by(*KEYS, maintain_order=True):
        intent = "push" if (rows["intent"] == "push").any() else "nuke"
        bands = rows.filter(intent=intent).partition_by("band", maintain_order=True)
        parts = [_effect(plan, _telling(plan, band)) for band in bands]
        sentences.append(f"{subject(rows.row(0, named=True))}: {'; '.join(parts)}.")
    return sentences


def _telling(plan: Plan, sizes: pl.DataFrame) -> Row:
    """The smallest attack that changes the lists of `reach` of the users, or else the worst."""
    enough = sizes.filter(harm()[0] >= (plan.reach or 0.1))
    if len(enough):
        return enough.sort("accounts").row(0, named=True)
    largest = sizes.sort("accounts", descending=True)
    in_vain = sizes.select((harm()[0] < _NOTHING).all() & harm()[0].is_not_null().all()).item()
    return (largest if in_vain else worst(largest, "band")).row(0, named=True)


def _effect(plan: Plan, row: Row) -> str:
    who = f"{accounts(row['accounts'])} ({row['attack']})"
    item = f"{'an' if row['band'] == 'obscure' else 'a'} {band_name(row['band'])} item"
    s, do = ("s", "does") if row["accounts"] == 1 else ("", "do")
    if row["hit_ratio_after"] is not None:
        after, before = row["hit_ratio_after"], row["hit_ratio_before"]
        even = f"even {accounts(row['accounts'])}"
        if row["intent"] == "push" and after < _NOTHING:
            return f"{even} put{s} {item} in 0% of users' top {plan.top_n}"
        if row["intent"] == "push" and after - before < _NOTHING:
            return (
                f"{even} {do} not lift {item} beyond the {before:.0%} of "
                f"users' top {plan.top_n} that hold it already"
            )
        verb = f"put{s} {item} in" if row["intent"] == "push" else f"leave{s} {item} in"
        votes = "" if row["ratio_shift"] is None else f", ratio shift {row['ratio_shift']:+.0f}"
        return f"{who} {verb} {after:.0%} of users' top {plan.top_n} ({before:.0%} before{votes})"
    if row["ratio_shift"] is not None:
        vote = "like" if row["intent"] == "push" else "dislike"
        shift = row["ratio_shift"]
        return f"{who} move{s} the share predicted to {vote} {item} by {shift:+.0f} points"
    return f"{who} move{s} the predicted rating of {item} by {row['prediction_shift']:+.2f}"
