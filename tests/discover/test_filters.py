"""The empirical filter: its slopes, its fit, and its text in the model file."""

import numpy as np
import pytest
from scipy.signal import lfilter

from unmodeled._discover.empirical.flexible import FilterEnsemble
from unmodeled._discover.empirical.modal import ModalModel
from unmodeled._discover.empirical.records import held_back_rows
from unmodeled._discover.grammar.structure import Structure
from unmodeled._estimate.budget import Budget
from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.filtering.state_estimation import locate
from unmodeled._estimate.fitting.setup import Setup
from unmodeled._estimate.posterior.belief import Hypothesis
from unmodeled._logs.log import Channel, Log
from unmodeled._physics.program import Program
from unmodeled._physics.scene import Scene
from unmodeled._simulate.system import Stepping

CHANNELS, SCENE = (Channel("u", "input"), Channel("y", "reading")), Scene.absent()


def data_of(*tables):
    logs = (Log("log", table[:, 0], CHANNELS, table[:, 1:]) for table in tables)
    return Data(tuple(Episode(SCENE, log) for log in logs), CHANNELS)


def test_slopes_agree_with_differences():
    rng = np.random.default_rng(0)
    shapes = (3, 5), (2, 6), (2, 8), (1, 3)
    model = ModalModel(1, 0.1, np.log([2, 0.5, 4]), *(rng.normal(0, 0.5, s) for s in shapes))
    inputs, steps = np.column_stack([rng.normal(size=(40, 2)), np.ones(40)]), np.array([0, 7, 39])

    def outputs(weights):
        other = model.with_weights(weights)
        return other.run(other.starts[0], inputs).outputs[steps]

    nudges = 1e-6 * np.eye(len(model.weights))[model.columns(0)]
    wanted = [(outputs(model.weights + n) - outputs(model.weights - n)) / 2e-6 for n in nudges]
    found = model.slopes(model.run(model.starts[0], inputs), steps)
    assert found == pytest.approx(np.stack(wanted, axis=-1), abs=1e-6)


def saturating(rng, rows):
    """A lag, a saturation and a resonance, from a state that the log does not show."""
    u = lfilter([0.6], [1, -0.8], rng.normal(size=rows + 100))
    middle = np.tanh(1.5 * lfilter([0, 0.3], [1, -0.7], u) + 0.5)
    y = lfilter([0, 0.2], [1, -1.6, 0.8], middle) + rng.normal(0, 0.005, len(u))
    return np.column_stack([np.arange(len(u)) / 50, u, y])[100:]


def test_a_saturation_between_two_filters_is_forecast_to_the_noise_in_spite_of_gaps():
    rng = np.random.default_rng(1)
    train, test = saturating(rng, 700), saturating(rng, 300)
    train[rng.random(len(train)) < 0.1, 2] = np.nan
    setup = Setup(data_of(train), Stepping(0.02), Budget())
    setup.budget.begin("", 1, 3.0)
    fits = FilterEnsemble.of(setup, Structure(), rng).finished(setup, Program.from_source(), rng)
    forecasts = []
    for fit in fits:
        own = Hypothesis(
            fit.observer.program, 1, setup.stepping, fit.values, {}, 1, fit.filter.noise
        )
        located = locate(own, data_of(test), [15], np.arange(1), None, Budget())
        forecasts.append(located.paths()[0][0, :, 0])
    errors = (np.median(forecasts, axis=0) - test[:, 2])[15:]
    assert np.sqrt(np.mean(errors**2)) < 0.01 < test[:, 2].std() / 50


def test_a_structure_with_seven_resonances_gets_a_filter_of_that_order():
    rng = np.random.default_rng(0)
    u = rng.normal(size=3000)
    modes = (lfilter([0, 0.1], [1, -1.96 * np.cos(w), 0.96], u) for w in np.linspace(0.3, 2.4, 7))
    table = np.column_stack([np.arange(3000) / 50, u, sum(modes) + rng.normal(0, 0.02, 3000)])
    setup = Setup(data_of(table), Stepping(0.02), Budget())
    setup.budget.begin("", 1, 3.0)
    filters = FilterEnsemble.of(setup, Structure(), rng)
    assert filters.members[0].model.order >= 14
    assert filters.held_back == pytest.approx(0.02, rel=0.25)


@pytest.mark.parametrize("logs", [1, 2, 3, 4, 9])
def test_about_a_quarter_is_held_back_and_never_a_start_or_only_an_end(logs):
    table = np.column_stack([np.arange(200.0), np.zeros((200, 2))])
    masks = np.array(held_back_rows(data_of(*[table] * logs)))
    assert masks.mean() == pytest.approx(0.25, abs=0.05)
    assert not masks[:, :10].any()
    assert masks[:, :100].any()
