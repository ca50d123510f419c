"""What all plots share. Drawing needs no display and touches no global state."""

import base64
import io
import re

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from unmodeled._types import Array

MEASURED, BARE, MODEL, FAINT, GOAL = "#22272e", "#d9730d", "#1f6feb", "#8b949e", "#1a7f37"
_MOST_POINTS = 300


def small(xlabel: str = "", ylabel: str = "", height: float = 2.2) -> Axes:
    """One plot, for a page."""
    axes = Figure(figsize=(4.2, height)).add_axes((0.19, 0.45 / height, 0.77, 1 - 0.62 / height))
    return dressed(axes, xlabel, ylabel)


def dressed(axes: Axes, xlabel: str = "", ylabel: str = "", title: str = "") -> Axes:
    """Labels are the user's text, and are never read as mathematics."""
    axes.set_xlabel(xlabel, fontsize=9, labelpad=2, parse_math=False)
    axes.set_ylabel(ylabel, fontsize=9, labelpad=2, parse_math=False)
    axes.set_title(title, fontsize=10, parse_math=False)
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.yaxis.set_major_locator(MaxNLocator(4))
    axes.tick_params(labelsize=9)
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def uri(axes: Axes) -> str:
    svg, figure = io.StringIO(), axes.get_figure(root=True)
    assert figure
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    text = svg.getvalue()
    # Matplotlib gives clip paths and markers random names. These are numbered instead.
    for number, name in enumerate(re.findall(r'id="([mp][0-9a-f]{10})"', text)):
        text = text.replace(name, f"shape{number}")
    return "data:image/svg+xml;base64," + base64.b64encode(text.encode()).decode()


def thinned(rows: Array) -> Array:
    count = min(len(rows), _MOST_POINTS)
    return rows[np.linspace(0, len(rows) - 1, count).astype(int)]
