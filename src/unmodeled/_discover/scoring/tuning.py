"""Tuning the constants of many structures side by side, by variable projection.

Each differs from one parent in a few terms. The parent's other constants move only linearly, so a
step costs one evaluation of those few. Structures that fall behind are dropped along the way.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from unmodeled._discover.grammar.expression import Expression, Form
from unmodeled._discover.grammar.structure import Effect, Structure, Term, price
from unmodeled._discover.scoring.linear_model import (
    SECANT,
    Axes,
    Causes,
    LinearModel,
    removed,
    secants,
)
from unmodeled._discover.scoring.regression import Regression, Solution
from unmodeled._types import Array

Terms = list[Term]
_ITERATIONS, _SETTLED, _OPTIMISM = 9, 0.15, 1.5
# Of a constant, in its own size: the longest step, and the precisions of a real and a linear one.
_LONGEST_STEP, _OF_A_STEP, _OF_A_SLOPE = 1.0, 0.3, 3.0
_SWEPT, _SWEEP = 15, 0.12
_WORK_OF_A_STEP, _WORK_OF_A_PART, _WORK_OF_A_NUMBER = 1.5e-3, 4e-5, 1e-8


class _Entrant:
    """Terms, of which the `changed` are tuned. Each has a column, and one for each constant."""

    def __init__(self, model: LinearModel, terms: Terms, known: set[Term]) -> None:
        laws = [term for term in terms if not term.corrects]
        moving = {part for term in laws if term not in known for part in term.tunable}
        self.terms, self.price = terms, price(laws)
        self.changed = [t for t in laws if t not in known or not moving.isdisjoint(t.tunable)]
        self.parts = list(dict.fromkeys(part for t in self.changed for part in t.tunable))
        knobs = [(part, i) for part in self.parts for i in range(len(part.values))]
        self.values, self.axes = np.array([p.values[i] for p, i in knobs]), model.axes(self.parts)
        self.own = [np.array([knobs.index(k) for k in term.knobs], int) for term in self.changed]
        self.knob = np.concatenate([np.zeros(0, int), *(np.r_[-1, own] for own in self.own)])
        self.owner = np.maximum.accumulate(np.arange(len(self.knob)) * (self.knob < 0))

    def at(self, steps: Array) -> Array:
        axes = self.axes
        return axes.moved(self.values, steps[: len(self.values)]).clip(axes.low, axes.high)

    def tuned(self) -> Terms:
        edges = pairwise(np.cumsum([0, *(len(part.values) for part in self.parts)]))
        values = {
            p: tuple(self.values[a:b].tolist()) for p, (a, b) in zip(self.parts, edges, strict=True)
        }
        return [term.retuned(values) for term in self.terms]


class _Race:
    """Unknowns are the coefficients of the columns that all share, and then of an entrant's own."""

    def __init__(
        self, regression: Regression, parent: Structure, entrants: Sequence[_Entrant], doubted: bool
    ) -> None:
        self._regression, self._entrants, model = regression, entrants, regression.model
        loose, corrected = regression.loose(parent, doubted=doubted), parent.coefficients
        values = np.array(
            [*(corrected.get(t, 0.0) for t in model.corrections), *[0] * len(model.ambient)]
        )
        bare = regression.bare + regression.of_values @ values
        kept = [[t for t in e.terms if not t.corrects and t not in e.changed] for e in entrants]
        gone = [[removed(term) for term in e.terms if term.replaces] for e in entrants]
        laws = list(dict.fromkeys(term for terms in kept for term in terms))
        replaced = list(dict.fromkeys(term for terms in gone for term in terms))
        slopes = regression.slopes(parent) if laws else np.zeros((len(bare), 0))
        first = (regression.columns(term)[:, 0] for term in (*laws, *replaced))
        self._shared = np.column_stack([*first, slopes, regression.of_values[:, loose], bare])
        self._square = self._shared.T @ self._shared
        size, self.width = len(self._square), max(len(e.knob) for e in entrants)
        at = len(laws) + len(replaced)
        self._precision = np.zeros(size + self.width)
        self._precision[at : size - 1] = [*[_OF_A_SLOPE] * slopes.shape[1], *model.limits[2, loose]]
        self._given = np.zeros((len(entrants), size + self.width))
        self._free = np.zeros(self._given.shape, bool)
        self._given[:, size - 1], self._free[:, at + slopes.shape[1] : size - 1] = 1, True
        self._knobs = np.zeros((len(entrants), self.width, self.width))
        self._owners = np.zeros((len(entrants), self.width), int)
        for i, entrant in enumerate(entrants):
            places = [*map(laws.index, kept[i]), *size + np.flatnonzero(entrant.knob < 0)]
            held = [term.held for term in (*kept[i], *entrant.changed)]
            self._given[i, places], self._free[i, places] = held, np.logical_not(held)
            self._given[i, [len(laws) + replaced.index(term) for term in gone[i]]] = -1
            self._free[i, [at + parent.knobs.index(k) for term in kept[i] for k in term.knobs]] = (
                True
            )
            (own,) = np.nonzero(entrant.knob >= 0)
            self._knobs[i, own, entrant.knob[own]] = 1
            self._owners[i, : len(entrant.owner)] = size + entrant.owner

    def _products(self, running: Array, points: Sequence[Array]) -> Array:
        model, size, edges = self._regression.model, len(self._square), [0]
        gains: dict[Effect, list[Array]] = {}
        places: dict[Effect, list[int]] = {}
        entrants = [self._entrants[i] for i in running]
        for entrant, values in zip(entrants, points, strict=True):
            at = edges[-1]
            for term, own in zip(entrant.changed, entrant.own, strict=True):
                trials = secants(term, values[own], Axes(entrant.axes.size[own], own, own))
                gains.setdefault(term.effect, []).append(model.gains(term, trials))
                places.setdefault(term.effect, []).extend(range(at, at := at + 1 + len(own)))
                model.setup.budget.spend(_WORK_OF_A_PART * len(term.parts))
            edges.append(at)
        columns = np.empty((edges[-1], len(self._shared)))
        for effect, own_gains in gains.items():
            causes = model.through(effect, np.concatenate(own_gains, axis=1))
            columns[places[effect]] = self._regression.whitened(causes).T
        square = np.zeros((len(running), size + self.width, size + self.width))
        square[:, :size, :size] = self._square
        for own, entrant, (a, b) in zip(square, entrants, pairwise(edges), strict=True):
            mine, slope = columns[a:b], entrant.knob >= 0
            mine[slope] = (mine[slope] - mine[entrant.owner[slope]]) / SECANT
            own[size : size + b - a, size : size + b - a] = mine @ mine.T
        cross = columns @ self._shared
        for own, (a, b) in zip(square, pairwise(edges), strict=True):
            own[size : size + b - a, :size] = cross[a:b]
        square[:, :size, size:] = square[:, size:, :size].mT
        model.setup.budget.spend(_WORK_OF_A_STEP + _WORK_OF_A_NUMBER * columns.size)
        return square + np.diag(self._precision)

    def look(self, running: Array, points: Sequence[Array]) -> tuple[Array, Array, Array]:
        """With the best coefficients: the misfits, and their slopes and curvatures."""
        square, size = self._products(running, points), len(self._square)
        free, given = self._free[running], self._given[running, :, None]
        scale = free / (np.sqrt(np.diagonal(square, axis1=1, axis2=2)) + 1e-100)
        scaled = square * scale[:, :, None] * scale[:, None] + np.eye(free.shape[1]) * (
            1e-10 + ~free[:, None]
        )
        wanted = np.concatenate([square @ given, square[..., size:]], axis=2)
        solved = -scale[..., None] * np.linalg.solve(scaled, scale[..., None] * wanted)
        x = given + solved[..., :1]
        pull = square @ x
        sizes = np.take_along_axis(x[..., 0], self._owners[running], axis=1)
        knobs = self._knobs[running] * sizes[..., None]
        left = square[:, size:, size:] + square[:, size:] @ solved[..., 1:]
        return (
            (x.mT @ pull)[:, 0, 0] / 2,
            (knobs.mT @ pull[:, size:])[..., 0],
            knobs.mT @ left @ knobs,
        )


