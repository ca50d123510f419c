"""A run that is played through tools. Its world stays here, and its models' code runs elsewhere."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, get_args

import numpy as np

from unmodeled._agent.event_log import Entry, EventLog, Kind, Narrator
from unmodeled._agent.experience import Experience
from unmodeled._agent.registry import AGENTS, Agent
from unmodeled._agent.results import Version, version_from_json
from unmodeled._agent.sceneless import can_model
from unmodeled._api.common import PathLike, check_seed
from unmodeled._api.runs import run_folder
from unmodeled._api.runs.names import find_world, located, opening
from unmodeled._api.runs.result import Run, played
from unmodeled._api.tool_use.environment_server import EnvironmentServer
from unmodeled._api.tool_use.saved_play import STATE, TRANSCRIPT, Saved, Terms
from unmodeled._arm.calls import Call
from unmodeled._errors import InputError, choices
from unmodeled._files import exclusively
from unmodeled._llm.usage import Usage
from unmodeled._logs.log import EULER
from unmodeled._physics.program import read_source
from unmodeled._sandbox.sandbox import Sandbox, WorkerLostError
from unmodeled._simulate.cores import thread_count
from unmodeled._task.experience import Recording
from unmodeled._task.features import Features
from unmodeled._task.simulated import SimulatedWorld
from unmodeled._tools import catalogue, level_text, result_text
from unmodeled._tools.calls import parse
from unmodeled._tools.definition import Result, use
from unmodeled._tools.tables import Excerpt

_TURNED = 10.0
SECONDS = {"write_model": 20.0, "act": 300.0, "rehearse": 300.0, "": 900.0}
"""How long each tool may run a model's code."""


def _agent(terms: Terms) -> Agent:
    """An outside player has every tool."""
    return AGENTS.get(terms.agent, AGENTS["empiric"])


