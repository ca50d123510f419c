"""A first experiment, from a scene alone: sweeps that are as strong as its limits allow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from unmodeled._estimate.budget import Budget
from unmodeled._logs.log import POSITION, Channel
from unmodeled._physics.engine_parameters import engine_parameters
from unmodeled._physics.parameter import Parameter
from unmodeled._physics.program import Program
from unmodeled._planning.experiments.workspace import Workspace
from unmodeled._simulate.inputs import Inputs
from unmodeled._simulate.rollout import Timetable, rollout
from unmodeled._simulate.sensitivity import can_linearise
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Start
from unmodeled._simulate.system import Stepping, System
from unmodeled._types import Array

_TOPS, _CURVES = (2.5, 6.0, 14.0), (1, 3)
"""A sweep's last frequency in Hz, and the power of the time by which it rises to that."""
_ROWS_IN_A_PERIOD, _SLOW_SHARES = 8, (0.0, 1.0)
_ROUNDS, _LAST_ROUNDS, _FIRST_SHARE, _MOST_GROWTH = 3, 12, 0.15, 3.0
_FADE, _REST = 0.05, 0.06
"""The shares of the horizon in which it fades in or out, and in which it rests at the end."""
_NOISE, _NUDGE, _BLOCK = 1e-3, 0.05, 4
_PLAUSIBLE = 0.5
"""What a scene's zero stands for, as a share of the joint's inertia."""
# A robot may have far less loss than its scene, and another inertia. These are in prior spreads.
_FEARS: tuple[Mapping[str, float], ...] = (
    {},
    {"loss": -3.0, "armature": -1.5},
    {"loss": -3.0, "armature": 1.5},
)


@dataclass(frozen=True, eq=False)
class Sweep:
    """`values` is (rows, inputs). `gains` has the nats that its log gives of each parameter."""

    values: Array
    information: float
    gains: Mapping[str, float]


