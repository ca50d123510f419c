"""Vectors along which an effect acts."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from unmodeled._discovery.grammar.memory import lagging
from unmodeled._discovery.grammar.part import Evaluation, Knob, Part
from unmodeled._discovery.grammar.signals import Input
from unmodeled._discovery.grammar.subjects import Point, Subject
from unmodeled._discovery.words import product_of_units
from unmodeled._types import Array
from unmodeled.vectors import cross, norm, unit

if TYPE_CHECKING:
    from unmodeled._discovery.scribe import Scribe

_UP = np.array([0.0, 0, 1])[:, None, None]
_ARROW_UNITS = {"vel": "m/s", "spin": "rad/s"}


class Direction(Part):
    """`words` say which way it points, and `title` names a law that acts along it."""

    def words(self, forward: bool) -> str:
        return f"{'along' if forward else 'against'} {self.noun}"

    def title(self, forward: bool) -> str:
        return "push"

    @property
    def follows_motion(self) -> bool:
        return False

    @property
    def has_unit_length(self) -> bool:
        return False


class Axis(Direction):
    cost = 0.4
    index: int

    def value(self, at: Evaluation) -> Array:
        return np.eye(3)[self.index][:, None, None]

    def code(self, scribe: "Scribe") -> str:
        return f"vector{tuple(np.eye(3, dtype=int)[self.index].tolist())}"

    def words(self, forward: bool) -> str:
        if self.index == 2:
            return "upward" if forward else "downward"
        return f"along {'+' if forward else '-'}{'xy'[self.index]}"

    def title(self, forward: bool) -> str:
        return "lift" if self.index == 2 and forward else "push"

    @property
    def has_unit_length(self) -> bool:
        return True


class Arrow(Direction):
    """A vector on a subject's handle: `vel`, `spin`, `axis`, `x_axis` or `y_axis`."""

    of: Subject
    attribute: str

    @property
    def cost(self) -> float:  # type: ignore[override]
        return 0.3 if self.attribute in _ARROW_UNITS or not hasattr(self.of, "kinds") else 0.7

    def value(self, at: Evaluation) -> Array:
        return self.of.read(at, self.attribute)

    def code(self, scribe: "Scribe") -> str:
        return f"{scribe(self.of)}.{self.attribute}"

    @property
    def noun(self) -> str:
        what = {"vel": "velocity", "spin": "spin"}.get(self.attribute, self.attribute)
        owner = "its own" if hasattr(self.of, "kinds") else f"{self.of.noun}'s"
        return f"{owner} {what.replace('_', ' ')}"

    def words(self, forward: bool) -> str:
        way = super().words(forward)
        return f"{way} and in proportion to it" if self.unit else way

    def title(self, forward: bool) -> str:
        return ("boost" if forward else "drag") if self.unit else "push"

    @property
    def follows_motion(self) -> bool:
        return self.attribute in _ARROW_UNITS

    @property
    def has_unit_length(self) -> bool:
        return not self.unit

    @property
    def unit(self) -> str:
        return _ARROW_UNITS.get(self.attribute, "")


class Away(Direction):
    """From a place to the subject, as long as the distance."""

    of: Subject
    place: Subject

    def value(self, at: Evaluation) -> Array:
        return at(self.of) - at(self.place)

    def code(self, scribe: "Scribe") -> str:
        return f"({self.of.position(scribe)} - {self.place.position(scribe)})"

    @property
    def noun(self) -> str:
        return self.place.noun

    def words(self, forward: bool) -> str:
        return f"{'away from' if forward else 'toward'} {self.noun} like a spring"

    def title(self, forward: bool) -> str:
        return "repulsion" if forward else "spring"

    @property
    def unit(self) -> str:
        return "" if isinstance(self.of, Point) else "m"


