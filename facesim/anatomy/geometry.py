"""Small measures of meshes and curves that modelling, rigging and shading share."""

import numpy as np
from numpy.typing import ArrayLike


def smoothstep(x: np.ndarray) -> np.ndarray:
    x = np.clip(x, 0, 1)
    return x * x * (3 - 2 * x)


def fade(start: ArrayLike, end: ArrayLike, value: ArrayLike) -> np.ndarray:
    """0 at `start`, rising gently to 1 at `end`, which may be the smaller."""
    return smoothstep(np.subtract(value, start) / np.subtract(end, start))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-20)


def sum_by(index: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Rows of `values` (row, column) added up by `index` (row,), (count, column)."""
    return np.column_stack([np.bincount(index, column, count) for column in values.T])


def sides_of(triangles: np.ndarray) -> np.ndarray:
    """The ends of each triangle's three sides, in its own direction, (3 * triangle, 2)."""
    return triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)


def area_normals(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Normals as long as twice their triangle's area, (triangle, 3)."""
    a, b, c = vertices[triangles.T]
    return np.cross(b - a, c - a)


def vertex_normals(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Weighted by area, (vertex, 3)."""
    return unit(sum_by(triangles.ravel(), np.repeat(area_normals(vertices, triangles), 3, axis=0), len(vertices)))


def vertex_areas(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """A third of the area of the triangles around each vertex, (vertex,)."""
    doubled = np.linalg.norm(area_normals(vertices, triangles), axis=1)
    return np.bincount(triangles.ravel(), doubled.repeat(3), len(vertices)) / 6


def curve_through(points: ArrayLike, at: ArrayLike) -> np.ndarray:
    """A Catmull-Rom curve through evenly spaced points (point, k), at positions (...) from 0 to 1, (..., k)."""
    knots = np.asarray(points, float)
    knots = np.concatenate([[2 * knots[0] - knots[1]], knots, [2 * knots[-1] - knots[-2]]])
    along = np.asarray(at) * (len(knots) - 3)
    span = np.clip(along.astype(int), 0, len(knots) - 4)
    t = (along - span)[..., None]
    a, b, c, d = (knots[span + k] for k in range(4))
    return b + t / 2 * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))
