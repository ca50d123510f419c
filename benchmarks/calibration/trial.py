"""One seed: a log under some condition, a fit with no search, and a plan that is carried out."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.signal import lfilter

import unmodeled
from benchmarks.calibration.plants import BLOCK, SMOOTH, Extra
from benchmarks.mystery.folder import write_table

CONDITIONS = ("white", "coloured", "disturbed", "missing", "contact", "beyond")
_ROWS, _HELD, _AHEAD, _PLANS_ONE_IN = 150, 10, 15, 4


def _slow(rng: np.random.Generator, rows: float) -> np.ndarray:
    """Noise of size 1 that forgets in so many rows."""
    kept = np.exp(-1 / rows)
    return lfilter([np.sqrt(1 - kept**2)], [1, -kept], rng.standard_normal(3 * _ROWS))[_ROWS:]


def _missing(rng: np.random.Generator, x: np.ndarray, rate: np.ndarray) -> Extra:
    size, phase, kind = rng.uniform(0.1, 0.3), rng.uniform(0, 6.3), rng.integers(4)
    middle, spread, fast = x.mean(), x.std(), rate.std()
    return [
        lambda _, at, __: size * np.sin(2 * (at - middle) / spread + phase),
        lambda _, at, __: -size * np.tanh(2 * (at - middle) / spread) ** 2,
        lambda _, __, v: -size * np.tanh(3 * v / fast),
        lambda _, __, v: -size / 2 * np.clip(v * abs(v) / fast**2, -9, 9),
    ][kind]


def trial(condition: str, seed: int, work: Path) -> dict[str, Any]:
    """Under `beyond`, a mechanism may be missing, and the goal needs more than the log's inputs."""
    rng = np.random.default_rng([seed, CONDITIONS.index(condition)])
    plant = BLOCK if condition == "contact" else SMOOTH[seed % len(SMOOTH)]
    truth, time = plant.truth(rng), np.arange(_ROWS) * plant.row
    low, high = limits = np.array(plant.limits)
    u = rng.uniform(low, high, _ROWS // _HELD).repeat(_HELD)
    extra: Extra = lambda *_: 0.0  # noqa: E731
    clean = plant.run(truth, time, u, extra)
    if condition == "disturbed":
        pushes = rng.uniform(0.05, 0.3) * _slow(rng, rng.uniform(0.5, 8))
        extra = lambda t, *_: pushes[int(t / plant.row)]  # noqa: E731
    if condition == "missing" or (condition == "beyond" and rng.random() < 0.5):
        extra = _missing(rng, clean, np.diff(clean) / plant.row)
    size = clean.std() * rng.uniform(0.01, 0.05) / (5 if plant is BLOCK else 1)
    noise = rng.standard_normal(_ROWS)
    if condition == "coloured":
        noise = 0.5 * noise + _slow(rng, rng.uniform(2, 12))[:_ROWS]
    measured = plant.run(truth, time, u, extra) + size * noise
    write_table(log := work / "log.csv", {"time": time, "u": u, plant.channel: measured})
    model = unmodeled.learn(log, search=False, **plant.options(work))
    found = model.parameters
    row = {
        "held": [found[name].lo <= x <= found[name].hi for name, x in truth.items()],
        "errors": [found[name].median / x - 1 for name, x in truth.items()],
        "widths": [(found[name].hi - found[name].lo) / x for name, x in truth.items()],
    }
    if seed % _PLANS_ONE_IN and condition != "beyond":
        return row

    # The goal is where some inputs lead in the model's own forecast, which knows no truth.
    limits = limits * (2.5 if condition == "beyond" else 0.8)
    aim = limits[1] * rng.uniform(0.7, 0.9) if condition == "beyond" else rng.uniform(*limits) * 0.8
    later = np.arange(_ROWS + _AHEAD) * plant.row
    columns = {"u": np.append(u[:-1], [aim] * (_AHEAD + 1))}
    columns[plant.channel] = np.append(measured, [np.nan] * _AHEAD)
    write_table(work / "ahead.csv", {"time": later, **columns})
    (ahead,) = model.predict(work / "ahead.csv", after=time[-1]).forecasts
    target = ahead.median[plant.channel][-1]
    half = (ahead.hi[plant.channel][-1] - ahead.lo[plant.channel][-1]) / 2
    width = np.sqrt(max(half**2 - (1.64 * size) ** 2, (0.3 * size) ** 2)) * rng.uniform(0.35, 1.4)
    plan = model.plan(
        log,
        goal=f"abs(`{plant.channel}` - ({target:.9f})) < {width:.9f}",
        horizon=_AHEAD * plant.row,
        limits={"u": (limits[0], limits[1])} if condition == "beyond" else None,
    )
    played = np.append(time[:-1], plan.time), np.append(u[:-1], plan.inputs["u"])
    end = plant.run(truth, *played, extra)[-1]
    return row | {"stated": plan.success, "succeeded": bool(abs(end - target) < width)}
