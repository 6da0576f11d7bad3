"""Find leads: accounts that look made in the same way and share an improbable target."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from shillscope.core.arrays import Array, Bools, Floats, Longs
from shillscope.scanning.features.accounts import Features
from shillscope.scanning.model.group import Group, SharedVote
from shillscope.scanning.model.null import PRIOR_RATINGS, NullModel, Vote
from shillscope.scanning.model.statistics import (
    FEWEST_ACCOUNTS,
    MODEL_SLACK,
    excess,
    scale_odds,
)
from shillscope.scanning.signals.base import Signal
from shillscope.scanning.signals.registry import rankings

FAINTEST = 3.0
"""Nats. A lead with less evidence is dropped."""
WIDEST = 0.35
"""The largest share of the accounts that are suspects under one signal."""
LEAST_EFFECT = 6.0
"""The least odds ratio of a lead. In a large file, any flaw of the null model is significant."""
MOST_FROM_SCORES = 6.0
"""Nats. An excess of high scores adds this at most, so the target must supply the rest."""
DIFFUSE = 0.02
"""A vote that fewer than this share of the suspects cast must also pass `_enrichment`."""
SHORTLIST = 8
"""Items that are always tested exactly for each signal and vote, in one round."""
SHORTEST_TEMPLATE = 20
"""Shorter profiles often have one length by chance."""
LONGEST_LIST = 300
"""Items. People complete shorter lists: a quiz, a poll, a band's tracks."""
PATIENCE = 30
"""Past the shortlist, the search stops after so many leads in a row come to nothing."""
AGREEMENT = 0.7
"""The least share of a lead's ratings of its target that cast its vote."""


class Lead(NamedTuple):
    evidence: float
    item: int
    vote: Vote
    accounts: Longs
    signal: Signal
    cut_off: float
    """The lowest score among the suspects."""
    from_choice: float
    """The evidence in their rating the item at all, whatever they gave it."""


def leads_bar(features: Features) -> float:
    """The evidence that a lead needs, corrected for the whole search."""
    null = features.null
    items = int((null.ratings.item_counts >= FEWEST_ACCOUNTS).sum())
    cuts = np.log2(null.ratings.n_users + 1)
    return null.threshold(items * len(null.votes) * len(rankings(features)) * cuts)


class Candidate(NamedTuple):
    """An item and vote that a quick test found common among one signal's `size` top suspects."""

    evidence: float
    item: int
    vote: Vote
    size: int


class Ranking(NamedTuple):
    signal: Signal
    scores: Floats
    ranked: Longs
    ends: Longs
    """The cut-offs: the lengths at which `ranked` splits no tie."""


def find_leads(features: Features, taken: Bools, bar: float) -> tuple[list[Lead], Iterator[Lead]]:
    """The best leads under each signal, strongest first, and then the rest, tested on demand.

    The `taken` accounts take no part. The caller may add to them meanwhile.
    """
    null, best, rest = features.null, [], []
    users = np.flatnonzero(~taken & (null.ratings.user_counts > 0))
    for signal, scores in rankings(features).items():
        ranking = Ranking(signal, scores, *_rank(scores, users))
        for candidates in _candidates(null, ranking) if len(ranking.ends) else ():
            best += [(ranking, candidate) for candidate in candidates[:SHORTLIST]]
            rest += [(ranking, candidate) for candidate in candidates[SHORTLIST:]]
    tester = _Tester(features, bar)
    leads = (tester.test(*pair) for pair in best)
    first = sorted((lead for lead in leads if lead), key=lambda lead: -lead.evidence)

    def others() -> Iterator[Lead]:
        misses = 0
        for ranking, candidate in sorted(rest, key=lambda pair: -pair[1].evidence):
            voters = null.voters(candidate.item, candidate.vote)
            if candidate.evidence < bar or misses > PATIENCE:
                return
            lowest = ranking.scores[ranking.ranked[candidate.size - 1]]
            if taken[voters[ranking.scores[voters] >= lowest]].mean() > 0.2:
                continue
            before = taken.sum()
            if lead := tester.test(ranking, candidate):
                yield lead
            misses = 0 if taken.sum() > before else misses + 1

    return first, others()


def _rank(signal: Floats, users: Longs) -> tuple[Longs, Longs]:
    """The suspects, most suspect first, and the lengths at which that list splits no tie."""
    ranked = users[np.argsort(-signal[users], kind="stable")]
    ends = np.flatnonzero(np.diff(signal[ranked]) < -1e-9) + 1
    ends = ends[(ends >= FEWEST_ACCOUNTS) & (ends <= WIDEST * len(users))]
    return ranked[: ends.max(initial=0)], ends


