"""A fit as weighted least squares. Slopes follow the chain rule where it holds, or are secants."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unmodeled._estimate.filtering import noise
from unmodeled._estimate.fitting.likelihood import whitened
from unmodeled._estimate.fitting.problem import Fit
from unmodeled._simulate.sensitivity import engine_probes
from unmodeled._types import Array

FIRST_STEP = 0.02
"""Of a secant, in prior scales."""
# As shares of a move: the one that is linearised, and the one that checks that.
_TINY, _SMALL = 1e-4, 0.05
# The share by which the check may miss, and that beyond which shorter blocks would not help.
_TOLERATED, _HOPELESS = 0.1, 0.5


@dataclass(frozen=True, eq=False)
class LeastSquares:
    """A step leaves `residual + slopes @ step`, with a number for each row and channel."""

    fit: Fit
    slopes: Array

    @classmethod
    def of(cls, fit: Fit, steps: Array | None = None, *, exact: bool = True) -> "LeastSquares":
        """Secants are across `steps`. With `exact` the chain rule serves, if a secant agrees."""
        steps = FIRST_STEP * fit.problem.spread if steps is None else steps
        jumps = np.array([p.name in fit.observer.system.thresholds for p in fit.problem.free], bool)
        moves = np.diag(steps)
        if not (exact and len(steps)) or (found := _by_the_chain_rule(fit, moves[~jumps])) is None:
            return cls(fit, secants(fit, moves) / steps)
        if jumps.any():
            both = np.hstack([found, secants(fit, moves[jumps])])
            found = both[:, np.argsort(np.argsort(jumps, kind="stable"))]
        return cls(fit, found / steps)

    @classmethod
    def rough(cls, fit: Fit, steps: Array) -> "LeastSquares | None":
        """By the chain rule unchecked, if that is much cheaper. It may do for a step downhill."""
        observer, moves = fit.observer, np.diag(steps)
        block = min(section.block for section in observer.sections)
        cheap = block and _chain_rule_cost(fit, moves, block) < len(moves) / 2
        if not cheap or observer.system.thresholds or fit.in_contact:
            return None
        found = _chained(fit, moves, block) / steps
        return cls(fit, found) if np.isfinite(found).all() else None

    @cached_property
    def residual(self) -> Array:
        return (self.fit.misfit.z * self.fit.misfit.weights).ravel()

    @property
    def of_errors(self) -> Array:
        """(rows, channels, parameters): the slopes before they were whitened and weighted."""
        misfit = self.fit.misfit
        z = self.slopes.reshape(*misfit.z.shape, len(self.fit.point)) / misfit.weights[..., None]
        gaps = np.eye(misfit.z.shape[1]) * ~misfit.seen[..., None]
        return np.linalg.solve(self.fit.filter.gains.W + gaps, z)

    @cached_property
    def precision(self) -> Array:
        """The prior's, for each parameter."""
        problem = self.fit.problem
        return noise.weight((self.fit.point - problem.centre) / problem.spread) / problem.spread**2

    @cached_property
    def information(self) -> Array:
        """The data's."""
        return self.slopes.T @ self.slopes

    @cached_property
    def gradient(self) -> Array:
        """Of the negative log posterior."""
        pull = self.precision * (self.fit.point - self.fit.problem.centre)
        return self.slopes.T @ self.residual + pull

    @cached_property
    def covariance(self) -> Array:
        """The parameters', in Laplace's approximation."""
        scale = np.outer(self.precision, self.precision) ** -0.5
        values, vectors = np.linalg.eigh(self.information * scale)
        return np.asarray((vectors / (1 + np.maximum(values, 0))) @ vectors.T * scale)

    @property
    def promised(self) -> float:
        """The nats that a full step would gain."""
        return float(self.gradient @ self.covariance @ self.gradient) / 2

    def across(self, basis: Array) -> tuple["LeastSquares", Array]:
        """With secants across ± each row of `basis`, and the squared bend over each of those."""
        fit = self.fit
        ahead, behind = np.split(secants(fit, np.vstack([basis, -basis])), 2, axis=1)
        rises, bends = (ahead - behind) / 2, ((ahead + behind) ** 2).sum(axis=0) / 4
        # Chaos moves the residuals as much one way as the other, and that is not a slope.
        real = np.sqrt(np.clip(1 - bends / (2 * (rises**2).sum(axis=0) + 1e-300), 0, 1))
        return LeastSquares(fit, np.linalg.solve(basis, (rises * real).T).T), bends

    def departure(self, steps: Array, errors: Array) -> tuple[Array, Array]:
        """How far k trials are from what `steps` should give: its square, and the gradient."""
        left = changes(self.fit, errors) - self.slopes @ steps.T
        return (left**2).sum(axis=0), np.nan_to_num(left, posinf=0).T @ self.slopes

    def step(self, damping: float, reach: float, relaxation: float = 1.0) -> Array:
        """A Levenberg-Marquardt step, of at most `reach` prior scales in any parameter."""
        spread, own = self.fit.problem.spread, np.diag(self.information)
        curvature = self.information / relaxation + np.diag(self.precision + damping * own)
        # A barely felt parameter asks for a leap. Holding it back must not hold back the others.
        brake = np.zeros(len(spread))
        for _ in range(30):
            step = -np.linalg.solve(curvature + np.diag(brake / spread**2), self.gradient)
            if not (over := np.abs(step) > reach * spread).any():
                break
            brake[over] = 3 * brake[over] + 1
        return step

    def next_steps(self, steps: Array) -> Array:
        """Steps that move each residual by about half its size.

        Finer ones feel only the jags that contact puts in the loss. They change sides each time,
        so that a one-sided slope is not missed.
        """
        misfit, spread = self.fit.misfit, self.fit.problem.spread
        aim = max(0.2 * float(np.sqrt((misfit.counts / misfit.correlation_times).sum())), 1.5)
        wanted = aim / np.maximum(np.sqrt(np.diag(self.information)), 1e-300)
        wanted = np.clip(wanted, np.abs(steps) / 5, np.abs(steps) * 5)
        return -np.sign(steps) * np.clip(wanted, 1e-4 * spread, 0.2 * spread)


