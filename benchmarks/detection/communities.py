"""Communities of a weighted graph, by the Louvain method (Blondel et al. 2008)."""

import numpy as np
from scipy.sparse import csr_array


def louvain(graph, rng):
    """A community for each node: move nodes while modularity grows, merge, and repeat."""
    communities = np.arange(graph.shape[0])
    while True:
        moved = np.unique(_move_nodes(graph, rng), return_inverse=True)[1]
        if moved.max() + 1 == len(moved):
            return communities
        communities = moved[communities]
        merge = csr_array((np.ones(len(moved)), (np.arange(len(moved)), moved)))
        graph = (merge.T @ graph @ merge).tocsr()


def _move_nodes(graph, rng):
    degrees = graph.sum(axis=1)
    labels, totals, whole = np.arange(len(degrees)), degrees.copy(), degrees.sum()
    settled = False
    while not settled:
        settled = True
        for node in rng.permutation(len(labels)):
            span = slice(graph.indptr[node], graph.indptr[node + 1])
            others, own = graph.indices[span], labels[node]
            totals[own] -= degrees[node]
            links = np.bincount(labels[others], graph.data[span] * (others != node), len(labels))
            gains = links - degrees[node] * totals / whole
            best = np.where(links > 0, gains, -np.inf).argmax()
            if links[best] > 0 and gains[best] > gains[own] + 1e-9:
                labels[node], settled = best, False
            totals[labels[node]] += degrees[node]
    return labels
