"""One fit or search, from logs that have been read to a record and its report."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain

import numpy as np

from unmodeled._api.common import reproducibly
from unmodeled._api.learn.training_data import switches, training_data
from unmodeled._api.predict.inverse_dynamics import effort_errors
from unmodeled._api.store.record import Record
from unmodeled._discover import learn as discovery
from unmodeled._discover.manipulation_logs import parts_of
from unmodeled._discover.method import Method
from unmodeled._estimate.budget import Budget
from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.episodes.grasps import has_holds
from unmodeled._estimate.filtering.history import history
from unmodeled._estimate.forecasting.forecast import Forecast, forecast, rows_seen
from unmodeled._estimate.posterior.belief import Belief, Estimate
from unmodeled._estimate.posterior.belief_from_fit import Learned
from unmodeled._expressions.graph import RECALL
from unmodeled._logs.options import ReadingOptions
from unmodeled._logs.read import Study
from unmodeled._physics.engine_parameters import engine_parameters
from unmodeled._physics.program import Program
from unmodeled._physics.scene import Scene
from unmodeled._physics.update_source import restated, with_engine_values, without_engine_values
from unmodeled._report.findings import Findings, forecast_errors
from unmodeled._report.joints import joint_summaries
from unmodeled._simulate.system import System

_CHECKING_DRAWS, _REPLAYED = 24, 2
_SHARE_SEEN = 0.1
_ROUGHLY = 0.3
"""The ratio of an interval's ends above which a value is clearly not 0."""
CHECKED = 0.97
"""The share of the job that is done once the forecasts are checked."""


@dataclass(frozen=True)
class LearningInputs:
    study: Study
    scene: Scene
    options: ReadingOptions


def fit(
    inputs: LearningInputs, method: Method, seed: int, budget: Budget, *, restate: bool
) -> tuple[Record, Callable[[], str]]:
    """With `restate`, the fitted values take the place of the guesses in the program's text."""
    study, world, options = inputs.study, inputs.scene, inputs.options
    data, left_out = training_data(study, world)
    data = replace(data, late=options.delay)
    if (own := without_engine_values(method.start_from.source)) != method.start_from.source:
        method = replace(method, start_from=method.start_from.rewritten(own))
    with reproducibly(seed) as rng:
        learned = discovery.learn(data, method, rng, budget)
        drawn, belief = learned.belief, _up_to_date(learned, restate=restate)
        findings, disturbed = _findings(data, world, learned), learned.disturbed
        del learned  # On long logs its fit holds much memory.
        pieces = [*chain(*parts_of(data))] if has_holds(data) else data.episodes
        forecasts = _forecast_training(drawn, pieces, rng, budget)
    program = belief.hypotheses[0].program
    kept = [made for i, made in enumerate(forecasts) if i != disturbed]
    findings = replace(
        findings,
        errors=forecast_errors(kept) | effort_errors(belief, [f.episode for f in kept], options),
        warnings=(
            *study.warnings,
            *left_out,
            *findings.warnings,
            *_blown_up(forecasts),
            *_either_side(belief, data, method.start_from),
        ),
    )
    guesses = {name: parameter.value for name, parameter in program.parameters.items()}
    logs = tuple(episode.log for episode in data.episodes)
    record = Record(belief, program.source, guesses, world, options, switches(data), findings, logs)

    @cache
    def report() -> str:
        from unmodeled._report.page import report_page  # Plotting takes a while to load.

        priors = {name: each.prior for name, each in engine_parameters(world).items()}
        priors |= drawn.hypotheses[0].program.parameters
        worst = {stretch.log for stretch in findings.unexplained}
        shown = sorted(forecasts, key=lambda made: made.episode.log.name not in worst)
        shown = shown[:_REPLAYED] if world.present or program.hidden else []
        with reproducibly(seed) as rng:
            histories = [history(belief, f.episode, f.seen, rng) for f in shown if f.failed < 1]
        joints = joint_summaries(belief, world, findings)
        return report_page(findings, belief.hypotheses[0], priors, forecasts, histories, joints)

    return record, report


