"""How the face's 468 landmarks move: on the model, or as the landmark network sees them."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from facesim.physics.reduced import ReducedModel
    from facesim.tracking.results import FaceFit
    from facesim.vision.frame import Frame

COUNT = 468
OUTLINE = [
    *(127, 234, 93, 132, 58, 136, 150, 176, 152, 400, 379, 365, 288, 361, 323, 454, 356),  # jaw
    *(70, 63, 105, 66, 107, 336, 296, 334, 293, 300),  # brows
    *(168, 197, 5, 4, 98, 97, 2, 326, 327),  # nose
    *(33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380),  # eyes
    *(61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181, 82, 13, 312, 317, 14, 87),  # lips
]
"""The 66 points of a constrained local model."""

_BLOCK = 2000  # rows


@cache
def landmark_model() -> "ReducedModel":
    """The bundled head's reduced model at its landmarks."""
    from facesim.tracking.person import charted_model

    return charted_model().only(slice(COUNT))


def model_motion(activations: np.ndarray, points: list[int] | slice = slice(None)) -> np.ndarray:
    """How far activations (..., actuator) move landmarks from rest [mm], (..., point, 3)."""
    return through_model(activations, 1000 * landmark_model().basis[:, points])


def through_model(activations: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """The sum of the effects (term, ...) of the model's terms at activations (..., actuator), in little memory."""
    blocks = np.array_split(activations, len(activations) // _BLOCK + 1)
    return np.concatenate([np.tensordot(landmark_model().terms(block), effects, 1) for block in blocks])


class LandmarkWatcher:
    """The landmark network's own view of the face, with the pose and the resting shape taken out."""

    def see(self, frame: "Frame", face: "FaceFit") -> np.ndarray:
        """[mm], (OUTLINE, 2)."""
        from facesim.tracking.population import face_on
        from facesim.vision.landmarks import Box, landmarks_in

        seen = landmarks_in(frame, Box.around(face.landmarks()), least_presence=-np.inf)
        assert seen is not None
        return 1000 * (face_on(seen)[0] - face.person.rest_landmarks)[OUTLINE, :2]
