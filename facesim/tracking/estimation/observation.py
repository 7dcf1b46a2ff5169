"""All the measurements of one frame, fused by their errors into one Gaussian measurement for the filter."""

from dataclasses import dataclass

import numpy as np

from facesim import facs
from facesim.tracking.estimation import priors, tuning
from facesim.tracking.estimation.geometry import PointFit, Skin
from facesim.tracking.estimation.kalman import Gaussian
from facesim.tracking.estimation.sparsity import Information, Sites, refined
from facesim.tracking.estimation.state import GAZE, MUSCLES, SIZE, values
from facesim.tracking.measurements.protocol import Levels, Observation, Points, View
from facesim.tracking.template import template

_LIDS = facs.RECIPES["AU45"] > 0, facs.RECIPES["AU05"] > 0
_STEADYING = values(1, 1, 0.01, 0.1)  # a precision around the prediction, so that what is not seen stays there
_SETTLED = values(0.06, 0.02, 0.3, np.inf)  # a smaller step is not worth another linearisation
_MOST_STEPS, _ROUNDS = 4, 4


@dataclass(frozen=True, eq=False)
class Fusion:
    """What one frame shows by itself."""

    estimate: Gaussian
    """Of the state's values, (SIZE,)."""
    visibility: np.ndarray
    """The share of each value that the frame could show, (SIZE,)."""
    skin: Skin
    residual: float
    """How far that lies from where it was seen [m]."""
    sites: Sites
    misfit: np.ndarray
    """Of each point. With the sites, it starts the next frame's search."""

    @property
    def measurement(self) -> Gaussian:
        """For the filter: with the error that is new in this frame, and no weight on what is hidden."""
        fresh = tuning.FRESH_ERROR_SHARE * self.estimate.covariance
        return Gaussian(self.estimate.mean, fresh + np.diag(0.01 * (1 / (self.visibility**4 + 1e-4) - 1 / 1.0001)))

    @property
    def lasting_error(self) -> np.ndarray:
        """The covariance of the activations' error that the next frames share, (actuator, actuator)."""
        return (1 - tuning.FRESH_ERROR_SHARE) * self.estimate.covariance[MUSCLES, MUSCLES]


def fuse(view: View, observations: list[Observation], last: Fusion | None) -> Fusion:
    """Gauss-Newton steps from the view's prediction, each with a few rounds of the sparsity prior."""
    seen = Points.joined([one for one in observations if isinstance(one, Points)])
    in_view = ~view.hidden.ravel()[template().areas[seen.indices]] & view.camera.contains(seen.positions)
    fit, skin, odds = PointFit(view.person, view.camera, seen, in_view), view.skin, priors.active_odds()
    visibility = values(1, 1, fit.visibility(), float(not view.hidden[:, 0].all()))
    others = _information_of([one for one in observations if isinstance(one, Levels)], visibility, skin.values)
    sites, misfit = (last.sites, last.misfit) if last else (Sites.of_prior(odds, tuning.ACTIVE_LEVEL), 0.0)

    for step in range(_MOST_STEPS):
        error = np.hypot(fit.shared_error(skin), _lids_with_gaze(skin.values[GAZE][1]))
        geometry, error_of = _with_error(fit.information(skin, misfit), error)
        sites = refined(sites, geometry + others, MUSCLES, odds, tuning.ACTIVE_LEVEL, _ROUNDS)
        estimate = (geometry + others + sites.information(MUSCLES, SIZE)).gaussian()
        moved = estimate.mean.copy()
        moved[MUSCLES] += error_of @ np.append(estimate.mean, 1)
        skin, before = Skin.of(view.person, moved), skin
        misfit, residual = fit.misfit(skin)
        if (last or step > 1) and (abs(skin.values - before.values) < _SETTLED).all():
            break
    return Fusion(estimate, visibility, skin, residual, sites, misfit)


def _information_of(measured: list[Levels], visibility: np.ndarray, predicted: np.ndarray) -> Information:
    """All but the points and the sparsity prior."""
    combinations, precision = priors.synergies()
    total = Information(np.diag(_STEADYING), _STEADYING * predicted)
    total += Information.of(
        np.pad(combinations, ((0, 0), (MUSCLES.start, SIZE - MUSCLES.stop))), 0 * precision, precision
    )
    for levels in measured:
        shown = abs(levels.observer) @ visibility / abs(levels.observer).sum(axis=1)
        total += Information.of(levels.observer, levels.values, shown**8 / levels.variance)
    return total


def _lids_with_gaze(pitch: float) -> np.ndarray:
    """How far the lids may have followed eyes that look down or up by `pitch` [rad], (actuator,)."""
    return tuning.LIDS_WITH_GAZE * (max(-pitch, 0) * _LIDS[0] + max(pitch, 0) * _LIDS[1])


def _with_error(points: Information, error: np.ndarray) -> tuple[Information, np.ndarray]:
    """What the points say if the skin's activations are off by an error of this standard deviation (actuator,).

    Also the map (actuator, SIZE + 1) from the true values, and a 1, to the likeliest such error.
    """
    rows = np.column_stack([-points.matrix[MUSCLES], points.vector[MUSCLES]])
    error_of = np.linalg.solve(points.matrix[MUSCLES, MUSCLES] + np.diag(error**-2), rows)
    explained = points.matrix[:, MUSCLES] @ error_of
    return Information(points.matrix + explained[:, :-1], points.vector - explained[:, -1]), error_of
