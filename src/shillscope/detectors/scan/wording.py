"""Evidence in plain words, with numbers."""

from functools import cached_property

import numpy as np

from shillscope.core.arrays import Longs
from shillscope.detectors.scan.habits import Habits, Vote
from shillscope.detectors.scan.profiles import Profiles

LOOKS = {
    "blind": "choose items with no regard to popularity",
    "charts": "choose at random among the most rated items",
    "tasteless": "show no taste in their choice of items",
    "impersonal": "show no taste and no rating habits of their own",
    "careless": "rate with no regard to what others think of an item",
    "copied": "are near copies of other accounts",
    "short": "have the fewest ratings",
}
NOTABLE = 2.0
"""Nats. A profile's ratio must reach this to be mentioned."""


def cast(habits: Habits, vote: Vote, item: int) -> str:
    """Such as: gave item 50 the rating 5."""
    name, scale = f"item {habits.ratings.items[item]}", habits.ratings.scale
    if vote.intent is None:
        return f"{'chose' if scale.is_clicks else 'voted on'} {name}"
    if scale.is_binary:
        return f"{'liked' if vote.intent == 'push' else 'disliked'} {name}"
    return f"rated {name} {span(habits, vote)}"


def span(habits: Habits, vote: Vote) -> str:
    """Such as: at 4 or more."""
    if vote.low == vote.high:
        return f"at {vote.low:g}"
    scale = habits.ratings.scale
    edge = np.array([vote.low if vote.intent == "push" else vote.high])
    shown = scale.snap(edge)
    if not vote.cast(shown)[0]:
        shown = scale.snap(shown + np.sign(edge - shown) * (scale.step or 0))
    return f"at {shown[0]:.4g} or {'more' if vote.intent == 'push' else 'less'}"


def about(expected: float) -> str:
    return "less than 1" if expected < 0.95 else f"about {expected:,.0f}"


def moment(seconds: int) -> str:
    return str(np.datetime64(seconds, "s").astype("datetime64[m]")).replace("T", " ")


def sentence(clauses: list[str]) -> str:
    text = "; ".join(clauses)
    return f"{text[:1].upper()}{text[1:]}."


class Portraits:
    """Says what is unusual about a profile."""

    def __init__(self, profiles: Profiles) -> None:
        self.profiles, self.ratings = profiles, profiles.ratings

    @cached_property
    def _typical(self) -> dict[str, float]:
        active: Longs = np.flatnonzero(self.ratings.user_counts)
        names = ("lengths", "fame", "coherence")
        return {name: float(np.median(getattr(self.profiles, name)[active])) for name in names}

    def clauses(self, user: int) -> list[str]:
        profiles, typical = self.profiles, self._typical
        length = int(profiles.lengths[user])
        clauses = []
        if profiles.copies.ratio[user] > 5 * NOTABLE:
            shared = profiles.copies.shared[user]
            clauses.append(f"{shared:,} of its {length:,} ratings equal those of one other account")
        if profiles.blind[user] > NOTABLE:
            clauses.append(
                f"its {length:,} items typically have {np.exp(profiles.fame[user]):,.0f} ratings, "
                f"against {np.exp(typical['fame']):,.0f} for most accounts"
            )
        if profiles.tasteless[user] > NOTABLE:
            clauses.append(
                f"its items hang together {profiles.coherence[user]:.1f} times as well as a random "
                f"pick, against {typical['coherence']:.1f} for most accounts"
            )
        if profiles.careless[user] > NOTABLE:
            clauses.append(
                f"its ratings ignore other people's (slope {profiles.slope[user]:.2f} on the "
                "items' means, where 1 is usual)"
            )
        if not typical["lengths"] / 4 < length < 8 * typical["lengths"]:
            clauses.append(
                f"it has {length:,} rating{'s' * (length > 1)}, against {typical['lengths']:,.0f} "
                "for most accounts"
            )
        return clauses
