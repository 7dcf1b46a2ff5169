"""The skin and the bone beneath it, as heights over the chart."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from facesim.anatomy.chart import Layout
from facesim.anatomy.geometry import smoothstep
from facesim.anatomy.head import TEETH, Head, Part
from facesim.anatomy.raster import rasterise
from facesim.anatomy.tables import MM, Table

_PIXEL = 1 * MM
_VOXEL = 2.5 * MM
_THINNEST = 2 * MM


@dataclass(frozen=True, eq=False)
class Surfaces:
    origin: np.ndarray
    """The chart position of pixel (0, 0), (2,)."""
    skin: np.ndarray
    """r [m], (row, column)."""
    deep: np.ndarray
    """The underside of the tissue."""
    bone: np.ndarray
    """Skull, jaw and teeth, with the jaw shut. The tissue glides a little above it."""
    teeth: np.ndarray
    """Upper and lower, or NaN where there are none, (2, row, column)."""

    @classmethod
    def of(cls, head: Head, layout: Layout, sites: Table) -> Self:
        centre, half = layout.chart.extent
        reach = np.ceil(half / _PIXEL).astype(int) + 20
        origin = centre - reach * _PIXEL
        uv = origin + np.stack(np.meshgrid(*(np.arange(2 * n + 1) for n in reach)), axis=-1) * _PIXEL
        located = layout.chart.locate(head.vertices)

        skin = _outermost(head, located, (head.parts == Part.SKIN) & _in_view(head, layout, located), uv)
        for opening in layout.openings:
            skin[opening.distance(uv) < 0.4 * MM] = np.nan
        skin = _smoothed(skin, 1.2 * MM)

        size = layout.chart.size
        depth = size * MM * (layout.site_weights(sites, uv[::2, ::2]) @ [site["depth"] for site in sites.values()])
        depth = ndimage.zoom(depth, np.divide(skin.shape, depth.shape), order=1)
        near_eyes = 1 - smoothstep(np.minimum(*(eye.distance(uv) for eye in layout.eyes)) / (12 * MM))
        depth += near_eyes * (3 * MM - depth)
        clearance = MM * (1 + 1.5 * (1 - smoothstep(layout.mouth.distance(uv) / (25 * MM))))

        bone = _smoothed(skin - depth, 5 * MM * size) - clearance / 2
        teeth = np.array([_outermost(head, located, head.parts == p, uv) for p in TEETH])
        shortfall = ndimage.maximum_filter(np.nan_to_num(teeth - bone).max(axis=0).clip(0), 7)
        bone = _smoothed(np.minimum(bone + _smoothed(shortfall, 2 * MM), skin - _THINNEST - clearance), 2 * MM)
        return cls(origin, skin, np.minimum(bone + clearance, skin - _THINNEST), bone, teeth)

    def sample(self, surface: np.ndarray, uv: np.ndarray) -> np.ndarray:
        """One of the surfaces at chart positions (..., 2)."""
        pixels = np.moveaxis((uv - self.origin)[..., ::-1] / _PIXEL, -1, 0)
        return ndimage.map_coordinates(surface, pixels, order=1, mode="nearest")

    def bone_field(self, layout: Layout, around: np.ndarray) -> "BoneField":
        """The distance from the bone, wherever the points `around` (point, 3) can slide to."""
        low, high = around.min(axis=0) - 15 * MM, around.max(axis=0) + 15 * MM
        low[0] = -np.ceil(max(-low[0], high[0]) / _VOXEL) * _VOXEL - _VOXEL / 2  # the midline runs through cells
        high[0] = -low[0] + _VOXEL / 2
        axes = (np.arange(start, end, _VOXEL) for start, end in zip(low, high, strict=True))
        located = layout.chart.locate(np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1))
        slope = _smoothed(np.hypot(*np.gradient(self.bone, _PIXEL)), 3 * MM)
        height = located[..., 2] - self.sample(self.bone, located[..., :2])
        return BoneField(low, _VOXEL, (height / np.hypot(1, self.sample(slope, located[..., :2]))).astype(np.float32))


@dataclass(frozen=True, eq=False)
class BoneField:
    """Signed distance from the bone, on a grid in the head frame."""

    origin: np.ndarray
    """[m], (3,)."""
    pitch: float
    distance: np.ndarray
    """[m], (x, y, z); negative inside."""

    def at(self, points: np.ndarray) -> np.ndarray:
        """[m], (point,)."""
        return ndimage.map_coordinates(self.distance, ((points - self.origin) / self.pitch).T, float, 1, "nearest")

    def slope(self, points: np.ndarray) -> np.ndarray:
        """The distance's gradient, which is close to the unit normal, (point, 3)."""
        steps = np.eye(3) * 1e-6
        return np.column_stack([self.at(points + step) - self.at(points - step) for step in steps]) / 2e-6


def _in_view(head: Head, layout: Layout, located: np.ndarray) -> np.ndarray:
    """Leave out the back of the head, where the chart wraps round, and the shoulders."""
    chart = layout.chart
    return (head.vertices[:, 2] > chart.axis_z - 0.025 * chart.size) & (located[:, 2] < 0.135 * chart.size)


def _outermost(head: Head, located: np.ndarray, chosen: np.ndarray, uv: np.ndarray) -> np.ndarray:
    """r of the chosen vertices' surface at each pixel, or NaN."""
    triangles = head.triangles[chosen[head.triangles].all(axis=1)]
    points = np.column_stack([(located[:, :2] - uv[0, 0]) / _PIXEL, located[:, 2]])
    return rasterise(points, triangles, (len(uv), uv.shape[1])).interpolate(triangles, located[:, 2])


def _smoothed(heights: np.ndarray, sigma: float) -> np.ndarray:
    """Blurred, with the gaps (NaN) bridged from ever farther around them."""
    known = np.isfinite(heights)
    total, weight = np.zeros_like(heights), np.zeros_like(heights)
    for level, width in enumerate([1] if known.all() else [1, 3, 12]):
        total += 1e-3**level * ndimage.gaussian_filter(
            np.where(known, heights, 0), width * sigma / _PIXEL, mode="nearest"
        )
        weight += 1e-3**level * ndimage.gaussian_filter(known * 1.0, width * sigma / _PIXEL, mode="nearest")
    return (total + 1e-10 * np.nanmedian(heights)) / (weight + 1e-10)
