"""A family of profiles that suits any model, and a hill climb over it.

An account gives the target's rating to a few *allies*, and the opposite one to its *foils*. The
words below are for a push: a nuke mirrors them, so that its best items are the worst rated.
"""

from functools import cache, partial
from typing import NamedTuple

import numpy as np

from shillscope.attacks.builder import draw_distinct
from shillscope.attacks.camouflage.lookalike import by_activity
from shillscope.attacks.optimized.search import Design, Search
from shillscope.core.arrays import Array, Floats, Indices, as_indices
from shillscope.core.seeds import stream
from shillscope.data.rows import Rows

EACH = 1 << 30
"""As a number of groups: every account draws its own items."""
_USUAL_FILLER = 84
_BALLAST_POOL = 12


class Template(NamedTuple):
    allies: str
    """The order in which they are taken."""
    number: int
    """Of allies, in a filler of 84. Up to 5, in any filler."""
    ally_pool: int
    """They are drawn from this many times their number."""
    foils: str
    foil_pool: int
    groups: int = 1
    """The accounts of one group are identical."""
    mild: bool = False
    """Foils get the middle of the scale."""
    ballast: int = 0
    """Further allies that hardly anyone rated. They set a group apart, and move no similarity."""
    draw: int = 0


class _Part(NamedTuple):
    pool: Indices
    size: int
    value: float


_CHOICES = (
    ("best", "rarely disliked", "fond", "related", "theirs", "obscure", "random"),
    (0, 1, 2, 3, 5, 12, 25, 42, 84),
    (1, 3, 8),
    ("worst", "bad", "rarely liked", "rivals", "obscure", "averse"),
    (1, 2, 3, 6, 12),
    (1, 2, 3, 4, 6, EACH),
    (False, True),
    (0, 6, 12, 20, 30),
)


