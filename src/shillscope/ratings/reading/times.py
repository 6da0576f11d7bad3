"""Times as people write them, to microseconds since 1970. Times with no zone are UTC."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from shillscope.core.arrays import Longs
from shillscope.core.errors import InputError
from shillscope.ratings.matrix import NO_TIME
from shillscope.ratings.reading.table import quoted
from shillscope.ratings.reading.values import MISSING, magnitude, mostly, numbers_of

SECOND = 10**6
_UNITS = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}
_UNIT_NAMES = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
_ORDERS = {"day-first": "%d %m", "month-first": "%m %d"}
_PLAIN_DATES = ("%Y %m %d", "%d %B %Y", "%B %d %Y", "%d %B %y", "%B %d %y", "%Y %B %d", "%Y%m%d")
_CLOCKS = ("", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S%.f %p", " %I:%M %p", " %H%M%S")
_EXCEL_1970 = 25569
_YEAR = 31_556_952 * SECOND
_LATEST = 8029 * _YEAR
_DATE = r"(?i)\d{1,4}[-./ ]+\d{1,2}[-./, ]+\d{2,4}|\d{4}-\d\d-\d|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W+\d"

Error = Callable[[int, str], InputError]
"""Words the problem of the row at an index."""


def looks_like_times(cells: Sequence[str]) -> bool:
    return magnitude(cells) >= 1e7 or mostly(lambda c: len(c) < 50 and re.search(_DATE, c), cells)


def looks_like_clock(cells: Sequence[str]) -> bool:
    return mostly(lambda cell: re.fullmatch(r"(?i)\d\d?:\d\d[\d:.]*\s*([ap]m)?", cell), cells)


def parse_times(
    column: pl.Series, form: str | None, named_date: bool, error: Error
) -> tuple[Longs, str]:
    """The times in a column of integers or text, and how they were read."""
    if form is not None and form not in (*_UNITS, *_ORDERS, "excel") and "%" not in form:
        raise InputError(
            f"{form!r} is not a time format. Give --time-format day-first, month-first, "
            "s, ms, us, ns, excel, or a pattern such as %d.%m.%Y."
        )
    if form is not None and "%" in form:
        column = column.cast(pl.String)
    if column.dtype == pl.String:
        times, how = _from_text(column, form, named_date, error)
    else:
        times, how = _from_numbers(column, form, named_date)
    for row in (column.is_not_null() & times.is_null()).arg_true():
        raise error(
            row,
            f"{quoted(str(column[row]))} is not a time. Correct it, give its pattern "
            "(--time-format %d.%m.%Y), or leave times out (--columns time=none).",
        )
    return times.fill_null(NO_TIME).to_numpy(), how


def tidy_times(texts: pl.Series) -> pl.Series:
    """One block's times as integers if all are, which saves memory, and null where missing."""
    whole = texts.cast(pl.Int64, strict=False)
    if not whole.has_nulls():
        return whole
    texts = texts.str.strip_chars()
    texts = texts.set(
        texts.str.to_lowercase().is_in([*MISSING, "0000-00-00", "0000-00-00 00:00:00"]), None
    )
    whole = texts.cast(pl.Int64, strict=False)
    return whole if whole.null_count() == texts.null_count() else texts


def _from_numbers(numbers: pl.Series, form: str | None, named_date: bool) -> tuple[pl.Series, str]:
    values = numbers.cast(pl.Float64)
    present = values.drop_nulls()
    if not len(present):
        return values.cast(pl.Int64), "empty"
    if form not in (*_UNITS, "excel"):
        for digits, pattern in ((8, "%Y%m%d"), (14, "%Y%m%d%H%M%S")):
            if present.is_between(19 * 10 ** (digits - 2), 21 * 10 ** (digits - 2)).all():
                dates = _strptime(values.cast(pl.Int64).cast(pl.String), pattern)
                if 2 * dates.count() > len(present):
                    return dates, "dates"
        form = "excel" if named_date and present.is_between(10_000, 80_000).all() else None
    if form == "excel":
        micros, how = ((values - _EXCEL_1970) * 86_400).round(3) * SECOND, "Excel dates"
    elif form is not None:
        micros, how = values * _UNITS[form], _UNIT_NAMES[form]
    else:
        # 10^11 is the year 5138 in seconds and 1973 in milliseconds, so size tells the unit.
        size = values.abs()
        steps = (size >= 1e11).cast(pl.UInt8) + (size >= 1e14) + (size >= 1e17)
        micros = values * pl.Series(list(_UNITS.values())).gather(steps)
        units = [list(_UNIT_NAMES.values())[step] for step in steps.drop_nulls().unique().sort()]
        how = " and ".join(units)
    micros = micros.round().cast(pl.Int64, strict=False)
    return micros.set(~micros.is_between(-_LATEST, _LATEST).fill_null(True), None), how


