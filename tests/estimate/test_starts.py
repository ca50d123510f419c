"""The starts that are read off a log."""

import numpy as np
import pytest

from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.episodes.starts import start_prior
from unmodeled._logs.log import Channel, Log
from unmodeled._physics.scene import Scene

BALL = """<mujoco><worldbody><geom type="plane" size="1 1 1"/>
<body name="ball" pos="0 0 0.049"><freejoint/><geom size="0.05"/></body></worldbody></mujoco>"""
WHEEL = """<mujoco><worldbody><body><joint name="axle"/><geom size="0.1"/></body></worldbody>
<actuator><motor name="drive" joint="axle"/></actuator></mujoco>"""
CHANNELS = (
    Channel("drive", "input", "actuator", "drive", "ctrl"),
    Channel("axle.pos", "joint", "joint", "axle", "pos"),
)


def test_a_ball_that_starts_straight_up_still_has_an_unknown_spin():
    channels = tuple(Channel(f"ball.{axis}", "pose", "body", "ball", axis) for axis in "xyz")
    time = np.arange(10) * 0.02
    log = Log("up", time, channels, np.column_stack([0 * time, 0 * time, 0.05 + time]))
    start = start_prior(Episode(Scene.from_xml(BALL), log), np.full(3, 0.001))
    assert len(start.motion_spread) == 12 and (start.motion_spread > 0).all()


def test_a_coarse_log_of_quick_motion_may_have_begun_at_rest():
    time = np.arange(3) / 12
    angle = np.array([0, -0.075, -0.145])
    log = Log("coarse", time, CHANNELS, np.column_stack([[-1, 0.17, -1], angle]))
    start = start_prior(Episode(Scene.from_xml(WHEEL), log), np.full(1, 0.003))
    assert start.qvel[0] == pytest.approx(-0.87, abs=0.01)
    assert 0.7 < start.motion_spread[1] < 1.2


def test_a_ball_that_has_lain_against_a_wall_starts_from_there_at_rest_and_not_inside_it():
    wall = '<geom type="box" pos="-0.15 0 0" size="0.1 1 1"/></worldbody>'
    channels = tuple(Channel(f"ball.{axis}", "pose", "body", "ball", axis) for axis in "xyz")
    time = np.arange(16) / 12
    # It is pushed from the third row on, which a trend through all rows takes for a first speed.
    along = 0.05 * np.maximum(time - 0.2, 0) ** 2
    log = Log("pushed", time, channels, np.column_stack([0 * time, along, 0.05 + 0 * time]))
    means = {c.key: (x, 20) for c, x in zip(channels, (-0.003, 0.001, 0.05), strict=True)}
    scene = Scene.from_xml(BALL.replace("</worldbody>", wall))
    start = start_prior(Episode(scene, log, (("ball", -2, 0.1),), means), np.full(3, 0.001))
    assert start.qpos[:3] == pytest.approx([0, 0.001, 0.05], abs=4e-4)
    assert not start.qvel.any()
