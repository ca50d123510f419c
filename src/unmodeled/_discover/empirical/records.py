"""Logs as an empirical filter reads them: scaled, on even steps, and with some rows held back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.episodes.rows import Rows
from unmodeled._logs.log import Channel
from unmodeled._simulate.inputs import Inputs
from unmodeled._types import Array

FEWEST_ROWS, FIRST_ROWS, _FOLDS = 40, 10, 4


class Scale(NamedTuple):
    middle: float
    size: float
    low: float
    high: float


Scales = Mapping[Channel, Scale]


def scales_of(data: Data) -> Scales:
    """Of the inputs and readings that vary."""
    found = {}
    for channel in (c for c in data.channels if c.role in ("input", "reading")):
        values = np.concatenate([e.log.columns((channel,)) for e in data.episodes])
        if len(values := values[np.isfinite(values)]) and np.ptp(values):
            digits = 3 + max(int(np.log10(np.abs(values).max() / values.std())), 1)
            middle, size = float(f"{values.mean():.{digits}g}"), float(f"{values.std():.3g}")
            found[channel] = Scale(middle, size, float(values.min()), float(values.max()))
    return found


def of_role(scales: Scales, role: str) -> list[Channel]:
    return [channel for channel in scales if channel.role == role]


@dataclass(frozen=True, eq=False)
class ScaledLog:
    """One log's `inputs` at each step, which end in a 1, and its `rows`.

    `fitted` and `held_back` are masks of the measurements (rows, readings).
    """

    inputs: Array
    rows: Rows
    fitted: Array
    held_back: Array

    @cached_property
    def steps(self) -> Array:
        return self.rows.records

    def at_rows(self, table: Array) -> Array:
        """Of (steps, readings, ...), when each was measured."""
        if not self.rows.back.any():
            return table
        at = np.searchsorted(self.steps, self.rows.steps)
        back = self.rows.back.reshape(*self.rows.back.shape, *[1] * (table.ndim - 2))
        return np.asarray(table[at] + back * (table[at - 1] - table[at]))

    def errors(self, outputs: Array) -> Array:
        """Of the outputs at each step. A gap gives 0."""
        errors = self.at_rows(outputs[self.steps]) - self.rows.measured
        return np.where(self.rows.counts > 0, errors, 0)

    def evenly(self) -> tuple[Array, Array]:
        """The inputs and readings at every step, with gaps filled in."""
        pairs = zip(self.rows.measured.T, (self.rows.counts > 0).T, strict=True)
        steps = np.arange(len(self.inputs))
        filled = [
            np.interp(steps, self.rows.steps[seen], own[seen]) if seen.any() else 0.0 * steps
            for own, seen in pairs
        ]
        return self.inputs[:, :-1], np.column_stack(filled)


def held_back_rows(data: Data) -> list[Array]:
    """A mask for each log. Of many logs, every fourth is forecast from its first rows.

    Of few, two eighths of each are. Its end alone may only show a machine at rest.
    """
    rows = [np.arange(len(episode.since)) for episode in data.episodes]
    if len(rows) >= _FOLDS and min(map(len, rows[1::_FOLDS])) >= FEWEST_ROWS:
        return [(own >= FIRST_ROWS) & (i % _FOLDS == 1) for i, own in enumerate(rows)]
    eighths = (2 * _FOLDS * own // len(own) for own in rows)
    return [(own + 1 + i % (_FOLDS - 1)) % _FOLDS == 0 for i, own in enumerate(eighths)]


def records_of(
    data: Data, scales: Scales, dt: float, smooth: frozenset[str], held_back: Sequence[Array]
) -> list[ScaledLog]:
    inputs, readings, found = of_role(scales, "input"), of_role(scales, "reading"), []
    columns = [data.measured.index(channel) for channel in readings]

    def scaled(table: Array, channels: Sequence[Channel]) -> Array:
        return (table - [scales[c].middle for c in channels]) / [scales[c].size for c in channels]

    for index, (episode, mask) in enumerate(zip(data.episodes, held_back, strict=True)):
        own = data.rows(index, dt)
        tables = scaled(own.measured[:, columns], readings), own.counts[:, columns]
        rows = Rows(own.steps, *tables, own.back[:, columns], own.firsts)
        series = Inputs.of(
            [(episode.since, episode.inputs(inputs))], dt, [c.key in smooth for c in inputs]
        )
        u = scaled(series.at(0, np.arange(rows.steps[-1] + 1)), inputs)
        seen, shown = rows.counts > 0, ~mask[rows.firsts, None]
        found.append(
            ScaledLog(np.column_stack([u, np.ones(len(u))]), rows, seen & shown, seen & ~shown)
        )
    return found
