"""Which parameters to fit, and fitting the engine's own."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from unmodeled._inference.budget import Budget
from unmodeled._inference.data import Data
from unmodeled._inference.modes import modes
from unmodeled._inference.optimise import converge, costs_at, descend, roam, step_thresholds
from unmodeled._inference.problem import Fit, Misfit, Problem
from unmodeled._inference.replay import Replay, Windows, cut
from unmodeled._physics.engine_parameters import EngineParameter, engine_parameters
from unmodeled._physics.parameter import Parameter
from unmodeled._physics.program import Program
from unmodeled._simulate.kinematics import order
from unmodeled._simulate.system import Stepping
from unmodeled._types import Array

_FEWEST_ROWS_IN_A_WINDOW = 15
_WORK_OF_ROAMING = 1.0
_DEAF, _FAR_BETTER = 1e6, 4.0


@dataclass(frozen=True, eq=False)
class Setup:
    """What all fits to some data share. The user has `fixed` some values and `freed` some."""

    data: Data
    windows: Windows
    stepping: Stepping
    budget: Budget
    fixed: Mapping[str, float]
    freed: tuple[str, ...]
    priors: Mapping[str, Parameter] = field(default_factory=dict)

    @cached_property
    def engine(self) -> dict[str, EngineParameter]:
        """Those of every scene. A `body` is numbered as in the first, or 0 if that has none."""
        bodies = {n: p.body for n, p in engine_parameters(self.data.scenes[0]).items()}
        return {
            name: replace(p, body=bodies.get(name, 0))
            for scene in self.data.scenes
            for name, p in engine_parameters(scene).items()
        }

    @cached_property
    def adjustable(self) -> dict[str, EngineParameter]:
        """The engine parameters that may be corrected unasked: one a kind, where it can be."""
        moving = {
            name
            for scene in self.data.scenes
            for name, p in engine_parameters(scene).items()
            if p.body > 0 and scene.moving[p.body]
        }
        named = {*self.fixed, *self.freed}
        covered = {name for p in self.engine.values() for name in p.members}
        return {
            name: p
            for name, p in self.engine.items()
            if name not in self.fixed
            and name not in covered
            and not (p.members and named.issuperset(p.members))
            and (name in moving or not name.startswith("geom."))
            and not (name.startswith("option.") and p.prior.on_bound)
        }

    def start(
        self,
        program: Program,
        corrected: Iterable[str] = (),
        values: Mapping[str, float] = {},
        starts: Sequence[Array] | None = None,
    ) -> Fit:
        """An unimproved fit of a program's parameters, those freed, and the `corrected` ones."""
        problem = self.problem(program, corrected, values)
        return Fit.at(problem, problem.axis(values), starts)

    def problem(
        self, program: Program, corrected: Iterable[str], values: Mapping[str, float]
    ) -> Problem:
        names = [name for name in dict.fromkeys([*self.freed, *corrected]) if name in self.engine]
        priors = [*program.parameters.values(), *(self.engine[name].prior for name in names)]
        unknown = [self.priors.get(p.name, p) for p in priors if p.name not in self.fixed]
        free = tuple(_centred(p, values) for p in unknown if not p.choices)
        discrete = tuple(p for p in unknown if p.choices)
        chosen = {p.name: values.get(p.name, p.value) for p in discrete}
        return Problem(self.replay(program), free, {**self.fixed, **chosen}, discrete)

    def doubted(self, free: Iterable[str] = ()) -> list[str]:
        """What scenes often get wrong: by kind, or by object where some of those are `free`."""
        apart = {*free, *self.freed, *self.fixed}
        return [
            name
            for kind, p in self.adjustable.items()
            if p.doubted
            for name in (p.members if apart.intersection(p.members) else [kind])
        ]

    def replay(self, program: Program) -> Replay:
        return Replay(self.data, self.windows, program, self.stepping, self.budget)

    def corrected(self, fit: Fit) -> list[str]:
        return [p.name for p in fit.problem.free if p.name in self.engine]

    def again(self, fit: Fit) -> Fit:
        """The same values and starts, simulated as this setup does."""
        replay = self.replay(fit.problem.replay.program)
        return Fit.at(replace(fit.problem, replay=replay), fit.point, fit.starts)

    def including(self, fit: Fit, names: Iterable[str]) -> Fit:
        """The same fit, with more of the engine's parameters free."""
        program = fit.problem.replay.program
        return self.start(program, [*self.corrected(fit), *names], fit.values, fit.starts)

    def felt(self, fit: Fit, names: Sequence[str]) -> list[str]:
        """Those of some engine parameters whose change would show in the logs, beyond the noise."""
        if not names or fit.misfit.failed:
            return []
        values = {**{name: self.engine[name].prior.value for name in names}, **fit.values}
        varied = {name: np.full(1 + len(names), value) for name, value in values.items()}
        for k, name in enumerate(names, 1):
            prior = self.engine[name].prior
            varied[name][k] = prior.from_axis(prior.to_axis(varied[name][0]) - 0.7 * prior.spread)
        trials = [(varied, np.tile(offsets, (1 + len(names), 1))) for offsets in fit.starts]
        largest = np.zeros(len(names))
        for own, errors in zip(self.data.rows_of, fit.problem.replay.errors(trials), strict=True):
            with np.errstate(invalid="ignore"):
                z = (errors[..., 1:] - errors[..., :1]) / self.data.noise[own, None, None]
            largest = np.maximum(largest, _loudest(z))
        return [name for name, size in zip(names, largest, strict=True) if size > 0.5]


