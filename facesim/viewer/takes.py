"""Performances to play: a track, a clip that is fitted while it plays, or a camera."""

import threading
from array import array
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any, Self

import cv2
import numpy as np

from facesim import facs
from facesim.errors import FacesimError
from facesim.track import POSE_COLUMNS, Track
from facesim.vision.footage import Footage
from facesim.vision.frame import Frame

if TYPE_CHECKING:
    from facesim.tracking.results import FaceFit, FrameFit

_CAMERA_SECONDS = 10.0
_LONGEST_SIDE = 854  # of the pictures that are kept [px]
_MOST_PICTURES = 20_000  # of a longer clip, only some frames are kept
_FOLLOWING = 0.04  # the share of the way to the face that a camera's crop goes in one frame
_ANGLES = POSE_COLUMNS[:5]


@dataclass(frozen=True, eq=False)
class Take:
    """One face's rows so far. A lost row's activations are NaN."""

    time: np.ndarray
    """[s], (row,)."""
    activations: np.ndarray
    """(row, actuator)."""
    angles: np.ndarray
    """The head's yaw, pitch and roll, then the gaze's yaw and pitch [degrees], (row, 5)."""
    span: tuple[float, float]
    """Its start and its end, which a fit may not have reached yet [s]."""
    picture: Callable[[float], np.ndarray | None] | None = None
    """The video at a time, as RGB."""
    focus: np.ndarray | None = None
    """Left, top, right and bottom of where the face goes, as shares of the picture."""

    @classmethod
    def of(cls, track: Track, end: float = -np.inf, **others: Any) -> Self:
        angles = np.hstack([track.head_angles, track.gaze])
        return cls(
            track.time, track.activations, np.nan_to_num(angles), (track.time[0], max(track.time[-1], end)), **others
        )

    def row_at(self, time: float) -> int:
        return max(int(np.searchsorted(self.time, time + 1e-4, "right")) - 1, 0)


class Source:
    """Holds the latest `take`. A thread does the `work`, each step of which may give a newer one."""

    def __init__(
        self, name: str, take: Take | None = None, work: Iterable[Take | None] = (), live: bool = False
    ) -> None:
        self.name, self.live, self._take = name, live, take
        self._error: Exception | None = None
        self._stopped, self._begun = False, threading.Event()
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    def _run(self, work: Iterable[Take | None]) -> None:
        try:
            for take in work:
                self._take = take or self._take
                if self._take:
                    self._begun.set()
                if self._stopped:
                    break
        except Exception as error:
            self._error = error
        self._begun.set()

    @property
    def take(self) -> Take | None:
        """Whatever stopped the work is raised here."""
        if self._error:
            raise self._error
        return self._take

    @property
    def working(self) -> bool:
        return self._thread.is_alive()

    def wait(self, seconds: float) -> Take | None:
        self._begun.wait(seconds)
        return self.take

    def close(self) -> None:
        self._stopped = True
        self._thread.join(10)


def of_track(name: str, track: Track, face_id: int | None = None) -> Take:
    if not len(track):
        raise FacesimError(f"{name}: it has no rows; there is nothing to show")
    take = Take.of(track.one_face(face_id, name))
    seen = np.isfinite(take.activations).all(axis=1)
    if not seen.any():
        raise FacesimError(f"{name}: the face is lost in every row; there is nothing to show")
    facs.check_activations(take.activations[seen])
    return take


def playing(name: str, take: Take, video: Footage | None = None) -> Source:
    if video is None:
        return Source(name, take)
    film = _Film(video)
    return Source(name, replace(take, picture=film.at), map(film.add, video))


def fitting(footage: Footage, **options: Any) -> Source:
    """With the options of `fit`."""
    from facesim.physics.reduction import bundled_model
    from facesim.tracking.fitting import fit_frames

    bundled_model()  # if it has to be built, Taichi must do that in the main thread
    fits = fit_frames(footage, **options)
    work = _follow(fits) if footage.live else _fit(fits, footage, options.get("face_id"))
    return Source(footage.name, work=work, live=footage.live)


