"""Cases that are made on the spot, on plain MuJoCo: a 7-joint arm, carts, and a spring."""

from collections.abc import Callable
from pathlib import Path

import mujoco
import numpy as np
from mujoco import rollout

from benchmarks.mystery.folder import Table, write_table
from benchmarks.speed.case import Case

_PERIOD, _NOISE, _JOINTS = 0.02, 0.002, 7
ARM = np.array([np.linspace(2, 0.5, _JOINTS), np.linspace(4, 1, _JOINTS)])
"""The masses and the dampings that its scene gives."""
Force = Callable[[mujoco.MjData], np.ndarray | float]


def arm_scene(masses: np.ndarray, dampings: np.ndarray) -> str:
    links = "".join(
        f'<body name="link_{name}" pos="0 0 0.15">'
        f'<joint name="j{i}" axis="{("0 0 1", "0 1 0")[i % 2]}" damping="{dampings[i]}"/>'
        f'<geom type="capsule" fromto="0 0 0 0.03 0 0.15" size="0.03" mass="{masses[i]}"/>'
        for i, name in enumerate("abcdefg")
    )
    drives = "".join(
        f'<position name="u{i}" joint="j{i}" kp="{60 - 7 * i}"/>' for i in range(_JOINTS)
    )
    return (
        '<mujoco><option timestep="0.002" integrator="implicitfast"/>'
        '<default><geom contype="0" conaffinity="0"/><joint armature="0.05"/></default>'
        f"<worldbody>{links}{'</body>' * _JOINTS}</worldbody><actuator>{drives}</actuator></mujoco>"
    )


def carts_scene(count: int) -> str:
    carts = "".join(
        f'<body name="cart{i}" pos="0 {i} 0"><joint name="j{i}" type="slide" axis="1 0 0"/>'
        '<geom size="0.05" mass="1" contype="0" conaffinity="0"/></body>'
        for i in range(count)
    )
    drives = "".join(f'<motor name="u{i}" joint="j{i}"/>' for i in range(count))
    return (
        '<mujoco><option timestep="0.004"/>'
        f"<worldbody>{carts}</worldbody><actuator>{drives}</actuator></mujoco>"
    )


def _record(model: mujoco.MjModel, force: Force, seconds: float, rng: np.random.Generator) -> Table:
    """Each control takes a new value about twice a second."""
    data, rows = mujoco.MjData(model), []
    for _ in range(round(seconds / _PERIOD) + 1):
        fresh = rng.random(model.nu) < 2 * _PERIOD
        data.ctrl[fresh] = rng.uniform(-0.8, 0.8, fresh.sum())
        rows.append([data.time, *data.ctrl, *rng.normal(data.qpos, _NOISE)])
        for _ in range(round(_PERIOD / model.opt.timestep)):
            data.qfrc_applied = force(data)
            mujoco.mj_step(model, data)
    names = ["time", *(f"u{i}" for i in range(model.nu)), *(f"j{i}.pos" for i in range(model.nq))]
    return dict(zip(names, np.array(rows).T, strict=True))


def _case(folder: Path, scene: str, truth: str, force: Force, logs: int, seconds: float) -> Case:
    model, rng = mujoco.MjModel.from_xml_string(truth), np.random.default_rng(0)
    for part, count in (("train", logs), ("test", 3)):
        (folder / part).mkdir(parents=True)
        for i in range(count):
            write_table(folder / part / f"{i:03}.csv", _record(model, force, seconds, rng))
    (folder / "scene.xml").write_text(scene)
    return Case(folder, [], 0.3, [f"j{i}.pos" for i in range(model.nq)])


def arm(folder: Path) -> Case:
    """Its links' masses and its joints' dampings are each wrong by up to a half."""
    true = ARM * np.random.default_rng(0).uniform(0.67, 1.5, ARM.shape)
    return _case(folder, arm_scene(*ARM), arm_scene(*true), lambda _: 0.0, 5, 4)


def carts(folder: Path, count: int = 1, logs: int = 4, seconds: float = 4) -> Case:
    """Quadratic drag is missing from the scene."""
    scene = carts_scene(count)
    return _case(folder, scene, scene, lambda d: -2 * d.qvel * np.abs(d.qvel), logs, seconds)


def spring_scene(stiffness: float, damping: float) -> str:
    joint = f'stiffness="{stiffness}" damping="{damping}" type="slide"'
    return carts_scene(1).replace('type="slide"', joint)


def write_spring(path: Path, columns: tuple[str, str], rows: int) -> None:
    """A mass on a spring, with a row for each step. Its force takes a new value every 25 rows."""
    model, rng = mujoco.MjModel.from_xml_string(spring_scene(100, 2)), np.random.default_rng(0)
    force = rng.uniform(-20, 20, rows // 25).repeat(25)
    start = np.zeros(mujoco.mj_stateSize(model, mujoco.mjtState.mjSTATE_FULLPHYSICS))
    states = rollout.rollout(model, mujoco.MjData(model), start, force[:, None])[0][0]
    time, position = np.vstack([start, states[:-1]])[:, :2].T
    table = np.column_stack([time, force, rng.normal(position, _NOISE)])
    np.savetxt(path, table, "%.9g", ",", header=",".join(["time", *columns]), comments="")
