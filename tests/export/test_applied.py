"""`apply`, in a user's own loop."""

import mujoco
import numpy as np
import pytest

import unmodeled

BLOCKS = """<mujoco><option gravity="0 0 0"/><worldbody>
<body name="tug"><joint name="tug" type="slide" axis="1 0 0"/><geom size="0.1" mass="1"/></body>
<body name="load" pos="1 0 0"><joint name="load" type="slide" axis="1 0 0"/>
<geom size="0.1" mass="3"/></body></worldbody>
<actuator><motor name="motor" joint="tug"/></actuator>
<sensor><jointpos name="tape" joint="tug"/></sensor></mujoco>"""


@pytest.mark.parametrize("callback", [False, True])
def test_it_follows_the_truth_in_a_larger_scene_and_beside_a_callback(cart, callback):
    model, folder, inputs, clean = cart
    ball = '<body pos="0 3 0"><freejoint/><geom size="0.1"/></body>'
    text = (folder / "scene.xml").read_text().replace("<worldbody>", f"<worldbody>{ball}")
    data, seen = mujoco.MjData(scene := mujoco.MjModel.from_xml_string(text)), []
    applied = model.apply(scene, data)
    applied.reset({"heat": 2})

    def control(*_):
        data.ctrl = inputs["motor"][round(data.time / 0.005) // 4]

    mujoco.set_mjcb_control(control if callback else None)
    try:
        for vent in inputs["vent"]:
            seen.append([*applied.measured.values()])
            for _ in range(4):
                if not callback:
                    control()
                with applied.acting({"vent": vent}):
                    mujoco.mj_step(scene, data)
        assert mujoco.get_mjcb_control() is (control if callback else None)
    finally:
        mujoco.set_mjcb_control(None)
    assert np.abs(seen - clean).max() < 0.002 and not data.xfrc_applied.any()


def run(model, seconds, command):
    data = mujoco.MjData(scene := mujoco.MjModel.from_xml_string(BLOCKS))
    applied, data.ctrl = model.apply(scene, data), command
    while data.time < seconds:
        with applied.acting():
            mujoco.mj_step(scene, data)
    return data


def test_a_weld_joins_the_masses(given):
    source = "class Hitch(Mechanism):\n    def step(self, sim):\n"
    source += "        sim.weld(sim.body('tug'), sim.body('load'))"
    data = run(given(BLOCKS, source, {"motor": 0, "tug.pos": 0}), 1, 2)
    assert data.qvel == pytest.approx([0.5, 0.5], rel=0.01)


def test_servos_of_pd_and_a_sensors_fault_reach_the_users_data(given):
    source = "class Bias(Mechanism):\n    def step(self, sim):\n"
    source += "        sim.report('tape', sim.measure('tape') + 0.1)"
    data = run(given(BLOCKS, source, {"motor": 0, "tape": 0.1}, pd={"tug": (25, 10)}), 3, 0.5)
    assert (data.qpos[0], data.sensordata[0]) == pytest.approx((0.5, 0.6), abs=1e-3)


@pytest.mark.parametrize("more", ["", '<body pos="0 3 0"><freejoint/><geom size="0.1"/></body>'])
def test_a_strangers_model_is_applied_too(cart, tmp_path, monkeypatch, more):
    model, folder, *_ = cart
    model.save(tmp_path / "model")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "stranger"))
    text, ends = (folder / "scene.xml").read_text().replace("<worldbody>", f"<worldbody>{more}"), []
    for each in (model, unmodeled.load(tmp_path / "model")):
        data = mujoco.MjData(scene := mujoco.MjModel.from_xml_string(text))
        applied = each.apply(scene, data)
        for _ in range(100):
            with applied.acting({"vent": 1}):
                mujoco.mj_step(scene, data)
        ends.append(data.joint("rail").qpos[0])
    assert ends[1] == pytest.approx(ends[0]) and ends[0] > 0.01
