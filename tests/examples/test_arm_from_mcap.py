"""The arm of the third example, from far shorter logs than its own."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import unmodeled
from benchmarks.mystery.folder import write_table

ARM = runpy.run_path(str(Path(__file__).resolve().parents[2] / "examples" / "03_arm_from_mcap.py"))


@pytest.fixture
def scene(tmp_path):
    (path := tmp_path / "arm.xml").write_text(ARM["scene_xml"]())
    return path


def test_its_recording_reads_as_commands_and_angles(scene):
    log = ARM["record"](scene.with_name("short.mcap"), 0.2, np.random.default_rng(0))
    (told,) = unmodeled.inspect(log, scene=scene).to_json()["logs"]
    assert told["rows"] == 100
    assert sorted(c["role"] for c in told["channels"].values()) == ["input"] * 7 + ["joint"] * 7


def test_all_four_faults_are_found_together(scene):
    commands, angles = ARM["move"](8, np.random.default_rng(0))
    table = {"time": 0.02 * np.arange(400)}
    for i, joint in enumerate(ARM["JOINTS"]):
        table[f"servo{i + 1}"] = commands[:, i].reshape(-1, 10).mean(axis=1)
        table[f"{joint}.pos"] = angles[::10, i]
    write_table(log := scene.with_name("brief.csv"), table)
    model = unmodeled.learn(log, scene=scene, effort=0.5)
    found = {name: estimate.median for name, estimate in model.parameters.items()}
    # The log begins at rest, so late commands would look just like late encoders.
    assert list(model.mechanisms) in (["SensorDelay"], ["CommandDelay"])
    assert found[f"{next(iter(model.mechanisms))}.delay"] == pytest.approx(ARM["LATENESS"], rel=0.1)
    assert found["body.hand.mass"] == pytest.approx(0.8 + ARM["PAYLOAD"], rel=0.1)
    assert found["actuator.servo4.kp"] == pytest.approx(400 * ARM["ELBOW_STRENGTH"], rel=0.1)
    frictions = [found[f"joint.{joint}.frictionloss"] for joint in ARM["JOINTS"]]
    assert frictions == pytest.approx(ARM["FRICTION"], rel=0.15)
