"""One detector on one case. No account is ever scored by a detector that saw its label."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shillscope.core.arrays import Array, Bools, Floats, Longs
from shillscope.core.seeds import stream
from shillscope.detectors.base import Context, Detector
from shillscope.evaluation.cases import Case
from shillscope.evaluation.settings import FOLDS, MOST_TRAINING


class Verdicts(NamedTuple):
    scores: Floats
    flagged: Bools
    set_aside: Longs
    """The user and the item of each rating that an alert removes."""


def judge(detector: Detector, case: Case, train_share: float, seed: int) -> Verdicts:
    ratings = replace(case.ratings)  # With empty caches, so that the timing is fair.
    detector.check(ratings)
    scores, flagged = np.zeros(ratings.n_users), np.zeros(ratings.n_users, bool)
    set_aside = [np.empty((0, 2), np.int64)]
    for scored, labels in folds(case.truth, train_share * detector.learns, seed):
        found = detector.detect(ratings, Context(case.mask, labels, seed))
        scores[scored], flagged[scored] = found.scores[scored], found.flagged[scored]
        for alert in found.alerts:
            users = alert.accounts[scored[alert.accounts] & alert.set_aside]
            set_aside.append(np.column_stack((users, np.full(len(users), alert.item))))
    return Verdicts(scores, flagged, np.vstack(set_aside))


def folds(truth: Array, train_share: float, seed: int) -> Iterator[tuple[Bools, Array | None]]:
    """The users to score, and the labels of others to learn from. Folds are stratified."""
    if not train_share:
        yield np.ones(len(truth), bool), None
        return
    order = np.lexsort((stream(seed, "folds").random(len(truth)), truth))
    fold_of = np.argsort(order) % FOLDS
    for fold in range(min(FOLDS, len(truth))):
        others = order[fold_of[order] != fold]
        # Evenly spaced in an order that is sorted by label, so each kind keeps its share.
        steps = np.floor(np.arange(len(others) + 1) * train_share / MOST_TRAINING + 0.5)
        shown = others[np.diff(steps) > 0]
        labels = np.full_like(truth, -1)
        labels[shown] = truth[shown]
        yield fold_of == fold, labels


def quality(verdicts: Verdicts, truth: Array) -> dict[str, float]:
    """Over the users who have a label. With nobody flagged, precision counts as 0."""
    from sklearn.metrics import average_precision_score, roc_auc_score

    known = truth >= 0
    fake, scores, flagged = truth[known] == 1, verdicts.scores[known], verdicts.flagged[known]
    caught = (fake & flagged).sum()
    return {
        "auc": round(float(roc_auc_score(fake, scores)), 12),
        "average_precision": round(float(average_precision_score(fake, scores)), 12),
        "precision": caught / max(flagged.sum(), 1),
        "recall": caught / fake.sum(),
        "f1": 2 * caught / (flagged.sum() + fake.sum()),
    }
