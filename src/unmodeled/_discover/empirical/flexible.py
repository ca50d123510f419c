"""An empirical model of readings: lags and resonances, and a few smooth bends among them.

It explains little, but it forecasts well within its data, and so it is the floor for any formula.
Many are fitted, of all sizes. They err in different ways, so the best few share the belief.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from unmodeled._discover.codegen.identifiers import unused_name
from unmodeled._discover.codegen.source import with_classes
from unmodeled._discover.empirical.filter_text import filter_text, state_names
from unmodeled._discover.empirical.modal import ModalModel
from unmodeled._discover.empirical.records import (
    FEWEST_ROWS,
    ScaledLog,
    Scales,
    held_back_rows,
    of_role,
    records_of,
    scales_of,
)
from unmodeled._discover.empirical.subspace import Modes, Subspace
from unmodeled._discover.empirical.training import Trained, rms, trained, work_of
from unmodeled._discover.grammar.memories import LAG, RESONANCE, SETTLED_LAG
from unmodeled._discover.grammar.structure import Structure
from unmodeled._estimate.budget import Budget
from unmodeled._estimate.filtering.initial_trajectory import first_paths
from unmodeled._estimate.filtering.linearise import BlownUpError
from unmodeled._estimate.filtering.noise import white_noise
from unmodeled._estimate.filtering.smoother import Noise
from unmodeled._estimate.fitting.optimise import held
from unmodeled._estimate.fitting.problem import Fit
from unmodeled._estimate.fitting.setup import Setup
from unmodeled._estimate.posterior.discrepancy import Discrepancy
from unmodeled._physics.program import Program
from unmodeled._types import Array

_ORDERS, _UNITS = (1, 2, 3, 4, 6, 8), (2, 4, 1, 6)
_HIGH_ORDERS, _CLEARLY = (12, 16, 22, 30, 40), 1.1
_OF_A_LINEAR_ONE, _OF_A_ROUND, _AT_LAST = 20, 25, 30
"""Iterations. The better half of the models get a second round."""
_WORK_AT_LAST, _GROWN = 1.5, 5
"""The most for each one's last fit, and the best sizes that get another start."""
_SHIFTS, _CENTRAL = 4, 6
"""The runs on other inputs, and the most filters that are kept after those."""
_MEMBERS, _NEAR, _FAR = (5, 7), 1.7, 3.0
"""The fewest and the most that get a last fit, and ratios of their errors."""
_ROWS_TO_BE_TYPICAL = 200
"""A short record shows little of a machine. From so few rows, new logs are missed twice as far."""
_WHITE, _FOR_ITS_SIZE = 1.5, 0.1
"""A correlation time in rows, and the power of a model's size by which its error counts more."""


