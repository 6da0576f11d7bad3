"""User kNN under several attacks at once, each alone and on a target of its own."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from shillscope.core.arrays import Bools, Floats, Indices, Longs, as_indices, kernel
from shillscope.core.memo import Memo
from shillscope.core.simd import doubles
from shillscope.data.events import Profiles
from shillscope.data.rows import Rows
from shillscope.recommenders.knn.base import fill_answers
from shillscope.recommenders.knn.neighbours import Ranked, Seats, Votes, challenge, last_seats
from shillscope.recommenders.knn.pearson import Peers
from shillscope.recommenders.ranking import count_ahead

if TYPE_CHECKING:
    from shillscope.recommenders.knn.user import UserKNNModel


class UserKNNBatch:
    """All the accounts are ranked at once, and each votes only in its own attack."""

    def __init__(self, model: "UserKNNModel", attacks: Sequence[Profiles], targets: Indices):
        self._model, self._targets = model, targets
        self._rows = Rows.stacked([attack.rows for attack in attacks])
        self._attack_of = as_indices(np.repeat(range(len(attacks)), [*map(len, attacks)]))
        self._peers = Peers.of(self._rows, model.base.n_items)
        self._memo = Memo(1)

    def predictions(self, users: Indices) -> Floats:
        _, votes = self._on_targets(users)
        return self._model.answer(self._model.look_up(users)[1], votes, self._targets).predictions.T

    def ranks(self, users: Indices, rivals: Indices, weights: Floats, rated: Bools) -> Floats:
        model, targets, scale = self._model, self._targets, self._model.base.scale
        trust = model.trust(_counts(self._rows, self._attack_of, model.base.item_counts))
        (ranked, votes), means = self._on_targets(users), model.look_up(users)[1]
        own = model.answer(means, votes, targets, trust[range(len(targets)), targets]).scores
        seating = self._peers.offsets(rivals), *model.seated(users, rivals)
        scoring = means[:, 0].copy(), trust.take(rivals, 1), float(scale.low), float(scale.high)
        contest, ranks = (targets, own, rivals, weights, rated), np.ones((len(targets), len(users)))
        for block in ranked:
            _rank_each(block, self._attack_of, *seating, scoring, contest, ranks)
        return ranks

    def _on_targets(self, users: Indices) -> tuple[list[Ranked], Votes]:
        def vote() -> tuple[list[Ranked], Votes]:
            ranked, held = (
                self._model.ranked(self._peers, users),
                self._peers.offsets(self._targets),
            )
            held = held.keep(held.indices == self._attack_of[held.owners()])
            return ranked, self._model.joined(users, self._targets, ranked, held)

        return self._memo.get(users.tobytes(), vote)


@kernel
def _counts(rows: Rows, attack_of: Indices, before: Longs) -> Longs:
    """Attacks × items: the raters that each item has."""
    counts = np.zeros((attack_of[-1] + 1, len(before)), np.int64) + before
    for account, attack in enumerate(attack_of):
        for entry in range(np.uint64(rows.indptr[account]), np.uint64(rows.indptr[account + 1])):
            counts[np.uint32(attack), np.uint32(rows.indices[entry])] += 1
    return counts


@kernel
def _rank_each(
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
    nothing, predictions, scores = (
        doubles(1, len(rivals))[0],
        doubles(1, len(rivals)),
        doubles(1, len(rivals)),
    )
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