class Play:
    """A `Desk`, with a method for each of its tools. Everything is saved after every call."""

    def __init__(self, saved: Saved, folder: Path, narrator: Narrator | None) -> None:
        self._saved, self._folder, self._clock = saved, folder, time.monotonic()
        terms, self.usage = saved.terms, Usage(**saved.usage)
        blueprint = find_world(terms.world)
        tasks = blueprint.tasks(terms.seed)
        if not terms.outline:
            tasks = tuple(replace(task, level=replace(task.level, outline=())) for task in tasks)
        agent = _agent(terms)
        self._ablation, self._truth = agent.ablation, opening(agent, tasks, None)
        self.prompt, self.tools = catalogue.for_play(agent.ablation)
        self._outlined = any(task.level.outline for task in tasks)
        self._world = SimulatedWorld(tasks, blueprint.budget, terms.seed)
        self._server, self._journal = (
            EnvironmentServer(self._world, saved.moves),
            EventLog(self._world, narrator),
        )
        self._journal.entries += [Entry(**entry) for entry in saved.journal]
        own_file = [Path(terms.world.rpartition(":")[0])] * (":" in terms.world)
        self._sandbox = Sandbox(
            "unmodeled._tools.workbench:Workbench",
            self._handed_over,
            self._answer,
            hidden=[folder.absolute(), *own_file],
            threads=thread_count(),
        )

    @classmethod
    @contextmanager
    def begun(
        cls,
        terms: Terms,
        folder: Path,
        *,
        force: bool = False,
        start_from: PathLike | None = None,
        narrator: Narrator | None = None,
    ) -> Iterator["Play"]:
        """An unfinished run in `folder` is taken up, if it is on the same terms."""
        check_seed(terms.seed)
        if start_from:
            opening(_agent(terms), (), start_from)
        terms, source = (
            replace(terms, world=located(terms.world)),
            start_from and read_source(start_from),
        )
        earlier = Saved.read(folder) if (folder / STATE).is_file() and not force else None
        if not (earlier and earlier.terms == terms and not earlier.finished):
            run_folder.check_destination(folder, force=force, start_from=start_from)
            earlier = None
        play = cls(earlier or Saved(terms), folder, narrator)
        with exclusively(folder):
            try:
                if not earlier:
                    play._begin(str(source or ""))
                yield play
            finally:
                play._sandbox.close()

    def _begin(self, source: str) -> None:
        self._tell_level()
        self._contained("start")
        if source:
            self.write_model(source)
        (self._folder / TRANSCRIPT).unlink(missing_ok=True)
        self._save()

    @property
    def finished(self) -> bool:
        return self._saved.finished

    def briefing(self) -> str:
        return self.describe()

    def call(self, name: str, arguments: Mapping[str, Any]) -> Result:
        try:
            return use(self, name, arguments)
        finally:
            self._save()

    def record(self, **entry: Any) -> None:
        with (self._folder / TRANSCRIPT).open("a", encoding="utf-8") as file:
            print(json.dumps({"step": self._world.progress().steps, **entry}), file=file)

    @property
    def experience(self) -> Experience:
        return self._server.experience

    def hear(self, kind: Kind, text: str) -> None:
        self._journal.tell(kind, text)

    def summarised(self, stopped: str = "") -> Run:
        """Write the run's logs, models and report, as things stand."""
        self._save()
        terms, progress, experience = (
            self._saved.terms,
            self._world.progress(),
            self._server.experience,
        )
        versions = tuple(map(version_from_json, self._saved.versions))
        result = Run(
            *(terms.world, terms.agent, terms.seed, self._saved.seconds, progress.budget),
            *(played(progress, experience), versions[self._saved.present], versions),
            *(tuple(self._journal.entries), self._outlined, terms.llm),
            self.usage if terms.llm else None,
            stopped,
        )
        run_folder.write_folder(self._folder, result, experience, {})
        return result

    def describe(self) -> str:
        level, version = (
            level_text.level(self._world.describe(), self._world.progress()),
            self._version(),
        )
        model = (
            f"Model {version.number} is in use: {', '.join(version.mechanisms) or 'no mechanism'}."
        )
        logs = f"Logs: {', '.join(self._server.experience.episodes)}"
        parts = [level, self.observe(), logs, *[model] * self._ablation.models]
        return "\n".join([*parts, level_text.journal(self._saved.notes)])

    def observe(self) -> str:
        return "\n".join(
            [level_text.present(self._world.episode()), level_text.standing(self._world.progress())]
        )

    def scene(self) -> str:
        return self._world.describe().bare_scene or "There is no scene. Every channel is a reading."

    def guide(self) -> str:
        return catalogue.text("guide")

    def history(self, log: str, **rows: Any) -> str:
        episode, excerpt = self._excerpt(log, rows)
        locked = any(
            np.abs(v).max() > 1.4 for n, v in excerpt.columns.items() if n.endswith(".pitch")
        )
        note = "\nAt a pitch of ±1.57, roll and yaw mean nothing apart. `observe` says it plainly."
        return (
            f"{excerpt.table()}{note * locked}\n{level_text.events(episode.events, excerpt.rows)}"
        )

    def plot(self, log: str, **rows: Any) -> Result:
        episode, excerpt = self._excerpt(log, rows)
        text = f"{excerpt.heading}\n{level_text.events(episode.events, excerpt.rows)}"
        return Result(text, picture=excerpt.picture())

    def note(self, text: str) -> str:
        self._saved.notes.append(text)
        self._journal.tell("thought", text)
        return "Noted. `describe` shows your journal."

    def model(self, version: int) -> str:
        return result_text.version(self._version(version), source=True)

    def write_model(self, source: str) -> str:
        return self._contained("write_model", source=source)

    def use_model(self, version: int) -> str:
        return self._contained("use_model", version=version)

    def fit(self) -> str:
        return self._contained("fit")

    def search(self, keep: bool) -> str:
        return self._contained("search", keep=keep)

    def rehearse(self, calls: str, quick: bool) -> str:
        return self._contained("rehearse", calls=self._calls(calls), quick=quick)

    def plan(self) -> str:
        return self._contained("plan")

    def suggest(self) -> str:
        return self._contained("suggest")

    def act(self, calls: str, reason: str, watch: bool, anyway: bool) -> str:
        parsed = self._calls(calls)
        new = [c for c in parsed if c.skill != "wait" and str(c) not in self._saved.rehearsed]
        level = self._world.describe()
        rehearsable = self._ablation.models and (self._ablation.scene or can_model(level))
        if new and level.test and rehearsable and not anyway:
            raise InputError(
                f"Careful: the test cannot be reset, and {new[0]} has not been rehearsed in it. "
                "Nothing was done. `rehearse` these calls first, or give the option `anyway`."
            )
        self._server.allowed = list(parsed)
        try:
            told = self._contained("act", calls=parsed, reason=reason, watch=watch)
        except WorkerLostError as error:
            raise InputError(f"{error} Some calls may have been made.\n{self.observe()}") from None
        finally:
            self._server.allowed = []
        return f"{told}\n{self.observe()}"

    def reset(self) -> str:
        self._server.begin_again(next_level=False)
        self._journal.tell("skill", "reset")
        return self.observe()

    def next_level(self, anyway: bool) -> str:
        progress = self._world.progress()
        if not (progress.levels[progress.level].solved or anyway or not progress.left):
            raise InputError(
                "Careful: this level is not solved, and you cannot come back to it. Nothing was "
                "done. To give it up, use the option `anyway`."
            )
        if progress.level + 1 == len(progress.levels) or not progress.left:
            self._saved.finished = True
            solved = sum(level.solved for level in self.summarised().levels)
            levels = f"{solved} of {len(progress.levels)} levels"
            return f"The run is over: {levels} solved, in {progress.steps} steps."
        self._server.begin_again(next_level=True)
        self._saved.rehearsed.clear()
        self._tell_level()
        if self._ablation.models and not self._ablation.scene:
            self._contained("suit_the_level")
        return self.describe()

    def _tell_level(self) -> None:
        level = self._world.describe()
        self._journal.tell("level", f"Level {level.name}. {level.goal.text}")

    def _calls(self, text: str) -> tuple[Call, ...]:
        return parse(text, self._world.describe().offers)

    def _version(self, number: int = -1) -> Version:
        if not -1 <= number < (count := len(self._saved.versions)):
            raise InputError(f"There is no version {number}. Give one from 0 to {count - 1}.")
        return version_from_json(
            self._saved.versions[self._saved.present if number < 0 else number]
        )

    def _excerpt(self, name: str, rows: Mapping[str, Any]) -> tuple[Recording, Excerpt]:
        episodes = self._server.experience.episodes
        # A fit names the stretches of an episode by their first rows.
        found = [known for known in episodes if name == known or name.startswith(f"{known}-")]
        if name and not found:
            raise InputError(f"There is no log {name!r}. {choices(name, episodes, 'logs')}")
        episode = episodes[found[0]] if found else self._world.episode()
        features = Features(episode.level)
        noise = {c.name: features.noise(c.name) for c in episode.level.bare_channels}
        # Roll and yaw wander when a thing stands on end, so its axes say whether it has turned.
        axes = features.of(episode.log.channels, episode.log.values.T)
        for name in features.things:
            own = axes[np.array(features.names) == f"{name}.orientation"]
            if not (np.ptp(own, axis=1) > _TURNED).any():
                noise = {n: s for n, s in noise.items() if n not in [f"{name}.{a}" for a in EULER]}
        return episode, Excerpt.of(episode.log, noise, **rows)

    def _handed_over(self) -> tuple[Any, ...]:
        episodes, saved, truth = list(self.experience.episodes.values()), self._saved, self._truth
        given = truth and (truth[0].source, truth[1])
        return episodes, saved.versions, saved.present, self._ablation, given

    def _answer(self, what: str, arguments: list[Any]) -> Any:
        if what == "tell" and arguments[0] in get_args(Kind):
            return self._journal.tell(arguments[0], str(arguments[1]))
        return self._server.answer(what, arguments, self._sandbox.converse)

    def _contained(self, tool: str, **arguments: Any) -> str:
        done = self._sandbox.call("use", tool, arguments, seconds=SECONDS.get(tool, SECONDS[""]))
        try:
            versions, present = [*self._saved.versions, *done["versions"]], int(done["present"])
            if [version_from_json(v).number for v in versions] != [*range(len(versions))]:
                raise ValueError
            result_text.version(version_from_json(versions[present]))
            self._saved.rehearsed += map(str, done["rehearsed"])
            self._saved.versions, self._saved.present = versions, present
            return str(done["text"])
        except (LookupError, TypeError, ValueError, AttributeError):
            self._sandbox.close()
            raise WorkerLostError(
                "The model damaged its process's answer. Keep it to physics."
            ) from None

    def _save(self) -> None:
        saved, now = self._saved, time.monotonic()
        saved.seconds, self._clock = saved.seconds + now - self._clock, now
        saved.journal, saved.usage = list(map(asdict, self._journal.entries)), asdict(self.usage)
        saved.write(self._folder)
