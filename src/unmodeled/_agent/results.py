"""What the toolbox's operations return, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from unmodeled._agent.monitor import Change, Surprise
from unmodeled._arm.calls import Call
from unmodeled._estimate.posterior.belief import Estimate

# In units of noise. Impacts leave about the first even under the true law, and up to the
# third a glancing blow that no fit quite follows may be all that is wrong.
CLOSE, _EXPLAINED, _LARGE = 2.2, 3.0, 10.0


@dataclass(frozen=True)
class Acted:
    """`done` counts the calls that were begun. `failure` is why the last one failed, or ""."""

    done: int
    steps: int
    solved: bool
    failure: str
    surprise: Surprise | None
    changes: tuple[Change, ...]


@dataclass(frozen=True)
class PlanEvaluation:
    """A plan in fresh draws: its chance of success, its median steps, and how it may fail.

    `ends` has the 5%, 50% and 95% points of each position and reading when it is over. `share`
    is that of the draws in which it succeeds, and `margin` their median. The share is claimed as
    a chance only if the model explains its logs. `needed` has the calls up to where the last of
    those draws reaches the goal.
    """

    calls: tuple[Call, ...]
    chance: float
    steps: int
    failures: Mapping[str, float]
    ends: Mapping[str, tuple[float, float, float]]
    share: float
    margin: float
    needed: tuple[Call, ...] = ()

    def merit(self) -> tuple[float, float]:
        """To rank plans by."""
        return self.share, self.margin


@dataclass(frozen=True)
class SuggestedTrial:
    """A trial, why it was chosen, and the nats that it should give about the parameters.

    `novelty` is the weight of the situations that it would be the first to cover, and `steps` is
    how long it should take.
    """

    calls: tuple[Call, ...]
    reason: str
    information: float
    novelty: float
    steps: int


@dataclass(frozen=True)
class Gaps:
    """What experience has not covered on this level.

    These are the inputs never used, the skills never used, and the objects never
    seen to change without the arm's help.
    """

    inputs: tuple[str, ...]
    skills: tuple[str, ...]
    objects: tuple[str, ...]


@dataclass(frozen=True)
class Residual:
    """A log's worst channel, and the RMS of its worst two seconds in units of noise.

    Those came `seconds` into the episode. `others` has the same RMS for any lesser miss.
    """

    log: str
    level: str
    channel: str
    sigmas: float
    seconds: float = 0.0
    others: Mapping[str, float] = field(default_factory=dict)

    @property
    def explained(self) -> bool:
        return self.sigmas < _EXPLAINED

    @property
    def by_channel(self) -> dict[str, float]:
        return {self.channel: self.sigmas, **self.others}

    @property
    def large(self) -> bool:
        return self.sigmas > _LARGE


@dataclass(frozen=True)
class Version:
    """One model: its file, its mechanisms' summaries, and how it fits its logs.

    Unless it is `refittable`, every fit of it is a fresh search.
    """

    number: int
    source: str
    mechanisms: Mapping[str, str]
    parameters: Mapping[str, Estimate]
    residuals: tuple[Residual, ...]
    refittable: bool = True

    @property
    def explained(self) -> bool:
        return all(residual.explained for residual in self.residuals)

    @property
    def worst(self) -> float:
        return max((residual.sigmas for residual in self.residuals), default=0.0)

    @property
    def misfit(self) -> float:
        return sum(residual.sigmas for residual in self.residuals)


def version_from_json(stored: Mapping[str, Any]) -> Version:
    return Version(
        int(stored["number"]),
        str(stored["source"]),
        {str(name): str(summary) for name, summary in stored["mechanisms"].items()},
        {str(name): Estimate.from_json(each) for name, each in stored["parameters"].items()},
        tuple(Residual(**each) for each in stored["residuals"]),
    )
