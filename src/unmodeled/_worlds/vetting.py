"""Checking the tasks that a world draws, since it may be anyone's."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from unmodeled._errors import InputError, choices
from unmodeled._task.simulated import Task


def vetted(world: str, drawn: Any) -> tuple[Task, ...]:
    if not isinstance(drawn, Sequence) or not all(isinstance(task, Task) for task in drawn):
        raise InputError(f"{world}.draw must return a Task for each level, in a list.")
    if len({task.level.name for task in drawn}) < len(drawn):
        raise InputError(f"Two levels of {world} have one name. Give each its own.")
    for task in drawn:
        level, where = task.level, f"Level {task.level.name} of {world}"
        if bool(level.cell) == bool(level.inputs) or bool(level.cell) != bool(level.bare_scene):
            raise InputError(f"{where} needs either a cell and a bare_scene, or inputs.")
        known = [channel.name for channel in level.channels]
        asked = _Asked()
        for condition in (*level.goal.reach, *level.goal.keep):
            condition.margin(asked, asked)
        for name in (name for name in (*level.noise, *asked) if name not in known):
            raise InputError(f"{where} has no channel {name!r}. {choices(name, known, 'channels')}")
    return tuple(drawn)


class _Asked(dict[str, Any]):
    """It keeps the names that are looked up."""

    def __missing__(self, name: str) -> Any:
        return self.setdefault(name, np.zeros(1))
