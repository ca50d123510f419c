"""The one rollout that fitting, forecasting and planning all use."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from unmodeled._logs.log import Channel
from unmodeled._physics.quiet import quiet
from unmodeled._physics.simulator import Simulator
from unmodeled._types import Array


@quiet
def rollout(
    sim: Simulator,
    inputs: Array,
    schedule: Array,
    channels: Sequence[Channel],
    ticks: Array,
    *,
    last: Array | None = None,
    events: Mapping[int, Callable[[Simulator], None]] = {},
) -> Array:
    """Run `sim` and return what `channels` report at the sorted `ticks`: (channels, ticks, n).

    `inputs` is (ticks, inputs, schedules), and `schedule` says which one each simulation follows.
    A simulation stops at its tick in `last`. An event is called before the tick that it names.
    A simulation that fails reports NaN throughout.
    """
    seen = np.empty((len(channels), len(ticks), sim.size))
    slots = {int(tick): slot for slot, tick in enumerate(ticks)}
    end, active = int(ticks[-1]), None
    stops = set() if last is None else set(last.tolist())
    failed = np.zeros(sim.size, bool)
    fresh = [True, *(inputs[1:] != inputs[:-1]).any(axis=(1, 2)).tolist()]
    for tick in range(end + 1):
        if tick in events:
            events[tick](sim)
        if tick < len(inputs) and fresh[tick]:
            held = inputs[tick][:, schedule]
        sim.act(held)
        if tick in slots:
            seen[:, slots[tick]] = sim.observe(channels)
        if last is not None and tick in stops:
            failed |= sim.failed & (last == tick)
            active = last > tick
        if tick == 0:
            sim.engine.share()
        if tick < end:
            sim.advance(active)
    failed |= sim.failed if last is None else sim.failed & (last > end)
    seen[:, :, failed] = np.nan
    return seen


def held_inputs(time: Array, values: Array, dt: float, ticks: int) -> Array:
    """The mean over each tick of inputs that hold from row to row: (ticks, inputs).

    The last row holds for ever. A tick within which nothing changes gets its value exactly.
    """
    since = time - time[0]
    edges = np.arange(ticks + 1) * dt
    slack = 1e-4 * dt
    first = np.searchsorted(since, edges[:-1] + slack, side="right") - 1
    final = np.searchsorted(since, edges[1:] - slack, side="right") - 1
    area = np.zeros_like(values)
    area[1:] = np.cumsum(values[:-1] * np.diff(since)[:, None], axis=0)
    row = np.searchsorted(since, edges, side="right") - 1
    total = area[row] + values[row] * (edges - since[row])[:, None]
    changes = np.zeros(values.shape, int)
    changes[1:] = np.cumsum(values[1:] != values[:-1], axis=0)
    return np.where(changes[first] == changes[final], values[first], np.diff(total, axis=0) / dt)
