"""What any term would do to the estimator's linear model, about one fit."""

from collections.abc import Mapping, Sequence
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from unmodeled._discover.grammar.expression import Expression, Form
from unmodeled._discover.grammar.structure import Effect, Port, Structure, Term
from unmodeled._discover.scoring.responses import LinearAxis, Responses, is_a_size
from unmodeled._discover.scoring.samples import NO_TRIALS, Samples, Trials
from unmodeled._estimate.fitting.problem import Fit
from unmodeled._estimate.fitting.setup import Setup
from unmodeled._physics.engine_parameters import fitted_value
from unmodeled._physics.parameter import Parameter
from unmodeled._types import Array

SECANT = 0.02
"""Of a constant, in its own size."""
_TRUSTED_FACTOR = 6.0
"""By so much a correction may move from the value at which the model was linearised."""
_DOUBTED_PRICE, _CORRECTION_PRICE = 2.5, 5.0
_SHARPEST = 0.02
"""Of a knee, as a share of its signal. A sharper one is a sign, or the engine's dry friction."""
_MOST_KEPT, _HUGE, _LEAST_OVERLAP = 300, 1e100, 0.005


class Causes(NamedTuple):
    """Drifts (rows, n, k) and offsets (rows, channels, k) of the linear model."""

    drift: Array
    offset: Array

    @classmethod
    def joined(cls, parts: Sequence["Causes"]) -> "Causes":
        return cls(*(np.concatenate(each, axis=2) for each in zip(*parts, strict=True)))


class Axes(NamedTuple):
    """How some constants move: by factors where their `size` is 0, and within bounds."""

    size: Array
    low: Array
    high: Array

    def moved(self, values: Array, steps: Array | float) -> Array:
        return np.where(self.size > 0, values + self.size * steps, values * np.exp(steps))


def correction(setup: Setup, name: str) -> Term:
    own = setup.engine[name]
    price = 0 if own.always else _DOUBTED_PRICE if own.doubted else _CORRECTION_PRICE
    ports = ((Port("parameter", name), 1),)
    return Term(Effect("value", "", None, ports, (), name, name, price=price))


def removed(term: Term) -> Term:
    """What a term takes the place of."""
    assert term.effect.changes
    return Term(term.effect, None, (term.effect.changes,))


