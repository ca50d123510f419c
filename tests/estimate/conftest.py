"""Small problems with no scene, fitted as `learn` fits them."""

import textwrap

import numpy as np
import pytest

from unmodeled._discover.learn import learn
from unmodeled._discover.method import Method
from unmodeled._estimate.budget import Budget
from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.episodes.episode import Episode
from unmodeled._logs.log import Channel, Log
from unmodeled._physics.program import Program
from unmodeled._physics.scene import Scene

HEAD = "import numpy as np\nfrom unmodeled import Mechanism, Param\nclass Law(Mechanism):\n"


class Bench:
    """Logs have the inputs `u` and `v` and the reading `y`, ten rows a second."""

    CHANNELS = (Channel("u", "input"), Channel("v", "input"), Channel("y", "reading"))
    SCENE = Scene.absent()

    def episode(self, u, v, y, name="log"):
        table = np.column_stack(np.broadcast_arrays(u, v, y)).astype(float)
        return Episode(self.SCENE, Log(name, np.arange(len(table)) / 10, self.CHANNELS, table))

    def program(self, effect, **parameters):
        """`effect` is a call on the reading, such as `report(self.a * u)`."""
        lines = [f"{name} = Param({text})" for name, text in parameters.items()]
        lines += [
            "def step(self, sim):",
            '    u, v, y = sim.input("u"), sim.input("v"), sim.reading("y")',
        ]
        return Program.from_source(
            HEAD + textwrap.indent("\n".join([*lines, f"    y.{effect}"]), "    ")
        )

    def learn(self, program, *logs, **method):
        episodes = tuple(self.episode(*log, name=f"{i}.csv") for i, log in enumerate(logs))
        method = Method(program, **{"search": False, **method})
        return learn(Data(episodes, self.CHANNELS), method, np.random.default_rng(0), Budget())

    @staticmethod
    def integral(rate):
        """From 0, of a rate that holds from each row to the next."""
        return (np.cumsum(rate) - rate) / 10

    @staticmethod
    def steps(rng, rows=200):
        return rng.uniform(-1, 1, rows // 10).repeat(10)


@pytest.fixture(scope="session")
def bench():
    return Bench()


@pytest.fixture
def rng():
    return np.random.default_rng(1)
