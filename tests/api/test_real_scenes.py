"""Robots as people have them: a URDF under position control, and a floating base with an IMU."""

import mujoco
import numpy as np
import pytest

import unmodeled
from benchmarks.mystery.folder import write_table

URDF = """<robot name="r"><link name="base"/>
<link name="rod"><inertial><origin xyz="0.3 0 0"/><mass value="{mass}"/>
  <inertia ixx="{i}" iyy="{i}" izz="{i}" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="pivot" type="revolute"><parent link="base"/><child link="rod"/><axis xyz="0 1 0"/>
  <limit lower="-3" upper="3" effort="50" velocity="10"/></joint></robot>"""
LEG = """<body name="leg_{n}" pos="{x} {y} 0"><joint name="hip_{n}" axis="0 {way} 0"/>
  <geom type="capsule" fromto="0 0 0 {x} 0 -0.12" size="0.015" mass="0.1"/></body>"""
CORNERS = [
    (n, x, y) for n, x, y in zip("abcd", (0.1, 0.1, -0.1, -0.1), (0.1, -0.1) * 2, strict=True)
]
WALKER = f"""<mujoco><option timestep="0.004" integrator="implicitfast"/>
<default><joint armature="0.01"/><geom friction="0.2"/></default>
<worldbody><geom type="plane" size="2 2 1"/><body name="torso" pos="0 0 0.135"><freejoint/>
<geom type="box" size="0.12 0.1 0.02" mass="MASS"/><site name="imu"/>
{"".join(LEG.format(n=n, x=x, y=y, way=np.sign(x)) for n, x, y in CORNERS)}</body></worldbody>
<actuator>{"".join(f'<position name="m_{n}" joint="hip_{n}" kp="8" kv="0.3"/>' for n in "abcd")}
</actuator><sensor><gyro name="gyro" site="imu"/><accelerometer name="accel" site="imu"/></sensor>
</mujoco>"""


def test_a_urdf_is_fitted_from_position_targets(tmp_path):
    (scene := tmp_path / "rod.urdf").write_text(URDF.format(mass=1.0, i=0.01))
    model = mujoco.MjModel.from_xml_string(URDF.format(mass=1.4, i=0.014))
    data, rows, rng = mujoco.MjData(model), [], np.random.default_rng(0)
    for target in np.repeat(rng.uniform(-1, 1, 6), 25):
        rows.append((data.time, target, rng.normal(data.qpos[0], 0.002)))
        for _ in range(10):
            data.qfrc_applied = 20 * (target - data.qpos) - 1.5 * data.qvel
            mujoco.mj_step(model, data)
    columns = dict(zip(("time", "pivot.ctrl", "pivot.pos"), np.array(rows).T, strict=True))
    write_table(log := tmp_path / "swing.csv", columns)
    learned = unmodeled.learn(log, scene=scene, pd={"pivot": (20, 1.5)}, out=tmp_path / "model")
    assert not learned.mechanisms
    assert learned.parameters["actuator.pivot.kp"].note == "given"
    assert learned.parameters["body.rod.mass"].median == pytest.approx(1.4, rel=0.02)
    scene.unlink()
    assert unmodeled.load(tmp_path / "model").predict(log).errors["pivot.pos"].model < 0.005


def test_a_floating_base_is_weighed_by_its_encoders_and_imu(tmp_path):
    (scene := tmp_path / "walker.xml").write_text(WALKER.replace("MASS", "2"))
    model, rng = (
        mujoco.MjModel.from_xml_string(WALKER.replace("MASS", "2.8")),
        np.random.default_rng(0),
    )
    names = ["time", *(f"m_{n}" for n in "abcd"), *(f"hip_{n}.pos" for n in "abcd")]
    names += [f"{sensor}.{axis}" for sensor in ("gyro", "accel") for axis in "xyz"]
    noise, logs = np.repeat([0, 0.002, 0.01, 0.1], [5, 4, 3, 3]), []
    for name in ("first", "fresh"):
        data, rows, rates = mujoco.MjData(model), [], np.repeat(rng.uniform(3, 7, 2), 2)
        mujoco.mj_step(model, data, 500)
        for time in np.arange(100) * 0.02:
            data.ctrl = 0.25 * np.sin(rates * max(time - 0.2, 0))
            mujoco.mj_forward(model, data)
            rows.append([time, *data.ctrl, *data.qpos[7:], *data.sensordata])
            mujoco.mj_step(model, data, 5)
        logs.append(tmp_path / f"{name}.csv")
        write_table(logs[-1], dict(zip(names, rng.normal(rows, noise).T, strict=True)))
    learned = unmodeled.learn(logs[0], scene=scene, search=False, effort=0.5)
    mass = learned.parameters["body.torso.mass"]
    assert 2 < mass.lo < 2.8 < mass.hi
    # The accelerometer feels each footfall, which breaks the loss into narrow islands.
    found = learned.parameters
    feet = [found[f"geom.leg_{n}.friction"] for n in "abcd"]
    assert sum(foot.lo < 0.2 < foot.hi for foot in feet) >= 3
    assert not any(name.startswith("body.leg") for name in found)
    assert not found["geom.torso.friction"].identified
    error = learned.predict(logs[1]).errors["hip_a.pos"]
    assert error.model < error.bare / 3
