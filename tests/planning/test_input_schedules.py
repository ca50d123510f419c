"""Whatever its genes, a schedule respects its levers."""

import numpy as np
import pytest

from unmodeled._logs.log import Channel
from unmodeled._planning.inputs.control_inputs import ControlInput
from unmodeled._planning.inputs.evolve import evolve
from unmodeled._planning.inputs.schedules import Schedules


def test_ranges_rates_and_switches_hold_for_any_genes():
    levers = [
        ControlInput(Channel("slow", "input"), 0.7, -1, 1, rate=0.5, interval=0.1),
        ControlInput(Channel("switch", "input"), 2, 2, 5, rate=30, interval=0.1, switch=True),
        ControlInput(Channel("once", "input"), 0, 0, 1, rate=0, interval=0.1),
    ]
    space, rng = Schedules(levers, 3.0), np.random.default_rng(0)
    corners = rng.integers(2, size=(50, space.size)).astype(float)
    for genes in (*space.seeds(200, rng), *corners):
        schedule = space.schedule(genes)
        slow, switch, once = schedule.values.T
        assert schedule.time[[0, -1]].tolist() == [0, 3]
        assert np.diff(schedule.time).min() >= 0.1 - 1e-9
        assert np.abs(slow).max() <= 1
        assert np.abs(np.diff(slow, prepend=0.7)).max() <= 0.05 + 1e-9
        assert set(switch) <= {2, 5}
        assert len(set(once)) == 1


def test_evolution_finds_a_narrow_peak_beside_a_broad_one():
    def score(genes):
        broad, narrow = (np.abs(genes - centre).sum(axis=1) for centre in (0.2, 0.8))
        return np.maximum(0.5 - broad, 1 - 2 * narrow)

    rng = np.random.default_rng(0)
    best = evolve(score, rng.random((200, 3)), rng, brood=60, rounds=30, patience=8)[0]
    assert best == pytest.approx([0.8] * 3, abs=0.01)


def test_ticked_rows_fall_on_the_logs_clock():
    levers = [
        ControlInput(Channel("slow", "input"), 0.7, -1, 1, rate=5, interval=0.04),
        ControlInput(Channel("switch", "input"), 0, 0, 1, rate=10, interval=0.04, switch=True),
    ]
    space = Schedules(levers, 3.0, ticked=True)
    for genes in space.seeds(100, np.random.default_rng(0)):
        ticks = space.schedule(genes).time / 0.04
        assert ticks == pytest.approx(ticks.round(), abs=1e-6)
