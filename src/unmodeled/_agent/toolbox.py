"""Every operation that an agent has. Arguments and results are plain data."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from unmodeled._agent import words
from unmodeled._agent.acting import carry_out
from unmodeled._agent.drift import adrift
from unmodeled._agent.foresight import Promise, foreseen
from unmodeled._agent.journal import Journal, Narrator
from unmodeled._agent.means import EVERYTHING, Means
from unmodeled._agent.models import Models
from unmodeled._agent.monitor import Monitor, Unwatched
from unmodeled._agent.notebook import Notebook
from unmodeled._agent.results import Acted, Gaps, Rehearsed, Residual, Suggestion, Version
from unmodeled._agent.sighting import sightings
from unmodeled._agent.state import outlook
from unmodeled._agent.trials import gaps_in, next_trial
from unmodeled._errors import InputError, choices
from unmodeled._physics.program import Program
from unmodeled._planning.skills.outlook import Outlook
from unmodeled._planning.skills.planner import find_plan
from unmodeled._robot.calls import Call, offer_for
from unmodeled._task.experience import Episode, Observation
from unmodeled._task.level import Level
from unmodeled._task.world import OutOfStepsError, Progress, World

_DRAWS_TO_SEARCH, _DRAWS_TO_JUDGE, _DRAWS_TO_WATCH = 48, 32, 32
_BODY_CALLS_TO_JUDGE = 900
# A plan that cannot be corrected on the way must also work if every value is this much further off.
_DOUBT = 0.06


class Toolbox:
    """One run in one world. Only `act` and `reset` cost steps. A bad request raises InputError.

    `journal`, `notebook` and `models` are the run's record, for whoever writes it out.
    """

    def __init__(
        self,
        world: World,
        seed: int = 0,
        *,
        start_from: Program | None = None,
        known: Mapping[str, float] | None = None,
        narrator: Narrator | None = None,
        means: Means = EVERYTHING,
    ) -> None:
        """With `known` values, of its parameters and the engine's, `start_from` is in no doubt."""
        self._world, self.means, self.rng = world, means, np.random.default_rng([seed, 2])
        self.journal, self.notebook = Journal(world, narrator), Notebook()
        self.models, self._plans = Models(self.rng, means), list[Rehearsed]()
        first = self.models.write(start_from or Program.from_source(), self.modelled, known)
        self._begin_level()
        how = "as it was given." if start_from else "nothing is added to what the level describes."
        self.journal.tell("model", words.version(first, how))

    @property
    def modelled(self) -> Level:
        """The level as models see it."""
        return self.describe()

    @property
    def evidence(self) -> Notebook:
        """The experience that models are fitted to."""
        return self.notebook

    @property
    def _foresees(self) -> bool:
        return self.means.models

    def describe(self) -> Level:
        """The present level: its goal, base scene, noise and legal calls."""
        return self._world.describe()

    def progress(self) -> Progress:
        return self._world.progress()

    def observe(self) -> Observation:
        """Every channel at the present step, as measured."""
        return self._world.observe()

    def episode(self) -> Episode:
        """All that was measured since the last reset. Its `columns` has each channel by name."""
        return self._world.episode()

    def busy(self) -> tuple[str, ...]:
        """The timers that are running, and the things, held ones aside, not yet seen to rest."""
        now, cell = self.observe(), self.describe().cell
        switches = zip(cell.switches if cell else (), now.switches, strict=True)
        timers = [switch.name for switch, state in switches if 0 < state.left < np.inf]
        held, seen = now.hand and now.hand.held, sightings(self._world.episode())
        return (*timers, *(name for name in seen if not seen[name].resting and name != held))

    def adrift(self) -> tuple[str, ...]:
        """The things that move by themselves, out of the arm's reach."""
        return tuple(thing.name for thing in adrift(self._world.episode()))

    def say(self, thought: str) -> None:
        self.journal.tell("thought", thought)

    def act(self, calls: Sequence[Call], reason: str = "", *, for_the_goal: bool = False) -> Acted:
        """Make calls until one fails. Those `for_the_goal` also stop on success or a surprise."""
        self._check(calls)
        if not self.progress().left:
            raise OutOfStepsError(self.progress().budget)
        forecast = self._outlook(_DRAWS_TO_WATCH).in_every_draw(calls) if self._foresees else None
        monitor, now = (
            Monitor(self.describe(), forecast) if forecast else Unwatched(),
            self.observe(),
        )
        acted = carry_out(
            self._world,
            calls,
            monitor,
            self.journal,
            reason,
            for_the_goal=for_the_goal,
            before_each=self.notebook.expect,
        )
        self.notebook.keep(episode := self._world.episode())
        if forecast:
            self.notebook.foresights.append(foreseen(forecast, episode, now.row))
        for plan in (p for p in self._plans if p.calls[: len(calls)] == tuple(calls)):
            self.notebook.promises.append(Promise(episode.log.name, now.step, plan.chance))
            break
        self._plans.clear()
        return acted

    def reset(self) -> Observation:
        """Start a training level again."""
        now = self._world.reset()
        self.journal.tell("skill", "reset")
        return now

    def next_level(self) -> Level | None:
        """Leave this level for good. After the last there is None."""
        if level := self._world.next_level():
            self._begin_level()
        return level

    def model(self) -> Version:
        """The version in use."""
        return self.models.present

    def write_model(self, source: str) -> Version:
        """Use this model file, unfitted. Later searches add to it."""
        version = self.models.write(Program.from_source(source), self.modelled)
        self.journal.tell("model", words.version(version, "as it was written."))
        return version

    def logs(self) -> dict[str, str]:
        """The logs that are learned from, oldest first, each with the name of its level."""
        return {name: stretch.level.name for name, stretch in self.evidence.trusted.items()}

    def fit(self, *, search: bool = False, logs: Sequence[str] | None = None) -> Version:
        """Fit the model to `logs`, or all of them. With `search`, rewrite it to explain them."""
        names = self._known(list(self.logs()) if logs is None else logs)
        evidence = self.evidence
        if not (names or evidence.with_readings):
            raise InputError("There is no log in which anything happened. Act first.")
        episodes, search = evidence.with_readings, search and self.means.mechanisms
        stretches, known = evidence.stretches, self.model().mechanisms
        version = self.models.fit(
            [stretches[name] for name in names], episodes, evidence.pushes, search=search
        )
        how = f"{'rewritten from' if search else 'refitted to'} {words.logs(names or episodes)}."
        self.journal.tell("model", words.version(version, how, {} if search else known))
        if why := self.models.refutation:
            self.say(words.refuted([name for name in known if name not in version.mechanisms], why))
        return version

    def residuals(self) -> tuple[Residual, ...]:
        """How well the version in use explains each log that it was fitted to."""
        return self.model().residuals

    def adopt(self, version: int) -> Version:
        """Go back to another version of the model."""
        if version != self.model().number:
            self.models.adopt(version)
            self.journal.tell("model", f"Back to model {version}.")
        return self.model()

    def isolate(self, step: int) -> tuple[str, ...]:
        """The logs of this episode from a step of the run on. Raw actions are cut there."""
        episode = self._world.episode()
        row = episode.last.row - (episode.last.step - step)
        if not 0 < row <= episode.last.row:
            first = episode.last.step - episode.last.row + 1
            raise InputError(f"Step {step} is not in this episode, which began with step {first}.")
        return self.notebook.isolate(episode, row)

    def set_aside(self, logs: Sequence[str]) -> None:
        """Learn from these logs no longer."""
        if names := self._known(logs):
            self.notebook.aside |= set(names)
            self.journal.tell("model", f"Set aside {words.logs(names)}: {', '.join(names)}.")

    def rehearse(self, calls: Sequence[Call], *, sketch: bool = False) -> Rehearsed:
        """What calls would do from here, in draws that no search has used.

        A `sketch` leaves out the arm, and is several times as quick.
        """
        self._check(calls)
        bodies = 1 + len(self.describe().things)
        count = _DRAWS_TO_JUDGE if sketch else _BODY_CALLS_TO_JUDGE // (bodies * len(calls))
        raw = not self.describe().cell
        fresh = self._outlook(
            _DRAWS_TO_JUDGE if raw else min(max(count, 8), _DRAWS_TO_JUDGE), held_out=True
        )
        tried = fresh.in_every_draw(calls, sketch=sketch)
        last = np.maximum((tried.ends >= 0).sum(axis=0) - 1, 0).tolist()
        causes = Counter((at, why) for at, why in zip(last, tried.failures, strict=True) if why)
        failures = {f"{calls[at]} fails: {why}": n / fresh.count for (at, why), n in causes.items()}
        ends = {
            name: tuple(np.quantile(tried.final(name), [0.05, 0.5, 0.95]).tolist())
            for name in fresh.features.plain
        }
        chance, steps = float(tried.success.mean()), int(np.median(tried.steps))
        return Rehearsed(tuple(calls), chance, steps, failures, ends)

    def plan(self, earlier: Sequence[Call] = ()) -> Rehearsed:
        """The plan most likely to reach the goal from here, starting from an `earlier` one."""
        level = self.describe()
        doubt = _DOUBT if level.cell and not (earlier or level.steered) else 0
        doubt *= self.means.doubt
        calls = find_plan(self._outlook(_DRAWS_TO_SEARCH, doubt=doubt), self.rng, earlier)
        plan = self.rehearse(calls, sketch=bool(earlier))
        if plan.calls != tuple(earlier):
            self.say(words.plan(plan))
        if not earlier:
            self._plans.insert(0, plan)
        return plan

    def gaps(self) -> Gaps:
        """What has never been tried, or never been seen to move."""
        return gaps_in(self.notebook, self.describe(), self.models.inputs)

    def suggest(self) -> Suggestion:
        """The trial that should teach most for its steps, from here."""
        draws = self._outlook(_DRAWS_TO_JUDGE // 2, scatter=False)
        puzzles = {r.channel.partition(".")[0] for r in self.residuals() if not r.explained}
        puzzles, gaps = puzzles.intersection(draws.features.objects), self.gaps()
        return next_trial(
            self.notebook, gaps, draws, sorted(puzzles), lambda: self.plan().calls, self.rng
        )

    def _outlook(self, count: int, **options: Any) -> Outlook:
        return outlook(self._world.episode(), self.models.belief, count, self.rng, **options)

    def _begin_level(self) -> None:
        level = self.describe()
        self.journal.tell("level", f"Level {level.name}. {level.goal.text}")

    def _check(self, calls: Sequence[Call]) -> None:
        if not isinstance(calls, Sequence) or not all(isinstance(call, Call) for call in calls):
            raise InputError("Give the calls as a list, as in [Call(skill, objects, arguments)].")
        if not calls:
            raise InputError("There are no calls. Give at least one.")
        offers = self.describe().offers
        for call in calls:
            offer_for(call, offers)

    def _known(self, logs: Sequence[str]) -> list[str]:
        known = self.evidence.stretches
        for name in logs:
            if name not in known:
                raise InputError(f"There is no log {name!r}. {choices(name, known, 'logs')}")
        return list(logs)
