"""A search over the sketches of one topic, which keeps the best few of every size."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from unmodeled._discovery.grammar.directions import Flow, Wake
from unmodeled._discovery.grammar.shapes import Shape
from unmodeled._discovery.grammar.signals import Input
from unmodeled._discovery.grammar.subjects import Somewhere
from unmodeled._discovery.grammar.term import Sketch, Term, complexity
from unmodeled._discovery.moves import Moves, Proposal
from unmodeled._discovery.regression import Regression
from unmodeled._discovery.seeds import seeds
from unmodeled._discovery.vocabulary.slot import Topic

_WIDTH_OF_A_SIZE, _SIZE_OF_A_LAW = 2.0, 3.0
_MOST_TERMS = 5
_FITTED = ((-0.5, 3), (0.7, 5), (2.2, 5), (math.inf, 6))
"""How many of a sketch's neighbours are fitted, by how much more complex they are than it."""
_FITTED_FROM_A_FAMILY = 2
_FITTED_IF_NEW: dict[type, tuple[float, int]] = {Somewhere: (-1, 4), Flow: (-2, 1), Wake: (-3, 1)}
"""These fit poorly until they are tuned, so they have places of their own."""
_WORTH_REWEIGHING, _ODD_ENOUGH_TO_DOUBT = 2.0, 2.5
_MARGINS = (3, 5, 20)
"""How far beyond the favourite's size to look: at the noise, short of it, and at the most."""
_AT_THE_NOISE, _PROGRESS, _SLICES = 1.3, 0.08, 3


