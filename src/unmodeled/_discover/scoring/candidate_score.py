"""The score of a candidate structure: its misfit under the noise that it leaves, and its price."""

from dataclasses import dataclass
from functools import cached_property

from unmodeled._discover.grammar.structure import Structure
from unmodeled._discover.scoring.regression import Regression, Solution
from unmodeled._discover.scoring.tuning import fitted

PAST_EXPLAINING = 3.0
"""Once only noise is left, a gain in likelihood is divided by this."""
_FOR_A_PRICE, _HUGE = 120.0, 3000.0
"""For so many nats that are promised, up to the second, every part costs its price once more."""


@dataclass(eq=False)
class Scored:
    """A solution under the noise that it leaves, and its `misfit` in nats."""

    solution: Solution
    regression: Regression
    misfit: float

    @property
    def structure(self) -> Structure:
        return self.solution.structure

    @property
    def cost(self) -> float:
        return self.misfit + self.solution.price

    @cached_property
    def explained(self) -> bool:
        return self.regression.misfit.explained

    @property
    def rank(self) -> tuple[bool, float]:
        return rank(self.explained, self.misfit, self.solution.price)


def rank(explained: bool, misfit: float, price: float) -> tuple[bool, float]:
    """Less is better. Once the logs are explained, a closer fit is worth less."""
    return not explained, misfit / PAST_EXPLAINING**explained + price


def wariness(promised: float) -> float:
    """By how much prices rise. The linear model errs by a share of the nats that it promises."""
    return max(min(promised, _HUGE) / _FOR_A_PRICE, 1)


def scored(regression: Regression, solution: Solution) -> Scored:
    """The noise and the constants are fitted in turn."""
    for _ in range(3):
        regression = regression.under_its_own_noise(solution)
        misfit, solution = regression.misfit, fitted(regression, list(solution.structure))
        gain = float(((misfit.z * misfit.weights) ** 2).sum()) / 2 - solution.misfit
        if gain < 3:
            break
    return Scored(solution, regression, float((misfit.surprises * misfit.worth).sum()) - gain)
