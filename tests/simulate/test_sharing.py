"""Stepping identical simulations once must change nothing but the work."""

import numpy as np
import pytest

from unmodeled._simulate.inputs import Inputs
from unmodeled._simulate.rollout import Timetable, rollout
from unmodeled._simulate.simulator import Simulator

SCENE = """
<mujoco><worldbody><geom type="plane" size="2 2 1" friction="0.2"/>
  <body name="puck" pos="0 0 0.05"><freejoint/>
    <geom type="box" size=".05 .05 .05" mass="0.1" friction="0.2"/><site name="top" pos="0 0 .05"/>
  </body>
</worldbody></mujoco>"""
PUSH = """
class Push(Mechanism):
    force = Param(0.3)

    def step(self, sim):
        fade = np.exp(-sim.site("top").x)
        sim.body("puck").push(self.force * sim.input("on") * fade, along=(1, 0, 0))
"""
CARTS = """
<mujoco><worldbody>
  <body name="a"><joint name="a" type="slide" axis="1 0 0"/><geom size=".05" mass="1"/></body>
  <body name="b" pos="0.3 0 0"><joint type="slide" axis="1 0 0"/><geom size=".05" mass="3"/></body>
</worldbody></mujoco>"""
TOW = """
class Tow(Mechanism):
    def step(self, sim):
        a, b = sim.body("a"), sim.body("b")
        sim.weld(a, b)
        a.push(-2.0, along=(1, 0, 0))
        sim.reading("pull").report(sim.tension(a, b))
"""


def played(system, switches, counts, values):
    """With the input on from each of these seconds. Also gives the engine's steps."""
    sim, count = Simulator(system, sum(counts), values), len(system.inputs)
    inputs = Inputs.of(
        [(np.array([0, at]), np.arange(2.0)[:, None][:, :count]) for at in switches], system.dt
    )
    rows = [Timetable(np.arange(61) * 0.01, system.dt)] * len(switches)
    seen = rollout(sim, inputs, rows, counts, system.channels[count:])
    return np.concatenate(seen, axis=-1), sim.engine_steps


def test_simulations_with_a_common_past_give_what_they_would_alone(system):
    built, forces = (
        system(SCENE, PUSH, ["on"], ["puck.x", "top.x"]),
        np.array([0.3, 0.3, 0.5, np.nan]),
    )
    together, work = played(built, [0.4], [4], {"Push.force": forces})
    alone = [played(built, [0.4], [1], {"Push.force": force})[0] for force in forces]
    np.testing.assert_array_equal(together, np.concatenate(alone, axis=-1))
    assert together[0, -1, 2] > together[0, -1, 0] > 0
    assert work <= 300 + 100 + 1


def test_tension_is_what_accelerates_the_towed_body(system):
    seen, _ = played(system(CARTS, TOW, measured=["pull"]), [1], [1], {})
    assert seen[0, -1, 0] == pytest.approx(2.0 * 3 / 4, rel=0.01)


def test_simulations_that_branch_off_alike_stay_together(system):
    built, switches = system(SCENE, PUSH, ["on"], ["puck.x"]), [9, 0.1, 0.3]
    together, work = played(built, switches, [1, 2, 3], {})
    alone = [played(built, [at], [1], {})[0] for at in np.repeat(switches, [1, 2, 3])]
    np.testing.assert_array_equal(together, np.concatenate(alone, axis=-1))
    assert len(set(together[0, -1])) == 3
    assert work == 300 + 250 + 150
