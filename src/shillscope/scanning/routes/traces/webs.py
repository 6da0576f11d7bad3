"""Leads made of ties that are each no larger than a household, but overlap.

A family shares its device, its address and perhaps its words, all with the same few people. The
accounts of a campaign share one thing with these and another with those.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from shillscope.core.arrays import Array, Longs
from shillscope.data.events import NO_TIME
from shillscope.scanning.arrays import components
from shillscope.scanning.features.texts import SHORTEST
from shillscope.scanning.features.traces import Trace, Traces
from shillscope.scanning.model.group import UNANIMOUS
from shillscope.scanning.routes.traces.leads import BRIEF, CROWD, largest_first, sides

CHANCE_LINK = 0.05
"""The chance that an account signs up so close to another of those on its item."""


def webs(traces: Traces) -> Iterator[Longs]:
    """Crowds that cast one vote, joined by values that hardly anyone else has."""
    tables = [_ties(traces, trace).with_columns(trace=n) for n, trace in enumerate(traces.shared)]
    ties = pl.concat(tables).filter(pl.col("user").n_unique().over("cell") >= CROWD)
    if not len(ties):
        return
    ties = ties.with_columns(
        voter=pl.struct("cell", "user").rank("dense") - 1,
        tie=pl.struct("cell", "trace", "value").rank("dense"),
    )
    cells, users = ties.unique("voter").sort("voter").select("cell", "user").to_numpy().T
    edges = np.array([ties["voter"].to_numpy(), ties["tie"].to_numpy() + len(users)])
    found = _crowds(users, edges)
    # Families that signed up together may meet by chance, but seldom three of them.
    found += _crowds(users, np.hstack((edges, _signed_up_together(traces, cells, users))), edges)
    yield from largest_first(found)


def _parts(edges: Array) -> Array:
    return components(edges[0], edges[1], edges.max() + 1)


def _crowds(users: Array, edges: Array, fewer: Array | None = None) -> list[Longs]:
    """The connected sets of voters. With `fewer` edges, those that join three such sets."""
    voters = pl.DataFrame({"user": users, "part": _parts(edges)[: len(users)]})
    if fewer is not None:
        voters = voters.with_columns(piece=_parts(fewer)[: len(users)])
        voters = voters.filter(pl.col("piece").n_unique().over("part") >= 3)
    voters = voters.filter(pl.len().over("part") >= CROWD)
    return [part["user"].to_numpy().astype(np.int64) for part in voters.partition_by("part")]


def _ties(traces: Traces, trace: Trace) -> pl.DataFrame:
    """A row for each account and vote that nearly all who share a value with it also cast."""
    null, rows = traces.null, traces.null.ratings.rows
    is_tie = (trace.sizes > 1) & (trace.events <= BRIEF * trace.sizes)
    if trace.kind == "text":
        is_tie &= traces.words[trace.example] >= SHORTEST
    entries = np.flatnonzero(is_tie[trace.codes])
    side, values = sides(null, rows.values[entries]), trace.codes[entries]
    cells = rows.indices[entries].astype(np.int64) * 3 + side
    uses = pl.DataFrame({"cell": cells, "value": values, "user": null.owners[entries]})
    uses = uses.with_columns(least=UNANIMOUS * trace.sizes[values]).filter(side != 1)
    return uses.filter(pl.len().over("cell", "value") >= pl.col("least")).drop("least")


def _signed_up_together(traces: Traces, cells: Array, users: Array) -> Array:
    """Edges between voters on one item, with few of the file's other sign-ups between theirs."""
    signups, everyone = traces.signups[users], traces.signups_in_order
    order = np.lexsort((signups, cells))
    first, second = order[:-1], order[1:]
    between = everyone.searchsorted(signups[second], "right")
    between -= everyone.searchsorted(signups[first])
    voters = np.searchsorted(cells, cells[first], "right") - np.searchsorted(cells, cells[first])
    is_close = (between - 2) * voters <= CHANCE_LINK * len(everyone)
    is_close &= (cells[first] == cells[second]) & (signups[first] != NO_TIME)
    return np.array([first[is_close], second[is_close]])
