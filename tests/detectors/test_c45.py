import numpy as np
import pytest

import shillscope as ss
from shillscope.attacks.planting import plant
from shillscope.detectors.base import Context

RATINGS = ss.sample_ratings(600, 400)


def attacked(ratings, attack, count, seed):
    rng = np.random.default_rng(seed)
    fakes = attack.profiles(ratings, int(rng.integers(ratings.n_items)), count, rng)
    planted, labels = plant(ratings, fakes, rng)
    return planted, labels == 1


def test_table_1_of_williams(movielens):
    outcomes = []
    for seed, filler in enumerate([0.03, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0]):
        horror = ss.SegmentAttack(segment_items=(183, 185, 200, 234, 443), filler_size=filler)
        planted, fake = attacked(movielens, horror, 9, seed)
        flagged = ss.C45(segment_items="50+172+181+174+210").detect(planted, Context()).flagged
        outcomes.append((flagged[fake].sum(), flagged[~fake].sum()))
    caught, false_flags = np.mean(outcomes, axis=0)
    assert caught >= 8.5
    assert false_flags <= 2


@pytest.mark.parametrize("filler", [0.03, 0.15, 0.7, 1.0])
@pytest.mark.parametrize("count", [6, 90])
def test_a_segment_attack_is_caught_and_explained(count, filler):
    planted, fake = attacked(RATINGS, ss.SegmentAttack(filler_size=filler), count, 0)
    found = ss.C45().detect(planted, Context())
    assert found.flagged[fake].mean() >= 0.95
    assert found.flagged[~fake].sum() <= 3
    assert all("FMTD" in found.reasons[user] for user in np.flatnonzero(found.flagged))
    assert "Tree 2" in found.explanation
    assert "then attack" in found.explanation


def test_labelled_fakes_teach_it_another_attack():
    planted, fake = attacked(RATINGS, ss.RandomAttack(filler_size=1.0), 60, 0)
    labels = np.where(fake & (np.arange(len(fake)) % 4 > 0), 1, -1)
    unknown = fake & (labels < 0)
    assert ss.C45().detect(planted, Context()).flagged[unknown].mean() < 0.2
    assert ss.C45().detect(planted, Context(labels=labels)).flagged[unknown].mean() > 0.8


def test_an_unknown_training_item_is_refused():
    with pytest.raises(ss.InputError, match="no item 'x'"):
        ss.C45(segment_items="1+x").check(RATINGS)
