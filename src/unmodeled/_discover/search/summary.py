"""The chosen model as a person will read it, with its evidence and its rivals."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from unmodeled._discover.grammar.structure import Structure
from unmodeled._discover.search.candidate import Candidate
from unmodeled._discover.search.ranking import Near
from unmodeled._estimate.fitting.problem import Fit
from unmodeled._estimate.fitting.shooting import horizons, shot
from unmodeled._estimate.posterior.diagnose import Rival
from unmodeled._estimate.posterior.discrepancy import Discrepancy
from unmodeled._physics.program import Program

_log = logging.getLogger(__name__)
_RULED_OUT = np.log(50)
_MOST_RIVALS, _MOST_KEPT, _WORTH_KEEPING = 3, 2, 0.15


@dataclass(frozen=True)
class Selection:
    """A program with its values. `others` has the fits of the likeliest rivals, with their odds.

    It has a `discrepancy` where that was measured on rows held back.
    """

    program: Program
    fit: Fit
    rivals: tuple[Rival, ...] = ()
    others: tuple[tuple[Fit, float], ...] = ()
    simpler: tuple[Fit, ...] = ()
    structure: Structure | None = None
    discrepancy: Discrepancy | None = None


def summarised(best: Candidate, fitted: Sequence[Candidate], near: Near = ()) -> Selection:
    """Its rivals are those that forecast nearly as well, or else those that fit so."""
    _log.debug("Chosen: %s", best.structure)
    evidence = {name: _evidence(best, name) for name in best.draft.names}
    program = best.written(best.structure, evidence)[1]
    rivals = dict(_rivals(best, near or [(each.lead(best), each) for each in fitted]))
    others = [(own, rival.odds) for rival, own in rivals.items() if rival.odds > _WORTH_KEEPING]
    cheaper = (each for each in fitted if 0 < each.structure.price < best.structure.price)
    simpler = [each.fit for each in sorted(cheaper, key=lambda each: each.structure.price)]
    held = ((each.fit, each.fit.filter.as_held(), float(np.exp(lead))) for lead, each in near)
    shared = [(Fit.at(fit.problem, fit.point, filter), odds) for fit, filter, odds in held]
    kept = tuple(shared or others[:_MOST_KEPT]), tuple(simpler[:_MOST_KEPT])
    return Selection(program, best.fit, tuple(rivals), *kept, best.structure)


def _evidence(best: Candidate, mechanism: str) -> str:
    program, data = best.fit.observer.program, best.setup.data
    try:
        without = best.under(program.only(program.summaries.keys() - {mechanism}))
    except ArithmeticError:
        return "Without it, the simulation of the training logs fails."
    missing, whole = (shot(fit, horizons(fit)[-1]).misfit for fit in (without, best.fit))
    if missing.failed or whole.failed:
        return "Without it, the simulation of the training logs fails." * (not whole.failed)
    channel = data.measured[worst := int(np.argmax(missing.sizes / whole.sizes))]
    sizes = (
        np.sqrt(np.nanmean(each.errors[each.seen[:, worst], worst] ** 2))
        for each in (missing, whole)
    )
    before, after = (f"{float(f'{size:.2g}'):g} {channel.unit}".strip() for size in sizes)
    return f"Without it, {channel.name} misses the training logs by {before}. With it, by {after}."


def _keys(structure: Structure) -> set[str]:
    return {term.key for term in structure.written}


def _rivals(best: Candidate, others: Near) -> Iterator[tuple[Rival, Fit]]:
    """Other laws that fit about as well. The best one with something added is no rival."""
    own = list(best.fit.observer.program.summaries.values())
    told = {frozenset(own)}
    for lead, other in sorted(others, key=lambda pair: -pair[0]):
        said = list(other.fit.observer.program.summaries.values())
        new = frozenset(said) not in told and not _keys(other.structure) >= _keys(best.structure)
        if new and abs(lead) < _RULED_OUT and len(told) <= _MOST_RIVALS:
            told.add(frozenset(said))
            differences = " ".join(summary for summary in said if summary not in own)
            fewer = f"The same without this: {' '.join(s for s in own if s not in said)}"
            yield Rival(differences or fewer, float(np.exp(min(lead, 0)))), other.fit
