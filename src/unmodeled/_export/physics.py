"""`physics.py` and `replay.py`: a whole model as code that needs only its simulator."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pprint import pformat
from typing import Any

import mujoco
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from unmodeled._estimate.filtering.states import source_name
from unmodeled._estimate.posterior.belief import Belief
from unmodeled._export.formulas import DIALECTS, Assignment, lines
from unmodeled._expressions.graph import RECALL
from unmodeled._logs.log import Channel
from unmodeled._physics.channels import order
from unmodeled._physics.engine_parameters import INERTIAL, engine_parameters
from unmodeled._physics.tracing import CONTACT, FIELD, INPUT, PARAMETER, STATE, TICKS
from unmodeled._simulate.compiled.tape import place_row
from unmodeled._simulate.engine import ACCELERATION, STAGES
from unmodeled._simulate.system import System
from unmodeled._simulate.wiring import APPLIED, Place, Wiring

_ARRAYS = dict(zip(APPLIED, ("ctrl[{}] =", "qfrc[{}] +=", "xfrc[{}] +="), strict=True))
_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)


def _literal(value: Any) -> str:
    if not (isinstance(value, dict) and value):
        return pformat(value, width=96, compact=True).replace("\n", "\n   ")
    return "{\n" + "".join(f"    {key!r}: {each!r},\n" for key, each in value.items()) + "}"


_TEMPLATES.filters["python"] = _literal


class Code:
    """Of a system that can be traced, with the first hypothesis of a belief."""

    def __init__(self, system: System, belief: Belief) -> None:
        assert system.trace
        self._system, self._belief, self._trace = system, belief, system.trace
        self._table, learned = engine_parameters(system.scene), belief.hypotheses[0].best
        own = {name: p.value for name, p in system.program.parameters.items()}
        self.best = own | {n: float(v) for n, v in learned.items() if n in own or n in self._table}
        fitted = [name for name in self.best if name in self._table]
        self.measured = [channel for channel in system.channels if channel.role != "input"]
        self.inputs = [channel for channel in system.inputs if not channel.source]
        self._wiring = wiring = Wiring(
            system, self._trace, self.measured, fitted, self._trace.added
        )
        self._engine = dict(sorted(wiring.engine_values(fitted).items()))
        self.changed = dict(sorted(w for w in wiring.writes.items() if w[0][0] not in APPLIED))
        self._state = [
            (at, i) for at, v in enumerate(wiring.variables) for i in range(len(v.initial))
        ]
        for place in (*wiring.writes, *self._reads(range(len(wiring.graph.nodes)))):
            place_row(wiring.model, system.scene, place)

    @cached_property
    def fields(self) -> list[str]:
        """Those of MjData that it reads."""
        return sorted({field for field, _ in self._reads([*self._acting, *self._wiring.outputs])})

    @cached_property
    def written(self) -> set[str]:
        """The engine's fields that a step changes."""
        return {field for field, _ in self._applied} | {field for field, _ in self.changed}

    @cached_property
    def _applied(self) -> dict[Place, int]:
        """The forces, and the commands that do not pass unchanged."""
        leaf, controls = self._wiring.graph.leaf, self._system.scene.controls.items()
        plain = {(("ctrl", own.address), leaf(INPUT, key)) for key, own in controls}
        writes = self._wiring.writes.items()
        return {at: node for at, node in writes if at[0] in APPLIED and (at, node) not in plain}

    def physics(self, target: str) -> str:
        nodes = self._wiring.graph.nodes
        rings = {str(n.label[0]): n.arguments[0] for n in nodes if n.kind == RECALL}
        slot = "{}" if target == "mjx" else "{}, int(ticks) % PAST"

        def body(assignments: Iterable[Assignment]) -> str:
            found = lines(
                self._wiring.graph, [*assignments], self._leaf, [*rings], DIALECTS[target]
            )
            return "\n".join(f"    {line}".rstrip() for line in found).strip("\n")

        past = [(f"new_past[{slot.format(i)}] =", rings[n], n) for i, n in enumerate(rings)]
        shown = zip(self.measured, self._wiring.outputs, strict=True)
        engine = enumerate(self._engine.items())
        return _TEMPLATES.get_template(f"{target}.py.jinja").render(
            summaries=[
                " ".join(f"{n}: {s}".split()) for n, s in self._system.program.summaries.items()
            ],
            tables={
                "KEYFRAME": self._system.scene.keyframe,
                "BEST": self.best,
                "INPUTS": [channel.name for channel in self.inputs],
                "CHANNELS": [channel.name for channel in self.measured],
                "NOISE": [float(self._belief.facts[c.key].noise) for c in self.measured],
                "FIRST_STATE": [self._first(*number) for number in self._state],
                "READINGS": self._readings(),
                "LINES": max(len(rings), 1),
                "PAST": max(self._trace.delays.values(), default=1),
                "ENGINE": _by_field(self._engine),
                "CHANGED": _by_field(self.changed),
                "INERTIAL": sorted(INERTIAL),
                "FIELDS": self.fields,
                "ACTING": self._stage(self._acting),
                "MEASURING": self._stage(self._wiring.outputs),
                **self._misfit(),
            },
            fields=[f"{name}_then" if name in APPLIED else name for name in self.fields],
            engine_values=body((f"out[{i}] =", n, f"{f}[{at}]") for i, ((f, at), n) in engine),
            mechanisms=body([*self._effects(), *past]),
            channels=body((f"out[{i}] =", node, c.name) for i, (c, node) in enumerate(shown)),
        )

    def replay(self, target: str, spellings: Callable[[Channel], Mapping[str, float]]) -> str:
        """`spellings` gives the headers that mean a channel, each with its factor to that unit."""
        system, controls = self._system, self._system.scene.controls
        placing = [c for c in self.measured if c.role == "reading" or order(system.scene, c) == 2]
        named = (Channel("time", "input", unit="s"), *system.channels)
        return _TEMPLATES.get_template("replay.py.jinja").render(
            target=target,
            tables={
                "HEADERS": {h: (c.name, c.unit, k) for c in named for h, k in spellings(c).items()},
                "CONTROLS": {
                    c.name: int(controls[c.key].address) for c in system.inputs if c.source
                },
                "SMOOTH": [c.name for c in system.inputs if c.key in system.stepping.interpolated],
                "PLACING": [channel.name for channel in placing],
            },
        )

    @cached_property
    def _acting(self) -> list[int]:
        nodes = self._wiring.graph.nodes
        late = [node.arguments[0] for node in nodes if node.kind == RECALL]
        return [*(node for _, node, _ in self._effects()), *late]

    def _effects(self) -> list[Assignment]:
        wiring, found = self._wiring, []
        for (field, at), node in self._applied.items():
            found.append((_ARRAYS[field].format(at), node, self._words((field, at))))
        for i, ((field, at), node) in enumerate(self.changed.items()):
            found.append((f"changed[{i}] =", node, f"{field}[{at}]"))
        for i, (at, component) in enumerate(self._state):
            if (node := wiring.variables[at].updated[component]) != wiring.graph.leaf(
                STATE, at, component
            ):
                found.append((f"new_x[{i}] =", node, f"next {self._state_words(at, component)}"))
        return found

    def _reads(self, nodes: Iterable[int]) -> list[Place]:
        graph = self._wiring.graph
        leaves = (at for at in graph.sources(nodes) if graph.nodes[at].kind in (FIELD, CONTACT))
        return [self._wiring.source(at) for at in leaves]

    def _stage(self, nodes: Iterable[int]) -> str:
        stages = [ACCELERATION if f == "sensordata" else STAGES[f] for f, _ in self._reads(nodes)]
        return "forces" if ACCELERATION in stages else "poses" if any(stages) else "state"

    def _leaf(self, node: int) -> tuple[str, str] | float:
        (kind, _, label), scene = self._wiring.graph.nodes[node], self._system.scene
        if kind == TICKS:
            return "ticks", "ticks"
        if kind == PARAMETER and (name := str(label[0])) not in self.best:
            return float(self._table[name].prior.value)
        if kind == PARAMETER:
            return name, f"p[{[*self.best].index(name)}]"
        if kind == STATE:
            number = int(label[0]), int(label[1])
            return self._state_words(*number), f"x[{self._state.index(number)}]"
        if kind == INPUT and (control := scene.controls.get(str(label[0]))):
            return f"{str(label[0]).split(':')[1]} command", f"command[{control.address}]"
        if kind == INPUT:
            at = [channel.key for channel in self.inputs].index(str(label[0]))
            return self.inputs[at].name, f"inputs[{at}]"
        field, at = self._wiring.source(node)
        return self._words((field, at)), f"{field}{'_then' * (field in APPLIED)}[{at}]"

    def _words(self, place: Place) -> str:
        (field, at), model, controls = place, self._wiring.model, self._system.scene.controls
        if field == "ctrl":
            owners = (
                c.target
                for c in self._system.inputs
                if (k := controls.get(c.key)) and k.address == at
            )
            return f"{next(owners, at)} ctrl"
        if field in ("qpos", "qvel", "qfrc_applied", "qfrc_actuator"):
            firsts = model.jnt_qposadr if field == "qpos" else model.jnt_dofadr
            joint = model.joint(np.searchsorted(firsts, at, "right") - 1)
            several = joint.type[0] < int(mujoco.mjtJoint.mjJNT_SLIDE)
            owner = joint.name or model.body(joint.bodyid[0]).name
            return f"{owner} {field}" + f" {at - firsts[joint.id]}" * bool(several)
        if (shape := getattr(self._system.scene.start, field).shape)[1:]:
            owner = (model.site if field.startswith("site") else model.body)(at // shape[1]).name
            return f"{owner} {field.removeprefix('site_')} {at % shape[1]}"
        return f"{field} {at}"

    def _state_words(self, at: int, component: int) -> str:
        part, key, initial, _ = self._wiring.variables[at]
        name = " to ".join(self._wiring.model.body(b).name for b in key) if part == "welds" else key
        return f"{'first ' * (part == 'first_readings')}{name}" + f" {component}" * (
            len(initial) > 1
        )

    def _first(self, at: int, component: int) -> float:
        part, key, initial, _ = self._wiring.variables[at]
        facts = self._belief.facts.get(str(key)) if part.endswith("readings") else None
        return float(facts.start if facts else initial[component])

    def _readings(self) -> dict[str, list[int]]:
        """The places in the state that take each reading's first value."""
        own = [self._wiring.variables[at] for at, _ in self._state]
        return {
            c.name: [i for i, v in enumerate(own) if v.part.endswith("readings") and v.key == c.key]
            for c in self.measured
            if c.role == "reading"
        }

    def _misfit(self) -> dict[str, Any]:
        white, slow, seconds = misfit_forces(self._belief, self._system)
        rounded = ([float(f"{size:.3g}") for size in own] for own in (white, slow))
        return dict(zip(("WHITE", "SLOW"), rounded, strict=True)) | {
            "KEPT": float(np.exp(-self._system.dt / seconds))
        }


def misfit_forces(belief: Belief, system: System, steps: int = 1) -> tuple[Any, Any, float]:
    """The deviations of a white force that holds for some steps and of a slow one, by degree of
    freedom, and the seconds in which the slow one forgets."""
    model, own = system.scene.model, belief.hypotheses[0].discrepancy
    names = [source_name(model, dof) for dof in range(model.nv)]
    white = np.sqrt([own.white.get(name, 0) / (steps * system.dt) for name in names])
    slow = np.sqrt([own.coloured.get(name, 0) * own.seconds / 2 for name in names])
    return white / model.dof_invweight0, slow / model.dof_invweight0, own.seconds


def _by_field(places: Iterable[Place]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for field, at in places:
        found.setdefault(field, []).append(int(at))
    return found
