"""A Tracker: frames go in one at a time, and each one's faces come straight back."""

import math
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from time import perf_counter
from typing import Self

import numpy as np

from facesim.errors import FacesimError
from facesim.track import Track
from facesim.tracking.fitting import Recording, prepare, settings_of
from facesim.tracking.neutral import Neutral
from facesim.tracking.results import FaceFit, FrameFit
from facesim.tracking.streams import open_outlets
from facesim.tracking.warming import warm_up, without_library_threads
from facesim.vision.arrays import as_rgb
from facesim.vision.footage import Footage
from facesim.vision.frame import Frame

_NAME = "the pushed frames"


class Tracker:
    """Fits frames as a camera's are fitted, with the options of `fit`. It never looks ahead, and skips no frame."""

    def __init__(
        self,
        neutral: Neutral | None = None,
        mirrored: bool = False,
        ipd: float | None = None,
        fov: float | None = None,
        face_id: int | None = None,
        measure: str = "both",
        fast: bool = False,
        on_frame: Callable[[FrameFit], object] | None = None,
        stream: str | Iterable[str] | None = None,
    ) -> None:
        settings = settings_of(ipd, fov, measure, fast, causal=True, pictures=True)
        footage = Footage(_NAME, lambda: iter(()), live=True)
        with without_library_threads():
            self._faces = prepare(footage, neutral, mirrored, settings)
        warm_up()
        self._stack, self._face_id = ExitStack(), face_id
        outlets = self._stack.enter_context(open_outlets(stream, face_id, paced=False))
        self._recording, self._mirrored = Recording(footage, face_id, outlets, on_frame), mirrored
        self._count, self._first, self._last, self._closed = 0, 0.0, -math.inf, False

    def push(self, rgb: np.ndarray, time: float | None = None) -> list[FaceFit]:
        """The faces in a picture (row, column, 3), uint8, by number.

        `time` is when it was taken [s], by any clock; by default, now. The track counts from the first picture.
        """
        time = perf_counter() if time is None else float(time)
        if self._closed:
            raise FacesimError("this Tracker is closed; make another")
        if not math.isfinite(time) or time <= self._last:
            raise FacesimError(
                f"{_NAME}: time {time!r} does not come after the last; give each frame's own, in seconds"
            )
        self._first = self._first if self._count else time
        frame = Frame.from_rgb(as_rgb(rgb, _NAME), self._count, time - self._first)
        self._count, self._last = self._count + 1, time
        with without_library_threads():
            (fit,) = self._faces.step(frame.mirrored() if self._mirrored else frame)
            self._recording.add(fit := fit.of_face(self._face_id))
        return fit.faces

    def track(self) -> Track:
        """All that has been pushed so far. If no face was ever seen, every row is `lost`."""
        return self._recording.track()

    def close(self) -> None:
        """End the streams. The track can still be asked for."""
        self._closed = True
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
