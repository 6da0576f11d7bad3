"""The parts of a sentence. Every number is counted in the input, at the time of writing."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

import numpy as np

from shillscope.attacks.base import Intent
from shillscope.core.arrays import Array
from shillscope.data.events import NO_TIME
from shillscope.report.words import count, item_name, window
from shillscope.scanning.decision import entries_on
from shillscope.scanning.model.group import SharedVote
from shillscope.scanning.model.null import NullModel, Vote

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Words:
    def __init__(self, null: NullModel, titles: Mapping[str, str], show_identifiers: bool) -> None:
        self.null, self.ratings, self.titles = null, null.ratings, titles
        self.show_identifiers = show_identifiers

    def item(self, item: int) -> str:
        name = self.ratings.items[item]
        return item_name(name, self.titles.get(name))

    def cast(self, vote: Vote, item: int) -> str:
        """Such as: rated Fargo at 5."""
        name, scale = self.item(item), self.ratings.scale
        if vote.intent is None:
            return f"{'chose' if scale.is_clicks else 'voted on'} {name}"
        if scale.is_binary:
            return f"{'liked' if vote.intent == 'push' else 'disliked'} {name}"
        return f"rated {name} {self.span(vote)}"

    def rated(self, value: float, item: int) -> str:
        """As `cast`, for one rating."""
        if not self.null.extremes:
            return self.cast(self.null.votes[0], item)
        intent: Intent = "push" if value > self.ratings.scale.low else "nuke"
        return self.cast(Vote(intent, value, value), item)

    def span(self, vote: Vote) -> str:
        """Such as: at 4 or more."""
        if vote.low == vote.high:
            return f"at {vote.low:g}"
        scale = self.ratings.scale
        edge = np.array([vote.low if vote.intent == "push" else vote.high])
        shown = scale.snap(edge)
        if not vote.cast(shown)[0]:
            shown = scale.snap(shown + np.sign(edge - shown) * (scale.step or 0))
        return f"at {shown[0]:g} or {'more' if vote.intent == 'push' else 'less'}"

    def votes(self, accounts: Array, target: SharedVote) -> str:
        """Such as: 9 of these 12 accounts rated Fargo at 5, as did 3 of its 40 other raters."""
        raters, values = self.null.column(target.item)
        own, cast = np.isin(raters, accounts), target.vote.cast(values)
        deed = self.cast(target.vote, target.item)
        text = f"{(own & cast).sum():,} of these {count(len(accounts), 'account')} {deed}"
        if own.all():
            return f"{text}, which nobody else rated."
        if target.vote.intent is None:
            return f"{text}, as did {count((~own).sum(), 'other account')}."
        return (
            f"{text}, against {(cast & ~own).sum():,} of its {count((~own).sum(), 'other rater')}."
        )

    def period(self, accounts: Array, item: int) -> str:
        """From the first to the last of these accounts' timed ratings of the item."""
        assert self.ratings.times is not None
        own = self.ratings.times[entries_on(self.ratings, accounts, np.array([item]))]
        own = own[own != NO_TIME]
        if not len(own):
            return "at unknown times"
        ends = (EPOCH + timedelta(seconds=int(time)) for time in (own.min(), own.max()))
        text = window(*ends)
        return f"from {text}" if " to " in text else f"on {text}"
