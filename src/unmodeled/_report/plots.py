"""Measured against forecast, with the residuals below."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from unmodeled._estimate.forecasting.forecast import Forecast
from unmodeled._report.drawing import BARE, FAINT, MEASURED, MODEL, dressed, thinned, uri
from unmodeled._report.findings import Findings

_MOST_PLOTS, _MOST_CHANNELS = 12, 6


@dataclass(frozen=True)
class Plot:
    log: str
    uri: str


def plots(findings: Findings, forecasts: Sequence[Forecast]) -> dict[str, list[Plot]]:
    """By channel. What is unexplained comes first, then the channels that gained most."""
    troubled = {(stretch.log, stretch.channel.casefold()) for stretch in findings.unexplained}

    def interest(name: str) -> tuple[bool, float]:
        error = findings.errors.get(name)
        gain = (error.bare or 0) / error.model if error and error.model else 0
        return any(channel == name.casefold() for _, channel in troubled), gain

    names = sorted(findings.noise, key=interest, reverse=True)[:_MOST_CHANNELS]
    found = {}
    for name in names:
        rows = [
            (made, row)
            for made in forecasts
            for row, channel in enumerate(made.episode.channels)
            if channel.name.casefold() == name.casefold()
        ]
        rows.sort(key=lambda each: (each[0].episode.log.name, name.casefold()) not in troubled)
        shown = rows[: _MOST_PLOTS // len(names)]
        found[name] = [
            Plot(made.episode.log.name, _plot(made, row, findings.noise[name]))
            for made, row in shown
        ]
    return found


def _plot(made: Forecast, row: int, noise: float) -> str:
    episode = made.episode
    time, measured = episode.since, episode.comparison.aligned(episode.measured, made.median)[row]
    bare = episode.comparison.aligned(made.bare, made.median)[row]
    lines, dots = thinned(np.arange(len(time))), thinned(np.flatnonzero(np.isfinite(measured)))

    figure = Figure(figsize=(4.2, 3))
    axes = dressed(figure.add_axes((0.15, 0.36, 0.82, 0.58)))
    axes.axvspan(0, time[made.seen - 1], color=FAINT, alpha=0.15, linewidth=0)
    band = made.lo[row, lines], made.hi[row, lines]
    axes.fill_between(time[lines], *band, color=MODEL, alpha=0.2, linewidth=0)
    axes.plot(time[dots], measured[dots], ".", color=MEASURED, markersize=3)
    axes.plot(time[lines], made.median[row, lines], color=MODEL, linewidth=1.3)
    low, high = axes.get_ylim()
    axes.plot(time[lines], bare[lines], "--", color=BARE, linewidth=1.3)
    # A bare scene that runs away must not flatten the rest.
    wide, span = axes.get_ylim(), high - low
    axes.set_ylim(max(wide[0], low - 2 * span), min(wide[1], high + 2 * span))
    axes.set_xlim(0, time[-1])
    axes.tick_params(labelbottom=False)

    below = dressed(figure.add_axes((0.15, 0.15, 0.82, 0.16), sharex=axes), "seconds")
    sigmas = (measured - made.median[row])[dots] / (noise or 1)
    below.axhspan(-2, 2, color=FAINT, alpha=0.15, linewidth=0)
    below.plot(time[dots], sigmas, ".", color=MEASURED, markersize=2)
    most = float(f"{np.fmax.reduce(np.abs(sigmas), initial=3):.1g}")
    below.set(ylim=(-1.5 * most, 1.5 * most), yticks=(-most, most))
    return uri(axes)
