"""Sparse regression within a search: to seed it, and to recombine what it has found."""

import logging
from collections.abc import Sequence

from unmodeled._discover.edits.editing import variants
from unmodeled._discover.grammar.structure import Structure, Term
from unmodeled._discover.scoring.candidate_score import Scored
from unmodeled._discover.scoring.sparse import sparse_fits
from unmodeled._discover.search.best_first import Search
from unmodeled._discover.search.calibration import PROGRESS

_RECOMBINATIONS, _MOST_RECOMBINED = 3, 130
_log = logging.getLogger(__name__)


def recombine(search: Search, plain: Sequence[Term]) -> None:
    """Sparse regression on the terms that a search has tuned, beside the `plain` ones.

    The truth is often spread over several structures, each with patches for what it lacks.
    """
    for _ in range(_RECOMBINATIONS):
        now = search.best
        tuned = [*variants(search.moves, now.structure), *search.tuned_terms()]
        seed_sparsely(search, [*tuned[:_MOST_RECOMBINED], *plain], now)
        search.shorten_the_best()
        if search.best.cost > now.cost - PROGRESS or now.regression.model.setup.budget.overdue:
            return


def seed_sparsely(search: Search, terms: Sequence[Term], first: Scored | None = None) -> None:
    """Once the logs are explained, it may only restate their laws with no more parameters."""
    terms, first = [term for term in terms if search.admits([term])], first or search.first
    for found in sparse_fits(first.regression, first.structure, terms):
        _log.debug(
            "Sparse regression gains %.1f nats: %s", first.cost - found.cost, found.structure
        )
        if not first.explained or _size(found.structure) <= _size(first.structure):
            search.keep(found)


def _size(structure: Structure) -> int:
    return len(structure.laws) + len(structure.knobs)
