"""The care that is taken before a plan that cannot be corrected."""

from dataclasses import replace

import pytest

from unmodeled._agent.pursuit import Pursuer
from unmodeled._agent.results import Rehearsed
from unmodeled._agent.sighting import sightings
from unmodeled._agent.toolbox import Toolbox


@pytest.fixture
def pursuer_on(windy, world_of):
    def make(test):
        tools = Toolbox(world_of(replace(windy[1], level=replace(windy[1].level, test=test))))
        return tools, Pursuer(tools, 1000)

    return make


@pytest.mark.parametrize(("test", "share_of_noise"), [(False, 10**-0.5), (True, 46**-0.5)])
def test_a_test_is_watched_for_longer_but_only_once(pursuer_on, test, share_of_noise):
    tools, pursuer = pursuer_on(test)
    pursuer.look()
    pursuer.look()
    for name, seen in sightings(tools.episode()).items():
        assert seen.error[0] / tools.describe().noise[f"{name}.x"] == pytest.approx(share_of_noise)


@pytest.mark.parametrize(("test", "chance"), [(False, 0.65), (True, 0.95)])
def test_a_fair_chance_will_do_only_where_there_is_another_try(pursuer_on, test, chance):
    tools, pursuer = pursuer_on(test)
    found = iter([0.65, 0.95, 1.0])
    tools.plan = lambda: Rehearsed((), next(found), 0, {}, {})
    assert pursuer.best_plan(3).chance == chance