class Heading(Direction):
    """Another direction, at unit length."""

    cost = 0.3
    way: Direction

    @property
    def follows_motion(self) -> bool:
        return self.way.follows_motion

    def value(self, at: Evaluation) -> Array:
        return unit(at(self.way))

    def code(self, scribe: "Scribe") -> str:
        inner = scribe(self.way)
        return f"unit{inner}" if inner.startswith("(") else f"unit({inner})"

    def words(self, forward: bool) -> str:
        words = self.way.words(forward)
        return words.removesuffix(" like a spring").removesuffix(" and in proportion to it")

    def title(self, forward: bool) -> str:
        return {"spring": "attraction", "drag": "resistance"}.get(
            name := self.way.title(forward), name
        )

    @property
    def has_unit_length(self) -> bool:
        return True


class Around(Direction):
    """Another direction, turned a quarter about the vertical."""

    cost = 0.5
    way: Direction

    def value(self, at: Evaluation) -> Array:
        return cross(_UP, at(self.way))

    def code(self, scribe: "Scribe") -> str:
        inner = scribe(self.way)
        return f"cross((0, 0, 1), {inner[1:-1] if inner.startswith('(') else inner})"

    def words(self, forward: bool) -> str:
        if isinstance(self.way, Away):
            return f"{'anticlockwise' if forward else 'clockwise'} around {self.way.noun}"
        return f"to the {'left' if forward else 'right'} of {self.way.noun}"

    def title(self, forward: bool) -> str:
        return "swirl" if isinstance(self.way, Away) else "deflection"

    @property
    def unit(self) -> str:
        return self.way.unit


class Across(Direction):
    """The vector product of two directions: a field that deflects a motion, or rights a body."""

    cost = 0.5
    way: Direction
    field: Direction

    def value(self, at: Evaluation) -> Array:
        return cross(at(self.way), at(self.field))

    def code(self, scribe: "Scribe") -> str:
        return f"cross({scribe(self.way)}, {scribe(self.field)})"

    def words(self, forward: bool) -> str:
        if self.way.has_unit_length:
            return f"so that {self.way.noun} points {self.field.words(forward)}"
        return f"across {self.way.noun}, as would a field or a rotor {self.field.words(forward)}"

    def title(self, forward: bool) -> str:
        return "righting" if self.way.has_unit_length else "deflection"

    @property
    def unit(self) -> str:
        return self.way.unit


class Slip(Direction):
    """The velocity of a subject relative to another."""

    cost = 0.4
    of: Subject
    other: Subject

    def value(self, at: Evaluation) -> Array:
        return self.of.read(at, "vel") - self.other.read(at, "vel")

    def code(self, scribe: "Scribe") -> str:
        return f"({scribe(self.of)}.vel - {scribe(self.other)}.vel)"

    @property
    def noun(self) -> str:
        return f"its velocity relative to {self.other.noun}"

    def title(self, forward: bool) -> str:
        return "damper"

    @property
    def follows_motion(self) -> bool:
        return True

    @property
    def unit(self) -> str:
        return "m/s"


class Flow(Direction):
    """The velocity of an unseen stream, relative to the subject. An input may `drive` it."""

    cost = 0.8
    of: Subject
    axes: tuple[int, ...]
    drive: Input | None = None

    @property
    def count(self) -> int:
        return len(self.axes)

    def _usual(self, at: Evaluation) -> float:
        drive = np.abs(at(self.drive)).max() if self.drive else 1
        return float(np.quantile(self.of.read(at, "speed"), 0.95) / drive) + 1e-9

    def knobs(self, at: Evaluation) -> Sequence[Knob]:
        unit = product_of_units(["m/s"], [self.drive.unit] if self.drive else [])
        return [Knob(f"flow_{'xyz'[axis]}", unit, self._usual(at)) for axis in self.axes]

    def guesses(self, at: Evaluation) -> Sequence[tuple[float, ...]]:
        flows = [size * way for size in (0.4, -0.4, 1.2, -1.2) for way in np.eye(self.count)]
        return [tuple((self._usual(at) * flow).tolist()) for flow in flows]

    def value(self, at: Evaluation) -> Array:
        flow = np.zeros((3, 1, 1))
        flow[list(self.axes), 0, 0] = at.settings[self]
        return flow * (at(self.drive) if self.drive else 1) - self.of.read(at, "vel")

    def code(self, scribe: "Scribe") -> str:
        parts = dict(zip(self.axes, scribe.knobs(self), strict=True))
        flow = f"vector({', '.join(parts.get(axis, '0') for axis in range(3))})"
        flow += f" * {scribe(self.drive)}" if self.drive else ""
        return scribe.let("flow", f"{flow} - {scribe(self.of)}.vel")

    @property
    def noun(self) -> str:
        return "an unseen stream" + (f" that {self.drive.noun} drives" if self.drive else "")

    def words(self, forward: bool) -> str:
        return f"{'toward' if forward else 'away from'} the velocity of {self.noun}"

    def title(self, forward: bool) -> str:
        return "stream"

    @property
    def unit(self) -> str:
        return "m/s"


