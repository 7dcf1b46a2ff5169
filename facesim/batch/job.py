"""One clip, fitted in one pass for all that is asked of it, and written in the format that is asked for."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from facesim.errors import unknown_name
from facesim.files import PathLike
from facesim.formats import livelink, openface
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
    """For OpenFace's format: its 68 landmarks in the image [px], (row, 68, 2)."""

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
    overlay: Path | None = None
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
                points[frame.index, face.number] = face.landmarks()[openface.LANDMARKS].astype(np.float32)

        def on_frame(frame: FrameFit) -> None:
            for watcher in watchers:
                watcher(frame)

        watchers: list[Callable[[FrameFit], None]] = [keep_points] if self.format == "openface" else []
        with ExitStack() as stack:
            if self.overlay:
                from facesim.rendering.overlay import open_overlay

                watchers.append(stack.enter_context(open_overlay(self.overlay, footage.fps)))
            track = fit(footage, on_frame=on_frame if watchers else None, **self.options)
        if self.format != "openface":
            return Fitted(track, self.format)
        rows, lost = zip(track["frame"].tolist(), track["face"].tolist(), strict=True), np.zeros((68, 2), np.float32)
        return Fitted(track, self.format, np.array([points.get(row, lost) for row in rows]))
