"""The points at which a face is tracked, laid out once on the bundled head: its 478 landmarks, then a grid of nodes.

The grid is the flow's. Two of its rows run along the edges of the lips, so that the mouth opens between them.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from facesim.anatomy import contours
from facesim.anatomy.bundled import bundled_head
from facesim.anatomy.head import EYES, Head, Part
from facesim.anatomy.raster import rasterise
from facesim.archive import Arrays, cached
from facesim.facs import SIDES
from facesim.vision.flow import CELL

ROWS, COLUMNS = 32, 24
CUT = 23
"""The first row of the lower lip."""
LANDMARKS, NODES = slice(0, 478), slice(478, 478 + ROWS * COLUMNS)

LIDS = np.array(
    [index for side in SIDES for lid in (contours.UPPER_LID, contours.LOWER_LID) for index in lid[side][2:-2]]
)
INNER_LIPS = np.array(contours.INNER_LIPS)
OUTER_LIPS = np.array(contours.OUTER_LIPS)
BROWS = np.array(
    [index for side in SIDES for edge in (contours.BROW_TOP, contours.BROW_BOTTOM) for index in edge[side]]
)
EYE_CORNERS = np.array([263, 362, 33, 133])
"""The left eye's outer and inner corner, then the right eye's."""
_NOSE = (168, 197, 4, 2, 98, 327, 129, 358)
_SKIN = (151, 104, 333, 50, 280, 116, 345, 207, 427, 210, 430, 200, 175, 140, 369)
GUIDES = np.concatenate([LIDS, INNER_LIPS, OUTER_LIPS, BROWS, EYE_CORNERS, _NOSE, _SKIN])
"""The landmarks that the filter is given."""

AREAS = {
    "eye": (0.032, 0.004),
    "cheek": (0.048, -0.040),
    "nose": (0.009, -0.030),
    "mouth": (0.017, -0.070),
    "chin": (0.014, -0.099),
}
"""The parts of each side of a face that can be hidden one by one, and their centres on the left [m]."""

_RASTER = 0.0004  # [m/px]


@dataclass(frozen=True, eq=False)
class Template:
    points: np.ndarray
    """On the bundled head [m], (point, 3)."""
    normals: np.ndarray
    """(point, 3)."""
    corners: np.ndarray
    """The head's vertices that carry each point, (point, 3)."""
    weights: np.ndarray
    """(point, 3)."""
    areas: np.ndarray
    """Of each point, as an index into (side, area) flattened, (point,)."""
    mask: np.ndarray
    """The pixels of the grid's image that show skin and lips, not the eyes, the mouth's inside or the backdrop."""
    usable: np.ndarray
    """The nodes that lie among those pixels, (node,) bool."""
    triangles: np.ndarray
    """Over the points, for drawing, (triangle, 3)."""
    nodes_from_landmarks: np.ndarray
    """Interpolates a change of shape, (node, 478)."""
    nodes_from_guides: np.ndarray
    """Interpolates a motion, (guide, node)."""
    guides_from_nodes: np.ndarray
    """Interpolates a motion, (node, guide)."""
    twins: np.ndarray
    """Each landmark's mirror image, (478,)."""


@cache
def template() -> Template:
    return Template(**cached("template", lambda: _lay_out(bundled_head())))


def area_centres() -> np.ndarray:
    """[m], (side, area, 2)."""
    return np.array(list(AREAS.values())) * np.array([[[1, 1]], [[-1, 1]]])