class LinearModel:
    """The `ambient` parameters are free in every structure, and any may have the `corrections`."""

    def __init__(
        self,
        setup: Setup,
        fit: Fit,
        structure: Structure,
        samples: Samples,
        responses: Responses,
        ambient: Sequence[Parameter],
        corrections: Sequence[Term],
    ) -> None:
        self.setup, self.fit, self.samples, self.responses = setup, fit, samples, responses
        self.ambient, self.corrections, self.orders = ambient, corrections, structure.orders
        self._causes: dict[Term, Causes] = {}
        self.present = np.array([structure.coefficients.get(term, 0.0) for term in corrections])
        self.swept: set[Expression] = set()
        self._overlaps: dict[Term, float] = {}
        present, linear = self.total(structure, np.zeros(len(ambient))), fit.smoother.linear
        self.bare = Causes(
            linear.drift[..., None] - present.drift, linear.offset[..., None] - present.offset
        )

    def gains(self, term: Term, trials: Trials = NO_TRIALS) -> Array:
        """(components, trials, samples): its value with a coefficient of 1."""
        effect, at_rows = term.effect, term.effect.kind == "report"
        values = [self.samples.on(effect.subject, x, at_rows, trials) for x in term.expressions]
        if not values:
            return np.ones((1, 1, len(self.samples.layout(effect.subject).rows)))
        product = reduce(np.multiply, values)
        return product if product.ndim == 3 else product[None]

    def hides_a_spike(self, term: Term) -> bool:
        """Whether its factors are never large together in the logs.

        Its coefficient is then vast, and so is its effect between the values that they had.
        """
        if len(term.factors) > 1 and term not in self._overlaps:
            subject, at_rows = term.effect.subject, term.effect.kind == "report"
            sizes = (np.abs(self.samples.on(subject, x, at_rows)) for x in term.factors)
            self._overlaps[term] = reduce(
                np.multiply, (x / (x.max() + 1e-300) for x in sizes)
            ).max()
        return bool(0 < self._overlaps.get(term, 1) < _LEAST_OVERLAP)

    def through(self, effect: Effect, gains: Array) -> Causes:
        """What some values of an effect do to the linear model. Absurd ones do nothing."""
        response, found = self.responses.of(effect), []
        sound = np.abs(gains).max(axis=(0, 2)) < _HUGE
        gains = gains if sound.all() else np.where(sound[:, None], gains, 0)
        by_sample = np.ascontiguousarray(gains.transpose(2, 0, 1))
        for table in (response.drift, response.offset):
            whole = np.zeros((self.fit.observer.shape[0], table.shape[2], gains.shape[1]))
            if table.any():
                each = table.mT @ by_sample if len(gains) > 1 else table.mT * by_sample
                if response.whole:
                    whole = each
                for part in () if response.whole else response.objects:
                    whole[response.rows[part]] += each[part]
            found.append(whole)
        return Causes(*found)

    def back_through(self, effect: Effect, of_drifts: Array, of_offsets: Array) -> Array:
        """(samples, components, k): the adjoint of `through`."""
        response = self.responses.of(effect)
        pairs = (response.drift, of_drifts), (response.offset, of_offsets)
        whole = sum(table @ own[response.rows] for table, own in pairs if table.any())
        return whole + np.zeros((*response.drift.shape[:2], of_drifts.shape[2]))

    def causes(self, term: Term) -> Causes:
        """For its coefficient, and then for a step of each of its constants."""
        if term not in self._causes:
            values = np.array([value for part in term.tunable for value in part.values])
            gains = self.gains(term, secants(term, values, self.axes(term.tunable)))
            causes = self.through(term.effect, gains)
            for table in causes:
                table[..., 1:] = (table[..., 1:] - table[..., :1]) / SECANT
            if len(self._causes) > _MOST_KEPT:
                self._causes.clear()
            self._causes[term] = causes
        return self._causes[term]

    def axes(self, parts: Sequence[Expression]) -> Axes:
        rows = [self._axis(part, i) for part in parts for i in range(len(part.values))]
        return Axes(*np.reshape(rows, (-1, 3)).T)

    def _axis(self, part: Expression, index: int) -> tuple[float, float, float]:
        """No threshold leaves the range of its signal."""
        assert isinstance(part.head, Form)
        constant, value = part.head.constants[index], part.values[index]
        if constant.role == "scale":
            low, high = self._bounds(part).get(constant.name, (0, np.inf))
            return 0.0, min(low, value), max(high, value)
        if constant.role == "level":
            x = self.samples.range(part.arguments[0])
            ends = (-np.inf, np.inf) if part.head.name == "offset" else (x.low, x.high)
            return 0.4 * x.span + 1e-12, *ends
        if part.head.name == "sum":
            x, y = map(self.samples.range, part.arguments)
            return 0.5 * x.span / (y.span or 1) + 1e-12, -np.inf, np.inf
        return constant.size, -np.inf, np.inf

    def _bounds(self, part: Expression) -> Mapping[str, tuple[float, float]]:
        """An element that is quicker than the rows would only stand in for a mass or a damper."""
        shortest, longest = self.samples.times
        shortest *= 5 if isinstance(part.head, Form) and part.head.passive else 1
        span = self.samples.range(part.arguments[0]).span if part.head.name == "wave" else 0
        size = self.samples.range(part.arguments[0]).size if part.head.name == "saturation" else 0
        return {
            "knee": (_SHARPEST * size, np.inf),
            "time_constant": (0.3 * shortest, 5 * longest),
            "delay": (0.1 * shortest, longest),
            "frequency": (0.2 / longest, 1.5 / shortest),
            "damping_ratio": (1e-3, 2.0),
            "wavenumber": (2 / (span or np.inf), np.inf),
        }

    @cached_property
    def of_values(self) -> Causes:
        """Of the corrections, and then of the ambient parameters."""
        names = [*(term.corrects for term in self.corrections), *(p.name for p in self.ambient)]
        shapes = self.fit.filter.linear.drift.shape, self.fit.observer.shape
        each = (Causes(*(t[..., None] for t in self.responses.by_value(name))) for name in names)
        return Causes.joined([Causes(*(np.zeros((*shape, 0)) for shape in shapes)), *each])

    def total(self, structure: Structure, ambient: Array) -> Causes:
        coefficients, laws = structure.coefficients, structure.laws
        values = np.array([*(coefficients.get(term, 0.0) for term in self.corrections), *ambient])
        weighted = [(self.causes(term), coefficients[term]) for term in laws]
        weighted += [(self.causes(t), -1) for t in {removed(t): 0 for t in laws if t.replaces}]
        return Causes(
            *(
                own @ values[:, None] + sum(size * causes[i][..., :1] for causes, size in weighted)
                for i, own in enumerate(self.of_values)
            )
        )

    @cached_property
    def links(self) -> list[list[int]]:
        """For each trusted link, the places of its centre and its inertia. A payload moves all."""
        found: dict[int, list[int]] = {}
        for at, term in enumerate(self.corrections):
            parameter = self.setup.engine[term.corrects]
            if parameter.link and not parameter.name.endswith(".mass"):
                found.setdefault(parameter.body, []).append(at)
        return list(found.values())

    def value(self, name: str, change: float) -> float:
        """Of a parameter of the engine, after a correction."""
        prior = self.setup.engine[name].prior
        return LinearAxis(prior).moved(prior.value, change)

    @cached_property
    def limits(self) -> Array:
        """Of the corrections and the ambient parameters: the least, greatest and precision."""
        rows = [self._limits(term.corrects) for term in self.corrections]
        for prior in self.ambient:
            own = prior.name in self.setup.engine
            size = 2 * max(self.fit.values[prior.name], prior.value) if is_a_size(prior) else 1
            rows.append(
                (-np.inf, np.inf, self._limits(prior.name)[2] if own else size * prior.spread)
            )
        low, high, spread = np.reshape(rows, (-1, 3)).T
        return np.array([low, high, spread**-2.0])

    def _limits(self, name: str) -> tuple[float, float, float]:
        prior = self.setup.engine[name].prior
        now = fitted_value(self.setup.engine, self.fit.values, name)
        if not prior.bounded:
            return -np.inf, np.inf, prior.spread
        axis, origin = LinearAxis(prior), LinearAxis(prior).at(prior.value)
        least, most = (end(now, prior.value) + axis.rest for end in (min, max))
        ends = least / _TRUSTED_FACTOR, most * _TRUSTED_FACTOR
        ends = ends if axis.inertial else (0.01 * least, ends[1] * _TRUSTED_FACTOR or np.inf)
        floor = min(now, prior.value) / _TRUSTED_FACTOR * axis.inertial
        low, high = (axis.at(max(end - axis.rest, floor)) - origin for end in ends)
        if prior.on_bound:
            return 0.0, high if axis.inertial else np.inf, np.inf
        return low, high, 4 * prior.spread * max(abs(origin), abs(axis.at(now)))


def secants(term: Term, values: Array, axes: Axes) -> Trials:
    """A term's constants at some values, and then with a small step of each."""
    table = np.tile(values, (1 + len(values), 1))
    np.fill_diagonal(table[1:], axes.moved(values, SECANT))
    trials, at = {}, 0
    for part in term.tunable:
        trials[part], at = table[:, at : at + len(part.values)], at + len(part.values)
    return trials
