"""Reading a set of logs so that they agree on every channel's role and unit."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from os.path import abspath
from pathlib import Path

import numpy as np

from unmodeled._errors import InputError, choices
from unmodeled._logs.clock import merge_repeats
from unmodeled._logs.columns import Column, Sheet, read_sheet
from unmodeled._logs.frames import reframed
from unmodeled._logs.headers import HeaderReader
from unmodeled._logs.log import QUATERNION, Channel, Log
from unmodeled._logs.names import SceneNames
from unmodeled._logs.occlusion import with_gaps
from unmodeled._logs.options import ReadingOptions
from unmodeled._logs.sources import read_tables
from unmodeled._logs.tidy import hold_inputs, smooth_quaternions
from unmodeled._logs.units import Conversion, conversion, is_unit, to_si


@dataclass(frozen=True)
class Study:
    """Logs, and the union of their channels.

    `noise` is by `Channel.key`, in each channel's unit. `missing` has, for each log, the number of
    empty cells by channel name. `unlabelled` has for each the keys of the channels whose unit,
    or order in a quaternion, was assumed. "time" stands for its clock.
    """

    logs: tuple[Log, ...]
    channels: tuple[Channel, ...]
    noise: dict[str, float]
    missing: tuple[dict[str, int], ...]
    warnings: tuple[str, ...]
    unlabelled: tuple[frozenset[str], ...] = ()


def read_logs(
    paths: Sequence[str | Path],
    scene: SceneNames | None,
    options: ReadingOptions,
    known: Sequence[Channel] = (),
) -> Study:
    """A log for each episode. Channels that a model stored, `known`, keep role and unit."""
    files = [Path(path) for path in paths]
    names = _unique_names(files)
    warnings: list[str] = []
    warn = warnings.append
    headers = HeaderReader(scene, options, known)
    sheets, parts = list[Sheet](), list[str]()
    for file, name in zip(files, names, strict=True):
        for table in read_tables(file, headers, warn):
            if table.up == "y" and not options.up:
                warn(f"{table.path}: its {table.up} axis is taken to be up. If not, give --up z.")
            sheet = read_sheet(table, headers, warn)
            own = with_gaps(sheet.columns, table.name, warn)
            sheets.append(replace(sheet, columns=reframed(own, options, table, scene)))
            parts.append(f"{name}#{table.part}" if table.part else name)
    columns = [column for sheet in sheets for column in sheet.columns]
    channels = _union(columns)
    conversions = {c: _conversion(c, channels[c.channel.key], warn) for c in columns}
    noise = _noise(options, headers, conversions)
    headers.check_options(warn)
    for sheet in sheets:
        _check_inputs(sheet, [*known, *channels.values()])
    if scene:
        _check_actuators(sheets, scene, warn)
    if not known:
        _check_readings(columns, channels, warn)
    return Study(
        logs=tuple(
            _log(name, sheet, channels, conversions, scene, warn)
            for name, sheet in zip(parts, sheets, strict=True)
        ),
        channels=tuple(channels.values()),
        noise=noise,
        missing=tuple(
            {c.channel.name: int(np.isnan(c.values).sum()) for c in sheet.columns}
            for sheet in sheets
        ),
        warnings=tuple(dict.fromkeys(warnings)),
        unlabelled=tuple(_unlabelled(sheet, options) for sheet in sheets),
    )


def _unlabelled(sheet: Sheet, options: ReadingOptions) -> frozenset[str]:
    keys = {
        c.channel.key
        for c in sheet.columns
        if not (c.unit or (options.quaternions and c.channel.part in QUATERNION))
    }
    return frozenset(() if sheet.table.defined else keys | (set() if sheet.timed else {"time"}))


def _unique_names(files: list[Path]) -> list[str]:
    """Each file's name, with as many of its folders as it takes to tell it from the others."""
    if not files:
        raise InputError("No log was given. Name at least one file.")
    paths = [Path(abspath(file)).parts for file in files]
    names = []
    for file, parts in zip(files, paths, strict=True):
        if paths.count(parts) > 1:
            raise InputError(f"{file} is given twice. Name each log once.")
        depth = 1
        while sum(other[-depth:] == parts[-depth:] for other in paths) > 1:
            depth += 1
        names.append(Path(*parts[-depth:]).as_posix())
    return names


def _is_engine(channel: Channel) -> bool:
    return bool(channel.source) and channel.role != "reading"


def _union(columns: list[Column]) -> dict[str, Channel]:
    """Each channel by key, with its first spelling and the unit that all logs are brought to."""
    groups: dict[str, list[Column]] = {}
    for column in columns:
        groups.setdefault(column.channel.key, []).append(column)
    channels = {}
    for key, group in groups.items():
        channel = group[0].channel
        for other in (column for column in group if column.channel.role != channel.role):
            raise InputError(
                f"{other.place}: it is an input in one log and a measurement in another. "
                f"Add --input '{channel.name}', or give the two different names."
            )
        if not _is_engine(channel) and not channel.unit:
            channel = replace(channel, unit=_shared_unit(group))
        channels[key] = channel
    return channels


