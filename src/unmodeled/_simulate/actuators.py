"""The state of actuators and of delays when a log begins, which is seldom the engine's zero."""

import copy
from functools import lru_cache

import mujoco
import numpy as np

from unmodeled._physics.scene import Scene
from unmodeled._simulate.engine import ACCELERATION, Engine
from unmodeled._types import Array

_DYN = mujoco.mjtDyn
_FOLLOWING = (_DYN.mjDYN_FILTER, _DYN.mjDYN_FILTEREXACT, _DYN.mjDYN_MUSCLE)
_NUDGE = 1e-3


class Settling:
    """What a control that has been held for a while makes of the actuators' state, at one pose.

    `act` is the rest of that state, which no control decides, and `integrating` masks the part of
    it that adds up the past. `spread` is the change in each that would matter: one that gives about
    the acceleration of gravity.
    """

    def __init__(self, scene: Scene, qpos: Array, qvel: Array, ctrl: Array) -> None:
        self._model = model = copy.copy(scene.model)
        model.actuator_delay[:] = 0
        self._data = data = mujoco.MjData(model)
        data.qpos, data.qvel, data.ctrl, data.act = qpos, qvel, ctrl, scene.start.act
        mujoco.mj_forward(model, data)
        self.act, self.integrating = scene.start.act.copy(), np.zeros(model.na, bool)
        self._follows = np.full(model.na, -1)
        self._currents: list[int] = []
        for actuator in np.flatnonzero(model.actuator_actnum):
            self._classify(int(actuator))
        self.act = self.under(ctrl[None])[0]
        felt = np.array([np.abs(self._slopes(at)[1]).max() for at in range(model.na)])
        self.integrating &= felt > 0
        self.spread = 9.81 / np.maximum(felt, 1e-12)

    def _classify(self, actuator: int) -> None:
        model, kind = self._model, _DYN(self._model.actuator_dyntype[actuator])
        first, control = model.actuator_actadr[actuator], model.actuator_ctrladr[actuator]
        own = np.arange(first, first + model.actuator_actnum[actuator])
        if kind in _FOLLOWING:
            own = own[-model.actuator_ctrlnum[actuator] :]
            self._follows[own] = control + np.arange(len(own))
        elif kind == _DYN.mjDYN_INTEGRATOR:
            self.integrating[own] = True
            outputs = model.actuator_outadr[actuator] + np.arange(model.actuator_outnum[actuator])
            if model.actuator_biasprm[actuator, 1] and not self.act[own].any():  # It is a setpoint.
                self.act[own[-len(outputs) :]] = self._data.actuator_length[outputs]
        elif kind in (_DYN.mjDYN_PID, _DYN.mjDYN_DCMOTOR):
            self._classify_controller(own, control if model.actuator_ctrlnum[actuator] else -1)

    def _classify_controller(self, own: Array, control: int) -> None:
        """By how each state behaves, since the manual does not give the order of a motor's."""
        data, dt = self._data, self._model.opt.timestep
        data.act = self.act
        for at in own:
            if control >= 0:
                data.act[at], before = data.ctrl[control], data.act[at]
                # A rate-limited setpoint closes a small gap in a single step, and then stands.
                if self._rate(at) == 0 and np.isclose(
                    self._slopes(at, 1e-9)[0] * dt, -1, atol=0.01
                ):
                    self._follows[at], self.act[at] = control, data.act[at]
                    continue
                data.act[at] = before
            slope = self._slopes(at)[0]
            self.integrating[at] = slope == 0
            if slope < -1 and at == own[-1]:
                self._currents.append(at)

    def _rate(self, at: int) -> float:
        mujoco.mj_forward(self._model, self._data)
        return float(self._data.act_dot[at])

    def _slopes(self, at: int, nudge: float = _NUDGE) -> tuple[float, Array]:
        """How a state's own rate changes with it, and how the accelerations do."""
        data = self._data
        rate, accelerations = self._rate(at), data.qacc_smooth.copy()
        data.act[at] += nudge
        changes = self._rate(at) - rate, data.qacc_smooth - accelerations
        data.act[at] -= nudge
        return changes[0] / nudge, changes[1] / nudge

    def under(self, ctrl: Array) -> Array:
        """`act`, (n, na), for some controls, (n, nu)."""
        model, act, following = self._model, np.tile(self.act, (len(ctrl), 1)), self._follows >= 0
        clamped = not model.opt.disableflags & int(mujoco.mjtDisableBit.mjDSBL_CLAMPCTRL)
        ctrl = np.where(
            model.actuator_ctrllimited & clamped, ctrl.clip(*model.actuator_ctrlrange.T), ctrl
        )
        act[:, following] = ctrl[:, self._follows[following]]
        for own, given in zip(act, ctrl, strict=True) if self._currents else ():
            self._data.act, self._data.ctrl = own, given
            for at in self._currents:
                own[at] -= self._rate(at) / min(self._slopes(at)[0], -1)
        return act


def fill_histories(engine: Engine) -> None:
    """Make each delay's past what the present is."""
    if not engine.model.nhistory:
        return
    controls, sensors = _history_sources(engine.model)
    history = engine.state["history"]
    history[:, controls >= 0] = engine.state["ctrl"][:, controls[controls >= 0]]
    if (sensors >= 0).any():
        delays, intervals = (engine.batch.expand(f"sensor_{f}") for f in ("delay", "interval"))
        delays[...] = intervals[...] = 0
        engine.moved()
        history[:, sensors >= 0] = engine.read("sensordata", ACCELERATION)[:, sensors[sensors >= 0]]
        delays[...], intervals[...] = (
            engine.model.sensor_delay,
            engine.model.sensor_interval.ravel(),
        )
    engine.moved()


@lru_cache(maxsize=16)
def _history_sources(model: mujoco.MjModel) -> tuple[Array, Array]:
    """For each number of `history`, the control and the sensor value whose past it is, or -1."""
    found = []
    for kind in ("actuator", "sensor"):
        data, mark = mujoco.MjData(model), 1e12
        for at in np.flatnonzero(getattr(model, f"{kind}_history")[:, 0]):
            samples = getattr(model, f"{kind}_history")[at, 0]
            if kind == "actuator":
                own = model.actuator_ctrladr[at] + np.arange(model.actuator_ctrlnum[at])
                mujoco.mj_initCtrlHistory(model, data, at, None, np.tile(mark + own, (samples, 1)))
            else:
                own = model.sensor_adr[at] + np.arange(model.sensor_dim[at])
                mujoco.mj_initSensorHistory(
                    model, data, at, None, np.tile(mark + own, (samples, 1)), 0
                )
        found.append(np.where(data.history >= mark, data.history - mark, -1).astype(int))
    return found[0], found[1]
