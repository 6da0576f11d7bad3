"""The ranks that user kNN gives under several attacks, each alone on a target of its own."""

import numpy as np

from shillscope.core.arrays import Bools, Floats, Indices, Longs, kernel
from shillscope.core.simd import doubles
from shillscope.data.rows import Rows
from shillscope.recommenders.knn.base import fill_answers
from shillscope.recommenders.knn.neighbours import Ranked, Seats, Votes, challenge, last_seats
from shillscope.recommenders.ranking import count_ahead


@kernel
def raters_after(rows: Rows, attack_of: Indices, before: Longs) -> Longs:
    """Attacks × items: the raters that each item has."""
    counts = np.zeros((attack_of[-1] + 1, len(before)), np.int64) + before
    for account, attack in enumerate(attack_of):
        for entry in range(np.uint64(rows.indptr[account]), np.uint64(rows.indptr[account + 1])):
            counts[np.uint32(attack), np.uint32(rows.indices[entry])] += 1
    return counts


@kernel
def rank_each(
    ranked: Ranked,
    attack_of: Indices,
    held: Rows,
    before: Votes,
    seats: Seats,
    scoring: tuple[Floats, Floats, float, float],
    contest: tuple[Indices, Floats, Indices, Floats, Bools],
    ranks: Floats,
) -> None:
    """User by user, so that a user's seats stay in the cache for every attack."""
    means, trust, low, high = scoring
    targets, own, rivals, weights, rated = contest
    shape, opening = (len(targets), np.bincount(attack_of).max()), last_seats(held, seats)
    keys, peers, last = np.empty(shape, np.int64), np.empty(shape, np.int32), opening.copy()
    votes = Votes(doubles(1, len(rivals)), doubles(1, len(rivals)))
    predictions, scores = doubles(1, len(rivals)), doubles(1, len(rivals))
    nothing = np.zeros(len(rivals))
    for row in range(len(ranked.keys)):
        user, sizes = ranked.first + row, np.zeros(len(targets), np.int64)
        for key, peer in zip(ranked.keys[row], ranked.peers[row]):  # noqa: B905
            if key == 0:
                break
            attack = attack_of[peer]
            keys[attack, sizes[attack]], peers[attack, sizes[attack]] = key, peer
            sizes[attack] += 1
        for attack, size in enumerate(sizes):
            challengers = keys[attack, :size], peers[attack, :size]
            challenge(user, *challengers, held, before, seats, opening, last, votes, 0)
            lines = means[user:], nothing, trust[attack]
            fill_answers(votes.total, votes.weight, *lines, low, high, predictions, scores)
            target = targets[attack], own[user, attack : attack + 1]
            count_ahead(*target, rivals, scores, weights, rated[user:], ranks[attack, user:])
