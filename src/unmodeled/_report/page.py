"""The report.html of `learn`: one file that needs no network."""

from collections.abc import Mapping, Sequence

from unmodeled._estimate.filtering.history import History
from unmodeled._estimate.forecasting.forecast import Forecast
from unmodeled._estimate.posterior.belief import Hypothesis
from unmodeled._physics.parameter import Parameter
from unmodeled._report import belief_plots, formatting
from unmodeled._report.clips import Clip
from unmodeled._report.findings import Findings
from unmodeled._report.joints import COLUMNS, JointSummary
from unmodeled._report.plots import plots
from unmodeled._report.replay import replay
from unmodeled._report.templates import render


def report_page(
    findings: Findings,
    model: Hypothesis,
    priors: Mapping[str, Parameter],
    forecasts: Sequence[Forecast],
    histories: Sequence[History],
    joints: Sequence[JointSummary],
) -> str:
    shown, program = plots(findings, forecasts), model.program
    parameters = formatting.meaningful(findings.parameters)
    draws = {name: model.draws[name] for name in parameters if name in model.draws}
    units = {name: state.unit for name, state in program.hidden.items()}
    clips = [
        Clip(e.log.name, e.scene.model, e.since[each.rows], each.measured, each.drawn)
        for each in histories
        for e in (each.episode,)
    ]
    return render(
        "learn.html",
        findings=findings,
        mechanisms=program.summaries,
        source=program.source.strip(),
        parameters={n: formatting.parameter_row(n, e) for n, e in parameters.items()},
        joints=joints,
        joint_columns=COLUMNS,
        friction=belief_plots.friction_curves(joints),
        plots=shown,
        plotted=sum(map(len, shown.values())),
        series=sum(len(made.episode.channels) for made in forecasts),
        posteriors=belief_plots.before_and_after(draws, priors),
        trade_offs=belief_plots.trade_offs(draws),
        hidden=belief_plots.hidden_states(histories, units),
        replay=replay(clips),
    )
