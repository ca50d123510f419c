"""Trying many plans, or one plan under many beliefs, by the world's own rules."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from unmodeled._errors import InputError
from unmodeled._logs.log import Channel
from unmodeled._physics import rotations
from unmodeled._physics.program import Program
from unmodeled._physics.quiet import quiet
from unmodeled._robot.calls import Call, offer_for
from unmodeled._robot.controller import Hand
from unmodeled._robot.switches import SwitchState
from unmodeled._simulate.state import Snapshot, Start
from unmodeled._task.experience import Episode
from unmodeled._task.goal import Judge
from unmodeled._task.level import Level
from unmodeled._task.stage import Robot, Stage
from unmodeled._types import Array

Plan = Sequence[Call] | Array
_BLOWN_UP = -100.0


@dataclass(frozen=True, eq=False)
class Ending:
    """Every simulation's state once the last has ended, and a sound one's hand and switches."""

    states: Snapshot
    hand: Hand | None
    switches: tuple[SwitchState, ...]


@dataclass(frozen=True, eq=False)
class Rehearsal:
    """One entry for each simulation, which runs until its plan ends or a skill fails.

    `margin` is positive just where the goal was reached, and otherwise says how near it came.
    `ends`, (calls, n), has the row at which each call ended, or -1. `values`, (channels, rows, n),
    is what the log would show without noise, from the present row on, and NaN after the end.
    `touched`, (things, rows, n), says what the arm touched in the step that led to each row.
    `welds` counts those that hold at the end.
    """

    margin: Array
    steps: Array
    failures: tuple[str, ...]
    ends: Array
    channels: tuple[Channel, ...]
    values: Array
    touched: Array
    welds: Array
    ending: Ending | None = None

    @property
    def success(self) -> Array:
        return self.margin > 0

    def __getitem__(self, channel: str) -> Array:
        """One channel, (rows, n)."""
        return self.values[[c.name for c in self.channels].index(channel)]

    def final(self, channel: str) -> Array:
        """One channel at each simulation's last row."""
        return self[channel][self.steps, np.arange(len(self.steps))]


@quiet
def rehearse(
    level: Level,
    program: Program,
    values: Mapping[str, Any],
    plans: Sequence[Plan] | Array,
    *,
    start: Start | Snapshot | None = None,
    past: Episode | None = None,
    poses: Mapping[str, ArrayLike] = {},
    sketch: bool = False,
    limit: int | None = None,
    until_solved: bool = False,
) -> Rehearsal:
    """Run one plan in each simulation, for at most `limit` steps.

    `values` gives parameters a number, or one for each simulation. A raw plan may be an array,
    (steps, inputs). `start` is a state of the scene without the arm, for one simulation or all.
    `past` is the episode so far, from which come the arm, the switches, what the goal's rules
    remember and, failing `start`, the last noisy state. Skills believe that things start at
    `poses`, and stay wrong by as much; by default they are right. `sketch` leaves the arm out.
    With `until_solved`, no call begins once the goal is reached.
    """
    if not (size := len(plans)):
        raise InputError("There is nothing to rehearse. Give at least one plan.")
    now, judge = (past.last, deepcopy(_judge_after(past))) if past else (None, None)
    stage = Stage(level, program, values, size, sketch=sketch, start=start, now=now, judge=judge)
    lengths = np.array([len(plan) for plan in plans])
    raw = None if stage.robot else _raw_inputs(level, plans, lengths)
    script = _Script(level, stage.robot, plans, poses) if stage.robot else None
    ends = np.full((lengths.max(), size), -1)
    done, steps = np.zeros((2, size), int)
    failures = np.full(size, "", object)
    rows, touches, active = [stage.row], [stage.touched], lengths > 0
    while active.any() and (limit is None or len(rows) <= limit):
        if script:
            script.begin(active, done)
        inputs = stage.step(active, None if raw is None else raw[len(rows) - 1])
        rows[-1][: len(inputs), active] = inputs[:, active]
        rows.append(np.where(active, stage.row, np.nan))
        touches.append(stage.touched & active)
        steps += active
        ended = active & ~stage.robot.controller.busy if stage.robot else active
        if stage.robot:
            failures[ended] = stage.robot.controller.failures[ended]
        failures[active & stage.sim.failed] = "the simulation blew up"
        ends[done[ended], ended] = steps[ended]
        done += ended
        if until_solved:
            lengths = np.where(ended & stage.judge.solved, done, lengths)
        active = (done < lengths) & (failures == "")
    failures[active] = "the steps ran out"
    margin = stage.judge.margin - (~stage.judge.solved & (failures != ""))
    margin = np.where(failures == "the simulation blew up", _BLOWN_UP, np.fmax(margin, _BLOWN_UP))
    table, touched = np.stack(rows, axis=1), np.stack(touches, axis=1)
    robot, sound = stage.robot, int(np.argmax(failures == ""))
    told = (robot.controller.hand(sound), robot.switchboard.states(sound)) if robot else (None, ())
    ending = Ending(stage.sim.snapshot(), *told)
    welds = sum((weld[0] for weld in ending.states.parts["welds"].values()), np.zeros(size))
    return Rehearsal(
        margin, steps, tuple(failures), ends, stage.channels, table, touched, welds, ending
    )


class _Script:
    """Starts each simulation's next call when its last has ended."""

    def __init__(
        self, level: Level, robot: Robot, plans: Any, believed: Mapping[str, ArrayLike]
    ) -> None:
        offers = level.offers
        for call in {id(call): call for plan in plans for call in plan}.values():
            offer_for(call, offers)
        self._robot, self._plans = robot, plans
        true, thought = robot.poses, robot.poses
        for name, pose in believed.items():
            thought[:, robot.controller.cell.names.index(name)] = np.reshape(pose, (-1, 7)).T
        self._shift = thought[:3] - true[:3]
        self._turn = rotations.multiply(thought[3:], rotations.inverse(true[3:]))

    def begin(self, active: Array, done: Array) -> None:
        controller = self._robot.controller
        if len(idle := np.flatnonzero(active & ~controller.busy)):
            poses = self._robot.poses[..., idle]
            poses[:3] += self._shift[..., idle]
            poses[3:] = rotations.multiply(self._turn[..., idle], poses[3:])
            controller.begin(idle, [self._plans[i][done[i]] for i in idle], poses)


def _raw_inputs(level: Level, plans: Sequence[Plan] | Array, lengths: Array) -> Array:
    """(steps, inputs, n)."""
    low, high = np.array([(given.low, given.high) for given in level.inputs]).T
    inputs, offers = np.zeros((lengths.max(), len(low), len(plans))), level.offers
    for i, plan in enumerate(plans):
        if isinstance(plan, np.ndarray):
            if plan.shape[1:] != low.shape or not ((low <= plan) & (plan <= high)).all():
                raise InputError("A raw plan must be (steps, inputs), within the inputs' ranges.")
            inputs[: len(plan), :, i] = plan
            continue
        for step, call in enumerate(plan):
            offer_for(call, offers)
            inputs[step, :, i] = call.arguments
    return inputs


@lru_cache(maxsize=4)
def _judge_after(past: Episode) -> Judge:
    goal, names = past.level.goal, [channel.name for channel in past.log.channels]
    judge = Judge(goal, past.level.things)
    if goal.cause or goal.keep or past.touched.any():
        for row, touched in zip(past.log.values, past.touched, strict=True):
            judge.see(dict(zip(names, row[:, None], strict=True)), touched[:, None])
    judge.start_counting()
    return judge