def interpolation(known: np.ndarray, wanted: np.ndarray, reach: float, noise: float) -> np.ndarray:
    """The weights (wanted, known) of a smooth field through values at known points, which fades `reach` from them."""

    def kernel(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        distance = np.sqrt(np.maximum((a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T, 0)) / reach
        return (1 + distance) * np.exp(-distance) + 1 + a @ b.T / 0.01

    known, wanted = known.astype(float), wanted.astype(float)
    weights = np.linalg.solve(kernel(known, known) + noise * np.eye(len(known)), kernel(known, wanted))
    return weights.T.astype(np.float32)


def _lay_out(head: Head) -> Arrays:
    from facesim.anatomy.bundled.skin import landmark_twins

    skin = head.triangles_of(Part.SKIN)
    grid = _grid(head.landmarks)
    corners, weights = (
        np.vstack(pair) for pair in zip(_bind_landmarks(head), _bind_nodes(head, skin, grid), strict=True)
    )
    points = np.einsum("pk,pkx->px", weights, head.vertices[corners])
    points[LANDMARKS] = head.landmarks
    points[NODES, :2] = grid.reshape(2, -1).T
    mask = _mask(head.landmarks, grid)
    usable = cv2.resize(mask, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA).ravel() > 0.3
    apart = with_lips_apart(points)
    nearness = (
        np.exp(-0.5 * ((apart[NODES, None] - apart[GUIDES]) ** 2).sum(axis=2) / 0.004**2) * usable[:, None] + 1e-30
    )
    return {
        "points": points.astype(np.float32),
        "normals": _normals(points),
        "corners": corners,
        "weights": weights.astype(np.float32),
        "areas": np.linalg.norm(points[:, None, :2] - area_centres().reshape(-1, 2), axis=2).argmin(axis=1),
        "mask": mask,
        "twins": landmark_twins(),
        "usable": usable,
        "triangles": _triangles(usable),
        "nodes_from_landmarks": interpolation(apart[LANDMARKS], apart[NODES], 0.02, 0.003),
        "nodes_from_guides": np.ascontiguousarray(interpolation(apart[GUIDES], apart[NODES], 0.012, 0.1).T),
        "guides_from_nodes": np.where((share := nearness / nearness.sum(axis=0)) > 1e-6, share, 0).astype(np.float32),
    }


def _grid(landmarks: np.ndarray) -> np.ndarray:
    """The nodes' x and y [m], (2, row, column). Columns run to the subject's left, as in a picture."""
    x = 0.082 * np.sin(np.linspace(-0.85, 0.85, COLUMNS))
    seam = np.interp(x, *landmarks[list(contours.UPPER_LIP_INNER), :2].T)
    half_gap = np.interp(abs(x), landmarks[308, 0] + np.array([0, 0.01]), [0.0012, 0.0024])
    above = np.linspace(0, 1, CUT)[::-1, None] ** 1.08
    below = np.linspace(0, 1, ROWS - CUT)[:, None] ** 1.1
    top, bottom = landmarks[10, 1] - 0.005, landmarks[152, 1] + 0.004
    y = np.vstack([(seam + half_gap) * (1 - above) + top * above, (seam - half_gap) * (1 - below) + bottom * below])
    return np.stack(np.broadcast_arrays(x, y))


def _bind_nodes(head: Head, skin: np.ndarray, grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What is seen of the face from the front at each node, or where that is the neck or an eye, the nearest skin."""
    low = grid.min(axis=(1, 2)) - 0.01
    shape = tuple(((grid.max(axis=(1, 2)) + 0.01 - low) / _RASTER).astype(int)[::-1])
    eyes = head.triangles_of(*EYES)
    triangles = np.vstack([skin, eyes])
    raster = rasterise((head.vertices - [*low, 0]) / _RASTER, triangles, shape)
    outline = np.zeros(shape, np.uint8)
    cv2.fillPoly(outline, [((head.landmarks[list(contours.OVAL), :2] - low) / _RASTER).astype(np.int32)], 1)
    on_skin = (raster.triangle >= 0) & (raster.triangle < len(skin)) & (cv2.erode(outline, np.ones((9, 9))) > 0)
    _, nearest = cv2.distanceTransformWithLabels(
        (~on_skin).astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    column, row = np.rint((grid.reshape(2, -1) - low[:, None]) / _RASTER).astype(int)
    chosen = nearest[row, column] - 1
    return triangles[raster.triangle[on_skin][chosen]], raster.barycentric[on_skin][chosen]


def _bind_landmarks(head: Head) -> tuple[np.ndarray, np.ndarray]:
    """Each landmark's three nearest skin vertices. On a lip, those of the other lip do not count."""
    candidates = np.flatnonzero(
        (head.parts == Part.SKIN) & (head.vertices[:, 2] > -0.07) & (head.vertices[:, 1] > -0.14)
    )
    vertices = head.vertices[candidates]
    distance = np.linalg.norm(head.landmarks[:, None] - vertices, axis=2)
    side = np.sign(_over_seam(head.landmarks, head.landmarks))
    side[list(contours.UPPER_LIP_INNER)], side[list(contours.LOWER_LIP_INNER)] = 1, -1
    side[abs(head.landmarks[:, 0]) >= head.landmarks[308, 0] - 1e-4] = 0
    distance[side[:, None] * _over_seam(vertices, head.landmarks) < 0] = np.inf
    nearest = np.argpartition(distance, 3, axis=1)[:, :3]
    weights = 1 / (np.take_along_axis(distance, nearest, axis=1) + 1e-4) ** 2
    return candidates[nearest], weights / weights.sum(axis=1, keepdims=True)


def _over_seam(points: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """The height [m] of points (point, 3) above the line where the lips meet."""
    seam = (landmarks[list(contours.UPPER_LIP_INNER), :2] + landmarks[list(contours.LOWER_LIP_INNER), :2]) / 2
    return points[:, 1] - np.interp(points[:, 0], *seam.T)


def with_lips_apart(points: np.ndarray) -> np.ndarray:
    """Flat coordinates (point, 3), the third of which keeps the lips from counting as each other's neighbours."""
    height = _over_seam(points, points[LANDMARKS])
    side = np.sign(height)
    side[list(contours.UPPER_LIP_INNER)], side[list(contours.LOWER_LIP_INNER)] = 1, -1
    across = np.sqrt(np.maximum(1 - (points[:, 0] / points[308, 0]) ** 2, 0))
    return np.column_stack([points[:, :2], 0.012 * side * across * np.exp(-abs(height) / 0.03)])


def _mask(landmarks: np.ndarray, grid: np.ndarray) -> np.ndarray:
    pixels = np.stack([cv2.resize(coordinate, None, fx=CELL, fy=CELL) for coordinate in grid], axis=-1)

    def depth_in(outline: list[int], shift: float = 0.0) -> np.ndarray:
        polygon = (landmarks[outline, :2] + [0, shift]).astype(np.float32) * 1000
        depths = [cv2.pointPolygonTest(polygon, pixel, True) for pixel in (pixels.reshape(-1, 2) * 1000).tolist()]
        return np.reshape(depths, pixels.shape[:2]) / 1000

    mask = depth_in(list(contours.OVAL)) > 0.005
    for side in SIDES:
        mask &= depth_in(contours.EYE[side], 0.002) < -0.003
    band = slice(CUT * CELL - CELL // 2, CUT * CELL + CELL // 2)
    mask[band] &= abs(pixels[band, :, 0]) > landmarks[308, 0] - 0.001
    edge = CELL // 2
    return np.pad(mask[edge:-edge, edge:-edge], edge).astype(np.float32)


def _normals(points: np.ndarray) -> np.ndarray:
    """Of the face's overall form, (point, 3): a landmark takes its nearest node's."""
    nodes = cv2.GaussianBlur(points[NODES].reshape(ROWS, COLUMNS, 3), (3, 3), 0.7, borderType=cv2.BORDER_REPLICATE)
    normals = np.cross(*np.gradient(nodes, axis=(0, 1))).reshape(-1, 3)
    nearest = np.linalg.norm(points[:, None, :2] - points[NODES, :2], axis=2).argmin(axis=1)
    return (normals / np.linalg.norm(normals, axis=1, keepdims=True))[nearest].astype(np.float32)


def _triangles(usable: np.ndarray) -> np.ndarray:
    index = np.arange(ROWS * COLUMNS).reshape(ROWS, COLUMNS)
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    left = np.arange(COLUMNS - 1)[:, None] >= COLUMNS // 2
    halves = [
        np.where(left, np.dstack(one), np.dstack(other))
        for one, other in (((a, b, c), (a, b, d)), ((a, c, d), (b, c, d)))
    ]
    triangles = np.stack(halves)
    keep = usable[triangles].all(axis=-1)
    keep[:, CUT - 1, COLUMNS // 2 - 5 : COLUMNS // 2 + 4] = False  # the mouth
    return triangles[keep] + NODES.start
