"""ROS messages, in bags and as text."""

import sys

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from tests.logs.reading import assert_has, read, warnings
from unmodeled._errors import InputError

HALF, WALL, NONE = np.sqrt(0.5), 1_800_000_000, np.zeros(0)
STORE = get_typestore(Stores.LATEST)
POINT = "trajectory_msgs/JointTrajectoryPoint"
STORE.register(
    get_types_from_msg(
        f"std_msgs/Header header\nstring[] joint_names\n{POINT} reference\n{POINT} feedback",
        "control_msgs/msg/JointTrajectoryControllerState",
    )
)


def record(path, kind):
    """Every message is received late, and the topics have their own rates."""
    store = get_typestore(Stores.ROS1_NOETIC if kind == "bag" else Stores.LATEST)
    if kind == "bag":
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


def make(name, *fields):
    package, _, own = name.rpartition("/")
    return STORE.types[f"{package or 'geometry_msgs'}/msg/{own}"](*fields)


def moment(seconds, kind="Time"):
    return make(f"builtin_interfaces/{kind}", *divmod(round(seconds * 1e9), 10**9))


def header(seconds, frame=""):
    return make("std_msgs/Header", moment(seconds), frame)


def state(seconds, angle):
    angles = np.array([angle], float)
    return make("sensor_msgs/JointState", header(seconds), ["elbow"], angles, NONE, NONE)


def pose(seconds, frame, x):
    own = make("Pose", make("Point", x, 0, 0), make("Quaternion", 0, 0, 0, 1))
    return make("PoseStamped", header(seconds, frame), own)


def point(angle, after=0, speed=()):
    speed = np.array(speed, float)
    return make(POINT, np.array([angle], float), speed, NONE, NONE, moment(after, "Duration"))


def bag(folder, *messages):
    """Each is its topic, the seconds at which it was received, and itself."""
    with rosbag2.Writer(folder / "run", version=9) as writer:
        links = {}
        for topic, seconds, message in messages:
            kind = message.__msgtype__
            if topic not in links:
                links[topic] = writer.add_connection(topic, kind, typestore=STORE)
            writer.write(links[topic], round(seconds * 1e9), STORE.serialize_cdr(message, kind))
    return folder / "run"


def test_poses_and_twists_go_through_the_tree(tmp_path):
    camera = make("Transform", make("Vector3", 1, 0, 0), make("Quaternion", 0, 0, HALF, HALF))
    link = make("TransformStamped", header(0, "world"), "camera", camera)
    twist = make("Twist", make("Vector3", 2, 0, 0), make("Vector3", 0, 0, 3))
    (log,) = read(
        bag(
            tmp_path,
            ("/tf_static", WALL, make("tf2_msgs/TFMessage", [link])),
            ("/puck/pose", WALL, pose(WALL, "camera", 0.5)),
            ("/puck/twist", WALL, make("TwistStamped", header(WALL, "camera"), twist)),
            ("/cmd_vel", WALL, twist),
        )
    )
    assert_has(log, {"puck.x": 1, "puck.y": 0.5, "puck.vy": 2, "puck.wz": 3, "cmd_vel_linear_x": 2})


def test_slow_simulated_time_beside_the_wall_clock(tmp_path):
    states = [("/joint_states", WALL + i / 50, state(i / 100, i / 100)) for i in range(201)]
    poses = [("/puck/pose", WALL + i, pose(WALL + i, "", i / 2)) for i in (1, 2)]
    heat = ("/puck/heat", WALL + 3, make("std_msgs/Float64", 1.5))
    (log,) = read(path := bag(tmp_path, *states, *poses, heat))
    for name in ("elbow.pos", "puck.x", "puck.heat"):
        seen = np.isfinite(log[name])
        assert log["time"][seen] + 0.01 == pytest.approx(log[name][seen], abs=1e-4)
    assert "another clock" in warnings(path)


def test_what_is_marked_as_not_measured_is_left_out(tmp_path):
    absent, vector = -np.eye(9)[0], make("Vector3", 1, 2, 3)
    parts = make("Quaternion", 0, 0, 0, 1), absent, vector, np.zeros(9), vector, absent
    imu, wrench = make("sensor_msgs/Imu", header(1), *parts), make("Wrench", vector, vector)
    (log,) = read(bag(tmp_path, ("/imu", 1, imu), ("/wrist/wrench", 1, wrench)))
    assert {name.partition("[")[0] for name in log} == {
        "time",
        "gyro",
        "wrist_force",
        "wrist_torque",
    }


def test_a_trajectory_is_followed_until_the_next_takes_over(tmp_path):
    def trajectory(*points):
        return make("trajectory_msgs/JointTrajectory", header(0), ["elbow"], list(points))

    first, second = trajectory(point(0, 0), point(4, 4)), trajectory(point(0, 2, [0]))
    (log,) = read(bag(tmp_path, ("/arm/path", 10, first), ("/arm/path", 11, second)))
    targets = np.interp([0.5, 1, 1.5, 3], log["time"], log["servo.ctrl"])
    assert targets == pytest.approx([0.5, 1, 0.84375, 0], abs=1e-3)


def test_a_controllers_state_beside_the_joints_own(tmp_path):
    kind = "control_msgs/JointTrajectoryControllerState"
    own = make(kind, header(1), ["elbow"], point(0.7), point(0.6))
    (log,) = read(bag(tmp_path, ("/arm/state", 1, own), ("/joint_states", 1, state(1, 0.5))))
    assert_has(log, {"servo.ctrl": 0.7, "elbow.pos": 0.5, "arm_state_elbow.pos": 0.6})


@pytest.mark.parametrize(
    "text",
    [
        "%time,field.header.seq,field.header.stamp,field.header.frame_id,field.name0,"
        "field.position0\n1800000000050000000,1,1800000000000000000,,elbow,0.1\n"
        "1800000000120000000,2,1800000000100000000,,elbow,0.2\n",
        "__time,/joint_states/elbow/position,/joint_states/header/stamp\n"
        "5.05,0.1,5.0\n5.12,0.2,5.1\n",
    ],
)
def test_joint_states_as_text(text, tmp_path):
    (tmp_path / "log.csv").write_text(text)
    (log,) = read(tmp_path / "log.csv")
    assert log.keys() == {"time", "elbow.pos"}
    assert_has(log, {"time": [0, 0.1], "elbow.pos": [0.1, 0.2]})


def test_plotjuggler_keeps_each_topic_at_its_rate(tmp_path):
    place = ",".join(f"/mocap/puck/pose/position/{axis}" for axis in "xyz")
    (tmp_path / "log.csv").write_text(f"__time,{place},/fan/data\n1,1,2,3,\n2,,,,7\n")
    assert_has(read(tmp_path / "log.csv")[0], {"puck.y": [2, None], "fan": [None, 7]})
