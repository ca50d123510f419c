"""Parts that remember a signal, and so give a mechanism its hidden state."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from unmodeled._discovery.grammar.part import Evaluation, Knob
from unmodeled._discovery.grammar.shapes import Shape
from unmodeled._discovery.grammar.signals import Input, Signal
from unmodeled._discovery.words import product_of_units
from unmodeled._types import Array

if TYPE_CHECKING:
    from unmodeled._discovery.scribe import Scribe


class Memory(Shape):
    cost = 0.5
    keeps_unit = True

    @property
    def settled(self) -> bool:
        """Whether the signal had its first value before the log began, and was not zero."""
        leaves = [
            part
            for part in self.x.parts
            if isinstance(part, Signal) and not isinstance(part, Shape)
        ]
        return not any(isinstance(leaf, Input) and leaf.rests for leaf in leaves)


def _decaying_sum(x: Array, keep: float) -> Array:
    """y[k] = keep * y[k - 1] + x[k] along the last axis, by doubling."""
    total, reach = x.copy(), 1
    while reach < x.shape[-1] and keep > 1e-9:
        total[..., reach:] += keep * total[..., :-reach]
        keep, reach = keep * keep, 2 * reach
    return total


class Lag(Memory):
    knob, words = "lag", "{} after a lag"

    def knobs(self, at: Evaluation) -> Sequence[Knob]:
        return [Knob(self.named(self.knob), "s")]

    def guesses(self, at: Evaluation) -> Sequence[tuple[float, ...]]:
        return [(t,) for t in np.geomspace(1.5 * at.trace.dt, at.trace.seconds / 3, 6).tolist()]

    def value(self, at: Evaluation) -> Array:
        steps = at.trace.dt / at.settings[self][0]
        share = -np.expm1(-steps)

        def follow(x: Array) -> Array:
            first = x[..., :1] * self.settled
            ends = _decaying_sum(share * (x - first), 1 - share)
            starts = np.concatenate([0 * first, ends[..., :-1]], axis=-1)
            return x + (starts + first - x) * share / steps

        return at.trace.along_logs(at(self.x), follow)

    def code(self, scribe: "Scribe") -> str:
        x, (seconds,) = scribe(self.x), scribe.knobs(self)
        level = scribe.hidden(self, self.named("level"), self.unit)
        settled = ", settled=True" if self.settled else ""
        scribe.line(f"{level} = sim.lag({level}, {x}, {seconds}{settled})")
        return level


class Delayed(Lag):
    cost, knob, words = 0.9, "delay", "{} after a delay"

    def guesses(self, at: Evaluation) -> Sequence[tuple[float, ...]]:
        return [(t,) for t in np.geomspace(at.trace.dt, at.trace.seconds / 6, 6).tolist()]

    def value(self, at: Evaluation) -> Array:
        back = at.settings[self][0] / at.trace.dt

        def recall(x: Array) -> Array:
            newer, older = (np.maximum(np.arange(x.shape[-1]) - int(back) - k, 0) for k in (0, 1))
            return x[..., newer] + (back % 1) * (x[..., older] - x[..., newer])

        return at.trace.along_logs(at(self.x), recall) if back < at.trace.size else 0 * at(self.x)

    def code(self, scribe: "Scribe") -> str:
        x, (seconds,) = scribe(self.x), scribe.knobs(self)
        longest = 4 * scribe.settings[self][0]
        past = scribe.declare(self.named("past"), f"Delay(longest={float(f'{longest:.1g}')!r})")
        whose = f", of={owner}" if (owner := scribe.owner(self)) else ""
        return scribe.let(self.named("late"), f"{past}({x}, {seconds}{whose})")


class Latch(Memory):
    """On for good from the first time that a switch or a gate is on."""

    keeps_unit, words = False, "once {} has been on"

    def tries(self, x: Array) -> Sequence[float]:
        return [0.0] if np.mean((x == 0) | (x == 1)) > 0.9 and x.min() >= 0 and x.max() <= 1 else []

    def value(self, at: Evaluation) -> Array:
        def hold(x: Array) -> Array:
            earlier = np.maximum.accumulate(x > 0, axis=-1)[..., :-1]
            return np.maximum(x, np.concatenate([0 * x[..., :1], earlier], axis=-1))

        return at.trace.along_logs(at(self.x), hold)

    def code(self, scribe: "Scribe") -> str:
        x, latched = scribe(self.x), scribe.hidden(self, self.named("latched"), "")
        scribe.line(f"{latched} = np.maximum({latched}, {x} > 0.5)")
        return latched

    @property
    def clause(self) -> str:
        return self.noun

    @property
    def noun(self) -> str:
        if self.x.clause.startswith("while "):
            return f"from the first time that {self.x.clause.removeprefix('while ')}"
        return self.words.format(self.x.noun)


class Total(Memory):
    cost, words = 2.0, "the running total of {}"

    def value(self, at: Evaluation) -> Array:
        return at.trace.along_logs(at(self.x), lambda x: (x.cumsum(axis=-1) - x / 2) * at.trace.dt)

    def code(self, scribe: "Scribe") -> str:
        x, total = scribe(self.x), scribe.hidden(self, self.named("total"), self.unit)
        scribe.line(f"{total} += sim.dt * {x}")
        return total

    @property
    def unit(self) -> str:
        return product_of_units([self.x.unit, "s"], [])
