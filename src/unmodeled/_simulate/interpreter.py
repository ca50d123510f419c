"""The slow path: mechanisms that cannot be traced run in NumPy, between the engine's steps."""

import pickle
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from unmodeled._physics.backend import Key, Part
from unmodeled._physics.empiric_format import Adapter
from unmodeled._physics.engine_parameters import fitted_value
from unmodeled._physics.scene import Pair
from unmodeled._physics.view import Sim
from unmodeled._simulate.course import Carrying, Course
from unmodeled._simulate.engine import Engine, stage_of
from unmodeled._simulate.state import MechanismState
from unmodeled._simulate.system import System
from unmodeled._simulate.wiring import input_places
from unmodeled._types import Array


class Numbers:
    """The backend that reads running simulations. What is stored lasts once it is committed."""

    def __init__(
        self, system: System, engine: Engine, state: MechanismState, values: Mapping[str, Array]
    ) -> None:
        self._system, self._engine, self._state, self._values = system, engine, state, values
        self.held: Mapping[str, Array] = {}
        self._inputs: dict[str, Array] = {}
        self._stored: dict[tuple[Part, Key], Array] = {}

    def begin_step(self, inputs: Array) -> None:
        """`inputs` is (inputs, n)."""
        self._inputs = {c.key: row for c, row in zip(self._system.inputs, inputs, strict=True)}
        self._stored = {}

    def commit(self, where: Array) -> None:
        for (part, key), value in self._stored.items():
            np.copyto(self._state.parts[part][key], value, where=where)
        self._state.ticks[where] += 1

    @property
    def welds(self) -> list[Pair]:
        return list(self._state.welds)

    def array(self, value: Any, shape: tuple[int, ...] = ()) -> Array:
        whole = np.empty((*shape, self._state.size))
        whole[...] = value
        return whole

    def ticks(self) -> Array:
        return self._state.ticks.copy()

    def parameter(self, name: str) -> Array:
        table, values = self._engine.table, self._values
        return self.array(fitted_value(table, values, name) if name in table else values[name])

    def input(self, key: str) -> Array:
        given = self._inputs.get(key)
        return self.array(self._system.scene.controls[key].start if given is None else given)

    def field(self, name: str, start: int, count: int) -> Array:
        whole = self._engine.read(name, stage_of(self._engine.model, name, start))
        return whole[:, start : start + count].T.copy()

    def contact(self, pair: Pair) -> Array:
        return self._engine.contact(pair).T.copy()

    def load(self, part: Part, key: Key, initial: Any) -> Array:
        return self._stored.get((part, key), self._state.entry(part, key, initial)).copy()

    def store(self, part: Part, key: Key, value: Array) -> None:
        self._stored[part, key] = value

    def recall(self, line: str, length: int, value: Array, steps: Array) -> Array:
        ring, each = self._state.entry("delays", line, np.zeros(length)), np.arange(len(value))
        now = self._state.ticks.astype(int)
        ring[now % len(ring), each] = value
        return ring[(now - np.nan_to_num(steps).astype(int)) % len(ring), each]

    def pickled(self, name: str, first: Any) -> Array:
        if name not in (pickles := self._state.parts["pickles"]):
            pickles[name] = np.array([pickle.dumps(first)] * self._state.size, object)
        return pickles[name]


