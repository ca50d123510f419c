"""Each effect of a mechanism against its closed form, and the simulator's own promises."""

import numpy as np
import pytest

from unmodeled._physics.rollout import held_inputs, rollout
from unmodeled._physics.simulator import Simulator, Start

SPACE = """<mujoco><option gravity="0 0 0" timestep="0.002"/><worldbody>
  <site name="nozzle" pos="0 0 1" zaxis="0 1 0"/>
  <body name="ball1"><freejoint/><geom size="0.1" mass="2"/><site name="tip" pos=".1 0 0"/></body>
  <body name="ball2" pos="1 0 0" euler="0 0 40"><freejoint/><geom size="0.1" mass="1"/></body>
</worldbody></mujoco>"""
RAIL = """<mujoco><option timestep="0.002"/><worldbody><body name="cart">
  <joint name="rail" type="slide" axis="1 0 0"/><geom size="0.1" mass="2"/></body></worldbody>
  <actuator><motor name="motor" joint="rail"/></actuator></mujoco>"""
TABLE = """<mujoco><option timestep="0.002" cone="elliptic"/><worldbody>
  <geom name="table" type="plane" size="1 1 1" friction="0.6"/>
  <body name="puck" pos="0 0 0.01"><freejoint/>
  <geom name="puck" type="box" size=".03 .03 .01" mass="0.1" friction="0.4"/></body>
</worldbody></mujoco>"""


def run(system, seconds, size=1, values=None, inputs=(), qvel=None):
    """The measured channels after `seconds` under constant inputs: (channels, simulations)."""
    sim = Simulator(system, size, values or {})
    if qvel is not None:
        sim.place(Start(np.tile(system.scene.start.qpos, (size, 1)), np.tile(qvel, (size, 1))))
    measured = [c for c in system.channels if c.role != "input"]
    held = np.array(inputs, float).reshape(1, len(inputs), 1)
    ticks = np.array([round(seconds / system.dt)])
    return rollout(sim, held, np.zeros(size, int), measured, ticks)[:, 0]


def test_a_push_reaches_every_body_of_a_kind_with_each_simulations_own_values(system):
    source = """
    class Jet(Mechanism):
        force = Param(1.0, low=0, unit="N")
        def step(self, sim):
            for ball in sim.bodies("ball"):
                ball.push(self.force, along=sim.site("nozzle").axis)
    """
    values = {"Jet.force": np.array([1.0, 3.0]), "body.ball2.mass": np.array([1.0, 0.5])}
    seen = run(system(SPACE, source, measured=["ball1.vy", "ball2.vy"]), 1, 2, values)
    np.testing.assert_allclose(seen, [[0.5, 1.5], [1.0, 6.0]])


def test_a_torque_and_an_off_centre_push_turn_a_body(system):
    source = """
    class Twist(Mechanism):
        def step(self, sim):
            sim.body("ball2").turn(0.004, about=(1, 0, 0))
            ball = sim.body("ball1")
            ball.push(0.08 * ball.y_axis, at=sim.site("tip"))
    """
    seen = run(system(SPACE, source, measured=["ball2.wx", "ball1.wz", "ball1.yaw"]), 1)
    np.testing.assert_allclose(seen[:, 0], [1, 1, 0.5], rtol=0.005)


def test_joints_inputs_reports_and_engine_parameters_can_be_changed(system):
    source = """
    class Drive(Mechanism):
        late = Delay(longest=0.5)
        def step(self, sim):
            sim.set_input("motor", np.minimum(sim.input("motor"), 3))
            sim.joint("rail").drive(1.0)
            sim.set_parameter("joint.rail.damping", 2.0)
            sim.report("cart.vx", self.late(sim.measure("cart.vx"), 0.25))
    """
    seen = run(system(RAIL, source, ["motor"], ["rail.vel", "cart.vx"]), 1, inputs=[10])
    np.testing.assert_allclose(seen[:, 0], 2 * (1 - np.exp([-1, -0.75])), rtol=0.002)


@pytest.mark.parametrize("friction", [0.1, 0.9])
def test_a_geoms_friction_is_the_contacts_whatever_the_table_has(system, friction):
    table = system(TABLE, measured=["puck.x"])
    seen = run(table, 2, values={"geom.puck.friction": friction}, qvel=[1.0, 0, 0, 0, 0, 0])
    assert seen[0, 0] == pytest.approx(1 / (2 * 9.81 * friction), rel=0.1)


