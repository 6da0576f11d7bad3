"""An estimated cost for every item, from the measured ones and its distance to the lists."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from shillscope.attacks.victim import Victim
from shillscope.auditing import sampling
from shillscope.auditing.guard import attempt, exclusive
from shillscope.auditing.scenario import Scenario
from shillscope.auditing.trials import Row
from shillscope.core.arrays import Array, Floats
from shillscope.data.ratings import Ratings
from shillscope.recommenders.popularity import Popular

STANDINGS = {"recommender": pl.String, "mask": pl.String} | dict.fromkeys(
    ("reach", "gap", "lead"), pl.List(pl.Float64)
)
LEAST_REACH = 0.01
"""An item in fewer lists has too little to lose for a cost of nuking."""
_RIDGE = 0.2
BEYOND_LIMIT = 1.5
"""Where no attack was found, the cost counts as this multiple of the limit."""
_FEWEST_TO_CHECK = 6


def run_standings(scenario: Scenario, number: int) -> list[Row]:
    """For every item: its reach, its gap to enough lists, and its lead in those that hold it."""
    recommender = scenario.recommenders[number]

    def measure() -> Row:
        victim = scenario.models.victims(recommender)[0]
        return {"reach": victim.shares(), "gap": _gaps(victim), "lead": _leads(victim)}

    with exclusive(recommender):
        found = attempt(measure)
    if isinstance(found, Exception):
        return []  # The model's failure shows in its trials.
    lists = {name: None if values is None else values.tolist() for name, values in found.items()}
    return [{"recommender": recommender.label, "mask": scenario.view.masking.label} | lists]


def _gaps(victim: Victim) -> Floats | None:
    """None where scoring a whole large catalogue would cost more than the audit."""
    model, size, reach = victim.model, victim.ratings.n_items, victim.goal.reach
    every, bars = np.arange(size, dtype=np.int32), victim.bars(victim.list_scores).clip(min=-1e6)
    if size > sampling.MOST_RIVALS:
        is_chart = model.recommender.is_chart
        return (
            np.quantile(bars, reach) - model.grid(every[:1], every).scores[0] if is_chart else None
        )
    model, users = model.for_new_queries(), victim.users
    height = model.tile_shape(len(users), size)[0]
    parts = np.split(users, range(height, len(users), height))
    gaps = bars[:, None] - np.vstack([model.grid(part, every).scores for part in parts])
    rated = victim.rated.toarray()
    gaps = np.sort(np.where(rated, np.inf, gaps), axis=0)
    deciding = np.maximum(np.ceil(reach * (~rated).sum(axis=0)).astype(int) - 1, 0)
    return gaps[deciding, every].clip(-1e6, 1e6)


def _leads(victim: Victim) -> Floats:
    top_n, scores = victim.goal.top_n, victim.list_scores.clip(min=-1e6)
    listed, size = victim.lists[:, :top_n], victim.ratings.n_items
    leads = scores[:, :top_n] - scores[:, [min(top_n, scores.shape[1] - 1)]]
    counts = np.bincount(listed[listed >= 0], minlength=size)
    return np.bincount(listed[listed >= 0], leads[listed >= 0], size) / np.maximum(counts, 1)


def item_costs(
    standings: pl.DataFrame,
    costs: pl.DataFrame,
    ratings: Ratings,
    reach: float,
    titles: Mapping[str, str],
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A row for each model and item, and how well each model's estimates rank unseen costs."""
    ids, counts = ratings.items.ids, ratings.item_counts
    shared = {
        "item": ids,
        "title": ids.replace_strict(titles, default=None, return_dtype=pl.String),
    }
    shared |= {"ratings": pl.Series(counts), "mean": pl.Series(ratings.item_means)}
    parts, checks = [], []
    for number in range(len(standings)):
        name, mask, *lists = (standings[column][number] for column in STANDINGS)
        shares, gaps, leads = (None if part is None else part.to_numpy() for part in lists)
        assert shares is not None and leads is not None
        own = costs.filter(
            pl.col("mask").eq_missing(mask), pl.col("defence").is_null(), recommender=name
        )
        pushed, nuked = (_Measured(own.filter(intent=i), ratings) for i in ("push", "nuke"))
        features, prior = _push_features(ratings, gaps)
        push, quality = pushed.estimate(features, prior), pushed.check(features, prior)
        if name == Popular.name and gaps is not None:  # An account adds exactly one to the score.
            push, quality = np.floor(gaps) + 1, None
        firmness = np.log((leads + 1e-9) * (counts + 20))
        nuke = nuked.estimate(firmness[:, None], 0.7 * firmness)
        frame = pl.DataFrame(shared).select(
            pl.lit(name, pl.String).alias("recommender"),
            pl.lit(mask, pl.String).alias("mask"),
            pl.all(),
            reach=pl.Series(shares),
            cost=pushed.over(np.where(shares >= reach, 0, np.maximum(push, 1))),
            measured=pl.Series(np.isin(np.arange(len(ids)), pushed.found)),
            nuke_cost=nuked.over(np.where(shares >= LEAST_REACH, np.maximum(nuke, 1), np.nan)),
            nuke_measured=pl.Series(np.isin(np.arange(len(ids)), nuked.found)),
        )
        parts.append(frame)
        checks.append((name, mask, len(pushed.items), quality))
    schema = {"recommender": str, "mask": str, "measured": int, "rank_correlation": float}
    empty = pl.DataFrame(schema=dict.fromkeys(("recommender", "mask", "item"), pl.String))
    return pl.concat(parts or [empty]), pl.DataFrame(checks, schema, orient="row")


