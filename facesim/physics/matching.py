"""The activations that best reproduce 3D shapes of a rigged head."""

import os
from collections.abc import Iterable

import numpy as np
from scipy.optimize import lsq_linear

from facesim import facs
from facesim.anatomy.face import Face, load_face
from facesim.anatomy.geometry import vertex_areas
from facesim.anatomy.tables import MM
from facesim.errors import FacesimError
from facesim.files import PathLike
from facesim.formats.meshes import read_mesh
from facesim.physics.reduction import modelled_vertices, reduced_model
from facesim.physics.simulator import Simulator
from facesim.progress import progress
from facesim.track import Track

_EFFORT = 0.02  # what a unit of activation costs, as a share of the shape's size; it stops muscles from cancelling
_CAUTION = 0.1  # likewise, what a unit of change costs in the first step; the model is true only nearby
_CORRECTIONS = 6
_FARTHEST = 40 * MM


def match(shapes: PathLike | np.ndarray | Iterable[PathLike | np.ndarray], face: Face | None = None) -> Track:
    """One row for each shape: a mesh file, or vertices (vertex, 3), in the order and frame of the rigged file.

    The `explained` column is the share of the shape's squared displacement that the full solver reproduces.
    """
    face = face or load_face()
    single = isinstance(shapes, str | os.PathLike) or (isinstance(shapes, np.ndarray) and shapes.ndim < 3)
    listed: list = [shapes] if single else list(shapes)  # type: ignore[arg-type]
    if not listed:
        raise FacesimError("there are no shapes to match; name at least one mesh")
    seen, weights = _seen_vertices(face)
    targets = [_displacement(shape, face)[seen] for shape in listed]
    matcher = _Matcher(face, seen, weights)
    rows, explained = zip(*map(matcher.solve, progress(targets, "Matching", len(targets))), strict=True)
    return Track.from_activations(np.arange(len(rows)), np.array(rows), explained=np.array(explained))


def _seen_vertices(face: Face) -> tuple[np.ndarray, np.ndarray]:
    """The face's vertices that the source file has, and weights (vertex, 1) that make sums of squares area means."""
    head = face.head
    seen = np.intersect1d(head.source_index[face.face_region[head.source_index]], modelled_vertices(face))
    area = vertex_areas(head.vertices, head.triangles)[seen]
    return seen, np.sqrt(area / area.sum())[:, None].astype(np.float32)


def _displacement(shape: PathLike | np.ndarray, face: Face) -> np.ndarray:
    """From rest, in the head frame [m], (vertex, 3)."""
    head, rest = face.head, face.head.in_source_frame(face.head.vertices)
    name, vertices = ("a shape", shape) if isinstance(shape, np.ndarray) else (shape, read_mesh(shape).vertices)
    if vertices.shape != rest.shape:
        raise FacesimError(
            f"{name}: has {len(vertices)} vertices and the face has {len(rest)}; "
            "rig this head at rest, and name that face"
        )
    moved = np.zeros(head.vertices.shape, np.float32)
    moved[head.source_index] = (vertices - rest) @ np.linalg.inv(head.to_source[:3, :3]).T
    if not np.isfinite(moved).all() or np.median(np.linalg.norm(moved[face.face_region], axis=1)) > _FARTHEST:
        raise FacesimError(
            f"{name}: does not lie on the rigged head; save it with that head's units, axes and vertex order"
        )
    return moved


class _Matcher:
    """Levenberg-Marquardt on the reduced model, whose error at each step the full solver measures and takes out."""

    def __init__(self, face: Face, seen: np.ndarray, weights: np.ndarray) -> None:
        self.seen, self.weights, self.simulator = seen, weights, Simulator(face)
        self.model = reduced_model(face).only(np.searchsorted(modelled_vertices(face), seen))
        self.basis = (self.model.basis * weights).reshape(len(self.model.basis), -1)
        self.gram = (self.basis @ self.basis.T).astype(float)

    def solve(self, target: np.ndarray) -> tuple[np.ndarray, float]:
        wanted = (target * self.weights).ravel()
        size = max(float(wanted @ wanted), (0.01 * MM) ** 2)
        best, error = np.zeros(len(facs.ACTUATORS)), np.zeros_like(wanted)
        explained, caution = 1 - float(wanted @ wanted) / size, _CAUTION**2 * size
        for _ in range(_CORRECTIONS):
            tried = self._descend(best, self.basis @ (wanted - error), _EFFORT**2 * size, caution)
            moved = ((self.simulator.settle(tried).vertices[self.seen] - self.model.rest) * self.weights).ravel()
            if (share := 1 - float(((moved - wanted) ** 2).sum()) / size) > explained:
                best, explained, caution = tried, share, caution / 8
                error = moved - self.model.terms(tried) @ self.basis
            else:
                caution *= 12
        return best, explained

    def _descend(self, start: np.ndarray, projected: np.ndarray, effort: float, caution: float) -> np.ndarray:
        activations = start
        for step in (1, 1, 0.7, 0.5):
            slopes = self.model.term_slopes(activations).astype(float)
            hessian = slopes @ self.gram @ slopes.T + (effort + caution) * np.eye(len(slopes))
            pull = slopes @ (projected - self.gram @ self.model.terms(activations))
            pull -= effort * activations + caution * (activations - start)
            root = np.linalg.cholesky(hessian / effort)
            wanted = root.T @ activations + np.linalg.solve(root, pull / effort)
            activations = activations + step * (lsq_linear(root.T, wanted, (0, 1), "bvls").x.clip(0, 1) - activations)
        return activations
