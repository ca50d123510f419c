"""The screen finds accelerations. If it also corrects an inertia, each takes another force."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from unmodeled._discovery.grammar.effects import Alter, Boost, Drive, Push, Turn
from unmodeled._discovery.grammar.term import Sketch, Term
from unmodeled._discovery.track import Tracked
from unmodeled._simulate.engine import Engine
from unmodeled._types import Array

_INERTIAS = (".mass", ".inertia", ".armature")
_FORCES = (".damping", ".viscosity", ".density", ".frictionloss", ".stiffness", ".gainprm", ".kp")


class Inertias:
    """`values` has each parameter that may be corrected, as it was during tracking."""

    def __init__(self, tracked: Tracked, channels: list[int], values: Mapping[str, float]) -> None:
        self._values, self._slopes = values, dict[str, Array]()
        self._noise = tracked.targets.noise[channels]
        scene = tracked.trace.scene
        names = [name for name in values if name.endswith(_INERTIAS) and name in tracked.by_value]
        if not names:
            return
        doubled = np.eye(len(names) + 1)[1:] * [[values[name] or 1.0] for name in names]
        varied = {name: values[name] + more for name, more in zip(names, doubled, strict=True)}
        diagonal = scene.model.M_rowadr + scene.model.M_rownnz - 1
        masses = Engine(scene, len(names) + 1, varied).read("M")[:, diagonal]
        dofs = np.abs(tracked.mobility[:, channels]).mean(axis=0).argmax(axis=1)
        slopes = (masses[1:] / masses[0] - 1)[:, dofs] / doubled.sum(axis=1, keepdims=True)
        self._slopes = dict(zip(names, slopes, strict=True))

    def allowed_for(self, sketch: Sketch, gains: Callable[[Term], Array]) -> Sketch:
        """The sketch with its forces sized for the inertias that it corrects."""
        changed = {n: v for n, v in sketch.corrections.items() if n in self._slopes}
        if not changed:
            return sketch
        ratios = 1 + sum(self._slopes[n] * (v - self._values[n]) for n, v in changed.items())
        coefficients = dict(sketch.coefficients)
        for term in filter(_is_a_force, sketch.terms):
            felt = (np.nan_to_num(gains(term)) ** 2).sum(axis=(1, 2)) / self._noise**2 + 1e-300
            ratio, old = (
                max(float(felt @ ratios / felt.sum()), 0.1),
                self._values.get(term.corrects),
            )
            if old is None:
                coefficients[term] = ratio * coefficients[term]
            else:
                new = old + ratio * (coefficients[term] - old)
                coefficients[term] = np.where(new > 0, new, coefficients[term])
        return replace(sketch, coefficients=coefficients)


def _is_a_force(term: Term) -> bool:
    altered = term.effect.name if isinstance(term.effect, Alter) else term.corrects
    return isinstance(term.effect, Push | Turn | Drive | Boost) or altered.endswith(_FORCES)
