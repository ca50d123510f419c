"""Functions of a signal's past. To add one, add it to `MEMORIES` or `ELEMENTS`."""

from dataclasses import replace
from itertools import combinations, permutations, product

import numpy as np

from unmodeled._discover.grammar.expression import Constant, Form
from unmodeled._discover.grammar.shapes import ABOVE, BELOW, Range

_AT_AN_END, _THRESHOLDS = 0.02, 36
"""A share of a signal's range, and the levels that are tried for a latch."""
_TIME = (Constant("time_constant", unit="s"),)
_MODE = (Constant("frequency", unit="rad/s"), Constant("damping_ratio", unit=""))


def _times(x: Range) -> list[tuple[float]]:
    return [(seconds,) for seconds in x.times(6)]


def _delays(x: Range) -> list[tuple[float]]:
    longest = max(x.longest / 6, 3 * x.shortest)
    return [(seconds,) for seconds in np.geomspace(x.shortest, longest, 10).tolist()]


def _modes(x: Range) -> list[tuple[float, float]]:
    return [*product((1 / seconds for seconds in x.times(14)[:11]), (0.1, 0.45))]


def _distances(x: Range) -> list[tuple[float]]:
    return [(x.size * seconds / 3,) for seconds in x.times(6)[:4]] * (x.quantity == "velocity")


def _switches(x: Range) -> list[tuple[float]]:
    """No slope leads from one to a better one, so they lie close."""
    return [(level,) for level in x.thresholds(_THRESHOLDS)]


def _relays(x: Range) -> list[tuple[float, float]]:
    """One that turns its own signal back switches at the very ends of that signal's range."""
    low, high = x.low + _AT_AN_END * x.span, x.high - _AT_AN_END * x.span
    inner = [level for level in x.levels if low < level < high]
    ends = [*product([low], inner[1::2]), *product([low, *inner], [high])]
    return [*combinations(x.levels[::2], 2), *ends] * x.graded


def _slow_times(x: Range) -> list[tuple[float]]:
    return [(2 * seconds,) for seconds in x.times(6)]


_RINGING = {
    "rate": "{rate} + {dt} * {frequency} "
    "* ({frequency} * ({x} - {last}) - 2 * {damping_ratio} * {rate})",
    "last": "{last} + {dt} * {rate}",
}
LAG = Form(
    "lag",
    "{last}",
    _TIME,
    "x",
    "lagged",
    _times,
    {"last": "sim.lag({last}, {x}, {time_constant})"},
    common=True,
)
SETTLED_LAG = Form(
    "settled lag",
    "{last}",
    _TIME,
    "x",
    "lagged",
    _times,
    {"last": "sim.lag({last}, {x}, {time_constant}, settled=True)"},
    price=1.8,
)
DELAY = Form(
    "delay", "{past}", (Constant("delay", unit="s"),), "x", "delayed", _delays, common=True
)
TOTAL = Form(
    "integral", "{last}", (), "x*s", "total", states={"last": "{last} + {dt} * {x}"}, common=True
)
LATCH = Form(
    "latch",
    "{last}",
    (Constant("threshold", "level"),),
    "",
    "latched",
    _switches,
    {"last": "np.maximum({last}, {x} > {threshold})"},
    common=True,
)
BREAKAWAY = replace(LATCH, name="breakaway", code="1 - {last}", variable="intact")
RESONANCE = Form("resonance", "{last}", _MODE, "x", "swing", _modes, _RINGING, price=2, common=True)
PEAK_HOLD = Form(
    "peak hold",
    "{last}",
    (),
    "x",
    "highest",
    lambda x: [()] * x.graded,
    {"last": "np.maximum({last}, {x})"},
    price=2.5,
)
RELAY = Form(
    "relay",
    "{last}",
    (Constant("off_at", "level"), Constant("on_at", "level")),
    "",
    "on",
    _relays,
    {"last": "np.where({x} > {on_at}, 1, {last} * ({x} > {off_at}))"},
    common=True,
)
DEPLETION = Form(
    "depletion",
    "1 - {last}",
    (Constant("capacity", unit="x*s"),),
    "",
    "left",
    lambda x: [(4 * x.size * seconds,) for seconds in x.times(6)[2:]],
    {"last": "sim.lag({last}, 1, {capacity} / (np.abs({x}) + 1e-9))"},
)
GATES = (ABOVE, BELOW, LATCH, BREAKAWAY)
LATENESS = (SETTLED_LAG, DELAY)
MEMORIES = (
    *(LAG, SETTLED_LAG, DELAY, TOTAL, LATCH, RESONANCE, BREAKAWAY),
    Form(
        "reservoir",
        "{last}",
        (Constant("capacity", unit="x*s"),),
        "",
        "filled",
        lambda x: [(x.size * seconds,) for seconds in x.times(6)[1:]],
        {"last": "np.clip({last} + {dt} * {x} / {capacity}, 0, 1)"},
        price=2,
    ),
    DEPLETION,
    Form(
        "nonlinear lag",
        "{last}",
        (Constant("capacity", unit=""), Constant("exponent", unit="")),
        "",
        "stored",
        lambda x: [
            (seconds * x.size ** (1 - 1 / exponent), exponent)
            for seconds, exponent in product(x.times(6)[2:], (0.5, 2.0))
        ],
        {
            "last": "{last} + {dt} / {capacity} "
            "* ({x} - np.sign({last}) * np.abs({last}) ** {exponent})"
        },
        price=2.5,
    ),
    Form(
        "uneven lag",
        "{last}",
        (Constant("rise_time", unit="s"), Constant("fall_time", unit="s")),
        "x",
        "lagged",
        lambda x: [each for t in x.times(6)[:3] for each in permutations((t, 5 * t))],
        {
            "last": "sim.lag({last}, np.maximum({x}, {last}), {rise_time}) "
            "+ sim.lag({last}, np.minimum({x}, {last}), {fall_time}) - {last}"
        },
        price=2,
    ),
    PEAK_HOLD,
    RELAY,
    Form(
        "backlash",
        "{last}",
        (Constant("play"),),
        "x",
        "taken_up",
        lambda x: [(share * x.span,) for share in (0.02, 0.05, 0.12, 0.25)] * x.graded,
        {"last": "np.clip({last}, {x} - {play}, {x} + {play})"},
        price=2,
    ),
    Form(
        "slew limit",
        "{last}",
        (Constant("slew_rate", unit="x/s"),),
        "x",
        "slewed",
        lambda x: [(x.span / seconds,) for seconds in x.times(6)[1:]],
        {"last": "{last} + np.clip({x} - {last}, -{slew_rate} * {dt}, {slew_rate} * {dt})"},
        price=2,
    ),
)
"""For what is given, or for the size of a motion. A motion's own past would tell its future."""

