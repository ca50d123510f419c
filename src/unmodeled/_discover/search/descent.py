"""Rounds of discovery: linearise about the best fit, search there, and fit what is found."""

import logging
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from unmodeled._discover.edits import Moves
from unmodeled._discover.grammar.expression import Form
from unmodeled._discover.grammar.slot import Slot
from unmodeled._discover.grammar.structure import Effect, Structure, Term
from unmodeled._discover.scoring.candidate_score import Scored, rank, scored
from unmodeled._discover.scoring.dictionary import Factors
from unmodeled._discover.scoring.sparse import is_linear, library
from unmodeled._discover.search.beam_search import sums
from unmodeled._discover.search.best_first import Search
from unmodeled._discover.search.calibration import (
    PROGRESS,
    PROGRESS_AT_THE_END,
    calibrated,
    differs,
    from_the_scenes_values,
    with_plainer_links,
)
from unmodeled._discover.search.candidate import Candidate
from unmodeled._discover.search.input_laws import driven_slots
from unmodeled._discover.search.large_moves import (
    fitted_moves,
    large_moves,
    without_an_event,
    without_quick_memories,
)
from unmodeled._discover.search.recombination import recombine, seed_sparsely
from unmodeled._discover.search.restarts import related_terms, restart
from unmodeled._discover.search.simpler_laws import RIVAL, plainer_laws, with_a_law_less
from unmodeled._estimate.filtering.linearise import BlownUpError
from unmodeled._estimate.fitting.optimise import CLOSE, with_best_thresholds
from unmodeled._estimate.fitting.stepping import SteppingOptions, best_stepping

_CARRIED, _SIMPLER, _RUNNERS_UP, _MOST_PRUNED = 6, 2, 7, 2
_OUTDATED = 150.0
"""In nats, a gain that makes a new linear model worth its cost."""
_OUTDATED_A_ROW = 0.15
"""Few rows hold little evidence, so there a smaller gain counts."""
_WITHIN_DOUBT = 25.0
"""By these nats a simpler structure may trail in the linear model and be fitted."""
_LONGEST_ROUND, _DRIVEN_ROUNDS, _MOST_IDLE = 5.0, 2, 1
_AHEAD, _ROWS_AHEAD = 0.2, 40
"""How far a far-sighted search predicts: a share of the longest log, and the fewest rows."""
_OF_SUMS = 2.0
"""The work of the beam search in the first round of a descent."""
_RESTARTS, _OF_A_RESTART = 2, 4.0
"""Those of a round, and of a descent that gains nothing by them, and the work of each."""
_FOR_LARGE_MOVES = 0.1
"""A kind of large move that failed waits until it would take only this share of the work."""
_ROLLOUTS_OF_A_FIT = 150
_LEAST_CUT = 0.03
"""The share of the innovations that a round must remove."""
_log = logging.getLogger(__name__)


