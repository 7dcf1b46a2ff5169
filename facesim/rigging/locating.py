"""Find the face on a mesh of unknown size and orientation, and bring it into the head frame."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from facesim.anatomy.geometry import vertex_normals
from facesim.errors import FacesimError
from facesim.formats.surface import Mesh, is_coloured
from facesim.rigging.views import View, affine, moved
from facesim.vision.detection import faces_in, search_views

MAX_MISFIT = 0.006
"""How far [m] the median landmark may lie from its place on the bundled head, once their sizes are the same."""
UNITS = (1.0, 0.1, 0.01, 0.001, 0.0254)  # [m]
LIFE_SIZES = (0.72, 1.3)  # from a small child to a very large adult, as shares of the bundled head
PORTRAIT_RADIUS = 0.14  # [m]
_PORTRAIT = affine(np.eye(3) / PORTRAIT_RADIUS, np.array([0, 0.15, 0]))
_SIDES = [(0, 0, 1), (0, -1, 0), (0, 0, -1), (0, 1, 0), (1, 0, 0), (-1, 0, 0), *product((1, -1), repeat=3)]


def portrait(mesh: Mesh, normals: np.ndarray, to_head: np.ndarray, pixels: int = 448) -> View:
    return View(mesh, normals, _PORTRAIT @ to_head, pixels)


def locate_face(mesh: Mesh, template: np.ndarray) -> np.ndarray:
    """The similarity (4, 4) that lays the mesh's face upon the template's landmarks (478, 3)."""
    normals, misfits = vertex_normals(mesh.vertices, mesh.triangles), []
    looks = [mesh, replace(mesh, appearance={})] if is_coloured(mesh.appearance) else [mesh]
    for view in _views_from_all_sides(looks, normals):
        frame = view.frame()
        for found in faces_in(frame, search_views(frame.size)):
            to_head, misfit = _look_closer(view, found, template)
            if misfit < MAX_MISFIT:
                return to_head
            misfits.append(misfit)
    if np.isfinite(misfits).any():
        raise FacesimError(
            f"something on it looks like a face but lacks the shape of one ({1e3 * min(misfits):.0f} mm from a human "
            f"face, where the limit is {1e3 * MAX_MISFIT:.0f}); use a head with human proportions"
        )
    raise FacesimError("no face can be seen on it from any side; use a mesh of a human head with the face uncovered")


def _views_from_all_sides(looks: list[Mesh], normals: np.ndarray) -> Iterator[View]:
    """All of the mesh, and then the bulk of its vertices, in case a floor or a stray piece dwarfs the head."""
    used = looks[0].vertices[looks[0].triangles[:, 0]]
    whole, bulk = np.percentile(used, [[0, 100], [5, 95]], axis=0)
    bulk = bulk.mean(axis=0) + 1.5 * (bulk - bulk.mean(axis=0))
    boxes = [whole, bulk] if 0 < 2 * np.ptp(bulk, axis=0).max() < np.ptp(whole, axis=0).max() else [whole]
    for side, (low, high), mesh in product(_SIDES, boxes, looks):
        turn = Rotation.align_vectors([(0, 0, 1), (0, 1, 0)], [side, (0, 1, 0.01)], (np.inf, 1))[0].as_matrix()
        linear = turn / (0.6 * (high - low).max())
        yield View(mesh, normals, affine(linear, -linear @ (low + high) / 2), 512)


def _look_closer(view: View, found: np.ndarray, template: np.ndarray) -> tuple[np.ndarray, float]:
    """Turn to face a candidate, twice. The inside of a mask or a picture of a face fails here, by its depth."""
    inner = inner_landmarks(template)
    to_head = similarity(moved(found * (1, 1, -1), np.linalg.inv(view.to_pixels))[inner], template[inner])
    to_head[:3, 3] -= np.nan_to_num(_median(moved(view.under(found[inner]), to_head) - template[inner]))
    for _ in range(2):
        view = portrait(view.mesh, view.normals, to_head, 320)
        frame = view.frame()
        faces = faces_in(frame, search_views(frame.size)[:1])
        points = view.under(faces[0]) if faces else template * np.nan
        seen = inner & np.isfinite(points[:, 0])
        if seen.sum() < 0.6 * inner.sum():
            return to_head, np.inf
        for _ in range(3):  # sockets and open mouths put some points far too deep
            to_head = similarity(points[seen], template[seen])
            misfit = np.linalg.norm(moved(points, to_head) - template, axis=1)
            seen &= misfit <= 3 * np.median(misfit[seen])
    return to_head, float(np.nanmedian(misfit[inner]))


def _median(points: np.ndarray) -> np.ndarray:
    seen = points[np.isfinite(points[:, 0])]
    return np.median(seen, axis=0) if len(seen) else np.zeros(3)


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
