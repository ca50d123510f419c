"""Parts that remember a signal, and so give a mechanism its hidden state."""

from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from unmodeled._discovery.grammar.part import Evaluation, Knob
from unmodeled._discovery.grammar.shapes import Below, Shape, compiled, graded
from unmodeled._discovery.grammar.signals import Input, Product, State
from unmodeled._discovery.grammar.spatial import Touching
from unmodeled._discovery.trace import Trace
from unmodeled._discovery.words import product_of_units
from unmodeled._types import Array

if TYPE_CHECKING:
    from unmodeled._discovery.scribe import Scribe


_WORK_OF_A_STEP = 5e-6


class Memory(Shape):
    cost = 0.5
    keeps_unit = True

    @property
    def settled(self) -> bool:
        """Whether the signal had its first value before the log began, and was not zero."""
        if any(isinstance(part, Below | Product | Touching) for part in self.x.parts):
            return False
        return not any(isinstance(part, Input) and part.rests for part in self.x.parts)


def lagging(x: Array, steps: float, settled: int) -> Array:
    """The mean over each sample of a lag of `x`. A sample is `steps` time constants long."""
    share, first = -np.expm1(-steps), x[..., :1] * settled
    ends = _filtered([share], [1, share - 1], x - first, axis=-1)
    starts = np.concatenate([0 * first, ends[..., :-1]], axis=-1)
    return x + (starts + first - x) * share / steps


def delayed(trace: Trace, signal: Array, seconds: float) -> Array:
    back = seconds / trace.dt

    def recall(x: Array) -> Array:
        newer, older = (np.maximum(np.arange(x.shape[-1]) - int(back) - k, 0) for k in (0, 1))
        return x[..., newer] + (back % 1) * (x[..., older] - x[..., newer])

    return trace.along_logs(signal, recall) if back < trace.size else 0 * signal


class Lag(Memory):
    knob, words = "lag", "{} after a lag"

    def knobs(self, at: Evaluation) -> Sequence[Knob]:
        return [Knob(self.named(self.knob), "s")]

    def guesses(self, at: Evaluation) -> Sequence[tuple[float, ...]]:
        return [(t,) for t in np.geomspace(1.5 * at.trace.dt, at.trace.seconds / 3, 6).tolist()]

    def value(self, at: Evaluation) -> Array:
        steps = at.trace.dt / at.settings[self][0]
        return at.trace.along_logs(at(self.x), lambda x: lagging(x, steps, self.settled))

    def code(self, scribe: "Scribe") -> str:
        x, (seconds,) = scribe(self.x), scribe.knobs(self)
        level = scribe.hidden(self, self.named("level"), self.unit)
        settled = ", settled=True" if self.settled else ""
        scribe.line(f"{level} = sim.lag({level}, {x}, {seconds}{settled})")
        return level


class Trail(Lag):
    """How far a hidden store that follows a signal is from it."""

    cost, words = 1.0, "how far a hidden store that follows {} is from it"

    def guesses(self, at: Evaluation) -> Sequence[tuple[float, ...]]:
        return super().guesses(at)[1:]

    def value(self, at: Evaluation) -> Array:
        return super().value(at) - at(self.x)

    def code(self, scribe: "Scribe") -> str:
        return f"({super().code(scribe)} - {scribe(self.x)})"


class Delayed(Lag):
    cost, knob, words = 0.9, "delay", "{} after a delay"

    def guesses(self, at: Evaluation) -> Sequence[tuple[float, ...]]:
        return [(t,) for t in np.geomspace(at.trace.dt, at.trace.seconds / 6, 6).tolist()]

    def value(self, at: Evaluation) -> Array:
        return delayed(at.trace, at(self.x), at.settings[self][0])

    def code(self, scribe: "Scribe") -> str:
        x, (seconds,) = scribe(self.x), scribe.knobs(self)
        past = scribe.delay(self.named("past"), scribe.settings[self][0])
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


