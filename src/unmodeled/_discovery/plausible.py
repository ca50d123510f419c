"""Objections to a sketch that a regression on the moving samples cannot raise by itself."""

from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from unmodeled._discovery.grammar.effects import Command, Rate
from unmodeled._discovery.grammar.memory import Lag
from unmodeled._discovery.grammar.shapes import Bell, Below, Shape
from unmodeled._discovery.grammar.signals import Difference, Input, State
from unmodeled._discovery.grammar.term import Sketch, Term
from unmodeled._types import Array

if TYPE_CHECKING:
    from unmodeled._discovery.regression import Regression

_MOST_CANCELLATION = 5.0
_SLACK, _NATS_FOR_A_SAMPLE = 0.15, 4.0


def objections(screen: "Regression", sketch: Sketch, sizes: Array) -> float:
    """In nats. `sizes` is the length of what each column contributes."""
    # Large terms that all but cancel are a way to differentiate, and so to read off the answer.
    cancellation = sizes.max(initial=0) / (_MOST_CANCELLATION * np.linalg.norm(screen.y) + 1e-300)
    nats = screen.size * float(np.log(max(cancellation, 1))) + _would_move(screen, sketch)
    # A lag that outlasts the logs is a running total that has not paid for being one.
    lags = [values[0] for part, values in sketch.settings.items() if isinstance(part, Lag)]
    nats += screen.size * float(
        np.log(max(*lags, 0, screen.at.trace.seconds) / screen.at.trace.seconds)
    )
    for term in sketch.laws:
        if isinstance(term.effect, Command):
            nats += min(30 * (sketch.coefficients[term][0] - 1) ** 2, 1e6)
        elif _propels(screen, sketch, term):
            nats += screen.size
        elif _feeds_itself(sketch, term):
            nats += screen.size / 2
    return nats


def _propels(screen: "Regression", sketch: Sketch, term: Term) -> bool:
    """Whether a term speeds a body on along its own velocity.

    That mimics any push while the body moves, and yet could never have set it moving. A patch of
    ground that resists less than the rest is the exception.
    """
    if not (term.direction and term.direction.follows_motion):
        return False
    driven = any(isinstance(part, Input) for part in term.parts)
    if not driven and term.factors and all(isinstance(f, Below | Bell) for f in term.factors):
        return False
    size = reduce(np.multiply, map(screen.at.under(sketch.settings), term.factors), np.ones(1))
    signed = sketch.coefficients[term].mean() * size
    return bool(signed.max() > -0.2 * signed.min())


def _feeds_itself(sketch: Sketch, term: Term) -> bool:
    """Whether a reading grows with its own value. A few things do, and many bad fits."""
    if not isinstance(term.effect, Rate) or len(term.factors) != 1 or term.direction:
        return False
    (factor,), sign = term.factors, np.sign(sketch.coefficients[term].mean())
    while isinstance(factor, Shape) and factor.keeps_unit:
        factor = factor.x
    pairs = [(factor.a, 1), (factor.b, -1)] if isinstance(factor, Difference) else [(factor, 1)]
    own = [
        k
        for f, k in pairs
        if isinstance(f, State) and (f.of, f.attribute) == (term.effect.on, "value")
    ]
    return bool(own and own[0] == sign)


def _would_move(screen: "Regression", sketch: Sketch) -> float:
    """Nats for each sample in which a body lay still, under more force than could have held it."""
    tracked, at = screen.tracked, screen.at.under(sketch.settings)
    resting = tracked.resting[screen.channels]
    laws = [term for term in sketch.laws if term.effect.scaled]
    if not laws or not resting.any():
        return 0.0
    pushed = sum((screen.gains(t, at) * sketch.coefficients[t][:, None]).sum(axis=1) for t in laws)
    gravity = float(np.linalg.norm(tracked.trace.scene.model.opt.gravity))
    nats = 0.0
    for c, still, push in zip(screen.channels, resting, np.asarray(pushed), strict=True):
        name = tracked.frictions[c]
        if tracked.targets.channels[c].part == "z":
            load = push[still] / max(gravity, 1e-9)
        elif name in screen.priors:
            friction = sketch.corrections.get(name, screen.value_of(name))
            load = np.abs(push[still]) / max(friction * gravity, 1e-9)
        else:
            continue
        nats += _NATS_FOR_A_SAMPLE * float(np.clip(np.nan_to_num(load) - 1 - _SLACK, 0, 1).sum())
    return nats
