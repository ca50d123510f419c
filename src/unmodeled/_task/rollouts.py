"""Trying many plans, or one plan under many beliefs, by the world's own rules."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from unmodeled._arm.calls import Call, offer_for
from unmodeled._arm.controller import Controller
from unmodeled._arm.switches import Switchboard
from unmodeled._errors import InputError
from unmodeled._logs.log import Channel
from unmodeled._physics import rotations
from unmodeled._physics.engine_warnings import quiet
from unmodeled._physics.program import Program
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Snapshot, Start
from unmodeled._simulate.system import System
from unmodeled._task.experience import Recording
from unmodeled._task.goal import GoalCheck
from unmodeled._task.kinematic import KinematicArm, Played, recorded
from unmodeled._task.level import Level
from unmodeled._task.stage import Stage, controls_of, place_at_start
from unmodeled._types import Array

Plan = Sequence[Call]
BLOWN_UP, _WORST = "the simulation blew up", -100.0
_OF_A_SWITCH = 3.0


@dataclass(frozen=True, eq=False)
class Rollouts:
    """One entry for each simulation, which runs until its plan ends or a skill fails.

    `values`, (channels, rows, n), is what the log would show without noise, from the present row
    on, and NaN after the end. `touched`, (things, rows, n), says what the arm touched in the step
    that led to each row, and `margins`, (rows, n), how near the goal is there. `ends`, (calls, n),
    has the row at which each call ended, or -1. `welds` counts those that hold at the end.
    """

    channels: tuple[Channel, ...]
    values: Array
    touched: Array
    margins: Array
    ends: Array
    failures: tuple[str, ...]
    welds: Array

    @property
    def steps(self) -> Array:
        return self.ends.max(axis=0, initial=0)

    @property
    def margin(self) -> Array:
        """Positive just where the goal was reached, and otherwise how near it came."""
        best, failures = self.margins.max(axis=0), np.array(self.failures)
        best = best - ((best <= 0) & (failures != ""))
        return np.where(failures == BLOWN_UP, _WORST, np.fmax(best, _WORST))

    @property
    def success(self) -> Array:
        return self.margin > 0

    def effort(self, level: Level) -> Array:
        """(rows, n): the steps so far. What runs may do more than is known, so it counts too."""
        toggles = (
            s.name for s in (level.cell.switches if level.cell else ()) if s.kind == "toggle"
        )
        running = sum((self[name] > 0.5 for name in toggles), np.zeros(self.margins.shape))
        return np.cumsum(1 + _OF_A_SWITCH * running, axis=0) - 1

    def __getitem__(self, channel: str) -> Array:
        """One channel, (rows, n)."""
        return self.values[[c.name for c in self.channels].index(channel)]

    def final(self, channel: str) -> Array:
        """One channel at each simulation's last row."""
        return self[channel][self.steps, np.arange(len(self.steps))]


def roll_out(
    level: Level,
    program: Program,
    values: Mapping[str, Any],
    plans: Sequence[Plan],
    *,
    start: Start | Snapshot | None = None,
    past: Recording | None = None,
    poses: Mapping[str, ArrayLike] = {},
    kinematic: bool = False,
) -> Rollouts:
    """Run one plan in each simulation. If it is `kinematic`, the arm is left out.

    `values` gives parameters a number, or one for each simulation. `start` is a state of the scene
    without the arm, for one simulation or all. `past` is the episode so far, from which come the
    arm, the switches, what the goal's rules remember and, failing `start`, the last noisy state.
    Skills believe that things start at `poses`, and stay wrong by as much. By default they are
    right.
    """
    if not plans:
        raise InputError("There is nothing to roll out. Give at least one plan.")
    for call in {id(call): call for plan in plans for call in plan}.values():
        offer_for(call, level.offers)
    system = level.system(program)
    state = first_state(level, system, values, len(plans), start, past, poses)
    if kinematic or not level.cell:
        return advance(level, system, state, [[plan] for plan in plans], planning=False)[0]
    return with_the_arm(level, system, state, past, plans)