class Stepwise(Memory):
    """Its `formula` gives the next value from the {last} one, {dt}, and its knobs {k} and {j}."""

    cost, variable = 1.2, "state"

    def value(self, at: Evaluation) -> Array:
        step, knobs = compiled(self.formula), at.settings.get(self, ())

        at.trace.budget.spend(_WORK_OF_A_STEP * max(at.trace.counts))

        def follow(x: Array) -> Array:
            last, found = x[..., 0] * (self.settled and self.keeps_unit), np.empty_like(x)
            for i in range(x.shape[-1]):
                found[..., i] = last = step(x[..., i], *knobs, last=last, dt=at.trace.dt)
            return found

        return at.trace.along_logs(at(self.x), follow)

    def code(self, scribe: "Scribe") -> str:
        x, knobs = scribe(self.x), dict(zip("kj", scribe.knobs(self), strict=False))
        last = state = scribe.hidden(self, self.named(self.variable), self.unit)
        if self.formula.count("{x}") > 1 and not x.isidentifier():
            x = scribe.let(self.label or "signal", x)
        if self.settled and self.keeps_unit:
            last = scribe.let("last", f"np.where(sim.time > 0, {state}, {x})")
        scribe.line(f"{state} = {self.formula.format(x=x, last=last, dt='sim.dt', **knobs)}")
        return state


class Backlash(Stepwise):
    formula, knob, variable = "np.clip({last}, {x} - {k}, {x} + {k})", "play", "engaged"
    words = "{}, through some backlash"

    def tries(self, x: Array) -> Sequence[float]:
        return (np.array([0.03, 0.1, 0.2]) * np.ptp(x)).tolist() if graded(x) else []


class Slew(Stepwise):
    formula = "{last} + np.clip({x} - {last}, -{k} * {dt}, {k} * {dt})"
    knob, variable, words = "slew_rate", "level", "{}, changing no faster than a limit"

    def knobs(self, at: Evaluation) -> Sequence[Knob]:
        return [Knob(self.named(self.knob), product_of_units([self.x.unit], ["s"]))]

    def guesses(self, at: Evaluation) -> Sequence[tuple[float, ...]]:
        span = float(np.ptp(at(self.x)))
        return [(span / at.trace.seconds * n,) for n in (2, 6, 18) if span]


class Reservoir(Stepwise):
    cost, keeps_unit = 2.0, False
    formula, knob, variable = "np.clip({last} + {dt} * {x} / {k}, 0, 1)", "capacity", "fill"
    words = "how full a store of {} is"

    def knobs(self, at: Evaluation) -> Sequence[Knob]:
        return [Knob(self.named(self.knob), product_of_units([self.x.unit, "s"], []))]

    def guesses(self, at: Evaluation) -> Sequence[tuple[float, ...]]:
        usual = float(np.abs(at(self.x)).mean()) * at.trace.seconds
        return [(share * usual,) for share in (0.2, 0.6) if usual]


class Bristles(Stepwise):
    """The sign of a velocity, which takes some distance to turn over, as friction does."""

    cost, keeps_unit, knob, variable = 1.3, False, "distance", "bent"
    formula = "{last} + (np.sign({x}) - {last}) * -np.expm1(-{dt} * np.abs({x}) / {k})"
    words = "the sign of {}, which builds up over a distance"

    def knobs(self, at: Evaluation) -> Sequence[Knob]:
        return [Knob(self.named(self.knob), product_of_units([self.x.unit, "s"], []))]

    def guesses(self, at: Evaluation) -> Sequence[tuple[float, ...]]:
        travel = float(np.abs(at(self.x)).mean()) * at.trace.seconds
        return [(share * travel,) for share in (0.01, 0.04, 0.15) if travel]


class Peak(Stepwise):
    cost = 1.6
    formula, variable, words = "np.maximum({last}, {x})", "peak", "the most that {} has been"

    def tries(self, x: Array) -> Sequence[float]:
        return [0.0] if graded(x) else []


class Relay(Stepwise):
    """A switch with hysteresis, such as a thermostat."""

    keeps_unit, variable, abrupt = False, "tripped", True
    formula = "np.where({x} > {k}, 1.0, {last} * ({x} > {j}))"
    words = "a switch that {} trips and, lower down, resets"

    @property
    def count(self) -> int:
        return 2

    def knobs(self, at: Evaluation) -> Sequence[Knob]:
        spread = max(float(at(self.x).std()), 1e-9)
        return [Knob(self.named(name), self.x.unit, spread) for name in ("trips_at", "resets_at")]

    def guesses(self, at: Evaluation) -> Sequence[tuple[float, ...]]:
        if not graded(x := at(self.x)):
            return []
        ends = x.min() + np.ptp(x) * np.array([0.95, 0.8, 0.65, 0.53, 0.42, 0.31, 0.2, 0.1, 0.03])
        return list(combinations(ends.tolist(), 2))

    def value(self, at: Evaluation) -> Array:
        trips, resets = at.settings[self]

        def follow(x: Array) -> Array:
            steps = np.arange(1, x.shape[-1] + 1)
            on, off = (np.maximum.accumulate(steps * m, axis=-1) for m in (x > trips, x <= resets))
            return 1.0 * ((on >= off) & (on > 0))

        return at.trace.along_logs(at(self.x), follow)


