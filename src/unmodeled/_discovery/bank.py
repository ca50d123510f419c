"""Banks of candidate factors, evaluated once and then tried in thousands of places."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from unmodeled._discovery.grammar.effects import Command, Leak, Level
from unmodeled._discovery.grammar.memory import (
    Backlash,
    Bristles,
    Delayed,
    Lag,
    Latch,
    Memory,
    Peak,
    Relay,
    Reservoir,
    Ringing,
    Slew,
    Sway,
    Total,
    Trail,
)
from unmodeled._discovery.grammar.part import Evaluation, Part, Settings
from unmodeled._discovery.grammar.shapes import (
    SHAPES,
    Above,
    Bell,
    Below,
    Clip,
    Excess,
    Fade,
    Offset,
    Power,
    Root,
    Saturate,
    Shape,
    SignedSquare,
    Size,
    Square,
    Taper,
    graded,
)
from unmodeled._discovery.grammar.signals import Difference, Input, Product, Signal, State, Time
from unmodeled._discovery.grammar.spatial import Distance, Touching
from unmodeled._discovery.grammar.subjects import Somewhere
from unmodeled._discovery.plausible import is_state_of
from unmodeled._discovery.vocabulary.slot import Slot
from unmodeled._types import Array

Entry = tuple[Signal, Settings]
_DEEPEST = 3
_SHAPES_OF_A_GUESSED_PLACE = (Bell, Below, Excess)
_CURVES = (SignedSquare, Root, Power, Saturate, Clip)
"""What may bend the distance from a resting value."""
_OWN_MEMORIES: dict[str, tuple[type[Shape], ...]] = {
    "pos": (Trail, Backlash, Sway),
    "vel": (Trail, Bristles),
    "value": (Trail,),
}


@dataclass(frozen=True)
class Bank:
    """Factors with settings for their knobs, and their `values`: (objects * samples, entries)."""

    entries: Sequence[Entry]
    values: Array
    _near: dict[tuple[float, ...], "Bank"] = field(default_factory=dict)

    @cached_property
    def prices(self) -> Array:
        return np.array([sum(p.cost + p.count for p in factor.parts) for factor, _ in self.entries])

    @cached_property
    def signs(self) -> Array:
        """1 or -1 for each factor that keeps to one side of zero, and otherwise 0."""
        low, high = self.values.min(axis=0), self.values.max(axis=0)
        return 1.0 * (low > -0.2 * high) - (high < -0.2 * low)

    @cached_property
    def placed(self) -> Array:
        """A mask of the factors that speak of an unmarked place."""
        return np.array([any(isinstance(p, Somewhere) for p in s) for _, s in self.entries], bool)

    @cached_property
    def sways(self) -> list[int]:
        return [i for i, (factor, _) in enumerate(self.entries) if isinstance(factor, Sway | Trail)]

    @cached_property
    def plain_inputs(self) -> "Bank":
        return self.where(lambda factor, _: isinstance(factor, Input))

    def near(self, place: Part, position: tuple[float, ...]) -> "Bank":
        """The factors that speak of an unmarked place at this position."""
        if position not in self._near:
            self._near[position] = self.where(lambda _, settings: settings.get(place) == position)
        return self._near[position]

    def where(self, wanted: Callable[[Signal, Settings], bool]) -> "Bank":
        kept = [i for i, entry in enumerate(self.entries) if wanted(*entry)]
        return Bank([self.entries[i] for i in kept], np.ascontiguousarray(self.values[:, kept]))

    @classmethod
    def of(cls, entries: Iterable[Entry], slot: Slot, at: Evaluation) -> "Bank":
        kept, columns = [], []
        shape = slot.objects, at.trace.size
        with np.errstate(all="ignore"):
            for factor, settings in entries:
                value = factor.value(at.under(settings))
                if isinstance(slot.effect, Command):
                    value = value - at(slot.effect.input)
                largest = np.abs(value).max()
                if 1e-9 < largest < 1e30 and np.ptp(value) > 1e-3 * largest:
                    kept.append((factor, settings))
                    columns.append(
                        np.broadcast_to(value / largest, shape).ravel().astype(np.float32)
                    )
        values = np.stack(columns, axis=1) if columns else np.zeros((np.prod(shape), 0), np.float32)
        return cls(kept, values)


def settings_for(part: Part, at: Evaluation) -> list[Settings]:
    """Every way to fill in the knobs of `part` that `at` has no settings for."""
    found = [dict(at.settings)]
    for inner in part.parts:
        if inner not in at.settings and (inner.count or inner is part):
            found = [
                {**known, inner: guess} if inner.count else known
                for known in found
                for guess in at.under(known).guesses(inner)
            ]
    return [{inner: known[inner] for inner in part.tunable} for known in found]


def wrapped(factor: Signal, slot: Slot, at: Evaluation, only: Any = Shape) -> Iterator[Entry]:
    """`factor` inside each shape or memory that makes sense of it, and is among `only`."""
    if sum(isinstance(part, Shape) for part in factor.parts) >= _DEEPEST:
        return
    if isinstance(factor, Sway | Trail):
        return
    kinds: list[type[Shape]] = []
    if any(part not in at.settings for part in factor.tunable):
        kinds += _SHAPES_OF_A_GUESSED_PLACE
    else:
        if not isinstance(factor, Shape) or isinstance(factor, Memory | Size):
            kinds += [*SHAPES, *slot.custom]
        if isinstance(factor, Offset | Excess) and not isinstance(factor.x, Shape | Time):
            kinds += _CURVES
        kinds += _memories(factor, slot, at)
    for kind in (kind for kind in kinds if issubclass(kind, only)):
        outer = kind(factor)
        keeps = (outer.keeps_unit or kind in slot.custom) and kind is not Total
        if keeps or not isinstance(slot.effect, Command):
            yield from ((outer, settings) for settings in settings_for(outer, at))


def _memories(factor: Signal, slot: Slot, at: Evaluation) -> list[type[Shape]]:
    """A lag of what the effect itself moves would differentiate it, and read off the answer."""
    held = sum(isinstance(part, Memory) for part in factor.parts)
    caused = not any(state in factor.parts for state in (*slot.states, *slot.plain))
    if isinstance(factor, Offset | Time) or held > 1 or (held and not caused):
        return []
    kinds: list[type[Shape]] = []
    if isinstance(slot.effect, Leak):  # With more memory, it would stand in for the physics.
        switches = [Latch, Relay, Reservoir] if isinstance(factor, Input) else []
        return kinds if held else [Lag, Delayed, *switches]
    if held:
        # A reading with dynamics is a rate. As a stack of lags it would fit, and say nothing.
        stacks = not (isinstance(slot.effect, Level) and isinstance(factor, Lag))
        kinds += [Lag] * stacks + [Delayed] * (not isinstance(factor, Delayed))
        return kinds
    gate = isinstance(factor, Below | Touching | Product)
    effort = isinstance(factor, Size | Square) or getattr(factor, "attribute", "") == "speed"
    if caused or gate or effort:
        kinds += [Lag, Delayed] if caused else [Lag]
    if isinstance(factor, Input) or gate or effort:
        kinds += [Latch, Total, Reservoir]
    if isinstance(factor, Input):
        kinds += [Backlash, Slew, Ringing, Relay]
    elif isinstance(factor, State | Distance | Difference) and not effort:
        kinds += [Relay, Peak] if _is_reading(factor) else [Peak] * isinstance(factor, Distance)
        if is_state_of(factor, slot.effect):
            attribute = getattr(factor, "attribute", "")
            kinds += _OWN_MEMORIES.get(attribute, (Sway,))
    return kinds


def _is_reading(signal: Signal) -> bool:
    return getattr(signal, "attribute", "") == "value"


def stock(slot: Slot, at: Evaluation) -> Iterator[Entry]:
    """The factors that need no model to suggest them: each signal, bare and wrapped once.

    Heat and wear build up with effort of either sign, so memories of that are here too.
    """
    for signal in (s for s in slot.plain if s.tunable in ((), (s,))):
        yield from ((signal, settings) for settings in settings_for(signal, at))
    for signal in (*slot.causes, *slot.states):
        if not signal.tunable:
            yield signal, {}
        for factor, settings in wrapped(signal, slot, at):
            yield factor, settings
            if isinstance(factor, Total):
                for outer in (Fade(factor), Taper(factor), Above(factor)):
                    yield from ((outer, more) for more in settings_for(outer, at))
            if type(factor) is Above and isinstance(signal, Input) and graded(at(signal)):
                yield Latch(factor), settings
            effort = isinstance(signal, Input) or getattr(signal, "attribute", "") == "vel"
            builds_up = slot.effect.scaled and not isinstance(slot.effect, Leak)
            if effort and type(factor) in (Size, Square) and builds_up:
                yield Total(factor), {}
                yield from ((Lag(factor), more) for more in settings_for(Lag(factor), at)[3:])
