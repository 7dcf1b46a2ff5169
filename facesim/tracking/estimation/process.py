"""How the state moves on between frames (the plant of Essa and Pentland).

An unseen excitation wanders, and each activation follows it with the muscle's own lag. The skin trails the activation
by the tissue's lag. The head and the eyes keep their speed for a while.
"""

from functools import cache, lru_cache

import numpy as np
from scipy.linalg import expm

from facesim.expressions import FALL, RISE
from facesim.tracking.estimation import tuning
from facesim.tracking.estimation.kalman import Dynamics, Gaussian
from facesim.tracking.estimation.state import SIZE, VALUES, values
from facesim.tracking.model import template_model

_LONGEST_STEP = 0.5  # [s]
_UNKNOWN = values(0.5, 0.2, 2, 0.5) ** 2  # the variances before a first frame


@cache
def _oscillators() -> np.ndarray:
    """Stiffness, damping and noise density (SIZE, 3), of `x'' = -stiffness x - damping x' + white noise`."""
    forgetting, following = 1 / tuning.EXCITATION_TIME, 2 / (RISE + FALL)
    stiffness = values(0, 0, forgetting * following, 0)
    damping = values(1 / tuning.HEAD_TIME, 1 / tuning.HEAD_TIME, forgetting + following, 1 / tuning.GAZE_TIME)
    speeds = values(
        tuning.TURN_SPEED,
        tuning.TRAVEL_SPEED,
        tuning.EXCITATION_SD * np.sqrt(forgetting * following),
        tuning.GAZE_SPEED,
    )
    return np.column_stack([stiffness, damping, 2 * damping * speeds**2])


def first_belief(mean: np.ndarray) -> Gaussian:
    """Vague about values near `mean` (SIZE,), which move at the usual speeds."""
    _, damping, density = _oscillators().T
    return Gaussian(np.append(mean, np.zeros(SIZE)), np.diag(np.append(_UNKNOWN, density / (2 * damping))))


def dynamics(elapsed: float, jumps: np.ndarray | None = None) -> Dynamics:
    """Over so many seconds. `jumps` (SIZE,) are variances that the values gain besides."""
    usual = _discretised(round(min(max(elapsed, 1e-3), _LONGEST_STEP), 3))
    if jumps is None or not jumps.any():
        return usual
    return Dynamics(usual.transition, usual.noise + np.diag(np.append(jumps, np.zeros(SIZE))))


@lru_cache(maxsize=32)
def _discretised(elapsed: float) -> Dynamics:
    """By Van Loan's method, once for each kind of value."""
    kinds, kind_of = np.unique(_oscillators(), axis=0, return_inverse=True)
    blocks = []
    for stiffness, damping, density in kinds:
        drift = np.array([[0, 1], [-stiffness, -damping]])
        whole = expm(np.block([[-drift, np.diag([0, density])], [np.zeros((2, 2)), drift.T]]) * elapsed)
        blocks.append((whole[2:, 2:].T, whole[2:, 2:].T @ whole[:2, 2:]))
    spread = np.einsum("vmij,vw->mivjw", np.array(blocks)[kind_of], np.eye(SIZE))
    return Dynamics(*spread.reshape(2, 2 * SIZE, 2 * SIZE))


@cache
def observer() -> np.ndarray:
    """What a picture shows of the state, (SIZE, 2 * SIZE)."""
    return np.hstack([np.eye(SIZE), -np.diag(values(0, 0, template_model().lag, 0))])


def jumps(belief: Gaussian, elapsed: float, measured: Gaussian) -> np.ndarray:
    """The variance (SIZE,) by which each value must have jumped, if it is measured so, `elapsed` seconds later.

    Faces are mostly still and sometimes sudden. One Gaussian would blur a blink over the frames around it.
    """
    usual = dynamics(elapsed)
    innovation = measured.mean - usual.transition[VALUES] @ belief.mean
    expected = (belief.covariance.diagonal() + usual.noise.diagonal())[VALUES] + measured.covariance.diagonal()
    return np.maximum(innovation**2 - tuning.JUMP**2 * expected, 0)
