"""Compiled code that carries small differences along a rollout, by the chain rule.

The tape's derivatives are exact, and are taken at every step. The engine's are finite differences
of one step, taken once in the middle of each block of steps, and used throughout the block.

A direction is a column. The rows of `causes` are the engine's state and what the tape writes into
it. The engine's Jacobian has a column for each, and then for each direction that changes the model.
"""

import math
from typing import Any

from unmodeled._simulate.compiled.feedback_kernel import correction, feedback_at
from unmodeled._simulate.compiled.matrix_kernel import copy, multiply
from unmodeled._simulate.compiled.native import call, doubles, integers, outlined, record_at, struct
from unmodeled._simulate.compiled.opcodes import ADD, RECALL
from unmodeled._simulate.compiled.tape_kernel import (
    NONE,
    VELOCITY,
    address_of,
    advance,
    compute,
    field,
    load,
    slot,
)

TANGENT = struct(
    # Tables, as `Tape` has them.
    "prologue stepping observing loads effects "
    # The directions that change the model, and where the `edits` (place, bits) of each begin.
    "changing spans edits "
    # At the rows of a path: (rows, active, directions) before each, and what they start from again.
    "kept nudges "
    "directions model_directions block filled register_count output_stride "
    # (block, registers) as they were at each step, and the record that each step gave, or -1.
    "history records "
    # (registers, directions), (causes, directions), and delay lines as (slots, directions).
    "tangents causes rings "
    # (state and loads, causes), and scratch space.
    "jacobian product saved nominal probe corrected"
)
_tangent_at = record_at(TANGENT)
_NUDGE = 1e-6


@outlined
def _chain(job: Any, own: Any, table: int, registers: int) -> None:
    terms, r, width = integers(table), doubles(registers), own.directions
    for i in range(1, 1 + 5 * terms[0], 5):
        kind, weight = terms[i], r[terms[i + 3]]
        to, fro = own.tangents + 8 * width * terms[i + 1], own.tangents + 8 * width * terms[i + 2]
        target, source = doubles(to), doubles(fro)
        if kind == RECALL:
            length, ring = (
                integers(job.rings)[2 * terms[i + 4] + 2],
                integers(own.rings)[terms[i + 4]],
            )
            copy(ring + 8 * width * slot(r[0], 0.0, length), fro, width)
            copy(to, ring + 8 * width * slot(r[0], weight, length), width)
        elif weight == 0 or not math.isfinite(weight):  # such as a length's, where it is zero
            for j in range(0 if kind == ADD else width):
                target[j] = 0.0
        elif kind == ADD:
            for j in range(width):
                target[j] += weight * source[j]
        else:
            for j in range(width):
                target[j] = weight * source[j]


@outlined
def _swap_model(m: int, d: int, own: Any, direction: int) -> None:
    """Give the model one direction's values. To do it again puts its own back."""
    rows, spans = integers(own.edits), integers(own.spans)
    if direction >= 0:
        for i in range(1 + 4 * spans[direction], 1 + 4 * spans[direction + 1], 4):
            number = integers(address_of(m, d, rows[i], rows[i + 1], rows[i + 2]))
            number[0], rows[i + 3] = rows[i + 3], number[0]


@outlined
def _probe(m: int, d: int, job: Any, run: Any, own: Any, cause: int) -> None:
    """Put into `probe` the next state and the present loads, with one cause nudged, or none."""
    nq, nv, na, r = job.nq, job.nv, job.na, doubles(run.registers)
    effects, probe, done = integers(own.effects), doubles(own.probe), NONE
    effect = cause - 2 * nv - na
    direction, register, value = effect - effects[0], 0, r[0]
    call(job.mj_setState, (m, d, own.saved, job.state_kind))
    if 0 <= cause < nv:
        for i in range(nv):
            probe[i] = i == cause
        call(job.mj_integratePos, (m, integers(d + job.qpos)[0], own.probe, _NUDGE))
    elif direction >= 0:
        _swap_model(m, d, own, direction)
    elif cause >= 0:
        if cause < 2 * nv:
            field(d, job.qvel)[cause - nv] += _NUDGE
        elif effect < 0:
            field(d, job.act)[cause - 2 * nv] += _NUDGE
        else:
            register, place = effects[2 * effect + 1], effects[2 * effect + 2]
            doubles(integers(run.addresses)[place])[0] += _NUDGE
            value = r[register]
            r[register] += _NUDGE
        if job.splits and not integers(job.input_writes)[0]:
            # These come straight after the probe with no nudge, whose poses still stand.
            call(job.mj_fwdVelocity, (m, d))
            call(job.mj_sensorVel, (m, d))
            done = VELOCITY
    done = compute(m, d, job, done, job.observe_stage)
    load(own.loads, own.probe + 8 * (nq + nv + na), run.addresses)
    advance(m, d, job, run, done)
    r[register] = value
    _swap_model(m, d, own, direction)
    copy(own.probe, integers(d + job.qpos)[0], nq)
    copy(own.probe + 8 * nq, integers(d + job.qvel)[0], nv)
    copy(own.probe + 8 * (nq + nv), integers(d + job.act)[0], na)


