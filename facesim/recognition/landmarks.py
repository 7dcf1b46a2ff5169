"""How the face's 468 landmarks move on the model, and the upright crop that they frame."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from facesim.physics.reduced import ReducedModel

COUNT = 468
_BLOCK = 2000  # rows


@cache
def landmark_model() -> "ReducedModel":
    """The bundled head's reduced model at its landmarks."""
    from facesim.tracking.model import template_model

    return template_model().only(slice(COUNT))


def model_motion(activations: np.ndarray, points: list[int] | slice = slice(None)) -> np.ndarray:
    """How far activations (..., actuator) move landmarks from rest [mm], (..., point, 3)."""
    return through_model(activations, 1000 * landmark_model().basis[:, points])


def through_model(activations: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """The sum of the effects (term, ...) of the model's terms at activations (..., actuator), in little memory."""
    blocks = np.array_split(activations, len(activations) // _BLOCK + 1)
    return np.concatenate([np.tensordot(landmark_model().terms(block), effects, 1) for block in blocks])


def upright_crop(landmarks: np.ndarray, pixels: int = 160) -> np.ndarray:
    """The map (3, 3) to the picture from a 160 mm square in which a face's landmarks [px] (478, 2) are upright."""
    from facesim.vision.frame import similarity

    across, down = landmarks[263] - landmarks[33], landmarks[2] - landmarks[151]
    usual = landmark_model().rest[:, :2]
    scale = max(
        np.hypot(*across) / np.hypot(*(usual[263] - usual[33])), np.hypot(*down) / np.hypot(*(usual[2] - usual[151]))
    )
    return similarity(landmarks[195], 0.16 * scale, np.arctan2(across[1], across[0]), pixels)
