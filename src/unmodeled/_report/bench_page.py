"""The report.html of `bench`."""

from typing import Any

import numpy as np

from unmodeled._report import formatting
from unmodeled._report.drawing import small, uri
from unmodeled._report.templates import render

_COLOURS = ("#1f6feb", "#22272e", "#d9730d", "#1a7f37", "#8250df", "#cf222e", "#0e8a96", "#8b949e")
_APART = 0.014
"""Curves are shifted by this share, so that none hides another."""


def bench_page(result: Any) -> str:
    """`result` is a `Bench`."""
    cells = result.cells
    agents = dict.fromkeys(cell.agent for cell in cells)
    colours = {agent: _COLOURS[at % len(_COLOURS)] for at, agent in enumerate(agents)}
    curves = {}
    for world in dict.fromkeys(row["world"] for row in result.runs):
        axes = small("steps", "share solved")
        most = 1.1 * max(1, *(row["steps"] for row in result.runs if row["world"] == world))
        for at, (agent, colour) in enumerate(colours.items()):
            rows = result.of(agent, world)
            steps = sorted(row["steps"] for row in rows if row["solved"])
            shares = np.minimum(np.arange(len(steps) + 2), len(steps)) / len(rows)
            shares -= _APART * (at - (len(colours) - 1) / 2)
            axes.step([0, *steps, most], shares, where="post", color=colour, alpha=0.8)
        axes.set(xlim=(0, most), ylim=(-0.08, 1.08), yticks=(0, 0.5, 1))
        curves[world] = uri(axes)
    rows = formatting.bench_rows(cells)
    return render("bench.html", result=result, rows=rows, curves=curves, colours=colours)
