"""Bonds between handled bodies, from which ones come along when another is lifted.

A lift is one trial of each pair that lay close together. It says whether they were joined by then,
and not since when, so a law is judged by the trials that it gets wrong.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from unmodeled._discover.codegen.identifiers import identifier, literal, number, unused_name
from unmodeled._discover.codegen.source import class_text
from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.episodes.holds import Tracks, driven, tracks_in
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
_A_MISS, _OF_A_FACE, _OF_A_GATE, _OF_A_TIMER, _MOST_LAWS = 12.0, 1.0, 2.0, 3.0, 3
"""In nats, but for the last."""
_OF_THE_NOISE = 0.4
"""How well a rest shows a gap, as a share of one row's noise."""


@dataclass(frozen=True, eq=False)
class Trial:
    """Until its `row`, for each order of the pair: `gaps` by side, and `gates` by their code.

    The side "" stands for the distance between their centres.
    """

    episode: int
    row: int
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

    def _orders(self, trial: Trial) -> Iterator[tuple[Array, Array]]:
        orders = zip((trial.kinds, trial.kinds[::-1]), trial.gaps, trial.gates, strict=True)
        for kinds, gaps, gates in orders:
            if kinds == self.kinds and self.gate in gates:
                yield gaps[self.side], gates[self.gate]

    def nearest(self, trial: Trial) -> float:
        return min((x[on].min(initial=np.inf) for x, on in self._orders(trial)), default=np.inf)

    def lasted(self, trial: Trial) -> float:
        each = (trial.intervals @ (on & (x < self.reach)) for x, on in self._orders(trial))
        return float(max(each, default=0.0))

    def joins(self, trial: Trial) -> bool:
        return self.lasted(trial) > self.seconds

    @property
    def price(self) -> float:
        extras = bool(self.side), bool(self.gate), bool(self.seconds)
        return float(np.dot(extras, (_OF_A_FACE, _OF_A_GATE, _OF_A_TIMER)))


def trials_in(data: Data) -> list[Trial]:
    each = enumerate(zip(data.episodes, tracks_in(data), strict=True))
    return [trial for at, (episode, own) in each for trial in _trials(at, episode, own, data)]


def _trials(at: int, episode: Episode, found: Tracks, data: Data) -> Iterator[Trial]:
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
                yield Trial(at, rows.start, (a, b), joined, gaps, gates, intervals, noise)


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
            code = f"first.reading({literal(channel.part)}).value" if own else ""
            code, values = code or f"sim.input({literal(channel.name)})", log.columns((channel,))
            found[f"{code} > {number(level)}"] = values[: max(rows, 1), 0] > level
            found[f"{code} < {number(level)}"] = values[: max(rows, 1), 0] < level
    return found


def laws_for(trials: Sequence[Trial]) -> list[Law]:
    """One after another, each the cheapest that tells more of the bonds."""
    laws, left = list[Law](), [*trials]

    def cost(law: Law) -> float:
        return law.price + _A_MISS * sum(law.joins(each) != each.joined for each in left)

    while len(laws) < _MOST_LAWS and (missed := sum(each.joined for each in left)):
        best = min(_candidates(left), key=cost, default=None)
        if not best or cost(best) >= _A_MISS * missed:
            break
        laws.append(best)
        left = [each for each in left if not best.joins(each)]
    return laws


def _candidates(trials: Sequence[Trial]) -> Iterator[Law]:
    """Each just takes in one of the bonds."""
    for trial in (each for each in trials if each.joined):
        orders = zip((trial.kinds, trial.kinds[::-1]), trial.gaps, trial.gates, strict=True)
        for kinds, gaps, gates in orders:
            for (side, gap), gate in product(gaps.items(), gates):
                law = Law(kinds, side, gate, float(gap[-1]) + trial.noise, 0.0)
                if (gap[-1] < _CLOSE or not side) and law.joins(trial):
                    yield law
                    others = (law.lasted(each) for each in trials if not each.joined)
                    if shorter := [x for x in others if 0 < x < law.lasted(trial)]:
                        yield law._replace(seconds=(max(shorter) + law.lasted(trial)) / 2)


def written(law: Law, trials: Sequence[Trial], taken: Sequence[str]) -> str:
    """As a mechanism. The priors span the values that the trials leave open."""
    noise = max(each.noise for each in trials)
    apart = [each for each in trials if not (each.joined or law.joins(each))]
    room = min((x for each in apart if (x := law.nearest(each) - law.reach) > 0), default=np.inf)
    room = float(np.clip(room, noise, 3 * noise))
    names = [identifier(kind) for kind in law.kinds]
    a, b = names[0] + "_" * (names[0] in ("sim", "self")), "other"
    gap = f'{a}.face("{law.side}").gap({b})' if law.side else f"distance({a}, {b})"
    gate = law.gate.replace("first.", f"{a}.", 1)
    holds = f"({gap} < self.reach) & ({gate})" if gate else f"{gap} < self.reach"
    reach = f'{number(law.reach + room / 2)}, spread={number(room / 4, 2)}, unit="m"'
    declarations, lines = [f"reach = Param({reach})"], [f"holds = {holds}"]
    if law.seconds:
        declarations += [
            f'cure_time = Param({number(law.seconds)}, spread={number(law.seconds / 8, 2)}, unit="s")',
            'lasted = Hidden(0.0, unit="s", per_object=True)',
        ]
        lines += [f"self.lasted[{a}, {b}] += sim.dt * holds"]
    where = f"self.lasted[{a}, {b}] > self.cure_time" if law.seconds else "holds"
    first, second = (f"sim.bodies({literal(kind)})" for kind in law.kinds)
    pairs = f"permutations({first}, 2)" if first == second else f"product({first}, {second})"
    lines = [f"for {a}, {b} in {pairs}:", *(f"    {line}" for line in lines)]
    lines += [f"    sim.weld({a}, {b}, where={where})"]
    when = holds.replace("self.", "").replace("&", "and")
    summary = f"Bond between each {law.kinds[0]} and each {law.kinds[1]}: it forms once {when}"
    told = sum(each.joined and law.joins(each) for each in trials)
    paragraphs = (
        summary + ", for cure_time in all" * bool(law.seconds) + ".",
        f"Lifts in which it brought one body along with another: {told}.",
    )
    return class_text(unused_name("Bond", taken), paragraphs, declarations, lines)
