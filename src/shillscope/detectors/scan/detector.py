"""The default scan: it joins evidence about profiles, groups and time."""

import numpy as np
from scipy.special import expit

from shillscope.core.arrays import Floats, as_indices
from shillscope.detectors.base import Campaign, Context, Detection, Detector
from shillscope.detectors.scan import wording
from shillscope.detectors.scan.findings import Finding, intent_of
from shillscope.detectors.scan.group import Group
from shillscope.detectors.scan.habits import Habits
from shillscope.detectors.scan.profiles import Profiles
from shillscope.detectors.scan.templates import find_templates
from shillscope.detectors.scan.timeline import Timeline
from shillscope.ratings.matrix import Ratings


class Scan(Detector):
    """Finds campaigns without labels or tuning, and flags only their members."""

    name = "scan"

    def score(self, ratings: Ratings, context: Context) -> Floats:
        return self.detect(ratings, context).scores

    def detect(self, ratings: Ratings, context: Context) -> Detection:
        habits = Habits(ratings, masked=context.mask is not None)
        profiles, timeline = Profiles(habits), Timeline.of(habits)
        findings = find_templates(profiles, timeline)
        scores = 0.4 * expit(profiles.tasteless / 4)
        flagged = np.zeros(ratings.n_users, bool)
        reasons, portraits = {}, wording.Portraits(profiles)
        for finding in findings:
            flagged[finding.accounts] = True
            scores[finding.accounts] = expit(finding.odds)
            for user in finding.accounts.tolist():
                shared = wording.cast(habits, finding.targets[0].vote, finding.targets[0].item)
                clause = f"one of {len(finding.accounts):,} accounts that {shared}"
                reasons[user] = wording.sentence([clause, *portraits.clauses(user)])
        flipped = context.mask is not None and context.mask.theta < 0.5
        campaigns = tuple(_campaign(habits, finding, flipped) for finding in findings)
        return Detection(scores, flagged, campaigns, (), reasons)


def _campaign(habits: Habits, finding: Finding, flipped: bool) -> Campaign:
    group = Group(habits, finding.accounts)
    return Campaign(
        as_indices(finding.accounts),
        as_indices([mark.item for mark in finding.targets]),
        tuple(intent_of(group, mark, flipped) for mark in finding.targets),
        finding.evidence,
    )
