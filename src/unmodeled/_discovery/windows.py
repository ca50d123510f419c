"""Turning a missing acceleration into what it would have done to the measurements.

Differentiating noise twice would drown everything. So what is missing is integrated back over
windows, and whatever each window's own start could absorb is projected out. What remains is in
units of the measurements' noise. Integrating also piles up whatever is still wrong with a model,
so the slowest rows count for less, until the model is good enough to bear them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse
from scipy.linalg import expm

from unmodeled._discovery.track import Tracked
from unmodeled._types import Array

_LONGEST, _ROWS_WANTED = 160, 700
_FEWEST_ROWS_A_SAMPLE, _MOST_ROWS_A_SAMPLE = 0.15, 0.45
# Weights that suit the present model would hide the worth of one that is much better.
_HOPE = 2.0


@dataclass(frozen=True, eq=False)
class Operator:
    """A matrix from (channels, samples), flattened, to rows.

    Each row has one channel, at its place in `channels`, and one log's samples.
    `blocks` has each log's rows, its samples, and the dense matrix between them.
    """

    channels: Array
    blocks: Sequence[tuple[slice, slice, Array]]
    shape: tuple[int, int]

    @cached_property
    def matrix(self) -> sparse.csr_array:
        parts = [np.zeros((3, 0))]
        for rows, samples, block in self.blocks:
            i, j = np.nonzero(block)
            flat = self.channels[i + rows.start] * self.shape[1] + j + samples.start
            parts.append(np.array([i + rows.start, flat, block[i, j]]))
        i, j, entries = np.hstack(parts)
        size = len(self.channels), self.shape[0] * self.shape[1]
        return sparse.csr_array((entries, (i.astype(int), j.astype(int))), shape=size)

    def weighted(self, weights: Array) -> "Operator":
        return replace(self, blocks=[(r, s, weights[r, None] * b) for r, s, b in self.blocks])


class Carrier:
    """Turns further factors of a term into columns, whose overall size is arbitrary."""

    def __init__(self, operator: Operator, gains: Array) -> None:
        """`gains` is (channels, objects, samples)."""
        gains = gains / (np.abs(gains).max(initial=0) + 1e-300)
        largest = max(np.abs(block).max(initial=0) for *_, block in operator.blocks) + 1e-300
        self._size, self._objects = len(operator.channels), gains.shape[1]
        self._blocks = []
        for rows, samples, block in operator.blocks:
            for i, own in enumerate(gains[..., samples].transpose(1, 0, 2)):
                felt = np.flatnonzero(np.abs(own).max(axis=1)[operator.channels[rows]] > 1e-7)
                matrix = block[felt] / largest * own[operator.channels[rows][felt]]
                self._blocks.append((felt + rows.start, i, samples, matrix.astype(np.float32)))
        self.entries = sum(matrix.size for *_, matrix in self._blocks)

    def columns(self, factors: Array) -> Array:
        """(rows, factors), from (objects * samples, factors)."""
        factors = factors.reshape(self._objects, -1, factors.shape[-1])
        columns = np.zeros((self._size, factors.shape[-1]), np.float32)
        for rows, i, samples, matrix in self._blocks:
            columns[rows] += matrix @ factors[i, samples]
        return columns

    def back(self, probes: Array, samples: int) -> Array:
        """(probes, objects * samples): times factors, the probes' products with their columns."""
        found = np.zeros((len(probes), self._objects, samples), np.float32)
        for rows, i, span, matrix in self._blocks:
            found[:, i, span] = probes[:, rows] @ matrix
        return found.reshape(len(probes), -1)


@dataclass(frozen=True, eq=False)
class Rows:
    """What is to be explained, `y`, and how a force or a change in what is reported shows in it.

    `reach` is how far each row moves for a unit of random force.
    """

    y: Array
    forced: Operator
    reported: Operator
    reach: Array

    def weights(self, residuals: Array) -> Array:
        """Weights that would whiten these unweighted residuals, were their slow part smaller."""
        weights = np.ones(len(residuals))
        for channel in np.unique(self.forced.channels):
            own = self.forced.channels == channel
            reach = self.reach[own] / (self.reach[own].max() + 1e-300)
            variances = 1 + (np.geomspace(_HOPE / 2, 1e6, 57)[:, None] * reach) ** 2
            surprise = np.log(variances) + 8 * np.log1p(residuals[own] ** 2 / variances / 7)
            weights[own] = (1 + (variances[surprise.sum(axis=1).argmin()] - 1) / _HOPE**2) ** -0.5
        return weights


