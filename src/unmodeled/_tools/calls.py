"""Calls as text."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from unmodeled._arm.calls import Call, Offer, offer_for
from unmodeled._errors import InputError

_CALL = re.compile(r"\s*(\w+)\s*\(([^()]*)\)[\s;,]*")
_MOST_CALLS, _ROUNDING = 200, 1e-3


def parse(text: str, offers: Sequence[Offer]) -> tuple[Call, ...]:
    calls, at = [], 0
    while at < len(text.rstrip()):
        if not (found := _CALL.match(text, at)):
            raise InputError(
                f"Cannot read {text[at:][:40].strip()!r}. Write calls as skill(object, 0.1, 0.2), "
                "with plain numbers, and part them by semicolons."
            )
        calls.append(_legal(_call(found[1], found[2]), offers))
        at = found.end()
    if not 0 < len(calls) <= _MOST_CALLS:
        raise InputError(f"Give from 1 to {_MOST_CALLS} calls. `describe` lists the skills.")
    return tuple(calls)


def written(calls: Iterable[Call]) -> str:
    return "; ".join(map(str, calls))


def _legal(call: Call, offers: Sequence[Offer]) -> Call:
    """Numbers are shown to three places, so one that only rounding put out of range is let in."""
    for offer in offers:
        if (offer.skill, offer.objects, len(offer.arguments)) == (
            call.skill,
            call.objects,
            len(call.arguments),
        ):
            pairs = zip(call.arguments, offer.arguments, strict=True)
            inside = tuple(min(max(value, own.low), own.high) for value, own in pairs)
            if all(abs(a - b) < _ROUNDING for a, b in zip(inside, call.arguments, strict=True)):
                return replace(call, arguments=inside)
    offer_for(call, offers)
    return call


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
