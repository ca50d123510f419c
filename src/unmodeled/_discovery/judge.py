"""The engine's verdict on sketches: a full fit of each, and a price on its complexity."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from unmodeled._discovery.grammar.term import Sketch
from unmodeled._discovery.trace import Trace
from unmodeled._discovery.writer import Draft, write
from unmodeled._inference.calibrate import Setup
from unmodeled._inference.optimise import descend
from unmodeled._inference.problem import Fit
from unmodeled._physics.program import Program

_PRICE_OF_A_CORRECTION = 0.8
_LEAST_PRICE = 2.0


@dataclass(frozen=True)
class Candidate:
    """One sketch for each topic, by the topic's name, as a program with its fit."""

    topics: tuple[str, ...]
    draft: Draft
    fit: Fit
    complexity: float

    @property
    def sketches(self) -> dict[str, Sketch]:
        return dict(zip(self.topics, self.draft.read(self.fit.values), strict=True))

    @property
    def white(self) -> bool:
        return bool(self.fit.misfit.white.all())

    def lead_over(self, other: "Candidate") -> float:
        """In nats, by Schwarz's criterion, with correlated rows counted for what they are worth."""
        ours, theirs = self.fit.misfit, other.fit.misfit
        if ours.failed or theirs.failed:
            return -np.inf if ours.failed else np.inf
        times = np.minimum(ours.correlation_times, theirs.correlation_times)
        price = max(float(np.log((ours.counts / times).sum())) / 2, _LEAST_PRICE)
        extra = self.complexity - other.complexity
        return other.fit.cost(times) - self.fit.cost(times) - price * extra


class Judge:
    """Keeps the `best` candidate so far. Every candidate extends the user's program, `base`."""

    def __init__(self, setup: Setup, base: Program, calibrated: Fit) -> None:
        self.setup, self.base = setup, base
        self.trace: Trace | None = None
        self.standing: Mapping[str, float] = {}
        price = _PRICE_OF_A_CORRECTION * len(setup.corrected(calibrated))
        self.best = Candidate((), Draft(base, (), ()), calibrated, price)
        self._tried: set[object] = set()

    def sketch_out(self, sketches: Mapping[str, Sketch]) -> Candidate | None:
        """A candidate at the screen's values, or None if it has been tried."""
        corrections = {n: v for sketch in sketches.values() for n, v in sketch.corrections.items()}
        extra = [n for n in self.standing if n in self.setup.engine and n not in corrections]
        key = frozenset(k for sketch in sketches.values() for k in sketch.key), frozenset(extra)
        if key in self._tried:
            return None
        self._tried.add(key)
        draft = write(self.base, list(sketches.values()), self.trace)
        starts = self.best.fit.starts if self.best.white else None
        values = {**self.standing, **corrections}
        fit = self.setup.start(draft.program, values, values, starts)
        complexity = sum(sketch.complexity for sketch in sketches.values())
        return Candidate(
            tuple(sketches), draft, fit, complexity + _PRICE_OF_A_CORRECTION * len(extra)
        )

    def hear(self, candidate: Candidate) -> bool:
        """Fit a candidate for as long as it might win, and say whether it has."""
        leads = [candidate.lead_over(self.best)]

        def hopeless(fit: Fit, gain: float) -> bool:
            leads.append(replace(candidate, fit=fit).lead_over(self.best))
            pace = max(np.diff(leads)[-2:]) if np.isfinite(leads).all() else np.inf
            return len(leads) > 2 and leads[-1] + 4 * pace < -3

        candidate = replace(candidate, fit=descend(candidate.fit, iterations=14, hopeless=hopeless))
        won = candidate.lead_over(self.best) > 0
        import os

        if os.environ.get("DBG"):
            print(
                "  %.1f %s lead %.1f cx %.1f its %d"
                % (
                    self.setup.budget.spent,
                    "WON" if won else "",
                    candidate.lead_over(self.best),
                    candidate.complexity,
                    len(leads),
                ),
                candidate.fit.misfit.deviations,
                candidate.fit.misfit.correlation_times.round(1),
                candidate.white,
                list(candidate.draft.program.summaries.values()),
                {k: float("%.3g" % v) for k, v in candidate.fit.values.items()},
                file=__import__("sys").stderr,
            )
        if won:
            self.best = candidate
        return won

    def hear_all(self, options: Sequence[Mapping[str, Sketch]], most: int) -> bool:
        """Fit up to `most` options, first those that already run closest to the logs."""
        budget = self.setup.budget
        drafted = (self.sketch_out(option) for option in options if not budget.exhausted)
        waiting = [c for c in drafted if c is not None and not c.fit.misfit.failed]
        by_rollout = sorted(waiting, key=lambda candidate: -candidate.lead_over(self.best))
        # A rollout at rough values can mislead, so the screen's own favourite is always heard.
        queue = list({id(c): c for c in (*by_rollout[:1], *waiting[:1], *by_rollout)}.values())
        won = False
        for candidate in queue:
            if most > 0 and not budget.exhausted and self.could_win(candidate.complexity):
                won |= self.hear(candidate)
                most -= 1
        return won

    def could_win(self, complexity: float) -> bool:
        """Once only noise is left, there is nothing for a larger model to gain."""
        return not self.best.white or complexity < self.best.complexity + 1.3
