"""Walking over a mesh of quads, and refining it where it is coarse."""

from dataclasses import dataclass

import numpy as np

from facesim.anatomy.geometry import sum_by


def edge_loop(quads: np.ndarray, first: int, second: int) -> np.ndarray:
    """The vertices, in order, of the closed loop that runs straight on from one edge."""
    loop = [first, second]
    while loop[-1] != first:
        around = quads[(quads == loop[-1]).any(axis=1)]
        behind = (around == loop[-2]).any(axis=1)
        ahead, counts = np.unique(around[~behind], return_counts=True)
        loop.append(int(ahead[(counts == 2) & (ahead != loop[-1])][0]))
    return np.array(loop[:-1])


def rings_from(
    quads: np.ndarray, seeds: np.ndarray, count: int, limit: int, barrier: np.ndarray | None = None
) -> np.ndarray:
    """How many quads lie between each of `count` vertices and the seeds, up to `limit`, (vertex,)."""
    rings = np.full(count, limit)
    rings[seeds] = 0
    free = np.ones(count, bool)
    if barrier is not None:
        free[barrier] = False
    for ring in range(1, limit):
        reached = quads[(rings[quads] == ring - 1).any(axis=1)].ravel()
        rings[reached[free[reached] & (rings[reached] == limit)]] = ring
    return rings


@dataclass(frozen=True)
class Refinement:
    """One Catmull-Clark step that splits only chosen edges; the quads beside them become fans of triangles."""

    quads: np.ndarray
    edges: np.ndarray
    """(edge, 2)."""
    sides: np.ndarray
    """The edge after each corner, (quad, 4)."""
    kept: np.ndarray
    """Which of all the corner, edge and quad points are vertices of the result."""
    triangles: np.ndarray

    def linear(self, values: np.ndarray) -> np.ndarray:
        return np.concatenate([values, values[self.edges].mean(axis=1), values[self.quads].mean(axis=1)])[self.kept]

    def smooth(self, points: np.ndarray) -> np.ndarray:
        middles = points[self.quads].mean(axis=1)
        beside = np.repeat(middles, 4, axis=0)
        halfway = points[self.edges].mean(axis=1)
        inner = np.bincount(self.sides.ravel()) == 2
        on_edges = np.where(inner[:, None], halfway / 2 + sum_by(self.sides.ravel(), beside, len(inner)) / 4, halfway)

        valence = np.bincount(self.edges.ravel())[:, None]
        of_quads = sum_by(self.quads.ravel(), beside, len(points)) / valence
        of_edges = sum_by(self.edges.ravel(), np.repeat(halfway, 2, axis=0), len(points)) / valence
        moved = (of_quads + 2 * of_edges + (valence - 3) * points) / valence
        rim = self.edges[~inner].ravel()
        moved[rim] = points[rim] / 2 + sum_by(rim, np.repeat(halfway[~inner], 2, axis=0), len(points))[rim] / 4
        return np.concatenate([moved, on_edges, middles])[self.kept]


def refine(quads: np.ndarray, points: np.ndarray, longest: np.ndarray) -> Refinement:
    """Split each edge that is longer than `longest` (vertex,) allows at either of its ends."""
    pairs = np.sort(np.stack([quads, np.roll(quads, -1, axis=1)], axis=-1).reshape(-1, 2), axis=1)
    edges, sides = np.unique(pairs, axis=0, return_inverse=True)
    sides = sides.reshape(-1, 4)
    split = (np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1) > longest[edges].min(axis=1))[sides]
    diagonals = np.linalg.norm(points[quads[:, :2]] - points[quads[:, 2:]], axis=2)

    fanned, first = split.any(axis=1), diagonals[:, 0] < diagonals[:, 1]
    # A quad's slots 0 to 3 are its corners, 4 to 7 its sides, and 8 its middle.
    cases = [(~fanned & first, (0, 1, 2)), (~fanned & first, (0, 2, 3))]
    cases += [(~fanned & ~first, (0, 1, 3)), (~fanned & ~first, (1, 2, 3))]
    for k in range(4):
        after = (k + 1) % 4
        cases += [
            (fanned & ~split[:, k], (k, after, 8)),
            (split[:, k], (k, 4 + k, 8)),
            (split[:, k], (4 + k, after, 8)),
        ]
    quad_of = np.concatenate([np.flatnonzero(where) for where, _ in cases])
    slots = np.concatenate([np.tile(corners, (where.sum(), 1)) for where, corners in cases])
    order = np.argsort(quad_of, kind="stable")  # neighbours stay together, which a vertex cache rewards
    quad_of, slots = quad_of[order], slots[order]

    numbers = np.column_stack([quads, len(points) + sides, len(points) + len(edges) + np.arange(len(quads))])
    kept, triangles = np.unique(numbers[quad_of[:, None], slots], return_inverse=True)
    return Refinement(quads, edges, sides, kept, triangles.reshape(-1, 3))
