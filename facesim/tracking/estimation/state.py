"""The layout of the filter's state: the pose, the activations and the gaze, and then the rate of each."""

import numpy as np

from facesim import facs

ACTUATORS = len(facs.ACTUATORS)
POSE, MUSCLES, GAZE = slice(0, 6), slice(6, 6 + ACTUATORS), slice(6 + ACTUATORS, 8 + ACTUATORS)
"""The camera module's pose, the activations, and the gaze's yaw and pitch [rad]."""
SIZE = GAZE.stop
VALUES, RATES = slice(0, SIZE), slice(SIZE, 2 * SIZE)


def values(angle: float, position: float, activations: float | np.ndarray, gaze: float) -> np.ndarray:
    """One number for each kind of value, (SIZE,)."""
    return np.concatenate([[angle] * 3, [position] * 3, np.broadcast_to(activations, ACTUATORS), [gaze] * 2])


def of_activations(vectors: np.ndarray) -> np.ndarray:
    """From (..., actuator) to (..., SIZE), with 0 for the other values."""
    padded = np.zeros((*vectors.shape[:-1], SIZE))
    padded[..., MUSCLES] = vectors
    return padded
