"""What a depth scanner would make of a head: one sheet, with sealed lips and carved eyes."""

import numpy as np

from facesim.anatomy.head import Part
from facesim.anatomy.raster import rasterise


def grid_triangles(rows, columns):
    index = np.arange(rows * columns).reshape(rows, columns)
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def front_of(head, step):
    """A regular grid of points (point, 3) on the head's front, as a depth scanner gives, and its triangles."""
    y, x = np.mgrid[-0.125:0.09:step, -0.072:0.072:step]
    triangles = head.triangles[head.parts[head.triangles[:, 0]] != Part.HAIR]
    raster = rasterise((head.vertices - (x[0, 0], y[0, 0], 0)) / step, triangles, x.shape)
    z = raster.interpolate(triangles, head.vertices[:, 2], -1.0)
    closed = np.maximum(z, np.minimum(np.roll(z, 1, axis=0), np.roll(z, -1, axis=0)))
    points, grid = np.column_stack([x.ravel(), y.ravel(), closed.ravel()]), grid_triangles(*x.shape)
    return points, grid[(points[grid, 2] > -0.06).all(axis=1)]
