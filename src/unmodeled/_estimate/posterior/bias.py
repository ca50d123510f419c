"""Where the parameters lie, allowing for what a model that does not fit is missing.

The residuals are regressed on the parameters by generalised least squares, under coloured noise. A
missing force or rate may also be a smooth function of a state or an input. The fit has hidden the
part of that which looks like a parameter, and it is taken to be about as large as the part that
shows. This is the calibration with a discrepancy of Kennedy and O'Hagan.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from unmodeled._estimate.filtering.coloured_noise import Coloured
from unmodeled._estimate.fitting.problem import Fit
from unmodeled._estimate.fitting.slopes import LeastSquares
from unmodeled._types import Array

_BY_DEGREE = np.array([2.0, 3.5, 1.0, 1.0, 0.5, 0.5])
"""The prior's scale for each of a function's orthonormal polynomials."""
_AMPLITUDES = np.geomspace(0.3, 300, 13)
_MOST_SIGNALS = 5
_SLIGHT = 0.1
"""The share of a function's square that must be unlike any parameter, for the logs to show it."""
_PRICES = 0.0, 1.0, 2.5
"""In nats, of a function in each round. The noise is fitted again between rounds."""


@dataclass(frozen=True)
class Bias:
    """The truth is about `point`, within `covariance`. `local` is what the fit alone would claim.

    The misfit is `systematic` if some function explains a part of it, and otherwise random.
    """

    point: Array
    covariance: Array
    local: Array
    systematic: bool


def bias_of(fit: Fit, noise: Coloured) -> Bias:
    """Noise that is fitted to a function hides it, so each account of the misfit has its own."""
    linear, functions = LeastSquares.of(fit), list(_functions(fit))
    errors = np.concatenate([np.nan_to_num(fit.misfit.errors)[..., None], linear.of_errors], axis=2)
    accounts = (_account(linear, errors, noise, own) for own in ([], functions))
    return min(accounts, key=lambda account: account[0])[1]


def _account(
    linear: LeastSquares, errors: Array, noise: Coloured, functions: list[tuple[Array, Array]]
) -> tuple[float, Bias]:
    """By those of the `functions` that are needed, with its negative log evidence."""
    fit, size = linear.fit, len(linear.precision)
    drift, offset = noise.causes(errors)
    pull = linear.precision * (fit.point - fit.problem.centre)
    prices = _PRICES if functions else _PRICES[-2:]
    for price in prices:
        none = np.zeros((*offset.shape[:2], len(_BY_DEGREE)))
        z, slopes = np.split(noise.whitened(drift, offset), [1], axis=1)
        groups = [
            noise.whitened(change[..., None] * basis[:, None], none) for change, basis in functions
        ]
        groups = [_without_slight_differences(own, slopes, linear.precision) for own in groups]
        chosen = _relevant(z[:, 0], slopes, linear.precision, groups, price)
        design = np.hstack([slopes, *(groups[i] * amplitude for i, amplitude in chosen.items())])
        precision = np.pad(linear.precision, (0, design.shape[1] - size), constant_values=1)
        covariance = _inverse(design.T @ design + np.diag(precision))
        gradient = design.T @ z[:, 0] + np.pad(pull, (0, design.shape[1] - size))
        step = -covariance @ gradient
        if price < prices[-1]:
            weights = np.append(1, step[:size])[:, None]
            left, sizes = drift @ weights, step[size:].reshape(-1, len(_BY_DEGREE))
            for (i, amplitude), own in zip(chosen.items(), sizes, strict=True):
                change, basis = functions[i]
                left += (amplitude * change * (basis @ own)[:, None])[..., None]
            noise = noise.refitted(left, offset @ weights)
    cost = ((z**2).sum() + gradient @ step - np.linalg.slogdet(covariance)[1]) / 2
    decided = size - np.diag(covariance)[:size] @ linear.precision
    return cost + noise.filter.log_deviations.sum() + prices[-1] * len(chosen), Bias(
        fit.point + step[:size],
        covariance[:size, :size] * _for_unknown_noise(noise, decided),
        linear.covariance * fit.widening**2,
        bool(chosen),
    )


def _for_unknown_noise(noise: Coloured, decided: float) -> float:
    """The slow part of the noise is itself known from few samples, less those that the fit took."""
    observer = noise.filter.linear.observer
    spans = observer.intervals.sum() / min(noise.seconds, observer.since.max() / 4)
    samples = spans * np.count_nonzero(observer.counts.any(axis=0))
    return float(1 + min((decided + 2) / max(samples, 1e-9), 2))


def _inverse(curvature: Array) -> Array:
    scale = np.outer(root := np.sqrt(np.diag(curvature)), root)
    return np.linalg.inv(curvature / scale + 1e-12 * np.eye(len(root))) / scale


