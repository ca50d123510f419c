"""The true physics against closed-form answers."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest

from benchmarks.mystery import composed, scenes, textbook
from benchmarks.mystery.composed.joints import Coupler
from benchmarks.mystery.composed.readings import Source
from benchmarks.mystery.composed.signals import SensorDelay
from benchmarks.mystery.episodes import Episode, draw_episode
from benchmarks.mystery.law import Draw
from benchmarks.mystery.rig import Start
from benchmarks.mystery.textbook.fields import Gyrostat
from benchmarks.mystery.textbook.fluids import RayleighDrag
from benchmarks.mystery.textbook.machines import Armature
from benchmarks.mystery.textbook.transport import Torricelli
from benchmarks.mystery.truth import compile_scene, simulate


def build(scene, kind):
    rng = np.random.default_rng(0)
    rig = scene(rng)
    return rig, kind(rig, Draw(rng))


def run(rig, laws, offset=(), velocity=(), readings=None, **inputs):
    held = {name: np.broadcast_to(value, rig.times.shape) for name, value in inputs.items()}
    start = Start(np.array(offset, float), np.array(velocity, float), readings or {})
    trace = simulate(rig, compile_scene(rig, rig.engine), laws, Episode(start, held))
    return dict(zip(rig.noise, trace.T, strict=True))


def test_with_no_law_the_truth_is_the_engine():
    rng = np.random.default_rng(1)
    rig = scenes.arm(rng)
    episode = draw_episode(rng, rig, (), 1.0)
    model = mujoco.MjModel.from_xml_string(rig.xml(rig.engine, true=False))
    data, expected = mujoco.MjData(model), []
    data.qpos[:] = episode.start.offset
    for controls in zip(*episode.inputs.values(), strict=True):
        expected.append(data.qpos.copy())
        data.ctrl[:] = controls
        mujoco.mj_step(model, data, round(rig.period / rig.timestep))
    assert simulate(rig, model, (), episode) == pytest.approx(np.array(expected), abs=1e-9)


def test_a_ball_falls_toward_its_terminal_speed():
    rig, law = build(scenes.throw, RayleighDrag)
    law.stream[:], law.drag = 0, 0.05
    mass = compile_scene(rig, rig.engine).body("ball").mass[0]
    terminal = np.sqrt(mass * 9.81 / law.drag)
    fallen = terminal**2 / 9.81 * np.log(np.cosh(9.81 * rig.times / terminal))
    assert run(rig, [law], [0] * 6, [0] * 6)["ball.z"] == pytest.approx(-fallen, abs=0.02)


def test_the_root_of_a_draining_level_falls_steadily():
    rig, law = build(scenes.tanks, Torricelli)
    level = run(rig, [law], readings=dict.fromkeys(rig.readings, 0.5))["level1"]
    root = np.maximum(0, np.sqrt(0.5) - law.outflow * rig.times / 2)
    assert level == pytest.approx(root**2, abs=5e-4)


def test_back_emf_sets_a_motors_top_speed():
    rig, law = build(scenes.flywheel, Armature)
    top = 0.1 / (rig.engine["joint.shaft.damping"] + law.emf)
    assert run(rig, [law], [0], [0], torque=0.1)["shaft.vel"][-1] == pytest.approx(top, rel=1e-3)


def test_a_hidden_wheel_makes_a_cube_precess():
    rig, law = build(scenes.satellite, Gyrostat)
    rig = replace(rig, template=rig.template.replace("0.15 0.12 0.1", "0.1 0.1 0.1"))
    rate = law.momentum / compile_scene(rig, rig.engine).body("craft").inertia[0]
    log = run(rig, [law], [0] * 6, [0, 0, 0, 0.01, 0, 0], **dict.fromkeys(rig.actuators, 0.0))
    spin = log["craft.wx"] + 1j * log["craft.wy"]
    assert spin == pytest.approx(0.01 * np.exp(1j * rate * rig.times), abs=5e-4)


def test_coupled_carts_come_back_together():
    rig, law = build(scenes.train, Coupler)
    law.magnet, law.breaks_at = "", np.inf
    log = run(rig, [law], [0, 0], [0, 0], aim=np.where(rig.times < 1, 0.2, -0.3))
    assert log["engine_rail.pos"][-1] == pytest.approx(-0.3, abs=0.01)
    assert log["truck_rail.pos"][-1] == pytest.approx(-0.4, abs=0.015)


def test_a_late_sensor_shifts_the_log():
    rig, law = build(scenes.pendulum, SensorDelay)
    law.past = type(law.past)(maxlen=3 * round(rig.period / rig.timestep) + 1)
    late, prompt = (run(rig, laws, [0.5], [0], torque=0.0)["pivot.pos"] for laws in ([law], []))
    assert late[3:] == pytest.approx(prompt[:-3])


@pytest.mark.parametrize("kind", composed.LAWS + textbook.LAWS, ids=lambda kind: kind.__name__)
def test_every_law_changes_some_scene(kind):
    rng = np.random.default_rng(0)
    rigs = (scene(rng) for scene in scenes.SCENES * 8)

    def changes(rig):
        draw = Draw(rng)
        fed = [Source(rig, draw)] if Source.suits(rig) else []
        law, model = kind(rig, draw), compile_scene(rig, rig.engine)
        episode = draw_episode(rng, rig, tuple(draw.inputs), 1.0)
        rig = replace(rig, limit=np.inf)
        effect = simulate(rig, model, [*fed, law], episode) - simulate(rig, model, fed, episode)
        return np.isfinite(effect).all() and np.abs(effect).max() > 1e-3

    assert any(changes(rig) for rig in rigs if kind.suits(rig))
