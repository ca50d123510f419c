"""The hand's commands in time, from the moves of a skill."""

import numpy as np

from unmodeled._arm import kinematics
from unmodeled._arm.cell import Cell
from unmodeled._arm.path import Effect, Move, Path
from unmodeled._types import Array

_MOST_MOVES = 8


class Trajectory:
    """Each simulation's present skill. A clock is (..., n): steps since it began, from 1."""

    def __init__(self, cell: Cell, command: Array) -> None:
        self._cell, size = cell, command.shape[1]
        self._each = np.arange(size)
        self._points = np.tile(command[:, None], (1, _MOST_MOVES + 1, 1))
        self._times = np.zeros((_MOST_MOVES + 1, size), int)
        self._steps, self._swings, self._effects = np.zeros((3, _MOST_MOVES, size), int)

    @property
    def steps(self) -> Array:
        return self._times[-1]

    def load(self, which: Array, start: Array, path: Path) -> None:
        none = np.zeros(len(which))
        padding = [Move(path.at, none, none, False, Effect.NONE)] * (_MOST_MOVES - len(path.moves))
        moves = path.moves + padding
        self._points[:, 0, which] = start
        self._points[:, 1:, which] = np.stack([move.goal for move in moves], axis=1)
        self._times[1:, which] = np.cumsum([move.steps + move.pause for move in moves], axis=0)
        self._steps[:, which] = [move.steps for move in moves]
        self._swings[:, which] = [[move.swing] for move in moves]
        self._effects[:, which] = [[move.effect] for move in moves]

    def _move(self, clock: Array) -> Array:
        return np.minimum(sum(end < clock for end in self._times[1:]), _MOST_MOVES - 1)

    def widest(self, clock: Array) -> Array:
        """The fingers' widest opening in the move at that time."""
        move = self._move(clock)
        return np.maximum(*(self._points[4, move + end, self._each] for end in (0, 1)))

    def at(self, clock: Array) -> tuple[Array, Array, Array]:
        """The command (5, ..., n), what its move is for, and whether that ends with this step."""
        each, move, cell = self._each, self._move(clock), self._cell
        elapsed = clock - self._times[move, each]
        share = np.minimum(elapsed / np.maximum(self._steps[move, each], 1), 1)
        share = share**2 * (3 - 2 * share)
        start, goal = self._points[:, move, each], self._points[:, move + 1, each]
        command = start + share * (goal - start)
        if (swing := self._swings[move, each] > 0).any():
            here, there = (np.array(kinematics.polar(cell, end)) for end in (start, goal))
            radius, bearing = here + share * (there - here)
            for axis, wave in enumerate((np.cos, np.sin)):
                around = cell.base[axis] + radius * wave(bearing + cell.facing)
                command[axis] = np.where(swing, around, command[axis])
        return command, self._effects[move, each], clock == self._times[move + 1, each]
