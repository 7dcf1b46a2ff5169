"""Where the eyes look, relative to the head, from the irises' places between the corners of the eyes."""

import math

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
_EYES = np.column_stack([(LEFT_PUPIL, RIGHT_PUPIL), EYE_CORNERS.reshape(2, 2)])
"""Each one's pupil and corners, (side, 3)."""
_LIDS = [facs.INDEX[f"orbicularis_oculi_palpebral_{side}"] for side in facs.SIDES]


def gaze(view: View, last: Gaze | None = None) -> Gaze:
    """Each eye counts by how far it is open and in view."""
    landmarks, camera, pose, rest = view.detection.landmarks, view.camera, view.skin.values, view.person.rest
    openness = np.minimum(np.maximum(1 - pose[MUSCLES][_LIDS], 0), 1) * ~view.hidden[:, 0]
    rotation, rays = rotation_of(pose), camera.ray(landmarks[_EYES, :2])
    pupils, depths = rays[:, 0], -(rest[_EYES[:, 1:]].sum(axis=1) @ rotation[2] / 2 + pose[5])
    to_pupils = (pupils - (rays[:, 1] + rays[:, 2]) / 2) * depths[:, None] - rotation @ _FROM_CORNERS
    pupils = pupils / np.sqrt(np.vecdot(pupils, pupils))[:, None]
    sideways = (to_pupils - pupils * np.vecdot(pupils, to_pupils)[:, None]) / _RADIUS
    directions = sideways - pupils * np.sqrt(np.maximum(1 - np.vecdot(sideways, sideways), 0.1))[:, None]
    weights = openness**4 + 1e-4
    x, y, z = weights @ directions @ rotation
    return Gaze(np.array([math.atan2(x, z), math.atan2(y, math.hypot(x, z))]), _ERROR / math.sqrt(weights.sum() / 2))
