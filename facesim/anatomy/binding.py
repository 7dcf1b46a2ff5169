"""How the visible mesh rides on the lattice and the jaw."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import spsolve
from scipy.spatial import KDTree

from facesim.anatomy.chart import Opening
from facesim.anatomy.geometry import sides_of, smoothstep
from facesim.anatomy.head import Head, Part
from facesim.anatomy.lattice import SHEETS, Lattice
from facesim.anatomy.obstacles import Obstacles
from facesim.anatomy.tables import MM, tissue_table
from facesim.anatomy.tongue import Tongue
from facesim.facs import INDEX


@dataclass(frozen=True, eq=False)
class Binding:
    head: Head
    lattice: Lattice
    weights: sparse.csr_array
    """Displacement of each vertex from that of the nodes, (vertex, node)."""
    turns: sparse.csr_array
    """The turn of the tissue at each vertex from that of the columns, (vertex, column)."""
    offsets: np.ndarray
    """From the lattice to each vertex; it turns with the lid or the jaw [m], (vertex, 3)."""
    jaw_share: np.ndarray
    """How much of the jaw's own motion a vertex takes, as teeth and the floor of the mouth do, (vertex,)."""
    obstacles: Obstacles
    tongue: Tongue

    @classmethod
    def of(cls, head: Head, lattice: Lattice) -> Self:
        layout = lattice.layout
        located = layout.chart.locate(head.vertices)
        depth = lattice.surfaces.sample(lattice.surfaces.deep, located[:, :2]) - located[:, 2]
        soft = np.isin(head.parts, (Part.SKIN, Part.HAIR))
        near = np.flatnonzero(soft & (head.vertices[:, 2] > layout.chart.axis_z - 0.05) & (depth < 0.09))

        lowerness, places = _sides(head, lattice, located, depth, soft)
        (above, beyond), (below, _) = (node_weights(lattice, uv[near], located[near, 2]) for uv in places)
        anchored = sparse.diags_array(1 - lowerness[near]) @ above + sparse.diags_array(lowerness[near]) @ below
        beyond = np.maximum(beyond, located[near, 2] - 0.135 * layout.chart.size)
        in_tissue = 1 - smoothstep(depth[near] / (10 * MM))
        hold = in_tissue * (1 - smoothstep(beyond / (25 * MM)))
        scatter = sparse.csr_array((hold, (near, np.arange(len(near)))), (len(located), len(near)))
        weights = scatter @ anchored
        weights.eliminate_zeros()

        offsets = np.zeros_like(located)
        offsets[near] = (head.vertices[near] - anchored @ lattice.flat_nodes) * (beyond < MM)[:, None]
        jaw_share = (head.parts == Part.LOWER_TEETH) * 1.0
        in_mouth = 1 - smoothstep((layout.mouth.distance(located[near, :2]) - 40 * MM) / (30 * MM))
        under = layout.mouth.lowerness(places[0][near]), layout.mouth.lowerness(places[1][near])
        jaw_share[near] = (1 - in_tissue) * in_mouth * (under[0] + lowerness[near] * (under[1] - under[0]))
        turns = weights @ lattice.column_of_nodes
        obstacles = Obstacles.of(head, lattice, turns)
        tongue = Tongue.of(head, layout.chart.size, tissue_table()["tongue"])
        return cls(head, lattice, weights.astype(np.float32), turns, offsets, jaw_share, obstacles, tongue)

    def only(self, chosen: np.ndarray) -> Self:
        """The binding of some vertices (chosen,), in that order."""
        head = replace(
            self.head,
            vertices=self.head.vertices[chosen],
            parts=self.head.parts[chosen],
            triangles=np.empty((0, 3), int),
        )
        rows = (array[chosen] for array in (self.weights, self.turns, self.offsets, self.jaw_share))
        weights, turns, offsets, jaw_share = rows
        obstacles = Obstacles.of(head, self.lattice, turns)
        tongue = replace(self.tongue, behind=self.tongue.behind[chosen], share=self.tongue.share[chosen])
        return type(self)(head, self.lattice, weights, turns, offsets, jaw_share, obstacles, tongue)

    def vertices(self, displacement: np.ndarray, effort: np.ndarray, gaze: tuple[float, float]) -> np.ndarray:
        """[m], (vertex, 3), from the nodes' displacement (node, 3), the `Face.effort` and the gaze [degrees]."""
        head, skeleton = self.head, self.lattice.skeleton
        vertices = head.vertices.astype(np.float32) + self.weights @ displacement

        angles = self.turns @ (skeleton.lid_angles(effort) + skeleton.jaw_share * skeleton.jaw.opening(effort))
        turned = np.flatnonzero(angles)
        swing = (np.exp(1j * angles[turned]) - 1) * (self.offsets[turned, 1] + 1j * self.offsets[turned, 2])
        vertices[turned, 1:] += np.column_stack([swing.real, swing.imag])

        carried = np.flatnonzero(self.jaw_share)
        rotation, translation = skeleton.jaw.transforms(effort, np.ones(1))
        rest = head.vertices[carried]
        vertices[carried] += self.jaw_share[carried, None] * (rest @ rotation[0].T + translation - rest)
        if tongue_out := effort[INDEX["tongue_out"]]:
            vertices += self.tongue.displacement(tongue_out) @ rotation[0].T

        self.obstacles.clear(vertices, rotation[0], translation[0])
        return head.with_gaze(vertices, gaze)


