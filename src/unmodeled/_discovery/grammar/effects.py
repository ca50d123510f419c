"""What a term does to the world, and how the tracked channels respond to that."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from unmodeled._discovery.grammar.part import Evaluation, Part
from unmodeled._discovery.grammar.signals import Input
from unmodeled._discovery.grammar.subjects import Point, Subject
from unmodeled._discovery.track import Tracked
from unmodeled._discovery.words import literal, product_of_units
from unmodeled._simulate.kinematics import body_of
from unmodeled._types import Array

if TYPE_CHECKING:
    from unmodeled._discovery.scribe import Scribe


class Effect(Part):
    """One that is `scaled` has a fitted coefficient. One that `gathers` sums its terms."""

    cost = 0.0
    scaled: ClassVar[bool] = True
    gathers: ClassVar[bool] = False
    needs_a_factor: ClassVar[bool] = False
    verb: ClassVar[str] = ""

    def response(self, tracked: Tracked, at: Evaluation) -> Array:
        """(channels, components, objects, samples): what a unit of it adds to `tracked.missing`."""
        raise NotImplementedError

    def write(self, scribe: "Scribe", amount: str, along: str) -> None:
        """Write the lines that apply `amount`, which is a vector or else is `along` one."""
        raise NotImplementedError


class Whole(Effect):
    """An effect that is a whole mechanism, and that only the engine can judge."""

    scaled = False

    @property
    def title(self) -> str:
        raise NotImplementedError

    @property
    def sentence(self) -> str:
        raise NotImplementedError


class Acting(Effect):
    """An effect on a subject."""

    on: Subject

    @property
    def noun(self) -> str:
        return self.on.noun


def _yield(tracked: Tracked, at: Evaluation, bodies: Sequence[int], turning: bool) -> Array:
    jacobians = [at.trace.simulator.engine.jacobian(body, turning=turning) for body in bodies]
    return np.einsum("tcv,mtdv->cdmt", tracked.mobility, np.array(jacobians))


class Push(Acting):
    """A force. A body that it acts `against` feels the opposite.

    A `selective` one spares the scene's other kinds of body, which takes some explaining.
    """

    verb = "pushes"
    against: Subject | None = None
    selective: bool = False

    @property
    def cost(self) -> float:  # type: ignore[override]
        return 1.0 * self.selective

    def response(self, tracked: Tracked, at: Evaluation) -> Array:
        own = _yield(tracked, at, [body._body for body in self.on.handles(at)], False)
        if self.against is None:
            return own
        return own - _yield(tracked, at, [body._body for body in self.against.handles(at)], False)

    def write(self, scribe: "Scribe", amount: str, along: str) -> None:
        along = f", along={along}" if along else ""
        if self.against is not None:
            amount = scribe.let("force", amount)
            scribe.line(f"{scribe(self.against)}.push(-{amount}{along})")
        scribe.line(f"{scribe(self.on)}.push({amount}{along})")

    @property
    def unit(self) -> str:
        return "N"


class Brake(Push):
    """A force against a body's velocity that can stop it within a step, and never turns it back."""

    def write(self, scribe: "Scribe", amount: str, along: str) -> None:
        body = scribe(self.on)
        stop = scribe.let("to_stop", f"{body}.mass * {body}.speed / sim.dt")
        super().write(scribe, f"-np.minimum({amount.removeprefix('-')}, {stop})", along)


class Turn(Acting):
    cost, verb = 0.3, "turns"

    def response(self, tracked: Tracked, at: Evaluation) -> Array:
        return _yield(tracked, at, [body._body for body in self.on.handles(at)], True)

    def write(self, scribe: "Scribe", amount: str, along: str) -> None:
        scribe.line(f"{scribe(self.on)}.turn({amount}{f', about={along}' if along else ''})")

    @property
    def unit(self) -> str:
        return "N*m"


class Drive(Acting):
    cost, verb = 0.35, "drives"
    effort_unit: str

    def response(self, tracked: Tracked, at: Evaluation) -> Array:
        dofs = [joint._dof for joint in self.on.handles(at)]
        return tracked.mobility[:, :, dofs].transpose(1, 2, 0)[:, None]

    def write(self, scribe: "Scribe", amount: str, along: str) -> None:
        scribe.line(f"{scribe(self.on)}.drive({amount})")

    @property
    def unit(self) -> str:
        return self.effort_unit


def _picks(tracked: Tracked, keys: Sequence[str]) -> Array:
    """(channels, keys, samples): 1 where a channel has that key."""
    chosen = np.array([[c.key == key for key in keys] for c in tracked.targets.channels], float)
    return np.repeat(chosen[..., None], tracked.trace.size, axis=-1)


class Rate(Acting):
    """How fast a reading changes."""

    gathers, verb = True, "changes"
    reading_unit: str

    def response(self, tracked: Tracked, at: Evaluation) -> Array:
        return _picks(tracked, [reading._key for reading in self.on.handles(at)])[:, None]

    def write(self, scribe: "Scribe", amount: str, along: str) -> None:
        scribe.line(f"{scribe(self.on)}.change({amount})")

    @property
    def unit(self) -> str:
        return product_of_units([self.reading_unit], ["s"])


