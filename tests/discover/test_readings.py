"""Whole searches with no scene, against laws that are known."""

from types import SimpleNamespace

import numpy as np
import pytest

import unmodeled
from unmodeled._discover.grammar.memories import ELEMENTS, HIDDEN_STORE, MEMORIES, RESONANCE
from unmodeled._discover.grammar.shapes import SHAPES, Range
from unmodeled._discover.scoring.dictionary import Factors
from unmodeled._discover.scoring.samples import Samples

LEAK = '''\
from unmodeled import Mechanism, Param


class Leak(Mechanism):
    """The level falls in proportion to itself."""

    rate = Param(0.1, low=0, unit="1/s")  # from the data sheet

    def step(self, sim):
        level = sim.reading("level")
        level.change(-self.rate * level.value)
'''
SCALLOP = """\
from unmodeled import Part


class Scallop(Part):
    formula = "np.abs(np.sin({x} / {k}))"
"""


def medians(model):
    return sorted(estimate.median for estimate in model.parameters.values())


def test_a_tank_drains_by_the_root_of_its_level(lab):
    def rate(level, pump):
        return 0.5 * pump - 0.3 * np.sqrt(level)

    logs = [lab.plant(rate, start, 0.004) for start in (0.05, 1, 3)]
    model = unmodeled.learn(logs, inputs=["pump"])
    assert "sqrt" in model.source
    assert medians(model) == pytest.approx([0.3, 0.5], rel=0.03)
    assert not model.unexplained


def test_a_tank_that_waits_empty_does_not_drain_toward_its_first_reading(lab):
    def log():
        pump, levels = np.r_[np.zeros(30), lab.steps(150, 0.3)], [0.0]
        for u in pump[:-1]:
            level = levels[-1]
            for _ in range(40):
                level = max(level + 0.005 * (u - 0.6 * np.sqrt(level)), 0)
            levels.append(level)
        return lab.log(0.2, {"pump": pump}, {"level": np.array(levels)}, 0.01)

    model = unmodeled.learn([log(), log()], inputs=["pump"])
    assert "sqrt" in model.source
    assert ".start" not in model.source
    assert medians(model) == pytest.approx([0.6, 1], rel=0.03)


def test_no_parameter_is_named_like_the_reading_in_its_equation(lab):
    logs = [lab.plant(lambda x, u: u - x, 0.5, 0.004, ("gain", "rate")) for _ in range(2)]
    model = unmodeled.learn(logs, inputs=["gain"])
    assert medians(model) == pytest.approx([1, 1], rel=0.03)
    assert not {name.partition(".")[2] for name in model.parameters} & {"gain", "rate"}


@pytest.mark.parametrize("guess", [1, 6])
def test_the_search_does_not_repeat_a_law_of_the_users_that_could_not_fit_alone(lab, guess):
    law = LEAK.replace("self.rate * level.value", "(level.value - 1) / self.rate")
    logs = [lab.plant(lambda x, u: 2 * u - (x - 1) / 2, x, 0.01) for x in (1, 2)]
    own = lab.write("own.py", law.replace("0.1,", f"{guess},"))
    model = unmodeled.learn(logs, inputs=["pump"], start_from=own)
    assert len(model.mechanisms) == 2
    assert medians(model) == pytest.approx([2, 2], rel=0.03)


@pytest.mark.parametrize(("low", "high"), [(-np.inf, 0.5), (-0.3, 0.4)])
def test_a_reading_stops_at_its_limits(lab, low, high):
    def log():
        pump, levels = lab.steps(200, -1, 1), [0.0]
        for u in pump[:-1]:
            levels.append(np.clip(levels[-1] + 0.2 * 0.4 * u, low, high))
        return lab.log(0.2, {"pump": pump}, {"level": np.array(levels)}, 0.005)

    model = unmodeled.learn([log(), log(), log()], inputs=["pump"])
    wanted = sorted(x for x in (low, 0.4, high) if np.isfinite(x))
    assert medians(model) == pytest.approx(wanted, abs=0.005)


def test_every_element_is_offered_and_only_what_is_barred_is_not():
    factors, forms = Factors(None), [*ELEMENTS, HIDDEN_STORE, RESONANCE]
    assert factors.among(forms) == forms
    assert factors.without([RESONANCE.name]).among(forms) == forms[:-1]


