"""Where hidden states of unknown start most likely began, in each of some new logs.

A filter's gains hold only near the path that they were made for. From the middle of a wide prior,
they may throw a nonlinear model anywhere.
"""

from dataclasses import replace

import numpy as np

from unmodeled._estimate.budget import Budget
from unmodeled._estimate.draws import normals
from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.filtering.observer import Observer, Section
from unmodeled._estimate.filtering.smoother import Filter
from unmodeled._estimate.posterior.belief import Hypothesis
from unmodeled._types import Array

_TRIED, _MOST_WORK, _ROWS = 256, 0.1, 30
_ITERATIONS, _NUDGE, _SHARES = 5, 1e-4, np.array([1, 0.5, 0.2, 0.05, 0])


def with_hidden_starts(hypothesis: Hypothesis, data: Data, budget: Budget) -> Data:
    """The best of many tries at each log's first rows, refined by Gauss-Newton steps."""
    if not (unknown := hypothesis.program.unknown_starts):
        return data
    heads = tuple(replace(e, log=e.log.head(_ROWS)) for e in data.episodes)
    observer = Observer(
        replace(data, episodes=heads), hypothesis.program, hypothesis.stepping, budget
    )
    if _TRIED * observer.work_of_one() > _MOST_WORK * len(heads):
        return data
    found: dict[int, dict[str, float]] = {}
    for section in observer.sections:
        for i, own in zip(section.episodes, _likeliest(section, hypothesis), strict=True):
            pairs = zip(unknown.items(), own.tolist(), strict=True)
            found[i] = {name: state.start + state.spread * z for (name, state), z in pairs}
    episodes = (replace(e, hidden_start=found[i]) for i, e in enumerate(data.episodes))
    return replace(data, episodes=tuple(episodes))


def _likeliest(section: Section, hypothesis: Hypothesis) -> Array:
    """(episodes, states), in spreads from the states' usual starts."""
    names, logs = [*hypothesis.program.unknown_starts], len(section.episodes)
    pairs = zip(section.channels, section.data.noise[section.columns], strict=True)
    noise = np.array([max(sd, hypothesis.noise.sensor.get(c.key, 0)) for c, sd in pairs])

    def errors(z: Array) -> list[Array]:
        """For each episode (numbers, trials), of (episodes, trials, states)."""
        away = dict(zip(names, z.reshape(-1, len(names)).T, strict=True))
        table = section.run(section.simulator(hypothesis.best, z.shape[1], away))[0]
        table = np.nan_to_num(table / noise[:, None], posinf=1e9)
        return [own.reshape(-1, z.shape[1]) for own in np.split(table, section.edges[1:-1])]

    def best(z: Array) -> Array:
        costs = [len(own) * np.log1p((own**2).mean(axis=0)) for own in errors(z)]
        return np.asarray(z[range(logs), np.argmin(costs + (z**2).sum(axis=2), axis=1)])

    tries, identity = normals(_TRIED, len(names), np.random.default_rng(0)), np.eye(len(names))
    tries[0] = 0
    z = best(np.tile(tries, (logs, 1, 1)))
    for _ in range(_ITERATIONS):
        steps, nudged = [], errors(z[:, None] + _NUDGE * np.insert(identity, 0, 0, axis=0))
        for now, own in zip(z, nudged, strict=True):
            own /= np.sqrt(1 + np.mean(own[:, 0] ** 2))
            design = np.vstack([(own[:, 1:] - own[:, :1]) / _NUDGE, identity])
            steps.append(np.linalg.lstsq(design, -np.r_[own[:, 0], now])[0])
        z = best(z[:, None] + _SHARES[:, None] * np.array(steps)[:, None])
    return z


def pull_of_the_prior(filter: Filter) -> Array:
    """(episodes, n): what the states at each last row lack, for a run that began as it did.

    Without this, those first rows would count twice.
    """
    observer, drift = filter.linear.observer, np.zeros(filter.linear.drift.shape)
    unknown = observer.program.unknown_starts
    for section in observer.sections:
        numbers, size = section.coordinates.numbers, len(section.coordinates.active)
        for i in section.episodes:
            for name, start in observer.data.episodes[i].hidden_start.items():
                at = size - len(numbers) + numbers.index(("hidden", name, 0))
                drift[observer.edges[i], at] = unknown[name].start - start
    pulled = filter.driven(drift, np.zeros(observer.shape))
    return pulled.corrected[observer.edges[1:] - 1]
