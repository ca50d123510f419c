"""Running a course in the compiled loop."""

import ctypes
from collections.abc import Mapping
from functools import cache
from typing import Any

import mujoco
import numpy as np

from unmodeled._physics.engine_parameters import fitted_value
from unmodeled._simulate import c_api
from unmodeled._simulate.compiled.feedback_kernel import FEEDBACK
from unmodeled._simulate.compiled.native import Struct
from unmodeled._simulate.compiled.rollout_kernel import rollout_callback
from unmodeled._simulate.compiled.tape import Tape, table
from unmodeled._simulate.compiled.tape_kernel import FUNCTIONS, JOB, RUN
from unmodeled._simulate.course import Course
from unmodeled._simulate.engine import Engine
from unmodeled._simulate.state import MechanismState
from unmodeled._types import Array

# Python can be interrupted only between calls. This many numbers of the engine's state, or
# operations, take about a second.
_WORK_OF_A_CALL = 4_000_000
_CACHE_LINE = 16
_FEWEST_STEPS_TO_SHARE = 2


@cache
def _engine_fields() -> dict[str, int]:
    fields = {name: c_api.address(name) for name in FUNCTIONS.split()}
    fields |= {name: c_api.offset("mjData", name) for name in ("qpos", "qvel", "act", "sensordata")}
    assert ctypes.sizeof(c_api.layout("mjWarningStat")) == 2 * ctypes.sizeof(ctypes.c_int)
    return fields | {
        "warnings": c_api.offset("mjData", "warning"),
        "enableflags": c_api.offset("mjModel", "opt") + c_api.offset("mjOption", "enableflags"),
        "first_warning": int(mujoco.mjtWarning.mjWARN_INERTIA) + 1,  # That one does no harm.
        "warning_count": int(mujoco.mjtWarning.mjNWARNING),
        "state_kind": int(mujoco.mjtState.mjSTATE_INTEGRATION),
    }


def _rows(array: Array) -> Array:
    return array.ctypes.data + array.strides[0] * np.arange(len(array))


def _labels(*columns: Array) -> Array:
    """For each row of some columns, the place of the first one that is just the same."""
    rows = np.ascontiguousarray(np.column_stack(columns), float)
    whole = rows.view(np.dtype((np.void, rows.strides[0])))[:, 0]
    _, first, groups = np.unique(whole, return_index=True, return_inverse=True)
    return first[groups]


