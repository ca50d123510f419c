"""A cart that drags, logs of it with a known answer, and a way to run the command."""

import io
import json
import os
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout

import numpy as np
import pytest

from unmodeled._cli.main import app

MASS, DRAG, NOISE = 1.0, 2.0, 0.002
CART = """<body name="{0}" pos="0 {1} 0"><joint name="{0}_rail" type="slide" axis="1 0 0"/>
<geom size="0.05" mass="1" contype="0" conaffinity="0"/></body>"""
MOTOR = '<motor name="{1}" joint="{0}_rail" ctrlrange="-3 3"/>'
DRAG_MODEL = '''\
from unmodeled import Mechanism, Param

print("a model may print")


class Drag(Mechanism):
    """Slows each cart [bold]<b>& more</b>."""

    rate = Param(1.0, low=0, unit="N*s/m")

    def step(self, sim):
        for cart in sim.bodies("cart"):
            cart.push(-self.rate * cart.vel)
'''


def scene_of(**motors):
    carts = "".join(CART.format(cart, i) for i, cart in enumerate(motors))
    drives = "".join(MOTOR.format(*pair) for pair in motors.items())
    return (
        f'<mujoco><option timestep="0.005"/><worldbody>{carts}</worldbody>'
        f"<actuator>{drives}</actuator></mujoco>"
    )


def exact(time, force, drag=DRAG):
    """Positions from rest, in closed form, under forces that hold from row to row."""
    x, v = [0.0], 0.0
    for gap, push in zip(np.diff(time), force, strict=False):
        steady, share = push / drag, -np.expm1(-gap * drag / MASS)
        x.append(x[-1] + steady * gap + (v - steady) * share * MASS / drag)
        v += (steady - v) * share
    return np.array(x)


def write_log(path, levels, seed, header="time,motor,cart.x", origin=0.0):
    time = np.arange(61) * 0.05
    force = np.array(levels, float)[np.minimum(np.arange(61) // 15, 3)]
    x = exact(time, force) + np.random.default_rng(seed).normal(0, NOISE, 61)
    table = np.column_stack([origin + time, force, x])
    path.parent.mkdir(exist_ok=True)
    np.savetxt(path, table, fmt="%.6f", delimiter=",", header=header, comments="")


class Shell:
    """Runs `unmodeled` in a folder."""

    FIT = "a.csv b.csv --scene scene.xml --start-from drag.py --no-search"
    exact, scene_of, write_log = map(staticmethod, (exact, scene_of, write_log))

    def __init__(self, folder):
        self.folder = folder

    def start(self, line, *more, threads=1):
        counts = dict.fromkeys(("UNMODELED_THREADS", "OPENBLAS_NUM_THREADS"), str(threads))
        return subprocess.Popen(
            [sys.executable, "-m", "unmodeled", *line.split(), *more],
            cwd=self.folder,
            env=os.environ | counts,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, line, *more, status=0, threads=None):
        """In this process, which is quicker, unless a number of `threads` is asked for."""
        if threads:
            process = self.start(line, *more, threads=threads)
            (out, err), ended = process.communicate(), process.returncode
        else:
            with (
                chdir(self.folder),
                redirect_stdout(io.StringIO()) as stdout,
                redirect_stderr(io.StringIO()) as stderr,
                pytest.raises(SystemExit) as stop,
            ):
                app([*line.split(), *more], prog_name="unmodeled")
            out, err, ended = stdout.getvalue(), stderr.getvalue(), stop.value.code
        assert ended == status, err
        assert "Traceback" not in err
        return out, err

    def json(self, *words, threads=None):
        return json.loads(
            self.run(*words, "--json", threads=threads)[0], parse_constant=pytest.fail
        )

    def refuses(self, *words):
        """The message for bad input, which must leave the folder as it was."""
        before = self.contents()
        out, err = self.run(*words, status=2)
        assert not out
        assert self.contents() == before
        return err

    def contents(self):
        return {p: p.is_file() and p.read_bytes() for p in self.folder.rglob("*")}

    def table(self, name):
        return np.genfromtxt(self.folder / name, delimiter=",", names=True, deletechars="")


@pytest.fixture(scope="session")
def learned(tmp_path_factory):
    """A folder with logs and their model, and what `learn --json` said."""
    folder = tmp_path_factory.mktemp("cart")
    (folder / "scene.xml").write_text(scene_of(cart="motor"))
    (folder / "drag.py").write_text(DRAG_MODEL)
    write_log(folder / "a.csv", [0, 2, -1, 0], 1)
    write_log(folder / "b.csv", [0, -2, 2, 0.5], 2)
    write_log(folder / "new.csv", [0, 1, 1.5, 0], 3, "time,motor,Cart.X", origin=100)
    return folder, Shell(folder).json(f"learn {Shell.FIT} --out model", threads=1)


@pytest.fixture
def shell(learned, tmp_path):
    return Shell(shutil.copytree(learned[0], tmp_path / "work"))
