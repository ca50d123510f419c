"""The contained side of a run: the toolbox, and all that runs a model's code."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import unmodeled._simulate.compiled.preload  # noqa: F401
from unmodeled._agent import narration
from unmodeled._agent.ablation import Ablation
from unmodeled._agent.event_log import Entry
from unmodeled._agent.registry import toolbox_for
from unmodeled._agent.results import version_from_json
from unmodeled._arm.calls import Call
from unmodeled._errors import InputError
from unmodeled._estimate.posterior.belief import Belief, Hypothesis
from unmodeled._physics.program import Program
from unmodeled._sandbox.child import Link
from unmodeled._simulate.check import check_program
from unmodeled._simulate.compiled.rollout_kernel import rollout_callback
from unmodeled._simulate.system import Stepping
from unmodeled._task.experience import Observation, Outcome, Recording
from unmodeled._task.features import Features
from unmodeled._task.level import Level
from unmodeled._task.world import Progress, Watcher
from unmodeled._tools import calls, result_text

_OF_A_GUESS = 0.02
"""The share of a prior's width that a written value keeps until it is fitted."""


class _RemoteWorld:
    """The parent has the world, and makes only the calls that the agent's tool was given."""

    def __init__(self, link: Link) -> None:
        self._ask = link.ask

    def describe(self) -> Level:
        return self._ask("describe")

    def observe(self) -> Observation:
        return self._ask("observe")

    def episode(self) -> Recording:
        return self._ask("episode")

    def progress(self) -> Progress:
        return self._ask("progress")

    def reset(self) -> Observation:
        return self._ask("reset")

    def next_level(self) -> Level | None:
        return self._ask("next_level")

    def act(
        self,
        action: Call | Sequence[float],
        poses: Mapping[str, ArrayLike] = {},
        watch: Watcher | None = None,
    ) -> Outcome:
        reply = self._ask("act", {name: np.asarray(pose).tolist() for name, pose in poses.items()})
        while isinstance(reply, Observation):
            reply = self._ask("seen", bool(watch and watch(reply)))
        return reply


class Workbench:
    """It takes up a run from the `episodes` and `saved` versions that the parent kept."""

    def __init__(
        self,
        link: Link,
        episodes: Sequence[Recording],
        saved: Sequence[Mapping[str, Any]],
        present: int,
        ablation: Ablation,
        truth: tuple[str, Mapping[str, float]] | None,
    ) -> None:
        rollout_callback()  # Compiling must not count toward a call's time limit.
        self._link, self._told = link, False
        self._tools = tools = toolbox_for(
            *(ablation, _RemoteWorld(link), len(saved)),
            start_from=Program.from_source(truth[0]) if truth else None,
            known=truth[1] if truth else None,
            narrator=self._tell,
        )
        for episode in episodes:
            tools.experience.keep(episode)
        for each in saved[1:]:
            belief, version = each["belief"], version_from_json(each)
            draws = {name: np.array(values) for name, values in belief["draws"].items()}
            program = Program.from_source(belief["source"])
            stepping = Stepping(belief["period"], belief.get("substeps", 1))
            whole = Hypothesis(program, 1.0, stepping, belief["best"], draws, belief["count"])
            restored = Belief((whole,), self._level.bare_channels, {})
            tools.models.add(restored, version.source, version.parameters, version.residuals)
        tools.models.adopt(present)
        self._sent, self._told = len(saved), True

    def _tell(self, entry: Entry) -> None:
        if self._told:
            self._link.ask("tell", entry.kind, entry.text)

    def use(self, tool: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """A tool's text, the calls that it rehearsed, and the versions that the parent lacks."""
        self._rehearsed, models = list[Call](), self._tools.models
        before = models.present.number
        try:
            text = getattr(self, tool)(**arguments)
        except Exception:
            models.adopt(before)
            raise
        new = []
        for version in models.versions[self._sent :]:
            own = models.belief_in(version.number).hypotheses[0]
            draws = {name: values.tolist() for name, values in own.draws.items()}
            belief = {
                "source": own.program.source,
                "period": own.stepping.interval,
                "substeps": own.stepping.substeps,
                "count": own.count,
            }
            new.append({**asdict(version), "belief": {**belief, "best": own.best, "draws": draws}})
        self._sent, present = len(models.versions), models.present.number
        rehearsed = list(map(str, self._rehearsed))
        return {"text": text, "versions": new, "present": present, "rehearsed": rehearsed}

    def start(self) -> str:
        return ""

    def suit_the_level(self) -> str:
        """A model with no scene may speak of things that are no longer there."""
        try:
            check_program(self._level.system(self._program))
        except InputError:
            self._tools.adopt(0)
        return ""

    @property
    def _level(self) -> Level:
        return self._tools.modelled(self._tools.episode()).level

    @property
    def _program(self) -> Program:
        return self._tools.models.program

    def write_model(self, source: str) -> str:
        tools = self._tools
        version = tools.models.write(Program.from_source(source), self._level, doubt=_OF_A_GUESS)
        tools.journal.tell("model", narration.version(version, "as it was written."))
        names = ", ".join(version.mechanisms) or "no mechanism"
        until = " until you `fit`" * tools.ablation.fitting
        return f"Model {version.number} is in use, with {names}. Its guesses stand{until}."

    def use_model(self, version: int) -> str:
        return result_text.version(self._tools.adopt(version))

    def fit(self) -> str:
        return result_text.version(self._tools.fit())

    def search(self, keep: bool) -> str:
        self._tools.models.written = self._program if keep else Program.from_source()
        return result_text.version(self._tools.fit(search=True, afresh=True), source=True)

    def act(self, calls: Sequence[Call], reason: str, watch: bool) -> str:
        now = self._tools.observe()
        acted = self._tools.act(calls, reason, for_the_goal=watch)
        return result_text.acted(acted, calls, now, watch)

    def rehearse(self, calls: Sequence[Call], quick: bool) -> str:
        self._rehearsed += calls
        return self._verdict(self._tools.rehearse(calls, sketch=quick))

    def plan(self) -> str:
        if (plan := self._tools.plan()).needed != plan.calls:
            plan = self._tools.rehearse(plan.needed, sketch=not self._needs_the_arm(plan.needed))
        self._rehearsed += plan.calls
        none = "No plan that works was found. This came nearest:\n" * (plan.chance == 0)
        return f"{none}{calls.written(plan.calls)}\n{self._verdict(plan)}"

    def _needs_the_arm(self, calls: Sequence[Call]) -> bool:
        return self._tools.belief_state().needs_the_arm(calls)

    def suggest(self) -> str:
        trial = self._tools.suggest()
        return f"{calls.written(trial.calls)}\nThis is {trial.reason}."

    def _verdict(self, plan: Any) -> str:
        features = Features(self._level)
        noise = {name: features.noise(name) for name in features.plain}
        return result_text.rehearsed(plan, self._tools.observe(), noise)
