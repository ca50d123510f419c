"""Least squares within bounds, in which some of the unknowns have a price for being used."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from unmodeled._types import Array

_JITTER, _LEAST_NEW, _RIDGE, _WORTH_A_SWAP = 1e-11, 1e-7, 1e-6, 0.5


@dataclass(frozen=True, eq=False)
class Quadratic:
    """`square` has the products of the columns, with the target's last. Priors are centred on 0.

    The `surcharge` on some values counts in choosing the unknowns, and not in solving for them.
    Those of one of the `groups` are taken or left together.
    """

    square: Array
    low: Array
    high: Array
    precision: Array
    prices: Array
    surcharge: Callable[[Array], float] = lambda _: 0.0
    groups: Sequence[list[int]] = ()

    @cached_property
    def _scaled(self) -> tuple[Array, Array, Array]:
        curvature = self.square[:-1, :-1] + np.diag(self.precision)
        scale = np.sqrt(np.diag(curvature)) + 1e-100
        curvature = curvature / np.outer(scale, scale) + _JITTER * np.eye(len(scale))
        return curvature, self.square[:-1, -1] / scale, scale

    def _solved(self, chosen: Array) -> tuple[float, Array, Array]:
        """The cost, the scaled values, and those of them that are on no bound."""
        curvature, gradient, scale = self._scaled
        x, free = np.zeros(len(chosen)), chosen.copy()
        while True:
            x[free] = 0
            x[free] = -np.linalg.solve(curvature[free][:, free], (gradient + curvature @ x)[free])
            within = np.clip(x, self.low * scale, self.high * scale)
            if not (excess := np.abs(x - within)).max(initial=0) > 1e-9:
                break
            worst = excess.argmax()
            x[worst], free[worst] = within[worst], False
        price = self.prices[chosen].sum() + self.surcharge(x / scale)
        return float(x @ (gradient + curvature @ x / 2) + price), x, free

    def _changes(self, chosen: Array, x: Array, free: Array) -> Array:
        """About what the cost would change by, were each unknown taken in or left out."""
        curvature, gradient, scale = self._scaled
        inverse, cross = np.linalg.inv(curvature[free][:, free]), curvature[free]
        own = np.maximum(np.diag(curvature) - (cross * (inverse @ cross)).sum(axis=0), _JITTER)
        own[free], slope = 1 / np.abs(np.diag(inverse)), gradient + curvature @ x
        step = np.where(chosen, -x, np.clip(-slope / own, self.low * scale, self.high * scale))
        change = step * (slope + own * step / 2) + np.where(chosen, -self.prices, self.prices)
        change[[at for group in self.groups for at in group]] = np.inf
        return np.where(self.prices > 0, change, np.inf)

    def best_near(self, chosen: Array) -> tuple[Array, Array]:
        """A mask that no addition, removal or swap improves, and the values."""
        for group in self.groups:
            chosen = self._with(chosen, group, chosen[group].any())
        chosen, now = self._by_ones(chosen)
        while self.groups:
            taken = [group for group in self.groups if chosen[group[0]]]
            trials = [self._with(chosen, group, group not in taken) for group in self.groups]
            costs = np.array([self._solved(trial)[0] for trial in trials])
            if len(left := [i for i, group in enumerate(self.groups) if group not in taken]):
                added = trials[min(left, key=costs.__getitem__)]
                trials += [self._with(added, group, False) for group in taken]
                costs = np.append(costs, [self._solved(t)[0] for t in trials[len(costs) :]])
            if not costs.min() < now[0] - 1e-6:
                break
            chosen, now = self._by_ones(trials[costs.argmin()])
        return chosen, np.clip(now[1] / self._scaled[2], self.low, self.high)

    @staticmethod
    def _with(chosen: Array, group: list[int], taken: Any) -> Array:
        chosen = chosen.copy()
        chosen[group] = taken
        return chosen

    def _by_ones(self, chosen: Array) -> tuple[Array, tuple[float, Array, Array]]:
        now = self._solved(chosen)
        while self.prices.any():
            changes, places = self._changes(chosen, *now[1:]), np.arange(len(chosen))
            if changes.min() < 0:
                new = chosen ^ (places == changes.argmin())
            else:
                gains = np.where(chosen, np.inf, changes - self.prices)
                if gains.min() > -_WORTH_A_SWAP or not self.prices[chosen].any():
                    break
                new = chosen | (places == gains.argmin())
                losses = self._changes(new, *self._solved(new)[1:])
                new = new & (places != np.where(chosen, losses, np.inf).argmin())
            if not (trial := self._solved(new))[0] < now[0] - 1e-6:
                break
            chosen, now = new, trial
        return chosen, now

    def eliminated(self, count: int) -> Array:
        """With `count` of those that have a price, by dropping in turn what does least for it."""
        curvature, gradient, _ = self._scaled
        inverse = np.linalg.inv(curvature + _RIDGE * np.eye(len(gradient)))
        x, kept = inverse @ gradient, np.ones(len(gradient), bool)
        for _turn in range(np.count_nonzero(self.prices) - count):
            losses = x**2 / (np.abs(np.diag(inverse)) * self.prices + 1e-300)
            at = int(np.where(kept & (self.prices > 0), losses, np.inf).argmin())
            column, kept[at] = inverse[at] / inverse[at, at], False
            x, inverse = x - column * x[at], inverse - np.outer(column, inverse[at])
        return kept

    def grown(self, count: int, width: int) -> list[Array]:
        """Masks with up to `count` of those that have a price, by a beam search of this width.

        Where columns are much alike, the best few are seldom among the best of one fewer.
        """
        curvature, gradient, scale = self._scaled
        masks, marks = (self.prices == 0)[None], np.random.default_rng(0).random(len(scale))
        given = masks[0]
        shares = np.linalg.solve(curvature[given][:, given], curvature[given])
        curvature = curvature - curvature[:, given] @ shares
        slopes, own = (gradient - gradient[given] @ shares)[None], np.diag(curvature)[None]
        bases, costs, found = np.zeros((1, 0, len(scale))), np.zeros(1), [given]
        for _ in range(count):
            steps = -slopes / own.clip(_LEAST_NEW)
            open_ = ~masks & (own > _LEAST_NEW) & (np.where(steps > 0, self.high, self.low) != 0)
            trials = np.where(open_, costs[:, None] + steps * slopes / 2 + self.prices, np.inf)
            order = np.argsort(trials, axis=None)[: min(4 * width, open_.sum())]
            parents, new = np.unravel_index(order, trials.shape)
            sums = ((masks @ marks)[parents] + marks[new]).round(10)
            if not len(unlike := np.sort(np.unique(sums, return_index=True)[1])[:width]):
                break
            parents, new = parents[unlike], new[unlike]
            lengths, bases = np.sqrt(own[parents, new])[:, None], bases[parents]
            before = bases[np.arange(len(new)), :, new][:, None] @ bases
            columns = (curvature[new] - before[:, 0]) / lengths
            slopes = slopes[parents] - columns * slopes[parents, new][:, None] / lengths
            own, costs = own[parents] - columns**2, trials[parents, new]
            bases = np.concatenate([bases, columns[:, None]], axis=1)
            masks = masks[parents] | (np.arange(len(scale)) == new[:, None])
            found.append(masks[0])
        return found

    def cost(self, chosen: Array) -> float:
        return self._solved(chosen)[0]
