"""The face's state, how it moves on, and what an observation of the chart's points says about it."""

import math

import numpy as np

from facesim import facs
from facesim.rotations import head_angles
from facesim.tracking import kalman
from facesim.tracking.camera import Camera, pose_slopes, towards_camera
from facesim.tracking.chart import EYE_CORNERS, chart
from facesim.tracking.habits import rarity, reluctance
from facesim.tracking.kalman import Dynamics, Gaussian
from facesim.tracking.measurement import Observation
from facesim.tracking.person import Person, basis_by_axis, charted_model
from facesim.tracking.population import face_on

_COUNT = len(facs.ACTUATORS)
POSE, MUSCLES, GAZE = slice(0, 6), slice(6, 6 + _COUNT), slice(6 + _COUNT, 8 + _COUNT)
"""The state: the camera module's pose, the activations, and the gaze's yaw and pitch [rad]."""
_MOVING = slice(0, GAZE.start)
_USUAL_STEP = 1 / 30  # [s]
_MODEL_ERROR, _MODEL_ERROR_SHARE = 0.0005, 0.25  # of a point: at rest [m], and as a share of how far it has moved
_DEPTH_ERROR = 0.0015  # [m]; it shows as the head turns
_OUTLIER = 6.5  # the misfit at which a point counts half


def _state(angle: float, position: float, activations: float | np.ndarray, gaze: float) -> np.ndarray:
    return np.concatenate([[angle] * 3, [position] * 3, np.broadcast_to(activations, _COUNT), [gaze] * 2])


_LOW, _HIGH = _state(-np.inf, -np.inf, 0, -np.inf), _state(np.inf, np.inf, 1, np.inf)
UNKNOWN = np.diag(_state(0.5, 0.2, 1, 0.5) ** 2)
_STRIDE = _state(0.05, 0.017, np.where(facs.RECIPES["AU45"], 0.6, 0.18), 0.17)
"""How far each number may move in a usual step. They are generous, so that the past cannot outvote the picture."""
_RELAXATION = _state(0, 0, 1, 0)  # [1/s]


def dynamics(elapsed: float) -> Dynamics:
    """Over `elapsed` seconds the state wanders, and the muscles relax."""
    elapsed = min(max(elapsed, 1e-3), 0.5)
    return Dynamics(np.diag(np.exp(-_RELAXATION * elapsed)), np.diag(_STRIDE**2 * (elapsed / _USUAL_STEP)))


def first_belief(camera: Camera, landmarks: np.ndarray) -> Gaussian:
    """A resting face, roughly where some landmarks [px] (478, 3) are."""
    _, rotation, scale = face_on(landmarks)
    ray = camera.ray(landmarks[EYE_CORNERS, :2].mean(axis=0))
    mean = np.zeros(GAZE.stop)
    mean[:3] = np.radians(head_angles(rotation)) + [-math.atan(ray[0]), -math.atan(ray[1]), 0]
    mean[3:6] = ray * camera.focal / scale - rotation @ chart().points[EYE_CORNERS].mean(axis=0)
    return Gaussian(mean, UNKNOWN)


