"""A network with one layer of tanh units, fitted through a linear map of its outputs.

The weights of each signal share a prior, whose width is set by the evidence, so that signals which
do not matter fade away (MacKay, "A practical Bayesian framework for backpropagation networks").
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from unmodeled._discover.empirical.states import States
from unmodeled._types import Array

_FADED, _NARROWEST = 0.01, 1e6
_WARM_UP, _MOST_DAMPING = 4, 1e3


@dataclass(frozen=True, eq=False)
class Network:
    """`inner` is (units, 1 + signals + states) and `outer` (outputs, 1 + units), biases first.

    `precisions` has those of the priors: for each column of `inner`, each row of `outer`, and the
    weights of the `states`.
    """

    inner: Array
    outer: Array
    states: States
    precisions: Array

    @classmethod
    def silent(
        cls, signals: int, states: States, units: int, outputs: int, rng: np.random.Generator
    ) -> "Network":
        read = signals + len(states)
        inner = rng.normal(0, read**-0.5, (units, 1 + read))
        inner[:, 0] = rng.normal(0, 0.7, units)
        precisions = np.full(1 + read + outputs + bool(states), 0.3)
        return cls(inner, np.zeros((outputs, 1 + units)), states, precisions)

    @property
    def weights(self) -> Array:
        return np.concatenate([self.inner.ravel(), self.outer.ravel(), self.states.weights])

    @property
    def groups(self) -> Array:
        """The prior of each weight."""
        (units, columns), (outputs, width) = self.inner.shape, self.outer.shape
        rest = np.repeat(np.arange(outputs + 1), [*[width] * outputs, len(self.states.weights)])
        return np.r_[np.tile(np.arange(columns), units), columns + rest]

    @property
    def read(self) -> Array:
        """A mask of the signals that matter."""
        mask = np.abs(self.inner[:, 1 : self.inner.shape[1] - len(self.states)]).max(axis=0) > 0
        mask[self.states.drivers] = True
        return np.asarray(mask)

    def with_weights(self, weights: Array) -> "Network":
        inner, outer, rest = np.split(weights, np.cumsum([self.inner.size, self.outer.size]))
        shaped = inner.reshape(self.inner.shape), outer.reshape(self.outer.shape)
        return Network(*shaped, self.states.with_weights(rest), self.precisions)

    def pruned(self) -> "Network":
        kept = np.abs(self.inner).max(axis=0) > _FADED
        return replace(self, inner=self.inner * (kept | (np.arange(len(kept)) == 0)))

    def __call__(self, x: Array) -> Array:
        """(outputs, samples), of (signals, samples)."""
        read = _after_ones(np.vstack([x, self.states.along(x)[0]]))
        return self.outer @ _after_ones(np.tanh(self.inner @ read))

    def slopes(self, x: Array) -> Array:
        """(outputs, weights, samples)."""
        (path, of_states), outputs = self.states.along(x, slopes=True), len(self.outer)
        units = _after_ones(np.tanh(self.inner @ (read := _after_ones(np.vstack([x, path])))))
        pulls = self.outer[:, 1:, None] * (1 - units[1:] ** 2)
        inner, outer = pulls[:, :, None] * read, np.eye(outputs)[:, :, None, None] * units
        by_states = np.einsum("out,us->ost", pulls, self.inner[:, 1 + len(x) :])
        own = (each.reshape(outputs, -1, x.shape[1]) for each in (inner, outer))
        return np.hstack([*own, np.einsum("ost,swt->owt", by_states, of_states)])


def _after_ones(table: Array) -> Array:
    return np.vstack([np.ones(table.shape[1]), table])


def descent(
    network: Network,
    x: Array,
    residual: Array,
    response: Callable[[Array], Array],
    fitted: Array,
    count: float,
) -> Iterator[tuple[Network, Array]]:
    """Ever better networks by Levenberg-Marquardt, each with its residual.

    `response` takes changes of the outputs (outputs, k, samples) to those of the residual
    (numbers, k). Only the numbers that are `fitted` count, for `count` independent ones in all.
    """
    groups, damping = network.groups, 1e-3
    residual, used = residual.copy(), 0.0
    for iteration in range(1000):
        slopes, weights = response(network.slopes(x))[fitted], network.weights
        square = residual[fitted] @ residual[fitted]
        trust = max(count - used, count / 4) / square
        information = trust * slopes.T @ slopes
        prior = network.precisions[groups]
        if iteration >= _WARM_UP:
            pinned = 1 - prior * np.diag(np.linalg.inv(information + np.diag(prior)))
            wanted = np.bincount(groups, pinned) / (np.bincount(groups, weights**2) + 1e-30)
            now, used = network.precisions, pinned.sum()
            wanted = wanted.clip(now / 3, np.minimum(3 * now, _NARROWEST))
            network, prior = replace(network, precisions=wanted), wanted[groups]
        gradient = trust * slopes.T @ residual[fitted] + prior * weights
        cost, size = trust * square + prior @ weights**2, np.diag(information).mean()
        while True:
            step = np.linalg.solve(information + np.diag(prior + damping * size), gradient)
            trial = network.with_weights(weights - step)
            left = residual + response((trial(x) - network(x))[:, None])[:, 0]
            if trust * left[fitted] @ left[fitted] + prior @ trial.weights**2 < cost:
                break
            if (damping := max(4 * damping, 1e-9)) > _MOST_DAMPING:
                return
        network, residual, damping = trial, left, damping / 5
        yield network, residual
