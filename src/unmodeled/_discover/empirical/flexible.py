"""An empirical model of readings: lags and resonances, and a few smooth bends among them.

It explains little, but it forecasts well within its data, and so it is the floor for any formula.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from unmodeled._discover.codegen.identifiers import listed, literal, number, unused_name
from unmodeled._discover.codegen.source import class_text, with_classes
from unmodeled._discover.empirical.subspace import Modes, Subspace
from unmodeled._discover.grammar.memories import LAG, RESONANCE, SETTLED_LAG
from unmodeled._discover.grammar.structure import Structure
from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.filtering.first_path import first_paths
from unmodeled._estimate.filtering.linearise import BlownUpError
from unmodeled._estimate.filtering.smoother import Noise
from unmodeled._estimate.filtering.state_estimation import locate
from unmodeled._estimate.fitting.likelihood import Misfit
from unmodeled._estimate.fitting.optimise import descend, held, unless_diverged
from unmodeled._estimate.fitting.problem import Fit
from unmodeled._estimate.fitting.setup import Setup
from unmodeled._estimate.posterior.belief import Hypothesis
from unmodeled._logs.log import Channel
from unmodeled._physics.program import Program
from unmodeled._types import Array

_log = logging.getLogger(__name__)
_KEPT, _FIRST_ROWS, _FEWEST_ROWS, _MOST_STATES, _LOGS_FOR_A_START = 0.75, 10, 40, 8, 3
# Of each try on the best linear model, on a larger one, and on the formula's poles.
_BENDS = (2, 4, 6), (3, 4, 4, 6), (3, 4, 4)
_OUT_OF_REACH, _CLOSE_ENOUGH, _WHITE = 15, 0.005, 1.5
_BY_ITS_FREEDOM = 3.0
"""So many times closer may a filter follow its own rows, and be no better for it."""
_LAST_SPREAD = 0.02
"""Of fitted weights. Many sets of them act alike, and draws must stay near the one found."""
# Iterations for every size, then for the better half of them, and so on.
_HEATS, _OF_A_LINEAR_ONE, _TOLERANCE = (20, 30, 50), 12, 0.02
_NEAR, _LAST_HEATS = 1.7, (80, 40, 40)
"""Networks err in different ways, so a few within this factor share the belief."""
_OF_AN_ITERATION = 0.08
"""The work that is kept for each of those last ones."""


@dataclass(frozen=True, eq=False)
class _Form:
    """`values` has each parameter's, by its attribute. A list is of weights."""

    name: str
    scales: Mapping[Channel, tuple[float, float, float, float]]
    lags: int
    modes: int
    bends: int
    values: Mapping[str, Array]
    starts: Mapping[str, tuple[float, float]]
    spread: float = 1.0

    @property
    def states(self) -> list[str]:
        modes = (f"mode{i}{part}" for i in range(1, self.modes + 1) for part in ("", "_rate"))
        return [*(f"lag{i}" for i in range(1, self.lags + 1)), *modes]

    def channels(self, role: str) -> list[Channel]:
        return [channel for channel in self.scales if channel.role == role]

    def with_values(self, fit: Fit) -> "_Form":
        def fitted(name: str, old: Array) -> Array:
            places = [f"[{i}]" for i in range(len(old))] if old.ndim else [""]
            return np.reshape([fit.values[f"{self.name}.{name}{at}"] for at in places], old.shape)

        return replace(self, values={name: fitted(name, old) for name, old in self.values.items()})

    def bent(self, count: int, rng: np.random.Generator) -> "_Form":
        """With bends that do nothing yet."""
        values = {n: np.pad(v, (0, count)) if v.ndim else v for n, v in self.values.items()}
        size = len(self.states) + len(self.channels("input")) + 1
        values |= {f"bend{i}": rng.normal(0, size**-0.5, size) for i in range(1, count + 1)}
        return replace(self, bends=count, values=values)

    def _declarations(self) -> Iterator[str]:
        for name, value in self.values.items():
            if value.ndim:
                weights = ", ".join(number(weight, 7) for weight in value)
                yield f"{name} = Param([{weights}], spread={self.spread})"
            else:
                unit = {"frequency": "rad/s", "decay": "1/s", "constant": "s"}[
                    name.rpartition("_")[2]
                ]
                yield f'{name} = Param({number(float(value), 7)}, low=0, unit="{unit}")'
        for name in self.states:
            start, spread = self.starts.get(name, (0.0, 1.0))
            yield f"{name} = Hidden({number(start)}, spread={number(spread, 2)})"

    def _step(self) -> Iterator[str]:
        inputs = (
            f"(sim.input({literal(c.name)}) - {self.scales[c][0]}) / {self.scales[c][1]}"
            for c in self.channels("input")
        )
        yield f"states = [{', '.join(f'self.{name}' for name in self.states)}]"
        yield f"sources = [{', '.join([*inputs, '1'])}]"
        if self.bends:
            yield f"bends = [{', '.join(f'self.bend{i}' for i in range(1, self.bends + 1))}]"
            yield "sources += [np.tanh(sim.weighted(bend, states + sources)) for bend in bends]"
        for i, channel in enumerate(self.channels("reading"), 1):
            middle, size, *_ = self.scales[channel]
            shown = f"{middle} + {size} * sim.weighted(self.output{i}, states + sources)"
            yield f"sim.reading({literal(channel.name)}).report({shown})"
        for lag in (f"self.lag{i}" for i in range(1, self.lags + 1)):
            target = f"sim.weighted({lag}_target, sources)"
            yield f"{lag} = sim.lag({lag}, {target}, {lag}_time_constant)"
        for mode in (f"self.mode{i}" for i in range(1, self.modes + 1)):
            targets, state = f"({mode}_target, {mode}_rate_target)", f"{mode}, {mode}_rate"
            yield f"toward = [sim.weighted(each, sources) for each in {targets}]"
            yield f"{state} = sim.ring(({state}), toward, {mode}_frequency, {mode}_decay)"

    def text(self) -> str:
        counts = zip(
            (self.lags, self.modes, self.bends), ("lag", "resonance", "smooth bend"), strict=True
        )
        parts = listed([f"{count} {word}{'s' * (count > 1)}" for count, word in counts if count])
        seen = [
            f"{c.name} from {low:.4g} to {high:.4g} {c.unit}".strip()
            for c, (*_, low, high) in self.scales.items()
        ]
        paragraphs = (
            f"Empirical filter for {listed([c.name for c in self.channels('reading')])}: {parts}.",
            f"No short formula forecast as well. The logs had {listed(seen)}, "
            "and it is untested beyond that.",
        )
        return class_text(self.name, paragraphs, list(self._declarations()), list(self._step()))


