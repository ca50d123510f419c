"""What motion can and cannot say of a mass, from the logs to the report."""

import re

import mujoco
import numpy as np
import pytest

import unmodeled
from unmodeled._api.learn.training_data import training_data
from unmodeled._api.logs.reading import read_study
from unmodeled._estimate.budget import Budget
from unmodeled._estimate.fitting.scale import at_any_scale, at_the_likeliest_scale
from unmodeled._estimate.fitting.setup import Setup
from unmodeled._logs.options import ReadingOptions
from unmodeled._physics.program import Program
from unmodeled._physics.scene import Scene
from unmodeled._report.formatting import parameter_row
from unmodeled._simulate.system import Stepping

SCENE = """<mujoco><option timestep="0.01" gravity="0 0 0"/><worldbody><body name="box">
<joint type="slide" axis="1 0 0"/><geom size="0.05" mass="0.1" contype="0" conaffinity="0"/>
</body></worldbody></mujoco>"""
FAN = """from unmodeled import Mechanism, Param
class Fan(Mechanism):
    force = Param(0.1, low=0, unit="N")
    def step(self, sim):
        sim.body("box").push(self.force * sim.input("fan"), along=(1, 0, 0))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The fan accelerates the box by 2 m/s^2. In the last log, someone bumps it."""
    folder, rng = tmp_path_factory.mktemp("box"), np.random.default_rng(0)
    time = np.arange(31) * 0.05
    for i, on in enumerate((8, 10, 14, 12)):
        blown = np.maximum(time - time[on], 0)
        # As the engine integrates it, in steps of 0.01 s.
        x = blown * (blown + 0.01) + rng.normal(0, 0.002, 31)
        x -= (i == 3) * 0.5 * np.maximum(time - 0.9, 0)
        table = np.column_stack([time, time >= time[on], x])
        np.savetxt(folder / f"{i}.csv", table, delimiter=",", header="time,fan,box.x", comments="")
    (folder / "scene.xml").write_text(SCENE)
    (folder / "fan.py").write_text(FAN)
    unmodeled.learn(
        sorted(folder.glob("*.csv")),
        scene=folder / "scene.xml",
        inputs=["fan"],
        start_from=folder / "fan.py",
        search=False,
        out=folder / "model",
    )
    return folder


def test_a_force_is_known_as_a_ratio_and_shown_for_the_scenes_mass(folder):
    found = unmodeled.load(folder / "model").parameters
    force, mass = found["Fan.force"], found["body.box.mass"]
    assert not (force.identified or mass.identified)
    assert force.hi > 2 * force.lo
    assert force.note == "only its ratio to body.box.mass is known"
    assert (force.given_mass.lo, force.given_mass.hi) == pytest.approx((0.2, 0.2), rel=0.015)
    assert float(parameter_row("Fan.force", force).value.removesuffix("*")) == pytest.approx(
        0.2, rel=0.01
    )
    page = (folder / "model/report.html").read_text(encoding="utf-8")
    assert "only ratios to this mass are known" in page
    assert "body.box.mass is 0.1 kg" in page


def test_the_bumped_log_is_named(folder):
    model = unmodeled.load(folder / "model")
    (warning,) = model.warnings
    assert "3.csv disagrees with the other logs" in warning
    assert [stretch.log.endswith("3.csv") for stretch in model.unexplained] == [True]
    assert model.errors["box.x"].model < 0.02


TABLE = """<mujoco><option timestep="0.004"/><worldbody>{floor}<body name="table">
<joint name="spin" axis="0 0 1" damping="{damping}" armature="{armature}"/>
<geom type="cylinder" size=".1 .01" mass="1"/></body></worldbody>
<actuator><motor name="tau" joint="spin"/></actuator></mujoco>"""


@pytest.mark.parametrize("floor", ["", '<geom type="plane" size="1 1 1" pos="0 0 -1"/>'])
@pytest.mark.parametrize("free", ["joint.spin.armature", "actuator.tau.gainprm"])
def test_a_sum_of_inertias_pins_down_none_of_them(tmp_path, free, floor):
    model = mujoco.MjModel.from_xml_string(TABLE.format(floor="", damping=0.012, armature=0.004))
    data, rng, rows = mujoco.MjData(model), np.random.default_rng(0), []
    for torque in rng.uniform(-0.3, 0.3, 60).repeat(20):
        rows.append((data.time, torque, data.qpos[0] + rng.normal(0, 1e-4)))
        data.ctrl = torque
        mujoco.mj_step(model, data, 5)
    np.savetxt(tmp_path / "log.csv", rows, delimiter=",", header="time,tau,spin.pos", comments="")
    (scene := tmp_path / "s.xml").write_text(
        TABLE.format(floor=floor, damping=0.005, armature=0.001)
    )
    found = unmodeled.learn(tmp_path / "log.csv", scene=scene, free=[free], search=False).parameters
    mass, damping = found["body.table.mass"], found["joint.spin.damping"]
    assert not (mass.identified or found[free].identified)
    assert mass.hi > 1.5 * mass.lo
    assert damping.lo < 0.01201
    assert damping.hi > 0.01199


