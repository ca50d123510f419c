"""The best few columns of a regression, for each number of columns.

Choosing one at a time dead-ends where no column helps much without the others. So the set is grown
far past the useful size and shrunk again, and at each size every exchange of one column is tried.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from unmodeled._types import Array

Subset = tuple[int, ...]
_MOST_EXCHANGES, _SWEEPS = 6, 3
_ALMOST_SPANNED = 1e-6


@dataclass(frozen=True)
class _Outlook:
    """A subset's score, and its score after each addition, removal and exchange (out, in)."""

    score: float
    added: Array
    removed: Array
    exchanged: Array


class Subsets:
    """A subset scores `nats` of its sum of squared residuals, plus the `prices` of its columns.

    `limits` (2, columns) bounds each coefficient. `clashes` masks those that may not join a column.
    """

    def __init__(
        self,
        columns: Array,
        y: Array,
        nats: Callable[[Array], Array],
        prices: Array,
        limits: Array,
        clashes: Callable[[int], Array],
    ) -> None:
        lengths = np.linalg.norm(columns, axis=0) + 1e-300
        self._columns, self._limits = columns / lengths, limits * lengths
        self._products, self._total = y @ self._columns, float(y @ y)
        self._nats, self._prices, self._clashes = nats, prices, clashes
        self._fine = len(y) / 4
        self._rows: dict[int, tuple[Array, Array]] = {}
        self._settled: dict[Subset, tuple[Subset, _Outlook]] = {}
        self.best: dict[int, tuple[float, Subset]] = {}
        self.operations = 0

    def search(self, largest: int) -> list[Subset]:
        """The best subset of each size, smallest first."""
        for sweep in range(_SWEEPS):
            before, subset = dict(self.best), self.best.get(sweep, (0.0, ()))[1]
            subset, outlook = self._settle(subset)
            while len(subset) < largest and np.isfinite(outlook.added.min()):
                subset, outlook = self._settle((*subset, int(outlook.added.argmin())))
            while len(subset) > 1:
                out = int(outlook.removed.argmin())
                subset, outlook = self._settle(subset[:out] + subset[out + 1 :])
            if self.best == before:
                break
        return [subset for size, (_, subset) in sorted(self.best.items()) if size]

    def _settle(self, subset: Subset) -> tuple[Subset, _Outlook]:
        """Exchange columns for as long as that helps."""
        first = subset = tuple(sorted(subset))
        if first not in self._settled:
            outlook = self._look(subset)
            for _ in range(_MOST_EXCHANGES if subset else 0):
                out, new = np.unravel_index(outlook.exchanged.argmin(), outlook.exchanged.shape)
                if not outlook.exchanged[out, new] < outlook.score - 0.1:
                    break
                other = tuple(sorted((*subset[:out], int(new), *subset[out + 1 :])))
                if (trial := self._look(other)).score >= outlook.score:
                    break
                subset, outlook = other, trial
            self._settled[first] = subset, outlook
            if outlook.score < self.best.get(len(subset), (np.inf,))[0]:
                self.best[len(subset)] = outlook.score, subset
        return self._settled[first]

    def _row(self, column: int) -> tuple[Array, Array]:
        if column not in self._rows:
            self._rows[column] = self._columns[:, column] @ self._columns, self._clashes(column)
            self.operations += self._columns.size
        return self._rows[column]

    def _look(self, subset: Subset) -> _Outlook:
        own, shape = list(subset), (len(subset), len(self._products))
        gram = np.array([self._row(column)[0] for column in own]).reshape(shape)
        clashes = np.array([self._row(column)[1] for column in own], bool).reshape(shape)
        self.operations += 60 * gram.size
        inverse = np.linalg.inv(gram[:, own] + 1e-10 * np.eye(len(own)))
        coefficients, shares = inverse @ self._products[own], inverse @ gram
        left = self._total - coefficients @ self._products[own]
        outside, pulls = 1 - (gram * shares).sum(axis=0), self._products - coefficients @ gram
        low, high = self._limits
        fines = self._fine * ((coefficients < low[own]) | (coefficients > high[own]))
        prices = self._prices[own] + fines

        def with_each(left: Array, pulls: Array, outside: Array, barred: Array) -> Array:
            new = pulls / np.maximum(outside, _ALMOST_SPANNED)
            barred = barred | (outside < _ALMOST_SPANNED) | (new < low) | (new > high)
            scores = self._nats(np.maximum(left - new * pulls, 1e-3 * left)) + self._prices
            return np.where(barred, np.inf, scores + prices.sum())

        # Each column has a direction that no other in the subset spans, and its removal frees that.
        lengths = np.sqrt(np.diag(inverse))[:, None]
        freed, along = coefficients[:, None] / lengths, shares / lengths
        others = clashes.sum(axis=0) - clashes > 0
        exchanged = with_each(left + freed**2, pulls + freed * along, outside + along**2, others)
        exchanged[:, own] = np.inf
        return _Outlook(
            float(self._nats(left) + prices.sum()),
            with_each(left, pulls, outside, clashes.sum(axis=0) > 0),
            self._nats(left + freed[:, 0] ** 2) + prices.sum() - prices,
            exchanged - prices[:, None],
        )
