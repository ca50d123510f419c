"""Checking the tasks that a world draws, since it may be anyone's."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np

from unmodeled._arm.skills import SKILLS
from unmodeled._errors import InputError, choices
from unmodeled._physics.engine_parameters import engine_parameters
from unmodeled._physics.program import Program
from unmodeled._task.level import Level, compiled
from unmodeled._task.simulated import Task

_SWITCHES = ("toggle", "timer", "latch")


def vetted(world: str, drawn: Any) -> tuple[Task, ...]:
    if not isinstance(drawn, Sequence) or not all(isinstance(task, Task) for task in drawn):
        raise InputError(f"{world}.draw must return a Task for each level, in a list.")
    if len({task.level.name for task in drawn}) < len(drawn):
        raise InputError(f"Two levels of {world} have one name. Give each its own.")
    places = [(task, f"Level {task.level.name} of {world}") for task in drawn]
    for task, where in places:
        _check_stage(task.level, where)
        _check_channels(task.level, where)
        if not isinstance(task.program, Program):
            raise InputError(f"{where} has no program. Make one with physics(text).")
    # Levels may share their values, so some may belong to another level's scene.
    scenes = [task.level.system(task.program).scene for task in drawn]
    engine = dict.fromkeys(name for scene in scenes for name in engine_parameters(scene))
    for task, where in places:
        _check_truth(task, engine, where)
    return tuple(replace(task, level=_in_step(task.level)) for task in drawn)


def _check_stage(level: Level, where: str) -> None:
    if bool(level.cell) == bool(level.inputs):
        raise InputError(f"{where} needs either a cell or inputs, and not both.")
    if level.cell and not level.bare_scene:
        raise InputError(f"{where} has a cell, and so needs a bare_scene.")
    try:
        scene = compiled(level.bare_scene) if level.bare_scene else None
    except (ValueError, ParseError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{where} has a bare_scene that MuJoCo cannot load: {cause}") from None
    if level.cell and scene and scene.names:
        _among(level.cell.skills, SKILLS, "skill", where)
        _among((switch.kind for switch in level.cell.switches), _SWITCHES, "switch kind", where)
        _among(level.cell.names, scene.names.bodies, "body name", where)


def _check_channels(level: Level, where: str) -> None:
    asked = _Asked()
    for condition in (*level.goal.reach, *level.goal.keep):
        faulty = isinstance(getattr(condition, "channels", ()), str)
        try:
            condition.margin(asked, asked)
        except (TypeError, ValueError):
            faulty = True
        if faulty:
            raise InputError(
                f"{where} has a faulty {condition}. Give its channels and their numbers as tuples "
                'of one length, as in Within(("depth",), (0.4,), (0.02,)).'
            )
    _among((*level.noise, *asked), [channel.name for channel in level.channels], "channel", where)


def _check_truth(task: Task, engine: Iterable[str], where: str) -> None:
    own = task.program.parameters
    _among(task.values, [*own, *engine], "parameter", where)
    if missing := [name for name in own if name not in task.values]:
        raise InputError(f"{where} has no true value for {', '.join(missing)}. Add it to values.")


def _among(names: Iterable[str], known: Iterable[str], what: str, where: str) -> None:
    for name in (name for name in names if name not in known):
        raise InputError(f"{where} has no {what} {name!r}. {choices(name, known, f'{what}s')}")


def _in_step(level: Level) -> Level:
    """With the scene's timestep shortened, if need be, until it divides the level's tick."""
    if not level.bare_scene:
        return level
    steps = level.tick / compiled(level.bare_scene).model.opt.timestep
    if math.isclose(steps, round(steps), rel_tol=1e-6):
        return level
    head, end, tail = level.bare_scene.rpartition("</mujoco>")
    option = f'<option timestep="{level.tick / math.ceil(steps)!r}"/>'
    return replace(level, bare_scene=f"{head}{option}\n{end}{tail}")


class _Asked(dict[str, Any]):
    """It keeps the names that are looked up."""

    def __missing__(self, name: str) -> Any:
        return self.setdefault(name, np.zeros(1))
