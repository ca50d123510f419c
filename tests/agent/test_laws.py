"""What the agent writes after a few real trials, against the worlds' own constants."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from unmodeled._agent.processes.choose import _groups
from unmodeled._agent.processes.growth import Growth
from unmodeled._task.rehearsal import rehearse

from unmodeled._agent import readings
from unmodeled._agent.toolbox import Toolbox
from unmodeled._physics.program import Program
from unmodeled._robot.calls import Call
from unmodeled._worlds.builtin.balloons import hover
from unmodeled._worlds.registry import blueprint

PAPER = Path(__file__).resolve().parents[3] / "shared" / "paper" / "simulator.py"
BOTH_FACES = '''
class BothFaces(BaseSimulator):
    """Welds the first two spans once both are wet."""

    @classmethod
    def update_model_state(cls, observation, model_state, params, action):
        spans = [each for each in observation if each.name in ("span1", "span2")]
        ends = ([observation.get(span, f"glue_end_{end}") for end in "ab"] for span in spans)
        model_state["wet"] = all(map(any, ends))

    def _domain_specific_step(self):
        self.restore_model_attachments([("span1", "span2")] * self.model_state["wet"])
'''


def begun(name, seed=0, **options):
    world = blueprint(name)
    tools = Toolbox(world.world(seed), **options)
    tools.act([wait(0.75)])
    return tools, world.tasks(seed)[0]


def wait(seconds):
    return Call("wait", (), (seconds,))


def fitted(tools, ending):
    (found,) = (e.median for name, e in tools.model().parameters.items() if name.endswith(ending))
    return found


def test_filling_and_hidden_heat_are_learned_from_two_episodes():
    tools, task = begun("boil")
    tools.act(task.solution[5:])
    tools.reset()
    tools.act([*task.solution[:-1], wait(1.0), task.solution[-1]])
    version, truth = tools.fit(), task.values
    assert version.explained
    water, bubbling = version.mechanisms.values()
    assert "faucet is on" in water and "site faucet" in water
    assert "burner is on" in bubbling and "water is high enough" in bubbling
    assert fitted(tools, "Water.rate") == pytest.approx(truth["Water.rate"], rel=0.1)
    assert fitted(tools, "Bubbling.wait") == pytest.approx(0.85 / truth["Heat.rate"], abs=0.25)


def test_a_pause_below_the_goal_is_not_taken_for_a_ceiling():
    tools, task = begun("boil")
    tools.act([*task.solution[:3], wait(2.0), task.solution[4]])
    (series,) = _groups([readings.diary(tools.episode())])["jug", "water"]
    assert Growth((series,), "jug", ()).ceilings == (np.inf,)
    unasked = replace(series, diary=replace(series.diary, attainable={}))
    assert Growth((unasked,), "jug", ()).ceilings[0] == pytest.approx(0.45, abs=0.15)


def test_a_given_program_that_wants_both_faces_wet_is_refuted_and_replaced():
    tools, task = begun("bridge", start_from=Program.from_source(BOTH_FACES))
    joint = task.solution[:6]
    tools.act([*joint, wait(3.0)])
    assert [*tools.fit().mechanisms] == ["BothFaces"]
    tools.act(joint[4:])
    version = tools.fit()
    assert "Under BothFaces, span1.z" in tools.journal.entries[-1].text
    assert "welds the two" in [*version.mechanisms.values()][-1]
    assert fitted(tools, "Bond.seconds") == pytest.approx(task.values["Curing.seconds"], abs=0.3)


def test_under_the_papers_own_program_a_beam_is_glued_and_carried():
    if not PAPER.is_file():
        pytest.skip("the paper's program is not beside this checkout")
    task = blueprint("bridge").tasks(0)[0]
    back, lift, flush = task.solution[3:6]

    def dab(span, along):
        return Call("move_to", (span,), (along, 0.0, 0.035, 0.0)), wait(0.5)

    def plan(*dabs):
        return [Call("pick", ("bottle",)), *dabs, back, lift, flush, wait(0.5), lift]

    plans = [plan(*dab("span1", 0.04), *dab("span2", -0.04)), plan(*dab("span1", 0.04))]
    run = rehearse(task.level, Program.load(PAPER), {}, plans, start=task.start)
    assert run.failures == ("", "") and run.welds.tolist() == [1, 0]
    assert (run.final("span2.z") > 0.08).all()
    np.testing.assert_allclose(run.final("span1.z"), [run.final("span2.z")[0], 0.025], atol=0.01)


def test_latched_lifts_are_learned_well_enough_to_foresee_an_unseen_pair():
    tools, task = begun("balloons")
    for colours in (["gold"], ["green", "blue"], ["green"]):
        tools.act([c for name in colours for c in (Call("press", (name,)), wait(2.0))])
        tools.reset()
    version = tools.fit(search=True)
    assert version.explained
    pair = [Call("press", ("gold",)), wait(1.0), Call("press", ("blue",)), wait(5.0)]
    foreseen = tools.rehearse(pair, sketch=True).ends["pine.z"][1]
    assert foreseen == pytest.approx(hover(task.values, "pine", ["gold", "blue"]), abs=0.025)


def test_the_pushes_on_a_rolling_ball_are_learned_from_one_trial():
    """Push, drag and resistance trade off along a curve, which must not pass for jags."""
    tools, task = begun("fan", 2)
    tools.act(tools.suggest().calls)
    said = " ".join(tools.fit(search=True).mechanisms.values())
    for bank, way in (("east", "+x"), ("west", "-x"), ("north", "+y"), ("south", "-y")):
        assert f"along {way} while {bank} is on" in said
        ratio = fitted(tools, f"{bank.title()}Force.force") / fitted(tools, "ball.mass")
        assert ratio == pytest.approx(task.values["Wind.force"] / 0.01, rel=0.1)


def test_friction_is_learned_by_making_one_push_again():
    tools, task = begun("domino")
    tools.act(task.solution)
    version = tools.fit()
    assert version.explained
    assert fitted(tools, "domino.friction") == pytest.approx(*task.values.values(), rel=0.2)
    (written,) = Program.from_source(version.source).parameters.values()
    assert written.value == pytest.approx(fitted(tools, "domino.friction"), rel=1e-3)
