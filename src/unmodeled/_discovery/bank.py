"""Banks of candidate factors, evaluated once and then tried in thousands of places."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from unmodeled._discovery.grammar.effects import Command
from unmodeled._discovery.grammar.memory import Delayed, Lag, Latch, Memory, Total
from unmodeled._discovery.grammar.part import Evaluation, Part, Settings
from unmodeled._discovery.grammar.shapes import (
    SHAPES,
    Above,
    Bell,
    Below,
    Fade,
    Offset,
    Shape,
    Size,
    Taper,
)
from unmodeled._discovery.grammar.signals import Input, Signal
from unmodeled._discovery.vocabulary import Slot
from unmodeled._types import Array

Entry = tuple[Signal, Settings]
_DEEPEST = 3
_SHAPES_OF_A_GUESSED_PLACE = (Bell, Below)


@dataclass(frozen=True)
class Bank:
    """Factors with settings for their knobs, and their `values`: (objects * samples, entries)."""

    entries: Sequence[Entry]
    values: Array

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
                for guess in inner.guesses(at.under(known))
            ]
    return [{inner: known[inner] for inner in part.tunable} for known in found]


def wrapped(factor: Signal, slot: Slot, at: Evaluation) -> Iterator[Entry]:
    """`factor` inside each shape or memory that makes sense of it."""
    layers = [part for part in factor.parts if isinstance(part, Shape)]
    if len(layers) >= _DEEPEST:
        return
    kinds: list[type[Shape]] = []
    if not isinstance(factor, Shape) or isinstance(factor, Memory | Size):
        guessed = any(part not in at.settings for part in factor.tunable)
        kinds += _SHAPES_OF_A_GUESSED_PLACE if guessed else SHAPES
    if not any(isinstance(layer, Memory) for layer in layers):
        caused = not any(state in factor.parts for state in (*slot.states, *slot.plain))
        kinds += (
            [Lag, Delayed] if caused and slot.remembers and not isinstance(factor, Offset) else []
        )
        if isinstance(factor, Input | Below):
            kinds += [Latch, Total]
        elif not caused and factor.unit.endswith("/s") and at(factor).min() >= 0:
            kinds += [Total]
    for kind in kinds:
        outer = kind(factor)
        if not isinstance(slot.effect, Command) or (outer.keeps_unit and kind is not Total):
            yield from ((outer, settings) for settings in settings_for(outer, at))


def stock(slot: Slot, at: Evaluation) -> Iterator[Entry]:
    """The factors that need no model to suggest them: each signal, bare and wrapped once."""
    for signal in slot.plain:
        yield signal, {}
    for signal in (*slot.causes, *slot.states):
        if not signal.tunable:
            yield signal, {}
        for factor, settings in wrapped(signal, slot, at):
            yield factor, settings
            if isinstance(factor, Total):
                for outer in (Fade(factor), Taper(factor), Above(factor)):
                    yield from ((outer, more) for more in settings_for(outer, at))
