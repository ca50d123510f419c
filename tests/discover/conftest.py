"""Small worlds on plain MuJoCo or NumPy, and their logs."""

import mujoco
import numpy as np
import pytest


def steps(rng, rows, low=0.0, high=1.0, hold=15):
    return np.repeat(rng.uniform(low, high, rows // hold + 1), hold)[:rows]


def save(path, columns):
    rows = np.column_stack(list(columns.values()))
    header = ",".join('"{}"'.format(name.replace('"', '""')) for name in columns)
    np.savetxt(path, rows, delimiter=",", header=header, comments="", encoding="utf-8")
    return path


class Lab:
    """Writes logs into a folder."""

    def __init__(self, folder):
        self.folder, self.rng, self._count = folder, np.random.default_rng(0), 0

    def steps(self, rows, low=0.0, high=1.0, hold=15):
        return steps(self.rng, rows, low, high, hold)

    def write(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")
        return self.folder / name

    def log(self, interval, inputs, measured, noise):
        self._count += 1
        noisy = {n: v + self.rng.normal(0, noise, len(v)) for n, v in measured.items()}
        time = interval * np.arange(len(next(iter(measured.values()))))
        return save(self.folder / f"{self._count}.csv", {"time": time, **inputs, **noisy})

    def plant(self, rate, start, noise, names=("pump", "level"), rows=120):
        """A reading that follows `rate(value, input)`, at 5 Hz."""
        pump, values = self.steps(rows), [start]
        for u in pump[:-1]:
            value = values[-1]
            for _ in range(20):
                value += 0.01 * rate(value, u)
            values.append(value)
        return self.log(0.2, {names[0]: pump}, {names[1]: np.array(values)}, noise)

    def run(self, xml, inputs, act, rows, start=None):
        """`qpos` at 25 Hz. `act(model, data, inputs)` is called before each step."""
        model = mujoco.MjModel.from_xml_string(xml)
        data, seen = mujoco.MjData(model), []
        if start:
            start(data)
        for row in range(rows):
            seen.append(data.qpos.copy())
            for _ in range(round(0.04 / model.opt.timestep)):
                act(model, data, {name: values[row] for name, values in inputs.items()})
                mujoco.mj_step(model, data)
        return np.array(seen).T


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


@pytest.fixture(scope="module")
def shared_lab(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("lab"))
