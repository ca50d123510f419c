"""Changes that are too large for a linear model, so that only a fit can judge them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations

from unmodeled._discover.codegen.identifiers import literal
from unmodeled._discover.codegen.naming import quantities
from unmodeled._discover.grammar.expression import Expression, Form
from unmodeled._discover.grammar.memories import DELAY, LAG, LATENESS, RESONANCE, SETTLED_LAG
from unmodeled._discover.grammar.structure import Port, Structure, Term
from unmodeled._discover.search.bonds import bonds
from unmodeled._discover.search.candidate import Candidate
from unmodeled._discover.search.limits import limits
from unmodeled._discover.search.onsets import onsets
from unmodeled._discover.search.sticking import as_dry_friction
from unmodeled._discover.vocabulary import Vocabulary
from unmodeled._discover.vocabulary.survey import hidden_rate
from unmodeled._estimate.fitting.optimise import with_best_thresholds

_USUAL_DELAYS = 0.01, 0.03
_OVERDAMPED = 0.5
"""The rate at which a hidden rate settles, times the seconds of a row."""
_NEGLIGIBLE, _OF_A_ROW = 0.15, 0.2
"""What is not worth keeping of a delay, as a share of itself and of the time between rows."""


def large_moves(now: Candidate) -> dict[str, list[Structure]]:
    """Alternatives, by their kind."""
    simpler = (
        _without_inertia,
        _overdamped,
        _without_state,
        without_an_event,
        _unscaled,
        as_dry_friction,
        _left_to_the_user,
    )
    kinds = _late_drives, _late_sensors, _shared_thresholds, *simpler, bonds, onsets, limits
    return {kind.__name__: found for kind in kinds if (found := list(kind(now)))}


def fitted_moves(now: Candidate, structures: Sequence[Structure]) -> Iterator[Candidate]:
    """The simplest and the most promising, fitted.

    Corrections may have stood in, and be undone. So may the fit of the user's own parameters.
    """
    own = {name: value for name, value in now.kept.items() if name not in now.setup.engine}
    engine = {name: value for name, value in now.kept.items() if name not in own}
    sets = [now.kept, *[own] * bool(engine), *[engine] * bool(own)]
    begun = [new for each in structures for values in sets if (new := now.begun(each, values))]
    begun.sort(key=lambda new: new.structure.price - new.fit.lead(now.fit))
    simplest = sorted(begun, key=lambda new: len({*new.structure.laws, *new.structure.events}))
    # Before its thresholds are tuned, an event's fit says less than the evidence that proposed it.
    first = [
        new for new in begun if new.structure.events and new.structure.key == structures[0].key
    ]
    for new in dict.fromkeys([*simplest[:1], *begun[:1], *first[:1]]):
        if any(term.tunable for term in new.structure.events):
            new = new.with_fit(with_best_thresholds(new.fit))
        yield (new := new.improved(3, now))
        if new.explained or now.setup.budget.exhausted:
            break


def without_quick_memories(now: Candidate) -> Candidate | None:
    """A memory of an input that is shorter than a row may only stand in for another stepping."""
    quick, terms = dict[Expression, Expression](), defaultdict[Term, float](float)
    for part in (part for term in now.structure.laws if not term.replaces for part in term.tunable):
        if part.head in (*LATENESS, LAG, RESONANCE) and all(
            s.quantity == "input" for s in part.signals
        ):
            seconds = 1 / part.values[0] if part.head is RESONANCE else part.values[0]
            quick |= {part: part.arguments[0]} if seconds < now.setup.data.interval else {}
    for term, value in now.structure.coefficients.items():
        if not _is_no_delay(term, now.setup.data.interval):
            terms[term.replaced(quick)] += value
    if terms.keys() == now.structure.coefficients.keys():
        return None
    new = now.begun(replace(now.structure, coefficients=dict(terms)), now.kept)
    return new and new.improved()


def _is_no_delay(term: Term, interval: float) -> bool:
    """Whether a fit has shrunk it to little. It may have led by the corrections made with it."""
    late = term.held and term.replaces and len(term.parts) == 2 and term.parts[1].head in LATENESS
    return late and term.parts[1].values[0] < _OF_A_ROW * interval


def _shared_thresholds(now: Candidate) -> Iterator[Structure]:
    """One of two like gates for both. The rows between them pass for outliers, and show no gain."""
    parts = dict.fromkeys(part for term in now.structure.laws for part in term.tunable)
    gates = [part for part in parts if isinstance(part.head, Form) and part.head.jumps]
    for a, b in permutations(gates, 2):
        if a.head is b.head and _read_by(a) == _read_by(b):
            terms = defaultdict[Term, float](float)
            for term, value in now.structure.coefficients.items():
                terms[term.replaced({a: b})] += value
            yield replace(now.structure, coefficients=dict(terms))


def _read_by(part: Expression) -> set[object]:
    return {(signal.code, signal.subjects) for signal in part.signals}


def _late_drives(now: Candidate) -> Iterator[Structure]:
    """Geared drives sit behind a bus. And within a row, only a fit can tell a delay from a lag."""
    structure, slots = now.structure, now.vocabulary.slots
    late = [
        part for term in structure if term.replaces for part in term.parts if part.head in LATENESS
    ]
    if lags := {
        part: DELAY(*part.arguments, at=part.values) for part in late if part.head is not DELAY
    }:
        terms = {term.replaced(lags): value for term, value in structure.coefficients.items()}
        yield replace(structure, coefficients=terms)
    commands = [slot.effect for slot in slots if slot.effect.kind == "command"]
    if commands and not (late or now.explained) and any(slot.effect.family for slot in slots):
        effects = now.vocabulary.sensors if now.setup.data.late == "sensors" else commands[-1:]
        for seconds in _USUAL_DELAYS if effects else ():
            delays = {
                Term(e, None, (DELAY(e.changes, at=[seconds]),), True, True): 1.0
                for e in effects
                if e.changes
            }
            yield replace(structure, coefficients={**structure.coefficients, **delays})


def _late_sensors(now: Candidate) -> Iterator[Structure]:
    """Inputs that all act late look like sensors that all report late, except as a log begins.

    Terms in the time will have patched that difference, and so they go.
    """
    structure, sensors = now.structure, now.vocabulary.sensors
    geared = any(slot.effect.family for slot in now.vocabulary.slots)
    if now.setup.data.late == "commands":
        return
    if geared or any(term.replaces and term.effect.kind == "report" for term in structure):
        return
    for form, alike in zip(LATENESS, ((SETTLED_LAG, LAG), (DELAY,)), strict=True):
        late = {
            part: part.values[0] for term in structure for part in term.parts if part.head in alike
        }
        if not late or (form is not DELAY and len(now.vocabulary.inputs) > len(late)):
            continue
        for share in (1, 0.65, 0.3) if form is DELAY else (1,):
            seconds = share * min(late.values())
            less = {
                part: part.retuned({part: (own - seconds,)})
                if own > (1 + _NEGLIGIBLE) * seconds
                else part.arguments[0]
                for part, own in late.items()
            }
            terms = {
                term.replaced(less): value
                for term, value in structure.coefficients.items()
                if "time" not in quantities(term)
            }
            terms = {
                t: value
                for t, value in terms.items()
                if not (t.replaces and t.factors == (t.effect.changes,))
            }
            terms |= {
                Term(e, None, (form(e.changes, at=[seconds]),), True, True): 1.0
                for e in sensors
                if e.changes
            }
            yield replace(structure, coefficients=terms)


def _unscaled(now: Candidate) -> Iterator[Structure]:
    """A command's coefficient and its actuator's gain may only undo each other."""
    terms = dict(now.structure.coefficients)
    for term in now.structure.laws:
        changes = term.effect.changes
        if (
            term.replaces
            and not term.held
            and changes
            and [x.unit for x in term.factors] == [changes.unit]
        ):
            rest = {other: value for other, value in terms.items() if other != term}
            yield replace(now.structure, coefficients=rest | {replace(term, held=True): 1.0})


def _left_to_the_user(now: Candidate) -> Iterator[Structure]:
    """A law may repeat one of the user's, which the first fit turned off for lack of another."""
    terms = now.structure.coefficients
    for law in now.structure.laws if now.explained and now.base.parameters else ():
        for gone in dict.fromkeys([(law,), (law, Term(law.effect, law.direction))]):
            if terms.keys() >= {*gone}:
                rest = {term: value for term, value in terms.items() if term not in gone}
                yield replace(now.structure, coefficients=rest)


