"""PX4's ULog. Its world is north, east, down, and its body forward, right, down."""

import io
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

import numpy as np

from unmodeled._logs.headers import HeaderReader
from unmodeled._logs.log import QUATERNION
from unmodeled._logs.table import Series, Table, reading, skipped

# Each part of a pose, with the flag that says whether its estimate is valid.
_VALID = {"x": "xy", "y": "xy", "z": "z", "vx": "v_xy", "vy": "v_xy", "vz": "v_z"}
_SENSORS = {"gyro_rad": ("rad/s", "gyro"), "accelerometer_m_s2": ("m/s^2", "accelerometer")}
_MOTORS = {"actuator_motors": "control[", "actuator_outputs": "output["}


def tables(path: Path, headers: HeaderReader, warn: Callable[[str], None]) -> list[Table]:
    """The pose, the IMU and the motors, and any `TOPIC.FIELD` that an option names."""
    from pyulog import ULog

    with reading(path, "ULog"), path.open("rb") as file, redirect_stdout(io.StringIO()):
        topics = {
            each.name + f"_{each.multi_id}" * bool(each.multi_id): each.data
            for each in ULog(file).data_list
        }
    scene, motors = headers.scene, next((name for name in _MOTORS if name in topics), "")
    body = (scene and scene.subject) or "vehicle"
    names = {f"vehicle_local_position.{part}": f"{body}.{part}" for part in _VALID}
    names |= {f"vehicle_attitude.q[{i}]": f"{body}.{part}" for i, part in enumerate(QUATERNION)}
    for field, (unit, name) in _SENSORS.items():
        sensor = (scene and scene.sensor_of(unit)) or name
        names |= {f"sensor_combined.{field}[{i}]": f"{sensor}[{i}] [{unit}]" for i in range(3)}
    series, inputs, left = list[Series](), set(), dict.fromkeys(topics)
    for topic, fields in topics.items():
        time = fields["timestamp"].astype(float)
        time = np.where(sampled := fields.get("timestamp_sample", 0), sampled, time)
        for field, stored in fields.items():
            name, values = f"{topic}.{field}", stored.astype(float)
            if topic == motors and field.startswith(_MOTORS[topic]) and np.nansum(abs(values)):
                inputs.add(name)
            elif name not in names and not headers.mentions(name):
                continue
            if name in names and field in _VALID:
                values = np.where(fields.get(f"{_VALID[field]}_valid", 1), values, np.nan)
            if name in names and topic == "sensor_combined" and not field.endswith("[0]"):
                values = -values
            series.append((names.get(name, name), time, values))
            left.pop(topic, None)
    for warning in skipped(path, "topics that no --input or --column 'TOPIC.FIELD' names", left):
        warn(warning)
    table = Table.merged(path, series, "time [us]")
    return [replace(table, up="-z", inputs=frozenset(inputs), defined=True)]
