"""Learn a 7-joint arm from one minute of ROS messages at 500 Hz. It needs the extra `ros`.

The true arm, which the learner never sees, differs from its scene in four ways: its joints have dry
friction, its hand holds a payload, its encoders are late, and the elbow's drive is weak.
"""

import shutil
import sys
import time
from pathlib import Path

import mujoco
import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

import unmodeled

# Each link's name, place on the last, axis, far end and mass, and its servo's stiffness.
LINKS = [
    ("base", "0 0 0.15", "0 0 1", "0 0 0.18", 4.0, 400),
    ("shoulder", "0 0 0.18", "0 1 0", "0 0 0.16", 3.0, 600),
    ("upper_arm", "0 0 0.16", "0 0 1", "0.08 0 0.16", 3.0, 400),
    ("elbow", "0.08 0 0.16", "0 1 0", "-0.08 0 0.19", 2.5, 400),
    ("forearm", "-0.08 0 0.19", "0 0 1", "0 0 0.19", 1.5, 100),
    ("wrist", "0 0 0.19", "0 1 0", "0.09 0 0.05", 1.2, 100),
    ("hand", "0.09 0 0.05", "0 0 1", "0.03 0 0.12", 0.8, 40),
]
JOINTS = [f"joint{i}" for i in range(1, 8)]
HOME = np.array([0, 0.3, 0, 1.4, 0, 0.8, 0])
FRICTION = np.array([1.2, 1.5, 1.0, 1.1, 0.5, 0.4, 0.25])  # N*m
PAYLOAD = 1.0  # kg
LATENESS = 0.03  # s
ELBOW_STRENGTH = 0.6
NOISE = 2e-4  # rad
PERIOD = 0.002  # s


def scene_xml():
    bodies = drives = ""
    for joint, (name, place, axis, end, mass, kp) in zip(JOINTS, LINKS, strict=True):
        bodies += f"""
    <body name="{name}" pos="{place}">
      <joint name="{joint}" axis="{axis}"/>
      <geom type="capsule" fromto="0 0 0 {end}" size="0.045" mass="{mass}"/>"""
        drives += (
            f'\n    <position name="servo{joint[-1]}" joint="{joint}" kp="{kp}" kv="{kp / 20}"/>'
        )
    return f"""<mujoco model="arm">
  <option timestep="{PERIOD}" integrator="implicitfast"/>
  <default>
    <joint armature="0.1" damping="0.5"/>
    <geom contype="0" conaffinity="0"/>
  </default>
  <worldbody>{bodies}
    {"</body>" * len(LINKS)}
  </worldbody>
  <actuator>{drives}
  </actuator>
</mujoco>
"""


def move(seconds, rng):
    """The true arm follows a few waves on each joint. Gives the commands and what is measured."""
    model = mujoco.MjModel.from_xml_string(scene_xml().replace('"0.8"', f'"{0.8 + PAYLOAD}"'))
    model.dof_frictionloss[:] = FRICTION
    elbow, data = model.actuator("servo4"), mujoco.MjData(model)
    elbow.gainprm[:] *= ELBOW_STRENGTH
    elbow.biasprm[:] *= ELBOW_STRENGTH
    mujoco.mj_setConst(model, data)
    data.qpos = data.ctrl = HOME
    mujoco.mj_step(model, data, 1000)

    times = np.arange(round(seconds / PERIOD))[:, None] * PERIOD
    waves = [np.sin(2 * np.pi * rng.uniform(0.5, 1.5, 7) * hz * times) for hz in (0.1, 0.3, 0.7)]
    fade_in = np.clip(times - 0.5, 0, 1)
    commands = HOME + fade_in * (0.5 * waves[0] + 0.25 * waves[1] + 0.1 * waves[2])
    angles = [data.qpos.copy()] * round(LATENESS / PERIOD)
    for command in commands:
        angles.append(data.qpos.copy())
        data.ctrl = command
        mujoco.mj_step(model, data)
    return commands, rng.normal(angles[: len(commands)], NOISE)


def record(path, seconds, rng):
    """Write two topics of JointState messages, as `ros2 bag record` would."""
    store = get_typestore(Stores.ROS2_JAZZY)
    kind, none = "sensor_msgs/msg/JointState", np.zeros(0)
    stamp, header = (store.types[n] for n in ("builtin_interfaces/msg/Time", "std_msgs/msg/Header"))
    bag = path.with_suffix("")
    with Writer(bag, version=9, storage_plugin=StoragePlugin.MCAP) as writer:
        names = ("/joint_commands", "/joint_states")
        topics = [writer.add_connection(name, kind, typestore=store) for name in names]
        for row, both in enumerate(zip(*move(seconds, rng), strict=True)):
            now = 1_800_000_000 * 10**9 + row * round(PERIOD * 1e9)
            for topic, positions in zip(topics, both, strict=True):
                head = header(stamp(*divmod(now, 10**9)), "")
                message = store.types[kind](head, JOINTS, positions, none, none)
                writer.write(topic, now, store.serialize_cdr(message, kind))
    next(bag.glob("*.mcap")).replace(path)
    shutil.rmtree(bag)
    return path


def main(folder, seconds=60):
    rng = np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    (scene := folder / "arm.xml").write_text(scene_xml())

    print(f"1. Recording {seconds:g} s of motion.", flush=True)
    log = record(folder / "motion.mcap", seconds, rng)

    print("2. Learning what the scene is missing.", flush=True)
    began = time.monotonic()
    model = unmodeled.learn([log], scene=scene, out=folder / "model", force=True)
    print(f"   That took {time.monotonic() - began:.0f} s.")
    for name, summary in model.mechanisms.items():
        print(f"   {name}: {summary}")
    for name, found in model.parameters.items():
        if not found.lo <= (found.scene or 0) <= found.hi:
            print(f"   {name} = {found.median:.3g} {found.unit}")

    print("3. Forecasting a fresh log of 10 s from its commands.")
    fresh = record(folder / "fresh.mcap", 10, rng)
    for name, error in model.predict([fresh]).errors.items():
        print(
            f"   {name}: {1e3 * error.bare:.1f} mrad off in the scene, {1e3 * error.model:.2f} now"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "arm-output"))
