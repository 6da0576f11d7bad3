"""Where to look: shared values whose accounts exist for the same few votes.

The accounts that share one value are a tie. A carrier, a browser or a stock phrase ties people who
do all sorts of things, and is no lead.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
import polars as pl

from shillscope.core.arrays import Array, Longs
from shillscope.scanning.arrays import components
from shillscope.scanning.features.activity import FEW
from shillscope.scanning.features.texts import SHORTEST
from shillscope.scanning.features.traces import Trace, Traces
from shillscope.scanning.model.group import UNANIMOUS
from shillscope.scanning.model.null import NullModel
from shillscope.scanning.model.statistics import MODEL_SLACK, excess

SMALLEST_TIE = 3
CROWD = 8
"""Fewer accounts may be one household, whatever they share."""
NO_FAMILY = 10
"""Smaller ties count together only where more of them meet than the file's households explain."""
DEVOTED = 0.5
"""The share of a tie's accounts that must cast its common votes."""
BRIEF = 4
"""Ratings, on average."""
RARE = 0.05
"""A small tie joins a large one on an item where fewer of its size than this are expected."""

_CELLS = {"value": pl.Int64, "cell": pl.Int64}


def sides(null: NullModel, values: Array) -> Array:
    """2 for a rating that pushes, 0 for one that nukes, and 1 between. Every click pushes."""
    if not null.extremes:
        return np.full(len(values), 2, np.int8)
    push, nuke = (null.widest(vote).cast(values).view(np.int8) for vote in null.extremes)
    return 1 + push - nuke


def meet(
    null: NullModel,
    items: Array,
    side: Array,
    voters: Array,
    size: Array | int,
    events: Array | int,
) -> Array:
    """Whether so many `voters`, of `size` accounts with so many `events`, are no coincidence.

    Long profiles meet on many items by chance. A crowd of short ones has few chances to.
    """
    votes = [null.item_votes[null.widest(vote)][items] for vote in null.extremes or null.votes * 2]
    share = np.where(side == 2, *votes) / len(null.ratings)
    surprise = excess(voters, size, -size * np.expm1(-MODEL_SLACK * events / size * share))
    is_brief = (size >= CROWD - 2) & (events <= BRIEF * size)
    is_clear = (surprise > 4 + np.log(events)) & (voters >= SMALLEST_TIE)
    return is_clear | (is_brief & (surprise > 1.5) & (voters > 1))


def leads(traces: Traces, chosen: list[Trace]) -> Iterator[Longs]:
    """The accounts of each set of ties that meet on the same votes, largest first."""
    tables = [_ties(traces, trace).with_columns(trace=n) for n, trace in enumerate(chosen)]
    if not sum(map(len, tables)):
        return
    ties = pl.concat(tables).with_columns(
        tie=pl.struct("trace", "value").rank("dense") - 1, node=pl.col("cell").rank("dense")
    )
    links, n_ties = ties.filter("linked"), ties["tie"].n_unique()
    edges = links["tie"].to_numpy(), links["node"].to_numpy() + n_ties
    parts = components(*edges, n_ties + len(ties) + 1)
    ties = ties.unique("tie")
    ties = ties.with_columns(part=parts[ties["tie"].to_numpy()])
    found = []
    for part in ties.filter(pl.col("size").sum().over("part") >= CROWD).partition_by("part"):
        values = part["value"].to_numpy()
        holders = [t.holders(values[part["trace"].to_numpy() == n]) for n, t in enumerate(chosen)]
        found.append(np.unique(np.concatenate(holders)))
    yield from largest_first(found)


def copied_on_one_machine(traces: Traces) -> Iterator[Longs]:
    """A crowd that shares a machine and its wording is a lead whatever it rated."""
    owners = traces.null.owners
    for trace, text in product(traces.of("machine"), traces.of("text")):
        entries = trace.entries(np.flatnonzero(trace.sizes >= CROWD))
        entries = entries[text.codes[entries] >= 0]
        uses = {"machine": trace.codes, "text": text.codes, "user": owners}
        pairs = pl.DataFrame({name: codes[entries] for name, codes in uses.items()}).unique()
        machines, wordings, counts = pairs.group_by("machine", "text").len().to_numpy().T
        expected = trace.events[machines] * text.events[wordings] / len(owners)
        kept = (counts >= np.maximum(5 * expected, SMALLEST_TIE)) & ~text.is_form[wordings]
        is_lead = np.bincount(machines, counts * kept, len(trace.sizes)) > DEVOTED * trace.sizes
        kept &= text.sizes[wordings] <= 20 * counts  # Follow no stock phrase.
        for machine in sorted(np.flatnonzero(is_lead), key=lambda value: trace.example[value]):
            writers = text.holders(wordings[kept & (machines == machine)])
            yield np.union1d(trace.holders(np.array([machine])), writers)


def behind_one_address(traces: Traces) -> Iterator[Longs]:
    """Shared machines that also share addresses are a lead, however thinly they spread votes."""
    for machine, place in product(traces.of("machine"), traces.of("place")):
        are_ties = [
            (trace.sizes >= SMALLEST_TIE) & (trace.events <= BRIEF * trace.sizes)
            for trace in (machine, place)
        ]
        both = are_ties[0][machine.codes] & are_ties[1][place.codes]
        machines, places = machine.codes[both], place.codes[both]
        # A mobile carrier's address has shared machines too, but they are a small part of its use.
        kept = (np.bincount(places, minlength=len(place.sizes)) >= 0.4 * place.events)[places]
        pairs = np.unique(machines[kept].astype(np.int64) << 32 | places[kept] + len(machine.sizes))
        nodes, edges = np.unique(np.divmod(pairs, 2**32), return_inverse=True)
        first, second = edges.reshape(2, -1)
        parts = components(first, second, len(nodes))
        is_machine, found = nodes < len(machine.sizes), []
        for part in np.flatnonzero(np.bincount(parts[is_machine]) >= SMALLEST_TIE):
            own = machine.holders(nodes[is_machine & (parts == part)])
            behind = place.holders(nodes[~is_machine & (parts == part)] - len(machine.sizes))
            found.append(np.union1d(own, behind))
        yield from largest_first(found)


