"""Inputs between their rows: held, or interpolated."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from unmodeled._types import Array

DEGREE = 3
_STEPS_AT_A_TIME = 1000
# A spline would swing widely across a gap of more usual intervals than this.
_LONGEST_CURVE = 3.0


def in_steps(seconds: Array, dt: float) -> Array:
    """A time within a thousandth of a step is on it, since clocks are written with few digits."""
    steps = seconds / dt
    return np.where(np.abs(steps - (whole := np.rint(steps))) < 1e-3, whole, steps)


@dataclass(frozen=True, eq=False)
class Inputs:
    """Several series of inputs, one after another. Series `i` has the rows from `edges[i]`.

    `knots` is each row's time in steps, and `values` is (rows, inputs). For the inputs at the
    places `smooth`, `curves` (rows, smooth, DEGREE) has the terms in the steps since the row.
    A series' last row holds for ever.
    """

    edges: Array
    knots: Array
    values: Array
    smooth: Array
    curves: Array

    @classmethod
    def of(
        cls, series: Sequence[tuple[Array, Array]], dt: float, smooth: Sequence[bool] = ()
    ) -> "Inputs":
        """From each series' seconds since the first step, and its values."""
        places, knots = np.flatnonzero(smooth), [in_steps(time, dt) for time, _ in series]
        tables = [np.asarray(values, float) for _, values in series]
        curves = [_spline(t / dt, v[:, places]) for (t, _), v in zip(series, tables, strict=True)]
        edges = np.cumsum([0, *map(len, knots)])
        return cls(edges, np.concatenate(knots), np.vstack(tables), places, np.vstack(curves))

    @classmethod
    def constant(cls, values: Array) -> "Inputs":
        """A series for each column of `values`, (inputs, n)."""
        size = values.shape[1]
        return cls.held(np.arange(size + 1), np.zeros(size), np.ascontiguousarray(values.T, float))

    @classmethod
    def held(cls, edges: Array, knots: Array, values: Array) -> "Inputs":
        """Of which none is interpolated."""
        return cls(edges, knots, values, np.zeros(0, int), _spline_of(len(knots), 0))

    def rows_at(self, step: int) -> Array:
        """Each series' last row that is not after a step."""
        if not step:
            return self.edges[:-1]
        rows = [
            np.searchsorted(k, step, side="right") for k in np.split(self.knots, self.edges[1:-1])
        ]
        return self.edges[:-1] + np.maximum(rows, 1) - 1

    def at(self, series: int, steps: Array) -> Array:
        """(steps, inputs): what is held, as its mean over each step, and a curve's value then."""
        rows = slice(*self.edges[series : series + 2])
        knots, values = self.knots[rows], self.values[rows]
        first = (np.searchsorted(knots, steps, side="right") - 1).clip(0)
        last = (np.searchsorted(knots, steps + 1) - 1).clip(0)
        found = values[first]
        for ahead in range(1, int((last - first).max(initial=0)) + 1):
            (some,) = np.nonzero(first + ahead <= last)
            row = first[some] + ahead
            found[some] += (steps[some] + 1 - knots[row])[:, None] * (values[row] - values[row - 1])
        powers = (steps - knots[first]).clip(0)[:, None, None] ** np.arange(1, DEGREE + 1)
        curved = values[first][:, self.smooth] + (self.curves[rows][first] * powers).sum(axis=-1)
        found[:, self.smooth] = curved
        return found

    def each_step(self, follows: Array, begin: int, end: int) -> Iterator[Array]:
        """(inputs, n) for each step from `begin` to `end`, where `follows` says whose series."""
        if len(self.knots) == len(self.edges) - 1:
            yield from repeat(self.values[follows].T, end + 1 - begin)
            return
        for first in range(begin, end + 1, _STEPS_AT_A_TIME):
            steps = np.arange(first, min(first + _STEPS_AT_A_TIME, end + 1))
            tables = np.stack([self.at(i, steps) for i in range(len(self.edges) - 1)], axis=-1)
            yield from (table[:, follows] for table in tables)


def _spline_of(rows: int, inputs: int) -> Array:
    return np.zeros((rows, inputs, DEGREE))


def _spline(knots: Array, values: Array) -> Array:
    terms = _spline_of(*values.shape)
    if values.size and len(knots) > 1:
        from scipy.interpolate import CubicSpline  # It takes a while to load.

        terms[:-1] = CubicSpline(knots, values).c[-2::-1].transpose(1, 2, 0)
        spans = np.diff(knots)
        (gaps,) = np.nonzero(spans > _LONGEST_CURVE * np.median(spans))
        terms[gaps] = 0
        terms[gaps, :, 0] = (values[gaps + 1] - values[gaps]) / spans[gaps, None]
    return terms
