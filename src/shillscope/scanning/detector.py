"""The default scan: it joins evidence about profiles, groups and time."""

from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.special import expit

from shillscope.core.arrays import Array, Floats
from shillscope.core.logs import stage
from shillscope.core.settings import Share
from shillscope.data.ratings import Ratings
from shillscope.detectors.base import Context, Detector
from shillscope.detectors.detection import Detection
from shillscope.scanning import learning, remedies
from shillscope.scanning.explanation import groups
from shillscope.scanning.explanation.reasons import Reasons
from shillscope.scanning.features.accounts import Features
from shillscope.scanning.features.activity import FEW, short_share, throwaway_odds
from shillscope.scanning.model.null import NullModel
from shillscope.scanning.model.statistics import FALSE_ALARMS, FEWEST_ACCOUNTS
from shillscope.scanning.model.timeline import Timeline
from shillscope.scanning.routes.assembly import merged
from shillscope.scanning.routes.base import Finding, ItemFinding, Route, Search
from shillscope.scanning.routes.registry import FIRST_UNTIMED, ITEM_ROUTES, ROUTES
from shillscope.scanning.wording import Words

STAGE = "Scanning"
CLEARED = "Flagged only without the labels."
EXPLANATION = (
    "An account is removed only as a member of a campaign: accounts that look made up and share an "
    "improbable target, throwaway accounts that vote alike in a rush, a ring that votes in "
    "lockstep, or accounts that share devices or text and cast the same votes. Where only an "
    "item's ratings are improbable, those are set aside and the accounts stay. "
    "Scores run from 0 to 1. Members of campaigns are above 0.5."
)


class Scan(Detector):
    """Finds campaigns and attacked items without labels, by tests against the file's own habits.

    An account is flagged only in a campaign of 5 or more, on evidence about the accounts:

    - They look made up without the items that they share, have no common taste or opinion, and
      cast one vote at 6 times the odds that their other ratings predict.
    - They lived for 2 days at most, in a rush of 3 times an item's pace that is 90% unanimous.
    - They met within an hour on 3 items or more, were 97% unanimous, and did little else.
    - They are a ring with a core of 10 accounts on 20 items, and at most 2% of dissent.
    - They are 8 or more who share devices or a copied text, with more in common than a kiosk or a
      family explains.

    Evidence about an item raises an alert, which sets aside only those ratings. Where honest people
    could explain it, alerts set aside at most 0.2% of the file, and the rest are for review.
    """

    name = "scan"

    false_alarms: Annotated[Share, Field(gt=0, le=0.5)] = FALSE_ALARMS
    """The chance that a route finds anything in a file that follows the null model, corrected for
    all the tests that it makes. Lower spares more honest people, and misses more small attacks."""
    show_identifiers: bool = False
    """Whether the evidence names real addresses and devices, in place of labels."""

    def score(self, ratings: Ratings, context: Context) -> Floats:
        return self.detect(ratings, context).scores

    def detect(self, ratings: Ratings, context: Context) -> Detection:
        if np.count_nonzero(ratings.user_counts) <= FEWEST_ACCOUNTS:
            caveat = f"A scan compares accounts, and needs more than {FEWEST_ACCOUNTS}."
            nobody = np.zeros(ratings.n_users, bool)
            return Detection(nobody.astype(float), nobody, explanation=caveat, caveat=caveat)
        steps = len(ROUTES) + 2
        context.progress(STAGE, 0, steps)
        labels = np.full(ratings.n_users, -1) if context.labels is None else context.labels
        can_train = learning.can_train(labels)
        with stage("Measuring accounts"):
            null = NullModel(ratings, context.mask is not None, self.false_alarms)
            # Labels enough to train on stay out of the search, whose verdict is then a feature.
            guides = np.full_like(labels, -1) if can_train else labels
            search = Search(Features(null), Timeline.of(null), guides)
            odds = _odds_alone(search)
        for step, (name, route) in enumerate(ROUTES.items(), 1):
            context.progress(STAGE, step, steps)
            _follow(name, route, search, odds)
        search.findings = suspects = merged(search.findings)
        scores = _scores(odds, suspects)
        if can_train:
            with stage("Learning from labels"):
                odds = learning.classify(
                    search.features, search.timeline, scores, labels, context.seed
                )
                search.findings = learning.with_learnt(null, suspects, odds, labels)
            scores = _scores(odds, search.findings)
        context.progress(STAGE, steps - 1, steps)
        for name, route in ITEM_ROUTES.items():
            if name == FIRST_UNTIMED:
                search.timeline = None
            _follow(name, route, search, odds)
        search.findings = remedies.after_labels(search.findings, labels)
        with stage("Explaining"):
            words = Words(null, context.titles, self.show_identifiers)
            detection = _detection(search, suspects, scores, labels, context, words)
        context.progress(STAGE, steps, steps)
        return detection


def _follow(name: str, route: Route, search: Search, odds: Floats) -> None:
    with stage(f"Searching for {name}"):
        for found in route(search):
            if isinstance(found, Finding):
                search.findings.append(found)
            elif isinstance(found, ItemFinding):
                search.item_findings.append(found)
            else:
                np.logaddexp(odds, found.odds, out=odds)


def _odds_alone(search: Search) -> Floats:
    """Each account's log-odds of being fake, from its own profile."""
    features = search.features
    made_up = 1.5 * np.arcsinh(features.anomaly / 2) - np.log(len(features.lengths) + 100)
    return np.logaddexp(made_up, throwaway_odds(features, search.timeline))


def _scores(odds: Floats, findings: list[Finding]) -> Floats:
    scores = expit(odds) / 2
    for finding in findings:
        scores[finding.accounts] = (1 + expit(finding.odds / 4)) / 2
    return scores


def _detection(
    search: Search,
    suspects: list[Finding],
    scores: Floats,
    labels: Array,
    context: Context,
    words: Words,
) -> Detection:
    """`suspects` are the findings before the labels had their say."""
    null, members = search.null, search.members()
    removed = members | (labels == 1)
    findings = [groups.with_true_targets(null, finding, removed) for finding in search.findings]
    explain, flagged = Reasons(search.features, words), members.copy()
    reasons = explain.of_oddities(members)
    for finding in suspects:
        if len(cleared := finding.accounts[~members[finding.accounts]]):
            said = explain.of_members(finding)
            # A suspect labelled genuine is flagged in no campaign, for the caller to overrule.
            flagged[cleared] = labels[cleared] == 0
            for user in cleared.tolist():
                reasons[user] = said[user] if flagged[user] else f"{CLEARED} {said[user]}"
    for finding in findings:
        reasons |= explain.of_members(finding)
    flipped = context.mask is not None and context.mask.theta < 0.5
    alerts = remedies.alerts(null.ratings, search.item_findings, members | (labels >= 0), findings)
    return Detection(
        np.where(flagged, scores, np.minimum(scores, 0.5)),
        flagged,
        tuple(groups.campaign(words, finding, flipped) for finding in findings),
        tuple(groups.alert(words, *alert) for alert in alerts),
        reasons,
        EXPLANATION,
        _caveat(null),
    )


def _caveat(null: NullModel) -> str:
    if (share := short_share(null)) < 0.5:
        return ""
    return (
        f"The data is too sparse for the scan to say much: {share:.0%} of the accounts have at "
        f"most {FEW} ratings, and such an account can be judged only as part of a crowd."
    )
