"""A fit, linearised. Each window's start touches only its own rows, and is eliminated there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from unmodeled._inference import noise
from unmodeled._inference.problem import Fit
from unmodeled._inference.slopes import changes
from unmodeled._inference.starts import LOOSER_IF_MISREAD
from unmodeled._types import Array


@dataclass(frozen=True)
class Steps:
    """Finite-difference steps: one for each free parameter, and for each episode's starts."""

    point: Array
    starts: tuple[Array, ...]

    @classmethod
    def first(cls, fit: Fit) -> "Steps":
        spreads = fit.problem.replay.spreads
        return cls(0.02 * fit.problem.spread, tuple(0.1 * spread for spread in spreads))


@dataclass(frozen=True)
class _Block:
    """One window as weighted least squares: `residual + by_point @ step + by_start @ shift`."""

    episode: int
    rows: slice
    unknowns: slice
    weights: Array
    residual: Array
    by_point: Array
    by_start: Array
    precision: Array
    pull: Array

    def change(self, errors: Array) -> Array:
        """How an episode's residuals (channels, rows, k) differ from the fit's: (numbers, k)."""
        part = errors[:, self.rows].reshape(len(self.residual), errors.shape[-1])
        with np.errstate(invalid="ignore"):
            change = part * self.weights.reshape(-1, 1) - self.residual[:, None]
        return np.nan_to_num(change, nan=0, posinf=0, neginf=0)

    def curvature(self, damping: float = 0) -> Array:
        square = self.by_start.T @ self.by_start
        return square + np.diag(self.precision + damping * np.diag(square))


