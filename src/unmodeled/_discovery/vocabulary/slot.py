"""What the terms of a sketch may be made of."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from unmodeled._discovery.grammar import directions as d
from unmodeled._discovery.grammar import effects as e
from unmodeled._discovery.grammar.shapes import Shape
from unmodeled._discovery.grammar.signals import (
    Signal,
)
from unmodeled._discovery.grammar.subjects import (
    Pairs,
)


@dataclass(frozen=True)
class Slot:
    """An effect with all that its terms may be made of.

    `causes` are signals that the effect does not itself move, and so may be remembered: a memory
    of the effect's own result would hand the screen its answer. `plain` ones take no shape.
    `custom` has the user's own shapes.
    """

    effect: e.Effect
    directions: tuple[d.Direction | None, ...]
    causes: tuple[Signal, ...] = ()
    states: tuple[Signal, ...] = ()
    plain: tuple[Signal, ...] = ()
    objects: int = 1
    custom: tuple[type[Shape], ...] = ()

    @property
    def separable(self) -> bool:
        """Whether each object may have a coefficient of its own."""
        return self.objects > 1 and not isinstance(getattr(self.effect, "on", None), Pairs)


@dataclass(frozen=True)
class Topic:
    """Tracked channels that are explained together, and the slots that can move them."""

    name: str
    channels: tuple[int, ...]
    slots: tuple[Slot, ...]
    direct: bool = False
    moves: bool = False

    def without(self, effect: type[e.Effect], channels: Sequence[int]) -> "Topic":
        slots = tuple(slot for slot in self.slots if not isinstance(slot.effect, effect))
        return replace(self, slots=slots, channels=tuple(sorted({*self.channels} - {*channels})))
