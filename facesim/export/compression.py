"""A long motion as a few morph targets and their weights: its principal components, found in one pass."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

FINEST, SLIGHTEST = 2e-5, 1.5e-4
"""Movement smaller than these [m], RMS over the vertices and at any one of them, is not recorded."""
MAX_DIRECTIONS = 1000
_MAX_BYTES = 2 << 30


@dataclass(frozen=True, eq=False)
class Components:
    """`displacement = weights @ shapes`, largest shape first."""

    shapes: np.ndarray
    """[m], (shape, vertex, 3)."""
    weights: np.ndarray
    """From -1 to 1, (frame, shape)."""
    errors: np.ndarray
    """The worst frame's RMS error [m] if only the first n shapes are kept, (shape + 1,)."""

    def needed(self, tolerance: float, least: int) -> np.ndarray:
        """How many of the shapes, `least` or more, keep each vertex within a distance [m] in every frame, (vertex,)."""
        needed, weights = np.full(self.shapes.shape[1], least), self.weights.astype(np.float32)
        doubtful = np.flatnonzero(np.linalg.norm(self.shapes[least:], axis=2).sum(axis=0) > tolerance)
        for block in np.array_split(doubtful, len(doubtful) * len(weights) // 1_000_000 + 1):
            left = np.tensordot(weights[:, least:], self.shapes[least:, block], 1)
            for start in range(least, len(self.shapes), 4):
                far = np.einsum("fvx,fvx->fv", left, left).max(axis=0) > tolerance**2
                block, taken = block[far], slice(start, start + 4)
                left = left[:, far] - np.tensordot(weights[:, taken], self.shapes[taken, block], 1)
                needed[block] = min(taken.stop, len(self.shapes))
        return needed


def principal_components(displacements: Iterable[np.ndarray]) -> Components:
    """Of displacements [m], each (vertex, 3). Only a frame that the earlier ones cannot make is kept in memory."""
    directions, count, amounts, missed = np.zeros((0, 0), np.float32), 0, [], []
    for displacement in displacements:
        rest = displacement.astype(np.float32).ravel() / np.float32(len(displacement) ** 0.5)
        if not directions.size:
            most = min(MAX_DIRECTIONS, _MAX_BYTES // rest.nbytes)
            directions = np.zeros((most, len(rest)), np.float32)  # untouched rows take no memory
        amount = np.zeros(len(directions), np.float32)
        for _ in range(2):  # twice, to stay orthogonal in single precision
            along = directions[:count] @ rest
            rest -= along @ directions[:count]
            amount[:count] += along
        left = float(np.linalg.norm(rest))
        worst = np.linalg.norm(rest.reshape(-1, 3), axis=1).max() * len(displacement) ** 0.5
        if (left > FINEST or worst > SLIGHTEST) and count < len(directions):
            directions[count], amount[count], left = rest / left, left, 0.0
            count += 1
        amounts.append(amount)
        missed.append(left)

    count = max(count, 1)  # a still face gets one empty shape
    table = np.array(amounts)[:, :count].astype(float)
    axes = np.linalg.svd(table, full_matrices=False)[2]
    weights = table @ axes.T
    dropped = np.cumsum(np.column_stack([weights, missed])[:, ::-1] ** 2, axis=1)[:, ::-1]
    peaks = weights[abs(weights).argmax(axis=0), np.arange(len(axes))] + 1e-30
    shapes = (axes * peaks[:, None] * (directions.shape[1] / 3) ** 0.5).astype(np.float32) @ directions[:count]
    return Components(shapes.reshape(len(axes), -1, 3), weights / peaks, np.sqrt(dropped.max(axis=0)))
