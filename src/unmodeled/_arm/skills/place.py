"""Putting down what the hand holds."""

import numpy as np

from unmodeled._arm import arm
from unmodeled._arm.boxes import Boxes
from unmodeled._arm.calls import Argument, Offer
from unmodeled._arm.cell import Cell, Region
from unmodeled._arm.path import SETTLE, Effect, Path, Skill
from unmodeled._arm.skills.pick import SQUEEZE
from unmodeled._types import Array

_PLAY = 0.012


def position_in(region: Region) -> tuple[Argument, ...]:
    return tuple(map(Argument, "xyz", region.low, region.high, "mmm"))


def any_yaw(cell: Cell) -> Argument:
    lopsided = any(not thing.symmetric and thing.name in cell.graspable for thing in cell.things)
    half = np.pi if lopsided else np.pi / 2
    return Argument("yaw", -half, half, "rad")


class Place(Skill):
    """Stand the held thing in a region, with its underside at (x, y, z) and this yaw."""

    name = "place"

    def offers(self, cell: Cell) -> list[Offer]:
        return [
            Offer(self.name, (region.name,), (*position_in(region), any_yaw(cell)), "full", "empty")
            for region in cell.regions
        ]

    def plan(self, path: Path, objects: tuple[str, ...], arguments: Array) -> None:
        (x, y, z, yaw), grip = arguments, path.grip
        half = path.boxes.pick(grip.thing).half
        path.keep_clear(Boxes(np.array([x, y, z + half[2]]), yaw, half), besides=grip.thing)
        path.travel(x, y, yaw + grip.turn)
        path.line(z=z + grip.hang, speed=0.3, pause=SETTLE)
        opening = np.minimum(path.at[4] + SQUEEZE + _PLAY, arm.WIDEST)
        path.line(opening=opening, pause=1, effect=Effect.RELEASE)
        path.keep_hand_clear(besides=grip.thing)
        path.line(z=z + 2 * half[2] + 0.035)
