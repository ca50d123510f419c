"""The screen: what tracking found missing, as a regression in which a term is one column."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse

from unmodeled._discovery.grammar.effects import Command, Correction, Effect
from unmodeled._discovery.grammar.part import Evaluation, Part, Settings
from unmodeled._discovery.grammar.term import Sketch, Term
from unmodeled._discovery.plausible import objections
from unmodeled._discovery.track import Tracked
from unmodeled._discovery.windows import project
from unmodeled._inference.budget import Budget
from unmodeled._inference.noise import loss
from unmodeled._physics.engine_parameters import engine_parameters
from unmodeled._physics.parameter import Parameter
from unmodeled._types import Array

_MOST_REMEMBERED = 3000
_WORK_OF_A_SOLVE, _WORK_OF_AN_ENTRY = 1.6e-4, 3e-9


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
        self.priors, self._values = priors, values
        self.at = Evaluation(tracked.trace, {})
        self._responses: dict[Effect, Array] = {}
        self._columns: dict[Any, Array] = {}
        self.operator, self.y = project(tracked, self.channels, direct)
        self.size = len(self.y)
        engine = engine_parameters(tracked.trace.scene)
        offered = (
            Term(Correction(name, name not in engine or engine[name].doubted))
            for name in priors
            if name in tracked.by_value
        )
        self.corrections = [term for term in offered if self._is_felt(term)]
        # Friction and damping are always in doubt. Unless they are free in every sketch, a term
        # that imitates them gets in first. Mass is not among them: it sets the scale.
        self.ambient = [
            term
            for term in self.corrections
            if term.price < 0.5 and not term.corrects.endswith(".mass")
        ]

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
        return gains * reduce(np.multiply, map(at, term.factors)) if term.factors else gains

    def columns(self, term: Term, at: Evaluation) -> Array:
        """(rows, coefficients)."""
        key = at.signature(term)
        if key not in self._columns:
            if len(self._columns) > _MOST_REMEMBERED:
                self._columns.clear()
            with np.errstate(all="ignore"):
                gains = self.gains(term, at)
                gains = gains.transpose(0, 2, 1) if term.separate else gains.sum(axis=1)[..., None]
                found = self.operator @ gains.reshape(-1, gains.shape[-1])
            self._columns[key] = (
                found if np.abs(found).max(initial=0) < 1e100 else np.zeros_like(found)
            )
            self.budget.spend(_WORK_OF_AN_ENTRY * self.operator.nnz)
        return self._columns[key]

    def spread_over(self, gains: Array) -> sparse.csr_array:
        """The matrix that turns a further factor, flattened (objects, samples), into a column."""
        channels, objects, samples = gains.shape
        sample = np.tile(np.arange(samples), channels)[:, None] + samples * np.arange(objects)
        spreading = sparse.csr_array(
            (
                gains.transpose(0, 2, 1).ravel(),
                sample.ravel(),
                np.arange(0, gains.size + 1, objects),
            ),
            shape=(channels * samples, objects * samples),
        )
        return self.operator @ spreading

    def design(self, terms: Sequence[Term], settings: Settings) -> Array:
        at = self.at.under(settings)
        return np.hstack([np.zeros((self.size, 0)), *(self.columns(term, at) for term in terms)])

    def nats(self, squares: Any) -> Any:
        """The misfit of a sum of squared residuals."""
        return self.size / 2 * np.log(np.maximum(squares, 0) / self.size + 1e-6)

    def _solve(self, terms: Sequence[Term], settings: Settings) -> tuple[Array, Array]:
        design = self.design(terms, settings)
        scale = np.sqrt((design**2).sum(axis=0)) + 1e-300
        design = design / scale
        solved = np.linalg.solve(design.T @ design + 1e-9 * np.eye(len(scale)), design.T @ self.y)
        self.budget.spend(_WORK_OF_A_SOLVE)
        return solved / scale, self.y - design @ solved

    def fit(self, terms: Sequence[Term], settings: Settings, iterations: int = 6) -> Sketch:
        """The best coefficients, and the best knobs near `settings`, by variable projection."""
        terms = sorted({*terms, *self.ambient}, key=lambda term: term.key)
        tunable = list(dict.fromkeys(part for term in terms for part in term.tunable))
        settings = {part: settings[part] for part in tunable}
        if tunable and iterations:
            settings = self._tune(terms, settings, iterations)
        solved, residual = self._solve(terms, settings)
        parts = np.split(solved, np.cumsum([term.separate or 1 for term in terms]))
        coefficients, misfit = dict(zip(terms, parts, strict=False)), self.nats(residual @ residual)
        for term in terms:
            if term.corrects:
                coefficients[term], doubt = self._corrected(term.corrects, coefficients[term])
                misfit += doubt
        sketch = Sketch(tuple(terms), settings, coefficients)
        sizes = np.abs(solved) * np.linalg.norm(self.design(terms, settings), axis=0)
        return replace(sketch, misfit=float(misfit + objections(self, sketch, sizes)))

    def _corrected(self, name: str, change: Array) -> tuple[Array, float]:
        """A parameter's new value, and how much its prior objects."""
        prior, old = self.priors[name], self.value_of(name)
        new = old + change
        if name.endswith((".mass", ".inertia")):  # acceleration is linear in their reciprocals
            new = old / np.maximum(1 - change / old, 1e-3)
        wild = name.endswith(".mass") and not 0.1 < new[0] / prior.value < 10
        if wild or not prior.low < new[0] < prior.high:
            return np.array([old]), float(self.size)
        return new, 0 if prior.on_bound else float(
            loss((prior.to_axis(new) - prior.centre) / prior.spread)[0]
        )

    def _tune(self, terms: Sequence[Term], settings: Settings, iterations: int) -> Settings:
        at = self.at.under(settings)
        spreads = np.array([knob.spread for part in settings for knob in part.knobs(at)])
        first = np.array([value for values in settings.values() for value in values])
        edges = np.cumsum([part.count for part in settings])[:-1]

        def moved(offsets: Array) -> dict[Part, tuple[float, ...]]:
            offsets = np.clip(offsets, -7, 7)
            values = np.where(spreads > 0, first + spreads * offsets, first * np.exp(offsets))
            return {
                p: tuple(v.tolist()) for p, v in zip(settings, np.split(values, edges), strict=True)
            }

        def residual(offsets: Array) -> Array:
            return self._solve(terms, moved(offsets))[1]

        point, step = np.zeros(len(first)), 0.04
        now = residual(point)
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
            if self.nats(before) - self.nats(now @ now) < 0.3:
                break
            step = -np.sign(step) * float(np.clip(np.abs(move).max() / 3, 0.004, 0.04))
        return moved(point)
