"""Relief that is finer than the mesh: a person's creases as maps of slopes, and how deep the strain makes each."""

import zlib

import cv2
import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from facesim.anatomy.bundled.colouring import noise
from facesim.anatomy.bundled.skin import landmark_twins
from facesim.anatomy.geometry import curve_through, fade, unit
from facesim.anatomy.head import Head
from facesim.anatomy.neck import head_size
from facesim.rendering.creases import LAYERS, Crease, creases_of

STEEPEST = 1.25
"""The slope at either end of a map's range."""
FINEST = 5.0
"""Texels to the millimetre."""
_CORNER, _EXTENT = np.array([-100.0, -215.0]), np.array([200.0, 295.0])  # of the map, on a head of usual size [mm]
_STATION_SPACING = 9.0  # [mm]
_SMOOTHED_BY = 0.4  # a stretch of this share of a gauge's full strain takes a crease at rest away
# Where the skin is oily or moist, by landmark: radii [mm] and strength. Forehead, nose, cheekbones and lower lip.
_SHINY = {151: (32, 20, 0.35), 5: (9, 24, 0.7), 347: (16, 13, 0.3), 118: (16, 13, 0.3), 16: (17, 4, 1)}


class Wrinkles:
    """The creases of a head. They are chosen by its `wrinkle_seed` or, if it has none, by its landmarks."""

    def __init__(self, head: Head, exposed: np.ndarray) -> None:
        """`exposed` (vertex,) is the skin that can be seen at rest, as against the lining of the mouth."""
        looks = head.appearance
        self._seed = abs(int(looks.get("wrinkle_seed", [zlib.crc32(head.landmarks.astype("<f4").tobytes())])[0]))
        self._depth = float(looks.get("wrinkle_depth", [1])[0])
        self._landmarks, places = _unrolled(head, head.landmarks), _unrolled(head, head.vertices)
        self.uv = ((places - _CORNER) / _EXTENT).clip(0, 1)
        """Each vertex's place on the maps, (vertex, 2)."""
        left, right = self._landmarks, self._landmarks[landmark_twins()] * [-1, 1]
        self._creases = [
            (crease, np.array([sign, 1]))
            for side, (landmarks, sign) in enumerate(((left, 1), (right, -1)))
            for crease in creases_of(landmarks, self._seed, side)
        ]

        stations = np.concatenate([_stations(*crease) for crease in self._creases])
        in_front = head.vertices[:, 2] > -0.075 * head_size(head)
        gauged = np.flatnonzero(exposed & in_front)
        self._ends = gauged[KDTree(places[gauged]).query(stations["ends"])[1]]
        self._anchored, self._anchors = stations["anchored"], head.vertices[self._ends[:, 1]].astype(np.float32)
        self._rest_lengths = self._lengths(head.vertices.astype(np.float32))
        self._onset, self._full = stations["onset"], stations["full"]
        aged = float(looks.get("wrinkles_at_rest", [0])[0])
        self._at_rest = stations["at_rest"] @ [1 - aged, aged]
        self._spread = _spread(stations, places, in_front)

    def depths(self, vertices: np.ndarray) -> np.ndarray:
        """How deep each layer of creases is, as a share of what its map holds, (vertex, layer)."""
        strain = 1 - self._lengths(vertices) / self._rest_lengths
        # A buckled sheet rises as the root of its excess length, after a gentle start.
        excess = np.clip((strain - self._onset) / (self._full - self._onset), 0, 1.4)
        buckled = excess / np.sqrt(0.8 * excess + 0.2)
        kept = self._at_rest * fade(-_SMOOTHED_BY, 0.05, np.minimum(strain / self._full, 0))
        return (self._spread @ (kept + (1 - 0.6 * kept) * buckled).astype(np.float32)).reshape(-1, LAYERS)

    def maps(self, fineness: float = FINEST) -> list[np.ndarray]:
        """For each layer, (row, column, 4), uint8: the tilt of the skin to the left and upward, and its occlusion.

        The fourth channels hold the two tilts of the pores, and the skin's gloss. `fineness` is in texels to the mm.
        """
        fineness = min(fineness, FINEST)
        random, shape = np.random.default_rng(self._seed), np.round(_EXTENT[::-1] * fineness).astype(int).tolist()
        heights, shades = np.zeros((2, LAYERS, *shape), np.float32)
        roughness = noise(random, (256, 256), 4)
        for crease, mirror in self._creases:
            _carve(heights[crease.layer], shades[crease.layer], crease, mirror, fineness, roughness)
        # Pores that are finer than a pixel would shimmer, so a coarse map gets wider and shallower ones.
        pores = cv2.GaussianBlur(random.standard_normal(shape, np.float32), (0, 0), 1.1)
        extras = [*_tilts(pores, 14 * fineness**2), self._gloss(shape)]
        scale = self._depth * 127 / STEEPEST
        return [
            cv2.merge([*_tilts(height, scale * fineness), _bytes(shade, 255 * self._depth, 0), extra])
            for height, shade, extra in zip(heights, shades, extras, strict=True)
        ]

    def _gloss(self, shape: list[int]) -> np.ndarray:
        x, y = np.meshgrid(*(np.arange(low + 0.5, low + size) for low, size in zip(_CORNER, _EXTENT, strict=True)))
        gloss = 0.3 + sum(
            strength * np.exp(-(((x - self._landmarks[k, 0]) / wide) ** 2) - ((y - self._landmarks[k, 1]) / high) ** 2)
            for k, (wide, high, strength) in _SHINY.items()
        )
        return cv2.resize(_bytes(np.asarray(gloss), 200, 0), shape[::-1])

    def _lengths(self, vertices: np.ndarray) -> np.ndarray:
        near, far = vertices[self._ends.T]
        chords = np.where(self._anchored[:, None], self._anchors, far) - near
        return np.linalg.norm(chords, axis=1) + 1e-6  # on a coarse mesh both ends can be one vertex


