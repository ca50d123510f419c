"""A plan as a log, which reads back the same under the model's own reading options."""

from unmodeled._api.plan.planning import Plan
from unmodeled._api.plan.suggestion import Suggestion
from unmodeled._api.predict.situation import Situation
from unmodeled._logs.headers import HeaderReader
from unmodeled._logs.roles import as_input
from unmodeled._logs.units import Conversion, conversion
from unmodeled._logs.write import csv_text

# What the control of an actuator whose unit the scene does not give may have been converted to.
_SI = ("1", "m", "rad", "m/s", "rad/s", "N", "N m", "V", "A", "W", "Pa", "K", "kg", "s", "Hz")


def plan_text(plan: Plan | Suggestion, situation: Situation) -> str:
    """A header has a unit only where a stored `--unit` would otherwise rescale its column."""
    names = situation.scene.names
    known = situation.belief.channels_with(situation.logs[0].channels)
    reader = HeaderReader(names, situation.options, known)
    units = {channel.name: channel.unit for channel in known}

    def header(name: str, unit: str, *, clock: bool = False) -> str:
        assumed = reader.unit(name, "", lambda _: None, clock=clock)
        if not assumed:
            return name
        unit = unit or next((si for si in _SI if conversion(assumed, si)), assumed)
        return name if conversion(assumed, unit) in (None, Conversion()) else f"{name} [{unit}]"

    columns = {
        header(name, units.get(name, as_input(name, names).unit)): values
        for name, values in plan.inputs.items()
    }
    return header("time", "s", clock=True) + csv_text(plan.time, columns).removeprefix("time")
