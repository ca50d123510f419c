"""A prior on the state at the start of a log, from its first rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import mujoco
import numpy as np

from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.episodes.outliers import outliers
from unmodeled._estimate.episodes.resting_poses import separated, stood
from unmodeled._physics.channels import body_of, order
from unmodeled._physics.scene import Scene
from unmodeled._simulate.actuators import Settling
from unmodeled._simulate.coordinates import displace
from unmodeled._simulate.kinematics import Kinematics
from unmodeled._types import Array

_MOST_ROWS, _ROWS_AT_REST = 16, 6
# The first rows are in the likelihood too, so what they say is loosened before it is the prior.
_LOOSEN = 5.0
# A speed that the first rows cannot tell from zero usually is zero.
_AT_REST = 0.2
_UNMEASURED_POSITION, _UNMEASURED_VELOCITY = 0.01, 0.03


@dataclass(frozen=True)
class StartPrior:
    """`ctrl` is from before the log. `motion_spread` is for positions, velocities and `act`."""

    qpos: Array
    qvel: Array
    ctrl: Array
    act: Array
    motion_spread: Array
    readings: Mapping[str, float]
    reading_spreads: Mapping[str, float]


def start_prior(
    episode: Episode, noise: Array, usual: Mapping[str, Sequence[float]] = {}
) -> StartPrior:
    """`noise` is for the episode's channels. `usual` has readings that its first rows may lack."""
    pairs = zip(episode.unwrapped, noise, strict=True)
    trends = np.array([_trend(episode.since, *pair) for pair in pairs]).reshape(-1, 4)
    for i, channel in enumerate(episode.channels):
        if episode.jerky and channel.role == "reading" and np.isfinite(episode.measured[i, 0]):
            trends[i, :2] = episode.measured[i, 0], noise[i]
        if channel.key in episode.at_rest:
            mean, rows = episode.at_rest[channel.key]
            trends[i, :3] = mean, noise[i] / np.sqrt(rows), 0.0
        if np.isnan(trends[i, 0]) and channel.key in usual:
            trends[i, :2] = usual[channel.key][0], usual[channel.key][1] / _LOOSEN
    seen = np.isfinite(trends[:, 0])
    readings = {c.key: i for i, c in enumerate(episode.channels) if c.role == "reading" and seen[i]}
    qpos, qvel, spread = _motion(episode, trends, seen)
    ctrl, act, act_spread = first_actuation(episode, qpos, qvel)
    return StartPrior(
        *(qpos, qvel, ctrl, act, np.concatenate([spread, act_spread])),
        {key: float(trends[i, 0]) for key, i in readings.items()},
        {key: float(_LOOSEN * trends[i, 1]) for key, i in readings.items()},
    )


def first_actuation(episode: Episode, qpos: Array, qvel: Array) -> tuple[Array, Array, Array]:
    """The first command has most likely held for a while, but may have only just been given."""
    scene, model = episode.scene, episode.scene.model
    ctrl, doubt = scene.start.ctrl.copy(), np.zeros(model.nu)
    for channel in (c for c in episode.log.inputs if c.key in scene.controls):
        at, values = scene.controls[channel.key].address, episode.inputs([channel])[:, 0]
        changes = np.abs(np.diff(values))
        ctrl[at], doubt[at] = values[0], abs(values[0] - ctrl[at]) + changes.sum() / len(values)
    if not model.na:
        return ctrl, scene.start.act, np.zeros(0)
    settling = Settling(scene, qpos, qvel, ctrl)
    act, other = settling.under(np.array([ctrl, ctrl + doubt]))
    return ctrl, act, np.where(settling.integrating, settling.spread, np.abs(other - act))


