"""The screen: what tracking found missing, as a regression in which a term is one column."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from unmodeled._discovery.blemishes import Blemish, blemishes, without
from unmodeled._discovery.grammar.effects import Command, Correction, Effect, Leak
from unmodeled._discovery.grammar.memory import Lag, Ringing, Total, delayed
from unmodeled._discovery.grammar.part import Evaluation, Part, Settings
from unmodeled._discovery.grammar.signals import Input
from unmodeled._discovery.grammar.term import Sketch, Term
from unmodeled._discovery.inertia import Inertias
from unmodeled._discovery.plausible import objections, would_move
from unmodeled._discovery.track import Tracked
from unmodeled._discovery.windows import Carrier, Operator, project
from unmodeled._inference.budget import Budget
from unmodeled._inference.noise import loss
from unmodeled._physics.engine_parameters import engine_parameters
from unmodeled._physics.parameter import Parameter
from unmodeled._types import Array

Held = Mapping[Term, float]
_MOST_REMEMBERED = 3000
_ERROR_OF_TRACKING, _MOST_BLEMISHES = 0.02, 0.02
_FRICTIONS_TO_TRY = (0.5, 0.8, 1.3)
_WILD = 5.0
"""No correction goes beyond this many of its prior's scales."""
_RECIPROCAL = (".mass", ".inertia")
"""Acceleration is linear in one over these."""
_WORK_OF_A_SOLVE, _WORK_OF_AN_ENTRY = 1.4e-4, 1.2e-9


