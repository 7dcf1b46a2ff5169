"""Error bars. The filter's covariance alone is too sure, since most errors are the model's and do not average out."""

from functools import cache

import numpy as np

from facesim import facs
from facesim.tracking.estimator import MUSCLES
from facesim.tracking.follower import Step
from facesim.tracking.kalman import Gaussian
from facesim.tracking.person import charted_model
from facesim.tracking.skin_flow import flow_points

_UNSEEN = 0.35  # the spread of a muscle of which nothing is known


@cache
def confusability() -> np.ndarray:
    """The cosine between the motions that two actuators make, as seen from the front, (actuator, actuator)."""
    motions = charted_model().basis[: len(facs.ACTUATORS), flow_points(), :2].reshape(len(facs.ACTUATORS), -1)
    motions = motions / (np.linalg.norm(motions, axis=1, keepdims=True) + 1e-9)
    return motions @ motions.T


@cache
def _leaks() -> np.ndarray:
    return confusability() ** 2 * (1 - np.eye(len(facs.ACTUATORS)))


def standard_deviations(belief: Gaussian, step: Step) -> np.ndarray:
    """Of the activations, (actuator,). The shares were set on known motion, by benchmarks/tracking_renders.py."""
    activations = belief.mean[MUSCLES].clip(0, 1)
    filtered = belief.covariance.diagonal()[MUSCLES]
    unseen = 1 / (step.information / 10 + _UNSEEN**-2)
    confused = (_leaks() * activations).max(axis=1)
    variance = (2 * filtered + unseen + (0.1 * activations) ** 2 + (0.4 * confused) ** 2) * step.blur
    return np.sqrt(np.minimum(variance, _UNSEEN**2))
