"""The starts from which a search descends, and which of those descents has the next round."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter

import numpy as np

from unmodeled._discover.grammar.expression import Form
from unmodeled._discover.grammar.structure import Effect, Structure, Term
from unmodeled._discover.search.calibration import PROGRESS, PROGRESS_AT_THE_END, is_far_fetched
from unmodeled._discover.search.candidate import Candidate
from unmodeled._discover.search.descent import Descent
from unmodeled._discover.search.input_laws import as_stated, may_lack_a_drive
from unmodeled._discover.search.linear_starts import of_first_order, of_second_order
from unmodeled._discover.search.ranking import charge
from unmodeled._discover.vocabulary import Vocabulary
from unmodeled._estimate.fitting.shooting import Forecaster
from unmodeled._estimate.fitting.stepping import SteppingOptions, flowing
from unmodeled._logs.log import Channel
from unmodeled._types import Array

_LONGEST = 2.0
"""A search that goes on gaining may take so many times its allowance."""
_AFTER_THE_FIRST = 16.0
"""The work that is kept for later rounds, after a broad one."""
_MOSTLY = 0.4
"""The share of a reading's deviation that laws of its report must give."""
_PROMISING = 0.8
"""The share of the leader's gain that a linear model must have, for a search to go on from it."""
_log = logging.getLogger(__name__)


def discover(
    plain: Candidate,
    wishes: SteppingOptions,
    added: Sequence[Form],
    rng: np.random.Generator,
    bare: Candidate | None = None,
    breadth: float = 1.0,
    earlier: Sequence[Descent] = (),
) -> list[Descent]:
    """Readings may be of the first order, of the second or of none. Each has its own descent.

    So is the `bare` scene, where its corrections may only have made it mimic what is missing.
    The first round decides most, and gets `breadth` times the work of another.
    All may borrow each other's laws, and those of `earlier` ones.
    """
    budget, began = plain.setup.budget, plain.setup.budget.spent
    most = began + _LONGEST * budget.left
    descents, everyone = list[Descent](), [*earlier]

    def begin(first: Candidate, closed: Sequence[Effect] = ()) -> Descent:
        descents.append(descent := Descent(first, wishes, added, rng, everyone, closed))
        everyone.append(descent)
        return descent

    def advance(descent: Descent) -> None:
        """A round that gains much earns the work for another."""
        spent, forked = budget.spent, any(each.fork for each in descents)
        descent.improve()
        if descent.fork and not forked:
            begin(descent.fork)
        if descent.is_thriving and descent.best.lead(leader(descents)) >= 0:
            budget.allow(min(budget.spent - spent, most - budget.spent))

    def search_as_static(channels: Sequence[Channel]) -> None:
        """With no process noise to hide behind, such a descent trails until it has all its terms.

        While it does, it must leave half of the work to the others.
        """
        if channels and not budget.exhausted and (start := _with_static_readings(plain, channels)):
            descent = begin(start)
            end = budget.spent + budget.left / 2
            while descent.gain > PROGRESS_AT_THE_END and not (
                descent.best.explained or budget.exhausted
            ):
                if (spent := budget.spent) > end and descent.best is not leader(descents):
                    break
                descent.improve()
                budget.allow(min(budget.spent - spent, most - budget.spent) * descent.is_thriving)

    begin(_with_flags_reported(plain))
    with budget.intensified(breadth):
        advance(descents[0])
    budget.allow(_AFTER_THE_FIRST * (breadth > 1))
    if bare and not (descents[0].best.explained or budget.exhausted) and is_far_fetched(plain):
        begin(bare := finely_stepped(bare, wishes))
        advance(descents[-1])
        min(descents, key=lambda descent: descent.best.lead(descents[0].best)).give_up()
        if may_lack_a_drive(plain) and not leader(descents).explained:
            begin(as_stated(bare))
            while descents[-1].is_driven and not budget.exhausted:
                advance(descents[-1])
    if not budget.exhausted and _open_readings(plain, best := leader(descents)):
        # What is left of a mimicked reading is no true state, so its laws cannot be found there.
        mimicked = _with_feedthrough(plain, best, remembered=True)
        reports = [plain.vocabulary.report_of(channel) for channel in mimicked]
        linear = begin(of_first_order(plain), reports)
        linear.stop_restarting()
        if mimicked or linear.best.lead(plain) > _PROMISING * best.lead(plain):
            advance(linear)
        else:
            linear.give_up()
    first_order, static = [*descents], _with_feedthrough(plain, leader(descents), remembered=False)
    search_as_static(static)
    # With a free rate, a reading of the first order can be mimicked too, so that order goes first.
    halfway = began + (most - began) / _LONGEST / 2
    while budget.spent < halfway and not (budget.exhausted or leader(descents).explained):
        thriving = [descent for descent in first_order if descent.is_thriving]
        if not thriving or all(descent.best is not leader(descents) for descent in first_order):
            break
        advance(min(thriving, key=lambda descent: descent.rounds))
    if plain.vocabulary.moving_bodies and not static:  # A reading may only show where they are.
        search_as_static(_open_readings(plain, leader(descents)))
    if not budget.exhausted and (second := _with_inertia(plain, leader(descents), wishes)):
        begin(second)
    while not budget.exhausted:
        if not (hopeful := [descent for descent in descents if descent.may_beat(leader(descents))]):
            break
        descent = min(hopeful, key=lambda descent: descent.rounds)
        if descent.rounds > 1 and descent.best is not leader(descents):
            descent.stop_restarting()
        advance(descent)
    return descents