def _steps(gradient: Array, curvature: Array, damping: Array) -> Array:
    """A barely felt constant asks for a leap. Holding it back must not hold back the others."""
    own = np.abs(np.diagonal(curvature, axis1=1, axis2=2))
    brake, identity = _OF_A_STEP + (1e-9 + damping[:, None]) * own, np.eye(gradient.shape[1])
    for _ in range(5):
        steps = -np.linalg.solve(curvature + identity * brake[:, None], gradient[..., None])[..., 0]
        if not (over := np.abs(steps) > _LONGEST_STEP).any():
            break
        brake = np.where(over, 1.5 * (brake + 1) * np.abs(steps), brake)
    return steps / np.maximum(np.abs(steps).max(axis=1, keepdims=True, initial=0), _LONGEST_STEP)


def race(
    regression: Regression,
    parent: Structure,
    candidates: Sequence[Terms],
    count: int,
    *,
    whole: bool = False,
) -> list[tuple[float, float, Terms]]:
    """The best `count` with their misfits and prices, and any that are better for their price.

    With `whole`, all of their constants are tuned.
    """
    known = {term for term in parent if not (whole and term.tunable)}
    entrants = [_Entrant(regression.model, terms, known) for terms in candidates]
    if not entrants:
        return []
    track, size = _Race(regression, parent, entrants, not whole), len(entrants)
    prices, misfits = np.array([e.price for e in entrants]), np.full(size, np.inf)
    gradients, curvatures = (
        np.zeros((size, track.width)),
        np.zeros((size, track.width, track.width)),
    )
    running, points, damping = np.arange(size), [e.values for e in entrants], np.full(size, 1e-3)
    for iteration in range(_ITERATIONS):
        misfit, gradient, curvature = track.look(running, points)
        gain = misfits[running] - misfit
        better = (gain > 0) & np.isfinite(curvature).all(axis=(1, 2))
        for i in np.flatnonzero(better):
            entrants[running[i]].values = points[i]
        for whole_table, new in ((misfits, misfit), (gradients, gradient), (curvatures, curvature)):
            whole_table[running[better]] = new[better]
        damping[running] = np.where(
            better, damping[running] / 10, np.maximum(30 * damping[running], 0.03)
        )
        steps = _steps(gradients[running], curvatures[running], damping[running])
        bent = (curvatures[running] @ steps[..., None])[..., 0] / 2
        promised = -(steps * (gradients[running] + bent)).sum(axis=1)
        costs = misfits + prices
        hoped = (
            np.maximum(misfits[running] - _OPTIMISM * promised, misfits[running] / 3)
            + prices[running]
        )
        going = (promised > _SETTLED) & ~(better & (gain < _SETTLED)) & (damping[running] < 20)
        going &= hoped <= np.sort(costs)[min(count, size) - 1] + 1
        order = np.argsort(hoped + costs[running], kind="stable")
        order = order[going[order]][: max(size >> (iteration + 1), count + 1)]
        if not len(running := running[order]):
            break
        points = [entrants[i].at(step) for i, step in zip(running, steps[order], strict=True)]
    order = np.argsort(misfits + prices, kind="stable")
    order = order[np.isfinite(misfits[order])]
    cheaper = prices[order] < np.minimum.accumulate(np.r_[np.inf, prices[order]])[:-1]
    return [
        (misfits[i], prices[i], entrants[i].tuned())
        for i in order[cheaper | (np.arange(len(order)) < count)]
    ]


