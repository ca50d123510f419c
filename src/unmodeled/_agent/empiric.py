"""The built-in agent: experiment, learn, plan, act and revise, with the toolbox alone."""

from unmodeled._agent.execution import HOPELESS, LIKELY, Executor
from unmodeled._agent.results import PlanEvaluation, SuggestedTrial
from unmodeled._agent.revision import Reviser
from unmodeled._agent.toolbox import Toolbox

_FIRST_TRIALS, _SPARE_TRIALS, _MOST_ATTEMPTS, _HOPELESS_TRIES = 6, 3, 40, 3
_MOST_SPARE_TRIALS, _TO_SPARE = 8, 0.15
"""Spare trials go on while there are surprises, or else for this share of the steps before them."""
_FEW_STEPS, _FOR_A_LOOK = 120, 0.3
"""The second is a share of the run's steps."""
_SECOND_OPINIONS, _ABOUT_AS_WELL = 2, 1.5
"""Fresh searches before a hopeless test, and the factor by which theirs may fit worse."""
_NOVEL, _INFORMATIVE = 1.5, 5.0
"""A trial is worth its steps for so much novelty, or for so many nats."""
_VERY_NOVEL = 11.0
"""The first trials go on for up to twice as long, while they have so much."""


def empiric(tools: Toolbox) -> None:
    """Play every level."""
    reviser = Reviser(tools)
    while True:
        level = _Level(tools, reviser)
        level.test() if tools.describe().test else level.train()
        if not tools.progress().left or not tools.next_level():
            return


class _Level:
    def __init__(self, tools: Toolbox, reviser: Reviser) -> None:
        self._tools, self._reviser, self._executor = tools, reviser, Executor(tools)
        self._used = False

    def train(self) -> None:
        progress = self._tools.progress()
        self._explore()
        self._solve()
        if last := all(level.test for level in progress.levels[progress.level + 1 :]):
            self._check()
        self._revise()
        if last and self._executor.in_time and not self._tools.model().explained:
            self._reviser.reconsider()

    def _explore(self) -> None:
        executor = self._executor
        # One trial seldom tells one law from another, and a search is dear.
        for count in range(2 * _FIRST_TRIALS):
            if not executor.in_time:
                break
            puzzled = executor.surprised and count < _FIRST_TRIALS // 2
            enough = _NOVEL if count < _FIRST_TRIALS else _VERY_NOVEL
            if (trial := self._suggestion()).novelty < enough and not puzzled:
                break
            if count and not executor.has_room_for(trial):
                break
            self._experiment(trial)

    def _check(self) -> None:
        """Test the model with spare steps."""
        executor, tools = self._executor, self._tools
        until = (1 + _TO_SPARE) * tools.progress().steps
        for count in range(_MOST_SPARE_TRIALS):
            foreseen = not executor.surprised
            enough = count >= _SPARE_TRIALS or tools.progress().steps > until
            if not executor.in_time or (foreseen and enough):
                break
            if not (foreseen and count):
                self._revise(soon=False)
            trial = self._suggestion()
            if foreseen and trial.novelty < _NOVEL and trial.information < _INFORMATIVE:
                break
            if not executor.has_room_for(trial):
                break
            self._experiment(trial)

    def _solve(self) -> None:
        executor, hopeless = self._executor, None
        for turn in range(_MOST_ATTEMPTS):
            if executor.solved or not executor.may_try_again:
                return
            self._look_closer()
            self._revise(soon=hopeless is None)
            if (known := self._tools.model().mechanisms) == hopeless and turn % _HOPELESS_TRIES:
                self._experiment(self._suggestion())
                continue
            self._begin()
            plan = self._tools.plan()
            hopeless = known if plan.share == 0 and plan.margin < HOPELESS else None
            # A try at the goal is an experiment too, and shows what matters for it.
            if plan.share >= LIKELY / 2 or turn % 2 == 1:
                self._used = True
                executor.attempt(plan)
                self._go_on(plan)
            if plan.share < LIKELY and not executor.solved and executor.may_try_again:
                self._experiment(self._suggestion())

    def _look_closer(self) -> None:
        """While the logs are short, a search would only patch the one row that surprised."""
        executor, tools = self._executor, self._tools
        until = min(_FEW_STEPS, _FOR_A_LOOK * tools.progress().budget)
        while executor.surprised and tools.model().mechanisms and executor.in_time:
            if (steps := tools.progress().steps) >= until:
                break
            self._experiment(self._suggestion())
            until *= tools.progress().steps > steps

    def _go_on(self, failed: PlanEvaluation) -> None:
        """What a try has taught may save it, if that takes fewer steps than to begin again."""
        executor, afresh = self._executor, failed.steps
        for _ in range(_HOPELESS_TRIES):
            if executor.solved or not (executor.may_try_again and failed.share):
                break
            self._revise()
            failed = self._tools.plan(failed.calls)
            if failed.share < LIKELY or (afresh := afresh - failed.steps) < 0:
                break
            executor.attempt(failed)
        executor.watch()

    def test(self) -> None:
        """There is no reset, so the agent learns as it goes."""
        executor, hopeless = self._executor, 0
        executor.look()
        for attempt in range(_MOST_ATTEMPTS):
            if executor.solved or not executor.in_time or hopeless == _HOPELESS_TRIES:
                return
            plan = executor.best_plan()
            for _ in range(_SECOND_OPINIONS * (not attempt)):
                plan = plan if plan.share else self._in_another_model() or plan
            known = self._tools.model().mechanisms
            executor.attempt(plan, self._revise)
            # A failure that some draws foresaw is no surprise, and yet it rules out the others.
            if not executor.solved:
                self._revise()
            hopeless += plan.share == 0 and self._tools.model().mechanisms == known

    def _in_another_model(self) -> PlanEvaluation | None:
        """A task can be solved, so a model in which it cannot is wrong, however well it fits."""
        tools, before = self._tools, self._tools.model()
        if not self._reviser.reconsider(_ABOUT_AS_WELL):
            return None
        if (plan := tools.plan()).share or tools.model().misfit < before.misfit:
            return plan
        tools.adopt(before.number)
        return None

    def _begin(self) -> None:
        if self._used and self._tools.progress().left:
            self._tools.reset()
        self._used = False
        self._executor.look()

    def _suggestion(self) -> SuggestedTrial:
        self._begin()
        return self._tools.suggest()

    def _experiment(self, trial: SuggestedTrial) -> None:
        self._used = True
        self._executor.experiment(trial.calls, trial.reason)

    def _revise(self, *, soon: bool = True) -> None:
        surprised, self._executor.surprised = self._executor.surprised, False
        self._reviser.revise(surprised=surprised, soon=soon)
