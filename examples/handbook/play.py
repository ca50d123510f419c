"""Episodes of random moves. The chapter's figures depend on the order of these draws."""

from dataclasses import dataclass

import numpy as np

from .toy import RADIUS, truth

STRIDE = 0.15


@dataclass(frozen=True)
class Episodes:
    """True `paths` (n, steps + 1, 4) and the `moves` (n, steps, 2) that made them."""

    paths: np.ndarray
    moves: np.ndarray

    def __getitem__(self, which):
        return Episodes(self.paths[which], self.moves[which])

    @property
    def starts(self):
        return self.paths[:, 0]

    def transitions(self):
        """Every step as an episode of its own."""
        pairs = np.stack([self.paths[:, :-1], self.paths[:, 1:]], axis=2)
        return Episodes(pairs.reshape(-1, 2, 4), self.moves.reshape(-1, 1, 2))


def play(rng, place_pusher, count, steps):
    starts, moves = [], []
    for _ in range(count):
        puck = rng.uniform(-0.5, 0.5, 2)
        starts.append([*puck, *place_pusher(rng, puck)])
        moves.append(rng.normal(0, STRIDE, (steps, 2)))
    return Episodes(truth(np.array(starts), np.array(moves)), np.array(moves))


def at_a_side(rng, puck):
    band = (-1.5, -1.0) if rng.random() < 0.5 else (1.0, 1.5)
    return rng.uniform(*band), rng.uniform(-1.5, 1.5)


def anywhere(rng, puck):
    return rng.uniform(-1.2, 1.2, 2)


def by_the_puck(rng, puck):
    return puck + rng.uniform(-RADIUS, RADIUS, 2)
