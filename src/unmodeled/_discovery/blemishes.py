"""Wild rows that smoothing let through. Least squares would build a term to fit each one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from unmodeled._discovery.windows import Operator
from unmodeled._types import Array

_STANDS_OUT = 30.0
"""How many times a row's mean square a blemish accounts for."""

Blemish = tuple[int, int, int]
"""A log, a channel's place, and a sample."""


def blemishes(forced: Operator, reported: Operator, residual: Array) -> Iterator[Blemish]:
    """Where one wrong measurement explains much of what is left, and better than a blow would."""
    usual = float(np.mean(residual**2))
    for log, (rows, _, errors) in enumerate(reported.blocks):
        for place in np.unique(reported.channels[rows]).tolist():
            own = reported.channels[rows] == place
            wrong, struck = (
                (residual[rows][own] @ block[own]) ** 2 / (_squares(block[own]) + 1e-300)
                for block in (errors, forced.blocks[log][2])
            )
            if wrong.max() > max(_STANDS_OUT * usual, struck.max()):
                yield log, place, int(wrong.argmax())


def _squares(block: Array) -> Array:
    """Each column's squared length. One that was projected out is left as long as the rest."""
    squares = (block**2).sum(axis=0)
    return np.maximum(squares, 0.05 * np.median(squares))


def without(
    found: Sequence[Blemish], y: Array, forced: Operator, reported: Operator
) -> tuple[Array, list[Operator]]:
    """The rows and both operators, less whatever an error at each blemish could account for."""
    y, blocks = y.copy(), [list(operator.blocks) for operator in (forced, reported)]
    for log, place, sample in found:
        rows, samples, errors = blocks[1][log]
        way = errors[:, sample] * (reported.channels[rows] == place)
        way = way / (np.linalg.norm(way) + 1e-300)
        y[rows] -= way * (way @ y[rows])
        for own in blocks:
            own[log] = rows, samples, own[log][2] - np.outer(way, way @ own[log][2])
    return y, [replace(o, blocks=b) for o, b in zip((forced, reported), blocks, strict=True)]
