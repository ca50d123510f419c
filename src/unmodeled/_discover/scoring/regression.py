"""Structures scored by the estimator's linear model, in which a term is one column of a regression.

A term is evaluated along the filtered path, and passed through the filter to its innovations. The
score is then the one that a full fit would give, to first order in the change of the model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from unmodeled._discover.grammar.expression import Form
from unmodeled._discover.grammar.structure import Effect, Structure, Term
from unmodeled._discover.scoring.linear_model import Causes, LinearModel, removed
from unmodeled._discover.scoring.subsets import Quadratic
from unmodeled._estimate.filtering import kalman, noise
from unmodeled._estimate.fitting.likelihood import Misfit
from unmodeled._estimate.fitting.shooting import independent_rows
from unmodeled._types import Array

_SLOPE_ERROR = 0.05
"""Of the response to one of the engine's values. So far the linear model is trusted."""
_OPPOSED, _MOST_KEPT, _OF_A_SPIKE = 0.985, 300, 40.0
_WORK_OF_A_CALL, _WORK_OF_A_NUMBER = 1e-4, 3e-9


@dataclass(frozen=True, eq=False)
class Solution:
    """Its `misfit` is on the terms of one `Regression`. That and its `price` are in nats."""

    structure: Structure
    ambient: Array
    misfit: float
    price: float

    @property
    def cost(self) -> float:
        return self.misfit + self.price


