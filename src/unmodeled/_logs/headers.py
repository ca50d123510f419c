"""Giving each header its channel, from the options, the scene and what a model stored."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from unmodeled._errors import InputError, choices
from unmodeled._logs.clock import TIME_NAMES
from unmodeled._logs.log import POSITION, Channel
from unmodeled._logs.names import SceneNames
from unmodeled._logs.options import ReadingOptions
from unmodeled._logs.roles import as_input, find, resolve, split_name
from unmodeled._logs.spelling import doubt, intended, nearest
from unmodeled._logs.units import clock_unit, conversion, split_header


class HeaderReader:
    """Interprets the headers of one study's logs, and notes which options they answer to."""

    def __init__(
        self, scene: SceneNames | None, options: ReadingOptions, known: Sequence[Channel]
    ) -> None:
        self.scene = scene
        self.options = options
        self._known = known
        self._used: set[tuple[str, str]] = set()
        self._seen: dict[str, None] = {}

    def is_time(self, header: str) -> bool:
        return self.rename(header)[0].casefold() in TIME_NAMES and not self._ignoring(header)

    def rename(self, header: str) -> tuple[str, str]:
        """A header's channel name and unit, after `--column`."""
        name, unit = split_header(header)
        if (option := self._renaming(header)) is None:
            return self._tracked(name), unit
        new_name, new_unit = split_header(self.options.columns[option])
        if new_name.casefold() in TIME_NAMES:
            unit = unit or clock_unit(name)
        return new_name, new_unit or unit

    def mentions(self, header: str) -> bool:
        """Whether an option says what this column is."""
        options = self.options
        return bool(
            self._renaming(header) or self._matching((*options.inputs, *options.ignore), header)
        )

    def _tracked(self, name: str) -> str:
        """A tracker's plain x and y are those of the scene's one moving thing."""
        options, tips = self.options, self.scene.tips if self.scene else ()
        tracked = (options.scale or options.up or options.fps) and name.casefold() in POSITION
        return f"{tips[0]}.{name.casefold()}" if tracked and len(tips) == 1 else name

    def admit(self, header: str) -> bool:
        """Notes a header of a log, and says whether it is to be read rather than ignored."""
        ignoring = self._ignoring(header)
        self._used |= {("--ignore", option) for option in ignoring}
        if option := self._renaming(header):
            self._used.add(("--column", option))
        if not ignoring and (name := self.rename(header)[0]):
            self._seen[name] = None
        return not ignoring

    def option(self, flag: str, options: Iterable[str], header: str) -> str | None:
        """The one of a flag's `options` that names this column most closely."""
        matches = self._matching(options, header)
        self._used |= {(flag, option) for option in matches}
        return min(matches, key=lambda option: ("*" in option, -len(option)), default=None)

    def unit(
        self, header: str, fallback: str, warn: Callable[[str], None], *, clock: bool = False
    ) -> str:
        """The unit that a column is written in. `fallback` is what the table says elsewhere."""
        written = self.rename(header)[1] or fallback
        option = self.option("--unit", self.options.units, header)
        if clock and option is None:
            option = self.option("--unit", self.options.units, "time")
        if option is None:
            return written
        given = self.options.units[option]
        change = conversion(written, given)
        if change is None or (change.scale, change.offset) == (1, 0):
            return given
        # A model's stored --unit described its training logs, so a later label outranks it.
        chosen = written if self._known else given
        warn(f"it is labelled {written!r} and --unit says {given!r}. It is read in {chosen!r}.")
        return chosen

    def channel(
        self,
        header: str,
        neighbours: Collection[str],
        warn: Callable[[str], None],
        *,
        is_input: bool = False,
    ) -> Channel | None:
        """What a column means, or None if it is to be skipped. `neighbours` are its log's names."""
        name = self.rename(header)[0]
        if stored := self._stored(name):
            return stored
        if self.option("--input", self.options.inputs, header) or (
            is_input and not (self._known or self._renaming(header))
        ):
            return as_input(name, self.scene)
        try:
            channel = resolve(name, self.scene)
        except InputError as error:
            raise InputError(f"{error} Rename it with --column '{name}=CHANNEL'.") from None
        if channel and channel.role != "reading":
            if self.scene and channel.part == "effort" and channel.target in self.options.efforts:
                motor = self.scene.control_channel(self.scene.driver(channel.target))
                return replace(motor, name=name, unit=channel.unit)
            if self.scene and channel.role == "pose" and find(channel.target, self.scene.sensors):
                warn(f"read as a pose. For the sensor, write '{channel.target}[0]' and so on.")
            return channel
        meant = intended(name, self.scene, neighbours) if self.scene else None
        if self._known:
            return self._newcomer(name, None if meant else channel, meant, warn)
        if self._renaming(header) and name == split_header(header)[0]:
            return channel or Channel(name, "reading")
        if meant:
            raise InputError(
                f"the scene has no channel {name!r}. Did you mean {meant!r}? Rename it with "
                f"--column '{split_header(header)[0]}={meant}' or leave it out with --ignore "
                f"'{name}'. If it is a reading, say so with --column '{name}={name}'."
            )
        return channel or self._outsider(name, warn)

    def check_options(self, warn: Callable[[str], None]) -> None:
        """Refuses an option that no column of any log answered to, as likely misspelt."""
        if self._known:
            return
        options = self.options
        for flag, names in (
            ("--column", options.columns),
            ("--input", options.inputs),
            ("--unit", options.units),
            ("--noise", options.noise),
            ("--ignore", options.ignore),
        ):
            for name in names:
                if (flag, name) in self._used:
                    continue
                message = f"{flag} {name!r} matches no column of numbers in any log."
                if flag == "--ignore" and not nearest(name, self._seen):
                    warn(message)
                elif flag != "--input" or not as_input(name, self.scene).source:
                    raise InputError(
                        f"{message} {choices(name, self._seen, 'columns')} Correct the option, "
                        "or rename a column with --column 'HEADER=CHANNEL'."
                    )

    def _renaming(self, header: str) -> str | None:
        columns = self.options.columns
        return find(" ".join(header.split()), columns) or find(split_header(header)[0], columns)

    def _ignoring(self, header: str) -> list[str]:
        return self._matching(self.options.ignore, header)

    def _matching(self, options: Iterable[str], header: str) -> list[str]:
        if not options:
            return []
        keys = {self._key(split_header(header)[0]), self._key(self.rename(header)[0])}
        name = self.rename(header)[0].casefold()
        return [
            option
            for option in options
            if self._key(split_header(option)[0]) in keys
            or ("*" in option and fnmatchcase(name, option.casefold().replace("[", "[[]")))
        ]

    def _key(self, name: str) -> str:
        """The same for `go` and `GO.ctrl`, or for `imu.x` and `imu[0]`."""
        try:
            channel = resolve(name, self.scene)
        except InputError:
            channel = None
        return channel.key if channel else name.casefold()

    def _stored(self, name: str) -> Channel | None:
        """The model's channel of this name, unless the scene now lacks what it belongs to."""
        for channel in self._known:
            if channel.name.casefold() != name.casefold():
                continue
            if not channel.source or self.scene is None:
                return replace(channel, name=name)
            current = resolve(f"{channel.target}.{channel.part}", self.scene)
            if current and current.key == channel.key:
                return replace(current, name=name, unit=current.unit or channel.unit)
        return None

    def _newcomer(
        self, name: str, reading: Channel | None, meant: str | None, warn: Callable[[str], None]
    ) -> Channel | None:
        """A column that the model never saw is kept only as a reading of a body in the scene."""
        if reading:
            alike = (c.unit for c in self._known if c.role == "reading" and c.part == reading.part)
            return replace(reading, unit=next(alike, ""))
        near = meant or nearest(name, (c.name for c in self._known if c.name != name))
        hint = f" If it is {near!r}, add --column '{name}={near}'." if near else ""
        warn(f"skipped, as neither the model nor the scene has such a channel.{hint}")
        return None

    def _outsider(self, name: str, warn: Callable[[str], None]) -> Channel:
        """A column that the scene has no name for."""
        owner, part = split_name(name)
        if owner and part == "ctrl":
            if self.scene is None:
                return Channel(name, "input")
            raise InputError(
                f"the scene has no actuator {owner!r}. "
                f"{choices(owner, self.scene.actuators, 'actuators')} Rename it with --column, "
                f"or use --input '{name}' for an input that the scene lacks."
            )
        if self.scene and (reason := doubt(name, self.scene)):
            warn(f"taken as a reading: {reason}.")
        return Channel(name, "reading")