def _without_slight_differences(columns: Array, slopes: Array, precision: Array) -> Array:
    """Whatever mix of the columns is nearly like the parameters' slopes becomes just like them.

    A function is known only at the rows, so the difference is mostly one of timing. To fit a late
    input or a blurred sensor with it, the function and the parameters would both grow vast.
    """
    unlike = columns - slopes @ (
        _inverse(slopes.T @ slopes + np.diag(precision)) @ (slopes.T @ columns)
    )
    whole = columns.T @ columns
    whole += np.eye(len(whole)) * (1e-12 * whole.trace() + 1e-300)
    shares, mixes = eigh(unlike.T @ unlike, whole)
    slight = mixes[:, shares < _SLIGHT]
    return np.asarray(columns - unlike @ (slight @ (slight.T @ whole)))


def _relevant(
    z: Array, slopes: Array, precision: Array, groups: list[Array], price: float
) -> dict[int, float]:
    """By place, the groups of columns that are worth their price, and their amplitudes."""
    chosen, design = dict[int, float](), slopes
    while len(chosen) < len(groups):
        prior = np.pad(precision, (0, design.shape[1] - len(precision)), constant_values=1)
        inverse, trials = _inverse(design.T @ design + np.diag(prior)), {}
        left = z - design @ (inverse @ (design.T @ z))
        for i in set(range(len(groups))) - chosen.keys():
            cross = design.T @ groups[i]
            values, vectors = np.linalg.eigh(groups[i].T @ groups[i] - cross.T @ inverse @ cross)
            if values[-1] > 0:
                variances = _AMPLITUDES[:, None] ** 2 / values[-1]
                seen = 1 + variances * values.clip(0)
                nats = (
                    variances * (vectors.T @ (groups[i].T @ left)) ** 2 / seen - np.log(seen)
                ).sum(1) / 2
                trials[i] = nats.max(), float(np.sqrt(variances[nats.argmax(), 0]))
        best = max(trials, key=trials.__getitem__, default=-1)
        if best < 0 or trials[best][0] < (_PRICES[-1] if chosen else price):
            break
        chosen[best] = trials[best][1]
        design = np.hstack([design, groups[best] * chosen[best]])
    return chosen


def _functions(fit: Fit) -> Iterator[tuple[Array, Array]]:
    """A source's change of the state (rows, n), with polynomials (rows, degrees) of each signal.

    The signals are the states, inputs and readings' rates that go most with the source's own.
    """
    observer, linear = fit.observer, fit.filter.linear
    before, inputs = np.zeros(linear.drift.shape), dict[str, Array]()
    for section, path in zip(observer.sections, fit.predicted, strict=True):
        own = section.coordinates.change(path, section.coordinates.origin)
        before[section.rows, : own.shape[1]] = own
        for channel, column in zip(section.system.inputs, section.mean_inputs.T, strict=True):
            inputs.setdefault(channel.key, np.zeros(len(before)))[section.rows] = column
    # Only what was known at the row before may count, or the misfit would explain itself.
    after = before - (fit.filter.K @ np.nan_to_num(fit.misfit.errors)[..., None])[..., 0]
    earlier = np.where(observer.intervals[:, None] > 0, np.roll(after, 1, axis=0), before)
    signals = np.column_stack([(earlier + before) / 2, *inputs.values()])
    seconds = np.where(observer.intervals > 0, observer.intervals, np.inf)[:, None]
    half = np.sum(observer.sections[0].coordinates.active < observer.system.scene.model.nv)
    signals = np.hstack([signals, ((before - earlier) / seconds)[:, 2 * half :]])
    signals = np.nan_to_num((signals - signals.mean(axis=0)) / (signals.std(axis=0) + 1e-12))
    likeness = np.abs(signals.T @ signals) / len(signals)
    for change in (linear.G * np.sqrt(observer.intervals)[:, None, None]).swapaxes(0, 1):
        moved = np.abs(change).sum(axis=0)
        faster = np.diff(signals[:, at := moved.argmax()], append=0)
        near = np.maximum(
            likeness[at],
            np.abs(faster @ signals) / (np.linalg.norm(faster) + 1e-12) / np.sqrt(len(signals)),
        )
        near[[at, at - half] if half <= at < 2 * half else [at]] = 2
        for i in np.argsort(-near, kind="stable")[:_MOST_SIGNALS]:
            if likeness[i, i] > 0.5:
                yield change, _polynomials(signals[:, i])


def _polynomials(x: Array) -> Array:
    """Orthonormal over the values of `x`, and 0 beyond as many as those can tell apart."""
    q, r = np.linalg.qr(np.vander(x.clip(-4, 4), len(_BY_DEGREE), increasing=True))
    basis = q * np.sqrt(len(x)) * (np.abs(np.diag(r)) > 1e-6 * np.sqrt(len(x)))
    return np.pad(basis, ((0, 0), (0, len(_BY_DEGREE) - basis.shape[1]))) * _BY_DEGREE
