"""The success check on made-up rows."""

import numpy as np
import pytest

from unmodeled._arm.cell import Thing
from unmodeled._task.conditions import Near, Not, Still, Vertical, Within
from unmodeled._task.goal import Cause, Goal, GoalCheck

THINGS = Thing("a", (1, 1, 1)), Thing("b", (1, 1, 1)), Thing("c", (1, 1, 1), touchable=False)
THERE = Within(("x",), (1.0,), (0.5,))


def solved(goal, x, touches="", switch=""):
    """Each argument has a character for each row."""
    on = [float(each == "1") for each in switch.ljust(len(x))]
    table = {"x": np.array([*map(float, x)]), "switch": np.array(on)}
    table = {name: np.append(own[0], own)[:, None] for name, own in table.items()}
    touched = np.array([[[c == thing.name] for c in touches.ljust(len(x))] for thing in THINGS])
    at_once, by_rows = GoalCheck(goal, THINGS), GoalCheck(goal, THINGS)
    at_once.see(table, touched, np.array([len(x)]))
    for row in range(len(x)):
        pair = {name: own[row : row + 2] for name, own in table.items()}
        by_rows.see(pair, touched[:, row : row + 1], np.ones(1, int))
    assert at_once.margin == by_rows.margin
    return bool(at_once.solved[0])


def test_margins_have_known_values():
    now = {"p.x": 0.3, "p.y": 0.4, "p.z": 0.0, "p.roll": 0.0, "p.pitch": np.radians(85)}
    before = {**now, "p.x": 0.29}
    for condition, margin in (
        (Near(("p.x", "p.y"), (0, 0), 2.0), 0.75),
        (Within(("p.x", "p.y"), (0, 0), (1, 1)), 0.6),
        (Within(("p.x", "p.y"), (0, 0), (0.1, 0.1)), -5),
        (Vertical("p", "x", np.radians(10)), 0.5),
        (Not(Vertical("p", "z", np.radians(50))), 0.7),
        (Not(Vertical("p", "z", np.radians(10))), 1),
        (Still("p", 0.24), 0.5),
    ):
        assert condition.margin(now, before) == pytest.approx(margin)


def test_a_goal_must_hold_for_its_steps_with_the_arm_clear():
    goal = Goal("", (THERE,), steps=3)
    assert solved(goal, "011100")
    assert not solved(goal, "110110")
    assert not solved(goal, "01111", touches="  a  ")
    assert not solved(goal, "00111", touches="c")


def test_a_broken_keep_is_final():
    goal = Goal("", (THERE,), keep=(Within(("x",), (0.0,), (5.0,)),))
    assert solved(goal, "041")
    assert not solved(goal, "091")


def test_a_switch_must_be_the_one_and_last_cause():
    goal = Goal("", (THERE,), cause=Cause("switch", given=(Not(THERE),)))
    assert solved(goal, "00001", touches="a", switch="  11")
    assert not solved(goal, "00001")
    assert not solved(goal, "01111", switch="  11")
    assert not solved(goal, "00001", touches="   a", switch="  111")
    assert not solved(goal, "00001", switch=" 1 1")
    assert solved(goal, "000001", touches="  a", switch=" 1  1")


def test_a_touch_may_be_the_cause_if_no_other_thing_is_touched_after_it():
    goal = Goal("", (THERE,), cause=Cause("a", given=(Not(THERE),)))
    assert solved(goal, "000001", touches="b a a")
    assert not solved(goal, "000001", touches="  a b")
    assert not solved(goal, "011111", touches="   a")
