"""A command's options, made from the declarations beside the settings."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Annotated, Any

import typer

from shillscope.core.errors import InputError
from shillscope.core.options import Option, declared

Given = dict[str, Any]
"""The options that were given, under the names of their settings."""


@dataclass(frozen=True)
class From:
    """Marks a `Given` parameter. It stands for the options that `owner` declares."""

    owner: str
    """As `module:name`, so that only the command that runs imports anything heavy."""
    only: tuple[str, ...] = ()

    def options(self) -> dict[str, tuple[str, Option]]:
        """By flag, each with its setting's name."""
        return {
            option.flag or f"--{name.replace('_', '-')}": (name, option)
            for name, option in declared(resolve_name(f"shillscope.{self.owner}"))
            if name in self.only or not self.only
        }


def groups_of(command: Callable[..., None]) -> dict[str, From]:
    return {
        parameter.name: note
        for parameter in inspect.signature(command).parameters.values()
        for note in getattr(parameter.annotation, "__metadata__", ())
        if isinstance(note, From)
    }


def expanded(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer needs it: with a parameter for each option of each group."""
    groups = {name: group.options() for name, group in groups_of(command).items()}

    @functools.wraps(command)
    def run(**values: Any) -> None:
        gathered = {name: _gather(options, values) for name, options in groups.items()}
        command(**values, **gathered)

    parameters = [p for p in inspect.signature(command).parameters.values() if p.name not in groups]
    for options in groups.values():
        parameters += [_parameter(flag, option) for flag, (_, option) in options.items()]
    return with_parameters(run, parameters)


def with_parameters(
    run: Callable[..., None], parameters: list[inspect.Parameter]
) -> Callable[..., None]:
    """Typer reads both the signature and the annotations."""
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _identifier(flag: str) -> str:
    return flag.partition("/")[0].strip("-").replace("-", "_")


def _parameter(flag: str, option: Option) -> inspect.Parameter:
    typed = typer.Option(flag, metavar=option.metavar, help=option.help)
    kind = Annotated[option.kind | None, typed]  # type: ignore[name-defined]
    return inspect.Parameter(
        _identifier(flag), inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind
    )


def _gather(options: dict[str, tuple[str, Option]], values: dict[str, Any]) -> Given:
    """Take one group's options out of `values`."""
    given: Given = {}
    flags: dict[str, str] = {}
    for flag, (name, _) in options.items():
        if (value := values.pop(_identifier(flag))) is not None:
            if name in given:
                raise InputError(f"Give {flags[name]} or {flag}, not both.")
            given[name], flags[name] = value, flag
    return given