HIDDEN_STORE = Form(
    "hidden store",
    "{x} - {last}",
    _TIME,
    "x",
    "stored",
    _slow_times,
    {"last": "sim.lag({last}, {x}, {time_constant}, settled=True)"},
    passive=True,
    common=True,
)
VECTOR_ELEMENTS = (
    Form(
        "Maxwell",
        "{last}",
        _TIME,
        "x",
        "relaxing",
        _slow_times,
        LAG.states,
        passive=True,
        common=True,
    ),
    Form(
        "dragged mass",
        "{x} - {last}",
        _TIME,
        "x",
        "slip",
        _slow_times,
        LAG.states,
        passive=True,
        common=True,
    ),
    Form(
        "hidden mass",
        "{last} + 2 * {damping_ratio} / {frequency} * ({x} - {rate})",
        _MODE,
        "x*s",
        "stretch",
        lambda x: _modes(x)[2:],
        {
            "rate": "{rate} + {dt} * {frequency} "
            "* ({frequency} * {last} + 2 * {damping_ratio} * ({x} - {rate}))",
            "last": "{last} + {dt} * ({x} - {rate})",
        },
        price=2,
        passive=True,
        common=True,
    ),
)
ELEMENTS = (
    *VECTOR_ELEMENTS,
    Form(
        "Dahl",
        "{last}",
        (Constant("distance", unit="x*s"),),
        "",
        "bristles",
        _distances,
        {"last": "sim.lag({last}, np.sign({x}), {distance} / (np.abs({x}) + 1e-9))"},
        passive=True,
        common=True,
    ),
    Form(
        "Bouc-Wen",
        "{last}",
        (Constant("distance", unit="x*s"), Constant("beta", unit="")),
        "",
        "hysteresis",
        lambda x: [(*distance, 0.5) for distance in _distances(x)],
        {
            "last": "np.clip({last} + {dt} / {distance} * ({x} "
            "- {beta} * np.abs({x} * {last}) * {last} - (1 - {beta}) * {x} * {last}**2), -1, 1)"
        },
        passive=True,
    ),
    Form(
        "Jenkins",
        "{last}",
        (Constant("distance", unit="x*s"),),
        "",
        "stuck",
        _distances,
        {"last": "np.clip({last} + {dt} * {x} / {distance}, -1, 1)"},
        passive=True,
    ),
)
"""Springs, dampers, masses and sliders that a velocity drives, and that resist it."""
