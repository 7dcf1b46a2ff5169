"""What points seen on a face say of its pose and muscles: the reduced model and the camera, linearised."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from facesim.tracking.camera import Camera, pose_slopes, towards_camera
from facesim.tracking.estimation import tuning
from facesim.tracking.estimation.sparsity import Information
from facesim.tracking.estimation.state import ACTUATORS, MUSCLES, POSE, SIZE
from facesim.tracking.measurements.protocol import Points
from facesim.tracking.model import basis_by_axis, template_model
from facesim.tracking.person import Person
from facesim.tracking.template import template


@dataclass(frozen=True, eq=False)
class Skin:
    """The model as it lies on the face in one frame."""

    values: np.ndarray
    """The state's values with the model's error added, so its activations are not the estimate, (SIZE,)."""
    shape: np.ndarray
    """The template's points in the head frame [m], (3, point)."""

    @classmethod
    def of(cls, person: Person, values: np.ndarray) -> "Skin":
        return cls(values, person.shape(values[MUSCLES]))


@dataclass(frozen=True, eq=False)
class Misfit:
    """How far the points lie from where they were seen."""

    squares: np.ndarray | float
    """In variances, (point,)."""
    mean: float
    """[m], weighted by their precision."""
    median: float
    """[m]."""


def facing(normals: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """How squarely skin with these normals (point, 3) is seen: 1 within 53 degrees, 0 beyond 78."""
    return np.minimum(np.maximum(normals @ towards_camera(pose) * 2.5 - 0.5, 0), 1)


class PointFit:
    """One frame's points, against one person's model. `in_view` (point,) is false for those that must not count."""

    def __init__(self, person: Person, camera: Camera, seen: Points, in_view: np.ndarray) -> None:
        self._person, self._camera, self._seen, self._in_view = person, camera, seen, in_view
        self._rest = np.ascontiguousarray(person.rest[seen.indices].T)
        self._basis, self._shares, self._passes_for = _model_at(seen.indices.tobytes())

    def information(self, skin: Skin, misfit: np.ndarray | float) -> Information:
        """Of the values, near those of `skin`. Points with a large `misfit` are discounted as outliers."""
        values, points = skin.values, skin.shape.take(self._seen.indices, 1)
        roots = self._weight_roots(values, points) / np.sqrt(1 + misfit / tuning.OUTLIER, dtype=np.float32)
        slopes = np.concatenate([pose_slopes(values, points), self._muscle_slopes(values[MUSCLES])])
        jacobian = np.einsum("rcp,scp->srp", _whiten(roots, self._camera.slopes(values, points)), slopes)
        jacobian = jacobian.reshape(MUSCLES.stop, -1).astype(float)
        error = _whiten(roots, self._seen.positions - self._camera.project(values, points))
        matrix, vector = np.zeros((SIZE, SIZE)), np.zeros(SIZE)
        matrix[: MUSCLES.stop, : MUSCLES.stop], vector[: MUSCLES.stop] = jacobian @ jacobian.T, jacobian @ error.ravel()
        return Information(matrix, vector + matrix @ values)

    def misfit(self, skin: Skin) -> Misfit:
        points, scale = skin.shape.take(self._seen.indices, 1), self._camera.scale(skin.values)
        roots, errors = (
            self._weight_roots(skin.values, points),
            self._seen.positions - self._camera.project(skin.values, points),
        )
        squares, distances = (_whiten(roots, errors) ** 2).sum(axis=0), np.sort(np.hypot(*errors)[roots[0] > 1e-5])
        mean = math.sqrt(2 * squares.sum() / (np.vdot(roots, roots) + 1e-12))
        return Misfit(squares, mean / scale, float(distances[len(distances) // 2]) / scale if len(distances) else 0.0)

    def shared_error(self, skin: Skin, share: float, distance: float) -> np.ndarray:
        """An error of whole patches, by a share of their motion and a distance [m], as activations (actuator,)."""
        moved = np.linalg.norm(skin.shape.take(self._seen.indices, 1)[:2] - self._rest[:2], axis=0)
        return share * np.minimum(self._passes_for @ moved, 1) + self._passes_for.sum(axis=1) * distance

    def visibility(self) -> np.ndarray:
        """The share of each actuator's motion that is in view, (actuator,)."""
        return self._shares @ self._in_view

    def _muscle_slopes(self, activations: np.ndarray) -> np.ndarray:
        """(actuator, 3, point). The terms of faint activations are left out, for speed."""
        slopes = template_model().term_slopes(activations * (abs(activations) > 0.15)) * self._person.term_gains
        used = ACTUATORS + slopes[:, ACTUATORS:].any(axis=0).nonzero()[0]
        own = slopes.diagonal()[:, None] * self._basis[:ACTUATORS]
        return (own + slopes[:, used] @ self._basis[used]).reshape(ACTUATORS, 3, -1)

    def _weight_roots(self, values: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Cholesky factors (3, point) of each point's precision, once the model's own error there is counted."""
        moved = points - self._rest
        at_rest = tuning.POINT_ERROR**2 + tuning.DEPTH_ERROR**2 * (1 - float(towards_camera(values[POSE])[2]) ** 2)
        variance = at_rest + tuning.POINT_ERROR_SHARE**2 * np.einsum("cp,cp->p", moved, moved)
        variance *= self._camera.scale(values) ** 2
        xx, xy, yy = self._seen.precision
        extra = variance * np.maximum(xx * yy - xy * xy, 0)
        share = (
            facing(template().normals[self._seen.indices], values) * self._in_view / (1 + variance * (xx + yy + extra))
        )
        first = np.sqrt((xx + extra) * share + 1e-12)
        second = xy * share / first
        return np.stack([first, second, np.sqrt(np.maximum((yy + extra) * share - second * second, 0))])


@cache
def _model_at(indices: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The model's basis at some points, and two arrays (actuator, point) of its motion as seen from the front.

    One is each point's share of it. The other turns distances moved [m] into the activation that they pass for.
    """
    basis = basis_by_axis(tuple(np.frombuffer(indices, int).tolist()))
    reach = np.linalg.norm(basis[:ACTUATORS].reshape(ACTUATORS, 3, -1)[:, :2], axis=1) + 1e-6
    passes_for = reach / (reach**2).sum(axis=1, keepdims=True)
    return basis, reach * passes_for, passes_for


def _whiten(roots: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Values (2, ..., point) in standard deviations."""
    whitened = np.empty(values.shape, np.float32)
    whitened[0], whitened[1] = roots[0] * values[0] + roots[1] * values[1], roots[2] * values[1]
    return whitened
