"""Forms that users add to the search, in the file that it starts from."""

import numpy as np

from unmodeled._discover.codegen.identifiers import identifier
from unmodeled._discover.grammar.expression import Constant, Form
from unmodeled._discover.grammar.recurrence import recurrence
from unmodeled._discover.grammar.shapes import Range
from unmodeled._discover.scoring.samples import formula
from unmodeled._expressions.symbol import Untraceable
from unmodeled._physics.program import Program


class Part:
    """A function of one signal, which the search tries wherever it tries its own.

    `formula` is a NumPy expression in the signal `{x}`, and perhaps one fitted constant `{k}` in
    the signal's unit. That is a positive size, or with `threshold` any value of the signal. With
    `{last}`, its own value a step ago, and `{dt}`, the part is a hidden state that starts at 0.
    """

    formula: str = ""
    threshold: bool = False


def added_forms(program: Program) -> list[Form]:
    return [_checked(program, kind) for kind in program.classes if issubclass(kind, Part)]


def _form(part: type[Part]) -> Form:
    name, fitted = identifier(part.__name__), "{k}" in part.formula
    constant = (
        Constant(f"{name}_threshold", "level") if part.threshold else Constant(f"{name}_scale")
    )
    code = part.formula.replace("{k}", f"{{{constant.name}}}")

    def starts(x: Range) -> list[tuple[float, ...]]:
        values = x.levels if part.threshold else [share * x.size for share in (0.03, 0.1, 0.3, 1)]
        return [(value,) for value in values] if fitted else [()]

    states = {"last": code} if "{last}" in code or "{dt}" in code else {}
    constants = (constant,) * fitted
    return Form(
        part.__name__, "{last}" if states else code, constants, "", name, starts, states, 1.0, True
    )


def _checked(program: Program, part: type[Part]) -> Form:
    x = np.linspace(0.5, 1.5, 6)[None]
    try:
        form = _form(part)
        constants, ones = np.ones((1, len(form.constants))), np.ones(x.size, np.int64)
        with np.errstate(all="ignore"):
            if form.states:
                result = recurrence(form, constants, x, None, 0.1 * ones, ones)
            else:
                result = formula(form, form.code)(x, **{c.name: 1.0 for c in form.constants})
        if "{x}" not in part.formula or np.shape(result) != x.shape:
            raise ValueError("it must give one number for each value of {x}")
    except (Exception, Untraceable) as error:
        advice = 'Write one such as formula = "np.tanh({x} / {k})"'
        raise program.fault(
            part.__name__, f"its formula does not work ({error}). {advice}"
        ) from None
    return form
