"""Rollouts of eight dominoes that wind topples: ours, the bare engine's and PyBullet's."""

from collections.abc import Iterator

import mujoco
import numpy as np
from mujoco.batch import Batch

from benchmarks.speed.timing import Row, timed
from unmodeled._logs.roles import resolve
from unmodeled._physics.program import Program
from unmodeled._physics.scene import Scene
from unmodeled._simulate.c_api import without_callbacks
from unmodeled._simulate.cores import thread_count
from unmodeled._simulate.inputs import Inputs
from unmodeled._simulate.rollout import Timetable, rollout
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.system import Stepping, System

COUNT, SPACING, HALF, MASS, FRICTION = 8, 0.06, (0.0075, 0.025, 0.05), 0.04, 0.5
TIMESTEP, SUBSTEPS, TICKS, DRAWS = 0.004, 5, 150, 256
FAN, REACH = -0.1, 0.08
STRENGTHS = np.linspace(0.3, 0.4, DRAWS)
FALLEN = 0.7 * HALF[2]
_WIND = f"""
import numpy as np
from unmodeled import Mechanism, Param


class Wind(Mechanism):
    strength = Param(0.35, low=0, unit="N")

    def step(self, sim):
        for domino in sim.bodies("domino"):
            domino.push(self.strength * np.exp(({FAN} - domino.x) / {REACH}), along=(1, 0, 0))
"""


def wind(strength: np.ndarray, x: np.ndarray) -> np.ndarray:
    return strength * np.exp((FAN - x) / REACH)


def _scene() -> str:
    size = " ".join(map(str, HALF))
    dominoes = "".join(
        f'<body name="domino{i}" pos="{i * SPACING} 0 {HALF[2]}"><freejoint/>'
        f'<geom type="box" size="{size}" mass="{MASS}"/></body>'
        for i in range(COUNT)
    )
    return (
        f'<mujoco><option timestep="{TIMESTEP}"/><default><geom friction="{FRICTION}"/></default>'
        f'<worldbody><geom type="plane" size="2 2 0.1"/>{dominoes}</worldbody></mujoco>'
    )


def _ours(scene: Scene) -> np.ndarray:
    """(parts, dominoes, ticks, draws), for the parts x and z."""
    names = [f"domino{i}.{part}" for part in "xz" for i in range(COUNT)]
    channels = [channel for name in names if (channel := resolve(name, scene.names))]
    system = System(scene, Program.from_source(_WIND), tuple(channels), Stepping(TIMESTEP))
    sim = Simulator(system, DRAWS, {"Wind.strength": STRENGTHS})
    rows = Timetable(np.arange(TICKS + 1) * TIMESTEP * SUBSTEPS, TIMESTEP)
    (seen,) = rollout(sim, Inputs.constant(np.zeros((0, 1))), [rows], [DRAWS], channels)
    return seen.reshape(2, COUNT, TICKS + 1, DRAWS)


def _bare(model: mujoco.MjModel, forces: np.ndarray) -> np.ndarray:
    """The same motion, from forces that are known beforehand. Returns the last heights."""
    batch = Batch(model, DRAWS, thread_count())
    pushed = batch.bind("xfrc_applied")[:, 1:, 0]
    for force in forces:
        pushed[...] = force
        with without_callbacks:
            batch.step(None, SUBSTEPS)
    return batch.bind("qpos")[:, 2::7]


def _last_fall(heights: np.ndarray) -> float:
    """When the last domino is down, from (dominoes, ticks)."""
    if not (heights[:, -1] < FALLEN).all():
        raise RuntimeError("A domino is still standing, so the work is not comparable.")
    return float(np.argmax(heights[-1] < FALLEN)) * TIMESTEP * SUBSTEPS


def measure() -> Iterator[Row]:
    from benchmarks.speed import bullet

    scene, simulated = Scene.from_xml(_scene()), TICKS * TIMESTEP * SUBSTEPS
    seconds, (x, z) = timed(lambda: _ours(scene), 3)
    ours = DRAWS * simulated / seconds
    forces = wind(STRENGTHS, x[:, :-1]).transpose(1, 2, 0).copy()
    seconds, heights = timed(lambda: _bare(scene.model, forces), 3)
    np.testing.assert_allclose(heights.T, z[:, -1], atol=0.01)
    bare, said = DRAWS * simulated / seconds, f"{ours:.0f} s/s"
    yield Row(
        "Cascade with wind, to the bare engine", said, f"{bare:.0f} s/s", f"{ours / bare:.0%}"
    )
    for name, tuned in (("a PyBullet loop", False), ("a tuned PyBullet loop", True)):
        seconds, heights = timed(lambda tuned=tuned: bullet.heights(STRENGTHS[0], tuned=tuned), 3)
        falls = f"(ends at {_last_fall(z[..., 0]):.2f} s and {_last_fall(heights):.2f} s)"
        theirs = simulated / seconds
        yield Row(f"To {name} {falls}", said, f"{theirs:.0f} s/s", f"{ours / theirs:.1f} times")
