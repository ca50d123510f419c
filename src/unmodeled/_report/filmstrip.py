"""A run as frames in time order, with what was forecast and where the model was rewritten."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from unmodeled._report.camera import Camera
from unmodeled._report.clips import Clip
from unmodeled._types import Array

_SIZE, _MOST_CLIPS, _MOST_FRAMES, _DRAWS = (300, 210), 8, 16, 3


@dataclass(frozen=True)
class FilmFrame:
    """A frame with no picture marks a new version of the model."""

    step: int
    title: str
    text: str
    uri: str = ""
    forecast: bool = False


def filmstrip(clips: Sequence[Clip], rewrites: Mapping[int, str]) -> list[FilmFrame]:
    """`rewrites` says, by step, what the model became."""
    clips = [clip for clip in clips if clip.model and clip.model.nq and len(clip.time) > 1]
    if not clips:
        return []
    clips = clips if len(clips) <= _MOST_CLIPS else [*clips[: _MOST_CLIPS - 3], *clips[-3:]]
    eyes = cameras(clips, _SIZE)
    frames = [
        FilmFrame(step, "The model is rewritten", text) for step, text in rewrites.items() if step
    ]
    for clip in clips:
        camera, rows = eyes[id(clip.model)], _moments(clip, min(_MOST_FRAMES // len(clips), 5))
        for row in rows:
            step, caption, drawn = clip.step + row, clip.caption(row - 1), clip.ghosts[:_DRAWS, row]
            drawn = drawn[np.isfinite(drawn).all(axis=1)]
            if row == rows[-1] and len(drawn):
                uri = _uri(camera.picture(drawn[0], drawn[1:]))
                frames.append(FilmFrame(step, "Forecast", "as the model expected it", uri, True))
            text = " · ".join(filter(None, (caption.skill.partition("(")[0], clip.state(row))))
            frames.append(FilmFrame(step, clip.title, text, _uri(camera.picture(clip.qpos[row]))))
    return sorted(frames, key=lambda frame: (frame.step, not frame.uri))


def cameras(clips: Sequence[Clip], size: tuple[int, int]) -> dict[int, Camera]:
    """By the id of each scene's model."""
    models = {id(clip.model): clip.model for clip in clips if clip.model}
    return {
        key: Camera([clip for clip in clips if clip.model is model], size)
        for key, model in models.items()
    }


def _moments(clip: Clip, count: int) -> list[int]:
    """Rows that are evenly spaced in how much has moved, up to the last."""
    moved = np.cumsum(np.abs(np.diff(clip.qpos, axis=0)).clip(0, 0.05).sum(axis=1) + 0.01)
    rows = 1 + np.searchsorted(moved, moved[-1] * np.arange(1, count) / count)
    return sorted({*rows.tolist(), len(moved)})


def _uri(pixels: Array) -> str:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "png")
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
