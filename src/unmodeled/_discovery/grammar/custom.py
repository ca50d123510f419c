"""Parts that users add to the grammar, in the file that a search starts from."""

from collections.abc import Sequence

import numpy as np

from unmodeled._discovery.grammar.memory import Stepwise
from unmodeled._discovery.grammar.shapes import Shape, compiled, graded, levels, sizes
from unmodeled._discovery.words import identifier
from unmodeled._physics.program import Program
from unmodeled._types import Array


class Part:
    """A function of one signal, which the search tries wherever it tries its own.

    `formula` is a NumPy expression in the signal `{x}`, and perhaps one fitted constant `{k}` in
    the signal's unit. That is a positive size, or with `threshold` any value of the signal. With
    `{last}`, its own value a step ago, and `{dt}`, the part is a hidden state that starts at 0.
    """

    formula: str = ""
    threshold: bool = False


def custom_shapes(program: Program) -> tuple[type[Shape], ...]:
    return tuple(_shape(program, kind) for kind in program.classes if issubclass(kind, Part))


def _shape(program: Program, part: type[Part]) -> type[Shape]:
    probe = np.linspace(0.5, 1.5, 6)
    try:
        with np.errstate(all="ignore"):
            result = compiled(part.formula)(probe, 1.0, last=0 * probe, dt=0.1)
        if "{x}" not in part.formula or "{j}" in part.formula or np.shape(result) != probe.shape:
            raise ValueError("it must give one number for each value of {x}")
    except Exception as error:
        advice = 'Write one such as formula = "np.tanh({x} / {k})"'
        raise program.fault(
            part.__name__, f"its formula does not work ({error}). {advice}"
        ) from None
    name, fitted = identifier(part.__name__), "{k}" in part.formula

    def tries(self: Shape, x: Array) -> Sequence[float]:
        if not fitted:
            return [0.0]
        return levels(x).tolist() if part.threshold else sizes(x, 0.1, 0.3, 1) * graded(x)

    attributes = {
        "formula": part.formula,
        "words": f"{part.__name__} of {{}}",
        "variable": name,
        "knob": f"{name}_{'threshold' if part.threshold else 'scale'}" * fitted,
        "locates": part.threshold,
        "keeps_unit": False,
        "cost": 0.8,
        "tries": tries,
    }
    return type(
        f"Own{part.__name__}", (Stepwise if "{last}" in part.formula else Shape,), attributes
    )
