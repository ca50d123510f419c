"""A user's own scene: checks before fitting, a study's file, servos, mocap bodies and starters."""

import mujoco
import numpy as np
import pytest

import unmodeled
from benchmarks.mystery.folder import write_table
from unmodeled._api.logs.starter_scenes import KINDS, write_starter

SCENE = """<mujoco><worldbody><geom type="plane" size="1 1 1"/>
<body name="puck" pos="0.2 0 0.01"><freejoint/><geom type="box" size=".03 .03 .01"/></body>
<body name="arm" pos="0 1 1"><joint name="elbow" axis="0 1 0" range="-90 90" damping="0.1"/>
<geom name="arm" type="capsule" fromto="0 0 0 0 0 -0.3" size="0.02" mass="{mass}"/></body>
</worldbody><actuator><motor name="motor" joint="elbow" gear="2" ctrlrange="-5 5"/></actuator>
</mujoco>"""
TIME = np.arange(100) * 0.02
WAVE, ONE = np.sin(3 * TIME), np.ones(100)


def quaternion(*values):
    return {f"puck.q{part}": value * ONE for part, value in zip("wxyz", values, strict=True)}


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"puck.z": 0.76 * ONE}, "offset by 0.75 m"),
        ({"arm.y": 1.2 * ONE}, "offset by 0.2 m"),
        ({"motor": 0 * ONE, "elbow.pos": WAVE}, "motor is 0 throughout"),
        ({"puck.x [mm]": 300 * WAVE, "elbow.pos": WAVE, "puck.y": 0.5 * ONE}, None),
        (quaternion(0.98, 0, 0, 0.2) | {"puck.z": 0.01 * ONE, "arm.y": ONE}, None),
    ],
)
def test_checks_before_fitting(tmp_path, columns, expected):
    (tmp_path / "scene.xml").write_text(SCENE.format(mass=1))
    write_table(tmp_path / "log.csv", {"time": TIME, "motor": WAVE, **columns})
    warnings = unmodeled.inspect(tmp_path / "log.csv", scene=tmp_path / "scene.xml").warnings
    assert [expected in warning for warning in warnings] == [True] * bool(expected)


def test_a_study_file_with_servos_known_values_and_priors(tmp_path):
    model = mujoco.MjModel.from_xml_string(SCENE.format(mass=1.5))
    data, targets, angles = mujoco.MjData(model), np.sign(WAVE) * 0.6, []
    for target in targets:
        angles.append(data.joint("elbow").qpos[0])
        for _ in range(10):
            joint = data.joint("elbow")
            data.ctrl = (8 * (target - joint.qpos[0]) - 0.3 * joint.qvel[0]) / 2
            mujoco.mj_step(model, data)
    noisy = np.degrees(angles + np.random.default_rng(0).normal(0, 0.002, 100))
    (tmp_path / "logs").mkdir()
    write_table(tmp_path / "logs" / "1.csv", {"time": TIME, "motor": targets, "Angle": noisy})
    (tmp_path / "scene.xml").write_text(SCENE.format(mass=1))
    (study := tmp_path / "study.toml").write_text(
        'scene = "scene.xml"\nlogs = ["logs/*.csv"]\n[columns]\nAngle = "elbow.pos [deg]"\n'
        '[pd]\n"*" = [8, 0.3]\n[known]\njoint.elbow.damping = 0.1\n'
        '[priors]\n"body.puck.mass" = [2, 3]\n'
    )
    unmodeled.learn(study, search=False, out=tmp_path / "model")
    learned = unmodeled.load(tmp_path / "model")
    assert learned.parameters["body.arm.mass"].median == pytest.approx(1.5, rel=0.03)
    unseen = learned.parameters["body.puck.mass"]
    assert (unseen.lo, unseen.hi) == pytest.approx((2, 3), rel=0.1)
    for scene in (None, tmp_path / "scene.xml"):
        assert (
            learned.predict(tmp_path / "logs" / "1.csv", scene=scene).errors["elbow.pos"].model
            < 0.01
        )
    study.write_text('sceen = "scene.xml"')
    with pytest.raises(unmodeled.InputError, match="Did you mean 'scene'"):
        unmodeled.inspect(study)


