"""What the chapter asks of a model: its errors, a push planned with it, and its effect map."""

from dataclasses import dataclass

import numpy as np

from .toy import PUCK, nearness, truth

START, TARGET = np.array([0.0, 0.0, -1.0, 0.0]), np.array([0.6, 0.4])
NUDGE = np.array([0.15, 0.0])


def _squared_errors(world, episodes):
    return (world(episodes.starts, episodes.moves) - episodes.paths) ** 2


def one_step_errors(world, episodes):
    """The RMSE of the whole state, which is the chapter's figure, and of the puck alone."""
    squared = _squared_errors(world, episodes.transitions())[:, 1]
    return np.sqrt(squared.mean()), np.sqrt(squared[PUCK].mean())


def rollout_error(world, episodes):
    """The mean of each episode's RMSE. As in the chapter, the start counts as one of its rows."""
    return np.sqrt(_squared_errors(world, episodes).mean(axis=(1, 2))).mean()


def error_by_step(world, episodes):
    return np.sqrt(_squared_errors(world, episodes)[:, 1:].mean(axis=2)).mean(axis=0)


def miss(paths):
    """How far from the target the puck ends."""
    return np.linalg.norm(paths[..., -1, :2] - TARGET, axis=-1)


@dataclass(frozen=True)
class Push:
    """The path that a model expects of some moves, and the path that they truly give."""

    predicted: np.ndarray
    replayed: np.ndarray


def shoot(world, candidates):
    """The best of these sequences of moves by the model's lights, replayed with no feedback."""
    predicted = world(np.tile(START, (len(candidates), 1)), candidates)
    best = miss(predicted).argmin()
    return Push(predicted[best], truth(START[None], candidates[best, None])[0])


def effect_map(world):
    """Pusher positions around a puck at the origin, and how `NUDGE` moves the puck from each."""
    axis = np.linspace(-0.6, 0.6, 15)
    starts = np.array([(0, 0, x, y) for x in axis for y in axis])
    starts = starts[nearness(starts) > 0.05]
    return starts[:, 2:], world(starts, np.tile(NUDGE, (len(starts), 1, 1)))[:, 1][PUCK]
