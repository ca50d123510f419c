"""What the toolbox's operations return, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from unmodeled._agent.monitor import Change, Surprise
from unmodeled._estimate.belief import Estimate
from unmodeled._robot.calls import Call

# A log is explained if no channel's residuals are more than this many times its noise.
# Impacts leave about twice the noise even under the true law.
_EXPLAINED, _EXPLAINED_IF_SMOOTH = 3.0, 1.45
# Up to here, a glancing blow that no fit quite follows may be all that is wrong.
_GLARING = 10.0


@dataclass(frozen=True)
class Acted:
    """`done` counts the calls that were begun. `failure` is why the last one failed, or "".

    `alarm` is the exact reading whose change ended the calls, if one did.
    """

    done: int
    steps: int
    solved: bool
    failure: str
    surprise: Surprise | None
    changes: tuple[Change, ...]
    alarm: str = ""


@dataclass(frozen=True)
class Rehearsed:
    """A plan in fresh draws: its chance of success, its median steps, and how it may fail.

    `ends` has the 5%, 50% and 95% points of each position and reading when it is over.
    """

    calls: tuple[Call, ...]
    chance: float
    steps: int
    failures: Mapping[str, float]
    ends: Mapping[str, tuple[float, float, float]]


@dataclass(frozen=True)
class Suggestion:
    """A trial, why it was chosen, and the nats that it should give about the parameters."""

    calls: tuple[Call, ...]
    reason: str
    information: float


@dataclass(frozen=True)
class Gaps:
    """What experience has not covered on this level.

    These are the inputs never seen to do anything, the skills never used, and the objects never
    seen to change without the arm's help. `faces` names the things with readings of which nothing
    has yet been tried against the sides.
    """

    inputs: tuple[str, ...]
    skills: tuple[str, ...]
    objects: tuple[str, ...]
    faces: tuple[str, ...] = ()


@dataclass(frozen=True)
class Residual:
    """A log's worst channel, and the root mean square of its residuals in units of noise.

    A `smooth` log is of things that are out of the arm's reach, and so can hardly knock together.
    The largest residual came `seconds` into the episode.
    """

    log: str
    level: str
    channel: str
    sigmas: float
    smooth: bool = False
    seconds: float = 0.0

    @property
    def explained(self) -> bool:
        return self.sigmas < (_EXPLAINED_IF_SMOOTH if self.smooth else _EXPLAINED)

    @property
    def glaring(self) -> bool:
        return self.sigmas > _GLARING


@dataclass(frozen=True)
class Version:
    """One model: its file, its mechanisms' summaries, and how it fits its logs."""

    number: int
    source: str
    mechanisms: Mapping[str, str]
    parameters: Mapping[str, Estimate]
    residuals: tuple[Residual, ...]

    @property
    def explained(self) -> bool:
        return all(residual.explained for residual in self.residuals)

    @property
    def glaring(self) -> bool:
        return any(residual.glaring for residual in self.residuals)

    @property
    def worst(self) -> float:
        return max((residual.sigmas for residual in self.residuals), default=0.0)


def version_from_json(stored: Mapping[str, Any]) -> Version:
    return Version(
        int(stored["number"]),
        str(stored["source"]),
        {str(name): str(summary) for name, summary in stored["mechanisms"].items()},
        {str(name): Estimate.from_json(each) for name, each in stored["parameters"].items()},
        tuple(Residual(**residual) for residual in stored["residuals"]),
    )