def _linear(
    name: str, scales: Mapping[Channel, tuple[float, float, float, float]], modes: Modes
) -> _Form:
    order = np.argsort(np.abs(modes.poles), kind="stable").tolist()
    lags, pairs = (
        [i for i in order if (modes.poles[i].imag > 0) == paired] for paired in (False, True)
    )
    values: dict[str, Array] = {}
    for count, i in enumerate(lags, 1):
        values[f"lag{count}_time_constant"] = np.array(-1 / modes.poles[i].real)
        values[f"lag{count}_target"] = modes.targets[i].real
    for count, i in enumerate(pairs, 1):
        values[f"mode{count}_frequency"] = np.array(modes.poles[i].imag)
        values[f"mode{count}_decay"] = np.array(-modes.poles[i].real)
        values[f"mode{count}_target"] = modes.targets[i].real
        values[f"mode{count}_rate_target"] = -modes.targets[i].imag
    for count, (shown, direct) in enumerate(zip(modes.shown, modes.direct, strict=True), 1):
        both = np.column_stack([shown[pairs].real, shown[pairs].imag]).ravel()
        values[f"output{count}"] = np.concatenate([shown[lags].real, both, direct])
    return _Form(name, scales, len(lags), len(pairs), 0, values, {})


@dataclass(frozen=True, eq=False)
class Flexible:
    """`held_back` is its error on the rows that it was not fitted to."""

    form: _Form
    fit: Fit
    held_back: float

    @property
    def doubted_error(self) -> float:
        """With Schwarz's charge for its size. New logs will differ, so a hair is no gain."""
        rows, ranges = self.fit.misfit.counts.sum(), self.fit.observer.data.ranges
        least = _CLOSE_ENOUGH * np.exp(np.log(ranges[ranges > 0]).mean())
        return float(np.hypot(self.held_back, least) * rows ** (len(self.fit.point) / rows))


class Winners(NamedTuple):
    """Filters that beat a formula, the best first, and whether they did so only `narrowly`."""

    fits: list[Fit]
    narrowly: bool


def _rows_shown(data: Data) -> list[int]:
    """Of many logs, some are forecast from their first rows. Of few, the end of each is."""
    lengths = [len(episode.since) for episode in data.episodes]
    if len(lengths) <= _LOGS_FOR_A_START or min(lengths[1::4]) < _FEWEST_ROWS:
        return [int(_KEPT * rows) for rows in lengths]
    return [_FIRST_ROWS if i % 4 == 1 else rows for i, rows in enumerate(lengths)]


