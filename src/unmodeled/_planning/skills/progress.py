"""How near a rollout comes to the goal: what the planner's search climbs."""

from collections.abc import Mapping, Sequence

import numpy as np

from unmodeled._planning.skills.beam import Scores
from unmodeled._planning.skills.facts import STRIDE, Facts
from unmodeled._planning.skills.landmarks import Landmarks
from unmodeled._planning.skills.variation import Plan
from unmodeled._task.experience import Recording
from unmodeled._task.features import Features
from unmodeled._task.rollouts import Rollouts
from unmodeled._types import Array

SUCCESS = 1.0
"""What reaching the goal scores, beside its margin."""
_NEARNESS, _STRAYING, _A_CALL, _A_STEP, _WORST = 0.7, 0.5, 0.015, 3e-4, -50.0
_ROOM = 0.2
"""For the margins of the conditions that are met, while others are not."""

Ranges = Mapping[str, tuple[float, float]]
"""By channel, the values between which the model has been tested."""


class GoalProgress:
    """The goal's margin, less small prices for length and for going where nothing was seen.

    The margin is flat until something happens, so motion near the goal's objects scores too.
    """

    def __init__(self, past: Recording, tested: Ranges) -> None:
        self._level, given = past.level, {each.name for each in past.level.inputs}
        self._tested = {name: ends for name, ends in tested.items() if name not in given}
        self._facts = Facts(past.level, {name: own[0] for name, own in past.columns.items()})
        self._features, self._landmarks = Features(past.level), Landmarks(past.level)

    def __call__(
        self, rollouts: Rollouts, plans: Sequence[Plan], firsts: Array, before: Array
    ) -> Scores:
        """By each plan's last option, and all that follows it."""
        values, touched = thinned(rollouts, firsts)
        scores = self.scores(rollouts, firsts) - _A_STEP * before
        scores -= _A_CALL * np.array([sum(len({*option}) for option in plan) for plan in plans])
        last = {name: own[-1] for name, own in values.items()}
        margins = np.array([condition.margin(last, last) for condition in self._level.goal.reach])
        met = margins > 0
        scores += _ROOM * np.nan_to_num(margins).clip(0, 1).mean(axis=0) * ~rollouts.success
        changes = [*self._facts.changes(values, touched)]
        facts = [*changes, *self._facts.places(values, touched)]
        names = np.array([*(fact.name for fact in facts), *map(str, range(len(met)))])
        table = np.array([*(fact.holds.any(axis=0) for fact in facts), *met])
        major = [fact.holds.any(axis=0) for fact in changes if fact.weight >= 0.5]
        kinds = np.array([*met, *major, rollouts.welds]).T.tolist()
        failed = np.array([bool(why) for why in rollouts.failures]) & ~rollouts.success
        made = [frozenset(names[own].tolist()) for own in table.T]
        events = self._facts.event(values)
        return Scores(np.where(failed, -np.inf, scores), made, [*map(tuple, kinds)], events)

    def scores(self, rollouts: Rollouts, firsts: Array | int = 0) -> Array:
        """Of the rows from `firsts` on."""
        rows = np.arange(len(rollouts.margins))[:, None]
        success, values = rollouts.success, thinned(rollouts, firsts + 0 * rollouts.steps)
        recent = np.where(rows > firsts, rollouts.margins, _WORST).max(axis=0).clip(_WORST)
        failed = np.array([bool(why) for why in rollouts.failures])
        short = recent - failed + _NEARNESS * (self._nearness(*values) - 1)
        steps = np.where(success, (rollouts.margins > 0).argmax(axis=0), rollouts.steps)
        effort = rollouts.effort(self._level)[steps, np.arange(len(steps))]
        scores = np.where(success, SUCCESS + rollouts.margin, short) - _A_STEP * effort
        return scores - _STRAYING * self._strayed(*values)

    def _nearness(self, values: Mapping[str, Array], touched: Array) -> Array:
        """1 where one of the goal's objects moves, and less the farther from it that any does."""
        features, nearness = self._features, np.zeros(touched.shape[2])
        moving = {name: self._facts.moving(name, values, touched) for name in features.points}
        places = {n: values[c[0]] + 1j * values[c[1]] for n, c in features.points.items()}
        for target in places.keys() & self._landmarks.targets:
            for name, place in places.items():
                near = 1 / (1 + 4 * np.abs(place - places[target]) / self._landmarks.extent)
                nearness = np.fmax(nearness, np.fmax.reduce(near * moving[name]))
        return nearness

    def _strayed(self, values: Mapping[str, Array], touched: Array) -> Array:
        """As a share of the range, in the channel that goes furthest beyond its own."""
        beyond, things = np.zeros(touched.shape[2]), self._features.things
        for name, (low, high) in self._tested.items():
            outside, owner = (
                np.fmax(low - values[name], values[name] - high),
                name.partition(".")[0],
            )
            if owner in things and name not in self._level.readings:
                outside = outside * ~touched[things.index(owner)]
            width = max(high - low, 20 * self._features.noise(name))
            beyond = np.fmax(beyond, np.fmax.reduce(outside) / width)
        return np.minimum(beyond, 1)


def thinned(rollouts: Rollouts, firsts: Array) -> tuple[dict[str, Array], Array]:
    """From each one's row in `firsts`, with its last row held."""
    steps, each = rollouts.steps, np.arange(len(firsts))
    ahead = np.arange(0, (steps - firsts).max() + 2 * STRIDE, STRIDE)[:, None]
    rows = np.minimum(firsts + ahead, steps)
    values = zip(rollouts.channels, rollouts.values[:, rows, each], strict=True)
    return {channel.name: own for channel, own in values}, rollouts.touched[:, rows, each]