class Regression:
    """Some of the tracked channels. With `direct`, it is their values that are to be explained.

    `priors` has each parameter that may be corrected, and `values` what it was during tracking.
    """

    def __init__(
        self,
        tracked: Tracked,
        channels: Sequence[int],
        priors: Mapping[str, Parameter],
        values: Mapping[str, float],
        budget: Budget,
        *,
        direct: bool = False,
    ) -> None:
        self.tracked, self.channels, self.budget = tracked, list(channels), budget
        self.priors, self._values, self.direct = priors, values, direct
        self.at, self.delay = Evaluation(tracked.trace, {}), 0.0
        self._responses: dict[Effect, Array] = {}
        self._columns: dict[Any, Array] = {}
        self._rows = project(tracked, self.channels, direct)
        self.size = len(self._rows.y)
        self._blemishes: list[Blemish] = []
        self._weigh(np.ones(self.size))
        engine = engine_parameters(tracked.trace.scene)
        offered = (
            Term(Correction(name, name not in engine or engine[name].doubted))
            for name in priors
            if name in tracked.by_value
        )
        tracked_at = {name: self.value_of(name) for name in priors if name in engine}
        self._inertias = Inertias(tracked, self.channels, tracked_at)
        self.corrections = [term for term in offered if self._is_felt(term)]
        # Friction and damping are always in doubt. Unless they are free in every sketch, a term
        # that imitates them gets in first. Mass is not among them: it sets the scale.
        self.ambient = [
            term
            for term in self.corrections
            if term.price < 0.5 and not term.corrects.endswith(".mass")
        ]

    def of(self, tracked: Tracked, channels: Sequence[int]) -> "Regression":
        """A like screen of other samples or channels, weighed for having no model yet."""
        other = Regression(tracked, channels, self.priors, self._values, self.budget)
        other.trust(other.fit((), {}))
        return other

    def _weigh(self, weights: Array) -> None:
        self._weights = weights
        self.discount = float(np.exp(-np.log(weights).sum() / max(len(weights), 1)))
        operators = (o.weighted(weights) for o in (self._rows.forced, self._rows.reported))
        self.y, self._operators = without(self._blemishes, weights * self._rows.y, *operators)
        self._columns.clear()

    def trust(self, sketch: Sketch, least: float = 0) -> bool:
        """Weigh the rows by what a sketch leaves, if that changes some by a factor of `least`."""
        left = self._solve(sketch.terms, sketch.settings)[1] / self._weights
        weights = self._rows.weights(left)
        if not self.tracked.targets.readings[self.channels].all():
            floor = self._rows.weights(_ERROR_OF_TRACKING * self._rows.y)
            weights = np.minimum(weights, floor)
        if changed := bool(np.abs(np.log(weights / self._weights)).max() > np.log(max(least, 1))):
            self._weigh(weights)
        return changed

    def mend(self, sketches: Sequence[Sketch]) -> bool:
        """Leave out the wild rows that any of some sketches shows up, if there are any."""
        before, (forced, reported) = len(self._blemishes), self._operators
        for sketch in sketches:
            while len(self._blemishes) < _MOST_BLEMISHES * self.size:
                left = self._solve(sketch.terms, sketch.settings)[1]
                if not (new := [*blemishes(forced, reported, left)]):
                    break
                self._blemishes += new
                self._weigh(self._weights)
                forced, reported = self._operators
        return len(self._blemishes) > before

    def _operator(self, term: Term) -> Operator:
        prompt = self.direct and any(map(_steps_with_an_input, term.factors))
        return self._operators[prompt or isinstance(term.effect, Leak)]

    def _is_felt(self, term: Term) -> bool:
        prior = self.priors[term.corrects]
        change = (
            10 * prior.size
            if prior.on_bound
            else prior.spread * (abs(prior.value) if prior.bounded else 1)
        )
        return bool(np.linalg.norm(self.columns(term, self.at)) * change > 2)

    def value_of(self, name: str) -> float:
        return self._values.get(name, self.priors[name].value)

    def gains(self, term: Term, at: Evaluation) -> Array:
        """(channels, objects, samples): what the term adds with a coefficient of 1."""
        effect = term.effect
        if effect not in self._responses:
            self._responses[effect] = effect.response(self.tracked, at)[self.channels]
        response = self._responses[effect]
        gains = (response * at(term.direction)).sum(axis=1) if term.direction else response[:, 0]
        if isinstance(effect, Command) and term.factors:
            return gains * (at(term.factors[0]) - at(effect.input))
        if not term.factors:
            return gains
        values = [at(factor) for factor in term.factors]
        if self.direct and any(prompt := list(map(_steps_with_an_input, term.factors))):
            # It is read at the start of each sample, and not in its middle.
            values = [v if p else _at_starts(at, v) for v, p in zip(values, prompt, strict=True)]
        product = reduce(np.multiply, values)
        return gains * (delayed(at.trace, product, self.delay) if self.delay else product)

    def late(self, delay: float) -> "Regression":
        """A like screen, in which every factor shows only after a delay."""
        other = copy.copy(self)
        other.delay, other._columns = delay, {}
        return other

    def columns(self, term: Term, at: Evaluation) -> Array:
        """(rows, coefficients)."""
        key = at.signature(term)
        if key not in self._columns:
            if len(self._columns) > _MOST_REMEMBERED:
                self._columns.clear()
            with np.errstate(all="ignore"):
                gains = self.gains(term, at)
                gains = gains.transpose(0, 2, 1) if term.separate else gains.sum(axis=1)[..., None]
                matrix = self._operator(term).matrix
                found = matrix @ gains.reshape(-1, gains.shape[-1])
            self._columns[key] = (
                found if np.abs(found).max(initial=0) < 1e100 else np.zeros_like(found)
            )
            self.budget.spend(_WORK_OF_A_SOLVE / 2 + _WORK_OF_AN_ENTRY * matrix.nnz)
        return self._columns[key]

    def carrier(self, term: Term, at: Evaluation, weights: Array | None = None) -> Carrier:
        """`weights` has one for each object."""
        with np.errstate(all="ignore"):
            gains = np.nan_to_num(self.gains(term, at), posinf=0, neginf=0)
        carrier = Carrier(
            self._operator(term), gains if weights is None else gains * weights[:, None]
        )
        self.budget.spend(2 * _WORK_OF_A_SOLVE + 3 * _WORK_OF_AN_ENTRY * carrier.entries)
        return carrier

    def spread(self, carrier: Carrier, factors: Array) -> Array:
        """The column for each of some factors, which are (objects * samples, factors)."""
        numbers = (carrier.entries / 25 + self.size) * factors.shape[1]
        self.budget.spend(_WORK_OF_A_SOLVE + _WORK_OF_AN_ENTRY * numbers)
        return carrier.columns(factors)

    def design(self, terms: Sequence[Term], settings: Settings) -> Array:
        at = self.at.under(settings)
        return np.hstack([np.zeros((self.size, 0)), *(self.columns(term, at) for term in terms)])

    def nats(self, squares: Any) -> Any:
        """The misfit of a sum of squared residuals."""
        return self.size / 2 * np.log(np.maximum(squares, 0) / self.size + 1e-6)

    def _solve(
        self, terms: Sequence[Term], settings: Settings, held: Mapping[Term, float] = {}
    ) -> tuple[Array, Array]:
        """Coefficients and residuals. `held` gives some corrections' coefficients."""
        design = self.design(terms, settings)
        scale = np.sqrt((design**2).sum(axis=0)) + 1e-300
        design = design / scale
        square, products = design.T @ design + 1e-9 * np.eye(len(scale)), design.T @ self.y
        for term, value in held.items():
            i = sum(other.separate or 1 for other in terms[: terms.index(term)])
            square[i], products[i] = np.arange(len(scale)) == i, value * scale[i]
        solved = np.linalg.solve(square, products)
        self.budget.spend(_WORK_OF_A_SOLVE)
        return solved / scale, self.y - design @ solved

    def fit(
        self, terms: Sequence[Term], settings: Settings, iterations: int = 6, bar: float = np.inf
    ) -> Sketch:
        """The best coefficients, and the best knobs near `settings`, by variable projection.

        Tuning is given up once it seems that the misfit will stay above `bar`.
        """
        terms = sorted({*terms, *self.ambient}, key=lambda term: term.key)
        settings = {part: settings[part] for term in terms for part in term.tunable}
        best = self._fit(terms, settings, iterations, {}, bar)
        # While a body slides one way, more push and more friction look alike. Its rests tell.
        rubbing = [term for term in self.ambient if term.corrects.endswith(".friction")]
        stray = any(best.corrections[t.corrects] == self.value_of(t.corrects) for t in rubbing)
        hopeful = iterations and (best.misfit < bar + self.size / 4 or best.misfit > self.size)
        if rubbing and best.laws and hopeful and (stray or would_move(self, best) > 10):
            for share in _FRICTIONS_TO_TRY:
                held = {
                    t: share * self.priors[t.corrects].value - self.value_of(t.corrects)
                    for t in rubbing
                }
                other = self._fit(terms, settings, iterations // 2, held, bar)
                best = min(best, other, key=lambda sketch: sketch.misfit)
                if would_move(self, other) < 4:
                    break
        at = self.at.under(best.settings)
        with np.errstate(all="ignore"):
            return self._inertias.allowed_for(best, lambda term: self.gains(term, at))

    def _fit(
        self, terms: Sequence[Term], settings: Settings, iterations: int, held: Held, bar: float
    ) -> Sketch:
        if settings and iterations:
            settings = self._tune(terms, settings, iterations, held, bar)
        solved, residual = self._solve(terms, settings, held)
        parts = np.split(solved, np.cumsum([term.separate or 1 for term in terms]))
        coefficients, misfit = dict(zip(terms, parts, strict=False)), self.nats(residual @ residual)
        for term in terms:
            if term.corrects:
                coefficients[term], doubt = self._corrected(term.corrects, coefficients[term])
                misfit += doubt
        sketch = Sketch(tuple(terms), settings, coefficients)
        misfit += objections(self, sketch, solved * self.design(terms, settings))
        return replace(sketch, misfit=float(misfit))

    def limits(self, name: str) -> tuple[float, float]:
        """The range of a correction's coefficient in which the parameter stays believable."""
        prior, old = self.priors[name], self.value_of(name)
        if prior.on_bound:
            return prior.low - old, prior.high - old
        ends = prior.from_axis(prior.centre + _WILD * prior.spread * np.array([-1, 1]))
        low, high = np.sort(old * (1 - old / ends) if name.endswith(_RECIPROCAL) else ends - old)
        return float(low), float(high)

    def _corrected(self, name: str, change: Array) -> tuple[Array, float]:
        """A parameter's new value, and how much its prior objects."""
        prior, old, (low, high) = self.priors[name], self.value_of(name), self.limits(name)
        if not low < change[0] < high:
            return np.array([old]), float(self.size)
        new = old / (1 - change / old) if name.endswith(_RECIPROCAL) else old + change
        doubt = loss((prior.to_axis(new) - prior.centre) / prior.spread)
        return new, 0 if prior.on_bound else float(doubt[0])

    def _tune(
        self, terms: Sequence[Term], settings: Settings, iterations: int, held: Held, bar: float
    ) -> Settings:
        at = self.at.under(settings)
        spreads = np.array([knob.spread for part in settings for knob in part.knobs(at)])
        first = np.array([value for values in settings.values() for value in values])
        edges = list(pairwise(accumulate((part.count for part in settings), initial=0)))

        def moved(offsets: Array) -> dict[Part, tuple[float, ...]]:
            offsets = np.minimum(np.maximum(offsets, -7), 7)
            values = np.where(spreads > 0, first + spreads * offsets, first * np.exp(offsets))
            listed = tuple(values.tolist())
            return {part: listed[a:b] for part, (a, b) in zip(settings, edges, strict=True)}

        def residual(offsets: Array) -> Array:
            return self._solve(terms, moved(offsets), held)[1]

        point, step = np.zeros(len(first)), 0.04
        now = residual(point)
        # A gate on a signal that moves in steps has no slope, so it is moved by trial.
        abrupt = [getattr(part, "abrupt", False) for part in settings for _ in range(part.count)]
        for unit in np.eye(len(point))[np.array(abrupt, bool)]:
            for size in (0.45, 0.2, 0.08, 0.025):
                for trial_point in (point + size * unit, point - size * unit):
                    if ((trial := residual(trial_point)) ** 2).sum() < now @ now:
                        point, now = trial_point, trial
                        break
        for _ in range(iterations):
            slopes = np.array([residual(point + step * e) - now for e in np.eye(len(point))]) / step
            square, before = slopes @ slopes.T, now @ now
            for damping in (1e-4, 0.1, 5):
                ridge = np.diag(damping * np.diag(square) + 1e-9 * before + 1e-300)
                move = -np.linalg.solve(square + ridge, slopes @ now)
                move /= max(1, np.abs(move).max() / 1.2)
                if ((trial := residual(point + move)) ** 2).sum() < before:
                    point, now = point + move, trial
                    break
            gain = self.nats(before) - self.nats(now @ now)
            if gain < 0.3 or self.nats(now @ now) - 3 * gain > bar:
                break
            step = -np.sign(step) * float(np.clip(np.abs(move).max() / 3, 0.004, 0.04))
        return moved(point)


def _at_starts(at: Evaluation, values: Array) -> Array:
    return delayed(at.trace, values, at.trace.dt / 2)


def _steps_with_an_input(factor: Part) -> bool:
    smoothed = any(type(part) in (Lag, Ringing, Total) for part in factor.parts)
    return not smoothed and any(isinstance(part, Input) for part in factor.parts)
