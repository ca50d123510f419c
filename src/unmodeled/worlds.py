"""What a world or an agent of your own is written with."""

from unmodeled._physics.program import Program as _Program
from unmodeled._robot.calls import Argument, Call
from unmodeled._robot.cell import Cell, Region, Switch, Thing
from unmodeled._task.conditions import Beyond, Near, Still, Vertical, Within
from unmodeled._task.goal import Goal
from unmodeled._task.level import Level, pose_noise
from unmodeled._task.simulated import Task
from unmodeled._worlds.blueprint import Blueprint
from unmodeled._worlds.registry import make_world
from unmodeled._worlds.tabletop import tabletop

__all__ = [
    "Argument",
    "Beyond",
    "Blueprint",
    "Call",
    "Cell",
    "Goal",
    "Level",
    "Near",
    "Region",
    "Still",
    "Switch",
    "Task",
    "Thing",
    "Vertical",
    "Within",
    "make_world",
    "physics",
    "pose_noise",
    "tabletop",
]


def physics(source: str = "") -> _Program:
    """A world's hidden physics, from the text of a model file."""
    return _Program.from_source(source, "the text given to physics()")
