"""Finding welds. Contact hides them from the screen, so each is tried in the engine."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from unmodeled._discovery.bank import settings_for
from unmodeled._discovery.beam import Beam
from unmodeled._discovery.candidate import Candidate
from unmodeled._discovery.grammar.part import Evaluation, Settings
from unmodeled._discovery.grammar.signals import Input
from unmodeled._discovery.grammar.term import Sketch, Term
from unmodeled._discovery.grammar.welds import Brittle, Stick
from unmodeled._discovery.judge import Judge
from unmodeled._discovery.vocabulary.bodies import gates, welds
from unmodeled._discovery.vocabulary.survey import Survey
from unmodeled._inference.optimise import costs_at
from unmodeled._inference.problem import Fit

TOPIC = "(welds)"
_MOST_PAIRS, _MOST_LEFT = 3, 0.7
_EXPLAINED, _VOUCHED_FOR = 1.35, 2.0


def try_welds(judge: Judge, survey: Survey) -> None:
    """Welds that hold for good."""
    if TOPIC not in judge.best.sketches:
        with _only_if_it_helps_much(judge):
            pairs = welds(survey)[:_MOST_PAIRS]
            judge.hear_all([{**judge.best.sketches, TOPIC: _sketch(w, {})} for w in pairs], most=3)


def try_parting_welds(judge: Judge, survey: Survey, beam: Beam | None) -> None:
    """When a weld parts turns on every force, so these come after the screen's favourite.

    They are tried only if a weld has helped, or the screen has explained all that it can see.
    """
    assert judge.trace is not None
    chosen = [term.effect for term in judge.best.laws if isinstance(term.effect, Stick)]
    if not chosen and beam and beam.error > _EXPLAINED:
        return
    rest = judge.best.sketches
    if beam and beam.promise > _VOUCHED_FOR:
        judge.hear_all([rest := {**rest, beam.topic.name: beam.favourite}], most=1)
    if judge.best.fit.misfit.near.all():
        return
    at, scanned = Evaluation(judge.trace, {}), []
    first, *_ = chosen or welds(survey)
    with _only_if_it_helps_much(judge):
        plain = Stick(first.on, first.to)
        judge.hear_all([{**rest, TOPIC: _sketch(plain, {})}], most=1)
        for variant in _variants(plain, survey) if not judge.best.fit.misfit.near.all() else ():
            if not judge.setup.budget.exhausted and (tries := settings_for(variant, at)):
                scanned += _scan(judge, rest, variant, tries)
        scanned.sort(key=lambda candidate: -candidate.lead_over(judge.best))
        for candidate in scanned[:2]:
            if candidate.lead_over(judge.best) > -10 and not judge.best.fit.misfit.near.all():
                judge.hear(candidate)


@contextmanager
def _only_if_it_helps_much(judge: Judge) -> Iterator[None]:
    """A weld that only helps a little is standing in for a force, and would mislead the search."""
    before, setup = judge.best, judge.setup
    yield
    left, was = (candidate.fit.misfit.beyond_noise for candidate in (judge.best, before))
    if left > _MOST_LEFT * was and not judge.best.fit.misfit.near.all():
        judge.best, judge.setup = before, setup


def _sketch(weld: Stick, settings: Settings) -> Sketch:
    return Sketch((Term(weld),), settings, {Term(weld): np.ones(1)})


def _variants(weld: Stick, survey: Survey) -> Iterator[Stick]:
    yield Brittle(weld.on, weld.to, None, True)
    for gate in gates(survey, weld):
        commanded = any(isinstance(part, Input) for part in gate.parts)
        yield replace(weld, unless=gate, for_good=not commanded)


def _scan(
    judge: Judge, rest: Mapping[str, Sketch], weld: Stick, tries: list[Settings]
) -> list[Candidate]:
    """The weld at the best of these settings of its one knob."""
    sketches = {**rest, TOPIC: _sketch(weld, tries[len(tries) // 2])}
    candidate = judge.sketch_out(sketches, judge.corrections)
    if candidate is None or candidate.fit.misfit.failed:
        return []
    fit, (part,) = candidate.fit, weld.tunable
    (name,) = candidate.draft.names[candidate.topics.index(TOPIC)][part]
    points = np.array([fit.problem.axis({**fit.values, name: s[part][0]}) for s in tries])
    best = points[np.argmin(costs_at(fit, points))]
    return [replace(candidate, fit=Fit.at(fit.problem, best, fit.starts))]
