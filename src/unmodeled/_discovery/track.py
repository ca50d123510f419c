"""Inverse dynamics by tracking: hold the engine to the logs, and note what that takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from unmodeled._discovery.guide import guides
from unmodeled._discovery.support import Support, restoring, slowest, springs_and_dampers
from unmodeled._discovery.targets import Targets, targets
from unmodeled._discovery.trace import Trace
from unmodeled._inference.budget import rollout_work
from unmodeled._inference.data import Data
from unmodeled._inference.problem import Fit
from unmodeled._inference.replay import Replay
from unmodeled._physics.engine_parameters import engine_parameters
from unmodeled._physics.measure import Unreported
from unmodeled._physics.parameter import Parameter
from unmodeled._physics.scene import Scene
from unmodeled._simulate.inputs import Inputs
from unmodeled._simulate.kinematics import Kinematics, displace
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Start
from unmodeled._simulate.system import System
from unmodeled._types import Array

_MOST_SAMPLES, _MOST_NUMBERS, _MOST_TICKS = 2400, 12_000, 6000
_USUAL_TICK, _USUAL_TICKS = 0.02, 300
_WORK_OF_A_TICK = 5e-4
_SHARE_OF_A_MEETING = 0.15
"""Bodies that were together for less than this much of a log in all were never welded."""


@dataclass(frozen=True)
class Tracked:
    """What was missing along the logs, in samples that line up with `trace`.

    `missing` (channels, samples) is an acceleration, or a reading's rate. `usable` masks it.
    `by_value` says how it would fall with a parameter, and with an actuator's input by its key.
    `mobility` (samples, channels, nv) is each channel's acceleration for a unit of force.
    `leftover` holds what smoothing took from each log, (channels, samples + 1).
    `resting` masks where a free body lies still, and `slow` where a channel shows no motion.
    `hidden` is the share of the motion that contact makes unusable.
    """

    trace: Trace
    targets: Targets
    missing: Array
    usable: Array
    resting: Array
    slow: Array
    frictions: Sequence[str]
    by_value: Mapping[str, Array]
    mobility: Array
    restoring: Array
    leftover: Sequence[Array]
    rows_per_sample: Sequence[float]
    meetings: Sequence[tuple[int, int]]
    hidden: float


def track(
    replay: Replay,
    data: Data,
    values: Mapping[str, float],
    probed: Sequence[Parameter],
    best: Fit | None = None,
) -> Tracked | None:
    """Track the episodes in the first scene under the replay's program, with these values.

    The `best` fit so far helps to smooth the logs.
    """
    system = replay.systems[data.scenes[0]]
    steps = _steps_in_a_tick(data, system)
    chosen, stride = _choose(data, system.scene, dt := steps * system.dt)
    if not chosen:
        return None
    episodes = [data.episodes[i] for i in chosen]
    counts = [int(min(e.since[-1] / dt + 1e-3, _MOST_TICKS)) // stride for e in episodes]
    ticks = max(counts) * stride
    known = guides(best, data, chosen, dt) if best else [{} for _ in chosen]
    aims = targets(data, episodes, np.arange(ticks + 1) * dt, known)
    if not aims.channels:
        return None
    series = Inputs.of([(e.since, e.inputs(system.inputs)) for e in episodes], dt)
    held = np.stack([series.at(i, np.arange(ticks)) for i in range(len(episodes))], axis=-1)

    dampers = _dampers(system.scene, probed)
    nudges = {
        p.name: _nudge(p, values.get(p.name, p.value)) for p in probed if p.name not in dampers
    }
    if probed:
        driven = [(i, c) for i, c in enumerate(system.inputs) if c.source and np.ptp(held[:, i])]
        # Toward the middle of its range, an input cannot be nudged into the actuator's limit.
        shoves = {c.key: (i, _inward(held[:, i], stride)) for i, c in driven}
    else:
        shoves = {}
    copies = 1 + len(nudges) + len(shoves)
    inputs = np.repeat(held, copies, axis=-1)
    for k, (i, shove) in enumerate(shoves.values(), 1 + len(nudges)):
        inputs[:, i, k::copies] += shove
    arrays = {p.name: p.value for p in probed} | dict(values)
    varied = {name: np.full(len(episodes) * copies, value) for name, value in arrays.items()}
    for k, (name, nudge) in enumerate(nudges.items(), 1):
        varied[name][k::copies] += nudge

    sim = Simulator(system, len(episodes) * copies, varied)
    firsts = [replay.windows[i][0] for i in chosen]
    holds = springs_and_dampers(system.scene, values)
    follower = _Follower(sim, steps, aims, copies, holds)
    poses, speeds = (
        np.repeat([getattr(w, f) for w in firsts], copies, 0) for f in ("qpos", "qvel")
    )
    actuators = [w.actuators(np.zeros((copies, len(w.spread)))) for w in firsts]
    sim.place(Start(poses, speeds, {}, {}, *map(np.vstack, zip(*actuators, strict=True))))
    record = follower.run(inputs, stride)
    work = rollout_work(system, [ticks * steps], sim.size, calls=ticks)
    replay.budget.spend(work + ticks * _WORK_OF_A_TICK)

    def joined(table: Array) -> Array:
        """(samples, episodes, ...) as the episodes' own samples, one after another."""
        return np.concatenate([table[:count, e] for e, count in enumerate(counts)])

    def averaged(table: Array) -> Array:
        return table[:ticks].reshape(ticks // stride, stride, *table.shape[1:]).mean(axis=1)

    def midway(table: Array) -> Array:
        return (
            table[stride // 2 :: stride][: max(counts)] + table[(stride + 1) // 2 :: stride]
        ) / 2

    missing = joined(record["missing"])
    failed = sim.failed.reshape(-1, copies)
    sizes = [*nudges.values(), *(joined(averaged(shove))[:, None] for _, shove in shoves.values())]
    echoing = follower.support.of_rolling_balls(joined(record["near"]))
    by_value = {
        name: ((missing[:, 0] - missing[:, k]) / size).T
        for k, (name, size) in enumerate(zip([*nudges, *shoves], sizes, strict=True), 1)
        if not failed[:, k].any() and name not in echoing
    }
    usable = averaged(aims.known[1:] & aims.known[:-1]) == 1
    resting, rates = usable.copy(), averaged(aims.rate)
    for e, count in enumerate(counts):
        shows, still = follower.support.masks(
            record["near"][:count, e], rates[:count, e], stride * dt
        )
        usable[:count, e] &= shows & ~failed[e, 0]
        resting[:count, e] &= still
    stirring = joined(np.abs(rates) > 1.5 * aims.noise / (stride * dt)) & ~aims.readings
    mobility = joined(record["mobility"])
    parting, holding = restoring(holds, follower.steady_slopes, mobility)

    qvel = joined(midway(record["qvel"]))
    by_value |= {
        name: -np.einsum("tcv,tv->ct", mobility[:, :, dofs], qvel[:, dofs])
        for name, dofs in dampers.items()
    }

    def parted(table: Array) -> Array:
        return np.einsum("tij,jt->it", parting, np.nan_to_num(table))

    edges = [np.arange(count + 1) * stride * dt for count in counts]
    leftover = [
        np.array([curve.leftover(edge) if curve else 0 * edge for curve in curves])
        for curves, edge in zip(aims.curves, edges, strict=True)
    ]
    at_edges = [aims.value[: n * stride + 1 : stride, e].T for e, n in enumerate(counts)]
    trace = Trace(
        system,
        stride * dt,
        counts,
        Start(joined(midway(record["qpos"])), qvel),
        joined(averaged(held).transpose(0, 2, 1)).T,
        {
            channel.key: ([v[i] for v in at_edges], [left[i] for left in leftover])
            for i, channel in enumerate(aims.channels)
            if channel.role == "reading"
        },
        replay.budget,
    )
    brief = _SHARE_OF_A_MEETING * np.mean(counts)
    return Tracked(
        trace=trace,
        targets=aims,
        missing=parted(missing[:, 0].T),
        usable=joined(usable).T,
        resting=joined(resting).T,
        slow=joined(np.abs(rates) < slowest(aims, stride * dt)).T,
        frictions=follower.support.frictions,
        by_value={name: parted(table) for name, table in by_value.items()},
        mobility=parting @ mobility,
        restoring=holding,
        leftover=leftover,
        rows_per_sample=[stride * dt / e.interval for e in episodes],
        hidden=float((stirring & ~joined(usable)).sum() / max(stirring.sum(), 1)),
        meetings=[pair for pair, n in follower.support.pairs.items() if n >= brief],
    )


def _steps_in_a_tick(data: Data, system: System) -> int:
    """A tick is the time between corrections: a row or less, and on the rows if it can be."""
    longest = max(episode.log.seconds for episode in data.episodes)
    interval = data.interval / system.dt
    if not system.scene.present:
        return max(round(interval), 1)
    usual = max(_USUAL_TICK, longest / _USUAL_TICKS) / system.dt
    most = max(
        1,
        int(max(min(interval, usual), min(_USUAL_TICK, longest / _MOST_TICKS) / system.dt) + 1e-3),
    )
    counts = [*range(most, most // 2, -1), *range(most + 1, int(1.3 * most) + 1)]
    return next((n for n in counts if abs(interval / n - max(round(interval / n), 1)) < 1e-3), most)


def _choose(data: Data, scene: Scene, dt: float) -> tuple[list[int], int]:
    """As many episodes as the screen has room for, and the ticks in one of its samples."""
    own = [i for i, e in enumerate(data.episodes) if e.scene is scene and len(e.since) > 5]
    if not own:
        return [], 1
    stride = max(1, round(min(data.episodes[i].interval for i in own) / dt))
    room = min(_MOST_SAMPLES, _MOST_NUMBERS // max(len(data.episodes[i].channels) for i in own))
    ticks = np.array([min(data.episodes[i].since[-1] / dt, _MOST_TICKS) for i in own])
    # Up to a point, coarser samples of every log say more than fine samples of a few.
    stride = max(stride, min(int(np.ceil(ticks.sum() / room)), int(np.median(ticks) / 100)))
    count = max(1, int(len(own) * min(1, 1.2 * room * stride / ticks.sum())))
    picks = np.unique(np.linspace(0, len(own) - 1, count).round().astype(int))
    return [own[i] for i in picks if ticks[i] >= 4 * stride], stride


def _dampers(scene: Scene, probed: Sequence[Parameter]) -> dict[str, list[int]]:
    """The coordinates of each damping. It is not probed, as it would feel the very error sought."""
    table = engine_parameters(scene)
    writes = {p.name: table[p.name].writes for p in probed if p.name in table}
    return {
        name: [write.index[0] for write in own]
        for name, own in writes.items()
        if own[0].field == "dof_damping"
    }


def _inward(values: Array, stride: int) -> Array:
    """A small step toward the mean of (ticks, episodes), the same throughout each sample."""
    by_sample = values.reshape(-1, stride, values.shape[1]).mean(axis=1)
    return np.where(by_sample > values.mean(), -0.01, 0.01).repeat(stride, 0) * np.ptp(values)


def _nudge(parameter: Parameter, value: float) -> float:
    if value == parameter.low:
        return 0.05 * parameter.size
    if ".friction" in parameter.name:  # contact is rough, and friction is linear: step widely
        return -0.5 * value
    return float(
        parameter.from_axis(parameter.to_axis(np.array(value)) + 0.1 * parameter.spread) - value
    )


class _Follower:
    """Steps `copies` simulations of each episode, and puts them back on the targets each tick."""

    def __init__(
        self, sim: Simulator, steps: int, aims: Targets, copies: int, holds: Array
    ) -> None:
        self._sim, self._steps, self._aims, self._copies = sim, steps, aims, copies
        scene, self._episodes = sim.system.scene, aims.value.shape[1]
        self._moves = np.flatnonzero(~aims.readings)
        self._channels = [aims.channels[i] for i in self._moves.tolist()]
        self._true = tuple(map(Unreported.of, self._channels))
        self._kinematics = Kinematics(
            scene, self._channels, self._episodes, np.arange(scene.model.nv)
        )
        self.support = Support(scene, aims)
        model = scene.model
        self._holds = holds
        self._slopes = np.zeros((0, len(self._moves), model.nv))
        self._mass_at = np.repeat(np.arange(model.nv), model.M_rownnz), model.M_colind

    @property
    def steady_slopes(self) -> Array:
        """(channels, nv): how each channel follows the coordinates, or 0 where that has varied."""
        slopes = np.zeros((len(self._aims.channels), self._slopes.shape[-1]))
        if len(self._slopes):
            steady = np.ptp(self._slopes, axis=0).max(axis=1, initial=0) < 1e-3
            slopes[self._moves] = self._slopes[0] * steady[:, None]
        return slopes

    def run(self, inputs: Array, stride: int) -> dict[str, Array]:
        sim, aims, copies, ticks = self._sim, self._aims, self._copies, len(inputs)
        samples, shape = ticks // stride, aims.value.shape[1:]
        missing = np.zeros((samples, shape[0], copies, shape[1]))
        near = np.zeros((samples, *shape), bool)
        mobility = np.zeros((samples, *shape, sim.system.scene.model.nv))
        states: dict[str, list[Array]] = {"qpos": [], "qvel": []}
        touching = np.zeros(shape, bool)
        for tick in range(ticks + 1):
            gain = np.zeros(missing.shape[1:])
            sample = min(tick // stride, samples - 1)
            if len(self._moves):
                look = tick % stride == 0
                gain[..., self._moves], moves, touching = self._correct(tick, touching, look)
                near[sample] |= touching
                mobility[sample][:, self._moves] += moves / stride * (tick < ticks)
            self._correct_readings(tick, gain)
            if tick:
                missing[(tick - 1) // stride] += gain / (stride * self._steps * sim.system.dt)
            for name, kept in states.items():
                kept.append(sim.engine.state[name][::copies].copy())
            if tick < ticks:
                sim.step(inputs[tick], self._steps)
        found = {"missing": missing, "near": near, "mobility": mobility}
        return found | {name: np.array(kept) for name, kept in states.items()}

    def _correct_readings(self, tick: int, gain: Array) -> None:
        state, aims = self._sim.state, self._aims
        for i in np.flatnonzero(aims.readings).tolist():
            key, wanted = aims.channels[i].key, np.repeat(aims.value[tick, :, i], self._copies)
            gain[..., i] = (wanted - state.readings[key]).reshape(-1, self._copies)
            state.readings[key][:] = wanted
            if tick == 0:
                state.parts["first_readings"][key][:] = wanted

    def _correct(self, tick: int, touching: Array, look: bool) -> tuple[Array, Array, Array]:
        """Returns the rate that each channel was short of, its mobility, and what is in contact."""
        sim, aims, copies, moves = self._sim, self._aims, self._copies, self._moves
        model, state = sim.system.scene.model, sim.engine.state
        comparison, by_copy = self._kinematics.comparison, (self._episodes, copies, -1)
        now, slopes = self._kinematics.at(state["qpos"][::copies], state["qvel"][::copies])
        if look:
            both = np.concatenate([self._slopes, slopes])
            self._slopes = np.array([both.min(axis=0), both.max(axis=0)])
        mass = np.zeros((self._episodes, model.nv, model.nv))
        lower = np.nan_to_num(self._kinematics.mass_entries())
        mass[:, *self._mass_at] = mass[:, *self._mass_at[::-1]] = lower
        mass += 1e-12 * np.eye(model.nv)
        yields = np.linalg.solve(mass, slopes.transpose(0, 2, 1))

        value, rate = aims.value[tick][:, moves].T, aims.rate[tick][:, moves].T.copy()
        for group in comparison.quaternions:
            rate[group] *= np.where((value[group] * now[group]).sum(axis=0) < 0, -1, 1)
        seen = sim.observe(np.zeros((len(sim.system.inputs), sim.size)), self._true)
        gap = comparison.difference(np.repeat(value, copies, axis=1), seen).T.reshape(by_copy)
        gap = np.nan_to_num(gap) * (aims.orders[moves] == 2)
        known = aims.known[tick][:, moves]
        if look:
            step = gap[:, :1] @ _distribute(slopes, yields, known)
            touching = self.support.near(displace(model, state["qpos"][::copies], step[:, 0]))
        # The ground decides the height and tilt of what lies on it. Noise would only fight it.
        share = _distribute(slopes, yields, known & ~(touching & self.support.held)[:, moves])
        qvel = state["qvel"].reshape(by_copy)
        kick = (rate.T[:, None] - qvel @ slopes.transpose(0, 2, 1)) @ share
        qpos = displace(model, state["qpos"], (gap @ share).reshape(sim.size, -1))
        sim.place(Start(qpos, (qvel + kick).reshape(sim.size, -1)), np.ones(sim.size, bool))
        return kick @ slopes.transpose(0, 2, 1), self._mobility(mass, slopes, yields), touching

    def _mobility(self, mass: Array, slopes: Array, yields: Array) -> Array:
        """Springs and dampers answer a force within the tick, so a light joint gains less."""
        stiffness, damping = self._holds.T
        if not self._holds.any():
            return yields.transpose(0, 2, 1)
        step, count = self._sim.system.scene.model.opt.timestep, self._steps
        solver = step * np.linalg.inv(mass + step * np.diag(damping))
        moved, speed, force = np.zeros_like(mass), np.zeros_like(mass), np.eye(len(damping))
        for _ in range(count):
            speed += solver @ (force - damping[:, None] * speed - stiffness[:, None] * moved)
            moved += step * speed
        return slopes @ speed / (count * step)


def _distribute(slopes: Array, yields: Array, tracked: Array) -> Array:
    """(n, channels, nv): the least kinetic change of the coordinates that moves each channel."""
    coupling = slopes @ yields
    scale = tracked / np.sqrt(np.maximum(np.einsum("nii->ni", coupling), 1e-30))
    outer = scale[:, :, None] * scale[:, None]
    inverse = np.linalg.pinv(coupling * outer, rcond=1e-6, hermitian=True) * outer
    return inverse @ yields.transpose(0, 2, 1)
