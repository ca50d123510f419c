"""Linear hidden states of some logs, with no search: the part of the past that tells the future."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unmodeled._types import Array

_DEPTH, _RIDGE = 24, 1e-6


@dataclass(frozen=True, eq=False)
class Modes:
    """Each state relaxes toward `targets` times the inputs and 1, at a complex rate, its pole.

    The outputs are the real part of `shown` times the states, and `direct` times the inputs and 1.
    Of a complex pair of poles there is only one.
    """

    poles: Array
    targets: Array
    shown: Array
    direct: Array


def _ridged(design: Array, wanted: Array) -> Array:
    square = design.T @ design + _RIDGE * len(design) * np.eye(design.shape[1])
    return np.linalg.solve(square, design.T @ wanted)


class Subspace:
    """Of logs (rows, inputs) and (rows, outputs), which are scaled and `interval` apart."""

    def __init__(self, logs: Sequence[tuple[Array, Array]], interval: float) -> None:
        self._interval, self._longest = interval, interval * max(len(y) for _, y in logs)
        depth = int(np.clip(np.median([len(y) for _, y in logs]) // 5, 2, _DEPTH))
        logs = [
            (np.column_stack([u, np.ones(len(u))]), y) for u, y in logs if len(y) > 2 * depth + 1
        ]
        u, y = (
            np.concatenate(
                [
                    np.lib.stride_tricks.sliding_window_view(log[i], 2 * depth, axis=0)
                    for log in logs
                ]
            )
            for i in (0, 1)
        )
        past = np.concatenate([u[:, :-1, :depth], y[..., :depth]], axis=1).reshape(len(y), -1)
        ahead, told = u[..., depth:].reshape(len(y), -1), y[..., depth:].reshape(len(y), -1)
        foreseen = past @ _ridged(np.hstack([past, ahead]), told)[: past.shape[1]]
        self._states = np.linalg.svd(foreseen, full_matrices=False)[0] * np.sqrt(len(y))
        self._u, self._y = u[..., depth], y[..., depth]
        lasts = np.cumsum([len(own) - 2 * depth + 1 for _, own in logs]) - 1
        self._followed = np.setdiff1d(np.arange(len(y)), lasts)

    @property
    def most(self) -> int:
        return self._states.shape[1]

    def idle(self, poles: Array) -> Modes:
        """With these poles, which all inputs drive and no output shows."""
        sources, outputs = self._u.shape[1], self._y.shape[1]
        targets = np.tile(np.arange(sources) < sources - 1, (len(poles), 1)).astype(complex)
        shown = np.zeros((outputs, len(poles)), complex)
        return Modes(poles, targets, shown, np.zeros((outputs, sources)))

    def modes(self, order: int) -> Modes:
        x, now = self._states[:, :order], self._followed
        design = np.hstack([x, self._u])
        step, output = _ridged(design[now], x[now + 1]).T, _ridged(design, self._y).T
        factors, vectors = np.linalg.eig(step[:, :order])
        kept, into = factors.imag >= 0, np.linalg.pinv(vectors)
        sizes = np.sqrt((np.abs(x @ into.T) ** 2).mean(axis=0))[kept] + 1e-12
        pairs = (factors := factors[kept].astype(complex)).imag > 0
        poles = np.log(np.where(pairs, factors, factors.real.clip(0.05))) / self._interval
        poles.real = np.minimum(poles.real, -0.3 / self._longest)
        targets = (into @ step[:, order:])[kept] / (sizes * -np.expm1(poles * self._interval))[
            :, None
        ]
        shown = (output[:, :order] @ vectors)[:, kept] * sizes * (1 + pairs)
        return Modes(poles, targets, shown, output[:, order:])