def _trend(since: Array, values: Array, noise: float) -> tuple[float, float, float, float]:
    """A channel's value and rate at time 0, and the deviation of each: (value, sd, rate, sd)."""
    seen = np.flatnonzero(np.isfinite(values))[:_MOST_ROWS]
    if not len(seen):
        return np.nan, np.inf, 0.0, np.inf
    time, y = since[seen], values[seen]
    if len(y) < 2 or time[0] > time[-1] - time[0]:
        late = np.nanstd(values) if time[0] > 0 else 0.0
        return float(y[0]), float(np.hypot(noise, late)), 0.0, np.inf
    if (keep := ~outliers(time, y, noise)).sum() >= len(y) - 3:
        time, y = time[keep], y[keep]
    for count in range(len(y), 1, -1):
        for degree in range(1, 2 if count < 4 else 3):
            fitted, sd, misfit = _polynomial(time[:count], y[:count], degree, noise)
            if misfit > (free := count - degree - 1) + 2.5 * np.sqrt(2 * free) + 1e-6:
                continue
            if degree == 1 and count >= _ROWS_AT_REST and abs(fitted[1]) < 2 * sd[1]:
                return float(y[:count].mean()), sd[0], 0.0, sd[1]
            if count >= degree + 4:
                # A curve can pass the test and still be well off at its end.
                finer = _polynomial(time[:count], y[:count], degree + 1, noise)
                if abs(finer[0][1] - fitted[1]) > sd[1]:
                    fitted, sd, _ = finer
            else:
                # So few rows give a mean rate, and quick motion may have begun at quite another.
                sd[1] = np.hypot(sd[1], fitted[1] / _LOOSEN)
            return fitted[0], sd[0], fitted[1], sd[1]
    raise AssertionError("two rows always lie on a line")


def _polynomial(time: Array, y: Array, degree: int, noise: float) -> tuple[Array, Array, float]:
    """The best one's value and rate at time 0, their deviations, and its chi-square."""
    design = np.vander(time / time[-1], degree + 1, increasing=True)
    inverse = np.linalg.pinv(design)
    fitted, units = inverse @ y, np.array([1, time[-1]])
    misfit = float(((design @ fitted - y) ** 2).sum() / noise**2)
    return fitted[:2] / units, noise * np.linalg.norm(inverse[:2], axis=1) / units, misfit


def _motion(episode: Episode, trends: Array, seen: Array) -> tuple[Array, Array, Array]:
    """`qpos`, `qvel`, and the spreads of both, which are 0 for what is taken as known."""
    scene, model = episode.scene, episode.scene.model
    qpos, qvel = scene.start.qpos.copy(), scene.start.qvel.copy()
    bodies = [body_of(scene, c) for c, ok in zip(episode.channels, seen, strict=True) if ok]
    near = np.isin(model.body_rootid[model.dof_bodyid], model.body_rootid[bodies])
    used = [i for i, c in enumerate(episode.channels) if seen[i] and order(scene, c)]
    spread = np.full((2, model.nv), [[_UNMEASURED_POSITION], [_UNMEASURED_VELOCITY]])
    unknown = near & (model.jnt_type[model.dof_jntid] != mujoco.mjtJoint.mjJNT_FREE)
    if used and near.any():
        dofs = np.flatnonzero(near)
        kinematics = Kinematics(scene, [episode.channels[i] for i in used], 1, dofs)
        value, value_sd, rate, rate_sd = trends[used].T
        position = kinematics.orders == 2
        qpos, slopes = _pose(
            kinematics, model, dofs, value, np.where(position, value_sd, np.inf), qpos
        )
        for group in kinematics.comparison.eulers:
            rate[group] = _spin(value[group], rate[group])
        for group in kinematics.comparison.quaternions:
            if kinematics.at(qpos[None], qvel[None])[0][group, 0] @ value[group] < 0:
                rate[group] *= -1
        rate, rate_sd = np.where(position, rate, value), np.where(position, rate_sd, value_sd)
        qvel[dofs], speed_sd = _velocity(
            slopes / rate_sd[:, None], rate / rate_sd, qvel[dofs], model.dof_bodyid[dofs]
        )
        sharpness = np.linalg.norm(slopes[position] / value_sd[position, None], axis=0)
        spread[0, dofs[sharpness > 0]] = np.minimum(_LOOSEN / sharpness[sharpness > 0], 1e3)
        spread[1, dofs] = np.where(np.isfinite(speed_sd), speed_sd, spread[1, dofs])
        unknown[dofs] |= slopes.any(axis=0)
        qpos = stood(scene, qpos, np.isin(range(model.nv), dofs[sharpness > 0]))
        qpos = separated(model, qpos) if episode.rests else qpos
        _roll(scene, qpos, qvel, unknown, spread)
    return qpos, qvel, (spread * unknown).ravel()


