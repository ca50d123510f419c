"""How the cost of `learn` grows with its data, and what a refit costs."""

import resource
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import mujoco
from mujoco.batch import Batch

from benchmarks.speed import plants
from benchmarks.speed.case import Case
from benchmarks.speed.timing import Row, timed
from unmodeled._simulate.cores import thread_count


def _learn(case: Case) -> tuple[float, float]:
    case.learn(case.files()[:1], search=False, budget=0.1)  # Loads the libraries.
    seconds, model = timed(case.learn)
    if len(model.mechanisms) < 1:
        raise RuntimeError(f"{case.path.name}: no drag was found, so the work is not comparable.")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / 2 ** (30 if sys.platform == "darwin" else 20)


def _in_a_new_process(case: Case) -> tuple[float, float]:
    """Seconds, and the most gigabytes."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_learn, case).result()


def _engine_seconds(case: Case) -> float:
    batch = Batch(mujoco.MjModel.from_xml_path(str(case.scene)), 64, thread_count())
    return timed(lambda: batch.step(None, 1000), 3)[0]


def measure(folder: Path) -> Iterator[Row]:
    small = plants.carts(folder / "small")
    base, _ = _in_a_new_process(small)
    for what, case in (
        ("the logs", plants.carts(folder / "more", logs=40)),
        ("as long", plants.carts(folder / "longer", seconds=40)),
        ("the bodies", plants.carts(folder / "bodies", count=10)),
    ):
        seconds, gigabytes = _in_a_new_process(case)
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
