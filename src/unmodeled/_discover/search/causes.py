"""The gates whose time together tells when a reading stepped."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp

from unmodeled._discover.grammar.expression import Expression
from unmodeled._discover.grammar.geometry import LENGTH
from unmodeled._discover.grammar.shapes import ABOVE, BELOW
from unmodeled._discover.grammar.slot import Slot
from unmodeled._discover.grammar.structure import FOR_A_NAMESAKE, Term, at_a_namesake, price
from unmodeled._discover.scoring.samples import SampleLayout, Samples
from unmodeled._discover.search.candidate import Candidate
from unmodeled._discover.vocabulary.position_readings import over_all
from unmodeled._estimate.budget import Budget
from unmodeled._estimate.episodes.rest import Steps
from unmodeled._physics.faces import SIDES
from unmodeled._types import Array

_MOST_GATES, _WIDTH, _LEVELS, _MOST_DWELLS = 4, 8, 24, 12
_ROWS_OF_A_CAUSE, _ROWS_OF_DOUBT, _OF_THE_DWELL = 3, 1.5, 0.05
"""The gates hold for so many rows before an onset. Its time is in doubt by the other two."""
_A_MISS, _WORTH, _TIE = 3.0, 6.0, 0.05
"""What a missed onset counts against a law, and the nats that one such count is worth."""
_AN_ALARM = 6.0
"""A false alarm counts for more, since another cause may yet explain a miss."""
_UNUSUAL, _FOR_RARITY = 6.0, 3.0
"""In nats. Things mostly act when near or on, and what nearly always holds is only a clock."""
_IN_STEP, _RAREST = 0.9, 0.01
"""A correlation, and the share of the rows below which rarity makes a cause no likelier."""
_LEAST_ZONE = 0.008
"""In metres. A tighter one would only pick out one of the times that a thing was put down."""
_KNOWN = 3.0
"""In nats, what a gate saves for a place of another law, and pays for a switch of one."""
_WORK_OF_A_NUMBER, _ALL = 1e-8, slice(None)
OF_A_MISS = _WORTH * _A_MISS
"""In nats."""


@dataclass(frozen=True, eq=False)
class Gates:
    """`holds` is (gates, samples). Those of one of the `families` differ only in their level."""

    each: Sequence[Expression]
    holds: Array
    families: Array
    prices: Array
    readings: Sequence[Array]

    @classmethod
    def of(cls, slot: Slot, now: Candidate) -> "Gates":
        samples, zones = now.samples, _zones(now, slot)
        taken = {x for law in now.elsewhere for x in law.factors}
        each, holds, families = list[Expression](), list[Array](), list[int]()
        signals = [x for x in (*slot.signals, *zones) if _is_general(x, samples)]
        for at, x in enumerate(signals):
            seen, values = samples.range(x), samples.on(slot.effect.subject, x)[0]
            is_a_switch = not seen.graded and (seen.low, seen.high) == (0, 1)
            count = _LEVELS * (1 + 2 * bool(x in zones or _faces(x)))
            for level in [0.5] if is_a_switch else seen.thresholds(count):
                if _is_a_distance(x) and level < seen.low * (not _faces(x)) + _LEAST_ZONE:
                    continue
                each += x if is_a_switch else ABOVE(x, at=[level]), BELOW(x, at=[level])
                holds += values > level, values < level
                families += 2 * at, 2 * at + 1
        firsts = dict(zip(families, each, strict=True))
        prices = {family: _price_of(gate, slot, samples) for family, gate in firsts.items()}
        prices = {
            family: prices[family]
            + _KNOWN * ((gate in taken) - any(x in zones for x in gate.arguments))
            for family, gate in firsts.items()
        }
        table = np.array(holds, np.float32)
        readings = [samples.on(slot.effect.subject, x)[0] for x in signals if x.reads("reading")]
        own = np.array([*map(prices.get, families)])
        return cls(each, table, np.array(families), own, readings)

    def favouring_the_faces_of(self, cause: Expression) -> "Gates":
        """Where one thing has happened, the next is likely to."""
        known = _faces(cause)
        saved = _KNOWN * np.array([bool(known & _faces(gate)) for gate in self.each])
        return replace(self, prices=self.prices - saved)


def _is_a_distance(x: Expression) -> bool:
    return x.head is LENGTH or bool(_faces(x))


def _faces(x: Expression) -> set[str]:
    return {signal.quantity for signal in x.signals} & {*SIDES}


def _price_of(gate: Expression, slot: Slot, samples: Samples) -> float:
    x = gate.arguments[0] if gate.values else gate
    near, graded = gate.head is BELOW and _is_a_distance(x), samples.range(x).graded
    unusual = (
        (x in slot.gates and not (near or x.reads("reading"))) if graded else gate.head is BELOW
    )
    own = price([Term(slot.effect, None, (gate,))]) - price([Term(slot.effect)])
    return own + _UNUSUAL * unusual


def _zones(now: Candidate, slot: Slot) -> list[Expression]:
    """Where one thing happens, another is likely to: the distances to other laws' own places."""
    loop = slot.effect.subject if slot.effect.subject and slot.effect.subject.loops else None
    parts = dict.fromkeys(part for law in now.elsewhere for part in law.parts)
    found = []
    for x in (x for x in parts if x.head is LENGTH and x.tunable):
        loops = {subject for subject in x.subjects if subject.loops}
        if not any(form.remembers for form in x.forms):
            found.append(x if loops <= {loop} else over_all("min", x))
    return found


