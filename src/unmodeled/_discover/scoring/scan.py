"""What each of very many terms would gain in a regression, without making their columns.

A column's product with the residual is that of the term's samples with the filter's adjoint. Its
length is estimated in the same way, from its products with a few random vectors.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from unmodeled._discover.grammar.expression import Expression
from unmodeled._discover.grammar.structure import Effect, Structure, Term, price
from unmodeled._discover.scoring.dictionary import Dictionary
from unmodeled._discover.scoring.regression import Regression
from unmodeled._estimate.filtering import kalman
from unmodeled._types import Array

_RANDOM, _UNPROJECTED, _LEAST_NEW = 22, 4, 3e-6
_FOR_A_PAIR = 1.3
"""The length of a centred column is less surely estimated, so its gain counts for less."""
_WORK_OF_A_CALL, _WORK_OF_A_NUMBER = 1e-4, 2e-9


class Scan:
    """For terms beside those of a structure, whose coefficients and constants may all move.

    With `instead`, the term that is sought takes the place of that effect's own signal.
    The good ones will lie `near` some columns, and their length along those is exact. Else the
    error of its estimate would exceed what one of them gains over another.
    """

    def __init__(
        self,
        regression: Regression,
        structure: Structure,
        rng: np.random.Generator,
        instead: Term | None = None,
        near: Sequence[Array] = (),
    ) -> None:
        self._regression, terms = regression, structure.laws
        self.terms = set(terms)
        own = (regression.columns(term)[:, :1] for term in terms if not term.held)
        known = np.hstack(
            [
                *own,
                regression.of_values[:, regression.loose(structure)],
                regression.slopes(structure),
            ]
        )
        known = known / (np.linalg.norm(known, axis=0) + 1e-300)
        target = regression.target([*terms, *[instead] * bool(instead)])  # type: ignore[list-item]
        target = target + regression.of_values[:, : len(regression.model.corrections)] @ [
            structure.coefficients.get(t, 0) for t in regression.model.corrections
        ]
        random = rng.standard_normal((len(target), _RANDOM + _UNPROJECTED))
        exact = np.column_stack([target, *near])
        exact = exact / (np.linalg.norm(exact, axis=0) + 1e-300)
        vectors = np.column_stack([target, random[:, :_RANDOM] / np.sqrt(_RANDOM), exact])
        vectors -= known @ np.linalg.solve(
            known.T @ known + 1e-9 * np.eye(known.shape[1]), known.T @ vectors
        )
        target, probes, exact = np.split(vectors, [1, 1 + _RANDOM], axis=1)
        squares, turns = np.linalg.eigh(exact.T @ exact)
        exact = exact @ (turns[:, kept := squares > _LEAST_NEW] / np.sqrt(squares[kept]))
        probes = probes - exact @ (exact.T @ probes)
        self._vectors = np.hstack(
            [target, probes, exact, random[:, _RANDOM:] * np.sqrt(_LEAST_NEW)]
        )
        self._by_effect: dict[Effect, Array] = {}
        self.stems: dict[Term, Term] = {}
        """For terms that gain most beside the same term without their new factor, that term."""
        self._budget = regression.model.setup.budget

    @cached_property
    def _adjoint(self) -> tuple[Array, Array]:
        filter, weights = self._regression.filter, self._regression.misfit.weights
        self._budget.spend(
            10 * _WORK_OF_A_CALL
            + 10 * _WORK_OF_A_NUMBER * (filter.linear.A.size + 3 * filter.gains.M.size)
        )
        return kalman.adjoint(
            filter.linear.A,
            filter.gains,
            self._vectors.reshape(*weights.shape, -1) * weights[..., None],
        )

    def _products(self, term: Term) -> Array:
        """(samples, vectors), for a term that is yet to be multiplied by a factor."""
        model, effect = self._regression.model, term.effect
        if effect not in self._by_effect:
            whole = model.back_through(effect, *self._adjoint)
            self._by_effect[effect] = (
                (whole / (np.abs(whole).max() + 1e-300)).transpose(1, 0, 2).astype(np.float32)
            )
        gains = model.gains(term)[:, 0]
        gains = np.nan_to_num(gains / (np.abs(gains).max() + 1e-300)).astype(np.float32)
        gains[np.abs(gains) < 1e-12] = 0
        return np.einsum("ct,ctk->tk", gains, self._by_effect[effect])

    @staticmethod
    def _gains(products: Array) -> Array:
        products = products.astype(float)
        return products[..., 0] ** 2 / (2 * (products[..., 1:] ** 2).sum(axis=-1) + 1e-60)

    def gain(self, term: Term) -> float:
        """In nats."""
        self._budget.spend(_WORK_OF_A_CALL)
        return float(self._gains(self._products(term).sum(axis=0)))

    def best(
        self, term: Term, dictionaries: Sequence[Dictionary], count: int, *, centred: bool = False
    ) -> Iterator[tuple[float, Expression]]:
        """The factors that gain most beyond their price, one of each block, and that excess.

        If they are `centred`, the term as it is may come in too. A switch between a rise and a
        fall gains little without it, and it gains nothing alone.
        """
        products, found = self._products(term), []
        stem, stem_price = products.sum(axis=0).astype(float), price([term])
        for dictionary in (each for each in dictionaries if each.blocks):
            self._budget.spend(2 * _WORK_OF_A_CALL + _WORK_OF_A_NUMBER * dictionary.values.size)
            own, edges = dictionary.values @ products, dictionary.edges
            gains = alone = self._gains(own)
            if centred and self._gains(stem) < stem_price:
                shares = own[:, 1:] @ stem[1:] / (stem[1:] @ stem[1:] + 1e-60)
                paired = self._gains(own - np.outer(shares, stem)) + self._gains(stem)
                gains = np.maximum(alone, paired / _FOR_A_PAIR - stem_price)
            net = np.maximum.reduceat(gains, edges[:-1]) - dictionary.prices
            for at in np.argsort(-net, kind="stable")[:count].tolist():
                row = edges[at] + (start := int(gains[edges[at] : edges[at + 1]].argmax()))
                found.append(
                    (float(net[at]), dictionary.blocks[at], start, gains[row] > alone[row])
                )
        found.sort(key=lambda each: -each[0])
        for gain, block, start, is_paired in found[:count]:
            factor = block.at(start)
            if is_paired:
                self.stems[term.with_factors([*term.factors, factor])] = term
            yield gain, factor

    def completed(self, term: Term) -> list[Term]:
        return [self.stems[term], term] if term in self.stems else [term]
