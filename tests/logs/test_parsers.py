"""One log, saved in each format that is not plain text."""

import json
import struct
from dataclasses import replace

import c3d
import h5py
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from tests.logs.reading import SCENE, assert_has, read, warnings
from unmodeled._errors import InputError

COLUMNS = {"time": [0, 0.1, 0.2, 0.3], "servo": [1, 1, 2, 2.0], "puck.x [mm]": [5, None, 7.5, 8]}
HALF = np.sqrt(0.5)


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


def lerobot(root, **features):
    """Each feature is its components' names and their values."""
    (root / "meta").mkdir()
    (root / "data").mkdir()
    described = {name: {"names": names} for name, (names, _) in features.items()}
    (root / "meta" / "info.json").write_text(json.dumps({"features": described}))
    rows = {name: [values] * 3 for name, (_, values) in features.items()}
    pq.write_table(pa.table({"timestamp": [0, 0.1, 0.2], **rows}), root / "data" / "0.parquet")
    return root


def test_names_that_repeat_keep_their_own_columns(tmp_path):
    state, speed = (["elbow.pos", "jaw", "jaw"], [1, 2, 3]), (["elbow.pos"], [4])
    (log,) = read(lerobot(tmp_path, **{"observation.state": state, "observation.velocity": speed}))
    assert [log[n][0] for n in ("elbow.pos", "jaw.pos", "jaw_2.pos", "elbow.vel")] == [1, 2, 3, 4]


def test_normalised_ranges_span_the_joint(tmp_path):
    lerobot(tmp_path, **{"observation.state": (["elbow"], [-100]), "action": (["elbow"], [50])})
    (log,) = read(tmp_path, units={"*.*": "-100..100", "servo.ctrl": "0..100"})
    assert_has(log, {"elbow.pos": [-1] * 3, "servo.ctrl": [0.5] * 3})


def test_nested_parquet_is_read_or_named(tmp_path):
    columns = {"time": [0, 1], "a": [[[1, 2]], None], "b": [{"c": 5, "image": b"x"}] * 2}
    pq.write_table(pa.table(columns), tmp_path / "log")
    assert_has(read(tmp_path / "log")[0], {"a[0][1]": [2, None], "b.c": [5, 5]})
    assert "b.image" in warnings(tmp_path / "log")


def hdf5(path, tree):
    with h5py.File(path, "w") as file:
        for group, arrays in tree.items():
            for name, values in arrays.items():
                file[f"{group}/{name}"] = values


def matlab(path, tree):
    savemat(path, tree, appendmat=False)


@pytest.mark.parametrize("save", [hdf5, matlab])
def test_groups_are_episodes_or_streams(save, tmp_path):
    path, time = tmp_path / "log", np.arange(3.0)
    runs = {f"run{i}": {"t": time, "q": np.outer([1, i], time), "fs": 1} for i in (10, 2)}
    save(path, runs)
    assert [log["q[1]"].tolist() for log in read(path)] == [[0, 2, 4], [0, 10, 20]]
    assert "run2.fs" in warnings(path)
    save(path, {"puck": {"t": time, "x": time}, "elbow": {"t": time + 0.5, "pos": -time}})
    assert_has(
        read(path)[0],
        {"puck.x": [0, None, 1, None, 2, None], "elbow.pos": [None, 0, None, -1, None, -2]},
    )


def test_robomimic(tmp_path):
    demo = {"actions": np.ones((3, 2)), "obs/puck_quat": [[0, 0, 0.6, 0.8]] * 3}
    hdf5(path := tmp_path / "log", {"data/demo_0": demo | {"obs/image": np.ones((3, 4, 4, 3))}})
    with h5py.File(path, "a") as file:
        file["data"].attrs["env_args"] = json.dumps({"env_kwargs": {"control_freq": 10}})
    assert_has(read(path)[0], {"time": [0, 0.1, 0.2], "puck.qw": [0.8] * 3, "actions[1]": [1] * 3})
    assert "obs.image" in warnings(path)


def ulog(path, topics):
    """Each topic is its fields and its rows, which begin with the microseconds."""

    def message(kind, body):
        return struct.pack("<Hc", len(body), kind) + body

    data = b"ULog\x01\x12\x35\x01" + bytes(8)
    for name, (fields, _) in topics.items():
        data += message(b"F", f"{name}:uint64_t timestamp;{fields};".encode())
    for i, (name, (_, rows)) in enumerate(topics.items()):
        data += message(b"A", struct.pack("<BH", 0, i) + name.encode())
        for row in rows:
            data += message(b"D", struct.pack(f"<HQ{len(row) - 1}f", i, *row))
    path.write_bytes(data)


