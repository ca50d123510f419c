"""Compiled code that plays a tape, and moves numbers between its registers and the engine."""

import math
from typing import Any

import numpy as np

from unmodeled._simulate.compiled.native import (
    c_bools,
    call,
    compiled,
    doubles,
    integers,
    outlined,
    record_at,
    struct,
)
from unmodeled._simulate.compiled.opcodes import IN_DATA, IN_MODEL, INERTIAL, LATE, SWITCH, Op

FUNCTIONS = (
    "mj_step mj_step1 mj_step2 mj_forwardSkip mj_fwdVelocity mj_sensorVel mj_setConst "
    "mj_getState mj_setState mj_integratePos mj_differentiatePos"
)
JOB = struct(
    # The tape's tables. `Tape` says what each holds.
    "places prologue reacting stepping observing step_loads observe_loads first_writes "
    "input_writes writes updates outputs step_stage observe_stage "
    # Tables of where the mechanisms' state and their delay lines lie.
    "variables rings "
    # As `Inputs` has them. `input_count` registers from `first_input` on receive them.
    "knots values smooth curves input_count smooth_count first_input "
    # The steps to record, each simulation's `RUN`, the most steps in a call, and a `FEEDBACK` or 0.
    "records runs most feedback "
    # A table of the free joints that may be carried, the steps for which each pose holds, and the
    # steps at rest after which the engine sleeps, or 0.
    "carriers steps_of_a_pose steps_to_sleep "
    # The bit that lets the engine put single islands to sleep, or 0, and its offset in MjModel.
    "sleep_bit enableflags "
    # The engine: sizes, offsets in MjData, whether it can take a step in halves, and functions.
    "nq nv na nsensordata state_kind qpos qvel act sensordata warnings first_warning warning_count "
    f"splits {FUNCTIONS}"
)
RUN = struct(
    # `moving` is 0 where only the mechanisms go on. `follower` is the next in a group, or -1.
    "step stop moving pending failed follower "
    # The present and the last row of inputs, and the next and the last step to record.
    "row last_row first_record record last_record "
    # Addresses of its own arrays. `tangent` is that of a `TANGENT`, or 0.
    "registers addresses output engine_state sensed tangent "
    # For a feedback: its nudge, where the shock and the state of row 0 would be, and spare space.
    "nudge shocks states scratch "
    # The poses of what is carried, or 0, and the steps for which all else has been at rest.
    "carried calm "
    # Threads write to different runs, which must not share a line of the processor's cache.
    "_0"
)
job_at, run_at = record_at(JOB), record_at(RUN)
RUN_BYTES = RUN.itemsize
NONE, VELOCITY, ACCELERATION = 0, 2, 3


@outlined
def play(table: int, registers: int, rings: int, sim: int) -> None:
    code, r = integers(table), doubles(registers)
    for i in range(1, 1 + 5 * code[0], 5):
        op, a, b = code[i], r[code[i + 2]], r[code[i + 3]]
        if op == Op.multiply:
            y = a * b
        elif op == Op.add:
            y = a + b
        elif op == Op.subtract:
            y = a - b
        elif op == Op.divide:
            y = a / b
        elif op == Op.negative:
            y = -a
        elif op == Op.where:
            y = b if a else r[code[i + 4]]
        elif op == Op.less:
            y = 1.0 if a < b else 0.0
        elif op == Op.less_equal:
            y = 1.0 if a <= b else 0.0
        elif op == Op.equal:
            y = 1.0 if a == b else 0.0
        elif op == Op.minimum:
            y = a if a < b or a != a else b
        elif op == Op.maximum:
            y = a if a > b or a != a else b
        elif op == Op.absolute:
            y = abs(a)
        elif op == Op.sign:
            y = 1.0 if a > 0 else -1.0 if a < 0 else a
        elif op == Op.floor:
            y = np.floor(a)
        elif op == Op.rint:
            y = np.rint(a)
        elif op == Op.sqrt:
            y = math.sqrt(a)
        elif op == Op.power:
            y = math.pow(a, b)
        elif op == Op.exp:
            y = math.exp(a)
        elif op == Op.expm1:
            y = math.expm1(a)
        elif op == Op.log:
            y = math.log(a)
        elif op == Op.log1p:
            y = math.log1p(a)
        elif op == Op.sin:
            y = math.sin(a)
        elif op == Op.cos:
            y = math.cos(a)
        elif op == Op.tan:
            y = math.tan(a)
        elif op == Op.arcsin:
            y = math.asin(a)
        elif op == Op.arccos:
            y = math.acos(a)
        elif op == Op.arctan2:
            y = math.atan2(a, b)
        elif op == Op.sinh:
            y = math.sinh(a)
        elif op == Op.cosh:
            y = math.cosh(a)
        elif op == Op.tanh:
            y = _tanh(a)
        elif op == Op.erf:
            y = math.erf(a)
        elif op == Op.recall:
            line = integers(rings + 8 + 16 * code[i + 4])
            ring = doubles(line[0] + 8 * sim * line[1])
            ring[slot(r[0], 0.0, line[1])] = a
            y = ring[slot(r[0], b, line[1])] if b == b else b
        else:
            y = a
        r[code[i + 1]] = y