def changes(fit: Fit, errors: Array) -> Array:
    """(numbers, k): how the weighted residual differs in k trials, or infinity where one failed."""
    z, misfit = whitened(fit.filter, errors), fit.misfit
    z -= misfit.z[..., None]
    z *= misfit.weights[..., None]
    return z.reshape(misfit.z.size, -1)


def secants(fit: Fit, moves: Array) -> Array:
    found = np.empty((fit.misfit.z.size, len(moves)))
    for part in fit.batches(len(moves)):
        own = changes(fit, fit.errors(fit.point + moves[part]))
        found[:, part] = np.nan_to_num(own, copy=False, posinf=0)
    return found


def _by_the_chain_rule(fit: Fit, moves: Array) -> Array | None:
    observer = fit.observer
    mix, secant = (-1.0) ** (np.arange(len(moves)) // 2) / np.sqrt(max(len(moves), 1)), None
    while observer.block and _chain_rule_cost(fit, moves, observer.block) + 1 < len(moves):
        found = _chained(fit, moves, observer.block)
        if secant is None:
            secant = secants(fit, _SMALL * (mix @ moves)[None])[:, 0] / _SMALL
        missed = np.linalg.norm(found @ mix - secant) / (np.linalg.norm(secant) + 1e-300)
        if missed < _TOLERATED:
            return found
        refinable = missed < _HOPELESS and observer.system.scene.model.nv
        observer.block = observer.block // 3 if refinable else 0
    return None


def _chained(fit: Fit, moves: Array, block: int) -> Array:
    points = fit.point + _TINY * np.insert(moves, 0, 0, axis=0)
    found = changes(fit, fit.problem.errors(points, fit.filter, block))
    with np.errstate(invalid="ignore"):
        return (found[:, 1:] - found[:, :1]) / _TINY


def _chain_rule_cost(fit: Fit, moves: Array, block: int) -> float:
    """In simulations."""
    system, free = fit.observer.system, fit.problem.free
    own = np.array([p.name in system.program.parameters for p in free], bool)
    return 2 + engine_probes(system, int(moves[:, ~own].any(axis=0).sum())) / block