def held_back(fit: Fit, data: Data) -> float:
    """The geometric mean of the readings' RMS errors, in the rows that are not shown."""
    observer = fit.observer
    hypothesis = Hypothesis(
        observer.program, 1, observer.stepping, fit.values, {}, 1, fit.filter.noise
    )
    seen = _rows_shown(data)
    paths = locate(hypothesis, data, seen, np.arange(1), None, observer.budget).paths()
    errors = [
        np.where(
            np.arange(len(e.since)) < rows,
            np.nan,
            np.nan_to_num(path[..., 0], nan=np.inf) - e.measured,
        )
        for e, rows, path in zip(data.episodes, seen, paths, strict=True)
    ]
    series = zip(data.measured, data.by_channel(errors), strict=True)
    pooled = (
        np.concatenate([own for _, own in each])
        for channel, each in series
        if each and channel.role == "reading"
    )
    squares = [np.mean(own[~np.isnan(own)] ** 2) for own in pooled if not np.isnan(own).all()]
    return float(np.exp(np.mean(np.log(np.maximum(squares, 1e-300))) / 2))


class Trials:
    """Flexible models that follow a `base` program, whose values are `fixed` in the `setup`.

    Those that are chosen are at last fitted to `more` rows.
    """

    def __init__(self, setup: Setup, more: Data, base: Program, rng: np.random.Generator) -> None:
        self._whole, self._base, self._rng, data = setup, base, rng, setup.data
        self._last = replace(setup, data=more)
        shown = zip(data.episodes, _rows_shown(data), strict=True)
        heads = (replace(e, log=e.log.head(n)) for e, n in shown if n > len(e.since) // 4)
        self._kept = replace(setup, data=replace(data, episodes=tuple(heads)))

    def _fitted(
        self, setup: Setup, form: _Form, iterations: int, like: Fit | None = None
    ) -> Flexible | None:
        data, problem = setup.data, setup.problem(with_classes(self._base, [form.text()]), {})
        sizes = like.misfit.sizes if like else np.maximum(0.03 * data.ranges, data.noise)
        noise = Noise(dict(zip((c.key for c in data.measured), sizes.tolist(), strict=True)))
        try:
            fit = held(problem, problem.centre, first_paths(problem.observer), noise)
            for _ in range(2):
                fit = _by_least_squares(fit, iterations // 2)
                fit = unless_diverged(held(problem, fit.point, fit.paths, noise), fit)
        except BlownUpError:
            return None
        if fit.misfit.failed:
            return None
        error = held_back(fit, self._whole.data)
        _log.debug(
            "%d states and %d bends miss by %s, and %.3g held back",
            len(form.states),
            form.bends,
            fit.misfit.sizes,
            error,
        )
        alike = len(data.episodes) >= _LOGS_FOR_A_START and iterations
        form = replace(form, starts=_usual_starts(form, fit)) if alike else form
        return Flexible(form.with_values(fit), fit, error)

    def _subspace(self) -> tuple[Subspace, dict[Channel, tuple[float, float, float, float]]] | None:
        data = self._kept.data
        interval, series = data.interval * data.stride, dict[Channel, list[Array]]()
        for channel in (c for c in data.channels if c.role in ("input", "reading")):
            for episode in data.episodes:
                values = episode.log.columns((channel,))[:, 0]
                if not (seen := np.isfinite(values)).any():
                    return None
                grid = np.arange(0, episode.since[-1] + interval / 2, interval)
                series.setdefault(channel, []).append(
                    np.interp(grid, episode.since[seen], values[seen])
                )
        pooled = {channel: np.concatenate(own) for channel, own in series.items()}
        scales = {}
        for channel, values in (pair for pair in pooled.items() if np.ptp(pair[1])):
            seen = np.vstack([e.log.columns((channel,)) for e in self._whole.data.episodes])
            middle, size = float(f"{values.mean():.4g}"), float(f"{values.std():.3g}")
            scales[channel] = middle, size, float(np.nanmin(seen)), float(np.nanmax(seen))
        logs = [
            [
                np.reshape(
                    [
                        (series[c][i] - middle) / size
                        for c, (middle, size, *_) in scales.items()
                        if c.role == role
                    ],
                    (-1, len(grid)),
                ).T
                for role in ("input", "reading")
            ]
            for i, grid in enumerate(next(iter(series.values())))
        ]
        if not logs[0][1].size or max(len(y) for _, y in logs) < _KEPT * _FEWEST_ROWS:
            return None
        return Subspace([(u, y) for u, y in logs], interval), scales

    def best(self, to_beat: float, formula: Structure, in_sample: float) -> Winners | None:
        """The best, if its held-back error is below `to_beat`, and those of other sizes near it.

        A response that is far from linear hides its poles from a subspace, so the memories of the
        best `formula` are another start. If that misses by far more `in_sample`, it has a fault
        that the rows held back may not show, and it is the easier to beat.
        """
        if not (found := self._subspace()):
            return None
        (subspace, scales), budget = found, self._whole.budget
        name = unused_name("Filter", self._base.names)
        forms = (
            _linear(name, scales, subspace.modes(order))
            for order in range(1, 1 + min(subspace.most, _MOST_STATES))
        )
        linear = _ranked(
            [
                self._fitted(self._kept, form, _OF_A_LINEAR_ONE)
                for form in forms
                if not budget.exhausted
            ]
        )
        if not linear or linear[0].held_back > _OUT_OF_REACH * to_beat:
            return None
        larger = next(
            (t for t in linear if len(t.form.states) > len(linear[0].form.states) + 2), linear[0]
        )
        starts = [linear[0], larger]
        if len(poles := _poles(formula)):
            starts.append(replace(linear[0], form=_linear(name, scales, subspace.idle(poles))))
        running = [
            replace(one, form=one.form.bent(count, self._rng))
            for one, counts in zip(starts, _BENDS, strict=False)
            for count in counts
        ]
        tried, white = linear[:1], linear[0].fit.misfit.correlation_times.max() < _WHITE
        for iterations in () if white else _HEATS:
            refitted = (
                self._fitted(self._kept, each.form, iterations, each.fit)
                for each in running
                if not budget.exhausted
            )
            running = sorted(
                filter(None, refitted), key=lambda t: t.held_back * t.fit.misfit.sizes.mean()
            )
            tried, running = [*tried, *running], running[: (len(running) + 1) // 2]
            if running and running[0].held_back > _OUT_OF_REACH / 3 * to_beat:
                break
        sizes = {(t.form.lags, t.form.modes, t.form.bends): t for t in _ranked(tried)[::-1]}
        best, *others = _ranked([*sizes.values()])
        closer = in_sample / np.exp(np.log(best.fit.misfit.sizes).mean())
        to_beat *= np.clip(np.sqrt(closer / _BY_ITS_FREEDOM), 1, _NEAR)
        error = best.held_back * _luck(best.fit.misfit, len(sizes))
        _log.debug("Filters miss by %.3g, or %.3g, against %.3g", best.held_back, error, to_beat)
        if error > to_beat:
            return None
        near = (t for t in (best, *others) if t.held_back < _NEAR * best.held_back)
        heats = _LAST_HEATS[: 1 if budget.overdue else None]
        fits = [*filter(None, map(self._finished, near, heats))]
        return Winners(fits, bool(to_beat < _NEAR * error)) if fits else None

    def _finished(self, trial: Flexible, iterations: int) -> Fit | None:
        budget = self._whole.budget
        budget.allow(_OF_AN_ITERATION * iterations * budget.effort)
        whole = self._fitted(self._last, trial.form, iterations, trial.fit) or trial
        last = replace(whole.form, starts=_usual_starts(whole.form, whole.fit), spread=_LAST_SPREAD)
        found = self._fitted(self._last, last, 0, whole.fit)
        return found.fit if found else None


def _luck(misfit: Misfit, tries: int) -> float:
    """By this factor the best of some tries is flattered, if few errors held back are independent.

    The logarithm of an RMS of n errors has a variance of 1 / 2n.
    """
    independent = (misfit.counts / misfit.correlation_times).sum() * (1 - _KEPT) / _KEPT
    return float(np.exp(np.sqrt(np.log(tries) / independent)))


def _by_least_squares(fit: Fit, iterations: int) -> Fit:
    """A network's first errors are slow and peaked. The usual score would make little of them."""
    start = Misfit.of(replace(fit.filter, squared=True), fit.misfit.errors)
    moved = descend(replace(fit, misfit=start), iterations, _TOLERANCE)
    return replace(moved, misfit=Misfit.of(fit.filter, moved.misfit.errors))


def _poles(formula: Structure) -> Array:
    """Of its lags, and one of each resonance's pair."""
    found = []
    for part in dict.fromkeys(part for term in formula.laws for part in term.tunable):
        if part.head in (LAG, SETTLED_LAG):
            found.append(-1 / part.values[0])
        elif part.head is RESONANCE:
            frequency, damping = part.values
            found += [p for p in frequency * np.roots([1, 2 * damping, 1]) if p.imag >= 0]
    return np.array(found, complex)


def _ranked(trials: Sequence[Flexible | None]) -> list[Flexible]:
    return sorted(filter(None, trials), key=lambda trial: trial.doubted_error)


def _usual_starts(form: _Form, fit: Fit) -> dict[str, tuple[float, float]]:
    """The states' own means and spreads, or those of their starts where several logs show them."""
    numbers, starts = fit.observer.sections[0].coordinates.numbers, {}
    for name in form.states:
        path = fit.paths[0][:, numbers.index(("hidden", f"{form.name}.{name}", 0)) - len(numbers)]
        firsts, spread = path[fit.observer.sections[0].edges[:-1]], path.std() + 1e-6
        few = len(firsts) < _LOGS_FOR_A_START
        starts[name] = (
            (path.mean(), 1.5 * spread)
            if few
            else (firsts.mean(), 1.5 * firsts.std() + 0.03 * spread)
        )
    return starts
