"""How the face's 468 landmarks move: on the model, or as the landmark network sees them."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from facesim.physics.reduced import ReducedModel
    from facesim.tracking.results import FaceFit
    from facesim.vision.frame import Frame

COUNT = 468


@cache
def landmark_model() -> "ReducedModel":
    """The bundled head's reduced model at its landmarks."""
    from facesim.tracking.person import charted_model

    return charted_model().at(np.arange(COUNT)[:, None], np.ones((COUNT, 1)))


def model_motion(activations: np.ndarray, points: list[int] | slice = slice(None)) -> np.ndarray:
    """How far activations (..., actuator) move landmarks from rest [mm], (..., point, 3)."""
    model = landmark_model()
    return 1000 * np.tensordot(model.terms(activations), model.basis[:, points], 1)
