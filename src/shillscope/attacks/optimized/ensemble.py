"""Which searches run against which model. Nothing here is a setting but their length."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from heapq import nlargest

import numpy as np

from shillscope.attacks.optimized import charts
from shillscope.attacks.optimized.als_gradient import ALSGradient
from shillscope.attacks.optimized.ascent import Ascent, Gradient
from shillscope.attacks.optimized.ease_gradient import EASEGradient
from shillscope.attacks.optimized.factor_surrogate import FactorSurrogate
from shillscope.attacks.optimized.item_influence import chosen_neighbours
from shillscope.attacks.optimized.polish import polish
from shillscope.attacks.optimized.quotas import dealt
from shillscope.attacks.optimized.search import Design, Search
from shillscope.attacks.optimized.sequences import STARTS, OrderedSearch, Route, Walks, climb_routes
from shillscope.attacks.optimized.surrogate_attack import tuned_filler
from shillscope.attacks.optimized.templates import EACH, Template, Templates, borrowed
from shillscope.attacks.victim import Intent, Victim
from shillscope.core.errors import InputError
from shillscope.core.seeds import stream
from shillscope.data.rows import Rows
from shillscope.plugins.catalog import RECOMMENDERS
from shillscope.recommenders.base import Model, Recommender
from shillscope.recommenders.factor.als import FactorModel
from shillscope.recommenders.factor.ease import EASE, EASEModel
from shillscope.recommenders.factor.implicit_mf import ImplicitMF
from shillscope.recommenders.factor.mf import MatrixFactorization
from shillscope.recommenders.knn.item import ItemKNN
from shillscope.recommenders.knn.user import UserKNN
from shillscope.recommenders.neural.base import Neural
from shillscope.recommenders.plugin import PluginRecommender
from shillscope.recommenders.popularity import Popular, TopRated
from shillscope.recommenders.segments.kmeans import KMeans
from shillscope.recommenders.segments.plsa import PLSA
from shillscope.recommenders.sequential.order import has_times

PLUGIN_TRAININGS = 40
"""For each target, at an effort of 1."""
_FULL_EFFORT_RATINGS = 150_000
"""Beyond it, searches shorten with the square root of the data's size."""
_NUKE_EFFORT = 0.5
_NUKE_DRAWS = 5
"""Of borrowed ratings. One draw may nuke with a quarter of the accounts that another needs."""
_POLISHED_RATINGS, _MOST_POLISH = 100_000, 5
"""The polish has its usual length on this much data, and up to so many times that on less."""
_MISLED = 1.3
"""If a refit needs this multiple of the warm start's count, the search went astray."""
_SMALL = 0.08
"""Of the users: the most accounts at which a plain design is first tried."""
_DAMPINGS, _MARGINS = (0, 2, 5, 10, 25, 50, 100, 250), (0.1, 0.3)
_MOST_RESTARTED, _MOST_ALS_RATINGS = 500_000, 2_000_000
"""Ratings: the most on which a search starts again, and on which ALS gets a gradient ascent."""
_LOOKALIKES = ("user-knn", "item-knn", "mf", "implicit-mf", "ease", "popular")