@dataclass(frozen=True, eq=False)
class FilterEnsemble:
    """Filters that were fitted without some rows, the best first. They were chosen of `tries`."""

    members: Sequence[Trained]
    scales: Scales
    tries: int

    @classmethod
    def of(
        cls, setup: Setup, formula: Structure, rng: np.random.Generator
    ) -> "FilterEnsemble | None":
        """A response that is far from linear hides its poles, so the `formula` offers its own."""
        data, budget, scales = setup.data, setup.budget, scales_of(setup.data)
        dt = data.interval * data.stride
        records = records_of(data, scales, dt, setup.stepping.interpolated, held_back_rows(data))
        if not of_role(scales, "reading") or max(len(r.inputs) for r in records) < FEWEST_ROWS:
            return None
        if not (linear := _linear(records, dt, _poles(formula), budget)):
            return None
        found, best = linear, linear[0]
        if (best.fitted.sum(axis=0) > _WHITE * best.independent).any():
            found = _ranked([*linear, *_bent(linear, rng, budget)])
        near, within_reach = (
            sum(_error(each) < factor * _error(found[0]) for each in found)
            for factor in (_NEAR, _FAR)
        )
        return cls(found[: min(np.clip(near, *_MEMBERS), within_reach)], scales, len(found))

    @cached_property
    def held_back(self) -> float:
        """The error of their median in those rows, as a geometric mean over the readings."""
        errors = np.median([each.errors for each in self.members], axis=0)
        return self._in_units(_held_back(errors, self.members[0].records))

    @property
    def in_sample(self) -> float:
        errors = np.median([each.errors for each in self.members], axis=0)
        return self._in_units(float(np.exp(np.log(rms(errors, self.members[0].fitted)).mean())))

    @property
    def independent(self) -> float:
        """How many of the fitted errors are."""
        return float(self.members[0].independent.sum())

    @property
    def luck(self) -> float:
        """By this factor the best of many is flattered, if few errors held back are independent.

        The logarithm of an RMS of n errors has a variance of 1 / 2n.
        """
        first = self.members[0]
        independent = self.independent * _mask(first.records).sum() / first.fitted.sum()
        return float(np.exp(np.sqrt(np.log(self.tries / len(self.members)) / independent)))

    @property
    def discrepancy(self) -> Discrepancy:
        """Their error where it was held back, beyond what their spread and the noise allow for.

        It is coloured noise on the readings. On their states, noise could do anything.
        """
        first, variances, rows = self.members[0], {}, []
        errors, mask = np.array([each.errors for each in self.members]), _mask(first.records)
        for i, channel in enumerate(of_role(self.scales, "reading")):
            own = errors[:, mask[:, i] if mask[:, i].any() else first.fitted[:, i], i]
            middle, size = np.median(own, axis=0), self.scales[channel].size
            missed = self.luck * np.quantile(np.abs(middle), 0.9) / ndtri(0.95)
            missed *= 1 + _ROWS_TO_BE_TYPICAL / max(first.fitted[:, i].sum(), 1)
            whole = max(missed, first.sizes[i]) ** 2
            beyond = whole - min(np.median(own.var(axis=0)), whole / 4)
            beyond -= white_noise([(np.arange(len(middle)), middle)]) ** 2
            variances[channel.key] = size**2 * max(beyond, 0)
            rows.append(first.fitted[:, i].sum() / first.independent[i])
        seconds = float(np.mean(rows)) * first.model.dt / 2
        sensor = {key: float(2 * variance / seconds) for key, variance in variances.items()}
        return Discrepancy(sensor=sensor, seconds=seconds)

    def disagreement(self, rng: np.random.Generator) -> float:
        """How far a usual one is from their median under other inputs."""
        return self._in_units(float(np.median(_away(self.members, rng))))

    def _in_units(self, error: float) -> float:
        sizes = [self.scales[channel].size for channel in of_role(self.scales, "reading")]
        return error * float(np.exp(np.log(sizes).mean()))

    def finished(self, setup: Setup, base: Program, rng: np.random.Generator) -> list[Fit]:
        """Each fitted to all rows of a setup, and written after the `base` program."""
        data, name = setup.data, unused_name("Filter", base.names)
        dt, none = setup.observer(base).system.dt, [e.since < 0 for e in data.episodes]
        records = records_of(data, self.scales, dt, setup.stepping.interpolated, none)
        iterations = int(min(_AT_LAST, _WORK_AT_LAST / work_of(self.members[0].model, records)))
        members = self.members[: 1 if setup.budget.overdue else None]
        refitted = [trained(each.on(records, dt), iterations, setup.budget) for each in members]
        fits = []
        for last in _central(refitted, rng):
            with suppress(BlownUpError):
                fit = self._as_a_fit(last, name, setup, base)
                fits += [fit] * (not fit.misfit.failed)
        return fits

    def _as_a_fit(self, own: Trained, name: str, setup: Setup, base: Program) -> Fit:
        names = [f"{name}.{state}" for state in state_names(own.model)]
        episodes = (
            replace(episode, hidden_start=dict(zip(names, start.tolist(), strict=True)))
            for episode, start in zip(setup.data.episodes, own.model.starts, strict=True)
        )
        setup = replace(setup, data=replace(setup.data, episodes=tuple(episodes)))
        problem = setup.problem(with_classes(base, [filter_text(name, own, self.scales)]), {})
        sizes = zip(of_role(self.scales, "reading"), own.sizes.tolist(), strict=True)
        noise = Noise({channel.key: size * self.scales[channel].size for channel, size in sizes})
        return held(problem, problem.centre, first_paths(problem.observer), noise)


