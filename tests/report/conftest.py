"""One small model and one short run, each with its report."""

import numpy as np
import pytest

import unmodeled

SCENE = """<mujoco><option timestep="0.01" integrator="RK4"/><worldbody><body name="puck">
<joint name="x" type="slide" axis="1 0 0"/><joint name="y" type="slide" axis="0 1 0"/>
<geom size="0.05" mass="1"/></body></worldbody></mujoco>"""
MODEL = '''\
from unmodeled import Hidden, Mechanism, Param


class Spring(Mechanism):
    """Pulls the puck home. </script><script>document.title = "taken"</script>"""

    stiffness = Param(3.0, low=0, unit="N/m")
    clock = Hidden(0.0, unit="s")

    def step(self, sim):
        self.clock = self.clock + sim.dt
        puck = sim.body("puck")
        puck.push(-self.stiffness * puck.pos)
'''
AGENT = """
from unmodeled.worlds import Call

def gust(tools):
    calls = [Call("pick", ("domino1",)), Call("place", ("lane",), (0.2, 0.0, 0.0, 0.0))]
    tools.act([*calls, Call("press", ("fan",)), Call("wait", (), (2.5,))], "</script><b>to see")
"""


@pytest.fixture(scope="session")
def spring(tmp_path_factory):
    """A folder with logs of a puck on a spring of 4 N/m, each half a swing long, and `model`."""
    folder, time = tmp_path_factory.mktemp("spring"), np.linspace(0, np.pi / 2, 41)
    (folder / "scene.xml").write_text(SCENE)
    (folder / "start.py").write_text(MODEL)
    for seed, start in enumerate([(0.3, -0.2), (-0.25, 0.3)]):
        places = np.outer(np.cos(2 * time), start)
        places += np.random.default_rng(seed).normal(0, 2e-4, places.shape)
        table, header = np.column_stack([time, places]), "time,puck.x,puck.y"
        np.savetxt(folder / f"<i>{seed}.csv", table, delimiter=",", header=header, comments="")
    given = {"scene": folder / "scene.xml", "start_from": folder / "start.py", "search": False}
    unmodeled.learn(sorted(folder.glob("*.csv")), **given, out=folder / "model")
    return folder


@pytest.fixture(scope="session")
def gust(tmp_path_factory):
    """A folder with `run` and `run.gif`, in which a domino is stood in the wind."""
    folder = tmp_path_factory.mktemp("gust")
    (folder / "own.py").write_text(AGENT)
    agent = f"{folder / 'own.py'}:gust"
    unmodeled.run("fan-domino", agent=agent, out=folder / "run", video=folder / "run.gif")
    return folder