def finish(descents: Sequence[Descent]) -> None:
    """One more round for each that was gaining much when the work ran out."""
    for descent in descents:
        first = leader(descents)
        hopeful = descent.rounds and descent.is_thriving and descent.may_beat(first)
        if hopeful and not (first.explained or first.setup.budget.exhausted):
            descent.improve()


def simplify(descents: Sequence[Descent]) -> None:
    """The one that explains the logs. It may have come to that just as the work ran out."""
    first = leader(descents)
    descent = next(each for each in descents if each.best is first)
    descent.prune()
    if descent.gain > PROGRESS and not first.setup.budget.exhausted:
        descent.stop_restarting()
        before = descent.best
        descent.improve()
        if descent.best is not before:
            descent.prune()


def follow_the_best_forecasts(descents: Sequence[Descent]) -> None:
    """More rounds for a descent that trails, and yet forecasts best for its price.

    A row ahead, inertia or process noise may predict better than a law that is only half found.
    """
    first = leader(descents)
    budget = first.setup.budget
    behind = [each for each in descents if each.best is not first and each.best.structure.laws]
    if first.explained or not any(each.gain > PROGRESS_AT_THE_END for each in behind):
        return
    known = Forecaster(first.fit, first.fit)

    def lead(descent: Descent) -> float:
        own, dearer = descent.best.fit, charge(descent.best.structure) - charge(first.structure)
        return Forecaster(own, own).lead(known) - dearer

    gained, descent = max(((lead(each), each) for each in behind), key=itemgetter(0))
    _log.debug("Forecasts gain %.1f nats behind the leader: %s", gained, descent.best.structure)
    while min(gained, descent.gain) > PROGRESS_AT_THE_END and not budget.exhausted:
        descent.improve()


def leader(descents: Sequence[Descent]) -> Candidate:
    return max((descent.best for descent in descents), key=lambda best: best.lead(descents[0].best))


def finely_stepped(plain: Candidate, wishes: SteppingOptions) -> Candidate:
    stepping = flowing(plain.fit.observer, wishes)
    if plain.fit.observer.program.mechanisms or stepping == plain.setup.stepping:
        return plain
    return plain.with_fit(replace(plain.setup, stepping=stepping).start(plain.base, plain.kept))


def _with_flags_reported(plain: Candidate) -> Candidate:
    """Where bodies are handled, a flag is no state. Its law then gives its value, not a change."""
    data, structure = plain.setup.data, plain.structure
    flags = [c for c in plain.open_kinds if c in data.flags and c.role == "reading"]
    orders = {c.key: 0 for c in flags if plain.vocabulary.handled and c.key not in structure.orders}
    if not orders:
        return plain
    reported = plain.begun(replace(structure, orders={**structure.orders, **orders}), plain.kept)
    return reported or plain


def _open_readings(plain: Candidate, best: Candidate) -> list[Channel]:
    """Those whose order is still in question."""
    data, placed = plain.setup.data, plain.vocabulary.placed
    pairs = zip(data.measured, best.fit.misfit.explained_channels, strict=True)
    open_ = (c for c, done in pairs if c.role == "reading" and not (done or c in data.flags))
    return [c for c in open_ if not (c.target in placed or plain.structure.laws)]


def _with_feedthrough(plain: Candidate, best: Candidate, *, remembered: bool) -> list[Channel]:
    """Open readings that are mostly made of what their reports add, with memories or at once."""
    return [c for c in _open_readings(plain, best) if _is_mostly_feedthrough(best, c, remembered)]


def _is_mostly_feedthrough(best: Candidate, channel: Channel, remembered: bool) -> bool:
    if best.structure.orders.get(channel.key, 1) != 1:
        return False
    effect, samples = best.vocabulary.report_of(channel), best.samples
    terms = (t for t in best.structure.laws if t.effect == effect and not t.replaces)
    terms = (t for t in terms if any(f.states for x in t.factors for f in x.forms) == remembered)
    added = sum(
        best.structure.coefficients[term] * math.prod(samples.of(x, True) for x in term.factors)
        for term in terms
    )
    return bool(np.std(added) > _MOSTLY * np.nanstd(_logged(best, channel)))


def _with_static_readings(plain: Candidate, static: Sequence[Channel]) -> Candidate | None:
    orders = {**plain.structure.orders, **{channel.key: 0 for channel in static}}
    vocabulary = Vocabulary(plain.samples, orders)
    levels = {Term(vocabulary.report_of(c)): float(np.nanmean(_logged(plain, c))) for c in static}
    return plain.begun(Structure({**plain.structure.coefficients, **levels}, orders), plain.kept)


def _logged(now: Candidate, channel: Channel) -> Array:
    return np.concatenate([e.log.columns((channel,)) for e in now.setup.data.episodes])


def _with_inertia(plain: Candidate, best: Candidate, wishes: SteppingOptions) -> Candidate | None:
    channels = _open_readings(plain, best)
    return of_second_order(finely_stepped(plain, wishes), channels, wishes) if channels else None