def test_names_stay_text(lab):
    names = ('x"); import os #', "class\\n")
    logs = [lab.plant(lambda y, u: u - 0.4 * y, start, 0.01, names) for start in (0.1, 3)]
    model = unmodeled.learn(logs, inputs=[names[0]])
    assert medians(model) == pytest.approx([0.4, 1], rel=0.06)


def test_a_search_keeps_the_users_mechanism_and_adds_the_rest(lab):
    logs = [lab.plant(lambda y, u: u**2 - 0.2 * y, start, 0.01) for start in (0.1, 3)]
    model = unmodeled.learn(logs, inputs=["pump"], start_from=lab.write("leak.py", LEAK))
    assert model.source.startswith(LEAK)
    assert len(model.mechanisms) == 2
    assert model.parameters["Leak.rate"].median == pytest.approx(0.2, rel=0.04)
    assert medians(model) == pytest.approx([0.2, 1], rel=0.04)


def test_a_user_adds_a_part(lab):
    def rate(level, pump):
        return abs(np.sin(pump / 0.1)) - 0.3 * level

    logs = [lab.plant(rate, start, 0.01, rows=200) for start in (0.1, 1, 3)]
    model = unmodeled.learn(logs, inputs=["pump"], start_from=lab.write("part.py", SCALLOP))
    assert "abs(sin(pump / scallop_scale))" in " ".join(model.mechanisms.values())
    assert medians(model) == pytest.approx([0.1, 0.3, 1], rel=0.05)


def test_a_part_that_does_not_work_is_reported_with_its_line(lab):
    log = lab.plant(lambda y, u: u - y, 1, 0.01)
    part = lab.write("part.py", SCALLOP.replace("np.sin", "sine"))
    with pytest.raises(unmodeled.InputError, match=r"line 4: its formula does not work.*sine"):
        unmodeled.learn(log, inputs=["pump"], start_from=part)


def test_what_the_logs_cannot_tell_apart_is_a_rival(lab):
    """Two inputs that always moved together."""
    logs = []
    for start in (0.0, 2.0):
        pump, level = lab.steps(120), [start]
        for u in pump[:-1]:
            level.append(u / 0.3 + (level[-1] - u / 0.3) * np.exp(-0.06))
        inputs = {"pump": pump, "lamp": pump + lab.rng.normal(0, 0.002, 120)}
        logs.append(lab.log(0.2, inputs, {"level": np.array(level)}, 0.02))
    model = unmodeled.learn(logs, inputs=["pump", "lamp"])
    chosen = " ".join(model.mechanisms.values())
    other = "lamp" if "pump" in chosen else "pump"
    assert other not in chosen
    assert any(other in rival.summary for rival in model.rivals)


def test_a_knock_that_nothing_explains_is_listed(lab):
    logs = [lab.plant(lambda y, u: u - 0.4 * y, start, 0.01) for start in (0.1, 1, 2, 3)]
    table = np.loadtxt(logs[2], delimiter=",", skiprows=1)
    table[50:60, 2] += 0.3
    np.savetxt(logs[2], table, delimiter=",", header="time,pump,level", comments="")
    model = unmodeled.learn(logs, inputs=["pump"])
    worst = model.unexplained[0]
    assert (worst.log, worst.channel) == (logs[2].name, "level")
    assert (worst.start, worst.end) == pytest.approx((10, 11.8), abs=0.5)
    assert medians(model) == pytest.approx([0.4, 1], rel=0.06)


def test_a_switch_that_turns_its_own_reading_back(lab):
    """The level at which it opens is reached only between two rows."""

    def log(start):
        pump, level, primed, draining, levels = lab.steps(200), start, 0, False, []
        for u in pump:
            levels.append(level)
            for _ in range(20):
                draining = level > 2 or (draining and level > 0.8)
                primed = min(primed + 0.01 * u / 4, 1)
                level += 0.01 * (0.3 * primed - 0.4 * draining)
        return lab.log(0.2, {"pump": pump}, {"level": np.array(levels)}, 0.005)

    model = unmodeled.learn([log(0.2), log(0.7), log(1.3)], inputs=["pump"])
    assert medians(model) == pytest.approx([0.3, 0.4, 0.8, 2, 4], rel=0.03)


def test_a_reading_that_follows_its_inputs_at_once_gets_no_state(lab):
    logs = []
    for _ in range(3):
        lamp, shade = lab.steps(120, hold=7), lab.steps(120, hold=11)
        light = 2 * lamp**2 * np.exp(-shade / 0.5)
        logs.append(lab.log(0.2, {"lamp": lamp, "shade": shade}, {"light": light}, 0.005))
    model = unmodeled.learn(logs, inputs=["lamp", "shade"])
    assert ".change(" not in model.source
    assert [x for x in medians(model) if abs(x) > 0.01] == pytest.approx([0.5, 2], rel=0.03)


