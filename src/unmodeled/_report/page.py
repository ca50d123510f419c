"""report.html: one file that needs no network and runs no script."""

from collections.abc import Sequence
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from unmodeled._inference.forecast import Forecast
from unmodeled._physics.program import Program
from unmodeled._report import words
from unmodeled._report.findings import Findings
from unmodeled._report.plots import plots


def report_page(findings: Findings, program: Program, forecasts: Sequence[Forecast]) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    shown = plots(findings, forecasts)
    return environment.from_string(template).render(
        words=words,
        findings=findings,
        mechanisms=program.summaries,
        source=program.source.strip(),
        parameters={n: words.parameter_row(n, e) for n, e in findings.parameters.items()},
        plots=shown,
        plotted=sum(map(len, shown.values())),
        series=sum(len(made.episode.channels) for made in forecasts),
    )
