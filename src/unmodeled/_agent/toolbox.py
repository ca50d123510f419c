"""Every operation that an agent has. Arguments and results are plain data."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from unmodeled._agent import narration
from unmodeled._agent.ablation import EVERYTHING, Ablation
from unmodeled._agent.acting import carry_out
from unmodeled._agent.event_log import EventLog, Narrator
from unmodeled._agent.experience import Experience
from unmodeled._agent.forecasts import PredictedSuccess, foreseen
from unmodeled._agent.measurements import measured_poses
from unmodeled._agent.models import Models
from unmodeled._agent.monitor import Monitor, NoMonitor
from unmodeled._agent.results import Acted, Gaps, PlanEvaluation, Residual, SuggestedTrial, Version
from unmodeled._agent.state_estimate import belief_state
from unmodeled._agent.time_limit import TimeLimit
from unmodeled._arm.calls import Call, offer_for
from unmodeled._errors import InputError, choices
from unmodeled._estimate.budget import Budget
from unmodeled._physics.program import Program
from unmodeled._planning.skills.belief_state import BeliefState
from unmodeled._planning.skills.experiments import find_experiment
from unmodeled._planning.skills.landmarks import Layout
from unmodeled._planning.skills.planner import REPAIR, SEARCH, Hint, Planner
from unmodeled._planning.skills.samplers import Sampler
from unmodeled._planning.skills.trimming import until_the_goal
from unmodeled._planning.skills.variation import Variation
from unmodeled._task.conditions import channels_of
from unmodeled._task.experience import Observation, Recording
from unmodeled._task.features import Features
from unmodeled._task.level import Level
from unmodeled._task.world import OutOfStepsError, Progress, World

DRAWS, EFFORT = 40, 0.45
"""Of the state, half to search with and half to judge. And `--effort`: an agent learns often."""
_BODY_CALLS_WITH_THE_ARM, _STANDS = 900, 0.9
_HINTS = 3
"""A search begins with so many of the last plans that did more than wait."""


class Toolbox:
    """One run in one world. Only `act` and `reset` cost steps. A bad request raises InputError.

    `journal`, `experience` and `models` are the run's record, for whoever writes it out.
    """

    def __init__(
        self,
        world: World,
        seed: int = 0,
        *,
        start_from: Program | None = None,
        known: Mapping[str, float] | None = None,
        narrator: Narrator | None = None,
        ablation: Ablation = EVERYTHING,
        limit: TimeLimit | None = None,
    ) -> None:
        """With `known` values, of its parameters and the engine's, `start_from` is in no doubt."""
        self._world, self.ablation, self.rng = world, ablation, np.random.default_rng([seed, 2])
        self.journal, self.experience = EventLog(world, narrator), Experience()
        self.models, self.limit = Models(self.rng, ablation), limit or TimeLimit()
        self._plans, self._failed = list[PlanEvaluation](), list[Sequence[Call]]()
        self._hints, self._leads = list[Hint](), list[Sequence[Call]]()
        self._asked: object = None
        self._done = list[Call]()
        self._known = known is not None or not ablation.doubt
        self._episode: Recording | None = None
        self._belief: tuple[tuple[Recording, int], BeliefState] | None = None
        program = start_from or Program.from_source()
        first = self.models.write(program, self.modelled(self.episode()).level, known)
        self._begin_level()
        how = "as it was given." if start_from else "nothing is added to what the level describes."
        self.journal.tell("model", narration.version(first, how))

    def modelled(self, episode: Recording) -> Recording:
        """As models see it."""
        level = episode.level
        if level.outline and not self.ablation.outline:
            return replace(episode, level=replace(level, outline=()))
        return episode

    @property
    def evidence(self) -> Experience:
        """What models are fitted to."""
        return self.experience

    def can_roll_out(self, calls: Sequence[Call]) -> bool:
        return self.ablation.models

    def describe(self) -> Level:
        """The present level: its goal, base scene, noise and legal calls."""
        return self._world.describe()

    def progress(self) -> Progress:
        return self._world.progress()

    def observe(self) -> Observation:
        """Every channel at the present step, as measured."""
        return self._world.observe()

    def episode(self) -> Recording:
        """All that was measured since the last reset. Its `columns` has each channel by name."""
        known = self._episode
        if not (
            known and known.last == self.observe() and known.level.name == self.describe().name
        ):
            known = self._episode = self._world.episode()
        return known

    def noise(self) -> dict[str, float]:
        """By channel. A model may miss an exact reading by a little, and that counts as noise."""
        level, allowed = self.describe(), self.evidence.noise()
        stated = Features(level).noise
        return {c.name: allowed.get(c.part or c.name, stated(c.name)) for c in level.bare_channels}

    def busy(self) -> tuple[str, ...]:
        """The timers that are running, and the things, held ones aside, not yet seen to rest."""
        now, cell = self.observe(), self.describe().cell
        switches = zip(cell.switches if cell else (), now.switches, strict=True)
        return (*(s.name for s, state in switches if 0 < state.left < np.inf), *self.adrift())

    def adrift(self) -> tuple[str, ...]:
        """The things that move by themselves."""
        held, seen = (hand := self.observe().hand) and hand.held, measured_poses(self.episode())
        return tuple(name for name in seen if not seen[name].resting and name != held)

    def say(self, thought: str) -> None:
        self.journal.tell("thought", thought)

    def act(self, calls: Sequence[Call], reason: str = "", *, for_the_goal: bool = False) -> Acted:
        """Make calls until one fails. Those `for_the_goal` also stop on success or a surprise."""
        self._check(calls)
        if not self.progress().left:
            raise OutOfStepsError(self.progress().budget)
        now, forecast = self.observe(), None
        if self.can_roll_out(calls):
            belief = self.belief_state()
            forecast = belief.roll_out([calls], belief.some(DRAWS // 2))
        noise = self.noise() | dict.fromkeys(self._beside_the_point() * for_the_goal, np.inf)
        monitor = Monitor(belief.level, forecast, noise) if forecast else NoMonitor()
        try:
            acted = carry_out(
                self._world, calls, monitor, self.journal, reason, for_the_goal=for_the_goal
            )
        finally:
            self.experience.keep(episode := self.episode())
        self._done = [*self._done * bool(now.row), *calls[: acted.done]]
        if acted.solved and for_the_goal and not now.solved:
            self._hints.append((self.modelled(episode).level, tuple(self._done)))
            self._leads = [tuple(self._done)]
        if forecast:
            self.experience.forecasts.append(foreseen(forecast, episode, now.row))
        for plan in [p for p in self._plans if p.calls[0].skill == calls[0].skill][:1]:
            self.experience.predictions.append(
                PredictedSuccess(episode.log.name, now.step, plan.chance)
            )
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
            self.adopt(self.models.latest_for(self.modelled(self.episode()).level))
        return level

    def model(self) -> Version:
        """The version in use."""
        return self.models.present

    def write_model(self, source: str) -> Version:
        """Use this model file, unfitted. Later searches add to it."""
        version = self.models.write(
            Program.from_source(source), self.modelled(self.episode()).level
        )
        self.journal.tell("model", narration.version(version, "as it was written."))
        return version

    def logs(self) -> dict[str, str]:
        """The logs that are learned from, oldest first, each with the name of its level."""
        evidence = self.evidence
        return {n: level.name for n, (level, _) in evidence.logs.items() if n not in evidence.aside}

    def fit(
        self,
        *,
        search: bool = False,
        logs: Sequence[str] | None = None,
        afresh: bool = False,
        effort: float = EFFORT,
    ) -> Version:
        """Fit the model to `logs`, or all of them. With `search`, rewrite it to explain them.

        A search goes on from what the last one found, unless it is to begin `afresh`.
        """
        if not (names := self._among_the_logs(list(self.logs()) if logs is None else logs)):
            raise InputError("There is no log in which anything happened. Act first.")
        evidence, known = self.evidence, self.model().mechanisms
        levels = {name: level.name for name, (level, _) in evidence.logs.items()}
        budget = Budget(listener=lambda *_: self.limit.spend(), effort=effort)
        data, substeps = evidence.data(names), self.describe().substeps
        with self.limit.learning():
            version = self.models.learn(
                data, levels, budget, search=search, afresh=afresh, substeps=substeps
            )
        self.limit.spend(budget.spent)
        how = f"{'rewritten from' if search else 'refitted to'} {narration.logs(names)}."
        self.journal.tell("model", narration.version(version, how, {} if search else known))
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
        """Make this episode from a step of the run on a log of its own, and give its name."""
        episode = self.episode()
        row = episode.last.row - (episode.last.step - step)
        if not 0 < row <= episode.last.row:
            first = episode.last.step - episode.last.row + 1
            raise InputError(f"Step {step} is not in this episode, which began with step {first}.")
        return self.experience.isolate(episode, row)

    def set_aside(self, logs: Sequence[str]) -> None:
        """Learn from these logs no longer."""
        if names := self._among_the_logs(logs):
            self.experience.aside |= set(names)
            self.journal.tell("model", f"Set aside {narration.logs(names)}: {', '.join(names)}.")

    def rehearse(self, calls: Sequence[Call], *, sketch: bool = False) -> PlanEvaluation:
        """What calls would do from here, in draws that no search has used.

        A `sketch` leaves out the arm, and is many times as quick.
        """
        self._check(calls)
        fresh = self.belief_state().half(1)
        for call in calls:
            offer_for(call, fresh.level.offers)
        affordable = _BODY_CALLS_WITH_THE_ARM // ((1 + len(fresh.level.things)) * len(calls))
        draws = fresh.some(DRAWS if sketch or not fresh.level.cell else max(affordable, 8))
        tried = fresh.roll_out([calls], draws, kinematic=sketch or not fresh.level.bare_scene)
        last = np.maximum((tried.ends >= 0).sum(axis=0) - 1, 0).tolist()
        causes = Counter((at, why) for at, why in zip(last, tried.failures, strict=True) if why)
        failures = {f"{calls[at]} fails: {why}": n / len(draws) for (at, why), n in causes.items()}
        ends = {
            name: tuple(np.quantile(tried.final(name), [0.05, 0.5, 0.95]).tolist())
            for name in fresh.features.plain
        }
        whole = tried.steps[(tried.ends >= 0).all(axis=0)]
        steps, share = np.median(whole if len(whole) else tried.steps), float(tried.success.mean())
        chance, margin = share * self.model().explained, float(np.median(tried.margin))
        needed = until_the_goal(calls, tried)
        return PlanEvaluation((*calls,), chance, int(steps), failures, ends, share, margin, needed)

    def plan(self, earlier: Sequence[Call] = ()) -> PlanEvaluation:
        """The plan most likely to reach the goal from here, or a repair of an `earlier` one.

        None that was `given_up` is found again. Asked again before any step is taken, it searches
        in another draw than the likeliest, or repairs with the effort of a whole search.
        """
        if earlier and (plan := self.rehearse(earlier, sketch=True)).share >= _STANDS:
            return plan
        belief, evidence = self.belief_state().half(0), self.evidence
        asked = self._belief and self._belief[0], bool(earlier)
        again, self._asked = asked == self._asked, asked
        if again and not earlier:
            belief = belief.as_if(int(self.rng.integers(belief.count)))
        known = ((), ()) if earlier else (self._failed, self._hints[-_HINTS:])
        planner = Planner(belief, self.variation(belief.past), evidence.tested(belief.past), *known)
        calls = planner.plan(REPAIR if earlier and not again else SEARCH, [earlier] * bool(earlier))
        plan = self.rehearse(calls, sketch=True)
        if not earlier:
            plan = self.rehearse(calls) if plan.share and belief.needs_the_arm(calls) else plan
            self._plans.insert(0, plan)
            self._hints += [(belief.level, plan.calls)] * (len(plan.calls) > 2 or bool(plan.share))
            self._leads = [plan.calls[:-1]] * (not plan.share and len(plan.calls) > 2)
            self.say(narration.plan(plan))
        return plan

    def give_up(self, calls: Sequence[Call]) -> None:
        """Say that a plan has failed on this level."""
        self._failed.append(tuple(calls))

    def gaps(self) -> Gaps:
        """What has never been tried, or never been seen to move."""
        level, experience = self.describe(), self.experience
        covered = {fact.split(" is ")[0] for pair in experience.coverage() for fact in pair}
        moved = {fact.removesuffix(" moves") for fact, _ in experience.coverage()}
        usable = [s.name for s in level.cell.switches if s.usable] if level.cell else []
        skills = dict.fromkeys(offer.skill for offer in level.offers)
        return Gaps(
            tuple(n for n in (*usable, *(a.name for a in level.inputs)) if n not in covered),
            tuple(skill for skill in skills if not experience.uses(skill)),
            tuple(name for name in Features(level).points if name not in moved),
        )

    def suggest(self) -> SuggestedTrial:
        """The trial that should teach most for its steps, from here."""
        belief, coverage = self.belief_state().half(0), self.evidence.coverage()
        variation, budget = self.variation(belief.past), self.progress().budget
        trial = find_experiment(belief, variation, coverage, budget, self._leads)
        reason = f"to see what happens when {trial.situation}"
        if not trial.is_novel:
            reason = "to settle what the model's draws disagree on most"
        return SuggestedTrial(trial.calls, reason, trial.nats, trial.novelty, trial.steps)

    def variation(self, past: Recording) -> Variation:
        """For plans from the end of an episode."""
        level, poses = past.level, {n: seen.pose for n, seen in measured_poses(past).items()}
        layout = Layout.of(level.cell, poses, past.last.hand.held if past.last.hand else "")
        sampler = Sampler(level, self.evidence.changes(level), self.rng, self.progress().budget)
        return Variation(sampler, layout)

    def belief_state(self) -> BeliefState:
        key = self.episode(), self.model().number
        if not self._belief or self._belief[0] != key:
            moved, known = self.evidence.moved(), self._known
            past, belief, scatter = self.modelled(key[0]), self.models.belief, self.ablation.doubt
            state = belief_state(
                past, belief, DRAWS, self.rng, moved=moved, known=known, scatter=scatter
            )
            self._belief = key, replace(state, spend=self.limit.spend)
        return self._belief[1]

    def _beside_the_point(self) -> list[str]:
        """The readings that the model only reports, and that the goal does not name."""
        level, trace = self.describe(), self.describe().system(self.models.program).trace
        conditions = (*level.goal.reach, *level.goal.keep)
        named = {name for condition in conditions for name in channels_of(condition)}
        reported = trace.effects.reports if trace and self.ablation.models else ()
        return [
            name for name in level.readings if name.casefold() in reported and name not in named
        ]

    def _begin_level(self) -> None:
        level, self._failed, self._leads = self.describe(), [], []
        self.journal.tell("level", f"Level {level.name}. {level.goal.text}")

    def _check(self, calls: Sequence[Call]) -> None:
        if not isinstance(calls, Sequence) or not all(isinstance(call, Call) for call in calls):
            raise InputError("Give the calls as a list, as in [Call(skill, objects, arguments)].")
        if not calls:
            raise InputError("There are no calls. Give at least one.")
        self.limit.spend()
        offers = self.describe().offers
        for call in calls:
            offer_for(call, offers)

    def _among_the_logs(self, logs: Sequence[str]) -> list[str]:
        known = self.evidence.logs
        for name in logs:
            if name not in known:
                raise InputError(f"There is no log {name!r}. {choices(name, known, 'logs')}")
        return list(logs)
