"""What points seen on a face say of its pose and muscles: the reduced model and the camera, linearised."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from facesim.tracking.camera import Camera, pose_slopes, towards_camera
from facesim.tracking.estimation import tuning
from facesim.tracking.estimation.sparsity import Information
from facesim.tracking.estimation.state import ACTUATORS, GAZE, MUSCLES, POSE, SIZE
from facesim.tracking.measurements.protocol import Points
from facesim.tracking.model import basis_by_axis, sparse_rows, template_model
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


@dataclass(frozen=True, eq=False)
class Placed:
    """The points that were seen, as the model places them."""

    values: np.ndarray
    """Those of a Skin."""
    points: np.ndarray
    """In the head frame [m], (3, point)."""
    moved: np.ndarray
    """From rest [m], (3, point)."""
    errors: np.ndarray
    """From there to where they were seen [px], (2, point)."""
    roots: np.ndarray
    """Cholesky factors of each one's precision, once the model's own error there is counted, (3, point)."""


class PointFit:
    """One frame's points, against one person's model. `in_view` (point,) is false for those that must not count."""

    def __init__(self, person: Person, camera: Camera, seen: Points, in_view: np.ndarray) -> None:
        self._person, self._camera, self._seen, self._in_view = person, camera, seen, in_view
        self._rest = np.ascontiguousarray(person.rest.take(seen.indices, 0).T)
        self._basis, self._normals, self._shares, self._passes_for = _model_at(seen.indices.tobytes())
        xx, xy, yy = seen.precision
        self._determinant = np.maximum(xx * yy - xy * xy, 0)

    def placed(self, values: np.ndarray, shape: np.ndarray | None = None) -> Placed:
        """At the values of a Skin, whose shape may be known already."""
        if shape is None:
            moved = (self._person.terms(values[MUSCLES]) @ self._basis).reshape(3, -1)
        else:
            moved = shape.take(self._seen.indices, 1) - self._rest
        points = self._rest + moved
        errors = self._seen.positions - self._camera.project(values, points)
        return Placed(values, points, moved, errors, self._weight_roots(values, moved))

    def information(self, at: Placed, misfit: np.ndarray | float) -> Information:
        """Of the values, near those that placed the points. Those with a large `misfit` are discounted as outliers."""
        roots = at.roots / np.sqrt(1 + misfit / tuning.OUTLIER, dtype=np.float32)
        seen_as = _whiten(roots, self._camera.slopes(at.values, at.points))
        rows = np.empty((SIZE + 1, *at.errors.shape))  # the Jacobian, and last the errors
        rows[POSE] = np.einsum("rcp,scp->srp", seen_as, pose_slopes(at.values, at.points))
        rows[MUSCLES] = np.einsum("rcp,scp->srp", seen_as, self._muscle_slopes(at.values[MUSCLES]))
        rows[GAZE], rows[-1] = 0, _whiten(roots, at.errors)
        flat = rows.reshape(SIZE + 1, -1)
        products = flat @ flat.T
        matrix = products[:-1, :-1]
        return Information(matrix, products[-1, :-1] + matrix @ at.values)

    def misfit(self, at: Placed) -> Misfit:
        scale, (across, down) = self._camera.scale(at.values), _whiten(at.roots, at.errors)
        squares, distances = across * across + down * down, np.sort(np.hypot(*at.errors)[at.roots[0] > 1e-5])
        mean = math.sqrt(2 * squares.sum() / (np.vdot(at.roots, at.roots) + 1e-12))
        return Misfit(squares, mean / scale, float(distances[len(distances) // 2]) / scale if len(distances) else 0.0)

    def shared_error(self, at: Placed, share: float, distance: float) -> np.ndarray:
        """An error of whole patches, by a share of their motion and a distance [m], as activations (actuator,)."""
        moved = np.hypot(*at.moved[:2])
        return share * np.minimum(self._passes_for @ moved, 1) + self._passes_for @ np.full_like(moved, distance)

    def visibility(self) -> np.ndarray:
        """The share of each actuator's motion that is in view, (actuator,)."""
        return self._shares @ self._in_view.astype(np.float32)

    def _muscle_slopes(self, activations: np.ndarray) -> np.ndarray:
        """(actuator, 3, point). The terms of faint activations are left out, for speed."""
        slopes = template_model().term_slopes(activations * (abs(activations) > 0.15)) * self._person.term_gains
        return (sparse_rows(slopes) @ self._basis).reshape(ACTUATORS, 3, -1)

    def _weight_roots(self, values: np.ndarray, moved: np.ndarray) -> np.ndarray:
        at_rest = tuning.POINT_ERROR**2 + tuning.DEPTH_ERROR**2 * (1 - float(towards_camera(values)[2]) ** 2)
        variance = at_rest + tuning.POINT_ERROR_SHARE**2 * np.einsum("cp,cp->p", moved, moved)
        variance *= self._camera.scale(values) ** 2
        xx, xy, yy = self._seen.precision
        extra = variance * self._determinant
        share = facing(self._normals, values) * self._in_view / (1 + variance * (xx + yy + extra))
        first = np.sqrt((xx + extra) * share + 1e-12)
        second = xy * share / first
        return np.array([first, second, np.sqrt(np.maximum((yy + extra) * share - second * second, 0))])


@cache
def _model_at(indices: bytes) -> tuple[np.ndarray, ...]:
    """The model's basis and normals at some points, and two arrays (actuator, point) of its motion from the front.

    One is each point's share of it. The other turns distances moved [m] into the activation that they pass for.
    """
    points = np.frombuffer(indices, int)
    basis = basis_by_axis(tuple(points.tolist()))
    reach = np.linalg.norm(basis[:ACTUATORS].reshape(ACTUATORS, 3, -1)[:, :2], axis=1) + 1e-6
    passes_for = reach / (reach**2).sum(axis=1, keepdims=True)
    return basis, template().normals[points], reach * passes_for, passes_for


def _whiten(roots: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Values (2, ..., point) in standard deviations."""
    whitened = np.empty(values.shape, np.float32)
    whitened[0], whitened[1] = roots[0] * values[0] + roots[1] * values[1], roots[2] * values[1]
    return whitened
