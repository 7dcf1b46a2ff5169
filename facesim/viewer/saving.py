"""Poses, screenshots and recordings. Each takes the next free number, so that nothing is ever replaced."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from facesim.errors import FacesimError
from facesim.files import free_name
from facesim.rendering.video import open_video, write_png
from facesim.track import POSE_COLUMNS, Track
from facesim.viewer.controls import Controls

_FPS = 30
_NOTICE = 4.0  # [s]


class Saver:
    """What it has done, or could not do, is its `notice` for a while: a full disk must not end the viewer."""

    def __init__(self, folder: Path, picture: Callable[[], np.ndarray]) -> None:
        self._folder, self._picture = folder, picture
        self.recording: Recording | None = None
        self.notice, self.failed, self._notice_left = "", False, 0.0

    def pose(self, controls: Controls) -> None:
        """A track of one row, which `render` and `view` read."""
        angles = dict(zip(POSE_COLUMNS, np.concatenate([controls.angles, controls.gaze])[:, None], strict=False))
        with self._reported(), self._free_name("pose", ".csv") as path:
            Track.from_activations(np.zeros(1), controls.intended[None], **angles).save(path)
            self._saved(path)

    def screenshot(self) -> None:
        with self._reported(), self._free_name("screenshot", ".png") as path:
            write_png(path, self._picture())
            self._saved(path)

    def record(self) -> None:
        """Start a recording, or finish it."""
        with self._reported():
            if self.recording:
                self.finish()
            else:
                with self._free_name("recording", ".mp4") as path:  # from here on, its unfinished file holds the name
                    self.recording = Recording(path, self._picture())

    def finish(self) -> None:
        if recording := self.recording:
            self.recording = None
            recording.finish()
            self._saved(recording.path)

    def advance(self, dt: float) -> bool:
        """Says whether what it has to show may have changed."""
        self._notice_left -= dt
        if self.recording:
            with self._reported():
                recording, self.recording = self.recording, None
                recording.add(self._picture, dt)
                self.recording = recording
            return True
        expired = bool(self.notice) and self._notice_left <= 0
        self.notice = "" if expired else self.notice
        return expired

    def _free_name(self, kind: str, suffix: str) -> AbstractContextManager[Path]:
        return free_name(self._folder / f"{kind}-{number:03}{suffix}" for number in count(1))

    def _saved(self, path: Path) -> None:
        self.notice, self.failed, self._notice_left = f"Saved {path.absolute()}", False, _NOTICE

    @contextmanager
    def _reported(self) -> Iterator[None]:
        self.notice = self.notice * (self._notice_left > 0)
        try:
            yield
        except (FacesimError, OSError) as error:
            self.notice, self.failed, self._notice_left = str(error), True, 2 * _NOTICE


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
