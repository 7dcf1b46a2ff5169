"""All the measurements of one frame, fused by their errors into one Gaussian measurement for the filter."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from facesim import facs
from facesim.tracking.estimation import priors, tuning
from facesim.tracking.estimation.geometry import Misfit, Placed, PointFit, Skin
from facesim.tracking.estimation.kalman import Gaussian
from facesim.tracking.estimation.sparsity import Information, Sites, covariance_root, refined
from facesim.tracking.estimation.state import ACTUATORS, FILTERS, GAZE, MUSCLES, of_activations, shared_out, values
from facesim.tracking.measurements.protocol import Gaze, Observation, Points, Units, View
from facesim.tracking.model import basis_by_axis, sparse_rows, template_model
from facesim.tracking.reader.network import GAP
from facesim.tracking.template import template

_MARGINS = sum(facs.RECIPES[unit] for unit in ("AU05", "AU45", "AU22", "AU23", "AU24", "AU28"))  # of lids and lips
_PARTING = facs.unit_weights("AU25") > 0.15
_STEADYING = values(1, 1, 0.01, 0.1)  # a precision around the prediction, so that what is not seen stays there
_SETTLED = values(0.06, 0.02, 0.3, np.inf)  # a smaller step is not worth another linearisation
_SETTLED_SKIN = 0.003  # [m]
_MOST_STEPS, _FOLLOWING_STEPS, _ROUNDS = 4, 2, 5
_UNFITTED = Misfit(0.0, 0.0, tuning.WORST_MISFIT / 2)


@dataclass(frozen=True, eq=False)
class Fusion:
    """What one frame shows by itself."""

    estimate: Gaussian
    """Of the state's values, (SIZE,)."""
    visibility: np.ndarray
    """The share of each value that the frame could show, (SIZE,)."""
    skin: Skin
    misfit: Misfit
    """Of that. It starts the next frame's search."""

    @cached_property
    def _jitter(self) -> np.ndarray:
        """The share of each value's standard deviation that is new in this frame, (SIZE,).

        The rest is the model's error, which lasts as long as the expression does.
        """
        variances = self.estimate.covariance.diagonal()
        return (tuning.JITTER_SHARE**-2 + variances * values(0, 0, tuning.MOST_JITTER**-2, 0)) ** -0.5

    @property
    def measurement(self) -> Gaussian:
        """For the filters. A value that is hidden is only drawn slowly towards the population's."""
        unseen = np.minimum(
            tuning.MOST_JITTER**2 * (np.maximum(self.visibility, 0.01) ** -tuning.UNSEEN_POWER - 1), tuning.HIDDEN_SD**2
        )
        covariance = self._jitter[:, None] * self.estimate.covariance * self._jitter + np.diag(unseen)
        return Gaussian(self.estimate.mean.reshape(FILTERS, -1), shared_out(covariance))

    @cached_property
    def lasting_error(self) -> np.ndarray:
        """The covariance (actuator, actuator) of the model's error. Change cannot reveal it, so it is carried along."""
        kept, covariance = np.sqrt(1 - self._jitter[MUSCLES] ** 2), self.estimate.covariance[MUSCLES, MUSCLES]
        strength = np.hypot(tuning.STRENGTH_SD, tuning.SHORTFALL_SD * (1 - priors.motion_gains()).clip(0))
        personal = _faintest() ** 2 + (strength * self.estimate.mean[MUSCLES].clip(0, 1)) ** 2
        unseen = (tuning.EXCITATION_SD * (1 - self.visibility[MUSCLES])) ** 2
        return kept[:, None] * covariance * kept + np.diag(personal + unseen)


def fuse(view: View, observations: list[Observation], last: Fusion | None, followed: bool = False) -> Fusion:
    """Gauss-Newton steps from the view's prediction, each with a few rounds of the sparsity prior.

    A face that is `followed` starts close to the answer, and needs fewer.
    """
    seen = Points.joined([one for one in observations if isinstance(one, Points)])
    in_view = ~view.hidden.ravel()[template().areas[seen.indices]] & view.camera.contains(seen.positions)
    points = PointFit(view.person, view.camera, seen, in_view)
    placed = points.placed(view.skin.values, view.skin.shape)
    visibility = values(1, 1, points.visibility(), float(not view.hidden[:, 0].all()))
    units = next((_UnitFit(one, visibility[MUSCLES]) for one in observations if isinstance(one, Units)), None)
    precision, vector = _STEADYING.copy(), _STEADYING * placed.values
    for gaze in (one for one in observations if isinstance(one, Gaze)):
        precision[GAZE] += gaze.sd**-2
        vector[GAZE] += gaze.sd**-2 * gaze.angles
    fixed = _synergies() + Information(np.diag(precision), vector)

    odds = priors.active_odds() * (units.odds if units else 1)
    sites, misfit = Sites.of_prior(odds, tuning.ACTIVE_LEVEL), last.misfit if last else _UNFITTED
    activations = last.estimate.mean[MUSCLES] if last else np.zeros(ACTUATORS)
    for step in range(_FOLLOWING_STEPS if followed else _MOST_STEPS):
        error = _error_of_points(points, placed, misfit, units.activations if units else None)
        likelihood, error_of = _with_error(points.information(placed, misfit.squares), error)
        likelihood += fixed + units.information(activations) if units else fixed
        sites = refined(sites, likelihood, MUSCLES, odds, tuning.ACTIVE_LEVEL, _ROUNDS)
        estimate = sites.times(likelihood, MUSCLES).gaussian()
        activations, before = estimate.mean[MUSCLES], placed
        placed = points.placed(estimate.mean + of_activations(error_of @ np.append(estimate.mean, 1)))
        misfit = points.misfit(placed)
        settled = abs(placed.values - before.values) < _SETTLED
        if followed:  # large changes of muscles that hardly move the skin do not count
            settled[MUSCLES] |= abs(placed.moved - before.moved)[:2].max() < _SETTLED_SKIN
        if (last or step > 1) and settled.all():
            break
    return Fusion(estimate, visibility, Skin.of(view.person, placed.values), misfit)


