"""Bonds between handled bodies, from which ones come along when another is lifted.

A lift is one trial of each pair that lay close together. It says whether they were joined by then,
and not since when, so a law is judged by the trials that it gets wrong.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from unmodeled._discover.codegen.identifiers import literal, number, unused_name
from unmodeled._discover.codegen.source import class_text
from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.episodes.grasps import Tracks, driven, tracks_in
from unmodeled._estimate.episodes.tracks import runs
from unmodeled._physics.faces import SIDES
from unmodeled._physics.program import Program
from unmodeled._physics.view import Sim
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.system import Stepping, System
from unmodeled._types import Array
from unmodeled.vectors import distance

_LIFTED, _CLOSE = 0.04, 0.03
"""In metres: a rise, and the widest gap across which a bond is sought."""
_A_MISS, _OF_A_LAW, _OF_CENTRES, _OF_A_GATE, _UNUSUAL = 12.0, 1.0, 2.0, 2.0, 3.0
"""In nats. Things mostly join by their faces, and when something is on."""
_USED_UP = 4.0
"""What a law gains for each bond whose gate shut as it formed. That is seldom a coincidence."""
_MOST_LAWS, _WIDTH, _MOST_EXAMPLES = 3, 3, 10
_OF_THE_NOISE, _LEAST_REACH = 0.4, 3.0
"""How well a rest shows a gap, as a share of one row's noise, and a multiple of that."""


@dataclass(frozen=True, eq=False)
class Lift:
    """A trial of one pair, with its `gaps` by side and its `gates` by their code until then.

    Both are given for each order of the pair. The side "" stands for the distance between centres.
    """

    kinds: tuple[str, str]
    joined: bool
    gaps: Sequence[dict[str, Array]]
    gates: Sequence[dict[str, Array]]
    intervals: Array
    noise: float


class Law(NamedTuple):
    """A bond forms once a gap has been within `reach`, with the `gate` open, for `seconds`."""

    kinds: tuple[str, str]
    side: str
    gate: str
    reach: float
    seconds: float

    def _orders(self, trial: Lift) -> Iterator[tuple[Array, Array]]:
        orders = zip((trial.kinds, trial.kinds[::-1]), trial.gaps, trial.gates, strict=True)
        for kinds, gaps, gates in orders:
            if kinds == self.kinds and self.gate in gates:
                yield gaps[self.side], gates[self.gate]

    def nearest(self, trial: Lift) -> float:
        return min((x[on].min(initial=np.inf) for x, on in self._orders(trial)), default=np.inf)

    def lasted(self, trial: Lift) -> float:
        each = (trial.intervals @ (on & (x < self.reach)) for x, on in self._orders(trial))
        return float(max(each, default=0.0))

    def joins(self, trial: Lift) -> bool:
        return self.lasted(trial) > self.seconds

    def cost(self, trials: Sequence[Lift]) -> float:
        """Its price and its false bonds, less the true ones that it tells."""
        extras = 1, not self.side, bool(self.gate), " < " in self.gate
        cost = float(np.dot(extras, (_OF_A_LAW, _OF_CENTRES, _OF_A_GATE, _UNUSUAL)))
        for trial in trials:
            shut = ((on & (x < self.reach)).any() and not on[-1] for x, on in self._orders(trial))
            if not trial.joined:  # To miss a pair by less than the noise is no excuse.
                cost += _A_MISS * self._replace(reach=self.reach + trial.noise).joins(trial)
            elif self.joins(trial):
                cost -= _A_MISS + _USED_UP * any(shut)
        return cost


def trials_in(data: Data) -> list[Lift]:
    each = zip(data.episodes, tracks_in(data), strict=True)
    return [trial for episode, own in each for trial in _trials(episode, own, data)]