def _is_general(x: Expression, samples: Samples) -> bool:
    """The clock is no cause, and the only thing of its kind may have company in another scene."""
    lone = any(subject.code.endswith("[0]") for subject in x.subjects)
    return not lone and samples.range(x).quantity != "time"


class Timing:
    """A series is one object in one log. `_before` has its seconds by sample, up to any onset.

    Only the onsets of the series that `rise` are to be told. The others had another cause.
    """

    def __init__(self, steps: Steps, rise: Array, edges: Array, layout: SampleLayout) -> None:
        intervals = layout.intervals
        self._row, self._rises = float(np.median(intervals[intervals > 0])), rise
        self._tried = np.flatnonzero(self._rises)[:: 1 + self._rises.sum() // _MOST_DWELLS]
        samples, ends = np.arange(edges[-1])[:, None], edges[:-1] + steps.onsets + 1
        ends = np.where(steps.onsets >= 0, ends, edges[1:])
        own = (edges[:-1] <= samples) & (samples < ends)
        self._before = (own * intervals[:, None]).astype(np.float32)
        self._firsts, self._told = np.repeat(edges[:-1], np.diff(edges)), own.any(axis=1)
        after = (ends <= samples) & (samples < np.minimum(ends + _ROWS_OF_DOUBT, edges[1:]))
        self._next = (after & rise).astype(np.float32)
        self._last = (own & (samples >= ends - _ROWS_OF_A_CAUSE)).astype(np.float32)

    def costs(self, holds: Array, at: Array | slice = _ALL) -> tuple[Array, Array]:
        """For each of some conditions, its cost in nats and the dwell that suits it best.

        They are given `at` some samples, and hold at no others.
        """
        lasted, holding = self._lasted(holds, at)
        dwells = lasted[:, self._tried, None]
        late = (lasted[:, None] - dwells) / (doubt := self._doubt(dwells))
        off, rises = np.log1p(late**2) / 2, self._rises
        # What had lasted long enough, and did not end in an onset, gave a false alarm.
        alarm = _AN_ALARM * np.clip(late + 0.5, 0, 1) * (lasted[:, None] > 0) + off * (late > 0)
        too_soon = off + _AN_ALARM * np.clip(off / _A_MISS * 2 - 1, 0, 1)
        timed = np.where(late < 0, (2 * off).clip(max=_A_MISS), too_soon)
        costs = np.where((rises & holding)[:, None], timed, alarm + _A_MISS * rises).sum(axis=2)
        costs[~holding[:, self._tried]] = np.inf
        costs = _WORTH * costs + np.log1p(dwells[..., 0] / self._row)
        costs += self._rises.sum() * np.log(doubt[..., 0] / self._doubt(0.0))
        best = costs.argmin(axis=1)
        return costs.min(axis=1), dwells[np.arange(len(best)), best, 0]

    def _lasted(self, holds: Array, at: Array | slice = _ALL) -> tuple[Array, Array]:
        """How long they held in each series, and whether as it rose. Noise may make one late."""
        lasted = holds @ self._before[at]
        just_after = (lasted == 0) & (holds @ self._next[at] > 0)
        return np.where(just_after, self._row, lasted), just_after | (holds @ self._last[at] > 0)

    def _doubt(self, dwell: Array | float) -> Array:
        return np.asarray(_ROWS_OF_DOUBT * self._row + _OF_THE_DWELL * dwell)

    def may_tell(self, holds: Array) -> Array:
        """A mask of the conditions that hold at some onset."""
        (at,) = np.nonzero((self._last + self._next)[:, self._tried].any(axis=1))
        return np.asarray(holds[:, at].any(axis=1))

    def likeness(self, holds: Array, values: Array) -> float:
        """The correlation of some values with the time for which a condition has held so far."""
        total = np.cumsum(holds)
        both = np.array([total - total[self._firsts], values])[:, self._told]
        return abs(float(np.corrcoef(both)[0, 1])) if both.std(axis=1).all() else 0.0

    def missed(self, holds: Array, dwell: float) -> Array:
        """The series whose onsets one condition does not tell."""
        lasted = self._lasted(holds)[0]
        late = ((lasted - dwell) / self._doubt(dwell)).clip(max=0)
        return self._rises & ((np.log1p(late**2) > _A_MISS / 2) | (lasted == 0))


def conditions(gates: Gates, timing: Timing, budget: Budget) -> list[tuple[float, tuple[int, ...]]]:
    """By a beam search. The best first, each with its cost."""
    possible = timing.may_tell(gates.holds)

    def costs(others: Sequence[int], among: Array) -> Array:
        (at,) = np.nonzero(gates.holds[[*others]].all(axis=0))
        own, some = np.full(len(among), np.inf), among[possible[among]]
        budget.spend(_WORK_OF_A_NUMBER * len(some) * len(at))
        own[possible[among]] = timing.costs(gates.holds[np.ix_(some, at)], at)[0]
        return own + gates.prices[among] + gates.prices[[*others]].sum()

    def middle(own: Array, among: Array) -> int:
        """Of levels that do alike."""
        ties = among[own <= own.min() + _TIE]
        return int(ties[len(ties) // 2])

    def oddness(chosen: Sequence[int]) -> float:
        """A timer that keeps pace with a reading only stands in for that reading."""
        holds = gates.holds[[*chosen]].prod(axis=0)
        paced = any(timing.likeness(holds, own) > _IN_STEP for own in gates.readings)
        named = FOR_A_NAMESAKE * at_a_namesake([gates.each[at] for at in chosen])
        return _FOR_RARITY * float(np.log(holds.mean() + _RAREST)) + 2 * _UNUSUAL * paced - named

    def tuned(chosen: tuple[int, ...]) -> tuple[float, tuple[int, ...]]:
        """A level that many others would replace costs less than one that must be just so."""
        slack = 0.0
        for _ in chosen:
            among = np.flatnonzero(gates.families == gates.families[chosen[0]])
            chosen = (*chosen[1:], middle(own := costs(chosen[1:], among), among))
            if np.isfinite(own.min()):
                slack += min(float(logsumexp(own.min() - own)), gates.prices[among[0]] / 2)
        return float(own.min()) + oddness(chosen) - slack, chosen

    beam, found = [tuple[int, ...]()], dict[frozenset[int], tuple[float, tuple[int, ...]]]()
    for _ in range(_MOST_GATES):
        grown = []
        for stem in beam:
            own = costs(stem, np.arange(len(gates.each)))
            for family in {*gates.families.tolist()} - {*gates.families[[*stem]].tolist()}:
                among = np.flatnonzero(gates.families == family)
                chosen = (*stem, middle(own[among], among))
                grown.append((own[among].min() + oddness(chosen), chosen))
        unlike = {frozenset(gates.families[[*c]]): c for x, c in sorted(grown)[::-1] if x < np.inf}
        best = [c for _, c in sorted(grown) if unlike.get(frozenset(gates.families[[*c]])) == c]
        found |= {frozenset(gates.families[[*c]]): tuned(c) for c in best[:_WIDTH]}
        beam = best[:_WIDTH]
    # A gate that nearly always holds is cheap to begin with, and may have stayed for no reason.
    for _ in range(_MOST_GATES - 1):
        fewer = (
            c[:at] + c[at + 1 :] for _, c in sorted(found.values())[:_WIDTH] for at in range(len(c))
        )
        new = {frozenset(gates.families[[*c]]): c for c in fewer if c}
        found |= {key: tuned(c) for key, c in new.items() if key not in found}
    return sorted(found.values())
