"""Array helpers that several parts of the scan use."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from shillscope.core.arrays import Array, Indices

BLOCK = 1 << 18


def blocks(length: int) -> Iterator[slice]:
    """Slices that cover `range(length)`. A formula applied to each has only small temporaries."""
    return (slice(start, min(start + BLOCK, length)) for start in range(0, length, BLOCK))


def components(first: Array, second: Array, n_nodes: int) -> Indices:
    """Each node's connected component, where an edge joins `first[n]` and `second[n]`."""
    graph = coo_array((np.ones(len(first)), (first, second)), shape=(n_nodes, n_nodes))
    return connected_components(graph, directed=False)[1]
