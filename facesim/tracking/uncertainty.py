"""Which muscles the skin's motion cannot tell apart."""

import numpy as np

from facesim import facs
from facesim.tracking.measurements.flow import chosen_nodes
from facesim.tracking.model import template_model
from facesim.tracking.template import GUIDES, NODES


def confusability() -> np.ndarray:
    """The cosine between the motions that two actuators make, as seen from the front, (actuator, actuator)."""
    points = np.concatenate([GUIDES, NODES.start + chosen_nodes()])
    motions = template_model().basis[: len(facs.ACTUATORS), points, :2].reshape(len(facs.ACTUATORS), -1)
    motions = motions / (np.linalg.norm(motions, axis=1, keepdims=True) + 1e-9)
    return motions @ motions.T
