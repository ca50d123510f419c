"""The usual search, in rounds, under a tether that is slackened as the model comes right."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from unmodeled._discover.edits import Moves
from unmodeled._discover.from_rest.conveyors import streams
from unmodeled._discover.from_rest.fields import with_a_field
from unmodeled._discover.from_rest.prior import (
    RARE,
    CausedMoves,
    first_terms,
    has_a_cause,
    steady,
    usual,
)
from unmodeled._discover.from_rest.resistances import as_dry_and_viscous, exchanged, with_a_patch
from unmodeled._discover.from_rest.run import AMISS, QUICK, THOROUGH, RunCandidate
from unmodeled._discover.from_rest.tether import RATE, tethered
from unmodeled._discover.grammar.part import added_forms
from unmodeled._discover.grammar.shapes import ABOVE, BELOW
from unmodeled._discover.grammar.structure import Term
from unmodeled._discover.method import Method
from unmodeled._discover.scoring.candidate_score import Scored, scored
from unmodeled._discover.scoring.dictionary import Factors
from unmodeled._discover.search.best_first import Search
from unmodeled._discover.search.recombination import seed_sparsely
from unmodeled._estimate.episodes.tracks import topples
from unmodeled._estimate.fitting.free_run import scatter_of
from unmodeled._estimate.fitting.setup import Setup
from unmodeled._physics.engine_parameters import fitted_value

_log = logging.getLogger(__name__)
_RATES = 0.7, 0.25, 0.08
"""The tether's natural frequencies, in radians a row."""
_SILENT, _NEAR, _WITHIN_REACH = 1.1, 1.2, 2.0
"""Errors, in units of noise, that tell nothing, that tell no more, and that a refit may mend."""
_OF_A_TETHER = 0.5
"""What a tether adds to them, for each radian a row, by passing on the noise of its path."""
_CONTACTS, _FACTORS, _CUT = ("geom.", "pair."), (0.25, 0.5, 1.5, 2.2, 3.2, 4.7, 7), 0.95
"""Such values are tried at these factors, and kept if they cut the error to this share."""
_PROPOSED, _FITTED, _WORK_OF_A_SEARCH, _FLAT = 8, 2, 0.6, 0.05
_LEFT_BY_A_STREAM = 0.5**0.5
"""A share of the error, which is half of its variance."""
_WIDER = 3.0
"""A round with a wider choice of terms takes about so many times the work."""
_PROGRESS, _HOPELESS = 8.0, 30.0
"""In nats: the gain that earns another round, and by how much a proposal may trail the best."""


