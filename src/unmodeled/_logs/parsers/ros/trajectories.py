"""The targets that a trajectory controller makes of `JointTrajectory` messages."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from unmodeled._logs.parsers.ros.topic import Topic
from unmodeled._types import Array

_TICK, _MOST_TICKS = 0.005, 2000


def targets(topic: Topic, starts: Array) -> Iterator[tuple[str, Array, Array]]:
    """Each joint's times and positions. A message takes over from the last when it starts."""
    points: dict[str, list[list[Array]]] = {}
    nothing, at = np.full(len(starts), np.nan), 0
    while (after := topic.fields.pop(f"points.{at}.time_from_start", None)) is not None:
        places, *rates = (
            dict(topic.by_joint(f"points.{at}.{field}"))
            for field in ("positions", "velocities", "accelerations")
        )
        for joint, place in places.items():
            own = [starts + after, place, *(rate.get(joint, nothing) for rate in rates)]
            points.setdefault(joint, []).append(own)
        at += 1
    for joint, listed in points.items():
        samples = np.zeros((2, 0))
        pieces: list[Array] = []
        for start, message in zip(starts, np.transpose(listed, (2, 0, 1)), strict=True):
            if not len(knots := message[np.isfinite(message[:, :2]).all(axis=1)]):
                continue
            if len((before := samples[:, samples[0] < start]).T):
                pieces.append(before)
            # The controller sets out from the target that it had.
            if samples.size and knots[0, 0] > start:
                knots = np.vstack([[start, np.interp(start, *samples), 0, 0], knots])
            samples = np.hstack([*map(_between, pairwise(knots)), knots[-1, :2, None]])
        time, values = np.hstack([*pieces, samples])
        yield joint, time, values


def _between(ends: tuple[Array, Array]) -> Array:
    """Linear, cubic or quintic, by how many derivatives both ends have."""
    (begin, *first), (end, *last) = ends
    span, orders = end - begin, np.cumprod(np.isfinite(np.add(first, last))).sum()
    share = np.linspace(0, 1, int(np.clip(span / _TICK, 1, _MOST_TICKS)), endpoint=False)
    powers = [np.polynomial.Polynomial.basis(k) for k in range(2 * orders)]
    rows = [[power.deriv(k)(x) for power in powers] for x in (0, 1) for k in range(orders)]
    wanted = [own[k] * span**k for own in (first, last) for k in range(orders)]
    values = np.polynomial.polynomial.polyval(share, np.linalg.solve(rows, wanted))
    return np.array([begin + span * share, values])
