"""The skills, by name."""

from unmodeled._robot.calls import Offer
from unmodeled._robot.cell import Cell
from unmodeled._robot.path import Skill
from unmodeled._robot.skills.move_to import MoveTo
from unmodeled._robot.skills.pick import Pick
from unmodeled._robot.skills.place import Place
from unmodeled._robot.skills.press import Press
from unmodeled._robot.skills.push import Push
from unmodeled._robot.skills.wait import Wait

SKILLS: dict[str, Skill] = {
    skill.name: skill for skill in (Pick(), Place(), MoveTo(), Push(), Press(), Wait())
}


def offers(cell: Cell) -> tuple[Offer, ...]:
    """Every call that may be made in `cell`."""
    return tuple(offer for name in cell.skills for offer in SKILLS[name].offers(cell))
