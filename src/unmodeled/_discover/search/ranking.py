"""Ranking models that are all wrong, by their forecasts of the logs and by their prices."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from unmodeled._discover.grammar.structure import Structure
from unmodeled._discover.search.candidate import Candidate
from unmodeled._estimate.fitting.problem import Fit
from unmodeled._estimate.fitting.shooting import Forecaster

Near = Sequence[tuple[float, Candidate]]
"""Other models, each with the logarithm of its odds against the chosen one."""

_OF_THE_PRICE, _OF_THE_WARINESS = 0.4, 0.25
"""A forecast counts for few independent rows, so full prices would keep too little of a law."""
_NEAR_THE_FLOOR, _ALIKE = 1.2, 1.4
"""Ratios of errors: to the least that any model is granted, and to those of the leader."""
_FOR_ODDS_OF_E, _LEAST_ODDS, _MOST_SHARING = 8.0, 0.13, 5
"""The nats by which a model trails to have e times less weight, and which get any."""
_AS_LIKELY = 0.6
"""At these odds against the leader, a plainer model may take its place whatever its errors."""
_MOST_ODDS = 3.0
"""Of all the others. The model that the user reads must count for much."""


@dataclass(frozen=True, eq=False)
class Finalist:
    """A candidate with its values refitted to forecasts."""

    candidate: Candidate
    forecaster: Forecaster

    @property
    def structure(self) -> Structure:
        return self.candidate.structure

    @cached_property
    def refitted(self) -> Candidate:
        fit = self.forecaster.tracked
        return self.candidate.with_fit(Fit.at(fit.problem, self.forecaster.fit.point, fit.filter))

    @cached_property
    def is_at_the_floor(self) -> bool:
        misfit, floor = self.forecaster.misfits[-1], self.candidate.setup.data.floor
        return not misfit.failed and bool((misfit.sizes <= _NEAR_THE_FLOOR * floor).all())

    def lead(self, other: "Finalist", price: Callable[[Structure], float]) -> float:
        """In nats. Forecasts cannot rank two models at the floor, but their likelihoods can."""
        if self.is_at_the_floor and other.is_at_the_floor:
            return self.candidate.lead(other.candidate)
        dearer = price(self.structure) - price(other.structure)
        return self.forecaster.lead(other.forecaster, held_back=True) - dearer


def charge(structure: Structure) -> float:
    """What a structure must gain in forecasts. With the clock, it could follow any one log."""
    wariness = 1.0 if structure.is_timed else _OF_THE_WARINESS
    return _OF_THE_PRICE * (structure.price + wariness * (structure.wary_price - structure.price))


def ranked(finalists: Sequence[Finalist]) -> list[tuple[float, Finalist]]:
    """The best first, each with its lead over that one.

    A lead depends a little on both models, so all are held against the same.
    """
    leads = dict.fromkeys(finalists, 0.0)
    for _ in range(2):
        top = max(leads, key=leads.__getitem__)
        leads = {each: each.lead(top, charge) if each is not top else 0.0 for each in finalists}
    order = sorted(finalists, key=lambda each: -leads[each])
    return [(np.nan_to_num(leads[each]) - np.nan_to_num(leads[order[0]]), each) for each in order]


def shared(
    finalists: Sequence[Finalist], is_sound: Callable[[Finalist], bool]
) -> tuple[Candidate, Near] | None:
    """The plainest of those that forecast about as well as the best, and the others' shares.

    Which of several wrong models does best on the logs is partly luck, so none gets all the weight.
    """
    unlike = {each.structure.key: (lead, each) for lead, each in ranked(finalists)[::-1]}
    order = sorted(unlike.values(), key=lambda pair: -pair[0])
    if not (first := next((p for p in order[: _MOST_SHARING + 1] if is_sound(p[1])), None)):
        return None
    most, top = first
    odds = {each: (lead - most) / _FOR_ODDS_OF_E for lead, each in order[order.index(first) :]}
    worst = _ALIKE * top.forecaster.worst
    alike = [e for e in odds if odds[e] > np.log(_AS_LIKELY) or not e.forecaster.worst > worst]
    alike.sort(key=lambda each: each is not top and -each.lead(top, lambda s: s.wary_price))
    plainest = next(filter(is_sound, alike))
    others = (e for e in odds if e is not plainest and odds[e] > np.log(_LEAST_ODDS))
    near = [*filter(is_sound, islice(others, _MOST_SHARING))]
    own = max(odds[plainest], np.logaddexp.reduce([odds[e] for e in near]) - np.log(_MOST_ODDS))
    return plainest.refitted, [(float(odds[each] - own), each.refitted) for each in near]
