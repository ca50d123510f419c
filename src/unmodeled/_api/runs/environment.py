"""One level of a world, as a Gymnasium environment whose actions are skills."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from unmodeled._agent.measurements import measured_poses
from unmodeled._api.runs.names import find_world
from unmodeled._errors import InputError, choices
from unmodeled._task.simulated import SimulatedWorld
from unmodeled._types import Array
from unmodeled._worlds.registry import WORLDS

_LARGEST = 1e6


class WorldEnv(gymnasium.Env[Array, Mapping[str, Any]]):
    """`task` is the seed of the hidden physics and the layout. `reset` seeds only the noise.

    `goal` and `scene` are the goal's text and the base scene's MJCF. `channels` names the numbers
    of an observation, and `skills` the calls, with each argument's name and range.
    """

    def __init__(self, world: str, level: str | None = None, task: int = 0) -> None:
        if not isinstance(task, int) or task < 0:
            raise InputError(f"The task is {task!r}. Give a whole number from 0 up.")
        blueprint = find_world(world)
        tasks = {each.level.name: each for each in blueprint.tasks(task)}
        level = next(iter(tasks)) if level is None else level
        if level not in tasks:
            raise InputError(f"{world} has no level {level!r}. {choices(level, tasks, 'levels')}")
        self._task, self._budget, told = tasks[level], blueprint.budget, tasks[level].level
        self._world: SimulatedWorld | None = None
        self._offers = told.offers
        self.levels, self.goal, self.scene = tuple(tasks), told.goal.text, told.scene
        self.channels = tuple(channel.name for channel in told.channels)
        self.skills = tuple(
            (offer.skill, offer.objects, {a.name: (a.low, a.high) for a in offer.arguments})
            for offer in self._offers
        )
        width = max(1, *(len(offer.arguments) for offer in self._offers))
        self.action_space = spaces.Dict(
            skill=spaces.Discrete(len(self._offers)), arguments=spaces.Box(-1.0, 1.0, (width,))
        )
        self.observation_space = spaces.Box(-_LARGEST, _LARGEST, (len(self.channels),), np.float64)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        noise = int(self.np_random.integers(2**31))
        self._world = SimulatedWorld([self._task], self._budget, noise)
        return self._seen(self._world, 1, "")

    def step(self, action: Mapping[str, Any]) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Run a skill to its end. Each argument goes from -1 to 1 over its range."""
        if not (world := self._world):
            raise InputError("The environment has not begun. Call reset() first.")
        shares = (np.asarray(action["arguments"], float) + 1) / 2
        if action["skill"] not in range(len(self._offers)):
            raise InputError(f"There is no skill {action['skill']!r}. See env.unwrapped.skills.")
        offer = self._offers[int(action["skill"])]
        if shares.ndim != 1 or len(shares) < len(offer.arguments) or not np.isfinite(shares).all():
            raise InputError(f"{offer.skill} needs {len(offer.arguments)} numbers from -1 to 1.")
        poses = {name: seen.pose for name, seen in measured_poses(world.episode()).items()}
        call = offer.call(shares[: len(offer.arguments)].tolist())
        outcome = world.act(call, poses, lambda now: now.solved)
        row, info = self._seen(world, outcome.steps, outcome.failure)
        solved = outcome.observation.solved
        return row, float(solved), solved, not (solved or world.progress().left), info

    def _seen(self, world: SimulatedWorld, rows: int, failure: str) -> tuple[Array, dict[str, Any]]:
        now, table = world.observe(), world.episode().log.values[-rows:].copy()
        held = now.hand.held if now.hand else ""
        return table[-1].copy(), {
            "rows": list(table),  # A vector environment would stack arrays, whose lengths differ.
            "steps": now.step,
            "failure": failure,
            "held": held,
        }


def register_worlds() -> None:
    for world in WORLDS:
        name = world.title().replace("-", "")
        gymnasium.register(f"unmodeled/{name}-v0", f"{__name__}:WorldEnv", kwargs={"world": world})
