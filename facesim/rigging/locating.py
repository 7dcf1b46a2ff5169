"""Find the face on a mesh of unknown size and orientation, and bring it into the head frame."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, product
from typing import Self

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from facesim.anatomy.geometry import vertex_normals
from facesim.errors import FacesimError
from facesim.formats.surface import Mesh, is_coloured
from facesim.rigging.views import View, affine, moved
from facesim.vision.detection import SURE, faces_in, search_views
from facesim.vision.frame import Frame
from facesim.vision.landmarks import Box, landmarks_in

MAX_MISFIT = 0.01  # [m]
MIN_LIKENESS = 0.65
MIN_RELIEF = 0.35
UNITS = (1.0, 0.1, 0.01, 0.001, 0.0254)  # [m]
LIFE_SIZES = (0.72, 1.3)  # from a small child to a very large adult, as shares of the bundled head
PORTRAIT_RADIUS = 0.14  # [m]
_PORTRAIT = affine(np.eye(3) / PORTRAIT_RADIUS, np.array([0, 0.15, 0]))
_SIDES = [(0, 0, 1), (0, -1, 0), (0, 0, -1), (0, 1, 0), (1, 0, 0), (-1, 0, 0), *product((1, -1), repeat=3)]


def portrait(mesh: Mesh, normals: np.ndarray, to_head: np.ndarray, pixels: int = 448) -> View:
    return View(mesh, normals, _PORTRAIT @ to_head, pixels)


def locate_face(mesh: Mesh, template: np.ndarray) -> np.ndarray:
    """The similarity (4, 4) that lays the mesh's face upon the template's landmarks (478, 3).

    The landmark model sees faces in much that is none, and in the inside of a mask. Their shape gives them away.
    """
    normals, seemed_a_face = vertex_normals(mesh.vertices, mesh.triangles), False
    looks = [mesh, replace(mesh, appearance={})] if is_coloured(mesh.appearance) else [mesh]
    for view in _views_from_all_sides(looks, normals):
        frame = view.frame()
        boxes = search_views(frame.size)
        detected = faces_in(frame, boxes, least_presence=0)
        seemed_a_face |= any(landmarks_in(frame, Box.around(found), SURE) is not None for found in detected)
        # Without eyes or colour a face may escape the detector, and yet fill the picture.
        for found in chain(detected, (_landmarks_near(frame, box) for box in boxes)):
            fit = _Fit.of(view, found, template)
            for least_likeness in (0.25, 0.4):
                if fit and fit.likeness > least_likeness:
                    fit = fit.closer(view, template)
            if fit and fit.likeness > MIN_LIKENESS and fit.relief > MIN_RELIEF and fit.misfit < MAX_MISFIT:
                return fit.to_head
    if seemed_a_face:
        raise FacesimError(
            "something on it looks like a face but lacks the shape of one; use a whole head, or give --landmarks"
        )
    raise FacesimError("no face can be seen on it from any side; uncover the face, or give --landmarks")


def _views_from_all_sides(looks: list[Mesh], normals: np.ndarray) -> Iterator[View]:
    """All of the mesh, and then the bulk of its vertices, in case a floor or a stray piece dwarfs the head."""
    used = looks[0].vertices[np.bincount(looks[0].triangles.ravel(), minlength=len(normals)) > 0]
    whole, bulk = np.percentile(used, [[0, 100], [5, 95]], axis=0)
    bulk = bulk.mean(axis=0) + 1.5 * (bulk - bulk.mean(axis=0))
    boxes = [whole, bulk] if 0 < 2 * np.ptp(bulk, axis=0).max() < np.ptp(whole, axis=0).max() else [whole]
    for side, (low, high), mesh in product(_SIDES, boxes, looks):
        turn = Rotation.align_vectors([(0, 0, 1), (0, 1, 0)], [side, (0, 1, 0.01)], (np.inf, 1))[0].as_matrix()
        linear = turn / (0.6 * (high - low).max())
        yield View(mesh, normals, affine(linear, -linear @ (low + high) / 2), 512)


def _landmarks_near(frame: Frame, box: Box) -> np.ndarray | None:
    rough = landmarks_in(frame, box, -np.inf)
    return None if rough is None else landmarks_in(frame, Box.around(rough))


@dataclass(frozen=True)
class _Fit:
    """How well the surface under some landmarks matches the template."""

    to_head: np.ndarray
    misfit: float
    """The median distance [m]."""
    likeness: float
    """The correlation of their depths, once the overall curve of each is taken away: nose, sockets and lips."""
    relief: float
    """How strong that detail is, over the template's."""

    @classmethod
    def of(cls, view: View, found: np.ndarray | None, template: np.ndarray) -> Self | None:
        if found is None:
            return None
        points, inner = view.under(found), inner_landmarks(template)
        seen = inner & np.isfinite(points[:, 0])
        if seen.sum() < 0.6 * inner.sum() or np.ptp(found[:, 0]) < 10:
            return None
        kept = seen.copy()
        for _ in range(3):  # sockets and open mouths put some points far too deep
            to_head = similarity(points[kept], template[kept])
            distance = np.linalg.norm(moved(points, to_head) - template, axis=1)
            kept = seen & (distance <= 4 * np.median(distance[kept]))
        x, y, _ = template[kept].T
        curves = np.column_stack([x**0, x, y, x * x, x * y, y * y])
        depths = np.column_stack([moved(points[kept], to_head)[:, 2], template[kept, 2]])
        own, theirs = (depths - curves @ np.linalg.lstsq(curves, depths)[0]).T
        relief = float(own @ theirs / (theirs @ theirs))
        return cls(to_head, float(np.median(distance[seen])), relief * theirs.std() / (own.std() + 1e-12), relief)

    def closer(self, view: View, template: np.ndarray) -> Self | None:
        """The fit after turning to look straight at it."""
        view = portrait(view.mesh, view.normals, self.to_head, 320)
        box = Box.around(moved(template, view.to_pixels @ np.linalg.inv(self.to_head)))
        return self.of(view, _landmarks_near(view.frame(), box), template)