class Regression:
    """Least squares under one filter, with the weights that suit some errors of it."""

    def __init__(self, model: LinearModel, misfit: Misfit) -> None:
        self.model, self.misfit, self.filter = model, misfit, misfit.filter
        self._columns: dict[Term, Array] = {}

    @cached_property
    def bare(self) -> Array:
        return self.whitened(self.model.bare)[:, 0]

    @cached_property
    def of_values(self) -> Array:
        return self.whitened(self.model.of_values)

    @cached_property
    def _square_of_values(self) -> Array:
        return self.of_values.T @ self.of_values

    def whitened(self, causes: Causes) -> Array:
        """(numbers, k)."""
        A, gains = self.filter.linear.A, self.filter.gains
        numbers = (A.size + 2 * gains.M.size) * (6 + causes.drift.shape[2]) / 3
        self.model.setup.budget.spend(_WORK_OF_A_CALL + _WORK_OF_A_NUMBER * numbers)
        z = kalman.innovations(A, gains, *causes)
        z *= self.misfit.weights[..., None]
        return z.reshape(self.misfit.weights.size, -1)

    def columns(self, term: Term) -> Array:
        """For its coefficient, and then for a step of each of its constants."""
        if term not in self._columns:
            if len(self._columns) > _MOST_KEPT:
                self._columns.clear()
            self._columns[term] = self.whitened(self.model.causes(term))
        return self._columns[term]

    def target(self, laws: Sequence[Term]) -> Array:
        """The residual with all coefficients at 0, but for those that are held."""
        gone = dict.fromkeys(removed(term) for term in laws if term.replaces)
        held = sum(self.columns(term)[:, 0] for term in laws if term.held)
        return self.bare + held - sum(self.columns(term)[:, 0] for term in gone)

    def loose(self, structure: Structure, *, doubted: bool = True) -> Array:
        """A mask of the values that may move beside its laws: those corrected or doubted."""
        model, (low, high, _) = self.model, self.model.limits
        ends = zip(model.corrections, low, high, strict=False)
        mask = [
            least < structure.coefficients[term] < most
            if term in structure.coefficients
            else doubted and least < 0 and model.setup.engine[term.corrects].doubted
            for term, least, most in ends
        ]
        return np.array([*mask, *[True] * len(model.ambient)], bool)

    def slopes(self, structure: Structure) -> Array:
        """(numbers, constants): how the residual changes with a step of each."""
        knobs = {knob: at for at, knob in enumerate(structure.knobs)}
        slopes = np.zeros((len(self.bare), len(knobs)))
        for term in structure.laws:
            own = [knobs[knob] for knob in term.knobs]
            slopes[:, own] += structure.coefficients[term] * self.columns(term)[:, 1:]
        return slopes

    def quadratic(self, square: Array, prices: Array) -> Quadratic:
        """Of the values, and then of some laws."""
        model = self.model
        unbounded = np.tile([[-np.inf], [np.inf], [0]], len(square) - 1 - model.limits.shape[1])
        low, high, precision = np.hstack([model.limits, unbounded])
        doubt = partial(self._doubt, square)
        return Quadratic(square, low, high, precision, prices, doubt, model.links)

    @cached_property
    def _origins(self) -> list[tuple[Array, Array]]:
        """The corrections, and their products with the residual: as stated, and at present."""
        model, size = self.model, len(self.model.present)
        linear = model.fit.smoother.linear
        now = self.whitened(Causes(linear.drift[..., None], linear.offset[..., None]))[:, 0]
        pairs = (0 * model.present, self.bare), (model.present, now)
        return [(values, residual @ self.of_values[:, :size]) for values, residual in pairs]

    def _doubt(self, square: Array, solved: Array) -> float:
        """The price of corrections that undo each other, or the laws.

        What is left of such a change is mostly the error of the slopes. To drop one is safe.
        """
        if not (size := len(self.model.present)):
            return 0.0
        own, products, undone = square[:size, :size], square[:size] @ np.r_[solved, 1], []
        for values, before in self._origins:
            x = np.where(solved[:size] == 0, 0, solved[:size] - values)
            undone.append(np.diag(own) @ x**2 + x @ own @ x - 2 * x @ (products - before))
        return _SLOPE_ERROR**2 * max(float(min(undone)), 0) / 2

    def solve(self, terms: Sequence[Term], dearer: float = 1.0) -> Solution:
        """The best coefficients of some laws, with the corrections that are worth their price.

        For one that is not among the `terms`, that is some times `dearer`.
        """
        model, size, named = self.model, len(self.model.corrections), dict.fromkeys(terms)
        laws = [term for term in named if not (term.corrects or term.is_event)]
        free = [term for term in laws if not term.held]
        own = np.column_stack([*(self.columns(term)[:, 0] for term in free), self.target(laws)])
        cross = self.of_values.T @ own
        square = np.block([[self._square_of_values, cross], [cross.T, own.T @ own]])
        prices = np.zeros(len(square) - 1)
        prices[:size] = [term.effect.price for term in model.corrections]
        chosen, given = prices == 0, np.array([term in named for term in model.corrections], bool)
        chosen[:size] |= given
        prices[:size] *= np.where(given, 1, dearer)
        chosen, solved = self.quadratic(square, prices).best_near(chosen)
        values, sizes = np.split(solved, [len(solved) - len(free)])
        found = dict.fromkeys(laws, 1.0) | dict(zip(free, sizes.tolist(), strict=True))
        found |= {t: float(solved[i]) for i, t in enumerate(model.corrections) if chosen[i]}
        structure, residual = Structure(found, model.orders), self.of_values @ values
        residual += own @ [*sizes, 1]
        misfit = residual @ residual / 2 + model.limits[2, size:] @ values[size:] ** 2 / 2
        products = (square[:-1, :-1] * np.outer(solved, solved))[chosen][:, chosen]
        model.setup.budget.spend(8 * _WORK_OF_A_CALL + _WORK_OF_A_NUMBER * own.size)
        price = self._prior_cost(structure) + _cancelling(products) + self._doubt(square, solved)
        return Solution(structure, values[size:], float(misfit), price)

    def _price(self, structure: Structure) -> float:
        return structure.price if self.misfit.independent is None else structure.wary_price

    def _prior_cost(self, structure: Structure) -> float:
        model, cost = self.model, self._price(structure)
        for term, value in structure.coefficients.items():
            if term.corrects and not (prior := model.setup.engine[term.corrects].prior).on_bound:
                away = prior.to_axis(np.array(model.value(term.corrects, value))) - prior.centre
                cost += float(noise.loss(away / prior.spread))
            elif self._runs_away(term, value):
                return np.inf
            elif any(form.passive for each in term.expressions for form in each.forms):
                cost += 0 if self._resists(term, value) else np.inf
        cost += _OF_A_SPIKE * sum(map(model.hides_a_spike, structure.laws))
        altered = {term.effect: 0 for term in structure.laws if term.effect.kind == "parameter"}
        return cost if all(self._stays_positive(e, structure) for e in altered) else np.inf

    def _stays_positive(self, effect: Effect, structure: Structure) -> bool:
        model, terms = self.model, structure.coefficients.items()
        name, engine = model.responses.first_port(effect).name, model.setup.engine
        corrected = (
            change
            for term, change in terms
            if term.corrects and name in (term.corrects, *engine[term.corrects].members)
        )
        added = sum(value * model.gains(term) for term, value in terms if term.effect == effect)
        total = model.value(name, sum(corrected)) + added
        return bool(np.mean(total < -0.1 * np.max(total)) < 0.02)

    def _runs_away(self, term: Term, coefficient: float) -> bool:
        own = next((x for x in term.factors if term.effect.settles in x.parts), None)
        if not (own and term.effect.settles):
            return False
        samples, subject = self.model.samples, term.effect.subject
        x, y = (samples.on(subject, each)[0] for each in (term.effect.settles, own))
        slope = (x - x.mean()) @ y * self.model.gains(term.without(own)).sum()
        return bool(coefficient * term.effect.ports[0][1] * slope > 0)

    def _resists(self, term: Term, coefficient: float) -> bool:
        element = next(p for p in term.parts if isinstance(p.head, Form) and p.head.passive)
        power = self.model.gains(term) * self.model.samples.on(term.effect.subject, element)
        return bool(coefficient * power.sum() < 0)

    def under_its_own_noise(self, solution: Solution) -> "Regression":
        """With the noise that the solution leaves."""
        model, total = self.model, self.model.total(solution.structure, solution.ambient)
        drift, offset = ((a + b)[..., 0] for a, b in zip(model.bare, total, strict=True))
        filter = self.filter.driven(drift, offset)
        if filter.held:
            return type(self)(model, Misfit.of(filter, filter.errors, self.misfit.independent))
        filter = filter.with_process(np.maximum(filter.q, 1e-5 * filter.noticed)).likeliest()
        return Regression(model, Misfit(filter, filter.errors))

    def far_sighted(self, rows: float) -> "Regression":
        """With so little process noise that its predictions reach about this far."""
        filter = self.filter
        filter = replace(
            filter.with_process(np.minimum(filter.q, filter.noticed * (2 / rows) ** 3)), held=True
        )
        misfit = Misfit(filter, filter.errors)
        independent = independent_rows(misfit.counts, misfit.worth)
        return Regression(self.model, replace(misfit, independent=independent))


def _cancelling(products: Array) -> float:
    """The price of two terms that do little but undo each other, from their columns' products."""
    alike = 2 * products / np.add.outer(np.diag(products), np.diag(products)).clip(1e-300)
    worst = float(-alike.min(initial=0))
    return 0.0 if worst < _OPPOSED else 4 * float(np.log((1 - _OPPOSED) / max(1 - worst, 1e-9)))
