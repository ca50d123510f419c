"""Forms of vectors: places, directions, and the numbers that they give."""

from functools import lru_cache

from unmodeled._discover.codegen.identifiers import number
from unmodeled._discover.grammar.expression import Constant, Expression, Form, Signal
from unmodeled._types import Array

AXES = tuple(
    Signal(f"vector{tuple(int(i == j) for j in range(3))}", f"{name}_hat", vector=True, price=1)()
    for i, name in enumerate("xyz")
)
TOWARD = Form("toward", "{y} - {x}", unit="x", variable="offset", price=0.5)
AROUND = Form("around", "cross((0, 0, 1), {x} - {y})", unit="x", variable="around")
CROSS = Form("cross", "cross({x}, {y})", unit="x*y", price=0.5)
HEADING = Form("heading", "unit({x})", variable="heading")
LENGTH = Form("length", "norm({x})", unit="x", variable="length", price=0)
BOX_LENGTH = Form(
    "box length",
    "np.maximum(np.abs(dot({x}, (1, 0, 0))), {aspect} * np.abs(dot({x}, (0, 1, 0))))",
    (Constant("aspect", unit=""),),
    "x",
    "length",
    price=1,
)
"""It is the same all round a level rectangle."""
ALONG = Form("along", "dot({x}, {y})", unit="x*y", variable="along", price=0.5)
FACING = Form("facing", "np.abs(dot({x}, {y}))", variable="facing", price=0.5)
ACROSS = Form("across", "{x} - dot({x}, {y}) * {y}", unit="x", variable="across", price=1)
DIFFERENCE = Form("difference", "{x} - {y}", unit="x", variable="difference", price=0)
AHEAD = Form(
    "ahead", "{x} + {ahead} * {y}", (Constant("ahead", "number", "m", 0.1),), "x", "point", price=0
)
BESIDE = Form(
    "place beside",
    "{x} + {ahead} * {y} + {aside} * cross((0, 0, 1), {y})",
    tuple(Constant(name, "number", "m", 0.1) for name in ("ahead", "aside")),
    "x",
    "place",
    price=0,
)
"""A place by another, along and across that one's level axis."""
STREAM = Form(
    "stream", "{flow} * {x}", (Constant("flow", "number", "m/s/x", 0.5),), "m/s", "stream", price=0
)
_BEARING, _ELEVATION = (Constant(name, "number", "rad") for name in ("bearing", "elevation"))
LEVEL_AXIS = Form(
    "level axis", "vector(np.cos({bearing}), np.sin({bearing}), 0)", (_BEARING,), variable="axis"
)
BEARINGS = 0.2, 1.0, 1.8, 2.6
"""First guesses of a level axis, spread over half a turn."""
ANY_AXIS = Form(
    "any axis",
    "vector(np.cos({bearing}) * np.cos({elevation}), "
    "np.sin({bearing}) * np.cos({elevation}), np.sin({elevation}))",
    (_BEARING, _ELEVATION),
    variable="axis",
)


@lru_cache(maxsize=256)
def unknown_vector(name: str, unit: str, size: float, known: tuple[float | None, ...]) -> Form:
    """Such as a place. Its components are constants where `known` has None."""
    free = {
        axis: f"{name}_{axis}" for axis, value in zip("xyz", known, strict=True) if value is None
    }
    parts = (
        f"{{{free[a]}}}" if v is None else number(v) for a, v in zip("xyz", known, strict=True)
    )
    constants = tuple(Constant(each, "number", unit, size) for each in free.values())
    return Form(name, f"vector({', '.join(parts)})", constants, unit, name)


def at_the_point(form: Form, point: Array) -> Expression:
    """An unknown vector, with the values of one that is (3, ...)."""
    return form(at=[point["xyz".index(c.name[-1])].mean() for c in form.constants])


def distance(a: Expression, b: Expression) -> Expression:
    return LENGTH(TOWARD(a, b))