class Templates:
    def __init__(self, search: Search) -> None:
        self._search, self._ratings = search, search.ratings
        self._sign = 1 if search.intent == "push" else -1
        self.design = cache(self._design)
        self._order = cache(self._ranked)

    def climb(self, starts: tuple[Template, ...], mutations: int, ambition: float = 1.0) -> None:
        """Try each start, then changes to the best, at the count that would be a new record.

        The first half of the tries are at `ambition` times that count. It suits a model on which
        luck matters as much as the count.
        """
        search, rng = self._search, stream(0, "templates", self._search.target)
        leads: dict[Template, float] = {}
        turns, ranked_at = len(starts) + mutations, 0
        for turn in range(turns):
            if not search.next_count:
                return
            template = starts[turn] if turn < len(starts) else _mutated(leads, rng)
            design = self.design(template)
            if search.best is None and ambition == 1:
                search.offer(design, start=max(1, search.next_count // 8))
            count = max(1, round(search.next_count * (ambition if 2 * turn < turns else 1)))
            if count != ranked_at and leads:  # Leads compare only at one count.
                best = max(leads, key=leads.__getitem__)
                leads = {best: self._try(self.design(best), count)}
            ranked_at, leads[template] = count, self._try(design, count)
            if search.cost is None:
                search.best = self.design(max(leads, key=leads.__getitem__))

    def _try(self, design: Design, count: int) -> float:
        if (lead := self._search.lead(design, count)) > 0:
            self._search.offer(design, count, count)
        return lead

    def _design(self, template: Template) -> Design:
        search, scale, filler = self._search, self._ratings.scale, self._search.filler
        number = template.number
        number = min(number, filler // 2) if number <= 5 else number * filler // _USUAL_FILLER
        opposite = scale.low + scale.high - search.rating
        if template.mild and not scale.is_binary:
            opposite = scale.snap(np.array([scale.midpoint]))[0]
        wanted = (
            (template.allies, number, template.ally_pool, search.rating),
            ("obscure", template.ballast * filler // _USUAL_FILLER, _BALLAST_POOL, search.rating),
            (template.foils, 0 if scale.is_clicks else filler, template.foil_pool, opposite),
        )
        parts, taken = [], as_indices([])
        for order, size, multiple, value in wanted:
            size, ranked = min(size, filler), self._order(order)
            pool = ranked[~np.isin(ranked, taken)][
                : min(size * multiple, max(size, len(ranked) // 3))
            ]
            parts.append(_Part(pool, min(size, len(pool)), value))
            filler, taken = filler - parts[-1].size, np.append(taken, pool)
        return partial(self._rows, template, parts)

    def _rows(self, template: Template, parts: list[_Part], count: int) -> Rows:
        search, groups = self._search, min(count, template.groups)
        drawn = [
            draw_distinct(pool, np.full(groups, size), stream(template.draw, "template", place))
            for place, (pool, size, _) in enumerate(parts)
        ]
        columns = [part.reshape(groups, -1) for part in (*drawn, np.full(groups, search.target))]
        items = np.hstack(columns)[np.arange(count) % groups]
        values = np.repeat(
            [*(p.value for p in parts), search.rating], [c.shape[1] for c in columns]
        )
        return Rows.from_table(items, np.tile(values, (count, 1)))

    def _ranked(self, order: str) -> Indices:
        ranked = np.argsort(-self._keys(order), kind="stable")
        return as_indices(ranked[ranked != self._search.target][: 36 * self._search.filler + 1])

    def _keys(self, order: str) -> Floats:
        ratings, search = self._ratings, self._search
        counts = ratings.item_counts.astype(float)
        merit = self._sign * (ratings.item_means - ratings.mean) + ratings.scale.is_clicks
        match order:
            case "best" | "worst":
                return counts * merit * (1 if order == "best" else -1)
            case "bad":
                return -merit * np.sqrt(counts)
            case "rarely disliked" | "rarely liked":
                return merit * counts / (counts + 3) * (-1 if order == "rarely liked" else 1)
            case "rivals":
                return search.victim.listings + counts / (counts.max() + 1)
            case "random" | "obscure":
                return stream(0, order).random(len(counts)) - counts * (order == "obscure")
            case "related":
                return (
                    self._taste(ratings.raters(search.target)[:1000], True)[0]
                    + 0.02 * counts * merit
                )
        fondness, raters = self._taste(audience(search), False)
        fondness = self._sign * fondness - 0.5 * ratings.std * raters
        return {"fond": fondness, "averse": -fondness, "theirs": raters}[order]

    def _taste(self, users: Indices, by_target: bool) -> tuple[Array, Array]:
        """For each item, these users' offsets from their own means, and how many rated it."""
        rows, size = self._ratings.rows.take(users), self._ratings.n_items
        offsets = rows.centred().values + self._ratings.scale.is_clicks
        if by_target:
            offsets = offsets * offsets[rows.indices == self._search.target].repeat(rows.lengths())
        return np.bincount(rows.indices, offsets, size), np.bincount(
            rows.indices, minlength=size
        ) * 1.0


def borrowed(search: Search, count: int, draw: int = 0) -> Rows:
    """Each account repeats some ratings of a different active user, and so joins their taste."""
    ratings, filler = search.ratings, search.filler
    indptr, items, values = ratings.rows
    users = np.resize(by_activity(ratings), count)
    # One from each equal part of the profile, so the rest of it is never read.
    edges = np.arange(filler + 1) * ratings.user_counts[users, None] // max(filler, 1)
    sizes = np.diff(edges)
    drawn = edges[:, :-1] + (stream(draw, "borrowed").random(sizes.shape) * sizes).astype(int)
    owners, entries = sizes.nonzero()[0], (indptr[users, None] + drawn)[sizes > 0]
    kept = items[entries] != search.target
    owners, entries = owners[kept], entries[kept]
    return Rows.from_entries(
        np.append(owners, np.arange(count)),
        np.append(items[entries], np.full(count, search.target)),
        np.append(values[entries], np.full(count, search.rating)),
        (count, ratings.n_items),
    )


def audience(search: Search) -> Indices:
    """Twice as many users as the attack needs: those with the best margins so far."""
    wanted = 2 * search.victim.decisive(search.target, search.intent) + 2
    margins = search.margins if search.intent == "push" else search.victim.before(search.target)
    return search.victim.users[np.argsort(-margins, kind="stable")[:wanted]]


def _mutated(leads: dict[Template, float], rng: np.random.Generator) -> Template:
    """One of the two best with a setting or two changed, and not yet tried."""
    best = sorted(leads, key=lambda template: -leads[template])[:2]
    while True:
        settings = list(best[int(rng.random() < 0.3) % len(best)])
        for place in rng.choice(len(_CHOICES), rng.poisson(0.9) % len(_CHOICES), replace=False):
            settings[place] = _CHOICES[place][rng.integers(len(_CHOICES[place]))]
        if rng.random() < 0.4:  # A refit of a model of segments turns on small things.
            settings[-1] = int(rng.integers(100))
        if (template := Template._make(settings)) not in leads:
            return template
