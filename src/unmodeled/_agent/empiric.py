"""The built-in agent: experiment, learn, plan, act and revise, with the toolbox alone."""

from unmodeled._agent.monitor import Surprise
from unmodeled._agent.pursuit import (
    LIKELY,
    SURE,
    WORTH_A_TRY,
    Pursuer,
    last_step,
    lone_trials,
    owner,
    safe_opening,
    set_in_doubt,
)
from unmodeled._agent.results import Gaps, Rehearsed, Suggestion
from unmodeled._agent.revision import revise
from unmodeled._agent.toolbox import Toolbox

# Trials in a run: a solved level is studied until the first, and longer if the last one forced a
# rewrite, which nothing has then tested.
_USUAL_TRIALS, _MOST_SPARE_TRIALS, _MOST_TRIALS = 4, 6, 16
_MOST_TRIES_AT_A_GAP, _MOST_EXPERIMENTS_IN_A_ROW = 3, 2
_WORTHWHILE_NATS = 1.0
_SEARCHES_BEFORE_A_GAMBLE, _MOST_GAMBLES, _MOST_GAMBLES_IN_A_ROW = 3, 2, 2
_ROWS_FOR_ANOTHER_TRY = 7
_MOST_HOLES, _MOST_SETS = 2, 2


def empiric(tools: Toolbox) -> None:
    """Play every level."""
    trials = 0
    while True:
        trials += _Level(tools, trials).play()
        if not tools.progress().left or not tools.next_level():
            return


