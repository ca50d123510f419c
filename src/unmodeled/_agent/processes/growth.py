"""A reading that grows while some gates are open, perhaps after a hidden wait, up to a ceiling."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest

import numpy as np

from unmodeled._agent.processes.diary import Diary
from unmodeled._agent.processes.gates import Dabbed, Gate, Knob
from unmodeled._estimate import noise
from unmodeled._types import Array

_TRIED, _WALKERS = 200, 64
_ROUGHNESS = 0.08
"""An exact reading is fitted as if its noise were this share of its range."""


@dataclass(frozen=True, eq=False)
class Series:
    """One reading in one diary, up to where it falls. `side` is the face that it is about."""

    diary: Diary
    name: str
    body: str
    side: str = ""

    @cached_property
    def values(self) -> Array:
        return self.diary.measured(self.name)[: self.diary.fall(self.name)]


@dataclass(frozen=True, eq=False)
class Growth:
    """A reading of each body of a `kind`, or one that no body owns.

    The latter grows while any such body passes the `place` gate or, if `absent`, while none does.
    """

    series: tuple[Series, ...]
    kind: str
    gates: tuple[Gate, ...]
    place: Gate | None = None
    absent: bool = False
    waits: bool = False

    @property
    def owned(self) -> bool:
        return bool(self.series[0].body)

    @cached_property
    def all_gates(self) -> tuple[Gate, ...]:
        return (*self.gates, self.place) if self.place else self.gates

    @cached_property
    def top(self) -> float:
        return max(float(s.diary.smoothed(s.name).max()) for s in self.series)

    @cached_property
    def jumps(self) -> bool:
        """Whether it has only ever had two values."""
        return len(np.unique(np.concatenate([series.values for series in self.series]))) == 2

    @cached_property
    def knobs(self) -> tuple[Knob, ...]:
        dt = self.series[0].diary.dt
        longest = dt * max(len(series.values) for series in self.series)
        rate = Knob("rate", self.jumps * self.top / dt, 2 * self.top / dt, "1/s")
        own = [rate, Knob("wait", 0, longest, "s")]
        return (*own[: 1 + self.waits], *(knob for gate in self.all_gates for knob in gate.knobs))

    @property
    def complexity(self) -> float:
        return len(self.knobs) + sum(gate.cost for gate in self.all_gates)

    @cached_property
    def ceiling(self) -> float:
        """The level at which it has rested at its highest, in the fewest digits that will do."""
        best = max(self.series, key=lambda s: s.diary.smoothed(s.name).max())
        sigma, smoothed = best.diary.noise[best.name], best.diary.smoothed(best.name)
        plateau = best.diary.measured(best.name)[smoothed >= self.top - 2.5 * sigma]
        level, error = float(np.median(plateau)), sigma * (0.3 + 3 / np.sqrt(len(plateau)))
        return next(
            round(level, n) for n in range(13) if abs(round(level, n) - level) <= error + 1e-9
        )

    @property
    def ceilings(self) -> tuple[float, ...]:
        """Those worth trying. Below a level that can be reached, a plateau is only a pause."""
        least = max(s.diary.attainable.get(s.name, 0) - s.diary.noise[s.name] for s in self.series)
        if self.jumps:
            return (self.ceiling,)
        return (self.ceiling, np.inf) if self.ceiling >= least else (np.inf,)

    def dose(self, series: Series, knobs: Array) -> Array:
        """The seconds for which the gates have been open: (trials, rows)."""
        at, passed = 1 + self.waits, np.ones((knobs.shape[1], 1), np.float32)
        for gate in self.all_gates:
            own, at = knobs[at : at + len(gate.knobs), :, None], at + len(gate.knobs)
            passed = passed * self._passed(series, gate, own)
        opened = np.broadcast_to(passed, (len(passed), len(series.diary.qpos)))
        opened = opened[:, : len(series.values)]
        return (np.cumsum(opened, axis=1) - opened) * series.diary.dt

    def misfit(
        self, series: Series, knobs: Array, ceiling: float, dose: Array | None = None
    ) -> Array:
        dose = self.dose(series, knobs) if dose is None else dose
        sigma = series.diary.noise[series.name] or _ROUGHNESS * self.top
        if not dose[:, -1].any():
            return np.full(len(dose), noise.loss(series.values / sigma).sum())
        grown = knobs[0, :, None] * np.maximum(dose - (knobs[1, :, None] if self.waits else 0), 0)
        return noise.loss((np.minimum(grown, ceiling) - series.values) / sigma).sum(axis=1)

    def _passed(self, series: Series, gate: Gate, knobs: Array) -> Array:
        if isinstance(gate, Dabbed) and series.side:
            gate = replace(gate, side=series.side)
        if series.body or gate is not self.place:
            return gate.on(series.diary, series.body, knobs)
        bodies = series.diary.bodies.get(self.kind, ())
        return np.any([gate.on(series.diary, body, knobs) for body in bodies], axis=0) ^ self.absent

    def costs(self, knobs: Array, ceiling: float = np.inf, doses: Sequence[Array] = ()) -> Array:
        """In nats, for each trial of (knobs, trials)."""
        pairs = zip_longest(self.series, doses)
        total = np.sum(
            [self.misfit(series, knobs, ceiling, dose) for series, dose in pairs], axis=0
        )
        low, high = np.array([(knob.low, knob.high) for knob in self.knobs]).T[..., None]
        return np.where(((low <= knobs) & (knobs <= high)).all(axis=0), total, np.inf)

    def guess(
        self, rng: np.random.Generator, given: Array | None = None
    ) -> dict[float, tuple[Array, Array]]:
        """With its ceiling and with none: the best trials among random gates, and their costs.

        Each has the rate and the wait that suit its gates.
        `given` has trials of the `place` gate's knobs, where another law has settled those.
        """
        tried = _TRIED * (self.place.tries if self.place else 1)
        knobs = np.array([rng.uniform(knob.low, knob.high, tried) for knob in self.knobs])
        if given is not None:
            knobs[-len(given) :] = given[:, np.arange(tried) % given.shape[1]]
        doses = [self.dose(series, knobs) for series in self.series]
        at = int(np.argmax([s.diary.smoothed(s.name).max() for s in self.series]))
        best = self.series[at]
        smoothed = best.diary.smoothed(best.name)
        early, late = (
            doses[at][:, np.argmax(smoothed > share * self.top)] for share in (0.15, 0.8)
        )
        seconds = np.maximum(late - early if self.waits else late * 0.65 / 0.8, 0.4 * best.diary.dt)
        knobs[0] = knobs[0] if self.jumps else 0.65 * self.top / seconds
        if self.waits:
            knobs[1] = np.maximum(early - 0.15 * self.top / knobs[0] - best.diary.dt / 2, 0)
        found = {}
        for ceiling in self.ceilings:
            costs = self.costs(knobs, ceiling, doses)
            kept = np.argsort(costs, kind="stable")[:_WALKERS]
            found[ceiling] = knobs[:, kept], costs[kept]
        return found

    def walk(
        self, knobs: Array, ceiling: float, rounds: int, rng: np.random.Generator, held: int = 0
    ) -> tuple[Array, Array]:
        """Differential-evolution Monte Carlo. The last `held` knobs stay as they are."""
        costs, count = self.costs(knobs, ceiling), knobs.shape[1]
        sizes = np.array([knob.high - knob.low for knob in self.knobs])[:, None]
        for turn in range(rounds):
            # At first the stragglers join the leaders, and only then does it sample.
            if turn < rounds / 2 and not turn % 3:
                lost = costs > costs.min() + 3 + len(knobs)
                leaders = rng.choice(np.flatnonzero(~lost), lost.sum())
                knobs[:, lost], costs[lost] = knobs[:, leaders], costs[leaders]
            apart = knobs[:, rng.permutation(count)] - knobs[:, rng.permutation(count)]
            sizes[: 1 + self.waits, 0] = np.median(knobs[: 1 + self.waits], axis=1) + 0.01
            jolt = sizes * rng.normal(0, 10 ** rng.uniform(-2.5, -0.7, count), knobs.shape)
            step = (0.7 * apart + jolt) * (rng.random(knobs.shape) < 0.6)
            step[len(step) - held :] = 0
            new = self.costs(knobs + step, ceiling)
            moved = new < costs + rng.exponential(size=count)
            knobs, costs = np.where(moved, knobs + step, knobs), np.where(moved, new, costs)
        return knobs, costs