class Interpreter:
    """`step_engine` takes one step in the simulations of a mask, with no mechanism."""

    def __init__(
        self,
        system: System,
        engine: Engine,
        state: MechanismState,
        values: Mapping[str, Array],
        step_engine: Callable[[Array], None],
        strict: bool = False,
    ) -> None:
        self._system, self._engine, self._state, self._step = system, engine, state, step_engine
        self.numbers = Numbers(system, engine, state, values)
        self.sim = Sim(self.numbers, system.scene, system.channels, system.dt, strict)
        self._mechanisms = self.sim._mechanisms(system.program.kinds)
        self._changed: set[str] = set()

    def run(self, course: Course, begin: int, stop: Array) -> None:
        record, width = course.next_records(begin).copy(), len(course.channels)
        steps = np.append(course.records, -1)
        samples = course.inputs.each_step(course.follows, begin, int(stop.max()))
        for step, inputs in enumerate(samples, begin):
            live = step < stop
            due = (record < course.spans[:, 1]) & (steps[record] == step) & (step <= stop)
            if not (live.any() or due.any()):
                break
            at = course.offsets[:-1] + (record - course.spans[:, 0]) * width
            rows = np.full(len(due), -1)
            if course.feedback:
                fed = due & (live | (record == course.spans[:, 1] - 1))
                rows[fed] = course.feedback.rows[record[fed]]
            if course.carrying:
                self._carry(course.carrying, step, step <= stop)
            with np.errstate(all="ignore"):
                if fed_back := bool((rows >= 0).any()):
                    self._before_a_row(course, rows)
                self.act(inputs, lasting=bool(live.any()) and not fed_back)
                for i, channel in enumerate(course.channels if due.any() else ()):
                    course.output[at[due] + i] = self.sim._shown(channel)[due]
                if fed_back:
                    self._after_a_row(course, rows, at)
                    self.act(inputs, lasting=bool(live.any()))
            record += due
            if live.any():
                self.numbers.commit(live)
                self._apply(live)
                self._step(live & course.moving)

    def _carry(self, carrying: Carrying, step: int, where: Array) -> None:
        state, poses = self._engine.state, carrying.poses[:, max(step - 1, 0) // carrying.steps]
        for (at, dof), pose in zip(carrying.joints, poses.swapaxes(0, 1), strict=True):
            own = where & ~np.isnan(pose[:, 0])
            state["qpos"][own, at : at + 7] = pose[own, :7]
            state["qvel"][own, dof : dof + 6] = np.pad(pose[own, 7:], ((0, 0), (0, 3)))
        self._engine.moved()

    def _before_a_row(self, course: Course, rows: Array) -> None:
        feedback, (sims,) = course.feedback, np.nonzero(rows >= 0)
        assert feedback
        coordinates, own = feedback.coordinates, rows[sims]
        states = coordinates.read(self._engine, self._state)
        if feedback.keeps_states:
            course.states[course.row_offsets[sims] + own] = states[sims]
        if feedback.path.size:
            states[sims] = np.where(np.isnan(feedback.path[own]), states[sims], feedback.path[own])
        if feedback.nudges.size:
            states[sims] = coordinates.moved(states[sims], feedback.nudges[sims])
        coordinates.write(self._engine, self._state, states)

    def _after_a_row(self, course: Course, rows: Array, at: Array) -> None:
        feedback, (sims,) = course.feedback, np.nonzero(rows >= 0)
        assert feedback
        changes, width = (
            np.zeros((len(rows), len(feedback.coordinates.active))),
            len(course.channels),
        )
        if feedback.shocks.size:
            changes[sims] = feedback.shocks[course.row_offsets[sims] + rows[sims]]
        if feedback.gains.size:
            places = at[sims] + np.arange(width)[:, None]
            errors = feedback.errors(
                rows[sims], course.output[places], course.output[places - width]
            )
            changes[sims] -= np.einsum(
                "nij,jn->ni", feedback.gains[rows[sims]], np.nan_to_num(errors)
            )
        states = feedback.coordinates.read(self._engine, self._state)
        feedback.coordinates.write(
            self._engine, self._state, feedback.coordinates.moved(states, changes)
        )

    def act(self, inputs: Array, *, lasting: bool) -> None:
        """Run the mechanisms. The paper's format reports nothing, and runs only for good."""
        self.numbers.begin_step(inputs)
        self.sim._begin_step()
        mocap = self._system.scene.mocap_inputs
        for key, (field, index) in input_places(self._system, ()).items():
            if key in mocap and key not in self._changed:
                self._engine.batch.state[field][:, index] = self.sim._input(key)
                self._engine.moved()
        for mechanism in self._mechanisms:
            try:
                if lasting or not isinstance(mechanism, Adapter):
                    mechanism.step(self.sim)
            except (Exception, SystemExit) as error:
                raise self._system.program.blame(error, type(mechanism).__name__) from None
        self.sim._end_step()

    def _apply(self, where: Array) -> None:
        engine, effects = self._engine, self.sim._effects
        engine.hold(self._state.welds)
        engine.change(effects.changes)
        self._changed |= effects.inputs.keys()
        fields = engine.batch.state
        fields["xfrc_applied"][where] = fields["qfrc_applied"][where] = 0
        inputs = input_places(self._system, self._changed).items()
        writes = {place: self.sim._input(key) for key, place in inputs} | effects.forces
        for (field, index), value in writes.items():
            np.copyto(fields[field][:, index], value, where=where)
        engine.moved()
