"""Small measures of meshes and curves that modelling and shading share."""

import numpy as np
from numpy.typing import ArrayLike

from facesim.anatomy.chart import smoothstep


def fade(start: ArrayLike, end: ArrayLike, value: ArrayLike) -> np.ndarray:
    """0 at `start`, rising gently to 1 at `end`, which may be the smaller."""
    return smoothstep(np.subtract(value, start) / np.subtract(end, start))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-20)


def sum_by(index: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Rows of `values` (row, column) added up by `index` (row,), (count, column)."""
    return np.column_stack([np.bincount(index, column, count) for column in values.T])


def vertex_normals(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Weighted by area, (vertex, 3)."""
    a, b, c = vertices[triangles.T]
    return unit(sum_by(triangles.ravel(), np.repeat(np.cross(b - a, c - a), 3, axis=0), len(vertices)))


def curve_through(points: ArrayLike, at: ArrayLike) -> np.ndarray:
    """A Catmull-Rom curve through evenly spaced points (point, k), at positions (...) from 0 to 1, (..., k)."""
    knots = np.asarray(points, float)
    knots = np.concatenate([[2 * knots[0] - knots[1]], knots, [2 * knots[-1] - knots[-2]]])
    along = np.asarray(at) * (len(knots) - 3)
    span = np.clip(along.astype(int), 0, len(knots) - 4)
    t = (along - span)[..., None]
    a, b, c, d = (knots[span + k] for k in range(4))
    return b + t / 2 * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))
