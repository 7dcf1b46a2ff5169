"""Where each point of the skin lies in its texture. All people share the default person's map."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from facesim.anatomy.bundled.makehuman import Person, recipe
from facesim.anatomy.bundled.skin import Skin, make_skin
from facesim.anatomy.raster import Raster, rasterise

SHAPE = (1280, 1536)
AXIS_Z = -0.07


@cache
def template() -> Skin:
    """The default person's skin, on which things are painted by position."""
    return make_skin(Person(**recipe()["default"]))


def azimuth(points: np.ndarray) -> np.ndarray:
    """Around the upright axis, from the nose towards the left ear [rad]."""
    return np.arctan2(points[..., 0], points[..., 2] - AXIS_Z)


def uv_of(points: np.ndarray) -> np.ndarray:
    """Texture coordinates (..., 2) of points (..., 3) on the template. The face gets most of the room."""
    x, y, z = np.moveaxis(points, -1, 0)
    elevation = np.arctan2(y + 0.02, np.hypot(x, z - AXIS_Z))
    height = y + 0.06 * np.maximum(elevation - 0.7, 0) - 0.06 * np.maximum(-elevation - 0.7, 0)
    around = azimuth(points)
    u = 0.5 + 0.497 * (around + 0.85 * np.sin(around)) / np.pi
    return np.stack([u, np.interp(height, [-0.3, -0.13, 0.08, 0.19], [1, 0.77, 0.08, 0])], axis=-1)


def texel_of(points: np.ndarray) -> np.ndarray:
    """Column and row (..., 2)."""
    return uv_of(points) * SHAPE[::-1] - 0.5


def corner_uv(triangles: np.ndarray) -> np.ndarray:
    """(triangle, 3, 2). At the back of the head, corners on the seam go with their triangle."""
    corners = template().vertices[triangles]
    corners[..., 0] += 1e-9 * np.sign(corners[..., 0].sum(axis=1, keepdims=True))
    return uv_of(corners)


def painted() -> np.ndarray:
    """Which of the skin's triangles wear this texture: not the shirt, nor the lining of the mouth and lids."""
    plan = template().layout
    return ~plan.clothed & (np.minimum(plan.lip_ring, plan.lid_ring - 0.5)[plan.triangles].mean(axis=1) > 0)


@dataclass(frozen=True)
class _Texels:
    corners: np.ndarray
    """The vertices around each texel of a map at half size, (row, column, 3)."""
    weights: np.ndarray


@cache
def _texels() -> _Texels:
    triangles = template().layout.triangles[painted()]
    corners = template().vertices[triangles]
    half = np.array(SHAPE) // 2
    outward = np.linalg.norm(corners - [0, -0.02, AXIS_Z], axis=2, keepdims=True)
    flat = np.concatenate([corner_uv(triangles) * half[::-1] - 0.5, outward], axis=2).reshape(-1, 3)
    raster = _without_gaps(rasterise(flat, np.arange(len(flat)).reshape(-1, 3), tuple(half)))
    return _Texels(triangles[raster.triangle], raster.barycentric.astype(np.float32))


def _without_gaps(raster: Raster) -> Raster:
    """Empty texels copy their nearest neighbour, so that filtering drags in no stray colour."""
    empty = raster.triangle < 0
    nearest = cv2.distanceTransformWithLabels(empty.astype(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)[1]
    source = nearest.astype(int) - 1
    return Raster(raster.triangle[~empty][source], raster.barycentric[~empty][source])


def spread(values: np.ndarray) -> np.ndarray:
    """Values at the skin's vertices (vertex, ...) as a map (row, column, ...), float32."""
    texels = _texels()
    half = np.einsum("rck,rck...->rc...", texels.weights, values.astype(np.float32)[texels.corners])
    return cv2.resize(half, SHAPE[::-1], interpolation=cv2.INTER_LINEAR)
