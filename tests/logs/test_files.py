"""One log, saved in each format that is not plain text."""

import json
import sys

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from unmodeled._errors import InputError
from unmodeled._logs.names import ActuatorInfo, Control, SceneNames, SensorInfo
from unmodeled._logs.options import ReadingOptions
from unmodeled._logs.read import read_logs

SCENE = SceneNames(
    bodies=("puck",),
    joints={"elbow": "hinge"},
    actuators={"servo": ActuatorInfo((Control(unit="rad"),), "N m", "elbow", "pos")},
    sensors={"gyro": SensorInfo(3, "rad/s")},
    tips=("puck",),
)
COLUMNS = {"time": [0, 0.1, 0.2, 0.3], "servo": [1, 1, 2, 2.0], "puck.x [mm]": [5, None, 7.5, 8]}
HALF = np.sqrt(0.5)


def read(path, scene=SCENE, **options):
    logs = read_logs([path], scene, ReadingOptions(**options)).logs
    return [
        {"time": log.time, **dict(zip((c.name for c in log.channels), log.values.T, strict=True))}
        for log in logs
    ]


def assert_has(log, expected):
    for name, values in expected.items():
        np.testing.assert_allclose(log[name], np.array(values, float), atol=1e-6, err_msg=name)


def workbook(path):
    book = openpyxl.Workbook()
    book.active.append(["Notes, with no table"])
    sheet = book.create_sheet("run")
    for row in (["A title"], [], list(COLUMNS), *zip(*COLUMNS.values(), strict=True)):
        sheet.append([None, *row])
    book.save(path)


def archive(path):
    with path.open("wb") as file:
        np.savez(
            file, note=3, **{name: np.array(values, float) for name, values in COLUMNS.items()}
        )


SAVERS = [workbook, archive, lambda path: pq.write_table(pa.table(COLUMNS), path)]


@pytest.mark.parametrize("save", SAVERS)
def test_a_binary_table_reads_as_text_does(save, tmp_path):
    save(tmp_path / "log")
    (log,) = read(tmp_path / "log")
    assert_has(
        log, {**{n: COLUMNS[n] for n in ("time", "servo")}, "puck.x": [0.005, None, 0.0075, 0.008]}
    )


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.sampled_from(SAVERS), st.floats(0, 1), st.binary(max_size=8), st.booleans())
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, save, place, junk, cut):
    save(path := tmp_path_factory.getbasetemp() / "damaged")
    data = path.read_bytes()
    at = int(place * len(data))
    path.write_bytes(data[:at] + junk + (b"" if cut else data[at + len(junk) :]))
    try:
        assert all(np.diff(log["time"]).min(initial=1) > 0 for log in read(path))
    except InputError as error:
        assert str(path) in str(error)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("episode,time,puck.x\na,5,1\na,6,2\na,7,3\nb,8,4\nb,9,5\nb,10,6", {}),
        ("time;puck.x\n0,0;1\n0,5;2\n1,0;3\n0,0;4\n0,5;5\n1,0;6\n1,5", {}),
        ("0 1\n1 2\n2 3\n0 4\n1 5\n2 6", {"columns": {"1": "time", "2": "puck.x"}}),
        ("frame,x\n1,1\n2,2\n3,3\n1,4\n2,5\n3,6", {"fps": 30}),
    ],
)
def test_several_episodes_in_one_file(text, options, tmp_path):
    (tmp_path / "log.csv").write_text(text)
    logs = read(tmp_path / "log.csv", **options)
    assert [log["puck.x"].tolist() for log in logs] == [[1, 2, 3], [4, 5, 6]]
    assert all(log.keys() == {"time", "puck.x"} for log in logs)


def test_a_video_tracker_counts_pixels_downward(tmp_path):
    (tmp_path / "log.txt").write_text("mass_A\nt\tx\ty\n0\t100\t400\n0.1\t150\t300\n")
    (log,) = read(tmp_path / "log.txt", scale=0.01, origin=(100, 500), up="-y")
    assert_has(log, {"puck.x": [0, 0.5], "puck.z": [1, 2]})


def test_motion_capture_exports(tmp_path):
    (tmp_path / "motive.csv").write_text(
        "Format Version,1.23,Rotation Type,Quaternion,Length Units,Millimeters\n\n"
        f",Type{',Rigid Body' * 7},Marker\n,Name{',puck' * 7},puck:1\n,ID{',1' * 8}\n"
        f",{',Rotation' * 4}{',Position' * 4}\nFrame,Time (Seconds),X,Y,Z,W,X,Y,Z,X\n"
        f"0,0,0,{HALF},0,{HALF},100,200,300,7\n1,0.01,,,,,,,,7\n"
    )
    (tmp_path / "vicon.csv").write_text(
        "Objects\n100\n,,Global Angle puck:puck,,,,,\nFrame,Sub Frame,RX,RY,RZ,TX,TY,TZ\n"
        ",,deg,deg,deg,mm,mm,mm\n1,0,0,0,90,100,-300,200\n2,0,,,,,,\n"
    )
    pose = {"x": 0.1, "y": -0.3, "z": 0.2, "qw": HALF, "qx": 0, "qy": 0, "qz": HALF}
    for name in ("motive.csv", "vicon.csv"):
        (log,) = read(tmp_path / name)
        assert_has(log, {"time": [0, 0.01], **{f"puck.{p}": [v, None] for p, v in pose.items()}})


