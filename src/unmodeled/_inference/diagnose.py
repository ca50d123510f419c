"""What a fit says of itself: each parameter's estimate, what it leaves unexplained, how it drifts."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from unmodeled._inference.belief import Estimate
from unmodeled._inference.posterior import Posterior
from unmodeled._inference.problem import Fit
from unmodeled._physics.engine_parameters import engine_parameters
from unmodeled._physics.parameter import Parameter
from unmodeled._types import Array

_RUN = 5
_SIGMAS = 4.0
# A fit absorbs the slowest parts of a random walk. With two absorbed, its variance over a whole log
# is about this many times the variance that is left in the residuals.
_ABSORBED = 15.0


@dataclass(frozen=True)
class Unexplained:
    """A stretch of one channel in which the residuals are `sigmas` times the noise."""

    log: str
    channel: str
    start: float
    end: float
    sigmas: float


@dataclass(frozen=True)
class Rival:
    """Other physics that the logs do not rule out, and its `odds` against what was chosen."""

    summary: str
    odds: float


def estimates(fit: Fit, posterior: Posterior) -> dict[str, Estimate]:
    problem, points = fit.problem, posterior.points
    known: dict[str, Parameter] = dict(problem.replay.program.parameters)
    in_scene = {
        name: parameter.prior
        for scene in problem.replay.data.scenes
        for name, parameter in engine_parameters(scene).items()
    }
    known |= in_scene
    found = {}
    for i, parameter in enumerate(problem.free):
        lo, median, hi = map(
            float, parameter.from_axis(np.quantile(points[:, i], [0.05, 0.5, 0.95]))
        )
        identified, name = bool(posterior.identified[i]), parameter.name
        note = "" if identified else _why_not_identified(fit, points, i)
        scene = in_scene[name].value if name in in_scene else None
        found[name] = Estimate(
            median, min(lo, hi), max(lo, hi), parameter.unit, identified, scene, note
        )
    for name, value in problem.fixed.items():
        scene = in_scene[name].value if name in in_scene else None
        found[name] = Estimate(value, value, value, known[name].unit, False, scene, "held fixed")
    return {name: found[name] for name in known if name in found}


def _why_not_identified(fit: Fit, points: Array, index: int) -> str:
    centred = points - points.mean(axis=0)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    together = np.abs(unit.T @ unit[:, index])
    free = fit.problem.free
    partners = [i for i in np.argsort(-together).tolist() if i != index and together[i] > 0.85]
    # A mass is the natural unit, so it is tried first.
    for i in sorted(partners, key=lambda i: not free[i].name.endswith(".mass")):
        top, bottom = (i, index) if free[index].name.endswith(".mass") else (index, i)
        for sign, symbol in ((-1, "/"), (1, "*")):
            joined = points[:, top] + sign * points[:, bottom]
            positive = all(free[k].low == 0 and free[k].high == np.inf for k in (i, index))
            if positive and joined.std() < 0.3 * points[:, index].std():
                lo, hi = np.exp(np.quantile(joined, [0.05, 0.95]))
                return f"only the {'ratio' if sign < 0 else 'product'} {free[top].name} {symbol} {free[bottom].name} is known, {lo:.4g} to {hi:.4g}"
    if partners:
        more = f" and {len(partners) - 2} more" if len(partners) > 2 else ""
        return (
            f"known only in combination with {', '.join(free[i].name for i in partners[:2])}{more}"
        )
    if points[:, index].std() > 0.7 * fit.problem.spread[index]:
        return "the logs say little or nothing about it"
    return "only loosely known"


def unexplained(fit: Fit) -> list[Unexplained]:
    """Stretches in which most rows are far beyond the noise, worst first. Lone outliers are not."""
    found = []
    data, noise = fit.misfit.data, fit.misfit.white_noise
    for episode, rows, table in zip(data.episodes, data.rows_of, fit.misfit.errors, strict=True):
        for channel, sigma, errors in zip(episode.channels, noise[rows], table, strict=True):
            seen = np.isfinite(errors)
            time, z = episode.log.time[seen], errors[seen] / sigma
            if len(z) < _RUN:
                continue
            typical = np.median(np.lib.stride_tricks.sliding_window_view(z, _RUN), axis=1)
            far = np.convolve(np.abs(typical) > _SIGMAS, np.ones(_RUN)) > 0
            edges = np.flatnonzero(np.diff(far, prepend=False, append=False))
            for begin, end in edges.reshape(-1, 2):
                sigmas = float(np.sqrt(np.mean(z[begin:end] ** 2)))
                span = float(time[begin]), float(time[end - 1])
                found.append(Unexplained(episode.log.name, channel.name, *span, sigmas))
    return sorted(found, key=lambda stretch: -stretch.sigmas)


def drifts(fit: Fit) -> Mapping[str, float]:
    """By channel key, the variance a second of a random walk that would leave these residuals."""
    misfit, data = fit.misfit, fit.misfit.data
    windows = sum(map(len, fit.problem.replay.windows))
    span = sum(episode.log.seconds for episode in data.episodes) / windows
    beyond_noise = np.maximum(misfit.deviations**2 - misfit.white_noise**2, 0)
    rates = np.where(misfit.white, 0, _ABSORBED * beyond_noise / max(span, 1e-9))
    return {channel.key: float(rate) for channel, rate in zip(data.measured, rates, strict=True)}
