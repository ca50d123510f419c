"""Shapes, falloffs and memories, which the composed laws draw for their slots."""

import math
from collections import deque
from collections.abc import Callable, Sequence

from benchmarks.mystery.law import Draw
from benchmarks.mystery.plant import Plant
from benchmarks.mystery.rig import Rig

Curve = Callable[[float], float]
Shape = Callable[[Draw, float], Curve]  # Given its argument's typical size, at which it is near 1.


def linear(draw: Draw, size: float) -> Curve:
    return lambda x: x / size


def power(draw: Draw, size: float) -> Curve:
    exponent = draw.pick((2, 3)) if draw.chance(0.6) else draw("exponent", 1.4, 2.6)
    draw.note(f"exponent {exponent}")
    return lambda x: math.copysign(abs(x / size) ** exponent, x)


def saturation(draw: Draw, size: float) -> Curve:
    knee = draw("knee", 0.25, 0.6, size)
    return lambda x: math.tanh(x / knee)


def clip(draw: Draw, size: float) -> Curve:
    most = draw("most", 0.35, 0.6, size)
    return lambda x: max(-1.0, min(1.0, x / most))


def threshold(draw: Draw, size: float) -> Curve:
    edge = draw("edge", 0.25, 0.5, size)
    return lambda x: float(x > edge)


def hinge(draw: Draw, size: float) -> Curve:
    edge = draw("edge", 0.15, 0.45, size)
    return lambda x: max(0.0, x - edge) / (size - edge)


def dead_zone(draw: Draw, size: float) -> Curve:
    width = draw("width", 0.15, 0.4, size)
    return lambda x: math.copysign(max(0.0, abs(x) - width), x) / (size - width)


def periodic(draw: Draw, size: float) -> Curve:
    wavelength, phase = draw("wavelength", 0.8, 2, size), draw("phase", 0, math.tau)
    return lambda x: math.sin(math.tau * x / wavelength + phase)


def exponential(draw: Draw, size: float) -> Curve:
    reach = draw("reach", 0.7, 1.5, size)
    return lambda r: 2 * math.exp(-r / reach)


def gaussian(draw: Draw, size: float) -> Curve:
    reach = draw("reach", 0.8, 1.5, size)
    return lambda r: 1.5 * math.exp(-((r / reach) ** 2))


def ramp(draw: Draw, size: float) -> Curve:
    reach = draw("reach", 1.2, 2.2, size)
    return lambda r: 2 * max(0.0, 1 - r / reach)


def within(draw: Draw, size: float) -> Curve:
    radius = draw("radius", 0.6, 1, size)
    return lambda r: float(r < radius)


def uniform(draw: Draw, size: float) -> Curve:
    return lambda r: 1.0


FALLOFFS = (exponential, gaussian, ramp, within)


def shape(draw: Draw, of: str, size: float, options: Sequence[Shape]) -> Curve:
    """Draw one of these shapes, and note which."""
    chosen = draw.pick(options)
    draw.note(f"{chosen.__name__.replace('_', ' ')} in {of}")
    return chosen(draw, size)


class Memory:
    """Passes a signal through unchanged. `pace` is the time over which things happen."""

    def __init__(self, draw: Draw, pace: float) -> None:
        self.state = 0.0

    def __call__(self, value: float, dt: float) -> float:
        return value


class Lag(Memory):
    def __init__(self, draw: Draw, pace: float) -> None:
        self.state, self.lag = 0.0, draw("lag", 0.4, 1.2, pace)

    def __call__(self, value: float, dt: float) -> float:
        self.state += dt * (value - self.state) / self.lag
        return self.state


class Delay(Memory):
    def __init__(self, draw: Draw, pace: float) -> None:
        self.delay = draw("delay", 0.3, 0.8, pace)
        self.past: deque[float] = deque()

    def __call__(self, value: float, dt: float) -> float:
        self.past.append(value)
        return self.past.popleft() if len(self.past) > round(self.delay / dt) else 0.0


class Integrator(Memory):
    def __init__(self, draw: Draw, pace: float) -> None:
        self.state, self.fill = 0.0, draw("fill_time", 0.7, 1.5, pace)

    def __call__(self, value: float, dt: float) -> float:
        self.state = max(0.0, min(1.0, self.state + dt * value / self.fill))
        return self.state


class Latch(Memory):
    def __init__(self, draw: Draw, pace: float) -> None:
        self.state, self.edge = 0.0, draw("trips_at", 0.35, 0.55)

    def __call__(self, value: float, dt: float) -> float:
        self.state = max(self.state, float(value > self.edge))
        return self.state


class Hysteresis(Memory):
    def __init__(self, draw: Draw, pace: float) -> None:
        self.state, self.off, self.on = 0.0, draw("off_at", 0.1, 0.25), draw("on_at", 0.4, 0.55)

    def __call__(self, value: float, dt: float) -> float:
        if not self.off < value < self.on:
            self.state = float(value >= self.on)
        return self.state


class Drive:
    """A logged input, through a drawn shape and a drawn memory. With no name it is always 1."""

    def __init__(self, rig: Rig, draw: Draw, name: str, chance: float = 1.0) -> None:
        self.name = draw.input(name) if draw.chance(chance) else ""
        if not self.name:
            return
        kind = draw.pick((Memory,) * 5 + (Lag, Lag, Lag, Delay, Integrator, Latch, Hysteresis))
        shapes = {
            Memory: (linear, linear, power, saturation, hinge, threshold),
            Lag: (linear, linear, linear, power),
        }
        self.curve = shape(draw, f"the input {name}", 1.0, shapes.get(kind, (linear,)))
        self.memory = kind(draw, rig.seconds / 8)
        if kind is not Memory:
            draw.note(f"through {kind.__name__.lower()}")

    def __call__(self, plant: Plant) -> float:
        return self.memory(self.curve(plant.inputs[self.name]), plant.dt) if self.name else 1.0
