"""The inputs that a plan may move, and how far and how fast."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from unmodeled._errors import InputError
from unmodeled._estimate.posterior.belief import ChannelFacts
from unmodeled._logs.log import Channel
from unmodeled._physics.scene import Scene
from unmodeled._types import Array

Range = tuple[float, float]


@dataclass(frozen=True)
class ControlInput:
    """An input that stands at `now`. It may change by `rate` a second, once every `interval`.

    With a rate of 0 it is set once and held. A `switch` is only ever at `low` or `high`.
    An `untried` one stood at a single level in all of training. `slew` is the rate that the
    hardware allows, which binds a user's skill too.
    """

    channel: Channel
    now: float
    low: float
    high: float
    rate: float = math.inf
    interval: float = 0.0
    switch: bool = False
    untried: bool = False
    slew: float = math.inf


def lever(
    channel: Channel,
    scene: Scene,
    now: float,
    facts: ChannelFacts | None,
    limit: Range | None,
    *,
    switch: bool,
    slew: float,
    warn: Callable[[str], None],
) -> ControlInput:
    """What training showed, unless there is a `limit`, and always within the actuator's range.

    A limit that only narrows the range of training leaves the rate of change as it was.
    """
    name = channel.name
    trained = (facts.low, facts.high) if facts else (now, now)
    rate, interval = (facts.fastest, facts.interval) if facts else (0.0, 0.0)
    least, most = _control_range(channel, scene)
    if limit is not None:
        place = f"--limit {name}={limit[0]:g}:{limit[1]:g}"
        if not -math.inf < limit[0] <= limit[1] < math.inf:
            raise InputError(f"{place} is not a range. Give two finite numbers, the lower first.")
        if limit[0] > most or limit[1] < least:
            raise InputError(
                f"{place} lies outside the actuator's range. Stay within {least:g}:{most:g}."
            )
        if limit[0] < least or limit[1] > most:
            warn(f"{place} is cut to the actuator's range, {least:g}:{most:g}.")
        if not rate or limit == trained or limit[0] < trained[0] or limit[1] > trained[1]:
            rate = math.inf
    elif not rate:
        warn(
            f"The input {name!r} never changed within a training log, so it is held at one level. "
            f"To let it vary, add --limit '{name}=LO:HI'."
        )
    low, high = map(float, np.clip(limit or trained, least, most))
    if not low <= now <= high and not math.isclose(now, np.clip(now, low, high), abs_tol=1e-9):
        warn(f"The input {name!r} stands at {now:g}, and must jump to within {low:g}:{high:g}.")
    untried = trained[0] == trained[1]
    switch = switch and limit is None
    return ControlInput(channel, now, low, high, min(rate, slew), interval, switch, untried, slew)


def trial_range(
    channel: Channel, scene: Scene, facts: ChannelFacts | None, warn: Callable[[str], None]
) -> Range | None:
    """The range in which to try an actuator that training never moved, if the scene gives one."""
    low, high = _control_range(channel, scene)
    if (facts and facts.high > facts.low) or math.isinf(high - low):
        return None
    warn(
        f"The actuator {channel.name!r} never moved in training, so the experiment may use its "
        f"whole range, {low:g}:{high:g}. To narrow that, add --limit '{channel.name}=LO:HI'."
    )
    return low, high


def _control_range(channel: Channel, scene: Scene) -> Range:
    control = scene.controls.get(channel.key)
    return (control.low, control.high) if control else (-math.inf, math.inf)


def slewed(time: Array, values: Array, levers: Sequence[ControlInput]) -> Array:
    """(rows, levers), changed no faster than each lever's `slew` from where it stands."""
    now, slews = np.array([[each.now, each.slew] for each in levers]).T
    if np.isinf(slews).all():
        return values
    rows = [now]
    for wanted, seconds in zip(values, np.diff(time, prepend=2 * time[0] - time[1]), strict=True):
        rows.append(np.clip(wanted, rows[-1] - slews * seconds, rows[-1] + slews * seconds))
    return np.array(rows[1:])
