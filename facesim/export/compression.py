"""A long motion as a few morph targets and their weights: its principal components, found in one pass."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np

FINEST, SLIGHTEST = 2e-5, 1.5e-4
"""Movement smaller than these [m], RMS over the vertices and at any one of them, is not recorded."""
MAX_DIRECTIONS = 1000
_MAX_BYTES = 2 << 30
_FRAMES_AT_ONCE = 32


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
            start = least
            while len(block) and start < len(self.shapes):
                far = np.einsum("fvx,fvx->fv", left, left).max(axis=0) > tolerance**2
                block, taken = block[far], slice(start, start := min(start + 1 + start // 8, len(self.shapes)))
                left = left[:, far] - np.tensordot(weights[:, taken], self.shapes[taken, block], 1)
                needed[block] = start
        return needed


def _take_out(rests: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Remove some directions from `rests` (..., coordinate), in place. Gives how much of each, (..., direction)."""
    amounts = np.zeros((*rests.shape[:-1], len(directions)), np.float32)
    for _ in range(2):  # twice, to stay orthogonal in single precision
        along = rests @ directions.T
        rests -= along @ directions
        amounts += along
    return amounts


def principal_components(displacements: Iterable[np.ndarray]) -> Components:
    """Of displacements [m], each (vertex, 3). Only a frame that the earlier ones cannot make is kept in memory."""
    directions, count, amounts, missed = np.zeros((0, 0), np.float32), 0, [], []
    frames = iter(displacements)
    while batch := [frame.astype(np.float32).ravel() for frame in islice(frames, _FRAMES_AT_ONCE)]:
        root = np.float32((len(batch[0]) / 3) ** 0.5)
        rests, known = np.array(batch) / root, count
        if not directions.size:
            most = min(MAX_DIRECTIONS, _MAX_BYTES // rests[0].nbytes)
            directions = np.zeros((most, rests.shape[1]), np.float32)  # untouched rows take no memory
        shares = np.zeros((len(rests), len(directions)), np.float32)
        shares[:, :known] = _take_out(rests, directions[:known])
        for rest, amount in zip(rests, shares, strict=True):
            amount[known:count] = _take_out(rest, directions[known:count])
            left, worst = float(np.linalg.norm(rest)), root * np.linalg.norm(rest.reshape(-1, 3), axis=1).max()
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
