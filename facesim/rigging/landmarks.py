"""Place the 478 landmarks on a mesh that is already in the head frame."""

from functools import lru_cache
from itertools import product

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from facesim.anatomy import contours
from facesim.anatomy.bundled.skin import landmark_twins
from facesim.anatomy.geometry import area_normals, vertex_normals
from facesim.anatomy.head import EYES, Head, Part
from facesim.errors import FacesimError
from facesim.facs import SIDES
from facesim.formats.surface import Mesh
from facesim.rigging.corrections import bent_to
from facesim.rigging.locating import inner_landmarks, portrait
from facesim.rigging.margins import lid_margins, lip_margins, socket_rim
from facesim.rigging.parts import is_flat
from facesim.rigging.registration import registered
from facesim.rigging.views import View, moved
from facesim.vision.frame import Frame
from facesim.vision.landmarks import Box, landmarks_in

FLIP = np.array([-1, 1, 1])
LIDS = [np.array([contours.UPPER_LID[side], contours.LOWER_LID[side]]) for side in SIDES]
INNER_LIPS = np.array([contours.UPPER_LIP_INNER, contours.LOWER_LIP_INNER])
OUTER_LIPS = np.array([contours.UPPER_LIP_OUTER, contours.LOWER_LIP_OUTER])
MARGINS = np.unique(np.concatenate([contour.ravel() for contour in (*LIDS, INNER_LIPS)]))
MODEL_DOUBT = 0.015  # [m]; large, because neighbouring landmarks err together
MARGIN_DOUBT = 0.0005
_CLICK = 0.002  # how far a landmark that a user gave may be moved onto a margin [m]
_OFF_THE_MESH = 0.008  # [m]
_LIGHTS = ((0.0, 0.2, 1.0), (0.0, 0.8, 1.0), (0.45, 0.45, 1.0), (-0.45, 0.45, 1.0))
_CROPS = tuple(product((0.94, 1.06), (-0.04, 0.04)))  # size, and turn [rad]


def front_view(mesh: Mesh) -> View:
    return portrait(mesh, vertex_normals(mesh.vertices, mesh.triangles), np.eye(4))


@lru_cache(maxsize=1)
def bare_view(head: Head) -> View:
    """A head from the front, without its hair and colours."""
    return front_view(Mesh(head.vertices, head.triangles[head.triangle_parts != Part.HAIR]))


def read_landmarks(view: View, template: np.ndarray) -> np.ndarray:
    """The landmark model's mean answer (478, 3) over several lights and crops, and their mirror images."""
    twins, answers = landmark_twins(), []
    for light, mirrored in product(_LIGHTS, (False, True)):
        frame = Frame.from_rgb(np.ascontiguousarray(view.picture(light)[:, :: -1 if mirrored else 1]))
        first = landmarks_in(frame, Box.around(moved(template, view.to_pixels)))
        box = Box.around(moved(template, view.to_pixels) if first is None else first)
        for size, turn in _CROPS:
            if (found := landmarks_in(frame, Box(box.centre, size * box.side, box.angle + turn))) is not None:
                points = moved(found * (1, 1, -1), np.linalg.inv(view.to_pixels))
                answers.append(points[twins] * FLIP if mirrored else points)
    if not answers:
        raise FacesimError("the features of its face are too faint to place; give --landmarks")
    points, inner = np.mean(answers, axis=0), inner_landmarks(template)
    points[:, 2] += np.nanmedian((view.under(moved(points, view.to_pixels)) - points)[inner, 2])
    return points


