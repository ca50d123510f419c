"""The built-in agent: experiment, learn, plan, act and revise, with the toolbox alone."""

from collections.abc import Sequence

from unmodeled._agent.results import Acted, Rehearsed, Suggestion
from unmodeled._agent.revision import revise
from unmodeled._agent.toolbox import Toolbox
from unmodeled._planning.skills.drafts import WAIT
from unmodeled._robot.calls import Call

_LIKELY = 0.6
_SHARE_KEPT_FOR_THE_TEST = 0.25
# Trials on one level: a solved level is studied for the first, and longer if the last one forced a
# rewrite, which nothing has then tested.
_USUAL_TRIALS, _MOST_SPARE_TRIALS, _MOST_TRIALS = 4, 6, 16
_MOST_TRIES_AT_A_GAP, _MOST_EXPERIMENTS_IN_A_ROW = 3, 2
_WORTHWHILE_NATS = 1.0
_SEARCHES_BEFORE_A_GAMBLE, _MOST_GAMBLES = 3, 2
_LOOK_SECONDS, _MOST_LOOKS = 0.75, 8
_MOST_STEPS_IN_A_PURSUIT = 40


def empiric(tools: Toolbox) -> None:
    """Play every level."""
    while True:
        _Level(tools).play()
        if not tools.progress().left or not tools.next_level():
            return


class _Level:
    def __init__(self, tools: Toolbox) -> None:
        self._tools, self._level = tools, tools.describe()
        progress = tools.progress()
        to_come = progress.levels[progress.level :]
        training = sum(not level.test for level in to_come)
        kept = _SHARE_KEPT_FOR_THE_TEST * any(level.test for level in to_come)
        share = 1 if self._level.test else (1 - kept) / training
        self._last_step = progress.steps + share * progress.left
        self._trials, self._surprised, self._used, self._unproven = 0, False, False, False

    @property
    def _solved(self) -> bool:
        progress = self._tools.progress()
        return progress.levels[progress.level].solved

    @property
    def _may_go_on(self) -> bool:
        return self._tools.progress().steps < self._last_step and self._trials < _MOST_TRIALS

    def play(self) -> None:
        if self._level.test:
            self._sit_the_test()
        else:
            self._explore()
            self._solve()
            self._study()

    def _explore(self) -> None:
        """Try what has not been tried, for as long as that closes gaps."""
        tries = 0
        while self._may_go_on and tries < _MOST_TRIES_AT_A_GAP:
            gaps = self._tools.gaps()
            if not (gaps.inputs or gaps.skills or gaps.objects):
                return
            self._prepare()
            self._experiment(self._tools.suggest())
            tries = tries + 1 if self._tools.gaps() == gaps else 0

    def _solve(self) -> None:
        experiments = 0
        while self._may_go_on and not self._solved:
            self._prepare()
            plan = self._tools.plan()
            if plan.chance >= _LIKELY or experiments == _MOST_EXPERIMENTS_IN_A_ROW:
                self._pursue(plan)
                experiments = 0
            else:
                self._experiment(self._tools.suggest())
                experiments += 1

    def _study(self) -> None:
        """Spend spare steps where the model is least sure, since the test will go beyond it."""
        while self._may_go_on:
            if self._trials >= (_MOST_SPARE_TRIALS if self._unproven else _USUAL_TRIALS):
                return
            self._prepare()
            suggestion = self._tools.suggest()
            if suggestion.information < _WORTHWHILE_NATS:
                return
            self._experiment(suggestion)

    def _sit_the_test(self) -> None:
        """There is no reset, so a poor plan is made only when searching again finds no better."""
        gambles = 0
        self._look()
        while self._may_go_on and not self._solved and gambles < _MOST_GAMBLES:
            plans = [self._tools.plan()]
            while plans[-1].chance < _LIKELY and len(plans) < _SEARCHES_BEFORE_A_GAMBLE - gambles:
                plans.append(self._tools.plan())
            best = max(plans, key=lambda plan: plan.chance)
            self._pursue(best)
            gambles += best.chance == 0 and not self._surprised

    def _prepare(self) -> None:
        """What the arm did may be beyond undoing. Raw actions go on from where they are."""
        if self._used and (self._level.cell or self._solved or not self._surprised):
            self._tools.reset()
        self._used = False
        self._look()

    def _look(self) -> bool:
        """Wait until things rest and have been seen for a few rows. Says if that surprised."""
        tools, surprised = self._tools, False
        for offer in (offer for offer in self._level.offers if offer.skill == WAIT):
            wait = Call(WAIT, (), (min(_LOOK_SECONDS, offer.arguments[0].high),))
            for _ in range(_MOST_LOOKS):
                if not tools.progress().left or (tools.observe().row and not tools.busy()):
                    break
                surprised |= bool(tools.act([wait], "to see where things rest").surprise)
        return surprised

    def _experiment(self, suggestion: Suggestion) -> None:
        if self._tools.progress().left:
            self._conclude(self._tools.act(suggestion.calls, suggestion.reason))

    def _pursue(self, plan: Rehearsed) -> None:
        """Skills run open loop under the monitor. Raw actions are planned again at every step."""
        tools, calls = self._tools, plan.calls
        if not tools.progress().left:
            return
        acted = self._act_for_the_goal(calls if self._level.cell else calls[:1])
        for _ in range(0 if self._level.cell else _MOST_STEPS_IN_A_PURSUIT):
            if acted.solved or acted.surprise or not self._may_go_on:
                break
            calls = tools.plan(calls[1:]).calls
            acted = self._act_for_the_goal(calls[:1])
        self._conclude(acted)

    def _act_for_the_goal(self, calls: Sequence[Call]) -> Acted:
        return self._tools.act(calls, "to reach the goal", for_the_goal=True)

    def _conclude(self, acted: Acted) -> None:
        self._trials, self._used, self._surprised = self._trials + 1, True, bool(acted.surprise)
        if not (self._level.test and acted.solved):
            self._surprised |= self._look()
        if not (self._level.test and self._solved):
            before = self._tools.model()
            revise(self._tools, contradicted=self._surprised)
            self._unproven = self._tools.model().mechanisms != before.mechanisms
