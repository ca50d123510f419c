"""Bringing the hand, or what it holds, to a point."""

import numpy as np

from unmodeled._arm import arm
from unmodeled._arm.boxes import Boxes
from unmodeled._arm.calls import Argument, Offer
from unmodeled._arm.cell import Cell
from unmodeled._arm.path import NOTHING, SETTLE, Path, Skill
from unmodeled._arm.skills.place import any_yaw, position_in
from unmodeled._types import Array

_NEAR, _ABOVE = 0.06, 0.2


class MoveTo(Skill):
    """Hold the fingertips, or the underside of the held thing, over a region or beside a thing.

    For a region the arguments are in the world's frame. For a thing they are offsets from its
    centre: along its heading, across it, and up.
    """

    name = "move_to"

    def offers(self, cell: Cell) -> list[Offer]:
        found = []
        for region in cell.regions:
            x, y, z = position_in(region)
            z = Argument("z", z.low, z.high + _ABOVE, "m")
            found.append(Offer(self.name, (region.name,), (x, y, z, any_yaw(cell))))
        for thing in cell.things:
            spans = zip("xyz", (half + _NEAR for half in thing.half), strict=True)
            offsets = (Argument(f"d{axis}", -span, span, "m") for axis, span in spans)
            found.append(Offer(self.name, (thing.name,), (*offsets, any_yaw(cell))))
        return found

    def plan(self, path: Path, objects: tuple[str, ...], arguments: Array) -> None:
        (x, y, z, yaw), grip = arguments, path.grip
        full = grip.thing != NOTHING
        if objects[0] in path.cell.names:
            thing = path.cell.names.index(objects[0])
            path.refuse(f"{objects[0]} is in the hand", grip.thing == thing)
            box = path.boxes.pick(thing)
            cos, sin = np.cos(box.heading), np.sin(box.heading)
            x, y, z = box.centre + np.array([cos * x - sin * y, sin * x + cos * y, z])
            yaw = yaw + box.heading
        path.refuse("the table is in the way", z < path.cell.base[2])
        if full.any():
            half = path.boxes.pick(grip.thing).half
            centre = np.array([x, y, np.where(full, z + half[2], np.inf)])
            path.keep_clear(Boxes(centre, yaw, half), besides=grip.thing)
        path.travel(x, y, yaw + np.where(full, grip.turn, 0))
        path.line(z=z + np.where(full, grip.hang, arm.FINGER_OVERHANG), pause=SETTLE)
        path.keep_hand_clear(besides=grip.thing)
