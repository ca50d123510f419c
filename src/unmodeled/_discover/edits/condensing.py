"""One product of shapes in the place of several terms that together draw a curve or a surface.

Sparse regression fits any smooth law with a few powers. None of those can then go alone.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from unmodeled._discover.edits.allowed_terms import MOST_FACTORS, Grammar, Terms, leaders
from unmodeled._discover.grammar.expression import Expression
from unmodeled._discover.grammar.shapes import SHAPES
from unmodeled._discover.grammar.structure import Structure, Term, price
from unmodeled._discover.scoring.dictionary import Dictionary
from unmodeled._discover.scoring.regression import Regression
from unmodeled._discover.scoring.scan import Scan

_SWEEPS, _WIDTH, _TRIED, _PAIRED, _COMPANIONS = 3, 4, 12, 4, 3


def surfaces(laws: Sequence[Term]) -> list[tuple[Term, ...]]:
    """Sets that act in one way: those that read one signal, and all that read only what they do."""
    ways, found = defaultdict[Term, Terms](list), list[tuple[Term, ...]]()
    for term in (term for term in laws if not (term.held or term.replaces)):
        ways[Term(term.effect, term.direction)].append(term)
    for terms in ways.values():
        read = {term: {*map(_unshaped, term.factors)} for term in terms}
        for x in dict.fromkeys(_unshaped(x) for term in terms for x in term.factors):
            if len(own := tuple(term for term in terms if x in read[term])) > 1:
                signals = set[Expression]().union(*(read[term] for term in own))
                found += own, tuple(term for term in terms if read[term] <= signals)
    return [terms for terms in dict.fromkeys(found) if len(terms) > 2]


def _unshaped(x: Expression) -> Expression:
    return _unshaped(x.arguments[0]) if x.head in SHAPES or x.head.name == "table" else x


def condensed(
    grammar: Grammar, regression: Regression, structure: Structure, terms: Sequence[Term]
) -> Iterator[Terms]:
    """Each factor is chosen in turn, given the others. One of the plainest terms may stay."""
    rest = Structure({t: value for t, value in structure.coefficients.items() if t not in terms})
    scan = Scan(regression, rest, grammar.rng, near=[regression.columns(t)[:, 0] for t in terms])
    effect, factors = terms[0].effect, grammar.factors
    blocks = factors.plain(effect, dict.fromkeys(x for term in terms for x in term.factors))
    for x in dict.fromkeys(_unshaped(x) for term in terms for x in term.factors):
        blocks += [*factors.plain(effect, [x]), *factors.of(effect, factors.shapes, x)]
    words, gains = [Dictionary([*dict.fromkeys(blocks)])], dict[Term, float]()
    beam, done = sorted(terms, key=scan.gain)[-_WIDTH:], set[Term]()
    for _ in range(_SWEEPS):
        stems = (term.without(x) for term in beam for x in term.factors)
        for stem in dict.fromkeys([*stems, *beam]):
            if stem not in done and len(stem.factors) < MOST_FACTORS:
                done.add(stem)
                for net, x in scan.best(stem, words, _WIDTH):
                    if grammar.admits(new := stem.with_factors([*stem.factors, x])):
                        gains[new] = net - price([stem])
        beam = leaders(zip(gains.values(), gains, strict=True), _WIDTH)
    plainest = sorted(terms, key=lambda term: price([term]))[:_COMPANIONS]
    for at, new in enumerate(leaders(zip(gains.values(), gains, strict=True), _TRIED)):
        yield [*rest, new]
        yield from ([*rest, term, new] for term in plainest if at < _PAIRED and term != new)