@dataclass(frozen=True, eq=False)
class Excitation:
    """Each candidate is a chirp for each input, perhaps on top of a slow sine."""

    space: Workspace
    time: Array

    def choose(self, rng: np.random.Generator, budget: Budget) -> Sweep:
        tops = sorted({min(top, 1 / (_ROWS_IN_A_PERIOD * self.time[1])) for top in _TOPS})
        waves = [self._waves(*each, rng) for each in product(tops, _CURVES, _SLOW_SHARES)]
        budget.begin("sizing sweeps to the limits", 0.5, _ROUNDS)
        sizes = [_FIRST_SHARE * self.space.reach + 0 * wave for wave, _ in waves]
        for _ in range(_ROUNDS):
            sizes = self._resized(waves, sizes, _FEARS[1:2], _MOST_GROWTH)[0]
            budget.spend(1)
        budget.begin("comparing what they would teach", 0.9, len(waves))
        worths = []
        for (wave, _), size in zip(waves, sizes, strict=True):
            worths.append(self.judged(self._commands(wave, size)).information)
            budget.spend(1)
        best = int(np.nanargmax(worths))
        size = sizes[best]
        for turn in range(_LAST_ROUNDS + 2):
            growth = _MOST_GROWTH if turn < 2 else 1.0
            (smaller,), load = self._resized([waves[best]], [size], _FEARS, growth)
            if load <= 1 and turn >= 2:
                return self.judged(self._commands(waves[best][0], size))
            size = smaller * (1 if turn < _LAST_ROUNDS / 2 else 0.7)
        raise self.space.refusal()

    def check(self) -> None:
        """Raises InputError unless the scene stays within its limits when nothing excites it."""
        if not self.space.holds(self._resting[0]):
            raise self.space.refusal()

    def judged(self, commands: Array) -> Sweep:
        """By the Fisher information, for sensors of a usual noise on all that moves."""
        priors, count = self._priors, len(self._priors)
        values = {
            p.name: p.from_axis(p.centre + _NUDGE * p.spread * (np.arange(count + 1) == i))
            for i, p in enumerate(priors, 1)
        }
        block = _BLOCK * can_linearise(self._system)
        (seen,) = self._run([commands], values, count + 1, self._measured, block)
        slopes = np.nan_to_num(seen[..., 1:] - seen[..., :1]).reshape(seen[..., 0].size, count)
        slopes /= _NUDGE * _NOISE
        _, sizes, ways = np.linalg.svd(slopes, full_matrices=False)
        gains = -np.log(1 / (1 + sizes**2) @ ways**2) / 2
        named = {p.name: float(gain) for p, gain in zip(priors, gains, strict=True)}
        return Sweep(commands, float(np.log1p(sizes**2).sum() / 2), named)

    @cached_property
    def _system(self) -> System:
        scene = self.space.scene
        stepping = Stepping(float(self.time[1]))
        return System(scene, Program.from_source(), self.space.inputs, stepping)

    @cached_property
    def _priors(self) -> list[Parameter]:
        table = engine_parameters(self.space.scene).values()
        priors = (each.prior for each in table if each.doubted and not each.members)
        return [
            replace(p, value=_PLAUSIBLE * p.size, spread=1) if p.on_bound else p for p in priors
        ]

    @cached_property
    def _measured(self) -> list[Channel]:
        names = self.space.scene.names
        assert names
        places = (
            Channel("", "pose", "body", body, axis) for body in names.free for axis in POSITION
        )
        return [*(c for c in self.space.channels if c.part == "pos"), *places]

    @cached_property
    def _fade(self) -> Array:
        """(rows, 1): from 0 to 1 and back, smoothly."""
        share = self.time / self.time[-1]
        rise = np.clip(np.minimum(share, 1 - _REST - share) / _FADE, 0, 1)
        return (1 - np.cos(np.pi * rise))[:, None] / 2

    @cached_property
    def _middle(self) -> Array:
        """The commands with no sweep: from rest to where there is room, and back."""
        space, share = self.space, self.time[:, None] / self.time[-1]
        way = np.abs(space.centre - space.rest)
        needed = np.maximum(_FADE, np.pi * way / (space.slews * self.time[-1]))
        rise = np.clip(np.minimum(share, 1 - _REST - share) / needed, 0, 1)
        return space.rest + (space.centre - space.rest) * (1 - np.cos(np.pi * rise)) / 2

    @cached_property
    def _resting(self) -> Array:
        """(fears, channels, rows)."""
        values = self._feared(_FEARS)
        (seen,) = self._run([self._middle], values, len(_FEARS), self.space.channels)
        return np.moveaxis(seen, -1, 0)

    def _waves(
        self, top: float, curve: int, slow: float, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """(rows, inputs) from -1 to 1, and each input's number of periods so far."""
        count, horizon = len(self.space.inputs), self.time[-1]
        share = self.time[:, None] / horizon
        # Inputs sweep at different paces, and half of them downward, so that none mimics another.
        share = np.where(np.arange(count) % 2, 1 - share, share)
        lowest, tops = min(2 / horizon, top / 4), top * rng.uniform(0.7, 1, count)
        periods = np.cumsum(lowest + (tops - lowest) * share**curve, axis=0) * self.time[1]
        phases, pace = rng.random((2, count)), lowest * rng.uniform(1, 2, count)
        under = slow * np.sin(2 * np.pi * (pace * self.time[:, None] + phases[1]))
        return (np.sin(2 * np.pi * (periods + phases[0])) + under) / (1 + slow), periods

    def _commands(self, wave: Array, size: Array) -> Array:
        return self._middle + self._fade * size * wave

    def _resized(
        self,
        waves: Sequence[tuple[Array, Array]],
        sizes: Sequence[Array],
        fears: Sequence[Mapping[str, float]],
        growth: float,
    ) -> tuple[list[Array], float]:
        """Sizes that bring each period nearer to its tightest limit, and the worst load before."""
        commands = [self._commands(w, size) for (w, _), size in zip(waves, sizes, strict=True)]
        runs = self._run(commands, self._feared(fears), len(fears), self.space.channels)
        resting, found, worst = self._resting[[_FEARS.index(f) for f in fears]], [], 0.0
        for (_, periods), size, own, seen in zip(waves, sizes, commands, runs, strict=True):
            loads = [
                self.space.loads(own, self._middle, path, still, self.time[1])
                for path, still in zip(np.moveaxis(seen, -1, 0), resting, strict=True)
            ]
            load = np.max(loads, axis=0)
            worst = max(worst, float(load.max()))
            peaks = np.column_stack([*map(_envelope, load.T, periods.T)])
            found.append(size * np.minimum(0.95 / peaks.clip(1e-9), growth))
        return found, worst

    def _feared(self, fears: Sequence[Mapping[str, float]]) -> dict[str, Array]:
        kinds = {"damping": "loss", "frictionloss": "loss", "armature": "armature"}
        return {
            p.name: p.value * np.exp([p.spread * fear.get(kind, 0) for fear in fears])
            for p in self._priors
            if (kind := kinds.get(p.name.rpartition(".")[2]))
        }

    def _run(
        self,
        commands: Sequence[Array],
        values: Mapping[str, Array],
        each: int,
        channels: Sequence[Channel],
        block: int = 0,
    ) -> list[Array]:
        system, start = self._system, self.space.scene.start
        tiled = {name: np.tile(own, len(commands)) for name, own in values.items()}
        sim = Simulator(system, each * len(commands), tiled)
        ctrl = start.ctrl.copy()
        ctrl[[self.space.scene.controls[c.key].address for c in self.space.inputs]] = (
            self.space.rest
        )
        qpos, qvel, ctrl = (
            np.tile(own, (sim.size, 1)) for own in (start.qpos, 0 * start.qvel, ctrl)
        )
        sim.place(Start(qpos, qvel, ctrl=ctrl))
        inputs = Inputs.of([(self.time, own) for own in commands], system.dt)
        timetables = [Timetable(self.time, system.dt)] * len(commands)
        return rollout(sim, inputs, timetables, [each] * len(commands), channels, block=block)


def _envelope(load: Array, periods: Array) -> Array:
    """A smooth curve over the peaks, on the scale of a sweep's own period."""
    cells = np.floor(4 * periods).astype(int)
    peaks = np.zeros(cells.max() + 1)
    np.maximum.at(peaks, cells, load)
    smooth = gaussian_filter1d(maximum_filter1d(peaks, 9), 1.5)
    return np.interp(4 * periods - 0.5, np.arange(len(peaks)), smooth)
