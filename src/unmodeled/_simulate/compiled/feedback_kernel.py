"""Compiled code for a `Feedback`."""

import math
from typing import Any

from unmodeled._simulate.compiled.native import (
    call,
    compiled,
    doubles,
    integers,
    outlined,
    record_at,
    struct,
)
from unmodeled._simulate.compiled.tape_kernel import field

FEEDBACK = struct(
    # As `Feedback` has them, with 0 for what is unused.
    "rows measured back gains path "
    # Tables: the registers of the state's numbers, the active places of a change, and the channels
    # that are angles, quaternions (four places, -1 where one is missing), and roll, pitch and yaw.
    "registers active angles quaternions eulers"
)
feedback_at = record_at(FEEDBACK)


@compiled
def _quaternion(roll: float, pitch: float, yaw: float) -> tuple[float, float, float, float]:
    cr, cp, cy = math.cos(roll / 2), math.cos(pitch / 2), math.cos(yaw / 2)
    sr, sp, sy = math.sin(roll / 2), math.sin(pitch / 2), math.sin(yaw / 2)
    w, x = cr * cp * cy + sr * sp * sy, sr * cp * cy - cr * sp * sy
    return w, x, cr * sp * cy + sr * cp * sy, cr * cp * sy - sr * sp * cy


@outlined
def _difference(own: Any, count: int, values: int, measured: int, into: int) -> None:
    """As `Comparison.difference`."""
    z, y, gap = doubles(values), doubles(measured), doubles(into)
    for i in range(count):
        gap[i] = z[i] - y[i]
    table = integers(own.angles)
    for i in range(1, 1 + table[0]):
        gap[table[i]] = (gap[table[i]] + math.pi) % math.tau - math.pi
    table = integers(own.quaternions)
    for first in range(1, 1 + 4 * table[0], 4):
        agreement = 0.0
        for i in range(first, first + 4):
            if table[i] >= 0 and not math.isnan(y[table[i]]):
                agreement += z[table[i]] * y[table[i]]
        for i in range(first, first + 4 * (agreement < 0)):
            if table[i] >= 0:
                gap[table[i]] = -z[table[i]] - y[table[i]]
    table = integers(own.eulers)
    for first in range(1, 1 + 3 * table[0], 3):
        i, j, k = table[first], table[first + 1], table[first + 2]
        aw, ax, ay, az = _quaternion(z[i], z[j], z[k])
        bw, bx, by, bz = _quaternion(y[i], y[j], y[k])
        w, x = aw * bw + ax * bx + ay * by + az * bz, ax * bw - aw * bx - ay * bz + az * by
        u, v = ay * bw - aw * by + ax * bz - az * bx, az * bw - aw * bz - ax * by + ay * bx
        sine = max(math.sqrt(x * x + u * u + v * v), 1e-15)
        scale = math.copysign(2 * math.atan2(sine, abs(w)) / sine, w)
        if not math.isnan(w):
            gap[i], gap[j], gap[k] = scale * x, scale * u, scale * v


@outlined
def correction(job: Any, run: Any, row: int, record: int) -> int:
    """Where the change lies that a row's gains make of the record at this address."""
    own, count = feedback_at(job.feedback), integers(job.outputs)[0]
    errors, earlier, change = run.scratch, run.scratch + 8 * count, run.scratch + 16 * count
    measured, back = own.measured + 8 * row * count, doubles(own.back + 8 * row * count)
    gap, size, late = doubles(errors), integers(own.active)[0], False
    _difference(own, count, record, measured, errors)
    for i in range(count):
        late |= back[i] > 0
    if late:
        _difference(own, count, record - 8 * count, measured, earlier)
    for i in range(count):
        if back[i] > 0:
            gap[i] += back[i] * (doubles(earlier)[i] - gap[i])
        if math.isnan(gap[i]):
            gap[i] = 0.0
    gains = doubles(own.gains + 8 * row * size * count)
    for i in range(size):
        total = 0.0
        for j in range(count):
            total -= gains[i * count + j] * gap[j]
        doubles(change)[i] = total
    return change


@outlined
def move(m: int, d: int, job: Any, run: Any, change: int) -> None:
    """As `Coordinates.moved`."""
    own, nv, by = feedback_at(job.feedback), job.nv, doubles(change)
    active, r = integers(own.active), doubles(run.registers)
    at = run.scratch + 8 * (2 * integers(job.outputs)[0] + active[0])
    for i in range(nv):
        doubles(at)[i] = 0.0
    for i in range(active[0]):
        place = active[i + 1]
        if place < nv:
            doubles(at)[place] = by[i]
        elif place < 2 * nv:
            field(d, job.qvel)[place - nv] += by[i]
        elif place < 2 * nv + job.na:
            field(d, job.act)[place - 2 * nv] += by[i]
        else:
            r[integers(own.registers)[1 + place - 2 * nv - job.na]] += by[i]
    call(job.mj_integratePos, (m, integers(d + job.qpos)[0], at, 1.0))


@outlined
def exchange(d: int, job: Any, run: Any, row: int) -> None:
    """Keep the state, and put the path's in its place."""
    own, nq, nv = feedback_at(job.feedback), job.nq, job.nv
    registers, motion = integers(own.registers), nq + nv + job.na
    width = motion + registers[0]
    for i in range(width):
        if i < nq:
            at = integers(d + job.qpos)[0] + 8 * i
        elif i < nq + nv:
            at = integers(d + job.qvel)[0] + 8 * (i - nq)
        elif i < motion:
            at = integers(d + job.act)[0] + 8 * (i - nq - nv)
        else:
            at = run.registers + 8 * registers[1 + i - motion]
        if run.states:
            doubles(run.states)[row * width + i] = doubles(at)[0]
        if own.path and not math.isnan(doubles(own.path)[row * width + i]):
            doubles(at)[0] = doubles(own.path)[row * width + i]
