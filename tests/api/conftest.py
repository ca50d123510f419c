"""A tank with no scene: a pump fills it, a valve that is open or shut drains it, and it leaks."""

import numpy as np
import pytest

import unmodeled

TANK = '''\
from unmodeled import Mechanism, Param


class Tank(Mechanism):
    """Fills, drains and leaks."""

    fill = Param(1.0, low=0, unit="cm/s")
    drain = Param(1.0, low=0, unit="cm/s")
    leak = Param(0.2, low=0, unit="1/s")

    def step(self, sim):
        level = sim.reading("Water level")
        flow = self.fill * sim.input("pump") - self.drain * sim.input("valve")
        level.change(flow - self.leak * level.value)
'''


def tank_levels(time, pump, valve, start):
    """The exact level at each of `time`."""
    levels = [start]
    for gap, p, v in zip(np.diff(time), pump, valve, strict=False):
        steady = (2 * p - 1.5 * v) / 0.1
        levels.append(steady + (levels[-1] - steady) * np.exp(-0.1 * gap))
    return np.array(levels)


@pytest.fixture(scope="session")
def truth():
    return tank_levels


@pytest.fixture(scope="session")
def tank(tmp_path_factory):
    """A folder with log.csv, whose clock is in milliseconds, and the model learned from it."""
    folder = tmp_path_factory.mktemp("tank")
    time = np.arange(301) * 0.1
    pump = np.interp(time, [0, 2, 6, 10, 14, 18, 22, 26], [0, 0, 1, 1, 0, 0.8, 0.8, 0])
    valve = ((time > 8) & (time < 12) | (time > 19) & (time < 21)).astype(float)
    level = tank_levels(time, pump, valve, 5.0) + np.random.default_rng(0).normal(0, 0.02, 301)
    rows = [
        f"{1000 * t:.0f},{p},{v},{h},\n"
        for t, p, v, h in zip(time, pump, valve, level, strict=True)
    ]
    (folder / "log.csv").write_text("time,pump,valve,Water level (cm),spare\n" + "".join(rows))
    (folder / "tank.py").write_text(TANK)
    unmodeled.learn(
        folder / "log.csv",
        inputs=["pump", "valve"],
        units={"time": "ms"},
        start_from=folder / "tank.py",
        search=False,
        out=folder / "model",
    )
    return folder
