"""The parts of a parsed condition: quantities, and claims about them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias

import numpy as np

from unmodeled._types import Array

Values: TypeAlias = Mapping[str, Array]
Scales: TypeAlias = Mapping[str, float]

_OPERATIONS: dict[str, Callable[..., Array]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "**": np.power,
    "abs": np.abs,
    "hypot": lambda *sides: reduce(np.hypot, sides),
    "min": lambda *sides: reduce(np.minimum, sides),
    "max": lambda *sides: reduce(np.maximum, sides),
}
_RELATIONS: dict[str, Callable[[Array, Array], Array]] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}
OPPOSITES = {"<": ">=", ">=": "<", ">": "<=", "<=": ">", "==": "!=", "!=": "=="}
_TINY = float(np.finfo(float).tiny)


@dataclass(frozen=True)
class Number:
    number: float

    def value(self, values: Values) -> Array:
        return np.asarray(self.number)

    def spread(self, scales: Scales) -> float:
        return 0.0


@dataclass(frozen=True)
class Name:
    name: str

    def value(self, values: Values) -> Array:
        return np.asarray(values[self.name], dtype=float)

    def spread(self, scales: Scales) -> float:
        return _usable(scales.get(self.name, 1.0))


@dataclass(frozen=True)
class Operation:
    operator: str
    operands: tuple["Quantity", ...]

    def value(self, values: Values) -> Array:
        """NaN wherever an operand is not finite, even where IEEE arithmetic would recover."""
        operands = [operand.value(values) for operand in self.operands]
        with np.errstate(all="ignore"):
            result = _OPERATIONS[self.operator](*operands)
        return np.where(reduce(np.logical_and, map(np.isfinite, operands)), result, np.nan)

    def spread(self, scales: Scales) -> float:
        """The typical variation of the result, in its own unit, from that of the operands."""
        spreads = [operand.spread(scales) for operand in self.operands]
        if self.operator not in ("*", "/", "**"):
            return max(spreads)
        left, right = self.operands
        if self.operator == "**":
            sizes = (spreads[0], right.number) if isinstance(right, Number) else (1.0, 1.0)
        else:
            sizes = (
                abs(left.number) if isinstance(left, Number) else spreads[0],
                abs(right.number) if isinstance(right, Number) else spreads[1],
            )
        with np.errstate(all="ignore"):
            return float(_OPERATIONS[self.operator](*sizes))


@dataclass(frozen=True)
class Inequality:
    relation: str
    left: "Quantity"
    right: "Quantity"

    def negated(self) -> "Inequality":
        return Inequality(OPPOSITES[self.relation], self.left, self.right)

    def margin(self, values: Values, scales: Scales) -> Array:
        left, right = self.left.value(values), self.right.value(values)
        scale = _usable(max(self.left.spread(scales), self.right.spread(scales)))
        with np.errstate(all="ignore"):
            # Never quite zero, so that the sign tells `<` from `<=` on the boundary.
            distance = np.maximum(np.abs(left - right) / scale, _TINY)
        signed = np.where(_RELATIONS[self.relation](left, right), distance, -distance)
        return np.where(np.isfinite(left) & np.isfinite(right), signed, -np.inf)

    def shortfall(self, values: Values, scales: Scales) -> Array:
        return np.maximum(-self.margin(values, scales), 0.0)


@dataclass(frozen=True)
class AllOf:
    claims: tuple["Claim", ...]

    def negated(self) -> "AnyOf":
        return AnyOf(tuple(claim.negated() for claim in self.claims))

    def margin(self, values: Values, scales: Scales) -> Array:
        return reduce(np.minimum, (claim.margin(values, scales) for claim in self.claims))

    def shortfall(self, values: Values, scales: Scales) -> Array:
        with np.errstate(over="ignore"):
            return reduce(np.add, (claim.shortfall(values, scales) for claim in self.claims))


@dataclass(frozen=True)
class AnyOf:
    claims: tuple["Claim", ...]

    def negated(self) -> AllOf:
        return AllOf(tuple(claim.negated() for claim in self.claims))

    def margin(self, values: Values, scales: Scales) -> Array:
        return reduce(np.maximum, (claim.margin(values, scales) for claim in self.claims))

    def shortfall(self, values: Values, scales: Scales) -> Array:
        return reduce(np.minimum, (claim.shortfall(values, scales) for claim in self.claims))


Quantity: TypeAlias = Number | Name | Operation
Claim: TypeAlias = Inequality | AllOf | AnyOf


def _usable(scale: float) -> float:
    return scale if 0 < scale < math.inf else 1.0
