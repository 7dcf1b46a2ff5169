"""Where a face creases. The lines are laid out by its landmarks; only simulated compression makes them show."""

from collections.abc import Callable, Iterable, Iterator

import cv2
import numpy as np

from facesim.anatomy.geometry import curve_through, fade
from facesim.anatomy.head import Head
from facesim.anatomy.neck import head_size

_TEXELS = 768
_SPAN = 200.0  # [mm], on a head of usual size
_TOP = 80.0
LEVEL, UPRIGHT, CHEEK = range(3)  # the compression that brings a line out
# Left, then right: from the lip's corner to the eye's outer one, and from the upper lip to the eye's inner corner.
_CHEEK_CHORDS = np.array([[[291, 263], [269, 362]], [[61, 33], [39, 133]]])

Line = tuple[int, list[np.ndarray], float, float]
"""Its kind, points that it runs through [mm], its width [mm] and its depth from 0 to 1."""


class Cheeks:
    """The fold between nose and mouth is no crease of the skin on it: it deepens as the whole cheek is compressed."""

    def __init__(self, head: Head) -> None:
        self._ends = head.nearest_skin(head.landmarks[_CHEEK_CHORDS])
        self._rest, self._side = self._lengths(head.vertices), (head.vertices[:, 0] < 0).astype(int)

    def compression(self, vertices: np.ndarray) -> np.ndarray:
        """The share of its height that the cheek on each vertex's side has lost, (vertex,)."""
        return (1 - self._lengths(vertices) / self._rest).max(axis=1).astype(np.float32)[self._side]

    def _lengths(self, vertices: np.ndarray) -> np.ndarray:
        return np.linalg.norm(vertices[self._ends[..., 0]] - vertices[self._ends[..., 1]], axis=-1)


def _millimetres(head: Head, points: np.ndarray) -> np.ndarray:
    """Seen from the front, as if the head were of usual size, (point, 2)."""
    return points[:, :2] * 1000 / head_size(head)


def _uv(millimetres: np.ndarray) -> np.ndarray:
    return (millimetres * [1, -1] + [_SPAN / 2, _TOP]) / _SPAN


def wrinkle_uv(head: Head) -> np.ndarray:
    """Each vertex's place on the map, (vertex, 2). What lies behind the face slides off to its blank margin."""
    uv = _uv(_millimetres(head, head.vertices))
    behind = fade(-0.03, -0.05, head.vertices[:, 2] / head_size(head))
    uv[:, 1] += behind * ((uv[:, 1] > 0.5) - uv[:, 1])
    return uv.clip(0.01, 0.99)


def wrinkle_map(
    head: Head, lines: Callable[[np.ndarray, np.random.Generator], Iterable[Line]] | None = None
) -> np.ndarray:
    """How much lighter or darker each kind of line makes the skin, about 128, (row, column, kind), uint8.

    `lines` stands in for `usual_lines`.
    """
    random, per_millimetre = np.random.default_rng(8), _TEXELS / _SPAN
    landmarks = _millimetres(head, head.landmarks)
    depths = np.zeros((3, _TEXELS, _TEXELS), np.float32)
    along = np.linspace(0, 1, 160)
    for side in (1, -1):
        for kind, points, width, depth in (lines or usual_lines)(landmarks, random):
            path = curve_through(points, along) + 0.22 * curve_through(random.normal(size=(9, 2)), along)
            texels = _uv(path * [side, 1]) * _TEXELS
            length = np.linalg.norm(np.diff(texels, axis=0), axis=1).sum()
            strength = np.sin(np.pi * along).clip(0) ** 0.7 * (
                1 + 0.2 * curve_through(random.normal(size=(7, 1)), along)[:, 0]
            )
            _groove(depths[kind], texels, depth * strength * length / len(along), width * per_millimetre / 2)
    # The light comes from above and from the subject's right, so a groove's far wall is the bright one.
    shade = [-0.75 * d - 3.2 * np.gradient(d, axis=0) - 1.5 * np.gradient(d, axis=1) for d in depths]
    return np.clip(128 + 110 * np.stack(shade, axis=-1), 0, 255).astype(np.uint8)