def _trials(episode: Episode, found: Tracks, data: Data) -> Iterator[Lift]:
    scene, view = episode.scene, None
    ids = {name: scene.model.body(name).id for name in found}
    for lifted, rows in ((name, rows) for name in found for rows in runs(found[name].held)):
        first = max(rows.start - 1, 0)
        top = rows.start + int(found[lifted].poses[2, rows].argmax())
        rises = {name: own.poses[2, top] - own.poses[2, first] for name, own in found.items()}
        if rises[lifted] < _LIFTED + 4 * found[lifted].noise:
            continue
        up = {name: rise > rises[lifted] / 2 for name, rise in rises.items()}
        free = (name for name in found if name == lifted or not found[name].held[rows].any())
        for pair in (pair for pair in combinations(free, 2) if up[pair[0]] or up[pair[1]]):
            places = [found[name].poses[:3, first] for name in pair]
            halves = [scene.box(ids[name])[1] for name in pair]
            if distance(*places) > sum(map(np.linalg.norm, halves)) + _CLOSE:
                continue
            # What lies on top comes along with no bond.
            upper = int(places[1][2] > places[0][2])
            stacked = abs(places[1][2] - places[0][2]) > sum(h.min() for h in halves) * 0.8
            if (joined := up[pair[0]] and up[pair[1]]) and stacked and pair[upper] != lifted:
                continue
            view = view or _view(episode, found, data)
            gaps = [_gaps(view, *own, rows.start) for own in (pair, pair[::-1])]
            touch = min(x[-1] for own in gaps for side, x in own.items() if side) < _CLOSE
            if touch or not joined or lifted in pair:
                a, b = (scene.kind(ids[name]) for name in pair)
                gates = [_gates(episode, name, data, rows.start) for name in pair]
                intervals = np.diff(episode.since)[: max(rows.start, 1)]
                noise = _OF_THE_NOISE * found[lifted].noise
                yield Lift((a, b), joined, gaps, gates, intervals, noise)


def _view(episode: Episode, found: Tracks, data: Data) -> Sim:
    """With a simulation for each row."""
    whole = driven(episode, found, found)
    system = System(whole.scene, Program.from_source(), whole.log.channels, Stepping(data.interval))
    return Simulator(system, len(whole.since)).view(whole.inputs(system.inputs).T)


def _gaps(view: Sim, first: str, second: str, rows: int) -> dict[str, Array]:
    a, b = view.body(first), view.body(second)
    gaps = {"": distance(a, b)} | {side: a.face(side).gap(b) for side in SIDES}
    return {side: np.asarray(own)[: max(rows, 1)] for side, own in gaps.items()}


def _gates(episode: Episode, body: str, data: Data, rows: int) -> dict[str, Array]:
    """Each of its readings, and each input of no body, above or below the middle of its range."""
    found, log = {"": np.ones(max(rows, 1), bool)}, episode.log
    for channel in log.channels:
        own = channel.role == "reading" and channel.target == body
        if own or (channel.role == "input" and "." not in channel.name):
            alike = tuple(c for c in data.channels if (c.part or c) == (channel.part or channel))
            seen = np.concatenate([e.log.columns(alike).ravel() for e in data.episodes])
            level = (np.nanmin(seen) + np.nanmax(seen)) / 2
            code = f"body.reading({literal(channel.part)}).value" if own else ""
            code, values = code or f"sim.input({literal(channel.name)})", log.columns((channel,))
            found[f"{code} > {number(level)}"] = values[: max(rows, 1), 0] > level
            found[f"{code} < {number(level)}"] = values[: max(rows, 1), 0] < level
    return found


def laws_for(trials: Sequence[Lift]) -> list[Law]:
    """Each also reaches as far as the others do, and beyond the noise, if no trial forbids that."""
    laws = _cheapest(trials, _MOST_LAWS)[1]
    least = _LEAST_REACH * max((each.noise for each in trials), default=0)
    reach = max([least, *(law.reach for law in laws if law.side)])
    wider = (law._replace(reach=max(law.reach, reach)) for law in laws)
    return [min(pair, key=lambda law: law.cost(trials)) for pair in zip(wider, laws, strict=True)]


