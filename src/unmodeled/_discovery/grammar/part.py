"""What every part of the grammar has in common."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self, dataclass_transform

from unmodeled._discovery.trace import Trace
from unmodeled._types import Array

if TYPE_CHECKING:
    from unmodeled._discovery.scribe import Scribe

Settings = Mapping["Part", tuple[float, ...]]
_MOST_REMEMBERED = 3000


@dataclass(frozen=True)
class Knob:
    """A parameter of a part. One with no `spread` is positive, and moves in factors."""

    name: str
    unit: str = ""
    spread: float = 0.0


@dataclass_transform(frozen_default=True)
class Part:
    """A node of an expression. Equal parts are one part, and so share their knobs' values.

    `cost` is what it takes to describe the part, its knobs aside, in units of one parameter.
    A number's value is (objects, samples) and a vector's (3, objects, samples). Where all the
    objects of a subject have the same, that axis has length 1.
    """

    cost: ClassVar[float] = 0.3

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False)(cls)

    def value(self, at: "Evaluation") -> Array:
        raise NotImplementedError

    def code(self, scribe: "Scribe") -> str:
        """A Python expression that can be multiplied without brackets."""
        raise NotImplementedError

    @property
    def noun(self) -> str:
        """Words for its value, such as "its speed"."""
        raise NotImplementedError

    @property
    def clause(self) -> str:
        """Words for what it does to an effect that it multiplies."""
        return f"in proportion to {self.noun}"

    @property
    def unit(self) -> str:
        return ""

    @property
    def count(self) -> int:
        """The number of knobs."""
        return 0

    def knobs(self, at: "Evaluation") -> Sequence[Knob]:
        return ()

    def guesses(self, at: "Evaluation") -> Sequence[tuple[float, ...]]:
        """Values of the knobs that are worth trying. With none, the part makes no sense here."""
        return [()]

    @cached_property
    def key(self) -> str:
        return f"{type(self).__name__}{_key(self._held())}"

    @cached_property
    def parts(self) -> tuple["Part", ...]:
        """Everything within it, innermost first, and then itself."""
        return tuple(dict.fromkeys([*(p for child in self._children() for p in child.parts), self]))

    @cached_property
    def tunable(self) -> tuple["Part", ...]:
        return tuple(part for part in self.parts if part.count)

    def swapping(self, old: "Part", new: "Part") -> Self:
        """With `new` wherever it has `old`."""

        def swapped(held: Any) -> Any:
            if isinstance(held, tuple):
                return tuple(map(swapped, held))
            return (
                new if held == old else held.swapping(old, new) if isinstance(held, Part) else held
            )

        return type(self)(*map(swapped, self._held()))

    def _held(self) -> tuple[Any, ...]:
        return tuple(getattr(self, name) for name in self.__match_args__)  # type: ignore[attr-defined]

    def _children(self) -> Iterator["Part"]:
        for held in self._held():
            for part in held if isinstance(held, tuple) else [held]:
                if isinstance(part, Part):
                    yield part

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Part) and self.key == other.key


def _key(held: Any) -> str:
    if isinstance(held, tuple):
        return f"({','.join(map(_key, held))})"
    return held.key if isinstance(held, Part) else repr(held)


class Evaluation:
    """Values of parts on a trace under some settings. Related evaluations share their memory."""

    def __init__(
        self, trace: Trace, settings: Settings, memory: dict[Any, Any] | None = None
    ) -> None:
        self.trace, self.settings = trace, settings
        self._memory = {} if memory is None else memory

    def under(self, settings: Settings) -> "Evaluation":
        return Evaluation(self.trace, settings, self._memory)

    def signature(self, part: Part) -> tuple[Any, ...]:
        return (part.key, *[self.settings[inner] for inner in part.tunable])

    def guesses(self, part: Part) -> Sequence[tuple[float, ...]]:
        key = ("guesses", part.key, *[self.settings[p] for p in part.tunable if p is not part])
        if key not in self._memory:
            self._memory[key] = part.guesses(self)
        return self._memory[key]

    def __call__(self, part: Part) -> Array:
        key = self.signature(part)
        if key not in self._memory:
            if len(self._memory) > _MOST_REMEMBERED:
                self._memory.clear()
            self._memory[key] = part.value(self)
        return self._memory[key]
