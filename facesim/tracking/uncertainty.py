"""Error bars."""

import numpy as np

from facesim.tracking.estimator import MUSCLES
from facesim.tracking.follower import Step
from facesim.tracking.kalman import Gaussian


def standard_deviations(belief: Gaussian, step: Step) -> np.ndarray:
    """Of the activations, (actuator,)."""
    return np.sqrt(belief.covariance.diagonal()[MUSCLES])
