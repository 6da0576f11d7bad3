"""From a lead to a whole campaign: who else belongs to it, and who voted so by chance."""

import numpy as np
from scipy.special import expit

from shillscope.core.arrays import Bools, Floats, Longs
from shillscope.scanning.features.accounts import Features
from shillscope.scanning.model.group import Group, SharedVote
from shillscope.scanning.model.null import NullModel
from shillscope.scanning.model.statistics import FEWEST_ACCOUNTS, MODEL_SLACK, logistic
from shillscope.scanning.model.timeline import Timeline

ROUNDS = 8
BACKGROUND = 3000
"""About so many accounts stand in for all who cast none of the campaign's votes."""
MOST_SHARED_VOTES = 25
RIDGE = 0.25
FURTHER_VOTES = 0.5
"""The weight of an account's shared votes after its strongest, since tastes correlate them."""


def membership(
    features: Features,
    timeline: Timeline | None,
    seed: Longs,
    known: list[SharedVote],
    taken: Bools,
) -> Floats:
    """Each account's log-odds of belonging with the `seed` accounts, by EM.

    The prior is a logistic model of the profile, which learns what these accounts look like. Each
    shared vote then multiplies the odds by its rate among members over its honest chance.
    """
    null = features.null
    n_users = null.ratings.n_users
    rate = min(1.0, BACKGROUND / n_users)
    sampled = null.sample(rate)
    odds = np.where(null.mask(seed), 3.0, -np.inf)
    for _ in range(ROUNDS):
        members = odds > 0
        if members.sum() < FEWEST_ACCOUNTS:
            break
        found = Group(null, np.flatnonzero(members)).significant
        shared_votes = list({shared.item: shared for shared in (*known, *found)}.values())[
            :MOST_SHARED_VOTES
        ]
        voters = [null.voters(item, null.widest(vote)) for item, vote, _ in shared_votes]
        voted = null.mask(np.concatenate(voters)) & ~taken
        pool = np.flatnonzero(voted | sampled & ~taken)
        belief = expit(odds[pool])
        design = np.column_stack(
            (np.ones(len(pool)), features.ratios[pool], _likeness(features.traits[pool], belief))
        )
        weights = np.where(voted[pool], 1.0, 1 / rate)
        total = design @ logistic(design, belief, weights, RIDGE)
        votes = np.array([_vote_ratio(null, vote, pool, members) for vote in shared_votes])
        strongest = votes.max(axis=0)
        total += strongest + FURTHER_VOTES * (votes.sum(axis=0) - strongest)
        total -= np.log(MODEL_SLACK)  # Keeps EM from drifting into the honest voters.
        if timeline:
            total += timeline.ratio(known[0].item, members)[pool]
        odds = np.full(n_users, -np.inf)
        odds[pool] = np.where(voted[pool], total, -np.inf)
        if np.abs(expit(odds[pool]) - belief).sum() < 0.01 * members.sum():
            break
    return odds


def _likeness(traits: Floats, belief: Floats) -> Floats:
    """The log-ratio of the members' density to everyone's, both heavy-tailed, then compressed."""
    members = traits[belief > 0.5]
    centre = np.median(members, axis=0)
    spread = 1.3 * np.abs(members - centre).mean(axis=0) * (1 + 3 / len(members)) + 0.05
    near = -2.5 * np.log1p(((traits - centre) / spread) ** 2 / 4) - np.log(spread)
    return 2 * np.arcsinh((near + 2.5 * np.log1p(traits**2 / 4)).sum(axis=1) / 4)


def _vote_ratio(null: NullModel, shared: SharedVote, pool: Longs, members: Bools) -> Floats:
    """Three outcomes count: the extreme vote, a milder one in its direction, and neither."""
    item = shared.item
    honest = max(1.0, float((~members[null.column(item)[0]]).sum()))
    to_rate = null.chance_to_rate(item, pool, honest)
    cast, chance = [], []
    for vote in null.narrowest(shared.vote), null.widest(shared.vote):
        share = null.item_share(item, vote, members)
        cast.append(null.mask(null.voters(item, vote))[pool])
        chance.append(to_rate * null.chance_to_vote(item, vote, pool, share))
    outcome = 2 - cast[0].astype(int) - cast[1]
    mild = np.maximum(chance[1] - chance[0], 0.1 * chance[1])
    by_chance = np.choose(outcome, (chance[0], mild, 1 - chance[1]))
    seen = np.bincount(outcome[members[pool]], minlength=3) + 0.1
    return np.log((seen / seen.sum())[outcome] / by_chance)
