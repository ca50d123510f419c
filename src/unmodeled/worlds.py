"""What a world or an agent of your own is written with. The built-in worlds use nothing else."""

from unmodeled._arm.calls import Argument, Call
from unmodeled._arm.cell import STEP, Cell, Region, Switch, Thing
from unmodeled._physics.program import Program as _Program
from unmodeled._physics.rotations import wrap
from unmodeled._simulate.state import Start
from unmodeled._task.conditions import (
    Beyond,
    Condition,
    Enough,
    InLine,
    Near,
    Not,
    Still,
    Vertical,
    Within,
)
from unmodeled._task.goal import Cause, Goal
from unmodeled._task.level import Level, Outline, Step, pose_noise
from unmodeled._task.rollouts import Rollouts
from unmodeled._task.simulated import Task
from unmodeled._types import Array
from unmodeled._worlds.blueprint import Blueprint, certified, constants, roll_out, varied
from unmodeled._worlds.registry import make_world
from unmodeled._worlds.tabletop import BASE, FACING, nudged, placed, resting, tabletop

__all__ = [
    "BASE",
    "FACING",
    "STEP",
    "Argument",
    "Array",
    "Beyond",
    "Blueprint",
    "Call",
    "Cause",
    "Cell",
    "Condition",
    "Enough",
    "Goal",
    "InLine",
    "Level",
    "Near",
    "Not",
    "Outline",
    "Region",
    "Rollouts",
    "Start",
    "Step",
    "Still",
    "Switch",
    "Task",
    "Thing",
    "Vertical",
    "Within",
    "certified",
    "constants",
    "make_world",
    "nudged",
    "physics",
    "placed",
    "pose_noise",
    "resting",
    "roll_out",
    "tabletop",
    "varied",
    "wrap",
]


def physics(source: str = "") -> _Program:
    """A world's hidden physics, from the text of a model file."""
    return _Program.from_source(source, "the text given to physics()")
