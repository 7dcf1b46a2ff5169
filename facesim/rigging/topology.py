"""How a mesh hangs together: its seams, its pieces, its winding, and paths along it."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from facesim.anatomy.geometry import sides_of

SEAM_TOLERANCE = 2e-4  # of the length of a typical edge


def edge_keys(edges: np.ndarray) -> np.ndarray:
    return edges.min(axis=1).astype(np.int64) << 32 | edges.max(axis=1)


def _groups(pairs: np.ndarray, count: int) -> np.ndarray:
    """The same number for items that a chain of pairs joins, counted in order of first appearance."""
    graph = csr_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def weld(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """The new index of each vertex (vertex,), once open edges that lie on one another are joined.

    Vertices inside a surface stay apart, so lips that touch are not sealed.
    """
    edges = sides_of(triangles)
    _, first, uses = np.unique(edge_keys(edges), return_index=True, return_counts=True)
    rim = np.unique(edges[first[uses == 1]])
    if not len(rim):
        return np.arange(len(vertices))
    typical = np.median(np.linalg.norm(np.subtract(*vertices[edges[:: len(edges) // 5000 + 1].T]), axis=1))
    places, one_there, place_of = np.unique(vertices[rim], axis=0, return_index=True, return_inverse=True)
    gap, other = KDTree(places).query(places, [2], distance_upper_bound=SEAM_TOLERANCE * typical)
    near = np.flatnonzero(np.isfinite(gap))
    same = np.column_stack([rim, rim[one_there[place_of]]])
    return _groups(np.vstack([same, rim[one_there[np.column_stack([near, other[near, 0]])]]]), len(vertices))


def pieces(triangles: np.ndarray, count: int) -> np.ndarray:
    """The connected piece of each vertex, (vertex,)."""
    return _groups(sides_of(triangles), count)


def against_neighbours(triangles: np.ndarray) -> np.ndarray:
    """Which triangles (triangle,) to turn over so that all of a piece wind the same way."""
    edges, count = sides_of(triangles), len(triangles)
    keys = edge_keys(edges)
    order = np.argsort(keys)
    same = np.r_[False, np.diff(keys[order]) == 0, False]
    shared = np.flatnonzero(same[1:-1] & ~same[:-2] & ~same[2:])  # by exactly two triangles
    one, other = order[shared], order[shared + 1]
    clash = edges[one, 0] == edges[other, 0]
    if not clash.any():
        return np.zeros(count, bool)
    # Each triangle appears twice, as it is and turned over; copies that agree are joined.
    pairs = np.column_stack([one // 3, other // 3 + count * clash])
    side = _groups(np.vstack([pairs, (pairs + count) % (2 * count)]), 2 * count)
    return side[:count] > side[count:]


def along_surface(vertices: np.ndarray, triangles: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The length of the shortest way from each of a few vertices to every other, up to 0.1 m, (start, vertex)."""
    return dijkstra(edge_lengths(vertices, triangles), False, starts, limit=0.1)


def edge_lengths(vertices: np.ndarray, triangles: np.ndarray) -> csr_array:
    """The graph of the mesh's edges, for shortest paths."""
    edges = sides_of(triangles)
    edges = edges[np.unique(edge_keys(edges), return_index=True)[1]]
    lengths = np.linalg.norm(np.subtract(*vertices[edges.T]), axis=1) + 1e-12
    return csr_array((lengths, tuple(edges.T.astype(np.int32))), shape=(len(vertices),) * 2)
