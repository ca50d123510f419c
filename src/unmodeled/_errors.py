"""The error that bad input raises, and help with wording it."""

import difflib
from collections.abc import Iterable
from importlib.util import find_spec

_MOST_NAMES_LISTED = 20


class InputError(ValueError):
    """A file, option or expression is wrong. The message names the cause and the remedy."""


def choices(name: str, known: Iterable[str], what: str) -> str:
    """A sentence that offers the nearest of the `known` names, or else lists them."""
    names = {candidate.casefold(): candidate for candidate in known}
    if not names:
        return f"There are no {what}."
    close = difflib.get_close_matches(name.casefold(), names, n=1, cutoff=0.7)
    if close:
        return f"Did you mean {names[close[0]]!r}?"
    listed = ", ".join(map(repr, list(names.values())[:_MOST_NAMES_LISTED]))
    more = len(names) - _MOST_NAMES_LISTED
    return f"The {what} are {listed}" + (f" and {more} more." if more > 0 else ".")


def require(extra: str, what: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise InputError(
            f"{what} needs the extra `{extra}`. In a clone, run: pip install '.[{extra}]'"
        )