@outlined
def _linearise(m: int, d: int, job: Any, run: Any, own: Any) -> None:
    nq, nv = job.nq, job.nv
    others = nv + job.na + integers(own.loads)[0]
    nudged = 2 * nv + job.na + integers(own.effects)[0]
    causes, jacobian = nudged + own.model_directions, doubles(own.jacobian)
    probe, nominal, moved = doubles(own.probe), doubles(own.nominal), doubles(own.product)
    call(job.mj_getState, (m, d, own.saved, job.state_kind))
    _probe(m, d, job, run, own, -1)
    copy(own.nominal, own.probe, nq + others)
    for turn in range(causes):
        cause = (nv + turn) % nudged if turn < nudged else turn
        scale = 1 / _NUDGE if cause < nudged else 1.0
        _probe(m, d, job, run, own, cause)
        call(job.mj_differentiatePos, (m, own.product, 1.0, own.nominal, own.probe))
        for i in range(nv):
            jacobian[i * causes + cause] = scale * moved[i]
        for i in range(others):
            jacobian[(nv + i) * causes + cause] = scale * (probe[nq + i] - nominal[nq + i])
    call(job.mj_setState, (m, d, own.saved, job.state_kind))


@outlined
def _through_the_engine(job: Any, own: Any, row: int, target: int) -> None:
    """The differences that one row of the Jacobian makes of the causes."""
    count = 2 * job.nv + job.na + integers(own.effects)[0]
    weights = own.jacobian + 8 * row * (count + own.model_directions)
    multiply(target, weights, own.causes, (1, count, own.directions))
    for i in range(own.model_directions):
        doubles(target)[integers(own.changing)[i]] += doubles(weights)[count + i]


@outlined
def _through_the_tape(job: Any, own: Any, registers: int, observing: bool) -> None:
    width, states = own.directions, 2 * job.nv + job.na
    steps, observed = integers(job.step_loads), integers(job.observe_loads)
    for i in range(steps[0] + (observed[0] if observing else 0)):
        register = steps[2 * i + 1] if i < steps[0] else observed[2 * (i - steps[0]) + 1]
        _through_the_engine(job, own, states + i, own.tangents + 8 * width * register)
    _chain(job, own, own.stepping, registers)
    if observing:
        _chain(job, own, own.observing, registers)


@outlined
def _of_the_state(job: Any, own: Any, index: int) -> int:
    """Where the differences of one of a feedback's active numbers lie."""
    feedback, states = feedback_at(job.feedback), 2 * job.nv + job.na
    place, rows = integers(feedback.active)[index + 1], own.causes
    if place >= states:
        place, rows = integers(feedback.registers)[1 + place - states], own.tangents
    return rows + 8 * place * own.directions


@outlined
def _reset(job: Any, own: Any, row: int) -> None:
    """A row of a path that gives any number is taken to give all the active ones."""
    feedback = feedback_at(job.feedback)
    count, given = job.nq + job.nv + job.na + integers(feedback.registers)[0], False
    for i in range(count):
        given |= not math.isnan(doubles(feedback.path)[row * count + i])
    active, width = integers(feedback.active)[0], own.directions
    for i in range(active * given):
        differences = _of_the_state(job, own, i)
        if own.kept:
            copy(own.kept + 8 * width * (row * active + i), differences, width)
        copy(differences, own.nudges + 8 * width * i, width)


@outlined
def _correct(job: Any, run: Any, own: Any, row: int, recorded: int) -> None:
    """Each direction's correction differs from the first's as its record does."""
    active, first = integers(feedback_at(job.feedback).active), doubles(own.corrected)
    copy(own.corrected, correction(job, run, row, recorded), active[0])
    for j in range(own.directions):
        change = doubles(correction(job, run, row, recorded + 8 * (j + 1) * own.output_stride))
        for i in range(active[0]):
            doubles(_of_the_state(job, own, i))[j] += change[i] - first[i]


@outlined
def _propagate(job: Any, run: Any, own: Any, registers: int, record: int) -> None:
    width, states, effects = own.directions, 2 * job.nv + job.na, integers(own.effects)
    row, due = 8 * width, -1
    if job.feedback and record >= 0:
        due = integers(feedback_at(job.feedback).rows)[record]
    if due >= 0 and feedback_at(job.feedback).path:
        _reset(job, own, due)
    _through_the_tape(job, own, registers, record >= 0)
    if record >= 0:
        outputs = integers(job.outputs)
        recorded = run.output + 8 * (record - run.first_record) * outputs[0]
        for i in range(outputs[0]):
            tangent, output = (
                doubles(own.tangents + row * outputs[i + 1]),
                doubles(recorded + 8 * i),
            )
            for j in range(width):
                output[(j + 1) * own.output_stride] = output[0] + tangent[j]
        if due >= 0 and feedback_at(job.feedback).gains:
            _correct(job, run, own, due, recorded)
            _through_the_tape(job, own, registers, False)
    for i in range(effects[0]):
        copy(own.causes + row * (states + i), own.tangents + row * effects[2 * i + 1], width)
    for i in range(states):
        _through_the_engine(job, own, i, own.product + row * i)
    copy(own.causes, own.product, states * width)
    updates = integers(job.updates)
    for i in range(1, 1 + 2 * updates[0], 2):
        copy(own.tangents + row * updates[i], own.tangents + row * updates[i + 1], width)


@outlined
def follow(m: int, d: int, job: Any, run: Any, record: int, last: bool) -> bool:
    """Take note of a step that the tape has just played. Says whether the engine was used."""
    own = _tangent_at(run.tangent)
    filled, middle, row = own.filled, own.block // 2, 8 * own.register_count
    if own.prologue:
        _chain(job, own, own.prologue, run.registers)
        own.prologue = 0
    if not job.nv:
        _propagate(job, run, own, run.registers, record)
        return False
    copy(own.history + filled * row, run.registers, own.register_count)
    integers(own.records)[filled] = record
    probing = filled == middle or (last and filled < middle)
    if probing:
        _linearise(m, d, job, run, own)
    own.filled = filled + 1
    if last or own.filled == own.block:
        for i in range(own.filled):
            _propagate(job, run, own, own.history + i * row, integers(own.records)[i])
        own.filled = 0
    return probing