def _cheapest(trials: Sequence[Lift], count: int) -> tuple[float, list[Law]]:
    """Each further law is for the bonds that those before it leave untold."""
    costs = {law: law.cost(trials) for law in _candidates(trials)} if count else {}
    gaining = sorted((law for law in costs if costs[law] < 0), key=costs.__getitem__, reverse=True)
    unlike = {(law.kinds, law.side, law.gate): law for law in gaining}.values()
    # A loose law tells most bonds at once, and a few close ones may tell them better.
    ranked = sorted(unlike, key=lambda law: costs[law] / sum(map(law.joins, trials)))
    found = [(0.0, list[Law]())]
    for law in dict.fromkeys([*gaining[-1:], *ranked[:_WIDTH]]):
        cost, rest = _cheapest([each for each in trials if not law.joins(each)], count - 1)
        found.append((costs[law] + cost, [law, *rest]))
    return min(found, key=lambda each: each[0])


def _candidates(trials: Sequence[Lift]) -> Iterator[Law]:
    """Each just takes in one of the bonds. Of many, the widest and some others serve."""
    bonds = sorted((each for each in trials if each.joined), key=lambda t: -t.gaps[0][""][-1])
    for trial in bonds[:: 1 + len(bonds) // _MOST_EXAMPLES]:
        orders = zip((trial.kinds, trial.kinds[::-1]), trial.gaps, trial.gates, strict=True)
        for kinds, gaps, gates in orders:
            for (side, gap), gate in product(gaps.items(), gates):
                law = Law(kinds, side, gate, float(gap[-1]) + trial.noise, 0.0)
                if (gap[-1] < _CLOSE or not side) and law.joins(trial):
                    yield _timed(law, law.lasted(trial), trials)


def _timed(law: Law, enough: float, trials: Sequence[Lift]) -> Law:
    """Midway between a time that was `enough` and the longest that was not."""
    others = (law.lasted(each) for each in trials if not each.joined)
    return law._replace(seconds=(max([0, *(x for x in others if x < enough)]) + enough) / 2)


def written(law: Law, trials: Sequence[Lift], taken: set[str]) -> str:
    """As a mechanism. The priors span the values that the trials leave open."""
    noise = max(each.noise for each in trials)
    apart = [each for each in trials if not (each.joined or law.joins(each))]
    room = min((x for each in apart if (x := law.nearest(each) - law.reach) > 0), default=np.inf)
    room = float(np.clip(room, noise, 4 * noise))
    gap = f'body.face("{law.side}").gap(other)' if law.side else "distance(body, other)"
    holds = f"({gap} < self.reach) & ({law.gate})" if law.gate else f"{gap} < self.reach"
    reach = f'{number(law.reach + room / 2)}, spread={number(room / 4, 2)}, unit="m"'
    enough = min(law.lasted(each) for each in trials if each.joined and law.joins(each))
    doubt = min(law.seconds, enough - law.seconds) / 4
    declarations = [
        f"reach = Param({reach})",
        f'cure_time = Param({number(law.seconds)}, spread={number(doubt, 2)}, unit="s")',
        'lasted = Hidden(0.0, unit="s", per_object=True)',
    ]
    first, second = (f"sim.bodies({literal(kind)})" for kind in law.kinds)
    pairs = f"permutations({first}, 2)" if first == second else f"product({first}, {second})"
    lines = [
        f"for body, other in {pairs}:",
        f"    holds = {holds}",
        "    self.lasted[body, other] += sim.dt * holds",
        "    sim.weld(body, other, where=holds & (self.lasted[body, other] > self.cure_time))",
    ]
    when = " and ".join(filter(None, (f"{gap} < reach", law.gate)))
    told = sum(each.joined and law.joins(each) for each in trials)
    paragraphs = (
        f"Bond between each {law.kinds[0]} and each {law.kinds[1]}: it forms once {when} has held "
        "for cure_time.",
        f"Lifts in which it brought one body along with another: {told}.",
    )
    return class_text(unused_name("Bond", taken), paragraphs, declarations, lines)
