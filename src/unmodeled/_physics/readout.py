"""Reading many channels at every step. Those that lie in the state are gathered at one stroke."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from unmodeled._logs.log import EULER, POSITION, QUATERNION, Channel
from unmodeled._physics import rotations
from unmodeled._physics.view import Sim
from unmodeled._types import Array

_POSE = (*POSITION, *QUATERNION)


class Readout:
    """The channels whose keys are `known` have values that mechanisms have set."""

    def __init__(self, view: Sim, channels: Sequence[Channel], known: Collection[str]) -> None:
        self._view, self._others = view, list[tuple[int, Channel]]()
        plain, angles, quats = list[tuple[int, int]](), list[tuple[int, int, int]](), list[int]()
        for row, channel in enumerate(channels):
            first = None if channel.key in known else self._first_coordinate(channel)
            if first is None:
                self._others.append((row, channel))
            elif channel.part in EULER:
                quats += [first + 3] * (first + 3 not in quats)
                angles.append((row, EULER.index(channel.part), quats.index(first + 3)))
            else:
                plain.append((row, first + (channel.part != "pos" and _POSE.index(channel.part))))
        self._rows, self._columns = np.array(plain, int).reshape(-1, 2).T
        self._angles = np.array(angles, int).reshape(-1, 3).T
        self._quats = np.array(quats, int) + np.arange(4)[:, None]

    def _first_coordinate(self, channel: Channel) -> int | None:
        if channel.role == "pose" and channel.source == "body" and channel.part in _POSE + EULER:
            body = self._view.body(channel.target)
            return body._qpos if body._free else None
        if channel.source == "joint" and channel.part == "pos":
            return self._view.joint(channel.target)._qpos
        return None

    def fill(self, seen: Array, known: Mapping[str, Array]) -> None:
        """Write (channels, n)."""
        view, qpos = self._view, self._view._engine.state["qpos"].T
        if len(self._rows):
            seen[self._rows] = qpos[self._columns]
        if self._quats.size:
            rows, parts, bodies = self._angles
            seen[rows] = rotations.to_euler(qpos[self._quats])[parts, bodies]
        for row, channel in self._others:
            if channel.role == "input":
                seen[row] = view._inputs[channel.key]
            else:
                seen[row] = known[channel.key] if channel.key in known else view._true(channel)
