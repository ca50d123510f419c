"""How closely, and how fast, a model runs in other simulators.

    python -m benchmarks.export replay MODEL... [--to mjx]
    python -m benchmarks.export speed MODEL [--to warp]
    python -m benchmarks.export apply MODEL

`replay` makes a clean log with the package's own rollout, from rest, under the inputs of the first
training log. It gives the worst channel's RMS gap from that, in units of the channel's noise.
"""

import argparse
import runpy
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import mujoco
import numpy as np

import unmodeled
from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.episodes.starts import start_prior
from unmodeled._logs.write import csv_text
from unmodeled._simulate.inputs import Inputs
from unmodeled._simulate.rollout import rollout
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Start

WORLDS, MOST_STEPS = 256, 3000


def replay_gap(model: unmodeled.Model, folder: Path) -> float:
    """For a folder that `export` wrote."""
    record, system = model._record, model._record.systems()[0]
    log = record.logs[0]
    log = log.head(int(np.searchsorted(log.time - log.time[0], MOST_STEPS * system.dt)))
    episode = Episode(record.scene, log)
    noise = np.array([record.belief.facts[channel.key].noise for channel in episode.channels])
    start, given = start_prior(episode, noise), episode.inputs(system.inputs)
    sim = Simulator(system, 1, record.belief.hypotheses[0].best)
    readings = {key: np.array([value]) for key, value in start.readings.items()}
    sim.place(
        Start(
            start.qpos[None], 0 * start.qvel[None], readings, {}, start.ctrl[None], start.act[None]
        )
    )
    inputs = Inputs.of([(episode.since, given)], system.dt, system.smooth_inputs)
    (clean,) = rollout(sim, inputs, [episode.timetable(system.dt)], [1], episode.channels)
    names = [channel.name for channel in (*system.inputs, *episode.channels)]
    columns = dict(zip(names, [*given.T, *clean[..., 0]], strict=True))
    (folder / "log.csv").write_text(csv_text(episode.since, columns))
    command = [
        sys.executable,
        *(str(folder / name) for name in ("replay.py", "log.csv", "out.csv")),
    ]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    header = (folder / "out.csv").read_text().splitlines()[0].split(",")
    played = np.loadtxt(folder / "out.csv", delimiter=",", skiprows=1).T
    played = played[[header.index(channel.name) for channel in episode.channels]]
    gaps = episode.comparison.difference(played, clean[..., 0])
    return float((np.sqrt(np.mean(gaps**2, axis=1)) / noise).max())


def share_kept(bare: Callable[[], object], ours: Callable[[], object]) -> float:
    """The two take turns, and the least time of each counts."""
    times = np.zeros((8, 2))
    for row in times:
        for i, work in enumerate((bare, ours)):
            began = time.perf_counter()
            work()
            row[i] = time.perf_counter() - began
    return float(np.divide(*times[1:].min(axis=0)))


def speed(folder: Path, target: str) -> float:
    physics = runpy.run_path(str(folder / "physics.py"))
    draws = np.resize(physics["load_draws"](), (WORLDS, len(physics["BEST"])))
    if target == "warp":
        ours, plain = physics["Physics"](WORLDS), physics["Physics"](WORLDS)
        ours.reset(draws=draws)
        return share_kept(
            lambda: (
                [physics["mjw"].step(plain.model, plain.data) for _ in range(5)]
                and plain.data.time.numpy()
            ),
            lambda: [ours.step() for _ in range(5)] and ours.data.time.numpy(),
        )
    jax, (model, data) = physics["jax"], physics["load"]()
    states = jax.vmap(lambda draw: physics["reset"](model, data, draw))(draws)

    def steps(step: Callable[..., object], first: object) -> Callable[[], object]:
        many = jax.jit(jax.vmap(lambda own: jax.lax.fori_loop(0, 10, lambda _, x: step(x), own)))
        return lambda: jax.block_until_ready(many(first))

    return share_kept(
        steps(lambda own: physics["mjx"].step(model, own), states.data),
        steps(lambda own: physics["step"](model, own, data.ctrl), states),
    )


def apply_cost(model: unmodeled.Model) -> float:
    """A step inside `acting` over a plain one, of the same fitted scene under the same commands."""
    record = model._record
    scene, log = record.scene.spec().compile(), record.logs[0]
    data, commands = mujoco.MjData(scene), log.columns(log.inputs)[:500]
    applied = model.apply(scene, data)

    def run(inside: bool) -> None:
        mujoco.mj_copyData(data, scene, record.scene.start)
        for command in commands:
            data.ctrl = command
            for _ in range(4):
                if inside:
                    with applied.acting():
                        mujoco.mj_step(scene, data)
                else:
                    mujoco.mj_step(scene, data)

    return 1 / share_kept(lambda: run(False), lambda: run(True))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("what", choices=("replay", "speed", "apply"))
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--to", default="mujoco")
    given = parser.parse_args()
    for path in given.models:
        model = unmodeled.load(path, trust=True)
        if given.what == "apply":
            print(f"{path.name}: {apply_cost(model):.2f} times the engine's step")
            continue
        with tempfile.TemporaryDirectory() as scratch:
            try:
                model.export(folder := Path(scratch), to=given.to)
            except unmodeled.InputError as error:
                told = f"refused. {error}"
            else:
                if given.what == "speed":
                    told = f"{speed(folder, given.to):.0%} of the simulator's own speed"
                else:
                    told = f"{replay_gap(model, folder):.3f} of the noise"
        print(f"{path.name} on {given.to}: {told}", flush=True)


if __name__ == "__main__":
    main()