def inner_landmarks(template: np.ndarray) -> np.ndarray:
    """Those well inside the outline of the face, where a line of sight meets the surface squarely, (478,) bool."""
    middle, size = (template.max(axis=0) + template.min(axis=0)) / 2, np.ptp(template, axis=0) / 2
    return np.linalg.norm(((template - middle) / size)[:, :2], axis=1) < 0.82


def similarity(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The turn, scale and shift (4, 4) that best lay points (point, 3) upon targets."""
    centred, centred_targets = points - points.mean(axis=0), targets - targets.mean(axis=0)
    scale = np.linalg.norm(centred_targets) / (np.linalg.norm(centred) + 1e-300)
    linear = scale * Rotation.align_vectors(centred_targets, scale * centred)[0].as_matrix()
    return affine(linear, targets.mean(axis=0) - linear @ points.mean(axis=0))


def placed_by(places: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The similarity (4, 4) from a few landmarks (landmark, 3) to the template's.

    A cartoon's chin would tilt it. So a head that was modelled square to its file's axes is taken as upright.
    """
    to_head = similarity(places, targets)
    scale = np.cbrt(np.linalg.det(to_head))
    square = np.round(to_head[:3, :3] / scale)
    agreement = np.sum(square * to_head[:3, :3] / scale, axis=1) / np.linalg.norm(square, axis=1) ** 2
    if (agreement < np.cos(np.radians([3, 25, 25]))).any():
        return to_head
    return affine(scale * square, targets.mean(axis=0) - scale * square @ places.mean(axis=0))


def at_true_size(to_head: np.ndarray) -> np.ndarray:
    """The same map at the file's own size, if that is the size of a head in some common unit."""
    scale = np.cbrt(np.linalg.det(to_head))
    sizes = [unit / scale for unit in UNITS if LIFE_SIZES[0] < unit / scale < LIFE_SIZES[1]]
    return affine(np.eye(3) * sizes[0]) @ to_head if sizes else to_head


def levelled(mesh: Mesh, to_head: np.ndarray) -> np.ndarray:
    """The same map, turned and shifted so that the face's own plane of symmetry is x = 0."""
    view = portrait(mesh, vertex_normals(mesh.vertices, mesh.triangles), to_head, 320)
    points = moved(view.surface, to_head)
    on_face = np.linalg.norm(points - (0, -0.025, 0.02), axis=-1) < 0.075
    points, corners = points[on_face], mesh.triangles[view.raster.triangle[on_face]]
    normals = np.einsum("pk,pkj->pj", view.raster.barycentric[on_face], view.normals[corners]) @ to_head[:3, :3].T
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300
    tree, step = KDTree(points), np.eye(4)
    for _ in range(12):
        placed = moved(points[::5], step)
        nearest = tree.query(moved(placed * (-1, 1, 1), np.linalg.inv(step)))[1]
        twin, normal = moved(points[nearest], step), normals[nearest] @ step[:3, :3].T
        gap = np.sum((placed * (-1, 1, 1) - twin) * normal, axis=1)
        # A turn about y or z, or a shift along x, moves a twin and a mirror image in opposite ways.
        slopes = 2 * np.column_stack([np.cross(twin, normal)[:, 1:], normal[:, 0]])
        weight = 1 / np.hypot(gap, 3 * np.median(abs(gap)) + 1e-6)
        yaw, roll, shift = np.linalg.lstsq(slopes * weight[:, None], gap * weight)[0]
        step = affine(Rotation.from_rotvec((0, yaw, roll)).as_matrix(), np.array([shift, 0, 0])) @ step
    return step @ to_head
