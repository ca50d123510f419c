"""`suggest`: the experiment that would teach most, from a log's last row."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from unmodeled._api.plan.request import Request, prepare, schedules
from unmodeled._api.plottable import Drawable
from unmodeled._api.predict.extrapolation import untested
from unmodeled._api.predict.situation import Situation
from unmodeled._estimate.budget import Budget
from unmodeled._planning.chance.ensemble import Expectation
from unmodeled._planning.chance.objective import Aim
from unmodeled._planning.chance.success import judge
from unmodeled._planning.experiments.experiment import Experiments
from unmodeled._planning.experiments.uncertainty import (
    Uncertainty,
    about_outcome,
    disagreement,
    draw_doubts,
)
from unmodeled._planning.inputs.optimiser import choose_inputs
from unmodeled._planning.inputs.schedules import Schedule
from unmodeled._types import Array

_LITTLE, _SAFE = 0.05, 0.95


@dataclass(frozen=True, eq=False)
class Suggestion(Drawable):
    """Each input holds its value from one of `time` to the next. The last is the horizon.

    `information` is the expected gain in nats, and `teaches` names the parameters that gain most.
    `about_rivals` is the gain about which mechanism is right, and `tries` has the inputs that move
    for the first time. `kept` is the chance that `keep` holds.
    """

    time: Array
    inputs: dict[str, Array]
    information: float
    teaches: list[str]
    about_rivals: float
    tries: list[str]
    kept: float
    warnings: list[str]
    arguments: dict[str, float] = field(default_factory=dict)
    _course: Expectation | None = field(default=None, repr=False)

    def _figure(self) -> Any:
        from unmodeled._report.result_plots import inputs_figure

        title = "The experiment"
        return inputs_figure(self.time, self.inputs, self._course, title)

    def to_json(self) -> dict[str, Any]:
        keys = ("information", "teaches", "about_rivals", "tries", "kept", "warnings")
        return {key: getattr(self, key) for key in keys}


def suggest(
    situation: Situation,
    request: Request,
    switches: Collection[str],
    rng: np.random.Generator,
    budget: Budget,
) -> Suggestion:
    belief, (episode,) = situation.belief, situation.episodes
    levers, aim, warnings = prepare(situation, request, switches, exploring=True)
    inputs, space = [each.channel for each in levers], schedules(situation, levers, request)
    untried = [i for i, each in enumerate(levers) if each.untried and each.high > each.low]
    experiments = Experiments(belief, episode, aim, space, untried)

    budget.begin("finding the state at the last row", 0.1, 1)
    doubts = draw_doubts(belief, episode, inputs, rng)
    budget.spend(1)
    if request.goal:
        budget.begin("finding what the goal turns on", 0.45, 1)
        plan = choose_inputs(aim, space, [doubt.few(32).futures for doubt in doubts], rng, Budget())
        budget.spend(1)
        channels = [aim.channels[name] for name in request.goal.names]
        focused = [about_outcome(doubt, plan, channels) for doubt in doubts]
        rivalry = disagreement(focused)
        if rivalry > _LITTLE or any(_varies(doubt.asked) for doubt in focused):
            doubts, experiments = focused, replace(experiments, rivalry=rivalry)
        else:
            warnings.append(
                "The goal turns on nothing that is in doubt, so this experiment is about the "
                "whole model."
            )
    schedule = experiments.choose(doubts, rng, budget)
    budget.say("judging the experiment on fresh draws")
    lesson = experiments.lesson(schedule, doubts)
    kept = _chance_of_keeping(aim, schedule, doubts, warnings)

    tries = [inputs[i].name for i in untried if (schedule.values[:, i] != levers[i].now).any()]
    course = doubts[0].futures.course(schedule, [*aim.channels.values(), *episode.channels])
    if beyond := untested(
        belief, course.channels, course.bands[1], doubts[0].futures.excess([schedule])
    ):
        unsure = ", and --keep is judged only by the model" * bool(request.keep)
        warnings.append(f"The experiment goes where the model is untested{unsure}: {beyond}.")
    if lesson.information < _LITTLE and not tries:
        warnings.append(
            "No experiment found would teach much. Try a longer --horizon or a wider --limit, or "
            "measure something else."
        )
    return Suggestion(
        episode.log.time[-1] + schedule.time,
        {channel.name: values for channel, values in zip(inputs, schedule.values.T, strict=True)},
        lesson.information,
        lesson.teaches if lesson.information >= _LITTLE else [],
        lesson.about_rivals,
        tries,
        kept,
        warnings,
        dict(schedule.arguments),
        course,
    )


def _varies(outcomes: Array) -> bool:
    return bool((outcomes.std(axis=0) > 1e-7 * np.abs(outcomes).mean(axis=0) + 1e-12).any())


def _chance_of_keeping(
    aim: Aim, schedule: Schedule, doubts: Sequence[Uncertainty], warnings: list[str]
) -> float:
    if not aim.keep:
        return 1.0
    verdicts = [judge(aim, schedule, [doubt.fresh().futures]) for doubt in doubts]
    shares = [(verdict.lapsed + verdict.failed, verdict.lapsed_at_once) for verdict in verdicts]
    broken, at_once = np.average(shares, axis=0, weights=[doubt.weight for doubt in doubts])
    if at_once > 0.5:
        warnings.append("--keep is already false at the log's last row, so nothing can hold it.")
    elif 1 - broken < _SAFE:
        warnings.append(f"The safest experiment found breaks --keep in {broken:.0%} of the draws.")
    return float(1 - broken)
