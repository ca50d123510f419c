"""What every world is written as."""

from collections.abc import Mapping

import numpy as np

from unmodeled._task.simulated import SimulatedWorld, Task
from unmodeled._task.world import World

_VARIATION = 0.2
_MOST_DRAWS = 200


class Blueprint:
    """A world's budget and its generator of tasks."""

    name: str
    budget: int

    def draw(self, random: np.random.Generator) -> tuple[Task, ...] | None:
        """One set of levels, or None if they fail the world's checks."""
        raise NotImplementedError

    def tasks(self, seed: int) -> tuple[Task, ...]:
        """The first set drawn from `seed` that passes. This is the truth: keep it from agents."""
        random = np.random.default_rng(seed)
        for _ in range(_MOST_DRAWS):
            if tasks := self.draw(random):
                return tasks
        raise RuntimeError(f"{self.name} drew no solvable tasks from seed {seed}")

    def world(self, seed: int) -> World:
        return SimulatedWorld(self.tasks(seed), self.budget, seed)


def varied(constants: Mapping[str, float], random: np.random.Generator) -> dict[str, float]:
    """Each constant, moved by up to a fifth."""
    return {
        name: value * random.uniform(1 - _VARIATION, 1 + _VARIATION)
        for name, value in constants.items()
    }
