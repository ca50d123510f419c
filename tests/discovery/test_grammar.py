"""What the screen computes and what the model file says must be the same thing."""

import numpy as np
import pytest

from unmodeled._discovery.bank import settings_for, stock
from unmodeled._discovery.grammar import memory
from unmodeled._discovery.grammar.effects import Level
from unmodeled._discovery.grammar.part import Evaluation
from unmodeled._discovery.grammar.shapes import SHAPES, Offset
from unmodeled._discovery.grammar.signals import Input
from unmodeled._discovery.grammar.subjects import One
from unmodeled._discovery.grammar.term import Sketch, Term
from unmodeled._discovery.track import track
from unmodeled._discovery.vocabulary.survey import Survey
from unmodeled._discovery.vocabulary.topics import find_topics
from unmodeled._discovery.writer import write
from unmodeled._inference.budget import Budget
from unmodeled._inference.calibrate import Setup
from unmodeled._inference.data import Data, Episode
from unmodeled._inference.replay import cut
from unmodeled._logs.options import ReadingOptions
from unmodeled._logs.read import read_logs
from unmodeled._physics.program import Program
from unmodeled._physics.scene import Scene
from unmodeled._simulate.check import check_program
from unmodeled._simulate.system import Stepping, System

EMPTY = Program.from_source()
BUSY = """
<mujoco><option timestep="0.01"/>
  <worldbody>
    <site name="vent" pos="-0.5 0 1" zaxis="1 0.3 0"/>
    <geom type="plane" size="9 9 1"/>
    <body name="tile1" pos="0 0 1"><freejoint/><geom type="box" size=".1 .08 .02"/></body>
    <body name="tile2" pos="0 1 1.5"><freejoint/><geom type="box" size=".1 .08 .02"/></body>
    <body name="arm" pos="3 0 1">
      <joint name="hinge" axis="0 1 0" damping="0.1" frictionloss="0.01"/>
      <geom type="capsule" fromto="0 0 0 .3 0 0" size="0.02"/>
    </body>
  </worldbody>
  <actuator><motor name="torque" joint="hinge"/></actuator>
</mujoco>"""


def tracked_from(path, scene, inputs):
    study = read_logs([path], scene.names, ReadingOptions(inputs=inputs))
    data = Data(tuple(Episode(scene, log) for log in study.logs), study.channels)
    setup = Setup(data, cut(data), Stepping(data.interval), Budget(), {}, ())
    probed = [p.prior for p in setup.adjustable.values() if p.doubted]
    return setup, track(setup.replay(EMPTY), data, {}, probed)


@pytest.fixture(scope="module")
def wavy(shared_lab):
    time = 0.01 * np.arange(600)
    inputs = {"u": np.sin(time * 2) + 0.5 * np.sin(time * 3.3)}
    path = shared_lab.log(0.01, inputs, {"y": np.zeros(600)}, 0.1)
    return tracked_from(path, Scene.absent(), ("u",))


MEMORIES = ["Lag", "Delayed", "Total", "Backlash", "Slew", "Reservoir", "Peak", "Relay", "Ringing"]


@pytest.mark.parametrize("kind", [*SHAPES, memory.Trail, *(getattr(memory, n) for n in MEMORIES)])
def test_a_part_is_written_as_it_was_screened(wavy, kind):
    setup, tracked = wavy
    at, signal = Evaluation(tracked.trace, {}), Input("u")
    known = {}
    if not settings_for(kind(signal), at):
        signal = Offset(signal)
        known = {signal: (-2.0,)}
    part = kind(signal)
    tries = settings_for(part, at.under(known))
    settings = tries[len(tries) // 2] if tries else {**known, part: (0.9, 0.4)[: part.count]}
    settings = {key: value for key, value in settings.items() if key.count}
    term = Term(Level(One("reading", "y"), ""), None, (part,))
    program = write(EMPTY, [Sketch((term,), settings, {term: np.ones(1)})], tracked.trace).program
    replay = setup.replay(program)
    written = replay.run([({}, np.zeros((1, len(replay.spreads[0]))))])[0][0, :-1, 0]
    screened = at.under(settings)(part)[0]
    assert np.ptp(screened) > 0
    # The screen's values are for the middle of a step, and the file's for its end.
    assert np.abs(written - screened).mean() < 0.01 * np.ptp(screened)


def test_every_term_that_a_scene_offers_can_be_written_and_run(lab):
    def toss(data):
        data.qvel[:12] = [1, 0.5, 3, 1, 2, 3, -1, 0.3, 2, 2, 1, -1]

    inputs = {"torque": lab.steps(40, -1, 1, 4), 'odd "fan\\': lab.steps(40, hold=4)}
    qpos = lab.run(BUSY, inputs, lambda m, d, u: d.ctrl.fill(u["torque"]), 40, toss)
    parts = ("x", "y", "z", "qw", "qx", "qy", "qz")
    names = [*(f"tile{i}.{part}" for i in (1, 2) for part in parts), "hinge.pos"]
    readings = {f"tile{i}.heat": np.linspace(0, i, 40) for i in (1, 2)}
    path = lab.log(0.04, inputs, dict(zip(names, qpos, strict=True)) | readings, 0.001)
    scene = Scene.from_xml(BUSY)
    setup, tracked = tracked_from(path, scene, ('odd "fan\\',))
    at, seen = Evaluation(tracked.trace, {}), set()
    for slot in (slot for topic in find_topics(Survey(tracked)) for slot in topic.slots):
        entries = list(stock(slot, at))
        choices = [(way, entries[0]) for way in slot.directions]
        for way, (factor, settings) in choices + [(slot.directions[0], e) for e in entries]:
            term = Term(slot.effect, way, (factor,))
            if (kinds := {(type(slot.effect), type(p)) for p in term.parts}) <= seen:
                continue
            seen |= kinds
            settings = settings_for(term, at.under(settings))[0]
            sketch = Sketch((term,), settings, {term: np.full(1, -1e-3)})
            program = write(EMPTY, [sketch], tracked.trace).program
            check_program(System(scene, program, setup.data.channels, setup.stepping), strict=True)
            assert all(program.summaries.values())
    effects = {effect.__name__ for effect, _ in seen}
    assert effects == {
        "Push",
        "Turn",
        "Drive",
        "Command",
        "Boost",
        "Alter",
        "Leak",
        "Rate",
        "Level",
    }
