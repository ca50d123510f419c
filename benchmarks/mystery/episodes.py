"""Draws the inputs and the start of one log, and the errors in measuring it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from benchmarks.mystery.rig import Rig, Start


@dataclass(frozen=True)
class Episode:
    start: Start
    inputs: dict[str, np.ndarray]  # One value a row, which holds until the next.


def steps(rng: Generator, rows: int, levels: np.ndarray) -> np.ndarray:
    holds = rng.integers(rows // 14, rows // 5, len(levels))
    return np.repeat(levels, holds)[:rows]


def command(rng: Generator, rows: int) -> np.ndarray:
    """Steps or a sum of sines, from -1 to 1."""
    if rng.random() < 0.6:
        levels = rng.uniform(0.15, 1, 16) * rng.choice([-1, 1], 16) * (rng.random(16) > 0.15)
        return steps(rng, rows, levels)
    phases = np.outer(np.linspace(0, 2 * np.pi, rows), rng.uniform([0.5, 1.5, 3], [1.5, 3, 6]))
    wave = np.sin(phases + rng.uniform(0, 2 * np.pi, 3)) @ [1, 0.8, 0.5]
    return wave / np.abs(wave).max()


def switch(rng: Generator, rows: int) -> np.ndarray:
    """Steps from 0 to 1 that are off for some of the time."""
    return steps(rng, rows, np.sqrt(rng.uniform(0.01, 1, 16)) * (rng.random(16) > 0.3))


def draw_episode(rng: Generator, rig: Rig, switches: tuple[str, ...], reach: float) -> Episode:
    """Inputs and starting speeds go up to `reach` times their full range."""
    rows = len(rig.times)
    inputs = {name: most * command(rng, rows) for name, most in rig.actuators.items()}
    inputs |= {name: switch(rng, rows) for name in switches}
    for values in inputs.values():
        values[: rng.integers(3, rows // 10)] = 0
    scaled = {name: np.round(reach * values, 5) + 0.0 for name, values in inputs.items()}
    return Episode(rig.start(rng, reach), scaled)


def misjudge(rng: Generator, rig: Rig, episode: Episode) -> Episode:
    """Move the start by the error of a straight line fitted to the rows up to `after`."""
    seen = rig.times[rig.times <= rig.after]

    def line(noise: np.ndarray) -> np.ndarray:
        errors = rng.normal(size=(len(seen), len(noise))) * noise
        return np.linalg.pinv(np.c_[np.ones_like(seen), seen]) @ errors

    start = episode.start
    offset, velocity = line(np.array(rig.dof_noise))
    levels = line(np.array([rig.noise[name] for name in start.readings]))[0]
    readings = {name: x + e for (name, x), e in zip(start.readings.items(), levels, strict=True)}
    moved = Start(start.offset + offset, start.velocity + rig.moving * velocity, readings)
    return replace(episode, start=moved)


def measure(rng: Generator, rig: Rig, trace: np.ndarray, share: float = 1.0) -> np.ndarray:
    """Add this share of the rig's noise, and keep quaternions of unit length."""
    noisy = trace + share * rng.normal(size=trace.shape) * list(rig.noise.values())
    for i, name in enumerate(rig.noise):
        if name.endswith(".qw"):
            noisy[:, i : i + 4] /= np.linalg.norm(noisy[:, i : i + 4], axis=1, keepdims=True)
    return noisy


def spoil(rng: Generator, rig: Rig, log: np.ndarray) -> np.ndarray:
    """Add one wild value in a hundred, two dropouts, and some single lost rows."""
    log, rows = log.copy(), len(log)
    wild = (rng.random(log.shape) < 0.01) & [name in rig.scored for name in rig.noise]
    sizes = rng.uniform(10, 50, log.shape) * rng.choice([-1, 1], log.shape)
    log += wild * sizes * list(rig.noise.values())
    for first in rng.integers(rows // 8, rows, 2):
        log[first : first + rng.integers(3, rows // 12)] = np.nan
    log[1:][rng.random(rows - 1) < 0.02] = np.nan
    return log