def _candidates(null: NullModel, ranking: Ranking) -> Iterator[list[Candidate]]:
    """For each vote, a quick test of all items at once, at doubling numbers of suspects."""
    ratings, ranked, ends = null.ratings, ranking.ranked, ranking.ends
    wanted = 6 * 2 ** np.arange(int(np.log2(len(ranked))))
    sizes = np.unique(ends[np.minimum(np.searchsorted(ends, wanted), len(ends) - 1)])
    indptr, entries = ratings.rows.entries(ranked)
    items = ratings.rows.indices[entries]
    edges = indptr[np.append(0, sizes)]
    rated = _running_counts(items, edges, None, ratings.n_items)
    in_band = np.array([np.bincount(null.bands, row) for row in rated])
    for vote in null.votes:
        hits = _running_counts(items, edges, null.cast[vote][entries], ratings.n_items)
        level, item = np.nonzero((hits >= FEWEST_ACCOUNTS) & (hits >= AGREEMENT * rated))
        count, band, overall = ratings.item_counts[item], null.bands[item], null.overall[vote]
        peers = in_band[level, band] - rated[level, item] + edges[level + 1] / len(ratings) * count
        expected = peers * count / null.band_totals[band]
        if vote.intent:
            others = null.item_votes[vote][item] - hits[level, item] + PRIOR_RATINGS * overall
            own = hits.sum(axis=1)[level] - hits[level, item] + PRIOR_RATINGS * overall
            own /= edges[level + 1] - rated[level, item] + PRIOR_RATINGS
            share = others / (count - rated[level, item] + PRIOR_RATINGS)
            expected = np.minimum(expected, sizes[level]) * null.blend(vote, own, share)
        evidence = excess(hits[level, item], sizes[level], expected)
        best = np.flatnonzero(evidence > 5)
        best = best[np.argsort(-evidence[best], kind="stable")]
        best = best[np.sort(np.unique(item[best], return_index=True)[1])]
        yield [Candidate(evidence[n], int(item[n]), vote, int(sizes[level[n]])) for n in best]


def _running_counts(items: Array, edges: Longs, kept: Bools | None, n_items: int) -> Array:
    """Edges × items: how often each item occurs, among the `kept`, before each later edge."""
    counts = np.empty((len(edges) - 1, n_items), np.int32)
    for level, part in enumerate(map(slice, edges[:-1], edges[1:])):
        counted = items[part] if kept is None else items[part][kept[part]]
        counts[level] = np.bincount(counted, minlength=n_items)
    return np.cumsum(counts, axis=0, out=counts)


def _expected_of_all(null: NullModel, item: int, suspects: Longs) -> Floats:
    """A floor on each account's chance to rate the item, if most of its profile length did."""
    classes, others = null.length_classes, ~null.mask(suspects)
    raters = null.column(item)[0]
    size = np.bincount(classes, others)
    rate = np.bincount(classes[raters], others[raters], len(size)) / (size + 0.1)
    everyone = others[raters].sum() / others.sum()
    return np.minimum(np.maximum(rate, everyone) ** 3, 0.999)[classes]


class _Tester:
    def __init__(self, features: Features, bar: float) -> None:
        self.features, self.null, self.bar = features, features.null, bar
        self._without: dict[tuple[int, Vote], Features] = {}

    def test(self, ranking: Ranking, candidate: Candidate) -> Lead | None:
        """Test the suspects at each cut-off near the candidate's, and make a lead of the best."""
        null, (signal, scores, ranked, ends), (_, item, vote, size) = self.null, ranking, candidate
        ends = ends[ends <= 4 * size]
        ranking = ranking._replace(ranked=ranked[: ends[-1]], ends=ends)
        chances = _chances(null, signal, ranking.ranked, ranked[:size], item, vote)
        voters = null.voters(item, vote)
        lead = _lead(null, ranking, candidate, chances, scores[voters])
        if not lead or lead.evidence < self.bar:
            return lead
        # Leave-one-out: an account must be a suspect without the vote that is being tested.
        own = np.minimum(self._scores_without(signal, item, vote), scores[voters])
        return _lead(null, ranking, candidate, chances, own)

    def _scores_without(self, signal: Signal, item: int, vote: Vote) -> Floats:
        if (item, vote) not in self._without:
            voters = self.null.voters(item, vote).astype(np.int64)
            self._without[item, vote] = self.features.without(voters, [item])
        scores = signal.scores(self._without[item, vote])
        assert scores is not None
        return scores


