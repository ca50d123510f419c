"""The arguments that several commands share, and the parsing of their values."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from unmodeled._cli.running import warn
from unmodeled._errors import InputError
from unmodeled._logs.options import pairs

Texts = list[str] | None

Logs = Annotated[
    list[Path], Argument(metavar="LOG", help="Tables, recordings, or a study's .toml.")
]
ModelFolder = Annotated[Path, Argument(metavar="MODEL", help="The folder that learn wrote.")]
Scene = Annotated[Path | None, Option("--scene", metavar="FILE", help="The scene, MJCF or URDF.")]
OtherScene = Annotated[
    Path | None,
    Option("--scene", metavar="FILE", help="Another scene, with objects of the same kinds."),
]
Keyframe = Annotated[
    str | None, Option("--keyframe", metavar="NAME", help="Where unmeasured coordinates start.")
]
Inputs = Annotated[Texts, Option("--input", metavar="CHANNEL", help="A column that is a command.")]
Ignore = Annotated[Texts, Option("--ignore", metavar="CHANNEL", help="A column to leave out.")]
Columns = Annotated[Texts, Option("--column", metavar="HEADER=CHANNEL", help="Rename a column.")]
Units = Annotated[
    Texts, Option("--unit", metavar="CHANNEL=UNIT", help="The unit that a column is written in.")
]
Noise = Annotated[
    Texts, Option("--noise", metavar="CHANNEL=SIGMA", help="A channel's noise, if it is known.")
]
Fps = Annotated[
    float | None, Option("--fps", metavar="N", help="Frames a second, for logs with no time.")
]
Scale = Annotated[float | None, Option("--scale", metavar="METRES", help="The size of a pixel.")]
Origin = Annotated[
    str | None,
    Option("--origin", metavar="X,Y[,Z]", help="The scene's origin, in the log's numbers."),
]
Up = Annotated[
    str | None, Option("--up", metavar="AXIS", help="What is up in the log: z, y, -y...")
]
Quaternions = Annotated[
    str | None,
    Option("--quaternions", metavar="ORDER", help="What qw, qx, qy, qz hold: wxyz or xyzw."),
]
Pd = Annotated[
    Texts,
    Option(
        "--pd", metavar="JOINT=KP,KD", help="Its commands are position targets. * is every joint."
    ),
]
Keep = Annotated[Texts, Option("--keep", metavar="EXPR", help="Must hold throughout.")]
Plot = Annotated[
    Path | None, Option("--plot", metavar="FILE", help="Also save a plot: PNG, SVG or PDF.")
]
Limit = Annotated[
    Texts,
    Option("--limit", metavar="INPUT=LO:HI", help="A range in place of that seen in training."),
]
Slew = Annotated[
    Texts, Option("--slew", metavar="INPUT=RATE", help="The most that it may change in a second.")
]
_WORLDS = "A built-in one, such as fan-domino, boil or tow-cord, or FILE.py:NAME."
World = Annotated[str, Argument(metavar="WORLD", help=_WORLDS)]
_PROVIDERS = "Let a language model do it: anthropic:NAME, openai:NAME or ADDRESS:NAME."
Llm = Annotated[str | None, Option("--llm", metavar="PROVIDER:NAME", help=_PROVIDERS)]
MaxTokens = Annotated[
    int | None, Option("--max-tokens", metavar="N", help="Stop the language model after this many.")
]
MaxCost = Annotated[
    float | None, Option("--max-cost", metavar="DOLLARS", help="Stop it after this cost.")
]
Seed = Annotated[int, Option("--seed", metavar="N", help="The same seed gives the same result.")]
Trust = Annotated[
    bool, Option("--trust", help="Run the model folder's code with your rights, now and later.")
]
Force = Annotated[bool, Option("--force", help="Replace existing output.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]


def reading(
    inputs: Texts, ignore: Texts, columns: Texts, units: Texts, noise: Texts
) -> dict[str, Any]:
    """The reading options, as the Python API takes them."""
    sigmas = pairs(noise or (), "--noise")
    return {
        "inputs": inputs or (),
        "ignore": ignore or (),
        "columns": pairs(columns or (), "--column"),
        "units": pairs(units or (), "--unit"),
        "noise": {name: number(text, f"--noise {name}={text}") for name, text in sigmas.items()},
    }


def tracking(
    fps: float | None,
    scale: float | None,
    origin: str | None,
    up: str | None,
    quaternions: str | None,
    pd: Texts,
) -> dict[str, Any]:
    place = None if origin is None else _listed(origin, f"--origin {origin}")
    frame = {"scale": scale, "origin": place, "up": up, "quaternions": quaternions}
    return {"fps": fps, **frame, "pd": gains(pd)}


def gains(pd: Texts) -> dict[str, list[float]]:
    return {n: _listed(text, f"--pd {n}={text}") for n, text in pairs(pd or (), "--pd").items()}


def slews(texts: Texts) -> dict[str, float]:
    return {
        n: number(text, f"--slew {n}={text}") for n, text in pairs(texts or (), "--slew").items()
    }


def _listed(text: str, place: str) -> list[float]:
    return [number(part, place) for part in text.split(",")]


def warn_unless_contained() -> None:
    from unmodeled._sandbox.rules import complete
    from unmodeled._sandbox.sandbox import require_confinement

    require_confinement()
    if not complete():
        warn(
            ["On this system, code that the agent writes can read your files and use the network."]
        )


def fixed(texts: Sequence[str]) -> dict[str, float | None]:
    values = pairs([text for text in texts if "=" in text], "--fix")
    held: dict[str, float | None] = {text.strip(): None for text in texts if "=" not in text}
    return held | {name: number(text, f"--fix {name}={text}") for name, text in values.items()}


def limits(texts: Sequence[str], flag: str = "--limit") -> dict[str, tuple[float, float]]:
    found = {}
    for name, text in pairs(texts, flag).items():
        place = f"{flag} {name}={text}"
        if text.count(":") != 1:
            raise InputError(f"{place} is not a range. Write it as {flag} '{name}=LO:HI'.")
        low, high = (number(part, place) for part in text.split(":"))
        found[name] = low, high
    return found


def all_of(conditions: list[str]) -> str | None:
    if len(conditions) > 1:
        return " and ".join(f"({condition})" for condition in conditions)
    return conditions[0] if conditions else None


def number(text: str, place: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{place}: {text!r} is not a number. Give one, with no unit.") from None


Seeds = Annotated[str, Option("--seeds", metavar="0-4", help="As in 0-4 or 3,7,10-12.")]


def seeds(text: str) -> list[int]:
    found: list[int] = []
    for part in filter(None, map(str.strip, text.split(","))):
        span = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", part)
        if not span or not (seeds := range(int(span[1]), int(span[2] or span[1]) + 1)):
            raise InputError(f"--seeds {text} cannot be read. Write it as 0-4 or 3,7,10-12.")
        found += seeds
    return found
