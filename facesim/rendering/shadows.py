"""How much of each light reaches each vertex: soft shadows, the dark of the mouth, and the shade under the lids."""

import numpy as np
from scipy import sparse

from facesim.anatomy import contours
from facesim.anatomy.geometry import fade, unit
from facesim.anatomy.head import TEETH, Head, Part
from facesim.anatomy.neck import head_size

KEY = unit(np.array([-0.40, 0.56, 0.78]))
FILL = unit(np.array([0.70, 0.02, 0.72]))
LIGHTS = np.array([KEY, FILL])
"""Towards the key and the fill light, (2, 3). They stand still while the head turns."""

_DIRECTIONS = 96
_CELL = 0.0017  # of the depth maps, on a head of usual size [m]
_SAMPLES = 130_000


class Shadows:
    """What each vertex can see is found once, at rest. Only the mouth and the eyes are followed as they open."""

    def __init__(self, head: Head, normals: np.ndarray, casting: np.ndarray, lights: np.ndarray) -> None:
        """`casting` (triangle,) says which triangles block light."""
        self._lights = lights
        self._size = size = head_size(head)
        self._directions = _spread_directions()
        self._facing = (np.maximum(normals @ self._directions.T, 0) + 1e-3).astype(np.float32)
        self._seen = self._facing * _smoothed(head, _visible(head, normals, casting, self._directions, size))
        self._ambient = self._seen.sum(axis=1) / self._facing.sum(axis=1)
        self._seen *= (0.15 + 0.85 * fade(0.05, 0.5, self._ambient))[:, None]  # nostrils and other hollows
        self._rotation, self._outside = np.zeros((3, 3)), np.zeros((len(normals), 3), np.float32)

        self._lips = _Opening(head, contours.UPPER_LIP_INNER, contours.LOWER_LIP_INNER)
        x, y, z = head.vertices.T
        at_seam = np.abs(y - self._lips.heights(head.vertices, x)[0]) < 0.004 * size
        hidden = self._ambient < np.where(at_seam & (np.abs(x) < head.landmarks[308, 0]), 0.6, 0.3)
        enclosed = hidden & (np.abs(x) < 0.045 * size) & (z > -0.06 * size) & (head.parts == Part.SKIN)
        behind_lips = (y < head.landmarks[2, 1] - 0.008 * size) & (y > head.landmarks[152, 1])
        self._mouth = np.flatnonzero(enclosed & behind_lips | np.isin(head.parts, TEETH))
        from_eyes = np.linalg.norm(head.vertices[:, None] - head.eye_centres, axis=2) - head.eye_radii
        self._sockets = np.flatnonzero(from_eyes.min(axis=1) < 0.004 * size)  # wet, and bared as the lids move
        self._overhung = np.where(head.parts[self._mouth] == Part.LOWER_TEETH, 0.72, 1.0)
        self._eyes = [
            (np.flatnonzero(head.parts == part), _Opening(head, contours.UPPER_LID[side], contours.LOWER_LID[side]))
            for side, part in (("left", Part.EYE_LEFT), ("right", Part.EYE_RIGHT))
        ]

    def light(self, vertices: np.ndarray, rotation: np.ndarray) -> np.ndarray:
        """The share of the key, the fill and the ambient light (vertex, 3), for a head turned by a rotation (3, 3)."""
        if np.abs(rotation - self._rotation).max() > 0.01:
            lobes = np.exp((self._directions @ rotation.T @ self._lights.T - 1) * [13, 7]).astype(np.float32)
            self._rotation, self._outside[:, 2] = rotation, self._ambient
            self._outside[:, :2] = (self._seen @ lobes) / (self._facing @ lobes)
        light = self._outside.copy()
        light[self._sockets] = np.maximum(light[self._sockets], 0.33)
        light[self._mouth] = np.maximum(light[self._mouth], self._in_mouth(vertices)[:, None])
        for eyeball, lids in self._eyes:
            x, y, _ = vertices[eyeball].T
            upper, lower = lids.heights(vertices, x)
            under_lid = fade(-0.0005 * self._size, 0.0065 * self._size, upper - y)
            light[eyeball] = ((0.24 + 0.66 * under_lid) * (0.55 + 0.45 * fade(0, 0.009, upper - lower)))[:, None]
        return light

    def _in_mouth(self, vertices: np.ndarray) -> np.ndarray:
        """Light reaches deeper the wider the lips part, and the upper lip shades what is just behind it."""
        x, y, z = vertices[self._mouth].T
        upper, lower = self._lips.heights(vertices, x)
        gap = max(float((upper - lower).max(initial=0)), 0.0)
        depth = np.maximum(self._lips.front(vertices) - z, 0) / (0.018 * self._size + 0.25 * gap)
        shade = 0.5 + 0.5 * fade(-0.002, 0.0035, upper - y)
        return fade(-0.0005, 0.005, gap) * shade * self._overhung * (0.07 + 0.93 / (1 + depth**4))


