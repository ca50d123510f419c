"""Numbers that a law can depend on."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from unmodeled._discovery.grammar.part import Evaluation, Knob, Part
from unmodeled._discovery.grammar.subjects import Point, Subject
from unmodeled._discovery.words import identifier, listed, literal, product_of_units
from unmodeled._types import Array
from unmodeled.vectors import cross, dot, norm, unit

if TYPE_CHECKING:
    from unmodeled._discovery.scribe import Scribe

_WORDS = {"x": "x", "y": "y", "z": "height", "pos": "position", "vel": "velocity"}


class Signal(Part):
    """`label` starts the names of knobs and variables that are derived from it."""

    @property
    def periodic(self) -> bool:
        """Whether things commonly repeat along it."""
        return False

    @property
    def label(self) -> str:
        return ""


class Input(Signal):
    """One that `rests` is zero before a log begins. Any other has its first value.

    A `free` one drives no actuator.
    """

    name: str
    in_unit: str = ""
    rests: bool = True
    free: bool = True

    def value(self, at: Evaluation) -> Array:
        return at.trace.sim.input(self.name)[None]

    def code(self, scribe: "Scribe") -> str:
        return f"sim.input({literal(self.name)})"

    @property
    def label(self) -> str:
        return identifier(self.name)

    @property
    def noun(self) -> str:
        return f"the input {self.name}"

    @property
    def unit(self) -> str:
        return self.in_unit


class Blend(Signal):
    """Switches that do the same thing, each by its own amount. The first has a share of 1.

    Those that have been `idle` so far are taken to be alike too, at no cost until they are used.
    """

    inputs: tuple[Input, ...]
    idle: tuple[str, ...] = ()

    @property
    def cost(self) -> float:  # type: ignore[override]
        return -len(self.idle) - 0.3 * (len(self.inputs) - 1)

    @property
    def count(self) -> int:
        return len(self._names) - 1

    @property
    def _names(self) -> list[str]:
        return [*(each.name for each in self.inputs), *self.idle]

    def knobs(self, at: Evaluation) -> Sequence[Knob]:
        return [Knob(f"{identifier(name)}_share") for name in self._names[1:]]

    def guesses(self, at: Evaluation) -> Sequence[tuple[float, ...]]:
        return [(1.0,) * self.count]

    def value(self, at: Evaluation) -> Array:
        shares = zip((1.0, *at.settings[self]), self.inputs, strict=False)
        return np.sum([share * at(each) for share, each in shares], axis=0)

    def code(self, scribe: "Scribe") -> str:
        first, *others = (f"sim.input({literal(name)})" for name in self._names)
        total = scribe.let("switched_on", first)
        for share, other in zip(scribe.knobs(self), others, strict=True):
            scribe.line(f"{total} += {share} * {other}")
        return total

    @property
    def noun(self) -> str:
        return f"a weighted sum of the inputs {listed(self._names)}"


class Tally(Blend):
    """How many of some switches are on."""

    @property
    def cost(self) -> float:  # type: ignore[override]
        return 0.3

    @property
    def count(self) -> int:
        return 0

    def knobs(self, at: Evaluation) -> Sequence[Knob]:
        return ()

    def value(self, at: Evaluation) -> Array:
        return np.sum([at(each) for each in self.inputs], axis=0)

    def code(self, scribe: "Scribe") -> str:
        return scribe.let("count", f"sum(map(sim.input, ({', '.join(map(literal, self._names))})))")

    @property
    def noun(self) -> str:
        return f"how many of {listed(self._names)} are on"


class State(Signal):
    """A number on a subject's handle, such as `z`, `speed`, `pos`, `value` or `start`."""

    of: Subject
    attribute: str
    in_unit: str = ""

    def value(self, at: Evaluation) -> Array:
        return self.of.read(at, self.attribute)

    def code(self, scribe: "Scribe") -> str:
        return f"{scribe(self.of)}.{self.attribute}"

    @property
    def periodic(self) -> bool:
        return self.attribute in ("pos", "x", "y", "z")

    @property
    def noun(self) -> str:
        if self.attribute in ("value", "start"):
            return self.of.noun if self.attribute == "value" else "its value when the log began"
        owner = "its" if hasattr(self.of, "kinds") else f"{self.of.noun}'s"
        return f"{owner} {_WORDS.get(self.attribute, self.attribute)}"

    @property
    def unit(self) -> str:
        return self.in_unit


