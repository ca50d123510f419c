"""`plan`: inputs that reach a goal from a log's last row, and their chance of doing so."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from unmodeled._api.situation import Situation
from unmodeled._api.transfer import in_scene
from unmodeled._errors import InputError, choices
from unmodeled._inference.belief import Belief, ChannelFacts
from unmodeled._inference.budget import Budget
from unmodeled._logs.log import Channel
from unmodeled._logs.roles import as_input
from unmodeled._physics.scene import stem
from unmodeled._planning.aim import aim_at
from unmodeled._planning.futures import draw_futures
from unmodeled._planning.goal import Condition
from unmodeled._planning.inputs import JUDGING_DRAWS, SEARCH_DRAWS, Verdict, choose_inputs, judge
from unmodeled._planning.levers import Lever, Range, lever
from unmodeled._planning.schedules import Schedules
from unmodeled._types import Array

_MOST_TICKS = 100_000


@dataclass(frozen=True)
class Request:
    goal: Condition
    keep: Condition | None
    horizon: float
    limits: Mapping[str, Range]


@dataclass(frozen=True)
class Interval:
    """A median and a central 90% interval."""

    median: float
    lo: float
    hi: float
    unit: str


@dataclass(frozen=True, eq=False)
class Plan:
    """Each input holds its value from one of `time` to the next. The last is the horizon.

    `success` is the chance that all conditions hold, and `final` is where their channels will end.
    """

    time: Array
    inputs: dict[str, Array]
    success: float
    final: dict[str, Interval]
    warnings: list[str]

    def to_json(self) -> dict[str, Any]:
        final = {name: asdict(interval) for name, interval in self.final.items()}
        return {"success": self.success, "final": final, "warnings": self.warnings}


def plan(
    situation: Situation,
    request: Request,
    switches: Collection[str],
    rng: np.random.Generator,
    budget: Budget,
) -> Plan:
    belief, scene, (episode,) = situation.belief, situation.scene, situation.episodes
    longest = _MOST_TICKS * min(hypothesis.period for hypothesis in belief.hypotheses)
    if request.horizon > longest:
        raise InputError(
            f"--horizon {request.horizon:g} is too long for this model, which can plan up to "
            f"{longest:g} seconds ahead. Plan in shorter stretches."
        )
    warnings = list(situation.warnings)
    levers = _levers(situation, request.limits, switches, warnings.append)
    inputs = [each.channel for each in levers]
    aim = aim_at(request.goal, request.keep, belief, scene, [*inputs, *episode.channels])
    if not aim.channels:
        raise InputError("--goal names no channel. Write a condition such as 'cart.x > 0.5'.")
    if not np.isfinite(episode.measured).any():
        warnings.append(f"{episode.log.name} has no measurements, so the start is a guess.")

    budget.begin("finding the state at the last row", 0.1, 1)
    searching, judging = draw_futures(belief, episode, inputs, (SEARCH_DRAWS, JUDGING_DRAWS), rng)
    budget.spend(1)
    schedule = choose_inputs(aim, Schedules(levers, request.horizon), searching, rng, budget)
    budget.say("judging the plan on fresh draws")
    verdict = judge(aim, schedule, judging)

    final = {}
    for (name, channel), ends in zip(aim.channels.items(), verdict.final, strict=True):
        if len(ends):
            median, lo, hi = np.quantile(ends, [0.5, 0.05, 0.95]).tolist()
            final[name] = Interval(median, lo, hi, channel.unit)
    return Plan(
        episode.log.time[-1] + schedule.time,
        {channel.name: values for channel, values in zip(inputs, schedule.values.T, strict=True)},
        verdict.success,
        final,
        [*warnings, *_doubts(verdict)],
    )


def _levers(
    situation: Situation,
    limits: Mapping[str, Range],
    switches: Collection[str],
    warn: Callable[[str], None],
) -> list[Lever]:
    belief, scene, (episode,) = situation.belief, situation.scene, situation.episodes
    every = belief.channels_with(episode.log.channels)
    inputs = {c.key: c for c in every if c.role == "input" and in_scene(c, scene)}
    limited: dict[str, Range] = {}
    for name, (low, high) in limits.items():
        named = [c for c in inputs.values() if c.name.casefold() == name.casefold()]
        channel = named[0] if named else as_input(name, scene.names)
        if not named and not channel.source:
            hint = choices(name, (c.name for c in inputs.values()), "inputs")
            raise InputError(f"--limit {name}: the model has no such input. {hint}")
        if not named:
            channel = as_input(f"{channel.target}.ctrl", scene.names)
        inputs.setdefault(channel.key, channel)
        limited[channel.key] = float(low), float(high)
    if not inputs:
        raise InputError(
            "This model has no inputs, so there is nothing to plan. Learn it from logs that have "
            "an actuator's column or one named with --input, or free an actuator with --limit."
        )
    levers, now = [], episode.inputs(list(inputs.values()))[-1].tolist()
    for channel, value in zip(inputs.values(), now, strict=True):
        key, facts = _trained_as(channel, belief)
        limit = limited.get(channel.key)
        levers.append(lever(channel, scene, value, facts, limit, switch=key in switches, warn=warn))
    return levers


def _trained_as(channel: Channel, belief: Belief) -> tuple[str, ChannelFacts | None]:
    """The key and facts of this input in training, or else of an actuator of its kind."""
    if channel.key in belief.facts:
        return channel.key, belief.facts[channel.key]
    for known in belief.channels:
        if known.role == "input" and known.source and stem(known.target) == stem(channel.target):
            return known.key, belief.facts[known.key]
    return "", None


def _doubts(verdict: Verdict) -> list[str]:
    doubts = []
    if verdict.failed:
        doubts.append(f"{verdict.failed:.0%} of the simulations blew up, and count as failures.")
    if verdict.lapsed_at_once > 0.5:
        doubts.append("--keep is already false at the log's last row, so no plan can hold it.")
    elif verdict.success < 0.5:
        lapses = f" and breaks --keep in {verdict.lapsed:.0%}" if verdict.lapsed else ""
        doubts.append(
            f"The best plan found misses the goal in {verdict.missed:.0%} of the draws{lapses}. "
            "Try a looser goal, another --horizon or a wider --limit, or learn from more logs."
        )
    return doubts
