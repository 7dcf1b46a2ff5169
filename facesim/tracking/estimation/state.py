"""The layout of the filter's state: the pose, the activations and the gaze, and the rate of each."""

import numpy as np

from facesim import facs

ACTUATORS = len(facs.ACTUATORS)
POSE, MUSCLES, GAZE = slice(0, 6), slice(6, 6 + ACTUATORS), slice(6 + ACTUATORS, 8 + ACTUATORS)
"""The camera module's pose, the activations, and the gaze's yaw and pitch [rad]."""
SIZE = GAZE.stop
FILTERS = next(count for count in (3, 4, 2, 1) if SIZE % count == 0)  # so that a muscle can be added
SHARE = SIZE // FILTERS
"""Each filter of the bank has a share of the values, in order: the head, brows and lids; the cheeks; lips and jaw."""
VALUES = slice(0, SHARE)
"""Of one filter's state. Their rates follow."""


def values(angle: float, position: float, activations: float | np.ndarray, gaze: float) -> np.ndarray:
    """One number for each kind of value, (SIZE,)."""
    each = np.empty(SIZE)
    each[:3], each[3:6], each[MUSCLES], each[GAZE] = angle, position, activations, gaze
    return each


def shared_out(matrix: np.ndarray) -> np.ndarray:
    """Each filter's own block (filter, SHARE, SHARE) of a matrix (SIZE, SIZE)."""
    return np.einsum("fifj->fij", matrix.reshape(FILTERS, SHARE, FILTERS, SHARE))


def of_activations(vectors: np.ndarray) -> np.ndarray:
    """From (..., actuator) to (..., SIZE), with 0 for the other values."""
    padded = np.zeros((*vectors.shape[:-1], SIZE))
    padded[..., MUSCLES] = vectors
    return padded
