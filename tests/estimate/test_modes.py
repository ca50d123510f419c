"""Posteriors with several modes or discrete parameters, against weights known in closed form."""

import numpy as np
import pytest
from scipy import stats

from unmodeled import InputError

NOISE = 0.05


def draws_of(learned, name):
    return learned.belief.hypotheses[0].draws[f"Law.{name}"]


def test_mirror_images_share_the_draws_as_the_prior_does(bench, rng):
    u = bench.steps(rng)
    program = bench.program("report(self.a**2 * u)", a="0.5, spread=2")
    learned = bench.learn(program, (u, 0, 4 * u + rng.normal(0, NOISE, 200)))
    a = draws_of(learned, "a")
    near, far = stats.t.pdf([(2 - 0.5) / 2, (-2 - 0.5) / 2], 4)
    assert np.abs(a) == pytest.approx(2, abs=0.01)
    assert (a > 0).mean() == pytest.approx(near / (near + far), abs=0.04)
    assert (a[:24] > 0).mean() == pytest.approx(near / (near + far), abs=0.1)
    assert not learned.estimates["Law.a"].identified
    assert learned.estimates["Law.a"].note.startswith("the logs allow 2")


def test_a_fit_in_the_wrong_valley_is_left_for_the_right_one(bench, rng):
    u = rng.uniform(-3, 3, 200)
    program = bench.program("report(np.sin(self.k * u))", k="1, spread=2")
    learned = bench.learn(program, (u, 0, np.sin(4.2 * u) + rng.normal(0, NOISE, 200)))
    assert draws_of(learned, "k") == pytest.approx(4.2, abs=0.02)
    assert learned.estimates["Law.k"].identified


def test_a_discrete_parameter_is_found_with_the_rest_refitted(bench, rng):
    u = rng.uniform(0, 2, 200)
    program = bench.program("report(self.a * u**self.n)", a="1", n="1, choices=range(1, 7)")
    found = bench.learn(program, (u, 0, 0.3 * u**4 + rng.normal(0, NOISE, 200))).estimates
    assert (found["Law.n"].lo, found["Law.n"].hi, found["Law.n"].identified) == (4, 4, True)
    assert found["Law.a"].median == pytest.approx(0.3, abs=0.01)


def test_choices_that_fit_alike_are_weighed_by_their_evidence(bench, rng):
    u = bench.steps(rng)
    program = bench.program("report(self.a * self.n * u)", a="1, spread=9", n="1, choices=(1, 3)")
    learned = bench.learn(program, (u, 0, 3 * u + rng.normal(0, NOISE, 200)))
    a, n = draws_of(learned, "a"), draws_of(learned, "n")
    once, thrice = stats.t.pdf([2 / 9, 0], 4) / [1, 3]
    assert a * n == pytest.approx(3, abs=0.03)
    assert (n == 1).mean() == pytest.approx(once / (once + thrice), abs=0.04)
    assert not learned.estimates["Law.n"].identified
    assert learned.estimates["Law.n"].note.startswith("the logs allow 1 (7")


@pytest.mark.parametrize(
    ("declared", "cause"),
    [
        ("5, choices=(1, 2)", "not among the choices"),
        ("1, choices=3", "must list numbers"),
        ("1, choices=(1, 2), low=0", "takes no low"),
        ("1, choices=range(10**9)", "at most 64"),
    ],
)
def test_bad_choices_are_refused(bench, declared, cause):
    with pytest.raises(InputError, match=cause):
        bench.program("report(self.n * u)", n=declared)


def test_a_discrete_parameter_can_be_fixed_only_at_a_choice(bench, rng):
    u = bench.steps(rng)
    program, log = bench.program("report(self.n * u)", n="1, choices=(1, 2)"), (u, 0, 2 * u)
    assert bench.learn(program, log, fix={"Law.n": 1}).estimates["Law.n"].note == "given"
    with pytest.raises(InputError, match="one of its choices, 1, 2"):
        bench.learn(program, log, fix={"Law.n": 1.5})


def test_a_phase_that_is_a_whole_turn_off_is_the_same_answer(bench, rng):
    u = rng.uniform(-3, 3, 200)
    program = bench.program("report(np.sin(u + self.phase))", phase='3, spread=4, unit="rad"')
    learned = bench.learn(program, (u, 0, np.sin(u + 3.1) + rng.normal(0, NOISE, 200)))
    assert draws_of(learned, "phase") == pytest.approx(3.1, abs=0.03)