def test_a_lerobot_data_set(tmp_path):
    (tmp_path / "meta").mkdir()
    names = {"names": ["elbow.pos"]}
    features = {"action": names, "observation.state": {"names": {"motors": ["elbow"]}}}
    (tmp_path / "meta" / "info.json").write_text(json.dumps({"features": features}))
    (tmp_path / "data" / "chunk-000").mkdir(parents=True)
    rows = {"action": [[i] for i in range(6)], "observation.state": [[-i] for i in range(6)]}
    rows |= {"timestamp": [0, 0.1, 0.2] * 2, "episode_index": [0] * 3 + [1] * 3, "index": range(6)}
    pq.write_table(pa.table(rows), tmp_path / "data" / "chunk-000" / "file-000.parquet")
    _, second = read(tmp_path)
    assert_has(second, {"time": [0, 0.1, 0.2], "servo.ctrl": [3, 4, 5], "elbow.pos": [-3, -4, -5]})
    assert len(second) == 3


def record(path, kind):
    """Every message is received late, and the topics have their own rates."""
    store = get_typestore(Stores.ROS1_NOETIC if kind == "bag" else Stores.LATEST)
    if kind == "bag":
        from rosbags.typesys import get_types_from_msg

        text = "geometry_msgs/TransformStamped[] transforms"
        store.register(get_types_from_msg(text, "tf2_msgs/msg/TFMessage"))

    def make(name, *fields):
        package, _, own = name.partition("/")
        return store.types[f"{package}/msg/{own}"](*fields)

    def header(tenths, frame=""):
        stamp = make("builtin_interfaces/Time", 1_800_000_000, tenths * 10**8)
        return make("std_msgs/Header", *[0] * (kind == "bag"), stamp, frame)

    def joints(tenths, angle):
        none = np.zeros(0)
        return make(
            "sensor_msgs/JointState",
            header(tenths),
            ["elbow"],
            np.array([angle], float),
            none,
            none,
        )

    def moved(tenths, parent, child, place, quat):
        parts = make("geometry_msgs/Vector3", *place), make("geometry_msgs/Quaternion", *quat)
        one = make(
            "geometry_msgs/TransformStamped",
            header(tenths, parent),
            child,
            make("geometry_msgs/Transform", *parts),
        )
        return make("tf2_msgs/TFMessage", [one])

    messages = [
        *(("/joint_states", joints(i, i / 10)) for i in range(4)),
        *(("/joint_commands", joints(i, i)) for i in (0, 2)),
        ("/tf_static", moved(0, "world", "camera", (1, 0, 0), (0, 0, HALF, HALF))),
        *(("/tf", moved(i, "camera", "puck", (i, 0, 0), (0, 0, 0, 1))) for i in (1, 3)),
        ("/chatter", make("std_msgs/String", "hello")),
    ]
    plugin = rosbag2.StoragePlugin.MCAP if kind == "mcap" else rosbag2.StoragePlugin.SQLITE3
    writer = (
        rosbag1.Writer(path)
        if kind == "bag"
        else rosbag2.Writer(path, version=9, storage_plugin=plugin)
    )
    with writer as bag:
        links, pack = {}, store.serialize_ros1 if kind == "bag" else store.serialize_cdr
        for topic, message in [*messages, ("/puck/heat", make("std_msgs/Float64", 21.5))]:
            if topic not in links:
                links[topic] = bag.add_connection(topic, message.__msgtype__, typestore=store)
            bag.write(links[topic], 1_800_000_000_400_000_000, pack(message, message.__msgtype__))
    return next(path.glob("*.mcap")) if kind == "mcap" else path


@pytest.mark.parametrize("kind", ["bag", "mcap", "sqlite"])
def test_a_ros_recording_goes_by_its_stamps(kind, tmp_path, monkeypatch):
    path = record(tmp_path / f"run.{kind}".removesuffix(".sqlite").removesuffix(".mcap"), kind)
    (log,) = read(path)
    assert_has(log, {"time": [0, 0.1, 0.2, 0.3, 0.4], "elbow.pos": [0, 0.1, 0.2, 0.3, None]})
    assert_has(log, {"servo.ctrl": [0, 0, 2, 2, 2], "puck.heat": [None] * 4 + [21.5]})
    assert_has(log, {"puck.x": [None, 1, None, 1, None], "puck.y": [None, 1, None, 3, None]})
    assert log["puck.qz"][1] == pytest.approx(HALF)
    assert read(path, ignore=("puck.*",))[0].keys() == {"time", "elbow.pos", "servo.ctrl"}
    monkeypatch.setitem(sys.modules, "rosbags", None)
    with pytest.raises(InputError, match="the extra `ros`"):
        read(path)
