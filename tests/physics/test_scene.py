"""Loading, naming and saving scenes, and comparing poses."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from unmodeled import InputError
from unmodeled._logs.roles import resolve
from unmodeled._physics import rotations
from unmodeled._physics.engine_parameters import engine_parameters
from unmodeled._physics.measure import Comparison
from unmodeled._physics.scene import Scene

URDF = """<robot name="r"><link name="base"/><link name="tip"/>
<link name="arm"><inertial><origin xyz="0 0 -.3"/><mass value="1.5"/>
  <inertia ixx=".01" iyy=".01" izz=".01" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="swing" type="continuous"><parent link="base"/><child link="arm"/>
  <axis xyz="0 1 0"/><dynamics damping="0.2"/></joint>
<joint name="bolt" type="fixed"><origin xyz="0 0 -.5"/><parent link="arm"/><child link="tip"/>
</joint></robot>"""
KINDS = """<mujoco><default><default class="crate"/></default><worldbody>
  <body name="puck_1"><freejoint/><geom size=".1"/></body>
  <body name="puck2" pos="1 0 0"><freejoint/><geom size=".1"/></body>
  <body name="red" pos="2 0 0"><freejoint/><geom class="crate" size=".1"/></body>
</worldbody></mujoco>"""


def test_a_urdf_keeps_its_fixed_links(tmp_path):
    (tmp_path / "arm.urdf").write_text(URDF)
    scene = Scene.load(tmp_path / "arm.urdf")
    assert scene.names.bodies == ("base", "arm", "tip")
    assert engine_parameters(scene)["joint.swing.damping"].prior.value == 0.2


def test_a_saved_scene_needs_none_of_the_files_that_it_came_from(tmp_path):
    source, saved = tmp_path / "source", tmp_path / "saved"
    source.mkdir(), saved.mkdir()
    faces = "f 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
    (source / "tet.obj").write_text("v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\n" + faces)
    body = '<body name="a"><freejoint/><geom type="mesh" mesh="tet" density="6000"/></body>'
    (source / "body.xml").write_text(f"<mujoco><worldbody>{body}</worldbody></mujoco>")
    top = '<mujoco><asset><mesh file="tet.obj"/></asset><include file="body.xml"/></mujoco>'
    (source / "top.xml").write_text(top)
    name = Scene.load(source / "top.xml").save(saved)
    source.rename(tmp_path / "gone")
    assert Scene.load(saved / name).model.body("a").mass[0] == pytest.approx(1.0)


@pytest.mark.parametrize("text", [None, "", "<mujoco><worldbody><bodi/></worldbody></mujoco>"])
def test_an_unreadable_scene_is_bad_input(tmp_path, text):
    if text is not None:
        (tmp_path / "scene.xml").write_text(text)
    with pytest.raises(InputError, match=r"scene\.xml.*MJCF or URDF"):
        Scene.load(tmp_path / "scene.xml")


def test_a_kind_is_a_class_or_a_name_without_its_number():
    scene = Scene.from_xml(KINDS)
    assert (scene.bodies("puck"), scene.bodies("crate"), scene.bodies("red")) == ([1, 2], [3], [3])
    members = engine_parameters(scene)["body.puck.mass"].members
    assert members == ("body.puck_1.mass", "body.puck2.mass")


def test_euler_angles_match_scipy_even_when_toppled():
    angles = np.array([[0.3, -1.1, 2.5], [-3.0, 0.2, -0.4], [0.4, np.pi / 2, 1.0]])
    quats = Rotation.from_euler("xyz", angles).as_quat(scalar_first=True).T
    np.testing.assert_allclose(rotations.from_euler(angles.T), quats, atol=1e-12)
    np.testing.assert_allclose(rotations.to_euler(quats)[:, :2], angles.T[:, :2], atol=1e-12)
    back = rotations.from_euler(rotations.to_euler(quats))
    np.testing.assert_allclose(rotations.difference(back, quats), 0, atol=1e-7)


def test_angles_wrap_and_a_quaternion_equals_its_negative():
    scene = Scene.from_xml(KINDS)
    names = ["red.yaw", "puck2.qw", "puck2.qx", "puck2.qy", "puck2.qz"]
    comparison = Comparison(scene, [resolve(name, scene.names) for name in names])
    gap = comparison.difference(np.array([3.1, 0.6, 0.8, 0, 0]), np.array([-3.1, -0.6, -0.8, 0, 0]))
    np.testing.assert_allclose(gap, [6.2 - 2 * np.pi, 0, 0, 0, 0], atol=1e-12)


@pytest.mark.parametrize(
    ("joint", "gear", "unit"),
    [
        ("free", "1 0 0 0 0 0", "N"),
        ("free", "0 0.6 -0.8 0 0 0", "N"),
        ("free", "0 0 0 0 0 1", "N*m"),
        ("free", "1 0 0 0 0 1", ""),
        ("free", "20 0 0 0 0 0", ""),
        ("ball", "0 1 0", "N*m"),
        ("slide", "-1", "N"),
        ("hinge", "2", ""),
    ],
)
def test_a_motors_command_has_the_unit_of_the_way_in_which_it_acts(joint, gear, unit):
    scene = Scene.from_xml(
        f"""<mujoco><worldbody><body><joint name="j" type="{joint}"/><geom size="0.1"/></body>
        </worldbody><actuator><motor name="m" joint="j" gear="{gear}"/></actuator></mujoco>"""
    )
    assert scene.names.actuators["m"].controls[0].unit == unit