class Homotopy:
    """`best` is a free run, and `fitted` has all of those that were tried.

    Every value that scenes often get wrong is free, since a force may hide behind one.
    """

    def __init__(self, setup: Setup, method: Method, rng: np.random.Generator) -> None:
        program, guess, self._rng = method.start_from, method.guess, rng
        setup = replace(setup, freed=(*setup.freed, *setup.doubted(guess)))
        own = {n: fitted_value(setup.engine, guess, n) for n in setup.freed if n in setup.engine}
        self.best = self._plain = RunCandidate.of(setup, program, {**own, **guess})
        self._setup, self._program = tethered(setup, program)
        self._barred, self._tries, self.fitted = set[str](), Counter[str](), list[RunCandidate]()
        self._unpatched: RunCandidate | None = None
        if method.search and (structure := method.structures.get(method.part)):
            effects = {slot.effect for slot in self._plain.vocabulary.slots}
            if all(term.effect in effects for term in structure.laws):
                self.best = self._plain.begun(structure, self._plain.kept) or self.best

    def _at(self, rate: float, like: RunCandidate, *, with_contacts: bool = False) -> RunCandidate:
        """The same model on another tether, or on none.

        Friction would vanish to let a tether do a missing force's work, so it is usually held.
        """
        plain, values = self._plain, {n: v for n, v in like.kept.items() if n != RATE}
        if rate:
            held = {n: v for n, v in values.items() if n.startswith(_CONTACTS)}
            fixed = {**({} if with_contacts else held), **self._setup.fixed}
            fixed[RATE] = rate / self._setup.data.interval
            plain = RunCandidate.of(replace(self._setup, fixed=fixed), self._program, values)
        return plain.begun(like.structure, values) or plain

    def _consider(self, *runs: RunCandidate) -> None:
        self.fitted += runs
        self.best = max([self.best, *runs], key=lambda each: each.lead(self.best))

    def refit(self, *, from_afar: bool) -> None:
        """Values that are not within reach of a free run are sought only `from_afar`."""
        if self.best.usual_error > _NEAR and not self.best.structure.laws:
            self._calibrate()
        if self.best.error < _WITHIN_REACH or from_afar:
            self._consider(self.best.refitted(self._rng, THOROUGH))
        if self.best.error > _WITHIN_REACH and from_afar:
            now = self.best
            for rate in _RATES[:-1]:
                now = self._at(rate, now, with_contacts=True).refitted(self._rng, THOROUGH)
            self._consider(self._at(0, now).refitted(self._rng, THOROUGH))
        self._allow_for_scatter()

    def _allow_for_scatter(self) -> None:
        """That of the best run. Runs on other terms are forgotten."""
        scatter = scatter_of(self.best.fit, self._rng)
        self.best, self._plain = (each.with_scatter(scatter) for each in (self.best, self._plain))
        self.fitted = [self.best] * bool(self.fitted)

    def _calibrate(self) -> None:
        """A contact's value may be several times off, which no slope shows.

        Runs scatter most where it is wrong, and so they are compared with no allowance for that.
        """
        now = first = self.best.with_scatter(0.0)
        for name in (name for name in now.kept if name.startswith(_CONTACTS)):
            if name not in now.setup.fixed:
                tried = (now.kept | {name: factor * now.kept[name]} for factor in _FACTORS)
                runs = filter(None, (now.begun(now.structure, values) for values in tried))
                now = max([now, *runs], key=lambda each: each.lead(first))
        if now.lead(first) > _HOPELESS and now.usual_error < _CUT * first.usual_error:
            self.best = now

    def search(self) -> None:
        if self.best.structure.laws and (patched := self._patched(self.best)):
            self._consider(patched)
        now, budget, stages = self.best, self.best.setup.budget, list[RunCandidate]()
        for rate in _RATES if (followed := now.usual_error > AMISS) else ():
            now = self._at(rate, now)
            if now.error > _NEAR and now.fit.observer.program.parameters.keys() - {RATE}:
                now = now.refitted(self._rng, QUICK)
            _log.debug("On a tether of %g, errors are %.2f times the noise", rate, now.error)
            if rate == _RATES[0] and self._is_carried(now):
                now = self.best
                break
            found = [now] * bool(now.structure.laws)
            rounds = self._rounds(now)
            found = found or [*islice(rounds, 1)]
            if found and rate != _RATES[-1] and self._has_a_field(found[0]):
                now, stages = self.best, []
                break
            stages += (found := [each for each in (*found, *rounds) if each is not now])
            now = [now, *found][-1]
        freed = [self._at(0, each) for each in dict.fromkeys([now, *stages[::-1]])]
        others = sorted(freed[1:], key=lambda each: -each.lead(freed[0]))
        if stages or not self.fitted:
            self._consider(freed[0].refitted(self._rng, THOROUGH))
        if others and others[0].lead(self.best) > -_HOPELESS:
            self._consider(others[0].refitted(self._rng, THOROUGH))
        if self.best.usual_error > AMISS and not self.best.structure.laws:
            self.refit(from_afar=True)
        _log.debug("In a free run, errors are %.2f times the noise", self.best.error)
        if not (followed or self.best.error < _NEAR or budget.exhausted):
            self._has_a_field(self.best)
        self._try(as_dry_and_viscous(before := self.best))
        # What free runs alone have brought to the noise needs no linear model.
        if not (budget.exhausted or (self.best.error < _NEAR and not stages)):
            self._consider(*self._rounds(self.best))
        if _resistances(self.best) != _resistances(before):
            self._try(as_dry_and_viscous(self.best))
        if plainer := _without_idle_factors(self.best):
            self._consider(plainer)
        whole = None
        while self.best is not whole:
            self._consider(*_without_a_law(whole := self.best))

    def compare_neighbours(self) -> None:
        """A few stops seldom tell a patch's law. An edge may only have stood in for a later law."""
        self._try(exchanged(self.best))
        self._try(sorted(_without_an_edge(self.best), key=lambda run: -run.lead(self.best))[:1])

    def _try(self, runs: Iterable[RunCandidate]) -> None:
        for run in [*runs]:
            run = run.refitted(self._rng, THOROUGH)
            _log.debug("Another law gains %.1f nats: %s", run.lead(self.best), run.structure)
            self._consider(run)

    def _is_carried(self, followed: RunCandidate) -> bool:
        """Whether a stream, which is then the best, does most of the work.

        Its drag then keeps a free run near the log, where a tether's damper would hide that drag.
        """
        before = self.best
        runs = [*filter(None, (self._plain.begun(s, before.kept) for s in streams(followed)))]
        if runs and (run := max(runs, key=lambda each: each.lead(before))).lead(before) > 0:
            run = run.refitted(self._rng, THOROUGH)
            _log.debug("A stream gains %.1f nats: %s", run.lead(before), run.structure)
            self._consider(run)
        enough = max(AMISS, _LEFT_BY_A_STREAM * before.usual_error)
        return self.best is not before and self.best.usual_error < enough

    def _has_a_field(self, now: RunCandidate) -> bool:
        """Whether one field of all switches, then the best, leaves nothing for a tether to find."""
        before, runs = self.best, [*with_a_field(now)]
        for rate in (rate for rate in _RATES[1:] if rate < now.rate):
            runs = [self._at(rate, run).refitted(self._rng, QUICK) for run in runs]
        runs = sorted((self._at(0, run) for run in runs), key=lambda run: -run.lead(before))
        for run in self._refitted(runs):
            _log.debug("A field gains %.1f nats: %s", run.lead(before), run.structure)
            self._consider(run)
        return self.best is not before and self.best.usual_error < AMISS

    def _rounds(self, now: RunCandidate) -> Iterator[RunCandidate]:
        """After one that gains nothing, a wider choice of terms is tried."""
        idle, seeded, budget, work = 0, False, now.setup.budget, 0.0
        while budget.left > idle * _WIDER * work and idle < 1 + (now.error > AMISS + now.rate):
            near = _NEAR + now.rate * _OF_A_TETHER if now.structure.laws else _SILENT
            if now.error < near and (now.is_tethered or seeded):
                return
            before, began = now, budget.spent
            due = (seeded or now.structure.laws) and not (idle or now.is_tethered)
            patched = self._patched(now) if due else None
            now = patched or self._round(now, wide=bool(idle), seeded=seeded and not idle)
            work = budget.spent - began
            idle, seeded = 0 if now.lead(before) > _PROGRESS else idle + 1, True
            if now is not before:
                yield now

    def _patched(self, now: RunCandidate) -> RunCandidate | None:
        """If a patch of ground is a clear gain."""
        if (
            now is self._unpatched
            or now.error < AMISS
            or any(map(topples, now.setup.data.episodes))
        ):
            return None
        self._unpatched = now
        runs = sorted(with_a_patch(now), key=lambda each: -each.lead(now))
        found = self._refitted([run for run in runs if run.lead(now) > -_PROGRESS])
        for each in found:
            _log.debug("A patch gains %.1f nats: %s", each.lead(now), each.structure)
        self.fitted += found
        return found[0] if found and found[0].lead(now) > _PROGRESS else None

    def _round(self, now: RunCandidate, *, wide: bool, seeded: bool) -> RunCandidate:
        kinds = ("push", "parameter", *["turn"] * (wide and not now.is_tethered))
        used = {term.effect for term in now.structure.laws}
        open_ = (s for s in now.vocabulary.slots if s.effect.kind in kinds or s.effect in used)
        slots = [steady(slot, now.samples) for slot in open_]
        slots = slots if wide else usual(slots, now.structure)
        regression, budget = now.linearised([slot.effect for slot in slots]), now.setup.budget
        first = scored(regression, regression.solve(list(now.structure)))
        known = all(map(has_a_cause, now.structure.laws))
        kind = CausedMoves if now.is_tethered and known and not wide else Moves
        moves = kind(Factors(now.samples, added_forms(now.base)).without(RARE), slots, self._rng)
        search = Search(moves, first, self._tries, self._barred)
        if not seeded:
            seed_sparsely(search, first_terms(slots, now.samples))
        if not now.is_tethered and now.error > _NEAR:
            search.extend_the_first()
        end = budget.spent + _WORK_OF_A_SEARCH
        search.run(lambda: budget.spent > end)
        begun = [*filter(None, map(now.proposed, [*_proposals(search, now)][:_PROPOSED]))]
        begun.sort(key=lambda each: -each.lead(now))
        found = self._refitted(begun)
        for each in found:
            gain, error = each.lead(now), each.error
            _log.debug("A run gains %.1f nats, at %.2f: %s", gain, error, each.structure)
        self.fitted += found * (not now.is_tethered)
        if (best := max([now, *found], key=lambda each: each.lead(now))) is now:
            self._barred |= {t.key for each in found for t in each.structure.laws}
            self._barred -= {term.key for term in now.structure}
        return best

    def _refitted(self, begun: Sequence[RunCandidate]) -> list[RunCandidate]:
        hopeful = (each for each in begun[:_FITTED] if each.lead(begun[0]) > -_HOPELESS)
        found = [each.refitted(self._rng, QUICK) for each in hopeful]
        found.sort(key=lambda each: -each.lead(begun[0]))
        if found and not found[0].is_tethered:
            found[0] = found[0].refitted(self._rng, THOROUGH)
        return found


