"""The share of large logs that a search works on."""

import numpy as np

from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.episodes.excerpt import excerpt
from unmodeled._logs.log import Channel, Log
from unmodeled._physics.scene import Scene


def test_it_may_leave_out_the_only_log_that_has_a_reading():
    rng, time = np.random.default_rng(0), np.arange(400) / 10
    lamp, level, rare = (Channel(name, "reading") for name in ("lamp", "level", "rare"))

    def episode(*channels):
        table = np.column_stack([time > 20, *rng.normal(size=(len(channels) - 1, len(time)))])
        return Episode(Scene.absent(), Log("log", time, channels, table))

    episodes = (*(episode(lamp, level) for _ in range(5)), episode(lamp, level, rare))
    part = excerpt(Data(episodes, (rare, lamp, level)), 800)
    assert [len(each.channels) for each in part.episodes] == [2, 2]
    assert part.flags == {lamp}
    assert len(excerpt(part, 400).episodes) == 1
