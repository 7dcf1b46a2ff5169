"""How much of each light reaches each vertex: soft shadows, the dark of the mouth, and the shade under the lids."""

import cv2
import numpy as np
from scipy import sparse

from facesim.anatomy import contours
from facesim.anatomy.geometry import fade, unit
from facesim.anatomy.head import EYES, TEETH, Head, Part
from facesim.anatomy.neck import head_size
from facesim.rendering.light import Light

_DIRECTIONS = 96
_CELL = 0.0017  # of the depth maps at rest, on a head of usual size [m]
_SAMPLES = 130_000
_MOVING_CELL, _MOVING_SIDE = 0.0036, 96  # of the depth map that is drawn for each frame


class Shadows:
    """What each vertex sees of the sky is found once, at rest. Each frame corrects that for how the skin has moved."""

    def __init__(self, head: Head, normals: np.ndarray, casting: np.ndarray, light: Light) -> None:
        """`casting` (triangle,) says which triangles block light."""
        self._light, self._lights, normals = light, light.directions, unit(normals)
        self._size = size = head_size(head)
        self._directions, mean = _spread_directions(), _neighbours_mean(head)
        facing = (np.maximum(normals @ self._directions.T, 0) + 1e-3).astype(np.float32)
        seen = facing * (mean @ (mean @ _visible(head, normals, casting, self._directions, size)))
        self._ambient = seen.sum(axis=1) / facing.sum(axis=1)
        seen *= (0.15 + 0.85 * fade(0.05, 0.5, self._ambient))[:, None]  # nostrils and other hollows
        self._outer = np.flatnonzero(~np.isin(head.parts, (*TEETH, *EYES)))
        self._seen, self._facing = seen[self._outer], facing[self._outer]
        self._rotation, self._outside = np.zeros((3, 3)), np.zeros((len(normals), 3), np.float32)
        self._outside[:, 2] = self._ambient

        self._lips = _Opening(head, contours.UPPER_LIP_INNER, contours.LOWER_LIP_INNER)
        x, y, z = head.vertices.T
        at_seam = np.abs(y - self._lips.heights(head.vertices, x)[0]) < 0.004 * size
        hidden = self._ambient < np.where(at_seam & (np.abs(x) < head.landmarks[308, 0]), 0.6, 0.3)
        enclosed = hidden & (np.abs(x) < 0.045 * size) & (z > -0.06 * size) & (head.parts == Part.SKIN)
        behind_lips = (y < head.landmarks[2, 1] - 0.008 * size) & (y > head.landmarks[152, 1])
        self._mouth = np.flatnonzero(enclosed & behind_lips | np.isin(head.parts, TEETH))
        from_eyes = np.linalg.norm(head.vertices[:, None] - head.eye_centres, axis=2) - head.eye_radii
        self._sockets = np.flatnonzero(from_eyes.min(axis=1) < 0.004 * size)  # wet, and bared as the lids move
        self._in_jaw = head.parts[self._mouth] == Part.LOWER_TEETH
        self._eyes = [
            (np.flatnonzero(head.parts == part), _Opening(head, contours.UPPER_LID[side], contours.LOWER_LID[side]))
            for side, part in (("left", Part.EYE_LEFT), ("right", Part.EYE_RIGHT))
        ]

        skin = head.parts == Part.SKIN
        self.exposed = skin & (self._ambient > min(0.3, np.median(self._ambient[skin]) / 2))
        """The skin that can be seen at rest, (vertex,)."""
        self.exposed[self._mouth] = False
        self._skin = np.flatnonzero(self.exposed & (z > -0.085 * size) & (y > -0.21 * size) & (y < 0.08 * size))
        self._rest = head.vertices[self._skin].astype(np.float32)
        self._mean = _row_means(mean[self._skin][:, self._skin])
        self._hollows = _Hollows(self._mean, self._rest, normals[self._skin], size)

    def light(
        self, vertices: np.ndarray, normals: np.ndarray, compression: np.ndarray, rotation: np.ndarray
    ) -> np.ndarray:
        """The share of the key, the fill and the ambient light (vertex, 3), for a head turned by a rotation (3, 3).

        `normals` and `compression` are those of `Stretch`.
        """
        if np.abs(rotation - self._rotation).max() > 0.01:
            narrowness = np.array([34 * 0.2**self._light.softness, 7])
            lobes = np.exp((self._directions @ rotation.T @ self._lights.T - 1) * narrowness).astype(np.float32)
            lobes[lobes < 1e-12] = 0  # subnormal products are slow
            self._rotation = rotation
            self._outside[self._outer, :2] = (self._seen @ lobes) / (self._facing @ lobes)
            self._lit_at_rest = self._lit_by_key(self._rest)
        points, normals = vertices.take(self._skin, axis=0), normals.take(self._skin, axis=0)
        normals /= np.sqrt(np.einsum("vx,vx->v", normals, normals) + 1e-12)[:, None]
        moved = self._outside.take(self._skin, axis=0)
        unfolded = np.clip(-1.5 * compression[self._skin, 1] - 0.3, 0, 0.8)  # as the lid is when it shuts
        moved += unfolded[:, None] * np.maximum(0.8 - moved, 0)
        cast = self._mean @ (self._mean @ (self._lit_by_key(points) - self._lit_at_rest))  # or its cells would flicker
        moved[:, 0] = np.clip(moved[:, 0] + 0.8 * cast, 0, 1)
        moved *= self._hollows.openness(points, normals)[:, None]
        light = self._outside.copy()
        light[self._skin] = moved
        light[self._sockets] = np.maximum(light[self._sockets], 0.33)
        light[self._mouth] = np.maximum(light[self._mouth], self._in_mouth(vertices)[:, None])
        for eyeball, lids in self._eyes:
            x, y, _ = vertices[eyeball].T
            upper, lower = lids.heights(vertices, x)
            under_lid = fade(-0.0005 * self._size, 0.0065 * self._size, upper - y)
            light[eyeball] = ((0.24 + 0.66 * under_lid) * (0.55 + 0.45 * fade(0, 0.009, upper - lower)))[:, None]
        return light

    def _lit_by_key(self, points: np.ndarray) -> np.ndarray:
        """From 0 to 1 (point,), by a variance shadow map (Donnelly and Lauritzen 2006) of the points themselves."""
        frame, side = _facing_frame(self._lights[0] @ self._rotation), _MOVING_SIDE
        u, v, nearness = frame @ points.T / np.float32(_MOVING_CELL * self._size)
        u, v = np.clip(u + side / 2, 0, side - 1), np.clip(v + side / 2 + 10, 0, side - 1)
        front = np.full(side * side, -np.inf, np.float32)
        np.maximum.at(front, (v + 0.5).astype(np.int32) * side + (u + 0.5).astype(np.int32), nearness)
        covered = np.isfinite(front).astype(np.float32)
        front[covered == 0] = 0
        moments = cv2.merge([covered, front, front * front]).reshape(side, side, 3)
        moments = cv2.GaussianBlur(moments, (0, 0), 0.9 + 1.4 * self._light.softness)
        columns, rows = (np.resize(values, (len(u) // 1024 + 1, 1024)) for values in (u, v))  # as OpenCV needs them
        cover, first, second = cv2.remap(moments, columns, rows, cv2.INTER_LINEAR).reshape(-1, 3)[: len(u)].T
        mean = first / cover
        variance = np.maximum(second / cover - mean * mean, 0.1)
        behind = np.maximum(mean - nearness - 0.5, 0)
        return variance / (variance + 2 * behind * behind)

    def _in_mouth(self, vertices: np.ndarray) -> np.ndarray:
        """Light reaches deeper the wider the lips part, and the upper lip and the corners shade what is behind them."""
        x, y, z = vertices.take(self._mouth, axis=0).T
        upper, lower = self._lips.heights(vertices, x)
        gap = max(float((upper - lower).max(initial=0)), 0.0)
        front = np.where(self._in_jaw, *self._lips.fronts(vertices)[::-1])  # an open jaw takes its lip back with it
        depth = np.maximum(front - z, 0) / (0.0185 * self._size)
        right, left = self._lips.corners(vertices)
        shade = 0.45 + 0.55 * fade(-0.002, 0.005, upper - y)
        shade *= 0.25 + 0.75 * fade(0, 0.3 * (left - right), np.minimum(x - right, left - x))
        return fade(-0.0005, 0.004, gap) * shade * (0.03 + 0.97 / (1 + depth**2 * (0.2 + depth)))


class _Hollows:
    """Skin that curves inward more than it did at rest sees less of the sky, and skin that bulges sees more."""

    def __init__(self, mean: sparse.csr_matrix, points: np.ndarray, normals: np.ndarray, size: float) -> None:
        self._mean, links = mean, mean.tocoo()
        lengths = np.linalg.norm(points[links.row] - points[links.col], axis=1)
        reach = np.bincount(links.row, lengths**2, len(points)) / np.bincount(links.row, minlength=len(points))
        self._scale = (0.009 * size / (reach + (0.0022 * size) ** 2)).astype(np.float32)
        self._at_rest = self._curvature(points, normals.astype(np.float32))

    def openness(self, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        """A factor on the light, (point,)."""
        change = self._curvature(points, normals) - self._at_rest
        for _ in range(3):
            change = self._mean @ change
        return np.clip(1 - change, 0.75, 1.1)

    def _curvature(self, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        return self._scale * np.einsum("vx,vx->v", self._mean @ points - points, normals)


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

    def corners(self, vertices: np.ndarray) -> np.ndarray:
        """x of the right and the left one."""
        nearest, offsets = self._margins[0]
        return (vertices[nearest] + offsets)[[0, -1], 0]

    def fronts(self, vertices: np.ndarray) -> list[float]:
        """How far forward the upper and the lower margin reach."""
        return [(vertices[nearest] + offsets)[:, 2].max() for nearest, offsets in self._margins]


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
        u, v, nearness = _facing_frame(direction) @ points
        cells = np.clip(u + side / 2, 0, side - 1).astype(np.int32) * side + np.clip(v + side / 2, 0, side - 1).astype(
            np.int32
        )
        front = np.full(side * side, -np.inf, np.float32)
        np.maximum.at(front, cells[:_SAMPLES], nearness[:_SAMPLES])
        visible[k] = np.clip(1.6 + nearness[_SAMPLES:] - front[cells[_SAMPLES:]], 0, 1)
    return visible.T


def _facing_frame(direction: np.ndarray) -> np.ndarray:
    """Rows that run across, up and along a direction, (3, 3)."""
    x, y, z = direction.tolist()
    level = max(np.hypot(x, z), 1e-9)
    return np.array([[z / level, 0, -x / level], [-x * y / level, level, -z * y / level], [x, y, z]], np.float32)


def _neighbours_mean(head: Head) -> sparse.csr_matrix:
    """Averages each vertex with those that share an edge with it, (vertex, vertex)."""
    ends = head.triangles.ravel(), np.roll(head.triangles, 1, axis=1).ravel()
    links = sparse.csr_matrix((np.ones(len(ends[0]), np.float32), ends), (len(head.vertices),) * 2)
    return _row_means(links + sparse.identity(len(head.vertices), np.float32))


def _row_means(links: sparse.spmatrix) -> sparse.csr_matrix:
    return (sparse.diags(1 / np.asarray(links.sum(axis=1)).ravel()) @ links).tocsr()
