import json
from dataclasses import asdict, replace

import pytest

from unmodeled._agent.toolbox import Toolbox
from unmodeled._arm.calls import Call
from unmodeled._errors import InputError
from unmodeled._physics.program import Program
from unmodeled._physics.update_source import restated
from unmodeled._worlds.builtin.pusher import PHYSICS
from unmodeled._worlds.registry import blueprint

STEP = Call("apply", (), (0.1, 0.0))


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (lambda tools: tools.act([]), "no calls"),
        (lambda tools: tools.act([STEP, Call("apply", (), (9.0, 0.0))]), "within -0.3 to 0.3"),
        (lambda tools: tools.rehearse([Call("jump")]), "no skill 'jump'"),
        (lambda tools: tools.write_model("class Broken(:"), "line 1"),
        (lambda tools: tools.fit(), "Act first"),
        (lambda tools: tools.adopt(3), "no version 3"),
        (lambda tools: tools.set_aside(["other"]), "no log 'other'"),
    ],
)
def test_a_bad_request_costs_nothing_and_changes_nothing(tools, request_, message):
    with pytest.raises(InputError, match=message):
        request_(tools)
    assert (tools.progress().steps, tools.model().number) == (0, 0)


def test_a_written_model_is_fitted_and_then_forecasts(tools):
    task = blueprint("pusher").tasks(0)[0]
    assert tools.gaps().inputs == ("move.x", "move.y")
    acted = tools.act(task.solution)
    assert acted.surprise
    assert tools.gaps().inputs == ()
    tools.reset()
    assert tools.rehearse(task.solution).chance == 0
    tools.write_model(PHYSICS.source)
    version = tools.fit()
    assert version.explained
    gain = version.parameters["Contact.gain"]
    assert gain.median == pytest.approx(task.values["Contact.gain"], abs=0.005)
    written = Program.from_source(version.source).parameters["Contact.gain"]
    assert written.value == pytest.approx(gain.median, abs=0.005)
    rehearsed = tools.rehearse(task.solution)
    assert rehearsed.chance > 0.5
    assert tools.progress().steps == len(task.solution) + 1
    for result in (acted, version, rehearsed, tools.suggest(), tools.gaps(), *tools.residuals()):
        assert json.loads(json.dumps(asdict(result))).keys() == vars(result).keys()
    assert tools.adopt(0).mechanisms == {}


def test_fitted_values_replace_only_plain_first_guesses():
    source = 'class A:\n    é = Param(-1, unit="°C"); b = Param(2)  # 2\n    c = Param(1 / 3)\n'
    changed = restated(source, {"A.é": 0.25, "A.b": -1234.567, "A.c": 9.0})
    assert changed == source.replace("(-1,", "(0.25,").replace("Param(2)", "Param(-1234.6)")


def test_a_log_has_the_whole_episode_and_says_what_the_arm_held(windy, world_of):
    tools = Toolbox(world_of(*windy))
    assert {"pick", "place", "press"} <= {*tools.gaps().skills}
    tools.act(windy[0].solution)
    assert (tools.gaps().inputs, tools.gaps().skills) == ((), ())
    assert tools.gaps().objects == ("domino2",)
    ((_, episode),) = tools.experience.logs.values()
    columns = dict(zip((c.name for c in episode.log.channels), episode.log.values.T, strict=True))
    assert len(columns["fan"]) == tools.progress().steps + 1
    assert columns["domino1.is_held"].any() and not columns["domino2.is_held"].any()
    assert tools.busy() == ()
    tools.act([Call("press", ("fan",))])
    assert "fan" in tools.busy()


def test_a_model_that_names_what_the_next_level_lacks_is_left_behind(world_of, tank):
    train, test = tank
    level = replace(train.level, readings={**train.level.readings, "lamp": 0.0})
    tools = Toolbox(world_of(replace(train, level=level), test))
    general = tools.write_model(train.program.source)
    tools.write_model(train.program.source + '        sim.reading("lamp").set(1)\n')
    tools.next_level()
    assert tools.model().number == general.number
    assert tools.rehearse([Call("apply", (), (0.5,))]).steps
