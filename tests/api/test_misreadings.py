"""A log that the scene shows to be misread is refused, and the remedy reads it rightly."""

import mujoco
import numpy as np
import pytest
import trimesh

import unmodeled
from benchmarks.mystery.folder import write_table
from unmodeled._physics.scene import Scene

BODY = '<mujoco><option timestep="0.005"/><worldbody>{}</worldbody></mujoco>'
FLOOR = '<geom type="plane" size="1 1 1" friction="0.02"/>'
BOX = """<body name="b" pos="0 0 .03"><freejoint/>
<geom type="box" size=".1 .06 .03" friction="0.02"/></body>"""
HINGE = '<body name="b"><joint name="j" axis="0 1 0"/><geom pos="0 0 -.5" size=".03"/></body>'
SCALAR_LAST = {"b.qw": 4, "b.qx": 5, "b.qy": 6, "b.qz": 3}
SCALAR_FIRST = {"b.qw": 3, "b.qx": 4, "b.qy": 5, "b.qz": 6}


def logged(folder, body, qpos, qvel, columns, scale=1, ticks=1):
    (scene := folder / "scene.xml").write_text(BODY.format(body))
    model, rng = mujoco.MjModel.from_xml_path(str(scene)), np.random.default_rng(0)
    data, rows = mujoco.MjData(model), []
    data.qpos[-len(qpos) :], data.qvel[:] = qpos, qvel
    for _ in range(60):
        rows.append(data.qpos + rng.normal(0, 0.001, model.nq))
        mujoco.mj_step(model, data, 4)
    own = {name: scale * np.array(rows)[:, at] for name, at in columns.items()}
    write_table(folder / "log.csv", {"time": np.arange(60) * 0.02 * ticks, **own})
    return {"logs": folder / "log.csv", "scene": scene}


SLIDING = FLOOR + BOX, [0.6, 0, 0, 0.8], [0.3, 0, 0, 0, 0, 4]
TUMBLING = BOX, [0.5, -0.1, 0.7, 0.5], [0, 0, 0, 3, 4, -2]
SWINGING = HINGE, [0.2], [0]


@pytest.mark.parametrize(
    ("motion", "wrong", "right", "remedy"),
    [
        (SWINGING, ({"j.pos": 0}, 180 / np.pi), ({"j.pos": 0},), {"units": {"j.pos": "deg"}}),
        (SWINGING, ({"j.pos": 0}, 1, 1000), ({"j.pos": 0},), {"units": {"time": "ms"}}),
        (SLIDING, ({"b.x": 0}, 1000), ({"b.x": 0},), {"units": {"b.x": "mm"}}),
        (SLIDING, (SCALAR_LAST,), (SCALAR_FIRST,), {"quaternions": "xyzw"}),
        (TUMBLING, (SCALAR_LAST,), (SCALAR_FIRST,), {"quaternions": "xyzw"}),
    ],
)
def test_it_stops_with_the_remedy(tmp_path, motion, wrong, right, remedy):
    (expected,) = unmodeled.inspect(**logged(tmp_path, *motion, *right)).logs
    given = logged(tmp_path, *motion, *wrong)
    said = remedy.get("quaternions") or "=".join(*remedy["units"].items())
    with pytest.raises(unmodeled.InputError, match=said):
        unmodeled.inspect(**given)
    (found,) = unmodeled.inspect(**given, **remedy).logs
    assert found.seconds == pytest.approx(expected.seconds)
    for name, channel in expected.channels.items():
        assert found.channels[name].max == pytest.approx(channel.max, abs=1e-4)


@pytest.mark.parametrize(
    ("motion", "columns"),
    [((HINGE, [0], [90]), {"j.pos": 0}), ((*SLIDING[:2], [20, 0, 0, 0, 0, 0]), {"b.x": 0})],
)
def test_what_really_goes_far_is_read(tmp_path, motion, columns):
    (log,) = unmodeled.inspect(**logged(tmp_path, *motion, columns)).logs
    assert max(channel.max for channel in log.channels.values()) > 20


def test_a_model_makes_the_same_checks(tmp_path):
    model = unmodeled.learn(**logged(tmp_path, *SWINGING, {"j.pos": 0}), search=False)
    with pytest.raises(unmodeled.InputError, match="degrees"):
        model.predict(logged(tmp_path, *SWINGING, {"j.pos": 0}, 180 / np.pi)["logs"])


def test_a_urdf_as_its_package_ships_it(tmp_path):
    for folder in ("arm/urdf", "parts/meshes"):
        (tmp_path / folder).mkdir(parents=True)
    trimesh.creation.box([0.2, 0.4, 0.6]).export(tmp_path / "parts/meshes/link.dae")
    mesh = '<{0}><geometry><mesh filename="package://parts/meshes/{1}"/></geometry></{0}>'.format
    joint = '<joint name="{0}" type="continuous"><parent link="{1}"/><child link="{0}"/></joint>'
    (urdf := tmp_path / "arm/urdf/arm.urdf").write_text(
        f'<robot name="r"><!-- -- --><link name="base">{mesh("visual", "base.dae")}</link>'
        f'<link name="cross"/><link name="tool">{mesh("collision", "link.dae")}</link>'
        f"{joint.format('cross', 'base')}{joint.format('tool', 'cross')}</robot>"
    )
    scene = Scene.load(urdf)
    (tmp_path / "parts/meshes/link.dae").unlink()
    stored = Scene.load(tmp_path / scene.save(tmp_path))
    assert stored.box(stored.model.body("tool").id)[1] == pytest.approx([0.1, 0.2, 0.3], abs=1e-5)
    with pytest.raises(unmodeled.InputError, match="'tool' collides by package://parts"):
        Scene.load(urdf)
