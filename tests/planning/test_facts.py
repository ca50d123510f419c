"""The situations that experiments cover."""

import numpy as np

from unmodeled._planning.skills.facts import Facts
from unmodeled._worlds.builtin.boil import level


def test_a_step_toward_the_goal_counts_only_while_another_is_still_to_come():
    kitchen = level("train", 1, -0.25, -1.5)
    first = {channel.name: 0.0 for channel in kitchen.bare_channels}
    values = {name: np.zeros((3, 1)) for name in first}
    values["jug1.x"] += 0.24
    values["jug1.y"] -= 0.04
    values["jug1.water"][1:] = values["jug1.bubbling"][2:] = 1.0
    facts = Facts(kitchen, first).places(values, np.zeros((1, 3, 1), bool))
    (fact,) = (each for each in facts if each.name == "jug is at burner with the wanted jug.water")
    assert fact.holds[:, 0].tolist() == [False, True, False]
