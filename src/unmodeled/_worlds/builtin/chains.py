"""Rows of upright things along a curve, each of which may fall on the next."""

import numpy as np

from unmodeled.worlds import Array, wrap

_ALONG = np.linspace(0, 1, 60)[:, None]


def chain(first: Array, last: Array, count: int, rng: np.random.Generator) -> tuple[Array, float]:
    """A random row of `count` between two things, and the heading in which the first must fall.

    Each is x, y and the heading of its broad face. The row is (count, 3).
    """
    ends, towards = np.array([first[:2], last[:2]]), np.arctan2(*(last - first)[1::-1])
    out, into = (towards + wrap(2 * (thing[2] - towards)) / 2 for thing in (first, last))
    arrival = into + rng.uniform(0, 0.7) * wrap(towards - into)
    handles = rng.uniform(0.2, 0.6, (2, 1)) * np.linalg.norm(ends[1] - ends[0])
    near, far = ends + handles * [[np.cos(out), np.sin(out)], [-np.cos(arrival), -np.sin(arrival)]]
    t, s = _ALONG, 1 - _ALONG
    path = s**3 * ends[0] + 3 * s * t * (s * near + t * far) + t**3 * ends[1]
    steps = np.diff(path, axis=0)
    lengths = np.cumsum(np.linalg.norm(steps, axis=1))
    gaps = np.cumsum(rng.uniform(0.75, 1.25, count + 1))
    at = np.searchsorted(lengths, gaps[:-1] / gaps[-1] * lengths[-1])
    headings = np.arctan2(steps[at, 1], steps[at, 0]) + rng.normal(0, 0.12, count)
    return np.column_stack([path[at], wrap(2 * headings) / 2]), float(wrap(out))
