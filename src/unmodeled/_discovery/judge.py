"""The engine's verdict on sketches: a full fit of each, and a price on its complexity."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from unmodeled._discovery.candidate import Candidate
from unmodeled._discovery.cloud import home_in
from unmodeled._discovery.grammar.effects import Correction
from unmodeled._discovery.grammar.term import Sketch, Term
from unmodeled._discovery.trace import Trace
from unmodeled._discovery.vocabulary.survey import Survey
from unmodeled._discovery.writer import Draft, write
from unmodeled._inference.calibrate import Setup
from unmodeled._inference.optimise import approach, descend, step_thresholds, with_best_starts
from unmodeled._inference.problem import Fit
from unmodeled._physics.program import ModelFileError, Program

_NATS_OF_SLACK, _NARROW_LOSS = 40.0, 12.0
_ALMOST_AS_CLOSE = 1.5
_CLOSE = 60.0
"""The squared error, in units of noise, below which a fit is worth a second try."""


class Judge:
    """Keeps the `best` candidate so far. Every candidate extends the user's program, `base`."""

    def __init__(self, setup: Setup, base: Program, calibrated: Fit) -> None:
        self.setup, self.base = setup, base
        self.survey: Survey | None = None
        self.screened: dict[str, list[Sketch]] = {}
        self.standing: Mapping[str, float] = {}
        price = self._price_of(setup.corrected(calibrated))
        self.best = Candidate((), Draft(base, (), ()), calibrated, price)
        self.heard, self.pruned = [self.best], set[object]()
        self._tried: set[object] = set()
        self._appealed: set[object] = set()

    @property
    def trace(self) -> Trace | None:
        return self.survey.tracked.trace if self.survey else None

    @property
    def closest(self) -> Candidate:
        """The candidate that leaves least, whatever its price."""
        sound = (candidate for candidate in self.heard if not candidate.fit.misfit.failed)
        return min((self.best, *sound), key=lambda candidate: candidate.fit.misfit.beyond_noise)

    @property
    def corrections(self) -> dict[str, float]:
        """The engine's parameters as the best candidate has them."""
        return {name: self.best.fit.values[name] for name in self.setup.corrected(self.best.fit)}

    def _price_of(self, corrected: Iterable[str]) -> float:
        return sum(
            Term(Correction(name, self.setup.engine[name].doubted)).price for name in corrected
        )

    def sketch_out(
        self, sketches: Mapping[str, Sketch], also: Mapping[str, float] = {}, *, again: bool = False
    ) -> Candidate | None:
        """A candidate at the sketches' values, or None if it is not to be tried `again`.

        `also` has more of the engine's parameters to fit, and where to start them.
        """
        corrections = {n: v for sketch in sketches.values() for n, v in sketch.corrections.items()}
        chosen = {p.name: self.best.fit.values[p.name] for p in self.best.fit.problem.discrete}
        values = {**self.standing, **chosen, **also, **corrections}
        extra = [name for name in values if name in self.setup.engine and name not in corrections]
        key = frozenset(k for sketch in sketches.values() for k in sketch.key), frozenset(extra)
        if key in self._tried and not again:
            return None
        self._tried.add(key)
        try:
            draft = write(self.base, list(sketches.values()), self.trace)
            problem = self.setup.problem(draft.program, values, values)
            fit = with_best_starts(problem, problem.axis(values), self.best.fit)
        except ModelFileError:  # such as a user's part that cannot take this signal
            return None
        complexity = sum(sketch.complexity for sketch in sketches.values())
        return Candidate(tuple(sketches), draft, fit, complexity + self._price_of(extra))

    def hear(self, candidate: Candidate) -> bool:
        """Fit a candidate for as long as it might win, and say whether it has."""
        fit = approach(candidate.fit if self.best.white else step_thresholds(candidate.fit))
        leads = [replace(candidate, fit=fit).lead_over(self.best)]

        def hopeless(fit: Fit, gain: float) -> bool:
            leads.append(replace(candidate, fit=fit).lead_over(self.best))
            pace = max(np.diff(leads)[-2:]) if np.isfinite(leads).all() else np.inf
            return leads[-1] + 4 * pace < (-3 if len(leads) > 2 else -30)

        candidate = replace(candidate, fit=descend(fit, iterations=12, hopeless=hopeless))
        self.heard.append(candidate)
        won = candidate.lead_over(self.best) > 0
        if won:
            self.best = candidate
        return won

    def fitted(self, candidate: Candidate) -> Candidate:
        """To the end, whether or not it could win."""
        return replace(candidate, fit=descend(approach(candidate.fit), iterations=8))

    def polish(self, rng: np.random.Generator) -> None:
        """Where a force trades against friction, local slopes stall, and a cloud's do not."""
        best = self.best
        rubs = any(p.name.endswith(".friction") for p in best.fit.problem.free)
        if rubs and best.laws and best.fit.misfit.beyond_noise < _CLOSE:
            self._refit(best, rng)

    def appeal(self, rng: np.random.Generator) -> bool:
        """Fit again, to the end, the simpler loser that came closest. A hearing gives up early."""
        best, left = self.best, self.best.fit.misfit.beyond_noise
        losers = [
            candidate
            for candidate in self.heard
            if candidate.complexity < best.complexity - 0.5
            and candidate.laws not in self._appealed
            and not candidate.fit.misfit.failed
            and candidate.fit.misfit.beyond_noise < left + _ALMOST_AS_CLOSE
        ]
        if not losers or left > _CLOSE or self.setup.budget.exhausted:
            return False
        candidate = min(losers, key=lambda loser: loser.fit.misfit.beyond_noise)
        return self._refit(candidate, rng)

    def _refit(self, candidate: Candidate, rng: np.random.Generator) -> bool:
        self._appealed.add(candidate.laws)
        fit = descend(home_in(candidate.fit, rng), iterations=8)
        self.heard.append(candidate := replace(candidate, fit=fit))
        if won := candidate.lead_over(self.best) > 0:
            self.best = candidate
        return won

    def hear_all(
        self, options: Sequence[Mapping[str, Sketch]], most: int, *, again: bool = False
    ) -> bool:
        """Fit up to `most` options, first those that already run closest to the logs."""
        budget = self.setup.budget
        options = [o for o in options if self.could_win(sum(s.complexity for s in o.values()))]
        drafted = (
            self.sketch_out(option, again=again) for option in options if not budget.exhausted
        )
        waiting = [c for c in drafted if c is not None and not c.fit.misfit.failed]
        by_rollout = sorted(waiting, key=lambda candidate: -candidate.lead_over(self.best))
        # A rollout at rough values can mislead, so the screen's favourites are always heard.
        close = (c for c in waiting if c.screened < waiting[0].screened + _NATS_OF_SLACK / 2)
        simplest = sorted(close, key=lambda candidate: candidate.complexity)[:1]
        closest = sorted(waiting, key=lambda c: c.screened + _NATS_OF_SLACK / 5 * c.complexity)[:1]
        turns = (*by_rollout[:1], *waiting[:1], *simplest, *closest, *by_rollout)
        queue = list({id(candidate): candidate for candidate in turns}.values())
        won = False
        for candidate in queue:
            if most > 0 and not budget.exhausted and self._is_worth_hearing(candidate):
                won |= self.hear(candidate)
                most -= 1
        return won

    def _is_worth_hearing(self, candidate: Candidate) -> bool:
        ours, best = candidate.screened, self.best.screened
        saved = max(self.best.complexity - candidate.complexity, 0)
        alike = candidate.topics == self.best.topics
        if (
            self.best.fit.misfit.near.all()
            and alike
            and best
            and ours > best + _NATS_OF_SLACK * (1 + saved)
        ):
            return False
        # Sketches that the screen cannot tell apart at all are one law, written in two ways.
        repeats = any(
            abs(ours - other.screened) < 0.02
            and other.complexity <= candidate.complexity
            and other.topics == candidate.topics
            and other.unscreened == candidate.unscreened
            for other in self.heard
        )
        # Far from the noise, what matters is the laws and not which values were corrected.
        if not self.best.fit.misfit.near.all() and candidate.laws:
            repeats |= any(other.laws == candidate.laws for other in self.heard)
        return self.could_win(candidate.complexity) and not (ours and repeats)

    def could_win(self, complexity: float) -> bool:
        """Once only noise is left, there is nothing for a larger model to gain."""
        return not self.best.white or complexity < self.best.complexity + 0.85