def _from_text(
    column: pl.Series, form: str | None, named_date: bool, error: Error
) -> tuple[pl.Series, str]:
    if form is not None and "%" in form:
        return _strptime(column, form), f"dates as {form}"
    # Most dates are ISO 8601, which needs no search.
    iso = _strptime(
        column, "%Y-%m-%dT%H:%M:%S%.f" if "T" in column.drop_nulls()[0] else "%Y-%m-%d %H:%M:%S%.f"
    )
    if iso.null_count() == column.null_count():
        return iso, "dates"
    texts = column.drop_nulls().unique(maintain_order=True)
    numbers = pl.Series(numbers_of(texts)).fill_nan(None)
    times, how = _from_numbers(numbers, form, named_date)
    if numbers.has_nulls():
        dates, how = _from_dates(
            texts.set(numbers.is_not_null(), None),
            form,
            lambda index, problem: error((column == texts[index]).arg_true()[0], problem),
        )
        times = times.fill_null(dates)
    return column.replace_strict(texts, times, default=None, return_dtype=pl.Int64), how


def _from_dates(texts: pl.Series, form: str | None, error: Error) -> tuple[pl.Series, str]:
    plain = _normalised(texts)
    certain = _by_patterns(plain, _PLAIN_DATES)
    rest = plain.set(certain.is_not_null(), None)
    readings = {
        order: _by_patterns(rest, (f"{pattern} %Y", f"{pattern} %y"))
        for order, pattern in _ORDERS.items()
        if form not in _ORDERS or form == order
    }
    order = max(readings, key=lambda order: readings[order].count())
    best = readings[order]
    for other in readings.values():
        if other.count() == best.count() and (differ := other.ne_missing(best)).any():
            index = differ.arg_true()[0]
            raise error(
                index,
                f"day and month cannot be told apart in dates such as {quoted(texts[index])}. "
                "Add --time-format day-first or --time-format month-first.",
            )
    return certain.fill_null(best), f"dates, {order.replace('-', ' ')}" if best.count() else "dates"


def _normalised(texts: pl.Series) -> pl.Series:
    """The date's parts with single spaces between, then the clock, then any offset."""
    steps = (
        (r"\s+", " "),
        (r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", ""),
        (r"(?i)(\d)(st|nd|rd|th)\b", "${1}"),
        (r"(\d)(T| at |, )(\d\d?:|\d{6})", "${1} ${3}"),
        (r"^(\w+ \d+) (\d+:[\d:]+)( \S+)? (\d{4})$", "${1} ${4} ${2}${3}"),
        (r"^(\w+)[-./, ]+(\w+)[-./, ]+(\d+)\.?", "${1} ${2} ${3}"),
        (r"(?i)\bsept\b", "Sep"),
        (r"(:\d\d),(\d)", "${1}.${2}"),
        (r"(?i) ?(Z|UTC|GMT)$", ""),
        (r"(?i)(\d)([ap]m)\b", "${1} ${2}"),
        (r"(?i) ?(?:UTC|GMT)?([-+]\d\d(:?\d\d)?)$", " ${1}"),
    )
    for pattern, replacement in steps:
        texts = texts.str.replace_all(pattern, replacement)
    return texts


def _by_patterns(texts: pl.Series, dates: Sequence[str]) -> pl.Series:
    """Try on all the texts each pattern that fits one example of some shape."""
    times = pl.Series([None], dtype=pl.Int64).new_from_index(0, len(texts))
    shapes = texts.str.replace_all(r"\d", "0").str.replace_all("[A-Za-z]+", "a")
    frame = pl.DataFrame({"text": texts, "shape": shapes}).drop_nulls()
    examples = frame.group_by("shape").head(200)["text"]
    if not len(examples):
        return times
    for date in dates:
        for clock in _CLOCKS:
            for zone in ("", " %#z") if clock else ("",):
                pattern = date + clock + zone
                start = r"^\d{4}" if date.startswith("%Y") else ""
                if _strptime(examples.filter(examples.str.contains(start)), pattern).count():
                    times = times.fill_null(_strptime(texts, pattern))
    return times


def _strptime(texts: pl.Series, pattern: str) -> pl.Series:
    """Null where a text does not fit. `%Y` would take the 20 in `04/11/20` for the year 20."""
    try:
        moments = texts.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
    except pl.exceptions.PolarsError as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{pattern!r} does not work as --time-format: {cause}") from None
    micros = moments.dt.epoch("us")
    return micros.set((micros < -900 * _YEAR).fill_null(False), None)
