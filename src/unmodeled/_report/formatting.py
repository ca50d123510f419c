"""Findings in plain words and round numbers, for the terminal and the page alike."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from unmodeled._estimate.posterior.belief import Estimate
from unmodeled._estimate.posterior.diagnose import Rival, Unexplained
from unmodeled._report.findings import Findings, ForecastError


@dataclass(frozen=True)
class ParameterRow:
    name: str
    value: str
    interval: str
    unit: str
    scene: str
    note: str


_FAR, _SLIGHT, _MOST_VALUES = 10.0, 0.005, 4


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def figure(value: float | None, digits: int = 3) -> str:
    if value is None:
        return "blew up"
    text = f"{value:.{digits}g}"
    return f"{value:.0f}" if "e+" in text and abs(value) < 1e7 else text


def parameter_row(name: str, estimate: Estimate) -> ParameterRow:
    """A value that the logs did not pin down is left out, lest its prior be read as a finding.

    One that is known as a ratio to a mass is given for the scene's mass, and starred.
    """
    scene = "" if estimate.scene is None else figure(estimate.scene, 4)
    shown = estimate.shown
    width, size = shown.hi - shown.lo, abs(shown.median)
    if not width:
        value = figure(shown.median, 6)
        return ParameterRow(name, value, "", estimate.unit, scene, estimate.note)
    digits = min(max(3, 1 + math.ceil(math.log10(max(size / width, 1)))), 9)
    interval = f"{figure(shown.lo, digits)} to {figure(shown.hi, digits)}"
    value, note = figure(shown.median, digits), estimate.note
    if estimate.given_mass:
        return ParameterRow(name, f"{value}*", f"{interval}*", estimate.unit, scene, "")
    if not estimate.identified:
        value, note = "?", f"not identified: {note}"
    return ParameterRow(name, value, interval, estimate.unit, scene, note)


def starred(estimates: Iterable[Estimate]) -> str:
    """The footnote for values that rest on the scene's masses, if any do."""
    masses = {e.given_mass.mass: e.given_mass.kg for e in estimates if e.given_mass}
    if not masses:
        return ""
    assumed = ", ".join(f"{name} is {figure(kg, 4)} kg" for name, kg in masses.items())
    return (
        f"* Only the ratio to a mass is known. The value is for the scene's own: {assumed}. If the "
        "true mass differs, the value differs in proportion, and forecasts do not."
    )


def ratios(estimates: Iterable[Estimate]) -> str:
    """As `starred`, for the top of a page."""
    masses = dict.fromkeys(e.given_mass.mass for e in estimates if e.given_mass)
    return f"A value with * is known only as a ratio to {' or '.join(masses)}." * bool(masses)


def change(error: ForecastError) -> str:
    if error.model is None or error.bare is None:
        return ""
    if error.bare > 1.25 * error.model > 0:
        return f"{figure(float(f'{error.bare / error.model:.2g}'))}× smaller"
    if error.model > 1.25 * error.bare > 0:
        return f"{figure(float(f'{error.model / error.bare:.2g}'))}× larger"
    return "about the same"


def baseline(has_scene: bool) -> str:
    """What a model is compared with. With no scene, that is a reading that never moves."""
    return "bare scene" if has_scene else "first value held"


def headline(findings: Findings, mechanisms: int) -> str:
    logs = count(len(findings.logs), "log")
    if mechanisms:
        lacking = " that the scene lacks" if findings.has_scene else ""
        return f"Learned {count(mechanisms, 'mechanism')}{lacking}, from {logs}."
    if _mostly_unexplained(findings):
        return f"No mechanism was added, and the model does not explain the {logs}."
    closer = any(change(error).endswith("smaller") for error in findings.errors.values())
    if corrected(findings.parameters) or (closer and findings.parameters):
        return f"No mechanism was added. The scene's own parameters were corrected from {logs}."
    return f"No mechanism was added, and no parameter had to change, to fit {logs}."


def _mostly_unexplained(findings: Findings) -> bool:
    far = {found.log for found in findings.unexplained if found.sigmas > _FAR}
    return len(far) > len(findings.logs) / 2


def corrected(parameters: Mapping[str, Estimate]) -> dict[str, Estimate]:
    """The engine's parameters that the logs put clearly away from the scene's value."""
    return {
        name: estimate
        for name, estimate in parameters.items()
        if (estimate.identified or estimate.given_mass)
        and estimate.scene is not None
        and not estimate.shown.lo <= estimate.scene <= estimate.shown.hi
        and abs(estimate.shown.median - estimate.scene) > _SLIGHT * abs(estimate.scene)
    }


def correction(name: str, estimate: Estimate) -> str:
    row = parameter_row(name, estimate)
    return f"is {_amount(row)}, where the scene has {row.scene}."


