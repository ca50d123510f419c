"""The running truth, as a law sees it: plain MuJoCo, with inputs and readings beside it."""

import copy

import mujoco
import numpy as np

from benchmarks.mystery.rig import Rig, Start

POSE = {"x": 0, "y": 1, "z": 2, "qw": 3, "qx": 4, "qy": 5, "qz": 6, "wx": 7, "wy": 8, "wz": 9}


class Plant:
    """One simulation. Forces, rates and changes to inputs last for one step."""

    def __init__(self, rig: Rig, model: mujoco.MjModel, start: Start) -> None:
        self.model = copy.copy(model)
        self.data = mujoco.MjData(self.model)
        self.dt = rig.timestep
        self.time = 0.0
        self.inputs: dict[str, float] = {}
        self.readings = dict(start.readings)
        self.rates = dict.fromkeys(self.readings, 0.0)
        self.added = dict.fromkeys(self.readings, 0.0)  # To a reading's value, not its rate.
        self._bodies = {name: model.body(name).id for name in rig.bodies}
        self._dofs = {joint.name: int(model.joint(joint.name).dofadr[0]) for joint in rig.joints}
        self._actuators = tuple(rig.actuators)
        mujoco.mj_integratePos(self.model, self.data.qpos, start.offset, 1.0)
        self.data.qvel[:] = start.velocity

    def position(self, body: str) -> np.ndarray:
        return self.data.xpos[self._bodies[body]]

    def rotation(self, body: str) -> np.ndarray:
        """The matrix whose columns are the body's axes."""
        return self.data.xmat[self._bodies[body]].reshape(3, 3)

    def velocity(self, body: str) -> np.ndarray:
        return self._twist(body)[3:]

    def spin(self, body: str) -> np.ndarray:
        """Angular velocity in the world's frame."""
        return self._twist(body)[:3]

    def push(self, body: str, force: np.ndarray) -> None:
        self.data.xfrc_applied[self._bodies[body], :3] += force

    def turn(self, body: str, torque: np.ndarray) -> None:
        self.data.xfrc_applied[self._bodies[body], 3:] += torque

    def joint(self, name: str) -> tuple[float, float]:
        """Position and velocity. Rigs with such joints have no free bodies, so addresses agree."""
        dof = self._dofs[name]
        return self.data.qpos.item(dof), self.data.qvel.item(dof)

    def drive(self, joint: str, effort: float) -> None:
        self.data.qfrc_applied[self._dofs[joint]] += effort

    def measure(self, channel: str) -> float:
        if channel in self.readings:
            return self.readings[channel] + self.added[channel]
        owner, _, part = channel.partition(".")
        if part not in POSE:
            return self.joint(owner)[part == "vel"]
        index = POSE[part]
        if index < 3:
            return self.position(owner).item(index)
        if index < 7:
            return self.data.xquat.item(self._bodies[owner], index - 3)
        return self.spin(owner).item(index - 7)

    def begin_step(self, inputs: dict[str, float]) -> None:
        """Bring poses and velocities up to date, and clear what the laws did in the last step."""
        self.inputs = dict(inputs)
        for name in self.readings:
            self.rates[name] = self.added[name] = 0.0
        if self._actuators or self._bodies:
            self.data.xfrc_applied.fill(0)
            self.data.qfrc_applied.fill(0)
            mujoco.mj_step1(self.model, self.data)

    def finish_step(self) -> None:
        for name, rate in self.rates.items():
            self.readings[name] += self.dt * rate
        if self._actuators or self._bodies:
            self.data.ctrl[:] = [self.inputs[name] for name in self._actuators]
            mujoco.mj_step2(self.model, self.data)
        self.time += self.dt

    def _twist(self, body: str) -> np.ndarray:
        twist = np.empty(6)
        kind = mujoco.mjtObj.mjOBJ_XBODY
        mujoco.mj_objectVelocity(self.model, self.data, kind, self._bodies[body], twist, 0)
        return twist
