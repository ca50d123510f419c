"""A run as frames in time order, with what was forecast and where the model was rewritten."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from unmodeled._report.camera import Camera
from unmodeled._report.takes import Take
from unmodeled._types import Array

_SIZE, _MOST_TAKES, _MOST_FRAMES, _DRAWS = (300, 210), 8, 16, 3


@dataclass(frozen=True)
class Frame:
    """A frame with no picture marks a new version of the model."""

    step: int
    title: str
    text: str
    uri: str = ""
    forecast: bool = False


def filmstrip(takes: Sequence[Take], rewrites: Mapping[int, str]) -> list[Frame]:
    """`rewrites` says, by step, what the model became."""
    takes = [take for take in takes if take.model and take.model.nq and len(take.time) > 1]
    if not takes:
        return []
    takes = takes if len(takes) <= _MOST_TAKES else [*takes[: _MOST_TAKES - 3], *takes[-3:]]
    eyes = cameras(takes, _SIZE)
    frames = [
        Frame(step, "The model is rewritten", text) for step, text in rewrites.items() if step
    ]
    for take in takes:
        camera, rows = eyes[id(take.model)], _moments(take, min(_MOST_FRAMES // len(takes), 5))
        for row in rows:
            step, caption, drawn = take.step + row, take.caption(row - 1), take.ghosts[:_DRAWS, row]
            drawn = drawn[np.isfinite(drawn).all(axis=1)]
            if row == rows[-1] and len(drawn):
                uri = _uri(camera.picture(drawn[0], drawn[1:]))
                frames.append(Frame(step, "Forecast", "as the model expected it", uri, True))
            text = " · ".join(filter(None, (caption.skill.partition("(")[0], take.state(row))))
            frames.append(Frame(step, take.title, text, _uri(camera.picture(take.qpos[row]))))
    return sorted(frames, key=lambda frame: (frame.step, not frame.uri))


def cameras(takes: Sequence[Take], size: tuple[int, int]) -> dict[int, Camera]:
    """By the id of each scene's model."""
    models = {id(take.model): take.model for take in takes if take.model}
    return {
        key: Camera([take for take in takes if take.model is model], size)
        for key, model in models.items()
    }


def _moments(take: Take, count: int) -> list[int]:
    """Rows that are evenly spaced in how much has moved, up to the last."""
    moved = np.cumsum(np.abs(np.diff(take.qpos, axis=0)).clip(0, 0.05).sum(axis=1) + 0.01)
    rows = 1 + np.searchsorted(moved, moved[-1] * np.arange(1, count) / count)
    return sorted({*rows.tolist(), len(moved)})


def _uri(pixels: Array) -> str:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "png")
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
