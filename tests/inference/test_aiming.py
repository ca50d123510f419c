"""A switch that the screen aimed wrongly is turned the right way by trial."""

import numpy as np

from unmodeled._discovery.aiming import aimed
from unmodeled._inference.problem import Fit

NAMES = [["Law.ux", "Law.uy"], ["Law.vx", "Law.vy"]]


def test_a_push_along_the_wrong_axis_is_turned_and_a_right_one_is_kept(bench, rng):
    # A push along x raises the reading steadily, and one along y by more as time goes on.
    u, v = (np.roll(np.repeat([1.0, 0, 0, 0] * 2, 25), shift) for shift in (0, 50))
    time = np.arange(200) / 10
    y = bench.integral(2 * u - 2 * v * time / 10) + rng.normal(0, 0.02, 200)
    rate = "u * (self.ux + self.uy * sim.time / 10) + v * (self.vx + self.vy * sim.time / 10)"
    guesses = dict.fromkeys(("ux", "uy", "vx", "vy"), "0, spread=3")
    program = bench.program(f"set(y.value + sim.dt * ({rate}))", **guesses)
    fit = bench.learn(program, (u, v, y)).fit
    fit = Fit.at(fit.problem, 0 * fit.point, fit.starts)
    assert aimed(fit, NAMES, np.array([[2.0, 0], [2.0, 0]])).tolist() == [[2, 0], [0, -2]]
