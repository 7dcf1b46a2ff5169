"""A long motion as a few morph targets and their weights: its principal components, found in one pass."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

FINEST = 2e-5
"""Movement smaller than this [m, RMS over the vertices] is not recorded."""
MAX_DIRECTIONS = 200


@dataclass(frozen=True, eq=False)
class Components:
    """`displacement = weights @ shapes`, largest shape first."""

    shapes: np.ndarray
    """[m], (shape, vertex, 3)."""
    weights: np.ndarray
    """From -1 to 1, (frame, shape)."""
    errors: np.ndarray
    """The worst frame's RMS error [m] if only the first n shapes are kept, (shape + 1,)."""


def principal_components(displacements: Iterable[np.ndarray]) -> Components:
    """Of displacements [m], each (vertex, 3). Only a frame that the earlier ones cannot make is kept in memory."""
    directions, count, amounts, missed = np.zeros((0, 0), np.float32), 0, [], []
    for displacement in displacements:
        rest = displacement.astype(np.float32).ravel() / np.float32(len(displacement) ** 0.5)
        if not directions.size:
            directions = np.zeros((MAX_DIRECTIONS, len(rest)), np.float32)  # untouched rows take no memory
        amount = np.zeros(MAX_DIRECTIONS)
        for _ in range(2):  # twice, to stay orthogonal in single precision
            along = directions[:count] @ rest
            rest -= along @ directions[:count]
            amount[:count] += along
        left = float(np.linalg.norm(rest))
        if left > FINEST and count < MAX_DIRECTIONS:
            directions[count], amount[count], left = rest / left, left, 0.0
            count += 1
        amounts.append(amount)
        missed.append(left)

    count = max(count, 1)  # a still face gets one empty shape
    table = np.array(amounts)[:, :count]
    axes = np.linalg.svd(table, full_matrices=False)[2]
    weights = table @ axes.T
    dropped = np.cumsum(np.column_stack([weights, missed])[:, ::-1] ** 2, axis=1)[:, ::-1]
    peaks = weights[abs(weights).argmax(axis=0), np.arange(len(axes))] + 1e-30
    shapes = (axes * peaks[:, None] * (directions.shape[1] / 3) ** 0.5).astype(np.float32) @ directions[:count]
    return Components(shapes.reshape(len(axes), -1, 3), weights / peaks, np.sqrt(dropped.max(axis=0)))
