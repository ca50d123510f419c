"""The boundary between an agent and a world. Only plain data crosses it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from numpy.typing import ArrayLike

from unmodeled._arm.calls import Call
from unmodeled._errors import InputError
from unmodeled._task.experience import Observation, Outcome, Recording
from unmodeled._task.level import Level

Watcher = Callable[[Observation], bool | None]


@dataclass(frozen=True)
class LevelResult:
    name: str
    test: bool
    solved: bool
    steps: int


@dataclass(frozen=True)
class Progress:
    """The run so far. `levels` lists those still to come too, and `level` is the present one."""

    budget: int
    level: int
    levels: tuple[LevelResult, ...]

    @property
    def steps(self) -> int:
        return sum(level.steps for level in self.levels)

    @property
    def left(self) -> int:
        return self.budget - self.steps

    @property
    def solved(self) -> bool:
        return all(level.solved for level in self.levels)


class OutOfStepsError(InputError):
    """It ends the run, if the agent lets it through."""

    def __init__(self, budget: int) -> None:
        super().__init__(f"All {budget} steps of this run have been used.")


class World(Protocol):
    """A request that the rules forbid raises InputError, costs nothing and changes nothing."""

    def describe(self) -> Level:
        """The present level."""
        ...

    def observe(self) -> Observation:
        """The present instant. It is free, and the same until a step is taken."""
        ...

    def act(
        self,
        action: Call | Sequence[float],
        poses: Mapping[str, ArrayLike] = {},
        watch: Watcher | None = None,
    ) -> Outcome:
        """Run a skill to its end, or apply raw inputs for one step.

        The skill believes `poses`, each a position and wxyz, and for other things the present
        observation. `watch` sees every step, and stops the skill by returning True.
        """
        ...

    def reset(self) -> Observation:
        """Start a training level again, for one step. A level that was solved stays solved."""
        ...

    def next_level(self) -> Level | None:
        """Leave this level for good. After the last there is None, and nothing changes."""
        ...

    def episode(self) -> Recording:
        """All that was seen since the last reset or change of level."""
        ...

    def progress(self) -> Progress: ...
