"""Keep the visible skin off the eyeballs and the teeth, in the detail that the lattice is too coarse to see."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from facesim.anatomy.head import Head, Part
from facesim.anatomy.lattice import Lattice
from facesim.anatomy.tables import MM

_LID_THICKNESS = 2.5 * MM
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

    @classmethod
    def of(cls, head: Head, lattice: Lattice, moving: np.ndarray) -> Self:
        """`moving` (vertex,) marks the vertices that ride on the lattice."""
        from_eyes = np.linalg.norm(head.vertices[:, None] - head.eye_centres, axis=2) - head.eye_radii
        lids = np.flatnonzero(moving & (from_eyes.min(axis=1) < 12 * MM))

        surfaces, located = lattice.surfaces, lattice.layout.chart.locate(head.vertices)
        cone = -_TOOTH_EDGE * MM * np.hypot(*np.mgrid[-5:6, -5:6])
        teeth = np.array([ndimage.grey_dilation(np.nan_to_num(row), structure=cone) for row in surfaces.teeth])
        behind = np.array([surfaces.sample(row, located[:, :2]) - located[:, 2] for row in teeth])
        outer = located[:, 2] > surfaces.sample(surfaces.bone, located[:, :2]) - 1 * MM
        lips = np.flatnonzero(moving & outer & (lattice.layout.mouth.distance(located[:, :2]) < 16 * MM))
        return cls(head, lattice, lids, lips, teeth, behind[:, lips].clip(0))

    def clear(self, vertices: np.ndarray, jaw_rotation: np.ndarray, jaw_translation: np.ndarray) -> None:
        """Push vertices (vertex, 3) out, in place."""
        rest = self.head.vertices[self.lids]
        side = (rest[:, 0] < 0).astype(int)
        centres = self.head.eye_centres[side]
        least = np.minimum(np.linalg.norm(rest - centres, axis=1), self.head.eye_radii[side] + _LID_THICKNESS)
        spokes = vertices[self.lids] - centres
        vertices[self.lids] = centres + spokes * np.maximum(least / np.linalg.norm(spokes, axis=1), 1)[:, None]

        chart, lips = self.lattice.layout.chart, vertices[self.lips]
        for row, (rotation, translation) in enumerate([(np.eye(3), 0.0), (jaw_rotation, jaw_translation)]):
            located = chart.locate((lips - translation) @ rotation)
            surface = self.lattice.surfaces.sample(self.teeth[row], located[:, :2]) - self.sunk[row]
            inside = surface > located[:, 2]
            lips[inside] = chart.point(located[inside, :2], surface[inside]) @ rotation.T + translation
        vertices[self.lips] = lips