class Descent:
    """A local search from one start.

    `fitted` has every candidate on the way, and `gain` the last round's. It adds no term of the
    `closed` effects, and may borrow the laws of the `others`. Its `fork` is a start for another.
    """

    def __init__(
        self,
        first: Candidate,
        wishes: SteppingOptions,
        added: Sequence[Form],
        rng: np.random.Generator,
        others: Sequence["Descent"],
        closed: Container[Effect] = (),
    ) -> None:
        self._others, self._closed, self._restarts_left = others, closed, _RESTARTS
        self.best, self.fitted, self.front = first, [first], list[Structure]()
        self.rounds, self.gain, self._idle = 0, np.inf, 0
        self._wishes, self._added, self._rng = wishes, added, rng
        self._tries, self._moved = Counter[str](), dict[str, Candidate]()
        self._refit = max(
            1.0, _ROLLOUTS_OF_A_FIT * first.fit.observer.work_of_one() * first.setup.budget.effort
        )
        self.fork: Candidate | None = None
        self.unfitted: list[tuple[Candidate, Scored]] = []
        self._barred, self._restarted = set[str](), set[object]()
        self._wasted: dict[str, float] = {}
        self._stepped: Candidate | None = None
        self._work_of_a_search, self._promise = 0.0, 0.0
        self._outdated = min(_OUTDATED, _OUTDATED_A_ROW * first.fit.observer.shape[0])

    @property
    def is_driven(self) -> bool:
        """A descent that takes the scene as it is stated begins with laws of the inputs alone."""
        return not self.best.setup.corrected and self.rounds < _DRIVEN_ROUNDS and not self._idle

    @property
    def is_thriving(self) -> bool:
        """Whether the last round gained much, and yet left more than noise."""
        return self.gain > self._outdated / 2 and not (self._idle or self.best.explained)

    def stop_restarting(self) -> None:
        self._restarts_left = 0

    def give_up(self) -> None:
        self._idle = _MOST_IDLE + 1

    def may_beat(self, leader: Candidate) -> bool:
        """By what its last round gained, or promised. A fit may have lost that on its way."""
        if self._idle > _MOST_IDLE * (not self.best.explained):
            return False
        return self.best is leader or (
            not leader.explained and leader.lead(self.best) < max(2 * self.gain, self._promise)
        )

    def _consider(self, new: Candidate | None) -> None:
        if new:
            _log.debug(
                "A fit gains %.1f nats, and leaves %s: %s",
                new.lead(self.best),
                new.fit.misfit.excess,
                new.structure,
            )
            self.fitted.append(new)
            self.best = new if new.lead(self.best) > 0 else self.best

    def _realised(self, now: Candidate, found: Scored) -> Candidate | None:
        """A threshold may stick a row from its place, and a spare term then patch the misfit."""
        new = now.realised(found)
        if not new or new.explained or not new.fit.observer.system.thresholds:
            return new
        simpler = now.explained and new.structure.price < now.structure.price
        leads = new.fit.misfit.excess.max() < CLOSE and new.lead(self.best) > 0
        return (
            new.with_fit(with_best_thresholds(new.fit)).improved(2, now)
            if simpler or leads
            else new
        )

    def _is_new(self, since: Candidate | None) -> bool:
        """Whether what failed then may work now."""
        return since is None or self.best.fit.lead(since.fit) > self._outdated

    def _try_large_moves(self) -> None:
        if self.best.structure.laws and self._is_new(self._moved.get("undone")):
            self._moved["undone"] = self.best
            self._consider(from_the_scenes_values(self.best))
        now, budget = self.best, self.best.setup.budget
        for kind, structures in large_moves(now).items():
            new = [each for each in structures if each.key != now.structure.key]
            dear = self._wasted.get(kind, 0) > _FOR_LARGE_MOVES * budget.spent and not now.explained
            last = self._moved.get(kind)  # A spare term may have spoilt that try.
            due = self._is_new(last) or (last and now.explained and _has_fewer_laws(now, last))
            if new and due and not (dear or budget.exhausted):
                self._moved[kind], began = now, budget.spent
                for each in fitted_moves(now, new):
                    if each.has_lost_a_state and not now.has_lost_a_state:
                        self.fork = self.fork or (each if each.lead(now) > 0 else None)
                        continue
                    # One that did best with no corrections may still need some of its own.
                    own, before = each.structure.corrections, now.structure.corrections
                    hopeful = each.lead(self.best) > -_OUTDATED if own else before
                    self._consider(calibrated(each, 1) if hopeful and not each.explained else each)
                self._wasted[kind] = (budget.spent - began) * (self.best is now)
        if now.explained and len(self.best.structure.events) > len(now.structure.events):
            # The new event may lead only by the corrections that were undone with it.
            for each in fitted_moves(self.best, [*without_an_event(self.best)]):
                self._consider(each)
        if plainer := without_quick_memories(self.best):
            self._consider(
                plainer.with_fit(best_stepping(plainer.setup, plainer.fit, self._wishes)[1])
            )
        if self.best.structure.laws and self._is_new(self._stepped):
            now = self._stepped = self.best
            if (fit := best_stepping(now.setup, now.fit, self._wishes)[1]) is not now.fit:
                self._consider(now.with_fit(fit))

    def _restart(self, search: Search) -> None:
        budget = self.best.setup.budget
        for _ in range(_RESTARTS):
            groups = {frozenset(t.outline for t in g): g for g in related_terms(search.best)}
            outline = next((key for key in groups if key not in self._restarted), None)
            if not outline or self._restarts_left <= 0 or budget.exhausted:
                return
            self._restarted.add(outline)
            before = search.best
            for each in restart(search, groups[outline], _OF_A_RESTART * budget.effort):
                search.keep(each)
            gain = before.cost - search.best.cost
            self._restarts_left += 1 if gain > PROGRESS_AT_THE_END else -1 - before.explained
            _log.debug("A restart gains %.1f nats", gain)

    def _searched(self) -> tuple[Search, bool]:
        now, budget = self.best, self.best.setup.budget
        outset = budget.spent
        slots = [*driven_slots(now)] if self.is_driven else now.vocabulary.slots
        slots = [slot for slot in slots if slot.effect not in self._closed]
        regression = now.linearised([slot.effect for slot in slots])
        first = scored(regression, regression.solve(list(now.structure)))
        known = laws_of(each for each in self._others if each is not self)
        moves = Moves(Factors(now.samples, self._added), slots, self._rng, known)
        search = Search(moves, first, self._tries, self._barred)
        if not (self.rounds or first.explained):
            for each in sums(moves, first, search.admits, _OF_SUMS * budget.effort):
                search.keep(each)
        began = budget.spent
        search.consider(self.front)
        terms = library(slots, now.samples)
        if self._is_new(self._moved.get("sparse")):
            self._moved["sparse"] = now
            seed_sparsely(search, terms)
        late = budget.spent - began > self._refit / 2
        if late or not self.rounds or any(slot.gates for slot in slots):
            search.extend_the_first()
        if any(slot.gates for slot in slots) and (leaks := _leaks(slots, first)):
            search.extend_the_first(leaks)

        longest = max(_LONGEST_ROUND * budget.effort / (1 + now.explained), self._refit / 2)

        def enough() -> bool:
            spent, gain = budget.spent - began, first.cost - search.best.cost
            due = self._refit * max(1, self._outdated / max(gain, 1e-9))
            return spent > min(due, longest) or budget.exhausted

        done = search.run(enough)
        stuck = done or budget.spent - began > longest / 2
        recombine(search, terms)
        self._work_of_a_search = budget.spent - outset
        if stuck and first.cost - search.best.cost < _OUTDATED:
            self._restart(search)
        self._promise = first.cost - search.best.cost
        _log.debug("A search promises %.1f nats: %s", self._promise, search.best.structure)
        return search, done

    def _finds(self, search: Search, done: bool, until: float) -> Iterator[Scored]:
        """The best, simpler ones at the end, and if those fail the steps that led there.

        The linear model is only a guide, so unlike runners-up follow `until` that work is spent.
        """
        now, best, steps = self.best, search.best, search.steps
        yield search.surest()
        if self.best is now or (best.explained and not self.best.explained):
            yield best
        close = (s for s in search.front() if s.cost < best.cost + _WITHIN_DOUBT)
        simpler = [s for s in close if s.solution.price < best.solution.price - 1]
        yield from simpler[: _SIMPLER * done]
        if done and self.best is now and now.explained:
            close = (s for s in search.runners_up() if s.cost < best.cost + RIVAL)
            yield from [s for s in close if not s.structure.outline >= best.structure.outline][:2]
        for other in search.runners_up()[:_RUNNERS_UP]:
            gained = self.best.fit.lead(now.fit) > self._outdated
            if self.best.explained or gained or now.setup.budget.spent > until:
                break
            if other.structure.key not in {each.structure.key for each in self.fitted}:
                yield other
        for step in [*steps[(len(steps) - 1) // 2 :][:1], *steps[:1]]:
            if self.best is now:
                yield step

    def _round(self) -> bool:
        """Whether the search ran out of moves."""
        now, budget = self.best, self.best.setup.budget
        (search, done), tried = self._searched(), set[Scored]()
        self.front = [each.structure for each in search.front()[:_CARRIED]]
        for found in self._finds(search, done, budget.spent + self._work_of_a_search):
            if found not in tried and differs(found, now):
                began = budget.spent
                self._consider(new := self._realised(now, found))
                self._refit = self._refit if tried else 3 * (budget.spent - began)
                sure = not tried and found.cost < search.first.cost - _WITHIN_DOUBT
                if sure and new and self.best is now and new.fit.observer.system.thresholds:
                    # One row on the wrong side of a threshold can lose all that was promised.
                    self._consider(new.with_fit(with_best_thresholds(new.fit)).improved(2, now))
                if sure and self.best is now:
                    keys = ({t.key for t in each.structure.laws} for each in (found, now))
                    self._barred |= next(keys) - next(keys)
            tried.add(found)
        close = self.best is not now and self.best.fit.misfit.excess.max() < CLOSE
        if not (self.best.explained or search.best in tried) and close:
            # The small gains that were left for another round may be all that is lacking.
            new = now.realised(search.best)
            self._consider(new if new and new.explained else None)
        if self.best is now and search.best.cost < search.first.cost - _WITHIN_DOUBT:
            self._prune(search.first)
        else:
            self.unfitted += [(now, each) for each in search.front(_WITHIN_DOUBT / 2)]
        for plainer in plainer_laws(search) if now.explained else ():
            new = self._realised(now, plainer)
            self._consider(new and calibrated(new, 1))
        return done

    def _prune(self, first: Scored) -> None:
        """A linear model that has misled about new terms can still tell which old ones may go.

        A fit follows, so corrections may take over from a law without the price of that doubt.
        """

        def rank_of(each: Scored) -> tuple[bool, float]:
            return rank(each.explained, each.misfit, each.structure.price)

        found = first
        while laws := found.structure.laws:
            regression, terms = found.regression, list(found.structure)
            fewer = (regression.solve([t for t in terms if t != law]) for law in laws)
            sound = (each for each in fewer if np.isfinite(each.cost))
            best = min(sound, key=lambda s: s.misfit + s.structure.price, default=found.solution)
            if best is found.solution or rank_of(new := scored(regression, best)) >= rank_of(found):
                break
            found = new
        if found is not first:
            self._consider(self._realised(self.best, found))

    def prune(self) -> None:
        """Backward elimination, in which fits decide."""
        first, now = self.best, None
        while now is not self.best:
            for new in islice(with_a_law_less(now := self.best), _MOST_PRUNED):
                self._consider(new)
                if self.best is not now:
                    break
        if self.best is not first:  # Corrections may only have served what is gone.
            self._consider(from_the_scenes_values(self.best))

    def improve(self) -> None:
        before, done = self.best, True
        if not (before.explained or self.is_driven):
            self._try_large_moves()
        if not all(slot.only_onsets for slot in self.best.vocabulary.slots):
            with suppress(BlownUpError):
                done = self._round()
        if self.best.explained and self.best is not before:
            self._try_large_moves()
        if self.best.explained and not before.explained:
            self._tries.clear()
            if (simpler := with_plainer_links(self.best)) is not self.best:
                self._consider(simpler)
        self.rounds, self.gain = self.rounds + 1, self.best.lead(before)
        misfit = self.best.fit.misfit
        least = _LEAST_CUT * np.max(misfit.counts * misfit.worth) * (not misfit.explained)
        least = max(least, PROGRESS_AT_THE_END if done else PROGRESS)
        self._idle = 0 if self.gain > least else self._idle + 1
        if not (self.best.setup.corrected or self.is_driven):
            self.best = replace(self.best, setup=replace(self.best.setup, corrected=True))
            if self.best.structure.laws:  # Only now can it be held against the other descents.
                self._consider(calibrated(self.best, 2))
                self.gain = self.best.lead(before)


def _has_fewer_laws(now: Candidate, before: Candidate) -> bool:
    return len(now.structure.laws) < len(before.structure.laws)


def laws_of(descents: Iterable[Descent]) -> list[Term]:
    """Those of each one's best."""
    return [*{term.key: term for each in descents for term in each.best.structure.laws}.values()]


def _leaks(slots: Sequence[Slot], now: Scored) -> list[Term]:
    """For readings with no law yet. One that follows something else falls back without it."""
    misfit, ports = now.regression.misfit, {t.effect.ports[0][0] for t in now.structure.laws}
    measured = zip(misfit.observer.data.measured, misfit.explained_channels, strict=True)
    open_ = {channel.name for channel, explained in measured if not explained}
    free = (s for s in slots if s.effect.kind == "rate" and s.effect.ports[0][0] not in ports)
    own = (s for s in free if s.effect.name in open_ and not s.still_at_first)
    return [Term(slot.effect, None, (slot.own[0],)) for slot in own]


def far_sighted(
    now: Candidate, added: Sequence[Form], rng: np.random.Generator, known: Sequence[Term]
) -> Iterator[list[Scored]]:
    """What would help long forecasts: first of linear terms, then of plain ones, then of all.

    In an ordinary search, process noise hides slow errors.
    """
    slots, budget = now.vocabulary.slots, now.setup.budget
    try:
        regression = now.linearised([slot.effect for slot in slots])
    except BlownUpError:
        return
    regression = regression.far_sighted(
        max(np.diff(now.fit.observer.edges).max() * _AHEAD, _ROWS_AHEAD)
    )
    first = scored(regression, regression.solve(list(now.structure)))
    moves = Moves(Factors(now.samples, added), slots, rng, known)
    search = Search(moves, first, Counter(), ())
    terms = library(slots, now.samples)
    for some in dict.fromkeys([(*filter(is_linear, terms),), (*terms,)]):
        before = search.best
        seed_sparsely(search, some)
        simpler = search.best.solution.price < first.solution.price
        yield [search.best] * (search.best is not before and (simpler or not now.structure.laws))
    end = budget.spent + _LONGEST_ROUND * budget.effort * 2 / 3
    for each in sums(moves, first, search.admits, (end - budget.spent) / 2):
        search.keep(each)
    search.run(lambda: budget.spent > end or budget.exhausted)
    recombine(search, terms)
    yield search.front(_WITHIN_DOUBT / 2)