def test_an_alarm_goes_off_once_two_conditions_have_lasted(lab):
    def log():
        heater, load = lab.steps(100, hold=9) > 0.4, lab.steps(100, hold=13)
        lasted = 0.2 * np.cumsum(np.append(0, (heater * (load > 0.5))[:-1]))
        return lab.log(0.2, {"heater": 1.0 * heater, "load": load}, {"alarm": lasted > 3.1}, 0.02)

    model = unmodeled.learn([log() for _ in range(8)], inputs=["heater", "load"])
    assert len(model.mechanisms) == 1
    found = sorted(estimate.median for estimate in model.parameters.values())
    assert found == pytest.approx([0.5, 3.1], abs=0.15)


def test_no_form_is_tried_on_a_signal_that_is_always_zero():
    samples = SimpleNamespace(range=lambda _: Range(np.zeros(50), "reading", 0.1, 5.0))
    assert not any(Samples.starts(samples, form, None) for form in (*SHAPES, *MEMORIES))


@pytest.mark.parametrize("opens_at", [2.0, 2.3, 2.6])
def test_a_drain_that_opens_only_at_the_very_top_of_the_logs_is_a_relay(lab, opens_at):
    def filled(start, pump):
        levels, is_open = [start], False
        for u in pump[:-1]:
            level = levels[-1]
            for _ in range(50):
                is_open = level > opens_at or (is_open and level > 1.0)
                level += 0.004 * (0.1 * u - 0.6 * is_open)
            levels.append(level)
        return lab.log(0.2, {"pump": pump}, {"level": np.array(levels)}, 0.005)

    starts = opens_at - np.array([0.9, 0.6, 0.3])  # One opening would not tell what drives it.
    logs = [filled(start, lab.steps(120, 0.2)) for start in (0.1, *starts)]
    model = unmodeled.learn(logs, inputs=["pump"])
    assert medians(model) == pytest.approx([0.1, 0.6, 1.0, opens_at], rel=0.04)


def nudges(lab, count, reach=0.35):
    """Short logs that all begin alike, in which a hand drags a coin whenever it ends near it."""
    logs = []
    for _ in range(count):
        moves = lab.rng.normal((0.2, 0), 0.12, (8, 2))
        hand, coin, rows = np.array([-1.0, 0.1]), np.array([0.0, 0.2]), []
        for move in moves:
            rows.append([*hand, *coin])
            hand = hand + move
            coin = coin + 0.5 * move * (np.linalg.norm(hand - coin) < reach)
        measured = dict(
            zip(("hand.x", "hand.y", "coin.x", "coin.y"), np.transpose(rows), strict=True)
        )
        logs.append(lab.log(0.1, dict(zip(("dx", "dy"), moves.T, strict=True)), measured, 0.001))
    noise = dict.fromkeys(measured, 0.001)
    return logs, {"inputs": ["dx", "dy"], "noise": noise, "substeps": 1}


def test_what_is_moved_in_short_logs_that_begin_alike_keeps_its_state(lab):
    logs, options = nudges(lab, 16)
    model = unmodeled.learn(logs, **options)
    assert "report" not in model.source
    assert sorted(p.median for p in model.parameters.values()) == pytest.approx(
        [0.35, 5, 5, 10, 10], rel=0.08
    )


def test_a_threshold_is_found_in_a_narrow_gap_between_two_rows(lab):
    gate = """from unmodeled import Mechanism, Param
class Gate(Mechanism):
    level = Param(0.5, spread=0.5)
    def step(self, sim):
        sim.reading("count").change(1.0 * (sim.input("height") > self.level))
"""
    logs = []
    for height in (0.1, 0.2, 0.310, 0.318, 0.8, 0.9):
        heights, count = height * (np.arange(12) == 7), np.zeros(12)
        count[8:] = 0.1 * (height > 0.314)
        logs.append(lab.log(0.1, {"height": heights}, {"count": count}, 0.001))
    given = {"start_from": lab.write("gate.py", gate), "noise": {"count": 0.001}, "substeps": 1}
    model = unmodeled.learn(logs, inputs=["height"], search=False, **given)
    assert 0.310 < model.parameters["Gate.level"].median < 0.318
    assert not model.warnings
