"""Trials of what no model speaks of yet, which rehearsal therefore cannot rank."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from unmodeled._planning.skills.drafts import WAIT, Drafter
from unmodeled._robot.calls import Call, Offer
from unmodeled._robot.cell import Thing
from unmodeled._task.experience import Episode
from unmodeled._task.level import RAW, compiled
from unmodeled._types import Array

_MOST_IN_A_SET, _MOST_ORDERS = 4, 64
_WATCH_SECONDS, _PULSE_SECONDS, _GLANCE = 3.0, 1.5, 0.75
_PLAY_STEPS, _FIDGETS, _PLAY = 26, (0.07, 0.35, 0.5), 0.33
_GAP = 0.06


def lined_up(past: Episode, switch: str, turn: int, rng: np.random.Generator) -> tuple[Call, ...]:
    """Stand things in a row along a site's axis, broad side on, work the switch, and watch.

    The site that is named after the switch, or else nearest to it, comes first. Each `turn` puts
    another thing in front, and later ones scatter the row and go on to other sites.
    """
    level, offers = past.level, past.level.offers
    assert level.cell
    if past.last.hand and past.last.hand.held:
        return ()
    picks = {offer.objects[0] for offer in offers if offer.skill == "pick"}
    things = [thing for thing in level.things if thing.name in picks]
    places = [offer for offer in offers if offer.skill == "place"]
    calls: list[Call] = []
    if things and places:
        lap, front = divmod(turn, len(things))
        known = sites(past, switch)
        origin, axis = known[lap // 2 % len(known)]
        place = min(places, key=lambda offer: np.linalg.norm(inside(offer, origin) - origin))
        near, far = inside(place, origin), inside(place, origin + 100 * axis)
        row = things[front:] + things[:front]
        row = row[: 1 + int(np.linalg.norm(far - near) / _GAP)]
        shares = np.sort(rng.random(len(row))) if lap else np.linspace(0, 1, len(row))
        for thing, share in reversed(list(zip(row, shares, strict=True))):
            at = (*(near + share * (far - near)).tolist(), _facing(thing, axis))
            calls += [Call("pick", (thing.name,)), Call("place", place.objects, at)]
    return (*calls, Call("press", (switch,)), *watching(past))


def ordered(past: Episode, switches: Sequence[str], rng: np.random.Generator) -> list[str]:
    """Latches add up, so their order is drawn. One may do nothing by itself, and gets company."""
    assert past.level.cell
    latches = [s.name for s in past.level.cell.switches if s.usable and s.kind == "latch"]
    order = rng.permutation(switches).tolist() if latches else list(switches)
    if len(order) == 1 and order[0] in latches:
        order += rng.permutation([name for name in latches if name not in order]).tolist()[:1]
    return order


def in_turn(past: Episode, switches: Sequence[str]) -> tuple[Call, ...]:
    """Work each switch and watch, and put a toggle off again before the next."""
    assert past.level.cell
    kinds, calls = {switch.name: switch.kind for switch in past.level.cell.switches}, list[Call]()
    for name in switches:
        press = Call("press", (name,))
        if kinds[name] == "toggle":
            calls += [press, *watching(past, _PULSE_SECONDS)]
        calls += [press, *watching(past, _PULSE_SECONDS if kinds[name] != "latch" else _GLANCE)]
    return (*calls, *watching(past, _PULSE_SECONDS))


def orders(past: Episode) -> list[tuple[str, ...]]:
    """The ways to set some of the switches that are off, the longest first."""
    assert past.level.cell
    states = zip(past.level.cell.switches, past.last.switches, strict=True)
    off = [switch.name for switch, state in states if switch.usable and not state.left]
    sizes = range(min(len(off), _MOST_IN_A_SET), 0, -1)
    return [order for size in sizes for order in permutations(off, size)][-_MOST_ORDERS:]


def settled(past: Episode, latches: Sequence[str]) -> tuple[Call, ...]:
    """Set each latch, and then give things time to come to rest."""
    calls = [c for name in latches for c in (Call("press", (name,)), *watching(past, _GLANCE))]
    return (*calls[:-1], *watching(past, 2 * _WATCH_SECONDS))


def with_offer(past: Episode, offer: Offer, rng: np.random.Generator) -> list[tuple[Call, ...]]:
    """Short random sequences that use `offer`, shortest first."""
    drafter = Drafter(past, 2, rng)
    wanted = drafter.offers.index(offer)
    drafts = [draft for _ in range(300) if wanted in (draft := drafter.random()).offers]
    return [drafter.calls(draft) for draft in sorted(drafts, key=lambda d: len(d.offers))[:24]]


def fidget(past: Episode, in_vain: int, rng: np.random.Generator) -> tuple[Call, ...]:
    """Raw actions that add up to nothing, for when nothing is known of what they do.

    They are small at first, and bolder for each trial that was `in_vain`.
    """
    (offer,) = (offer for offer in past.level.offers if offer.skill == RAW)
    return _swaying(offer, _FIDGETS[min(in_vain, len(_FIDGETS) - 1)], rng)


def play(past: Episode, rng: np.random.Generator) -> tuple[Call, ...]:
    """Random raw actions that add up to nothing, so that they do not stray far."""
    (offer,) = (offer for offer in past.level.offers if offer.skill == RAW)
    return _swaying(offer, _PLAY, rng)


def _swaying(offer: Offer, share: float, rng: np.random.Generator) -> tuple[Call, ...]:
    """Each input as two waves of whole periods, which differ from every other input's."""
    count = len(offer.arguments)
    steps = _PLAY_STEPS * -(-count // 2)
    periods = 1 + rng.permuted(np.arange(2 * count).reshape(2, count), axis=1)
    angles = periods * np.arange(steps)[:, None, None] / steps + rng.random((2, count))
    waves = np.sin(2 * np.pi * angles) * periods / periods.sum(axis=0)
    return tuple(offer.call(0.5 + share * step) for step in waves.sum(axis=1))


def watching(past: Episode, seconds: float = _WATCH_SECONDS) -> tuple[Call, ...]:
    """A wait of up to `seconds`, or nothing where the level offers none."""
    waits = [offer.arguments[0] for offer in past.level.offers if offer.skill == WAIT]
    return tuple(Call(WAIT, (), (min(max(seconds, wait.low), wait.high),)) for wait in waits)


def sites(past: Episode, switch: str) -> list[tuple[Array, Array]]:
    """Each site's position and axis. With no site, the button stands in."""
    level = past.level
    assert level.cell and level.bare_scene
    scene = compiled(level.bare_scene)
    button = np.array(next(s.position for s in level.cell.switches if s.name == switch))
    positions, axes = scene.start.site_xpos, scene.start.site_xmat[:, 2::3]
    order = sorted(
        range(scene.model.nsite),
        key=lambda i: (
            switch not in scene.model.site(i).name,
            np.linalg.norm(positions[i] - button),
        ),
    )
    return [(positions[i], axes[i]) for i in order] or [(button, np.array([1.0, 0, 0]))]


def inside(place: Offer, point: Array) -> Array:
    """The nearest point on the floor of a region."""
    x, y, z = place.arguments[:3]
    return np.clip(point, (x.low, y.low, z.low), (x.high, y.high, z.low))


def _facing(thing: Thing, axis: Array) -> float:
    """The yaw, within a quarter turn of zero, that turns a thing's broad side to `axis`."""
    heading = np.arctan2(axis[1], axis[0]) + np.pi / 2 * (thing.half[0] > thing.half[1])
    return float((heading + np.pi / 2) % np.pi - np.pi / 2)
