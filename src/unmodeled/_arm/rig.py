"""What joins a controller to the physics: the arm, its servos and its sensors."""

from dataclasses import dataclass

import numpy as np

from unmodeled._arm import arm
from unmodeled._arm.cell import STEP, Cell
from unmodeled._arm.controller import Controller
from unmodeled._arm.path import Effect
from unmodeled._simulate.simulator import Simulator
from unmodeled._types import Array

_CLICK, _AT_REST, _SET_MOVING = 0.003, 0.002, 0.01


@dataclass(frozen=True)
class Contacts:
    """A step's contacts: of each finger (2, n), the arm with each thing, and each button down."""

    fingers: Array
    touched: Array
    buttons: Array
    joints: Array


def ticks_of(sim: Simulator) -> tuple[int, int]:
    """The ticks in a step of the robot, and the engine's steps in a tick."""
    tick = sim.system.stepping.interval
    return round(STEP / tick), sim.system.steps_in(tick)


def pose_columns(sim: Simulator, cell: Cell) -> Array:
    """Where each thing's pose lies in `qpos`: (7, things)."""
    model = sim.system.scene.model
    first = [model.jnt_qposadr[model.body(name).jntadr[0]] for name in cell.names]
    return np.array(first, int) + np.arange(7)[:, None]


def poses_in(sim: Simulator, columns: Array) -> Array:
    """Each thing's position and wxyz: (7, things, n)."""
    return sim.engine.state["qpos"].T[columns]


class ArmRig:
    """The arm in a scene from `arm.with_arm`. It acts through its servos and nothing else."""

    def __init__(self, sim: Simulator, controller: Controller, joints: Array | None) -> None:
        self._sim, self._controller = sim, controller
        model, cell = sim.system.scene.model, controller.cell
        self._joints = [model.joint(channel.target).qposadr[0] for channel in arm.JOINTS]
        self._buttons = [model.joint(f"{s.name}_button_travel").qposadr[0] for s in cell.switches]
        sensors = ["arm_left_touch", "arm_right_touch", *(f"arm_touch_{n}" for n in cell.names)]
        self._sensors = [model.sensor(name).adr[0] for name in sensors]
        dofs = np.array([model.body(name).dofadr[0] for name in cell.names], int)
        self._slides, controls = dofs + np.arange(3)[:, None], controller.controls.T
        sim.engine.state["qpos"][:, self._joints] = controls if joints is None else joints
        sim.engine.state["act"][:, -len(arm.CONTROLS) :] = controls
        sim.engine.moved()

    def _speeds(self) -> Array:
        """(things, n)."""
        return np.linalg.norm(self._sim.engine.state["qvel"].T[self._slides], axis=0)

    def step(self, switches: Array, active: Array) -> Contacts:
        sim, engine = self._sim, self._sim.engine
        inputs = np.concatenate([self._controller.controls, switches])
        touches, resting = np.zeros((len(self._sensors), sim.size), bool), self._speeds() < _AT_REST
        ticks, steps = ticks_of(sim)
        for _ in range(ticks):
            sim.step(inputs, steps, active)
            touches |= (sim.sensed[:, self._sensors].T > 0) & active
        # A tap can begin and end between two looks at the sensors.
        aimed = np.arange(len(resting))[:, None] == self._controller.aim.thing
        pushed = aimed & (self._controller.effect == Effect.PUSH)
        touches[2:] |= pushed & resting & (self._speeds() > _SET_MOVING)
        qpos = engine.state["qpos"].T
        down = qpos[self._buttons] > _CLICK
        return Contacts(touches[:2], touches[2:], down, qpos[self._joints[:7]])
