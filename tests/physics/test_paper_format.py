"""Programs in the paper's format, written here so that the tests stand without the paper's own."""

import pickle
import sys

import numpy as np
import pytest

import unmodeled
from unmodeled._logs.log import Channel
from unmodeled._physics.program import ModelFileError, Program
from unmodeled._physics.scene import Scene
from unmodeled._simulate.check import check_program
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Start
from unmodeled._simulate.system import Stepping, System

SCENE = """<mujoco><option gravity="0 0 0" timestep="0.0041666666666666666"/><worldbody>
  <body name="cart1"><freejoint/><geom type="box" size=".1 .02 .03" mass="1"/></body>
  <body name="cart2" pos="0 1 0"><freejoint/><geom type="box" size=".1 .02 .03" mass="1"/></body>
</worldbody></mujoco>"""
COUPLING = '''"""Couples two carts for a while. The rest is no summary."""
from predicators.code_sim_learning.fit_space import ParamSpec


class Coupling(BaseSimulator):
    AGENT_PARAM_SPECS = [
        ParamSpec("reach", 0.3, lo=0.1, hi=0.6),
        ParamSpec("steps", 3, lo=1, hi=50, discrete=True),
    ]
    MODEL_STATE_INIT = {"calls": [], "held": 0}

    @classmethod
    def update_model_state(cls, observation, model_state, params, action):
        first = next(each for each in observation if each.type.name == "cart")
        model_state["calls"].append("update")
        model_state["half"] = observation.get(first, "half_z")
        model_state["held"] += observation.get(first, "x") > params["reach"]

    def _domain_specific_step(self):
        self.model_state["calls"].append("step")
        coupled = 0 < self.model_state["held"] <= self.agent_param("steps")
        self.restore_model_attachments([("cart1", "cart2")] * int(coupled))

    def restore_model_state(self):
        self.model_state["calls"].append("restore")


RESIDUAL_ENV = Coupling
'''


def started(values, source=COUPLING, size=2):
    scene = Scene.from_xml(SCENE)
    system = System(scene, Program.from_source(source), (Channel("go", "input"),), Stepping(1 / 24))
    check_program(system)
    sim, qvel = Simulator(system, size, values), np.zeros((size, 12))
    qvel[:, 0] = 1
    sim.place(Start(np.tile(scene.start.qpos, (size, 1)), qvel))
    return sim


def seen(sim):
    return sim.view(np.zeros((1, sim.size)))


def run(sim, ticks):
    welded = []
    for _ in range(ticks):
        sim.step(np.zeros((1, sim.size)), 10)
        view = seen(sim)
        welded.append(view.welded(view.body("cart1"), view.body("cart2")))
    return np.array(welded)


def remembered(sim):
    return pickle.loads(sim.state.parts["pickles"]["Coupling.model_state"][0])["model_state"]


def test_it_loads_with_its_name_summary_and_parameters():
    program = Program.from_source(COUPLING)
    assert program.summaries == {"Coupling": "Couples two carts for a while."}
    reach, steps = program.parameters.values()
    assert (reach.name, reach.value, reach.low, reach.high) == ("Coupling.reach", 0.3, 0.1, 0.6)
    assert steps.choices == tuple(range(1, 51))
    assert "predicators" not in sys.modules


def test_calls_come_in_the_papers_order_twelve_times_a_second():
    sim = started({})
    run(sim, 5)
    assert remembered(sim)["calls"] == ["restore", "update", "step", "update", "step"]
    assert remembered(sim)["half"] == pytest.approx(0.03)
    saved = sim.snapshot()
    run(sim, 4)
    sim.restore(saved)
    run(sim, 2)
    assert remembered(sim)["calls"][5:] == ["restore", "update", "step"]


def test_each_simulation_welds_and_parts_by_its_own_values():
    sim = started({"Coupling.reach": np.array([0.2, 0.45]), "Coupling.steps": np.array([3, 2])})
    welded = run(sim, 24)
    assert [np.flatnonzero(own).tolist() for own in welded.T] == [[*range(6, 12)], [*range(12, 16)]]
    assert (seen(sim).body("cart2").speed > 0.01).all()


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"half_z"', '"half_w"', r"line 16: cart1 has no feature 'half_w'"),
        ("lo=0.1, hi=0.6", "lo=0.4, hi=0.6", "AGENT_PARAM_SPECS: the guess 0.3 is outside"),
        ('"cart2")]', '"truck")]', "no body 'truck'"),
    ],
)
def test_its_mistakes_are_named(old, new, said):
    with pytest.raises(ModelFileError, match=said):
        run(started({}, COUPLING.replace(old, new)), 12)


def test_learn_fits_its_threshold_and_the_saved_model_predicts(tmp_path):
    source = COUPLING.replace("lo=1, hi=50, discrete=True", "lo=1, hi=90").replace(", 3,", ", 80,")
    sim, rows = started({"Coupling.reach": 0.45}, source, 1), []
    for tick in range(30):
        places = [axis[0] for name in ("cart1", "cart2") for axis in seen(sim).body(name).pos[:2]]
        rows.append([tick / 24, *places, seen(sim).body("cart1").vel[0, 0]])
        run(sim, 1)
    rows = np.array(rows) + np.random.default_rng(0).normal(0, [0] + [1e-3] * 5, (30, 6))
    header = "time,cart1.x,cart1.y,cart2.x,cart2.y,cart1.vx"
    np.savetxt(tmp_path / "log.csv", rows, delimiter=",", header=header, comments="")
    (tmp_path / "scene.xml").write_text(SCENE)
    (tmp_path / "simulator.py").write_text(source)
    options = {"scene": tmp_path / "scene.xml", "start_from": tmp_path / "simulator.py"}
    unmodeled.learn(tmp_path / "log.csv", search=False, out=tmp_path / "model", **options)
    model = unmodeled.load(tmp_path / "model")
    assert model.source == source
    assert 5 / 12 < model.parameters["Coupling.reach"].median < 6 / 12
