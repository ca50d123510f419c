"""How residuals change with each unknown: by the chain rule where it holds, or by secants."""

from collections.abc import Sequence

import numpy as np

from unmodeled._inference.problem import Fit
from unmodeled._inference.replay import Trial
from unmodeled._simulate.sensitivity import can_linearise, engine_probes
from unmodeled._types import Array

Moves = tuple[Array, Array]
"""For one episode, k moves: of the parameters (k, free), and of its starts (k, unknowns)."""

# As shares of a move: the one that is linearised, and the one that checks that.
_TINY, _SMALL = 1e-4, 0.05
# The share by which the check may miss, and that beyond which shorter blocks would not help.
_TOLERATED, _HOPELESS = 0.1, 0.5
_LEAST_BLOCK, _MOST_BLOCK = 8, 40


def changes(fit: Fit, moves: Sequence[Moves], *, exact: bool = True) -> list[Array]:
    """What each move does to each episode's residuals: (channels, rows, k). NaN marks a gap.

    With `exact`, they may be taken from slopes at the fit, which cost much the same for any number
    of moves. Those are used only if a secant bears them out, as across an impact it does not.
    """
    problem, replay = fit.problem, fit.problem.replay
    jumps = np.array([p.name in replay.system.thresholds for p in problem.free], bool)
    smooth = [~points[:, jumps].any(axis=1) for points, _ in moves]
    some = [(points[own], starts[own]) for (points, starts), own in zip(moves, smooth, strict=True)]
    found = _by_the_chain_rule(fit, some) if exact else None
    if found is None:
        return _secants(fit, moves)
    if all(own.all() for own in smooth):
        return found
    rest = [
        (points[~own], starts[~own]) for (points, starts), own in zip(moves, smooth, strict=True)
    ]
    return [
        np.concatenate(parts, axis=-1)[..., np.argsort(np.argsort(~own, kind="stable"))]
        for *parts, own in zip(found, _secants(fit, rest), smooth, strict=True)
    ]


def _trials(fit: Fit, moves: Sequence[Moves], share: float) -> list[Trial]:
    return [
        (fit.problem.values(fit.point + share * points), offsets + share * starts)
        for offsets, (points, starts) in zip(fit.starts, moves, strict=True)
    ]


def _secants(fit: Fit, moves: Sequence[Moves], share: float = 1.0) -> list[Array]:
    tables = fit.problem.replay.errors(_trials(fit, moves, share))
    for table, errors in zip(tables, fit.misfit.errors, strict=True):
        table -= errors[..., None]
        table /= share
    return tables


def _by_the_chain_rule(fit: Fit, moves: Sequence[Moves]) -> list[Array] | None:
    replay = fit.problem.replay
    if replay.block is None:
        usable = replay.windows_per_log == 1 and all(map(can_linearise, replay.systems.values()))
        row = replay.system.steps_in(replay.data.interval)
        # Inputs jump at the rows, so blocks had best begin there.
        block = row * -(-_LEAST_BLOCK // row) if row <= _MOST_BLOCK else _MOST_BLOCK // 2
        replay.block = block * usable
    after_none = [tuple(np.insert(part, 0, 0, axis=0) for part in own) for own in moves]
    mixes = [(-1.0) ** (np.arange(len(p)) // 2) / np.sqrt(max(len(p), 1)) for p, _ in moves]
    mixed = [
        (w[None] @ points, w[None] @ starts)
        for w, (points, starts) in zip(mixes, moves, strict=True)
    ]
    secants: list[Array] = []
    while replay.block and _is_cheaper(fit, moves, replay.block):
        tables = replay.errors(_trials(fit, after_none, _TINY), replay.block)  # type: ignore[arg-type]
        with np.errstate(invalid="ignore"):
            found = [(table[..., 1:] - table[..., :1]) / _TINY for table in tables]
            foreseen = [table @ w[:, None] for table, w in zip(found, mixes, strict=True)]
        secants = secants or _secants(fit, mixed, _SMALL)
        missed = _mismatch(fit, foreseen, secants)
        if missed < _TOLERATED:
            return found
        refinable = missed < _HOPELESS and replay.system.scene.model.nv
        replay.block = replay.block // 3 if refinable else 0
    return None


def _is_cheaper(fit: Fit, moves: Sequence[Moves], block: int) -> bool:
    """Secants that leave the motion alone share the engine's steps, and so cost little."""
    system, free = fit.problem.replay.system, fit.problem.free
    assert system.trace
    own = np.array([p.name in system.program.parameters for p in free], bool)
    points, starts = max(moves, key=lambda pair: len(pair[0]))
    count, acts = len(points), system.trace.effects.forces or system.trace.effects.inputs
    if system.scene.model.nv and not acts:
        moving = any(len(window.dofs) for (window,) in fit.problem.replay.windows)
        count = int((points[:, ~own].any(axis=1) | (moving & starts.any(axis=1))).sum())
    return 3 + engine_probes(system, int(points[:, ~own].any(axis=0).sum())) / block < count


def _mismatch(fit: Fit, foreseen: Sequence[Array], secants: Sequence[Array]) -> float:
    missed = whole = 0.0
    for index, (ours, theirs) in enumerate(zip(foreseen, secants, strict=True)):
        scale = fit.misfit.scale_of(index)
        if np.isinf(theirs).any() or (np.isfinite(ours) != np.isfinite(theirs)).any():
            return np.inf
        missed += float(np.nansum(((ours - theirs) / scale) ** 2))
        whole += float(np.nansum((theirs / scale) ** 2))
    return float(np.sqrt(missed / (whole + 1e-300)))
