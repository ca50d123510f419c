"""Letting the world go on."""

import numpy as np

from unmodeled._arm.calls import Argument, Offer
from unmodeled._arm.cell import STEP, Cell
from unmodeled._arm.path import Path, Skill
from unmodeled._types import Array


class Wait(Skill):
    """Keep still for a time, which is rounded to whole steps."""

    name = "wait"

    def offers(self, cell: Cell) -> list[Offer]:
        return [Offer(self.name, (), (Argument("seconds", STEP, cell.longest_wait, "s"),))]

    def plan(self, path: Path, objects: tuple[str, ...], arguments: Array) -> None:
        path.line(pause=np.maximum(np.rint(arguments[0] / STEP), 1))
        path.refusals[:] = ""
