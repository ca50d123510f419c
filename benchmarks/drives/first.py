"""The intervals that the first experiment gives, against a chirp's of the same length and limits.

The chirp rises from 0.2 to 5 Hz, and each joint's is as large as keeps its targets within the same
range and the same rate of change. The robot has the case's armature, friction and offsets.
"""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import unmodeled
from benchmarks.drives.robot import Robot
from benchmarks.mystery.folder import write_table

RATE, SECONDS, NOISE = 200, 10, 5e-4
PARTS = ("armature", "damping", "frictionloss", "ref")


def compare(case: Path, scratch: Path) -> Iterator[str]:
    robot, scene = Robot(case), case / "scene.xml"
    truth = json.loads((case / "truth.json").read_text()) | {"delay": 0.0}
    made = unmodeled.first_experiment(scene, rate=RATE, horizon=SECONDS, **robot.options)
    t, ours = made.time[:, None], np.column_stack([*made.inputs.values()])
    wave = np.sin(2 * np.pi * (0.2 * t + 4.8 * t**2 / (2 * SECONDS)))
    fastest = [np.abs(np.diff(own, axis=0)).max(axis=0) for own in (ours, wave)]
    chirp = ours[0] + wave * np.minimum(np.abs(ours - ours[0]).max(axis=0), np.divide(*fastest))
    widths = []
    for commands in (ours, chirp):
        log = {"time": made.time, **dict(zip(robot.actuators, commands.T, strict=True))}
        angles = np.random.default_rng(0).normal(robot.angles(truth, log, commands[0]), NOISE)
        write_table(scratch / "log.csv", log | dict(zip(robot.scored, angles.T, strict=True)))
        found = unmodeled.learn(
            scratch / "log.csv", scene=scene, search=False, **robot.options
        ).parameters
        widths.append({name: each.hi - each.lo for name, each in found.items()})
    for part in PARTS:
        ratios = [width / widths[1][n] for n, width in widths[0].items() if n.endswith(f".{part}")]
        yield f"{part}: intervals are {np.median(ratios):.2f} times as wide as the chirp's"