class _Opening:
    """The margins of the lips or of two lids, followed by the skin vertices nearest their landmarks."""

    def __init__(self, head: Head, upper: tuple[int, ...], lower: tuple[int, ...]) -> None:
        self._margins = []
        for contour, away in ((upper, 0.0012), (lower, -0.0012)):  # looking a little away keeps closed lips apart
            points = head.landmarks[list(contour)]
            points = points[np.argsort(points[:, 0])]
            nearest = head.nearest_skin(points + [0, away, 0])
            self._margins.append((nearest, points - head.vertices[nearest]))

    def heights(self, vertices: np.ndarray, x: np.ndarray) -> list[np.ndarray]:
        """Of the upper and the lower margin, at each x."""
        return [np.interp(x, *(vertices[nearest] + offsets)[:, :2].T) for nearest, offsets in self._margins]

    def front(self, vertices: np.ndarray) -> float:
        return float(np.mean([(vertices[nearest] + offsets)[:, 2].max() for nearest, offsets in self._margins]))


def _spread_directions() -> np.ndarray:
    """Evenly over the sphere, in mirrored pairs, (direction, 3)."""
    count = _DIRECTIONS // 2
    y = 1 - (2 * np.arange(count) + 1) / count
    turn = np.pi * ((np.arange(count) * 0.618034 + 0.3) % 1)
    half = np.column_stack([np.sqrt(1 - y**2) * np.sin(turn), y, np.sqrt(1 - y**2) * np.cos(turn)])
    return np.concatenate([half, half * [-1, 1, 1]])


def _visible(head: Head, normals: np.ndarray, casting: np.ndarray, directions: np.ndarray, size: float) -> np.ndarray:
    """Whether each vertex sees the sky in each direction, by depth maps of points strewn on the surface."""
    corners = head.vertices[head.triangles[casting]]
    corners = corners[np.linalg.norm(corners[:, 0], axis=1) < 0.25 * size]
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    areas *= np.where((corners[:, 0, 1] > -0.14 * size) & (corners[:, 0, 2] > -0.09 * size), 1, 0.3)
    steps = np.arange(_SAMPLES)
    chosen = np.searchsorted(np.cumsum(areas), (steps + 0.5) / _SAMPLES * areas.sum())
    a, b = np.sqrt(steps * 0.754878 % 1), steps * 0.569840 % 1
    samples = np.einsum("ks,skx->xs", np.stack([1 - a, a * b, a - a * b]), corners[chosen])

    side = 320
    points = np.hstack([samples, (head.vertices + normals * 0.75 * _CELL * size).T]) / (_CELL * size)
    points = points.astype(np.float32)
    visible = np.empty((len(directions), len(normals)), np.float32)
    for k, direction in enumerate(directions):
        across = unit(np.cross([0, 1, 0], direction))
        u, v, nearness = np.array([across, np.cross(direction, across), direction], np.float32) @ points
        cells = np.clip(u + side / 2, 0, side - 1).astype(np.int32) * side + np.clip(v + side / 2, 0, side - 1).astype(
            np.int32
        )
        front = np.full(side * side, -np.inf, np.float32)
        np.maximum.at(front, cells[:_SAMPLES], nearness[:_SAMPLES])
        visible[k] = np.clip(1.6 + nearness[_SAMPLES:] - front[cells[_SAMPLES:]], 0, 1)
    return visible.T


def _smoothed(head: Head, values: np.ndarray) -> np.ndarray:
    ends = head.triangles.ravel(), np.roll(head.triangles, 1, axis=1).ravel()
    links = sparse.csr_matrix((np.ones(len(ends[0]), np.float32), ends), (len(values),) * 2)
    links += sparse.identity(len(values), np.float32)
    mean = sparse.diags(1 / np.asarray(links.sum(axis=1)).ravel()) @ links
    return mean @ (mean @ values)
