"""Working a switch."""

from unmodeled._arm import arm
from unmodeled._arm.calls import Offer
from unmodeled._arm.cell import Cell
from unmodeled._arm.path import Effect, Path, Skill
from unmodeled._types import Array


class Press(Skill):
    """Press a switch's button with shut fingers."""

    name = "press"

    def offers(self, cell: Cell) -> list[Offer]:
        return [Offer(self.name, (s.name,), (), "empty") for s in cell.switches if s.usable]

    def plan(self, path: Path, objects: tuple[str, ...], arguments: Array) -> None:
        x, y, top = next(s.position for s in path.cell.switches if s.name == objects[0])
        touching = top + arm.FINGER_OVERHANG
        path.travel(x, y, opening=arm.SHUT)
        path.line(z=touching + 0.004, pause=1)
        path.keep_hand_clear()
        path.line(z=touching - arm.BUTTON_TRAVEL, pause=1, effect=Effect.PRESS)
        path.rise()
