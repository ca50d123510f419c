"""`learn --llm`: a language model studies the logs, and writes the model."""

import json
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from unmodeled._api.learn.fitting import LearningInputs
from unmodeled._api.learn.training_data import training_data
from unmodeled._api.store.record import Record, from_json
from unmodeled._discover.method import Method
from unmodeled._errors import InputError, choices
from unmodeled._llm.provider import Provider
from unmodeled._llm.usage import Usage
from unmodeled._physics.program import Program
from unmodeled._report import formatting
from unmodeled._sandbox.sandbox import Sandbox, WorkerLostError
from unmodeled._simulate.cores import thread_count
from unmodeled._simulate.untrusted.confined import Confined
from unmodeled._tools import catalogue, level_text
from unmodeled._tools.definition import Result, use
from unmodeled._tools.tables import Excerpt

_SECONDS_TO_CHECK, _SECONDS_TO_FIT, _MOST_LISTED = 20.0, 1800.0, 8


@dataclass(frozen=True)
class WrittenModel:
    """A version's text, and once it is fitted, its record and its report."""

    source: str
    record: Record | None = None
    report: str = ""


@dataclass(frozen=True)
class Studied:
    record: Record
    report: str
    usage: Usage
    transcript: str


def study(
    provider: Provider,
    inputs: LearningInputs,
    method: Method,
    seed: int,
    budget: float | None,
    progress: Callable[[str, float], None] | None,
) -> Studied:
    """If the model hands in nothing, the last fit stands, or else the search's."""

    def say(stage: str) -> None:
        if progress:
            progress(stage, 0.0)

    usage = Usage()
    with tempfile.TemporaryDirectory() as scratch:
        scene = inputs.scene
        saved = (
            (Path(scratch, scene.save(Path(scratch))), scene.keyframe) if scene.present else None
        )
        bare = replace(method, start_from=Program.from_source())
        sandbox = Sandbox(
            "unmodeled._api.learn.llm_worker:StudyWorker",
            lambda: (inputs.study, saved, inputs.options, bare, seed),
            readable=[Path(scratch)],
            threads=thread_count(),
        )
        desk = _Desk(sandbox, inputs, method, saved and saved[0], budget, say)
        try:
            from unmodeled._llm.conversation import converse  # It needs the extra.

            stopped = converse(
                provider, desk, usage, lambda kind, text: say(text.partition("\n")[0][:100])
            )
            draft = desk.handed_in()
        finally:
            sandbox.close()
    assert draft.record
    warning = (
        f"The language model did not finish, so this is the last fit or the search's. {stopped}"
    )
    findings = draft.record.findings
    findings = replace(findings, warnings=(*findings.warnings, *[warning] * bool(stopped)))
    return Studied(
        replace(draft.record, findings=findings, logs=desk.logs),
        draft.report,
        usage,
        desk.transcript,
    )


