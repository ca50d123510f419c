"""Each parameter's estimate, and in plain words how far the logs pin it down."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from unmodeled._estimate.fitting.problem import Fit
from unmodeled._estimate.posterior.belief import Estimate, GivenMass
from unmodeled._estimate.posterior.bias import Bias
from unmodeled._estimate.posterior.sampling import Posterior
from unmodeled._physics.engine_parameters import engine_parameters
from unmodeled._physics.parameter import Parameter
from unmodeled._types import Array

# How much of its spread a value keeps once it is divided by a mass, or joined to another value.
_LEFT_BY_A_MASS, _LEFT_BY_A_PARTNER = 0.55, 0.3
_ROUGHLY_KNOWN = 2.0
"""The most spread of a ratio. That of a value near 0 is vast, and falls by half by chance."""
_TOGETHER, _MOST_LISTED = 0.85, 3
# On a logarithmic axis, a wider spread puts the bound within two deviations.
_NEAR_THE_BOUND = 0.5
_ALL_THE_WAY, _TOLD_APART = 4.0, 2.0
"""A step along such an axis, and the nats that it must cost."""
_NINE_TENTHS, _WELL_PINNED = 1.645, 0.1


def estimates(
    fit: Fit, posterior: Posterior, bias: Bias | None = None, shift: Array | float = 0.0
) -> dict[str, Estimate]:
    """Intervals reach as far as the draws do, also after a `shift`, and as the `bias` does."""
    problem = fit.problem
    in_scene = {
        name: parameter.prior
        for scene in fit.observer.data.scenes
        for name, parameter in engine_parameters(scene).items()
    }
    known: dict[str, Parameter] = {**fit.observer.program.parameters, **in_scene}
    scene = {name: prior.value for name, prior in in_scene.items()}
    draws, found = problem.values(posterior.points), {}
    shifted = problem.values(posterior.points + shift)
    for i, parameter in enumerate(problem.free):
        name, (identified, note) = parameter.name, _standing(fit, posterior, i)
        own = Estimate(*_summary(draws[name]), parameter.unit, identified, scene.get(name), note)
        if own.identified and i not in posterior.stretches:
            _, lo, hi = _summary(shifted[name])
            own = replace(own, lo=min(own.lo, lo), hi=max(own.hi, hi))
        if bias and i not in posterior.stretches:
            own = _reaching(own, parameter, fit.point[i], bias.point[i], bias.covariance[i, i])
        found[name] = own
    found = _with_ratios_to_masses(found, draws)
    for name, value in problem.fixed.items():
        unit = known[name].unit
        found[name] = Estimate(
            value, value, value, unit, False, scene.get(name), "given", given=True
        )
    found |= {p.name: _choice(p, posterior.chosen[p.name]) for p in problem.discrete}
    return {name: found[name] for name in known if name in found}


def _reaching(own: Estimate, prior: Parameter, at: float, mean: float, variance: float) -> Estimate:
    """Slopes were taken `at` one place of the axis, and a size acts about linearly down to 0."""
    ends = mean + _NINE_TENTHS * np.sqrt(variance) * np.array([-1, 1])
    if prior.low == 0 and prior.high == np.inf and variance < prior.spread**2 / 4:
        ends[0] = at + np.log(max(1 + ends[0] - at, np.exp(-3 * prior.spread)))
    values = [own.lo, own.hi, *prior.from_axis(ends).tolist()]
    wider = replace(own, lo=min(values), hi=max(values))
    width = np.ptp(prior.to_axis(np.array([wider.lo, wider.hi])))
    if own.identified and width > _NINE_TENTHS * prior.spread:
        return replace(wider, identified=False, note="what the model misses could make up for it")
    return wider


def _choice(parameter: Parameter, draws: Array) -> Estimate:
    median, lo, hi = np.quantile(draws, [0.5, 0.05, 0.95], method="nearest").tolist()
    values, counts = np.unique(draws, return_counts=True)
    note = _alternatives(list(zip(counts / len(draws), values, strict=True)))
    return Estimate(median, lo, hi, parameter.unit, lo == hi, note="" if lo == hi else note)


def _alternatives(weighted: Sequence[tuple[float, float]]) -> str:
    likeliest = sorted(weighted, key=lambda pair: -pair[0])
    listed = [f"{value:.4g} ({weight:.0%})" for weight, value in likeliest[:_MOST_LISTED]]
    return "the logs allow " + " or ".join(listed + ["others"] * (len(weighted) > _MOST_LISTED))


def _valleys(parameter: Parameter, posterior: Posterior, index: int) -> str:
    """Words for a value whose draws lie in clusters far apart, one about each mode."""
    if len(posterior.modes) < 2:
        return ""
    own, centres = posterior.points[:, index], np.array([p[index] for _, p in posterior.modes])
    width = np.median(np.abs(own[:, None] - centres).min(axis=1))
    weights: dict[float, float] = {}
    for (weight, _), centre in zip(posterior.modes, centres.tolist(), strict=True):
        centre = next((known for known in weights if abs(known - centre) < 8 * width), centre)
        weights[centre] = weights.get(centre, 0) + weight
    values = [(w, float(parameter.from_axis(np.array(c)))) for c, w in weights.items() if w > 0.05]
    return _alternatives(values) if len(values) > 1 else ""


def _summary(draws: Array) -> tuple[float, float, float]:
    median, lo, hi = np.quantile(draws, [0.5, 0.05, 0.95], method="normal_unbiased").tolist()
    return median, lo, hi


def _standing(fit: Fit, posterior: Posterior, index: int) -> tuple[bool, str]:
    """Whether a parameter is identified, and anything that a reader should know of it."""
    parameter, own = fit.problem.free[index], posterior.points[:, index]
    pinned = _relative_spread(parameter.from_axis(own)) < 2 * _WELL_PINNED
    identified = bool(posterior.identified[index] or (pinned and own.std() < parameter.spread / 2))
    if index in posterior.stretches:
        return identified, _bracketed(parameter, np.array(posterior.stretches[index]))
    if valleys := _valleys(parameter, posterior, index):
        return False, valleys
    together = _combination(fit, posterior.points, index)
    if not together and (bound := _bound(fit, posterior.points, index)):
        return False, bound
    if identified:
        return True, ""
    idle = own.std() > 0.7 * parameter.spread
    return False, together or (
        "it has little or no effect on the logs" if idle else "only loosely known"
    )


def _bracketed(parameter: Parameter, stretch: Array) -> str:
    closed = np.isfinite(stretch)
    values = parameter.from_axis(stretch)
    if closed.all():
        return f"a threshold that fits alike anywhere from {values.min():.4g} to {values.max():.4g}"
    if not closed.any():
        return "it has little or no effect on the logs"
    (edge,), (far,) = values[closed], values[~closed]
    return f"the logs show only that it is {'above' if far > edge else 'below'} {edge:.4g}"


def _bound(fit: Fit, draws: Array, index: int) -> str:
    """Words for a value that the logs press toward a bound, and cannot tell from it."""
    parameter, points = fit.problem.free[index], draws[:, index]
    if not parameter.bounded or points.std() < _NEAR_THE_BOUND:
        return ""
    away = np.quantile(points, [0.05, 0.95]) - parameter.centre
    two_sided = np.isfinite(parameter.high - parameter.low)
    if away[1] < 0:
        bound = parameter.low if np.isfinite(parameter.low) else parameter.high
    elif away[0] > 0 and two_sided:
        bound = parameter.high
    else:
        return ""
    outward = np.sign(away[0])
    nearest = np.tile(draws[np.argmax(outward * points)], (2, 1))
    nearest[1, index] += outward * _ALL_THE_WAY
    if not np.diff(fit.misfit.costs(fit.errors(nearest)))[0] < _TOLD_APART:
        return ""
    side = "lower" if bound == parameter.low else "upper"
    return f"it is at its {side} bound, and the logs cannot tell it from {bound:g}"


def _combination(fit: Fit, points: Array, index: int) -> str:
    ranks, free = points.argsort(axis=0).argsort(axis=0), fit.problem.free
    centred = (ranks - ranks.mean(axis=0)) * (points.std(axis=0) > 0)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    together = np.abs(unit.T @ unit[:, index])
    partners = [i for i in np.argsort(-together).tolist() if i != index and together[i] > _TOGETHER]
    for i in partners:
        top, bottom = sorted((index, i))
        for sign, word, symbol in ((-1, "ratio", "/"), (1, "product", "*")):
            joined = points[:, top] + sign * points[:, bottom]
            positive = all(free[k].low == 0 and free[k].high == np.inf for k in (i, index))
            if positive and joined.std() < _LEFT_BY_A_PARTNER * points[:, index].std():
                _, lo, hi = _summary(np.exp(joined))
                both = f"{free[top].name} {symbol} {free[bottom].name}"
                return f"only the {word} {both} is known, {lo:.4g} to {hi:.4g}"
    if not partners:
        return ""
    more = f" and {len(partners) - 2} more" if len(partners) > 2 else ""
    return f"known only in combination with {', '.join(free[i].name for i in partners[:2])}{more}"


def _with_ratios_to_masses(
    found: Mapping[str, Estimate], draws: Mapping[str, Array]
) -> dict[str, Estimate]:
    """Motion shows forces only as multiples of a mass, and the scene's mass is the natural unit."""
    result = dict(found)
    loose = [name for name, estimate in found.items() if not estimate.identified]
    masses = [name for name in loose if name.endswith(".mass") and found[name].scene]
    units: list[str] = []
    for name in dict.fromkeys([*masses, *loose]):
        scaled = {m: draws[name] * (found[m].scene or 1) / draws[m].clip(1e-100) for m in units}
        mass = min(scaled, key=lambda m: _relative_spread(scaled[m]), default=None)
        most = min(_LEFT_BY_A_MASS * _relative_spread(draws[name]), _ROUGHLY_KNOWN)
        if mass and _relative_spread(scaled[mass]) < most:
            given = GivenMass(mass, found[mass].scene or 1, *_summary(scaled[mass]))
            note = f"only its ratio to {mass} is known"
            result[name] = replace(found[name], note=note, given_mass=given)
            result[mass] = replace(found[mass], note="only ratios to this mass are known")
        elif name in masses:
            units.append(name)
    return result


def _relative_spread(draws: Array) -> float:
    low, middle, high = np.quantile(draws, [0.16, 0.5, 0.84])
    return float((high - low) / (abs(middle) + 1e-300))
