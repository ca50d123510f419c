"""A level being played step by step, with the arm if it has one. The world is one of these."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from unmodeled._arm import arm
from unmodeled._arm.cell import STEP, Cell
from unmodeled._arm.controller import Controller, Hand
from unmodeled._arm.rig import ArmRig, pose_columns, poses_in
from unmodeled._arm.switches import Switchboard, SwitchState
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Snapshot, Start
from unmodeled._simulate.system import System
from unmodeled._task.experience import Observation
from unmodeled._task.goal import GoalCheck
from unmodeled._task.level import Level
from unmodeled._types import Array


def controls_of(cell: Cell, size: int, now: Observation | None) -> tuple[Controller, Switchboard]:
    """As they stand `now`, or at first."""
    hand = now.hand if now and now.hand else Hand.at_home(cell)
    switches = now.switches if now else (SwitchState(),) * len(cell.switches)
    return Controller(cell, size, hand), Switchboard(cell.switches, size, switches)


class Robot:
    """A controller, the arm that it drives, and the switches that it works."""

    def __init__(self, cell: Cell, sim: Simulator, now: Observation | None) -> None:
        joints = np.array([now.values[channel.name] for channel in arm.JOINTS]) if now else None
        self.controller, self.switchboard = controls_of(cell, sim.size, now)
        self._rig = ArmRig(sim, self.controller, joints)
        self._sim, self._columns = sim, pose_columns(sim, cell)

    @property
    def inputs(self) -> Array:
        return np.concatenate([self.controller.controls, self.switchboard.on])

    @property
    def poses(self) -> Array:
        return poses_in(self._sim, self._columns)

    def step(self, active: Array) -> tuple[Array, Array]:
        """One step. Returns the inputs that held during it, and the things that were touched."""
        self.controller.drive()
        inputs, grip, names = self.inputs, self.controller.grip, self.controller.cell.names
        self._sim.held = {name: grip.thing == i for i, name in enumerate(names)}
        senses = self._rig.step(self.switchboard.on.astype(float), active)
        self.controller.sense(senses.joints, senses.fingers)
        self.switchboard.step(senses.buttons)
        return inputs, senses.touched


class Stage:
    """`row`, (channels, n), has the present values without noise, and `check` has seen them.

    `margin` is the goal's at that row. `start` and `now` are as in `place_at_start`.
    """

    def __init__(
        self,
        level: Level,
        system: System,
        values: Mapping[str, Any],
        size: int,
        *,
        start: Start | Snapshot | None = None,
        now: Observation | None = None,
        check: GoalCheck | None = None,
    ) -> None:
        self.channels, self.sim = system.channels, Simulator(system, size, values)
        place_at_start(self.sim, level, start, now)
        self.robot = Robot(level.cell, self.sim, now) if level.cell else None
        self.check = check or GoalCheck(level.goal, level.things, size)
        self.touched = np.zeros((len(level.things), size), bool)
        self.row = self._observed(np.zeros((len(level.inputs), size)))
        self._look(self.row, np.ones(size, bool))

    def step(self, active: Array, raw: Array | None = None) -> Array:
        """One step of the robot, or of `raw` inputs. Returns the inputs that held, (inputs, n)."""
        if self.robot:
            inputs, self.touched = self.robot.step(active)
        else:
            assert raw is not None
            inputs = raw
            self.sim.step(inputs, self.sim.system.steps_in(STEP), active)
        self._look(self._observed(inputs), active)
        return inputs

    def _observed(self, raw: Array) -> Array:
        # The coming step's inputs are not chosen yet.
        return self.sim.observe(self.robot.inputs if self.robot else raw, self.channels)

    def _look(self, row: Array, active: Array) -> None:
        rows, self.row = np.stack([self.row, row], axis=1), row
        named = dict(zip((channel.name for channel in self.channels), rows, strict=True))
        (self.margin,) = self.check.see(named, self.touched[:, None], active.astype(int))


def place_at_start(
    sim: Simulator, level: Level, start: Start | Snapshot | None, now: Observation | None
) -> None:
    """`start` is a state of the scene without the arm, for one simulation or for each.

    With none, things rest where `now` saw them, or else where the base scene has them.
    """
    size = sim.size
    qpos, qvel = (sim.engine.state[name].copy() for name in ("qpos", "qvel"))
    known = now.values if now else level.readings
    readings = {name.casefold(): np.full(size, known[name]) for name in level.readings}
    if now and level.cell:
        for name, columns in zip(level.cell.names, pose_columns(sim, level.cell).T, strict=True):
            qpos[:, columns] = now.pose(name)
    hidden = {}
    if isinstance(start, Snapshot):
        start = start.take(np.arange(size) % len(start))
        sim.restore(start, engine=not level.cell)
        if level.cell:
            saved = start.parts["engine"]
            qpos[:, : len(saved["qpos"])] = saved["qpos"].T
            qvel[:, : len(saved["qvel"])] = saved["qvel"].T
            sim.place(Start(qpos, qvel), where=np.ones(size, bool))
        return
    if start:
        qpos[:, : start.qpos.shape[-1]] = start.qpos
        qvel[:, : start.qvel.shape[-1]] = start.qvel
        readings |= {key: value + np.zeros(size) for key, value in start.readings.items()}
        hidden = {key: value + np.zeros(size) for key, value in start.hidden.items()}
    sim.place(Start(qpos, qvel, readings, hidden))
