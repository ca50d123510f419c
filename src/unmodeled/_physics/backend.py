"""Where `sim` gets its values: from running simulations, or as the symbols of a trace."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, Protocol, TypeVar

from unmodeled._physics.scene import Pair
from unmodeled._types import Array

Part = Literal["hidden", "readings", "first_readings", "welds", "changes"]
"""The kinds of state that mechanisms keep. Welds go by their bodies, and the rest by name."""
Key = str | Pair
_Value = TypeVar("_Value")


class Backend(Protocol):
    """Every array has the simulations on its last axis, and is the caller's own to change."""

    held: Mapping[str, Array]
    """By a body's name, whether an arm has it in hand."""

    @property
    def welds(self) -> Collection[Pair]:
        """The pairs of bodies whose weld has been loaded."""
        ...

    def array(self, value: Any, shape: tuple[int, ...] = ()) -> Array:
        """`value`, spread over every simulation."""
        ...

    def ticks(self) -> Array:
        """The steps since the log began."""
        ...

    def parameter(self, name: str) -> Array: ...

    def input(self, key: str) -> Array: ...

    def field(self, name: str, start: int, count: int) -> Array:
        """Some numbers of a flattened field of MjData, at the present state."""
        ...

    def contact(self, pair: Pair) -> Array:
        """The number of contacts between two bodies, and the three parts of their net force."""
        ...

    def load(self, part: Part, key: Key, initial: Any) -> Array: ...

    def store(self, part: Part, key: Key, value: Array) -> None:
        """Change state that has been loaded."""
        ...

    def recall(self, line: str, length: int, value: Array, steps: Array) -> Array:
        """Put `value` into a delay line, and give what was put in a whole number of steps ago."""
        ...

    def pickled(self, name: str, first: Any) -> Array:
        """State of any form: the array itself that holds each simulation's pickle."""
        ...


@dataclass(frozen=True)
class Effects(Generic[_Value]):
    """What mechanisms ask for in one step.

    `forces` go by the field of MjData and the place in it, `inputs` and `reports` by a channel's
    key, and `changes` by the name of one of the engine's parameters.
    """

    forces: dict[tuple[str, int], _Value] = field(default_factory=dict)
    inputs: dict[str, _Value] = field(default_factory=dict)
    reports: dict[str, _Value] = field(default_factory=dict)
    changes: dict[str, _Value] = field(default_factory=dict)

    def __iter__(self) -> Iterator[dict[Any, _Value]]:
        return iter((self.forces, self.inputs, self.reports, self.changes))
