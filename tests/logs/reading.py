"""A small scene, and logs of it as plain tables."""

import numpy as np

from unmodeled._logs.names import ActuatorInfo, Control, SceneNames, SensorInfo
from unmodeled._logs.options import ReadingOptions
from unmodeled._logs.read import read_logs

SCENE = SceneNames(
    bodies=("puck",),
    joints={"elbow": "hinge"},
    actuators={"servo": ActuatorInfo((Control(unit="rad"),), "N m", "elbow", "pos")},
    sensors={"gyro": SensorInfo(3, "rad/s")},
    ranges={"elbow": (-1, 2)},
    tips=("puck",),
)


def read(path, scene=SCENE, **options):
    logs = read_logs([path], scene, ReadingOptions(**options)).logs
    return [
        {"time": log.time, **dict(zip((c.name for c in log.channels), log.values.T, strict=True))}
        for log in logs
    ]


def assert_has(log, expected):
    for name, values in expected.items():
        np.testing.assert_allclose(log[name], np.array(values, float), atol=1e-6, err_msg=name)


def warnings(path, scene=SCENE, **options):
    return " ".join(read_logs([path], scene, ReadingOptions(**options)).warnings)
