"""What the search makes of one fitted model: its linear model, its moves and its text."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import unmodeled
from unmodeled._discover.edits import Moves
from unmodeled._discover.grammar.geometry import AXES
from unmodeled._discover.grammar.memories import LATCH, RESONANCE
from unmodeled._discover.grammar.shapes import OFFSET, SHAPES
from unmodeled._discover.grammar.structure import Term
from unmodeled._discover.scoring.candidate_score import scored
from unmodeled._discover.scoring.dictionary import Factors
from unmodeled._discover.search.best_first import Search

TABLE = """<mujoco><option timestep="0.005"/><worldbody><geom type="plane" size="9 9 1"/>
<body name="puck" pos="0 0 0.02"><freejoint/>
<geom type="box" size="0.05 0.05 0.02" mass="0.2" friction="0.05" priority="1"/></body>
</worldbody></mujoco>"""


@pytest.fixture
def unsearched(monkeypatch):
    """The candidate from which `learn` would search."""

    class ArrivedError(Exception):
        pass

    def stop(plain, *_):
        raise ArrivedError(plain)

    def of(logs, **options):
        monkeypatch.setattr("unmodeled._discover.learn.discover", stop)
        with pytest.raises(ArrivedError) as caught:
            unmodeled.learn(logs, **options)
        return caught.value.args[0]

    return of


def rate_and_input(now):
    (slot,) = (slot for slot in now.vocabulary.slots if slot.effect.kind == "rate")
    return slot.effect, next(x for x in slot.signals if x.reads("input"))


def test_a_search_completes_a_model_with_a_law_that_another_found(lab, unsearched):
    logs = []
    for _ in range(3):
        pump = lab.steps(100, hold=5) * np.linspace(0.4, 1, 100)
        level = 0.2 * np.cumsum([0, *(np.maximum.accumulate(pump) > 0.6)[:-1]])
        logs.append(lab.log(0.2, {"pump": pump}, {"level": level}, 0.02))
    now = unsearched(logs, inputs=["pump"])
    effect, pump = rate_and_input(now)
    regression = now.linearised([effect])
    first, latch = scored(regression, regression.solve([])), LATCH(pump, at=[0.6])
    known = [Term(effect, None, (x,)) for x in (pump, latch)]
    moves = Moves(Factors(now.samples), now.vocabulary.slots, np.random.default_rng(0), known)
    search = Search(moves, first, Counter(), ())
    search.apply(first, *(move for move in search.untried[first] if move.kind == "borrow"))
    ((term, rate),) = search.best.structure.coefficients.items()
    assert (term.key, rate) == (known[1].key, pytest.approx(1, rel=0.02))


def test_a_memory_that_blows_up_in_the_samples_is_still_written_as_a_model(lab, unsearched):
    now = unsearched([lab.plant(lambda level, pump: pump - level, 1, 0.01)], inputs=["pump"])
    effect, pump = rate_and_input(now)
    stiff = OFFSET(RESONANCE(pump, at=[300, 5]), at=[0.4])
    with np.errstate(all="ignore"):
        assert not np.isfinite(now.samples.of(stiff)).all()
        terms = {Term(effect, None, (stiff,)): 1.0}
        _, program = now.written(replace(now.structure, coefficients=terms))
    assert [p.spread for name, p in program.parameters.items() if name.endswith(".rest")] == [0.4]


def test_a_force_that_the_floor_takes_up_has_no_response(lab, unsearched):
    def blow(model, data, inputs):
        data.xfrc_applied[1, :2] = 0.3 * inputs["fan"], 0.2 * inputs["fan"]

    inputs = {"fan": lab.steps(60, 0.2, 1)}
    x, y, *_ = lab.run(TABLE, inputs, blow, 60)
    log = lab.log(0.04, inputs, {"puck.x": x, "puck.y": y}, 0.001)
    now = unsearched([log], scene=lab.write("scene.xml", TABLE), inputs=["fan"])
    (push,) = (slot.effect for slot in now.vocabulary.slots if slot.effect.kind == "push")
    regression = now.linearised([push])
    assert [regression.columns(Term(push, axis)).any() for axis in AXES] == [True, True, False]


@pytest.mark.parametrize("count", [1, 2])
def test_a_wave_in_time_needs_more_than_one_log(lab, unsearched, count):
    logs = [lab.plant(lambda level, pump: pump - level, 1, 0.01) for _ in range(count)]
    now, (wave,) = unsearched(logs, inputs=["pump"]), (f for f in SHAPES if f.name == "wave")
    (clock,) = (x for x in now.vocabulary.given if x.reads("time"))
    assert bool(now.samples.starts(wave, clock)) == (count > 1)


@pytest.mark.parametrize(("column", "in_doubt"), [("rail.effort", False), ("push", True)])
def test_a_measured_force_sets_the_unit_and_a_command_does_not(lab, unsearched, column, in_doubt):
    motor = '<actuator><motor name="push" joint="rail"/></actuator>' * in_doubt
    scene = f"""<mujoco><worldbody><body><joint name="rail" type="slide" axis="1 0 0"/>
    <geom size="0.05" mass="1"/></body></worldbody>{motor}</mujoco>"""
    log = lab.log(0.04, {column: lab.steps(60, -1, 1)}, {"rail.pos": lab.steps(60)}, 0.001)
    setup = unsearched([log], scene=lab.write("scene.xml", scene)).setup
    assert any(name.endswith(".gainprm") for name in setup.engine)
    assert any(name.endswith(".gainprm") for name in setup.adjustable) == in_doubt
