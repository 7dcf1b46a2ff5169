"""Poses, tracks, screenshots and recordings. Each takes the next free number, so that nothing is ever replaced."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import lru_cache
from itertools import count
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from facesim.files import free_name
from facesim.rendering.video import open_video, write_png
from facesim.track import Track
from facesim.viewer.measures import Scale

_FPS = 30


class Saver:
    """`on_saved` is given each file once it is whole."""

    def __init__(self, folder: Path, picture: Callable[[], np.ndarray], on_saved: Callable[[Path], object]) -> None:
        self.folder, self._picture, self._on_saved = folder, picture, on_saved
        self.recording: Recording | None = None

    def track(self, kind: str, track: Track) -> None:
        with self._free_name(kind, ".csv") as path:
            track.save(path)
        self._on_saved(path)

    def screenshot(self) -> None:
        with self._free_name("screenshot", ".png") as path:
            write_png(path, self._picture())
        self._on_saved(path)

    def record(self) -> None:
        """Start a recording, or finish it."""
        if self.recording:
            self.finish()
        else:
            with self._free_name("recording", ".mp4") as path:  # from here on, its unfinished file holds the name
                self.recording = Recording(path, self._picture())

    def finish(self) -> None:
        if recording := self.recording:
            self.recording = None
            recording.finish()
            self._on_saved(recording.path)

    def advance(self, dt: float) -> None:
        if recording := self.recording:
            self.recording = None
            recording.add(self._picture, dt)
            self.recording = recording

    def _free_name(self, kind: str, suffix: str) -> AbstractContextManager[Path]:
        return free_name(self.folder / f"{kind}-{number:03}{suffix}" for number in count(1))


class Recording:
    """An MP4 that keeps the clock's time, however fast pictures are drawn."""

    def __init__(self, path: Path, first: np.ndarray) -> None:
        self.path, self.seconds, self._shape = path, 0.0, first.shape
        self._open, self._frame = ExitStack(), -1
        self._write: Callable[..., None] = self._open.enter_context(open_video(path, _FPS))
        self.add(lambda: first, 0.0)

    def add(self, picture: Callable[[], np.ndarray], dt: float) -> None:
        """If a frame cannot be written, the file is given up."""
        self.seconds += dt
        if (frame := int(self.seconds * _FPS)) > self._frame:
            with self._open:
                self._write(_fitted(picture(), self._shape), frame / _FPS)
                self._open, self._frame = self._open.pop_all(), frame

    def finish(self) -> None:
        self._open.close()


def _fitted(picture: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A window may be resized while it is recorded."""
    if picture.shape == shape:
        return picture
    have, want = np.array(picture.shape[1::-1]), np.array(shape[1::-1])
    scale = (want / have).min()
    matrix = np.column_stack([scale * np.eye(2), (want - scale * have) / 2])
    return cv2.warpAffine(picture, matrix, want.tolist(), borderValue=picture[0, 0].tolist())


@lru_cache(4)
def legend(scale: Scale, width: int) -> np.ndarray:
    """The key to a picture's colours, as RGB (row, column, 3)."""
    card = Image.new("RGB", (660, 204), (22, 24, 29))
    ramp = 255 * scale.colours(np.linspace(scale.low, scale.high, 588))
    card.paste(Image.fromarray(ramp[None].repeat(27, axis=0).astype(np.uint8)), (36, 90))
    draw, font = ImageDraw.Draw(card), ImageFont.load_default(34)
    draw.text((36, 48), scale.title, "white", font, "lm")
    for x, tick, anchor in zip((36, 330, 624), scale.ticks, ("lm", "mm", "rm"), strict=True):
        draw.text((x, 156), tick, (160, 167, 180), font, anchor)
    return np.asarray(card.resize((width, width * card.height // card.width), Image.Resampling.LANCZOS))
