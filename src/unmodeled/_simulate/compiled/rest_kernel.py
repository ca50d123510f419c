"""Compiled code for bodies that are carried, and for engines that sleep while nothing can move."""

import math
from typing import Any

from unmodeled._simulate.compiled.native import c_bools, compiled, doubles, integers, outlined
from unmodeled._simulate.compiled.opcodes import SWITCH
from unmodeled._simulate.compiled.tape_kernel import field

_STILL, _SAME_LOAD = 1e-4, 1e-6


@compiled
def _pose(job: Any, run: Any, step: int, body: int) -> Any:
    row = max(step - 1, 0) // job.steps_of_a_pose
    return doubles(run.carried + 80 * (row * integers(job.carriers)[0] + body))


@outlined
def carry(d: int, job: Any, run: Any, step: int) -> bool:
    """Put each carried body at its pose, and say whether any has moved."""
    table, qpos, qvel, moved = integers(job.carriers), field(d, job.qpos), field(d, job.qvel), False
    for body in range(table[0]):
        pose, at, dof = _pose(job, run, step, body), table[2 * body + 1], table[2 * body + 2]
        if math.isnan(pose[0]) != math.isnan(_pose(job, run, step - 1, body)[0]):
            run.calm = 0
        if not math.isnan(pose[0]):
            for i in range(7):
                moved |= qpos[at + i] != pose[i]
                qpos[at + i] = pose[i]
            for i in range(6):
                qvel[dof + i] = pose[7 + i] if i < 3 else 0.0
    return moved


@outlined
def is_asleep(job: Any, run: Any) -> bool:
    """It wakes when the mechanisms ask for other effects than the engine last had."""
    if run.calm < job.steps_to_sleep:
        return False
    rows, r, at = integers(job.writes), doubles(run.registers), integers(run.addresses)
    for i in range(1, 1 + 3 * rows[0], 3):
        value, address = r[rows[i]], at[rows[i + 1]]
        given = float(c_bools(address)[0]) if rows[i + 2] == SWITCH else doubles(address)[0]
        if not abs(given - value) <= _SAME_LOAD:
            run.calm = 0
    return run.calm > 0


@outlined
def count_calm(d: int, job: Any, run: Any, step: int) -> None:
    """After a step of the engine."""
    table, qvel = integers(job.carriers), field(d, job.qvel)
    for body in range(table[0]):
        for i in range(6 * (not math.isnan(_pose(job, run, step, body)[0]))):
            qvel[table[2 * body + 2] + i] = 0.0
    run.calm += 1
    for i in range(job.nv):
        if abs(qvel[i]) > _STILL:
            run.calm = 0
