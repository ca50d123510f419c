"""What `plan` and `suggest` share: the request, and the inputs that they may move."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from unmodeled._api.common import check_seconds
from unmodeled._api.predict.situation import Situation
from unmodeled._api.predict.transfer import in_scene
from unmodeled._errors import InputError, choices
from unmodeled._estimate.posterior.belief import Belief, ChannelFacts
from unmodeled._logs.log import Channel
from unmodeled._logs.roles import as_input
from unmodeled._physics.drives import target_slew
from unmodeled._physics.scene import Scene, stem
from unmodeled._planning.chance.objective import Aim, aim_at
from unmodeled._planning.goals.goal import Predicate, parse_condition
from unmodeled._planning.inputs.control_inputs import ControlInput, Range, lever, trial_range
from unmodeled._planning.inputs.schedules import Schedules
from unmodeled._planning.inputs.user_skill import SkillSchedules, UserSkill

_MOST_ROWS = 100_000


@dataclass(frozen=True)
class Request:
    goal: Predicate | None
    keep: Predicate | None
    horizon: float
    limits: Mapping[str, Range]
    slews: Mapping[str, float] = field(default_factory=dict)
    skill: UserSkill | None = None

    @classmethod
    def parse(
        cls,
        goal: str | None,
        keep: str | None,
        horizon: float,
        limits: Mapping[str, Range] | None,
        slews: Mapping[str, float] | None = None,
    ) -> "Request":
        check_seconds("--horizon", horizon)
        for name, rate in (slews or {}).items():
            if not rate > 0:
                raise InputError(f"--slew {name}={rate:g} is not possible. Give a rate above 0.")
        return cls(
            None if goal is None else parse_condition(goal),
            None if keep is None else parse_condition(keep, "--keep"),
            float(horizon),
            limits or {},
            slews or {},
        )


def prepare(
    situation: Situation, request: Request, switches: Collection[str], *, exploring: bool = False
) -> tuple[list[ControlInput], Aim, list[str]]:
    """The levers, the aim and any warnings. When `exploring`, an untried actuator may move."""
    belief, scene, (episode,) = situation.belief, situation.scene, situation.episodes
    longest = _MOST_ROWS * max(
        belief.hypotheses[0].stepping.interval, scene.model.opt.timestep * scene.present
    )
    if request.horizon > longest:
        raise InputError(
            f"--horizon {request.horizon:g} is too long for this model, which can plan up to "
            f"{longest:g} seconds ahead. Plan in shorter stretches."
        )
    warnings = list(situation.warnings)
    levers = _levers(situation, request, switches, warnings.append, exploring)
    known = [*(each.channel for each in levers), *episode.channels]
    aim = aim_at(request.goal, request.keep, belief, scene, known)
    if not np.isfinite(episode.measured).any():
        warnings.append(f"{episode.log.name} has no measurements, so the start is a guess.")
    return levers, aim, warnings


def schedules(situation: Situation, levers: Sequence[ControlInput], request: Request) -> Schedules:
    if request.skill:
        return SkillSchedules(levers, request.horizon, request.skill)
    grid = 0.0 if situation.scene.present else situation.belief.hypotheses[0].stepping.interval
    return Schedules(levers, request.horizon, grid)


def ticked_schedules(
    situation: Situation, levers: Sequence[ControlInput], request: Request
) -> Schedules | None:
    """Those that a robot can play at its logs' rate. Switches alone need finer timing."""
    graded = any(each.high > each.low and not each.switch and each.interval for each in levers)
    if request.skill or not (graded and situation.scene.present):
        return None
    return Schedules(levers, request.horizon, ticked=True)


def _levers(
    situation: Situation,
    request: Request,
    switches: Collection[str],
    warn: Callable[[str], None],
    exploring: bool,
) -> list[ControlInput]:
    belief, scene, (episode,) = situation.belief, situation.scene, situation.episodes
    every = belief.channels_with(episode.log.channels)
    inputs = {c.key: c for c in every if c.role == "input" and in_scene(c, scene)}
    limited: dict[str, Range] = {}
    for name, (low, high) in request.limits.items():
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
    slews = slews_by_key(request.slews, inputs.values(), scene)
    levers, now = [], episode.inputs(list(inputs.values()))[-1].tolist()
    for channel, value in zip(inputs.values(), now, strict=True):
        key, facts = _trained_as(channel, belief)
        limit = limited.get(channel.key)
        if exploring and limit is None:
            limit = trial_range(channel, scene, facts, warn)
        # An experiment that may leave the range of training is still no harsher than training was.
        usual = max(target_slew(scene, channel), facts.fastest if facts else 0)
        slew = slews.get(channel.key, usual if exploring else np.inf)
        levers.append(
            lever(channel, scene, value, facts, limit, switch=key in switches, slew=slew, warn=warn)
        )
    return levers


def slews_by_key(
    slews: Mapping[str, float], inputs: Collection[Channel], scene: Scene
) -> dict[str, float]:
    keys, found = {channel.name.casefold(): channel.key for channel in inputs}, {}
    for name, rate in slews.items():
        key = keys.get(name.casefold(), as_input(name, scene.names).key)
        if key not in keys.values():
            hint = choices(name, (channel.name for channel in inputs), "inputs")
            raise InputError(f"--slew {name}: there is no such input. {hint}")
        found[key] = rate
    return found


def _trained_as(channel: Channel, belief: Belief) -> tuple[str, ChannelFacts | None]:
    """The key and facts of this input in training, or else of an actuator of its kind."""
    if channel.key in belief.facts:
        return channel.key, belief.facts[channel.key]
    for known in belief.channels:
        if known.role == "input" and known.source and stem(known.target) == stem(channel.target):
            return known.key, belief.facts[known.key]
    return "", None
