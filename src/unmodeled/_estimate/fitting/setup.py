"""What all fits to some data share, and which parameters each leaves free."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import nan

from unmodeled._estimate.budget import Budget
from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.filtering.initial_trajectory import carried, first_paths
from unmodeled._estimate.filtering.linearise import BlownUpError
from unmodeled._estimate.filtering.observer import Observer
from unmodeled._estimate.filtering.smoother import Noise
from unmodeled._estimate.fitting.optimise import filtered
from unmodeled._estimate.fitting.problem import Fit, Problem
from unmodeled._physics.engine_parameters import EngineParameter, engine_parameters
from unmodeled._physics.parameter import Parameter
from unmodeled._physics.program import Program
from unmodeled._simulate.system import Stepping
from unmodeled._types import Array


@dataclass(frozen=True, eq=False)
class Setup:
    """The user has `fixed` some values, `freed` some, and given some `priors`.

    Unless the scene may be `corrected`, its other values stay as they are. `scatter` is as a free
    run's filter has it.
    """

    data: Data
    stepping: Stepping
    budget: Budget
    fixed: Mapping[str, float] = field(default_factory=dict)
    freed: tuple[str, ...] = ()
    priors: Mapping[str, Parameter] = field(default_factory=dict)
    corrected: bool = True
    scatter: Array | float = 0.0

    @cached_property
    def engine(self) -> dict[str, EngineParameter]:
        """Those of every scene. A kind has the members that it has in any."""
        found: dict[str, EngineParameter] = {}
        for name, p in (each for s in self.data.scenes for each in engine_parameters(s).items()):
            members = dict.fromkeys((*found.get(name, p).members, *p.members))
            found[name] = replace(p, members=tuple(members))
        return found

    @cached_property
    def adjustable(self) -> list[str]:
        """The engine's parameters that may be corrected unasked."""
        moving = {
            name
            for scene in self.data.scenes
            for name, p in engine_parameters(scene).items()
            if scene.moving[p.body] and (scene.touches or name.startswith("body."))
        }
        moving |= {name for name, p in self.engine.items() if moving.intersection(p.members)}
        given = {
            n
            for name in self.fixed.keys() & self.engine
            for n in (name, *self.engine[name].members)
        }
        # A torque that was measured is what the joint got, and so it sets the unit of force.
        efforts = (
            c for c in self.data.channels if c.role == "input" and c.name.endswith(".effort")
        )
        given |= {f"actuator.{c.target}.gainprm" for c in efforts}
        encoders = {f"joint.{c.target}" for c in self.data.measured if c.part == "pos"}
        return [
            name
            for name, p in self.engine.items()
            if self.corrected
            and name not in given
            and not p.defines_unit
            and not (p.members and {*given, *self.freed}.intersection(p.members))
            and (name in moving or not name.startswith(("body.", "geom.", "pair.")))
            and (p.doubted or not name.startswith("option."))
            and (not name.endswith(".ref") or name.removesuffix(".ref") in encoders)
        ]

    def doubted(self, free: Iterable[str] = ()) -> list[str]:
        """What scenes often get wrong: by kind, or by object where some of those are `free`."""
        kinds = [self.engine[name] for name in self.adjustable if self.engine[name].members]
        apart = {p.name for p in kinds if {*free}.intersection(p.members)}
        covered = {name for p in kinds if p.name not in apart for name in p.members}
        return [n for n in self.adjustable if self.engine[n].doubted and n not in apart | covered]

    def observer(self, program: Program) -> Observer:
        return Observer(self.data, program, self.stepping, self.budget)

    def problem(self, program: Program, values: Mapping[str, float]) -> Problem:
        """With a program's parameters free, those freed, and the engine's that have `values`."""
        names = [name for name in dict.fromkeys([*self.freed, *values]) if name in self.engine]
        priors = [*program.parameters.values(), *(self.engine[name].prior for name in names)]
        unknown = [self.priors.get(p.name, p) for p in priors if p.name not in self.fixed]
        free = tuple(_centred(p, values) for p in unknown if not p.choices)
        discrete = tuple(p for p in unknown if p.choices)
        chosen = {p.name: values.get(p.name, p.value) for p in discrete}
        return Problem(self.observer(program), free, {**self.fixed, **chosen}, discrete)

    def start(
        self,
        program: Program,
        values: Mapping[str, float] = {},
        like: Fit | None = None,
        noise: Noise | None = None,
    ) -> Fit:
        """An unimproved fit, which begins with the path and the noise of one that it is `like`.

        Raises BlownUpError.
        """
        problem = self.problem(program, values)
        if like and like.observer.data is self.data:
            paths = carried(like.paths, like.observer, problem.observer)
        else:
            paths = first_paths(problem.observer)
        noise = noise or (like.filter.noise if like else None)
        with suppress(BlownUpError):
            return filtered(problem, problem.axis(values), paths, noise)
        # To put a body on its measured path may tear it from one that is not measured.
        return filtered(problem, problem.axis(values), [path * nan for path in paths], noise)

    def corrections(self, fit: Fit) -> dict[str, float]:
        return {p.name: fit.values[p.name] for p in fit.problem.free if p.name in self.engine}


def _centred(prior: Parameter, values: Mapping[str, float]) -> Parameter:
    """A scene's zero says nothing of how large a value is, so its prior goes where the fit is."""
    if prior.on_bound and values.get(prior.name, prior.value) != prior.value:
        return replace(prior, value=values[prior.name])
    return prior
