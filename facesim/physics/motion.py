"""Simulate a whole track."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from facesim import facs
from facesim.anatomy.face import Face, load_face
from facesim.errors import FacesimError
from facesim.expressions import as_track
from facesim.files import PathLike
from facesim.formats.table import is_dataframe
from facesim.formats.tracks import read_track
from facesim.physics.performance import ByPart, Direction, filled_in
from facesim.physics.runtime import start
from facesim.physics.simulator import Pose, Simulator
from facesim.physics.solver import batch_solver
from facesim.progress import progress
from facesim.track import Track

_TISSUE_MEMORY = 1.0  # [s]


@dataclass(frozen=True, eq=False)
class Motion:
    """A face playing a track. It is simulated when it is looked at, so that a long one needs little memory."""

    face: Face
    track: Track
    """One face's rows, with no gaps."""
    static: bool = False
    """Each row settles by itself, with no dynamics."""
    device: str = "cpu"
    rate_chosen: bool = False
    """Its rows are frames at a rate that was asked for, and so never key frames."""

    def __len__(self) -> int:
        return len(self.track)

    @property
    def time(self) -> np.ndarray:
        """[s], (frame,)."""
        return self.track.time

    @property
    def apex(self) -> int:
        """The frame of the greatest effort."""
        return int(self.track.controls.sum(axis=1).argmax())

    def lead_up_to_apex(self) -> "Motion":
        """Only what the apex depends on, and ending with it, so that one frame of a long track is quick."""
        memory, apex = 0 if self.static else _TISSUE_MEMORY, self.apex
        first = min(max(int(np.searchsorted(self.time, self.time[apex] - memory, "right")) - 1, 0), apex)
        return replace(self, track=self.track.rows(slice(first, apex + 1)))

    def poses(self, simulator: Simulator | None = None) -> Iterator[Pose]:
        """Each frame in turn, in the head frame. A `simulator` of this face saves setting one up."""
        activations, gaze = self.track.controls, [(yaw, pitch) for yaw, pitch in self.track.gaze]
        if self.static and len(self) > 1:
            for row, u in enumerate(batch_solver(self.face, len(self), self.device).settle_each(activations)):
                yield Pose.of(self.face, u, activations[row], gaze[row])
            return
        simulator = simulator or Simulator(self.face, self.device)
        yield simulator.settle(activations[0], gaze[0])
        for row, dt in enumerate(np.diff(self.time), 1):
            yield simulator.advance(activations[row], max(dt, 1 / 1000), gaze[row])

    @cached_property
    def vertices(self) -> np.ndarray:
        """(frame, vertex, 3), in the order, units and axes of the rigged file. The bundled head's are metres."""
        head = self.face.head
        frames = (head.in_source_frame(pose.vertices) for pose in progress(self.poses(), "Simulating", len(self)))
        return np.fromiter(frames, (np.float32, head.in_source_frame(head.vertices).shape), len(self))


def simulate(
    what: PathLike | Mapping[str, float] | Track | Sequence[str | Mapping[str, float]],
    face: Face | None = None,
    fps: float = 30,
    static: bool = False,
    device: str = "cpu",
    face_id: int | None = None,
    *,
    duration: float | None = None,
    onset: ByPart = None,
    peak: ByPart = None,
    hold: ByPart = None,
    offset: ByPart = None,
    scale: ByPart = None,
    smooth: ByPart = None,
) -> Motion:
    """Play an expression, a FACS or muscle string, levels by name, a track or a track's file.

    A list of expressions gives a static motion with one frame for each, at its apex: a stimulus set, solved as a batch.
    `duration`, `onset`, `peak`, `hold` and `offset` time an expression, and `scale` and `smooth` shape any track; see
    `Direction`.
    """
    directed = Direction(duration, onset, peak, hold, offset, scale, smooth)
    if is_dataframe(what) or isinstance(what, os.PathLike) or (isinstance(what, str) and names_a_file(what)):
        what = read_track(what, key_frames=True)
    if not isinstance(what, str | Mapping | Track):
        apexes = np.array([as_track(one).controls.max(axis=0) for one in what]).reshape(-1, len(facs.CONTROLS))
        what, static = Track.from_activations(np.arange(len(apexes)), apexes), True
    if isinstance(what, Track) and directed.is_timed:
        raise FacesimError("a track has its own times: duration, onset, peak, hold and offset are for one expression")
    track = _without_gaps(as_track(what, fps) if isinstance(what, Track) else directed.expression(what, fps), face_id)
    facs.check_activations(track.controls)
    if isinstance(what, Track) and directed.smooth and not static:
        track = filled_in(track)
    track = directed.applied_to(track)
    if device != "cpu":
        start(device)  # so that a missing GPU is refused before any work
    return Motion(face or load_face(), track, static, device, rate_chosen=not isinstance(what, Track))


def names_a_file(text: str) -> bool:
    return Path(text).suffix[1:2].isalpha() or "/" in text


def _without_gaps(track: Track, face_id: int | None) -> Track:
    """One face, gliding through the rows in which it was lost."""
    if not len(track):
        raise FacesimError("the track has no rows; there is nothing to simulate")
    track = track.one_face(face_id)
    if np.isnan(track.activations).all():
        raise FacesimError("the face is lost in every row of the track; there is nothing to simulate")
    columns = dict(track.columns)
    for name, values in columns.items():
        if values.dtype.kind == "f" and (lost := np.isnan(values)).any():
            columns[name] = (
                np.interp(track.time, track.time[~lost], values[~lost]) if not lost.all() else np.zeros(len(lost))
            )
    return Track(columns)
