"""Each command's result, for a person at a terminal."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from unmodeled._api.deploy.export import Exported
from unmodeled._api.model import Model
from unmodeled._api.plan.planning import Plan
from unmodeled._api.plan.suggestion import Suggestion
from unmodeled._api.predict.prediction import Prediction
from unmodeled._cli.screen import Screen
from unmodeled._report import formatting
from unmodeled._report.findings import ForecastError

_MOST_LINES_OF_CODE = 45
_MOST_LISTED = 5
_MOST_ROWS = 14
_WORTH_TELLING, _TOO_FEW_HELD = 0.05, 0.75


def show_model(model: Model, out: Path) -> None:
    screen, findings = Screen(), model._record.findings
    screen.heading(formatting.headline(findings, len(model.mechanisms)))
    for name, summary in model.mechanisms.items():
        screen.say(f"  {name}: {summary}" if summary else f"  {name}")
    added = [name for name in model.mechanisms if name not in model._given]
    if model._given:
        screen.say(f"  Added to the model that you gave: {', '.join(added) or 'nothing'}.")
    corrected = [*formatting.corrected(findings.parameters).items()]
    listed = corrected[: _MOST_LISTED + (len(corrected) == _MOST_LISTED + 1)]
    for name, estimate in listed:
        screen.say(f"  {name} {formatting.correction(name, estimate)}")
    if more := len(corrected) - len(listed):
        screen.say(f"  {more} more of the scene's values were corrected, as the table shows.")
    code = _classes(model.source, added[0]) if added else ""
    if code and code.count("\n") <= _MOST_LINES_OF_CODE:
        screen.say()
        screen.code(code)

    readings = [c.name for c in model._record.belief.channels if c.role == "reading"]
    if readings and findings.has_scene:
        screen.say(f"Taken as readings, which the scene has no word for: {', '.join(readings)}.")

    if findings.rivals:
        screen.heading("Other laws that the logs allow")
        for rival in findings.rivals:
            screen.say(f"  {formatting.rival(rival)}")

    if rows := [
        formatting.parameter_row(*each) for each in formatting.meaningful(model.parameters).items()
    ]:
        screen.heading("Parameters")
        screen.table(
            ("name", "value", "90% interval", "unit", "in the scene"),
            [(row.name, row.value, row.interval, row.unit, row.scene) for row in rows],
            numbers=(1, 4),
        )
        if footnote := formatting.starred(model.parameters.values()):
            screen.say(f"  {footnote}")
        notes = [f"  {row.name} is {row.note}." for row in rows if row.note]
        if len(notes) > _MOST_LISTED:
            more = len(notes) - _MOST_LISTED + 1
            notes[-more:] = [f"  The report has notes on {more} more."]
        for note in notes:
            screen.say(note, "yellow")

    if model.errors:
        screen.heading("Forecast error on the training logs (RMS, after seeing a tenth of each)")
        _errors(screen, model.errors, findings.has_scene, model.noise)
    screen.say()
    screen.say(formatting.leftover(findings), "yellow" if findings.unexplained else "")
    for stretch in findings.unexplained[:_MOST_LISTED]:
        screen.say(f"  {formatting.stretch(stretch)}")
    if model._usage:
        screen.say(f"The language model took {model._usage}. Read its code before you use it.")
    screen.say(f"Wrote {out / 'model.py'} to read and edit, and {out / 'report.html'} with plots.")


def show_prediction(prediction: Prediction, model: Model, plot: Path | None) -> None:
    screen = Screen()
    if prediction.errors:
        screen.say("Error on the measurements that the forecast did not see (RMS)", "bold")
        _errors(screen, prediction.errors, model._record.findings.has_scene, model.noise)
        if (held := prediction.coverage) is not None:
            few = held < _TOO_FEW_HELD
            doubt = " The model errs by more than it expects. Learn from these logs too." * few
            screen.say(f"The 90% bands hold {held:.0%} of them.{doubt}", "yellow" * few)
    else:
        screen.say("The logs have no later measurements to compare the forecast with.")
    files = [str(file) for file in prediction.files]
    many = f"{len(files)} forecasts in {prediction.files[0].parent}"
    screen.say(f"Wrote {many if len(files) > _MOST_LISTED else ', '.join(files)}{_and(plot)}.")


def show_export(exported: Exported, *, as_code: bool) -> None:
    screen = Screen()
    if as_code:
        listed = ", ".join(file.name for file in exported.files)
        screen.say(
            f"Wrote {listed} in {exported.files[0].parent}. physics.py says how to use them."
        )
        return
    for name, how in exported.expressed.items():
        screen.say(f"{name} became {how}.")
    if exported.left_out:
        names = ", ".join(exported.left_out)
        screen.say(f"The MJCF lacks {names}. With --to, the whole model is exported.", "yellow")
    if exported.errors:
        screen.heading("Forecast error on the training logs (RMS)")
        rows = [
            (n, *map(formatting.figure, (e["model"], e["exported"])))
            for n, e in exported.errors.items()
        ]
        screen.table(("channel", "model", "exported"), rows, numbers=(1, 2))
    more = f", and {len(exported.files) - 1} draws beside it" * (len(exported.files) > 1)
    screen.say(f"Wrote {exported.files[0]}{more}.")


def show_plan(plan: Plan, out: Path, plot: Path | None) -> None:
    screen = Screen()
    style = "bold green" if plan.success >= 0.8 else "bold yellow"
    screen.say(f"Chance of success: {plan.success:.0%}, in fresh draws of the model.", style)
    _inputs(screen, plan)
    if plan.final:
        screen.heading("Expected at the end")
        ends = [
            (name, f"{end.median:.4g}", f"{end.lo:.4g} to {end.hi:.4g}", end.unit)
            for name, end in plan.final.items()
        ]
        screen.table(("channel", "value", "90% interval", "unit"), ends, numbers=(1,))
    screen.say()
    screen.say(f"Wrote {out}{_and(plot)}.")


def show_suggestion(made: Suggestion, out: Path, plot: Path | None) -> None:
    screen = Screen()
    screen.say(f"Expected information: {made.information:.2f} nats.", "bold")
    screen.say("Halving the interval of one parameter is worth 0.69 nats.")
    if made.teaches:
        screen.say(f"It teaches most about {_some(made.teaches)}.")
    if made.about_rivals > _WORTH_TELLING:
        screen.say(f"It helps to tell rival mechanisms apart, by {made.about_rivals:.2f} nats.")
    if made.tries:
        screen.say(f"It tries {', '.join(made.tries)}, whose effect no log has shown.")
    _inputs(screen, made)
    screen.say()
    screen.say(f"Wrote {out}{_and(plot)}. Run it, and learn from its log with any others.")


def _and(plot: Path | None) -> str:
    return f", and a plot in {plot}" if plot else ""


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + f" and {more} more" * (more > 0)


def _inputs(screen: Screen, plan: Plan | Suggestion) -> None:
    if len(plan.inputs) > _MOST_LISTED:
        screen.heading(f"Inputs, in {len(plan.time)} rows")
        ends = [
            (n, f"{v[0]:.4g}", f"{v.min():.4g}", f"{v.max():.4g}") for n, v in plan.inputs.items()
        ]
        screen.table(("input", "first", "least", "most"), ends, numbers=(1, 2, 3))
        return
    screen.heading("Inputs, each held until the next row")
    rows = [
        (f"{time - plan.time[0]:.5g}", *(f"{values[row]:.4g}" for values in plan.inputs.values()))
        for row, time in enumerate(plan.time)
    ]
    if len(rows) > _MOST_ROWS:
        rows[_MOST_ROWS - 4 : -3] = [("...",) * len(rows[0])]
    screen.table(("seconds from now", *plan.inputs), rows, numbers=range(len(rows[0])))


def _classes(source: str, first: str) -> str:
    """The code from this class on, less the docstrings, whose summaries are shown above it."""
    classes = re.search(rf"^class {re.escape(first)}\b.*", source, re.MULTILINE | re.DOTALL)
    docstring = re.compile(r'^(class [^\n]*:\n)\s+""".*?"""\n+', re.MULTILINE | re.DOTALL)
    return docstring.sub(r"\1", classes[0]).rstrip() if classes else ""


def _errors(
    screen: Screen, errors: Mapping[str, ForecastError], has_scene: bool, noise: Mapping[str, float]
) -> None:
    rows = [
        (
            name,
            formatting.figure(error.bare),
            formatting.figure(error.model),
            formatting.figure(noise[name], 2) if name in noise else "",
            error.unit,
            formatting.change(error),
        )
        for name, error in errors.items()
    ]
    headers = ("channel", formatting.baseline(has_scene), "model", "noise", "unit", "")
    screen.table(headers, rows, numbers=(1, 2, 3))
