"""The batched simulator: a scene and a program, stepped together."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from unmodeled._logs.log import Channel
from unmodeled._physics.program import Program
from unmodeled._physics.scene import Scene
from unmodeled._physics.view import Sim
from unmodeled._simulate.actuators import fill_histories
from unmodeled._simulate.compiled.tape import tape_of
from unmodeled._simulate.course import Course
from unmodeled._simulate.engine import Engine
from unmodeled._simulate.inputs import Inputs
from unmodeled._simulate.interpreter import Interpreter
from unmodeled._simulate.state import MechanismState, Snapshot, Start
from unmodeled._simulate.system import Stepping, System
from unmodeled._simulate.untrusted import transport
from unmodeled._types import Array

if TYPE_CHECKING:
    from unmodeled._simulate.compiled.loop import CompiledLoop

Pause = Callable[["Simulator"], None]


class Simulator:
    """`size` simulations, each with its own parameter values, inputs and hidden state.

    A parameter that `values` leaves out keeps the value in the scene or the model file. `held` says
    which bodies an arm has in hand. `engine_steps` counts those taken so far, and `sensed` has the
    engine's sensors as the last one left them.
    """

    def __init__(self, system: System, size: int, values: Mapping[str, Any] = {}) -> None:
        self.system, self.size = system, size
        guesses = {name: p.value for name, p in system.program.parameters.items()}
        self.values = {
            name: np.zeros(size) + value for name, value in {**guesses, **values}.items()
        }
        welds, contacts = system.trace.added if system.trace else ((), ())
        no_slip, substeps = system.stepping.no_slip, system.stepping.substeps
        self.engine = Engine(
            system.scene,
            size,
            self.values,
            no_slip=no_slip,
            substeps=substeps,
            welds=welds,
            contacts=contacts,
        )
        self.state = MechanismState(size)
        for key in (channel.key for channel in system.channels if channel.role == "reading"):
            for part in ("readings", "first_readings"):
                self.state.entry(part, key, 0.0)
        for variable in system.trace.variables if system.trace else ():
            self.state.entry(variable.part, variable.key, np.squeeze(variable.initial))
        for line, length in system.trace.delays.items() if system.trace else ():
            self.state.entry("delays", line, np.zeros(length))
        self.held: Mapping[str, Array] = {}
        self.engine_steps, self.sensed = 0, np.zeros((size, system.scene.model.nsensordata))
        self._loops: dict[Any, CompiledLoop] = {}
        self._courses: dict[Any, Course] = {}
        self._interpreter: Interpreter | None = None
        if not (system.trace or system.program.confinement):
            self.interpret()

    def interpret(self, *, strict: bool = False) -> Interpreter:
        """From now on run the mechanisms in Python, even if they can be traced."""
        self._interpreter = self._interpreter_of(self.system, strict)
        return self._interpreter

    def place(self, start: Start, where: Array | None = None) -> None:
        """Set the state of all simulations, or move those that the mask `where` selects.

        A move keeps the mechanisms' memory, and what the readings were at first.
        """
        chosen, state = np.ones(self.size, bool) if where is None else where, self.state
        for field in ("qpos", "qvel", "ctrl", "act"):
            if (value := getattr(start, field)) is not None:
                self.engine.state[field][chosen] = value[chosen]
        self.engine.moved()
        for key, value in start.readings.items():
            np.copyto(state.readings[key], value, where=chosen & np.isfinite(value))
        if where is None:
            fill_histories(self.engine)
            for key, first in state.parts["first_readings"].items():
                first[...] = state.readings.get(key, 0)
            for name, value in start.hidden.items():
                state.entry("hidden", name, np.zeros(value.shape[:-1]))[...] = value

    def step(self, inputs: Array, steps: int = 1, moving: Array | bool = True) -> None:
        """Go on under `inputs`, (inputs, n). Where `moving` is false, only the mechanisms do."""
        course = self._holding(inputs, steps, moving, ())
        self.run_part(course, 0, course.stop)

    def _step_bare(self, steps: int, where: Array) -> None:
        course = self._holding(np.zeros((0, self.size)), steps, where, (), own=False)
        self._play(self._loop(_bare(self.system.scene), ()), course, 0, steps * where)

    def observe(self, inputs: Array, channels: Sequence[Channel]) -> Array:
        """What `channels` would show now, (channels, n), under these inputs. Nothing moves on."""
        course = self._holding(inputs, 0, True, tuple(channels))
        course.output[:] = np.nan
        self.run_part(course, 0, course.stop)
        return course.output.reshape(self.size, -1).T.copy()

    def view(self, inputs: Array) -> Sim:
        """What the first mechanism would see now, in numbers."""
        interpreter = self._interpreter_of(self.system.only())
        interpreter.act(inputs, lasting=False)
        return interpreter.sim

    def run(self, course: Course, pauses: Mapping[int, Pause] = {}) -> None:
        """Each of `pauses` is called before the step that it names."""
        begin = 0
        for step in sorted(pauses):
            self.run_part(course, begin, np.minimum(course.stop, step))
            pauses[step](self)
            begin = step
        self.run_part(course, begin, course.stop)

    def run_part(self, course: Course, begin: int, stop: Array) -> None:
        if self._interpreter:
            self._interpreter.numbers.held = self.held
            self._interpreter.run(course, begin, stop)
        elif self.system.trace:
            self._play(self.loop(course.channels), course, begin, stop)
        elif confinement := self.system.program.confinement:
            request = transport.request(self.system, self.values, self.snapshot(), self.held)
            answer = confinement.call("run", request, course, begin, stop)
            snapshot, self.sensed = transport.read_answer(answer, request, course)
            self.restore(snapshot)

    def loop(self, channels: tuple[Channel, ...], *, tangents: bool = False) -> "CompiledLoop":
        """The compiled loop that records these channels."""
        return self._loop(self.system, channels, tangents)

    def _loop(
        self, system: System, channels: tuple[Channel, ...], tangents: bool = False
    ) -> "CompiledLoop":
        from unmodeled._simulate.compiled.loop import CompiledLoop  # Numba takes a while to load.

        engine, key = self.engine, (system, channels, tangents)
        if key not in self._loops or self._loops[key].batch is not engine.batch:
            added, own = (engine.welds, engine.contacts), system is self.system
            tape = tape_of(system, channels, tuple(engine.values), added, tangents)
            state = self.state if own else MechanismState(self.size)
            self._loops[key] = CompiledLoop(tape, engine, state, self.values)
        return self._loops[key]

    def _play(self, loop: "CompiledLoop", course: Course, begin: int, stop: Array) -> None:
        self.engine_steps += loop.run(course, begin, stop)
        self.sensed = loop.sensed

    def _interpreter_of(self, system: System, strict: bool = False) -> Interpreter:
        def step(where: Array) -> None:
            if system.scene.model.nv and where.any():
                self._step_bare(1, where)

        return Interpreter(system, self.engine, self.state, self.values, step, strict)

    def _holding(
        self,
        inputs: Array,
        steps: int,
        moving: Array | bool,
        channels: tuple[Channel, ...],
        own: bool = True,
    ) -> Course:
        """A course of constant inputs. Some callers take single steps, so each is used again."""
        if (course := self._courses.get((channels, own))) is None:
            each, spans = np.arange(self.size), np.tile([0, bool(channels)], (self.size, 1))
            held = Inputs.constant(np.zeros((len(inputs), self.size)))
            course = Course(held, each, 0 * each, each < 0, channels, np.zeros(1, int), spans)
            self._courses[channels, own] = course
        course.inputs.values[:], course.stop[:], course.moving[:] = inputs.T, steps, moving
        return course

    @property
    def failed(self) -> Array:
        """The simulations that have blown up. Nothing that they report means anything."""
        failed = self.engine.failed.copy()
        for value in self.state.numbers():
            failed |= np.isnan(value).reshape(-1, self.size).any(axis=0)
        return failed

    def snapshot(self) -> Snapshot:
        return Snapshot({**self.state.copied(), "engine": self.engine.save()}, self.system.dt)

    def restore(self, snapshot: Snapshot, *, engine: bool = True) -> None:
        """Without `engine`, only the mechanisms' state, which may come from a like scene."""
        self.state.restore(snapshot, self.system.dt)
        self.engine.hold(self.state.welds)
        if self._interpreter:
            self.engine.change(snapshot.parts["changes"] if self.state.ticks.any() else {})
        if engine:
            self.engine.restore(snapshot.parts["engine"])


@lru_cache(maxsize=16)
def _bare(scene: Scene) -> System:
    return System(scene, Program.from_source(), (), Stepping(scene.model.opt.timestep))
