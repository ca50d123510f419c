"""Choosing a law for each reading that has changed, and drawing its constants."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from unmodeled._agent.processes.bonds import Bond, find_bond
from unmodeled._agent.processes.diary import Diary
from unmodeled._agent.processes.gates import (
    Aloft,
    AtPlace,
    AtSite,
    Dabbed,
    Filled,
    Gate,
    Switched,
    places,
)
from unmodeled._agent.processes.growth import Growth, Series
from unmodeled._types import Array

_PLACELESS, _MOST_CAUSES, _NATS_A_ROW, _NATS_A_METRE = 4.0, 2, 0.9, 600.0
_NEARLY_FULL = 0.85
_PRICE, _CEILING, _FINALISTS, _RIVALS, _ROUNDS = 4.0, 2.0, 8, 3, (24, 50)


@dataclass(frozen=True, eq=False)
class Law:
    """`draws` is (knobs, draws). With `beside`, its place is that of another law."""

    growth: Growth
    ceiling: float
    draws: Array
    cost: float
    beside: "Law | None" = None
    bond: Bond | None = None

    @property
    def parts(self) -> dict[str, str]:
        """The readings' names without their bodies', each with its face if it has one."""
        side = getattr(self.growth.place, "side", "")
        return {s.name.removeprefix(f"{s.body}."): s.side or side for s in self.growth.series}

    @property
    def score(self) -> float:
        growth, shared = self.growth, len(self.beside.place_draws) if self.beside else 0
        # Where the logs cannot tell, what one law puts to use is not also wasted by another.
        size = growth.complexity - shared - 0.8 * bool(shared)
        # A ceiling fits any plateau for nothing, and a false one makes all more seem useless.
        size += _CEILING * np.isfinite(self.ceiling)
        # In few episodes a clock can stand in for any cause, but a cause is far likelier.
        placed = growth.place and not (growth.owned and isinstance(growth.place, Aloft))
        size += _PLACELESS * ((not placed) / (2 - growth.owned) + (not growth.all_gates))
        causes = (g for g in growth.all_gates if isinstance(g, Switched | Dabbed))
        size += _PLACELESS * (growth.waits and all(getattr(g, "stayed", False) for g in causes))
        # A tool that touches one face is also fairly near the others.
        nearest = _NATS_A_METRE * self.place_draws.min() if isinstance(growth.place, Dabbed) else 0
        return float(self.cost + _PRICE * size + nearest)

    def explains(self, series: Series) -> bool:
        """Noise alone leaves half a nat a row. A fifth of the draws must come near that."""
        costs = self.growth.misfit(series, self.draws, self.ceiling)
        return bool(np.quantile(costs, 0.2) < _NATS_A_ROW * len(series.values) + 10)

    @property
    def place_draws(self) -> Array:
        return self.draws[len(self.draws) - len((self.growth.place or Gate()).knobs) :]


def find_laws(
    diaries: Sequence[Diary], rng: np.random.Generator, *, rough: bool = False
) -> list[Law]:
    """Readings of bodies come first, since the others may turn on the same places.

    `rough` laws have only the values with which they won against their rivals.
    """
    laws: list[Law] = []
    for (kind, _), series in sorted(_groups(diaries).items(), key=lambda item: not item[0][0]):
        if any(each.diary.rose(each.name) for each in series):
            laws += _causes(diaries, kind, series, laws, rng, rough)
    merged = [_merged(alike, rng, rough) for alike in _by_tool(laws)]
    return [
        replace(law, bond=find_bond(diaries, law.growth.kind, law.parts))
        if isinstance(law.growth.place, Dabbed) and law.growth.owned
        else law
        for law in merged
    ]


def _causes(
    diaries: Sequence[Diary],
    kind: str,
    series: Sequence[Series],
    known: Sequence[Law],
    rng: np.random.Generator,
    rough: bool,
) -> list[Law]:
    """One law, or else one for each group of the times that a reading rose."""

    def best(chosen: Sequence[Series]) -> Law:
        return _best([*_forms(diaries, kind, tuple(chosen), known)], rng, rough)

    one = best(series)
    left = [each for each in series if each.diary.rose(each.name)]
    if len(left) < 2 or all(one.explains(each) for each in series):
        return [one]
    flat, laws = [each for each in series if each not in left], list[Law]()
    while left and len(laws) < _MOST_CAUSES:
        laws.append(best([left[0], *flat]))
        left = [each for each in left[1:] if not laws[-1].explains(each)]
    # Two limits of one sort are likelier to be one limit, blurred by the noise.
    return [one] if left or len({type(law.growth.place) for law in laws}) < len(laws) else laws


def _groups(diaries: Sequence[Diary]) -> dict[tuple[str, str], list[Series]]:
    groups: dict[tuple[str, str], list[Series]] = {}
    for diary in diaries:
        kinds = {name: kind for kind, names in diary.bodies.items() for name in names}
        for channel in (c for c in diary.log.channels if c.role == "reading"):
            key = kinds.get(channel.target, ""), channel.part or channel.name
            groups.setdefault(key, []).append(Series(diary, channel.name, channel.target))
    return groups


def _forms(
    diaries: Sequence[Diary], kind: str, series: tuple[Series, ...], known: Sequence[Law]
) -> Iterator[tuple[Growth, Law | None]]:
    used = [
        c.name for c in diaries[0].log.inputs if any(d.sim.input(c.name).any() for d in diaries)
    ]
    stayed = {name: all(np.diff(d.sim.input(name)).min() >= 0 for d in diaries) for name in used}
    switches = [(), *((Switched(n, stayed[n]),) for n in used if _may_cause(n, series))]
    levels: list[tuple[Gate, ...]] = [()]
    for law in (law for law in known if law.growth.kind == kind and law.growth.owned):
        if not isinstance(law.growth.place, Dabbed):
            # A level within the noise of a plateau would open by chance, and pass for a clock.
            most = law.growth.top - max(s.diary.slack(s.name) for s in law.growth.series)
            levels += [(Filled(part, most),) for part in law.parts]
    wheres: list[tuple[str, Gate | None, Law | None]] = [(kind, None, None)]
    for each in [kind] if kind else diaries[0].bodies:
        wheres += [(each, place, None) for place in places(diaries, each)]
    for law in known if not kind else ():
        if law.growth.owned and isinstance(law.growth.place, AtSite | AtPlace):
            wheres.append((law.growth.kind, law.growth.place, law))
            wheres += [(law.growth.kind, Filled(part, law.growth.top), None) for part in law.parts]
    for switch, level, (each, place, beside), waits in product(
        switches, levels, wheres, (False, True)
    ):
        if waits and isinstance(place, Aloft):
            continue
        if waits and isinstance(place, Filled):
            # A lower level with a longer wait fits as well, but would act in far more cases.
            place = replace(place, least=_NEARLY_FULL * place.most)
        if not beside or (switch and switch[0] in beside.growth.gates):
            yield Growth(series, each, (*switch, *level), place, bool(beside), waits), beside


def _may_cause(switch: str, series: Sequence[Series]) -> bool:
    """It was on at some time in every diary in which the reading rose."""
    return all(s.diary.sim.input(switch).any() for s in series if s.diary.rose(s.name))


def _best(forms: Sequence[tuple[Growth, Law | None]], rng: np.random.Generator, rough: bool) -> Law:
    places = [beside.place_draws if beside else None for _, beside in forms]
    best = _best_of(forms, places, _FINALISTS, rng)
    # A narrow place is found by luck, and the luck may have gone to the wrong form.
    if len(best.place_draws) and not best.beside:
        alike = [form for form in forms if form[0].place == best.growth.place and not form[1]]
        rival = _best_of(alike, [best.place_draws] * len(alike), _RIVALS, rng)
        best = min(best, rival, key=lambda law: law.score)
    return best if rough else _walked(best, _ROUNDS[1], rng)


def _best_of(
    forms: Sequence[tuple[Growth, Law | None]],
    places: Sequence[Array | None],
    finalists: int,
    rng: np.random.Generator,
) -> Law:
    rough = []
    for (growth, beside), place in zip(forms, places, strict=True):
        for ceiling, (best, costs) in growth.guess(rng, place).items():
            rough.append(Law(growth, ceiling, best, float(costs[0]), beside))
    rough.sort(key=lambda law: law.score)
    # A form with more knobs is guessed less well, so the best few are all walked.
    walked = [_walked(law, _ROUNDS[0], rng) for law in rough[:finalists]]
    return min(walked, key=lambda law: law.score)


def _walked(law: Law, rounds: int, rng: np.random.Generator) -> Law:
    held = len(law.beside.place_draws) if law.beside else 0
    knobs, costs = law.growth.walk(law.draws.copy(), law.ceiling, rounds, rng, held)
    return replace(law, draws=knobs, cost=float(costs.min()))


def _by_tool(laws: Sequence[Law]) -> list[list[Law]]:
    """Laws that differ only in the face that they speak of, together."""
    groups: dict[object, list[Law]] = {}
    for law in laws:
        place = law.growth.place
        faced = isinstance(place, Dabbed) and law.growth.owned
        key = (law.growth.kind, law.growth.gates, getattr(place, "tool", ""), law.ceiling)
        groups.setdefault(key if faced else law, []).append(law)
    return list(groups.values())


def _merged(alike: Sequence[Law], rng: np.random.Generator, rough: bool) -> Law:
    if len(alike) == 1:
        return alike[0]
    series = tuple(
        replace(each, side=side)
        for law in alike
        for side in law.parts.values()
        for each in law.growth.series
    )
    forms = [replace(alike[0].growth, series=series, waits=waits) for waits in (False, True)]
    return _best([(growth, None) for growth in forms], rng, rough)
