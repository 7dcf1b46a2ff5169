"""Keep the visible skin off the eyeballs, the teeth and the other lip, in finer detail than the lattice has."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage, sparse
from scipy.spatial import KDTree

from facesim.anatomy.geometry import sides_of
from facesim.anatomy.head import Head, Part
from facesim.anatomy.lattice import Lattice
from facesim.anatomy.tables import MM

_LID_THICKNESS = 2.5 * MM
_STRIP = 3 * MM
_TOOTH_EDGE = 2.5  # mm by which a tooth's surface falls away for each mm beyond its edge, so that lips slide onto it


@dataclass(frozen=True, eq=False)
class Obstacles:
    head: Head
    lattice: Lattice
    lids: np.ndarray
    """Vertices that may meet an eyeball, (lid vertex,)."""
    lips: np.ndarray
    """Vertices that may meet the teeth, (lip vertex,)."""
    teeth: np.ndarray
    """The outer surface of the upper and of the lower teeth, as r over the chart [m], (2, row, column)."""
    sunk: np.ndarray
    """How far behind those surfaces the mesh already lies at rest [m], (2, lip vertex)."""
    seam: "Seam"

    @classmethod
    def of(cls, head: Head, lattice: Lattice, columns: sparse.csr_array) -> Self:
        """`columns` (vertex, column) gives the share of each column of the lattice in each vertex's motion."""
        moving = columns.sum(axis=1) > 0
        from_eyes = np.linalg.norm(head.vertices[:, None] - head.eye_centres, axis=2) - head.eye_radii
        lids = np.flatnonzero(moving & (from_eyes.min(axis=1) < 12 * MM))

        surfaces, located = lattice.surfaces, lattice.layout.chart.locate(head.vertices)
        cone = -_TOOTH_EDGE * MM * (np.hypot(*np.mgrid[-6:7, -6:7]) - 1).clip(0)
        teeth = np.array([ndimage.grey_dilation(np.nan_to_num(row), structure=cone) for row in surfaces.teeth])
        behind = np.array([surfaces.sample(row, located[:, :2]) - located[:, 2] for row in teeth])
        outer = located[:, 2] > surfaces.sample(surfaces.bone, located[:, :2]) - 1 * MM
        mouth = lattice.layout.mouth
        lips = np.flatnonzero(moving & outer & (mouth.distance(located[:, :2]) < 25 * MM))
        in_seam = lips[(head.parts[lips] == Part.SKIN) & (mouth.distance(located[lips, :2]) < 5.5 * MM)]
        seam = Seam.of(head, in_seam, columns[in_seam] @ mouth.lowerness(lattice.uv))
        return cls(head, lattice, lids, lips, teeth, behind[:, lips].clip(0), seam)

    def clear(self, vertices: np.ndarray, jaw_rotation: np.ndarray, jaw_translation: np.ndarray) -> None:
        """Push vertices (vertex, 3) out, in place."""
        rest = self.head.vertices[self.lids]
        side = (rest[:, 0] < 0).astype(int)
        centres = self.head.eye_centres[side]
        least = np.minimum(np.linalg.norm(rest - centres, axis=1), self.head.eye_radii[side] + _LID_THICKNESS)
        spokes = vertices[self.lids] - centres
        vertices[self.lids] = centres + spokes * np.maximum(least / np.linalg.norm(spokes, axis=1), 1)[:, None]

        self._clear_teeth(vertices, jaw_rotation, jaw_translation)
        if self.seam.part(vertices):
            self._clear_teeth(vertices, jaw_rotation, jaw_translation)

    def _clear_teeth(self, vertices: np.ndarray, jaw_rotation: np.ndarray, jaw_translation: np.ndarray) -> None:
        chart, lips = self.lattice.layout.chart, vertices[self.lips]
        for row, (rotation, translation) in enumerate([(np.eye(3), 0.0), (jaw_rotation, jaw_translation)]):
            on_teeth = (lips - translation) @ rotation
            located, slid = chart.locate(on_teeth), np.linalg.norm(on_teeth - self.head.vertices[self.lips], axis=1)
            excused = self.sunk[row] * np.exp(-((slid / (3 * MM)) ** 2))
            surface = self.lattice.surfaces.sample(self.teeth[row], located[:, :2]) - excused
            inside = surface > located[:, 2]
            lips[inside] = chart.point(located[inside, :2], surface[inside]) @ rotation.T + translation
        vertices[self.lips] = lips


