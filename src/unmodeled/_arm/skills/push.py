"""Pushing a thing with shut fingers."""

import numpy as np

from unmodeled._arm import arm
from unmodeled._arm.calls import Argument, Offer
from unmodeled._arm.cell import Cell
from unmodeled._arm.path import SETTLE, Effect, Grip, Path, Skill
from unmodeled._arm.skills.pick import DEPTH
from unmodeled._types import Array

_RUN_UP, _SPEED = 0.02, 0.1


class Push(Skill):
    """Push a thing near its top, through its middle, along a heading and for a distance."""

    name = "push"

    def offers(self, cell: Cell) -> list[Offer]:
        arguments = Argument("heading", -np.pi, np.pi, "rad"), Argument("distance", 0, 0.15, "m")
        return [Offer(self.name, (name,), arguments, "empty") for name in cell.touchable]

    def plan(self, path: Path, objects: tuple[str, ...], arguments: Array) -> None:
        heading, distance = arguments
        thing = path.cell.names.index(objects[0])
        box = path.boxes.pick(thing)
        along = np.array([np.cos(heading), np.sin(heading)])
        contact = box.centre[:2] - (box.extent(heading) + arm.FINGER_HALF_WIDTH) * along
        height = box.top - np.minimum(DEPTH, box.half[2])
        x, y = contact - _RUN_UP * along
        path.travel(x, y, heading + np.pi / 2, opening=arm.SHUT)
        path.line(z=np.maximum(height, box.bottom + arm.FINGER_OVERHANG + 0.002), pause=1)
        path.keep_hand_clear(besides=thing)
        x, y = contact + distance * along
        path.line(x=x, y=y, speed=_SPEED, pause=SETTLE, effect=Effect.PUSH)
        path.aim = Grip(np.full(len(x), thing), path.grip.hang, path.grip.turn)
        x, y = contact + (distance - _RUN_UP / 2) * along
        path.line(x=x, y=y)
        path.rise()
