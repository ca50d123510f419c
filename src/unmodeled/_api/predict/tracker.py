"""`Tracker`: the state of a live episode, updated a row at a time."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real

import numpy as np

from unmodeled._errors import InputError, choices
from unmodeled._estimate.filtering.tracking import OnlineFilter
from unmodeled._estimate.posterior.belief import Belief
from unmodeled._logs.log import Channel
from unmodeled._logs.roles import resolve
from unmodeled._physics.scene import Scene


@dataclass(frozen=True)
class Tracked:
    """A quantity's median and central 90% interval."""

    median: float
    lo: float
    hi: float


class Tracker:
    """Follows one episode from its first row. Get one from `Model.track`."""

    def __init__(
        self, belief: Belief, scene: Scene, watch: Iterable[str], rng: np.random.Generator
    ) -> None:
        self._channels, self._scene = belief.channels, scene
        watched = [self._watched(name) for name in watch]
        self._filter = OnlineFilter(belief, scene, watched, rng)
        self._first = self._last = -math.inf
        idle = {key: control.start for key, control in scene.controls.items()}
        self._row = np.array([idle.get(c.key, np.nan) for c in self._channels])

    @property
    def warnings(self) -> list[str]:
        strays = "The rows have not followed the model, so the tracker has relied on it less."
        return [strays] * self._filter.contradicted

    def update(self, time: float, values: Mapping[str, float | None]) -> dict[str, Tracked]:
        """Take in one row, and give each hidden state and each channel as it is without noise.

        An input that is left out keeps its last value, and a measurement was not made.
        """
        if not (isinstance(time, Real) and self._last < time < math.inf):
            raise InputError(f"The time {time!r} is not a number of seconds after the last row's.")
        if -math.inf < self._last < time - self._filter.longest_gap:
            raise InputError(
                f"The clock jumps from {self._last:.12g} to {time:.12g}. Give times in seconds, "
                "or begin a new episode with `track`."
            )
        inputs = np.array([channel.role == "input" for channel in self._channels])
        row = np.where(inputs, self._row, np.nan)
        for name, value in values.items():
            place = self._place(name)
            if value is not None and not (isinstance(value, Real) and abs(value) != math.inf):
                raise InputError(f"{name} is {value!r}. Give a number, or None for no value.")
            row[place] = row[place] if value is None or math.isnan(value) else value
        if (unset := np.flatnonzero(inputs & np.isnan(row))).size:
            name = self._channels[int(unset[0])].name
            raise InputError(f"The first row has no value for the input {name}. Give it one.")
        self._first = time if self._last == -math.inf else self._first
        self._row, self._last = row, time
        members = self._filter.update(time - self._first, row)
        return {name: _summary(each) for name, each in members.items()}

    def _place(self, name: str) -> int:
        for place, channel in enumerate(self._channels):
            if channel.name.casefold() == name.casefold():
                return place
        found, keys = resolve(name, self._scene.names), [c.key for c in self._channels]
        if found is None or found.key not in keys:
            hint = choices(name, (channel.name for channel in self._channels), "channels")
            raise InputError(f"The model has no channel {name!r}. {hint}")
        return keys.index(found.key)

    def _watched(self, name: str) -> Channel:
        found = resolve(name, self._scene.names)
        if found is None or found.role in ("input", "reading"):
            raise InputError(
                f"{name!r} cannot be watched. Name a pose, a joint or a sensor of the scene, such "
                "as BODY.vx. Measured channels and hidden states are always given."
            )
        return found


def _summary(members: np.ndarray) -> Tracked:
    """NaN where every simulation has blown up."""
    if not len(members):
        return Tracked(math.nan, math.nan, math.nan)
    return Tracked(*np.quantile(members, [0.5, 0.05, 0.95]).tolist())