def _pose(
    kinematics: Kinematics, model: mujoco.MjModel, dofs: Array, value: Array, sd: Array, qpos: Array
) -> tuple[Array, Array]:
    """The pose nearest the scene's that gives these values, and the channels' slopes there."""
    still, step = np.zeros((1, model.nv)), np.zeros((1, model.nv))
    turns = kinematics.turning
    for _ in range(40):
        now, slopes = kinematics.at(qpos[None], still)
        gap = -kinematics.comparison.difference(value, now[:, 0])
        design = slopes[0] / sd[:, None]
        move = -np.linalg.solve(design.T @ design + np.eye(len(dofs)), design.T @ (gap / sd))
        if np.abs(design @ move).max() < 0.05:
            break
        step[0, dofs] = move / max(1, np.abs(move[turns]).max(initial=0) / 0.7)
        qpos = displace(model, qpos[None], step)[0]
    return qpos, slopes[0]


def _spin(angles: Array, rates: Array) -> Array:
    """The angular velocity that rates of roll, pitch and yaw amount to."""
    (_, cp, cy), (_, sp, sy) = np.cos(angles), np.sin(angles)
    return np.array([[cy * cp, -sy, 0], [sy * cp, cy, 0], [-sp, 0, 1]]) @ rates


def _velocity(design: Array, rates: Array, default: Array, bodies: Array) -> tuple[Array, Array]:
    """Velocities that give these rates, and the prior's scale for each, infinite if unmeasured."""
    sharpness = np.linalg.norm(design, axis=0)
    with np.errstate(divide="ignore"):
        sd = 1 / sharpness
    damping = np.diag(1e-4 * sharpness**2 + 1e-6)
    change = np.linalg.solve(design.T @ design + damping, design.T @ (rates - design @ default))
    resting = ~np.isin(bodies, bodies[np.abs(change) >= 3 * sd]) | np.isinf(sd)
    return default + np.where(resting, 0, change), sd * np.where(resting, _AT_REST, _LOOSEN)


def _roll(scene: Scene, qpos: Array, qvel: Array, unknown: Array, spread: Array) -> None:
    """A ball on the ground whose turning nobody measured is likelier to roll than to skid."""
    model, contacts = scene.model, scene.start.contact
    for geoms, frame in zip(contacts.geom, contacts.frame, strict=True):
        for geom, sign in zip(geoms, (-1, 1), strict=True):
            joint = scene.free_joint(model.geom_bodyid[geom])
            if joint is None or model.geom_type[geom] != mujoco.mjtGeom.mjGEOM_SPHERE:
                continue
            dof, radius = model.jnt_dofadr[joint], model.geom_size[geom, 0]
            moves, turns = slice(dof, dof + 3), slice(dof + 3, dof + 6)
            if qvel[moves].any() and not unknown[turns].any():
                spin = np.cross(sign * frame[:3], qvel[moves]) / radius
                back = qpos[model.jnt_qposadr[joint] + 3 :][:4] * [1, -1, -1, -1]
                mujoco.mju_rotVecQuat(qvel[turns], spin, back)
                doubt = max(0.3 * float(np.linalg.norm(spin)), _UNMEASURED_VELOCITY)
                unknown[turns], spread[1, turns] = True, doubt
