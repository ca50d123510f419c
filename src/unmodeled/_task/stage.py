"""A level being played in some simulations. The world is one of these, and so is a rehearsal."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from unmodeled._physics.program import Program
from unmodeled._robot import arm
from unmodeled._robot.cell import STEP
from unmodeled._robot.controller import Controller, Hand
from unmodeled._robot.rig import ArmRig, Rig, pose_columns, poses_in
from unmodeled._robot.sketch import SketchRig
from unmodeled._robot.switches import Switchboard, SwitchState
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Snapshot, Start
from unmodeled._task.experience import Observation
from unmodeled._task.goal import Judge
from unmodeled._task.level import Level, compiled
from unmodeled._types import Array


class Robot:
    """A controller, the rig that it drives, and the switches that it works."""

    def __init__(self, level: Level, sim: Simulator, sketch: bool, now: Observation | None) -> None:
        assert level.cell
        cell = level.cell
        hand = now.hand if now and now.hand else Hand.at_home(cell)
        switches = now.switches if now else (SwitchState(),) * len(cell.switches)
        joints = np.array([now.values[channel.name] for channel in arm.JOINTS]) if now else None
        self.controller = Controller(cell, sim.size, hand)
        self.switchboard = Switchboard(cell.switches, sim.size, switches)
        self._rig: Rig = (
            SketchRig(sim, self.controller) if sketch else ArmRig(sim, self.controller, joints)
        )
        self._sim, self._sketch, self._columns = sim, sketch, pose_columns(sim, cell)

    @property
    def inputs(self) -> Array:
        on = self.switchboard.on.astype(float)
        return on if self._sketch else np.concatenate([self.controller.controls, on])

    @property
    def poses(self) -> Array:
        return poses_in(self._sim, self._columns)

    def step(self, active: Array) -> tuple[Array, Array]:
        """One step. Returns the inputs that held during it, and the things that were touched."""
        self.controller.drive()
        inputs, grip = self.inputs, self.controller.grip
        if self._sim.system.program.adapted:
            names = self.controller.cell.names
            self._sim.held = {name: grip.thing == i for i, name in enumerate(names)}
        senses = self._rig.step(self.switchboard.on.astype(float), active)
        self.controller.sense(senses.joints, senses.fingers)
        self.switchboard.step(senses.buttons)
        return inputs, senses.touched


class Stage:
    """`row`, (channels, n), has the present values without noise, and `judge` has seen them.

    `start` is a state of the scene without the arm, and `now` gives the arm and the switches.
    With no `start`, things rest where `now` saw them, or else where the base scene has them.
    """

    def __init__(
        self,
        level: Level,
        program: Program,
        values: Mapping[str, Any],
        size: int,
        *,
        sketch: bool = False,
        start: Start | Snapshot | None = None,
        now: Observation | None = None,
        judge: Judge | None = None,
    ) -> None:
        system = level.system(program, with_arm=not sketch)
        if sketch and level.bare_scene and level.cell and "push" in level.cell.skills:
            system = replace(system, scene=compiled(arm.with_fingertips(level.bare_scene)))
        self.channels, self.sim = system.channels, Simulator(system, size, values)
        self._set(level, start, now)
        self.robot = Robot(level, self.sim, sketch, now) if level.cell else None
        self.judge = judge or Judge(level.goal, level.things)
        self.touched = np.zeros((len(level.things), size), bool)
        self._look(np.zeros((len(level.inputs), size)), np.ones(size, bool))

    def step(self, active: Array, raw: Array | None = None) -> Array:
        """One step of the robot, or of `raw` inputs. Returns the inputs that held, (inputs, n)."""
        if self.robot:
            inputs, self.touched = self.robot.step(active)
        else:
            assert raw is not None
            inputs = raw
            self.sim.step(inputs, self.sim.system.steps_in(STEP), active)
        self._look(inputs, active)
        return inputs

    def _look(self, raw: Array, active: Array) -> None:
        # The coming step's inputs are not chosen yet.
        self.row = self.sim.observe(self.robot.inputs if self.robot else raw, self.channels)
        names = (channel.name for channel in self.channels)
        self.judge.see(dict(zip(names, self.row, strict=True)), self.touched, active)

    def _set(self, level: Level, start: Start | Snapshot | None, now: Observation | None) -> None:
        sim, size = self.sim, self.sim.size
        qpos, qvel = (sim.engine.state[name].copy() for name in ("qpos", "qvel"))
        known = now.values if now else level.readings
        readings = {name.casefold(): np.full(size, known[name]) for name in level.readings}
        if now and level.cell:
            for name, columns in zip(
                level.cell.names, pose_columns(sim, level.cell).T, strict=True
            ):
                qpos[:, columns] = now.pose(name)
        hidden = {}
        if isinstance(start, Snapshot):
            start = start.take(np.arange(size) % len(start))
            if level.sensed:
                sim.restore(start)
                return
            sim.restore(start, engine=False)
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
