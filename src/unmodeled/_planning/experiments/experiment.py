"""The search for the inputs whose log would teach most."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from unmodeled._estimate.budget import Budget
from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.posterior.belief import Belief
from unmodeled._planning.chance.objective import Aim
from unmodeled._planning.experiments.information import (
    logged,
    nats_about,
    nats_about_each,
    nats_about_rivals,
    whitened,
)
from unmodeled._planning.experiments.uncertainty import Uncertainty
from unmodeled._planning.inputs.evolve import evolve
from unmodeled._planning.inputs.optimiser import simplified
from unmodeled._planning.inputs.schedules import Schedule, Schedules
from unmodeled._types import Array

_WORK, _ROUNDS, _BROOD = 3.0, (3, 14), (8, 64)
_SPARE_DRAWS, _DRAWS = 8, (12, 32)
_FINALISTS, _MOST_INSTANTS = 4, 60
# Which law holds matters beyond these logs, and a few rivals hold little entropy.
_WORTH_OF_STRUCTURE = 4.0
# No draw can show what an untried input does. It counts as an effect of this many sigmas in all.
_UNTRIED_SIGMAS = 100.0
# What informs most is often at the edge of `keep`, so draws must clear it by this many deviations.
_CLEARANCE = 3.5
_COST_OF_TRAVEL = 0.002
_LEAST_LESSON, _SHARE_OF_THE_BEST_LESSON = 0.02, 0.2


@dataclass(frozen=True)
class InformationGain:
    """What a log is expected to give, in nats: in all, and about which hypothesis holds."""

    information: float
    about_rivals: float
    teaches: list[str]


@dataclass(frozen=True, eq=False)
class Experiments:
    """Judges schedules by the log that they would give, measured as training logs were.

    `untried` has the places of levers that training never moved. `rivalry`, from 0 to 1, is how
    much it matters which hypothesis holds.
    """

    belief: Belief
    episode: Episode
    aim: Aim
    space: Schedules
    untried: Sequence[int] = ()
    rivalry: float = 1.0

    def choose(
        self, doubts: Sequence[Uncertainty], rng: np.random.Generator, budget: Budget
    ) -> Schedule:
        space = self.space
        if not space.movable.any():
            return space.schedule(np.zeros(space.size))
        count = int(np.clip(len(doubts[0].names) + _SPARE_DRAWS, *_DRAWS))
        few = [doubt.few(count) for doubt in doubts]
        overhead = sum(doubt.futures.work(space.horizon, 0) for doubt in few)
        each = sum(d.futures.work(space.horizon, len(d.futures)) for d in few) - overhead
        brood = int(np.clip((_WORK / _ROUNDS[1] - overhead) / max(each, 1e-9), *_BROOD))
        rounds = int(np.clip(_WORK / (overhead + brood * each), *_ROUNDS))
        budget.begin("searching for an experiment", 0.9, (rounds + 4) * (overhead + brood * each))

        def scores(genes: Array, some: Sequence[Uncertainty]) -> Array:
            budget.spend(overhead + len(genes) * each)
            return self._scores([space.schedule(own) for own in genes], some)

        seeds = np.vstack([space.seeds(2 * brood, rng), space.swings(brood, rng)])
        rough = partial(scores, some=few)
        genes = evolve(rough, seeds, rng, brood=brood, rounds=rounds, patience=4)[:_FINALISTS]
        if each * space.size * space.segments < _WORK:
            genes = np.vstack([simplified(genes[0], space, rough), genes])
        final = scores(genes, [doubt.few(_DRAWS[1]) for doubt in doubts])
        return space.schedule(genes[np.argmax(final > final.max() - 0.02)])

    def lesson(self, schedule: Schedule, doubts: Sequence[Uncertainty]) -> InformationGain:
        paths = [self._run([schedule], doubt)[0] for doubt in doubts]
        within, between = self._nats(paths, doubts)
        each = nats_about_each(paths[0][0], doubts[0].parameters) * _relevance(doubts[0])
        gains = dict(zip(doubts[0].names, each.tolist(), strict=True))
        least = max(_LEAST_LESSON, _SHARE_OF_THE_BEST_LESSON * max(gains.values(), default=0))
        teaches = sorted((name for name in gains if gains[name] > least), key=lambda n: -gains[n])
        return InformationGain(
            float(within[0] + self.rivalry * between[0]), float(between[0]), teaches
        )

    def _scores(self, schedules: Sequence[Schedule], doubts: Sequence[Uncertainty]) -> Array:
        """Positive where `keep` is safe and nothing blows up, and otherwise below -1."""
        paths, dangers = zip(*(self._run(schedules, doubt) for doubt in doubts), strict=True)
        within, between = self._nats(paths, doubts)
        worth = within + _WORTH_OF_STRUCTURE * self.rivalry * between
        for i, schedule in enumerate(schedules):
            worth[i] += self._novelty(schedule) - _COST_OF_TRAVEL * self.space.travel(schedule)
        danger = np.sum(dangers, axis=0)
        return np.where(danger > 0, -1 - np.log1p(danger), 1 + worth)

    def _nats(self, paths: Sequence[Array], doubts: Sequence[Uncertainty]) -> tuple[Array, Array]:
        weights = np.array([doubt.weight for doubt in doubts])
        within = [nats_about(own, doubt.asked) for own, doubt in zip(paths, doubts, strict=True)]
        return weights @ np.array(within), nats_about_rivals(paths, weights)

    def _novelty(self, schedule: Schedule) -> float:
        """Most where each untried input is at both ends for long, and not in step with another."""
        if not self.untried:
            return 0.0
        levels = self.space.levels(schedule)[:-1, self.untried]
        shares = np.diff(schedule.time) / self.space.horizon
        apart = levels - shares @ levels
        spread = _UNTRIED_SIGMAS**2 * (apart.T * shares) @ apart
        return float(np.linalg.slogdet(np.eye(len(spread)) + spread)[1] / 2)

    def _run(self, schedules: Sequence[Schedule], doubt: Uncertainty) -> tuple[Array, Array]:
        """The paths, (schedules, draws, numbers), and each schedule's danger."""
        measured, horizon = self.episode.channels, self.space.horizon
        time = doubt.futures.instants(horizon)
        facts = [self.belief.facts_for(channel) for channel in measured]
        noise = np.array([f.noise if f and f.noise else np.inf for f in facts])
        rows = np.array([horizon / ((f and f.interval) or time[1]) for f in facts])
        usable = np.isfinite(noise)

        channels = [*measured, *self.aim.channels.values()]
        strays = doubt.futures.strays(self.space.schedule(np.zeros(self.space.size)), channels)
        # A random walk that strays as far stands for the misfit, against which logs teach less.
        drift = (strays[: len(measured)] ** 2).mean(axis=(1, 2)) / time.mean()
        paths, dangers = [], []
        for seen in doubt.futures.run(schedules, channels):
            last = seen.shape[1] - 1
            ticks = np.linspace(0, last, min(last, _MOST_INSTANTS) + 1).round().astype(int)[1:]
            values = seen[: len(measured), ticks]
            failed = np.isnan(values).any(axis=(0, 1))
            values = self.episode.comparison.aligned(values, values[..., :1])
            # Draws that blew up stand at the mean of the others, and so teach nothing.
            values = np.where(np.isnan(values), 0, values)
            usual = values.sum(axis=-1, keepdims=True) / (~failed).sum(axis=-1).clip(1)[:, None]
            values = np.where(failed, usual, values)[usable]
            pooled = noise * np.sqrt(len(ticks) / rows)
            paths.append(whitened(values, time[ticks], pooled[usable], drift[usable]))
            watched = (seen + strays[:, :, None])[len(measured) :]
            dangers.append(failed.mean(axis=-1) + self.aim.danger(watched, _CLEARANCE))
        return np.concatenate(paths), np.concatenate(dangers)


def _relevance(doubt: Uncertainty) -> Array:
    """For each parameter, from 0 to 1, how much of what is asked turns on it."""
    x, y = (table - table.mean(axis=0) for table in map(logged, (doubt.parameters, doubt.asked)))
    x, y = (table / (np.linalg.norm(table, axis=0) + 1e-300) for table in (x, y))
    return np.abs(np.linalg.lstsq(x, y, rcond=1e-7)[0]).max(axis=1, initial=0).clip(0, 1)
