"""`scan`: find the fake accounts in some ratings."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from shillscope.core.errors import InputError
from shillscope.core.logs import stage
from shillscope.core.options import DECLARED_MASK, SEED, TITLES, Option
from shillscope.core.progress import Progress, silent
from shillscope.data.ratings import Ratings
from shillscope.detectors.base import Context
from shillscope.io.read import read_titles
from shillscope.io.reading.labels import Labels, match_labels
from shillscope.plugins.catalog import DETECTORS
from shillscope.privacy.mask import Mask
from shillscope.scanning.changes import Previous
from shillscope.scanning.decision import decide, parse_since
from shillscope.scanning.result import Findings, ScanRun


def scan(
    ratings: Ratings,
    detector: Annotated[Any, Option(f"Default: scan. {DETECTORS.choices}", "NAME")] = "scan",
    *,
    labels: Annotated[
        Any, Option("Known accounts: user and label (1 fake, 0 genuine).", "FILE", kind=Path)
    ] = None,
    previous: Annotated[
        str | Path | None,
        Option(
            "An earlier scan: keep its ids and labels, and say what is new.", "FOLDER", kind=Path
        ),
    ] = None,
    masked: Annotated[str | Mapping[str, Any] | Mask | None, DECLARED_MASK] = None,
    since: Annotated[
        str | date | None, Option("Only what was active on or after it: 2024-03-31.", "DATE")
    ] = None,
    titles: Annotated[str | Path | Mapping[str, str] | None, TITLES] = None,
    drop_alert_ratings: Annotated[
        bool | None,
        Option(
            "Remove the ratings behind every item alert, or behind none. Default: all but those of "
            "alerts that are only for review.",
            flag="--drop-alert-ratings/--keep-alert-ratings",
            kind=bool,
        ),
    ] = None,
    show_identifiers: Annotated[
        bool, Option("Name real addresses and devices in the evidence, in place of labels.")
    ] = False,
    seed: Annotated[int, SEED] = 0,
    progress: Progress = silent,
) -> Findings:
    """Find fake accounts, with the evidence and the ratings that remain without them.

    Args:
        ratings: The data. A pandas or Polars frame is read with no options.
        detector: A detector, its name, or `module:factory`.
        labels: Known accounts: a file or frame with `user` and `label` (1 fake, 0 genuine), or
            an array with one label for each user (-1 unknown). A label overrules the detector.
        previous: The folder of an earlier scan. Its labels hold, except where `labels` differ.
    """
    if not isinstance(ratings, Ratings):
        ratings = Ratings.from_frame(ratings)
    if not len(ratings):
        raise InputError("There are no ratings to scan.")
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    before = None if previous is None else Previous.read(previous)
    detector = DETECTORS.resolve(detector)
    if show_identifiers and "show_identifiers" in type(detector).model_fields:
        detector = detector.model_copy(update={"show_identifiers": True})
    run = ScanRun(
        detector=detector,
        labels=_carried(_labels(labels, ratings), before, ratings),
        previous=before,
        mask=None if masked is None else Mask.parse(masked),
        since=None if since is None else parse_since(since, ratings),
        titles=_titles(titles),
        drop_alert_ratings=drop_alert_ratings,
        seed=seed,
    )
    if run.mask:
        run.mask.check_reported(ratings)
    run.detector.check(ratings)
    known = run.labels.values if run.labels else None
    with stage("Detecting"):
        detection = run.detector.detect(
            ratings, Context(run.mask, known, seed, progress, run.titles)
        )
    decision = decide(ratings, detection, known, run.since, drop_alert_ratings)
    return Findings(ratings, run, decision)


def _labels(labels: Any, ratings: Ratings) -> Labels | None:
    if labels is None or isinstance(labels, Labels):
        return labels
    if not isinstance(labels, np.ndarray):
        return match_labels(labels, ratings)
    if labels.shape != (ratings.n_users,) or not np.isin(labels, (-1, 0, 1)).all():
        raise InputError(
            f"An array of labels needs a 1 (fake), 0 (genuine) or -1 (unknown) for each of the "
            f"{ratings.n_users:,} users, in the order of ratings.users."
        )
    return Labels(labels.astype(np.int8))


def _carried(labels: Labels | None, before: Previous | None, ratings: Ratings) -> Labels | None:
    if before is None or before.decisions.is_empty():
        return labels
    labels = labels or Labels(np.full(ratings.n_users, -1, np.int8))
    users = ratings.users.find(before.decisions["user"])
    earlier = np.full(ratings.n_users, -1, np.int8)
    earlier[users[users >= 0]] = before.decisions["label"].to_numpy()[users >= 0]
    return replace(labels, values=np.where(labels.values < 0, earlier, labels.values))


def _titles(titles: str | Path | Mapping[str, str] | None) -> Mapping[str, str]:
    if titles is None or isinstance(titles, Mapping):
        return {str(item): str(title) for item, title in (titles or {}).items()}
    return read_titles(titles)