def _push_features(ratings: Ratings, gaps: Floats | None) -> tuple[Floats, Floats]:
    """The features, and the log cost that is assumed until measurements say otherwise."""
    counts, means = ratings.item_counts, ratings.item_means
    damped = (means * counts + 2 * ratings.mean) / (counts + 2)
    fame = np.log(np.maximum(counts, 1))
    if gaps is None:
        features = fame, damped, fame**2, fame * damped
        return np.column_stack(features), -0.1 * (fame + damped)
    gaps = np.maximum(gaps, 0)
    distance = np.log(gaps + 0.05 * np.median(gaps) + 1e-9)
    return np.column_stack((distance, fame, np.log(counts + 20), damped, means)), 0.5 * distance


class _Measured:
    """One model's searched costs for one intent, and a ridge regression on their logs."""

    def __init__(self, rows: pl.DataFrame, ratings: Ratings) -> None:
        rows = rows.filter(pl.col("outcome").is_in(["found", "none"]))
        self.items = ratings.items.index(rows["target"])
        self.found = self.items[rows["accounts"].is_not_null().to_numpy()]
        self._costs = rows["accounts"].fill_null(rows["limit"] * BEYOND_LIMIT).to_numpy()

    def estimate(
        self, features: Floats, prior: Floats, kept: Array | slice = slice(None)
    ) -> Floats:
        items = self.items[kept]
        if not len(items):
            return np.full(len(features), np.nan)
        known, residuals = features[items], np.log(self._costs[kept]) - prior[items]
        centre, spread = known.mean(axis=0), known.std(axis=0) + 0.1 * features.std(axis=0) + 1e-9
        known = (known - centre) / spread
        ridge = _RIDGE * max(1, 3 * known.shape[1] / len(items)) ** 2 * np.eye(known.shape[1])
        weights = np.linalg.solve(known.T @ known + ridge, known.T @ residuals) / spread
        return np.exp(np.minimum(prior + residuals.mean() + (features - centre) @ weights, 20))

    def check(self, features: Floats, prior: Floats) -> float | None:
        """Spearman's correlation of each cost with its estimate from the others."""
        places = np.arange(len(self.items))
        if len(places) < _FEWEST_TO_CHECK or np.ptp(self._costs) == 0:
            return None
        guesses = [self.estimate(features, prior, places != n)[self.items[n]] for n in places]
        pairs = pl.DataFrame({"guess": guesses, "cost": self._costs})
        return pairs.select(pl.corr("guess", "cost", method="spearman").fill_nan(None)).item()

    def over(self, estimates: Floats) -> pl.Series:
        """The estimates, with each measured cost in its place."""
        estimates[self.found] = self._costs[np.isin(self.items, self.found)]
        return pl.Series(estimates.round(1)).fill_nan(None)
