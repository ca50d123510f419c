"""Conditions on channels, such as `abs(puck.x - 0.5) < 0.02 and puck.speed < 0.01`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from unmodeled._planning.goals.parser import Parser
from unmodeled._planning.goals.terms import Claim
from unmodeled._types import Array


@dataclass(frozen=True)
class Predicate:
    """A parsed `--goal` or `--keep`.

    `values` has an array for each of `names`, spelt as in the text, and the arrays broadcast.
    `scales` has the typical size of each name's variation; 1 stands in for a missing or zero one.
    A comparison of anything that is not finite fails, and so does its negation.
    """

    text: str
    names: tuple[str, ...]
    _claim: Claim = field(repr=False)

    def holds(self, values: Mapping[str, Array]) -> Array:
        return np.asarray(self.margin(values, {}) > 0)

    def margin(self, values: Mapping[str, Array], scales: Mapping[str, float]) -> Array:
        """Positive just where the condition holds: the least under `and`, the most under `or`.

        Each comparison gives the gap between its sides, in units of how much they vary.
        """
        return np.asarray(self._claim.margin(values, scales))

    def shortfall(self, values: Mapping[str, Array], scales: Mapping[str, float]) -> Array:
        """Zero just where it holds. Violations add under `and`, so progress on any one shows."""
        return np.asarray(self._claim.shortfall(values, scales))


def parse_condition(text: str, flag: str = "--goal") -> Predicate:
    """Parses `text`, or raises an InputError that names `flag` and points at the mistake."""
    parser = Parser(text, flag)
    claim = parser.parse()
    return Predicate(text, tuple(parser.names), claim)
