import numpy as np
import pytest
from tables import ratings_of, table_of

import shillscope as ss

nan = np.nan
RATINGS = ratings_of(
    [
        [5, 5, 4, 1, nan],
        [4, 4, 5, nan, 2],
        [nan, 5, 1, 5, 5],
        [1, nan, nan, 5, 5],
        [nan, 4, 4, 5, 5],
    ]
)


def test_the_segment_is_what_the_targets_fans_like():
    attack = ss.SegmentAttack(selected_items=2, filler_size=1.0)
    rows = attack.profiles(RATINGS, 0, 3, np.random.default_rng(0)).rows
    assert (table_of(rows, 5) == [5, 5, 5, 1, 1]).all()
    assert attack.audience(RATINGS, 0).tolist() == [0, 1, 4]


def test_named_items_leave_the_target_out():
    assert ss.SegmentAttack(segment_items=("i4", "i0", "i3")).selected(RATINGS, 0).tolist() == [
        3,
        4,
    ]


def test_an_unknown_item_is_refused():
    with pytest.raises(ss.InputError, match="no item 'i9'"):
        ss.SegmentAttack(segment_items=("i9",)).check(RATINGS)


def test_the_horror_segment_has_144_users(movielens):
    attack = ss.SegmentAttack(segment_items=(183, 185, 200, 234, 443))
    assert len(attack.audience(movielens, 0)) == 144
