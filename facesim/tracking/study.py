"""A Study: one sighting, registered to a person's reference image. Many of them give the person's depth."""

import math
from dataclasses import replace

import numpy as np

from facesim.tracking import bundle
from facesim.tracking.camera import Camera, towards_camera
from facesim.tracking.chart import GUIDES, chart
from facesim.tracking.estimator import MUSCLES, POSE, UNKNOWN, Estimator, facing
from facesim.tracking.follower import fit_landmarks
from facesim.tracking.kalman import Gaussian
from facesim.tracking.measurement import Sight
from facesim.tracking.person import Person
from facesim.tracking.sighting import Sighting
from facesim.tracking.skin_flow import FlowAndLandmarks, flow_points
from facesim.vision.flow import correlation

_LANDMARK_ERROR, _LEAST_ERROR = 0.003, 0.0005  # [m]
_FAINT = 0.12  # an activation that is more likely an error of the resting shape
_TURN_FOR_DEPTH, _TURN_FOR_FOCUS = np.radians([2, 8])  # the least spread of head poses that tells anything of each


class Study:
    def __init__(self, person: Person, sighting: Sighting, camera: Camera) -> None:
        self._state, shape = fit_landmarks(person, camera, sighting.landmarks)
        flow, scale, predicted = FlowAndLandmarks(person), camera.scale(self._state), camera.project(self._state, shape)
        observation = flow.observe(Sight(sighting.frame, sighting.box, scale, predicted, sighting.landmarks.copy))
        assert observation
        self._observation = observation
        self.image = flow.registration.image
        self.match = correlation(flow.registration.moments).ravel()
        """(node,)."""

        positions = np.hstack([sighting.landmarks[:, :2].T.astype(np.float32), flow.nodes])
        precision = np.hstack(
            [np.full((2, 478), (_LANDMARK_ERROR * scale) ** -2), flow.precision[::2] * chart().usable]
        )
        precision[:, GUIDES] *= 4
        weights = (1 / (precision + 1e-9) + (_LEAST_ERROR * scale) ** 2) ** -0.5 * ~observation.hidden[chart().areas]
        self.view = bundle.View(camera, self._state[POSE], np.zeros_like(shape), positions, weights.astype(np.float32))
        self.refit(person)

    def refit(self, person: Person) -> None:
        """Fit the pose and the expression again, and drop the faint activations."""
        start = np.concatenate([self.view.pose, self._state[POSE.stop :]])
        estimator, shape = Estimator(person, flow_points()), person.shape(start[MUSCLES])
        belief, _ = estimator.update(Gaussian(start, UNKNOWN), start, shape, self.view.camera, self._observation)
        self._state, activations = belief.mean, belief.mean[MUSCLES]
        clear = activations * np.clip(activations / _FAINT - 1, 0, 1)
        self.view = replace(self.view, pose=self._state[POSE], expression=person.displacement(clear))

    def seen_shape(self, person: Person) -> np.ndarray:
        """The points in the head frame (point, 3), each moved square to the line of sight to where it was seen."""
        view, fitted = self.view, person.rest.T + self.view.expression
        slopes = view.camera.slopes(view.pose, fitted)
        return (fitted + np.einsum("rcp,rp->cp", slopes, view.error(person.rest.T) / (slopes**2).sum(axis=1))).T


def with_depth(person: Person, studies: list[Study], spread: np.ndarray, fit_focus: bool) -> Person:
    """The person whose resting points, within `spread` [m] (3,) of these, best explain the studies, which follow."""
    turn = np.std([towards_camera(study.view.pose) for study in studies], axis=0).max()
    if turn < _TURN_FOR_DEPTH:
        return person
    expected = rest = np.ascontiguousarray(person.rest.T)
    guess = studies[0].view.camera.focal
    for last_round in (False, True):
        views = [_discounted(study.view) for study in studies]
        zoomed = math.log(views[0].camera.focal / guess) if fit_focus and turn > _TURN_FOR_FOCUS else None
        views, rest = bundle.adjust(views, rest, expected, spread, zoomed)
        person = replace(person, rest=np.ascontiguousarray(rest.T))
        for study, view in zip(studies, views, strict=True):
            study.view = replace(view, weights=study.view.weights)
            if not last_round:
                study.refit(person)
    return person


def _discounted(view: bundle.View) -> bundle.View:
    """Skin that faces away, or that an expression has moved by over a millimetre, says little of the resting shape."""
    share = facing(chart().normals, view.pose) / (1 + (view.expression**2).sum(axis=0) / 0.001**2)
    return replace(view, weights=view.weights * np.sqrt(share))