class _Desk:
    prompt = catalogue.text("study")

    def __init__(
        self,
        sandbox: Sandbox,
        inputs: LearningInputs,
        method: Method,
        scene: Path | None,
        budget: float | None,
        say: Callable[[str], None],
    ) -> None:
        self.tools = tuple(t for t in catalogue.STUDY if method.search or t.name != "search")
        self._sandbox, self._inputs, self._scene, self._budget = sandbox, inputs, scene, budget
        self._say, self._searches = say, method.search
        self._drafts, self._present = [WrittenModel(method.start_from.source)], 0
        self._notes: list[str] = []
        self._confined = Confined()
        self._data = training_data(inputs.study, inputs.scene)[0]
        self.logs = tuple(episode.log for episode in self._data.episodes)
        self.finished, self.transcript = False, ""

    def briefing(self) -> str:
        return self.describe()

    def call(self, name: str, arguments: Mapping[str, Any]) -> Result:
        self._say(f"the language model uses {name[:40]}")
        return use(self, name, arguments)

    def record(self, **entry: Any) -> None:
        self.transcript += json.dumps(entry) + "\n"

    def handed_in(self) -> WrittenModel:
        fitted = [draft for draft in (*self._drafts, self._drafts[self._present]) if draft.record]
        if not fitted:
            self._fit(self._drafts[0].source, search=self._searches)
        return fitted[-1] if fitted else self._drafts[-1]

    def describe(self) -> str:
        data, scene = self._data, self._inputs.scene
        noise = dict(zip(data.measured, data.noise, strict=True))
        logs = [f"{e.log.name} ({len(e.since)} rows, {e.log.seconds:.3g} s)" for e in data.episodes]
        lines = [f"Logs: {', '.join(logs)}", "Channels:"]
        for c in data.channels:
            about = (c.role, c.unit, f"noise {noise[c]:.2g}" if c in noise else "")
            lines.append(f"  {c.name}: {', '.join(filter(None, about))}")
        if scene.present:
            moving = scene.moving.nonzero()[0].tolist()
            bodies = (f"{scene.model.body(b).name} ({scene.kind(b)})" for b in moving)
            lines += [
                f"Bodies, with their kinds: {', '.join(bodies)}",
                *["Sites:"] * bool(scene.model.nsite),
            ]
            lines += level_text.sites(scene)
        return "\n".join([*lines, self.model(-1), level_text.journal(self._notes)])

    def scene(self) -> str:
        if not self._scene:
            return "There is no scene. Every measured channel is a reading."
        return self._inputs.scene.xml

    def guide(self) -> str:
        return catalogue.text("guide")

    def history(self, **rows: Any) -> str:
        return self._excerpt(**rows).table()

    def plot(self, **rows: Any) -> Result:
        return Result((excerpt := self._excerpt(**rows)).heading, picture=excerpt.picture())

    def note(self, text: str) -> str:
        self._notes.append(text)
        return "Noted. `describe` shows your journal."

    def write_model(self, source: str) -> str:
        self._sandbox.call("check", source, seconds=_SECONDS_TO_CHECK)
        self._drafts, self._present = [*self._drafts, WrittenModel(source)], len(self._drafts)
        return f"Model {self._present} is in use. Now `fit` it."

    def fit(self) -> str:
        self._fit(self._drafts[self._present].source, search=False)
        return self._verdict(self._present)

    def search(self, keep: bool) -> str:
        self._fit(self._drafts[self._present if keep else 0].source, search=True)
        return self.model(-1)

    def model(self, version: int) -> str:
        number = self._present if version == -1 else self._known(version)
        return f"{self._drafts[number].source.strip()}\n{self._verdict(number)}".strip()

    def use_model(self, version: int) -> str:
        self._present = self._known(version)
        return self._verdict(version)

    def finish(self) -> str:
        if not self._drafts[self._present].record:
            raise InputError("The model in use is not fitted. `fit` it, or `use_model` another.")
        self.finished = True
        return f"Model {self._present} is handed in."

    def _known(self, version: int) -> int:
        if version not in range(len(self._drafts)):
            raise InputError(
                f"There is no version {version}. Give one from 0 to {len(self._drafts) - 1}."
            )
        return version

    def _excerpt(self, log: str, **rows: Any) -> Excerpt:
        logs = {episode.log.name: episode.log for episode in self._data.episodes}
        if log and log not in logs:
            raise InputError(f"There is no log {log!r}. {choices(log, logs, 'logs')}")
        chosen = logs[log or list(logs)[-1]]
        noise = dict(zip((c.key for c in self._data.measured), self._data.noise, strict=True))
        return Excerpt.of(chosen, {c.name: noise.get(c.key, 0) for c in chosen.channels}, **rows)

    def _fit(self, source: str, *, search: bool) -> None:
        done = self._sandbox.call("fit", source, search, self._budget, seconds=_SECONDS_TO_FIT)
        try:
            stored, load = done["belief"], self._confined.program
            source = str(stored["hypotheses"][0]["source"])
            record = from_json(stored, load(source, "model.py"), self._inputs.scene, load)
            draft = WrittenModel(source, record, str(done["report"]))
            json.dumps(draft.record and asdict(draft.record.findings))
        except (LookupError, TypeError, ValueError, AttributeError):
            self._sandbox.close()
            raise WorkerLostError(
                "The model damaged its process's answer. Keep it to physics."
            ) from None
        self._drafts, self._present = [*self._drafts, draft], len(self._drafts)

    def _verdict(self, number: int) -> str:
        if not (record := self._drafts[number].record):
            return f"Model {number} has not been fitted."
        findings, lines = record.findings, [f"Model {number}."]
        for row in (formatting.parameter_row(*each) for each in findings.parameters.items()):
            lines.append(f"{row.name} = {row.value} {row.unit} ({row.interval}) {row.note}".strip())
        lines += filter(None, [formatting.starred(findings.parameters.values())])
        lines.append("Errors of forecasts in units of noise, with this model and with none:")
        for name, error in findings.errors.items():
            sizes = (e and e / (findings.noise.get(name) or 1) for e in (error.model, error.bare))
            lines.append(f"  {name} {' and '.join(formatting.figure(size, 2) for size in sizes)}")
        lines += [
            formatting.leftover(findings),
            *map(formatting.stretch, findings.unexplained[:_MOST_LISTED]),
        ]
        return "\n".join([*lines, *findings.warnings])
