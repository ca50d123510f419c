"""A run as a GIF or an MP4, with the goal, the skill and its reason beside the scene."""

import io
import shutil
import subprocess
import tempfile
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from unmodeled._errors import InputError
from unmodeled._report.clips import Clip
from unmodeled._report.filmstrip import cameras

_SCENE, _PANEL, _COLUMNS = (480, 360), 280, 36
_RATE, _MOST_FRAMES, _HELD = 12, 240, 10
_INK, _QUIET, _BLUE = "#22272e", "#6b7580", "#0550ae"


def check_video(path: Path) -> None:
    if path.suffix.lower() not in (".gif", ".mp4"):
        raise InputError(f"{path} is neither a .gif nor an .mp4. Change --video.")
    if path.suffix.lower() == ".mp4" and not shutil.which("ffmpeg"):
        raise InputError(f"An MP4 needs ffmpeg. Install it, or ask for {path.with_suffix('.gif')}.")


def video(clips: Sequence[Clip], rewrites: Mapping[int, str], suffix: str) -> bytes:
    """A long run is sped up. `rewrites` says, by step, what the model became."""
    frames = list(_frames(clips, rewrites))
    if suffix.lower() == ".mp4":
        return _mp4(frames)
    # With one palette throughout, a frame stores only what changed.
    samples = frames[:: 1 + len(frames) // 12]
    sheet = Image.new("RGB", (frames[0].width, frames[0].height * len(samples)))
    for at, frame in enumerate(samples):
        sheet.paste(frame, (0, at * frame.height))
    palette, file = sheet.quantize(160, Image.Quantize.FASTOCTREE), io.BytesIO()
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(file, "gif", save_all=True, append_images=rest, duration=1000 // _RATE, loop=0)
    return file.getvalue()


def _frames(clips: Sequence[Clip], rewrites: Mapping[int, str]) -> Iterator[Image.Image]:
    eyes = cameras(clips, _SCENE)
    stride = 1 + sum(len(clip.time) for clip in clips) // _MOST_FRAMES
    for clip in clips:
        last = len(clip.time) - 1
        for row in (*range(0, last, stride), last):
            frame = Image.new("RGB", (_SCENE[0] + _PANEL, _SCENE[1]), "white")
            if clip.model:
                frame.paste(Image.fromarray(eyes[id(clip.model)].picture(clip.qpos[row])))
            else:
                values = [(name, f"{v[row]:.4g}", _INK, 1) for name, v in clip.shown.items()]
                _write(frame, 16, values)
            step, caption = clip.step + row, clip.caption(row)
            known = [text for at, text in rewrites.items() if at < step] or ["nothing yet"]
            told = [
                (f"GOAL · {clip.title} · step {step}", clip.goal, _INK, 5),
                ("SKILL", caption.skill, _INK, 2),
                ("REASON", caption.reason, _INK, 2),
                ("LEARNED", known[-1], _BLUE, 3),
                ("NOW", clip.state(row), _INK, 2),
            ]
            _write(frame, _SCENE[0] + 14, told)
            yield from [frame] * (_HELD if row == last else 1)


def _write(frame: Image.Image, x: int, told: Sequence[tuple[str, str, str, int]]) -> None:
    """Each of `told` is a label, a text, its colour and the lines that it may take."""
    pen, y = ImageDraw.Draw(frame), 10
    small, large = ImageFont.load_default(11), ImageFont.load_default(14)
    for label, text, colour, most in told:
        pen.text((x, y), label * bool(text), _QUIET, small)
        for at, line in enumerate(textwrap.wrap(text, _COLUMNS, max_lines=most, placeholder=" …")):
            pen.text((x, y + 14 + 17 * at), line, colour, large)
        y += 21 + 17 * most


def _mp4(frames: Sequence[Image.Image]) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        out, size = Path(scratch, "run.mp4"), "{}x{}".format(*frames[0].size)
        command = ["ffmpeg", "-loglevel", "error", "-f", "rawvideo", "-pix_fmt", "rgb24"]
        command += ["-s", size, "-r", str(_RATE), "-i", "-", "-pix_fmt", "yuv420p", str(out)]
        pixels = b"".join(frame.tobytes() for frame in frames)
        done = subprocess.run(command, input=pixels, capture_output=True, check=False)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()
            raise InputError(f"ffmpeg could not write the video: {said}. Ask for a .gif instead.")
        return out.read_bytes()