class Wake(Direction):
    """How far the velocity or spin of a hidden mass, which is dragged along from rest, is ahead."""

    cost = 1.0
    way: Arrow

    @property
    def count(self) -> int:
        return 1

    def knobs(self, at: Evaluation) -> Sequence[Knob]:
        return [Knob("lag", "s")]

    def guesses(self, at: Evaluation) -> Sequence[tuple[float, ...]]:
        return [(share * at.trace.seconds,) for share in (0.05, 0.15, 0.4)]

    def value(self, at: Evaluation) -> Array:
        own, steps = at(self.way), at.trace.dt / at.settings[self][0]
        lagged = at.trace.along_logs(own.reshape(-1, own.shape[-1]), lambda x: lagging(x, steps, 0))
        return lagged.reshape(own.shape) - own

    def code(self, scribe: "Scribe") -> str:
        own, (seconds,) = scribe(self.way), scribe.knobs(self)
        core = scribe.hidden(self, "core", self.unit, "(0, 0, 0)")
        scribe.line(f"{core} = sim.lag({core}, {own}, {seconds})")
        return f"({core} - {own})"

    @property
    def noun(self) -> str:
        return "a hidden mass that it drags along"

    def words(self, forward: bool) -> str:
        return f"{'toward' if forward else 'away from'} the motion of {self.noun}"

    def title(self, forward: bool) -> str:
        return "hidden mass"

    @property
    def unit(self) -> str:
        return self.way.unit


class Quadratic(Direction):
    """Another direction, as long as the square of its length."""

    cost = 0.4
    way: Direction

    def value(self, at: Evaluation) -> Array:
        return at(self.way) * norm(at(self.way))

    def code(self, scribe: "Scribe") -> str:
        return f"norm({scribe(self.way)}) * {scribe(self.way)}"

    def words(self, forward: bool) -> str:
        return f"{self.way.words(forward)}, with the square of the difference"

    def title(self, forward: bool) -> str:
        return self.way.title(forward)

    @property
    def unit(self) -> str:
        return product_of_units([self.way.unit] * 2, [])


class SpinAcross(Direction):
    cost = 0.8
    of: Subject

    def value(self, at: Evaluation) -> Array:
        return cross(self.of.read(at, "spin"), self.of.read(at, "vel"))

    def code(self, scribe: "Scribe") -> str:
        return f"cross({scribe(self.of)}.spin, {scribe(self.of)}.vel)"

    @property
    def noun(self) -> str:
        return "its spin crossed with its velocity"

    def title(self, forward: bool) -> str:
        return "spin lift"

    @property
    def unit(self) -> str:
        return "m/s^2"


class Inputs(Direction):
    """Inputs such as `move_x` and `move_y`, as one vector."""

    cost = 0.0
    name: str
    inputs: tuple[Input, ...]

    def value(self, at: Evaluation) -> Array:
        parts = [at(part) for part in self.inputs]
        return np.array([*parts, 0 * parts[0]][:3])

    def code(self, scribe: "Scribe") -> str:
        parts = [*map(scribe, self.inputs), "0"][:3]
        return scribe.let(self.name, f"vector({', '.join(parts)})")

    @property
    def noun(self) -> str:
        return f"the inputs {' and '.join(part.name for part in self.inputs)}"

    @property
    def unit(self) -> str:
        return self.inputs[0].unit
