"""Drawing options: short runs of calls that leave the hand empty, with likely arguments.

Plans and experiments are both made of these. A place is drawn anywhere, at a goal, at or along a
fixture, beside or on a thing, at the face that was last visited, between two places, or where
something was seen to change.
"""

import cmath
import math
from collections.abc import Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np

from unmodeled._arm.calls import Call, Offer
from unmodeled._planning.skills.landmarks import Box, Landmarks, Layout, Mark, distance_to
from unmodeled._task.features import Features
from unmodeled._task.level import RAW, Level, Step

Option = tuple[Call, ...]
WAIT, VISIT = "wait", "move_to"
_T = TypeVar("_T")
_SCATTER, _GAP, _HOVER, _ROOM = 0.02, 0.004, 0.03, 0.05
"""Of the ground's extent, and then in metres: between things side by side, above, and apart."""
_CLOSE_BY = 0.15
"""Of the ground's extent."""
_LEAST_STAY = 0.3
"""In seconds, of a thing that is held somewhere."""
_REDRAWS = 4
"""Of a place that lies outside the regions which an outline names."""
_USUAL_HOLD, _LONGEST_HOLD, _OF_THE_BUDGET = 8, 96, 1 / 30
"""In steps, of a raw action. A long one is for slow processes, where the run can afford it."""


