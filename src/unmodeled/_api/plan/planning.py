"""`plan`: inputs that reach a goal from a log's last row, and their chance of doing so."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from textwrap import wrap
from typing import Any

import numpy as np

from unmodeled._api.plan.request import Request, prepare, schedules, ticked_schedules
from unmodeled._api.plottable import Drawable
from unmodeled._api.predict.extrapolation import untested
from unmodeled._api.predict.situation import Situation
from unmodeled._estimate.budget import Budget
from unmodeled._planning.chance.ensemble import Expectation, draw_futures
from unmodeled._planning.chance.objective import Aim
from unmodeled._planning.chance.success import JUDGING_DRAWS, PlanResult, judge
from unmodeled._planning.inputs.optimiser import SEARCH_DRAWS, choose_inputs
from unmodeled._types import Array

_SURE = 0.99
_WIDTH = 110


@dataclass(frozen=True)
class Interval:
    """A median and a central 90% interval."""

    median: float
    lo: float
    hi: float
    unit: str


@dataclass(frozen=True, eq=False)
class Plan(Drawable):
    """Each input holds its value from one of `time` to the next. The last is the horizon.

    `success` is the chance that all conditions hold, and `final` is where their channels will end.
    """

    time: Array
    inputs: dict[str, Array]
    success: float
    final: dict[str, Interval]
    warnings: list[str]
    arguments: dict[str, float] = field(default_factory=dict)
    _course: Expectation | None = field(default=None, repr=False)
    _aim: Aim | None = field(default=None, repr=False)

    def _figure(self) -> Any:
        from unmodeled._report.result_plots import inputs_figure

        lines, aim = [f"The plan, with a chance of {self.success:.0%}"], self._aim
        if aim and aim.goal:
            lines += wrap(f"Goal, in green: {aim.goal.text}", _WIDTH, max_lines=2)
        if aim and aim.keep:
            lines += wrap(f"Keep, clear of the orange: {aim.keep.text}", _WIDTH, max_lines=2)
        return inputs_figure(self.time, self.inputs, self._course, "\n".join(lines), aim)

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
    belief, (episode,) = situation.belief, situation.episodes
    levers, aim, warnings = prepare(situation, request, switches)
    inputs = [each.channel for each in levers]

    budget.begin("finding the state at the last row", 0.1, 1)
    searching, judging = draw_futures(belief, episode, inputs, (SEARCH_DRAWS, JUDGING_DRAWS), rng)
    budget.spend(1)
    free = schedules(situation, levers, request)
    ticked = ticked_schedules(situation, levers, request)
    schedule = choose_inputs(aim, ticked or free, searching, rng, budget)
    if ticked and (chance := judge(aim, schedule, searching).success) < _SURE:
        budget.say("searching for finer timing")
        finer = choose_inputs(aim, free, searching, rng, Budget())
        if judge(aim, finer, searching).success > chance:
            schedule = finer
            warnings.append(
                "The plan changes inputs between the rows of the training logs, since it does "
                "worse at their rate. Play it at its own times."
            )
    budget.say("judging the plan on fresh draws")
    verdict = judge(aim, schedule, judging)
    course = judging[0].course(schedule, [*aim.channels.values(), *episode.channels])
    if judging[0].contradicted:
        warnings.append(
            f"{episode.log.name} does not follow the model, and the chance allows for that. "
            "If the system has changed, learn again with this log."
        )
    states = judging[0].excess([schedule])
    if beyond := untested(belief, course.channels, course.bands[1], states):
        warnings.append(f"The plan extrapolates, and its chance allows for surprises: {beyond}.")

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
        dict(schedule.arguments),
        course,
        aim,
    )


def _doubts(verdict: PlanResult) -> list[str]:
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
