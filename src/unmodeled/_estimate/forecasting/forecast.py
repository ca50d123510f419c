"""Open-loop forecasts, with bands for what will be measured."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import ndtr, ndtri

from unmodeled._estimate.budget import Budget
from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.filtering.state_estimation import known_data, locate
from unmodeled._estimate.posterior.belief import Belief, Hypothesis
from unmodeled._physics import rotations
from unmodeled._physics.program import Program
from unmodeled._simulate.inputs import Inputs
from unmodeled._simulate.system import Stepping
from unmodeled._types import Array

DRAWS = 96
_ROWS_TO_FIX_A_START = 5
# So many numbers are held for all draws of all logs. Very long logs get fewer draws.
_MOST_NUMBERS, _FEWEST_DRAWS, _ROWS_AT_A_TIME = 8_000_000, 8, 2000


@dataclass(frozen=True, eq=False)
class Forecast:
    """(channels, rows) tables for an episode, of which the first `seen` rows were looked at.

    `bare` is what the scene alone gives. `failed` is the share of draws that blew up. `untested`
    names what goes beyond training. `contradicted` says that the rows seen defy the model.
    """

    episode: Episode
    seen: int
    median: Array
    lo: Array
    hi: Array
    bare: Array
    failed: float
    untested: tuple[str, ...] = ()
    contradicted: bool = False

    def errors(self, values: Array) -> Array:
        """`values` less the measurements that were not looked at."""
        episode = self.episode
        return episode.comparison.difference(values, episode.measured)[:, self.seen :]


def rows_seen(episode: Episode, after: float | None) -> int:
    """The rows in the first `after` seconds, or just enough to fix the start."""
    if after is not None:
        slack = 1e-9 + 4 * np.spacing(abs(episode.log.time[0]))
        return int(
            np.searchsorted(episode.log.time - episode.log.time[0], after + slack, side="right")
        )
    rows = 1
    for channel, values in zip(episode.channels, episode.measured, strict=True):
        wanted = 1 if channel.role == "reading" else _ROWS_TO_FIX_A_START
        first = np.flatnonzero(np.isfinite(values))[:wanted]
        rows = max(rows, first.max(initial=0) + 1)
    return int(min(rows, max(len(episode.since) // 3, 2), len(episode.since)))


def forecast(
    belief: Belief,
    episodes: Sequence[Episode],
    seen: Sequence[int],
    rng: np.random.Generator,
    budget: Budget,
    count: int = DRAWS,
) -> list[Forecast]:
    data, cells = known_data(belief, episodes), sum(e.measured.size for e in episodes)
    count = min(count, max(_MOST_NUMBERS // max(cells, 1), _FEWEST_DRAWS))
    located = [
        locate(hypothesis, data, seen, np.arange(share), rng, budget)
        for hypothesis, share in belief.shares(count)
    ]
    drawn = zip(*(each.paths() for each in located), strict=True)
    bare = bare_paths(data, seen, belief.hypotheses[0].stepping, budget)
    futures, found = located[0].perturbations(data.channels), []
    for index, (parts, (future, now)) in enumerate(zip(drawn, futures, strict=True)):
        episode, system = data.episodes[index], future.system
        series = episode.since - now, episode.inputs(system.inputs)
        ahead = np.maximum(series[0], 0)
        inputs = Inputs.of([series], system.dt, system.smooth_inputs)
        strays, untested = future.deviations(inputs, ahead, episode.channels, count, rng)
        noise = data.noise[data.rows_of[index], None]
        widen = partial(future.discrepancy.widened, channels=episode.channels, ahead=ahead)
        band = _banded(episode, parts, strays, widen, noise)
        doubts = band[3], tuple(untested), located[0].contradicted
        found.append(Forecast(episode, seen[index], *band[:3], bare[index], *doubts))
    return found


def bare_paths(data: Data, seen: Sequence[int], stepping: Stepping, budget: Budget) -> list[Array]:
    """The scene alone, from the start that suits it best. Readings stay where they were."""
    stepping = replace(stepping, substeps=1, no_slip=False)
    scene_alone = Hypothesis(Program.from_source(), 1, stepping, {}, {}, 1)
    paths = locate(scene_alone, data, seen, np.arange(1), None, budget).paths()
    return [table[..., 0] for table in paths]


def _banded(
    episode: Episode,
    parts: Sequence[Array],
    strays: Array,
    widen: Callable[[Array], Array],
    noise: Array,
) -> tuple[Array, Array, Array, float]:
    """The median of one episode's draws, the band as they stray, and the share that blew up.

    The draws come in `parts`, one for each hypothesis. Held-back forecasts checked the spread
    within one, so the distances between them are not widened.
    """
    drawn = np.concatenate(parts, axis=-1)
    alive = ~np.isnan(drawn).any(axis=(0, 1))
    if not alive.any():
        nothing = np.full(drawn.shape[:2], np.nan)
        return nothing, nothing, nothing, 1.0
    drawn = _gathered(episode, drawn if alive.all() else drawn[..., alive])
    sound = np.flatnonzero(~np.isnan(strays).any(axis=(0, 1)))
    owners = np.repeat(np.arange(len(parts)), [part.shape[-1] for part in parts])[alive]
    centres = np.empty_like(drawn)
    for own in owners == np.unique(owners)[:, None]:
        centres[..., own] = np.median(drawn[..., own], axis=-1, keepdims=True)
    strayed = drawn + strays[..., np.resize(sound, alive.sum())] if len(sound) else drawn
    wide = centres + widen(strayed - centres)
    median, lo, hi = np.empty((3, *drawn.shape[:2]))
    for first in range(0, drawn.shape[1], _ROWS_AT_A_TIME):
        at = np.s_[:, first : first + _ROWS_AT_A_TIME]
        median[at] = _smooth_median(drawn[at], wide[at] - drawn[at], noise)
        lo[at], hi[at] = (_quantile(wide[at], noise, share) for share in (0.05, 0.95))
    for group in episode.comparison.quaternions:
        if len(group) == 4:
            median[group] /= np.linalg.norm(median[group], axis=0)
    for group in episode.comparison.eulers:
        median[group] = middle_orientation(drawn[group])
    turned = [i for i in episode.comparison.angles if episode.channels[i].role == "pose"]
    shift = np.zeros_like(median)
    shift[turned] = rotations.wrap(median[turned]) - median[turned]
    lo, hi = np.minimum(lo, median), np.maximum(hi, median)
    return median + shift, lo + shift, hi + shift, float(1 - alive.mean())


def middle_orientation(drawn: Array) -> Array:
    """The roll, pitch and yaw (3, rows) in the middle of draws (3, rows, draws).

    Near a pitch of 90 degrees, roll and yaw vary widely and together, and their own medians make
    an orientation that no draw has. The median of the rotations is taken wherever it lies nearer.
    """
    each, quats = np.median(drawn, axis=-1), rotations.from_euler(drawn)
    centre = quats[..., 0]
    for _ in range(2):
        turn = np.median(rotations.difference(quats, centre[..., None]), axis=-1)
        centre = rotations.multiply(rotations.from_rotvec(turn), centre)
    apart = [
        np.linalg.norm(rotations.difference(quats, middle[..., None]), axis=0).mean(axis=-1)
        for middle in (centre, rotations.from_euler(each))
    ]
    return each + (apart[0] < apart[1]) * rotations.wrap(rotations.to_euler(centre) - each)


def _gathered(episode: Episode, drawn: Array) -> Array:
    """Draws with their angles and quaternions written alike, as the first row has them."""
    first = np.where(np.isnan(episode.measured[:, :1]), drawn[:, :1, 0], episode.measured[:, :1])
    guide = drawn[..., 0].copy()
    shifted = episode.comparison.aligned(guide[:, :1], first)
    for group in episode.comparison.quaternions:
        guide[group] *= np.sign(shifted[group, 0] @ guide[group, 0])
    angles = episode.comparison.angles
    guide[angles] += shifted[angles] - guide[angles, :1]
    return episode.comparison.aligned(drawn, guide[..., None])


def _smooth_median(drawn: Array, strays: Array, noise: Array) -> Array:
    """Of what will be measured, with each draw blurred by as much as all stray.

    Between two rival models, the median of the draws alone would jump to the heavier one.
    """
    blur = np.hypot(noise, np.median(np.abs(strays), axis=-1) / ndtri(0.75))
    return _quantile(drawn, blur, 0.5, within=0.2)


def _quantile(drawn: Array, sd: Array, share: float, within: float = 0.0) -> Array:
    """A quantile of the mixture of normals with these centres, by bisection.

    It is sought `within` that share of the centres from either end.
    """
    low, high = np.quantile(drawn, [within, 1 - within], axis=-1) + ndtri(share) * sd
    for _ in range(16):
        if (high - low < 0.01 * sd).all():
            break
        middle = (low + high) / 2
        below = ndtr((middle[..., None] - drawn) / sd[..., None]).mean(axis=-1) < share
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return (low + high) / 2
