"""How finely to simulate: as coarsely as can be made up for, and in the end as the logs need."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from unmodeled._inference.calibrate import Setup, gap, without_idle_corrections
from unmodeled._inference.optimise import descend, step_thresholds
from unmodeled._inference.problem import Fit
from unmodeled._inference.replay import Shortcut
from unmodeled._physics.program import Program

# As shares of a channel's range, and of the residuals.
_MOST_DISTORTION, _NEGLIGIBLE, _STEADY = 0.03, 0.15, 0.4
_RINGING = 100.0
"""A squared error, in units of noise, above which the steps themselves may be at fault."""


def hurried(setup: Setup, fit: Fit) -> Setup:
    """With the engine's steps as long as its contacts allow, if that changes the motion little."""
    scene = setup.data.scenes[0]
    if not (scene.present and scene.model.nv) or fit.misfit.failed:
        return setup
    model, period = scene.model, setup.data.period
    solid = (model.geom_contype | model.geom_conaffinity) > 0
    touches = solid.any() and len(set(model.body_rootid[model.geom_bodyid[solid]])) > 1
    fitted = [value for name, value in fit.values.items() if name.endswith(".solref.timeconst")]
    times = [*model.geom_solref[solid & touches, 0], *model.eq_solref[:, 0], *fitted]
    longest = max(min(times, default=np.inf) / 2, model.opt.timestep)
    fewest, substeps = max(int(np.ceil(period / longest - 1e-6)), 1), period / model.opt.timestep
    for strides in (n for n in (fewest, 2 * fewest) if n < 0.7 * substeps):
        quick = replace(setup, shortcut=Shortcut(period, strides))
        if _distortion(fit, quick.again(fit)) < _MOST_DISTORTION:
            return quick
    return setup


def fitted_in_strides(
    setup: Setup, program: Program, guess: Mapping[str, float]
) -> tuple[Setup, Fit] | None:
    """A fit by coarse steps that are made up for, if new values alone leave nothing but noise."""
    fit = setup.start(program, guess, guess)
    if not (quick := hurried(setup, fit)).shortcut:
        return None
    timestep = float(setup.data.scenes[0].model.opt.timestep)
    quick, fit = made_up_for(quick, quick.again(fit), timestep, descending=False)
    before = fit.misfit.beyond_noise
    new = [name for name in quick.doubted(guess) if name not in guess]
    fit = descend(quick.including(fit, quick.felt(fit, new)), iterations=12)
    if fit.misfit.failed or fit.misfit.beyond_noise > max(before / 4, _RINGING):
        return None
    if fit.misfit.beyond_noise > _RINGING:  # The first defects were those of quite another motion.
        quick, fit = made_up_for(quick, fit, timestep, descending=False)
        fit = descend(fit, iterations=3)
    quick, fit = made_up_for(quick, fit, timestep)
    return (quick, without_idle_corrections(quick, fit)) if fit.misfit.white.all() else None


def _distortion(exact: Fit, coarse: Fit) -> float:
    data = exact.misfit.data
    sizes = np.maximum(data.ranges, 30 * data.noise)
    tables = zip(exact.misfit.errors, coarse.misfit.errors, data.rows_of, strict=True)
    shares = [np.nan_to_num((a - b) / sizes[own, None], neginf=np.inf) for a, b, own in tables]
    with np.errstate(over="ignore"):
        return float(np.mean([np.sqrt((share**2).mean(axis=1)).max() for share in shares]))


def made_up_for(
    setup: Setup, fit: Fit, period: float, *, descending: bool = True
) -> tuple[Setup, Fit]:
    """Go on stepping coarsely, but add what exact steps of `period` would change in these paths.

    Where that keeps changing as the fit moves, as with an impact, the steps become exact.
    """
    exact, quick = replace(setup, period=period, shortcut=None), setup.shortcut
    quick = quick or Shortcut(setup.data.period, 0)
    if (quick.period <= period and not quick.strides) or fit.misfit.failed:
        return setup, fit
    for attempt in range(3):
        true = exact.again(fit)
        if true.misfit.failed:
            return setup, fit
        moved = gap(true, fit)
        if attempt == 2 and moved > _STEADY:
            setup, fit = sharpened(setup, fit, _STEADY)
            return setup, descend(fit, iterations=5)
        known = fit.problem.replay.shortcut
        before = known.defects if known and known.defects else [0.0] * len(fit.starts)
        tables = zip(true.misfit.errors, fit.misfit.errors, before, strict=True)
        quick = replace(quick, defects=tuple(np.nan_to_num(a - b) + old for a, b, old in tables))
        setup = replace(exact, shortcut=quick)
        replay = setup.replay(fit.problem.replay.program)
        fit = replace(true, problem=replace(true.problem, replay=replay))
        if moved < (_STEADY if attempt else _NEGLIGIBLE) or not descending:
            break
        fit = descend(fit, iterations=5)
    return setup, fit


def sharpened(setup: Setup, fit: Fit, tolerance: float) -> tuple[Setup, Fit]:
    """Exact steps, with mechanisms run until more often would move the paths by `tolerance`."""
    scene = setup.data.scenes[0]
    timestep = float(scene.model.opt.timestep)
    if not scene.present:
        return setup, fit

    def at(count: int) -> tuple[Setup, Fit]:
        finer = replace(setup, period=count * timestep, shortcut=None)
        same = not fit.problem.replay.shortcut and finer.period == fit.problem.replay.period
        return finer, fit if same else finer.again(fit)

    substeps = round((setup.data.period if setup.shortcut else setup.period) / timestep)
    finest = at(1)
    while substeps > 1:
        if gap((trial := at(substeps))[1], finest[1]) <= tolerance:
            return trial
        # Steps that divide the longer ones still land on the rows.
        whole = [n for n in range(substeps // 2, 1, -1) if substeps % n == 0]
        substeps = whole[0] if whole else substeps // 2
    return finest


def steadied(setup: Setup, fit: Fit) -> Setup:
    """With mechanisms run more often, if a stiff force makes this fit ring or blow up."""
    scene = setup.data.scenes[0]
    if not scene.present or not (fit.misfit.failed or fit.misfit.beyond_noise > _RINGING):
        return setup
    finest = replace(setup, period=float(scene.model.opt.timestep), shortcut=None)
    calm = finest.again(fit).misfit
    if calm.failed or not (fit.misfit.failed or calm.beyond_noise < fit.misfit.beyond_noise / 4):
        return setup
    return sharpened(setup, fit, _STEADY)[0]


def settle(setup: Setup, fit: Fit) -> Fit:
    """The final fit: mechanisms stepped finely enough, and every doubted parameter free."""
    replay = fit.problem.replay
    setup = replace(setup, period=replay.period, shortcut=replay.shortcut)
    exact, sharp = sharpened(setup, fit, 0.4)
    if setup.shortcut:
        setup, fit = made_up_for(setup, fit, exact.period)
    else:
        setup, fit = exact, sharp
    doubted = setup.doubted(setup.corrected(fit))
    return setup.including(descend(step_thresholds(fit), iterations=8), _in_play(setup, doubted))


def _in_play(setup: Setup, names: Sequence[str]) -> list[str]:
    """Leave out the friction of what has nothing to rub against."""
    model = setup.data.scenes[0].model
    solid = np.flatnonzero(model.geom_contype | model.geom_conaffinity)
    fixed = ~setup.data.scenes[0].moving[model.geom_bodyid[solid]]
    return [name for name in names if fixed.any() or not name.startswith("geom.")]
