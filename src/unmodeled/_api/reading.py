"""A user's scene and reading options, as the arguments of an operation give them."""

from collections.abc import Iterable, Mapping

from unmodeled._api.work import PathLike, names
from unmodeled._errors import InputError
from unmodeled._logs.options import ReadingOptions
from unmodeled._physics.scene import Scene


def open_scene(path: PathLike | None, keyframe: str | None) -> Scene:
    if path is not None:
        return Scene.load(str(path), keyframe or "")
    if keyframe:
        raise InputError(f"--keyframe {keyframe} needs a scene. Add --scene FILE.")
    return Scene.absent()


def reading_options(
    inputs: Iterable[str],
    ignore: Iterable[str],
    columns: Mapping[str, str] | None,
    units: Mapping[str, str] | None,
    noise: Mapping[str, float] | None,
) -> ReadingOptions:
    return ReadingOptions(
        names(inputs), names(ignore), dict(columns or {}), dict(units or {}), dict(noise or {})
    )


def overlaid(stored: ReadingOptions, given: ReadingOptions) -> ReadingOptions:
    """The options that a model stored, under those given now. Its noise is already in its facts."""
    return ReadingOptions(
        (*given.inputs, *stored.inputs),
        (*given.ignore, *stored.ignore),
        {**stored.columns, **given.columns},
        {**stored.units, **given.units},
        given.noise,
    )