def _central(members: Sequence[Trained], rng: np.random.Generator) -> list[Trained]:
    """Those that stay nearest to their median under other inputs."""
    order = np.argsort(away := _away(members, rng), kind="stable")[:_CENTRAL]
    return [members[i] for i in np.sort(order) if away[i] <= _FAR * np.median(away[order])]


def _away(members: Sequence[Trained], rng: np.random.Generator) -> Array:
    """Each one's RMS distance from their median under other inputs.

    Those inputs are the logs' own, each shifted in time. The fit of a log rules out little there.
    """
    runs = []
    for turn in range(_SHIFTS):
        record = members[0].records[log := turn % len(members[0].records)]
        shifts: Array = rng.integers(len(record.inputs), size=(record.inputs.shape[1],))
        inputs = np.column_stack([*map(np.roll, record.inputs.T, shifts)])
        inputs += np.r_[[members[0].sizes.mean()] * (len(shifts) - 1), 0] * rng.normal(
            size=inputs.shape
        )
        runs.append([each.model.run(each.model.starts[log], inputs).outputs for each in members])
    outputs: Array = np.concatenate(runs, axis=1)
    return np.asarray(np.sqrt(((outputs - np.median(outputs, axis=0)) ** 2).mean(axis=(1, 2))))


def _linear(records: Sequence[ScaledLog], dt: float, poles: Array, budget: Budget) -> list[Trained]:
    """Of the usual orders, and of higher ones while those gain clearly."""
    subspace = Subspace([record.evenly() for record in records], dt)

    def fitted(modes: Iterable[Modes]) -> list[Trained]:
        starts = (Trained.of(ModalModel.linear(m, dt, len(records)), records) for m in modes)
        return _trained_round(starts, _OF_A_LINEAR_ONE, budget)

    usual = [subspace.modes(order) for order in _ORDERS if order <= subspace.most]
    found, misses = fitted([*usual, *[subspace.idle(poles)] * bool(len(poles))]), 0
    for order in (order for order in _HIGH_ORDERS if order <= subspace.most):
        if not found or misses > (found[0].model.order >= _ORDERS[-1]):
            break
        new = [
            e for e in fitted([subspace.modes(order)]) if _CLEARLY * _error(e) < _error(found[0])
        ]
        found, misses = [*new, *found], 0 if new else misses + 1
    return found[: len(_ORDERS) + 1]


def _bent(linear: Sequence[Trained], rng: np.random.Generator, budget: Budget) -> list[Trained]:
    def start(like: Trained, units: int) -> Trained:
        return Trained.of(like.model.bent(units, rng), like.records)

    def best_of(starts: Iterable[Trained]) -> list[Trained]:
        first = _trained_round(starts, _OF_A_ROUND, budget)
        half = (len(first) + 1) // 2
        further = [
            trained(each, _OF_A_ROUND * (not budget.overdue), budget) for each in first[:half]
        ]
        return _ranked([*further, *first[half:]])

    found = best_of(start(each, units) for units in _UNITS for each in linear)
    alike = {each.model.order: each for each in linear[::-1]}
    again = (
        start(*how)
        for each in found[:_GROWN]
        for how in ((each, 1), (alike[each.model.order], each.model.units))
    )
    return [*found, *best_of(again)]


def _trained_round(starts: Iterable[Trained], iterations: int, budget: Budget) -> list[Trained]:
    return _ranked(trained(each, iterations, budget) for each in starts if not budget.exhausted)


def _mask(records: Sequence[ScaledLog]) -> Array:
    return np.concatenate([record.held_back for record in records])


def _held_back(errors: Array, records: Sequence[ScaledLog]) -> float:
    mask = _mask(records)
    return float(np.exp(np.log(rms(errors, mask)[mask.any(axis=0)]).mean()))


def _error(each: Trained) -> float:
    size = len(each.model.columns(0))
    error = np.hypot(_held_back(each.errors, each.records) * each.fragility, each.ambiguity)
    return float(error * size**_FOR_ITS_SIZE)


def _ranked(found: Iterable[Trained]) -> list[Trained]:
    return sorted((each for each in found if np.isfinite(_error(each))), key=_error)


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
