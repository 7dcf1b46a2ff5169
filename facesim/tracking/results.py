"""What a fit gives for each frame, and the Track that those make."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Self

import numpy as np
from scipy.special import ndtr

from facesim import facs
from facesim.errors import unknown_name
from facesim.track import DISTANCE_COLUMNS, HIDDEN_COLUMNS, PARTS, PLACE_COLUMNS, POSE_COLUMNS, Track
from facesim.tracking.camera import Camera
from facesim.tracking.distances import distances, in_millimetres
from facesim.tracking.estimation import tuning
from facesim.tracking.estimation.kalman import Gaussian
from facesim.tracking.estimation.state import ACTUATORS, FILTERS, GAZE, MUSCLES, VALUES, of_activations
from facesim.tracking.person import Person
from facesim.tracking.template import LANDMARKS, template
from facesim.tracking.tracker import Keyframe, Unmeasured
from facesim.vision.frame import Frame

_ERROR_BARS = tuple(f"{name}_sd" for name in (*facs.ACTUATORS, *facs.UNIT_COLUMNS))
_COLUMNS = (
    "measured",
    *POSE_COLUMNS,
    *facs.ACTUATORS,
    *_ERROR_BARS,
    "residual",
    *PLACE_COLUMNS,
    "neutral_given",
    *DISTANCE_COLUMNS,
    *HIDDEN_COLUMNS,
)
_UNIT_WEIGHTS = np.array([facs.unit_weights(name) for name in facs.UNIT_COLUMNS])
_BARRED = np.vstack([np.eye(ACTUATORS), _UNIT_WEIGHTS])
"""What has an error bar, (bar, actuator)."""
_BARRED_BY_FILTER = np.stack(np.split(of_activations(_BARRED), FILTERS, axis=1))
_OUTSIDE = 0.12  # the share of the face beyond the picture's edge that makes it partial
_MOST_LOST_ROWS = 300_000


@dataclass(frozen=True, eq=False)
class FaceFit:
    """One face in one frame."""

    number: int
    status: str
    """`tracked`, or `partial` if a part of the face is hidden."""
    measured: bool
    """False if the filter only predicted this frame, and the smoother revised it."""
    state: np.ndarray
    """The filter's values."""
    sd: np.ndarray
    """Of the activations, (actuator,)."""
    unit_sd: np.ndarray
    """Of the action units, in the order of `facs.UNIT_COLUMNS`."""
    residual: float
    """How far the fitted skin lies from where it was seen [mm]."""
    skin: np.ndarray
    """The activations with the model's error, at which its mesh lies on the face, (actuator,)."""
    person: Person
    camera: Camera
    millimetres: float
    """In one of the model's metres."""
    distances: np.ndarray
    """On the person's own face, in the order of `DISTANCE_COLUMNS`."""
    hidden: tuple[str, ...]
    """The parts that are covered or outside the picture, such as `mouth_left`."""

    @property
    def activations(self) -> np.ndarray:
        """(actuator,)."""
        return self.state[MUSCLES]

    @property
    def units(self) -> np.ndarray:
        """The action units, in the order of `facs.UNIT_COLUMNS`."""
        return (_UNIT_WEIGHTS @ self.activations).clip(0, 1)

    def __getitem__(self, name: str) -> float:
        """A muscle or an action unit, as in a Track."""
        if not (known := facs.canonical_name(name)):
            raise unknown_name("muscle or action unit", name, facs.RECIPES, "`facesim muscles` lists them")
        return float(facs.unit_level(known, self.activations))

    @property
    def angles(self) -> np.ndarray:
        """The head's yaw, pitch and roll [degrees]."""
        return (np.degrees(self.state[:3]) + 180) % 360 - 180

    @property
    def gaze(self) -> np.ndarray:
        """Yaw and pitch, relative to the head [degrees]."""
        return np.degrees(self.state[GAZE])

    @property
    def position(self) -> np.ndarray:
        """Of the point between the eyes [mm]: to the picture's right, up, and in front of the camera."""
        return self.state[3:6] * [1, 1, -1] * self.millimetres

    @property
    def place(self) -> np.ndarray:
        """Of that point in the picture, as shares of its width from the left and of its height from the top."""
        return (self.camera.project(self.state, np.zeros((3, 1), np.float32))[:, 0] + 0.5) / self.camera.size

    def points(self, at_rest: bool = False) -> np.ndarray:
        """The template's points in the picture [px], (point, 2): with the fitted expression, or with none."""
        shape = self.person.rest.T if at_rest else self.person.shape(self.skin)
        return self.camera.project(self.state, shape).T

    def landmarks(self, at_rest: bool = False) -> np.ndarray:
        """The fitted mesh's 478 landmarks [px], (478, 2)."""
        return self.points(at_rest)[LANDMARKS]

    def mesh(self) -> tuple[np.ndarray, np.ndarray]:
        """Points [px] (point, 2), and those of the triangles between them that face the camera (triangle, 3)."""
        points = self.points()
        (ax, ay), (bx, by) = (points[template().triangles[:, 1:]] - points[template().triangles[:, :1]]).transpose(
            1, 2, 0
        )
        return points, template().triangles[ax * by < ay * bx]


