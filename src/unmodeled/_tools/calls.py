"""Calls as text."""

import math
import re
from collections.abc import Iterable

from unmodeled._errors import InputError
from unmodeled._robot.calls import Call

_CALL = re.compile(r"\s*(\w+)\s*\(([^()]*)\)[\s;,]*")
_MOST_CALLS = 200


def parse(text: str) -> tuple[Call, ...]:
    calls, at = [], 0
    while at < len(text.rstrip()):
        if not (found := _CALL.match(text, at)):
            raise InputError(
                f"Cannot read {text[at:][:40].strip()!r}. Write calls as skill(object, 0.1, 0.2), "
                "with plain numbers, and part them by semicolons."
            )
        calls.append(_call(found[1], found[2]))
        at = found.end()
    if not 0 < len(calls) <= _MOST_CALLS:
        raise InputError(f"Give from 1 to {_MOST_CALLS} calls. `describe` lists the skills.")
    return tuple(calls)


def written(calls: Iterable[Call]) -> str:
    return "; ".join(map(str, calls))


def _call(skill: str, inside: str) -> Call:
    objects, numbers = [], []
    for word in filter(None, (part.strip(" \t\n'\"") for part in inside.split(","))):
        if "=" in word:
            raise InputError(f"In {skill}({inside}), give the values in order and without names.")
        try:
            number = float(word)
        except ValueError:
            number = math.nan
        if math.isfinite(number):
            numbers.append(number)
        else:
            objects.append(word)
    return Call(skill, tuple(objects), tuple(numbers))
