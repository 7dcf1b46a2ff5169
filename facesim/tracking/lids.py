"""Shut eyes. The landmark model often leaves them half open, so the iris's disappearance is watched as well."""

import numpy as np

from facesim.anatomy.contours import LOWER_LID, UPPER_LID
from facesim.facs import SIDES
from facesim.tracking.person import Person
from facesim.vision.frame import Frame

_SAMPLES = 12
_TREND = np.linalg.qr(np.vander(np.linspace(-1, 1, _SAMPLES), 2))[0]
_SHUT_CONTRAST = 0.15  # as a share of an open eye's


class Lids:
    def __init__(self, person: Person) -> None:
        self._resting = {side: _gap(person.rest_landmarks, side) for side in SIDES}
        self._open_contrast = dict(zip(SIDES, person.iris_contrasts, strict=True))

    def corrected(self, frame: Frame, landmarks: np.ndarray) -> np.ndarray:
        """Landmarks [px] (478, 3) with a lid that is closing lowered as far as the iris has vanished."""
        landmarks = landmarks.copy()
        for side in SIDES:
            openness, contrast = _gap(landmarks, side) / self._resting[side], iris_contrast(frame, landmarks, side)
            if _foreshortening(landmarks, side) < 0.72:
                continue
            if openness > 0.87:
                self._open_contrast[side] = 0.95 * (self._open_contrast[side] or contrast) + 0.05 * contrast
            elif self._open_contrast[side] > 0.15:
                visible = max(contrast / self._open_contrast[side] - _SHUT_CONTRAST, 0) / (1 - _SHUT_CONTRAST)
                lowering = min((0.87 - openness) / 0.15, 1) * max(1 - visible**0.7 / (openness + 1e-6), 0)
                upper, lower = list(UPPER_LID[side]), list(LOWER_LID[side])
                landmarks[upper] += lowering * (landmarks[lower] - landmarks[upper])
        return landmarks


def _gap(landmarks: np.ndarray, side: str) -> float:
    """Between the lids, as a share of the distance between the eyes' outer corners."""
    gap = landmarks[UPPER_LID[side][4], :2] - landmarks[LOWER_LID[side][4], :2]
    return max(float(np.hypot(*gap) / np.linalg.norm(landmarks[33] - landmarks[263])), 1e-3)


def _foreshortening(landmarks: np.ndarray, side: str) -> float:
    along = landmarks[UPPER_LID[side][0]] - landmarks[UPPER_LID[side][-1]]
    return float(np.hypot(*along[:2]) / (np.linalg.norm(along) + 1e-6))


def iris_contrast(frame: Frame, landmarks: np.ndarray, side: str) -> float:
    """How much the brightness varies along the eye. An iris varies from its white; a line of lashes does not."""
    corners = landmarks[[UPPER_LID[side][0], UPPER_LID[side][-1]], :2]
    along = (corners[0] - corners[1]) * (1 if side == "left" else -1)
    down = np.array([-along[1], along[0]]) * np.linalg.norm(landmarks[33] - landmarks[263]) / np.hypot(*along)
    axes = np.column_stack([0.7 * along, 0.08 * down]) / _SAMPLES
    origin = corners.mean(axis=0) - 0.011 * down - axes.sum(axis=1) * (_SAMPLES - 1) / 2
    patch = frame.grey_crop(np.vstack([np.column_stack([axes, origin]), [0, 0, 1]]), _SAMPLES)
    profile = np.log(patch.mean(axis=0) + 1)
    return float(np.linalg.norm(profile - _TREND @ (_TREND.T @ profile)))
