"""The chapter's experiment: its data, its two models, and the trials that every model faces."""

from dataclasses import dataclass

import numpy as np

from . import scores
from .play import STRIDE, Episodes, anywhere, at_a_side, play
from .ridge import contact_features, fit_ridge, plain_features

EPISODES, TRAINING_EPISODES, EPISODE_STEPS = 400, 320, 30
TRIAL_STEPS, CANDIDATES, PLAN_STEPS = 15, 400, 12


@dataclass(frozen=True)
class Result:
    one_step: float
    one_step_of_puck: float
    rollout: float
    by_step: np.ndarray
    push: scores.Push
    effects: tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Chapter:
    episodes: Episodes
    trials: Episodes
    candidates: np.ndarray
    curve_trials: Episodes

    @classmethod
    def draw(cls):
        """With the chapter's seeds, in its order."""
        rng = np.random.default_rng(0)
        return cls(
            play(rng, at_a_side, EPISODES, EPISODE_STEPS),
            play(rng, anywhere, 50, TRIAL_STEPS),
            rng.normal(0, STRIDE, (CANDIDATES, PLAN_STEPS, 2)),
            play(np.random.default_rng(7), anywhere, 30, TRIAL_STEPS),
        )

    def ridge_models(self):
        training = self.episodes[:TRAINING_EPISODES]
        return {
            "naive ridge": fit_ridge(plain_features, training),
            "contact ridge": fit_ridge(contact_features, training),
        }

    def examine(self, world):
        return Result(
            *scores.one_step_errors(world, self.episodes[TRAINING_EPISODES:]),
            scores.rollout_error(world, self.trials),
            scores.error_by_step(world, self.curve_trials),
            scores.shoot(world, self.candidates),
            scores.effect_map(world),
        )
