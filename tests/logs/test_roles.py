import pytest

from unmodeled._errors import InputError
from unmodeled._logs.roles import resolve


@pytest.mark.parametrize(
    ("name", "role", "key", "unit"),
    [
        ("PUCK.X", "pose", "body:puck:x", "m"),
        ("puck.yaw", "pose", "body:puck:yaw", "rad"),
        ("tip.speed", "pose", "site:tip:speed", "m/s"),
        ("drive", "input", "actuator:drive:ctrl", "m"),
        ("elbow.ctrl", "input", "actuator:elbow:ctrl", "rad"),
        ("elbow.force", "joint", "actuator:elbow:force", "N m"),
        ("elbow.vel", "joint", "joint:elbow:vel", "rad/s"),
        ("rail.effort", "joint", "joint:rail:effort", "N"),
        ("touch", "sensor", "sensor:touch:0", "N"),
        ("imu.y", "sensor", "sensor:imu:1", "m/s^2"),
        ("imu.1", "sensor", "sensor:imu:1", "m/s^2"),
        ("imu[1]", "sensor", "sensor:imu:1", "m/s^2"),
        ("attitude.qx", "sensor", "sensor:attitude:1", ""),
        ("attitude.x", "sensor", "sensor:attitude:1", ""),
        ("Puck.Temperature", "reading", "puck.temperature", ""),
    ],
)
def test_roles(scene, name, role, key, unit):
    channel = resolve(name, scene)
    assert (channel.name, channel.role, channel.key, channel.unit) == (name, role, key, unit)


def test_names_outside_the_scene(scene):
    assert resolve("air", scene) is None
    assert resolve("puck.x", None) is None


@pytest.mark.parametrize(
    ("header", "said"),
    [
        ("elbow", "'elbow.ctrl' for the command or 'elbow.pos'"),
        ("imu", "3 components"),
        ("imu[3]", "no component"),
        ("hip.pos", "ball joint"),
        ("pukc.x", "--column 'pukc.x=puck.x'"),
        ("puck.xx", "--ignore 'puck.xx'"),
        ("puck_x", "mean 'puck.x'"),
        ("puck.pos_y", "mean 'puck.y'"),
        ("puck.pich", "mean 'puck.pitch'"),
        ("rail.position", "mean 'rail.pos'"),
        ("drvie", "mean 'drive'"),
        ("motor.ctrl", "no actuator 'motor'"),
    ],
)
def test_ambiguous_and_misspelt_names_are_refused(read, header, said):
    with pytest.raises(InputError, match=r"0\.csv, column") as error:
        read(f"time,{header}\n0,1\n")
    assert said in str(error.value)


@pytest.mark.parametrize("name", ["puck.temperature", "puck.ax", "puck.T", "rail.heat", "v[2]"])
def test_real_readings_pass(read, name):
    study = read(f"time,drive,elbow.ctrl,{name}\n0,0,0,1\n")
    assert (study.channels[-1].name, study.channels[-1].role) == (name, "reading")
    assert not study.warnings


def test_the_pose_of_an_unknown_body_is_a_reading_with_a_warning(read):
    assert "no body or site 'marker'" in read("time,marker.x\n0,1\n").warnings[0]


def test_options_settle_doubtful_names(read):
    study = read(
        "time,elbow,puck.xx,pukc.x,pukc.y\n0,1,2,3,4\n",
        inputs=("elbow",),
        columns={"puck.xx": "puck.xx", "pukc.x": "puck.x"},
        ignore=("pukc.y",),
    )
    assert [c.key for c in study.channels] == ["actuator:elbow:ctrl", "puck.xx", "body:puck:x"]


def test_with_no_scene_measurements_are_readings(read):
    study = read("time,puck.x [mm],u.ctrl\n0,5,1\n", scene=None)
    assert [(c.role, c.unit) for c in study.channels] == [("reading", "mm"), ("input", "")]
    assert study.logs[0].values.tolist() == [[5, 1]]


def test_a_unit_at_the_end_of_a_joints_name_is_noticed(read):
    with pytest.raises(InputError, match=r"--column 'rail_pos_mm=rail\.pos \[mm\]'"):
        read("time,rail_pos_mm\n0,1\n")
    assert "--column 'rail_mm=rail.pos [mm]'" in read("time,rail_mm\n0,1\n").warnings[0]
    study = read("time,rail_mm\n0,250\n", columns={"rail_mm": "rail.pos [mm]"})
    assert study.logs[0].values.tolist() == [[0.25]]


def test_idle_actuators_are_told_of_once_with_the_remedy(read):
    (warning,) = read(*["time,drive,cmd\n0,1,1\n"] * 3, inputs=("cmd",)).warnings
    assert "and 2 more" in warning and "--column 'HEADER=elbow.ctrl'" in warning