def _unrolled(head: Head, points: np.ndarray) -> np.ndarray:
    """Places on the map [mm] (point, 2): as seen from the front, with the temples and the throat drawn out."""
    x, y, z = points.T * 1000 / head_size(head)
    behind = np.maximum(8 - z, 0)
    return np.column_stack([x * (1 + behind / 170 * fade(-130, -60, y)), y - 0.6 * behind * fade(-75, -115, y)])


_STATION = np.dtype(
    [("place", "f4", 2), ("ends", "f4", (2, 2)), ("layer", "u1"), ("anchored", "?")]
    + [("onset", "f4"), ("full", "f4"), ("at_rest", "f4", 2)]
)


def _stations(crease: Crease, mirror: np.ndarray) -> np.ndarray:
    """The gauges along a crease."""
    gauge, count = crease.gauge, int(np.linalg.norm(crease.path[-1] - crease.path[0]) / _STATION_SPACING) + 1
    along = (np.arange(count) + 0.5) / count
    places, ahead = curve_through(crease.path, np.stack([along, along + 0.01]))
    if gauge.heading is None:
        directions, behind = unit(ahead - places)[:, ::-1] * [-1, 1], 0.5
    else:
        angles = np.radians(np.interp(along, (0, 1), gauge.heading))
        directions, behind = np.column_stack([np.cos(angles), np.sin(angles)]), 0.0 if gauge.anchored else 0.2
    stations = np.zeros(count, _STATION)
    stations["place"] = places * mirror
    chords = np.interp(along, (0, 1), np.broadcast_to(gauge.span, 2))[:, None] * directions
    gauged = places if gauge.path is None else curve_through(gauge.path, along)
    stations["ends"] = (gauged[:, None] + chords[:, None] * [[-behind], [1 - behind]]) * mirror
    stations["layer"], stations["at_rest"] = crease.layer, crease.at_rest
    stations["anchored"], stations["onset"], stations["full"] = gauge.anchored, gauge.onset, gauge.full
    return stations


