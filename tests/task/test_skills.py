"""Each skill with the real arm, and its sketch beside it."""

from dataclasses import replace

import numpy as np
import pytest

from unmodeled._arm import arm, kinematics
from unmodeled._arm.calls import Call
from unmodeled._physics.program import Program
from unmodeled._physics.rotations import wrap
from unmodeled._task.rollouts import roll_out
from unmodeled.worlds import Beyond, tabletop


def pick(name):
    return Call("pick", (name,))


def place(x, y, z=0.0, yaw=0.0):
    return Call("place", ("top",), (x, y, z, yaw))


PRESS, WAIT = Call("press", ("lamp",)), Call("wait", (), (1.0,))
WORKS = {
    "move": [pick("cube"), place(0.35, 0.0)],
    "turn": [pick("beam"), place(0.6, -0.25, yaw=1.5)],
    "thin": [pick("slab"), place(0.3, 0.1, yaw=0.6)],
    "stack": [pick("cube"), place(0.45, 0.2, z=0.05)],
    "hover": [pick("cube"), Call("move_to", ("beam",), (0.02, 0.0, 0.06, 0.0))],
    "slide": [Call("push", ("cube",), (np.pi / 2, 0.1))],
    "topple": [Call("push", ("slab",), (0.0, 0.04)), WAIT],
    "toggle": [PRESS, WAIT, PRESS],
}
FAILS = {
    "the hand is empty": [place(0.4, 0.0), WAIT],
    "the hand is full": [pick("cube"), pick("beam")],
    "crate is too wide to grasp": [pick("crate")],
    "that is out of the arm's reach": [pick("cube"), place(0.95, 0.0)],
    "beam is in the way": [pick("cube"), place(0.47, 0.2)],
}
PLANS = {**WORKS, **FAILS}


@pytest.fixture(scope="module")
def both(bench, nothing):
    return [roll_out(bench, nothing, {}, list(PLANS.values()), kinematic=s) for s in (False, True)]


@pytest.fixture(params=[0, 1], ids=["arm", "sketch"])
def run(both, request):
    return both[request.param]


def final(run, plan, thing, parts="xyz"):
    return np.array([run.final(f"{thing}.{part}")[list(PLANS).index(plan)] for part in parts])


def test_skills_succeed_or_give_their_reason(run):
    assert run.failures == ("",) * len(WORKS) + tuple(FAILS)
    assert run.steps[len(WORKS)] == 1
    assert run.success.tolist() == [name == "move" for name in PLANS]


@pytest.mark.parametrize(
    ("plan", "thing", "position", "yaw", "period"),
    [
        ("move", "cube", (0.35, 0, 0.025), 0, np.pi),
        ("turn", "beam", (0.6, -0.25, 0.025), 1.5, 2 * np.pi),
        ("thin", "slab", (0.3, 0.1, 0.075), 0.6, np.pi),
        ("stack", "cube", (0.45, 0.2, 0.075), 0, np.pi),
        ("hover", "cube", (0.47, 0.2, 0.11), 0, np.pi),
    ],
)
def test_things_end_within_three_millimetres(run, plan, thing, position, yaw, period):
    assert np.linalg.norm(final(run, plan, thing) - position) < 0.003
    assert abs(wrap((final(run, plan, thing, ["yaw"])[0] - yaw) * 2 * np.pi / period)) < 0.01


def test_a_push_slides_a_cube_and_topples_a_slab(run):
    np.testing.assert_allclose(final(run, "slide", "cube"), (0.45, -0.1, 0.025), atol=0.004)
    np.testing.assert_allclose(final(run, "topple", "slab"), (0.69, 0, 0.0075), atol=0.015)


def test_the_sketch_takes_the_same_steps_and_switches_at_the_same_time(both):
    real, sketch = both
    np.testing.assert_array_equal(real.ends, sketch.ends)
    np.testing.assert_array_equal(real["lamp"], sketch["lamp"])
    lamp = real["lamp"][:, list(PLANS).index("toggle")]
    assert [change for change in np.diff(lamp) if abs(change) > 0] == [1, -1]


def test_joints_keep_within_their_speed_limits(both):
    speeds = [np.nanmax(np.abs(np.diff(both[0][c.name], axis=0))) * 12 for c in arm.JOINTS[:7]]
    assert (speeds < kinematics.TOP_SPEED).all()


def test_a_simulation_does_not_depend_on_its_neighbours(both, bench, nothing):
    alone = roll_out(bench, nothing, {}, [WORKS["thin"]])
    together = both[0].values[:, : alone.steps[0] + 1, list(PLANS).index("thin")]
    np.testing.assert_allclose(alone.values[..., 0], together, atol=1e-6)


@pytest.mark.parametrize("sketch", [False, True])
def test_skills_go_by_the_estimate_and_not_by_the_truth(bench, nothing, true_poses, sketch):
    errors = np.zeros((3, 7))
    errors[:, :2] = (0.008, 0), (0, 0.008), (0, 0.12)
    poses = {"cube": true_poses["cube"] + errors}
    run = roll_out(bench, nothing, {}, [WORKS["move"]] * 3, poses=poses, kinematic=sketch)
    assert run.failures == ("", "", "the fingers closed on nothing")
    # The fingers centre the cube along x, and nothing does along y.
    np.testing.assert_allclose(run.final("cube.x")[:2], 0.35, atol=0.001)
    np.testing.assert_allclose(np.abs(run.final("cube.y")[:2]), (0, 0.008), atol=0.001)


def test_the_arm_reports_a_collision_and_a_load_that_it_cannot_hold(bench, nothing, true_poses):
    poses = {"cube": true_poses["cube"] + np.outer([0.04, 0], np.eye(7)[0])}
    values = {"body.cube.mass": np.array([0.1, 20.0])}
    run = roll_out(bench, nothing, values, [WORKS["move"]] * 2, poses=poses)
    assert run.failures[0] == "the arm ran into something"
    assert run.failures[1] in ("the hand dropped what it held", "the arm ran into something")


@pytest.mark.parametrize("sketch", [False, True])
def test_what_is_welded_to_the_held_thing_comes_along(bench, sketch):
    program = Program.from_source(
        "from unmodeled import Mechanism\n"
        "class Bond(Mechanism):\n"
        "    def step(self, sim):\n"
        "        cube, beam = sim.body('cube'), sim.body('beam')\n"
        "        sim.weld(cube, beam, where=(cube.y > 0.19) & (cube.z < 0.0255))\n"
    )
    plan = [pick("cube"), place(0.374, 0.2, yaw=np.pi / 2), pick("beam"), place(0.5, -0.2)]
    run = roll_out(bench, program, {}, [plan], kinematic=sketch)
    assert run.failures == ("",)
    np.testing.assert_allclose([run.final(f"cube.{a}")[0] for a in "xy"], (0.424, -0.2), atol=0.004)


@pytest.mark.parametrize("kinematic", [False, True])
def test_a_press_toggles_once_in_a_cell_with_no_things_and_no_skyline(bench, nothing, kinematic):
    cell = replace(bench.cell, things=(), skills=("press", "wait"), skyline=0.0)
    goal = replace(bench.goal, reach=(Beyond(("lamp",), 2.0, 1.0),))
    level = replace(
        bench, cell=cell, goal=goal, noise={}, bare_scene=tabletop("bare", cell, "", 0.5)
    )
    run = roll_out(level, nothing, {}, [[Call("press", ("lamp",))] * 2], kinematic=kinematic)
    assert np.diff(run["lamp"][:, 0]).nonzero()[0].size == 2
    assert run["lamp"][run.ends[:, 0], 0].tolist() == [1, 0]
