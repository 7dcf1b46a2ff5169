"""The named numbers of a face that OSC and LSL carry. They are the track's columns."""

import numpy as np

from facesim import facs
from facesim.track import POSE_COLUMNS
from facesim.tracking.results import FaceFit, FrameFit

CHANNELS = (*POSE_COLUMNS, *facs.ACTUATORS, *facs.UNIT_COLUMNS)
ERROR_BARS = tuple(f"{name}_sd" for name in (*facs.ACTUATORS, *facs.UNIT_COLUMNS))


def channels_of(face: FaceFit) -> np.ndarray:
    return np.concatenate([face.angles, face.gaze, face.position, face.activations, face.units])


def error_bars_of(face: FaceFit) -> np.ndarray:
    return np.concatenate([face.sd, face.unit_sd])


class Attendance:
    """Who was in the last frame, so that a receiver can be told who is lost."""

    def __init__(self, first_face: int) -> None:
        self._before = {first_face}
        self._first = first_face

    def call(self, fit: FrameFit) -> list[tuple[int, FaceFit | None]]:
        """The faces in a frame, with None for one that has just gone, and for the first face whenever it is lost."""
        faces = {face.number: face for face in fit.faces}
        numbers, self._before = sorted({self._first, *self._before, *faces}), set(faces)
        return [(number, faces.get(number)) for number in numbers]
