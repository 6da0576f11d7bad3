"""The peer libraries, each called in the fastest way that it allows.

They get integer ids and our settings. Whatever does not change between trials is built once.
"""

import numpy as np
import pandas as pd
import surprise
from implicit.cpu.als import AlternatingLeastSquares
from lenskit.als import BiasedMFScorer
from lenskit.data import ItemList, RecQuery, from_interactions_df
from lenskit.knn import ItemKNNScorer, UserKNNScorer
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

import shillscope as ss

MF, IMPLICIT_MF = ss.MatrixFactorization(), ss.ImplicitMF()


def frame_of(ratings):
    rows = ratings.rows
    return pd.DataFrame({"user_id": rows.owners(), "item_id": rows.indices, "rating": rows.values})


class LensKit:
    kinds = ("user-knn", "item-knn", "mf")

    def __init__(self, kind, ratings):
        self.kind, self.ratings, self.queries = kind, ratings, {}

    def fit(self, frame):
        self.scorer = {
            "user-knn": lambda: UserKNNScorer(max_nbrs=20, min_sim=0.1),
            "item-knn": lambda: ItemKNNScorer(max_nbrs=20),
            "mf": lambda: BiasedMFScorer(embedding_size=MF.factors, epochs=MF.sweeps),
        }[self.kind]()
        self.data = from_interactions_df(frame)
        self.scorer.train(self.data)

    def _query(self, user):
        if user not in self.queries:  # Factors are looked up by id, with no fold-in.
            history = None if self.kind == "mf" else self.data.user_row(user)
            self.queries[user] = RecQuery(user_id=user, user_items=history)
        return self.queries[user]

    def predict(self, users, items):
        items = ItemList(item_ids=np.asarray(items))
        return [self.scorer(self._query(user), items).scores() for user in users]

    def top(self, users):
        items = ItemList.from_vocabulary(self.data.items)
        ids, rows = items.ids(), self.ratings.rows
        scores = np.full((len(users), self.ratings.n_items), -np.inf)
        for place, user in enumerate(users):
            scores[place, ids] = self.scorer(self._query(user), items).scores()
            scores[place, rows.indices[rows.span(user)]] = -np.inf
        return best_ten(np.nan_to_num(scores, nan=-np.inf))


class Surprise:
    kinds = ("user-knn", "item-knn", "mf")

    def __init__(self, kind, ratings):
        self.kind, self.ratings = kind, ratings

    def fit(self, frame):
        similarity = {"name": "pearson", "user_based": self.kind == "user-knn"}
        self.model = (
            surprise.SVD(n_factors=MF.factors, random_state=0)
            if self.kind == "mf"
            else surprise.KNNWithMeans(k=20, sim_options=similarity, verbose=False)
        )
        reader = surprise.Reader(rating_scale=(self.ratings.scale.low, self.ratings.scale.high))
        self.train = surprise.Dataset.load_from_df(frame, reader).build_full_trainset()
        self.model.fit(self.train)

    def predict(self, users, items):
        return [[self.model.predict(user, item).est for item in items] for user in users]

    def top(self, users):
        if self.kind != "mf":
            return best_ten(np.array(self.predict(users, range(self.ratings.n_items))))
        # Surprise has no batch call, but its factors allow one.
        inner = [self.train.to_inner_uid(user) for user in users]
        return best_ten(self.model.pu[inner] @ self.model.qi.T + self.model.bi)


class Implicit:
    """It fits no rating values, so its job is that of `implicit-mf`."""

    kinds = ("implicit-mf",)

    def __init__(self, kind, ratings):
        self.ratings = ratings

    def fit(self, frame):
        ones = np.ones(len(frame), np.float32)
        self.clicks = csr_matrix((ones, (frame["user_id"], frame["item_id"])))
        with threadpool_limits(1, "blas"):  # As its docs ask: it has threads of its own.
            self.model = AlternatingLeastSquares(IMPLICIT_MF.factors, iterations=IMPLICIT_MF.sweeps)
            self.model.fit(self.clicks, show_progress=False)

    def top(self, users):
        return self.model.recommend(users, self.clicks[users], N=10)[0]


def best_ten(scores):
    return np.argpartition(-scores, 10, axis=1)[:, :10]


def peers_for(kind, ratings):
    return [peer(kind, ratings) for peer in (LensKit, Surprise, Implicit) if kind in peer.kinds]
