"""Place the 478 landmarks on a mesh that is already in the head frame."""

from itertools import product

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from facesim.anatomy import contours
from facesim.errors import FacesimError
from facesim.facs import SIDES
from facesim.formats.surface import Mesh
from facesim.rigging.locating import inner_landmarks, portrait
from facesim.rigging.margins import lid_margins, lip_margins
from facesim.rigging.topology import area_normals
from facesim.rigging.views import View, moved, vertex_normals
from facesim.vision.frame import Frame
from facesim.vision.landmarks import Box, landmarks_in

FLIP = np.array([-1, 1, 1])
LIDS = [np.array([contours.UPPER_LID[side], contours.LOWER_LID[side]]) for side in SIDES]
INNER_LIPS = np.array([contours.UPPER_LIP_INNER, contours.LOWER_LIP_INNER])
OUTER_LIPS = np.array([contours.UPPER_LIP_OUTER, contours.LOWER_LIP_OUTER])
MARGINS = np.unique(np.concatenate([contour.ravel() for contour in (*LIDS, INNER_LIPS)]))
_LIGHTS = ((0.0, 0.2, 1.0), (0.0, 0.8, 1.0), (0.45, 0.45, 1.0), (-0.45, 0.45, 1.0))
_CROPS = tuple(product((0.94, 1.06), (-0.04, 0.04)))  # size, and turn [rad]
_SYMMETRIC = 0.0003  # a face whose mirror image is this near [m] gets symmetric landmarks


def front_view(mesh: Mesh) -> View:
    return portrait(mesh, vertex_normals(mesh), np.eye(4))


def twins_of(template: np.ndarray) -> np.ndarray:
    """The landmark at each one's mirror image, (478,)."""
    apart = template.copy()
    apart[INNER_LIPS[1, 1:-1], 1] -= 0.001  # closed lips share their contour
    return linear_sum_assignment(cdist(apart * FLIP, apart, "sqeuclidean"))[1]


def read_landmarks(view: View, template: np.ndarray) -> np.ndarray:
    """The landmark model's mean answer (478, 3) over several lights and crops, and their mirror images."""
    twins, answers = twins_of(template), []
    for light, mirrored in product(_LIGHTS, (False, True)):
        frame = Frame.from_rgb(np.ascontiguousarray(view.picture(light)[:, :: -1 if mirrored else 1]))
        first = landmarks_in(frame, Box.around(moved(template, view.to_pixels)))
        box = Box.around(moved(template, view.to_pixels) if first is None else first)
        for size, turn in _CROPS:
            if (found := landmarks_in(frame, Box(box.centre, size * box.side, box.angle + turn))) is not None:
                points = moved(found * (1, 1, -1), np.linalg.inv(view.to_pixels))
                answers.append(points[twins] * FLIP if mirrored else points)
    if not answers:
        raise FacesimError("the features of its face are too faint to place; use a mesh with more detail")
    points, inner = np.mean(answers, axis=0), inner_landmarks(template)
    points[:, 2] += np.nanmedian((view.under(moved(points, view.to_pixels)) - points)[inner, 2])
    return points


def is_symmetric(view: View) -> bool:
    depth = view.surface[..., 2]
    on_face = np.linalg.norm(view.surface[..., :2] - (0, -0.025), axis=-1) < 0.06
    return bool(np.nanpercentile(abs(depth - depth[:, ::-1])[on_face], 80) < _SYMMETRIC)


def with_margins(
    points: np.ndarray, vertices: np.ndarray, skin: np.ndarray, eyeballs: list[np.ndarray], template: np.ndarray
) -> np.ndarray:
    """Landmarks whose lid and inner lip contours lie on the mesh's own. `skin` and `eyeballs` are triangles."""
    exact = points.copy()
    for lids, eyeball in zip(LIDS, eyeballs, strict=True):
        exact[lids] = lid_margins(vertices, skin, eyeball, points[lids], _shares(template[lids]))
    exact[INNER_LIPS] = lip_margins(
        vertices, skin, points[INNER_LIPS], points[OUTER_LIPS], _shares(template[INNER_LIPS])
    )
    # Neighbours follow, so that none ends on the wrong side of a margin.
    pull = 1 / (cdist(points[:, :2], points[MARGINS, :2]) + 1e-5) ** 4
    followed = points + pull @ (exact - points)[MARGINS] / (pull.sum(axis=1, keepdims=True) + 0.006**-4)
    followed[MARGINS] = exact[MARGINS]
    return followed


def _shares(contour: np.ndarray) -> np.ndarray:
    x = contour[..., 0]
    return (x - x[:, :1]) / (x[:, -1:] - x[:, :1])


def onto_skin(points: np.ndarray, skin: Mesh, template: np.ndarray) -> np.ndarray:
    """Each landmark's place on the skin: along the line of sight, but at the outline, where that would graze."""
    view = portrait(skin, skin.vertices, np.eye(4), 700)
    hit = view.raster.triangle >= 0
    samples, triangle = view.surface[hit], view.raster.triangle[hit]
    rim = np.unique(skin.triangles[triangle])  # steep sides get few pixels
    normals = np.vstack([area_normals(skin.vertices, skin.triangles[triangle]), vertex_normals(skin)[rim]])
    samples = np.vstack([samples, skin.vertices[rim]])

    placed = points.copy()
    inner = inner_landmarks(template)
    for chosen, depth_weight in ((inner, 0.15), (~inner, 0.5)):
        metric = np.array([1, 1, depth_weight])
        nearest = KDTree(samples * metric, balanced_tree=False).query(points[chosen] * metric)[1]
        slide = np.clip((points[chosen] - samples[nearest]) * (1, 1, 0), -2e-4, 2e-4)  # within the pixel
        normal = normals[nearest] / (np.linalg.norm(normals[nearest], axis=1, keepdims=True) + 1e-300)
        placed[chosen] = samples[nearest] + slide - normal * np.sum(slide * normal, axis=1, keepdims=True)
    placed[MARGINS] = points[MARGINS]
    return placed
