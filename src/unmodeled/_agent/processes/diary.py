"""An episode as known paths and measured readings."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.ndimage import median_filter

from unmodeled._logs.log import Log
from unmodeled._physics.program import Program
from unmodeled._physics.scene import Scene
from unmodeled._physics.view import Sim
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Start
from unmodeled._simulate.system import Stepping, System
from unmodeled._types import Array

_SIGMAS_OF_A_CHANGE, _ROWS_SMOOTHED = 3.0, 7


@dataclass(frozen=True, eq=False)
class Diary:
    """`qpos` is (rows, nq). `noise` has each reading's, which is 0 if it is exact.

    `attainable` has the levels that some readings are known to be able to reach.
    """

    scene: Scene
    log: Log
    qpos: Array
    noise: Mapping[str, float]
    attainable: Mapping[str, float] = field(default_factory=dict)

    @property
    def dt(self) -> float:
        return float(self.log.time[1] - self.log.time[0])

    @cached_property
    def sim(self) -> Sim:
        """One simulation for each row, so that a gate is read as a model file reads it."""
        system = System(self.scene, Program.from_source(), self.log.channels, Stepping(self.dt))
        sim = Simulator(system, len(self.qpos))
        readings = {name.casefold(): self.smoothed(name) for name in self.noise}
        sim.place(Start(self.qpos, np.zeros((len(self.qpos), self.scene.model.nv)), readings))
        return sim.view(self.log.columns(system.inputs).T)

    @cached_property
    def bodies(self) -> dict[str, list[str]]:
        """The names of the loose bodies, by kind."""
        kinds: dict[str, list[str]] = {}
        for body in np.flatnonzero(self.scene.moving).tolist():
            kinds.setdefault(self.scene.kind(body), []).append(self.scene.model.body(body).name)
        return kinds

    def measured(self, name: str) -> Array:
        return self.log.values[:, [channel.name for channel in self.log.channels].index(name)]

    def smoothed(self, name: str) -> Array:
        values = self.measured(name)
        return median_filter(values, _ROWS_SMOOTHED, mode="mirror") if self.noise[name] else values

    def slack(self, name: str) -> float:
        """The least change in a smoothed reading that is no noise."""
        return _SIGMAS_OF_A_CHANGE * self.noise[name] + 1e-9

    def rose(self, name: str) -> bool:
        values = self.smoothed(name)
        return bool(values.max() > np.median(values[:_ROWS_SMOOTHED]) + self.slack(name))

    def fall(self, name: str) -> int | None:
        """The first row at which a reading has lost most of what it gained."""
        values = self.smoothed(name)
        peaks = np.maximum.accumulate(values)
        fallen = (values < peaks / 3) & (peaks - values > 2 * self.slack(name))
        return int(fallen.argmax()) if fallen.any() else None
