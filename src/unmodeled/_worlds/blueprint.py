"""What every world is written as."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from unmodeled._arm.calls import Call
from unmodeled._errors import InputError
from unmodeled._physics.program import Program
from unmodeled._simulate.state import Start
from unmodeled._task import rollouts
from unmodeled._task.rollouts import Rollouts
from unmodeled._task.simulated import SimulatedWorld, Task
from unmodeled._task.world import World
from unmodeled._worlds.vetting import vetted

_VARIATION = 0.2
_MOST_DRAWS = 200


class Blueprint:
    """A world's budget and its generator of tasks."""

    name: str
    budget: int

    def draw(self, random: np.random.Generator) -> Sequence[Task] | None:
        """One set of levels, or None if they fail the world's checks."""
        raise InputError(f"{type(self).__name__} needs a method `def draw(self, random):`.")

    def tasks(self, seed: int) -> tuple[Task, ...]:
        """The first set drawn from `seed` that passes. This is the truth: keep it from agents."""
        return _drawn(self, seed)

    def world(self, seed: int) -> World:
        return SimulatedWorld(self.tasks(seed), self.budget, seed)


@lru_cache(maxsize=16)
def _drawn(blueprint: Blueprint, seed: int) -> tuple[Task, ...]:
    random, name = np.random.default_rng(seed), type(blueprint).__name__
    if not isinstance(getattr(blueprint, "budget", None), int):
        raise InputError(f"{name} has no budget. Give it a whole number of steps.")
    for _ in range(_MOST_DRAWS):
        if tasks := blueprint.draw(random):
            return vetted(name, tasks)
    raise InputError(f"{name}.draw gave no tasks in {_MOST_DRAWS} tries from seed {seed}.")


def constants(program: Program) -> dict[str, float]:
    """Its parameters' values as they are written."""
    return {name: parameter.value for name, parameter in program.parameters.items()}


def roll_out(
    task: Task,
    plans: Sequence[Sequence[Call]],
    start: Start | None = None,
    *,
    with_the_arm: bool = False,
) -> Rollouts:
    """Some plans under the true physics. Without the arm, that is many times as quick."""
    start, kinematic = start or task.start, not with_the_arm
    return rollouts.roll_out(
        task.level, task.program, task.values, plans, start=start, kinematic=kinematic
    )


def certified(task: Task, plan: Sequence[Call]) -> Task | None:
    """`task` with this solution, if the real arm solves it so."""
    solved = roll_out(task, [plan], with_the_arm=True).success[0]
    return replace(task, solution=tuple(plan)) if solved else None


def varied(constants: Mapping[str, float], random: np.random.Generator) -> dict[str, float]:
    """Each constant, moved by up to a fifth."""
    return {
        name: value * random.uniform(1 - _VARIATION, 1 + _VARIATION)
        for name, value in constants.items()
    }
