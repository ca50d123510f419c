"""What a step costs: with a mechanism, with no scene, and on more threads."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from unittest.mock import patch

import numpy as np
from mujoco.batch import Batch

from benchmarks.speed import plants
from benchmarks.speed.timing import Row, least_in_turn
from unmodeled._logs.log import Channel
from unmodeled._logs.roles import resolve
from unmodeled._physics.program import Program
from unmodeled._physics.scene import Scene
from unmodeled._simulate.c_api import without_callbacks
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.system import Stepping, System

RELEASE = "3bf628e"
# It slides down a slope throughout, so its contact costs the same with a mechanism and without.
_PUCK = """
<mujoco><option gravity="0 1 -9.81"/><worldbody><geom type="plane" size="9 9 0.1"/>
<body name="puck" pos="0 0 0.01"><joint name="j0" type="slide" axis="1 0 0"/>
<joint type="slide" axis="0 1 0" damping="0.5"/><joint type="slide" axis="0 0 1"/>
<geom type="box" size="0.03 0.03 0.01" mass="1" friction="0.01"/></body>
</worldbody><actuator><motor name="u0" joint="j0"/></actuator></mujoco>
"""
_HEADER = "import numpy as np\nfrom unmodeled import Hidden, Mechanism, Param\n"
# It never comes to rest, where the loop would leave out most of its operations.
_DRIVE = """
class Drive(Mechanism):
    lag, dry, breakaway, slow = Param(0.05), Param(0.1), Param(0.05), Param(0.1)
    shake, stiffness = Param(0.5), Param(3.0)
    current = Hidden(0.0)

    def step(self, sim):
        joint = sim.joint("j0")
        self.current = sim.lag(self.current, sim.input("u0"), self.lag)
        sim.set_input("u0", self.current)
        stribeck = self.dry + self.breakaway * np.exp(-((joint.vel / self.slow) ** 2))
        joint.drive(-stribeck * np.tanh(joint.vel / 0.01) + self.shake * np.sin(12 * sim.time))
        joint.drive(-self.stiffness * joint.pos)
"""
_DUFFING = """
class Duffing(Mechanism):
    stiffness, cubic, damping = Param(100.0), Param(30.0), Param(1.0)
    rate = Hidden(0.0)

    def step(self, sim):
        y = sim.reading("y")
        spring = self.stiffness * y.value + self.cubic * y.value**3
        self.rate = self.rate + sim.dt * (sim.input("u") - spring - self.damping * self.rate)
        y.change(self.rate)
"""
_AS_RELEASED = """
import sys, timeit
import numpy as np
from unmodeled._logs.log import Channel
from unmodeled._physics.program import Program
from unmodeled._physics.rollout import rollout
from unmodeled._physics.scene import Scene
from unmodeled._physics.simulator import Simulator, System

channels = Channel("u", "input"), Channel("y", "reading")
system, steps = System(Scene.absent(), Program.from_source(sys.argv[1]), channels, 0.001), 20_000
given = np.ones((1, 1, 1)), np.zeros(1, int), channels[1:], np.array([steps])
print(min(timeit.repeat(lambda: rollout(Simulator(system, 1), *given), number=1)) / steps)
"""


def _simulator(system: System, size: int, threads: int) -> Simulator:
    """Each simulation has its own values, so that none shares another's steps."""
    values = {n: p.value * np.linspace(1, 1.1, size) for n, p in system.program.parameters.items()}
    with patch.dict(os.environ, UNMODELED_THREADS=str(threads)):
        return Simulator(system, size, values)


def _driven(xml: str) -> System:
    scene = Scene.from_xml(xml)
    channel = resolve("u0", scene.names)
    assert channel
    return System(scene, Program.from_source(_HEADER + _DRIVE), (channel,), Stepping(0.002))


def _against_the_engine(name: str, system: System, size: int) -> Row:
    sim, steps = _simulator(system, size, 1), 64_000 // size
    batch, inputs = Batch(system.scene.model, size, 1), np.full((1, size), 0.3)
    batch.bind("ctrl")[:, 0] = 0.3

    def bare() -> None:
        with without_callbacks:  # The bindings' timer would double the cost of a small scene.
            batch.step(None, steps)

    ours, theirs = least_in_turn([lambda: sim.step(inputs, steps), bare], 7)
    what = (
        f"{sim.loop(()).tape.operations} operations on {name}, {size} at once, to the bare engine"
    )
    return Row(what, *_microseconds([ours, theirs], size * steps), f"{theirs / ours:.0%}")


def _microseconds(seconds: Sequence[float], steps: int) -> tuple[str, str]:
    ours, theirs = (f"{1e6 * each / steps:.3g} µs" for each in seconds)
    return ours, theirs


def with_a_scene() -> Iterator[Row]:
    arm = plants.arm_scene(*plants.ARM)
    for name, xml in (("a cart", plants.carts_scene(1)), ("a puck", _PUCK), ("an arm", arm)):
        yield from (_against_the_engine(name, _driven(xml), size) for size in (1, 128))
    inputs, sims = np.full((1, 128), 0.3), [_simulator(_driven(_PUCK), 128, n) for n in (2, 1)]
    two, one = least_in_turn([lambda sim=sim: sim.step(inputs, 1000) for sim in sims], 7)
    yield Row("Two threads, to one", *_microseconds([two, one], 128_000), f"{one / two:.2f} times")


def with_no_scene(scratch: Path) -> Iterator[Row]:
    """The released code comes from this repository's history."""
    archive = subprocess.run(["git", "archive", RELEASE, "src"], check=True, capture_output=True)
    subprocess.run(["tar", "-x", "-C", scratch], input=archive.stdout, check=True)
    released = subprocess.check_output(
        [sys.executable, "-c", _AS_RELEASED, _HEADER + _DUFFING],
        env={**os.environ, "PYTHONPATH": str(scratch / "src")},
    )
    channels, steps = (Channel("u", "input"), Channel("y", "reading")), 2_000_000
    program = Program.from_source(_HEADER + _DUFFING)
    sim = _simulator(System(Scene.absent(), program, channels, Stepping(0.001)), 1, 1)
    ours = least_in_turn([lambda: sim.step(np.ones((1, 1)), steps)], 5)[0] / steps
    times = _microseconds([ours, float(released)], 1)
    yield Row(f"A step with no scene, to {RELEASE}", *times, f"{float(released) / ours:.0f} times")