def _findings(data: Data, world: Scene, learned: Learned) -> Findings:
    """All but those of forecasts."""
    return Findings(
        logs=tuple(episode.log.name for episode in data.episodes),
        has_scene=world.present,
        parameters=dict(learned.estimates),
        noise={channel.name: learned.belief.facts[channel.key].noise for channel in data.measured},
        errors={},
        unexplained=tuple(learned.unexplained),
        explained=learned.explained,
        warnings=tuple(_odd_logs(data, learned)),
        rivals=learned.rivals,
    )


def _up_to_date(learned: Learned, *, restate: bool) -> Belief:
    first, *rivals = learned.belief.hypotheses
    corrected = {
        name: (each.shown.median, each.scene, each.unit + _for_a_mass(each))
        for name, each in learned.estimates.items()
        if each.scene is not None
        and not each.shown.lo <= each.scene <= each.shown.hi
        and (each.identified or each.scene or each.shown.lo > _ROUGHLY * each.shown.hi)
    }
    source = restated(first.program.source, first.best) if restate else first.program.source
    program = first.program.rewritten(with_engine_values(source, corrected))
    return replace(learned.belief, hypotheses=(replace(first, program=program), *rivals))


def _for_a_mass(estimate: Estimate) -> str:
    given = estimate.given_mass
    return f" if {given.mass} is {given.kg:.4g} kg" if given else ""


def _forecast_training(
    belief: Belief, episodes: Sequence[Episode], rng: np.random.Generator, budget: Budget
) -> list[Forecast]:
    """Each training log forecast from its first rows, which is a harder test than the fit."""
    budget.begin("checking forecasts of the logs", CHECKED, 3)
    seen = [
        max(rows_seen(episode, None), rows_seen(episode, _SHARE_SEEN * episode.log.seconds))
        for episode in episodes
    ]
    # A budget that has run out would cut short the search for each start.
    unlimited = Budget(listener=lambda *_: budget.spend(0.05))
    return forecast(belief, episodes, seen, rng, unlimited, _CHECKING_DRAWS)


def _odd_logs(data: Data, learned: Learned) -> list[str]:
    if learned.sole_witness is not None:
        return [
            f"Only {data.episodes[learned.sole_witness].log.name} needs what the search found, "
            "so a disturbance in it could be the cause. Record it again to be sure."
        ]
    if (index := learned.disturbed) is None:
        return []
    return [
        f"{data.episodes[index].log.name} disagrees with the other logs, and is left out of the "
        "fit. Either it was disturbed, or it shows physics that they do not. To tell which, "
        "record it again and learn from both."
    ]


def _blown_up(forecasts: Iterable[Forecast]) -> list[str]:
    return [
        f"{made.episode.log.name}: {made.failed:.0%} of the model's simulations of it blew up."
        for made in forecasts
        if made.failed
    ]


def _either_side(belief: Belief, data: Data, given: Program) -> list[str]:
    """A delay of all the inputs and one of all the measurements make the same logs."""
    first = belief.hypotheses[0]
    if data.late or first.program.summaries.keys() <= given.summaries.keys():
        return []
    system = System(data.scenes[0], first.program, data.channels, first.stepping)
    if not (trace := system.trace) or not system.inputs:
        return []
    for side, other, channels, nodes in (
        ("commands", "sensors", system.inputs, trace.effects.inputs),
        ("sensors", "commands", data.measured, trace.effects.reports),
    ):
        if all(c.key in nodes and trace.graph.leaves([nodes[c.key]], RECALL) for c in channels):
            return [
                f"The logs can hardly tell late commands from late sensors. The model has late "
                f"{side}. If you know better, add --delay {other}."
            ]
    return []
