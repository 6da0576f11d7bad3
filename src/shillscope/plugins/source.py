"""What the user's own recommenders, attacks and detectors share."""

import ast
import copy
import inspect
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from pydantic import InstanceOf

from shillscope.core.arrays import Floats
from shillscope.core.errors import InputError
from shillscope.core.settings import Component, parse_pairs
from shillscope.plugins import user_code

_PLAIN = (bool, int, float, str)


class Source:
    """Makes fresh objects from `module:factory` text, a factory, a class, an object or a function.

    `method` is what such an object must have. A function stands for that method alone.
    """

    def __init__(self, spec: object, method: str, settings: Mapping[str, Any]) -> None:
        self.method, self.settings, self._folder = method, dict(settings), Path.cwd()
        if isinstance(spec, str):
            spec, pairs = user_code.split_address(spec) or (spec.strip(), "")
            self.settings = _arguments(pairs) | self.settings
        self.spec = spec
        self._given_label = self.settings.pop("label", None)
        self._refusal: str | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Source) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("_code", "sample")}

    @cached_property
    def sample(self) -> Any:
        """One object to look at. It is never used, so it stays as the factory made it."""
        return self.call(self._make)

    def fresh(self) -> Any:
        """An object that nothing has trained, even if the factory always returns the same one."""
        sample, made = self.sample, self.call(self._make)
        return self.call(copy.deepcopy, made) if made is sample else made

    def bar(self, reason: str) -> None:
        """Make every later call raise with this reason. `sample` stays available."""
        _ = self.sample
        self._refusal = f"{self.label} {reason}"

    def bound(self, made: Any) -> Callable[..., Any]:
        """The method that the object must have."""
        if hasattr(made, self.method):
            return getattr(made, self.method)
        if is_function(made):
            return made
        raise InputError(
            f"{self.label} gives a {type(made).__name__}, which has no {self.method} method. "
            "See docs/your-own-model.md."
        )

    def call(self, function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        """Run the user's code, which may fail its own work but not end the whole program."""
        if self._refusal:
            raise InputError(self._refusal)
        try:
            return function(*arguments, **keywords)
        except InputError:
            raise
        except SystemExit as error:
            raise InputError(f"{self.label} called exit({error.code!r}).") from error
        except Exception as error:
            raise InputError(f"{self.label} failed with {user_code.explain(error)}") from error

    def call_on(
        self, function: Callable[..., Any], frame: pl.DataFrame, *arguments: Any, **keywords: Any
    ) -> Any:
        """As `call`, with a frame first: a pandas one if that parameter's annotation says so."""
        first = next(iter(signature_of(function).parameters.values()), None)
        wants_pandas = first and re.search(r"\b(pandas|pd)\b", str(first.annotation))
        given = frame.to_pandas() if wants_pandas else frame
        return self.call(function, given, *arguments, **keywords)

    def numbers(self, answer: Any, count: int, what: str) -> Floats:
        """The user's answer as `count` finite floats."""
        try:
            values = np.array(answer if hasattr(answer, "__len__") else list(answer), np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"{self.label} must give {what} as numbers: {error}") from error
        if values.shape not in ((count,), (count, 1)):
            raise InputError(
                f"{self.label} must give {count:,} {what}, but gave an array of shape "
                f"{values.shape}."
            )
        if bad := int((~np.isfinite(values)).sum()):
            raise InputError(f"{self.label} gave NaN or infinity for {bad:,} of {count:,} {what}.")
        return values.ravel()

    @property
    def label(self) -> str:
        if self._given_label is not None:
            return str(self._given_label)
        name, settings = _describe(self.spec)
        pairs = ",".join(f"{key}={value}" for key, value in (settings | self.settings).items())
        return f"{name}:{pairs}" if pairs else name

    @property
    def address(self) -> str | None:
        """The `module:factory` text that loads this again, if there is one."""
        if isinstance(self.spec, str):
            return self.spec
        module, name = (getattr(self.spec, key, "<>") for key in ("__module__", "__qualname__"))
        reachable = module != "__main__" and "<" not in name and not inspect.ismethod(self.spec)
        return f"{module}:{name}" if reachable else None

    @cached_property
    def _code(self) -> Any:
        return user_code.load(self.spec, self._folder) if isinstance(self.spec, str) else self.spec

    def _make(self) -> Any:
        code = self._code
        if inspect.isclass(code):
            return code(**self.settings)
        if not is_function(code):
            if self.settings:
                raise InputError(f"{self.label} is already built, so it takes no settings.")
            return code
        signature = signature_of(code)
        signature.bind_partial(**self.settings)
        try:
            signature.bind(**self.settings)
        except TypeError:  # It needs the ratings, so it is no factory but the method itself.
            return partial(code, **self.settings)
        return code(**self.settings)

    def _identity(self) -> tuple[str, str]:
        return self.label, self.address or str(id(self.spec))


class Plugin(Component):
    """A component that runs the user's code."""

    name = "plugin"
    thread_safe = False

    source: InstanceOf[Source]

    @property
    def label(self) -> str:
        return self.source.label

    def spec(self) -> dict[str, Any]:
        settings = {
            key: value if _is_plain(value) else repr(value)
            for key, value in self.source.settings.items()
        }
        own = self.model_dump(mode="json", exclude={"source"})
        return {"name": self.source.address or self.label, "label": self.label, **settings, **own}

    def fingerprint(self) -> str | None:
        # An object from a running program can hold state that no file shows.
        text = self.source.spec
        if not isinstance(text, str) or not _is_plain(list(self.source.settings.values())):
            return None
        digest = user_code.digest(text)
        return digest and f"{self.spec()!r} {digest}"


def is_function(code: object) -> bool:
    return inspect.isroutine(code) or isinstance(code, partial)


def signature_of(code: Callable[..., Any]) -> inspect.Signature:
    """Compiled code may have no signature. It is then taken to accept anything."""
    try:
        return inspect.signature(code)
    except ValueError:
        return inspect.signature(lambda *arguments: None)


def columns_of(answer: Any, *names: str) -> list[list[Any]] | None:
    """These columns of any library's frame. None if the answer is no frame that has them."""
    frame = nw.from_native(answer, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame) and set(names) <= set(frame.columns):
        return [frame[name].to_list() for name in names]
    return None


def _arguments(text: str) -> dict[str, Any]:
    """Read `key=value,key=value`. Keys keep their case, as other people's arguments need."""
    keys = (part.partition("=")[0].strip().replace("-", "_") for part in text.split(","))
    spelling = {key.lower(): key for key in keys}
    return {spelling[key]: _literal(value) for key, value in parse_pairs(text).items()}


def _literal(text: str) -> Any:
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval(text.title() if text.lower() in ("true", "false") else text)
    return text


def _is_plain(value: object) -> bool:
    if isinstance(value, dict):
        return _is_plain(list(value.items()))
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, _PLAIN)


def _describe(spec: object) -> tuple[str, dict[str, Any]]:
    """A name, and for an object the simple arguments in which it differs from its class's."""
    if isinstance(spec, str):
        return spec, {}
    if isinstance(spec, partial):
        return _describe(spec.func)[0], dict(spec.keywords)
    if inspect.isclass(spec) or inspect.isroutine(spec):
        return spec.__name__.strip("<>"), {}
    changed = {}
    for key, parameter in signature_of(type(spec)).parameters.items():
        value = getattr(spec, key, None)
        if isinstance(value, _PLAIN) and parameter.default not in (None, value):
            changed[key] = value
    return type(spec).__name__, changed
