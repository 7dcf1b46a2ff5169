"""How the surface has turned and how far it is compressed, at each vertex of a moved mesh."""

import numpy as np
from scipy import sparse

from facesim.anatomy.geometry import area_normals, unit, vertex_areas, vertex_normals


class Stretch:
    """Carries two tangents of the mesh at rest along with it: one level, and one that runs up the face."""

    def __init__(self, vertices: np.ndarray, triangles: np.ndarray) -> None:
        normals = vertex_normals(vertices, triangles)
        level = unit(np.cross([0, 1, 1e-3], normals))
        tangents = level, np.cross(normals, level)
        self._carry = sparse.vstack([_derivative(vertices, triangles, along) for along in tangents], "csr")
        self._rest_lengths = np.maximum(_lengths(self._tangents(vertices)), 1e-12)

    def measure(self, vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Normals of about unit length (vertex, 3), and the share of length lost level and upright."""
        (x, y, z), (p, q, r) = tangents = self._tangents(vertices)
        normals = np.stack([y * r - z * q, z * p - x * r, x * q - y * p], axis=1)
        return normals, (1 - _lengths(tangents) / self._rest_lengths).T

    def _tangents(self, vertices: np.ndarray) -> np.ndarray:
        """(level or upright, 3, vertex)."""
        carried = self._carry @ vertices.astype(np.float32, copy=False)
        return np.ascontiguousarray(carried.reshape(2, -1, 3).transpose(0, 2, 1))


def _lengths(tangents: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("dxv,dxv->dv", tangents, tangents))


def _derivative(vertices: np.ndarray, triangles: np.ndarray, along: np.ndarray) -> sparse.csr_matrix:
    """From values at the vertices to their slope along a direction at each, averaged over its triangles by area."""
    corners = vertices[triangles]
    opposite = np.roll(corners, 1, axis=1) - np.roll(corners, -1, axis=1)
    gradients = np.cross(unit(area_normals(vertices, triangles))[:, None], opposite)
    around = 6 * vertex_areas(vertices, triangles)
    weights = np.einsum("tix,tjx->tij", along[triangles] / np.maximum(around, 1e-20)[triangles, None], gradients)
    rows, columns = np.repeat(triangles, 3, axis=1).ravel(), np.tile(triangles, 3).ravel()
    return sparse.csr_matrix((weights.ravel().astype(np.float32), (rows, columns)), (len(vertices),) * 2)
