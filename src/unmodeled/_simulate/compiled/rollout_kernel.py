"""The compiled loop that steps a tape and the engine together.

Simulations whose engines are in the same state form a group, for which the engine takes each step
once. A follower whose mechanisms ask for other effects than the leader's is left pending there.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from unmodeled._simulate.compiled.feedback_kernel import correction, exchange, feedback_at, move
from unmodeled._simulate.compiled.native import (
    batch_callback,
    c_ints,
    call,
    compiled,
    doubles,
    integers,
    outlined,
)
from unmodeled._simulate.compiled.rest_kernel import carry, count_calm, is_asleep
from unmodeled._simulate.compiled.tangent_kernel import follow
from unmodeled._simulate.compiled.tape_kernel import (
    NONE,
    RUN_BYTES,
    advance,
    compute,
    field,
    job_at,
    load,
    locate,
    play,
    run_at,
    write,
)
from unmodeled._simulate.inputs import DEGREE


@compiled
def _run_of(job: Any, sim: int) -> Any:
    return run_at(job.runs + sim * RUN_BYTES)


@compiled
def _sample(job: Any, run: Any, step: int) -> bool:
    """As `Inputs.at`. Says whether any input may have changed."""
    knots, values, count = doubles(job.knots), doubles(job.values), job.input_count
    row, inputs, changed = run.row, doubles(run.registers + 8 * job.first_input), False
    while row < run.last_row and knots[row + 1] <= step:
        row += 1
    run.row, later = row, row + 1
    for i in range(count):
        changed |= inputs[i] != values[row * count + i]
        inputs[i] = values[row * count + i]
    while later <= run.last_row and knots[later] < step + 1:
        for i in range(count):
            jump = values[later * count + i] - values[(later - 1) * count + i]
            inputs[i] += (step + 1 - knots[later]) * jump
        later, changed = later + 1, True
    since = max(step - knots[row], 0.0)
    for j in range(job.smooth_count):
        terms, rise = doubles(job.curves + 8 * DEGREE * (row * job.smooth_count + j)), 0.0
        for power in range(DEGREE - 1, -1, -1):
            rise = (rise + terms[power]) * since
        i = integers(job.smooth)[j]
        inputs[i] = values[row * count + i] + rise
        changed |= rise != 0
    return changed


@compiled
def _step_the_tape(job: Any, run: Any, addresses: int, sim: int, changed: bool) -> None:
    if load(job.step_loads, run.registers, addresses) or changed:
        play(job.reacting, run.registers, job.rings, sim)
    play(job.stepping, run.registers, job.rings, sim)


@outlined
def _exchange_state(job: Any, sim: int, saving: bool) -> None:
    rows, r = integers(job.variables), doubles(_run_of(job, sim).registers)
    for register in range(rows[0]):
        kept = doubles(rows[2 * register + 1] + sim * rows[2 * register + 2])
        if saving:
            kept[0] = r[register]
        else:
            r[register] = kept[0]


@outlined
def _leave(m: int, d: int, job: Any, sim: int, step: int, record: int) -> None:
    run, sensors = _run_of(job, sim), field(d, job.sensordata)
    run.step, run.record = step, record
    _exchange_state(job, sim, True)
    call(job.mj_getState, (m, d, run.engine_state, job.state_kind))
    for i in range(job.nsensordata):
        doubles(run.sensed)[i] = sensors[i]


@compiled
def _differs(table: int, registers: int, others: int) -> bool:
    rows, ours, theirs = integers(table), integers(registers), integers(others)
    differs = False
    for i in range(1, 1 + 3 * rows[0], 3):
        differs |= ours[rows[i]] != theirs[rows[i]]  # By their bits, so that NaN equals itself.
    return differs


@compiled
def _record(job: Any, run: Any, record: int) -> None:
    rows, r = integers(job.outputs), doubles(run.registers)
    output = doubles(run.output + 8 * (record - run.first_record) * rows[0])
    for i in range(rows[0]):
        output[i] = r[rows[i + 1]]


@compiled
def _update(job: Any, run: Any) -> None:
    rows, r = integers(job.updates), doubles(run.registers)
    for i in range(1, 1 + 2 * rows[0], 2):
        r[rows[i]] = r[rows[i + 1]]
    r[0] += 1


@compiled
def _has_warned(d: int, job: Any) -> bool:
    """MuJoCo resets a simulation that blows up, and only its counters of warnings tell."""
    counters, total = c_ints(d + job.warnings), 0
    for i in range(job.first_warning, job.warning_count):
        total += counters[2 * i + 1]
    return total > 0


@outlined
def _before_a_row(m: int, d: int, job: Any, run: Any, row: int) -> None:
    own = feedback_at(job.feedback)
    if run.states or own.path:
        exchange(d, job, run, row)
    if run.nudge:
        move(m, d, job, run, run.nudge)


@outlined
def _after_a_row(m: int, d: int, job: Any, run: Any, row: int, record: int) -> bool:
    """Says whether the state has changed."""
    own = feedback_at(job.feedback)
    if own.gains:
        recorded = run.output + 8 * (record - run.first_record) * integers(job.outputs)[0]
        move(m, d, job, run, correction(job, run, row, recorded))
    if run.shocks:
        move(m, d, job, run, run.shocks + 8 * row * integers(own.active)[0])
    return run.shocks != 0 or own.gains != 0


@outlined
def _rollout(m: int, d: int, leader: int, job: Any) -> None:
    lead = _run_of(job, leader)
    locate(m, d, job, lead)
    for i in range(2 * job.warning_count):
        c_ints(d + job.warnings)[i] = 0
    sim = leader
    while sim >= 0:
        _exchange_state(job, sim, False)
        play(job.prologue, _run_of(job, sim).registers, job.rings, sim)
        sim = _run_of(job, sim).follower
    write(m, d, job, lead, job.first_writes)

    step, record, done, failed = lead.step, lead.record, NONE, False
    first, limit = step, min(lead.stop, step + job.most)
    while not failed:
        due = record < lead.last_record and integers(job.records)[record] == step
        if step == limit and not due:
            break
        # A call that ends on a row is followed by one that begins there, unless it is the last.
        before, sim, row = leader, leader, -1
        if due and job.feedback and (step < limit or record == lead.last_record - 1):
            row = integers(feedback_at(job.feedback).rows)[record]
        if row >= 0:
            _before_a_row(m, d, job, lead, row)
            done = NONE
        if lead.carried and carry(d, job, lead, step):
            done = NONE
        while sim >= 0:
            run = _run_of(job, sim)
            changed = _sample(job, run, step) or step == first
            if sim == leader:
                if integers(job.input_writes)[0] and write(m, d, job, lead, job.input_writes):
                    done, lead.calm = NONE, 0
                done = compute(m, d, job, done, job.observe_stage if due else job.step_stage)
            _step_the_tape(job, run, lead.addresses, sim, changed)
            if due:
                load(job.observe_loads, run.registers, lead.addresses)
                play(job.observing, run.registers, job.rings, sim)
                _record(job, run, record)
            if row >= 0 and _after_a_row(m, d, job, run, row, record):
                done = compute(m, d, job, NONE, job.step_stage)
                _step_the_tape(job, run, lead.addresses, sim, False)
            if sim != leader and _differs(job.writes, run.registers, lead.registers):
                _leave(m, d, job, sim, step, record)
                _run_of(job, before).follower = run.follower
            else:
                before = sim
                if run.tangent and follow(m, d, job, run, record if due else -1, step == limit):
                    done = NONE
                if step < limit:
                    _update(job, run)
            sim = run.follower
        if step == limit:
            break
        if not lead.moving:
            if integers(job.writes)[0] and write(m, d, job, lead, job.writes):
                done = NONE
        elif not (job.steps_to_sleep and is_asleep(job, lead)):
            advance(m, d, job, lead, done)
            done, failed = NONE, _has_warned(d, job)
            if job.steps_to_sleep:
                count_calm(d, job, lead, step)
            if job.sleep_bit:  # A call's first step goes without it, and so wakes every island.
                c_ints(m + job.enableflags)[0] |= job.sleep_bit
        step, record = step + 1, record + due

    sim = leader
    while sim >= 0:
        _leave(m, d, job, sim, step, record)
        run = _run_of(job, sim)
        run.failed, run.pending, sim = failed, step < lead.stop and not failed, run.follower


def _entry(digest: str) -> Callable[..., None]:
    def rollout(m: int, d: int, leader: int, job: int) -> None:
        if digest:
            _rollout(m, d, leader + 0, job_at(job))

    return rollout


@cache
def rollout_callback() -> Any:
    return batch_callback(_entry)
