"""The signals of gestures, from three retinas: on the head, the eyes and the mouth. The fit only places their boxes."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from facesim.recognition.clip import Clip
from facesim.recognition.gesturing.events import Signals, Swing
from facesim.recognition.gesturing.retina import ORIENTATIONS, Retina, oriented_energy
from facesim.recognition.regions import upright_crop
from facesim.recognition.signals import highest, lowest, runs, smoothed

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
