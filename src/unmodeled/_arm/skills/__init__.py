"""The skills, by name."""

from unmodeled._arm.calls import Offer
from unmodeled._arm.cell import Cell
from unmodeled._arm.path import Skill
from unmodeled._arm.skills.move_to import MoveTo
from unmodeled._arm.skills.pick import Pick
from unmodeled._arm.skills.place import Place
from unmodeled._arm.skills.press import Press
from unmodeled._arm.skills.push import Push
from unmodeled._arm.skills.wait import Wait

SKILLS: dict[str, Skill] = {
    skill.name: skill for skill in (Pick(), Place(), MoveTo(), Push(), Press(), Wait())
}


def offers(cell: Cell) -> tuple[Offer, ...]:
    """Every call that may be made in `cell`."""
    return tuple(offer for name in cell.skills for offer in SKILLS[name].offers(cell))
