"""What plays: a track, a clip that is fitted meanwhile, or a camera."""

import threading
import warnings
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, suppress
from functools import partial
from itertools import count
from queue import SimpleQueue
from time import monotonic
from typing import TYPE_CHECKING, Any, NamedTuple

import cv2
import numpy as np

from facesim import facs
from facesim.errors import FacesimError, FacesimWarning
from facesim.track import HIDDEN_COLUMNS, PARTS, PLACE_COLUMNS, POSE_COLUMNS, Track
from facesim.viewer.film import Film, packed, picture_at
from facesim.viewer.takes import Take
from facesim.vision.footage import Footage
from facesim.vision.frame import Frame

if TYPE_CHECKING:
    from facesim.tracking.results import FaceFit, FrameFit

_CAMERA_SECONDS = 10.0
_FOLLOWING = 0.04  # the share of the way to the face that a camera's crop goes in one frame
_ERRORS = tuple(f"{name}_sd" for name in facs.ACTUATORS + facs.UNIT_COLUMNS)
_COLUMNS = (*POSE_COLUMNS, *PLACE_COLUMNS, *facs.ACTUATORS, *_ERRORS, *HIDDEN_COLUMNS)
_LOST = "lost", np.full(len(_COLUMNS), np.nan, np.float32)
_FIELD_OF_VIEW = 60.0  # about that of any camera [degrees]


class Source:
    """Holds each face's latest take, which a thread may be working on."""

    def __init__(self, name: str, face: int | None = None, live: bool = False) -> None:
        self.name, self.live = name, live
        self.face = face
        """The one that is shown. It changes by itself only once a camera has forgotten that face."""
        self.takes: dict[int, Take] = {}
        self.fitted: Track | None = None
        """A clip's track, once it is whole."""
        self.beside = False
        """The video was not fitted here, so that it may be flipped."""
        self.flipped = False
        """The video is a mirror image of what the track holds."""
        self.error: Exception | None = None
        self.feed: SimpleQueue[bytes | None] | None = None
        """Takes a browser's camera's JPEG pictures, and None for their end."""
        self.work: Callable[[], object] | None = None
        self._thread: threading.Thread | None = None
        self._stopped = False

    def start(self, after: "Source | None" = None) -> "Source":
        """The tracker's networks take one source at a time, so the work waits for that of the one before."""
        from facesim.physics.reduction import bundled_model

        def run(work: Callable[[], object], before: threading.Thread | None) -> None:
            if before:
                before.join()
            try:
                with suppress(CancelledError):
                    work()
            except Exception as error:
                warnings.warn(str(error), FacesimWarning, stacklevel=1)
                self.error = error

        self._thread = after._thread if after else None
        if self.work:
            bundled_model()  # if it has to be built, Taichi must do that in the main thread
            self._thread = threading.Thread(target=run, args=(self.work, self._thread), daemon=True)
            self._thread.start()
        return self

    @property
    def working(self) -> bool:
        return bool(self.work and self._thread and self._thread.is_alive())

    def check(self) -> None:
        """The work calls it at each frame, and so ends when the source is closed."""
        if self._stopped:
            raise CancelledError

    def close(self, seconds: float = 10) -> None:
        self._stopped = True
        if self.feed:
            self.feed.put(None)
        if self._thread:
            self._thread.join(seconds)

    def publish(
        self, track: Track, span: tuple[float, float], picture: Any = None, focus: Any = lambda _: None
    ) -> None:
        takes = {number: Take(own, span, picture, focus(number)) for number, own in track.each_face().items()}
        if self.face is None or (self.live and takes and self.face not in takes):
            self.face = track.main_face if takes else None
        self.takes = takes or {self.face or 0: Take(track, span, picture)}  # with no face, the video still shows


def playing(name: str, track: Track, face_id: int | None = None, video: Footage | None = None) -> Source:
    if not track.seen.any():
        cause = "the face is lost in every row" if len(track) else "it has no rows"
        raise FacesimError(f"{name}: {cause}; there is nothing to show")
    facs.check_activations(track.activations[track.seen])
    own, film = track.one_face(face_id, name), video and Film(video)
    source = Source(name, int(own.faces[0]))
    source.beside = video is not None
    source.publish(track, (track.time.min(), track.time.max()), film and film.at)
    source.work = partial(_load_video, source, video, film, own) if video and film else None
    return source


def _load_video(source: Source, video: Footage, film: Film, track: Track) -> None:
    """A track does not say if its clip was flipped for the fit. The frame in which its pose is least symmetric does."""
    start = track.rows(track.seen & (track.time < track.time[0] + _CAMERA_SECONDS))
    telling = None
    if len(start) and (places := start.places) is not None:
        poses = np.nan_to_num(_lopsidedness(start.head_angles, places))
        telling = np.abs(poses).sum(axis=1).argmax()
    for frame in video:
        source.check()
        film.add(frame)
        if telling is not None and frame.time >= start.time[telling] - 1e-3:
            source.flipped, telling = _is_flipped(frame, poses[telling]), None


