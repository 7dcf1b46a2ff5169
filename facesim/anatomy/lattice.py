"""The tissue lattice: four sheets of nodes that bound the cutaneous, subcutaneous and muscle layers."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from facesim.anatomy.chart import Layout
from facesim.anatomy.columns import place_columns
from facesim.anatomy.geometry import sides_of
from facesim.anatomy.head import Head
from facesim.anatomy.skeleton import LID_OVERLAP, Skeleton
from facesim.anatomy.surfaces import BoneField, Surfaces
from facesim.anatomy.tables import MM, Table

SHEETS = 4


@dataclass(frozen=True, eq=False)
class Lattice:
    """Geometry only. A column is the four nodes on one ray of the chart, from the skin inward."""

    layout: Layout
    surfaces: Surfaces
    uv: np.ndarray
    """Chart positions [m], (column, 2)."""
    radii: np.ndarray
    """r of each node [m], (sheet, column)."""
    nodes: np.ndarray
    """[m], (sheet, column, 3)."""
    triangles: np.ndarray
    """Columns, anticlockwise from outside, (triangle, 3). Each is the top of a stack of three prisms."""
    edges: np.ndarray
    """Columns, (edge, 2)."""
    bone_field: BoneField
    tangents: np.ndarray
    """The directions of u, of v and of the normal, on the bone's smoothed surface, (column, 3, 3)."""
    skeleton: Skeleton
    facing: np.ndarray
    """Columns that face each other across the lips or the lids: upper, then lower, (pair, 2)."""
    facing_gap: np.ndarray
    """How far each pair can approach before it touches [m], (pair,)."""

    @classmethod
    def of(cls, head: Head, spacing: float, table: Table) -> Self:
        layout = Layout.of(head, spacing)
        surfaces = Surfaces.of(head, layout, table["sites"])
        uv, triangles = place_columns(layout)
        skin, deep = surfaces.sample(surfaces.skin, uv), surfaces.sample(surfaces.deep, uv)
        dermis = skin - np.minimum(table["material"]["skin_thickness"] * MM, (skin - deep) / 3)
        radii = np.array([skin, dermis, 0.45 * dermis + 0.55 * deep, deep])
        nodes = layout.chart.point(uv, radii)
        edges = np.unique(np.sort(sides_of(triangles), axis=1), axis=0)

        tree, openings = KDTree(uv), layout.openings
        facing = [[tree.query(np.column_stack([o.u, v])[1:-1])[1] for v in (o.upper, o.lower)] for o in openings]
        gaps = [o.gap[1:-1] + (o is not layout.mouth) * LID_OVERLAP for o in openings]
        return cls(
            layout, surfaces, uv, radii, nodes, triangles, edges,
            bone_field=surfaces.bone_field(layout, nodes[-1]),
            tangents=_tangents(layout, surfaces, uv),
            skeleton=Skeleton.of(head, layout, uv, nodes[0], table),
            facing=np.hstack(facing).T,
            facing_gap=np.concatenate(gaps),
        )  # fmt: skip

    @property
    def flat_nodes(self) -> np.ndarray:
        """[m], (node, 3), numbered `column * SHEETS + sheet` as springs, forces and the solver have them."""
        return self.nodes.swapaxes(0, 1).reshape(-1, 3)

    @property
    def column_of_nodes(self) -> sparse.csr_array:
        """1 where a node belongs to a column, (node, column)."""
        return sparse.kron(sparse.eye_array(len(self.uv)), np.ones((SHEETS, 1)), "csr")

    def carried(self, rotation: np.ndarray, translation: np.ndarray) -> np.ndarray:
        """The nodes' displacement [m] (..., node, 3) if each column moved with the skeleton's `transforms`."""
        rest = self.nodes.swapaxes(0, 1).astype(rotation.dtype)
        moved = rest @ rotation.swapaxes(-1, -2) + translation[..., None, :] - rest
        return moved.reshape(*moved.shape[:-3], -1, 3)

    def volumes(self, nodes: np.ndarray | None = None) -> np.ndarray:
        """Of the prisms [m^3], (layer, triangle), at rest or for nodes (sheet, column, 3)."""
        corners = (self.nodes if nodes is None else nodes)[:, self.triangles]
        areas, centres = _area_vectors(corners), corners.mean(axis=2)
        return ((areas[:-1] + areas[1:]) * (centres[:-1] - centres[1:])).sum(axis=-1) / 2

    def to_columns(self, values: np.ndarray) -> np.ndarray:
        """Share out a quantity of the triangles (triangle,) among their corners, (column,)."""
        return np.bincount(self.triangles.ravel(), np.repeat(values / 3, 3))

    @property
    def triangle_areas(self) -> np.ndarray:
        """Of the fascia [m^2], (triangle,)."""
        return np.linalg.norm(_area_vectors(self.nodes[2, self.triangles]), axis=-1)


def _area_vectors(corners: np.ndarray) -> np.ndarray:
    return np.cross(corners[..., 1, :] - corners[..., 0, :], corners[..., 2, :] - corners[..., 0, :]) / 2


def _tangents(layout: Layout, surfaces: Surfaces, uv: np.ndarray) -> np.ndarray:
    def on_bone(places: np.ndarray) -> np.ndarray:
        return layout.chart.point(places, surfaces.sample(surfaces.bone, places))

    across, up = (on_bone(uv + step) - on_bone(uv - step) for step in np.eye(2) * 5 * MM)
    frames = np.stack([across, up, np.cross(across, up)], axis=1)
    return frames / np.linalg.norm(frames, axis=2, keepdims=True)
