"""Dry friction in the place of a force that only ever opposes a joint's motion.

While the joint is stuck, friction cancels whatever drives it. No linear model sees that, so it
offers a force with patches for those rows instead.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from unmodeled._discover.grammar.structure import Structure, Term
from unmodeled._discover.search.candidate import Candidate

_SLOW, _OFTEN = 0.02, 0.03
"""A joint rests below that share of its top speed, and must do so in this share of the rows."""
_OPPOSED = 0.9
"""The share of a force's work that is against the motion."""


def as_dry_friction(now: Candidate) -> Iterator[Structure]:
    """Each such force, beside the joint's other laws and alone."""
    slots, terms = now.vocabulary.slots, now.structure.coefficients
    holding = {slot.effect.words: slot for slot in slots if slot.effect.kind == "parameter"}
    for slot in (s for s in slots if s.effect.kind == "drive" and s.effect.words in holding):
        friction, velocity = holding[slot.effect.words], slot.own[1]
        speed = now.samples.of(velocity)[0]
        moving = np.abs(speed) > _SLOW * np.abs(speed).max()
        own = [term for term in now.structure.laws if term.effect == slot.effect]
        for term in own if moving.mean() < 1 - _OFTEN else ():
            new = Term(friction.effect).with_factors(
                [x for x in term.factors if velocity not in x.parts]
            )
            if not (new.factors and friction.admits(new)):
                continue
            force, size = (
                np.prod([now.samples.of(x)[0][moving] for x in each.factors], axis=0)
                for each in (term, new)
            )
            against = -terms[term] * force * np.sign(speed[moving])
            if against.sum() > _OPPOSED * np.abs(against).sum():
                for gone in dict.fromkeys([(term,), (*own,)]):
                    rest = {other: value for other, value in terms.items() if other not in gone}
                    law = {new: float(against @ size / (size @ size))}
                    yield replace(now.structure, coefficients=rest | law)
