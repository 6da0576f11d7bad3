"""`mask_study`: what a mask hides, what it costs in accuracy, and what it does to an attack."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from shillscope.attacks.classic import AverageAttack
from shillscope.auditing.run import audit
from shillscope.core.arrays import Bools
from shillscope.core.errors import InputError
from shillscope.core.progress import Progress, silent
from shillscope.core.seeds import stream
from shillscope.core.settings import parse_share
from shillscope.core.threads import parallel_map
from shillscope.data.origin import Origin
from shillscope.data.ratings import Ratings
from shillscope.io.folders import output_folder, write_run
from shillscope.io.tables import write_table
from shillscope.privacy.advice import recommend
from shillscope.privacy.leak import fill_leak, recovered_share
from shillscope.privacy.mask import Mask
from shillscope.recommenders.bayes.naive_bayes import NaiveBayes

if TYPE_CHECKING:
    from shillscope.report.page import Page

MaskSpec = str | Mapping[str, Any] | Mask

THETAS = (0.55, 0.7, 0.85, 1.0)
GROUPS = (1, 3, 10, 100)
NO_MASK = Mask(theta=1).applied
MOST_VOTES = 250_000
"""Larger data is studied on a sample of users."""
TEST_USERS = 500
HELD_OUT = 0.2
TARGETS = 20

_MEASURES = (
    "recovered",
    "false_share",
    "popularity_auc",
    "value_auc",
    "accuracy_reported",
    "accuracy_decoded",
    "ratio_shift_plain",
    "ratio_shift_disguised",
)


@dataclass(frozen=True, eq=False, repr=False)
class MaskStudy:
    """Aggregates only: nothing here names a user, an item, a seed or a hash of the true votes."""

    table: pl.DataFrame
    """One row for each mask, in the order given."""
    unmasked: pl.DataFrame
    """The same measures with no mask."""
    attack: str
    notes: tuple[str, ...]
    source: Origin | None

    @property
    def recommended(self) -> str | None:
        """The label of the mask that leaks least, of those that cost little accuracy."""
        return recommend(self.table, self.unmasked)

    def page(self) -> "Page":
        from shillscope.masking.page import mask_page

        subject = self.source.name if self.source and self.source.sha256 else ""
        return mask_page(
            self.table, self.unmasked, self.recommended, self.attack, self.notes, subject
        )

    def save(self, folder: str | Path) -> None:
        """Write `report.html`, `masks.csv` with its Parquet twin, and `run.json`."""
        with output_folder(folder, self.source.paths if self.source else ()) as staging:
            self.write(staging)
            write_run(staging, "mask-study", masks=self.table["mask"].to_list(), attack=self.attack)

    def write(self, staging: Path) -> None:
        rows = pl.concat([self.table, self.unmasked])
        write_table(rows.unique("mask", keep="first", maintain_order=True), staging, "masks")
        self.page().write(staging)

    def _repr_html_(self) -> str:
        return self.page()._repr_html_()

    def __repr__(self) -> str:
        return f"MaskStudy\n{self.table.select('mask', *_MEASURES)}"


def mask_study(
    ratings: Ratings,
    masks: MaskSpec | Iterable[MaskSpec] = "theta=0.7,groups=3",
    *,
    like_from: float | None = None,
    attack_size: float | str = 0.05,
    seed: int = 0,
    progress: Progress = silent,
) -> MaskStudy:
    """Measure each of a list of masks on true ratings. One mask is set in a grid over θ and M."""
    chosen = _masks(ratings, masks)
    size = parse_share(attack_size)
    votes = ratings.binarize(like_from)
    sample = _sample(votes, seed)
    notes = NaiveBayes(like_from=like_from).remarks(ratings)
    every = chosen + [NO_MASK] * all(mask.label != NO_MASK.label for mask in chosen)
    held_out = _held_out(sample, seed)

    def measure(mask: Mask) -> dict[str, Any]:
        # A sample has fewer votes on each item, so it leaks less than the whole.
        exposed = votes if mask is chosen[0] else sample
        reported = mask.apply(exposed, stream(seed, "study leak", mask.key))
        return {
            "mask": mask.label,
            **mask.model_dump(exclude={"map"}),
            "nominal": max(mask.theta, 1 - mask.theta),
            "recovered": recovered_share(exposed, reported, mask),
            **fill_leak(exposed, reported, mask),
            **_accuracy(sample, held_out, mask, seed),
        }

    rows = []
    for row in parallel_map(measure, every):
        rows.append(row)
        progress("Decoding masks", len(rows), len(every))
    if sample is not votes:
        notes.append(
            f"The first mask's leak is measured on all the votes, and all else on a sample of "
            f"{sample.n_users:,} users, which leaks less."
        )
    if not held_out.any():
        notes.append("There are too few votes to hold any out, so accuracy is not measured.")
    damage = _damage(sample, every, size, seed, progress, notes)
    table = (
        pl.DataFrame(rows)
        .join(damage, on="mask", how="left", maintain_order="left")
        .cast(dict.fromkeys(_MEASURES, pl.Float64))
    )
    return MaskStudy(
        table.head(len(chosen)),
        table.filter(pl.col("mask") == NO_MASK.label),
        f"an average push attack of size {100 * size:g}%",
        tuple(notes),
        ratings.origin,
    )


def _masks(ratings: Ratings, masks: MaskSpec | Iterable[MaskSpec]) -> list[Mask]:
    if isinstance(masks, str | Mapping | Mask):
        first = Mask.parse(masks)
        masks = [first] + [
            Mask(theta=theta, groups=groups, fill=first.fill)
            for groups in sorted({*GROUPS, first.groups})
            for theta in sorted({*THETAS, first.theta})
            if groups <= ratings.n_items
        ]
    chosen = list({mask.label: mask.applied for mask in map(Mask.parse, masks)}.values())
    if not chosen:
        raise InputError("There is no mask to study. Give one, such as 'theta=0.7,groups=3'.")
    for mask in chosen:
        mask.check(ratings)
    return chosen


def _sample(votes: Ratings, seed: int) -> Ratings:
    """Whole profiles. Every item stays, so that the groups do."""
    if len(votes) <= MOST_VOTES:
        return votes
    order = stream(seed, "study sample").permutation(votes.n_users)
    users = np.sort(order[: np.searchsorted(votes.user_counts[order].cumsum(), MOST_VOTES) + 1])
    return votes.of_users(users)


def _held_out(votes: Ratings, seed: int) -> Bools:
    rng = stream(seed, "study split")
    able = np.flatnonzero(votes.user_counts > 1)
    tested = np.isin(votes.rows.owners(), rng.permutation(able)[:TEST_USERS])
    return tested & (rng.random(len(votes)) < HELD_OUT)


def _accuracy(votes: Ratings, held_out: Bools, mask: Mask, seed: int) -> dict[str, float | None]:
    if not held_out.any():
        return {"accuracy_reported": None, "accuracy_decoded": None}
    known, hidden = votes.keep(~held_out), votes.rows.keep(held_out)
    reported = mask.apply(known, stream(seed, "study accuracy", mask.key))
    found: dict[str, float | None] = {}
    for estimator in ("reported", "decoded"):
        model = NaiveBayes(estimator=estimator).fit_masked(reported, mask, known)
        liked = model.pairs(hidden.owners(), hidden.indices).predictions > 0.5
        found[f"accuracy_{estimator}"] = float((liked == hidden.values).mean())
    return found


def _damage(
    votes: Ratings, masks: list[Mask], size: float, seed: int, progress: Progress, notes: list[str]
) -> pl.DataFrame:
    """Mean ratio shift. Where no attack can be run it is null, and `notes` gains the reason."""
    if min(votes.n_users, votes.n_items) < 2:
        notes.append("An attack needs 2 users and 2 items, so damage is not measured.")
        unknown = {"ratio_shift_plain": None, "ratio_shift_disguised": None}
        return pl.DataFrame({"mask": [NO_MASK.label], **unknown})
    if any(mask.theta == 0.5 for mask in masks):
        notes.append("At θ = 0.5 the attacker cannot estimate modes, so damage is not measured.")
    summary = audit(
        votes,
        recommenders=[NaiveBayes()],
        attacks=[AverageAttack()],
        attack_sizes=[size],
        masks=[mask for mask in masks if mask.theta != 0.5],
        disguises=["plain", "full"],
        targets=min(TARGETS, votes.n_items),
        top_n=0,
        accuracy=False,
        seed=seed,
        progress=progress,
    ).summary
    shift, plain = pl.col("ratio_shift"), pl.col("disguise") == "plain"
    return summary.group_by("mask").agg(
        ratio_shift_plain=shift.filter(plain).mean(),
        ratio_shift_disguised=shift.filter(~plain).mean(),
    )
