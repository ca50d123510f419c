"""Each effect of a mechanism against its closed form, and the simulator's own promises."""

import mujoco
import numpy as np
import pytest

from unmodeled._simulate.inputs import Inputs
from unmodeled._simulate.rollout import Timetable, rollout
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Start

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


@pytest.fixture(params=["compiled", "in Python"])
def make(request):
    """Makes a simulator that runs its mechanisms in one way or the other."""

    def simulator(system, size, values):
        assert system.trace
        sim = Simulator(system, size, values)
        if request.param == "in Python":
            sim.interpret()
        return sim

    return simulator


@pytest.fixture
def run(make):
    def run(system, seconds, size=1, values=None, inputs=(), qvel=None):
        """The measured channels after `seconds` under constant inputs: (channels, simulations)."""
        sim = make(system, size, values or {})
        if qvel is not None:
            sim.place(Start(np.tile(system.scene.start.qpos, (size, 1)), np.tile(qvel, (size, 1))))
        measured = [c for c in system.channels if c.role != "input"]
        held = Inputs.constant(np.array(inputs, float)[:, None])
        return rollout(sim, held, [Timetable(np.array([seconds]), system.dt)], [size], measured)[0][
            :, 0
        ]

    return run


def test_a_push_reaches_every_body_of_a_kind_with_each_simulations_own_values(run, system):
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


def test_dry_friction_holds_against_a_later_push_up_to_its_size(run, system):
    source = """
    class Grip(Mechanism):
        def step(self, sim):
            sim.body("ball2").resist(1.5)
            sim.body("ball2").resist(0.5)

    class Jet(Mechanism):
        force = Param(1.0, low=0, unit="N")
        def step(self, sim):
            sim.body("ball2").push(self.force, along=(3, 4, 0))
    """
    values = {"Jet.force": np.array([1.9, 3.0]), "body.ball2.mass": np.array([0.5, 0.5])}
    seen = run(system(SPACE, source, measured=["ball2.vx", "ball2.vy"]), 1, 2, values)
    np.testing.assert_allclose(seen, [[0, 1.2], [0, 1.6]], atol=1e-9)


def test_a_torque_and_an_off_centre_push_turn_a_body(run, system):
    source = """
    class Twist(Mechanism):
        def step(self, sim):
            sim.body("ball2").turn(0.004, about=(1, 0, 0))
            ball = sim.body("ball1")
            ball.push(0.08 * ball.y_axis, at=sim.site("tip"))
    """
    seen = run(system(SPACE, source, measured=["ball2.wx", "ball1.wz", "ball1.yaw"]), 1)
    np.testing.assert_allclose(seen[:, 0], [1, 1, 0.5], rtol=0.005)


def test_joints_inputs_reports_and_engine_parameters_can_be_changed(run, system):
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
def test_a_geoms_friction_is_the_contacts_whatever_the_table_has(run, system, friction):
    table = system(TABLE, measured=["puck.x"])
    seen = run(table, 2, values={"geom.puck.friction": friction}, qvel=[1.0, 0, 0, 0, 0, 0])
    assert seen[0, 0] == pytest.approx(1 / (2 * 9.81 * friction), rel=0.1)


def test_contact_force_holds_up_the_weight(run, system):
    source = """
    class Scale(Mechanism):
        def step(self, sim):
            puck = sim.body("puck")
            puck.reading("load").report(puck.contact_force()[2] * puck.touching(sim.body("world")))
    """
    assert run(system(TABLE, source, measured=["puck.load"]), 1)[0, 0] == pytest.approx(0.981)


def test_readings_need_no_scene(run, system):
    source = """
    class Warming(Mechanism):
        level = Hidden(0.0)
        def step(self, sim):
            self.level = sim.lag(self.level, sim.input("power"), 0.5)
            sim.reading("heat").change(self.level)
    """
    seen = run(system(None, source, ["power"], ["heat"], interval=0.001), 1, inputs=[2])
    assert seen[0, 0] == pytest.approx(2 * (1 - 0.5 * (1 - np.exp(-2))), rel=0.002)


TOW = """
class Tow(Mechanism):
    until = Param(1.0, low=0, unit="s")
    work = Hidden(0.0, per_object=True)
    late = Delay(longest=0.1)
    def step(self, sim):
        a, b = sim.bodies("ball")
        sim.weld(a, b, where=(sim.time > 0.0999) & (sim.time < self.until))
        sim.release(a, b, where=sim.time >= self.until)
        self.work[a] += sim.dt * a.speed
        a.push(3 + 0 * self.late(self.work[a], 0.05) + a.touching(), along=(-1, 0, 0))
        sim.set_parameter("option.viscosity", 1e-9 * self.work[a])
"""


def test_a_weld_holds_bodies_as_they_stand_until_it_is_released(run, system):
    towed = system(SPACE, TOW, measured=["ball1.x", "ball2.x", "ball2.vx", "ball2.yaw"])
    x1, x2, speed, yaw = run(towed, 1, 2, {"Tow.until": np.array([2.0, 0.5])})
    assert x2[0] - x1[0] == pytest.approx(1 + 0.75 * 0.1**2, abs=1e-3)
    np.testing.assert_allclose(speed, [-1, -0.5], rtol=0.01)
    np.testing.assert_allclose(yaw, np.radians(40), atol=1e-3)