def largest_first(found: list[Longs]) -> list[Longs]:
    return sorted(found, key=lambda accounts: (-len(accounts), accounts.tolist()))


def _ties(traces: Traces, trace: Trace) -> pl.DataFrame:
    """A row for each tie and `cell`, which is an item and a side."""
    null, is_tie = traces.null, trace.sizes >= SMALLEST_TIE
    if trace.kind == "text":
        is_tie &= traces.words[trace.example] >= SHORTEST
    cells = _common_votes(null, trace, is_tie)
    if trace.kind == "machine":
        is_tie[cells["value"].to_numpy()] = False
        cells = pl.concat([cells, _scattered_votes(null, trace, is_tie)])
    cells = cells.with_columns(size=trace.sizes[cells["value"].to_numpy()])
    return cells.with_columns(linked=_linked(null, cells))


def _keys(null: NullModel, trace: Trace, entries: Array) -> Longs:
    rows = null.ratings.rows
    keys = trace.codes[entries] * np.int64(null.ratings.n_items)
    keys += rows.indices[entries]
    keys *= 3
    keys += sides(null, rows.values[entries])
    return keys


def _table(null: NullModel, keys: Longs) -> pl.DataFrame:
    return pl.DataFrame(list(np.divmod(keys, 3 * null.ratings.n_items)), _CELLS, orient="col")


def _common_votes(null: NullModel, trace: Trace, is_tie: Array) -> pl.DataFrame:
    """The votes on which a tie agrees, beyond what the items' popularity explains."""
    ratings, keys = null.ratings, _keys(null, trace, is_tie[trace.codes])
    keys.sort()
    cells = keys[1:][keys[1:] == keys[:-1]]
    starts = np.flatnonzero(np.diff(cells, prepend=-1))
    cells, voters = cells[starts], np.diff(starts, append=len(cells)) + 1
    kept = (cells % 3 != 1) & (20 * voters >= trace.sizes[cells // (3 * ratings.n_items)])
    cells, voters = cells[kept], voters[kept]
    raters = keys.searchsorted(cells // 3 * 3 + 3) - keys.searchsorted(cells // 3 * 3)
    values, items = np.divmod(cells // 3, ratings.n_items)
    sizes, events = trace.sizes[values], trace.events[values]
    is_common = meet(null, items, cells % 3, voters, sizes, events) & (voters >= UNANIMOUS * raters)
    is_devoted = np.bincount(values, voters * is_common)[values] >= DEVOTED * sizes
    return _table(null, cells[is_common & is_devoted])


def _scattered_votes(null: NullModel, trace: Trace, is_tie: Array) -> pl.DataFrame:
    """The votes of a crowd on one machine that gives nothing but extremes, on whatever items."""
    crowds = np.flatnonzero(is_tie & (trace.sizes >= CROWD - 2))
    bar = max(3, np.log(len(crowds) + 1))
    crowds = crowds[trace.events[crowds] <= FEW * trace.sizes[crowds]]
    entries, events = trace.entries(crowds), trace.events[crowds]
    places, is_lead = np.arange(len(crowds)).repeat(events), np.zeros(len(crowds), bool)
    for votes in (null.extremes, *([vote] for vote in null.votes)) if null.extremes else ():
        hits = np.bincount(places, sum(null.cast[vote][entries] for vote in votes), len(crowds))
        chance = sum(null.overall[vote] for vote in votes)
        is_lead |= (hits >= UNANIMOUS * events) & (excess(hits, events, events * chance) > bar)
    return _table(null, np.unique(_keys(null, trace, entries[is_lead[places]])))


def _linked(null: NullModel, cells: pl.DataFrame) -> Array:
    """Whether each tie is on its item for the same reason as the others that are.

    Households also vote alike, so small ties must outnumber what the rest of the file predicts.
    """
    sizes, values = cells["size"].to_numpy(), cells["value"].to_numpy()
    distinct, places = np.unique(cells["cell"].to_numpy(), return_inverse=True)
    shares = MODEL_SLACK * null.ratings.item_counts[distinct // 3] / len(null.ratings)
    linked = sizes >= NO_FAMILY
    has_large = np.bincount(places, linked, len(distinct)) > 0
    for size in range(SMALLEST_TIE, NO_FAMILY):
        counted = sizes >= size
        met = np.bincount(places, counted, len(distinct))
        # Estimate the households' rate from the items with no excess of ties, refined twice.
        is_usual = ~has_large & ((met < 3) | (shares[met > 0].sum() > MODEL_SLACK / 3))
        for _ in range(2):
            is_usual = ~has_large & ((met < 3) | (met < 5 * met[is_usual].sum() * shares))
        usual = counted & is_usual[places]
        own = np.bincount(places, counted * np.bincount(values, usual)[values], len(distinct))
        elsewhere = np.maximum(usual.sum() - own, 0) + 0.5 ** (size - SMALLEST_TIE)
        expected, others = elsewhere * shares, np.maximum(met - 1, 0)
        surprise = excess(others, 1e6, expected)
        bar = np.log(np.maximum(elsewhere, 1)) + null.threshold(NO_FAMILY - SMALLEST_TIE)
        linked |= counted & ((surprise > bar) | (has_large & (expected < RARE)))[places]
    return linked
