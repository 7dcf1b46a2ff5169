"""Where the eyes look, relative to the head, from the irises' places between the corners of the eyes."""

import numpy as np

from facesim.tracking.camera import Camera, rotation_of
from facesim.tracking.chart import EYE_CORNERS
from facesim.vision.landmarks import LEFT_PUPIL, RIGHT_PUPIL

_RADIUS = 0.012  # [m], from an eyeball's centre to its pupil
_FROM_CORNERS = np.array([0.0, 0.002, -0.007])
"""From between an eye's corners to its centre [m]. The height makes people who face a camera look at it."""
_ERROR = np.radians(3)


def measure_gaze(
    landmarks: np.ndarray, camera: Camera, pose: np.ndarray, rest: np.ndarray, openness: np.ndarray
) -> tuple[np.ndarray, float]:
    """Yaw and pitch, and their standard deviation [rad]. Each eye counts by its openness (2,), left then right."""
    rotation, directions = rotation_of(pose), []
    for pupil, corners in zip((LEFT_PUPIL, RIGHT_PUPIL), EYE_CORNERS.reshape(2, 2), strict=True):
        ray = camera.ray(landmarks[pupil, :2])
        depth = -(rotation[2] @ rest[corners].mean(axis=0) + pose[5])
        to_pupil = (ray - camera.ray(landmarks[corners, :2].mean(axis=0))) * depth - rotation @ _FROM_CORNERS
        ray /= np.linalg.norm(ray)
        sideways = (to_pupil - ray * (ray @ to_pupil)) / _RADIUS
        directions.append(sideways - ray * np.sqrt(max(1 - sideways @ sideways, 0.1)))
    weights = openness**4 + 1e-4
    x, y, z = weights @ np.array(directions) @ rotation
    return np.array([np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))]), _ERROR / float(np.sqrt(weights.mean()))
