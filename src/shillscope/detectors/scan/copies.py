"""For each account, the other account that its ratings are most likely copied from."""

from typing import NamedTuple

import numpy as np

from shillscope.core.arrays import Floats, Indices, Longs, kernel
from shillscope.core.threads import parallel_ranges
from shillscope.detectors.scan.habits import Habits
from shillscope.ratings.rows import group

LEVELS = 10
SHORTEST = 4
FIDELITY = 0.8
"""The share of a copy's ratings that are taken to match its source."""
PROBES = 12
"""An account's rarest ratings, through which sources are sought."""
STEPS = 2e9
"""The search's budget for a whole file."""


class Copies(NamedTuple):
    ratio: Floats
    """The log-likelihood ratio of a copy against chance agreement."""
    shared: Longs
    """How many ratings equal the source's."""
    source: Longs


def copies(habits: Habits) -> Copies:
    ratings = habits.ratings
    rows, scale = ratings.rows, ratings.scale
    levels = np.rint((rows.values - scale.low) * ((LEVELS - 1) / (scale.span or 1)))
    tokens = rows.indices * np.int32(LEVELS) + levels.astype(np.int32)
    starts, order = group(tokens, ratings.n_items * LEVELS)
    holders = habits.owners[order]
    rates = np.diff(starts) / len(ratings)
    budget = int(np.clip(STEPS / max(1, (ratings.user_counts >= SHORTEST).sum()), 500, 20_000))
    found = Copies(np.zeros(ratings.n_users), *np.zeros((2, ratings.n_users), np.int64))

    def search(start: int, stop: int) -> None:
        scratch = np.zeros(ratings.n_users), np.empty(budget, np.int32), np.empty(PROBES, np.int64)
        _search(start, stop, rows.indptr, tokens, starts, holders, rates, *scratch, *found)

    parallel_ranges(search, ratings.n_users)
    return found


@kernel
def _search(
    start: int,
    stop: int,
    indptr: Longs,
    tokens: Indices,
    starts: Longs,
    holders: Indices,
    rates: Floats,
    tally: Floats,
    met: Indices,
    probes: Longs,
    ratio: Floats,
    shared: Longs,
    source: Longs,
) -> None:
    for user in range(start, stop):
        first, last = indptr[user], indptr[user + 1]
        if last - first < SHORTEST:
            continue
        n_probes = 0
        for entry in range(first, last):  # An insertion sort that keeps the rarest.
            token, place = tokens[entry], n_probes
            if starts[token + 1] - starts[token] < 2:
                continue
            while place > 0 and rates[probes[place - 1]] > rates[token]:
                if place < PROBES:
                    probes[place] = probes[place - 1]
                place -= 1
            if place < PROBES:
                probes[place] = token
                n_probes = min(n_probes + 1, PROBES)
        n_met, left = 0, len(met)
        for token in probes[:n_probes]:
            left -= starts[token + 1] - starts[token]
            if left < 0:
                break
            for other in holders[starts[token] : starts[token + 1]]:
                if other != user:
                    if tally[other] == 0:
                        met[n_met] = other
                        n_met += 1
                    # Long profiles match by chance, so of equal matches the shortest leads.
                    tally[other] += 1 + 1 / (indptr[other + 1] - indptr[other] + 20)
        most = 2.0
        for other in met[:n_met]:
            most = max(most, tally[other])
        ratio[user] = np.log(1 - FIDELITY) * (last - first)
        for other in met[:n_met]:
            if tally[other] == most:
                at, end = indptr[other], indptr[other + 1]
                length, total, same = end - at, 0.0, 0
                for token in tokens[first:last]:
                    while at < end and tokens[at] < token:
                        at += 1
                    chance = min(-np.expm1(-rates[token] * length), FIDELITY)
                    if at < end and tokens[at] == token:
                        total += np.log(FIDELITY / chance)
                        same += 1
                    else:
                        total += np.log((1 - FIDELITY) / (1 - chance))
                if total > ratio[user]:
                    ratio[user], shared[user], source[user] = total, same, other
                most += 1e-9 * (same == last - first)  # No tied account can beat a full match.
            tally[other] = 0
