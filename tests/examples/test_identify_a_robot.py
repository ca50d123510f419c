"""The guide's commands, as they stand, and the controller that its model trains."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import mujoco
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]


def test_the_guide_leads_to_the_true_drives(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples" / "robot", tmp_path, dirs_exist_ok=True)
    guide = (ROOT / "docs" / "identify-a-robot.md").read_text()
    for line in "".join(re.findall(r"```sh\n(.*?)```", guide, re.DOTALL)).splitlines():
        words = shlex.split(line)
        command = [sys.executable, *(words[1:] if words[0] == "python" else ["-m", *words])]
        subprocess.run(command, cwd=tmp_path, check=True)
    monkeypatch.syspath_prepend(tmp_path)
    example = runpy.run_path(str(tmp_path / "train.py"))
    fitted, hardware = (
        mujoco.MjModel.from_xml_path(str(tmp_path / "fitted.xml")),
        example["hardware"],
    )
    drives = np.column_stack([fitted.dof_armature, fitted.dof_damping, fitted.dof_frictionloss])
    assert drives == pytest.approx(np.array([*hardware.DRIVES.values()]), rel=0.05)
    assert fitted.actuator_delay == pytest.approx([hardware.DELAY] * 2, abs=0.001)
    log, replayed = (
        np.loadtxt(tmp_path / f"{n}.csv", delimiter=",", skiprows=1) for n in ("log", "replayed")
    )
    assert np.std(log[:, 3:] - replayed[:, 1:]) < 1.5 * hardware.NOISE

    weights = example["train"](example["unmodeled"].load(tmp_path / "model"), 0, generations=8)
    trained, plain = (example["error_on_the_arm"](own, 0) for own in (weights, 0 * weights))
    assert trained < plain / 3
