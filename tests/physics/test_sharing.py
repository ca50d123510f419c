"""Stepping identical simulations once must change nothing but the work."""

import numpy as np
import pytest

from unmodeled._physics.rollout import rollout
from unmodeled._physics.simulator import Simulator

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


def test_simulations_with_a_common_past_give_what_they_would_alone(system):
    built = system(SCENE, PUSH, ["on"], ["puck.x", "top.x"], period=0.01)
    inputs = (np.arange(60) >= 40).astype(float)[:, None, None]
    forces, ticks = np.array([0.3, 0.3, 0.5, np.nan]), np.arange(61)

    def run(some):
        sim = Simulator(built, len(some), {"Push.force": some})
        seen = rollout(sim, inputs, np.zeros(len(some), int), built.channels[1:], ticks)
        return seen, sim.engine.steps

    together, work = run(forces)
    alone = [run(forces[i : i + 1]) for i in range(4)]
    np.testing.assert_array_equal(together, np.concatenate([seen for seen, _ in alone], axis=-1))
    assert together[0, -1, 2] > together[0, -1, 0] > 0
    assert work < 0.65 * sum(steps for _, steps in alone)


def test_tension_is_what_accelerates_the_towed_body(system):
    built = system(CARTS, TOW, measured=["pull"], period=0.01)
    none, ticks = np.zeros((1, 0, 1)), np.array([50])
    seen = rollout(Simulator(built, 1), none, np.zeros(1, int), built.channels, ticks)
    assert seen[0, 0, 0] == pytest.approx(2.0 * 3 / 4, rel=0.01)


def test_simulations_that_branch_off_alike_stay_together(system):
    built = system(SCENE, PUSH, ["on"], ["puck.x"], period=0.01)
    on_at, schedule, ticks = np.array([99, 10, 30]), np.array([0, 1, 1, 2, 2, 2]), np.arange(41)
    inputs = (ticks[:, None, None] >= on_at).astype(float)

    def run(some):
        sim = Simulator(built, len(some))
        return rollout(sim, inputs, some, built.channels[1:], ticks), sim.engine.steps

    together, work = run(schedule)
    alone = [run(schedule[i : i + 1])[0] for i in range(6)]
    np.testing.assert_array_equal(together, np.concatenate(alone, axis=-1))
    assert len(set(together[0, -1])) == 3
    assert work <= (40 + 30 + 10) * built.substeps + 2 * len(schedule)