def project(tracked: Tracked, channels: Sequence[int], direct: bool) -> Rows:
    """With `direct`, it is the readings' values that are to be explained and not their rates."""
    trace, targets = tracked.trace, tracked.targets
    share = _ROWS_WANTED / max(tracked.usable[list(channels)].sum(), 1)
    share = round(float(np.clip(share, _FEWEST_ROWS_A_SAMPLE, _MOST_ROWS_A_SAMPLE)), 2)
    y: list[float] = []
    owners: list[int] = []
    reach: list[float] = []
    forced, reported = [], []
    for e, (first, count) in enumerate(
        zip(np.cumsum([0, *trace.counts]), trace.counts, strict=False)
    ):
        samples, top, blocks = slice(first, first + count), len(y), [np.zeros((2, 0, count))]
        for place, c in enumerate(channels):
            order, key = 0 if direct else int(targets.orders[c]), targets.channels[c].key
            stiffness, damping = map(float, tracked.restoring[c] * [trace.dt**2, trace.dt])
            noise = targets.noise[c] / np.sqrt(tracked.rows_per_sample[e])
            for begin, end in _spans(tracked.usable[c, samples], order + 5):
                shapes, kernel = _window(end - begin, order, stiffness, damping, share)
                block = np.zeros((2, len(kernel), count))
                block[0, :, begin:end] = kernel * trace.dt**order / noise
                block[1, :, begin:end] = shapes @ _following(end - begin) / noise
                smoothed_away = shapes @ tracked.leftover[e][c, begin : end + 1] / noise
                if direct:
                    before, after = trace.before[key][samples], trace.after[key][samples]
                    y.extend(shapes @ np.append(before[begin:end], after[end - 1]) / noise)
                else:
                    y.extend(block[0] @ tracked.missing[c, samples] + smoothed_away)
                # A value's errors are slow too, though nothing integrates them.
                slowness = 1 if order else 1 / np.arange(1, len(kernel) + 1)
                reach.extend(np.linalg.norm(block[0], axis=1) * slowness)
                owners += [place] * len(kernel)
                blocks.append(block)
        both = np.concatenate(blocks, axis=1)
        forced.append((slice(top, len(y)), samples, both[0]))
        reported.append((slice(top, len(y)), samples, both[1]))
    places, shape = np.array(owners, int), (len(channels), trace.size)
    operators = (Operator(places, blocks, shape) for blocks in (forced, reported))
    return Rows(np.array(y), next(operators), next(operators), np.array(reach))


def _spans(usable: Array, shortest: int) -> list[tuple[int, int]]:
    """The runs of usable samples, cut evenly into windows."""
    found: list[tuple[int, int]] = []
    for begin, end in np.flatnonzero(np.diff(usable, prepend=False, append=False)).reshape(-1, 2):
        if end - begin >= shortest:
            cuts = np.linspace(begin, end, 1 + max(1, round((end - begin) / _LONGEST))).astype(int)
            found += zip(cuts[:-1].tolist(), cuts[1:].tolist(), strict=True)
    return found


def _between(samples: int) -> Array:
    """From values in a window's samples to values at their edges."""
    kernel = np.isin(np.arange(samples + 1)[:, None] - np.arange(samples), (0, 1)) / 2.0
    kernel[0, 0] = kernel[-1, -1] = 1
    return kernel


def _following(samples: int) -> Array:
    """As `_between`, for what follows an input: that shows at once in the row where it changes."""
    kernel = np.eye(samples + 1, samples)
    kernel[-1, -1] = 1
    return kernel


@lru_cache(maxsize=256)
def _window(
    samples: int, order: int, stiffness: float, damping: float, share: float
) -> tuple[Array, Array]:
    """Orthonormal shapes over a window's edges, and their responses to a unit in each sample.

    The responses are orthogonal, and the largest are kept. A channel that the scene holds with a
    spring or a servo responds as that does. Taking it for a free mass would multiply the noise by
    the spring's stiffness.
    """
    if order == 0:
        kernel, unforced = _between(samples), np.zeros((samples + 1, 0))
    else:
        law = [[0, 1, 0], [-stiffness, -damping, 1], [0, 0, 0]]
        step = expm(np.array(law if order == 2 else [[-damping, 1], [0, 0]], float))
        flow = [np.eye(order + 1)]
        for _ in range(samples):
            flow.append(step @ flow[-1])
        responses, since = (
            np.array(flow)[:, 0],
            np.arange(samples + 1)[:, None] - np.arange(samples),
        )
        unforced = responses[:, :order]
        kernel = np.diff(responses[:, order], prepend=0)[np.maximum(since, 0)]
    absorbed = np.linalg.qr(unforced)[0]
    shapes = np.linalg.svd(kernel - absorbed @ (absorbed.T @ kernel), full_matrices=False)[0]
    shapes = shapes[:, : min(1 + max(2, int(share * samples)), samples - order)].T
    return shapes, shapes @ kernel
