"""A learned model as a Gymnasium environment, with a new draw at each reset."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from unmodeled._api.common import PathLike
from unmodeled._api.plan.request import Request
from unmodeled._api.predict.situation import scene_for
from unmodeled._api.predict.transfer import placed
from unmodeled._api.store.edits import current_belief
from unmodeled._api.store.record import Record
from unmodeled._errors import InputError, choices
from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.episodes.starts import StartPrior, start_prior
from unmodeled._export.physics import misfit_forces
from unmodeled._logs.log import Channel, Log
from unmodeled._logs.roles import as_input
from unmodeled._physics.measure import Unreported
from unmodeled._planning.chance.objective import aim_at, channel_named
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Snapshot, Start
from unmodeled._simulate.system import System
from unmodeled._types import Array

Reward = Callable[[Mapping[str, Array]], Any]
"""Of each channel's true values, one for each environment, and each input's."""
_ROWS_OF_A_START, _LARGEST = 16, 1e10


@dataclass(frozen=True)
class EnvTask:
    request: Request
    reward: str | Reward
    rate: float | None
    start: Mapping[str, float] | None
    watch: Sequence[str]


class ModelVectorEnv(VectorEnv[Array, Array, Array]):
    """An action has the `inputs` in their own units, and an observation the noisy `channels`.

    Each environment that ends is reset by itself at the next step.
    """

    def __init__(
        self, record: Record, file: PathLike | None, task: EnvTask, count: int, disturb: bool
    ) -> None:
        if count < 1 or not (task.rate is None or 0 < task.rate < np.inf):
            raise InputError("An environment needs a rate above 0, and num_envs of 1 or more.")
        scene, belief = scene_for(record, file, None), current_belief(record)
        belief, self.left_out = (
            (belief, []) if file is None else placed(belief, record.scene, scene)
        )
        if self.left_out:
            warnings.warn(f"The scene has no place for {', '.join(self.left_out)}.", stacklevel=3)
        self._belief, self._task, self._learned = belief, task, belief.hypotheses[0]
        self._system = system = System(
            scene, self._learned.program, belief.channels, self._learned.stepping
        )
        if not system.inputs:
            raise InputError("This model has no inputs, so there is nothing to act with.")
        self._measured = [channel for channel in belief.channels if channel.role != "input"]
        self.inputs, self.channels = (
            [c.name for c in own] for own in (system.inputs, self._measured)
        )
        self._named = {channel.name: channel for channel in self._measured}
        self._named |= aim_at(
            task.request.goal, task.request.keep, belief, scene, belief.channels
        ).channels
        self._named |= {n: channel_named(n, "watch", scene, belief.channels) for n in task.watch}
        self._steps = system.steps_in(1 / task.rate if task.rate else system.stepping.interval)
        self.dt = self._steps * system.dt
        self._length = max(round(task.request.horizon / self.dt), 1)
        self._noise = np.array([belief.facts[channel.key].noise for channel in self._measured])
        self._misfit = misfit_forces(belief, system, self._steps) if disturb else None
        self._starts = [self._start_of(log) for log in self._first_rows(record, file is None)]
        low, high = np.array([self._range(channel) for channel in system.inputs], np.float32).T
        self.num_envs, self.metadata = count, {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.single_action_space = spaces.Box(low, high)
        self.single_observation_space = spaces.Box(
            -_LARGEST, _LARGEST, self._noise.shape, np.float64
        )
        self.action_space = batch_space(self.single_action_space, count)
        self.observation_space = batch_space(self.single_observation_space, count)
        self._bounds, self._given = (low[:, None], high[:, None]), np.zeros((len(low), count))
        self._draws, self._age = np.zeros((2, count), int)
        self._ended, self._slow = np.zeros(count, bool), np.zeros((count, scene.model.nv))
        self._sim: Simulator | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """The option `reset_mask` chooses the environments. `info["draw"]` numbers their draws."""
        super().reset(seed=seed)
        mask = (options or {}).get("reset_mask", True) if self._sim else True
        return self._observation(self._restart(np.broadcast_to(mask, self.num_envs)))

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if not (sim := self._sim):
            raise InputError("The environment has not begun. Call reset() first.")
        given = np.asarray(actions, float).T
        if given.shape != self._given.shape or not np.isfinite(given).all():
            raise InputError(f"An action has a finite number for each of {', '.join(self.inputs)}.")
        self._given, fresh = given.clip(*self._bounds), self._ended.copy()
        self._disturb(sim)
        sim.step(self._given, self._steps)
        self._age += 1
        sim = self._restart(fresh) if fresh.any() else sim
        own = [c if c.role == "reading" else Unreported.of(c) for c in self._named.values()]
        values = dict(zip(self._named, sim.observe(self._given, own), strict=True))
        values |= dict(zip(self.inputs, self._given.copy(), strict=True))
        request, reward = self._task.request, self._task.reward
        earned = reward(values) if callable(reward) else request.goal and request.goal.holds(values)
        lapsed = sim.failed | (~request.keep.holds(values) if request.keep else False)
        terminated, truncated = lapsed & ~fresh, self._age >= self._length
        self._ended = terminated | truncated
        observation, info = self._observation(sim)
        earned = np.where(fresh | sim.failed, 0.0, np.asarray(earned, float))
        return observation, earned, terminated, truncated, info

    def _observation(self, sim: Simulator) -> tuple[Array, dict[str, Any]]:
        seen = sim.observe(self._given, self._measured).T
        seen = np.nan_to_num(seen + self._noise * self.np_random.standard_normal(seen.shape))
        info = {"draw": self._draws.copy(), "_draw": np.ones(self.num_envs, bool)}
        return seen.clip(-_LARGEST, _LARGEST), info

    def _restart(self, where: Array) -> Simulator:
        rng, count, old = self.np_random, self.num_envs, self._sim
        self._draws = np.where(where, rng.integers(self._learned.count, size=count), self._draws)
        sim = Simulator(
            self._system, count, {**self._learned.best, **self._learned.take(self._draws)}
        )
        starts = [self._starts[i] for i in rng.integers(len(self._starts), size=count)]
        qpos, qvel, ctrl, act = (
            np.array([getattr(own, name) for own, _ in starts])
            for name in ("qpos", "qvel", "ctrl", "act")
        )
        readings = {
            k: np.array([own.readings[k] for own, _ in starts]) for k in starts[0][0].readings
        }
        unknown = self._system.program.unknown_starts.items()
        hidden = {n: rng.normal(state.start, state.spread, count) for n, state in unknown}
        sim.place(Start(qpos, qvel, readings, hidden, ctrl, act))
        if old and not where.all():
            new, kept = sim.snapshot().parts, old.snapshot().parts
            mixed = {
                name: {key: np.where(where, value, kept[name][key]) for key, value in part.items()}
                for name, part in new.items()
            }
            sim.restore(Snapshot(mixed, self._system.dt))
        self._given[:, where] = np.transpose([inputs for _, inputs in starts])[:, where]
        self._slow[where] = rng.standard_normal(self._slow[where].shape)
        self._age[where], self._ended[where], self._sim = 0, False, sim
        return sim

    def _disturb(self, sim: Simulator) -> None:
        """The forces of a whole action act at its start, as a change of velocity."""
        if self._misfit:
            (white, slow, seconds), rng = self._misfit, self.np_random
            kept, (new, quick) = (
                np.exp(-self.dt / seconds),
                rng.standard_normal((2, *self._slow.shape)),
            )
            self._slow = kept * self._slow + np.sqrt(1 - kept**2) * new
            forces = slow * self._slow + white * quick
            sim.engine.state["qvel"] += self.dt * forces * self._system.scene.model.dof_invweight0
            sim.engine.moved()

    def _range(self, channel: Channel) -> tuple[float, float]:
        names, facts = self._system.scene.names, self._belief.facts[channel.key]
        limits = {
            as_input(name, names).key: ends for name, ends in self._task.request.limits.items()
        }
        for name in self._task.request.limits:
            if as_input(name, names).key not in {c.key for c in self._system.inputs}:
                raise InputError(
                    f"limits: no input {name!r}. {choices(name, self.inputs, 'inputs')}"
                )
        return limits.get(channel.key, (facts.low, facts.high))

    def _first_rows(self, record: Record, own_scene: bool) -> list[Log]:
        if self._task.start is None and own_scene and record.logs:
            return [log.head(_ROWS_OF_A_START) for log in record.logs]
        known, start = self._belief.channels, self._task.start or {}
        values = {channel_named(n, "start", self._system.scene, known): v for n, v in start.items()}
        values = dict.fromkeys(self._measured, np.nan) | values
        time = np.arange(_ROWS_OF_A_START) * self.dt
        return [Log("start", time, tuple(values), np.tile([*values.values()], (len(time), 1)))]

    def _start_of(self, log: Log) -> tuple[StartPrior, Array]:
        episode, facts = Episode(self._system.scene, log), self._belief.facts
        noise = np.array([facts[c.key].noise if c.key in facts else 1e-6 for c in episode.channels])
        usual = {key: (own.start, own.start_spread) for key, own in facts.items()}
        usual = {c.key: usual[c.key] for c in self._measured if c.role == "reading"}
        prior = start_prior(episode, noise, usual)
        readings = {key: prior.readings.get(key, own[0]) for key, own in usual.items()}
        return replace(prior, readings=readings), episode.inputs(self._system.inputs)[0]


class ModelEnv(gymnasium.Env[Array, Array]):
    """One environment, with the `inputs`, `channels` and `dt` of a `ModelVectorEnv`."""

    def __init__(self, vector: ModelVectorEnv) -> None:
        self._vector, self.inputs, self.channels, self.dt = (
            vector,
            vector.inputs,
            vector.channels,
            vector.dt,
        )
        self.left_out, self.action_space = vector.left_out, vector.single_action_space
        self.observation_space = vector.single_observation_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._vector.np_random = self.np_random
        seen, info = self._vector.reset()
        return seen[0], {"draw": int(info["draw"][0])}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        seen, reward, ended, cut, info = self._vector.step(np.asarray(action)[None])
        return (
            seen[0],
            float(reward[0]),
            bool(ended[0]),
            bool(cut[0]),
            {"draw": int(info["draw"][0])},
        )
