"""The search's verdict as a person will read it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from unmodeled._discovery.candidate import Candidate
from unmodeled._discovery.grammar.part import Evaluation
from unmodeled._discovery.grammar.shapes import Deficit, Offset, Taper
from unmodeled._discovery.grammar.spatial import Distance
from unmodeled._discovery.grammar.term import Sketch
from unmodeled._discovery.judge import Judge
from unmodeled._discovery.writer import write
from unmodeled._inference.calibrate import Setup, without_idle_corrections
from unmodeled._inference.diagnose import Rival
from unmodeled._inference.problem import Fit

_RULED_OUT = np.log(50)
_MOST_RIVALS = 3
_MOST_KEPT, _WORTH_KEEPING = 2, 0.15
_BARELY = 0.03


@dataclass(frozen=True)
class Verdict:
    """`others` has the fits of the likeliest rivals, each with its odds."""

    fit: Fit
    rivals: tuple[Rival, ...] = ()
    others: tuple[tuple[Fit, float], ...] = ()


def written_up(judge: Judge) -> Verdict:
    """The best program in its plainest form, with rounded values and the evidence."""
    setup, best = judge.setup, judge.best
    sketches = _plain(judge, best)
    kept = {
        n: v for n, v in best.fit.values.items() if n in (*setup.engine, *judge.base.parameters)
    }

    def fitted(evidence: dict[str, str]) -> Fit:
        program = write(judge.base, sketches, judge.trace, evidence, digits=5).program
        return setup.start(program, setup.corrected(best.fit), kept, best.fit.starts)

    fit = fitted({})
    found = fit.problem.replay.program.mechanisms[len(judge.base.mechanisms) :]
    fit = fitted({each.name: _evidence(setup, fit, each.name) for each in found})
    rivals = dict(_rivals(judge))
    others = [(own, rival.odds) for rival, own in rivals.items() if rival.odds > _WORTH_KEEPING]
    return Verdict(without_idle_corrections(setup, fit), tuple(rivals), tuple(others[:_MOST_KEPT]))


def _plain(judge: Judge, candidate: Candidate) -> list[Sketch]:
    sketches = list(candidate.sketches.values())
    if judge.trace is None:
        return sketches
    return [_without_negative_offsets(s, Evaluation(judge.trace, s.settings)) for s in sketches]


def _without_negative_offsets(sketch: Sketch, at: Evaluation) -> Sketch:
    """A factor `x - k` that is never positive says that something falls off toward `k`."""
    for old in (part for part in sketch.settings if type(part) is Offset):
        users = [term for term in sketch.terms if old in term.parts]
        scaling = all(old in term.factors and term.effect.scaled for term in users)
        if (
            not scaling
            or at(old).max() > -_BARELY * at(old).min()
            or any(p.count for p in sketch.settings if p != old and old in p.parts)
        ):
            continue
        (limit,) = sketch.settings[old]
        tapers = limit > 0 and (
            isinstance(old.x, Distance) or all(len(t.factors) > 1 or t.direction for t in users)
        )
        new, size = (Taper(old.x), -limit) if tapers else (Deficit(old.x), -1)
        if new in sketch.settings:
            continue
        coefficients = {
            term.with_factors([*term.without(old).factors, new]) if term in users else term: (
                value * (size if term in users else 1)
            )
            for term, value in sketch.coefficients.items()
        }
        settings = {new if part == old else part: value for part, value in sketch.settings.items()}
        sketch = Sketch(tuple(coefficients), settings, coefficients)
        at = at.under(settings)
    return sketch


def _evidence(setup: Setup, fit: Fit, mechanism: str) -> str:
    program = fit.problem.replay.program
    rest = program.only(program.summaries.keys() - {mechanism})
    without = setup.start(rest, setup.corrected(fit), fit.values, fit.starts).misfit
    if without.failed:
        return "Without it, the simulation of the training logs fails."
    before, after = (
        np.sqrt(m.squares.sum(axis=0) / m.counts.clip(1)) for m in (without, fit.misfit)
    )
    worst = int(np.argmax(before / np.maximum(after, setup.data.floor)))
    channel = setup.data.measured[worst]
    before, after = (f"{size[worst]:.2g} {channel.unit}".strip() for size in (before, after))
    return f"Without it, {channel.name} misses the training logs by {before}. With it, by {after}."


def _rivals(judge: Judge) -> Iterator[tuple[Rival, Fit]]:
    """Other laws that fit about as well. The best one with something added is no rival."""
    best = judge.best
    leads = [(candidate.lead_over(best), candidate) for candidate in judge.heard]
    own = write(judge.base, _plain(judge, best), judge.trace).program.summaries.values()
    told = {frozenset(own)}
    for lead, candidate in sorted(leads, key=lambda pair: -pair[0]):
        if lead > -_RULED_OUT and not candidate.laws >= best.laws and len(told) <= _MOST_RIVALS:
            said = write(
                judge.base, _plain(judge, candidate), judge.trace
            ).program.summaries.values()
            if frozenset(said) not in told:
                told.add(frozenset(said))
                differences = " ".join(summary for summary in said if summary not in own)
                missing = [summary for summary in own if summary not in said]
                fewer = f"The same without this: {' '.join(missing)}"
                yield Rival(differences or fewer, float(np.exp(min(lead, 0)))), candidate.fit
