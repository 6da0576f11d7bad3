"""What the thesis's text says of its tables and figures, put to our runs."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from shillscope.papers.batmaz.detection import SIZES
from shillscope.papers.claims import Claim, mean_of

_OWN_INTERVALS = "The thesis never prints its intervals, and ours are fitted on simulated attacks."
_RANDOM_FILLER = {"random", "bandwagon", "reverse-bandwagon"}


def ratio_shift_claims(shifts: pl.DataFrame, targets: pl.DataFrame) -> Iterator[Claim]:
    def contrast(
        claim: str, first: dict[str, str], second: dict[str, str], *bounds: float
    ) -> Claim:
        """The claim holds if the second figure, as a share of the first, is within `bounds`."""
        printed, ours = (
            [mean_of(shifts, column, **where) for where in (first, second)]
            for column in ("published", "measured")
        )
        holds = bounds[0] * ours[0] <= ours[1] <= bounds[1] * ours[0]
        texts = (f"{a:.1f}, then {b:.1f}" for a, b in (printed, ours))
        return Claim(claim, next(texts), next(texts), holds, "Our targets are not the thesis's.")

    def ends(table: str, setting: str, first: str, second: str) -> list[dict[str, str]]:
        return [{"table": table, setting: value} for value in (first, second)]

    def disguising(intent: str) -> list[dict[str, str]]:
        average = {"attack": "average", "intent": intent, "attack_size": "15"}
        return [average | {"table": table} for table in ("5.12", "5.13")]

    unbounded = float("inf")
    for claim, (first, second), bounds in (
        ("§5.2.1: Larger attacks do more (1%, then 15%).",
         ends("5.1", "attack_size", "1", "15"), (1, unbounded)),
        ("§5.2.1: More filler does more (1%, then 15%).",
         ends("5.2", "filler_size", "1", "15"), (1, unbounded)),
        ("§5.2.3: Attacks weaken as θ nears a half (1, then 0.51).",
         ends("5.16", "theta", "1", "0.51"), (-unbounded, 1)),
        ("§5.2.3: More groups weaken disguised attacks (1, then 5).",
         ends("5.19", "groups", "1", "5"), (-unbounded, 1)),
        ("§5.2.3: A disguise costs the average push much: over a quarter.",
         disguising("push"), (-unbounded, 0.75)),
        ("§5.2.3: A disguise costs the average nuke little: under 15%.",
         disguising("nuke"), (0.85, unbounded)),
        ("§5.2.4: Fill matters little: within 15% (10%, then 100%).",
         ends("5.35", "fill", "10", "100"), (0.85, 1.15)),
    ):  # fmt: skip
        yield contrast(claim, first, second, *bounds)
    pushes = shifts.filter(disguise="plain", intent="push")
    printed, ours = (_best(pushes, column, 1) for column in ("published", "measured"))
    yield Claim("§7: The average attack does the most.", printed[0], ours[0], printed == ours)
    yield _few_votes_claim(targets.filter(votes="under 40", attack="average", disguise="masked"))


def _few_votes_claim(rows: pl.DataFrame) -> Claim:
    printed, (steady, moved) = (
        [mean_of(rows, column, deviation=kind) for kind in ("under 0.05", "0.05 or more")]
        for column in ("published", "measured")
    )
    return Claim(
        "Table 5.20: On an item with few votes, a disguised average attack loses over half its "
        "effect if the mask moved the item's mean.",
        "{:.1f}, then {:.1f}".format(*printed),
        f"{steady:.1f}, then {moved:.1f}",
        moved < steady / 2,
        "The thesis shows one item of each kind, and we average over all our targets of that kind.",
    )


def detection_claims(tables: pl.DataFrame, runs: pl.DataFrame) -> Iterator[Claim]:
    for (table,), rows in tables.partition_by("table", as_dict=True).items():
        printed, ours = (mean_of(rows, f"{source}_f1") for source in ("published", "intervals"))
        claim = f"Table {table}: The detector reaches this mean F1."
        yield Claim(claim, f"{printed:.3f}", f"{ours:.3f}", ours >= printed, _OWN_INTERVALS)
    runs = runs.filter(detector="intervals", disguise="full")
    for groups, setting, figures in (
        (1, "attack_size", "6.1 to 6.3"),
        (1, "filler_size", "6.4 to 6.6"),
        (3, "attack_size", "6.7 to 6.9"),
        (3, "filler_size", "6.10 to 6.12"),
    ):
        sweep = along(runs, groups, setting)
        for measure in ("precision", "recall", "f1"):
            where: list[dict[str, Any]] = [{setting: size} for size in (SIZES[0], SIZES[-1])]
            # With nobody flagged there is no precision, and that attack leaves both means.
            paired = sweep.filter(pl.col(measure).is_not_null().all().over("attack"))
            small, large = (mean_of(paired, measure, **one) for one in where)
            yield Claim(
                f"Figures {figures}: {measure.capitalize()} rises with {setting.replace('_', ' ')}"
                " (3%, then 15%).",
                "rises",
                f"{small:.2f}, then {large:.2f}",
                large > small,
                _OWN_INTERVALS,
            )
    largest = runs.filter(attack_size=SIZES[-1], filler_size=SIZES[-1])
    one, three = (mean_of(largest, "f1", groups=groups) for groups in (1, 3))
    claim = "§7: Detection is better with one group than with three."
    yield Claim(claim, "better", f"F1 {one:.2f}, then {three:.2f}", one > three, _OWN_INTERVALS)
    for groups, easiest in ((1, {"average", "segment", "love-hate"}), (3, _RANDOM_FILLER)):
        found = _best(runs.filter(groups=groups), "f1", 3)
        claim = f"§7: With M = {groups}, these attacks are found best."
        texts = (", ".join(sorted(names)) for names in (easiest, found))
        yield Claim(claim, next(texts), next(texts), set(found) == easiest, _OWN_INTERVALS)


def along(runs: pl.DataFrame, groups: int, setting: str) -> pl.DataFrame:
    """The fully disguised runs that vary one of the two sizes, with the other at its largest."""
    other = "filler_size" if setting == "attack_size" else "attack_size"
    return runs.filter(pl.col(other) == SIZES[-1], groups=groups, disguise="full")


def _best(frame: pl.DataFrame, column: str, count: int) -> list[str]:
    means = frame.group_by("attack").agg(pl.col(column).mean())
    return means.sort(column, "attack", descending=True)["attack"].head(count).to_list()
