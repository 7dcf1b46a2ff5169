"""A depth buffer in NumPy: which triangle lies in front at each pixel. It needs no GL."""

from dataclasses import dataclass

import numpy as np

_SAMPLES_AT_ONCE = 1 << 21


@dataclass(frozen=True)
class Raster:
    triangle: np.ndarray
    """Index of the nearest triangle, or -1, (row, column)."""
    barycentric: np.ndarray
    """(row, column, 3)."""

    def interpolate(self, triangles: np.ndarray, values: np.ndarray, background: float = np.nan) -> np.ndarray:
        """Values (vertex, ...) as an image (row, column, ...)."""
        hit = self.triangle >= 0
        image = np.full(self.triangle.shape + values.shape[1:], background)
        image[hit] = np.einsum("pk,pk...->p...", self.barycentric[hit], values[triangles[self.triangle[hit]]])
        return image


def rasterise(points: np.ndarray, triangles: np.ndarray, shape: tuple[int, int]) -> Raster:
    """Draw points (vertex, 3), given as column, row and nearness. Pixel centres lie at whole numbers."""
    corners = points[triangles]
    low = np.maximum(np.ceil(corners[..., :2].min(axis=1)), 0).astype(int)
    size = np.maximum(np.minimum(np.floor(corners[..., :2].max(axis=1)), np.array(shape[::-1]) - 1) + 1 - low, 0)
    size = size.astype(int)
    first, second = (corners[:, k, :2] - corners[:, 0, :2] for k in (1, 2))
    area = first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]
    counts = size.prod(axis=1) * (area != 0)

    nearest = np.full(shape[0] * shape[1], -np.inf)
    front, weights = np.full(nearest.size, -1), np.zeros((nearest.size, 3))
    ends = np.cumsum(counts)
    cuts = np.searchsorted(ends, np.arange(_SAMPLES_AT_ONCE, counts.sum(), _SAMPLES_AT_ONCE))
    for batch in np.split(np.arange(len(triangles)), cuts):
        owner = np.repeat(batch, counts[batch])
        within = np.arange(len(owner)) - np.repeat(np.cumsum(counts[batch]) - counts[batch], counts[batch])
        row, column = np.divmod(within, size[owner, 0])
        row, column = row + low[owner, 1], column + low[owner, 0]
        x, y = column - corners[owner, 0, 0], row - corners[owner, 0, 1]
        b = (x * second[owner, 1] - y * second[owner, 0]) / area[owner]
        c = (y * first[owner, 0] - x * first[owner, 1]) / area[owner]
        inside = (b >= -1e-9) & (c >= -1e-9) & (b + c <= 1 + 1e-9)
        owner, pixel = owner[inside], (row * shape[1] + column)[inside]
        barycentric = np.column_stack([1 - b[inside] - c[inside], b[inside], c[inside]])
        nearness = (barycentric * corners[owner, :, 2]).sum(axis=1)
        np.maximum.at(nearest, pixel, nearness)
        wins = nearness == nearest[pixel]
        front[pixel[wins]], weights[pixel[wins]] = owner[wins], barycentric[wins]
    return Raster(front.reshape(shape), weights.reshape(*shape, 3))
