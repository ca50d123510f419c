import math

import pytest

from unmodeled._errors import InputError
from unmodeled._logs.units import conversion, split_header


@pytest.mark.parametrize(
    ("header", "name", "unit"),
    [
        (" Heater 1 (%)", "Heater 1", "%"),
        ("puck.x[mm]", "puck.x", "mm"),
        ("imu[0]", "imu[0]", ""),
        ("imu[0] (g)", "imu[0]", "g"),
        ("k (W/(m K))", "k", "W/(m K)"),
    ],
)
def test_split_header(header, name, unit):
    assert split_header(header) == (name, unit)


@pytest.mark.parametrize(
    ("source", "target", "one"),
    [
        ("MM", "m", 1e-3),
        ("µm", "m", 1e-6),
        ("inches", "m", 0.0254),
        ("ms", "s", 1e-3),
        ("Seconds", "s", 1),
        ("km/h", "m/s", 1 / 3.6),
        ("cm s^-1", "m/s", 0.01),
        ("mm/s²", "m/s^2", 1e-3),
        ("g", "m/s^2", 9.80665),
        ("g", "kg", 1e-3),
        ("°/s", "rad/s", math.pi / 180),
        ("rpm", "rad/s", math.pi / 30),
        ("N·mm", "N m", 1e-3),
        ("mNm", "N*m", 1e-3),
        ("°C", "K", 274.15),
        ("deg C", "degF", 33.8),
        ("Counts", "counts", 1),
    ],
)
def test_conversions(source, target, one):
    assert conversion(source, target)(1.0) == pytest.approx(one)


@pytest.mark.parametrize(
    ("header", "said"),
    [("puck.x (deg)", "wrong dimension"), ("drive [N]", "wrong"), ("puck.x (px)", "unknown")],
)
def test_wrong_units_are_refused(read, header, said):
    with pytest.raises(InputError, match=said):
        read(f"time,{header}\n0,1\n")


def test_only_what_the_engine_knows_goes_to_si(read):
    study = read(
        "t,drive [cm],elbow.pos,heat (%),air (degF)\n500,20,180,50,70\n",
        inputs=("heat",),
        units={"time": "ms", "ELBOW.pos": "deg"},
        noise={"elbow.pos": 1.8, "air": 0.5},
    )
    assert study.logs[0].time.tolist() == [0.5]
    assert study.logs[0].values[0] == pytest.approx([0.2, math.pi, 50, 70])
    assert study.noise == pytest.approx({"joint:elbow:pos": math.pi / 100, "air": 0.5})


def test_a_reading_takes_the_first_unit_given(read):
    assert read("t,air\n0,1\n", "t,Air (K)\n0,1\n").logs[0].channels[0].unit == "K"
    study = read("t,air (degC)\n0,20\n", "t,AIR (degF)\n0,212\n")
    assert [(c.name, c.unit) for c in study.channels] == [("air", "degC")]
    assert study.logs[1].channels[0].name == "AIR"
    assert study.logs[1].values[0, 0] == pytest.approx(100)


@pytest.mark.parametrize("headers", [("a (K)", "a (V)"), ("a (K)", "a (degC)", "a")])
def test_units_are_never_mixed(read, headers):
    with pytest.raises(InputError, match="'K'"):
        read(*(f"t,{header}\n0,1\n" for header in headers))


def test_unit_option_outranks_a_label_only_when_learning(read):
    text, units = "t,puck.x [m]\n0,5\n", {"puck.x": "mm"}
    study = read(text, units=units)
    assert study.logs[0].values[0, 0] == 0.005
    assert "labelled 'm'" in study.warnings[0]
    assert read(text, units=units, known=study.channels).logs[0].values[0, 0] == 5