def values(mechanism: str, parameters: Mapping[str, Estimate]) -> str:
    """A mechanism's own values, if it has few."""
    own = (parameter_row(n, e) for n, e in parameters.items() if n.startswith(f"{mechanism}."))
    told = [f"{r.name.partition('.')[2]} {_amount(r)}" for r in own if r.value != "?"]
    return f"({', '.join(told)})" if 0 < len(told) <= _MOST_VALUES else ""


def _amount(row: ParameterRow) -> str:
    return row.value if row.unit in ("", "1") else f"{row.value} {row.unit}"


def gain(findings: Findings) -> str:
    """The typical and the worst forecast, each judged by its channel's noise."""
    errors = {name: e for name, e in findings.errors.items() if name in findings.noise}
    ranked = sorted(errors, key=lambda n: (errors[n].model or math.inf) / findings.noise[n])

    def told(name: str) -> str:
        own = errors[name]
        after, before = (f"{figure(size)} {own.unit}".strip() for size in (own.model, own.bare))
        return f"{after} for {name} ({baseline(findings.has_scene)}: {before})"

    if len(ranked) < 3:
        return (
            f"On these logs, the error of forecasts is {', and '.join(map(told, ranked))}."
            * bool(ranked)
        )
    typical, worst = told(ranked[(len(ranked) - 1) // 2]), told(ranked[-1])
    return f"On these logs, the typical error of forecasts is {typical}, and the worst {worst}."


def leftover(findings: Findings) -> str:
    if findings.unexplained:
        places = count(len(findings.unexplained), "place")
        return f"The model is far from the measurements in {places}."
    if findings.explained:
        return "What the model leaves unexplained looks like noise."
    return "Small systematic errors remain, and the forecast bands allow for them."


def meaningful(parameters: Mapping[str, Estimate]) -> dict[str, Estimate]:
    """Without the entries of tables and the weights of filters, which say nothing one by one."""
    return {name: each for name, each in parameters.items() if not re.search(r"\[\d+]$", name)}


def unknown(findings: Findings) -> str:
    """The mechanisms' own values that the logs leave open, and whether other laws fit too."""
    names = [
        name
        for name, estimate in meaningful(findings.parameters).items()
        if not (estimate.identified or estimate.given or estimate.given_mass)
        and estimate.scene is None
    ]
    told = [f"The logs do not pin down {', '.join(names)}."] * bool(names)
    others = count(len(findings.rivals), "other explanation")
    return " ".join(told + [f"There is room for {others}, listed below."] * bool(findings.rivals))


def next_step(findings: Findings) -> str:
    if _mostly_unexplained(findings):
        return (
            "Check units and inputs with “unmodeled inspect”. Then search with a larger --budget, "
            "or write what you suspect and give it with --start-from."
        )
    if findings.unexplained:
        worst = max(findings.unexplained, key=lambda found: found.sigmas)
        return (
            f"Look at what happened in {worst.log} near {figure(worst.start)} s, and record it "
            "again. If it repeats, learn from both logs with a larger --budget."
        )
    if unknown(findings):
        return "Run the experiment that “unmodeled suggest” gives, and learn again with its log."
    return "Test the model with “unmodeled predict”, on a log that it has not seen."


def stretch(found: Unexplained) -> str:
    start, end = (f"{time:.3f}".rstrip("0").rstrip(".") for time in (found.start, found.end))
    size = f"{figure(found.sigmas, 2)} times the noise"
    return f"{found.channel} in {found.log}, from {start} to {end} s: {size}"


def rival(other: Rival) -> str:
    odds = (
        "About as likely"
        if other.odds > 0.6
        else f"{1 / other.odds:.0f} times less likely than the model"
    )
    return f"{odds}: {other.summary}"


BENCH_HEADINGS = (
    "Agent",
    "World",
    "Solved",
    "90% interval",
    "Steps",
    "To oracle",
    "Median time",
    "p",
)


def bench_rows(cells: Sequence[Any]) -> list[tuple[str, ...]]:
    """With one world, its rows would only repeat those of all."""
    several = len({cell.world for cell in cells}) > 2
    return [_bench_row(cell) for cell in cells if several or cell.world == "all"]


def _bench_row(cell: Any) -> tuple[str, ...]:
    return (
        *(
            cell.agent,
            cell.world,
            f"{cell.solved} of {cell.runs}",
            f"{cell.lo:.0%} to {cell.hi:.0%}",
        ),
        "" if cell.steps is None else f"{cell.steps:.0f}",
        "" if cell.to_oracle is None else f"{cell.to_oracle:.2f}×",
        f"{cell.median_seconds:.0f} s",
        "" if cell.p is None else f"{cell.p:.2g}",
    )
