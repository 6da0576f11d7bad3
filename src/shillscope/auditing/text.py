"""An audit's result as one screen of plain text. The report has the rest."""

import textwrap
from collections.abc import Iterable

import polars as pl

from shillscope.auditing.advice import with_command
from shillscope.auditing.analysis import Analysis
from shillscope.auditing.sampling import BANDS
from shillscope.auditing.tables import KEYS
from shillscope.auditing.trials import Row
from shillscope.auditing.verdict import band_name, headline, price, subject

_WIDTH = 100
_MOST_ROWS = 12


def audit_text(result: Analysis) -> str:
    failed = [f"{name} failed: {note}" for name, note, _ in result.failures.head(3).rows()]
    parts = [_wrapped(failed), _costs(result) or _wrapped(result.verdict[:_MOST_ROWS])]
    if (changes := result.changes) is not None and len(changes) and not changes["fallen"].any():
        parts.append("No cost has clearly fallen since the baseline.")
    parts.append(_wrapped([*result.advice[:2], result.notes[0], *_omissions(result)]))
    return "\n\n".join(filter(None, parts))


def _omissions(result: Analysis) -> list[str]:
    """What was asked for and not done, unless the gate says so."""
    plan = result.plan
    dropped = set(plan.intents) - {attack.goal for attack in plan.attacks}
    reasons = [note for note in result.notes if any(intent in note for intent in dropped)]
    uncompared = [note for note in result.notes if note.startswith("Nothing was compared")]
    return reasons[:1] + [note for note in uncompared if note not in result.gate]


def _wrapped(sentences: Iterable[str]) -> str:
    """A command stays on one line, to be copied."""
    return "\n".join(
        textwrap.fill(words, _WIDTH, subsequent_indent="  ", break_on_hyphens=False)
        + (command and f"\n    {command}")
        for words, command in map(with_command, sentences)
    )


def _costs(result: Analysis) -> str:
    opening = headline(result.plan, result.cost, result.nuke_cost)
    if opening is None:
        return ""
    undefended, defended = (pl.col("defence").is_null() == flag for flag in (True, False))
    columns = {
        "to push": _cells(result.cost.filter(undefended, band="all")),
        **{
            band_name(band): _cells(result.cost.filter(undefended, band=band), True)
            for band in BANDS
        },
        "defended": _cells(result.cost.filter(defended, band="all"), True),
        "to sink": _cells(result.nuke_cost.filter(undefended, band="all"), True),
        "nDCG@10": {
            _name(row): f"{row['ndcg']:.3f}"
            for row in result.accuracy.filter(undefended).drop_nulls("ndcg").to_dicts()
        },
    }
    columns = {title: cells for title, cells in columns.items() if cells}
    names = list(dict.fromkeys(name for cells in columns.values() for name in cells))
    table = [["Median accounts", *columns]]
    table += [[name, *(cells.get(name, "") for cells in columns.values())] for name in names]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
    if (more := len(names) - _MOST_ROWS) > 1:
        lines[-more:] = [f"and {more} more, in the report"]
    return "\n".join([_wrapped([opening]), *lines])


def _cells(cost: pl.DataFrame, brief: bool = False) -> dict[str, str]:
    cells = {_name(row): price(row) for row in cost.to_dicts()}
    return {name: text.partition(" (")[0] for name, text in cells.items()} if brief else cells


def _name(row: Row) -> str:
    return subject(row | {KEYS[-1]: None})