def without_an_event(now: Candidate) -> Iterator[Structure]:
    """Once all else is right, a bond may never have formed or broken, or a limit been met."""
    terms, events = now.structure.coefficients, now.structure.events
    for event in events:
        releases = (t for t in events if t.effect.noun == "release" and event.effect.noun == "bond")
        gone = {event, *(t for t in releases if t.effect.subject == event.effect.subject)}
        yield replace(now.structure, coefficients={t: x for t, x in terms.items() if t not in gone})


def _without_inertia(now: Candidate) -> Iterator[Structure]:
    """A hidden rate may only have stood in for what is reported, until that was found."""
    structure = now.structure
    if 2 in structure.orders.values() and any(t.effect.kind == "report" for t in structure):
        orders = {key: order for key, order in structure.orders.items() if order != 2}
        slots = {slot.effect: slot for slot in Vocabulary(now.samples, orders).slots}
        lost = [t for t in structure.laws if not (t.effect in slots and slots[t.effect].admits(t))]
        yield Structure({t: x for t, x in structure.coefficients.items() if t not in lost}, orders)


def _overdamped(now: Candidate) -> Iterator[Structure]:
    """A hidden rate that settles within a row or two is just what drives it, over its damping."""
    terms, orders = dict(now.structure.coefficients), dict(now.structure.orders)
    for channel in (c for c in now.setup.data.measured if orders.get(c.key) == 2):
        port = Port("acceleration", literal(channel.key))
        own = [term for term in terms if term.effect.ports[0][0] == port]
        damping = -sum(terms[t] for t in own if t.factors == (hidden_rate(channel),))
        if damping * now.setup.data.interval > _OVERDAMPED:
            del orders[channel.key]
            slots = Vocabulary(now.samples, orders).slots
            drives = {term: terms.pop(term) / damping for term in own}
            for slot in (s for s in slots if s.effect.ports == ((port._replace(kind="rate"), 1),)):
                moved = {replace(term, effect=slot.effect): x for term, x in drives.items()}
                terms |= {term: x for term, x in moved.items() if slot.admits(term)}
    if orders != now.structure.orders:
        yield Structure(terms, orders)


def _without_state(now: Candidate) -> Iterator[Structure]:
    """A reading that nothing changes, but that is reported with something added, is no state."""
    structure = now.structure
    for channel in now.setup.data.measured:
        if channel.role != "reading" or structure.orders.get(channel.key, 1) != 1:
            continue
        report = now.vocabulary.report_of(channel)
        orders = {**structure.orders, channel.key: 0}
        vocabulary = Vocabulary(now.samples, orders)
        plain, slots = (
            vocabulary.report_of(channel),
            {slot.effect: slot for slot in vocabulary.slots},
        )
        terms = {
            replace(term, effect=plain) if term.effect == report else term: value
            for term, value in structure.coefficients.items()
        }
        new = Structure(terms, orders)
        if any(t.effect == plain for t in terms) and all(
            t.effect in slots and slots[t.effect].admits(t) for t in new.laws
        ):
            assert report.changes
            terms.setdefault(Term(plain), float(now.samples.of(report.changes).mean()))
            yield Structure(terms, orders)
