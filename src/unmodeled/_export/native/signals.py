"""Commands and measurements that are late, lagging or limited, as MJCF has them."""

import math
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Any

import mujoco
import numpy as np
from scipy.optimize import least_squares

from unmodeled._export.native.edit import CLOSE, Edit, Reach, value_of
from unmodeled._expressions.graph import RECALL
from unmodeled._logs.log import Channel
from unmodeled._physics.catalogue import servo_kind
from unmodeled._physics.measure import Unreported
from unmodeled._physics.tracing import FIELD, TICKS
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.system import System
from unmodeled._simulate.wiring import Wiring
from unmodeled._types import Array

_STEPS, _TICKS, _LONG_AFTER = 6, 200, 1e9
_SENSORS = {"pos": mujoco.mjtSensor.mjSENS_JOINTPOS, "vel": mujoco.mjtSensor.mjSENS_JOINTVEL}


def of_commands(system: System, values: Mapping[str, float], reach: Reach) -> Iterator[Edit | None]:
    """By how each answers to steps. What turns on the motion as well is no feature of MJCF."""
    trace = system.trace
    assert trace
    if trace.graph.leaves(trace.outputs, FIELD):
        return
    sim, dt = Simulator(system, 1, values), system.dt
    steps = np.random.default_rng(0).uniform(
        reach.inputs[0], reach.inputs[1], (_STEPS, reach.inputs.shape[1])
    )
    steps[0], steps[1:3] = 0, reach.inputs
    given, got = np.repeat(steps, _TICKS, axis=0), []
    for row in given:
        got.append(sim.observe(row[:, None], system.inputs)[:, 0])
        sim.step(row[:, None], 1, moving=False)
    for channel, before, after in zip(system.inputs, given.T, np.transpose(got), strict=True):
        if (before != after).any():
            yield (
                _on_an_actuator(channel.target, before, after, dt)
                if channel.part == "ctrl"
                else None
            )


def _on_an_actuator(name: str, before: Array, after: Array, dt: float) -> Edit | None:
    from scipy.signal import lfilter

    time, low, high = dt * np.arange(len(before)), float(after.min()), float(after.max())

    def late(seconds: float) -> Array:
        return np.interp(time - seconds, time, before)

    def lagging(seconds: float) -> Array:
        share = -np.expm1(-dt / seconds)
        return lfilter([share], [1, share - 1], before)

    def slewing(rate: float) -> Array:
        most = rate * dt
        return np.array([*accumulate(before, lambda now, to: min(max(to, now - most), now + most))])

    def delay(spec: mujoco.MjSpec) -> bool:
        return _delayed(spec.actuator(name), value, dt)

    def lag(spec: mujoco.MjSpec) -> bool:
        if (own := spec.actuator(name)).dyntype != mujoco.mjtDyn.mjDYN_NONE:
            return False
        own.dyntype, own.dynprm[0], own.actearly = mujoco.mjtDyn.mjDYN_FILTEREXACT, value, True
        return True

    def slew(spec: mujoco.MjSpec) -> bool:
        model, own = spec.compile(), spec.actuator(name)
        if own.dyntype != mujoco.mjtDyn.mjDYN_NONE or servo_kind(model, own.id) != "pos":
            return False
        kp, kv = -model.actuator_biasprm[own.id, 1:3]
        own.set_to_pid(kp, kv, slewmax=value, ctrlspec=int(mujoco.mjtCtrlInput.mjINPUT_POS))
        return True

    def limit(spec: mujoco.MjSpec) -> bool:
        model, own = spec.compile(), spec.actuator(name)
        limited = model.actuator_ctrllimited[model.actuator_ctrladr[own.id]]
        own.ctrlrange = np.clip([low, high], *own.ctrlrange) if limited else [low, high]
        own.ctrllimited = mujoco.mjtLimited.mjLIMITED_TRUE
        return True

    allowed = CLOSE * np.linalg.norm(after - before)
    if np.linalg.norm(before.clip(low, high) - after) < allowed:
        return Edit(f"a range on {name}", limit)
    seconds = max(dt * np.abs(after - before).sum() / np.abs(np.diff(before)).sum(), dt / 10)
    for shape, guess, edit in (
        (late, seconds, Edit(f"a delay on {name}", delay)),
        (lagging, seconds, Edit(f"a filter on {name}", lag)),
        (slewing, np.abs(np.diff(after)).max() / dt + 1e-6, Edit(f"a slew limit on {name}", slew)),
    ):
        fit = least_squares(lambda x, f=shape: f(x[0]) - after, [guess], bounds=(1e-9, np.inf))
        if np.linalg.norm(fit.fun) < allowed:
            value = float(fit.x[0])
            return edit
    return None


def _delayed(part: Any, seconds: float, dt: float) -> bool:
    """An actuator or a sensor has one delay, so this adds to the scene's."""
    part.delay += seconds
    part.nsample, part.interp = max(part.nsample, math.ceil(part.delay / dt) + 2), 1
    return True


def of_sensors(system: System, values: Mapping[str, float]) -> Iterator[Edit | None]:
    """Reports that only mix two past values of their own channel. A joint's gets a sensor."""
    trace = system.trace
    assert trace
    channels = [channel for channel in system.channels if channel.key in trace.effects.reports]
    wiring = Wiring(system, trace, [*map(Unreported.of, channels)], (), trace.added)
    graph, delays = wiring.graph, dict[tuple[str, str], list[tuple[Channel, float]]]()
    for channel, truth in zip(channels, wiring.outputs, strict=True):
        report = trace.effects.reports[channel.key]
        pasts = [at for at in graph.sources([report]) if graph.nodes[at].kind == RECALL]
        own = {graph.nodes[at].arguments[0] for at in pasts} == {truth}
        clock = {graph.leaf(TICKS): _LONG_AFTER}
        steps = np.array(
            [value_of(graph, graph.nodes[at].arguments[1], values, clock) for at in pasts]
        )
        # For a value that rises at any rate from any level, a delay takes away the same time.
        late = [
            (
                level
                - value_of(
                    graph, report, values, dict(zip(pasts, level - rate * steps, strict=True))
                )
            )
            / rate
            for level, rate in ((0.0, 1.0), (0.37, -0.013))
        ]
        seconds = late[0] * system.dt if own and np.isclose(late[0], late[1]) else np.nan
        kind = channel.part if channel.source == "joint" else channel.source
        delays.setdefault((channel.target, kind), []).append((channel, seconds))
    for (name, kind), found in delays.items():
        alike = np.ptp([seconds for _, seconds in found]) < 1e-9
        yield (
            _on_a_sensor(name, kind, found[0][1], system.dt)
            if alike and kind in (*_SENSORS, "sensor")
            else None
        )


def _on_a_sensor(name: str, kind: str, seconds: float, dt: float) -> Edit:
    def make(spec: mujoco.MjSpec) -> bool:
        if kind != "sensor" and not spec.sensor(sensor):
            spec.add_sensor(
                name=sensor, type=_SENSORS[kind], objtype=mujoco.mjtObj.mjOBJ_JOINT, objname=name
            )
        return _delayed(spec.sensor(sensor), seconds, dt)

    sensor = name if kind == "sensor" else f"{name}_{kind}_late"
    return Edit(f"a delay on the sensor {sensor}", make)