def test_a_mocap_body_follows_its_log(tmp_path):
    text = """<mujoco><worldbody><body name="hand" mocap="true"/>
    <body name="cart"><joint name="rail" type="slide" axis="1 0 0"/>
    <geom size=".05" mass="1"/><site name="b"/></body>
    <body name="tether" mocap="true" pos="-1 0 0"><site name="a"/></body></worldbody>
    <tendon><spatial name="cord" stiffness="{}" damping="1"><site site="a"/><site site="b"/>
    </spatial></tendon></mujoco>"""
    model = mujoco.MjModel.from_xml_string(text.format(30))
    data, path, places = mujoco.MjData(model), -1 + 0.2 * WAVE, []
    for x in path:
        places.append(data.qpos[0])
        data.mocap_pos[1, 0] = x
        mujoco.mj_step(model, data, nstep=10)
    (tmp_path / "scene.xml").write_text(text.format(20))
    write_table(
        tmp_path / "log.csv",
        {"time": TIME, "tether.x [cm]": 100 * path, "cart.x": np.array(places)},
    )
    learned = unmodeled.learn(
        tmp_path / "log.csv", scene=tmp_path / "scene.xml", search=False, fix=["body.cart.mass"]
    )
    assert learned.parameters["tendon.cord.stiffness"].median == pytest.approx(30, rel=0.02)


@pytest.mark.parametrize("kind", KINDS)
def test_each_starter_moves_as_it_should(kind, tmp_path):
    write_starter(kind, tmp_path / "scene.xml", size=None, mass=0.1, angle=30, force=False)
    model = mujoco.MjModel.from_xml_path(str(tmp_path / "scene.xml"))
    data = mujoco.MjData(model)
    data.ctrl, data.qpos[0] = 0.1, data.qpos[0] + 0.1 * (kind == "pendulum")
    mujoco.mj_step(model, data, nstep=200)
    seen, expected = {
        "ball": (data.qvel[-4:][:1], -9.81 * 0.4),
        "pendulum": (data.qpos[:1], 0.1 * np.cos(0.4 * np.sqrt(9.81 / 0.5))),
        "ramp": (np.linalg.norm(data.qvel[:3]), 0.4 * 9.81 * (0.5 - 0.3 * np.sqrt(0.75))),
        "cart": (data.qvel[:1], 0.4),
    }[kind]
    assert seen == pytest.approx(expected, rel=0.08)


def test_a_video_trackers_export_reaches_a_report(tmp_path):
    write_starter("pendulum", tmp_path / "scene.xml", size=0.8, mass=0.1, angle=0, force=False)
    model = mujoco.MjModel.from_xml_path(str(tmp_path / "scene.xml"))
    data, rows, rng = mujoco.MjData(model), ["mass_A", "t,x,y"], np.random.default_rng(0)
    data.qpos, model.dof_damping = 0.4, 0.02
    for _ in range(100):
        mujoco.mj_forward(model, data)
        x, y = (320, 40) + data.body("bob").xpos[[0, 2]] * (500, -500) + rng.normal(0, 0.7, 2)
        rows.append(f"{data.time:.3f},{x:.1f},{y:.1f}")
        mujoco.mj_step(model, data, nstep=20)
    (tmp_path / "track.csv").write_text("\n".join(rows))
    frame = {"scale": 0.002, "origin": (320, 40), "up": "-y"}
    learned = unmodeled.learn(
        tmp_path / "track.csv", scene=tmp_path / "scene.xml", out=tmp_path / "model", **frame
    )
    assert not learned.mechanisms and not learned.warnings
    assert learned.parameters["joint.pivot.damping"].given_mass.median == pytest.approx(
        0.02, rel=0.05
    )
    assert learned.predict(tmp_path / "track.csv", after=1).errors["bob.z"].model < 0.004
