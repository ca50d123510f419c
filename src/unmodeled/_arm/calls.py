"""Skill calls, and descriptions of the calls that may be made, as plain data."""

from collections.abc import Sequence, Sized
from dataclasses import dataclass
from typing import Literal

from unmodeled._errors import InputError, choices

_SLACK = 1e-9


@dataclass(frozen=True)
class Call:
    """A skill, the things, regions or switches that it is aimed at, and its numbers."""

    skill: str
    objects: tuple[str, ...] = ()
    arguments: tuple[float, ...] = ()

    def __str__(self) -> str:
        parts = (*self.objects, *(f"{value:.3f}" for value in self.arguments))
        return f"{self.skill}({', '.join(parts)})"


@dataclass(frozen=True)
class Argument:
    """A number and its range. Where `low` equals `high` there is nothing to choose."""

    name: str
    low: float
    high: float
    unit: str = ""


@dataclass(frozen=True)
class Offer:
    """A family of calls: one skill and its objects, with any arguments in a box.

    `needs` is what the hand must be like beforehand, and `leaves` what it is like afterwards.
    """

    skill: str
    objects: tuple[str, ...] = ()
    arguments: tuple[Argument, ...] = ()
    needs: Literal["empty", "full", "any"] = "any"
    leaves: Literal["empty", "full", "same"] = "same"

    def call(self, shares: Sequence[float] = ()) -> Call:
        """The call with each argument this share of the way, from 0 to 1, along its range."""
        values = (
            argument.low + min(max(float(share), 0.0), 1.0) * (argument.high - argument.low)
            for argument, share in zip(self.arguments, shares, strict=True)
        )
        return Call(self.skill, self.objects, tuple(values))


def offer_for(call: Call, offers: Sequence[Offer]) -> Offer:
    """The offer that `call` belongs to. Raises InputError if there is none."""
    if isinstance(call.objects, str) or not isinstance(call.arguments, Sized):
        raise InputError(f"Give the objects and arguments of {call.skill} as tuples, as in (0.5,).")
    of_skill = {offer.objects: offer for offer in offers if offer.skill == call.skill}
    if not of_skill:
        hint = choices(call.skill, (offer.skill for offer in offers), "skills")
        raise InputError(f"This level has no skill {call.skill!r}. {hint}")
    if tuple(call.objects) not in of_skill:
        allowed = " or ".join(", ".join(objects) or "no object" for objects in of_skill)
        raise InputError(f"{call} is not allowed. Here {call.skill} takes {allowed}.")
    offer = of_skill[tuple(call.objects)]
    if len(call.arguments) != len(offer.arguments):
        wanted = ", ".join(argument.name for argument in offer.arguments) or "none"
        raise InputError(f"{call} has the wrong number of arguments. Give these: {wanted}.")
    for argument, value in zip(offer.arguments, call.arguments, strict=True):
        if not argument.low - _SLACK <= value <= argument.high + _SLACK:
            span = f"{argument.low:.4g} to {argument.high:.4g} {argument.unit}".strip()
            raise InputError(f"{call} is not allowed. Keep {argument.name} within {span}.")
    return offer
