"""The options that say how to read a log."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from unmodeled._errors import InputError

MOST_SUBSTEPS = 256
_FORMS = {
    "--column": "HEADER=CHANNEL",
    "--unit": "CHANNEL=UNIT",
    "--noise": "CHANNEL=SIGMA",
    "--pd": "JOINT=KP,KD",
    "--prior": "PARAMETER=LO:HI",
    "--limit": "INPUT=LO:HI",
    "--slew": "INPUT=RATE",
}


@dataclass(frozen=True)
class ReadingOptions:
    """The options of these names, as the user spelt them. A number that is 0 was not given.

    `efforts` has the joints that no command drives, whose measured effort is then their input.
    """

    inputs: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    noise: Mapping[str, float] = field(default_factory=dict)
    fps: float = 0.0
    scale: float = 0.0
    origin: tuple[float, ...] = ()
    up: str = ""
    quaternions: str = ""
    pd: Mapping[str, Sequence[float]] = field(default_factory=dict)
    interpolate: tuple[str, ...] = ()
    hold: tuple[str, ...] = ()
    substeps: int = 0
    delay: str = ""
    efforts: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "ReadingOptions":
        return cls(
            inputs=tuple(data.get("inputs", ())),
            ignore=tuple(data.get("ignore", ())),
            columns=dict(data.get("columns", {})),
            units=dict(data.get("units", {})),
            noise=dict(data.get("noise", {})),
            fps=float(data.get("fps", 0)),
            scale=float(data.get("scale", 0)),
            origin=tuple(data.get("origin", ())),
            up=str(data.get("up", "")),
            quaternions=str(data.get("quaternions", "")),
            pd=dict(data.get("pd", {})),
            interpolate=tuple(data.get("interpolate", ())),
            hold=tuple(data.get("hold", ())),
            substeps=int(data.get("substeps", 0)),
            delay=str(data.get("delay", "")),
            efforts=tuple(data.get("efforts", ())),
        )


def pairs(texts: Sequence[str], flag: str) -> dict[str, str]:
    """The `A=B` values of a repeated flag. A may itself hold `=`."""
    found: dict[str, str] = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.rpartition("="))
        if not name or not value:
            form = _FORMS.get(flag, "NAME=VALUE")
            raise InputError(f"{flag} {text!r} is not a pair. Write it as {flag} '{form}'.")
        if found.setdefault(name, value) != value:
            raise InputError(
                f"{flag} gives {name!r} both {found[name]!r} and {value!r}. Keep one of them."
            )
    return found
