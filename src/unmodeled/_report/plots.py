"""Measured against forecast, as SVG. Drawing needs no display and touches no global state."""

import base64
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from unmodeled._inference.forecast import Forecast
from unmodeled._report.findings import Findings
from unmodeled._types import Array

_MOST_PLOTS, _MOST_CHANNELS, _MOST_POINTS = 12, 6, 300
_MEASURED, _BARE, _MODEL = "#22272e", "#d9730d", "#1f6feb"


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
        found[name] = [Plot(made.episode.log.name, _plot(made, row)) for made, row in shown]
    return found


def _plot(made: Forecast, row: int) -> str:
    episode = made.episode
    time, measured = episode.since, episode.comparison.aligned(episode.measured, made.median)[row]
    bare = episode.comparison.aligned(made.bare, made.median)[row]
    lines, dots = _thinned(np.arange(len(time))), _thinned(np.flatnonzero(np.isfinite(measured)))

    figure = Figure(figsize=(4.2, 2.5))
    axes = figure.add_axes((0.15, 0.18, 0.82, 0.75))
    axes.axvspan(0, time[made.seen - 1], color="#8b949e", alpha=0.15, linewidth=0)
    band = made.lo[row, lines], made.hi[row, lines]
    axes.fill_between(time[lines], *band, color=_MODEL, alpha=0.2, linewidth=0)
    axes.plot(time[dots], measured[dots], ".", color=_MEASURED, markersize=3)
    axes.plot(time[lines], made.median[row, lines], color=_MODEL, linewidth=1.3)
    low, high = axes.get_ylim()
    axes.plot(time[lines], bare[lines], "--", color=_BARE, linewidth=1.3)
    # A bare scene that runs away must not flatten the rest.
    wide, span = axes.get_ylim(), high - low
    axes.set_ylim(max(wide[0], low - 2 * span), min(wide[1], high + 2 * span))
    axes.set_xlim(0, time[-1])
    axes.set_xlabel("seconds", fontsize=9, labelpad=2)
    axes.xaxis.set_major_locator(MaxNLocator(6))
    axes.yaxis.set_major_locator(MaxNLocator(5))
    axes.tick_params(labelsize=9)
    axes.spines[["top", "right"]].set_visible(False)

    svg = io.StringIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return "data:image/svg+xml;base64," + base64.b64encode(_repeatable(svg.getvalue())).decode()


def _thinned(rows: Array) -> Array:
    count = min(len(rows), _MOST_POINTS)
    return rows[np.linspace(0, len(rows) - 1, count).astype(int)]


def _repeatable(svg: str) -> bytes:
    """Matplotlib gives clip paths and markers random names. These are numbered instead."""
    for number, name in enumerate(re.findall(r'id="([mp][0-9a-f]{10})"', svg)):
        svg = svg.replace(name, f"shape{number}")
    return svg.encode()
