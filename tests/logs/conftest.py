import pytest

from unmodeled._logs.names import ActuatorInfo, Control, SceneNames, SensorInfo
from unmodeled._logs.options import ReadingOptions
from unmodeled._logs.read import read_logs


@pytest.fixture(scope="session")
def scene():
    return SceneNames(
        bodies=("puck", "cart3"),
        sites=("tip",),
        joints={"elbow": "hinge", "rail": "slide", "hip": "ball"},
        actuators={
            "elbow": ActuatorInfo((Control(unit="rad"),), "N m"),
            "drive": ActuatorInfo((Control(1, 0.25, unit="m"),), "N"),
        },
        sensors={
            "imu": SensorInfo(3, "m/s^2"),
            "touch": SensorInfo(1, "N"),
            "attitude": SensorInfo(4, quaternion=True),
        },
    )


@pytest.fixture(scope="session")
def read(tmp_path_factory, scene):
    """Saves each text as `0.csv`, `1.csv` and so on, and reads them together."""
    folder = tmp_path_factory.mktemp("logs")

    def read(*texts, scene=scene, known=(), **options):
        paths = [folder / f"{i}.csv" for i in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_logs(paths, scene, ReadingOptions(**options), known)

    return read