def test_px4_is_turned_from_north_east_down(tmp_path):
    topics = {
        "vehicle_local_position": ("float y;float z;float z_valid", [(1, 2, -3, 1), (2, 2, 0, 0)]),
        "vehicle_attitude": ("float[4] q", [(1, HALF, 0, 0, HALF)]),
        "sensor_combined": ("float[3] gyro_rad", [(2, 1, 2, 3)]),
        "actuator_motors": ("float[2] control", [(1, 0.5, np.nan)]),
        "battery_status": ("float voltage_v", [(1, 12)]),
    }
    ulog(path := tmp_path / "log.ulg", topics)
    (log,) = read(path, columns={"actuator_motors.control[0]": "servo.ctrl"})
    assert_has(log, {"time": [1e-6, 2e-6], "puck.y": [-2, -2], "puck.z": [3, None]})
    assert_has(log, {"puck.qz": [-HALF, None], "gyro[2]": [None, -3], "servo.ctrl": [0.5, 0.5]})
    assert "battery_status" in warnings(path)
    assert read(path, columns={"battery_status.voltage_v": "volts"})[0]["volts"][0] == 12


def c3d_file(path):
    writer = c3d.Writer(point_rate=100.0, point_units="mm")
    for x, residual in ((100, 0), (0, -1), (102, 0)):
        writer.add_frames([(np.array([[x, 200, 300, residual, 0]], "f"), np.zeros((0, 0)))])
    writer.set_point_labels(["rig:puck"])
    with path.open("wb") as file, pytest.warns(UserWarning):
        writer.write(file)


MARKERS = {
    "trc": "PathFileType\t4\t(X/Y/Z)\ta.trc\nDataRate\tUnits\n100\tmm\nFrame#\tTime\tpuck\t\t\n"
    "\t\tX1\tY1\tZ1\n\n1\t0.00\t100\t300\t-200\n2\t0.01\n3\t0.02\t102\t300\t-200\n",
    "vicon": "Devices\n200\n,,Plate - Force\nFrame,Sub Frame,Fz\n,,N\n1,0,5\n2,0,6\n2,1,\n\n"
    "Trajectories\n100\n,,rig:puck,,\nFrame,Sub Frame,X,Y,Z\n,,mm,mm,mm\n"
    "1,0,100,200,300\n2,0,,,\n3,0,102,200,300\n",
    "motive 1.21, from a spreadsheet": "Format Version;1,21;Length Units;Meters\n;;\n"
    ";;Rigid Body;Rigid Body;Rigid Body\n;;puck;puck;puck\n;;1;1;1\n;;Position;Position;Position\n"
    "Frame;Time;X;Y;Z\n0;0;0,1;0,3;-0,2\n1;0,01;;;\n2;0,02;0,102;0,3;-0,2\n",
    "motive 1.1": 'comment,"A take"\nrighthanded\ninfo,framecount,3\nrigidbody,"puck",4,3\n'
    "frame,0,0,1,4,0.1,0.3,-0.2,0,0,0,1,0,0,0,0\nframe,1,0.01,0,0\n"
    "frame,2,0.02,1,4,0.102,0.3,-0.2,0,0,0,1,0,0,0,0\n",
    "euroc": "#timestamp, p_RS_R_x [m], p_RS_R_y [m], p_RS_R_z [m], q_RS_w []\n"
    "0,0.1,0.2,0.3,1\n20000000,0.102,0.2,0.3,1\n",
}


@pytest.mark.parametrize("name", [*MARKERS, "c3d"])
def test_one_motion_as_each_tracker_writes_it(name, tmp_path):
    path = tmp_path / "log"
    c3d_file(path) if name == "c3d" else path.write_text(MARKERS[name])
    (log,) = read(path)
    seen = {name: values[np.isfinite(log["puck.x"])] for name, values in log.items()}
    assert_has(seen, {"time": [0, 0.02], "puck.x": [0.1, 0.102], "puck.y": 0.2, "puck.z": 0.3})


def test_two_subjects_keep_their_markers(tmp_path):
    (path := tmp_path / "log").write_text(
        "Trajectories\n100\n,,a:tip,b:tip\nFrame,Sub Frame,X,X\n,,mm,mm\n1,0,1,2\n"
    )
    (log,) = read(path, replace(SCENE, sites=("a_tip", "b_tip")))
    assert_has(log, {"a_tip.x": [0.001], "b_tip.x": [0.002]})
