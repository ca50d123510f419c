"""Mechanisms as MJCF. The graph says what each acts on, and its values are matched numerically."""

from collections.abc import Mapping

from unmodeled._export.native.edit import Edit, Reach
from unmodeled._export.native.forces import of_forces
from unmodeled._export.native.signals import of_commands, of_sensors
from unmodeled._simulate.system import System


def edits(system: System, values: Mapping[str, float], reach: Reach) -> list[Edit] | None:
    """For a system with one mechanism. None if MJCF cannot express it."""
    trace = system.trace
    if not trace or trace.uses_time or system.uses_readings or trace.keeps("welds", "changes"):
        return None
    if sum(map(bool, trace.effects)) != 1 or any(trace.added):
        return None
    if trace.effects.inputs:
        found = list(of_commands(system, values, reach))
    elif trace.effects.reports:
        found = list(of_sensors(system, values))
    else:
        found = [None] if system.remembers else of_forces(system, values, reach)
    return None if None in found or not found else [edit for edit in found if edit]
