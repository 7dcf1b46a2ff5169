"""One clip, fitted in one pass for all that is asked of it, and written in the format that is asked for."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from facesim.anatomy.bundled import bundled_head
from facesim.anatomy.contours import IRIS
from facesim.errors import FacesimError, unknown_name
from facesim.files import PathLike
from facesim.formats import livelink, openface
from facesim.physics.reduction import bundled_model
from facesim.track import Track
from facesim.tracking.fitting import fit
from facesim.tracking.results import FrameFit
from facesim.vision.footage import open_footage

FORMATS = ("facesim", "openface", "arkit")


@dataclass(frozen=True)
class Fitted:
    track: Track
    format: str
    points: np.ndarray | None = None
    """For OpenFace's format: its points in the image [px] and on a standard head [mm], (row, point, 5)."""
    overlay_error: FacesimError | None = None
    """Why the overlay could not be written. That does not cost the track."""

    def save(self, path: PathLike) -> None:
        if self.format == "openface":
            openface.write_openface(self.track, path, self.points)
        elif self.format == "arkit":
            livelink.write_livelink(self.track, path)
        else:
            self.track.save(path)


@dataclass(frozen=True)
class Job:
    source: PathLike
    format: str = "facesim"
    overlay: PathLike | None = None
    options: dict[str, Any] = field(default_factory=dict)
    """Those of `fit`."""

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise unknown_name("format", self.format, FORMATS)

    def __str__(self) -> str:
        return str(self.source)

    def run(self) -> Fitted:
        footage = open_footage(self.source)
        points: dict[tuple[int, int], np.ndarray] = {}

        def keep_points(frame: FrameFit) -> None:
            for face in frame.faces:
                points[frame.index, face.number] = face.landmarks()[openface.POINTS].astype(np.float32)

        def on_frame(frame: FrameFit) -> None:
            for watcher in watchers:
                watcher(frame)

        watchers: list[Callable[[FrameFit], None]] = [keep_points] if self.format == "openface" else []
        with ExitStack() as stack:
            overlay = _Overlay(self.overlay, footage.fps, self.source, stack) if self.overlay else None
            watchers += [overlay.add] if overlay else []
            track = fit(footage, on_frame=on_frame if watchers else None, pictures=bool(overlay), **self.options)
            error = overlay.finish() if overlay else None
        if self.format == "arkit":
            track = track.one_face(name=footage.name)
        if self.format != "openface":
            return Fitted(track, self.format, overlay_error=error)
        rows = zip(track["frame"].tolist(), track["face"].tolist(), strict=True)
        lost = np.zeros((len(openface.POINTS), 2), np.float32)
        pixels, shapes = np.array([points.get(row, lost) for row in rows]), _shapes(track, self.options.get("ipd"))
        return Fitted(track, self.format, np.concatenate([pixels, shapes], axis=2, dtype=np.float32), error)


def _shapes(track: Track, ipd: float | None) -> np.ndarray:
    """OpenFace's points on the bundled head, with each row's expression [mm], (row, point, 3)."""
    head = bundled_head()
    nearest = head.nearest_skin(head.landmarks[openface.POINTS])[:, None]
    model = bundled_model().at(nearest, np.ones(nearest.shape))
    millimetres = (ipd or 63) / np.linalg.norm(np.subtract(*(head.landmarks[iris[0]] for iris in IRIS.values())))
    return millimetres * np.array([model.positions(row) for row in np.nan_to_num(track.activations)], np.float32)


class _Overlay:
    """If it cannot be written, as on a full disk, it is given up and its room is freed, while the fit goes on."""

    def __init__(self, path: PathLike, fps: float, clip: PathLike, stack: ExitStack) -> None:
        from facesim.rendering.overlay import open_overlay

        self._stack = stack
        self._error: FacesimError | None = None
        self._paint = stack.enter_context(open_overlay(path, fps, clip))

    def add(self, frame: FrameFit) -> None:
        try:
            if not self._error:
                self._paint(frame)
        except OSError as error:
            self._close(error)

    def finish(self) -> FacesimError | None:
        self._close(None)
        return self._error

    def _close(self, cause: OSError | None) -> None:
        try:
            with self._stack:
                if cause:
                    raise cause
        except FacesimError as error:
            self._error = error.with_traceback(None)
