"""The landmark network's points, taken at their word. They hold the pose, and see the lids and the inner lips."""

from dataclasses import replace

import numpy as np

from facesim.tracking.estimation import tuning
from facesim.tracking.measurements.protocol import Points, View
from facesim.tracking.template import BROWS, EYE_CORNERS, GUIDES, INNER_LIPS, LIDS, OUTER_LIPS


def _errors() -> np.ndarray:
    """The error [m] of each guide, as if neighbours' errors were independent. They are not, so these are large."""
    errors = np.full(478, 0.0033, np.float32)
    errors[BROWS], errors[EYE_CORNERS], errors[OUTER_LIPS] = 0.0025, 0.0016, 0.002
    errors[INNER_LIPS], errors[LIDS] = 0.0016, 0.0008
    return errors[GUIDES]


_ALONE = 6.0  # times their precision, where there is no flow
_WEIGHTS = np.where(np.isin(GUIDES, [*LIDS, *INNER_LIPS, *EYE_CORNERS]), 1, tuning.SKIN_LANDMARK_WEIGHT)
_PRECISION = np.outer([1, 0, 1], _WEIGHTS / _errors() ** 2).astype(np.float32)


def guides_of(landmarks: np.ndarray) -> np.ndarray:
    """[px], (2, guide)."""
    return landmarks[GUIDES, :2].T.astype(np.float32)


def landmarks(view: View, last: Points | None = None) -> Points:
    return Points(GUIDES, guides_of(view.detection.landmarks), _PRECISION / view.scale**2)


def landmarks_alone(view: View, last: Points | None = None) -> Points:
    """As other trackers use them. With nothing else to see the skin, they count in full."""
    seen = landmarks(view)
    return replace(seen, precision=(seen.precision * _ALONE / _WEIGHTS).astype(np.float32))
