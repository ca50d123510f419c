"""Slopes by the chain rule, against secants of whole rollouts."""

import numpy as np
import pytest

from unmodeled._simulate.coordinates import displace
from unmodeled._simulate.inputs import Inputs
from unmodeled._simulate.rollout import Timetable, rollout
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Start

SCENE = """<mujoco><option integrator="{}"/><worldbody>
  <body name="arm"><joint name="j" axis="0 1 0" damping="0.1"/><geom size=".05" pos="0 0 -.3"/>
    <site name="tip" pos="0 0 -.3"/></body>
  <body name="kite" pos="1 0 0" gravcomp="1"><freejoint/><geom type="box" size=".1 .05 .02"/></body>
</worldbody><actuator><position name="u" joint="j" kp="2" timeconst="0.05"/></actuator></mujoco>"""
SOURCE = """
class Mixed(Mechanism):
    rub = Param(0.3)
    lag = Param(0.1, low=0)
    wait = Param(0.013)
    pull = Param(0.5)
    level = Hidden(0.0)
    late = Delay(longest=0.1)
    def step(self, sim):
        joint, tip, kite = sim.joint("j"), sim.site("tip"), sim.body("kite")
        self.level = sim.lag(self.level, sim.input("u"), self.lag)
        sim.set_input("u", self.late(self.level, self.wait))
        joint.drive(-self.rub * np.tanh(joint.vel))
        force = self.pull * (tip.pos - kite.pos) - kite.speed * kite.vel
        kite.push(force, at=kite.pos + 0.01 * kite.axis)
        sim.reading("heat").change(self.rub * joint.vel**2)
"""
VALUES = {
    **{"Mixed.rub": 0.3, "Mixed.lag": 0.1, "Mixed.wait": 0.013, "Mixed.pull": 0.5},
    **{"body.arm.mass": 0.6, "joint.j.damping": 0.1, "option.gravity": 9.8},
}
CHANNELS = ["j.pos", "tip.x", "j.effort", "kite.x", "kite.pitch", "heat"]


def slopes(system, block):
    """(channels, rows, directions): in each value, and in four parts of the start."""
    nudges, time = 1e-6 * np.eye(len(VALUES) + 5)[1:], np.arange(50) * 0.02
    values = {
        name: value * (1 + n) for (name, value), n in zip(VALUES.items(), nudges, strict=False)
    }
    sim, model = Simulator(system, len(nudges) + 1, values), system.scene.model
    turn, speed = np.outer(nudges[-4], np.eye(7)[5]), np.outer(nudges[-3], np.eye(7)[0])
    qpos = displace(model, np.tile(model.qpos0, (sim.size, 1)), turn)
    sim.place(Start(qpos, speed + 0.1, {"heat": nudges[-2]}, {"Mixed.level": nudges[-1]}))
    inputs = Inputs.of([(time, np.sign(np.sin(7 * time))[:, None])], system.dt)
    rows = [Timetable(time, system.dt)]
    (seen,) = rollout(sim, inputs, rows, [sim.size], system.channels[1:], block=block)
    return seen[..., 1:] - seen[..., :1], sim.engine_steps


@pytest.mark.parametrize("integrator", ["Euler", "RK4", "implicitfast"])
@pytest.mark.parametrize(("block", "tolerance"), [(1, 1e-3), (10, 0.05)])
def test_they_agree_with_secants(system, integrator, block, tolerance):
    built = system(SCENE.format(integrator), SOURCE, ["u"], CHANNELS)
    (theirs, _), (ours, _) = slopes(built, 0), slopes(built, block)
    sizes = np.linalg.norm(theirs, axis=1)
    assert (sizes.max(axis=0) > 1e-9).all()
    missed = np.linalg.norm(ours - theirs, axis=1)
    assert (missed <= tolerance * (sizes + 0.01 * sizes.max(axis=1, keepdims=True))).all()
