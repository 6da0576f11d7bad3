"""The options that override each guess about a file."""

import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, fields
from typing import Annotated, Any

from shillscope.core.errors import InputError, suggest
from shillscope.core.options import Option
from shillscope.data.scale import CLICKS, Counts, Scale

_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}


@dataclass(frozen=True)
class Options:
    columns: Annotated[
        str | Sequence[str] | Mapping[str, Any] | None,
        Option(
            "Each column's role in order, where a dash skips one (item,user,-,rating), or some "
            "roles by name or by number from 1 (rating=Stars,time=none). rating=none reads clicks. "
            "Further roles: count, event, address, device, session, signup, verified, text.",
            "ROLES",
        ),
    ] = None
    scale: Annotated[
        Scale | None,
        Option(
            "The ratings' scale, which each must be on, or counts or clicks. Default: the data's.",
            "LOW:HIGH[:STEP]",
        ),
    ] = None
    weights: Annotated[
        Mapping[str, float] | None,
        Option("What each type of event is worth: view=1,purchase=5. 0 leaves one out.", "WEIGHTS"),
    ] = None
    accounts: Annotated[
        Any, Option("A table of each user's address, device or sign-up time.", "FILE")
    ] = None
    table: Annotated[str | None, Option("The table or view of a database.", "NAME")] = None
    query: Annotated[str | None, Option("A SELECT, in place of --table.", "SQL")] = None
    not_rated: Annotated[
        tuple[str, ...], Option("A value that means no rating.", "VALUE", kind=list[str])
    ] = ()
    time_format: Annotated[
        str | None,
        Option("day-first, month-first, s, ms, us, ns, excel, or a pattern: %d.%m.%Y.", "FORMAT"),
    ] = None
    layout: Annotated[
        str | None,
        Option(
            "A row for each rating, a column for each item, or a list of items for each user.",
            "long|wide|lists",
        ),
    ] = None
    delimiter: Annotated[str | None, Option("What separates columns, or tab or space.", "TEXT")] = (
        None
    )
    header: Annotated[
        bool | None,
        Option("Whether a row names the columns.", flag="--header/--no-header", kind=bool),
    ] = None
    skip_rows: Annotated[
        int | None, Option("How many lines come before the table.", "N", kind=int)
    ] = None
    sheet: Annotated[str | None, Option("The sheet of a workbook.", "NAME")] = None
    encoding: Annotated[
        str | None, Option("Of the text files read, labels and titles too, such as cp1251.", "NAME")
    ] = None

    @classmethod
    def of(cls, **given: Any) -> "Options":
        """Check options as a user gives them. None leaves one to be guessed."""
        known = [field.name for field in fields(cls)]
        for name in given.keys() - known:
            raise InputError(f"There is no reading option {name!r}. {suggest(name, known)}")
        parsers: dict[str, Callable[[Any], Any]] = {
            "scale": _scale,
            "weights": _weights,
            "not_rated": _texts,
            "layout": _layout,
            "delimiter": _delimiter,
            "skip_rows": _count,
            "encoding": _encoding,
        }
        values = {name: value for name, value in given.items() if value is not None}
        if {"table", "query"} <= values.keys():
            raise InputError("Give --table or --query, not both.")
        return cls(**values | {k: parsers[k](v) for k, v in values.items() if k in parsers})

    def given(self) -> dict[str, Any]:
        """The options that are set, as `of` takes them."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        if not self.not_rated:
            del given["not_rated"]
        if self.scale is not None and self.scale.is_counts:
            given["scale"] = "counts"
        elif self.scale is not None:
            given["scale"] = [number for number in astuple(self.scale) if number is not None]
        return given

    def flags(self) -> list[str]:
        """As a command takes them, with a blank to fill for a query or another file."""
        flags = []
        for name, value in self.given().items():
            flag = f"--{name.replace('_', '-')}"
            if name == "header":
                flags.append(flag if value else "--no-header")
            elif name == "not_rated":
                flags += [f"{flag}={text}" for text in value]
            else:
                value = {"query": "SQL", "accounts": "FILE"}.get(name, value)
                if isinstance(value, Mapping):
                    value = [f"{key}={'none' if v is None else v}" for key, v in value.items()]
                if isinstance(value, list | tuple):
                    value = (":" if name == "scale" else ",").join(map(str, value))
                flags.append(f"{flag}={value}")
        return flags


def _scale(given: Any) -> Scale:
    if isinstance(given, Scale):
        return given
    if isinstance(given, str) and given in ("counts", "clicks"):
        return Counts(1, 1) if given == "counts" else CLICKS
    try:
        parts = given.replace(",", ":").split(":") if isinstance(given, str) else given
        numbers = [float(part) for part in parts]
    except (TypeError, ValueError):
        numbers = []
    if len(numbers) not in (2, 3):
        raise InputError(f"{given!r} is not a scale. Write --scale 1:5, or 0.5:5:0.5 with a step.")
    return Scale(*numbers)


def _weights(given: Any) -> dict[str, float]:
    try:
        parts = (
            [p.split("=") for p in given.split(",")] if isinstance(given, str) else given.items()
        )
        weights = {str(name).strip().lower(): float(weight) for name, weight in parts}
        if len(weights) == len(parts) and all(0 <= weight < 1e9 for weight in weights.values()):
            return weights
    except (AttributeError, TypeError, ValueError):
        pass
    raise InputError(
        f"{given!r} does not work as --weights. Name each event once, with a number of 0 or "
        "more: view=1,purchase=5."
    )


def _texts(given: Any) -> tuple[str, ...]:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return tuple(map(str, given if several else [given]))


def _layout(given: str) -> str:
    if given not in ("long", "wide", "lists"):
        raise InputError(f"There is no layout {given!r}. Choose --layout long, wide or lists.")
    return given


def _delimiter(given: str) -> str:
    if not given or set(given) & set('"\r\n'):
        raise InputError(f"{given!r} cannot separate columns. Give another --delimiter.")
    return _DELIMITERS.get(given.lower(), given)


def _count(given: Any) -> int:
    if not isinstance(given, int) or given < 0:
        raise InputError(f"--skip-rows takes a number of lines, 0 or more, not {given!r}.")
    return given


def _encoding(given: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding=given)
    except LookupError:
        raise InputError(
            f"There is no text encoding {given!r}. Common ones are utf-8, cp1252 and utf-16."
        ) from None
    return given