def _lead(
    null: NullModel,
    ranking: Ranking,
    candidate: Candidate,
    chances: tuple[Floats, Floats],
    own: Floats,
) -> Lead | None:
    """`own` are the scores by which the item's voters count as suspects."""
    (signal, scores, suspects, ends), (_, item, vote, _) = ranking, candidate
    voters, (to_rate, to_vote) = null.voters(item, vote), chances
    hit, rated = null.mask(voters)[suspects], null.mask(null.column(item)[0])[suspects]
    agreed = np.cumsum(hit)[ends - 1] >= AGREEMENT * np.cumsum(rated)[ends - 1]
    own, cut_offs = np.sort(own[null.mask(suspects)[voters]]), scores[suspects[ends - 1]]
    hits = len(own) - np.searchsorted(own, cut_offs - 1e-9)
    best, evidence = _best_cut(hits * agreed, to_rate * to_vote, ends)
    end = int(ends[best])
    if hits[best] < DIFFUSE * end:
        evidence = min(evidence, _enrichment(null, hits[best], end, item, vote))
    if evidence < FAINTEST:
        return None
    group = Group(null, suspects[:end][hit[:end]])
    if not signal.accepts(group, suspects[:end][rated[:end]], SharedVote(item, vote)):
        return None
    evidence += same_length(group)
    if signal.bounds_its_tail:
        evidence += _excess_of_scores(scores, cut_offs[best], end)
    from_choice = float(excess(hits[best], end, scale_odds(to_rate[:end], MODEL_SLACK).sum()))
    return Lead(evidence, item, vote, group.accounts, signal, cut_offs[best], from_choice)


def _chances(
    null: NullModel, signal: Signal, suspects: Longs, left_out: Longs, item: int, vote: Vote
) -> tuple[Floats, Floats]:
    """Each suspect's chance to rate the item, and then to cast the vote, judging by the others."""
    share = null.item_share(item, vote, null.mask(left_out))
    share = signal.expected_share(share, null.overall[vote])
    to_rate = null.chance_to_rate(item, suspects, null.ratings.item_counts[item])
    to_rate = np.maximum(to_rate, _expected_of_all(null, item, left_out)[suspects])
    coverage = (null.ratings.user_counts[suspects] - 1) / np.count_nonzero(null.ratings.item_counts)
    to_rate = np.maximum(to_rate, coverage**2)  # Who rates nearly everything rates this too.
    return to_rate, null.chance_to_vote(item, vote, suspects, share)


def _best_cut(hits: Array, chance: Floats, ends: Longs) -> tuple[int, float]:
    """The cut-off at which the votes most exceed their chances, and the evidence there."""
    evidence = excess(hits, ends, np.cumsum(scale_odds(chance, MODEL_SLACK))[ends - 1])
    evidence *= hits >= FEWEST_ACCOUNTS
    evidence *= hits >= ends * scale_odds(np.cumsum(chance)[ends - 1] / ends, LEAST_EFFECT)
    best = int(evidence.argmax())
    return best, float(evidence[best])


def _enrichment(null: NullModel, hits: int, suspects: int, item: int, vote: Vote) -> float:
    """Evidence that suspects are more common among the item's voters than in the whole file."""
    voters = null.item_votes[vote][item]
    return float(excess(hits, voters, voters * suspects / null.ratings.n_users))


def _excess_of_scores(scores: Floats, lowest: float, suspects: int) -> float:
    """Evidence that more accounts reach a likelihood ratio than Markov's inequality allows."""
    honest = len(scores) * np.exp(-lowest)
    return min(float(excess(suspects, len(scores), honest)), MOST_FROM_SCORES)


def same_length(group: Group) -> float:
    """Evidence that more of the accounts have one exact length than others near it do.

    Honest accounts of one length have met a cap, which others meet too, or rated one whole list.
    """
    lengths = group.null.ratings.user_counts
    own, counts = np.unique(lengths[group.accounts], return_counts=True)
    length, same, size = own[counts.argmax()], int(counts.max()), len(group.accounts)
    if 2 * same < size or length < SHORTEST_TEMPLATE:
        return 0.0
    alike = Group(group.null, group.accounts[lengths[group.accounts] == length])
    if length <= LONGEST_LIST and (alike.rated >= 0.9 * same).sum() > 0.9 * length:
        return 0.0
    others = np.delete(lengths, group.accounts)
    near = ((others >= length / 1.5) & (others <= length * 1.5)).sum()
    chance = ((others == length).sum() + 1) / (near + 20)
    return float(excess(same - 1, size - 1, (size - 1) * chance))
