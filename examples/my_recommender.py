"""Audit your own recommender.

Run this file, or from its folder: shillscope audit ratings.csv --recommender my_recommender:Means
"""

import polars as pl

import shillscope as ss


class Means:
    """Each item's mean rating, pulled towards the mean of all ratings when it has few."""

    def __init__(self, damping=10):
        self.damping = damping

    def fit(self, ratings):
        overall = ratings["rating"].mean()
        damped = (pl.col("rating").sum() + self.damping * overall) / (pl.len() + self.damping)
        self.means = dict(ratings.group_by("item").agg(damped).iter_rows())

    def predict(self, users, items):
        return [self.means[item] for item in items]


if __name__ == "__main__":
    result = ss.audit(
        ss.sample_ratings(300, 200),
        recommenders=[Means(damping=1), Means(damping=50)],
        attacks=["average"],
        attack_sizes=[0.03],
        targets=6,
        reach=0,
    )
    print(result.summary.select("recommender", "prediction_shift", "hit_ratio_gain"))
