"""The starts that are read off a log, and the rows that are kept of a dense one."""

import numpy as np
import pytest

from unmodeled._inference.data import Data, Episode
from unmodeled._inference.starts import estimate_window
from unmodeled._inference.thinning import thinned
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
TIME = np.arange(30_000) * 0.002


def test_a_ball_that_starts_straight_up_still_has_an_unknown_spin():
    channels = tuple(Channel(f"ball.{axis}", "pose", "body", "ball", axis) for axis in "xyz")
    time = np.arange(10) * 0.02
    log = Log("up", time, channels, np.column_stack([0 * time, 0 * time, 0.05 + time]))
    window = estimate_window(Episode(Scene.from_xml(BALL), log), np.full(3, 0.001))
    assert len(window.dofs) == 6 and (window.spread > 0).all()


def test_a_coarse_log_of_quick_motion_may_have_begun_at_rest():
    time = np.arange(3) / 12
    angle = np.array([0, -0.075, -0.145])
    log = Log("coarse", time, CHANNELS, np.column_stack([[-1, 0.17, -1], angle]))
    window = estimate_window(Episode(Scene.from_xml(WHEEL), log), np.full(1, 0.003))
    assert window.qvel[0] == pytest.approx(-0.87, abs=0.01)
    assert 0.7 < window.spread[1] < 1.2


def kept(angle, drive=0 * TIME):
    log = Log("dense", 100 + TIME, CHANNELS, np.column_stack([drive, angle]))
    return thinned(Data((Episode(Scene.from_xml(WHEEL), log),), CHANNELS)).episodes[0].log


def test_thinning_keeps_an_inputs_impulse_an_angles_wraps_and_a_gap():
    angle = np.where((TIME > 20) & (TIME < 30), np.nan, (3 * TIME + np.pi) % (2 * np.pi) - np.pi)
    angle[::2] = np.nan
    log = kept(angle, drive=1.0 * (np.arange(len(TIME)) == 1003))
    time, (drive, seen) = log.time - 100, log.values.T
    assert np.diff(time) == pytest.approx(0.02)
    assert drive.sum() * 0.02 == pytest.approx(0.002) and time[drive.argmax()] == pytest.approx(2)
    assert np.isnan(seen[(time > 20.05) & (time < 29.95)]).all()
    assert np.nanmax(np.abs(np.exp(1j * seen) - np.exp(3j * time))) < 1e-6


def test_a_fast_vibration_keeps_its_rows():
    assert len(kept(np.sin(2 * np.pi * 40 * TIME)).time) == len(TIME)