def _shared_unit(group: list[Column]) -> str:
    """The first unit that a log gives. An unlabelled column takes it, if the labels all agree."""
    units = [column.unit for column in group if column.unit]
    others = [unit for unit in units if conversion(unit, units[0]) not in (None, Conversion())]
    for column in group:
        if others and not column.unit:
            raise InputError(
                f"{column.place}: it has no unit, and other logs have it in both {units[0]!r} and "
                f"{others[0]!r}. Add the unit to this header, in brackets."
            )
    return units[0] if units else ""


def _conversion(column: Column, channel: Channel, warn: Callable[[str], None]) -> Conversion:
    """From the unit that a column was written in to its channel's."""
    if not column.unit:
        return Conversion()
    if not channel.unit and channel.source in ("sensor", "actuator"):
        if not is_unit(column.unit):
            warn(f"{column.place}: the unit {column.unit!r} is unknown, so it is not converted.")
        return to_si(column.unit) or Conversion()
    if convert := conversion(column.unit, channel.unit or "1"):
        return convert
    wanted = f"in {channel.unit!r}" if channel.unit else "a pure number"
    if not _is_engine(channel):
        cause = f"it is in {column.unit!r} here but {wanted} elsewhere, and these do not convert"
    elif is_unit(column.unit):
        cause = f"{column.unit!r} has the wrong dimension, as this channel is {wanted}"
    else:
        cause = f"the unit {column.unit!r} is unknown, and this channel is {wanted}"
    raise InputError(
        f"{column.place}: {cause}. Convert the column, or correct its unit in the header or with "
        f"--unit '{column.channel.name}={channel.unit or 1}'."
    )


def _noise(
    options: ReadingOptions, headers: HeaderReader, conversions: dict[Column, Conversion]
) -> dict[str, float]:
    """`--noise` by channel key. It is given in the unit of the channel's first column."""
    noise: dict[str, float] = {}
    for column, convert in conversions.items():
        if (name := headers.option("--noise", options.noise, column.header)) is None:
            continue
        if column.channel.role == "input":
            raise InputError(f"--noise {name!r} names an input, which is exact. Remove the option.")
        if not 0 < (sigma := options.noise[name]) < math.inf:
            raise InputError(f"--noise {name}={sigma:g} is not possible. Give a positive number.")
        noise.setdefault(column.channel.key, sigma * convert.scale)
    return noise


def _check_inputs(sheet: Sheet, channels: list[Channel]) -> None:
    """An actuator has a control to stay at, but any other input must be in every log."""
    path, present = sheet.table.name, {column.channel.key for column in sheet.columns}
    for channel in channels:
        if channel.role == "input" and not channel.source and channel.key not in present:
            raise InputError(
                f"{path} has no column for the input {channel.name!r}. "
                f"{choices(channel.name, filter(None, sheet.table.headers), 'columns')} "
                f"Add the column, or name it with --column 'HEADER={channel.name}'."
            )


def _check_actuators(sheets: list[Sheet], scene: SceneNames, warn: Callable[[str], None]) -> None:
    lacking: dict[tuple[str, ...], list[str]] = {}
    starts = {name: a.controls[0].start for name, a in scene.actuators.items() if a.controls}
    for sheet in sheets:
        driven = {c.channel.target for c in sheet.columns if c.channel.role == "input"}
        if idle := tuple(name for name in starts if name not in driven):
            lacking.setdefault(idle, []).append(sheet.table.name)
    for idle, logs in lacking.items():
        stays = ", ".join(f"{name!r} stays at {starts[name]:g}" for name in idle)
        place = logs[0] + f" and {len(logs) - 1} more" * (len(logs) > 1)
        warn(
            f"{place}: an actuator with no column keeps its starting control: {stays}. If a column "
            f"has its command, name that with --column 'HEADER={idle[0]}.ctrl', and not --input."
        )


def _check_readings(
    columns: list[Column], channels: dict[str, Channel], warn: Callable[[str], None]
) -> None:
    filled = {column.channel.key for column in columns if not np.isnan(column.values).all()}
    for key, channel in channels.items():
        if key not in filled and channel.role != "input":
            warn(f"{channel.name!r} is empty in every log.")


def _log(
    name: str,
    sheet: Sheet,
    union: dict[str, Channel],
    conversions: dict[Column, Conversion],
    scene: SceneNames | None,
    warn: Callable[[str], None],
) -> Log:
    def note(message: str) -> None:
        warn(f"{sheet.table.name}: {message}")

    channels = tuple(replace(union[c.channel.key], name=c.channel.name) for c in sheet.columns)
    values = np.empty((len(sheet.time), len(channels)), order="F")
    for i, column in enumerate(sheet.columns):
        values[:, i] = conversions[column](column.values)
    time, values = merge_repeats(sheet.table, sheet.time, values, [c.name for c in channels])
    if merged := len(sheet.time) - len(time):
        note(f"merged {merged} of the rows into the row before, which has the same time.")
    hold_inputs(values, channels, scene, note)
    smooth_quaternions(values, channels, scene, note)
    return Log(name, time, channels, values)
