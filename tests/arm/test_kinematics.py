"""The closed forms against MuJoCo's own kinematics, and the arm against Franka's figures."""

import mujoco
import numpy as np
import pytest

from unmodeled._arm import arm, kinematics
from unmodeled._arm.cell import Cell

CELL = Cell((0.2, -0.1, 0.05), 0.7, ())


def tip(cell, joints):
    model = mujoco.MjModel.from_xml_string(
        arm.with_arm('<mujoco><compiler angle="radian"/></mujoco>', cell)
    )
    data, found = mujoco.MjData(model), []
    for data.qpos[:7] in joints:
        mujoco.mj_kinematics(model, data)
        found.append((data.site("arm_tip").xpos.copy(), data.site("arm_tip").xmat.copy()))
    positions, frames = map(np.array, zip(*found, strict=True))
    return model, positions, frames.reshape(-1, 3, 3)


def test_the_arm_has_the_pandas_ready_pose_and_limits():
    ready = np.pi * np.array([0, -0.25, 0, -0.75, 0, 0.5, 0.25])
    model, positions, _ = tip(Cell((0, 0, 0), 0, ()), [ready, np.zeros(7)])
    np.testing.assert_allclose(positions, [[0.3069, 0, 0.4869], [0.088, 0, 0.8226]], atol=1e-4)
    np.testing.assert_allclose(model.jnt_range[:7].T, [kinematics.LOW, kinematics.HIGH])
    assert model.actuator_forcerange[:7, 1].tolist() == [87] * 4 + [12] * 3


def test_inverse_kinematics_puts_the_hand_there_pointing_down():
    low, high = (-0.6, -0.9, 0.05, -1), (1.0, 0.7, 0.6, 7)
    poses = np.random.default_rng(0).uniform(low, high, (600, 4)).T
    joints, reachable = kinematics.inverse(CELL, poses)
    assert reachable.sum() > 150
    joints, poses = joints[:, reachable], poses[:, reachable]
    _, positions, frames = tip(CELL, joints.T)
    np.testing.assert_allclose(positions, poses[:3].T, atol=1e-9)
    np.testing.assert_allclose(frames[:, 2, 2], 1, atol=1e-9)
    closing = np.abs(frames[:, 0, 1] * np.cos(poses[3]) + frames[:, 1, 1] * np.sin(poses[3]))
    np.testing.assert_allclose(closing, 1, atol=1e-9)
    np.testing.assert_allclose(kinematics.forward(CELL, joints), poses, atol=1e-9)


@pytest.mark.parametrize("point", [(0.9, 0, 0.1), (0.1, 0, 0.1), (0.4, 0, 1.2), (-0.5, 0, 0.2)])
def test_points_beyond_the_workspace_are_refused(point):
    pose = np.array([*point, 2.0])[:, None]
    assert not kinematics.inverse(Cell((0, 0, 0), 0, ()), pose)[1][0]
