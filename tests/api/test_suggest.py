"""Experiments on two heated blocks with no scene, where the best one is known."""

import json
import shutil

import numpy as np
import pytest

import unmodeled

BLOCKS = '''\
from unmodeled import Mechanism, Param


class Heat(Mechanism):
    """Each heater warms its own block."""

    left = Param(1.0, low=0)
    right = Param(1.0, low=0)

    def step(self, sim):
        sim.reading("a").change(self.left * sim.input("u"))
        sim.reading("b").change(self.right * sim.input("v"))
'''
NOISE, TIME = 0.05, np.arange(41) * 0.1
FULL = {"u": (0, 1), "v": (0, 1)}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """`u` was on for 2 s and `v` barely at all. `spare` never moved."""
    folder = tmp_path_factory.mktemp("blocks")
    u, v = 1.0 * ((TIME > 0.95) & (TIME < 2.95)), 0.05 * ((TIME > 0.95) & (TIME < 2.95))
    a, b = (0.1 * (np.cumsum(x) - x) for x in (u, v))
    a, b = np.array([a, b]) + np.random.default_rng(0).normal(0, NOISE, (2, len(TIME)))
    table = np.column_stack([TIME, u, v, 0 * u, a, b])
    np.savetxt(folder / "log.csv", table, delimiter=",", header="time,u,v,spare,a,b", comments="")
    (folder / "heat.py").write_text(BLOCKS)
    unmodeled.learn(
        folder / "log.csv",
        inputs=["u", "v", "spare"],
        noise={"a": NOISE, "b": NOISE},
        start_from=folder / "heat.py",
        search=False,
    ).save(folder / "model")
    return folder


def suggest(folder, model="model", **options):
    return unmodeled.load(folder / model).suggest(folder / "log.csv", horizon=2, **options)


def dose(made, name):
    return np.diff(made.time) @ made.inputs[name][:-1]


def test_it_drives_what_is_least_known_and_expects_the_right_gain(folder):
    made = suggest(folder, limits={"u": (0, 0), "v": (0, 1)})
    assert dose(made, "v") > 1.8
    assert made.teaches == ["Heat.right"]
    right = unmodeled.load(folder / "model").parameters["Heat.right"]
    sd = (right.hi - right.lo) / 3.29
    ramp = np.arange(1, 21) * 0.1
    assert made.information == pytest.approx(np.log1p(sd**2 * ramp @ ramp / NOISE**2) / 2, abs=0.3)


def test_a_goal_turns_it_to_what_the_goal_needs(folder):
    # One heater at a time, so that it has to choose.
    options = {"limits": FULL, "keep": "u + v < 1.01"}
    free, aimed = suggest(folder, **options), suggest(folder, goal="abs(a - 3.5) < 0.1", **options)
    assert free.teaches[0] == "Heat.right"
    assert aimed.teaches == ["Heat.left"]
    assert dose(aimed, "u") > 1.7
    assert dose(free, "v") > dose(aimed, "v") + 0.2


def test_keep_holds_with_room_for_what_is_not_known(folder):
    made = suggest(folder, limits=FULL, keep="b < 1")
    assert 0.3 < dose(made, "v") < 0.85
    assert made.kept > 0.95


def test_an_untried_input_needs_a_range_and_is_then_switched_on_and_off(folder):
    held = suggest(folder)
    assert not held.inputs["spare"].any()
    assert "--limit 'spare=LO:HI'" in held.warnings[0]
    assert held.inputs["v"].max() <= 0.05
    made = suggest(folder, limits={"spare": (0, 3)})
    assert made.tries == ["spare"]
    assert (made.inputs["spare"].min(), made.inputs["spare"].max()) == (0, 3)
    assert "the input 'spare' runs from 0 to 3" in made.warnings[-1].partition("untested:")[2]


def test_it_goes_where_rivals_part(folder):
    """The rival agrees at 0 and 1, the only levels seen, so only a level between can tell."""
    shutil.copytree(folder / "model", folder / "rivals")
    stored = json.loads((folder / "rivals/belief.json").read_text())
    (first,) = stored["hypotheses"]
    squared = first["source"].replace('input("u")', 'input("u") ** 2')
    stored["hypotheses"].append({**first, "source": squared})
    (folder / "rivals/belief.json").write_text(json.dumps(stored))
    made = suggest(folder, "rivals", limits={"u": (0, 1)})
    assert ((made.inputs["u"] > 0.15) & (made.inputs["u"] < 0.9)).any()
    assert made.about_rivals == pytest.approx(np.log(2), abs=0.1)