def first_state(
    level: Level,
    system: System,
    values: Mapping[str, Any],
    size: int,
    start: Start | Snapshot | None,
    past: Recording | None,
    poses: Mapping[str, ArrayLike],
) -> Snapshot:
    """The state of some simulations, with their values, their robots and their goal checks."""
    sim, now = Simulator(system, size, values), past.last if past else None
    place_at_start(sim, level, start, now)
    robot, inputs = {}, np.zeros((len(system.inputs), size))
    if cell := level.cell:
        controller, board = controls_of(cell, size, now)
        true = KinematicArm(level, sim, controller, board).poses
        thought = true.copy()
        for name, pose in poses.items():
            thought[:, cell.names.index(name)] = np.reshape(pose, (-1, 7)).T
        turn = rotations.multiply(thought[3:], rotations.inverse(true[3:]))
        robot = _saved(controller, board) | {"error": np.vstack([thought[:3] - true[:3], turn])}
        inputs[: len(cell.switches)] = board.on
    check, row = GoalCheck(level.goal, level.things, size), sim.observe(inputs, level.bare_channels)
    if past:
        check.state = {k: v.repeat(size, axis=-1) for k, v in _checked(past).state.items()}
    untouched = np.zeros((len(level.things), 1, size), bool)
    check.see(_named(level, np.stack([row, row], axis=1)), untouched, np.ones(size, int))
    return _snapshot(sim, check, robot | {"row": row})


@lru_cache(maxsize=4)
def _checked(past: Recording) -> GoalCheck:
    check, rows = GoalCheck(past.level.goal, past.level.things), len(past.touched)
    named = {name: np.append(own[0], own)[:, None] for name, own in past.columns.items()}
    check.see(named, past.touched.T[..., None], np.array([rows]))
    check.start_counting()
    return check


def _named(level: Level, values: Array) -> dict[str, Array]:
    return dict(zip((channel.name for channel in level.bare_channels), values, strict=True))


def _saved(controller: Controller, board: Switchboard) -> dict[str, Array]:
    arrays = {"command": controller.command, "left": board.left, "down": board.down}
    return {name: array.copy() for name, array in (arrays | vars(controller.grip)).items()}


def _snapshot(sim: Simulator, check: GoalCheck, robot: Mapping[str, Array]) -> Snapshot:
    own = {"values": sim.values, "goal": dict(check.state), "robot": dict(robot)}
    return replace(physics := sim.snapshot(), parts={**physics.parts, **own})


def _believed(poses: Array, error: Array) -> Array:
    return np.concatenate([poses[:3] + error[:3], rotations.multiply(error[3:], poses[3:])])


class _Record:
    """The rows of some simulations, each of which goes on from its own last one."""

    def __init__(self, row: Array, margin: Array, things: int, calls: int) -> None:
        size = len(margin)
        self.row, self.steps, self.done = row, np.zeros(size, int), np.zeros(size, int)
        self.failures, self.ends = np.full(size, "", object), np.full((calls, size), -1)
        first = row[:, None], np.zeros((things, 1, size), bool), margin[None]
        self._pieces = [(*first, self.steps - 1, self.steps + 1)]

    def add(self, values: Array, touched: Array, margins: Array, steps: Array) -> None:
        self._pieces.append((values, touched, margins, self.steps, steps))
        last = values[:, np.maximum(steps - 1, 0), np.arange(len(steps))]
        self.row, self.steps = np.where(steps > 0, last, self.row), self.steps + steps

    def end_a_call(self, where: Array, back: Array | int = 0) -> None:
        self.ends[self.done[where], where] = (self.steps - back)[where]
        self.done += where

    def rollouts(self, channels: tuple[Channel, ...], sim: Simulator) -> Rollouts:
        shape = self.steps.max() + 1, len(self.steps)
        tables = [
            np.full((*part.shape[:-2], *shape), fill, part.dtype)
            for part, fill in zip(self._pieces[0], (np.nan, False, -np.inf), strict=False)
        ]
        for *parts, before, steps in self._pieces:
            rows, sims = np.nonzero(np.arange(len(parts[2]))[:, None] < steps)
            for table, part in zip(tables, parts, strict=True):
                table[..., before[sims] + 1 + rows, sims] = part[..., rows, sims]
        welds = sum((weld[0] for weld in sim.state.welds.values()), np.zeros(sim.size))
        values, touched, margins = tables
        return Rollouts(channels, values, touched, margins, self.ends, tuple(self.failures), welds)


