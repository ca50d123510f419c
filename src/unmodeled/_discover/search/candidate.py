"""A structure that has been written as a program and fitted, and the way from one to the next."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from unmodeled._discover.codegen.mechanisms import Generated, draft
from unmodeled._discover.codegen.source import with_classes
from unmodeled._discover.grammar.structure import Effect, Structure, Term
from unmodeled._discover.scoring.candidate_score import Scored, rank
from unmodeled._discover.scoring.linear_model import LinearModel, correction
from unmodeled._discover.scoring.regression import Regression
from unmodeled._discover.scoring.responses import LinearAxis, Responses, is_a_size
from unmodeled._discover.scoring.samples import Samples
from unmodeled._discover.vocabulary import Vocabulary
from unmodeled._discover.vocabulary.survey import hidden_rate
from unmodeled._estimate.filtering.linearise import BlownUpError
from unmodeled._estimate.filtering.smoother import Noise
from unmodeled._estimate.fitting.optimise import CLOSE, optimise
from unmodeled._estimate.fitting.problem import Fit
from unmodeled._estimate.fitting.setup import Setup
from unmodeled._logs.log import Channel
from unmodeled._physics.engine_parameters import fitted_value
from unmodeled._physics.parameter import Parameter
from unmodeled._physics.program import Program
from unmodeled._types import Array

_FORCES = ("push", "turn", "drive", "command")
_MOST_RESCALING, _A_LEAP, _LAST_ROUNDS = 20.0, 1.5, 3
_A_TIE = 2.0
"""The nats within which two fits of the same logs are not told apart."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """Its program is the `base`, which is the user's, and then the classes of the `draft`.

    `elsewhere` has the laws that were found for other channels of the same logs.
    """

    setup: Setup
    base: Program
    structure: Structure
    draft: Generated
    fit: Fit
    elsewhere: tuple[Term, ...] = field(default=(), kw_only=True)

    def with_fit(self, fit: Fit) -> Self:
        """Its structure takes the fit's values."""
        setup = (
            replace(self.setup, stepping=fit.observer.stepping)
            if fit.observer.stepping != self.setup.stepping
            else self.setup
        )
        laws, changes = self.draft.read(fit.values), {}
        for name, value in setup.corrections(fit).items():
            if name not in setup.freed:
                axis = LinearAxis(setup.engine[name].prior)
                changes[name] = axis.at(value) - axis.at(axis.prior.value)
        for name in changes:
            for member in changes.keys() & setup.engine[name].members:
                changes[member] -= changes[name]
        terms = {correction(setup, name): change for name, change in changes.items()}
        structure = replace(laws, coefficients={**laws.coefficients, **terms})
        return replace(self, setup=setup, structure=structure, fit=fit)

    @cached_property
    def samples(self) -> Samples:
        channels = {channel.key: channel for channel in self.setup.data.measured}
        rates = self.draft.rates.items()
        hidden = {hidden_rate(channels[key]).head.code: ("hidden", name, 0) for key, name in rates}
        return Samples(self.fit, hidden)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.samples, self.structure.orders)

    @property
    def explained(self) -> bool:
        return self.fit.misfit.explained

    @property
    def open_kinds(self) -> list[Channel]:
        """The channels that it does not explain, with the same ones of other bodies."""
        measured, done = self.setup.data.measured, self.fit.misfit.explained_channels
        open_ = {c.part or c.name for c, own in zip(measured, done, strict=True) if not own}
        return [c for c in measured if (c.part or c.name) in open_]

    @property
    def has_lost_a_state(self) -> bool:
        """Whether it gives no state to a reading that it does not explain. No move leads back."""
        data = self.setup.data
        pairs = zip(data.measured, self.fit.misfit.explained_channels, strict=True)
        open_ = (c.key for c, explained in pairs if not (explained or c in data.flags))
        return 0 in map(self.structure.orders.get, open_)

    def lead(self, other: "Candidate") -> float:
        explained = self.explained or other.explained
        borderline = self.fit.misfit.borderline and other.fit.misfit.borderline
        if explained and not (borderline or self._dominates(other) or other._dominates(self)):
            return np.inf if self.explained else -np.inf
        dearer = self.structure.price - other.structure.price
        return -rank(explained, other.fit.lead(self.fit), dearer)[1]

    def _dominates(self, other: "Candidate") -> bool:
        """Whether it just fails to explain the logs, and yet is simpler and as likely."""
        simpler = self.structure.price < other.structure.price
        close = not self.explained and self.fit.misfit.excess.max() < CLOSE
        return bool(simpler and close and self.fit.lead(other.fit) > -_A_TIE)

    @property
    def kept(self) -> dict[str, float]:
        """The values of the engine's parameters and of the user's."""
        known = self.setup.engine.keys() | self.base.parameters.keys()
        return {name: value for name, value in self.fit.values.items() if name in known}

    def written(
        self, structure: Structure, evidence: Mapping[str, str] = {}
    ) -> tuple[Generated, Program]:
        second = Vocabulary.accelerations(self.samples, structure.orders)
        written = draft(structure, self.samples, self.base.names, second, evidence)
        return written, with_classes(self.base, written.classes)

    def begun(
        self, structure: Structure, values: Mapping[str, float], noise: Noise | None = None
    ) -> "Candidate | None":
        """Another structure, as yet unfitted, along this one's path. None if it blows up."""
        written, program = self.written(self._without_lost_rates(structure))
        try:
            fit = self.setup.start(program, values, self.fit, noise)
        except BlownUpError:
            return None
        return None if fit.misfit.failed else replace(self, draft=written).with_fit(fit)

    def _without_lost_rates(self, structure: Structure) -> Structure:
        """A reading that is no longer of the second order has no hidden rate for laws to read."""
        measured = self.setup.data.measured
        lost = {hidden_rate(c) for c in measured if structure.orders.get(c.key) != 2}
        kept = {t: value for t, value in structure.coefficients.items() if lost.isdisjoint(t.parts)}
        return replace(structure, coefficients=kept)

    def under(self, program: Program) -> Fit:
        """Its values in another program. Raises BlownUpError."""
        return self.setup.start(program, self.fit.values, self.fit)

    def improved(self, rounds: int = 2, to_beat: "Candidate | None" = None) -> "Candidate":
        def hopeless(fit: Fit, gain: float) -> bool:
            return bool(to_beat and to_beat.fit.lead(fit) > 2 * gain + to_beat.structure.price)

        return self.with_fit(optimise(self.fit, rounds, hopeless))

    def _responses(
        self,
        effects: Sequence[Effect],
        priors: Sequence[Parameter],
        changed: Mapping[str, float] = {},
    ) -> Responses:
        """What a mass or a gain does to the laws' own forces is left to their coefficients."""
        forces = [name for term, (name, _) in self.draft.coefficients.items() if _is_a_force(term)]
        values = {**self.fit.values, **changed, **dict.fromkeys(forces, 0.0)}
        return Responses(self.setup, self.samples, values, effects, priors, self.draft.rates)

    def linearised(self, effects: Sequence[Effect]) -> Regression:
        """For terms of its own effects and of these. Raises BlownUpError."""
        setup, fit, structure = self.setup, self.fit, self.structure
        names = [name for name in setup.adjustable if name not in setup.freed]
        ambient = [p for p in fit.problem.free if p.name in (*self.base.parameters, *setup.freed)]
        effects = [*effects, *(term.effect for term in structure.laws)]
        responses = self._responses(effects, [*(setup.engine[n].prior for n in names), *ambient])
        corrections = [correction(setup, name) for name in names]
        model = LinearModel(setup, fit, structure, self.samples, responses, ambient, corrections)
        return Regression(model, replace(fit.misfit, filter=fit.smoother))

    def realised(self, found: Scored) -> "Candidate | None":
        """What a search found in its linear model, fitted.

        All forces are measured by the inertias, so a large change of those may mislead. The fit
        then begins with them as they are, if that is nearer.
        """
        proposed, starts = self._values_in(found), []
        if inertias := self._inertias_that_leap(proposed):
            starts.append((found.structure.coefficients, proposed | inertias))
        with suppress(BlownUpError):
            starts.append((self._rescaled(found, proposed), proposed))
        events, noise = dict.fromkeys(self.structure.events, 1.0), found.regression.filter.noise
        begun = (
            self.begun(replace(found.structure, coefficients={**own, **events}), values, noise)
            for own, values in starts
        )
        nearest = max(filter(None, begun), key=lambda new: new.fit.lead(self.fit), default=None)
        new = nearest and nearest.improved()
        simpler = new and new.structure.price < self.structure.price
        # A simpler model must not lose for a fit that was still on its way.
        return new.improved(_LAST_ROUNDS, self) if new and simpler and new.lead(self) < 0 else new

    def _inertias_that_leap(self, values: Mapping[str, float]) -> dict[str, float]:
        """At their present values."""
        engine, found = self.setup.engine, {}
        for axis in (LinearAxis(engine[n].prior) for n in (*values, *self.kept) if n in engine):
            new, old = (fitted_value(engine, own, axis.prior.name) for own in (values, self.kept))
            if axis.inertial and not 1 / _A_LEAP < axis.at(new) / axis.at(old) < _A_LEAP:
                found[axis.prior.name] = old
        return found

    def _values_in(self, found: Scored) -> dict[str, float]:
        model, engine = found.regression.model, self.setup.engine
        values = {p.name: self.fit.values[p.name] for p in self.fit.problem.discrete}
        if found.regression.misfit.independent is not None:  # The last fit will free these anyway.
            open_ = (name for name in self.setup.adjustable if engine[name].doubted)
            values |= {name: self.kept[name] for name in open_ if name in self.kept}
        changes = {t.corrects: c for t, c in found.structure.coefficients.items() if t.corrects}
        for name, change in changes.items():
            change += sum(more for kind, more in changes.items() if name in engine[kind].members)
            values[name] = max(model.value(name, change), engine[name].prior.low)
        for prior, change in zip(model.ambient, found.solution.ambient.tolist(), strict=True):
            value = self.fit.values[prior.name]
            if prior.name in engine:
                moved = LinearAxis(engine[prior.name].prior).moved(value, change)
                values[prior.name] = moved if moved > prior.low else value / 4
            elif is_a_size(prior):
                most = 4 * max(value, prior.value)
                values[prior.name] = float(np.clip(value + change, value / 4, most))
            else:
                step = np.clip(change, -prior.spread, prior.spread)
                values[prior.name] = float(prior.from_axis(prior.to_axis(np.array(value)) + step))
        return values

    def _rescaled(self, found: Scored, values: dict[str, float]) -> dict[Term, float]:
        """Coefficients, and changes in `values`, that move things as much under the new masses."""
        engine, coefficients = self.setup.engine, dict(found.structure.coefficients)
        named = {n: LinearAxis(engine[n].prior) for n in (*values, *self.fit.values) if n in engine}
        masses = {n: fitted_value(engine, values, n) for n, axis in named.items() if axis.inertial}
        if not masses:
            return coefficients
        forces = [term for term in found.structure.laws if _is_a_force(term)]
        others = [axis.prior for n, axis in named.items() if n in values and not axis.inertial]
        both = (
            found.regression.model.responses,
            self._responses([t.effect for t in forces], others, masses),
        )
        for term in forces:
            coefficients[term] *= _ratio(*(each.of(term.effect).drift for each in both))
        for prior in others:
            before, after = fitted_value(engine, self.fit.values, prior.name), values[prior.name]
            moved = before + (after - before) * _ratio(
                *(each.by_value(prior.name)[0] for each in both)
            )
            values[prior.name] = moved if moved > prior.low else min(before, after)
        return coefficients


def _is_a_force(term: Term) -> bool:
    """But for one between two bodies, whose coefficient cannot make up for the mass of one."""
    between = term.effect.kind == "push" and len(term.effect.ports) > 1
    return term.effect.kind in _FORCES and not (term.replaces or between)


def _ratio(old: Array, new: Array) -> float:
    ratio = (np.vdot(old, new) + 1e-300) / (np.vdot(new, new) + 1e-300)
    return float(np.clip(ratio, 1 / _MOST_RESCALING, _MOST_RESCALING))
