"""The states and inputs in which a model has been tested, and how far a path lies beyond them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import mujoco
import numpy as np

from unmodeled._estimate.filtering.states import source_name
from unmodeled._estimate.fitting.problem import Fit
from unmodeled._simulate.coordinates import Coordinates
from unmodeled._simulate.system import System
from unmodeled._types import Array

# A model is trusted this share of a range beyond its ends. Few laws turn on the place.
_SLACK, _SLACK_OF_A_POSITION = 0.25, 0.75
_OF_THE_WIDEST = 0.5
"""A coordinate's range counts as at least this share of its body's widest like one."""
POSITION = " position"


@dataclass(frozen=True)
class Envelope:
    """By name, the `ranges` of states and inputs with their slack, and each state's RMS rate."""

    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    rates: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, fit: Fit) -> "Envelope":
        seen, changes, kinds = dict[str, list[Array]](), dict[str, list[Array]](), dict[str, str]()
        for section, path in zip(fit.observer.sections, fit.paths, strict=True):
            intervals = fit.observer.intervals[section.rows][1:]
            columns = _columns(section.system, section.coordinates, path, section.inputs_at_rows)
            for (name, kinds[name]), values in columns.items():
                seen.setdefault(name, []).append(values)
                changes.setdefault(name, []).append(
                    np.diff(values)[intervals > 0] / intervals[intervals > 0]
                )
        ends = {
            name: (min(map(np.min, each)), max(map(np.max, each))) for name, each in seen.items()
        }
        ends = {name: own for name, own in ends.items() if np.isfinite(own).all()}
        widest = dict.fromkeys(kinds.values(), 0.0)
        for name, (low, high) in ends.items():
            widest[kinds[name]] = max(widest[kinds[name]], high - low)
        ranges = {}
        for name, (low, high) in ends.items():
            span = max(high - low, _OF_THE_WIDEST * widest[kinds[name]], 1e-6)
            slack = span * (_SLACK_OF_A_POSITION if name.endswith(POSITION) else _SLACK)
            ranges[name] = float(low - slack), float(high + slack)
        squares = {name: np.concatenate([[0], *changes[name]]) ** 2 for name in ranges}
        return cls(ranges, {name: float(np.sqrt(own.mean())) for name, own in squares.items()})

    def excess(
        self, system: System, coordinates: Coordinates, states: Array, inputs: Array
    ) -> dict[str, Array]:
        """For what leaves its range: by what share of that, up to 1, at each state."""
        found = {}
        for (name, _), values in _columns(system, coordinates, states, inputs).items():
            if name in self.ranges:
                low, high = self.ranges[name]
                beyond = np.nan_to_num(np.maximum(low - values, values - high)) / (high - low)
                if beyond.max() > 0:
                    found[name] = beyond.clip(0, 1)
        return found


def _columns(
    system: System, coordinates: Coordinates, states: Array, inputs: Array
) -> dict[tuple[str, str], Array]:
    """By name and by kind. An angle that may go all the way round has no range to leave."""
    model, found = coordinates.model, {}
    for dof in coordinates.active[coordinates.active < model.nv].tolist():
        joint, name = model.joint(model.dof_jntid[dof]), source_name(model, dof)
        part, kind = dof - joint.dofadr[0], mujoco.mjtJoint(joint.type[0])
        straight = kind == kind.mjJNT_SLIDE or (kind == kind.mjJNT_FREE and part < 3)
        like = f"{joint.bodyid[0]} {straight}"
        found[name, like] = states[..., model.nq + dof]
        if straight or (kind == kind.mjJNT_HINGE and joint.limited[0]):
            found[name + POSITION, like + POSITION] = states[..., joint.qposadr[0] + part]
    for at, (_, key, component) in enumerate(coordinates.numbers, -len(coordinates.numbers)):
        found[f"{key}[{component}]" if component else key, key] = states[..., at]
    for at, channel in enumerate(system.inputs):
        found[channel.name, channel.key] = inputs[..., at]
    return found
