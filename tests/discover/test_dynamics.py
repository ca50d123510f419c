"""Readings with hidden dynamics, learned with no scene."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.signal import lfilter

import unmodeled
from unmodeled._discover.empirical.flexible import FilterEnsemble
from unmodeled._discover.grammar.structure import Structure
from unmodeled._estimate.budget import Budget
from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.fitting.setup import Setup
from unmodeled._logs.log import Channel, Log
from unmodeled._physics.program import Program
from unmodeled._physics.scene import Scene
from unmodeled._simulate.system import Stepping


def solved(rates, start, time):
    return solve_ivp(rates, time[[0, -1]], start, t_eval=time, rtol=1e-8, atol=1e-10).y


def test_a_duffing_oscillator_is_a_resonance_with_a_cubic_spring(lab):
    time, logs = np.arange(400) * 0.05, []
    for phases in lab.rng.uniform(0, 7, (2, 6)):

        def drive(t, phases=phases):
            return np.sin(np.multiply.outer(t, [0.7, 1.3, 1.9, 2.6, 3.1, 3.7]) + phases).sum(-1)

        x, _ = solved(
            lambda t, s, drive=drive: [
                s[1],
                1.5 * drive(t) - 0.6 * s[1] - 4 * s[0] - 2 * s[0] ** 3,
            ],
            [0, 0],
            time,
        )
        logs.append(lab.log(0.05, {"u": drive(time)}, {"x": x}, 0.01))
    model = unmodeled.learn(logs, inputs=["u"])
    assert list(model.mechanisms) == ["XDuffingResonance"]
    found = sorted(estimate.median for estimate in model.parameters.values())
    assert found == pytest.approx([0.6, 1.5, 2, 4], rel=0.05)


def test_predators_and_prey(lab):
    def rates(_, state):
        hares, lynx = state
        return [1.1 * hares - 0.4 * hares * lynx, 0.2 * hares * lynx - 0.7 * lynx]

    starts = [5, 1], [2, 4], [7, 3], [3, 0.5]
    paths = (solved(rates, start, np.arange(120) * 0.1) for start in starts)
    *logs, unseen = (lab.log(0.1, {}, {"hares": a, "lynx": b}, 0.05) for a, b in paths)
    model = unmodeled.learn(logs)
    assert len(model.parameters) == 4
    assert all(error.model < 0.15 for error in model.predict(unseen, after=2).errors.values())


def test_an_empirical_filter_has_the_modes_of_a_linear_system(lab):
    """Three lightly damped modes, with zeros between them, in a log that begins in motion."""
    turns = np.array([0.3, 0.8, 1.4])
    poles, zeros = (
        size * np.exp(1j * np.r_[at, -at]) for size, at in ((0.97, turns), (0.9, turns + 0.25))
    )
    u = lab.rng.normal(size=500)
    y = lfilter(np.poly(zeros), np.poly(poles), u) + lab.rng.normal(0, 0.05, 500)
    channels = Channel("u", "input"), Channel("y", "reading")
    log = Log("modes", np.arange(400) / 100, channels, np.column_stack([u, y])[100:])
    setup = Setup(Data((Episode(Scene.absent(), log),), channels), Stepping(0.01), Budget())
    filters = FilterEnsemble.of(setup, Structure(), lab.rng)
    assert filters.held_back == pytest.approx(0.05, rel=0.25)
    fit, *_ = filters.finished(setup, Program.from_source(), lab.rng)
    program = fit.observer.program
    assert program.summaries == {"Filter": "Empirical filter for y: 3 resonances."}
    assert f"u from {u[100:].min():.4g}" in " ".join(program.source.split())
    frequencies = [value for name, value in fit.values.items() if "frequency" in name]
    assert frequencies == pytest.approx(100 * turns, rel=0.01)


def test_a_store_that_fills_only_while_a_pump_is_fast(lab):
    logs = []
    for _ in range(6):
        feed, pump, x, silt, xs = lab.steps(140), lab.steps(140), 0.0, 0.0, []
        for a, b in zip(feed.repeat(8), pump.repeat(8), strict=True):
            xs.append(x)
            silt += 0.01 * (a * (b > 0.6) - silt) / 1.5
            x += 0.01 * (3 * silt - 4 * x)
        logs.append(lab.log(0.08, {"feed": feed, "pump": pump}, {"x": np.array(xs[::8])}, 0.004))
    model = unmodeled.learn(logs, inputs=["feed", "pump"])
    assert not model.unexplained
    (level,) = (found for name, found in model.parameters.items() if name.endswith("threshold"))
    assert level.median == pytest.approx(0.6, abs=0.05)


LEAK = """\
from unmodeled import Mechanism


class Leak(Mechanism):
    def step(self, sim):
        x = sim.reading("x")
        x.change(-1.5 * x.value)
"""


def test_a_pump_with_a_known_leak_derates_above_a_hidden_temperature(lab):
    logs = []
    for _ in range(6):
        drive, x, warmth, xs = lab.rng.uniform(0, 1, 10).repeat(14), 0.0, 0.0, []
        for u in drive.repeat(8):
            xs.append(x)
            warmth += 0.01 * (u**2 - warmth) / 2
            x += 0.01 * (2 * u * (1 - 0.4 * (warmth > 0.3)) - 1.5 * x)
        logs.append(lab.log(0.08, {"u": drive}, {"x": np.array(xs[::8])}, 0.004))
    model = unmodeled.learn(logs[:5], inputs=["u"], start_from=lab.write("leak.py", LEAK))
    assert not model.unexplained
    assert "lag(u^2, time_constant)" in " ".join(model.mechanisms.values())