def place_landmarks(rough: np.ndarray, view: View, parts: np.ndarray, template: Head, given: list[int]) -> np.ndarray:
    """Landmarks (478, 3) on the skin, from the landmark model's. The irises' are left as they are.

    Those that a user has `given` are trusted as the margins are.
    """
    mesh, marks = view.mesh, template.landmarks
    skin, *eyeballs = (mesh.triangles[parts[mesh.triangles[:, 0]] == part] for part in (Part.SKIN, *EYES))
    seen = rough.copy()
    for lids, eyeball in zip(LIDS, eyeballs, strict=True):
        if len(eyeball) and is_flat(iris := mesh.vertices[np.unique(eyeball)]):
            seen[lids] = socket_rim(mesh.vertices, skin, iris, _shares(marks[lids]))
        else:
            seen[lids] = lid_margins(mesh.vertices, skin, eyeball, rough[lids], _shares(marks[lids]))
    seen[INNER_LIPS] = lip_margins(
        mesh.vertices, skin, rough[INNER_LIPS], rough[OUTER_LIPS], _shares(marks[INNER_LIPS])
    )
    for margins in (*LIDS, INNER_LIPS):  # a user's word overrules the shape
        if (
            np.linalg.norm((seen - rough)[np.intersect1d(margins, given).astype(int), :2], axis=1).max(initial=0)
            > _CLICK
        ):
            own = np.unique(margins)
            seen[own] = bent_to(
                seen, chosen := np.intersect1d(own, given).tolist(), rough[chosen], margins[0, [0, -1]]
            )[own]

    doubt = np.full(len(seen), MODEL_DOUBT)
    doubt[[*MARGINS, *given]] = MARGIN_DOUBT
    target = front_view(Mesh(mesh.vertices, np.vstack([skin, *eyeballs])))
    points = registered(marks, bare_view(template), target, seen, doubt)
    # Neighbours follow the last step onto the margins, so that none ends on the wrong side of one.
    pull = 1 / (cdist(points[:, :2], points[MARGINS, :2]) + 1e-5) ** 4
    points += pull @ (seen - points)[MARGINS] / (pull.sum(axis=1, keepdims=True) + 0.004**-4)
    placed = _onto_skin(points, Mesh(mesh.vertices, skin), marks)
    missing = np.linalg.norm((placed - points)[:, :2], axis=1) > _OFF_THE_MESH
    if missing[OUTER_LIPS].mean() > 0.2:
        raise FacesimError("its face has no mouth; use a mesh that reaches from the brows to the chin")
    points = np.where(missing[:, None], points, placed)  # muscles start where they would on a whole head
    points[MARGINS] = seen[MARGINS]
    return points


def _shares(contour: np.ndarray) -> np.ndarray:
    x = contour[..., 0]
    return (x - x[:, :1]) / (x[:, -1:] - x[:, :1])


def _onto_skin(points: np.ndarray, skin: Mesh, template: np.ndarray) -> np.ndarray:
    """Each landmark's place on the skin: along the line of sight, but at the outline, where that would graze."""
    view = portrait(skin, skin.vertices, np.eye(4), 700)
    hit = view.raster.triangle >= 0
    samples, triangle = view.surface[hit], view.raster.triangle[hit]
    rim = np.unique(skin.triangles[triangle])  # steep sides get few pixels
    normals = np.vstack(
        [area_normals(skin.vertices, skin.triangles[triangle]), vertex_normals(skin.vertices, skin.triangles)[rim]]
    )
    samples = np.vstack([samples, skin.vertices[rim]])

    placed = points.copy()
    inner = inner_landmarks(template)
    for chosen, depth_weight in ((inner, 0.15), (~inner, 0.5)):
        metric = np.array([1, 1, depth_weight])
        nearest = KDTree(samples * metric, balanced_tree=False).query(points[chosen] * metric)[1]
        slide = np.clip((points[chosen] - samples[nearest]) * (1, 1, 0), -2e-4, 2e-4)  # within the pixel
        normal = normals[nearest] / (np.linalg.norm(normals[nearest], axis=1, keepdims=True) + 1e-300)
        placed[chosen] = samples[nearest] + slide - normal * np.sum(slide * normal, axis=1, keepdims=True)
    return placed