def _fit(fits: Iterator["FrameFit"], footage: Footage, face_id: int | None) -> Iterator[Take | None]:
    from facesim.tracking.neutral import no_face
    from facesim.tracking.results import TrackBuilder

    builder, film, due = TrackBuilder(), _Film(footage), 15
    extents: dict[int, list[np.ndarray]] = defaultdict(list)

    def so_far(end: float) -> Take:
        track = builder.track()
        track = track.one_face(track.main_face)
        low, high = np.percentile(extents[track["face"][0]], [2, 98], axis=0)
        focus = np.concatenate([low[:2], high[2:]])
        return Take.of(track, end, picture=film.at, focus=focus)

    for count, fit in enumerate(fits):
        builder.add(fit)
        film.add(fit.frame)
        for face in fit.faces:
            if count % 10 == 0 or face.number not in extents:
                extents[face.number].append(_extent(face, fit.frame))
        if count >= due and extents:
            due = round(1.2 * count) + 15  # ever more seldom, so that the copying grows no faster than the clip
            yield so_far((footage.count or 0) / footage.fps)
        else:
            yield None
    if not extents:
        raise no_face(footage.name, face_id)
    yield so_far(-np.inf)


def _follow(fits: Iterator["FrameFit"]) -> Iterator[Take]:
    """The last seconds of a camera, for the face that was seen first of those in view."""
    recent: deque[tuple[float, np.ndarray, bytes]] = deque()
    focus: np.ndarray | None = None
    for fit in fits:
        row = np.full(len(facs.ACTUATORS) + len(_ANGLES), np.nan)
        if fit.faces:
            row = np.concatenate([fit.faces[0].activations, fit.faces[0].angles, fit.faces[0].gaze])
            extent = _extent(fit.faces[0], fit.frame)
            focus = extent if focus is None else focus + _FOLLOWING * (extent - focus)
        recent.append((fit.time, row, _packed(fit.frame)))
        while recent[0][0] < fit.time - _CAMERA_SECONDS:
            recent.popleft()
        times, rows, pictures = zip(*recent, strict=True)
        activations, angles = np.split(np.array(rows), [len(facs.ACTUATORS)], axis=1)
        span = (fit.time - _CAMERA_SECONDS, fit.time)
        yield Take(np.array(times), activations, angles, span, partial(_recent_picture, times, pictures), focus)


def _extent(face: "FaceFit", frame: Frame) -> np.ndarray:
    points = face.landmarks() / frame.size
    return np.concatenate([points.min(axis=0), points.max(axis=0)])


def _recent_picture(times: tuple[float, ...], pictures: tuple[bytes, ...], time: float) -> np.ndarray | None:
    return _unpacked(pictures[_index_at(times, time)])


def _index_at(times: Sequence[float], time: float) -> int:
    return max(bisect_right(times, time + 1e-3) - 1, 0)


def _packed(frame: Frame) -> bytes:
    shrink = min(_LONGEST_SIDE / max(frame.size), 1)
    size = [max(round(side * shrink), 1) for side in frame.size]
    small = cv2.resize(frame.rgb, size, interpolation=cv2.INTER_AREA if shrink < 0.4 else cv2.INTER_LINEAR)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def _unpacked(jpeg: bytes) -> np.ndarray | None:
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)


class _Film:
    """A video's pictures in a nameless temporary file: any of them is at hand at once, and memory stays flat."""

    def __init__(self, footage: Footage) -> None:
        self._stride = (footage.count or 0) // _MOST_PICTURES + 1
        self._file, self._lock = TemporaryFile(), threading.Lock()  # noqa: SIM115
        self._times, self._offsets = array("d"), array("q", [0])

    def __del__(self) -> None:
        self._file.close()

    def add(self, frame: Frame) -> None:
        if frame.index % self._stride:
            return
        jpeg = _packed(frame)
        with self._lock:
            self._file.seek(self._offsets[-1])
            self._offsets.append(self._offsets[-1] + self._file.write(jpeg))
            self._times.append(frame.time)

    def at(self, time: float) -> np.ndarray | None:
        with self._lock:
            if not self._times or time > self._times[-1] + 1:
                return None
            index = _index_at(self._times, time)
            self._file.seek(self._offsets[index])
            return _unpacked(self._file.read(self._offsets[index + 1] - self._offsets[index]))
