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
from facesim.tracking.estimation.state import FILTERS, SHARE, SIZE, VALUES, values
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
    variances = np.zeros((SIZE, 2, 2))
    variances[:, 0, 0], variances[:, 1, 1] = _UNKNOWN, density / (2 * damping)
    return Gaussian(np.pad(mean.reshape(FILTERS, SHARE), ((0, 0), (0, SHARE))), _for_filters(variances))


def _for_filters(blocks: np.ndarray) -> np.ndarray:
    """Each filter's matrix (filter, 2 * SHARE, 2 * SHARE), of one (2, 2) for each value and its rate."""
    spread = np.einsum("fvij,vw->fivjw", blocks.reshape(FILTERS, SHARE, 2, 2), np.eye(SHARE))
    return spread.reshape(FILTERS, 2 * SHARE, 2 * SHARE)


def expected(belief: Gaussian, elapsed: float) -> np.ndarray:
    """The values (SIZE,) so many seconds later."""
    return (dynamics(elapsed).transition[:, VALUES] @ belief.mean[..., None]).ravel()


def dynamics(elapsed: float, jumps: np.ndarray | None = None) -> Dynamics:
    """Over so many seconds. `jumps` (filter, SHARE) are variances that the values gain besides."""
    usual = _discretised(round(min(max(elapsed, 1e-3), _LONGEST_STEP), 3))
    if jumps is None or not jumps.any():
        return usual
    noise = usual.noise.copy()
    np.einsum("fii->fi", noise)[:, VALUES] += jumps
    return Dynamics(usual.transition, noise)


@lru_cache(maxsize=64)
def _discretised(elapsed: float) -> Dynamics:
    """By Van Loan's method, once for each kind of value."""
    kinds, kind_of = np.unique(_oscillators(), axis=0, return_inverse=True)
    blocks = []
    for stiffness, damping, density in kinds:
        drift = np.array([[0, 1], [-stiffness, -damping]])
        whole = expm(np.block([[-drift, np.diag([0, density])], [np.zeros((2, 2)), drift.T]]) * elapsed)
        blocks.append((whole[2:, 2:].T, whole[2:, 2:].T @ whole[:2, 2:]))
    return Dynamics(*map(_for_filters, np.array(blocks)[kind_of].swapaxes(0, 1)))


@cache
def observer() -> np.ndarray:
    """What a picture shows of the state, (filter, SHARE, 2 * SHARE)."""
    shown = np.zeros((SIZE, 2, 2))
    shown[:, 0, 0], shown[:, 0, 1] = 1, -values(0, 0, template_model().lag, 0)
    return np.ascontiguousarray(_for_filters(shown)[:, VALUES])


def jumps(belief: Gaussian, elapsed: float, measured: Gaussian) -> np.ndarray:
    """The variance (filter, SHARE) by which each value must have jumped, if it is measured so after `elapsed` [s].

    Faces are mostly still and sometimes sudden. One Gaussian would blur a blink over the frames around it.
    """
    innovation = measured.mean - expected(belief, elapsed).reshape(FILTERS, SHARE)
    spreads = (belief.covariance, dynamics(elapsed).noise, measured.covariance)
    usual = sum(covariance.diagonal(0, 1, 2)[:, VALUES] for covariance in spreads)
    return np.maximum(innovation**2 - tuning.JUMP**2 * usual, 0)
