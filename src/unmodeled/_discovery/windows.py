"""Turning a missing acceleration into what it would have done to the measurements.

Differentiating noise twice would drown everything. So what is missing is integrated back over
short windows, and whatever each window's own start could absorb is projected out. What remains
is in units of the measurements' noise.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import sparse
from scipy.linalg import expm

from unmodeled._discovery.track import Tracked
from unmodeled._types import Array

_SHORTEST, _LONGEST = 24, 100


def project(
    tracked: Tracked, channels: Sequence[int], direct: bool
) -> tuple[sparse.csr_array, Array]:
    """The matrix from (channels, samples), flattened, to the screen's rows, and what to explain.

    With `direct`, that is the readings' values and not what is missing from their rates.
    """
    trace, targets = tracked.trace, tracked.targets
    firsts = np.cumsum([0, *trace.counts])
    rows, columns, entries = [np.zeros(0, int)], [np.zeros(0, int)], [np.zeros(0)]
    y: list[float] = []
    for place, c in enumerate(channels):
        order = 0 if direct else int(targets.orders[c])
        missing = trace.sim._readings[targets.channels[c].key] if direct else tracked.missing[c]
        stiffness, damping = map(float, tracked.restoring[c] * [trace.dt**2, trace.dt])
        for e, count in enumerate(trace.counts):
            noise = targets.noise[c] / np.sqrt(tracked.rows_per_sample[e])
            usable = tracked.usable[c, firsts[e] : firsts[e + 1]]
            for begin, end in _spans(
                usable, int(np.clip(count / 4, _SHORTEST, _LONGEST)), order + 3
            ):
                shapes, kernel = _window(end - begin, order, stiffness, damping)
                kernel = kernel * trace.dt**order / noise
                span = np.arange(begin, end) + firsts[e]
                rows.append(np.repeat(len(y) + np.arange(len(kernel)), len(span)))
                columns.append(np.tile(place * trace.size + span, len(kernel)))
                entries.append(kernel.ravel())
                smoothed_away = shapes @ tracked.leftover[e][c, begin : end + 1] / noise
                y.extend(kernel @ missing[span] + smoothed_away)
    where, shape = (
        (np.concatenate(rows), np.concatenate(columns)),
        (len(y), len(channels) * trace.size),
    )
    return sparse.csr_array((np.concatenate(entries), where), shape=shape), np.array(y)


def _spans(usable: Array, longest: int, shortest: int) -> list[tuple[int, int]]:
    """The runs of usable samples, cut evenly into windows."""
    found: list[tuple[int, int]] = []
    for begin, end in np.flatnonzero(np.diff(usable, prepend=False, append=False)).reshape(-1, 2):
        if end - begin >= shortest:
            cuts = np.linspace(begin, end, 1 + max(1, round((end - begin) / longest))).astype(int)
            found += zip(cuts[:-1].tolist(), cuts[1:].tolist(), strict=True)
    return found


@lru_cache(maxsize=256)
def _window(samples: int, order: int, stiffness: float, damping: float) -> tuple[Array, Array]:
    """Orthonormal shapes over a window's edges, and their response to a unit in each sample.

    A channel that the scene holds with a spring or a servo responds as that does. Taking it for a
    free mass would multiply the noise by the spring's stiffness.
    """
    since = np.arange(samples + 1)[:, None] - np.arange(samples)
    if order == 0:
        kernel, unforced = np.isin(since, (0, 1)) / 2.0, np.zeros((samples + 1, 0))
        kernel[0, 0] = kernel[-1, -1] = 1
    else:
        law = (
            [[0, 1, 0], [-stiffness, -damping, 1], [0, 0, 0]]
            if order == 2
            else [[-damping, 1], [0, 0]]
        )
        step, flow = expm(np.array(law, float)), [np.eye(order + 1)]
        for _ in range(samples):
            flow.append(step @ flow[-1])
        responses = np.array(flow)[:, 0]
        unforced = responses[:, :order]
        kernel = np.diff(responses[:, order], prepend=0)[np.maximum(since, 0)]
    count = min(order + 1 + max(2, samples // 5), samples + 1)
    smooth = np.linalg.qr(
        np.polynomial.legendre.legvander(np.linspace(-1, 1, samples + 1), count - 1)
    )[0]
    absorbed = np.linalg.qr(unforced)[0]
    shapes = np.linalg.svd(smooth - absorbed @ (absorbed.T @ smooth), False)[0][
        :, : count - order
    ].T
    return shapes, shapes @ kernel
