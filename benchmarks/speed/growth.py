"""How the cost of `learn` grows with its data, and what a refit costs."""

import resource
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import mujoco
from mujoco.batch import Batch

import unmodeled
from benchmarks.speed import plants
from benchmarks.speed.case import Case
from benchmarks.speed.timing import Row, timed
from unmodeled._simulate.cores import thread_count

_ROWS = (1000, 100_000, 1_000_000)
_RESONANCE = """
from unmodeled import Hidden, Mechanism, Param


class Resonance(Mechanism):
    stiffness, damping, gain = Param(80.0, low=0), Param(3.0, low=0), Param(1.2)
    rate = Hidden(0.0, spread=1)

    def step(self, sim):
        y = sim.reading("y")
        force = self.gain * sim.input("u") - self.stiffness * y.value - self.damping * self.rate
        self.rate = self.rate + sim.dt * force
        y.change(self.rate)
"""


def _peak() -> float:
    """The most gigabytes that this process has held."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 2 ** (30 if sys.platform == "darwin" else 20)


def _learn(case: Case) -> tuple[float, float]:
    case.learn(case.files()[:1], search=False, budget=0.1)  # Loads the libraries.
    seconds, model = timed(case.learn)
    if len(model.mechanisms) < 1:
        raise RuntimeError(f"{case.path.name}: no drag was found, so the work is not comparable.")
    return seconds, _peak()


def _fit(log: Path, short: Path, options: dict[str, Any]) -> tuple[float, float]:
    """All that the command does: reading, the fit, the posterior, the folder and its report."""
    unmodeled.learn(short, search=False, **options)  # Loads the libraries.
    out = log.with_suffix("")
    seconds, model = timed(lambda: unmodeled.learn(log, search=False, out=out, **options))
    if model.unexplained:
        raise RuntimeError(f"{log.name} was not explained, so the work is not comparable.")
    return seconds, _peak()


def _in_a_new_process(job: Callable[..., tuple[float, float]], *given: Any) -> tuple[float, float]:
    """Seconds, and the most gigabytes."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(job, *given).result()


def rows(folder: Path) -> Iterator[Row]:
    (folder / "model.py").write_text(_RESONANCE)
    (folder / "spring.xml").write_text(plants.spring_scene(80, 3))
    for what, columns, options in (
        ("no scene", ("u", "y"), {"inputs": ["u"], "start_from": folder / "model.py"}),
        (
            "a scene",
            ("u0", "j0.pos"),
            {"scene": folder / "spring.xml", "free": ["joint.j0.stiffness"]},
        ),
    ):
        short, *logs = (folder / f"{columns[0]}-{count}.csv" for count in _ROWS)
        for log, count in zip((short, *logs), _ROWS, strict=True):
            plants.write_spring(log, columns, count)
        (base, _), (seconds, gigabytes) = (_in_a_new_process(_fit, f, short, options) for f in logs)
        ours, ratio = f"{seconds:.1f} s, {gigabytes:.2f} GB", f"{seconds / base:.1f}"
        yield Row(f"A million rows with {what}, to 100,000", ours, f"{base:.1f} s", ratio)


def _engine_seconds(case: Case) -> float:
    batch = Batch(mujoco.MjModel.from_xml_path(str(case.scene)), 64, thread_count())
    return timed(lambda: batch.step(None, 1000), 3)[0]


def measure(folder: Path) -> Iterator[Row]:
    small = plants.carts(folder / "small")
    base, _ = _in_a_new_process(_learn, small)
    for what, case in (
        ("the logs", plants.carts(folder / "more", logs=40)),
        ("as long", plants.carts(folder / "longer", seconds=40)),
        ("the bodies", plants.carts(folder / "bodies", count=10)),
    ):
        seconds, gigabytes = _in_a_new_process(_learn, case)
        ratio = f"{seconds / base:.1f}"
        if what == "the bodies":
            ratio += f", and the engine {_engine_seconds(case) / _engine_seconds(small):.1f}"
        yield Row(
            f"Ten times {what}", f"{seconds:.1f} s, {gigabytes:.2f} GB", f"{base:.1f} s", ratio
        )


def refit(name: str, case: Case, folder: Path) -> Iterator[Row]:
    first, model = timed(lambda: case.learn(case.files()[:-1]))
    model.save(folder / name)
    again, _ = timed(lambda: case.learn(start_from=folder / name))
    yield Row(
        f"One more log of {name}, to the first fit",
        f"{again:.1f} s",
        f"{first:.1f} s",
        f"{again / first:.2f}",
    )
