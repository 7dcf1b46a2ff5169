"""Snakes (Kass, Witkin and Terzopoulos): curves that slide down into the ravines of a potential."""

from functools import cache

import numpy as np


def settle(potential: np.ndarray, start: np.ndarray, body: np.ndarray, steps: int = 20) -> np.ndarray:
    """Where snakes come to rest [samples], (..., node).

    Each node moves along one line, on which the potential has been sampled: (..., node, sample), about 1 deep.
    `body` (node, node), from `elastic` or `parametric`, says what becomes of a change from the starting shape.
    """
    pull = -np.gradient(potential, axis=-1)
    last = potential.shape[-1] - 1
    lines = np.arange(start.size).reshape(start.shape) * (last + 1)
    moved = np.zeros(start.shape)
    for _ in range(steps):
        at = np.clip(start + moved, 0, last - 1e-6)
        before = at.astype(int)
        below, above = pull.take(lines + before), pull.take(lines + before + 1)
        moved = (moved + 2 * (below + (above - below) * (at - before))) @ body
    return np.clip(start + moved, 0, last)


@cache
def elastic(nodes: int, tension: float, rigidity: float) -> np.ndarray:
    """An open snake: the inverse of the pentadiagonal matrix of one semi-implicit step."""
    stretch, bend = (np.diff(np.eye(nodes), order, axis=0) for order in (1, 2))
    return np.linalg.inv(np.eye(nodes) + tension * stretch.T @ stretch + rigidity * bend.T @ bend)


def parametric(nodes: int, degree: int) -> np.ndarray:
    """A curve that bends only as a polynomial: the projection onto those."""
    powers = np.vander(np.linspace(-1, 1, nodes), degree + 1)
    return powers @ np.linalg.pinv(powers)
