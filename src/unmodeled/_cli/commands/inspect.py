"""`unmodeled inspect`."""

from typing import TYPE_CHECKING

from unmodeled._cli import options
from unmodeled._cli.running import print_json, warn, working

if TYPE_CHECKING:
    from unmodeled._api.logs.inspection import Inspection


def inspect(
    logs: options.Logs,
    scene: options.Scene = None,
    keyframe: options.Keyframe = None,
    inputs: options.Inputs = None,
    ignore: options.Ignore = None,
    columns: options.Columns = None,
    units: options.Units = None,
    noise: options.Noise = None,
    fps: options.Fps = None,
    scale: options.Scale = None,
    origin: options.Origin = None,
    up: options.Up = None,
    quaternions: options.Quaternions = None,
    pd: options.Pd = None,
    json: options.Json = False,
) -> None:
    """Show how each log is read. Nothing is fitted."""
    with working():
        from unmodeled._api.logs.inspection import inspect

        reading = options.reading(inputs, ignore, columns, units, noise)
        reading |= options.tracking(fps, scale, origin, up, quaternions, pd)
        inspection = inspect(logs, scene=scene, keyframe=keyframe, **reading)
    warn(inspection.warnings)
    if json:
        print_json(inspection.to_json())
    else:
        _show(inspection)


def _show(inspection: "Inspection") -> None:
    from unmodeled._cli.screen import Screen

    screen = Screen()
    for log in inspection.logs:
        screen.say(f"{log.name}: {log.rows} rows over {log.seconds:.6g} s", "bold")
        rows = []
        for name, channel in log.channels.items():
            low, high = ("" if end is None else f"{end:.5g}" for end in (channel.min, channel.max))
            rows.append((name, channel.role, low, high, channel.unit, str(channel.missing or "")))
        screen.table(("channel", "role", "min", "max", "unit", "empty"), rows, numbers=(2, 3, 5))