def _resistances(now: RunCandidate) -> set[str]:
    return {t.key for t in now.structure.laws if t.direction and t.direction.reads("velocity")}


def _without_a_law(now: RunCandidate) -> Iterator[RunCandidate]:
    """One may have come with better values of the engine's, and owe its gain to those."""
    for law in now.structure.laws:
        rest = {term: x for term, x in now.structure.coefficients.items() if term != law}
        yield from filter(None, [now.begun(replace(now.structure, coefficients=rest), now.kept)])


def _without_an_edge(now: RunCandidate) -> Iterator[RunCandidate]:
    """With a gate dropped from all the laws that share it, where other factors are left."""
    products = (term for term in now.structure.laws if len(term.factors) > 1)
    for edge in dict.fromkeys(x for term in products for x in term.factors):
        if edge.head in (ABOVE, BELOW):
            terms = dict[Term, float]()
            for term, value in now.structure.coefficients.items():
                own = term.without(edge) if edge in term.factors else term
                terms[own] = terms.get(own, 0.0) + value
            plainer = replace(now.structure, coefficients=terms)
            yield from filter(None, [now.begun(plainer, now.kept)])


def _without_idle_factors(now: RunCandidate) -> RunCandidate | None:
    """A fit may stretch a shape until it is flat. Its level then goes into the coefficient."""
    terms = dict[Term, float]()
    for term, coefficient in now.structure.coefficients.items():
        for factor in (x for x in term.factors if x.tunable):
            values = now.samples.of(factor)
            if np.ptp(values) < _FLAT * abs(level := float(values.mean())):
                term, coefficient = term.without(factor), coefficient * level
        terms[term] = terms.get(term, 0.0) + coefficient
    plainer = replace(now.structure, coefficients=terms)
    return now.begun(plainer, now.kept) if plainer.key != now.structure.key else None


def _proposals(search: Search, now: RunCandidate) -> Iterator[Scored]:
    """The surest first, and then the steps that led there, which ask less of the linear model."""
    seen = {now.structure.key}
    for found in (
        search.surest(),
        *search.steps[:2],
        search.best,
        *search.front(),
        *search.runners_up(),
    ):
        if (
            found.structure.key not in seen
            and np.isfinite(found.cost)
            and found.cost < search.first.cost + _PROGRESS * (not now.structure.laws)
        ):
            seen.add(found.structure.key)
            yield found
