"""A flat map of the face, on which tissue and muscles are laid out.

Rays leave an upright axis inside the head: level between the mouth and the brows, fanning out above and below.
A point is (u, v, r): across and up the map, and out along its ray, all in metres.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from facesim.anatomy import contours
from facesim.anatomy.geometry import smoothstep
from facesim.anatomy.head import Head

# Landmarks along the upper and the lower margin, from the subject's right to left.
MOUTH = (list(contours.UPPER_LIP_INNER), list(contours.LOWER_LIP_INNER))
LEFT_EYE = (list(contours.UPPER_LID["left"][::-1]), list(contours.LOWER_LID["left"][::-1]))
RIGHT_EYE = (list(contours.UPPER_LID["right"]), list(contours.LOWER_LID["right"]))

_USUAL_EYE_SPAN = 0.092  # between the outer corners [m]
_SLIT = 0.0006  # closed lips are drawn this far apart, so that each has a margin of its own [m]


@dataclass(frozen=True)
class Chart:
    size: float
    """Of this head, over a usual adult's."""
    bottom: float
    """Height at which the rays start to fan downward [m]."""

    @classmethod
    def of(cls, head: Head) -> Self:
        size = float(head.landmarks[263, 0] - head.landmarks[33, 0]) / _USUAL_EYE_SPAN
        return cls(size, float(head.landmarks[14, 1]) - 0.008 * size)

    @property
    def radius(self) -> float:
        """At this distance from the axis the map is true to scale [m]."""
        return 0.08 * self.size

    @property
    def top(self) -> float:
        return 0.012 * self.size

    @property
    def axis_z(self) -> float:
        return -0.06 * self.size

    def locate(self, points: np.ndarray) -> np.ndarray:
        """(u, v, r) (..., 3) of points (..., 3) in the head frame."""
        x, y, z = np.moveaxis(np.asarray(points, float), -1, 0)
        level = np.clip(y, self.bottom, self.top)
        away = np.hypot(x, z - self.axis_z)
        elevation = np.arctan2(y - level, away)
        u = self.radius * np.arctan2(x, z - self.axis_z) * np.cos(elevation)
        return np.stack([u, level + self.radius * elevation, np.hypot(away, y - level)], axis=-1)

    def point(self, uv: np.ndarray, r: np.ndarray) -> np.ndarray:
        """The points (..., 3) at distances r (...,) along the rays of uv (..., 2)."""
        level = np.clip(uv[..., 1], self.bottom, self.top)
        elevation = (uv[..., 1] - level) / self.radius
        azimuth = uv[..., 0] / (self.radius * np.cos(elevation))
        away = r * np.cos(elevation)
        x, z = away * np.sin(azimuth), self.axis_z + away * np.cos(azimuth)
        return np.stack([x, level + r * np.sin(elevation), z], axis=-1)

    @property
    def extent(self) -> tuple[np.ndarray, np.ndarray]:
        """Centre and half-axes (2,) of the rounded patch that carries tissue: scalp to throat, and ear to ear."""
        low, high = self.bottom - 1.05 * self.radius, self.top + 1.0 * self.radius
        return np.array([0, (low + high) / 2]), np.array([1.36 * self.radius, (high - low) / 2])

    def outwardness(self, uv: np.ndarray) -> np.ndarray:
        """0 at the middle of the patch and 1 on its rim, (...,)."""
        centre, half = self.extent
        return (np.abs((uv - centre) / half) ** 2.4).sum(axis=-1) ** (1 / 2.4)


@dataclass(frozen=True, eq=False)
class Opening:
    """The mouth or an eye on the chart: two margins that meet at the corners."""

    u: np.ndarray
    """Rising, (station,)."""
    upper: np.ndarray
    """v, (station,)."""
    lower: np.ndarray
    gap: np.ndarray
    """The true height of the opening, which is zero where it is shut [m], (station,)."""

    @classmethod
    def of(cls, landmarks: np.ndarray, margins: tuple[list[int], list[int]], spacing: float) -> Self:
        """From landmarks on the chart (478, 3). The mouth gets a station on the midline."""
        start, end = landmarks[margins[0][0], 0], landmarks[margins[0][-1], 0]
        stops = [start, 0.0, end] if start < 0 < end else [start, end]
        runs = [
            np.linspace(a, b, max(round((b - a) / spacing), 2) + 1)[1:] for a, b in zip(stops, stops[1:], strict=False)
        ]
        u = np.concatenate([[start], *runs])
        upper, lower = (np.interp(u, np.sort(landmarks[m, 0]), landmarks[m, 1]) for m in margins)
        gap = np.maximum(upper - lower, 0)
        half = np.maximum(gap, _SLIT) / 2
        half[[0, -1]] = 0
        return cls(u, (upper + lower) / 2 + half, (upper + lower) / 2 - half, gap)

    def margins(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """v of the upper and of the lower margin; beyond the corners, the corner's."""
        return np.interp(u, self.u, self.upper), np.interp(u, self.u, self.lower)

    def spans(self, u: np.ndarray) -> np.ndarray:
        return (u > self.u[0]) & (u < self.u[-1])

    def height(self, uv: np.ndarray) -> np.ndarray:
        """How far above the upper margin (positive) or below the lower (negative); zero between them."""
        upper, lower = self.margins(uv[..., 0])
        return uv[..., 1] - np.clip(uv[..., 1], lower, upper)

    def distance(self, uv: np.ndarray) -> np.ndarray:
        return np.hypot(self.height(uv), uv[..., 0] - np.clip(uv[..., 0], self.u[0], self.u[-1]))

    def lowerness(self, uv: np.ndarray) -> np.ndarray:
        """1 below the opening and 0 above. It jumps across the opening, and turns smoothly round its corners."""
        half = (self.u[-1] - self.u[0]) / 2
        across = np.abs(uv[..., 0] - self.u[0] - half) / half
        below = uv[..., 1] < np.mean(self.margins(uv[..., 0]), axis=0)
        elliptic_angle = np.arccosh(across + 1j * np.abs(self.height(uv)) / half).imag
        return smoothstep(0.5 + np.where(below, 0.8, -0.8) * np.sin(elliptic_angle))


@dataclass(frozen=True, eq=False)
class Layout:
    """A head's landmarks and openings on its chart."""

    chart: Chart
    landmarks: np.ndarray
    """(478, 3)."""
    mouth: Opening
    eyes: tuple[Opening, Opening]
    """Left, then right."""
    spacing: float
    """Between lattice columns at the lips [m]. Elsewhere it is in proportion."""

    @classmethod
    def of(cls, head: Head, spacing: float) -> Self:
        chart = Chart.of(head)
        landmarks, spacing = chart.locate(head.landmarks), spacing * chart.size
        left, right = (Opening.of(landmarks, eye, 0.8 * spacing) for eye in (LEFT_EYE, RIGHT_EYE))
        return cls(chart, landmarks, Opening.of(landmarks, MOUTH, spacing), (left, right), spacing)

    @property
    def openings(self) -> tuple[Opening, ...]:
        return self.mouth, *self.eyes

    def site_weights(self, sites: dict, uv: np.ndarray) -> np.ndarray:
        """Weights (..., site) that interpolate a property from the named sites of both sides."""
        places = self.landmarks[[site["landmark"] for site in sites.values()], :2]
        squared = ((uv[..., None, None, :] - places) ** 2).sum(axis=-1)
        weights = ((squared + (0.008 * self.chart.size) ** 2) ** -3).sum(axis=-1)
        weights /= [1 + (left == right) for left, right in (site["landmark"] for site in sites.values())]
        return weights / weights.sum(axis=-1, keepdims=True)
