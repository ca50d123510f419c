"""Taking hold of a thing."""

import numpy as np

from unmodeled._arm import arm
from unmodeled._arm.calls import Offer
from unmodeled._arm.cell import Cell
from unmodeled._arm.path import SETTLE, Effect, Grip, Path, Skill
from unmodeled._types import Array

DEPTH = 0.022
"""How far below a tall thing's top the hand goes."""
SQUEEZE = 0.016
"""How much narrower than the thing the fingers are told to be. Each then presses with 24 N."""
_PLAY = 0.036


class Pick(Skill):
    """Grasp a thing from above, across its narrower side, and lift it."""

    name = "pick"

    def offers(self, cell: Cell) -> list[Offer]:
        return [Offer(self.name, (name,), (), "empty", "full") for name in cell.graspable]

    def plan(self, path: Path, objects: tuple[str, ...], arguments: Array) -> None:
        thing = path.cell.names.index(objects[0])
        box = path.boxes.pick(thing)
        width = 2 * box.half[:2].min(axis=0)
        path.refuse(f"{objects[0]} is too wide to grasp", width > arm.WIDEST - 0.004)
        across = box.heading + np.where(box.half[0] <= box.half[1], 0, np.pi / 2)
        height = box.top - np.minimum(DEPTH, box.half[2])
        height = np.maximum(height, box.bottom + arm.FINGER_OVERHANG + 0.002)
        opening = np.minimum(width + _PLAY, arm.WIDEST)
        path.travel(box.centre[0], box.centre[1], across, opening=opening)
        path.line(z=height, pause=1)
        path.keep_hand_clear(besides=thing)
        path.line(opening=np.maximum(width - SQUEEZE, 0), pause=SETTLE, effect=Effect.GRASP)
        path.aim = Grip(np.full(len(width), thing), height - box.bottom, path.at[3] - box.heading)
        path.rise(path.aim)
