"""The bone that the tissue glides on, dressed to read as a skull.

The model's bone is one smooth surface. The sockets, the nose and the gap between the jaws are let into it for the eye
alone, by the head's landmarks.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from facesim.anatomy import contours
from facesim.anatomy.face import Face
from facesim.anatomy.geometry import fade, vertex_normals
from facesim.anatomy.tables import MM

CUT = 0.84
"""Where the skin is cut: this share of the way from the middle of the tissue to its rim."""

_STRIDE = 3  # pixels of the chart, each 1 mm, to a cell of the mesh
_IVORY, _FLESH = np.array([244, 234, 212]), np.array([112, 52, 54])


@dataclass(frozen=True, eq=False)
class Skull:
    points: np.ndarray
    """[m], (point, 3)."""
    normals: np.ndarray
    triangles: np.ndarray
    jaw_share: np.ndarray
    """(point,)."""
    places: np.ndarray
    """In the texture, (point, 2)."""
    texture: np.ndarray

    @classmethod
    def of(cls, face: Face) -> Self:
        layout, surfaces = face.lattice.layout, face.lattice.surfaces
        rows, columns = surfaces.bone.shape
        pixels = np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), axis=-1)
        uv = surfaces.origin + pixels * MM
        sockets, nose, mouth, throat = _openings(face, uv)
        hollow = fade(0, 12, sockets) * 15 + fade(0, 7, nose) * 10 + fade(0, 8, mouth) * _mouth_depth(face, uv)
        hollow = ndimage.gaussian_filter(hollow, 1.2)
        radii = _without_nose(surfaces.bone, nose) - MM * layout.chart.size * (hollow + 4 * fade(0, 8, throat))
        outwardness = layout.chart.outwardness(uv)
        wall = fade(CUT - 0.07, CUT + 0.01, outwardness) * (surfaces.skin - MM - radii)  # or one would see past the rim
        radii += wall

        nodes = np.s_[::_STRIDE, (columns // 2) % _STRIDE :: _STRIDE]
        points = layout.chart.point(uv[nodes], radii[nodes]).reshape(-1, 3)
        triangles = _grid_triangles(outwardness[nodes] < CUT + 0.05)
        below = face.lattice.skeleton.jaw_share[KDTree(face.lattice.uv).query(uv[nodes].reshape(-1, 2))[1]]
        places = (pixels[nodes].reshape(-1, 2) + 0.5) / (columns, rows)
        rim = np.minimum(wall / MM - 2, 200 * (outwardness - CUT + 0.06))
        opening = np.max([sockets, nose, mouth, throat, rim], axis=0)
        return cls(points, vertex_normals(points, triangles), triangles, below, places, _painted(opening))


def _openings(face: Face, uv: np.ndarray) -> tuple[np.ndarray, ...]:
    """How far each pixel lies inside the sockets, the nose, the mouth's gap and the throat [mm on a usual head]."""
    unit = MM * face.lattice.layout.chart.size
    marks = face.lattice.layout.landmarks[:, :2] / unit
    u, v = np.abs(uv[..., 0]) / unit, uv[..., 1] / unit

    eye = (marks[263] + marks[362]) / 2 + [0.5, 1.5]
    across, up = (u - eye[0]) / 19.5, (v - eye[1] + 0.1 * (u - eye[0])) / 16.5
    sockets = 17 * (1 - (np.abs(across) ** 2.7 + np.abs(up) ** 2.7) ** (1 / 2.7))

    base, bridge = marks[2, 1] + 2, marks[197, 1] - 6
    rise = (v - base) / (bridge - base)
    half_width = np.interp(rise, [-0.1, 0, 0.08, 0.25, 0.6, 0.9, 1, 1.2], [-6, 3, 9, 11, 8, 3.5, 0, -9])
    nose = np.minimum(half_width - u, np.minimum(v - base - 2.5 * np.exp(-u / 2.5), bridge - v))

    lips, cheek = marks[13, 1] - 1.5, marks[2, 1] + 9
    top = np.interp(
        u, [0, 22, 31, 37, 46, 60, 85], [lips + 9, lips + 9, lips + 11, cheek - 6, cheek, cheek + 4, cheek + 12]
    )
    bottom = np.interp(
        u, [0, 25, 44, 54, 60, 68, 85], [lips - 10, lips - 9, lips - 5, lips + 2, cheek - 6, cheek + 4, cheek + 14]
    )
    top, bottom = (ndimage.gaussian_filter1d(edge, 2.5, axis=1) for edge in (top, bottom))
    mouth = np.minimum(top - v, v - bottom)

    outline = np.zeros(u.shape, np.uint8)
    corners = (marks[list(contours.OVAL)] * unit - uv[0, 0]) / MM
    cv2.fillPoly(outline, [np.round(corners).astype(np.int32)], 1)
    outline[v > cheek] = 1
    throat = ndimage.gaussian_filter(
        ndimage.distance_transform_edt(1 - outline) - ndimage.distance_transform_edt(outline), 3
    )
    return sockets, nose, mouth, throat - 1 - 13 * fade(lips - 30, cheek, v)


def _mouth_depth(face: Face, uv: np.ndarray) -> np.ndarray:
    """Behind the teeth in front, and shallow beside them [mm]."""
    return 7 + 30 * fade(48, 28, np.abs(uv[..., 0]) / (MM * face.lattice.layout.chart.size))


def _without_nose(bone: np.ndarray, nose: np.ndarray) -> np.ndarray:
    """The model's bone runs on under the cartilage; a skull's stops."""
    around = (nose < -5).astype(float)
    bridged = ndimage.gaussian_filter(bone * around, 6) / (ndimage.gaussian_filter(around, 6) + 1e-12)
    return bone + fade(-8, -1, nose) * np.minimum(bridged - bone, 0)


def _grid_triangles(used: np.ndarray) -> np.ndarray:
    """Two for each cell of a grid whose corners are all used (row, column), mirrored about the middle column."""
    index = np.arange(used.size).reshape(used.shape)
    quads = np.stack([index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]], axis=2)
    quads[:, : used.shape[1] // 2] = np.roll(quads[:, : used.shape[1] // 2], 1, axis=2)
    quads = quads[used.ravel()[quads].all(axis=2)]
    return quads[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3)


def _painted(opening: np.ndarray) -> np.ndarray:
    """Ivory that darkens toward each edge, and flesh that darkens with depth, (row, column, 3), uint8."""
    inside = cv2.resize(opening.astype(np.float32), None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)[..., None]
    grain = cv2.GaussianBlur(np.random.default_rng(0).normal(size=inside.shape), (0, 0), 4)[..., None]
    ivory = _IVORY * (1 - fade(-5, 0.5, inside) * np.array([0.16, 0.2, 0.26]) + 0.12 * grain)
    flesh = _FLESH * (1 - 0.55 * fade(0, 12, inside))
    return (ivory + fade(-0.4, 0.6, inside) * (flesh - ivory)).clip(0, 255).astype(np.uint8)