def _groove(depths: np.ndarray, texels: np.ndarray, amounts: np.ndarray, sigma: float) -> None:
    """Cut a V-shaped groove with raised banks along a path (point, 2)."""
    margin = int(9 * sigma) + 2
    column, row = np.clip(np.round(texels), 0, _TEXELS - 1).astype(int).T
    top, left = max(row.min() - margin, 0), max(column.min() - margin, 0)
    window = depths[top : row.max() + margin, left : column.max() + margin]
    line = np.zeros_like(window)
    np.add.at(line, (row - top, column - left), amounts)
    for scale, share in ((0.8, 0.55), (1.9, 0.75), (4.0, -0.4)):
        window += (
            share * 2.5 * scale * sigma * cv2.GaussianBlur(line, (0, 0), scale * sigma, borderType=cv2.BORDER_CONSTANT)
        )


def usual_lines(landmarks: np.ndarray, random: np.random.Generator) -> Iterator[Line]:
    """Those of the left side, for landmarks [mm] (478, 2)."""
    brow, glabella, nasion = landmarks[334], landmarks[9], landmarks[168]
    for rise, reach, depth in ((8, 50, 0.55), (15, 55, 0.9), (22.5, 52, 0.9), (30, 44, 0.65), (36, 30, 0.3)):
        y = brow[1] + rise + random.normal(0, 0.7)
        stations = ((-16, -0.8), (0.12 * reach, -1), (0.42 * reach, 0.8), (0.72 * reach, 0.6), (reach + 4, -4.5))
        yield UPRIGHT, [np.array([x, y + bend]) for x, bend in stations], 1.15, depth

    def near(anchor: np.ndarray, *offsets: tuple[float, float]) -> list[np.ndarray]:
        return [anchor + offset for offset in offsets]

    yield LEVEL, near(glabella, (5.5, -13), (4, -5), (4.5, 3), (6.5, 11)), 1.2, 1.1
    yield LEVEL, near(glabella, (12, -2), (12.5, 4), (15, 10)), 1.5, 0.4
    yield UPRIGHT, near(nasion, (-5, 1.5), (2, 2), (9, 0.5)), 1.0, 0.7
    yield UPRIGHT, near(nasion, (-4, -3), (2, -2.5), (8, -4.5)), 0.9, 0.55
    for step in range(3):
        yield UPRIGHT, near(nasion + [1.2 * step, -4.5 * step], (3, -13), (7, -9.5), (11.5, -7.5)), 0.8, 0.6

    for start, slope, depth in ((2.5, 0.45, 0.5), (-0.8, -0.05, 0.9), (-4, -0.5, 0.8), (-7.5, -0.95, 0.5)):
        yield (
            UPRIGHT,
            near(landmarks[263] + [0, start], (1.5 + start / 4, 0), (8, 6 * slope), (16, 14 * slope - 2)),
            0.75,
            depth,
        )
    for drop, depth in ((4.0, 0.6), (8.0, 0.55)):
        yield UPRIGHT, near(landmarks[374] - [0, drop], (-15, 2.5), (-6, -0.3), (4, -0.3), (15, 3.5)), 0.8, depth

    wing, corner = landmarks[358], landmarks[291]
    fold = [wing + [-1.5, 6], wing + [3.5, -1.5], (wing + corner) / 2 + [6, 0.5], corner + [6, 1], corner + [4.5, -12]]
    yield CHEEK, fold, 1.7, 0.8
    yield CHEEK, [point + [1.2, 0.5] for point in fold], 4.5, 0.95  # the cheek overhangs it
    yield LEVEL, near(corner, (2.5, 5), (4.2, 0), (3, -6)), 1.2, 0.4
    for x in (3.5, 9, 14.5, 19):
        yield (
            LEVEL,
            near(landmarks[0], (x, -1 - x * x / 110), (1.1 * x, 3 - x * x / 110), (1.2 * x, 7 - x * x / 110)),
            0.7,
            0.3,
        )
    yield UPRIGHT, near(landmarks[18], (-8, -1), (3, -0.5), (11, -2), (19, -7)), 1.8, 0.55