class Sampler:
    """`changes` has the places at which something was seen to change. `budget` is the run's."""

    def __init__(
        self, level: Level, changes: Sequence[complex], rng: np.random.Generator, budget: int
    ) -> None:
        self._longest_hold = min(max(_OF_THE_BUDGET * budget, _USUAL_HOLD), _LONGEST_HOLD)
        self.level, self.rng, self.changes = level, rng, changes
        self.offers = {(offer.skill, offer.objects): offer for offer in level.offers}
        self._by_skill: dict[str, list[Offer]] = {}
        for offer in level.offers:
            self._by_skill.setdefault(offer.skill, []).append(offer)
        self._landmarks = Landmarks(level)
        switches = level.cell.switches if level.cell else ()
        self.toggles = {(switch.name,) for switch in switches if switch.kind == "toggle"}
        self._regions = {(region.name,) for region in level.cell.regions} if level.cell else set()
        self._kinds = Features(level).kinds
        self._first = [s for s, own in self._by_skill.items() if own[0].needs == "empty"]
        self.stages = [stage for part in level.outline for stage in self._split(part)]
        """The outline, as options."""

    def _split(self, part: Sequence[Step]) -> list[tuple[Step, ...]]:
        """Before each skill that fills the hand."""
        takes = (at for at, s in enumerate(part) if self._by_skill[s.skill][0].leaves == "full")
        return [tuple(part[a:b]) for a, b in pairwise(sorted({0, *takes, len(part)}))]

    def choice(self, items: Sequence[_T]) -> _T:
        return items[int(self.rng.random() * len(items))]

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def alike(self, name: str) -> list[str]:
        """The things of its kind."""
        return [other for other, kind in self._kinds.items() if kind == self._kinds[name]]

    def option(self, layout: Layout, earlier: Sequence[Call] = ()) -> Option:
        """To follow the `earlier` calls, which leave this layout."""
        if not self.level.cell:
            longest = self._longest_hold if self.chance(0.25) else _USUAL_HOLD
            hold = int(math.exp(self.rng.random() * math.log(longest + 1)))
            return (self.call(Step(RAW), layout),) * hold
        outlined = self.stages and not layout.held and self.chance(0.8)
        return self.drawn(self._stage(earlier) if outlined else self._steps(layout), layout)

    def use_of(self, name: str, layout: Layout) -> Option:
        """Of a thing or a switch, with the hand empty. Nothing if no skill takes it."""
        offers = [o for o in self.level.offers if o.objects == (name,) and o.needs == "empty"]
        return self.drawn(self._steps(layout, self.choice(offers)), layout) if offers else ()

    def drawn(self, steps: Sequence[Step], layout: Layout) -> Option:
        calls: list[Call] = []
        for step in steps:
            calls.append(self.call(step, layout))
            if step.skill == WAIT and layout.held:
                calls[-1] = clipped(self.offers[WAIT, ()], [calls[-1].arguments[0] + _LEAST_STAY])
            layout = layout.after(calls[-1])
        return tuple(calls)

    def _steps(self, layout: Layout, first: Offer | None = None) -> list[Step]:
        has = self._by_skill.keys()

        def perhaps(skill: str, probability: float) -> list[Step]:
            return [Step(skill)] * (skill in has and self.chance(probability))

        if not (first or layout.held):
            if not self._first or (WAIT in has and self.chance(0.1)):
                return [Step(self.choice([*has]) if not self._first else WAIT)]
            first = self.choice(self._by_skill[self.choice(self._first)])
        steps = [Step(first.skill, first.objects)] if first else []
        if not first or first.leaves == "full":
            visit = perhaps(VISIT, 0.25 if "place" in has else 1)
            steps += [*visit, *perhaps(WAIT, bool(visit or not first)), *perhaps("place", 1)]
        elif first.objects in self.toggles and self.chance(0.7):
            steps += [*perhaps(WAIT, 1), steps[0]]
        return steps + perhaps(WAIT, 0.5) or [Step(self.choice([*has]))]

    def _stage(self, earlier: Sequence[Call]) -> Sequence[Step]:
        """Most often the one after the last that was followed."""
        outline, following, at = self.stages, 0, 0
        while at < len(earlier):
            later = range(following, len(outline))
            index = next((i for i in later if follows(earlier[at:], outline[i])), -1)
            following, at = (
                (following, at + 1) if index < 0 else (index + 1, at + len(outline[index]))
            )
        skipped = int(self.rng.geometric(0.75)) - 1
        return outline[(following + skipped) % len(outline)]

    def call(self, step: Step, layout: Layout) -> Call:
        offers = self._by_skill[step.skill]
        offers = [o for o in offers if not step.objects or o.objects[0] in step.objects]
        offers = [o for o in offers if o.objects != (layout.held,)] or offers
        offer, names = self.choice(offers), [a.name for a in offers[0].arguments]
        if offer.objects and offer.objects[0] in layout.boxes and offer.arguments:
            box = layout.boxes[offer.objects[0]]
            aimed = self._push(box, offer.objects[0], layout) if "heading" in names else None
            return clipped(offer, aimed or self._at_a_face(box, layout))
        if offer.objects and offer.arguments:
            regions = [o for o in offers if o.objects[0] not in layout.boxes]
            draws = _REDRAWS if step.objects else 1
            calls = (self._in_a_region(regions, layout, draws) for _ in range(draws))
            # What has paid its visit is only put away, and should then be clear of all else.
            room = _ROOM if layout.side and layout.held == layout.visitor else -np.inf
            clear = (call for call in calls if not layout.in_the_way(call, room))
            return next(clear, None) or self._in_a_region(regions, layout, draws)
        shares = self.rng.random(len(offer.arguments))
        if offer.skill == WAIT:
            shares = shares ** self.choice([1, 2])
        elif self.chance(0.3):
            shares = np.rint(2 * shares) / 2
        return offer.call(shares.tolist())

    def _in_a_region(self, offers: Sequence[Offer], layout: Layout, draws: int) -> Call:
        """Of those that are nearest to a place."""
        bounds = [
            [tuple(getattr(a, end) for a in o.arguments) for end in ("low", "high")] for o in offers
        ]
        for _ in range(draws):
            if (mark := self._place(layout)) is None:
                offer = self.choice(offers)
                return offer.call(self.rng.random(len(offer.arguments)).tolist())
            gaps = [distance_to(low, high, mark.place) for low, high in bounds]
            if not min(gaps):
                break
        assert mark
        offer = self.choice([o for o, gap in zip(offers, gaps, strict=True) if gap == min(gaps)])
        way = mark.way or self.choice([1, 1, 1j, cmath.exp(2j * math.pi * self.rng.random())])
        half = offer.arguments[3].high
        yaw = (cmath.phase(way) + half) % (2 * half) - half
        height = mark.height + (offer.leaves == "same") * _HOVER * self.rng.random()
        return clipped(offer, (mark.place.real, mark.place.imag, height, yaw))

    def _place(self, layout: Layout) -> Mark | None:
        """For the underside of what is held. None is anywhere."""
        marks, rng = self._landmarks, self.rng
        others = [name for name in layout.boxes if name != layout.held]
        own = marks.goals.get(layout.held)
        goals = [own] * 3 * bool(own) + [*marks.goals.values()]
        known = [*marks.fixtures.values(), *marks.goals.values()]
        known += [Mark(layout.boxes[name].place) for name in others]
        kinds = ["anywhere", *["goal"] * bool(goals), *["fixture"] * 2 * bool(marks.fixtures)]
        kinds += ["thing"] * bool(others) + ["between"] * (len(known) > 1)
        visited = layout.side != 0 and layout.last in others and layout.held != layout.visitor
        kinds += ["visit"] * len(kinds) * visited
        kind = self.choice(kinds + ["change"] * bool(self.changes))
        scatter = complex(*rng.normal(0, _SCATTER * marks.extent, 2)) * self.choice([0, 0, 1, 3])
        if kind == "goal":
            return Mark(self.choice([mark for mark in goals if mark]).place + scatter)
        if kind == "change":
            return Mark(self.choice(self.changes) + scatter)
        if kind == "fixture":
            place, _, way = self.choice([*marks.fixtures.values()])
            along = way * marks.extent * rng.random() ** 2 * self.chance(0.85)
            return Mark(place + along + scatter, 0.0, way * self.choice([1, 1, 1, 1j]))
        if kind == "visit":
            return self._beside(
                layout.boxes[layout.last], layout.boxes.get(layout.held), layout.side
            )
        if kind == "thing":
            near = (
                layout.last if layout.last in others and self.chance(0.6) else self.choice(others)
            )
            return self._beside(layout.boxes[near], layout.boxes.get(layout.held))
        if kind == "between":
            wanted = [Mark(layout.boxes[n].place) for n in others if n in marks.subjects]
            ends = wanted if len(wanted) > 1 and self.chance(0.7) else known
            first, second = (ends[i].place for i in rng.choice(len(ends), 2, replace=False))
            if way := second - first:
                place = first + way * rng.uniform(0.2, 0.8) + 2 * scatter
                return Mark(place, 0.0, way * cmath.exp(1j * rng.normal(0, 0.3)))
        return None

    def centred(self, call: Call, layout: Layout) -> list[Call]:
        """With its place at a fixture close by, or amid the places there where things changed.

        A visit to a side of a thing goes to the middle of that side.
        """
        offer, regions = self.offers[call.skill, call.objects], self._regions
        if call.skill == VISIT and (box := layout.boxes.get(call.objects[0])):
            out = box.side_at(*call.arguments[:2])
            offsets = call.arguments[0] * abs(out.real), call.arguments[1] * abs(out.imag), 0.0
            return [clipped(offer, (*offsets, *call.arguments[3:]))] * bool(out)
        if call.objects not in regions:
            return []
        place, reach = complex(*call.arguments[:2]), _CLOSE_BY * self._landmarks.extent
        fixtures = [mark.place for mark in self._landmarks.fixtures.values() if not mark.way]
        changes = [each for each in self.changes if abs(each - place) < reach]
        middles = [*fixtures, *[sum(changes) / max(len(changes), 1)] * bool(changes)]
        near = (each for each in middles if _GAP < abs(each - place) < reach)
        return [clipped(offer, (at.real, at.imag, *call.arguments[2:])) for at in near]

    def _beside(self, box: Box, held: Box | None, side: complex = 0j) -> Mark:
        """On top of it, or face to face with it, either touching or within a fall of each other."""
        if not held or (not side and self.chance(0.15)):
            return Mark(box.place, box.height + box.half[2], box.way)
        out = box.way * (side or self.choice([1, -1, 1, -1, 1j, -1j]))
        wide = _GAP + 2 * max(*box.half, *held.half) * self.rng.random()
        gap = self.choice([_GAP, wide, *[_GAP] * 2 * bool(side)])
        apart = box.extent(out) + held._replace(way=box.way).extent(out) + gap
        return Mark(box.place + apart * out, box.height - box.half[2], box.way)

    def _at_a_face(self, box: Box, layout: Layout) -> tuple[float, ...]:
        """Offsets from its centre, and a yaw from its heading."""
        turn, out = self.choice([1, 1j]), self.choice([1, -1, 1j, -1j, 0])
        held = layout.boxes.get(layout.held, box)._replace(way=turn)
        reach = (
            box._replace(way=1).extent(out) + held.extent(out) + _GAP * self.rng.uniform(0.5, 1.25)
        )
        up = self.rng.random() ** 2 * (box.half[2] if out else _HOVER) + box.half[2] * (not out)
        return (reach * out).real, (reach * out).imag, up, cmath.phase(turn)

    def _push(self, box: Box, name: str, layout: Layout) -> tuple[float, float]:
        """Square to a face, toward a place, or any way."""
        mark, kind = self._place(Layout(layout.boxes, name)), self.rng.random()
        if mark and kind < 0.5:
            return cmath.phase(mark.place - box.place), abs(mark.place - box.place) * self.choice(
                [1, self.rng.random()]
            )
        way = (
            box.way * self.choice([1, -1, 1j, -1j])
            if kind < 0.85
            else cmath.exp(6.3j * self.rng.random())
        )
        return cmath.phase(way), 4 * max(box.half) * self.rng.random() ** 2


def follows(calls: Sequence[Call], part: Sequence[Step]) -> bool:
    """Whether they begin with that part of an outline."""
    return len(calls) >= len(part) and all(
        call.skill == step.skill and (not step.objects or call.objects[0] in step.objects)
        for call, step in zip(calls, part, strict=False)
    )


def clipped(offer: Offer, numbers: Sequence[float]) -> Call:
    pairs = zip(numbers, offer.arguments, strict=True)
    own = tuple(float(min(max(x, a.low), a.high)) for x, a in pairs)
    return Call(offer.skill, offer.objects, own)
