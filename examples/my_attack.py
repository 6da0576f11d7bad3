"""Try your own attack.

Run this file, or from its folder: shillscope audit ratings.csv --attack my_attack:bestsellers
"""

import polars as pl

import shillscope as ss


def bestsellers(ratings, target, count, rng, filler, scale):
    """Give the target the top rating, and each of some much-rated items the bottom one."""
    others = ratings.filter(pl.col("item") != target).group_by("item").len()
    pool = others.sort(["len", "item"], descending=True)["item"].head(2 * filler).to_list()
    rows = []
    for account in range(count):
        rows.append((account, target, scale.high))
        rows += [(account, str(item), scale.low) for item in rng.permutation(pool)[:filler]]
    return pl.DataFrame(rows, schema=["user", "item", "rating"], orient="row")


if __name__ == "__main__":
    result = ss.audit(
        ss.sample_ratings(300, 200),
        recommenders=["mf"],
        attacks=["average", bestsellers],
        attack_sizes=[0.03],
        targets=6,
        reach=0,
    )
    print(result.summary.select("attack", "prediction_shift", "hit_ratio_gain"))