def _loudest(z: Array) -> Array:
    """For each trial of (channels, rows, k), the largest mean square of any channel."""
    counts = np.maximum((~np.isnan(z)).sum(axis=1), 1)
    return (np.nansum(z**2, axis=1) / counts).max(axis=0, initial=0)


def _centred(prior: Parameter, values: Mapping[str, float]) -> Parameter:
    """A scene's zero says nothing of how large a value is, so its prior goes where the fit is."""
    if prior.on_bound and values.get(prior.name, prior.value) != prior.value:
        return replace(prior, value=values[prior.name])
    return prior


def calibrate(
    setup: Setup, program: Program, rng: np.random.Generator, guess: Mapping[str, float] = {}
) -> Fit:
    """Fit a program with the engine's doubted parameters, and its contacts if they matter."""
    fit, doubted = setup.start(program, guess, guess), setup.doubted(guess)
    contact = [name for name in setup.adjustable if ".solref." in name]
    fit = descend(setup.including(fit, setup.felt(fit, doubted)), iterations=12)
    members = [m for name in setup.corrected(fit) for m in setup.engine[name].members]
    if members and not fit.misfit.white.all():
        fit = _split(setup, fit)
    engine = [channel.role != "reading" for channel in setup.data.measured]
    if fit.problem.discrete:
        fit = modes(fit, rng)[0].fit
    if program.parameters and not fit.misfit.near.all():
        roamed = roam(fit, rng, rounds=5, reach=0.2 if guess else 0.6, work=_WORK_OF_ROAMING)
        fit = converge(_better(fit, descend(roamed)) if roamed is not fit else fit)
    astray = not guess and not fit.misfit.near[engine].all()
    felt = setup.felt(fit, contact) if astray else []
    if felt and (calm := _by_positions(setup, fit)):
        return calm
    # Contacts that the user has fixed break up the loss no less.
    if felt or (astray and any(".solref." in name for name in setup.fixed) and len(fit.point)):
        setup.budget.say("fitting the contacts")
        fresh = setup.start(program, [*setup.corrected(fit), *felt], fit.values)
        fit = _better(fit, descend(roam(fresh, rng, rounds=10), iterations=6))
    return without_idle_corrections(setup, fit)


def _by_positions(setup: Setup, fit: Fit) -> Fit | None:
    """A fit to the positions alone, if it explains them.

    Contacts rattle an IMU in ways that no fit follows, and that jolts the loss at every trial.
    """
    data, program = setup.data, fit.problem.replay.program
    placed = np.array([order(data.scenes[0], channel) == 2 for channel in data.measured])
    rattled = [
        c.key for c, ok in zip(data.measured, placed, strict=True) if not ok and c.role == "sensor"
    ]
    if not (rattled and placed.any()):
        return None
    deaf = replace(data, given_noise={**data.given_noise, **dict.fromkeys(rattled, _DEAF)})
    calm = replace(setup, data=deaf)
    found = calm.start(program)
    found = descend(calm.including(found, calm.felt(found, setup.doubted())), iterations=12)
    after, before = (each.misfit.beyond_noise_in([*placed]) for each in (found, fit))
    if after > before / _FAR_BETTER:
        return None
    found = without_idle_corrections(calm, found)
    return setup.start(program, setup.corrected(found), found.values, found.starts)


def _split(setup: Setup, fit: Fit) -> Fit:
    """Give each object of a kind its own values, if that is worth the parameters."""
    values: dict[str, float] = {}
    for name, value in fit.values.items():
        members = setup.engine[name].members if name in setup.engine else ()
        values = dict.fromkeys(members or (name,), value) | values
    apart = descend(
        setup.start(fit.problem.replay.program, values, values, fit.starts), iterations=10
    )
    return _better(fit, apart, 4 * (len(apart.point) - len(fit.point)))


def _better(a: Fit, b: Fit, margin: float = 0) -> Fit:
    if a.misfit.failed or b.misfit.failed:
        return a if b.misfit.failed else b
    times = np.minimum(a.misfit.correlation_times, b.misfit.correlation_times)
    return a if a.cost(times) <= b.cost(times) + margin else b