def _spread(stations: np.ndarray, places: np.ndarray, chosen: np.ndarray) -> sparse.csr_array:
    """From the stations to the chosen vertices near them, (vertex * layer, station)."""
    vertices, entries = np.flatnonzero(chosen), []
    for layer in range(LAYERS):
        members = np.flatnonzero(stations["layer"] == layer)
        distances, nearest = KDTree(stations["place"][members]).query(places[vertices], 4, distance_upper_bound=30)
        weights = (distances**2 + 9) ** -2.0
        weights /= weights.sum(axis=1, keepdims=True) + 25.0**-4
        row, column = np.nonzero(weights > 0.01)
        entries.append((weights[row, column], vertices[row] * LAYERS + layer, members[nearest[row, column]]))
    values, rows, columns = map(np.concatenate, zip(*entries, strict=True))
    return sparse.csr_array((values.astype(np.float32), (rows, columns)), (len(places) * LAYERS, len(stations)))


def _carve(
    heights: np.ndarray, shades: np.ndarray, crease: Crease, mirror: np.ndarray, fineness: float, roughness: np.ndarray
) -> None:
    """Add a crease to a layer's heights [mm] and occlusion, (row, column). `roughness` is a tile of noise."""
    path = curve_through(crease.path, np.linspace(0, 1, 24)) * mirror - _CORNER
    margin = 4.5 * max(crease.walls)
    low = np.maximum((path.min(axis=0) - margin) * fineness, 0).astype(int)
    high = np.minimum((path.max(axis=0) + margin) * fineness, heights.shape[::-1]).astype(int)
    if (high <= low).any():
        return
    x, y = (((np.arange(low[k], high[k]) + 0.5) / fineness - path[0, k]).astype(np.float32) for k in (0, 1))

    # In the frame of its chord the path is a graph, so that no search for its nearest point is needed.
    length = float(np.linalg.norm(path[-1] - path[0]))
    (cos, sin), hand = ((path[-1] - path[0]) / length).tolist(), int(mirror[0])
    along, across = cos * x + sin * y[:, None], hand * (cos * y[:, None] - sin * x)
    knots, offsets = ((path - path[0]) @ [[cos, -sin * hand], [sin, cos * hand]]).T
    across -= cv2.blur(np.interp(along, knots, offsets).astype(np.float32), (3, 3))

    def rough(long: float, wide: float) -> np.ndarray:
        u, v = 4 * along / long + 7 * float(path[0, 0]), 4 * across / wide + 7 * float(path[0, 1])
        return cv2.remap(roughness, u, v, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)

    narrow = min(crease.walls)
    across += 0.16 * min(narrow, 1.5) * rough(4 + narrow, 20)
    taper = min(0.38 * length, 14)
    ends = fade(-0.15 * taper, taper, np.minimum(along, length - along)).astype(np.float32)
    strength = ends * (1 + 0.2 / max(1, narrow / 2) * rough(5 + 2 * narrow, 12))
    blunt = float(np.hypot(0.45 / fineness, narrow * (0.04 + 0.8 * (1 - crease.sharpness) ** 2)))
    distance = np.hypot(across, blunt) - blunt
    away = distance / np.where(across > 0, *np.array(crease.walls, np.float32))
    window = np.s_[low[1] : high[1], low[0] : high[0]]
    edge = np.maximum(1 - (across / margin) ** 2, 0) ** 2
    heights[window] -= crease.depth * strength * edge * np.exp(-away) * (1 - 0.15 * away)
    if crease.grain:
        heights[window] += 0.6 * crease.grain * ends * edge * rough(7, max(0.9, 2 / fineness))
    if crease.depth > 0:
        core = crease.sharpness * np.exp(-distance / (0.22 * narrow + 0.3 / fineness))
        shades[window] += crease.depth / narrow * strength**2 * edge * (0.4 * core + 0.12 * np.exp(-1.5 * away))


def _tilts(heights: np.ndarray, scale: float) -> list[np.ndarray]:
    """Minus the gradient by columns and by rows, as bytes."""
    return [_bytes(cv2.Sobel(heights, -1, dx, 1 - dx, ksize=1), -scale / 2, 128) for dx in (1, 0)]


def _bytes(values: np.ndarray, scale: float, zero: float) -> np.ndarray:
    return cv2.addWeighted(values, scale, values, 0, zero, dtype=cv2.CV_8U)