@compiled
def _tanh(x: float) -> float:
    """The C library's takes twice as long as this, which away from 0 is as exact."""
    if not 0.5 < abs(x) < 20:
        return math.tanh(x)
    return math.copysign(1 - 2 / (math.exp(2 * abs(x)) + 1), x)


@compiled
def slot(ticks: float, back: float, length: int) -> int:
    """Where a ring keeps the value of some steps ago. It is within the ring, whatever they are."""
    return int(ticks - back) % length if 0 <= back <= ticks < 1e18 else 0


@compiled
def locate(m: int, d: int, job: Any, run: Any) -> None:
    """Find the address of each number of the engine that the tape reads or writes."""
    places, addresses = integers(job.places), integers(run.addresses)
    for i in range(places[0]):
        addresses[i] = address_of(m, d, places[3 * i + 1], places[3 * i + 2], places[3 * i + 3])


@compiled
def address_of(m: int, d: int, kind: int, field: int, offset: int) -> int:
    if kind == IN_DATA:
        return integers(d + field)[0] + offset
    return (integers(m + field)[0] if kind == IN_MODEL else m + field) + offset


@compiled
def load(table: int, registers: int, addresses: int) -> bool:
    """Says whether any register has changed."""
    rows, r, at, changed = integers(table), doubles(registers), integers(addresses), False
    for i in range(1, 1 + 2 * rows[0], 2):
        value = doubles(at[rows[i + 1]])[0]
        changed |= r[rows[i]] != value
        r[rows[i]] = value
    return changed


@outlined
def write(m: int, d: int, job: Any, run: Any, table: int) -> bool:
    """Says whether anything has changed that the first half of a step reads."""
    rows, r, at, changed = integers(table), doubles(run.registers), integers(run.addresses), 0
    for i in range(1, 1 + 3 * rows[0], 3):
        value, address, kind = r[rows[i]], at[rows[i + 1]], rows[i + 2]
        if kind == SWITCH:
            changed |= kind if c_bools(address)[0] != (value != 0) else LATE
            c_bools(address)[0] = value != 0
        else:
            changed |= kind if doubles(address)[0] != value else LATE
            doubles(address)[0] = value
    if changed & INERTIAL == INERTIAL:  # This uses the data as scratch space.
        call(job.mj_getState, (m, d, run.engine_state, job.state_kind))
        call(job.mj_setConst, (m, d))
        call(job.mj_setState, (m, d, run.engine_state, job.state_kind))
    return changed != LATE


@compiled
def compute(m: int, d: int, job: Any, done: int, wanted: int) -> int:
    """Take the engine from the stage that is `done` to the one that is `wanted`."""
    if done == NONE < wanted:
        call(job.mj_step1, (m, d))
    if done < ACCELERATION == wanted:
        call(job.mj_forwardSkip, (m, d, VELOCITY, 0))
    return max(done, wanted)


@compiled
def advance(m: int, d: int, job: Any, run: Any, done: int) -> None:
    """One step of the engine under the tape's effects. What is `done` need not be done again."""
    changed = write(m, d, job, run, job.writes)
    call(job.mj_step2 if done != NONE and job.splits and not changed else job.mj_step, (m, d))


@compiled
def field(d: int, offset: int) -> Any:
    return doubles(integers(d + offset)[0])