class Level(Rate):
    """What a reading is, with no memory of its own."""

    cost, verb = 0.6, "sets"

    def write(self, scribe: "Scribe", amount: str, along: str) -> None:
        scribe.line(f"{scribe(self.on)}.report({amount})")

    @property
    def unit(self) -> str:
        return self.reading_unit


class Transfer(Rate):
    """What one reading gains, the `giver` loses."""

    giver: Subject

    def response(self, tracked: Tracked, at: Evaluation) -> Array:
        lost = _picks(tracked, [reading._key for reading in self.giver.handles(at)])[:, None]
        return super().response(tracked, at) - lost

    def write(self, scribe: "Scribe", amount: str, along: str) -> None:
        flow = scribe.let("flow", f"({amount})" if "\n" in amount else amount)
        scribe.line(f"{scribe(self.giver)}.change(-{flow})")
        super().write(scribe, flow, along)


class Move(Rate):
    """The velocity of a point that is made of readings."""

    verb = "moves"
    on: Point

    def response(self, tracked: Tracked, at: Evaluation) -> Array:
        keys = [reading.name.casefold() for reading in self.on.readings]
        return _picks(tracked, [*keys, ""][:3])[:, :, None]

    def write(self, scribe: "Scribe", amount: str, along: str) -> None:
        velocity = scribe.let("velocity", f"({amount})" if "\n" in amount else amount)
        for i, reading in enumerate(self.on.readings):
            scribe.line(f"{scribe(reading)}.change({velocity}[{i}])")


class Command(Effect):
    """An actuator receives the term's one factor in place of its input."""

    cost, scaled = 0.2, False
    input: Input
    channel_key: str

    def response(self, tracked: Tracked, at: Evaluation) -> Array:
        return tracked.by_value[self.channel_key][:, None, None]

    def write(self, scribe: "Scribe", amount: str, along: str) -> None:
        scribe.line(f"sim.set_input({literal(self.input.name)}, {amount})")

    @property
    def noun(self) -> str:
        return f"the actuator {self.input.name}"


class Boost(Effect):
    """An actuator receives more or less than its input, by some share of it."""

    cost, verb, needs_a_factor = 0.4, "scales", True
    input: Input
    channel_key: str

    def response(self, tracked: Tracked, at: Evaluation) -> Array:
        return (tracked.by_value[self.channel_key] * at(self.input))[:, None, None]

    def write(self, scribe: "Scribe", amount: str, along: str) -> None:
        share = scribe.let("share", f"1 {_added(amount)}")
        scribe.line(f"sim.set_input({literal(self.input.name)}, {share} * {scribe(self.input)})")

    @property
    def noun(self) -> str:
        return f"the command of the actuator {self.input.name}"


class Correction(Effect):
    """Another value for a parameter that the engine, or the user's own model, already has."""

    scaled = False
    name: str
    doubted: bool = False

    def response(self, tracked: Tracked, at: Evaluation) -> Array:
        return tracked.by_value[self.name][:, None, None]


class Alter(Acting):
    """One of the engine's parameters, such as a friction, is more or less than its usual value.

    `name` has {} for the name of each body, where it follows that. `probed` stands for them all.
    """

    cost, verb, needs_a_factor = 1.2, "changes", True
    name: str
    probed: str
    value_unit: str

    def response(self, tracked: Tracked, at: Evaluation) -> Array:
        response = tracked.by_value[self.probed][:, None, None]
        if len(self.on.handles(at)) == 1:
            return response
        owners = np.array([body_of(at.trace.scene, c) for c in tracked.targets.channels])
        bodies = np.array([body._body for body in self.on.handles(at)])
        return response * (owners[:, None] == bodies)[:, None, :, None]

    def write(self, scribe: "Scribe", amount: str, along: str) -> None:
        name, body = literal(self.name), scribe(self.on)
        if "{}" in self.name:
            name = scribe.let("name", "f" + name.replace("{}", f"{{{body}.name}}"))
        value = scribe.let(self.attribute, f"sim.parameter({name}) {_added(amount)}")
        scribe.line(f"sim.set_parameter({name}, np.maximum({value}, 1e-6))")

    @property
    def attribute(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def noun(self) -> str:
        return f"the {self.attribute} of {self.on.noun}"

    @property
    def unit(self) -> str:
        return self.value_unit


class Leak(Effect):
    """Something is added to what a channel reports, and to nothing else."""

    cost, verb, needs_a_factor = 1.0, "shifts", True
    channel: str
    channel_key: str
    channel_unit: str

    def response(self, tracked: Tracked, at: Evaluation) -> Array:
        return _picks(tracked, [self.channel_key])[:, None]

    def write(self, scribe: "Scribe", amount: str, along: str) -> None:
        name = literal(self.channel)
        scribe.line(f"sim.report({name}, sim.measure({name}) {_added(amount)})")

    @property
    def noun(self) -> str:
        return f"what is reported as {self.channel}"

    @property
    def unit(self) -> str:
        return self.channel_unit


def _added(amount: str) -> str:
    return f"- {amount[1:]}" if amount.startswith("-") else f"+ {amount}"
