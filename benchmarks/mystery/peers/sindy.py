"""Sparse regression of the equations of motion by PySINDy, with inputs and with no scene.

Positions are of second order, and rates and readings of first. Both sides of the regression are
averaged over a window, as in the weak form, since inputs jump and second differences are noisy.
The library, the window, the threshold and the ridge are those that best forecast held-out
training logs.
"""

import itertools
import warnings
from dataclasses import dataclass

import numpy as np
import pysindy
from scipy.signal import fftconvolve

from benchmarks.mystery.folder import Table, Task
from benchmarks.mystery.peers.cleaning import cleaned, noise_of

THRESHOLDS = (0.003, 0.01, 0.025, 0.06, 0.15, 0.3)
RIDGES = (1e-4, 0.05)
WINDOWS = (7, 17)
HELD_OUT = 3  # Training logs, one at a time.
MOST_TERMS = 170
QUATERNION = ("qw", "qx", "qy", "qz")
POSITIONS = ("x", "y", "z", "pos", *QUATERNION)
LIBRARIES = ((1, False), (1, True), (2, False), (2, True), (3, False))  # Degree, and with shapes.


def part(name: str) -> str:
    return name.partition(".")[2]


@dataclass(frozen=True)
class Layout:
    """A state is the positions, then their velocities, then the channels of first order."""

    positions: list[str]
    others: list[str]
    inputs: list[str]
    period: float

    @property
    def channels(self) -> dict[str, int]:
        count = len(self.positions)
        columns = {name: i for i, name in enumerate(self.positions)}
        return columns | {name: 2 * count + i for i, name in enumerate(self.others)}

    def table(self, log: Table, names: list[str]) -> np.ndarray:
        return np.reshape([log[name] for name in names], (-1, len(log["time"]))).T

    def states(self, log: Table) -> np.ndarray:
        values, count = self.table(log, self.positions + self.others), len(self.positions)
        window = min(7, len(values) - 1 + len(values) % 2)
        method = pysindy.SmoothedFiniteDifference(smoother_kws={"window_length": window})
        rates = np.asarray(method(values, self.period))
        smooth = np.asarray(method.smoothed_x_)
        return np.c_[smooth[:, :count], rates[:, :count], smooth[:, count:]]

    def targets(self, log: Table) -> np.ndarray:
        """The highest derivatives, at every row but the first and the last."""
        positions, others = self.table(log, self.positions), self.table(log, self.others)
        rates = (others[2:] - others[:-2]) / (2 * self.period)
        return np.c_[np.diff(positions, 2, axis=0) / self.period**2, rates]


def layouts(task: Task) -> list[Layout]:
    """With and without orientation, and with readings of first or of second order."""
    period = float(np.diff(task.train[0]["time"][:2])[0])
    choices = []
    for dropped, deep in itertools.product((QUATERNION, ()), (False, True)):
        names = [name for name in task.measured if part(name) not in dropped]
        has_rate = {name.partition(".")[0] for name in names if part(name) in ("vel", "wx")}
        positions = [
            name
            for name in names
            if name.partition(".")[0] not in has_rate and (deep or part(name) in POSITIONS)
        ]
        others = [name for name in names if name not in positions]
        if (layout := Layout(positions, others, task.inputs, period)) not in choices:
            choices.append(layout)
    return choices