class Linearised:
    """Derivatives of the residuals, from one batch with every episode and every column in it."""

    def __init__(
        self,
        fit: Fit,
        steps: Steps,
        *,
        frozen: bool = False,
        like: "Linearised | None" = None,
        exact: bool = True,
    ) -> None:
        """With `frozen`, only the starts are differentiated. With `like`, they are as there.

        Without `exact`, all slopes are secants across the `steps`.
        """
        self.fit, problem, misfit = fit, fit.problem, fit.misfit
        replay, count = problem.replay, 0 if frozen else len(fit.point)
        moves = []
        for index, offsets in enumerate(fit.starts):
            parts = [unknowns for _, unknowns in replay.blocks(index)]
            widest = 0 if like else max(part.stop - part.start for part in parts)
            points = np.zeros((count + widest, len(fit.point)))
            points[range(count), range(count)] += steps.point[:count]
            starts = np.zeros((count + widest, len(offsets)))
            for part in () if like else parts:
                own = np.arange(part.start, part.stop)
                starts[count + own - part.start, own] += steps.starts[index][part]
            moves.append((points, starts))

        self.blocks: list[_Block] = []
        for index, change in enumerate(changes(fit, moves, exact=exact)):
            base = misfit.errors[index][..., None]
            z = base / misfit.scale_of(index)
            weights = np.sqrt(noise.weight(z) * misfit.worth_of(index)) / misfit.scale_of(index)
            weights = np.nan_to_num(weights[..., 0])
            change[~np.isfinite(change)] = 0
            change *= weights[..., None]
            for rows, part in replay.blocks(index):
                columns = change[:, rows].reshape(weights[:, rows].size, change.shape[-1])
                by_point = np.zeros((len(columns), len(fit.point)))
                by_point[:, :count] = columns[:, :count] / steps.point[:count]
                if like:
                    old = like.blocks[len(self.blocks)]
                    by_start = old.by_start * (weights[:, rows] / (old.weights + 1e-300)).reshape(
                        -1, 1
                    )
                else:
                    size = part.stop - part.start
                    by_start = columns[:, count : count + size] / steps.starts[index][part]
                offsets, spread = fit.starts[index][part], replay.spreads[index][part]
                precision = misfit.start_weight * noise.weight(offsets / spread) / spread**2
                residual = (np.nan_to_num(base[:, rows, 0]) * weights[:, rows]).ravel()
                self.blocks.append(
                    _Block(
                        *(index, rows, part, weights[:, rows], residual, by_point, by_start),
                        *(precision, precision * offsets),
                    )
                )
        away = fit.point - problem.centre
        self.precision = noise.weight(away / problem.spread) / problem.spread**2
        self.pull = self.precision * away

    def information(self, damping: float = 0) -> tuple[Array, Array]:
        """The data's curvature and gradient in the parameters, with the starts integrated out."""
        size = len(self.fit.point)
        curvature, gradient = np.zeros((size, size)), np.zeros(size)
        for b in self.blocks:
            cross = b.by_start.T @ b.by_point
            solved = np.linalg.solve(b.curvature(damping), cross)
            curvature += b.by_point.T @ b.by_point - cross.T @ solved
            gradient += b.by_point.T @ b.residual - solved.T @ (b.by_start.T @ b.residual + b.pull)
        return (curvature + curvature.T) / 2, gradient

    def covariance(self) -> Array:
        """The parameters' covariance in the Laplace approximation."""
        curvature = self.information()[0]
        scale = self.fit.problem.spread
        values, vectors = np.linalg.eigh(curvature * np.outer(scale, scale))
        curvature = (vectors * np.maximum(values, 0)) @ vectors.T
        prior = np.diag(self.precision * scale**2)
        return np.linalg.inv(curvature + prior) * np.outer(scale, scale)

    def widen(self, basis: Array) -> Array:
        """Take the slopes again, as secants across ± each row of `basis`.

        Returns the squared bend of the residuals over each span.
        """
        fit, size = self.fit, len(basis)
        starts = [np.tile(offsets, (2 * size, 1)) for offsets in fit.starts]
        errors = fit.problem.errors(fit.point + np.vstack([basis, -basis]), starts)
        moved = [b.change(errors[b.episode]) for b in self.blocks]
        rises = [(change[:, :size] - change[:, size:]) / 2 for change in moved]
        bends = sum(((c[:, :size] + c[:, size:]) ** 2).sum(axis=0) for c in moved) / 4
        # Chaos moves the residuals as much one way as the other, and that is not a slope.
        risen = sum((rise**2).sum(axis=0) for rise in rises)
        real = np.sqrt(np.clip(1 - bends / (2 * risen + 1e-300), 0, 1))
        for i, (b, rise) in enumerate(zip(self.blocks, rises, strict=True)):
            self.blocks[i] = replace(b, by_point=np.linalg.solve(basis, (rise * real).T).T)
        return np.asarray(bends)

    def departure(self, steps: Array, errors: Sequence[Array]) -> tuple[Array, Array]:
        """How far k trials' residuals are from those that `steps` should give, if all were linear.

        Returns the squared size that no shift of the starts removes, and its gradient (k, free).
        """
        size, gradient = np.zeros(len(steps)), np.zeros(steps.shape)
        for b in self.blocks:
            left = b.change(errors[b.episode]) - b.by_point @ steps.T
            removable = b.by_start @ np.linalg.solve(b.curvature(), b.by_start.T @ left)
            size += (left * (left - removable)).sum(axis=0)
            gradient += (left - removable).T @ b.by_point
        failed = np.any([np.isinf(table).any(axis=(0, 1)) for table in errors], axis=0)
        return np.where(failed, np.inf, size), gradient

    def products(self, errors: Sequence[Array]) -> Array:
        """(k, k): between k trials' weighted residuals, less what a shift of the starts removes."""
        total = np.zeros((errors[0].shape[-1],) * 2)
        for b in self.blocks:
            left = b.change(errors[b.episode]) + b.residual[:, None]
            pulls = b.by_start.T @ left + b.pull[:, None]
            total += left.T @ left - pulls.T @ np.linalg.solve(b.curvature(), pulls)
            total += b.pull @ (b.pull / b.precision)
        return total

    def gains(self, slopes: Sequence[Array]) -> tuple[Array, Array]:
        """For k more parameters, each alone: its best size, and the share of the misfit it removes.

        `slopes` has each episode's (channels, rows, k). All else is refitted as if it were linear.
        """
        size = len(self.fit.point)
        square = np.zeros((size + slopes[0].shape[-1] + 1,) * 2)
        for b in self.blocks:
            new = (slopes[b.episode][:, b.rows] * b.weights[..., None]).reshape(len(b.residual), -1)
            columns = np.column_stack([b.by_point, new, b.residual])
            cross = b.by_start.T @ columns
            loose = b.by_start.T @ b.by_start + np.diag(b.precision / LOOSER_IF_MISREAD**2)
            square = square + columns.T @ columns - cross.T @ np.linalg.solve(loose, cross)
        known = square[:size, :size] + np.diag(self.precision)
        left = square[size:, size:] - square[size:, :size] @ np.linalg.solve(
            known, square[:size, size:]
        )
        sizes = -left[:-1, -1] / np.maximum(
            np.diag(left)[:-1], 1e-6 * np.diag(square)[size:-1] + 1e-300
        )
        return sizes, -sizes * left[:-1, -1] / (left[-1, -1] + 1e-300)

    def step(self, damping: float, reach: float) -> tuple[Array, list[Array]]:
        """A Levenberg-Marquardt step, of at most `reach` prior scales in any parameter."""
        curvature, gradient = self.information(damping)
        spread, gradient = self.fit.problem.spread, gradient + self.pull
        curvature = curvature + np.diag(self.precision + damping * np.diag(curvature))
        # A barely felt parameter asks for a leap. Holding it back must not hold back the others.
        brake = np.zeros(len(spread))
        for _ in range(30):
            step = -np.linalg.solve(curvature + np.diag(brake / spread**2), gradient)
            if not (over := np.abs(step) > reach * spread).any():
                break
            brake[over] = 3 * brake[over] + 1
        moves = [b.by_point @ step + b.residual for b in self.blocks]
        return step, [shift[0] for shift in self._shifts([m[:, None] for m in moves], damping, 1)]

    def shifts(self, errors: Sequence[Array]) -> list[Array]:
        """How far each episode's starts should move in k trials that had these residuals."""
        return self._shifts([b.change(errors[b.episode]) for b in self.blocks], 0, 0)

    def _shifts(self, residuals: Sequence[Array], damping: float, prior: float) -> list[Array]:
        shifts = [np.zeros((residuals[0].shape[1], len(s))) for s in self.fit.starts]
        for b, residual in zip(self.blocks, residuals, strict=True):
            gradient = b.by_start.T @ residual + prior * b.pull[:, None]
            shifts[b.episode][:, b.unknowns] = -np.linalg.solve(b.curvature(damping), gradient).T
        return shifts

    def scatter(self, count: int, rng: np.random.Generator) -> list[Array]:
        """Draws of each episode's starts about their best values, given the parameters."""
        draws = [np.zeros((count, len(s))) for s in self.fit.starts]
        for b in self.blocks:
            root = np.linalg.cholesky(b.curvature())
            draws[b.episode][:, b.unknowns] = np.linalg.solve(
                root.T, normals(count, len(root), rng).T
            ).T
        return draws

    def next_steps(self, steps: Steps) -> Steps:
        """Steps that move each residual by about half its size.

        Finer ones feel only the jags that contact puts in the loss. They change sides each time,
        so that a one-sided slope is not missed.
        """
        problem, misfit = self.fit.problem, self.fit.misfit
        aim = max(0.5 * float(np.sqrt((misfit.counts / misfit.correlation_times).sum())), 1.5)
        felt = np.sqrt(sum((b.by_point**2).sum(axis=0) for b in self.blocks))
        starts = [np.zeros(len(s)) for s in self.fit.starts]
        for b in self.blocks:
            starts[b.episode][b.unknowns] = np.linalg.norm(b.by_start, axis=0) * np.sqrt(
                len(self.blocks)
            )

        def resized(old: Array, felt: Array, least: Array, most: Array) -> Array:
            wanted = np.clip(aim / np.maximum(felt, 1e-300), np.abs(old) / 5, np.abs(old) * 5)
            return -np.sign(old) * np.clip(wanted, least, most)

        return Steps(
            resized(steps.point, felt, 1e-4 * problem.spread, 0.2 * problem.spread),
            tuple(
                resized(old, new, 1e-3 * spread, 0.5 * spread)
                for old, new, spread in zip(
                    steps.starts, starts, problem.replay.spreads, strict=True
                )
            ),
        )


def normals(count: int, size: int, rng: np.random.Generator) -> Array:
    """Standard normal draws (count, size) in mirrored pairs, whitened if there are enough.

    Each column is stratified. Otherwise a 90% interval from 128 draws is often a tenth off.
    """
    pairs = (count + 1) // 2
    strata = rng.random((pairs, size)).argsort(axis=0) + rng.uniform(1e-9, 1, (pairs, size))
    half = ndtri(strata / pairs / 2) * rng.choice([-1, 1], (pairs, size))
    if len(half) > 2 * size > 0:
        half = half @ np.linalg.inv(np.linalg.cholesky(half.T @ half / len(half))).T
    return np.stack([half, -half], axis=1).reshape(2 * len(half), size)[:count]
