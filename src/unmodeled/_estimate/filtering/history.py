"""The whole state of a few draws over a log, hidden parts included."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from unmodeled._estimate.budget import Budget
from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.filtering.initial_trajectory import posed
from unmodeled._estimate.filtering.state_estimation import known_data, locate
from unmodeled._estimate.posterior.belief import Belief
from unmodeled._physics.channels import order
from unmodeled._types import Array

_DRAWS, _MOST_ROWS = 6, 120


@dataclass(frozen=True, eq=False)
class History:
    """At some `rows` of an episode. `drawn` is (draws, rows, nq), and `hidden` has (rows, draws).

    `measured`, (rows, nq), is the first draw's pose, moved to agree with the log.
    """

    episode: Episode
    rows: Array
    drawn: Array
    measured: Array
    hidden: Mapping[str, Array]


def history(belief: Belief, episode: Episode, seen: int, rng: np.random.Generator) -> History:
    """Forecast by the likeliest program, from the first `seen` rows."""
    first, count = belief.hypotheses[0], len(episode.since)
    located = locate(first, known_data(belief, [episode]), [seen], np.arange(_DRAWS), rng, Budget())
    rows = np.linspace(0, count - 1, min(count, _MOST_ROWS)).round().astype(int)
    states = located.states(episode.since[rows])
    hidden: dict[str, Array] = {}
    for at, state in enumerate(states):
        for name, value in state.parts["hidden"].items():
            size = value if value.ndim == 1 else np.linalg.norm(value, axis=0)
            hidden.setdefault(name, np.full((len(rows), _DRAWS), np.nan))[at] = size
    drawn = np.array([state.parts["engine"]["qpos"].T for state in states]).transpose(1, 0, 2)
    return History(episode, rows, drawn, as_measured(episode, rows, drawn[0]), hidden)


def as_measured(episode: Episode, rows: Array, guess: Array) -> Array:
    """Poses, (rows, nq), moved to agree with the log."""
    scene, model = episode.scene, episode.scene.model
    qpos = np.where(np.isfinite(guess), guess, model.qpos0)
    own = [i for i, channel in enumerate(episode.channels) if order(scene, channel) == 2]
    if not own:
        return qpos
    channels = [episode.channels[i] for i in own]
    return posed(scene, channels, episode.measured[own][:, rows], qpos)[0]