_NEIGHBOURS = (
    Template("best", 2, 1, "rarely liked", 1),
    Template("best", 1, 1, "rarely liked", 1),
    Template("fond", 3, 1, "rarely liked", 1),
    Template("best", 5, 1, "bad", 1),
)
_CLUSTERS = (
    Template("random", 2, 8, "worst", 1, 3),
    Template("random", 5, 3, "rarely liked", 1, 3),
    Template("random", 5, 3, "bad", 1, EACH),
    Template("obscure", 12, 8, "bad", 2, 6),
    Template("random", 12, 8, "worst", 2, 2),
)
_TOPICS = (
    Template("best", 5, 8, "bad", 2, 3, ballast=20),
    Template("best", 2, 8, "bad", 2, 3, ballast=30),
    Template("best", 5, 8, "bad", 2, 4, ballast=20, draw=1),
    Template("best", 2, 8, "rarely liked", 3, 2, ballast=20),
    Template("fond", 1, 3, "rivals", 6, EACH, mild=True),
    Template("random", 25, 3, "bad", 2, 3),
)
_NUKES = (Template("best", 42, 8, "bad", 6, EACH), Template("best", 12, 1, "rarely liked", 1, 3))
"""A nuke must move half of an item's users, so it needs more in common with them."""
_FACTORS = (
    Template("best", 0, 1, "obscure", 2),
    Template("best", 0, 1, "rivals", 1),
    Template("best", 0, 1, "bad", 6, EACH),
)
_ORDINARY = (
    Template("best", 0, 1, "rivals", 1, ballast=30),
    Template("best", 5, 1, "bad", 1, ballast=30),
    Template("best", 12, 1, "rivals", 1, mild=True),
    Template("best", 2, 1, "rarely liked", 1, mild=True),
)
"""For models that discount an account which pans everything."""
_ITEMS = (Template("fond", 5, 3, "worst", 12, EACH), Template("best", 12, 1, "rivals", 2, EACH))
_GRAPHS = (
    Template("theirs", 3, 8, "obscure", 1, EACH),
    Template("theirs", 2, 8, "obscure", 1, EACH),
    Template("theirs", 2, 20, "obscure", 1, EACH),
    Template("best", 2, 20, "obscure", 1, EACH),
    Template("theirs", 5, 8, "obscure", 1, EACH),
)
"""Each edge of a short profile weighs more."""
_REPLAYS = (Route(True, 20, 0, 1),)
_LIKES = (
    Template("theirs", 42, 3, "obscure", 1, EACH),
    Template("related", 25, 3, "rivals", 1, EACH),
    Template("theirs", 84, 1, "obscure", 1),
    Template("best", 12, 3, "obscure", 1, EACH),
)
_PLAIN_LIKES = (Template("best", 84, 1, "obscure", 1), Template("theirs", 84, 1, "obscure", 1))
_PLAIN = (
    Template("best", 0, 1, "rivals", 1, mild=True),
    Template("best", 25, 1, "bad", 1),
    Template("best", 12, 1, "rarely liked", 1),
    Template("best", 0, 1, "bad", 6, EACH),
    Template("theirs", 42, 1, "bad", 1),
)
"""What a person would try by hand. It backs up the searches made for usual settings."""


def cheapest(victim: Victim, target: int, intent: Intent, filler: int) -> Search:
    """The finished search. It depends on nothing but its arguments, and is kept."""

    def run() -> Search:
        search = OrderedSearch(victim, target, intent, filler)
        if search.at_zero > 0 and intent == "push":
            search = OrderedSearch(victim.aiming_beyond(target), target, intent, filler)
        _run(search)
        return search

    return victim.memo.get(("cheapest", target, intent, filler), run)


def design_for(search: Search, count: int) -> Design:
    """The best design for a given count. Gradient ascent gains from accounts that differ."""
    assert search.best is not None
    gradient = _gradient(search.victim.model.core)
    is_slow = len(search.ratings) > _FULL_EFFORT_RATINGS
    if gradient is None or is_slow or count <= 1.3 * (search.cost or math.inf):
        return search.best
    ascent = Ascent(search, gradient)
    ascent.start_from(search.best(count))
    return ascent.climb(count)


def is_down_to_luck(victim: Victim, intent: Intent) -> bool:
    """Whether more draws pay. A nuke of user kNN turns on a few chance correlations."""
    is_quick = len(victim.ratings) <= _MOST_RESTARTED
    return intent == "nuke" and is_quick and isinstance(victim.model.core.recommender, UserKNN)


