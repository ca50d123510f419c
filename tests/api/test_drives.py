"""A robot's drives: efforts with no commands, patterns, the first experiment, and rate limits."""

from pathlib import Path

import mujoco
import numpy as np
import pytest

import unmodeled
from benchmarks.mystery.folder import write_table

URDF = Path(__file__).parents[2] / "examples" / "robot" / "arm.urdf"
PD = {"*": (30, 1)}


@pytest.fixture(scope="module")
def efforts(tmp_path_factory):
    """By inverse dynamics, with armature 0.05, viscous friction 0.4 and dry friction 0.7."""
    time, pace = np.arange(400)[:, None] / 100, np.array([2.3, 3.7])
    angles, speeds = np.sin(pace * time), pace * np.cos(pace * time)
    data, torques = mujoco.MjData(mujoco.MjModel.from_xml_path(str(URDF))), []
    for data.qpos, data.qvel in zip(angles, speeds, strict=True):
        data.qacc = -(pace**2) * data.qpos
        mujoco.mj_inverse(data.model, data)
        torques.append(
            data.qfrc_inverse + 0.05 * data.qacc + 0.4 * data.qvel + 0.7 * np.sign(data.qvel)
        )
    rng, table = np.random.default_rng(0), {"time": time[:, 0]}
    for name, angle, torque in zip(
        ("shoulder", "elbow"), angles.T, np.transpose(torques), strict=True
    ):
        table |= {
            f"{name}.pos": rng.normal(angle, 1e-4),
            f"{name}.effort": rng.normal(torque, 0.02),
        }
    write_table(log := tmp_path_factory.mktemp("efforts") / "log.csv", table)
    return log


def test_efforts_drive_joints_that_have_no_command(efforts):
    unmodeled.learn(efforts, scene=URDF, search=False, out=efforts.with_name("model"))
    model = unmodeled.load(efforts.with_name("model"))
    for part, value in {"armature": 0.05, "damping": 0.4, "frictionloss": 0.7}.items():
        assert model.parameters[f"joint.elbow.{part}"].median == pytest.approx(value, rel=0.1)
    for error in (
        model.errors["elbow.effort"],
        model.predict(efforts, scene=URDF).errors["elbow.effort"],
    ):
        assert error.model < 0.1 * error.bare
    page = efforts.with_name("model").joinpath("report.html").read_text()
    assert "Friction in steady motion" in page and "the error of forecasts" in page


def test_the_narrowest_pattern_prevails(efforts):
    options = {"fix": {"*": None, "joint.*.damping": 0.4}, "free": ["joint.elbow.*ture"]}
    found = unmodeled.learn(efforts, scene=URDF, search=False, **options).parameters
    assert [name for name, each in found.items() if not each.given] == ["joint.elbow.armature"]
    assert found["joint.shoulder.damping"].median == 0.4
    with pytest.raises(unmodeled.InputError, match="matches no parameter"):
        unmodeled.learn(efforts, scene=URDF, free=["tendon.*"])
    listed = unmodeled.parameters(URDF, "*.elbow.kp", pd=PD)
    assert {name: (p.value, p.fitted) for name, p in listed.items()} == {
        "actuator.elbow.kp": (30, "never")
    }


def test_a_first_experiment_keeps_to_the_limits_and_clear_of_a_wall(tmp_path):
    spec = mujoco.MjSpec.from_file(str(URDF))
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=[0.02, 1, 1], pos=[0.3, 0, 0.5])
    for joint in spec.joints:
        joint.armature, joint.damping[0] = 0.02, 0.1
        spec.add_actuator(
            name=joint.name, target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT
        ).set_to_position(30, 1)
    (scene := tmp_path / "wall.xml").write_text(spec.to_xml())
    made = unmodeled.first_experiment(scene, rate=125, horizon=6, limits={"*.vel": (-3, 3)})
    commands, data, path = (
        np.column_stack([*made.inputs.values()]),
        mujoco.MjData(spec.compile()),
        [],
    )
    for data.ctrl in commands:
        mujoco.mj_step(data.model, data, 2)
        path.append([*data.qpos, *data.qvel, data.ncon])
    most = np.abs(path).max(axis=0)
    assert made.time == pytest.approx(np.arange(751) / 125) and not commands[[0, -1]].any()
    assert (
        (most < [1.5, 2, 3, 3, 1]).all() and (most[2:4] > 1).all() and np.abs(path[-1]).max() < 0.3
    )
    assert "joint.elbow.armature" in made.teaches and not made.warnings


def test_a_scene_that_falls_by_itself_is_refused(tmp_path):
    joint = '<joint name="j" axis="0 1 0" range="-20 20"/>'
    body = f'<body euler="0 5 0">{joint}<geom size="0.1" pos="0 0 1"/></body>'
    motor = '<actuator><motor name="m" joint="j" ctrlrange="-0.1 0.1"/></actuator>'
    (scene := tmp_path / "s.xml").write_text(
        f"<mujoco><worldbody>{body}</worldbody>{motor}</mujoco>"
    )
    with pytest.raises(unmodeled.InputError, match="--pd"):
        unmodeled.first_experiment(scene, rate=100, horizon=3)


def test_plans_and_a_labs_probes_obey_a_slew(tank, tmp_path):
    model, options = unmodeled.load(tank / "model"), {"horizon": 1, "slews": {"pump": 0.1}}
    limits = {"pump": (0, 2)}
    lab = unmodeled.Lab(tmp_path, goal="level > 1", limits=limits, start={"level": 0}, **options)
    for made in (
        lab.ask(),
        model.plan(tank / "log.csv", goal="pump > 0.07", limits=limits, **options),
    ):
        assert 0.05 < np.abs(np.diff(made.inputs["pump"]) / np.diff(made.time)).max() < 0.1001
