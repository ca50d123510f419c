"""Draws a fair case from a seed."""

import itertools
from dataclasses import dataclass, replace

import mujoco
import numpy as np
from numpy.random import Generator

from benchmarks.mystery import composed, fairness, textbook
from benchmarks.mystery.episodes import Episode, draw_episode, measure, misjudge, spoil
from benchmarks.mystery.fairness import Run, UnfairError
from benchmarks.mystery.law import Draw, Law
from benchmarks.mystery.rig import Rig
from benchmarks.mystery.scenes import NULL_SCENES, SCENES
from benchmarks.mystery.truth import RunawayError, compile_scene, simulate

TEST_LOGS = 4
NARROW_REACH = 0.7
ATTEMPTS_BEFORE_FEWER_LAWS = 10
MOST_ATTEMPTS = 200


@dataclass(frozen=True)
class Problem:
    """A rig and all that its scene gets wrong."""

    rig: Rig
    laws: tuple[Law, ...]
    draws: tuple[Draw, ...]
    wrong: dict[str, float]  # The true values of the engine parameters that differ.
    switches: tuple[str, ...]  # Inputs that no actuator reads.

    def true_model(self) -> mujoco.MjModel:
        return compile_scene(self.rig, self.rig.engine | self.wrong)


@dataclass(frozen=True)
class Log:
    episode: Episode
    measured: np.ndarray


@dataclass(frozen=True)
class Case:
    seed: int
    textbook: bool
    beyond: bool  # Whether the test logs go beyond the training range.
    spoiled: bool  # Whether the training logs have gaps and outliers.
    problem: Problem
    train: list[Log]
    test: list[Log]
    bare: float
    told: float


def choose_laws(
    rng: Generator, rig: Rig, pool: tuple[type[Law], ...], count: int
) -> list[type[Law]]:
    """Up to `count` laws that suit the rig, in the pool's order, with no two of a family."""
    suited = [law for law in pool if law.suits(rig)]
    openers = [law for law in suited if law.opens]
    chosen = [openers[rng.integers(len(openers))]] if openers and count else []
    for index in rng.permutation(len(suited)):
        law = suited[index]
        clashes = law.family and any(law.family == other.family for other in chosen)
        if len(chosen) < count and not law.opens and not clashes:
            chosen.append(law)
    return sorted(chosen, key=pool.index)


def draw_problem(rng: Generator, rig: Rig, pool: tuple[type[Law], ...], count: int) -> Problem:
    quality = rng.uniform(0.6, 1.4)
    rig = replace(
        rig,
        noise={name: float(f"{quality * sigma:.2g}") for name, sigma in rig.noise.items()},
        dof_noise=tuple(quality * sigma for sigma in rig.dof_noise),
    )
    kinds = choose_laws(rng, rig, pool, count)
    draws = tuple(Draw(rng) for _ in kinds)
    laws = tuple(kind(rig, draw) for kind, draw in zip(kinds, draws, strict=True))

    errors = int(rng.random() < 0.35) if count else rng.integers(1, 4)
    wrong = {
        str(name): float(f"{rig.engine[name] * rng.uniform(1.3, 1.9) ** rng.choice([-1, 1]):.3g}")
        for name in rng.permutation(list(rig.engine))[:errors]
    }
    switches = [name for draw in draws for name in draw.inputs]
    if rng.random() < 0.2:
        switches.append("aux")  # Logged, and wired to nothing.
    return Problem(rig, laws, draws, wrong, tuple(dict.fromkeys(switches)))


def draw_runs(rng: Generator, problem: Problem, count: int, reach: float) -> list[Run]:
    rig, model = problem.rig, problem.true_model()
    episodes = [draw_episode(rng, rig, problem.switches, reach) for _ in range(count)]
    return [Run(episode, simulate(rig, model, problem.laws, episode)) for episode in episodes]


def examine(
    rng: Generator, problem: Problem, reach: float
) -> tuple[list[Run], list[Run], list[np.ndarray], list[np.ndarray]]:
    """The training and test runs and the bare and told forecasts, if the problem is fair."""
    rig, laws, model = problem.rig, problem.laws, problem.true_model()
    test = draw_runs(rng, problem, TEST_LOGS, 1.0)
    scene = compile_scene(rig, rig.engine)
    bare = [fairness.bare_forecast(rig, scene, run) for run in test]
    fairness.check_gap(rig, bare, test)
    fairness.check_matters(rig, model, laws, test)
    told = [simulate(rig, model, laws, misjudge(rng, rig, run.episode)) for run in test]
    fairness.check_steady(rig, told, test)
    train = draw_runs(rng, problem, rng.integers(4, 7), reach)
    fairness.check_matters(rig, model, laws, train)
    return train, test, bare, told


def draw_case(seed: int, *, null: bool = False) -> Case:
    """Scenes are taken in turn, so that a range of seeds covers them evenly."""
    rng = np.random.default_rng([seed, null])
    from_textbook = not null and seed % 3 == 2
    pool = textbook.LAWS if from_textbook else composed.LAWS
    if null:
        scene, count = NULL_SCENES[seed % len(NULL_SCENES)], 0
    else:
        scene, count = SCENES[seed % len(SCENES)], rng.choice([1, 2, 3], p=[0.35, 0.4, 0.25])
    beyond, spoiled = bool(rng.random() < 0.5), bool(rng.random() < 0.3)

    for attempt in itertools.count(1):
        problem = draw_problem(rng, scene(rng), pool, count)
        try:
            train, test, bare, told = examine(rng, problem, NARROW_REACH if beyond else 1.0)
            break
        except (UnfairError, RunawayError) as error:
            if attempt == MOST_ATTEMPTS:
                raise UnfairError(f"seed {seed} gave no fair case") from error
            if count > 1 and attempt % ATTEMPTS_BEFORE_FEWER_LAWS == 0:
                count -= 1

    rig = problem.rig
    train_logs = [Log(run.episode, measure(rng, rig, run.trace)) for run in train]
    if spoiled:
        train_logs = [Log(log.episode, spoil(rng, rig, log.measured)) for log in train_logs]
    test_logs = [Log(run.episode, measure(rng, rig, run.trace)) for run in test]
    seen = [log.measured for log in test_logs]
    errors = fairness.rmse(rig, bare, seen), fairness.rmse(rig, told, seen)
    return Case(seed, from_textbook, beyond, spoiled, problem, train_logs, test_logs, *errors)