class Beam:
    """A large sketch that fits well is often a poor start, so small ones are pursued as keenly.

    Most rows are noise in any case, so a sketch can seem down to the noise and yet drift far in the
    engine. The beam is then `doubted`.
    """

    def __init__(self, screen: Regression, topic: Topic, *known: Sketch) -> None:
        self.screen, self.topic = screen, topic
        self._moves = Moves(screen, topic.slots)
        self._most_terms = _MOST_TERMS + len(topic.channels) + len(screen.ambient)
        self.pool: dict[Any, Sketch] = {}
        self._neighbours: dict[Any, list[Any]] = {}
        self._least_misfit = math.inf
        self.doubted, self._margin = False, _MARGINS[1]
        screen.trust(screen.fit((), {}))
        for sketch in (screen.fit((), {}), *seeds(screen, topic.slots, self._moves.banks)):
            self._keep(sketch)
        for sketch in (sketch for sketch in known if self.speaks_of(Sketch(sketch.laws))):
            corrections = [term for term in sketch.terms if term in screen.corrections]
            self._keep(screen.fit([*sketch.laws, *corrections], sketch.settings))
        screen.trust(self.best(1.5))
        screen.mend([self.best(1.5)])
        self._begin_again()

    def _begin_again(self) -> None:
        """Under new weights, from the leaders."""
        kept = [*(sketch for size in self._sizes() for sketch in size[:3]), *self.shortlist()]
        self.pool, self._neighbours, self._least_misfit = {}, {}, math.inf
        self._moves.reweigh()
        for old in {sketch.key: sketch for sketch in (Sketch(), *kept)}.values():
            self._keep(self.screen.fit(old.terms, old.settings, iterations=3))

    @property
    def excess(self) -> float:
        """The residuals of the closest fit so far, in units of the noise."""
        return math.exp(self._least_misfit / self.screen.size)

    @property
    def error(self) -> float:
        """As `excess`, in a form that can be compared between differently weighted screens."""
        return self.excess * self.screen.discount

    @property
    def at_the_noise(self) -> bool:
        return self.error < _AT_THE_NOISE and not self.doubted

    @property
    def favourite(self) -> Sketch:
        """The best at a price high enough that no term is there for the screen's own errors."""
        return self.best(3)

    @property
    def lawless(self) -> Sketch:
        """The best that only corrects values."""
        return self.best(6, (sketch for sketch in self.pool.values() if not sketch.laws))

    @property
    def promise(self) -> float:
        """How many times smaller the best laws leave the residuals than corrected values alone."""
        lawless = min(sketch.misfit for sketch in self.pool.values() if not sketch.laws)
        return math.exp((lawless - self.best(1.5).misfit) / self.screen.size)

    def _keep(self, sketch: Sketch) -> None:
        if sketch.key not in self.pool or sketch.misfit < self.pool[sketch.key].misfit:
            self.pool[sketch.key] = sketch
        self._least_misfit = min(sketch.misfit, self._least_misfit)

    @property
    def _price(self) -> float:
        """Of one parameter. Residuals beyond the noise are correlated, and so weaker evidence."""
        return math.log(max(self.screen.size, 20)) / 2 * min(max(self.excess, 1) ** 2, 4)

    @property
    def _exploring_price(self) -> float:
        """Each of several missing laws masks the others, and gains little until all are found."""
        return math.log(max(self.screen.size, 20)) / 2 * (1 if self.at_the_noise else 0.5)

    def score(self, sketch: Sketch, markup: float) -> float:
        surcharge = min(max(self.error - 1.5, 0), 1) * sketch.oddity
        return sketch.misfit + markup * self._price * (sketch.complexity + surcharge)

    def best(self, markup: float, among: Iterable[Sketch] | None = None) -> Sketch:
        among = self.pool.values() if among is None else among
        return min(among, key=lambda sketch: self.score(sketch, markup))

    def _sizes(self) -> list[list[Sketch]]:
        """The sketches of each size, best first, for the sizes that do better than smaller ones."""
        price, by_size = self._exploring_price, dict[int, list[tuple[float, Sketch]]]()
        for sketch in self.pool.values():
            size = int(sketch.complexity / _WIDTH_OF_A_SIZE)
            by_size.setdefault(size, []).append((sketch.misfit + price * sketch.complexity, sketch))
        found, least = [], math.inf
        for size in sorted(by_size):
            ranked = sorted(by_size[size], key=lambda pair: pair[0])
            if close := [sketch for score, sketch in ranked if score < least + 1.5 * price]:
                found.append(close)
            least = min(least, ranked[0][0])
        return found

    def search(self, work: float, depth: int = 2, *, widening: bool = True) -> None:
        """Sweep up the sizes until the best `depth` of each are expanded, or `work` is spent."""
        budget = self.screen.budget
        limit = budget.spent + work
        while True:
            reached, expanded = -1.0, False
            deep = depth if self._next(reached, 1) is None else 1
            while sketch := self._next(reached, deep):
                if budget.spent >= limit or budget.exhausted:
                    return
                if sketch.complexity > _SIZE_OF_A_LAW and self.screen.mend([sketch]):
                    self._begin_again()
                    reached, expanded = -1.0, True
                    continue
                self.neighbours(sketch)
                reached, expanded = sketch.complexity, True
            in_time = budget.spent < limit - work / 5
            if in_time and self.screen.trust(self.best(1.5), _WORTH_REWEIGHING):
                self._begin_again()
            elif not expanded:
                if self.at_the_noise or self._margin >= _MARGINS[2] or not widening:
                    return
                self._margin += _MARGINS[1]

    def second_guess(self, work: float, depth: int) -> None:
        """Search on as if the noise had not been reached, though at no larger sizes."""
        if self.favourite.oddity > _ODD_ENOUGH_TO_DOUBT:
            self.doubted, self._margin = True, _MARGINS[0]
            self.search(work, depth, widening=False)
            self.doubted, self._margin = False, _MARGINS[1]

    def persist(self, work: float, depth: int) -> None:
        """Search on, for up to `work`, while the leader is not at the noise and still improves."""
        for deeper in range(_SLICES):
            before = self._standing
            if self.at_the_noise and self.favourite.key in self._neighbours:
                return
            self.search(work / _SLICES, depth + deeper)
            if deeper and self._standing > before - _PROGRESS * max(before - 1, 0.1):
                return

    @property
    def _standing(self) -> float:
        """As `error`, for the leader and with its complexity counted in."""
        return math.exp(self.score(self.best(1.5), 1) / self.screen.size) * self.screen.discount

    def _next(self, reached: float, depth: int) -> Sketch | None:
        """The smallest leader beyond a size that is still to be expanded."""
        sizes = self._sizes()
        # Far beyond the favourite, terms mostly patch each other's faults, so those come last.
        largest = self.favourite.complexity + (_MARGINS[0] if self.at_the_noise else self._margin)
        sizes = [size for size in sizes if size[0].complexity < largest]
        if depth > 1 and self.at_the_noise:
            # Only the sizes near the favourite are worth a second start.
            aim = self.best(2.0).complexity
            sizes = [s for s in sizes if aim - 3 * _WIDTH_OF_A_SIZE < s[0].complexity < aim + 1]
        waiting = [sketch for size in sizes for sketch in size[:depth]]
        if depth > 1 and not self.at_the_noise:
            waiting = sorted([*waiting, *self._placed(largest)], key=lambda s: s.complexity)
        waiting = [sketch for sketch in waiting if sketch.key not in self._neighbours]
        return next((s for s in waiting if s.complexity > reached + 0.3), None)

    def _placed(self, largest: float) -> list[Sketch]:
        """An unmarked place earns its price only once the shapes about it are right."""
        placed = [
            sketch
            for sketch in self.pool.values()
            if sketch.complexity < largest
            and any(isinstance(p, Somewhere) for p in sketch.settings)
        ]
        return [self.best(markup, placed) for markup in (1, 4) if placed]

    def neighbours(self, sketch: Sketch) -> list[Sketch]:
        """The sketches one move away that were promising enough to fit."""
        if sketch.key not in self._neighbours:
            leaders = [size[0] for size in self._sizes()]
            proposals = self._promising(sketch)
            self._neighbours[sketch.key] = [self._fit(each, leaders) for each in proposals]
        return [self.pool[key] for key in self._neighbours[sketch.key]]

    def _promising(self, sketch: Sketch) -> list[Proposal]:
        proposals = [
            (proposal, complexity(proposal.terms) - sketch.complexity)
            for proposal in self._moves.of(sketch)
            if len(set(proposal.terms)) == len(proposal.terms) <= self._most_terms
            and all(len(set(term.factors)) == len(term.factors) for term in proposal.terms)
        ]
        price = self._exploring_price
        proposals.sort(key=lambda pair: pair[0].misfit + price * pair[1])
        chosen: dict[Any, Proposal] = {}
        taken: Counter[Any] = Counter()
        for proposal, growth in proposals:
            key = Sketch(proposal.terms).key
            step = next(step for step in _FITTED if growth <= step[0])
            for part in (p for t in proposal.terms for p in t.tunable if p not in sketch.settings):
                step = _FITTED_IF_NEW.get(type(part), step)
            room = taken[step] < step[1] and taken[step, proposal.family] < _FITTED_FROM_A_FAMILY
            # Other knobs must move before a removal shows its worth, so each is always fitted.
            removal = self._moves.thorough and proposal.family[0] == "swap"
            removal |= proposal.family[0] in ("drop", "simplify", "unwrap", "join", "relocate")
            if key != sketch.key and key not in chosen and (removal or room):
                chosen[key] = proposal
                taken.update(
                    [step, (step, proposal.family)] * (not removal and key not in self.pool)
                )
        return list(chosen.values())

    def _fit(self, proposal: Proposal, leaders: Sequence[Sketch]) -> Any:
        key, size = (new := Sketch(proposal.terms)).key, new.complexity
        to_beat = min((s.misfit for s in leaders if s.complexity <= size), default=math.inf)
        bar = math.inf if self._moves.thorough else to_beat + 10 * self._price
        known = self.pool.get(key)
        if known is None or proposal.misfit < known.misfit - 1:
            self._keep(self.screen.fit(proposal.terms, proposal.settings, bar=bar))
        return key

    def shortlist(self) -> list[Sketch]:
        """The best sketches at many prices, the likeliest first, and some close rivals.

        The best linear ones are always there, since they so often extrapolate best.
        """
        found = [self.best(markup) for markup in (1.5, 3, 0.8, 6, 12, 30)]
        found += [self.plainest(markup) for markup in (4, 2, 1, 0.4)]
        found += sorted(self.pool.values(), key=lambda sketch: self.score(sketch, 1.5))[:5]
        found += [size[0] for size in self._sizes()][-8:]
        return list({sketch.key: sketch for sketch in found}.values())

    def contenders(self, most: int) -> list[Sketch]:
        """Different forms, about the favourite's size, that the screen cannot rule out."""
        favourite, forms = self.favourite, dict[Any, Sketch]()
        self._moves.thorough = True
        self._neighbours.pop(favourite.key, None)
        self.neighbours(favourite)
        alike = (s for s in self.pool.values() if s.complexity < favourite.complexity + 2)
        limit = self.score(favourite, 1.5) + 10 * self._price
        for sketch in sorted(alike, key=lambda sketch: self.score(sketch, 1.5)):
            if len(forms) < most and self.score(sketch, 1.5) < limit:
                forms.setdefault(frozenset(map(_form, sketch.laws)), sketch)
        return list(forms.values())

    def plainest(self, markup: float = 2.0) -> Sketch:
        return self.best(markup, (sketch for sketch in self.pool.values() if not sketch.oddity))

    def thriftiest(self) -> Sketch:
        """The linear sketch that gains most for each unit of its complexity."""
        none = min(self.pool.values(), key=lambda sketch: sketch.complexity)
        plain = (sketch for sketch in self.pool.values() if not sketch.oddity)
        return max(
            plain, key=lambda sketch: (none.misfit - sketch.misfit) / (sketch.complexity + 0.5)
        )

    def speaks_of(self, sketch: Sketch) -> bool:
        effects = [slot.effect for slot in self.topic.slots]
        return all(t in self.screen.corrections or t.effect in effects for t in sketch.terms)

    def edits(self, sketch: Sketch, heard: Collection[Collection[Term]]) -> list[Sketch]:
        """A sketch's best neighbours, with some that are smaller and some that are no larger.

        The engine tells apart shapes that the screen cannot, so each brings a form not yet `heard`.
        """
        self._moves.thorough = True
        self._neighbours.pop(sketch.key, None)
        near = sorted(self.neighbours(sketch), key=lambda other: self.score(other, 1.0))
        own = self.pool.get(sketch.key, near[0] if near else sketch)
        known, forms = (
            {frozenset(map(_form, laws)) for laws in heard},
            dict[frozenset[Any], Sketch](),
        )
        for other in (s for s in near if s.misfit < own.misfit + 0.3 * self.screen.size):
            form = frozenset(map(_form, other.laws))
            if len(other.terms) < len(sketch.terms) or form not in known:
                forms.setdefault(form, other)
        near = list(forms.values())
        smaller = [other for other in near if other.complexity < sketch.complexity - 0.01]
        alike = [s for s in near if -0.01 <= s.complexity - sketch.complexity < 1.3]
        return list({s.key: s for s in (*alike[:2], *near[:2], *alike[:5], *smaller[:4])}.values())


def _form(term: Term) -> Any:
    """What a term is like, whichever coordinate or distance it is about."""
    shapes = [type(part).__name__ for part in term.parts if isinstance(part, Shape)]
    inputs = [part.key for part in term.parts if isinstance(part, Input | Somewhere)]
    return term.effect, term.direction, len(term.factors), term.separate, *sorted(shapes + inputs)