@quiet
def advance(
    level: Level,
    system: System,
    state: Snapshot,
    plans: Sequence[Sequence[Plan]],
    *,
    until_solved: bool = False,
    keep: bool = False,
    planning: bool = True,
) -> tuple[Rollouts, list[Snapshot]]:
    """Go on from a `first_state` without the arm. Each plan comes in parts.

    With `keep`, the state after each part is given too. With `until_solved`, none begins once
    the goal is met. `planning` is as `KinematicArm` has it.
    """
    size, robot, cell = len(plans), dict(state.parts["robot"]), level.cell
    sim, check = Simulator(system, size, state.parts["values"]), GoalCheck(level.goal, level.things)
    sim.restore(state)
    check.state = dict(state.parts["goal"])
    arm = cell and KinematicArm(level, sim, *controls_of(cell, size, None), planning=planning)
    if arm:
        arm.controller.command = robot["command"]
        arm.switchboard.left, arm.switchboard.down = robot["left"], robot["down"]
        for name, own in vars(arm.controller.grip).items():
            own[:] = robot[name]
    longest = max(sum(map(len, plan)) for plan in plans)
    record, states = _Record(robot["row"], check.margin, len(level.things), longest), []

    def skills(arm: KinematicArm, parts: Sequence[Plan]) -> Iterator[Played]:
        for at in range(max(map(len, parts))):
            going = np.array([at < len(part) for part in parts]) & (record.failures == "")
            if len(which := np.flatnonzero(going)):
                believed = _believed(arm.poses, robot["error"])[..., which]
                yield arm.play(which, [parts[i][at] for i in which.tolist()], believed)

    for index in range(max(map(len, plans))):
        over = (record.failures != "") | (check.solved & until_solved)
        parts = [
            () if out or index >= len(p) else p[index] for p, out in zip(plans, over, strict=True)
        ]
        for played in skills(arm, parts) if arm else _applied(level, sim, parts):
            rows = _named(level, np.concatenate([record.row[:, None], played.values], axis=1))
            margins = check.see(rows, played.touched, played.steps)
            record.add(played.values, played.touched, margins, played.steps)
            record.failures[played.steps > 0] = played.failures[played.steps > 0]
            record.failures[sim.failed] = BLOWN_UP
            for back in [0] if arm else range(played.steps.max() - 1, -1, -1):
                record.end_a_call(played.steps > back, back)
        robot |= {"row": record.row} | (_saved(arm.controller, arm.switchboard) if arm else {})
        states += [_snapshot(sim, check, robot)] if keep else []
    rollouts = record.rollouts(level.bare_channels, sim)
    steps = rollouts.steps
    for i, plan in enumerate(plans if level.inputs else ()):
        # A row has the inputs that follow it, which were not known when its part ended.
        given = [call.arguments for part in plan for call in part][: steps[i]]
        rollouts.values[: len(level.inputs), : len(given), i] = np.transpose(given)
    return rollouts, states


def _applied(level: Level, sim: Simulator, parts: Sequence[Plan]) -> Iterator[Played]:
    """Raw actions need no look at the state, so all of them take one rollout."""
    steps, size = np.array([len(part) for part in parts]), len(parts)
    inputs = np.zeros((len(level.inputs), steps.max() + 1, size))
    for i in np.flatnonzero(steps).tolist():
        own = np.transpose([call.arguments for call in parts[i]])
        inputs[:, :, i], inputs[:, : steps[i], i] = own[:, -1:], own
    if steps.any():
        values = recorded(sim, level, inputs, steps)
        untouched = np.zeros((0, *values.shape[1:]), bool)
        yield Played(values, untouched, steps, np.full(size, "", object))


@quiet
def with_the_arm(
    level: Level, system: System, state: Snapshot, past: Recording | None, plans: Sequence[Plan]
) -> Rollouts:
    """Go on from a `first_state` of `system`, with the arm added to that."""
    system = level.with_arm(system.program, system.stepping)
    check, lengths = GoalCheck(level.goal, level.things), np.array([len(plan) for plan in plans])
    check.state, now = dict(state.parts["goal"]), past.last if past else None
    check.start_counting()
    stage = Stage(
        level, system, state.parts["values"], len(plans), start=state, now=now, check=check
    )
    robot = stage.robot
    assert robot
    record = _Record(stage.row, stage.margin, len(level.things), lengths.max())
    while (active := (record.done < lengths) & (record.failures == "")).any():
        if len(idle := np.flatnonzero(active & ~robot.controller.busy)):
            believed = _believed(robot.poses, state.parts["robot"]["error"])[..., idle]
            robot.controller.begin(
                idle, [plans[i][record.done[i]] for i in idle.tolist()], believed
            )
        stage.step(active)
        record.add(
            stage.row[:, None], stage.touched[:, None], stage.margin[None], active.astype(int)
        )
        record.end_a_call(ended := active & (~robot.controller.busy | stage.sim.failed))
        record.failures[ended] = robot.controller.failures[ended]
        record.failures[active & stage.sim.failed] = BLOWN_UP
    return record.rollouts(stage.channels, stage.sim)
