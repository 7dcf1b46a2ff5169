"""The tissue's stiffness at rest as a sparse matrix, and its factors. Coordinates are numbered `3 * node + axis`."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from facesim.anatomy.lattice import SHEETS, Lattice
from facesim.anatomy.tissue import Tissue

_BLOCK = 3 * SHEETS
_NEGLIGIBLE = 0.04  # blocks of L under this norm are most of them, and save no iterations
_SYMMETRIC = {"diag_pivot_thresh": 0, "options": {"SymmetricMode": True}}


def strain_operator(lattice: Lattice, tissue: Tissue) -> sparse.csr_array:
    """From small displacements to every quantity that stores energy, (measure, coordinate)."""
    nodes = lattice.flat_nodes

    def rows(indices: np.ndarray, vectors: np.ndarray) -> sparse.csr_array:
        """One row for each sum of vectors (row, k, 3) dotted with nodes (row, k)."""
        coordinates = (3 * indices[..., None] + np.arange(3)).ravel()
        starts = np.arange(len(indices) + 1) * vectors[0].size
        return sparse.csr_array((vectors.ravel(), coordinates, starts), (len(indices), nodes.size))

    spans = nodes[tissue.springs[:, 1]] - nodes[tissue.springs[:, 0]]
    along = spans / np.linalg.norm(spans, axis=1, keepdims=True)
    springs = [rows(tissue.springs, np.stack([-d, d], axis=1)) for d in np.broadcast_arrays(along, *np.eye(3))]

    corners = lattice.triangles * SHEETS + np.arange(SHEETS)[:, None, None]  # (sheet, triangle, 3)
    x = nodes[corners]
    areas = np.cross(x[:, :, 1] - x[:, :, 0], x[:, :, 2] - x[:, :, 0])[:, :, None]
    area, height = (areas[:-1] + areas[1:]) / 12, (x[:-1] - x[1:]).mean(axis=2, keepdims=True) / 4
    sides = np.roll(x, -1, axis=2) - np.roll(x, 1, axis=2)
    swelling = np.concatenate([np.cross(sides[:-1], height) + area, np.cross(sides[1:], height) - area], axis=2)
    volumes = rows(np.concatenate([corners[:-1], corners[1:]], axis=2).reshape(-1, 6), swelling.reshape(-1, 6, 3))

    deepest = np.arange(SHEETS - 1, len(nodes), SHEETS)
    lifting = rows(deepest[:, None], lattice.bone_field.slope(nodes[deepest])[:, None])
    return sparse.vstack([*springs, volumes, lifting, sparse.eye_array(nodes.size)], "csr")


def moduli(lattice: Lattice, tissue: Tissue) -> np.ndarray:
    """The stiffness of each of `strain_operator`'s measures, (measure,)."""
    along, across = tissue.stiffness * (1 - tissue.prestrain), tissue.stiffness * tissue.prestrain
    volumes = (tissue.bulk / lattice.volumes()).ravel()
    return np.concatenate(
        [along, across, across, across, volumes, tissue.adhesion, np.repeat(tissue.tether.ravel(), 3)]
    )


def stiffness_matrix(lattice: Lattice, tissue: Tissue) -> sparse.csr_array:
    """[N/m], (coordinate, coordinate)."""
    operator = strain_operator(lattice, tissue)
    return (operator.T @ sparse.diags_array(moduli(lattice, tissue)) @ operator).tocsr()


def elimination_order(lattice: Lattice) -> np.ndarray:
    """Columns in an order that keeps the factors sparse, (column,)."""
    graph = sparse.csc_array((np.ones(len(lattice.edges)), lattice.edges.T), (len(lattice.uv),) * 2)
    pattern = graph + graph.T + 20 * sparse.eye_array(len(lattice.uv))
    return np.argsort(splu(pattern.tocsc(), "MMD_AT_PLUS_A", **_SYMMETRIC).perm_c)


def block_factors(lattice: Lattice, tissue: Tissue, inertia: np.ndarray) -> tuple[np.ndarray, ...]:
    """L D L^T of the stiffness plus `inertia` [N/m] (node,), in blocks of one column of the lattice.

    Gives the columns' order, where each row of blocks starts, each block's column, and the blocks' own columns.
    """
    matrix = stiffness_matrix(lattice, tissue) + sparse.diags_array(np.repeat(inertia, 3))
    order = elimination_order(lattice)
    coordinates = (_BLOCK * order[:, None] + np.arange(_BLOCK)).ravel()
    factors = splu(matrix[coordinates][:, coordinates].astype(np.float32).tocsc(), "NATURAL", **_SYMMETRIC)
    lower = factors.L.tocsr().tobsr((_BLOCK, _BLOCK))
    lower.sort_indices()
    diagonal = lower.indptr[1:] - 1
    inverses = np.linalg.inv(lower.data[diagonal])
    blocks = lower.data @ inverses[lower.indices]
    blocks[diagonal] = inverses.swapaxes(1, 2) @ (inverses / factors.U.diagonal().reshape(-1, _BLOCK, 1))
    blocks[np.abs(blocks) < 1e-12] = 0  # subnormal numbers are slow
    kept = np.linalg.norm(blocks, axis=(1, 2)) > _NEGLIGIBLE
    kept[diagonal] = True
    starts = np.concatenate([[0], np.cumsum(kept)[diagonal]])
    return order, starts, lower.indices[kept], blocks[kept].swapaxes(1, 2).reshape(-1, _BLOCK)