def _lopsidedness(angles: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Yaw, roll and bearing, whose signs a mirror changes [degrees], (..., 3)."""
    return np.stack([angles[..., 0], angles[..., 2], _FIELD_OF_VIEW * (places[..., 0] - 0.5)], axis=-1)


def _is_flipped(frame: Frame, pose: np.ndarray) -> bool:
    from facesim.tracking.live import Tracker

    with Tracker() as tracker:
        seen = [_lopsidedness(face.angles, face.place) for face in tracker.push(frame.rgb, 0)]
    same, flipped = (min((np.abs(one - sign * pose).sum() for one in seen), default=0) for sign in (1, -1))
    return bool(flipped < 0.7 * same)


def fitting(footage: Footage, face_id: int | None = None, **options: Any) -> Source:
    """With the options of `fit`."""
    source = Source(footage.name, face_id, footage.live)
    source.work = partial(_follow if footage.live else _fit, source, footage, options)
    return source


def browser_camera(**options: Any) -> Source:
    feed: SimpleQueue[bytes | None] = SimpleQueue()

    def frames() -> Iterator[Frame]:
        start = 0.0
        for index in count():
            jpeg = feed.get()
            while jpeg and not feed.empty():  # the tracker skips what it has no time for
                jpeg = feed.get()
            if not jpeg:
                return
            if (rgb := cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)) is not None:
                start = start or monotonic()
                yield Frame.from_rgb(rgb, index, monotonic() - start)

    source = fitting(Footage("the browser's camera", frames, live=True), **options)
    source.feed = feed
    return source


class _Row(NamedTuple):
    frame: int
    time: float
    faces: dict[int, tuple[str, np.ndarray]]
    """Each one's status and _COLUMNS."""

    @classmethod
    def of(cls, fit: "FrameFit") -> "_Row":
        def values(face: "FaceFit") -> np.ndarray:
            parts = face.angles, face.gaze, face.position, face.place, face.activations, face.sd, face.unit_sd
            return np.concatenate([*parts, [part in face.hidden for part in PARTS]], dtype=np.float32)

        return cls(fit.index, fit.time, {face.number: (face.status, values(face)) for face in fit.faces})


def _track_of(rows: Sequence[_Row]) -> Track:
    numbers = sorted({number for row in rows for number in row.faces}) or [0]
    cells = [(row.frame, row.time, number, *row.faces.get(number, _LOST)) for row in rows for number in numbers]
    *columns, values = map(np.array, zip(*cells, strict=True))
    return Track(dict(zip(("frame", "time", "face", "status", *_COLUMNS), (*columns, *values.T), strict=True)))


def _fit(source: Source, footage: Footage, options: dict[str, Any]) -> None:
    from facesim.tracking.fitting import fit

    film, due = Film(footage), 15
    rows: list[_Row] = []
    extents: dict[int, list[np.ndarray]] = defaultdict(list)

    def focus(number: int) -> np.ndarray:
        low, high = np.percentile(extents[number], [2, 98], axis=0)
        return np.concatenate([low[:2], high[2:]])

    def add(fit: "FrameFit") -> None:
        nonlocal due
        source.check()
        rows.append(_Row.of(fit))
        film.add(fit.frame)
        for face in fit.faces:
            if len(rows) % 10 == 0 or face.number not in extents:
                extents[face.number].append(_extent(face, fit.frame))
        if len(rows) >= due:
            due = round(1.2 * len(rows)) + 15  # ever more seldom, so that the copying grows no faster than the clip
            source.publish(_track_of(rows), (0, max((footage.count or 0) / footage.fps, fit.time)), film.at, focus)

    track = fit(footage, on_frame=add, **options)
    source.publish(track, (track.time.min(), track.time.max()), film.at, focus)
    source.fitted = track
    track.one_face(source.face if source.face is not None else track.main_face)  # it refuses a face that never came


def _follow(source: Source, footage: Footage, options: dict[str, Any]) -> None:
    from facesim.tracking.fitting import fit_frames

    recent: deque[tuple[_Row, bytes]] = deque()
    focus: dict[int, np.ndarray] = {}
    with closing(fit_frames(footage, **options)) as fits:
        for fit in fits:
            source.check()
            for face in fit.faces:
                extent = _extent(face, fit.frame)
                focus[face.number] = extent + (1 - _FOLLOWING) * (focus.get(face.number, extent) - extent)
            recent.append((_Row.of(fit), packed(fit.frame)))
            while recent[0][0].time < fit.time - _CAMERA_SECONDS:
                recent.popleft()
            rows, pictures = zip(*recent, strict=True)
            picture = partial(picture_at, [row.time for row in rows], pictures)
            source.publish(_track_of(rows), (fit.time - _CAMERA_SECONDS, fit.time), picture, focus.get)


def _extent(face: "FaceFit", frame: Frame) -> np.ndarray:
    points = face.landmarks() / frame.size
    return np.concatenate([points.min(axis=0), points.max(axis=0)])
