"""First trials for things that have readings: bring them to sites, and other things to them."""

from collections.abc import Sequence

import numpy as np

from unmodeled._planning.skills.anchors import Anchors
from unmodeled._planning.skills.outlook import Outlook
from unmodeled._planning.skills.probes import inside, sites, watching
from unmodeled._robot.calls import Call, Offer
from unmodeled._task.level import Level

_STOPS = np.array([0.07, 0.12, 0.17, 0.22, 0.27])
_HOVER, _DWELL, _PATIENCE = 0.01, 0.4, 6.0
_TOP, _TRIES = 4, 12


def with_readings(level: Level) -> tuple[str, ...]:
    """The things that have readings, where the arm can carry things about."""
    if not (level.cell and {"pick", "place", "move_to"} <= set(level.cell.skills)):
        return ()
    owners = {name.partition(".")[0] for name in level.readings}
    return tuple(name for name in level.cell.graspable if name in owners)


def exposed(outlook: Outlook, switch: str, turn: int, rng: np.random.Generator) -> tuple[Call, ...]:
    """Stand a thing at the switch's site while that is on, or carry it out along the site's axis.

    Each `turn` after the third goes on to another site.
    """
    past, level = outlook.past, outlook.past.level
    thing, known = with_readings(level)[0], sites(past, switch)
    origin, axis = known[turn // 3 % len(known)]
    anchors, press = Anchors(level, outlook.poses, rng), Call("press", (switch,))
    place = min(_offers(level, "place"), key=lambda o: np.linalg.norm(inside(o, origin) - origin))
    pick = Call("pick", (thing,))
    if abs(axis[2]) > 0.7:
        there = Call("place", place.objects, (*inside(place, origin).tolist(), 0.0))
        return pick, there, press, *watching(past, _PATIENCE), press
    calls = [press, pick]
    for ahead in _STOPS + (_STOPS[1] - _STOPS[0]) / 2 * (turn % 2):
        x, y, z = inside(place, origin + ahead * axis).tolist()
        calls += [Call("move_to", place.objects, (x, y, z + _HOVER, 0.0)), *watching(past, _DWELL)]
    return *calls, _put_back(outlook, anchors, thing), press


def dabbed_and_joined(outlook: Outlook, rng: np.random.Generator) -> tuple[Call, ...]:
    """Hold each thing of another kind to the faces of one with readings. Then put a like one
    against its end, wait, and lift that, to see what comes along.

    It is tried on each pair until one is found that the arm can manage.
    """
    level = outlook.past.level
    assert level.cell
    anchors, marked = Anchors(level, outlook.poses, rng), with_readings(level)
    tools = [name for name in level.cell.graspable if name not in marked]
    lowest = sorted(marked, key=lambda name: round(outlook.poses[name][2] / 0.01))
    tries = []
    for attempt in range(_TRIES if len(marked) > 1 else 0):
        first, second = (lowest[(attempt // 2 + i) % len(lowest)] for i in (0, 1))
        half = next(thing.half for thing in level.things if thing.name == first)
        ends = [2 * int(half[1] > half[0]) + i for i in (attempt % 2, 1 - attempt % 2)]
        visit, calls = _offers(level, "move_to", first)[0], list[Call]()
        for tool in tools:
            calls.append(Call("pick", (tool,)))
            for side in (ends[1], _TOP, ends[0]):
                calls += [
                    anchors.beside(visit, tool, side, closest=True),
                    *watching(outlook.past, _DWELL),
                ]
            calls.append(_put_back(outlook, anchors, tool))
        beside = anchors.against(_region_of(outlook, first), second, first, ends[0])
        calls += [Call("pick", (second,)), beside, *watching(outlook.past, _PATIENCE)]
        tries.append((*calls, Call("pick", (second,)), beside))
    failures = outlook.rehearse(tries, np.zeros(len(tries), int)).failures if tries else ()
    return tries[failures.index("")] if "" in failures else ()


def _offers(level: Level, skill: str, *objects: str) -> Sequence[Offer]:
    return [o for o in level.offers if o.skill == skill and (not objects or o.objects == objects)]


def _region_of(outlook: Outlook, thing: str) -> Offer:
    here = outlook.poses[thing][:3]
    places = _offers(outlook.past.level, "place")
    return min(places, key=lambda offer: np.linalg.norm(inside(offer, here) - here))


def _put_back(outlook: Outlook, anchors: Anchors, thing: str) -> Call:
    return anchors.back(_region_of(outlook, thing), thing)