@dataclass(frozen=True, eq=False)
class Seam:
    """The patches with which the lips face each other: upper, then lower."""

    vertices: tuple[np.ndarray, ...]
    triangles: tuple[np.ndarray, ...]
    at_rest: float = 0.0
    """The mesh's own overlap [m]."""

    @classmethod
    def of(cls, head: Head, near: np.ndarray, lowerness: np.ndarray) -> Self:
        """From the vertices `near` the opening, and how far each belongs to the lower lip."""
        sides = near[lowerness < 0.35], near[lowerness > 0.65]
        triangles = tuple(head.triangles[np.isin(head.triangles, side).all(axis=1)] for side in sides)
        seam = cls(sides, triangles)
        return cls(
            sides,
            triangles,
            max(seam._depths(head.vertices, lip, sides[lip][:, None]).max(initial=0) for lip in (0, 1)),
        )

    def _depths(self, vertices: np.ndarray, lip: int, probes: np.ndarray) -> np.ndarray:
        """How far the middle of each group of a lip's vertices (probe, k) has crossed the other lip's surface [m]."""
        points, corners = vertices[probes].mean(axis=1), vertices[self.triangles[1 - lip]]
        toward, depths = 1 - 2 * lip, np.zeros(len(points))
        if not len(corners):
            return depths
        near = np.flatnonzero(toward * points[:, 1] < _crest(vertices[self.vertices[1 - lip]] * [1, toward, 1], points))
        if len(near):
            nearest = KDTree(corners.mean(axis=1), balanced_tree=False).query(
                points[near], range(1, min(len(corners), 12) + 1)
            )[1]
            x, y, z = np.moveaxis(corners[nearest] - points[near, None, None], -1, 0)
            shares = np.roll(x, -1, 2) * np.roll(z, 1, 2) - np.roll(x, 1, 2) * np.roll(z, -1, 2)  # seen from above
            shares /= shares.sum(axis=2, keepdims=True) + 1e-30
            depths[near] = np.where((shares >= 0).all(axis=2), toward * (shares * y).sum(axis=2), 0).max(axis=1)
        return depths

    def part(self, vertices: np.ndarray) -> bool:
        """Take out the lips' overlap, in place, and say whether there was any."""
        deepest = max(
            self._push(vertices, lip, self.vertices[lip][:, None], share) for lip, share in enumerate((0.5, 1))
        )
        if deepest > 0.2 * MM:  # lips that press this hard also cross between their vertices
            for lip, triangles in enumerate(self.triangles):
                self._push(vertices, lip, sides_of(triangles).reshape(-1, 2), 1)
        return deepest > 0

    def _push(self, vertices: np.ndarray, lip: int, probes: np.ndarray, share: float) -> float:
        depths = (self._depths(vertices, lip, probes) - self.at_rest - 0.05 * MM).clip(0)
        needed = np.zeros(len(vertices), np.float32)
        np.maximum.at(needed, probes, depths[:, None])
        vertices[:, 1] += (1 - 2 * lip) * share * needed
        return float(depths.max(initial=0))


def _crest(lip: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The greatest height [m] of a lip's vertices (vertex, 3) within a strip or two across from each point (point,)."""
    own, wanted = ((abs(places[:, 0] + 0.1) / _STRIP).astype(int) for places in (lip, points))
    heights = np.full(max(own.max(), wanted.max(initial=0)) + 1, -np.inf)
    np.maximum.at(heights, own, lip[:, 1])
    return ndimage.maximum_filter1d(heights, 3)[wanted]
