import numpy as np
from polars.testing import assert_frame_equal

import shillscope as ss
from shillscope.scanning import arrays


def test_the_size_of_a_block_changes_no_result(monkeypatch):
    clean = ss.sample_ratings(400, 300, 12_000, 0)
    ratings = clean.extend(ss.AverageAttack().profiles(clean, 200, 20, np.random.default_rng(0)))

    def tables():
        findings = ss.scan(ratings)
        return findings.users, findings.alerts, findings.explain(item="201").ratings

    whole = tables()
    monkeypatch.setattr(arrays, "BLOCK", 997)
    for in_blocks, at_once in zip(tables(), whole, strict=True):
        assert_frame_equal(in_blocks, at_once, check_exact=True)
