"""What an experiment could settle: each hypothesis's draws, and what is asked about them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.filtering.state_estimation import known_data
from unmodeled._estimate.posterior.belief import Belief
from unmodeled._logs.log import Channel
from unmodeled._planning.chance.ensemble import Ensemble, futures_of
from unmodeled._planning.inputs.schedules import Schedule
from unmodeled._types import Array

_MOST_PAIRS, _FEWEST_PAIRS = 64, 24


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """One hypothesis. Its futures come in pairs, with the same parameters and opposite starts.

    `parameters` is (draws, names). `asked` is (draws, k): what information should be about.
    """

    weight: float
    futures: Ensemble
    names: tuple[str, ...]
    parameters: Array
    asked: Array

    def take(self, draws: Array) -> "Uncertainty":
        futures, asked = self.futures.take(draws), self.asked[draws]
        return replace(self, futures=futures, parameters=self.parameters[draws], asked=asked)

    def few(self, count: int) -> "Uncertainty":
        """One draw from each of the first pairs. The later half is kept for judging."""
        return self.take(2 * np.arange(min(count, len(self.futures) // 4)))

    def fresh(self) -> "Uncertainty":
        return self.take(np.arange(len(self.futures) // 2, len(self.futures)))


def draw_doubts(
    belief: Belief, episode: Episode, inputs: Sequence[Channel], rng: np.random.Generator
) -> list[Uncertainty]:
    """Doubts about every parameter, at the episode's last row."""
    data, doubts = known_data(belief, [episode]), []
    total = sum(hypothesis.weight for hypothesis in belief.hypotheses)
    for hypothesis in belief.hypotheses:
        # A belief's own draws are mirrored too, so the second of each pair says nothing new.
        order = np.concatenate([np.arange(k, hypothesis.count, 2) for k in (0, 1)])
        pairs = int(np.clip(hypothesis.count // 2, _FEWEST_PAIRS, _MOST_PAIRS))
        futures = futures_of(hypothesis, data, inputs, np.resize(order, pairs).repeat(2), rng)
        varied = {name: values for name, values in futures.values.items() if np.ptp(values)}
        table = np.array(list(varied.values())).reshape(len(varied), len(futures)).T
        doubts.append(Uncertainty(hypothesis.weight / total, futures, tuple(varied), table, table))
    return doubts


def about_outcome(doubt: Uncertainty, plan: Schedule, channels: Sequence[Channel]) -> Uncertainty:
    """The doubt about where a plan leaves some channels, as far as it is owed to parameters."""
    seen = next(doubt.futures.run([plan], channels))
    ends = seen[:, -1, 0].T.reshape(-1, 2, len(channels)).mean(axis=1).repeat(2, axis=0)
    sound = np.isfinite(ends).all(axis=1)
    usual = ends[sound].mean(axis=0) if sound.any() else 0.0
    return replace(doubt, asked=np.where(sound[:, None], ends, usual))


def disagreement(doubts: Sequence[Uncertainty]) -> float:
    """The largest share of an outcome's variance that lies between hypotheses."""
    weights = np.array([doubt.weight for doubt in doubts])
    means = np.array([doubt.asked.mean(axis=0) for doubt in doubts])
    between = weights @ (means - weights @ means) ** 2
    within = weights @ np.array([doubt.asked.var(axis=0) for doubt in doubts])
    return float((between / (between + within + 1e-18)).max(initial=0))
