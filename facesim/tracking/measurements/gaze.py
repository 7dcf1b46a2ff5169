"""Where the eyes look, relative to the head, from the irises' places between the corners of the eyes."""

import numpy as np

from facesim import facs
from facesim.tracking.camera import rotation_of
from facesim.tracking.estimation.state import MUSCLES
from facesim.tracking.measurements.protocol import Gaze, View
from facesim.tracking.template import EYE_CORNERS
from facesim.vision.landmarks import LEFT_PUPIL, RIGHT_PUPIL

_RADIUS = 0.012  # [m], from an eyeball's centre to its pupil
_FROM_CORNERS = np.array([0.0, 0.002, -0.007])
"""From between an eye's corners to its centre [m]. The height makes people who face a camera look at it."""
_ERROR = np.radians(3)
_LIDS = [facs.INDEX[f"orbicularis_oculi_palpebral_{side}"] for side in facs.SIDES]


def gaze(view: View, last: Gaze | None = None) -> Gaze:
    """Each eye counts by how far it is open and in view."""
    landmarks, camera, pose, rest = view.detection.landmarks, view.camera, view.skin.values, view.person.rest
    openness = np.clip(1 - pose[MUSCLES][_LIDS], 0, 1) * ~view.hidden[:, 0]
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
    angles = np.array([np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))])
    return Gaze(angles, _ERROR / float(np.sqrt(weights.mean())))
