"""A stand-in for the real arm: python hardware.py COMMANDS.csv LOG.csv

It has what its URDF lacks: rotors, friction, and commands that arrive 24 ms late.
"""

import sys
from pathlib import Path

import mujoco
import numpy as np

URDF = Path(__file__).with_name("arm.urdf")
KP, KD, DELAY, NOISE = 30.0, 1.0, 0.024, 5e-4
DRIVES = {"shoulder": (0.08, 0.6, 0.9), "elbow": (0.03, 0.25, 0.4)}
"""Armature, viscous friction and dry friction."""
HEADER = "time,shoulder.ctrl,elbow.ctrl,shoulder.pos,elbow.pos"


def true_scene():
    spec = mujoco.MjSpec.from_file(str(URDF))
    for name, (armature, viscous, dry) in DRIVES.items():
        joint = spec.joint(name)
        joint.armature, joint.damping[0], joint.frictionloss = armature, viscous, dry
        servo = spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        servo.set_to_position(KP, KD)
        servo.delay, servo.nsample, servo.interp = DELAY, 10, 1
    return spec


class Arm:
    def __init__(self, seed=0):
        self._data, self._rng = mujoco.MjData(true_scene().compile()), np.random.default_rng(seed)

    def read(self):
        return self._rng.normal(self._data.qpos, NOISE)

    def command(self, targets, seconds):
        self._data.ctrl = targets
        mujoco.mj_step(self._data.model, self._data, round(seconds / self._data.model.opt.timestep))


def play(commands, log, seed=0):
    arm, table, rows = Arm(seed), np.loadtxt(commands, delimiter=",", skiprows=1), []
    for time, *targets in table:
        rows.append([time, *targets, *arm.read()])
        arm.command(targets, table[1, 0] - table[0, 0])
    np.savetxt(log, rows, "%.6f", ",", header=HEADER, comments="")


if __name__ == "__main__":
    play(*sys.argv[1:])
