"""The one error that users see."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad data or a bad setting. The message names the place and the remedy."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence offering the nearest known word, or else all of them."""
    choices = sorted(known)
    near = difflib.get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean {near[0]!r}?" if near else f"Choose from: {', '.join(choices)}."


def missing_extra(extra: str, needed_for: str) -> InputError:
    """The error for an optional library that is not installed."""
    return InputError(
        f'{needed_for} needs an extra. Install it with: pip install "shillscope[{extra}]"'
    )
