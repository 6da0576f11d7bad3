import numpy as np
import pytest
from tables import table_of

import shillscope as ss

RATINGS = ss.sample_ratings(300, 200)


@pytest.mark.parametrize(("intent", "vote"), [("push", 5), ("nuke", 1)])
def test_each_account_serves_part_of_the_campaign(intent, vote):
    attack = ss.MultiTargetAttack(intent=intent, targets=8, overlap=0.25)
    targets = attack.campaign(RATINGS, 7)
    assert (targets[0], len(set(targets))) == (7, 8)
    rows = attack.profiles(RATINGS, 7, 400, np.random.default_rng(0)).rows
    votes = table_of(rows, 200)[:, targets]
    assert (np.isfinite(votes).sum(axis=1) == 2).all()
    assert set(votes[np.isfinite(votes)]) == {vote}
    np.testing.assert_allclose(np.isfinite(votes).mean(axis=0), 0.25, atol=0.08)


def test_the_other_targets_are_about_as_popular():
    target = int(RATINGS.by_popularity[100])
    counts = RATINGS.item_counts[ss.MultiTargetAttack().campaign(RATINGS, target)]
    assert counts.max() < 2 * counts.min()


def test_a_single_account_serves_the_given_target():
    for seed in range(10):
        rows = ss.MultiTargetAttack().profiles(RATINGS, 7, 1, np.random.default_rng(seed)).rows
        assert 7 in rows.indices