def _run(search: Search) -> None:
    model, scale = search.victim.model.core, search.ratings.scale
    recommender, start = model.recommender, max(1, search.next_count // 8)
    effort = search.victim.goal.effort * min(1, _FULL_EFFORT_RATINGS / len(search.ratings)) ** 0.5
    effort *= 1 if search.intent == "push" else _NUKE_EFFORT

    def some(usual: int) -> int:
        return math.ceil(usual * effort)

    def climb(starts: tuple[Template, ...], mutations: int, ambition: float = 1.0) -> None:
        starts = (*_NUKES, *starts) if search.intent == "nuke" else starts
        Templates(search).climb(starts[: some(2 * len(starts))], int(mutations * effort), ambition)

    def climb_segments(starts: tuple[Template, ...], mutations: int, ambition: float) -> None:
        climb(starts, mutations, ambition)
        search.offer(partial(borrowed, search))
        if search.cost is None:  # Luck counts for much, so a blank earns a longer try.
            climb(starts, 32, ambition)

    is_plugin = isinstance(recommender, PluginRecommender)
    if is_plugin:
        search.watches_filler = True
        search.most_trainings = max(4, round(PLUGIN_TRAININGS * search.victim.goal.effort))
    elif isinstance(recommender, Neural):  # Each try is a refit, and a noisy one.
        search.precision = 0.08
        search.most_trainings = max(4, some(14 if recommender.is_sequential else 20))
    if isinstance(recommender, Neural) and recommender.is_sequential:
        climb_routes(search, STARTS[1:], some(8))
    elif isinstance(recommender, Neural):
        climb(_GRAPHS, 0)
        climb_routes(search, _REPLAYS, 0)
        _transfer(search)
    elif recommender.is_sequential:
        climb_routes(search, STARTS, some(24))
        climb(_LIKES[:2], 0)
    elif isinstance(recommender, Popular):
        search.precision = 0
        search.offer(partial(charts.on_popular, search), start)
    elif isinstance(recommender, TopRated):
        search.precision = 0
        for ballast in (scale.high, scale.low):
            search.offer(partial(charts.on_top_rated, search, recommender.damping, ballast, 0))
    elif gradient := _gradient(model):
        _ascend(search, gradient, max(3, some(8)))
    elif isinstance(recommender, ImplicitMF):
        climb((*_PLAIN_LIKES[:1], *_LIKES), 8)
    elif isinstance(recommender, UserKNN):
        climb(_NEIGHBOURS, 8)
    elif isinstance(recommender, ItemKNN):
        search.offer(Templates(search).design(_ITEMS[0]), start)  # A larger one may fail.
        for leak in (0.3, 0.1, 1.0, 0.03)[: some(4)]:
            count = max(1, search.next_count if search.cost else 2 * start)
            search.offer(chosen_neighbours(search, count, leak), count)
        climb(_ITEMS, 2)
    elif isinstance(recommender, KMeans):
        climb_segments(_CLUSTERS, 16, 0.5)
    elif isinstance(recommender, PLSA):
        climb_segments(_TOPICS, 10, 0.6)
    elif isinstance(recommender, MatrixFactorization) and isinstance(model, FactorModel):
        _against_mf(search, recommender, model, start)
        climb(_FACTORS, 6)
    else:
        if is_plugin:
            _transfer(search)
        if is_plugin and has_times(search.ratings):  # It may read the order without saying so.
            search.most_trainings += len(STARTS)
            climb_routes(search, STARTS, 0)
            if search.cost and isinstance(search.best, Walks):
                climb_routes(search, (search.best.route,), some(8))
        starts = (_NEIGHBOURS[0], _ITEMS[0], *_LIKES[:2], *_FACTORS[:2], _CLUSTERS[0])
        climb((_PLAIN_LIKES[0], *_LIKES) if scale.is_clicks else starts, 8)
    if search.victim.model.recommender.limits_accounts and not scale.is_clicks:
        climb(_ORDINARY, 8)
    if not isinstance(recommender, Popular | TopRated) or search.victim.model is not model:
        _finish(search, effort)


def _finish(search: Search, effort: float) -> None:
    """Check the best design on the true model, try plain ones where it is in doubt, and polish."""
    recommender, found = search.victim.model.core.recommender, search.cost
    is_refitted = isinstance(recommender, ImplicitMF) and recommender.needs_refit(
        search.ratings, found or search.next_count
    )
    if search.victim.refit and not is_refitted:
        search.turn_to_refits()
    if isinstance(recommender, EASE | ImplicitMF) or recommender.is_sequential:
        return
    is_misled = search.cost is None or search.cost > _MISLED * (found or math.inf) + 1
    is_usual = isinstance(recommender, MatrixFactorization | KMeans | PLSA) and (
        recommender == type(recommender)()
    )
    if is_misled or not is_usual:
        _try_plain(search, _PLAIN_LIKES if search.ratings.scale.is_clicks else _PLAIN, effort)
    # One swap changes a fit of segments at random, and swaps know nothing of order.
    if not isinstance(recommender, KMeans | PLSA) and not isinstance(search.best, Walks):
        swaps = 12 * effort * min(_MOST_POLISH, _POLISHED_RATINGS / len(search.ratings))
        polish(search, swaps if search.most_trainings == math.inf else search.most_trainings)


def _try_plain(search: Search, starts: tuple[Template, ...], effort: float) -> bool:
    """Whether the target alone or one of these is cheaper. A winner starts a climb of its own."""
    search.margins = search.victim.before(search.target)  # The audience is that of no attack.
    cost, templates = search.cost, Templates(search)
    designs = {start: templates.design(start) for start in starts}

    def is_cheaper(design: Design) -> bool:
        # A large attack may form a taste of its own and fail, so each starts small.
        return search.offer(design, math.ceil(_SMALL * search.ratings.n_users))

    is_cheaper(lambda count: dealt(search, count, np.empty(0), np.empty(0), np.empty(0)))
    is_lucky = is_down_to_luck(search.victim, search.intent)
    for draw in range(_NUKE_DRAWS if is_lucky else 1):
        is_cheaper(partial(borrowed, search, draw=draw))
    won = [start for start, design in designs.items() if is_cheaper(design)]
    if won and effort:
        templates.climb((won[-1],), math.ceil(8 * effort))
    return search.cost != cost


def _ascend(search: Search, gradient: Gradient, rounds: int) -> None:
    """Ascent starts from short profiles. Where those fail or long plain ones win, it restarts."""
    ascent, recommender = Ascent(search, gradient), search.victim.model.core.recommender
    search.watches_filler = recommender != type(recommender)()
    ascent.run(rounds)
    search.watches_filler |= search.cost is None and len(search.ratings) <= _MOST_RESTARTED
    if search.watches_filler and (_try_plain(search, _PLAIN_LIKES, 0) or search.cost is None):
        search.margins = search.victim.before(search.target)
        plain = search.best if search.cost else Templates(search).design(_PLAIN_LIKES[1])
        assert plain
        count = search.cost or math.ceil(0.6 * search.next_count)
        ascent.start_from(plain(count))
        ascent.run(rounds, count)


def _gradient(model: Model) -> Gradient | None:
    if isinstance(model, EASEModel):
        return EASEGradient(model)
    is_als = isinstance(model, FactorModel) and len(model.base) <= _MOST_ALS_RATINGS
    if is_als and isinstance(model, FactorModel) and isinstance(model.recommender, ImplicitMF):
        return ALSGradient(model, model.recommender)
    return None


def _against_mf(
    search: Search, recommender: MatrixFactorization, model: FactorModel, start: int
) -> None:
    ratings = search.ratings
    surrogate = search.victim.memo.get("mf", lambda: FactorSurrogate(ratings, recommender, model))
    aim = [surrogate], ratings, search.target, search.intent, search.filler
    tuned = cache(lambda count: tuned_filler(*aim, count))

    def design(count: int) -> Rows:  # Counts that are near each other share a search.
        return tuned(1 << round(math.log2(count)))(count, stream(0, "mf"))

    search.offer(design, start)


def _transfer(search: Search) -> None:
    """Offer what is cheapest against the two built-in models whose lists are most like these."""
    for lookalike in search.victim.memo.get("lookalikes", lambda: _lookalikes(search.victim)):
        found = cheapest(lookalike, search.target, search.intent, search.filler)
        search.offer(partial(_sized, found), found.cost)
        # A solved attack has nothing to spare, so it fails on a model that differs at all.
        if isinstance(chart := lookalike.model.recommender, TopRated):
            for margin in _MARGINS:
                aim = search, chart.damping, search.ratings.scale.low, margin
                search.offer(partial(charts.on_top_rated, *aim))


def _sized(search: Search, count: int) -> Rows:
    return design_for(search, count)(count)


def _lookalikes(victim: Victim) -> list[Victim]:
    def fitted(recommenders: Iterable[Recommender]) -> Iterator[Victim]:
        for recommender in recommenders:
            with suppress(InputError):  # It does not suit this data.
                yield victim.with_model(recommender.fit(victim.ratings))

    def overlap(other: Victim) -> float:
        """Items that both list, each counted less the further apart its two places are."""
        _, theirs, ours = np.nonzero(other.lists[:, :, None] == victim.lists[:, None, :])
        return float((1 / (1 + 0.2 * np.abs(theirs - ours))).sum())

    nearest_chart = nlargest(1, fitted(TopRated(damping=d) for d in _DAMPINGS), overlap)
    return nlargest(2, [*fitted(map(RECOMMENDERS.resolve, _LOOKALIKES)), *nearest_chart], overlap)