def test_values_that_are_known_as_ratios_count_as_corrected(tmp_path):
    time = np.arange(200) * 0.02
    push = np.sin(3 * time).round()
    model = mujoco.MjModel.from_xml_string(TABLE.format(floor="", damping=0.012, armature=0))
    data, angles = mujoco.MjData(model), []
    for torque in push:
        angles.append(data.qpos[0])
        data.ctrl = 0.07 * torque
        mujoco.mj_step(model, data, 5)
    table = np.column_stack([time, 0.1 * push, np.random.default_rng(0).normal(angles, 1e-3)])
    np.savetxt(tmp_path / "log.csv", table, delimiter=",", header="time,tau,spin.pos", comments="")
    (scene := tmp_path / "s.xml").write_text(TABLE.format(floor="", damping=0.005, armature=0))
    free = ["actuator.tau.gainprm"]
    model = unmodeled.learn(tmp_path / "log.csv", scene=scene, free=free, out=tmp_path / "model")
    listed = re.search(r"gainprm = (\S+) if body.table.mass is 1 kg", model.source)
    assert float(listed[1]) == pytest.approx(0.7, rel=0.01)
    assert "parameters were corrected" in (tmp_path / "model/report.html").read_text("utf-8")


def test_links_with_only_wrong_masses_keep_their_centres(tmp_path):
    link = """<body name="{0}" pos="0.2 0 0"><joint name="{0}" axis="0 1 0" damping="1"/>
    <geom type="capsule" fromto="0 0 0 0.2 0 0" size="0.02" mass="{1}" contype="0"/>"""

    def arm(*masses):
        links = "".join(map(link.format, ("upper", "fore", "hand"), masses)) + "</body>" * 3
        servos = "".join(
            f'<position name="to_{n}" joint="{n}" kp="30"/>' for n in ("upper", "fore", "hand")
        )
        return f"<mujoco><worldbody>{links}</worldbody><actuator>{servos}</actuator></mujoco>"

    model, rng = mujoco.MjModel.from_xml_string(arm(1.4, 0.7, 0.8)), np.random.default_rng(0)
    data, rows = mujoco.MjData(model), []
    for targets in rng.uniform(-1, 1, (20, 3)).repeat(25, axis=0):
        rows.append((data.time, *targets, *rng.normal(data.qpos, 1e-3)))
        data.ctrl = targets
        mujoco.mj_step(model, data, 10)
    header = "time,to_upper,to_fore,to_hand,upper.pos,fore.pos,hand.pos"
    np.savetxt(tmp_path / "log.csv", rows, delimiter=",", header=header, comments="")
    (scene := tmp_path / "s.xml").write_text(arm(1, 1, 0.5))
    found = unmodeled.learn(tmp_path / "log.csv", scene=scene, search=False).parameters
    of_links = {name: each.median for name, each in found.items() if name.startswith("body.")}
    masses = {"body.upper.mass": 1.4, "body.fore.mass": 0.7, "body.hand.mass": 0.8}
    assert of_links == pytest.approx(masses, rel=0.03)


@pytest.mark.parametrize(("unit", "free"), [("N", True), ("", False)])
def test_a_fit_that_strayed_in_scale_returns_and_its_draws_spread(folder, unit, free):
    """Without a unit the force is not known to scale, and the mass alone does change the motion."""
    logs, scene = sorted(folder.glob("[0-2].csv")), Scene.from_xml(SCENE)
    study, scene, _ = read_study(logs, scene, ReadingOptions(inputs=("fan",)))
    data = training_data(study, scene)[0]
    setup = Setup(data, Stepping(data.interval), Budget())
    program = Program.from_source(FAN.replace('"N"', repr(unit)))
    strayed = setup.start(program, {"Fan.force": 0.02, "body.box.mass": 0.01})
    fit = at_the_likeliest_scale(strayed, ["body.box.mass"])
    assert fit.values["body.box.mass"] == pytest.approx(0.1 if free else 0.01, rel=0.03)
    assert fit.values["Fan.force"] / fit.values["body.box.mass"] == pytest.approx(2)
    draws = at_any_scale(fit, np.tile(fit.point, (400, 1)), np.random.default_rng(0))
    prior = (fit.problem.spread**-2).sum() ** -0.5
    assert draws.std(axis=0) == pytest.approx([prior * free] * 2, rel=0.25, abs=1e-9)
    assert np.ptp(draws[:, 0] - draws[:, 1]) < 1e-9