def without_idle_corrections(setup: Setup, fit: Fit) -> Fit:
    """Put back the scene's value wherever that fits about as well."""
    problem = fit.problem
    names = [name for name in setup.corrected(fit) if name not in setup.freed]
    if not names or fit.misfit.failed:
        return fit
    scene = [{**fit.values, name: setup.engine[name].prior.value} for name in names]
    costs = costs_at(fit, np.array([fit.point, *map(problem.axis, scene)]))
    needed = [name for name, cost in zip(names, costs[1:], strict=True) if cost > costs[0] + 2]
    if needed == names:
        return fit
    return setup.start(problem.replay.program, needed, fit.values, fit.starts)


def settle(setup: Setup, fit: Fit) -> Fit:
    """The final fit, with every doubted parameter free that has something to act on."""
    scene, doubted = setup.data.scenes[0], setup.doubted(setup.corrected(fit))
    solid = np.flatnonzero(scene.model.geom_contype | scene.model.geom_conaffinity)
    grounded = not scene.moving[scene.model.geom_bodyid[solid]].all()
    in_play = [name for name in doubted if grounded or not name.startswith("geom.")]
    if fit.misfit.near.all():
        return setup.including(descend(step_thresholds(fit), iterations=8), in_play)
    return converge(setup.including(step_thresholds(fit), in_play), iterations=12)


def choose_windows(
    data: Data, program: Program, stepping: Stepping, fixed: Mapping[str, float], budget: Budget
) -> Windows:
    """Whole logs, unless a start that is off by its noise soon sends the motion elsewhere."""
    whole = cut(data)
    replay = Replay(data, whole, program, stepping, budget)
    signs = np.array([[0.0], [0.2], [-0.2]])
    starts = [signs * spread * (-1) ** np.arange(len(spread)) for spread in replay.spreads]
    tables = Problem(replay, (), fixed).errors(np.zeros((3, 0)), starts)
    rows = []
    for episode, own, errors in zip(data.episodes, data.rows_of, tables, strict=True):
        far = np.maximum(0.25 * data.ranges[own], 100 * data.noise[own])[:, None, None]
        with np.errstate(invalid="ignore"):
            lost = (np.abs(errors[..., 1:] - errors[..., :1]) > far).any(axis=0).all(axis=-1)
        count = len(episode.since)
        horizon = max(int(np.argmax(lost)) // 2, _FEWEST_ROWS_IN_A_WINDOW) if lost.any() else count
        pieces = count // horizon if horizon < count / 6 else 1
        rows.append(np.linspace(0, count, pieces + 1).astype(int)[:-1].tolist())
    return cut(data, rows) if any(len(firsts) > 1 for firsts in rows) else whole


def is_chaotic(fit: Fit) -> bool:
    """Whether slight changes either way move the paths unevenly, by a good part of their error."""
    if fit.misfit.failed or not len(fit.point):
        return False
    points = fit.point + np.outer([0.005, -0.005], fit.problem.spread)
    errors = fit.problem.errors(points, [np.tile(offsets, (2, 1)) for offsets in fit.starts])
    between = Misfit(fit.misfit.data, [table.mean(axis=-1) for table in errors])
    return gap(fit, replace(fit, misfit=between)) > 0.25


def with_motion_known(setup: Setup, fit: Fit) -> tuple[Setup, Fit]:
    """Hold the engine's parameters and starts, so that all trials of a log share one motion."""
    replay, episodes = fit.problem.replay, setup.data.episodes
    hidden = len(replay.program.unknown_starts)
    windows = tuple(
        (first.pinned(episode.scene, offsets[hidden:]),)
        for (first,), episode, offsets in zip(replay.windows, episodes, fit.starts, strict=True)
    )
    held = {name: fit.values[name] for name in setup.corrected(fit)}
    known = replace(setup, windows=windows, fixed={**setup.fixed, **held})
    return known, known.start(replay.program, (), fit.values)


def gap(a: Fit, b: Fit) -> float:
    """How far two fits' paths differ, in units of the first one's residuals."""
    if a.misfit.failed or b.misfit.failed:
        return 0.0 if b.misfit.failed else np.inf
    pairs = enumerate(zip(a.misfit.errors, b.misfit.errors, strict=True))
    sizes = np.maximum(
        np.sqrt(a.misfit.squares.sum(axis=0) / (a.misfit.counts + 1e-9)), a.misfit.scales
    )
    gaps = [(x - y)[..., None] / sizes[a.misfit.data.rows_of[i], None, None] for i, (x, y) in pairs]
    return float(np.sqrt(np.mean([_loudest(each) for each in gaps])))
