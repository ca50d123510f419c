"""The trial that should teach most for its steps."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from unmodeled._planning.skills.drafts import Drafter
from unmodeled._planning.skills.evolve import Objective, Round, Search
from unmodeled._planning.skills.motion import Motion
from unmodeled._planning.skills.outlook import Outlook
from unmodeled._planning.skills.probes import lined_up
from unmodeled._robot.calls import Call
from unmodeled._task.features import Features
from unmodeled._task.rehearsal import Rehearsal
from unmodeled._types import Array

# A draw that is this many sigmas from the rest is told apart, and being farther teaches no more.
_TOLD_APART = 3.0
_NATS_FOR_A_NEW_OBJECT = 15.0
# Thinking about a trial costs too, so a short one is charged as if it had this many steps more.
_OVERHEAD = 300
_A_LITTLE_BEYOND = {False: 0.05, True: 0.6}

# No fit can follow a trial whose course turns on errors that are too small to measure. It is worth
# little if two placements, this share of their range either way, end so many sigmas apart.
_UNSEEN, _FICKLE = 0.005, 6.0

_WITH_SKILLS = (
    Round(70, 4, 10, scale=0.15, fresh=0.6, restructure=0.2, jitter=_UNSEEN, twins=True),
    Round(20, 8, 4, scale=0.06, jitter=_UNSEEN, twins=True),
    Round(4, 24, 1, jitter=_UNSEEN, twins=True),
)
_RAW = (Round(100, 12, 12, 0.15, fresh=0.2, restructure=0.3, jitter=_UNSEEN / 5, twins=True),) * 6
_LONGEST_RAW = 14


def find_experiment(
    outlook: Outlook, rng: np.random.Generator, unmoved: Collection[str] = ()
) -> tuple[Call, ...]:
    """`outlook` should have one state, so that its draws differ only in their parameters.

    Draws cannot show a mechanism that is missing, so stirring the `unmoved` objects counts too.
    """
    past = outlook.past
    drafter = Drafter(past, len(past.level.things) + 1 if past.level.cell else _LONGEST_RAW, rng)
    cell = past.level.cell
    switches = [switch.name for switch in cell.switches if switch.usable] if cell else []
    probes = [lined_up(past, switch, turn, rng) for switch in switches for turn in range(6)]
    seeds = [drafter.read(probe) for probe in probes if probe]
    worth = _worth(outlook, unmoved)
    search = Search(outlook, drafter, worth, rng, seeds)
    first, *later = _WITH_SKILLS if past.level.cell else _RAW
    for round_ in (replace(first, fresh=first.fresh if seeds else 1), *later):
        search.run(round_)
    return drafter.calls(search.drafts[0])


def information(features: Features, rehearsal: Rehearsal, draws: int) -> Array:
    """For each plan, the nats that its log would give if its draws' paths were Gaussian."""
    return _nats(_paths(features, rehearsal, draws))


def _paths(features: Features, rehearsal: Rehearsal, draws: int) -> Array:
    """(features, rows, plans, draws), with NaN where the arm has a hand in it."""
    paths = features.of(rehearsal.channels, rehearsal.values)
    paths[features.handled(rehearsal.touched)] = np.nan
    return paths.reshape(*paths.shape[:2], -1, draws)


def _nats(paths: Array) -> Array:
    draws = paths.shape[-1]
    paths = paths.reshape(-1, *paths.shape[2:]).transpose(1, 2, 0)
    apart = np.nan_to_num(paths - paths.mean(axis=1, keepdims=True))
    apart = _TOLD_APART * np.tanh(apart / _TOLD_APART)
    spread = apart @ apart.transpose(0, 2, 1) / max(draws - 1, 1)
    return np.linalg.slogdet(np.eye(draws) + spread)[1] / 2


def _steadiness(rehearsal: Rehearsal, paths: Array) -> Array:
    """For each plan, 1 if twins end alike, and less the farther apart they end."""
    flat = paths.reshape(*paths.shape[:2], -1)
    ends = flat[:, rehearsal.steps, np.arange(flat.shape[-1])].reshape(-1, *paths.shape[2:])
    apart = np.nan_to_num(np.abs(np.subtract(*np.split(ends, 2, axis=-1)))).max(axis=0)
    return np.mean(1 / (1 + (apart / _FICKLE) ** 2), axis=-1) ** 2


def _worth(outlook: Outlook, unmoved: Collection[str]) -> Objective:
    features, armed = outlook.features, bool(outlook.past.level.cell)

    def score(rehearsal: Rehearsal, draws: int) -> Array:
        def mean(values: Array) -> Array:
            return values.reshape(-1, draws).mean(axis=1)

        motion, paths = Motion(features, rehearsal), _paths(features, rehearsal, draws)
        nats = _nats(paths[..., : draws // 2])
        for name in unmoved:
            nearness = motion.nearness([name])
            # Staying to the end gives a contact that the model lacks more chances to show.
            last = nearness[rehearsal.steps, np.arange(len(rehearsal.steps))]
            lingering = nearness.sum(axis=0) / len(nearness) + 3 * last**2
            stirred = motion.moved[name] + nearness.max(axis=0) / 2 + lingering
            nats += _NATS_FOR_A_NEW_OBJECT * mean(stirred)
        nats *= _steadiness(rehearsal, paths)
        nats /= 1 + (mean(outlook.strayed(rehearsal)) / _A_LITTLE_BEYOND[armed]) ** 2
        sound = mean(np.array(rehearsal.failures) == "")
        return nats * sound**2 * _OVERHEAD / (_OVERHEAD + mean(rehearsal.steps))

    return score