def fitted(regression: Regression, terms: Terms) -> Solution:
    """With all of the constants tuned."""
    best = regression.solve(terms)
    for part in dict.fromkeys(part for term in terms for part in term.tunable):
        if _is_stepwise(regression.model, part):
            best = _swept(regression, best, part)
    if not best.structure.knobs:
        return best
    found = race(regression, best.structure, [list(best.structure)], 1, whole=True)
    return min([best, *(regression.solve(own) for _, _, own in found)], key=lambda s: s.cost)


def _is_stepwise(model: LinearModel, part: Expression) -> bool:
    """Whether it is new, and has thresholds that give no slope to follow."""
    assert isinstance(part.head, Form)
    flat = part.head.jumps and (part.head.remembers or not model.samples.flows(part.arguments[0]))
    return flat and part not in model.swept


def _swept(regression: Regression, solution: Solution, part: Expression) -> Solution:
    """With each threshold of a part at its best, between two of the values that its signal had."""
    model, form = regression.model, part.head
    assert isinstance(form, Form)
    for i in (i for i, constant in enumerate(form.constants) if constant.role == "level"):
        structure = solution.structure
        if not (users := [term for term in structure if part in term.parts]):
            break
        seen = np.unique(model.samples.range(part.arguments[0]).values)
        levels, reach, value = (seen[1:] + seen[:-1]) / 2, _SWEEP * np.ptp(seen), part.values[i]
        others = (regression.columns(t) for t in structure.laws if t not in users)
        known = np.hstack([*others, regression.of_values[:, regression.loose(structure)]])
        known = np.linalg.qr(known / (np.linalg.norm(known, axis=0) + 1e-300))[0]
        target = regression.target(structure.laws)
        target = target - known @ (known.T @ target)
        while len(near := levels[np.abs(levels - value) <= reach]):
            trials = np.tile(part.values, (1 + min(len(near), _SWEPT), 1))
            trials[:, i] = value, *near[np.linspace(0, len(near) - 1, len(trials) - 1).astype(int)]
            each = (
                model.through(t.effect, structure.coefficients[t] * model.gains(t, {part: trials}))
                for t in users
            )
            columns = regression.whitened(
                Causes(*(np.sum(own, axis=0) for own in zip(*each, strict=True)))
            )
            columns -= known @ (known.T @ columns)
            value = trials[
                np.argmax((target @ columns) ** 2 / ((columns**2).sum(axis=0) + 1e-300)), i
            ]
            reach *= 2.2 / _SWEPT if len(near) > _SWEPT and reach > 0.01 * np.ptp(seen) else -1
        model.swept.add(part)
        values = {part: (*part.values[:i], float(value), *part.values[i + 1 :])}
        if (trial := regression.solve([t.retuned(values) for t in structure])).cost < solution.cost:
            solution, part = trial, part.retuned(values)
            model.swept.add(part)
    return solution