class Ringing(Memory):
    """Two hidden states that feed each other, as an oscillator that follows a signal."""

    cost, words = 1.3, "{} through a damped resonance"

    @property
    def count(self) -> int:
        return 2

    def knobs(self, at: Evaluation) -> Sequence[Knob]:
        return [Knob(self.named("period"), "s"), Knob(self.named("damping_ratio"))]

    def guesses(self, at: Evaluation) -> Sequence[tuple[float, ...]]:
        periods = np.geomspace(7 * at.trace.dt, at.trace.seconds / 1.5, 12)
        return [(period, 0.15) for period in periods.tolist()]

    def _filtered(self, at: Evaluation, x: Array, numerator: Sequence[float]) -> Array:
        """By the bilinear transform. The numerator weighs 1, s/rate and (s/rate)²."""
        period, ratio = at.settings[self]
        k = period / (np.pi * at.trace.dt)
        powers = np.array([[1, 2, 1], [k, 0, -k], [k * k, -2 * k * k, k * k]])
        change = x - x[..., :1] * self.settled
        return _filtered(numerator @ powers, [1, 2 * ratio, 1] @ powers, change, axis=-1)

    def value(self, at: Evaluation) -> Array:
        def follow(x: Array) -> Array:
            return self._filtered(at, x, [1, 0, 0]) + x[..., :1] * self.settled

        return at.trace.along_logs(at(self.x), follow)

    def _states(self, scribe: "Scribe", name: str) -> tuple[str, str, str, str]:
        period, ratio = scribe.knobs(self)
        level = scribe.hidden(self, self.named(name), self.unit)
        speed = scribe.hidden(self, self.named("speed"), product_of_units([self.unit], ["s"]))
        return level, speed, scribe.let("rate", f"2 * np.pi / {period}"), ratio

    def code(self, scribe: "Scribe") -> str:
        x, (level, speed, rate, ratio) = scribe(self.x), self._states(scribe, "level")
        if self.settled:
            scribe.line(f"{level} = np.where(sim.time > 0, {level}, {x})")
        pull = scribe.let("pull", f"{rate} * ({x} - {level}) - 2 * {ratio} * {speed}")
        scribe.line(f"{speed} += sim.dt * {rate} * {pull}\n{level} += sim.dt * {speed}")
        return level


class Sway(Ringing):
    """The pull of a hidden mass that hangs on a coordinate by a spring and a damper."""

    cost, words = 1.5, "the sway of a hidden mass that is sprung to {}"
    x: State

    def value(self, at: Evaluation) -> Array:
        period, ratio = at.settings[self]

        def pull(x: Array) -> Array:
            stretch = self._filtered(at, x, [0, 0, -1])
            return stretch + ratio * period / np.pi * np.gradient(stretch, at.trace.dt, axis=-1)

        return at.trace.along_logs(at(self.x), pull)

    def code(self, scribe: "Scribe") -> str:
        stretch, speed, rate, ratio = self._states(scribe, "stretch")
        part = self.x.attribute
        own = f"{scribe(self.x.of)}.vel" + ("" if part == "pos" else f"[{'xyz'.index(part)}]")
        pull = scribe.let("pull", f"{stretch} + 2 * {ratio} / {rate} * ({speed} - {own})")
        scribe.line(f"{speed} -= sim.dt * {rate}**2 * {pull}")
        scribe.line(f"{stretch} += sim.dt * ({speed} - {own})")
        return pull


def _filtered(*arguments: Any, **options: Any) -> Any:
    from scipy.signal import lfilter  # It takes most of a second to load, and only a search asks.

    return lfilter(*arguments, **options)