class Equations:
    """One library over one layout, with variables scaled to their size in the logs."""

    def __init__(self, layout: Layout, degree: int, shaped: bool, logs: list[Table]) -> None:
        self.layout, self.shaped = layout, shaped
        states = np.vstack([layout.states(log) for log in logs])
        inputs = np.vstack([layout.table(log, layout.inputs) for log in logs])
        self.scale = np.sqrt(np.mean(np.c_[states, inputs] ** 2, axis=0)) + 1e-9
        # Forecasts are kept near the range seen, so a polynomial cannot run off to infinity.
        margin = np.ptp(states, axis=0)
        self.bounds = states.min(axis=0) - margin, states.max(axis=0) + margin
        # Forecasts index the library's terms directly, since its own transform is slow on few rows.
        powers = pysindy.PolynomialLibrary(degree).fit(np.c_[states, inputs]).powers_
        padded = np.c_[degree - powers.sum(axis=1), powers].astype(int)
        self.factors = np.array([np.repeat(np.arange(len(row)), row) for row in padded]).T
        owners = [
            n.partition(".")[0] if part(n) in ("x", "y", "z") else n for n in layout.positions
        ]
        self.same_body = np.array([[a == b for a in owners] for b in owners], float, ndmin=2)

    def features(self, states: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """Polynomials and, if asked, odd shapes of each variable, dry friction and air drag."""
        values = np.ones((len(states), 1 + len(self.scale)))
        values[:, 1 : 1 + states.shape[1]], values[:, 1 + states.shape[1] :] = states, inputs
        values[:, 1:] /= self.scale
        blocks = [values[:, self.factors].prod(axis=1)]
        if self.shaped:
            each, count = values[:, 1:], len(self.layout.positions)
            blocks += [each**2 * each, np.tanh(4 * each), np.sign(each) * np.sqrt(np.abs(each))]
            if count:
                velocity = states[:, count : 2 * count] / self.scale[count : 2 * count].mean()
                speed = np.sqrt(velocity**2 @ self.same_body + 0.01)
                blocks += [velocity / speed, velocity * speed]
        return np.concatenate(blocks, axis=1)

    def fit(
        self, logs: list[Table], window: int, penalties: list[tuple[float, float]]
    ) -> np.ndarray:
        """Coefficients by penalty (a threshold and a ridge), derivative and feature."""
        kernel, blocks = np.hanning(window + 2)[1:-1, None], []
        for log in logs:
            states, inputs = (
                self.layout.states(log)[1:-1],
                self.layout.table(log, self.layout.inputs),
            )
            around = (self.features(states, inputs[:-2]) + self.features(states, inputs[1:-1])) / 2
            blocks.append(fftconvolve(np.c_[around, self.layout.targets(log)], kernel, "valid", 0))
        features, targets = np.split(np.vstack(blocks)[:: window // 4], [around.shape[1]], axis=1)
        sizes = np.linalg.norm(targets, axis=0)
        fits = [pysindy.STLSQ(*penalty, normalize_columns=True) for penalty in penalties]
        return np.array([fit.fit(features, targets / sizes).coef_ * sizes[:, None] for fit in fits])

    def run(self, coefficients: np.ndarray, starts: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """States by run and row, by the classical Runge-Kutta method."""
        count, step = len(self.layout.positions), self.layout.period

        def rates(states: np.ndarray, held: np.ndarray) -> np.ndarray:
            states = np.clip(states, *self.bounds)
            highest = (coefficients @ self.features(states, held)[:, :, None])[:, :, 0]
            return np.c_[states[:, count : 2 * count], highest]

        path = [starts]
        for held in inputs[:-1]:
            first = rates(path[-1], held)
            second = rates(path[-1] + step / 2 * first, held)
            third = rates(path[-1] + step / 2 * second, held)
            fourth = rates(path[-1] + step * third, held)
            change = step / 6 * (first + 2 * second + 2 * third + fourth)
            path.append(np.clip(path[-1] + change, *self.bounds))
        return np.stack(path, axis=1)

    def forecast(
        self, coefficients: np.ndarray, log: Table, seen: int, noise: Table
    ) -> list[Table]:
        """For each set of coefficients, from a start fitted to the first rows by Gauss-Newton."""
        layout, columns = self.layout, list(self.layout.channels.values())
        head = {name: values[:seen] for name, values in log.items()}
        weights = 1 / np.array([noise[name] for name in layout.channels])
        measured, inputs = (
            layout.table(head, list(layout.channels)),
            layout.table(log, layout.inputs),
        )
        starts = np.tile(layout.states(head)[0], (len(coefficients), 1))
        size = starts.shape[1]
        nudges = np.vstack([np.zeros(size), np.diag(1e-4 * self.scale[:size])])
        for _ in range(2):
            tried = (starts[:, None] + nudges).reshape(-1, size)
            paths = self.run(np.repeat(coefficients, size + 1, axis=0), tried, inputs[:seen])
            misfits = ((paths[..., columns] - measured) * weights).reshape(
                len(starts), size + 1, -1
            )
            slopes = (misfits[:, 1:] - misfits[:, :1]).transpose(0, 2, 1)
            starts = starts - (np.linalg.pinv(slopes) @ misfits[:, 0, :, None])[..., 0] @ nudges[1:]
        paths = self.run(coefficients, starts, inputs)
        return [{name: path[:, i] for name, i in layout.channels.items()} for path in paths]


def forecast(task: Task) -> list[Table]:
    logs = cleaned(task.train, task.measured)
    noise = {name: noise_of(task.train, name) for name in task.measured}
    seen = int(np.sum(logs[0]["time"] <= task.after))
    penalties = list(itertools.product(THRESHOLDS, RIDGES))

    def errors(equations: Equations, held_out: Table) -> list[float]:
        rest = [log for log in logs if log is not held_out]
        fits = np.vstack([equations.fit(rest, window, penalties) for window in WINDOWS])
        return [
            np.linalg.norm([made[name] - held_out[name] for name in task.scored])
            for made in equations.forecast(fits, held_out, seen, noise)
        ]

    trials = []
    with warnings.catch_warnings(action="ignore"):  # High thresholds leave no term, and say so.
        for layout, library in itertools.product(layouts(task), LIBRARIES):
            equations = Equations(layout, *library, logs)
            if equations.factors.shape[1] <= MOST_TERMS:
                totals = np.sum([errors(equations, log) for log in logs[:HELD_OUT]], axis=0)
                settings = itertools.product([equations], WINDOWS, penalties)
                trials += zip(totals, settings, strict=True)
        equations, window, penalty = min(trials, key=lambda trial: trial[0])[1]
        fit = equations.fit(logs, window, [penalty])
        return [equations.forecast(fit, query, seen, noise)[0] for query in task.queries]