class _Level:
    def __init__(self, tools: Toolbox, earlier_trials: int) -> None:
        self._earlier_trials = earlier_trials
        self._tools, self._level = tools, tools.describe()
        self._pursuer = Pursuer(tools, last_step(tools))
        self._trials = self._holes = 0
        self._used = self._unproven = self._baffled = False
        self._surprise: Surprise | None = None

    @property
    def _solved(self) -> bool:
        return self._pursuer.solved

    @property
    def _may_go_on(self) -> bool:
        return self._pursuer.in_time and self._trials < _MOST_TRIALS

    def play(self) -> int:
        """Returns the number of its trials."""
        if self._level.test:
            self._sit_the_test()
        else:
            self._explore()
            self._solve()
            self._study()
        return self._trials

    def _explore(self) -> None:
        """Try what has not been tried, for as long as that closes gaps."""
        tries = 0
        while self._may_go_on and tries < _MOST_TRIES_AT_A_GAP:
            gaps = self._tools.gaps()
            if not (gaps.inputs or gaps.skills or gaps.objects or gaps.faces):
                return
            self._prepare()
            self._experiment(self._tools.suggest(), early=tries < _MOST_TRIES_AT_A_GAP - 1)
            tries = tries + 1 if self._tools.gaps() == gaps else 0

    def _solve(self) -> None:
        experiments, idle = 0, False
        while self._may_go_on and not self._solved:
            self._prepare()
            overdue = experiments == _MOST_EXPERIMENTS_IN_A_ROW
            # A model that does not explain the past cannot vouch for its own chances.
            doubtful = self._baffled and not (overdue or self._level.outline or self._level.remote)
            plan = None if doubtful else self._tools.plan()
            # An outline says what is worth trying better than a search for trials could.
            outlined = self._level.outline and plan and len(plan.calls) > 1 and not idle
            # Where switches do all the work, a try at the goal costs no more than any other trial.
            enough = WORTH_A_TRY if self._level.remote else LIKELY
            if plan and (plan.chance >= enough or overdue or outlined):
                self._pursue(plan)
                experiments, idle = 0, not self._surprise
            else:
                idle = False
                self._experiment(self._tools.suggest())
                experiments += 1

    def _study(self) -> None:
        """Spend spare steps where the model is least sure, since the test will go beyond it."""
        progress = self._tools.progress()
        last = all(level.test for level in progress.levels[progress.level + 1 :])
        for calls in lone_trials(self._level, self._tools.notebook):
            if self._may_go_on:
                self._prepare()
                self._experiment(Suggestion(calls, "to see what it does by itself", 0.0))
        for _ in range(_MOST_SETS * last * (self._level.remote and not self._level.steered)):
            if self._may_go_on:
                self._prepare()
                if not (calls := set_in_doubt(self._tools)):
                    break
                self._experiment(Suggestion(calls, "to see where that set ends", 0.0))
        while last and self._may_go_on and self._tools.models.moves_things:
            trials = self._earlier_trials + self._trials
            if trials >= (_MOST_SPARE_TRIALS if self._unproven else _USUAL_TRIALS):
                return
            self._prepare()
            suggestion = self._tools.suggest()
            if suggestion.information < _WORTHWHILE_NATS:
                return
            self._experiment(suggestion)

    def _sit_the_test(self) -> None:
        """There is no reset, so a poor plan is made only when searching again finds no better."""
        gambles = in_a_row = 0
        self._pursuer.look()
        while self._may_go_on and not self._solved and gambles < _MOST_GAMBLES:
            best = self._pursuer.best_plan(_SEARCHES_BEFORE_A_GAMBLE - gambles)
            # What is out of reach and lost goes on surprising, and no lesson brings it back.
            in_a_row = in_a_row + 1 if best.chance == 0 else 0
            if in_a_row > _MOST_GAMBLES_IN_A_ROW and self._level.steered:
                self._tools.say("No plan has had a chance three times in a row, so I stop.")
                return
            opening = safe_opening(self._level, self._tools.observe(), best.calls)
            if best.chance < SURE and opening:
                self._experiment(Suggestion(opening, "to be surer of what cannot be undone", 0.0))
                continue
            self._pursue(best)
            # A surprise may open a way, unless all that can be done is to set latches.
            final = self._level.remote and not self._level.steered
            gambles += best.chance == 0 and (final or not self._surprise)

    def _prepare(self) -> None:
        """What the arm did may be beyond undoing. Raw actions go on while there is more to see."""
        if self._used and (self._level.cell or self._solved or not self._surprise):
            self._tools.reset()
        self._used = False
        self._pursuer.look()

    def _experiment(self, suggestion: Suggestion, *, early: bool = False) -> None:
        """A law of several switches is not sought `early`, while some are still to be tried."""
        tools = self._tools
        if tools.progress().left:
            gaps = tools.gaps()
            surprise = self._pursuer.act(suggestion.calls, suggestion.reason).surprise
            if early and self._level.remote and (tools.gaps().inputs or tools.gaps().objects):
                self._trials, self._used = self._trials + 1, True
            else:
                self._conclude(surprise, gaps)

    def _pursue(self, plan: Rehearsed) -> None:
        if self._tools.progress().left:
            # What just could not be explained needs more than one further row.
            gaps, patience = self._tools.gaps(), _ROWS_FOR_ANOTHER_TRY * self._baffled
            self._conclude(self._pursuer.pursue(plan.calls, patience), gaps)

    def _conclude(self, surprise: Surprise | None, gaps_before: Gaps) -> None:
        tools, before = self._tools, self._tools.model()
        self._trials, self._used = self._trials + 1, True
        if self._level.test and self._solved:
            return
        later = self._pursuer.look()
        self._surprise = surprise or later
        self._baffled = not revise(tools, self._surprise)
        # A long steered trial is seldom followed to within its noise, even by the right law.
        sound = not before.glaring if self._level.steered else before.explained
        served = bool(before.mechanisms and before.residuals) and sound
        glaring = tools.model().glaring
        if self._baffled and glaring and served and tools.gaps() == gaps_before:
            self._fall_back(before.number)
        self._unproven = self._baffled or tools.model().mechanisms != before.mechanisms

    def _fall_back(self, version: int) -> None:
        """A law with a hole in it is worth more than one that is bent to cover the hole."""
        tools = self._tools
        if self._level.test:
            tools.adopt(version)
        elif (surprise := self._surprise) and self._may_overlook(surprise):
            tools.say("Nothing explains that, so I keep the model that explains all the rest.")
            tools.set_aside(tools.isolate(surprise.step))
            tools.adopt(version)
            self._holes, self._baffled, self._surprise = self._holes + 1, False, None
        elif self._level.steered and self._holes < _MOST_HOLES:
            tools.say("No one fit follows so long a trial, so I keep the model that I had.")
            tools.set_aside(list(tools.logs())[-1:])
            tools.adopt(version)
            self._holes, self._baffled = self._holes + 1, False

    def _may_overlook(self, surprise: Surprise) -> bool:
        return self._holes < _MOST_HOLES and owner(surprise.channel) in self._pursuer.foreseen
