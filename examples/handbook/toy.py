"""The true world: a pusher and a puck in the plane.

A state is (puck x, puck y, pusher x, pusher y) and a move is (x, y), both along the last axis. A
*world* is any function from starts (n, 4) and moves (n, steps, 2) to paths (n, steps + 1, 4).
"""

import numpy as np

RADIUS, GAIN, WALL = 0.35, 0.5, 2.0
PUCK, PUSHER = np.s_[..., :2], np.s_[..., 2:]


def step(states, moves):
    """A pusher that lands within `RADIUS` of the puck takes it along for part of the move."""
    pusher = np.clip(states[PUSHER] + moves, -WALL, WALL)
    touching = np.linalg.norm(pusher - states[PUCK], axis=-1, keepdims=True) < RADIUS
    return np.concatenate([states[PUCK] + touching * GAIN * moves, pusher], axis=-1)


def unrolled(one_step):
    """The world that feeds a one-step rule its own output."""

    def world(starts, moves):
        path = [starts]
        for move in moves.swapaxes(0, 1):
            path.append(one_step(path[-1], move))
        return np.stack(path, axis=1)

    return world


truth = unrolled(step)


def ramp(separation):
    return np.maximum(1 - separation / RADIUS, 0)


def nearness(states):
    """The chapter's contact feature. It looks before the move, where the true rule looks after."""
    return ramp(np.linalg.norm(states[PUSHER] - states[PUCK], axis=-1))