@dataclass(frozen=True, eq=False)
class Provenance:
    """What a frame's row needs besides its smoothed belief. It holds no picture."""

    person: Person
    camera: Camera
    measured: bool
    hidden: frozenset[str]
    """Of the PARTS."""
    residual: float
    """[m]."""
    skin_error: np.ndarray
    lasting_error: np.ndarray
    """The variance of the errors that no filtering removes, the model's and the resting face's, (bar,)."""
    distances: np.ndarray

    @classmethod
    def of(cls, keyframe: Keyframe) -> Self:
        view, fusion = keyframe.view, keyframe.fusion
        assert view.person.resting
        hidden = frozenset(compress(PARTS, view.hidden.ravel() | _outside(keyframe)))
        error = (fusion.skin.values - fusion.estimate.mean)[MUSCLES]
        lasting = np.vecdot(_BARRED @ (fusion.lasting_error + view.person.resting.doubt.covariance), _BARRED)
        measured, misfit = not view.hidden.all(), fusion.misfit.mean
        return cls(view.person, view.camera, measured, hidden, misfit, error, lasting, distances(keyframe))

    def before(self, later: Self, frame: Unmeasured) -> Self:
        """That of a frame between this keyframe and a later one. It is as unsure as both are."""
        between = replace(self, measured=False, lasting_error=(self.lasting_error + later.lasting_error) / 2)
        if frame.covered:
            return replace(between, hidden=frozenset(PARTS), residual=np.nan, distances=np.nan * self.distances)
        return replace(between, distances=(self.distances + later.distances) / 2)


def _outside(keyframe: Keyframe) -> np.ndarray | bool:
    """Which PARTS lie beyond the picture's edge, if much of the face does; and then at least one."""
    beyond = ~keyframe.view.camera.contains(keyframe.points[:, LANDMARKS])
    if np.count_nonzero(beyond) <= _OUTSIDE * len(beyond):
        return False
    areas = template().areas[LANDMARKS]
    shares = np.bincount(areas, beyond) / np.bincount(areas)
    return shares >= min(0.4, 0.9 * shares.max())


def face_fit(number: int, belief: Gaussian, source: Provenance, millimetres: float) -> FaceFit:
    state = belief.mean[:, VALUES].flatten()
    assert source.person.resting
    skin, mean = state[MUSCLES] + source.skin_error, state[MUSCLES].clip(0) + source.person.resting.doubt.mean
    state[MUSCLES] = mean.clip(0, 1)
    variance = np.vecdot(_BARRED_BY_FILTER @ belief.covariance[:, VALUES, VALUES], _BARRED_BY_FILTER).sum(axis=0)
    bars = _sd_within_range(_BARRED @ mean, variance + source.lasting_error)
    sd, unit_sd = bars[:ACTUATORS], bars[ACTUATORS:]
    status, residual = "partial" if source.hidden else "tracked", source.residual * millimetres
    hidden = tuple(part for part in PARTS if part in source.hidden)
    where = source.person, source.camera, millimetres, in_millimetres(source.distances, millimetres)
    return FaceFit(number, status, source.measured, state, sd, unit_sd, residual, skin, *where, hidden)


