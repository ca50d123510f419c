"""The 3D replay: scenes as triangles and bodies' poses by frame, for `replay.js` to draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from unmodeled._physics.rotations import rotate
from unmodeled._report.clips import Clip, colours, framing, posed, viewpoint
from unmodeled._report.meshes import triangles
from unmodeled._types import Array

_MOST_POSES, _FEWEST_FRAMES, _MOST_FRAMES = 60_000, 20, 400


@dataclass(frozen=True)
class Replay:
    """`library` is Plotly's script, which the page carries so as to open offline."""

    data: dict[str, Any]
    library: str


def replay(clips: Sequence[Clip]) -> Replay | None:
    if not (clips := [clip for clip in clips if clip.model and clip.model.nq]):
        return None
    from plotly.offline import get_plotlyjs

    models = list({id(clip.model): clip.model for clip in clips}.values())
    scenes = [_scene([clip for clip in clips if clip.model is model]) for model in models]
    played = [
        {"scene": [id(m) for m in models].index(id(clip.model)), **_clip(clip, len(clips))}
        for clip in clips
    ]
    return Replay({"scenes": scenes, "clips": played}, get_plotlyjs())


def _scene(clips: list[Clip]) -> dict[str, Any]:
    model = clips[0].model
    assert model
    (low, high), rgba, parts = framing(clips), colours(model), []
    start = posed(model, clips[0].qpos[0])
    # The view holds the action, and whatever else can move, as it starts.
    others = start.xpos[model.body_weldid > 0]
    low, high = np.minimum(low, others.min(axis=0)), np.maximum(high, others.max(axis=0))
    reach = float(np.abs([low, high]).max() * 2)
    for geom in np.flatnonzero(rgba[:, 3] > 0.1).tolist():
        points, faces = triangles(model, geom, reach)
        points = rotate(model.geom_quat[geom][:, None], points.T).T + model.geom_pos[geom]
        body = int(model.geom_bodyid[geom])
        if not model.body_weldid[body]:
            points = rotate(start.xquat[body][:, None], points.T).T + start.xpos[body]
            body = 0
        colour = "#" + bytes((255 * rgba[geom, :3].clip(0, 1)).astype(np.uint8)).hex()
        parts.append(
            {"body": body, "points": _numbers(points), "faces": faces.tolist(), "colour": colour}
        )
    margin = 0.15 * np.linalg.norm(high - low)
    view = {"low": low - margin, "high": high + margin, "eye": viewpoint(clips[0])}
    return {"parts": parts, **{name: _numbers(each) for name, each in view.items()}}


def _clip(clip: Clip, among: int) -> dict[str, Any]:
    model = clip.model
    assert model
    data, bodies = mujoco.MjData(model), np.flatnonzero(model.body_weldid > 0)
    count = _MOST_POSES // (among * len(bodies) * (1 + len(clip.ghosts) // 2))
    count = min(len(clip.time), max(count, _FEWEST_FRAMES), _MOST_FRAMES)

    def poses(qpos: Array) -> Array:
        posed(model, qpos, data)
        return np.hstack([data.xpos, data.xquat])[bodies]

    frames = []
    for row in np.linspace(0, len(clip.time) - 1, count).round().astype(int):
        real, ghosts = poses(clip.qpos[row]), list[tuple[int, Any]]()
        for drawn in (poses(q) for q in clip.ghosts[:, row] if np.isfinite(q).all()):
            apart = np.abs(drawn - real).max(axis=1) > 1e-3
            ghosts += zip(bodies[apart].tolist(), _numbers(drawn[apart]), strict=True)
        caption = clip.caption(row)
        when = f"{clip.time[row] - clip.time[0]:.2f} s"
        told = " · ".join(filter(None, (when, caption.skill, caption.reason, clip.state(row))))
        frames.append({"poses": _numbers(real), "ghosts": ghosts, "caption": told})
    seconds = float(clip.time[-1] - clip.time[0])
    return {"title": clip.title, "bodies": bodies.tolist(), "frames": frames, "seconds": seconds}


def _numbers(array: Array) -> Any:
    return np.nan_to_num(array).round(4).tolist()