def facing(normals: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """How squarely skin with these normals (point, 3) is seen: 1 within 53 degrees, 0 beyond 78."""
    return np.minimum(np.maximum(normals @ towards_camera(pose) * 2.5 - 0.5, 0), 1)


class Estimator:
    """An iterated extended Kalman update for one person, from observations of some of the chart's points."""

    def __init__(self, person: Person, points: np.ndarray) -> None:
        self._person, self._points = person, points
        self._rest = np.ascontiguousarray(person.rest[points].T)
        self._basis = basis_by_axis(tuple(points.tolist()))
        self._normals = chart().normals[points]
        self._slopes = np.empty((_MOVING.stop, 3, len(points)), np.float32)
        self._slopes_at = np.full(_COUNT, np.inf)
        self._misfit = np.zeros(len(points), np.float32)
        """How far the last fit left each point from where it was seen, squared, in standard deviations."""
        self.information = np.zeros(_COUNT)
        """What the last observation alone said of each actuator [1/activation²]."""
        self._noise = 1.0  # the variance of the errors, beside what was expected of them
        self.residual = 0.0
        """How far the last fit left the points from where they were seen, as a weighted root mean square [m]."""

    def update(
        self,
        prior: Gaussian,
        start: np.ndarray,
        shape: np.ndarray,
        camera: Camera,
        observation: Observation,
        gaze: tuple[np.ndarray, float] | None = None,
    ) -> tuple[Gaussian, np.ndarray]:
        """The belief after an observation, and its shape, searched for from the state `start`, which has `shape`.

        `gaze` is a measured yaw and pitch, and their standard deviation [rad]. A long move takes extra rounds.
        """
        state = start
        for _ in range(3):
            information, evidence, roots = self._linearise(state, shape.take(self._points, 1), camera, observation)
            self.information = information.diagonal()[MUSCLES].copy()
            self._add_priors(information, evidence, state, gaze)
            free = kalman.update(prior, information, evidence)
            state, before = kalman.likeliest_within(free, _LOW, _HIGH, state), state
            shape = self._person.shape(state[MUSCLES])
            self._note_misfit(roots, observation.positions - camera.project(state, shape.take(self._points, 1)))
            self.residual /= camera.scale(state)
            if (abs(state - before) < 2.3 * _STRIDE).all():
                break
        return Gaussian(state, free.covariance), shape

    def _linearise(
        self, state: np.ndarray, points: np.ndarray, camera: Camera, observation: Observation
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`JᵀWJ` and `JᵀW(error + J state)`, and the roots of W before outliers were discounted."""
        roots = self._weight_roots(state, points, camera, observation)
        robust = roots / np.sqrt((1 + self._misfit / _OUTLIER) * self._noise)
        self._slopes[POSE] = pose_slopes(state, points)
        self._refresh_muscle_slopes(state[MUSCLES])
        jacobian = np.einsum("rcp,scp->srp", _whiten(robust, camera.slopes(state, points)), self._slopes)
        jacobian = jacobian.reshape(_MOVING.stop, -1)
        error = _whiten(robust, observation.positions - camera.project(state, points))
        information, evidence = np.zeros((GAZE.stop, GAZE.stop)), np.zeros(GAZE.stop)
        information[_MOVING, _MOVING] = jacobian @ jacobian.T
        evidence[_MOVING] = jacobian @ error.ravel()
        return information, evidence + information @ state, roots

    def _refresh_muscle_slopes(self, activations: np.ndarray) -> None:
        if abs(activations - self._slopes_at).max() > 0.1:
            slopes = charted_model().term_slopes(activations * (activations > 0.05)) * self._person.term_gains
            used = _COUNT + slopes[:, _COUNT:].any(axis=0).nonzero()[0]
            own = slopes.diagonal()[:, None] * self._basis[:_COUNT]
            self._slopes[MUSCLES] = (own + slopes[:, used] @ self._basis[used]).reshape(_COUNT, 3, -1)
            self._slopes_at = activations

    def _weight_roots(self, state: np.ndarray, points: np.ndarray, camera: Camera, seen: Observation) -> np.ndarray:
        """Cholesky factors (3, point) of each point's precision, once the model's own error is counted.

        The model errs more where the skin has moved far. Points that face away or lie outside the picture get none.
        """
        moved = points - self._rest
        at_rest = _MODEL_ERROR**2 + _DEPTH_ERROR**2 * (1 - float(towards_camera(state)[2]) ** 2)
        variance = (at_rest + _MODEL_ERROR_SHARE**2 * np.einsum("cp,cp->p", moved, moved)) * camera.scale(state) ** 2
        xx, xy, yy = seen.precision
        extra = variance * np.maximum(xx * yy - xy * xy, 0)
        inside = (abs(seen.positions - camera.centre) < camera.centre).all(axis=0)
        share = facing(self._normals, state) * inside / (1 + variance * (xx + yy + extra))
        first = np.sqrt((xx + extra) * share + 1e-12)
        second = xy * share / first
        return np.stack([first, second, np.sqrt(np.maximum((yy + extra) * share - second * second, 0))])

    def _add_priors(
        self, information: np.ndarray, evidence: np.ndarray, state: np.ndarray, gaze: tuple[np.ndarray, float] | None
    ) -> None:
        """Least effort: a muscle must earn its place, by more the better it can be seen, and less once it is active."""
        diagonal = np.einsum("ii->i", information)
        evidence[MUSCLES] -= rarity() * (1 + 0.9 * np.sqrt(diagonal[MUSCLES])) / (1 + state[MUSCLES] / 1.5)
        steadying = 1e-5 * diagonal + 1  # against rounding, since the products were taken in float32
        diagonal += steadying
        evidence += steadying * state
        information[MUSCLES, MUSCLES] += reluctance()
        if gaze is not None:
            diagonal[GAZE] += gaze[1] ** -2
            evidence[GAZE] += gaze[0] * gaze[1] ** -2

    def _note_misfit(self, roots: np.ndarray, error: np.ndarray) -> None:
        whitened = _whiten(roots, error)
        self._misfit = whitened[0] ** 2 + whitened[1] ** 2
        typical = float(np.minimum(self._misfit, 4).sum()) / (np.count_nonzero(roots[0] > 1e-5) + 1)
        self._noise = min(max(2 * typical, 0.35), 1.5)
        self.residual = math.sqrt(2 * self._misfit.sum() / (np.vdot(roots, roots) + 1e-12))


def _whiten(roots: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Values (2, ..., point) in standard deviations."""
    whitened = np.empty(values.shape, np.float32)
    whitened[0], whitened[1] = roots[0] * values[0] + roots[1] * values[1], roots[2] * values[1]
    return whitened
