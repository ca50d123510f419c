"""All that defines the dynamics except parameter values, and what follows from that."""

from dataclasses import dataclass, replace
from functools import cached_property

from unmodeled._logs.log import Channel
from unmodeled._physics.backend import Part
from unmodeled._physics.program import Program
from unmodeled._physics.scene import Scene
from unmodeled._physics.tracing import INPUT, STATE, Trace


@dataclass(frozen=True)
class Stepping:
    """How a model is stepped through time.

    `interval` is the usual time between rows. That, or the timestep of a scene that has
    something to move, is covered in `substeps` steps. The inputs whose keys are
    `interpolated` follow a spline through their rows, and the rest hold. With `no_slip`, friction
    holds what is at rest, which the engine's soft contacts let creep.
    """

    interval: float
    substeps: int = 1
    interpolated: frozenset[str] = frozenset()
    no_slip: bool = False


@dataclass(frozen=True, eq=False)
class System:
    """Of mechanisms that cannot be traced nothing is known, so they may do anything."""

    scene: Scene
    program: Program
    channels: tuple[Channel, ...]
    stepping: Stepping

    @cached_property
    def inputs(self) -> tuple[Channel, ...]:
        return tuple(channel for channel in self.channels if channel.role == "input")

    @cached_property
    def dt(self) -> float:
        model, stepping = self.scene.model, self.stepping
        return (float(model.opt.timestep) if model.nv else stepping.interval) / stepping.substeps

    @property
    def smooth_inputs(self) -> list[bool]:
        return [channel.key in self.stepping.interpolated for channel in self.inputs]

    def steps_in(self, seconds: float) -> int:
        return max(round(seconds / self.dt), 1)

    def only(self, *mechanisms: str) -> "System":
        return replace(self, program=self.program.only(mechanisms))

    @cached_property
    def trace(self) -> Trace | None:
        return self.program.trace(self.scene, self.channels, self.dt)

    @cached_property
    def thresholds(self) -> list[str]:
        """The parameters that act through a jump. A loss may be flat in them."""
        return [n for n in self.program.parameters if not self.trace or n in self.trace.thresholds]

    def keeps(self, *parts: Part) -> bool:
        """Whether the mechanisms have state of any of these kinds."""
        return not self.trace or self.trace.keeps(*parts)

    @property
    def uses_readings(self) -> bool:
        reports = self.trace.effects.reports if self.trace else ()
        readings = (c.key for c in self.channels if c.role == "reading")
        return self.keeps("readings", "first_readings") or any(key in reports for key in readings)

    @property
    def inputs_read(self) -> frozenset[str]:
        """The names of the inputs that the mechanisms use."""
        trace = self.trace
        read = {key for (key,) in trace.graph.leaves(trace.outputs, INPUT)} if trace else None
        return frozenset(c.name for c in self.inputs if read is None or c.key in read)

    @property
    def remembers(self) -> bool:
        """Whether what they do may turn on more than the present poses, inputs and readings."""
        return self.keeps("hidden", "welds", "first_readings") or bool(
            self.trace and self.trace.delays
        )

    @cached_property
    def misreports(self) -> bool:
        """Whether they may make a channel show other than its true value, as faulty sensors do."""
        if not (trace := self.trace):
            return not self.program.adapted
        readings = {channel.key for channel in self.channels if channel.role == "reading"}
        for key, node in trace.effects.reports.items():
            if key not in readings:
                return True
            used = (trace.variables[int(at)] for at, _ in trace.graph.leaves([node], STATE))
            if any(variable.part == "readings" and variable.key == key for variable in used):
                return True
        return False