class _UnitFit:
    """What the looks of action units say of their muscles.

    A unit's error is small at rest and large in action. So it gives sharp odds that its muscles are at work, and a
    broad measurement of how hard.
    """

    def __init__(self, seen: Units, visibility: np.ndarray) -> None:
        self._seen = seen
        weights = abs(seen.weights(None))
        self._trust = (weights @ visibility / weights.sum(axis=1)) ** tuning.UNSEEN_POWER
        self.activations = (self._trust * seen.levels) @ seen.muscles
        """Each actuator's unit's level, (actuator,)."""
        evidence = tuning.EVIDENCE * (self.activations - tuning.EVEN_READING * self._trust @ seen.muscles)
        gap = self._trust[GAP] * seen.levels[GAP]  # it has no muscles of its own, but one of several must be at work
        evidence += tuning.GAP_EVIDENCE * np.clip(gap - tuning.EVEN_READING, 0, 0.4) * _PARTING
        self.odds = np.exp(np.minimum(evidence, tuning.MOST_EVIDENCE))

    def information(self, activations: np.ndarray) -> Information:
        seen, weights = self._seen, self._seen.weights(activations)
        level = np.maximum(seen.levels, weights @ activations).clip(0)
        precision = self._trust / (seen.noise**2 + (seen.relative_error * level) ** 2)
        return Information.of(of_activations(weights), seen.levels, precision)


@cache
def _faintest() -> np.ndarray:
    """The activation (actuator,) that passes for the resting tone, since it hardly moves the skin."""
    motions = sparse_rows(template_model().terms(np.eye(ACTUATORS))) @ basis_by_axis()
    reach = np.linalg.norm(motions.reshape(ACTUATORS, 3, -1), axis=1).max(axis=1)
    return tuning.FAINTEST_MOTION / reach


@cache
def _synergies() -> Information:
    combinations, precision = priors.synergies()
    return Information.of(of_activations(combinations), 0 * precision, precision)


def _error_of_points(points: PointFit, skin: Placed, misfit: Misfit, read: np.ndarray | None) -> np.ndarray:
    """Their standard deviation as activations (actuator,), beside that of each point by itself.

    Folds and shadows drag whole patches, or hold them back from a movement that was `read`; both show in the misfit.
    Real lids also follow the eyes, and real lips glisten, which only the reader tells from an action.
    """
    badness = (misfit.median / tuning.WORST_MISFIT) ** tuning.MISFIT_POWER
    share = tuning.SHARED_ERROR + min(badness**2, tuning.SHARED_ERROR_ALONE if read is None else 1)
    dragged = points.shared_error(skin, share, tuning.SHARED_SHIFT * badness + 1e-6)
    missed = 0 if read is None else np.maximum(read - skin.values[MUSCLES].clip(0), 0)
    at_margins = 0 if read is None else _MARGINS * skin.values[MUSCLES] * min(tuning.MARGIN_ERROR * badness, 1)
    return np.sqrt(dragged**2 + (min(tuning.MISSED_SHARE * badness, tuning.MOST_MISSED) * missed) ** 2 + at_margins**2)


def _with_error(points: Information, error: np.ndarray) -> tuple[Information, np.ndarray]:
    """What the points say if the skin's activations are off by an error of this standard deviation (actuator,).

    Also the map (actuator, SIZE + 1) from the true values, and a 1, to the likeliest such error.
    """
    rows = np.column_stack([-points.matrix[MUSCLES], points.vector[MUSCLES]])
    root = covariance_root(points.matrix[MUSCLES, MUSCLES] + np.diag(error**-2))
    error_of = root.T @ (root @ rows)
    explained = points.matrix[:, MUSCLES] @ error_of
    return Information(points.matrix + explained[:, :-1], points.vector - explained[:, -1]), error_of