@pytest.mark.parametrize("before", [10, 80])
def test_a_snapshot_restores_exactly_in_another_simulator(make, system, before):
    towed, until = system(SPACE, TOW), np.array([0.2, 0.3, 5.0])
    sim, none = make(towed, 3, {"Tow.until": until}), np.zeros((0, 3))

    def go(sim, ticks):
        sim.step(none, ticks)
        return np.column_stack([sim.engine.state["qpos"], sim.state.hidden["Tow.work[ball1]"]])

    go(sim, before)
    snapshot, order = sim.snapshot(), np.array([2, 0, 1])
    expected = go(sim, 100)
    sim.restore(snapshot)
    np.testing.assert_array_equal(go(sim, 100), expected)
    other = make(towed, 3, {"Tow.until": until[order]})
    other.restore(snapshot.take(order))
    np.testing.assert_array_equal(go(other, 100), expected[order])


def test_a_simulation_that_blows_up_fails_alone_and_quietly(
    run, system, tmp_path, monkeypatch, capfd
):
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


def test_results_do_not_depend_on_the_number_of_threads(run, system, monkeypatch):
    table, results = system(TABLE, measured=["puck.x", "puck.qy"]), []
    for threads in "13":
        monkeypatch.setenv("UNMODELED_THREADS", threads)
        values = {"geom.puck.friction": np.linspace(0.1, 1, 9)}
        results.append(run(table, 0.3, 9, values, qvel=[1.0, 0, 0, 0, 3, 0]))
    np.testing.assert_array_equal(*results)


def test_a_mass_that_a_mechanism_changes_is_felt_and_is_gone_from_the_next_simulation(run, system):
    source = """
    class Rocket(Mechanism):
        burn = Param(0.5)
        def step(self, sim):
            sim.set_parameter("body.ball1.mass", 2 - self.burn * sim.time)
            sim.body("ball1").push(self.burn, along=(1, 0, 0))
            sim.body("ball2").push(1.0, along=(0, 1, 0))
    """
    burns = np.array([1.0, 0.5, 1.0, 0.5])
    seen = run(
        system(SPACE, source, measured=["ball1.vx", "ball2.vy"]), 0.5, 4, {"Rocket.burn": burns}
    )
    np.testing.assert_allclose(seen[0], np.log(2 / (2 - burns / 2)), rtol=2e-3)
    np.testing.assert_array_equal(seen[:, :2], seen[:, 2:])


def test_a_force_too_stiff_for_a_row_is_steady_at_every_step(run, system):
    source = """
    class Spring(Mechanism):
        def step(self, sim):
            rail = sim.joint("rail")
            rail.drive(-2e5 * (rail.pos - 0.01) - 500 * rail.vel)
    """
    assert run(system(RAIL, source, measured=["rail.pos"], interval=0.02), 0.2)[
        0, 0
    ] == pytest.approx(0.01)


def test_a_reading_that_no_log_has_starts_as_one_of_its_kind(make, system):
    source = """
    class Warm(Mechanism):
        def step(self, sim):
            a, b = (ball.reading("heat") for ball in sim.bodies("ball"))
            b.change(10)
            a.report(b.value - b.start + a.value)
    """
    built, none = system(SPACE, source, measured=["ball1.heat"]), np.zeros((0, 1))
    sim, start = make(built, 1, {}), built.scene.start
    sim.place(Start(start.qpos[None], start.qvel[None], {"ball1.heat": np.array([20.0])}))
    sim.step(none, 49)
    assert sim.observe(none, built.channels)[0, 0] == pytest.approx(21)


def test_a_snapshot_is_taken_over_by_a_scene_with_a_shorter_step(make, system):
    source = """
    class Late(Mechanism):
        late = Delay(longest=0.2)
        def step(self, sim):
            sim.report("rail.pos", self.late(sim.time, 0.1))
    """
    coarse, fine = (
        system(x, source, measured=["rail.pos"]) for x in (RAIL, RAIL.replace("0.002", "0.0005"))
    )
    first, second, none = make(coarse, 1, {}), make(fine, 1, {}), np.zeros((0, 1))
    first.step(none, 250)
    second.restore(first.snapshot())
    second.step(none, 40)
    assert second.observe(none, fine.channels)[0, 0] == pytest.approx(0.42, abs=0.002)


def test_a_callback_of_the_users_is_not_called_and_is_left_in_place(run, system):
    rail, calls = system(RAIL, inputs=["motor"], measured=["rail.vel"]), []
    mujoco.set_mjcb_control(lambda model, data: calls.append(data.time))
    try:
        assert run(rail, 0.1, inputs=[2])[0, 0] == pytest.approx(0.1)
        assert not calls
        mujoco.mj_forward(rail.scene.model, mujoco.MjData(rail.scene.model))
        assert calls
    finally:
        mujoco.set_mjcb_control(None)