class CompiledLoop:
    """A tape that is bound to some simulations.

    `sensed` has the engine's sensors as its last step left them.
    """

    def __init__(
        self, tape: Tape, engine: Engine, state: MechanismState, values: Mapping[str, Array]
    ) -> None:
        self.tape, self.engine, self.batch = tape, engine, engine.batch
        model, size = engine.model, engine.size
        self.registers = np.zeros((size, tape.size + _CACHE_LINE))
        self.registers[:, list(tape.constants)] = list(tape.constants.values())
        for at, name in tape.parameters.items():
            value = fitted_value(engine.table, values, name) if name in engine.table else None
            self.registers[:, at] = values.get(name, np.nan) if value is None else value
        arrays = [state.entry(v.part, v.key, np.squeeze(v.initial)) for v in tape.variables]
        self.variables = [state.ticks, *(row for a in arrays for row in a.reshape(-1, size))]
        rings = [state.entry("delays", line, np.zeros(n)) for line, n in tape.delays.items()]
        self._own_the_model()
        self.sensed = np.zeros((size, model.nsensordata))
        self._addresses = np.zeros((size, tape.tables["places"][0] + _CACHE_LINE), np.int64)
        records = np.zeros(size, RUN)
        self.runs = runs = {name: records[name] for name in RUN.names or ()}
        runs["registers"][:], runs["addresses"][:] = _rows(self.registers), _rows(self._addresses)
        runs["engine_state"][:], runs["sensed"][:] = _rows(self.batch.rows), _rows(self.sensed)
        runs["follower"][:] = -1
        self._job = Struct(
            JOB,
            **tape.tables,
            **tape.stages,
            **_engine_fields(),
            **{name: getattr(model, name) for name in ("nq", "nv", "na", "nsensordata")},
            variables=table([(row.ctypes.data, row.strides[0]) for row in self.variables]),
            rings=table([(ring.ctypes.data, len(ring)) for ring in rings]),
            first_input=tape.first_input,
            runs=records,
            splits=model.opt.integrator != mujoco.mjtIntegrator.mjINT_RK4,
        )
        self._callback, self._moves = rollout_callback().address, model.nv > 0
        self._course: Course | None = None
        # Differences are carried in one call, and a group has no place for them.
        each = 1 + model.nv + tape.operations // 30
        self._work_of_a_call = 2**62 if tape.tangents else _WORK_OF_A_CALL // each
        alone = tape.tangents or not tape.shares_engine or self.batch.persistent
        self._shares = self._moves and size > 1 and not alone
        self._alike = (
            _labels(np.zeros(size), *engine.values.values()) if self._shares else np.zeros(0)
        )

    def _own_the_model(self) -> None:
        """What the tape changes in a thread's model must be put back for the next simulation."""
        engine, batch = self.engine, self.batch
        for field in self.tape.model_fields:
            batch.expand(field)
        if self.tape.inertial:
            columns = [batch.expand(field)[:, index] for field, index in self.tape.inertial]
            kept = [column.copy() for column in columns]
            for values in ([1.5 * value + 0.01 for value in kept], kept):
                for column, value in zip(columns, values, strict=True):
                    column[...] = value
                engine.failed |= batch.set_const()

    def run(self, course: Course, begin: int, stop: Array) -> int:
        """Take each simulation from the step `begin` to its `stop`. Returns the engine's steps."""
        runs, engine = self.runs, self.engine
        if course is not self._course or begin:
            self._bind(course, begin)
        runs["row"][:], runs["record"][:] = self._cursors
        runs["step"][:], runs["stop"][:], runs["moving"][:] = (
            begin,
            stop,
            course.moving & self._moves,
        )
        runs["failed"][:], runs["pending"][:] = engine.failed, (stop >= begin) & ~engine.failed
        steps = 0
        while len(pending := runs["pending"].nonzero()[0]):
            shares = self._shares and not (course.feedback or course.carrying)
            leaders = self._grouped(pending) if shares else pending
            before = runs["step"][leaders]
            self._job.set(most=1 + self._work_of_a_call // len(leaders))
            for leader in leaders[self.batch.apply(self._callback, self._job.address, leaders)]:
                while leader >= 0:
                    runs["failed"][leader], runs["pending"][leader] = 1, 0
                    leader = runs["follower"][leader]
            steps += int((runs["step"][leaders] - before) @ runs["moving"][leaders])
        engine.failed[:] = runs["failed"]
        engine.moved()
        return steps

    def _bind(self, course: Course, begin: int) -> None:
        runs, inputs, follows = self.runs, course.inputs, course.follows
        self._course = None if begin else course
        self._cursors = inputs.rows_at(begin)[follows], course.next_records(begin)
        runs["last_row"][:] = inputs.edges[follows + 1] - 1
        runs["first_record"][:], runs["last_record"][:] = course.spans.T
        runs["output"][:] = course.output.ctypes.data + 8 * course.offsets[:-1]
        self._job.set(
            **{name: getattr(inputs, name) for name in ("knots", "values", "smooth", "curves")},
            input_count=inputs.values.shape[1],
            smooth_count=len(inputs.smooth),
            records=course.records,
            feedback=self._feed_back(course) if course.feedback else 0,
            steps_to_sleep=course.steps_to_sleep,
            carriers=table([]),
            sleep_bit=0,
        )
        runs["carried"][:] = 0
        if carrying := course.carrying:
            runs["follower"][:] = -1
            runs["carried"][:] = carrying.poses.size and _rows(carrying.poses)
            self._job.set(
                carriers=table(carrying.joints),
                steps_of_a_pose=carrying.steps,
                steps_to_sleep=max(carrying.steps // 2, 1),
            )
            if carrying.islands_sleep and self._islands_may_sleep:
                self.batch.expand("opt.enableflags")  # So that each call begins with it as it was.
                self._job.set(sleep_bit=int(mujoco.mjtEnableBit.mjENBL_SLEEP))

    @property
    def _islands_may_sleep(self) -> bool:
        """A force or a touch wakes one, but another value of the model or a release does not."""
        model = self.engine.model
        in_one_stage = model.opt.integrator != mujoco.mjtIntegrator.mjINT_RK4
        return model.ntree > 1 and in_one_stage and not (self.tape.model_fields or model.neq)

    def _feed_back(self, course: Course) -> int:
        feedback, runs, size = course.feedback, self.runs, self.engine.size
        assert feedback
        coordinates, comparison = feedback.coordinates, feedback.comparison
        numbers = [(v.part, v.key, i) for v in self.tape.variables for i in range(len(v.initial))]
        # A number that the tape has no use for goes to a spare register.
        registers: dict[Any, int] = {number: at for at, number in enumerate(numbers, 1)}
        arrays = {name: getattr(feedback, name) for name in ("gains", "path")}
        self._feedback = Struct(
            FEEDBACK,
            **{name: getattr(feedback, name) for name in ("rows", "measured", "back")},
            **{name: array if array.size else 0 for name, array in arrays.items()},
            registers=table([registers.get(n, self.tape.size) for n in coordinates.numbers]),
            active=table(coordinates.active.tolist()),
            angles=table(comparison.angles),
            quaternions=table([[*group, -1, -1, -1][:4] for group in comparison.quaternions]),
            eulers=table(comparison.eulers),
        )
        room = 2 * (len(course.channels) + coordinates.width) + _CACHE_LINE
        given = (np.zeros((size, room)), feedback.nudges, feedback.shocks, course.states)
        scratch, nudges, shocks, states = kept = [np.ascontiguousarray(each) for each in given]
        self._feedback.keep(kept)
        runs["scratch"][:], runs["nudge"][:] = _rows(scratch), nudges.size and _rows(nudges)
        runs["follower"][:] = -1
        for name, rows in (("shocks", shocks), ("states", states)):
            runs[name][:] = rows.size and rows.ctypes.data + rows.strides[0] * course.row_offsets
        return int(self._feedback.address)

    def _grouped(self, pending: Array) -> Array:
        """The leaders, with each group linked up. Those that parted alike stay together."""
        runs = self.runs
        runs["follower"][:] = -1
        ahead = runs["stop"][pending] - runs["step"][pending]
        (some,) = np.nonzero(runs["moving"][pending] & (ahead >= _FEWEST_STEPS_TO_SHARE))
        if len(some) < 2:
            return pending
        sims, labels = pending[some], np.arange(len(pending))
        columns = [runs[name][sims] for name in ("step", "stop", "first_record")]
        columns += [self._alike[sims], self.batch.rows[sims]]
        labels[some] = some[_labels(*columns, self.registers[sims[:, None], self.tape.written])]
        order = np.argsort(labels, kind="stable")
        (linked,) = np.nonzero(np.diff(labels[order]) == 0)
        runs["follower"][pending[order[linked]]] = pending[order[linked + 1]]
        return pending[labels == np.arange(len(pending))]
