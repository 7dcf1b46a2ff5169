"""One face, followed from frame to frame until it is lost."""

import math
from dataclasses import dataclass

import numpy as np

from facesim import facs
from facesim.tracking import kalman
from facesim.tracking.camera import Camera
from facesim.tracking.chart import EYE_CORNERS, GUIDES, LANDMARKS
from facesim.tracking.estimator import MUSCLES, POSE, UNKNOWN, Estimator, dynamics, first_belief
from facesim.tracking.even_landmarks import even_landmarks
from facesim.tracking.gaze import measure_gaze
from facesim.tracking.kalman import Dynamics, Gaussian
from facesim.tracking.lids import Lids
from facesim.tracking.measurement import Measurement, Observation, Sight, guide_precision, guides_of
from facesim.tracking.person import Person
from facesim.tracking.skin_flow import FlowAndLandmarks
from facesim.vision.frame import Frame
from facesim.vision.landmarks import Box

_STILL_PRESENT = 7.0  # the presence under which a face is lost
_LANDMARK_PAUSE = 0.99  # [s], at most
_LIDS = [MUSCLES.start + facs.INDEX[f"orbicularis_oculi_palpebral_{side}"] for side in facs.SIDES]


@dataclass(frozen=True, eq=False)
class Step:
    """What one frame showed of a face."""

    belief: Gaussian
    dynamics: Dynamics
    """Those that led here."""
    partial: bool
    residual: float
    """[m]."""
    information: np.ndarray
    """The precision with which each actuator would be measured if it were the only one, (actuator,)."""
    blur: float


def fit_landmarks(person: Person, camera: Camera, landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The state that roughly fits the landmarks alone, and its shape (3, point)."""
    prior = first_belief(camera, landmarks)
    seen = Observation(guides_of(landmarks), 4 * guide_precision(camera.scale(prior.mean)))
    belief, shape = Estimator(person, GUIDES).update(prior, prior.mean, person.rest.T, camera, seen)
    return belief.mean, shape


class Follower:
    def __init__(self, person: Person, measure: type[Measurement], camera: Camera, landmarks: np.ndarray) -> None:
        """Ready to be shown the frame in which the landmarks [px] (478, 3) were found."""
        self.person, self.camera, self.box = person, camera, Box.around(landmarks)
        self.landmarks: np.ndarray | None = None
        """The last frame's, if they were run on it."""
        self._found, self._lids = landmarks, Lids(person)
        self._measurement = measure(person)
        self._estimator = Estimator(person, self._measurement.points)
        state, self._shape = fit_landmarks(person, camera, landmarks)
        self._belief = Gaussian(state, UNKNOWN)
        self._velocity = np.zeros(len(state))
        self._fitted: np.ndarray | None = None
        self._boxed = np.zeros((2, len(EYE_CORNERS)))
        self._time = self._looked_at = -math.inf

    def surprise(self, frame: Frame, pause: float) -> float:
        """How unlike the prediction a frame is, if it comes within `pause` [s] of the last step; otherwise NaN."""
        elapsed, measurement = frame.time - self._time, self._measurement
        if elapsed >= pause or frame.size != self.camera.size or not isinstance(measurement, FlowAndLandmarks):
            return math.nan
        return measurement.surprise(self._sight(frame, self._belief.mean + self._velocity * elapsed, looking=False))

    def step(self, frame: Frame, fully: bool = False) -> Step | None:
        """None if the face has gone, or may now be someone else's.

        To do it `fully`, as is done for the first frame, is to measure and fit over again until little is left of
        where the search began.
        """
        first = self._fitted is None
        elapsed = 1 / 30 if first else max(frame.time - self._time, 1e-3)
        motion, before = dynamics(elapsed), self._belief
        prior, state = kalman.predict(before, motion), before.mean + self._velocity * min(elapsed, 0.1)
        look = first or fully or frame.time - self._looked_at > _LANDMARK_PAUSE
        observation = self._measure(frame, prior, state, look)
        for _ in range(2 if first or fully else 0):
            observation = observation and self._measure(frame, prior, self._belief.mean, look)
        if observation is None:
            return None
        if not first:
            self._velocity[POSE] = 0.1 * self._velocity[POSE] + 0.85 * (self._belief.mean - before.mean)[POSE] / elapsed
        self._time = frame.time
        outside = (abs(observation.positions - self.camera.centre) > self.camera.centre).any(axis=0)
        partial = bool(np.count_nonzero(outside) > 0.12 * len(outside) or observation.hidden.any())
        estimator = self._estimator
        return Step(self._belief, motion, partial, estimator.residual, estimator.information, observation.blur)

    def _measure(self, frame: Frame, prior: Gaussian, state: np.ndarray, look: bool) -> Observation | None:
        """Observe the face where `state` puts it, and update the belief."""
        sight = self._sight(frame, state)
        if frame.size != self.camera.size or (look and sight.landmarks is None):
            return None
        observation = self._measurement.observe(sight)
        if observation is None or observation.changed:
            return None
        self.landmarks, gaze = sight.landmarks if sight.looked else None, None
        if self.landmarks is not None:
            self._looked_at = frame.time
            gaze = measure_gaze(self.landmarks, self.camera, state, self.person.rest, 1 - state[_LIDS])
        self._belief, self._shape = self._estimator.update(prior, state, self._shape, self.camera, observation, gaze)
        self._fitted = self.camera.project(self._belief.mean, self._shape)
        return observation

    def _sight(self, frame: Frame, state: np.ndarray, looking: bool = True) -> Sight:
        predicted = self.camera.project(state, self._shape)
        if self._fitted is None:
            return Sight(
                frame, self.box, self.camera.scale(state), predicted, lambda: self._lids.corrected(frame, self._found)
            )
        if abs(predicted[:, EYE_CORNERS] - self._boxed).max() > 0.01 * self.box.side or looking:
            self.box, self._boxed = Box.around(predicted[:, LANDMARKS].T), predicted[:, EYE_CORNERS]
        return Sight(frame, self.box, self.camera.scale(state), predicted, lambda: self._look(frame), self._fitted)

    def _look(self, frame: Frame) -> np.ndarray | None:
        landmarks = even_landmarks(frame, self.box, _STILL_PRESENT)
        return None if landmarks is None else self._lids.corrected(frame, landmarks)