class Time(Signal):
    """It is dear, since it can stand in for any hidden state that every log builds up alike."""

    cost = 2.0

    def value(self, at: Evaluation) -> Array:
        return at.trace.time[None]

    def code(self, scribe: "Scribe") -> str:
        return "sim.time"

    @property
    def periodic(self) -> bool:
        return True

    @property
    def noun(self) -> str:
        return "the time since the log began"

    @property
    def unit(self) -> str:
        return "s"


class Distance(Signal):
    cost = 0.2
    of: Subject
    to: Subject

    def value(self, at: Evaluation) -> Array:
        return np.sqrt(((at(self.of) - at(self.to)) ** 2).sum(axis=0))

    def code(self, scribe: "Scribe") -> str:
        return f"distance({scribe(self.of)}, {scribe(self.to)})"

    @property
    def noun(self) -> str:
        return f"the distance to {self.to.noun}"

    @property
    def unit(self) -> str:
        return "" if isinstance(self.of, Point) else "m"


class Difference(Signal):
    cost = 0.0
    a: Signal
    b: Signal

    def value(self, at: Evaluation) -> Array:
        return at(self.a) - at(self.b)

    def code(self, scribe: "Scribe") -> str:
        return f"({scribe(self.a)} - {scribe(self.b)})"

    @property
    def noun(self) -> str:
        return f"how far {self.a.noun} exceeds {self.b.noun}"

    @property
    def unit(self) -> str:
        return self.a.unit if self.a.unit == self.b.unit else self.b.unit or self.a.unit


class Facing(Signal):
    """How squarely a body's broad face, whose normal is its axis `normal`, meets a direction."""

    cost = 0.6
    of: Subject
    normal: str
    way: Part

    def value(self, at: Evaluation) -> Array:
        return np.abs((self.of.read(at, self.normal) * at(self.way)).sum(axis=0))

    def code(self, scribe: "Scribe") -> str:
        return scribe.let(
            "facing", f"np.abs(dot({scribe(self.of)}.{self.normal}, {scribe(self.way)}))"
        )

    @property
    def noun(self) -> str:
        return "how squarely its broad face meets that direction"


class Product(Signal):
    """Two factors as one, so that a shape or a memory can hold both."""

    cost = 0.4
    a: Signal
    b: Signal

    def value(self, at: Evaluation) -> Array:
        return at(self.a) * at(self.b)

    def code(self, scribe: "Scribe") -> str:
        return f"({scribe(self.a)} * {scribe(self.b)})"

    @property
    def label(self) -> str:
        return self.a.label or self.b.label

    @property
    def noun(self) -> str:
        return f"{self.a.noun} times {self.b.noun}"

    @property
    def unit(self) -> str:
        return product_of_units([self.a.unit, self.b.unit], [])


class Touching(Signal):
    cost = 0.7
    of: Subject

    def value(self, at: Evaluation) -> Array:
        return np.array([body.touching() for body in self.of.handles(at)], float)

    def code(self, scribe: "Scribe") -> str:
        return f"{scribe(self.of)}.touching()"

    @property
    def noun(self) -> str:
        return f"whether {self.of.noun} touches anything"

    @property
    def clause(self) -> str:
        return f"while {self.of.noun} touches anything"


class Load(Signal):
    cost = 0.9
    of: Subject

    def value(self, at: Evaluation) -> Array:
        return np.array([norm(body.contact_force()) for body in self.of.handles(at)])

    def code(self, scribe: "Scribe") -> str:
        return f"norm({scribe(self.of)}.contact_force())"

    @property
    def noun(self) -> str:
        return f"the force of contact on {self.of.noun}"

    @property
    def unit(self) -> str:
        return "N"


