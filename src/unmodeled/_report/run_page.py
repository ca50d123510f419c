"""The report.html of `run`: one file that needs no network."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from unmodeled._estimate.posterior.belief import Estimate
from unmodeled._report import formatting
from unmodeled._report.belief_plots import narrowing
from unmodeled._report.clips import Clip
from unmodeled._report.drawing import MODEL, small, uri
from unmodeled._report.filmstrip import filmstrip
from unmodeled._report.replay import replay
from unmodeled._report.templates import render

_MOST_READINGS = 6


@dataclass(frozen=True)
class Revision:
    """A version of the model, and the surprises since the one before."""

    step: int
    headline: str
    evidence: tuple[str, ...]
    source: str
    parameters: Mapping[str, Estimate]


@dataclass(frozen=True)
class Attempt:
    step: int
    level: str
    chance: float
    worked: bool


def run_page(
    record: Mapping[str, Any],
    source: str,
    clips: Sequence[Clip],
    rewrites: Mapping[int, str],
    revisions: Sequence[Revision],
    attempts: Sequence[Attempt],
) -> str:
    """`record` is the run as `run.json` has it, and `source` is its last model's file."""
    earlier = ["", *(revision.source for revision in revisions)]
    estimates = revisions[record["model"]].parameters
    return render(
        "run.html",
        run=record,
        last=record["models"][record["model"]],
        source=source.strip(),
        estimates=estimates,
        parameters={name: formatting.parameter_row(name, e) for name, e in estimates.items()},
        goal=clips[-1].goal if clips else "",
        film=filmstrip(clips, rewrites),
        replay=replay(clips),
        readings=_readings(clips),
        revisions=[(r, _diff(old, r.source)) for old, r in zip(earlier, revisions, strict=False)],
        narrowing=narrowing([(r.step, r.parameters) for r in revisions]),
        attempts=attempts,
    )


def _diff(old: str, new: str) -> list[tuple[str, str]]:
    """Each line with its kind."""
    lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), n=1, lineterm=""))[2:]
    kinds = {"+": "added", "-": "removed"}
    return [(kinds.get(line[0], ""), "…" if line[0] == "@" else line) for line in lines]


def _readings(clips: Sequence[Clip]) -> dict[str, str]:
    """Over the whole run, since no picture shows them. Those that change most often come first."""
    series: dict[str, list[Clip]] = {}
    for clip in clips:
        for name in (name for name, values in clip.shown.items() if len(set(values)) > 2):
            series.setdefault(name, []).append(clip)
    found = {}
    for name in sorted(series, key=lambda name: -len(series[name]))[:_MOST_READINGS]:
        axes = small("step", height=1.8)
        for clip in series[name]:
            axes.plot(range(clip.step, clip.step + len(clip.time)), clip.shown[name], color=MODEL)
        found[name] = uri(axes)
    return found
