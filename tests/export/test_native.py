"""Mechanisms as MJCF's own features, by the values in the file."""

import mujoco
import numpy as np
import pytest

pytestmark = pytest.mark.filterwarnings("ignore:compiler attribute .settotalmass")
SCENE = """<mujoco><compiler settotalmass="2"/><option gravity="0 0 0"/><worldbody>
<body name="wheel"><joint name="axle"/><geom size="0.2"/></body></worldbody>
<actuator><position name="servo" joint="axle" kp="2" kv="0.2" {}/></actuator></mujoco>"""
WAVE = {"servo": np.sin(np.arange(30) / 3), "axle.pos": np.sin(np.arange(30) / 3 - 1)}


def mechanism(*lines):
    head = "class Own(Mechanism):\n    past, x = Delay(longest=0.2), Hidden(0.0)\n"
    body = ["def step(self, sim):", "axle, u = sim.joint('axle'), sim.input('servo')", *lines]
    return head + "    " + "\n        ".join(body)


def exported(given, tmp_path, line, own=""):
    made = given(SCENE.format(own), mechanism(line), WAVE).export(tmp_path / "out.xml")
    scene = mujoco.MjModel.from_xml_path(str(made.files[0]))
    assert scene.body_mass[1] == pytest.approx(2) and scene.nu == 1
    return made.left_out, scene


@pytest.mark.parametrize(
    ("line", "own", "field", "expected"),
    [
        (
            "sim.set_input('servo', self.past(u, 0.06))",
            'delay="0.04" nsample="22"',
            "actuator_delay",
            [0.1],
        ),
        ("sim.report('axle.pos', self.past(axle.pos, 0.025))", "", "sensor_delay", [0.025]),
        (
            "self.x += np.clip(u - self.x, -9 * sim.dt, 9 * sim.dt); "
            "sim.set_input('servo', self.x)",
            "",
            "actuator_dynprm",
            [0, 9],
        ),
    ],
)
def test_signals(given, tmp_path, line, own, field, expected):
    left_out, scene = exported(given, tmp_path, line, own)
    assert not left_out
    assert getattr(scene, field).ravel()[: len(expected)] == pytest.approx(expected, rel=0.01)


def test_a_second_filter_and_a_scaled_delay_are_left_out(given, tmp_path):
    lag = "self.x = sim.lag(self.x, u, 0.1); sim.set_input('servo', self.x)"
    left_out, scene = exported(given, tmp_path / "a", lag, 'timeconst="0.05"')
    assert left_out == ["Own"] and scene.actuator_dynprm[0, 0] == 0.05
    line = "sim.report('axle.pos', 1.1 * self.past(axle.pos, 0.025))"
    assert exported(given, tmp_path / "b", line)[0] == ["Own"]


def test_cogging_and_a_steady_load(given, tmp_path):
    left_out, scene = exported(given, tmp_path, "axle.drive(0.3 * np.cos(7 * axle.pos + 1) - 0.1)")
    data = mujoco.MjData(scene)
    data.qpos = data.ctrl = 0.4
    mujoco.mj_forward(scene, data)
    assert not left_out and data.qfrc_actuator[0] == pytest.approx(
        0.3 * np.cos(3.8) - 0.1, rel=1e-4
    )


def test_drag_in_a_wind(given, tmp_path):
    joints = "".join(f'<joint type="slide" axis="{axis}"/>' for axis in ("1 0 0", "0 1 0"))
    body = f'<body name="puck">{joints}<geom size="0.1"/></body>'
    scene = f"<mujoco><worldbody>{body}</worldbody></mujoco>"
    source = "class Air(Mechanism):\n    def step(self, sim):\n        puck = sim.body('puck')\n"
    source += "        gap = [0.3 - puck.vel[0], -puck.vel[1], 0]\n"
    source += "        puck.push([2 * part * np.abs(part) for part in gap])"
    made = given(
        scene, source, {"puck.x": WAVE["servo"] / 10, "puck.y": WAVE["axle.pos"] / 10}
    ).export(tmp_path / "out.xml")
    data = mujoco.MjData(own := mujoco.MjModel.from_xml_path(str(made.files[0])))
    data.qvel = -0.2, 0.1
    mujoco.mj_forward(own, data)
    assert not made.left_out and data.qfrc_fluid == pytest.approx([0.5, -0.02], rel=0.02)
