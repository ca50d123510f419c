"""Exported and applied models in plain MuJoCo, against `predict`."""

import shutil

import mujoco
import numpy as np
import pytest

import unmodeled
from benchmarks.mystery.folder import read_table, write_table

TETRAHEDRON = "v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
SCENE = """<mujoco><compiler meshdir="meshes"/><option timestep="0.004"/>
<asset><mesh file="hull.obj"/></asset><include file="drive.xml"/>
<worldbody><body name="cart"><joint name="rail" type="slide" axis="1 0 0"/>
<geom type="mesh" mesh="hull" mass="1"/></body></worldbody></mujoco>"""
DRIVE = '<mujoco><actuator><motor name="motor" joint="rail"/></actuator></mujoco>'
MODEL = """from unmodeled import Delay, Mechanism, Param


class Drag(Mechanism):
    drag = Param(1.5, low=0, unit="N*s^2/m^2")

    def step(self, sim):
        cart = sim.body("cart")
        cart.push(-self.drag * cart.speed * cart.vel)


class Late(Mechanism):
    seconds = Param(0.05, low=0, high=0.2)
    past = Delay(longest=0.2)

    def step(self, sim):
        sim.set_input("motor", self.past(sim.input("motor"), self.seconds))


class Draught(Mechanism):
    force = Param(0.3, low=0, unit="N")

    def step(self, sim):
        sim.joint("rail").drive(self.force * sim.input("vent"))
"""
NOISE, TIME = 0.002, np.arange(121) * 0.04


def plain(model, log, step):
    data, path = mujoco.MjData(model), []
    for motor, vent in zip(log["motor"], log["vent"], strict=True):
        path.append(data.qpos[0])
        data.ctrl = motor
        for _ in range(10):
            step(data, vent)
    return np.array(path)


@pytest.fixture(scope="module", params=["whole", "expressible"])
def learned(request, tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("back"), np.random.default_rng(0)
    (folder / "scene" / "meshes").mkdir(parents=True)
    for name, text in {
        "scene.xml": SCENE,
        "drive.xml": DRIVE,
        "meshes/hull.obj": TETRAHEDRON,
    }.items():
        (folder / "scene" / name).write_text(text)
    whole = request.param == "whole"
    (folder / "mine.py").write_text(MODEL if whole else MODEL.partition("class Draught")[0])
    late = SCENE.replace('mass="1"', 'mass="1.3"').replace(
        'name="rail"', 'name="rail" damping="0 2"'
    )
    (folder / "scene" / "true.xml").write_text(
        late.replace(
            '<include file="drive.xml"/>', DRIVE[8:-9].replace("/>", ' delay="0.08" nsample="22"/>')
        )
    )
    truth = mujoco.MjModel.from_xml_path(str(folder / "scene" / "true.xml"))

    def step(data, vent):
        data.qfrc_applied = 0.5 * vent * whole
        mujoco.mj_step(truth, data)

    for name in "ab":
        log = {
            "time": TIME,
            "motor": rng.uniform(-2, 2, 11).repeat(11),
            "vent": rng.integers(2, size=11).repeat(11),
        }
        log["motor"][:11] = log["vent"][:11] = 0
        write_table(
            folder / f"{name}.csv", log | {"cart.x": rng.normal(plain(truth, log, step), NOISE)}
        )
    options = {"inputs": ["vent"], "start_from": folder / "mine.py", "search": False}
    unmodeled.learn(
        sorted(folder.glob("*.csv")),
        scene=folder / "scene" / "scene.xml",
        out=folder / "model",
        **options,
    )
    own = mujoco.MjModel.from_xml_path(str(folder / "scene" / "scene.xml"))
    shutil.rmtree(folder / "scene")
    model = unmodeled.load(shutil.move(folder / "model", folder / "moved"))
    forecast = model.predict(folder / "a.csv", after=2).forecasts[0].median["cart.x"]
    return model, own, read_table(folder / "a.csv"), forecast


def test_an_applied_model_matches_predict(learned):
    model, own, log, forecast = learned
    applied = None

    def step(data, vent):
        nonlocal applied
        applied = applied or model.apply(own, data)
        with applied.acting({"vent": vent}):
            mujoco.mj_step(own, data)
        assert not data.xfrc_applied.any()

    assert np.std(plain(own, log, step) - forecast) < NOISE
    assert own.body_mass[1] == pytest.approx(1.3, rel=0.03)


def test_an_export_matches_predict_or_says_what_it_lacks(learned, tmp_path):
    model, _, log, forecast = learned
    exported = model.export(tmp_path / "out" / "fitted.xml", draws=3)
    assert exported.expressed == {"Drag": "quadratic damping on rail", "Late": "a delay on motor"}
    best, *drawn = (mujoco.MjModel.from_xml_path(str(file)) for file in exported.files)
    assert len({each.body_mass[1] for each in drawn}) == 3
    if "Draught" in model.mechanisms:
        errors = exported.errors["cart.x"]
        assert exported.left_out == ["Draught"] and errors["exported"] > 5 * errors["model"]
    else:
        assert not exported.left_out
        assert (
            np.std(plain(best, log, lambda data, _: mujoco.mj_step(best, data)) - forecast) < NOISE
        )
    with pytest.raises(unmodeled.InputError, match="--force"):
        model.export(tmp_path / "out" / "fitted.xml")
