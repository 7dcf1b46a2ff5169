"""The signals of gestures, from three retinas: on the head, the eyes and the mouth. The fit only places their boxes."""

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from facesim.recognition.clip import Clip
from facesim.recognition.gesturing.events import Signals, Swing
from facesim.recognition.gesturing.retina import ORIENTATIONS, Retina, oriented_energy
from facesim.recognition.landmarks import upright_crop
from facesim.recognition.signals import held, highest, runs

if TYPE_CHECKING:
    from facesim.tracking.results import FaceFit
    from facesim.vision.frame import Frame

_HEAD_PIXELS = 64
_FOLLOWING = 1.5  # [s]; the head's box trails it by so long, so that a nod moves within it
# Each box: the landmarks at whose middle it lies, and its height and width [mm].
_FEATURES = (([33, 133], (16, 32)), ([263, 362], (16, 32)), ([17], (48, 56)))
_HEAD, _EYES, _MOUTH = 0, slice(1, 3), 3
_CONTOURS, _MOVING = 0, 1
_SIDEWAYS, _UPRIGHT = [-1, 0, 1], [ORIENTATIONS // 2 + step for step in (-1, 0, 1)]

_LEAST_MOTION = 0.12  # the amplitude of the moving contours over that of all
_DEGREES = 150.0  # about how far the head turns in a second when all its contours move
_LEAST_SWING = 3.0  # [degrees]
_BLINK_LOSS, _CLOSED_LOSS, _GAPE_GAIN = 0.5, 0.7, 3.0  # as shares of the usual level


class RetinaWatcher:
    def __init__(self) -> None:
        self._retinas = [Retina((_HEAD_PIXELS, _HEAD_PIXELS)), *(Retina(shape) for _, shape in _FEATURES)]
        self._time, self._box = -np.inf, np.eye(3)

    def see(self, frame: "Frame", face: "FaceFit") -> np.ndarray:
        """The energies of the contours and of the moving ones, (box, 2, orientation)."""
        import cv2

        landmarks, elapsed = face.landmarks(at_rest=True), frame.time - self._time
        self._time = frame.time
        self._box += -np.expm1(-elapsed / _FOLLOWING) * (upright_crop(landmarks, _HEAD_PIXELS) - self._box)
        images = [frame.grey_crop(self._box, _HEAD_PIXELS)]
        crop = upright_crop(landmarks)
        upright = frame.grey_crop(crop, 160)
        for members, shape in _FEATURES:
            centre = np.linalg.solve(crop, [*landmarks[members].mean(axis=0), 1])[:2]
            images.append(cv2.getRectSubPix(upright, shape[::-1], centre.clip(0, 159).tolist()))
        outputs = [retina(image, 30 * elapsed) for retina, image in zip(self._retinas, images, strict=True)]
        return np.array([[oriented_energy(layer) for layer in layers] for layers in outputs])


WATCHER = RetinaWatcher


def signals(clip: Clip) -> Signals:
    """An open eye or mouth has more contours than a closed one: above all the sides of the iris, or of the gap."""
    energy = clip.watched[RetinaWatcher.__name__]
    sideways, upright = (energy[..., cells].sum(axis=-1) + 1e-6 for cells in (_SIDEWAYS, _UPRIGHT))
    eyes, lids = sideways[:, _EYES, _CONTOURS], upright[:, _EYES].sum(axis=1)
    lids_moved = highest(np.sqrt(lids[:, _MOVING] / lids[:, _CONTOURS]), clip.frames_in(0.7)) > _LEAST_MOTION
    just_open, usually_open = (-held(-eyes, clip.frames_in(seconds)) for seconds in (1.0, 20.0))
    usually_open = np.minimum(usually_open, np.quantile(eyes, 0.75, axis=0))
    roundness = sideways[:, _MOUTH, _CONTOURS] / upright[:, _MOUTH, _CONTOURS]
    head = [np.sqrt(cells[:, _HEAD, _MOVING] / cells[:, _HEAD, _CONTOURS]) for cells in (sideways, upright)]
    return Signals(
        clip.time,
        (1 - eyes / just_open).min(axis=1) / _BLINK_LOSS * lids_moved,
        (1 - eyes / usually_open).min(axis=1) / _CLOSED_LOSS,
        (roundness / np.quantile(roundness, 0.25) - 1) / _GAPE_GAIN,
        list(_swings(clip.time, *head)),
    )


def _swings(time: np.ndarray, sideways: np.ndarray, upright: np.ndarray) -> Iterator[Swing]:
    """Each minimum of the moving contours' energy is a stop, and their orientation is the direction between stops."""
    from scipy.signal import find_peaks

    speed = np.maximum(sideways, upright)
    for run in runs(speed > _LEAST_MOTION):
        stops = run.start + find_peaks(-np.log(speed[run]), prominence=0.15)[0]
        for first, last in pairwise([max(run.start - 1, 0), *stops, min(run.stop, len(time) - 1)]):
            part = slice(first, last + 1)
            size = _DEGREES * float(np.trapezoid(speed[part], time[part]))
            if size > _LEAST_SWING:
                vertical = bool(upright[part].sum() > sideways[part].sum())
                yield Swing(float(time[first]), float(time[last]), vertical, size)