def _sides(
    head: Head, lattice: Lattice, located: np.ndarray, depth: np.ndarray, soft: np.ndarray
) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]:
    """How far each vertex belongs to a lower lip or lid (vertex,), and its place on the upper and on the lower one."""
    ends = sides_of(head.triangles)
    ends = ends[(head.parts[ends[:, 0]] == head.parts[ends[:, 1]]) & soft[ends[:, 0]]]
    graph = sparse.csr_array((np.ones(len(ends)), ends.T), (len(located),) * 2)
    graph = graph + graph.T
    piece = connected_components(graph)[1]
    uv = located[:, :2]
    lowerness, places = np.zeros(len(uv)), (uv.copy(), uv.copy())
    for opening in lattice.layout.openings:
        beside = soft & opening.spans(uv[:, 0]) & (np.abs(opening.height(uv)) < 14 * MM)
        lowerness[beside] = _lowerness(opening, graph, uv, depth, beside)[beside]
        upper, lower = opening.margins(uv[:, 0])
        if opening is not lattice.layout.mouth:
            lashes = beside & _lashes(head, opening, uv, piece)
            heights = np.bincount(piece[lashes], (uv[:, 1] - (upper + lower) / 2)[lashes], piece.max() + 1)
            lowerness[lashes] = heights[piece[lashes]] < 0
            places[0][lashes, 1], places[1][lashes, 1] = upper[lashes], lower[lashes]
        places[0][beside, 1] = np.maximum(places[0][beside, 1], upper[beside])
        places[1][beside, 1] = np.minimum(places[1][beside, 1], lower[beside])
    return lowerness, places


def _lowerness(
    opening: Opening, graph: sparse.csr_array, uv: np.ndarray, depth: np.ndarray, beside: np.ndarray
) -> np.ndarray:
    """Where lips touch, height cannot tell them apart, so the answer spreads along the surface from where it can."""
    values = (uv[:, 1] < np.mean(opening.margins(uv[:, 0]), axis=0)) * 1.0
    open_eye = opening.gap.max() > 4 * MM
    doubt = (0.1 * MM if open_eye else 1.5 * MM) + np.clip(depth + 8 * MM, 0, 5 * MM) * (not open_eye)
    unsure = np.flatnonzero(beside & (np.abs(opening.height(uv)) < doubt))
    if len(unsure):
        rows = graph[unsure]
        inner = rows[:, unsure]
        system = sparse.diags_array(rows.sum(axis=1) + 1e-3) - inner
        values[unsure] = spsolve(system.tocsc(), rows @ values - inner @ values[unsure] + 1e-3 * values[unsure])
    return smoothstep((values - 0.3) / 0.4)


def _lashes(head: Head, eye: Opening, uv: np.ndarray, piece: np.ndarray) -> np.ndarray:
    """Hair that grows from a lid's margin, (vertex,)."""
    distance, nearest, farthest = eye.distance(uv), np.full(piece.max() + 1, np.inf), np.zeros(piece.max() + 1)
    np.minimum.at(nearest, piece, distance)
    np.maximum.at(farthest, piece, distance)
    return (head.parts == Part.HAIR) & ((nearest < 1.5 * MM) & (farthest < 14 * MM))[piece]


def node_weights(lattice: Lattice, uv: np.ndarray, r: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    """Weights (point, node) of the nearest place in the lattice, and how far across the chart that is [m]."""
    corners = lattice.uv[lattice.triangles]
    inverses = np.linalg.inv(np.concatenate([corners, np.ones((len(corners), 3, 1))], axis=2))
    homogeneous = np.column_stack([uv, np.ones(len(uv))])
    miss, triangle, barycentric = np.full(len(uv), np.inf), np.zeros(len(uv), int), np.zeros((len(uv), 3))
    for candidate in KDTree(corners.mean(axis=1)).query(uv, k=8)[1].T:
        shares = np.einsum("pi,pik->pk", homogeneous, inverses[candidate]).clip(0)
        shares /= shares.sum(axis=1, keepdims=True)
        distance = np.linalg.norm(np.einsum("pk,pki->pi", shares, corners[candidate]) - uv, axis=1)
        better = distance < miss - 1e-9
        miss[better], triangle[better], barycentric[better] = distance[better], candidate[better], shares[better]

    columns = lattice.triangles[triangle]
    radii = (lattice.radii[:, columns] * barycentric).sum(axis=2)
    level = ((radii[:-1] - r) / (radii[:-1] - radii[1:])).clip(0, 1).sum(axis=0)  # 0 at the skin, 3 at the deepest
    through = (1 - np.abs(level[:, None] - np.arange(SHEETS))).clip(0)
    values, nodes = barycentric[:, :, None] * through[:, None], columns[:, :, None] * SHEETS + np.arange(SHEETS)
    rows = np.arange(len(uv) + 1) * 3 * SHEETS
    return sparse.csr_array((values.ravel(), nodes.ravel(), rows), (len(uv), len(lattice.uv) * SHEETS)), miss
