"""A user's own skill, as a space of schedules: a few numbers decide all the inputs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from unmodeled._errors import InputError
from unmodeled._planning.inputs.control_inputs import ControlInput, slewed
from unmodeled._planning.inputs.schedules import Schedule, Schedules
from unmodeled._types import Array

_ROWS = 200


@dataclass(frozen=True)
class UserSkill:
    """`inputs(time, **arguments)` gives each input's values at an array of times."""

    inputs: Callable[..., Mapping[str, Array]]
    ranges: Mapping[str, tuple[float, float]]

    def arguments(self, genes: Array) -> dict[str, float]:
        pairs = zip(self.ranges.items(), genes.tolist(), strict=True)
        return {name: low + share * (high - low) for (name, (low, high)), share in pairs}


class SkillSchedules(Schedules):
    """Each gene is one argument's share of its range. Inputs are cut to the levers' limits."""

    def __init__(self, levers: Sequence[ControlInput], horizon: float, skill: UserSkill) -> None:
        super().__init__(levers, horizon)
        self._skill, self._names = skill, [lever.channel.name for lever in levers]
        self._levers = levers
        self.size, self.segments = len(skill.ranges), 0

    def schedule(self, genes: Array) -> Schedule:
        time, arguments = np.linspace(0, self.horizon, _ROWS + 1), self._skill.arguments(genes)
        made = self._skill.inputs(time, **arguments)
        if missing := [name for name in self._names if name not in made]:
            raise InputError(f"The skill gives no values for the input {missing[0]!r}. Add them.")
        values = np.column_stack([made[name] + 0 * time for name in self._names])
        return Schedule(
            time, slewed(time, values.clip(self._low, self._high), self._levers), arguments
        )

    def seeds(self, count: int, rng: np.random.Generator) -> Array:
        return rng.random((count, self.size))

    def swings(self, count: int, rng: np.random.Generator) -> Array:
        return rng.integers(2, size=(count, self.size)).astype(float)
