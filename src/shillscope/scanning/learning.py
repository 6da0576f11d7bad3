"""What the accounts that the owner has labelled tell about the rest."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from shillscope.core.arrays import Array, Bools, Floats, Longs
from shillscope.core.seeds import stream
from shillscope.scanning.features.accounts import Features
from shillscope.scanning.features.activity import activity
from shillscope.scanning.model.coraters import corater_mean
from shillscope.scanning.model.group import Group
from shillscope.scanning.model.null import PRIOR_RATINGS, NullModel
from shillscope.scanning.model.timeline import DAY, Timeline
from shillscope.scanning.routes.base import Finding
from shillscope.scanning.routes.rings import crowded_targets
from shillscope.scanning.wording import Words

FEWEST_EXAMPLES = 30
"""Of each class, to train a classifier. With fewer, `routes.known` follows the labelled fakes."""
FOLDS = 5


class LearntEvidence(NamedTuple):
    fake: int
    genuine: int

    def sentence(self, words: Words, accounts: Array) -> str:
        return (
            f"These accounts resemble the {self.fake:,} labelled fake more than the "
            f"{self.genuine:,} labelled genuine, and rate items where such accounts crowd."
        )


def can_train(labels: Array) -> bool:
    return bool(min((labels == 0).sum(), (labels == 1).sum()) >= FEWEST_EXAMPLES)


def classify(
    features: Features, timeline: Timeline | None, unaided: Floats, labels: Array, seed: int
) -> Floats:
    """Log-odds from boosted trees on each account's profile, co-raters and their labels."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    null, known = features.null, labels >= 0
    own = np.column_stack((_features(features, unaided), *activity(features, timeline)))
    cells = _cells(null)
    from_labels = _label_features(null, cells, labels, known)
    folds = null.hashes % np.uint64(FOLDS)
    for fold in range(FOLDS):  # Out-of-fold, so that a label cannot leak into its own feature.
        hidden = known & (folds == fold)
        from_labels[hidden] = _label_features(null, cells, labels, known & ~hidden)[hidden]
    examples = np.flatnonzero(known)
    examples = examples[np.lexsort((labels[examples], null.hashes[examples]))]
    random_state = int(stream(seed, "scan").integers(2**31))

    def odds(table: Floats) -> Floats:
        trees = HistGradientBoostingClassifier(
            learning_rate=0.06,
            max_iter=200,
            max_depth=6,
            min_samples_leaf=10,
            l2_regularization=2,
            max_features=0.4,
            early_stopping=False,
            random_state=random_state,
        )
        return trees.fit(table[examples], labels[examples]).decision_function(table)

    # Far from any label, use the model that was trained without co-raters' labels.
    support = from_labels[:, 1]
    trust = support / (support + 0.3)
    joined = trust * odds(np.hstack((own, from_labels))) + (1 - trust) * odds(own)
    return joined + _prior_shift(joined[~known], float(labels[known].mean()))


def with_learnt(
    null: NullModel, findings: list[Finding], odds: Floats, labels: Array
) -> list[Finding]:
    """The findings as the classifier sees them, and one more for the accounts that it adds."""
    revised, taken = [], labels == 0
    for finding in findings:
        # The classifier overrules a finding only if it was trained on enough of its accounts.
        if (labels[finding.accounts] >= 0).sum() >= FEWEST_EXAMPLES:
            accounts = finding.accounts[odds[finding.accounts] > 0]
            finding = finding._replace(accounts=accounts, odds=odds[accounts])
        revised += [finding] if len(finding.accounts) else []
        taken[finding.accounts] = True
    suspects = ((odds > 0) | (labels == 1)) & (labels != 0)
    added = np.flatnonzero(suspects & ~taken & _act_together(null, suspects))
    if len(added):
        group = Group(null, added)
        vote = max(map(null.widest, null.votes), key=lambda vote: group.hits(vote).sum())
        evidence = LearntEvidence(int((labels == 1).sum()), int((labels == 0).sum()))
        revised.append(Finding(added, odds[added], crowded_targets(group, vote), evidence, 1.0))
    return revised


def _act_together(null: NullModel, suspects: Bools) -> Bools:
    """Who rated an item of which suspects, two at least, are half of the raters."""
    ratings = null.ratings
    crowd = np.bincount(ratings.rows.indices, suspects[null.owners], ratings.n_items)
    crowded = (crowd >= 2) & (2 * crowd >= ratings.item_counts)
    return ratings.rows.sums(crowded[ratings.rows.indices]) > 0


def _features(features: Features, unaided: Floats) -> Floats:
    null = features.null
    shares = [null.user_votes[vote] / features.lengths for vote in null.votes if vote.intent]
    spreading = [
        *shares,
        unaided,
        np.log(features.lengths),
        features.log_count,
        np.arcsinh(features.copies.ratio),
    ]
    near = [corater_mean(null, column)[0] for column in spreading]
    far = [corater_mean(null, column)[0] for column in near]
    return np.column_stack((features.ratios, features.traits, unaided, *shares, *near, *far))


def _cells(null: NullModel) -> list[Longs]:
    """Groupings of the ratings by item, value and time: in each, every rating's group."""
    ratings = null.ratings
    items = ratings.rows.indices.astype(np.int64)
    levels = np.rint((ratings.rows.values - ratings.scale.low) * 4 / (ratings.scale.span or 1))
    keys = [items * 5 + levels.astype(np.int64)]
    if ratings.times is not None:
        days = np.maximum(ratings.times, 0) // DAY
        keys += [days, days // 30, *(days // span * ratings.n_items + items for span in (7, 180))]
        keys.append(days // 90 * 5 * ratings.n_items + keys[0])
    return [np.unique(key, return_inverse=True)[1] for key in keys]


def _label_features(null: NullModel, cells: list[Longs], labels: Array, known: Bools) -> Floats:
    """The share of fakes among labelled co-raters, its support, and its spread over the graph.

    Then the same share in each of the `cells`, where an account's ratings weigh 1 together.
    """
    near, support = corater_mean(null, labels, known)
    far = corater_mean(null, np.where(known, labels, near))[0]
    columns = [near, support, far, corater_mean(null, np.where(known, labels, far))[0]]
    lengths = np.maximum(null.ratings.user_counts, 1)
    weights = (known / lengths)[null.owners]
    excess = weights * (labels - labels[known].mean())[null.owners]
    for cell in cells:
        total, weight = (np.bincount(cell, column)[cell] - column for column in (excess, weights))
        columns.append(null.ratings.rows.sums(total / (weight + PRIOR_RATINGS)) / lengths)
    return np.column_stack(columns)


def _prior_shift(odds: Floats, labelled_share: float) -> float:
    """Owners label suspects more than others, so EM finds the share of fakes among the rest."""
    shift = 0.0
    for _ in range(30):
        share = (expit(odds + shift).sum() + labelled_share) / (len(odds) + 1)
        shift = float(logit(share) - logit(labelled_share))
    return shift
