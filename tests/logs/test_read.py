import json
from pathlib import Path

import numpy as np
import pytest

from unmodeled._errors import InputError
from unmodeled._logs.options import ReadingOptions, pairs
from unmodeled._logs.read import read_logs

HEATER_BOARD = Path(__file__).resolve().parents[3] / "shared/cases/heater-board/train"


def test_empty_cells(read):
    study = read("t,drive,fan,puck.x,puck.y\n0,,,1,\n1,2,3,,\n2,,,4,\n", inputs=("fan",))
    np.testing.assert_array_equal(
        study.logs[0].values.T, [[0.25, 2, 2], [0, 3, 3], [1, np.nan, 4], [np.nan] * 3]
    )
    assert study.missing == ({"drive": 2, "fan": 2, "puck.x": 1, "puck.y": 3},)
    for said in ("'drive' starts empty", "'fan' starts empty", "'elbow' stays at 0"):
        assert said in " ".join(study.warnings)


@pytest.mark.parametrize("owner", ["puck", "attitude"])
def test_quaternions_are_unit_and_continuous(read, owner):
    header = ",".join(f"{owner}.q{axis}" for axis in "wxyz")
    (log,) = read(f"t,{header}\n0,2,0,0,0\n1,0,0,0,0\n2,-4,-3,0,0\n3,-3,-4,0,0\n").logs
    np.testing.assert_allclose(log.values[:, :2], [[1, 0], [np.nan] * 2, [0.8, 0.6], [0.6, 0.8]])


def test_channels_are_the_union_over_logs(read):
    study = read("t,imu.x\n0,1\n", "t,puck.z,IMU[0]\n0,2,3\n")
    assert [c.name for c in study.channels] == ["imu.x", "puck.z"]
    assert study.logs[1].columns(study.channels).tolist() == [[3, 2]]


def test_log_names_are_unique(tmp_path):
    paths = [tmp_path / name for name in ("a/run.csv", "b/run.csv", "b/other.csv")]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.write_text("time\n0\n")
    logs = read_logs(paths, None, ReadingOptions()).logs
    assert [log.name for log in logs] == ["a/run.csv", "b/run.csv", "other.csv"]
    with pytest.raises(InputError, match="given twice"):
        read_logs(paths * 2, None, ReadingOptions())


def test_columns_can_be_renamed_with_a_unit(read):
    (log,) = read("clock,X (px)\n20,5\n", columns={"clock": "t (ms)", "x": "puck.x [cm]"}).logs
    assert (log.time[0], log.channels[0].name, log.values[0, 0]) == (0.02, "puck.x", 0.05)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"inputs": ("fann",)}, "Did you mean 'fan'"),
        ({"ignore": ("fann",)}, "Did you mean 'fan'"),
        ({"units": {"puck.y": "mm"}}, "--unit 'puck.y' matches no column"),
        ({"columns": {"z": "puck.z"}}, "--column 'z' matches no column"),
        ({"noise": {"puck.x": 0.0}}, "positive"),
        ({"noise": {"fan": 1.0}, "inputs": ("fan",)}, "names an input"),
    ],
)
def test_bad_options_are_refused(read, options, said):
    with pytest.raises(InputError, match=said):
        read("t,fan,puck.x\n0,1,2\n", **options)


def test_an_input_must_be_in_every_log(read):
    with pytest.raises(InputError, match=r"1\.csv has no column for the input 'fan'"):
        read("t,fan\n0,1\n", "t,puck.x\n0,1\n", inputs=("fan",))


@pytest.fixture
def known(read):
    return read("t,fan (%),elbow,puck.charge (mV)\n0,1,2,3\n", inputs=("fan", "elbow")).channels


def test_a_model_remembers_roles_and_units(read, known):
    study = read(
        "t,FAN,elbow,puck.charge (V),cart3.charge,cart3.x,other,puck.xx\n0,1,2,3,4,5,6,7\n",
        known=known,
        units={"absent": "mm"},
    )
    assert [(c.name, c.role, c.unit) for c in study.channels] == [
        ("FAN", "input", "%"),
        ("elbow", "input", "rad"),
        ("puck.charge", "reading", "mV"),
        ("cart3.charge", "reading", "mV"),
        ("cart3.x", "pose", "m"),
    ]
    assert study.logs[0].values.tolist() == [[1, 2, 3000, 4, 5]]
    assert sum("skipped" in warning for warning in study.warnings) == 2


def test_a_models_input_needs_a_column(read, known):
    with pytest.raises(InputError, match="no column for the input 'fan'"):
        read("t,puck.x\n0,1\n", known=known)


def test_options_survive_json():
    options = ReadingOptions(("a",), ("b",), {"c": "d"}, {"d": "mm"}, {"d": 0.5})
    assert ReadingOptions.from_json(json.loads(json.dumps(options.to_json()))) == options


def test_pairs():
    assert pairs(["a = b", "k=1=c"], "--column") == {"a": "b", "k=1": "c"}
    with pytest.raises(InputError, match="CHANNEL=UNIT"):
        pairs(["a"], "--unit")
    with pytest.raises(InputError, match="both"):
        pairs(["a=m", "a=mm"], "--unit")


@pytest.mark.skipif(not HEATER_BOARD.is_dir(), reason="the recordings in ../shared are absent")
def test_real_recordings_with_different_headers():
    options = ReadingOptions(("Heater 1", "Heater 2"), ("Set Point 1", "Set Point 2"))
    study = read_logs(sorted(HEATER_BOARD.iterdir()), None, options)
    assert [(c.role, c.unit) for c in study.channels] == [("input", "%")] * 2 + [
        ("reading", "degC")
    ] * 2
    assert not study.warnings