def _sd_within_range(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Of a Gaussian that is cut off at full effort, as its mean is. It is at most that of knowing nothing."""
    z = (1 - mean) / np.sqrt(variance)
    below, density = ndtr(z), np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
    share = (z * z + 1) * below + z * density - (z * below + density) ** 2
    return np.minimum(np.sqrt(variance * share.clip(0.05, 1)), tuning.EXCITATION_SD)


@dataclass(eq=False)
class FrameFit:
    index: int
    time: float
    """[s]."""
    frame: Frame
    faces: list[FaceFit] = field(default_factory=list)
    """Those that were seen, by number. A lost face is not among them."""
    left_out: bool = False
    """Whether a face that is too small to measure has been seen by now."""

    def of_face(self, number: int | None) -> Self:
        """With that face alone, if one is named."""
        return self if number is None else replace(self, faces=[face for face in self.faces if face.number == number])


def _packed(face: FaceFit) -> bytes:
    pose = [face.measured], face.angles, face.gaze, face.position
    values = (
        *pose,
        face.activations,
        face.sd,
        face.unit_sd,
        [face.residual],
        face.place,
        [face.person.given],
        face.distances,
        [part in face.hidden for part in PARTS],
    )
    return np.concatenate(values, dtype=np.float32).tobytes()


class TrackBuilder:
    """Collects fits in little memory. The faces that are `expected` have rows even if they are never seen."""

    def __init__(self, expected: Iterable[int] = ()) -> None:
        self._frames: list[tuple[int, float]] = []
        self._seen: dict[int, tuple[list[int], list[bool], bytearray]] = {}
        self._clear(expected)

    def _clear(self, numbers: Iterable[int]) -> None:
        self._frames, self._seen = [], {number: ([], [], bytearray()) for number in numbers}

    @property
    def numbers(self) -> list[int]:
        return sorted(self._seen)

    def add(self, fit: FrameFit) -> None:
        new = [(face.number, face.status == "partial", _packed(face)) for face in fit.faces]
        self._frames.append((fit.index, fit.time))  # after the slow part, in which Ctrl-C may come
        for number, is_partial, values in new:
            rows, partial, packed = self._seen.setdefault(number, ([], [], bytearray()))
            rows += [len(self._frames) - 1]
            partial += [is_partial]
            packed += values

    def take(self) -> Track:
        """The track since the last that was taken."""
        track = self.track()
        self._clear(self.numbers)
        return track

    def track(self) -> Track:
        """A row for each frame and face. Where a crowd would make that huge, only the first face has rows when lost."""
        crowd = len(self._frames) * (len(self._seen) - 1) > _MOST_LOST_ROWS
        listed = [
            np.array(self._seen[number][0], int) if crowd and k else np.arange(len(self._frames))
            for k, number in enumerate(self.numbers)
        ]
        frames, faces = np.concatenate(listed), np.repeat(self.numbers, [len(rows) for rows in listed])
        order = np.lexsort((faces, frames))
        frames, faces = frames[order], faces[order]
        values, status = np.full((len(_COLUMNS), len(order)), np.nan, np.float32), np.full(len(order), "lost", "U7")
        for number, (seen, partial, packed) in self._seen.items():
            own = np.flatnonzero(faces == number)
            rows = own[np.searchsorted(frames[own], seen)]
            values[:, rows] = np.frombuffer(packed, np.float32).reshape(-1, len(_COLUMNS)).T
            status[rows] = np.where(partial, "partial", "tracked")
        index, time = np.reshape(self._frames, (-1, 2))[frames].T
        columns = {"frame": index.astype(int), "time": time, "face": faces, "status": status}
        return Track(columns | dict(zip(_COLUMNS, values, strict=True)))