class Ahead(Signal):
    """How far a subject is along a site's axis."""

    cost = 0.4
    of: Subject
    site: Subject

    def value(self, at: Evaluation) -> Array:
        return dot(at(self.of) - at(self.site), self.site.read(at, "axis"))

    def code(self, scribe: "Scribe") -> str:
        body, site = scribe(self.of), scribe(self.site)
        return scribe.let("ahead", f"dot({body}.pos - {site}.pos, {site}.axis)")

    @property
    def noun(self) -> str:
        return f"how far it is ahead of {self.site.noun}"

    @property
    def unit(self) -> str:
        return "m"


class Aside(Ahead):
    def value(self, at: Evaluation) -> Array:
        return norm(cross(at(self.of) - at(self.site), self.site.read(at, "axis")))

    def code(self, scribe: "Scribe") -> str:
        body, site = scribe(self.of), scribe(self.site)
        return scribe.let("aside", f"norm(cross({body}.pos - {site}.pos, {site}.axis))")

    @property
    def noun(self) -> str:
        return f"its distance from the axis of {self.site.noun}"


class Bearing(Ahead):
    cost = 0.5

    def value(self, at: Evaluation) -> Array:
        return np.arctan2(at(Aside(self.of, self.site)), at(Ahead(self.of, self.site)))

    def code(self, scribe: "Scribe") -> str:
        aside, ahead = (scribe(kind(self.of, self.site)) for kind in (Aside, Ahead))
        return scribe.let("bearing", f"np.arctan2({aside}, {ahead})")

    @property
    def noun(self) -> str:
        return f"its angle off the axis of {self.site.noun}"

    @property
    def unit(self) -> str:
        return "rad"


class Receding(Signal):
    """How fast a subject draws away from a fixed place."""

    cost = 0.5
    of: Subject
    place: Subject

    def value(self, at: Evaluation) -> Array:
        return dot(self.of.read(at, "vel"), unit(at(self.of) - at(self.place)))

    def code(self, scribe: "Scribe") -> str:
        away = f"{self.of.position(scribe)} - {self.place.position(scribe)}"
        return scribe.let("receding", f"dot({scribe(self.of)}.vel, unit({away}))")

    @property
    def noun(self) -> str:
        return f"its speed away from {self.place.noun}"

    @property
    def unit(self) -> str:
        return "m/s"


class Headway(Signal):
    """A body's velocity along one of its own axes."""

    cost = 0.5
    of: Subject
    axis: str

    def value(self, at: Evaluation) -> Array:
        return dot(self.of.read(at, "vel"), self.of.read(at, self.axis))

    def code(self, scribe: "Scribe") -> str:
        return scribe.let("headway", f"dot({scribe(self.of)}.vel, {scribe(self.of)}.{self.axis})")

    @property
    def noun(self) -> str:
        return f"its velocity along its own {self.axis.replace('_', ' ')}"

    @property
    def unit(self) -> str:
        return "m/s"


class Athwart(Signal):
    """How squarely a body crosses a level direction, such as the grain of a surface."""

    cost = 1.3
    of: Subject

    @property
    def count(self) -> int:
        return 1

    def knobs(self, at: Evaluation) -> Sequence[Knob]:
        return [Knob("grain", "rad", 1.0)]

    def guesses(self, at: Evaluation) -> Sequence[tuple[float, ...]]:
        return [(angle,) for angle in np.arange(0, np.pi, np.pi / 6).tolist()]

    def value(self, at: Evaluation) -> Array:
        x, y, _ = self.of.read(at, "vel")
        return np.sin(np.arctan2(y, x) - at.settings[self][0]) ** 2

    def code(self, scribe: "Scribe") -> str:
        body, (grain,) = scribe(self.of), scribe.knobs(self)
        heading = scribe.let("heading", f"np.arctan2({body}.vel[1], {body}.vel[0])")
        return f"np.sin({heading} - {grain}) ** 2"

    @property
    def noun(self) -> str:
        return "how squarely it moves across a grain"


class Spin(Signal):
    of: Subject

    def value(self, at: Evaluation) -> Array:
        return norm(self.of.read(at, "spin"))

    def code(self, scribe: "Scribe") -> str:
        return f"norm({scribe(self.of)}.spin)"

    @property
    def noun(self) -> str:
        return "how fast it spins"

    @property
    def unit(self) -> str:
        return "rad/s"
