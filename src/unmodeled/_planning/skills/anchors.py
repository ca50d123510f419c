"""Arguments that mean something: a goal's place, a site, the side of another thing."""

from collections.abc import Mapping, Sequence

import numpy as np

from unmodeled._physics.rotations import wrap
from unmodeled._robot.boxes import Boxes
from unmodeled._robot.calls import Call, Offer
from unmodeled._task.conditions import aims_of, subjects_of
from unmodeled._task.level import Level, compiled
from unmodeled._types import Array

_CLEARANCE, _SHARE_CLOSEST, _FARTHEST_FROM_A_SITE = (0.001, 0.007), 0.75, 0.3
_SIDES = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])


class Anchors:
    """`poses` says where things are believed to be."""

    def __init__(self, level: Level, poses: Mapping[str, Array], rng: np.random.Generator) -> None:
        assert level.cell and level.bare_scene
        self._cell, self._rng = level.cell, rng
        stacked = np.array([poses[name] for name in level.cell.names]).T[..., None]
        boxes = Boxes.around(level.cell, stacked)
        self._boxes = {name: boxes.pick(i) for i, name in enumerate(level.cell.names)}
        self._aims = {n: aim for each in level.goal.reach for n, aim in aims_of(each).items()}
        self._subjects = set().union(*map(subjects_of, level.goal.reach))
        start = compiled(level.bare_scene).start
        self._sites = list(zip(start.site_xpos[:, :2], start.site_xmat[:, [2, 5]], strict=True))

    def call(self, offer: Offer, held: str, before: Sequence[Call]) -> Call:
        """A likely call of `offer`, with `held` in the hand, after some others."""
        anything = offer.call(self._rng.random(len(offer.arguments)).tolist())
        if held and offer.skill == "place":
            low, high = np.array([(a.low, a.high) for a in offer.arguments[:2]]).T
            inside = [
                (weight, (*at.tolist(), offer.arguments[2].low, yaw))
                for weight, at, yaw in self._places(held, before)
                if (low <= at).all() and (at <= high).all()
            ]
            weights = np.array([*(weight for weight, _ in inside), 0.3])
            chosen = self._rng.choice(len(weights), p=weights / weights.sum())
            return _fitted(offer, inside[chosen][1]) if chosen < len(inside) else anything
        if held and offer.skill == "move_to" and offer.objects[0] in self._boxes:
            return self.beside(offer, held, int(self._rng.integers(len(_SIDES) + 1)))
        return anything

    def beside(self, offer: Offer, held: str, side: int, *, closest: bool = False) -> Call:
        """Hold a thing's underside just off one of another's four sides, or else over its top."""
        half, own = (self._boxes[name].half[:, 0] for name in (offer.objects[0], held))
        # What acts at close range is surest at the closest, which is also where it was tried.
        closest = closest or self._rng.random() < _SHARE_CLOSEST
        clearance = _CLEARANCE[0] if closest else self._rng.uniform(*_CLEARANCE)
        if side == len(_SIDES):
            return _fitted(offer, (0.0, 0.0, half[2] + clearance + 0.003, 0.0))
        # The fingers close across the narrower side, and so must not come between the two.
        across = (own[0] <= own[1]) == bool(_SIDES[side, 0])
        x, y = _SIDES[side] * (half[:2] + own[:2].max() + clearance)
        return _fitted(offer, (x, y, half[2] / 3, np.pi / 2 * across))

    def against(self, offer: Offer, held: str, other: str, side: int) -> Call:
        at, yaw = self._flush(held, other, _SIDES[side])
        return _fitted(offer, (*at.tolist(), offer.arguments[2].low, yaw))

    def back(self, offer: Offer, held: str) -> Call:
        """Put a thing where it now is."""
        box = self._boxes[held]
        return _fitted(offer, (*box.centre[:2, 0], offer.arguments[2].low, box.heading[0]))

    def _places(self, held: str, before: Sequence[Call]) -> list[tuple[float, Array, float]]:
        """Each with its weight and a yaw."""
        rng, own = self._rng, self._boxes[held]
        places = [(1.0 if held in self._subjects else 30.0, own.centre[:2, 0], own.heading[0])]
        if (aim := [self._aims.get(f"{held}.{axis}") for axis in "xy"]).count(None) == 0:
            shift = rng.uniform(-0.1, 0.1) * np.eye(2)[rng.integers(2)]
            places += [(2.0, np.array(aim), 0.0), (2.0, np.array(aim) + shift, 0.0)]
        for site, axis in self._sites:
            places += [(2.0, site + axis * rng.uniform(0, _FARTHEST_FROM_A_SITE), 0.0)]
        for call in (c for c in before if c.skill == "move_to" and c.objects[0] in self._boxes):
            side = _SIDES[int(np.argmax(_SIDES @ call.arguments[:2]))]
            places.append((10.0, *self._flush(held, call.objects[0], side)))
        if others := [name for name in self._boxes if name != held]:
            other, side = others[rng.integers(len(others))], _SIDES[rng.integers(len(_SIDES))]
            places.append((1.0, *self._flush(held, other, side)))
        return places

    def _flush(self, held: str, other: str, side: Array) -> tuple[Array, float]:
        box, own = self._boxes[other], self._boxes[held]
        reach = box.half[:2, 0] + own.half[:2, 0] + self._rng.uniform(*_CLEARANCE)
        (x, y), yaw = side * reach, float(box.heading[0])
        cos, sin = np.cos(yaw), np.sin(yaw)
        return box.centre[:2, 0] + (cos * x - sin * y, sin * x + cos * y), yaw


def _fitted(offer: Offer, arguments: Sequence[float]) -> Call:
    """Within the offer's ranges. Where yaw has only half a turn, the other half is the same."""
    *place, yaw = arguments
    turns = np.pi / offer.arguments[3].high
    pairs = zip((*place, float(wrap(np.array(turns * yaw))) / turns), offer.arguments, strict=True)
    return Call(
        offer.skill, offer.objects, tuple(float(np.clip(x, a.low, a.high)) for x, a in pairs)
    )