def test_contact_force_holds_up_the_weight(system):
    source = """
    class Scale(Mechanism):
        def step(self, sim):
            puck = sim.body("puck")
            puck.reading("load").report(puck.contact_force()[2] * puck.touching(sim.body("world")))
    """
    assert run(system(TABLE, source, measured=["puck.load"]), 1)[0, 0] == pytest.approx(0.981)


def test_readings_need_no_scene(system):
    source = """
    class Warming(Mechanism):
        level = Hidden(0.0)
        def step(self, sim):
            self.level = sim.lag(self.level, sim.input("power"), 0.5)
            sim.reading("heat").change(self.level)
    """
    seen = run(system(None, source, ["power"], ["heat"], period=0.001), 1, inputs=[2])
    assert seen[0, 0] == pytest.approx(2 * (1 - 0.5 * (1 - np.exp(-2))), rel=0.002)


TOW = """
class Tow(Mechanism):
    until = Param(1.0, low=0, unit="s")
    work = Hidden(0.0, per_object=True)
    late = Delay(longest=0.1)
    def step(self, sim):
        a, b = sim.bodies("ball")
        if (sim.time > 0.0999).any():
            sim.weld(a, b, where=sim.time < self.until)
        sim.release(a, b, where=sim.time >= self.until)
        self.work[a] += sim.dt * a.speed
        a.push(3 + 0 * self.late(self.work[a], 0.05) + a.touching(), along=(-1, 0, 0))
        sim.set_parameter("option.viscosity", 1e-9 * self.work[a])
"""


def test_a_weld_holds_bodies_as_they_stand_until_it_is_released(system):
    towed = system(SPACE, TOW, measured=["ball1.x", "ball2.x", "ball2.vx", "ball2.yaw"])
    x1, x2, speed, yaw = run(towed, 1, 2, {"Tow.until": np.array([2.0, 0.5])})
    assert x2[0] - x1[0] == pytest.approx(1 + 0.75 * 0.1**2, abs=1e-3)
    np.testing.assert_allclose(speed, [-1, -0.5], rtol=0.01)
    np.testing.assert_allclose(yaw, np.radians(40), atol=1e-3)


@pytest.mark.parametrize("before", [10, 80])
def test_a_snapshot_restores_exactly_in_another_simulator(system, before):
    towed, until = system(SPACE, TOW), np.array([0.2, 0.3, 5.0])
    sim, none = Simulator(towed, 3, {"Tow.until": until}), np.zeros((0, 3))

    def go(sim, ticks):
        for _ in range(ticks):
            sim.step(none)
        return np.column_stack([sim.engine.state["qpos"], sim.view._memory["Tow.work[ball1]"]])

    go(sim, before)
    snapshot, order = sim.snapshot(), np.array([2, 0, 1])
    expected = go(sim, 100)
    sim.restore(snapshot)
    np.testing.assert_array_equal(go(sim, 100), expected)
    other = Simulator(towed, 3, {"Tow.until": until[order]})
    other.restore(snapshot.take(order))
    np.testing.assert_array_equal(go(other, 100), expected[order])


def test_a_simulation_that_blows_up_fails_alone_and_quietly(system, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    source = """
    class Root(Mechanism):
        size = Param(1.0)
        def step(self, sim):
            sim.joint("rail").drive(np.where(sim.time < 0.01, np.sqrt(self.size), 0))
    """
    rail = system(RAIL, source, measured=["rail.vel"])
    seen = run(rail, 0.1, 3, {"Root.size": np.array([4, -1, 1e40])})
    np.testing.assert_allclose(seen[0], [0.01, np.nan, np.nan])
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr() == ("", "")


def test_results_do_not_depend_on_the_number_of_threads(system, monkeypatch):
    table, results = system(TABLE, measured=["puck.x", "puck.qy"]), []
    for threads in "13":
        monkeypatch.setenv("UNMODELED_THREADS", threads)
        values = {"geom.puck.friction": np.linspace(0.1, 1, 9)}
        results.append(run(table, 0.3, 9, values, qvel=[1.0, 0, 0, 0, 3, 0]))
    np.testing.assert_array_equal(*results)


def test_inputs_hold_from_their_row_and_a_tick_takes_their_mean():
    held = held_inputs(np.array([5.0, 5.25, 5.4]), np.array([[1.0], [3.0], [0.0]]), 0.1, 6)
    np.testing.assert_allclose(held[:, 0], [1, 1, 2, 3, 0, 0])
