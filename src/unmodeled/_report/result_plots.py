"""Figures for forecasts, planned inputs and effect maps."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from unmodeled._report.drawing import BARE, FAINT, GOAL, MEASURED, MODEL, dressed, with_unit
from unmodeled._types import Array

_MOST_CHANNELS, _MOST_LOGS, _LEVELS = 8, 4, 400
_NINE_TENTHS = 2.146  # The radius, in sigmas, that holds 90% of a normal in the plane.


def forecast_figure(forecasts: Sequence[Any], units: Mapping[str, str]) -> Figure:
    """A column for each `LogForecast`, and a row for each channel."""
    shown = forecasts[:_MOST_LOGS]
    rows = min(max(len(made.median) for made in shown), _MOST_CHANNELS)
    figure, grid = _grid(rows, len(shown), "Forecast from the inputs and the first rows")
    for made, column in zip(shown, grid.T, strict=True):
        for at, (name, axes) in enumerate(zip(made.median, column, strict=False)):
            label = with_unit(name, units.get(name, ""))
            dressed(axes, "seconds" * (at == rows - 1), label, made.log * (at == 0))
            axes.axvspan(
                made.time[0],
                made.time[made.seen - 1],
                color=FAINT,
                alpha=0.15,
                lw=0,
                label="rows seen",
            )
            axes.fill_between(
                made.time,
                made.lo[name],
                made.hi[name],
                color=MODEL,
                alpha=0.2,
                lw=0,
                label="90% band",
            )
            if name in made.measured:
                axes.plot(
                    made.time, made.measured[name], ".", color=MEASURED, ms=4, label="measured"
                )
            axes.plot(made.time, made.median[name], color=MODEL, linewidth=1.3, label="model")
            # It may be far off, so it does not set the scale.
            axes.set_ylim(axes.get_ylim())
            axes.plot(made.time, made.bare[name], "--", color=BARE, lw=1, label="before learning")
    grid[0, 0].legend(frameon=False, fontsize=8)
    return figure


def inputs_figure(
    time: Array, inputs: Mapping[str, Array], course: Any, title: str, aim: Any = None
) -> Figure:
    """The inputs on the left, and on the right the `Expectation` that they should bring about.

    With an `Aim`, the plots of its channels show where its conditions hold.
    """
    names, channels = list(inputs)[:_MOST_CHANNELS], course.channels if course else ()
    shown = [i for i, channel in enumerate(channels) if channel.role != "input"][:_MOST_CHANNELS]
    figure = Figure(figsize=(9.5, 1.2 + 1.3 * max(len(names), len(shown), 2)), layout="constrained")
    figure.suptitle(title, fontsize=10, parse_math=False)
    left, right = figure.subfigures(1, 1 + bool(shown), squeeze=False)[0, [0, -1]]
    units = {channel.name: channel.unit for channel in channels}
    for name, axes in zip(names, _column(left, len(names), "Inputs"), strict=True):
        dressed(
            axes, "seconds from now" * (name == names[-1]), with_unit(name, units.get(name, ""))
        )
        axes.step(time - time[0], inputs[name], where="post", color=MEASURED)
        # An input that hardly changes must look steady.
        (low, high), room = axes.get_ylim(), 0.05 * np.abs(inputs[name]).max()
        axes.set_ylim(min(low, high - room), max(high, low + room))
    for i, axes in zip(shown, _column(right, len(shown), "Expected, with a 90% band"), strict=True):
        name, (lo, median, hi) = channels[i].name, course.bands[:, i]
        dressed(axes, "seconds from now" * (i == shown[-1]), with_unit(name, units[name]))
        axes.fill_between(course.time, lo, hi, color=MODEL, alpha=0.2, linewidth=0)
        axes.plot(course.time, median, color=MODEL)
        if aim:
            _mark_aim(axes, aim, course, channels[i].key)
    return figure


def _mark_aim(axes: Axes, aim: Any, course: Any, key: str) -> None:
    """Each condition is cut along one channel, with the others on their median course."""
    medians = {c.key: course.bands[1, i] for i, c in enumerate(course.channels)}

    def holds(condition: Any, levels: Array) -> Array | None:
        """(levels, instants), or None if the condition is not about this channel."""
        keys = {name: aim.channels[name].key for name in condition.names} if condition else {}
        if key not in keys.values():
            return None
        values = {n: levels[:, None] if k == key else medians[k] for n, k in keys.items()}
        return np.broadcast_to(condition.holds(values), (len(levels), len(course.time)))

    low, high = axes.get_ylim()
    around = np.linspace(2 * low - high, 2 * high - low, 3 * _LEVELS)
    # Edges that lie a little beyond the course are brought into view.
    room = (high - low) / 10
    for condition in (aim.goal, aim.keep):
        if (held := holds(condition, around)) is not None:
            for edge in around[np.flatnonzero(np.diff(held[:, -1]))]:
                if condition is aim.keep or not held[_LEVELS : 2 * _LEVELS, -1].any():
                    low, high = min(low, edge - room), max(high, edge + room)
    levels, end = np.linspace(low, high, _LEVELS), course.time[-1]
    if (kept := holds(aim.keep, levels)) is not None and not kept.all():
        axes.contourf(course.time, levels, 1.0 * ~kept, [0.5, 1.5], colors=[BARE], alpha=0.15)
    if (met := holds(aim.goal, levels)) is not None:
        axes.fill_betweenx(levels, end, 1.03 * end, where=met[:, -1], color=GOAL, linewidth=0)
    axes.set_ylim(low, high)


def _column(part: Any, rows: int, title: str) -> list[Any]:
    part.suptitle(title * bool(rows), fontsize=9)
    return list(part.subplots(rows, squeeze=False, sharex=True)[:, 0]) if rows else []


def effects_figure(
    starts: Mapping[str, Array], changes: Mapping[str, Array], units: Mapping[str, str]
) -> Figure:
    """Over one channel, each change with its band. Over two, arrows with ellipses at their tips."""
    labels = [with_unit(name, units[name]) for name in starts]
    if len(starts) == 1:
        ((varied, values),) = starts.items()
        names = [varied, *(name for name in changes if name != varied)][:_MOST_CHANNELS]
        figure, grid = _grid(len(names), 1, "The change by the end, with its 90% band")
        for name, axes in zip(names, grid[:, 0], strict=True):
            lo, median, hi = np.nanquantile(changes[name], [0.05, 0.5, 0.95], axis=1)
            dressed(
                axes,
                f"{labels[0]} at the start" * (name == names[-1]),
                with_unit(name, units[name]),
            )
            axes.fill_between(values, lo, hi, color=MODEL, alpha=0.2, linewidth=0)
            axes.plot(values, median, color=MODEL)
        return figure
    figure = Figure(figsize=(6.4, 6), layout="constrained")
    points, drawn = (
        np.column_stack(list(starts.values())),
        np.stack([changes[n] for n in starts], 1),
    )
    median = np.nanmedian(drawn, axis=2)
    # Arrows that would cross several cells are all shortened alike, and their ellipses too.
    scale = min(1, 0.15 / max(np.nanmax(np.abs(median) / np.ptp(points, axis=0)), 1e-12))
    note = f", at {scale:.2g} of its size" if scale < 1 else ""
    title = f"The change from each start{note}.\nEach ellipse holds 90% of the belief."
    axes = dressed(figure.subplots(), labels[0], labels[1], title)
    axes.plot(*points.T, ".", color=MEASURED, markersize=3)
    axes.quiver(*points.T, *(scale * median).T, angles="xy", scale_units="xy", scale=1, width=0.003)
    for tip, cloud in zip(points + scale * median, scale * drawn, strict=True):
        if (cloud := cloud[:, np.isfinite(cloud).all(axis=0)]).shape[1] > 2:
            variances, vectors = np.linalg.eigh(np.cov(cloud))
            width, height = 2 * _NINE_TENTHS * np.sqrt(variances.clip(0))
            angle = np.degrees(np.arctan2(vectors[1, 0], vectors[0, 0]))
            axes.add_patch(Ellipse(tip, width, height, angle=angle, color=MODEL, alpha=0.35))
    return figure


def _grid(rows: int, columns: int, title: str) -> tuple[Figure, Array]:
    figure = Figure(figsize=(2.5 + 3.5 * columns, 0.9 + 1.5 * rows), layout="constrained")
    figure.suptitle(title, fontsize=10, parse_math=False)
    return figure, figure.subplots(rows, columns, squeeze=False, sharex="col")
