"""Following a live episode: an ensemble Kalman filter over its state, hidden quantities included.

Each member keeps its own draw of the parameters. One filter over both would collapse.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from unmodeled._estimate.budget import Budget
from unmodeled._estimate.episodes.episode import LONGEST_GAP, STEPS_IN_A_GAP, Episode
from unmodeled._estimate.filtering import noise
from unmodeled._estimate.filtering.state_estimation import known_data, locate
from unmodeled._estimate.posterior.belief import Belief
from unmodeled._estimate.posterior.discrepancy import Discrepancy
from unmodeled._logs.log import Channel, Log
from unmodeled._physics.measure import Comparison
from unmodeled._physics.scene import Scene
from unmodeled._simulate.coordinates import Coordinates
from unmodeled._simulate.inputs import Inputs
from unmodeled._simulate.rollout import Timetable, rollout
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.system import System
from unmodeled._types import Array

MEMBERS = 128
# No row shows a velocity, so the first few are fitted together before the filter takes over.
_ROWS_FITTED, _ROWS_OF_A_CURVE = 8, 4
# Of the whitened errors' running mean square.
_ROWS_REMEMBERED, _AN_OUTLIER, _CONTRADICTING = 10, 12.0, 4.0
# In units of the process noise that shows as much as the sensors' own.
_FIRST_MORE, _MOST_MORE = 1e-3, 1e3


class OnlineFilter:
    """Rows have a value for each of the belief's channels, with NaN where none was measured.

    Members get the process noise of training. While the rows surprise them they get more, and
    `contradicted` says that this has been needed.
    """

    def __init__(
        self, belief: Belief, scene: Scene, watched: Sequence[Channel], rng: np.random.Generator
    ) -> None:
        self._belief, self._hypothesis, self._rng = belief, belief.hypotheses[0], rng
        program, channels = self._hypothesis.program, belief.channels
        self._system = System(scene, program, channels, self._hypothesis.stepping)
        self._is_input = np.array([channel.role == "input" for channel in channels])
        self._measured = [channel for channel in channels if channel.role != "input"]
        self._shown = [*self._measured, *watched]
        self._comparison = Comparison(scene, self._measured)
        self._noise = np.array([belief.facts[channel.key].noise for channel in self._measured])
        self._sim = Simulator(self._system, MEMBERS, self._hypothesis.take(np.arange(MEMBERS)))
        self._coordinates: Coordinates | None = None
        self._noticed: dict[str, float] = {}
        self._surprise, self._more, self.contradicted = 1.0, 0.0, False
        self._times: list[float] = []
        self._rows: list[Array] = []
        self._count, self._tick = 0, 0

    @property
    def longest_gap(self) -> float:
        """The most seconds that may pass between two rows."""
        return max(STEPS_IN_A_GAP * self._system.dt, LONGEST_GAP * self._system.stepping.interval)

    def update(self, since: float, row: Array) -> dict[str, Array]:
        """Each live member's channels and hidden states, `since` seconds after the first row."""
        self._times, self._rows = [*self._times, since], [*self._rows, row]
        self._count += 1
        if self._count <= _ROWS_FITTED:
            self._fit_the_start()
        else:
            self._advance()
            self._correct(row[~self._is_input])
        shown, hidden = self._look()
        alive = ~self._sim.failed & np.isfinite(shown).all(axis=0)
        named = dict(zip((channel.name for channel in self._shown), shown, strict=True))
        return {name: values[alive] for name, values in (named | hidden).items()}

    def _fit_the_start(self) -> None:
        log = Log("the episode", np.array(self._times), self._belief.channels, np.array(self._rows))
        data = known_data(self._belief, [Episode(self._system.scene, log)])
        draws = np.arange(MEMBERS)
        located = locate(self._hypothesis, data, [self._count], draws, self._rng, Budget())
        self._sim.restore(located.final_state())
        self._tick = round(self._times[-1] / self._system.dt)
        if self._count == _ROWS_FITTED:
            self._coordinates = located.coordinates(located.observer.sections[0])
            self._noticed = located.noticed

    def _course(self, seconds: Array) -> tuple[Inputs, list[Timetable]]:
        """The inputs and some times, on the clock of the simulations as they stand."""
        dt, inputs = self._system.dt, np.array(self._rows)[:, self._is_input]
        series = np.array(self._times) - self._tick * dt, inputs
        timetable = Timetable(np.maximum(seconds - self._tick * dt, 0), dt)
        return Inputs.of([series], dt, self._system.smooth_inputs), [timetable]

    def _advance(self) -> None:
        """To the last step that is not after the newest row. Old rows are then let go."""
        dt, now = self._system.dt, self._times[-1]
        tick = max(int(now / dt + 1e-3), self._tick)
        self._disturb((tick - self._tick) * dt)
        rollout(self._sim, *self._course(np.array([tick * dt])), [MEMBERS], [])
        self._tick = tick
        first = max(int(np.searchsorted(self._times, tick * dt)) - _ROWS_OF_A_CURVE, 0)
        del self._times[:first], self._rows[:first]

    def _disturb(self, seconds: float) -> None:
        sim, coordinates, known = self._sim, self._coordinates, self._hypothesis.noise.process
        assert coordinates
        white = {name: known.get(name, 0) + self._more * q for name, q in self._noticed.items()}
        states = coordinates.read(sim.engine, sim.state)
        given = states[[sim.failed.argmin()]], np.array([seconds]), MEMBERS, self._rng
        shocks = Discrepancy(white).shocks(self._system, coordinates, *given)
        coordinates.write(sim.engine, sim.state, coordinates.moved(states, shocks[:, 0]))

    def _adapt(self, errors: Array, sigmas: Array) -> None:
        squares = errors.mean(axis=1) ** 2 / (errors.var(axis=1) + sigmas**2)
        self._surprise += (min(squares.mean(), _AN_OUTLIER) - self._surprise) / _ROWS_REMEMBERED
        if self._surprise > _CONTRADICTING:
            self._more, self.contradicted = min(max(3 * self._more, _FIRST_MORE), _MOST_MORE), True
        elif self._surprise < 1:
            self._more *= 1 - 1 / _ROWS_REMEMBERED

    def _look(self) -> tuple[Array, dict[str, Array]]:
        """What would be measured at the newest row, and the hidden states. Nothing moves on."""
        sim, before, count = self._sim, self._sim.snapshot(), len(self._measured)
        shown = rollout(sim, *self._course(np.array(self._times[-1:])), [MEMBERS], self._shown)
        sim.restore(before)
        now = shown[0][:, 0]
        now[:count] = self._comparison.aligned(now[:count], now[:count, :1])
        return now, dict(_components(before.parts["hidden"]))

    def _correct(self, measured: Array) -> None:
        sim = self._sim
        errors = self._comparison.difference(self._look()[0][: len(measured)], measured[:, None])
        seen = np.isfinite(measured)
        alive = ~sim.failed & np.isfinite(errors[seen]).all(axis=0)
        if alive.sum() < 3 or not seen.any():
            return
        self._adapt(errors[seen][:, alive], self._noise[seen])
        motion = [sim.engine.state[field].T for field in ("qpos", "qvel", "act")]
        arrays = [array for array in (*motion, *sim.state.numbers()) if array.size]
        state = np.concatenate([array.reshape(-1, MEMBERS) for array in arrays])
        state[:, alive] = assimilated(state[:, alive], errors[seen][:, alive], self._noise[seen])
        edges = np.cumsum([array.size // MEMBERS for array in arrays])[:-1]
        for array, values in zip(arrays, np.split(state, edges), strict=True):
            array[...] = values.reshape(array.shape)
        sim.engine.moved()


def _components(hidden: Mapping[str, Array]) -> Iterator[tuple[str, Array]]:
    for name, values in hidden.items():
        parts = [name] if values.ndim == 1 else [f"{name}.{axis}" for axis in "xyz"]
        yield from zip(parts, values.reshape(-1, MEMBERS), strict=True)


def assimilated(state: Array, errors: Array, sigmas: Array) -> Array:
    """Members (numbers, n) after a row that they miss by `errors` (channels, n).

    This is the square-root form, a channel at a time. An outlier counts for less, as in a fit, and
    a number that has had only two values, such as a latch, keeps to them.
    """
    low, high = state.min(axis=1, keepdims=True), state.max(axis=1, keepdims=True)
    switches = ((state == low) | (state == high)).all(axis=1)
    both = np.concatenate([errors, state])
    for i, sigma in enumerate(sigmas):
        away = both - both.mean(axis=1, keepdims=True)
        spread, miss = away[i].var(ddof=1), both[i].mean()
        variance = sigma**2 / min(float(noise.weight(miss / np.sqrt(spread + sigma**2) / 2)), 1)
        gain = away @ away[i] / (away.shape[1] - 1) / (spread + variance)
        shrink = 1 / (1 + np.sqrt(variance / (spread + variance)))
        both -= np.outer(gain, miss + shrink * away[i])
    state = both[len(errors) :]
    return np.where(switches[:, None], np.where(state > (low + high) / 2, high, low), state)
