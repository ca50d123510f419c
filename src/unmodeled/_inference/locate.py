"""Draws of the state behind the first rows of new logs, one for each draw of the parameters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from unmodeled._inference.belief import Belief, Hypothesis
from unmodeled._inference.budget import Budget
from unmodeled._inference.data import Data, Episode
from unmodeled._inference.linear import Linearised, Steps
from unmodeled._inference.optimise import descend
from unmodeled._inference.problem import Fit, Problem
from unmodeled._inference.replay import Replay, Trial, cut
from unmodeled._types import Array

_TAIL = 12


@dataclass(frozen=True)
class Located:
    """`replay` runs the whole episodes, and `trials` are the draws to run in it."""

    replay: Replay
    trials: list[Trial]


def known_data(belief: Belief, episodes: Sequence[Episode]) -> Data:
    """New episodes, with the noise and the usual starts that training showed."""
    channels = belief.channels_with([c for episode in episodes for c in episode.log.channels])
    facts = {c.key: f for c in channels if c.role != "input" and (f := belief.facts_for(c))}
    usual = {
        c.key: (facts[c.key].start, facts[c.key].start_spread)
        for c in channels
        if c.role == "reading" and c.key in facts
    }
    return Data(tuple(episodes), channels, {key: f.noise for key, f in facts.items()}, usual)


def locate(
    hypothesis: Hypothesis,
    data: Data,
    seen: Sequence[int],
    draws: Array,
    rng: np.random.Generator,
    budget: Budget,
) -> Located:
    """Infer starts from each episode's first `seen` rows. Later measurements play no part."""
    heads = [replace(e, log=e.log.head(rows)) for e, rows in zip(data.episodes, seen, strict=True)]
    early = replace(data, episodes=tuple(heads))

    def fitted(rows: list[list[int]] | None) -> Fit:
        replay = Replay(early, cut(early, rows), hypothesis.program, hypothesis.stepping, budget)
        fit = Fit.at(Problem(replay, (), hypothesis.best), np.zeros(0))
        return descend(fit, iterations=8, tolerance=0.05, frozen=True)

    fit = fitted(None)
    # Where the model has strayed by the last rows seen, the state is read afresh from those.
    rows = [[0, n - _TAIL] if _has_strayed(fit, i) else [0] for i, n in enumerate(seen)]
    if any(len(firsts) > 1 for firsts in rows):
        fit = fitted(rows)

    replay, values = fit.problem.replay, hypothesis.take(draws)
    starts = [np.tile(offsets, (len(draws), 1)) for offsets in fit.starts]
    if not fit.misfit.failed:
        linear = Linearised(fit, Steps.first(fit), frozen=True)
        shifts = linear.shifts(replay.errors([(values, offsets) for offsets in starts]))
        scatter = linear.scatter(len(draws), rng)
        starts = [a + b + fit.widening * c for a, b, c in zip(starts, shifts, scatter, strict=True)]
    whole = Replay(data, replay.windows, hypothesis.program, hypothesis.stepping, budget)
    return Located(whole, [(values, offsets) for offsets in starts])


def _has_strayed(fit: Fit, index: int) -> bool:
    data, errors = fit.misfit.data, fit.misfit.errors[index]
    if errors.shape[1] <= 2 * _TAIL:
        return False
    z = np.clip(errors[:, -_TAIL:] / data.noise[data.rows_of[index], None], -5, 5)
    counts = np.maximum(np.isfinite(z).sum(axis=1), 1)
    return bool((np.abs(np.nansum(z, axis=1)) > 4 * np.sqrt(counts)).any())
